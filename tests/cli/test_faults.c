/* SPDX-License-Identifier: MIT
 * Every reader, on inputs that are cut short and with each allocation failing in turn. The commands
 * run within this process, whose allocators the linker wraps, so a leak shows when it ends. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../fuzz/job.h"
#include "base/file.h"
#include "support/support.h"

enum {
    LENGTHS = 12,
    IN_TURN = 600, /* Past so many, allocations are those of a loop, and only some fail. */
};

static atomic_long left; /* The allocation that takes it to 0 fails. */

static void *refuse(void *failure)
{
    errno = ENOMEM;
    return failure;
}

#define WRAP(name, failure, parameters, arguments)                                                 \
    void *real_##name parameters __asm__("__real_" #name);                                         \
    void *wrap_##name parameters __asm__("__wrap_" #name);                                         \
    void *wrap_##name parameters                                                                   \
    {                                                                                              \
        return --left == 0 ? refuse(failure) : real_##name arguments;                              \
    }
WRAP(malloc, NULL, (size_t size), (size))
WRAP(calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(realloc, NULL, (void *old, size_t size), (old, size))
WRAP(reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(mmap, MAP_FAILED, (void *at, size_t size, int rights, int flags, int fd, off_t offset),
     (at, size, rights, flags, fd, offset))

struct result {
    int status;
    whet_bytes printed, said, written;
    bool has_failed_allocation;
};

static int redirect(int fd, const char *path)
{
    int old = dup(fd);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    CHECK(old >= 0 && file >= 0 && dup2(file, fd) == fd);
    return old;
}

static struct result run(const struct job *job, size_t command, long failing)
{
    write_file("result", bytes_of("old"));
    fflush(NULL);
    AUTO_CLOSE int out = redirect(STDOUT_FILENO, "printed");
    AUTO_CLOSE int err = redirect(STDERR_FILENO, "said");
    left = failing;
    struct result r = {.status = job_run(job, command, "result")};
    r.has_failed_allocation = atomic_exchange(&left, 0) <= 0;
    CHECK(dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0);
    r.printed = read_file("printed");
    r.said = read_file("said");
    r.written = read_file("result");
    if (r.status && (r.status != 1 || !r.said.size || !bytes_is(r.written, "old")))
        FAIL("%s, failing allocation %ld: status %d, saying: %s", job->commands[command], failing,
             r.status, r.said.data);
    return r;
}

static void for_each_seed(const char *jobs, void (*visit)(const struct job *, whet_bytes))
{
    sh("test -d interpreter || $SOURCE/fuzz/make-jobs");
    char *seeds = sh("%s", jobs);
    CHECK(*seeds);
    for (char *seed; (seed = next_line(&seeds));) {
        struct job job;
        job_open(&job, text("%.*s", (int)strcspn(seed, "/"), seed));
        visit(&job, read_file(seed));
        job_close(&job);
    }
    assert_string_equal(sh("find . -name '*result?*'"), "");
}

static void cut_short(const struct job *job, whet_bytes whole)
{
    job_set_input(job, whole);
    bool is_taken = false;
    for (size_t command = 0; command < job->count; command++)
        is_taken |= run(job, command, 0).status == 0;
    CHECK(is_taken);
    uint64_t seed = whole.size;
    for (int i = 0; i < 2 * LENGTHS; i++) {
        job_set_input(
            job, (whet_bytes){whole.data,
                              random_below(&seed, i % 2 ? whole.size : MIN(whole.size, 200U))});
        for (size_t command = 0; command < job->count; command++)
            run(job, command, 0);
    }
}

TEST(an_input_that_is_cut_short_gives_a_result_or_an_error)
{
    for_each_seed("ls */seeds/*", cut_short);
}

static void starve_command(const struct job *job, size_t command)
{
    struct result sound = run(job, command, 0), r = sound;
    for (long failing = 1; r.has_failed_allocation;
         failing += failing < IN_TURN ? 1 : failing / 16) {
        r = run(job, command, failing);
        bool is_same =
            bytes_equal(r.printed, sound.printed) && bytes_equal(r.written, sound.written);
        if ((r.status != sound.status || (!r.status && !is_same)) &&
            !strstr((const char *)r.said.data, "memory"))
            FAIL("%s: allocation %ld failed, and the result changed. It said: %s",
                 job->commands[command], failing, r.said.data);
    }
}

static void starve(const struct job *job, whet_bytes whole)
{
    job_set_input(job, whole);
    for (size_t command = 0; command < job->count; command++)
        starve_command(job, command);
}

TEST(a_failed_allocation_is_reported_or_harmless)
{
    for_each_seed("ls "
                  "{elf,debug_info,debug_frame,dwp,core,perf_*,jfr,pprof,otlp,folded,counts,sample_"
                  "profile,gcc_[!g]*,counters}/seeds/* archive/seeds/*.tar",
                  starve);
}

/* `found` is in what the command prints only if it finds the other files that it needs. */
static void starve_search(char *command, const char *found)
{
    const struct job job = {.commands = {command}, .count = 1};
    const char *printed = (const char *)run(&job, 0, 0).printed.data;
    if (!strstr(printed, found))
        FAIL("%s: no %s in: %s", command, found, printed);
    starve_command(&job, 0);
}

/* The program stays stopped at its first instruction, until this one ends. */
static pid_t start_stopped(const char *path)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execl(path, path, NULL);
        _exit(EXIT_FAILURE);
    }
    CHECK(child > 0 && waitpid(child, NULL, 0) == child &&
          ptrace(PTRACE_DETACH, child, 0, (long)SIGSTOP) == 0 &&
          waitpid(child, NULL, WUNTRACED) == child);
    return child;
}

TEST(a_failed_allocation_is_not_taken_for_a_missing_file)
{
    sh("$FIXTURES/separate_debug_files.sh");
    char *place = sh("nm spin | awk '$3 == \"enter\" { printf \"0x%%s\", $1 }'");
    starve_search("report --lines --symfs root --debug-dir debug spin.data", "spin.c:");
    starve_search("report --lines --symfs debug --debug-dir debug spin.data", "spin.c:");
    starve_search("convert --to folded --symfs root --debug-dir debug spin.copies", "run;enter");
    starve_search("convert --to folded kernel.data", "entry_SYSCALL_64");
    starve_search("convert --to folded --debug-dir kernel kernel.data", "whole_kernel");
    starve_search("profgen -b spin.linked --to llvm-text spin.data -o -", "enter:");
    starve_search("stack --binary spin.linked spin.core", "run");
    starve_search(text("stack -p %d", start_stopped("./spin.linked")), "spin.c:");
    starve_search("check spin.linked", "spin.debug");
    starve_search("dwarf --lines spin.linked", "spin.c");
    starve_search(text("addr2line -e spin.linked %s", place), "spin.c:");
    starve_search(text("symbolize -e spin.linked --print-source-context-lines=1 %s", place),
                  ">: {");
    starve_search("dwarf --info spin.one", "\"enter\"");
    starve_search(text("symbolize --obj=spin.stripped --debug-file-directory=debug "
                       "--debug-file-directory=root %s",
                       place),
                  "spin.c:");
}
