/* SPDX-License-Identifier: MIT
 * Usage: whet-check-bursts BRANCHES DELAY-IN-MILLISECONDS PROGRAM ARGUMENT...
 *
 * Stops the program at random times, runs ahead, and then single-steps through each burst, which
 * must foretell every branch. Prints the numbers of branches, of wrong bursts, of full bursts and
 * of those that something other than a system call cut short. The program must have one busy
 * thread, and never end. */
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/sources/trace/cpu.h"
#include "record/sources/trace/space.h"
#include "runahead/runahead.h"

enum {
    MOST_BRANCHES = 512,
    MOST_STEPS = 1 << 20,
};

static struct overlay memory;
static pid_t child;

static bool read_registers(void *context, int note_type, void *out, size_t size)
{
    (void)context;
    return cpu_read_set(child, note_type, out, size);
}

/* Signals are dropped, so that no handler comes between two steps. */
static struct user_regs_struct await_stop(void)
{
    int status;
    struct user_regs_struct registers;
    if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status) ||
        !read_registers(NULL, NT_PRSTATUS, &registers, sizeof registers))
        exit(2);
    return registers;
}

/* A step clears the exclusive monitor, so such a store fails here although it would not have. */
static bool follows_exclusive_store(uint64_t address)
{
    uint32_t before = 0;
    return cpu_peek(child, address - 4, &before, sizeof before) &&
           (before & 0x3fc00000) == 0x08000000;
}

static bool follow(uint64_t at, const struct runahead_burst *burst,
                   const struct user_regs_struct *end)
{
    for (size_t seen = 0, steps = 0; seen < burst->count || at != end->pc; steps++) {
        ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
        uint64_t from = at;
        at = await_stop().pc;
        if (seen < burst->count && burst->branches[seen].from == from &&
            burst->branches[seen].to == at) {
            seen++;
        } else if (at != from + 4 && follows_exclusive_store(from)) {
            return true;
        } else if ((at != from + 4 && at != from) || steps > MOST_STEPS) {
            printf("branch %zu of %zu is really from %#" PRIx64 " to %#" PRIx64 "\n", seen,
                   burst->count, from, at);
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    whet_error err;
    struct runahead *runahead = runahead_open(NULL, &err);
    if (argc < 4 || !runahead)
        return 2;
    /* A step is much cheaper when it wakes no other processor. */
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    if ((child = fork()) == 0) {
        execvp(argv[3], argv + 3);
        _exit(127);
    }
    usleep((useconds_t)strtol(argv[2], NULL, 10) * 1000);
    ptrace(PTRACE_SEIZE, child, NULL, (void *)PTRACE_O_EXITKILL);
    struct space space = {.pid = child};
    size_t total = 0, wrong = 0, full = 0, cut = 0;
    for (unsigned short seed[3] = {1}; total < strtoul(argv[1], NULL, 10);) {
        ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
        struct user_regs_struct registers = await_stop();
        uint64_t start = registers.pc;
        struct runahead_branch branches[MOST_BRANCHES];
        struct runahead_burst burst = {.budget = INT64_MAX / 4,
                                       .branches = branches,
                                       .capacity =
                                           64 + (size_t)nrand48(seed) % (MOST_BRANCHES - 64)};
        struct runahead_thread thread = {&registers, &memory, read_registers, NULL};
        overlay_reset(&memory, space_enter(&space, child, registers.sp, 1));
        runahead_start(runahead, &thread);
        runahead_run(runahead, &burst);
        wrong += !follow(start, &burst, &registers);
        total += burst.count;
        full += burst.end == RUNAHEAD_NO_ROOM;
        if (burst.end != RUNAHEAD_NO_ROOM && burst.end != RUNAHEAD_SYSTEM_CALL && cut++ < 20)
            printf("cut at %#llx by %s (%d)\n", registers.pc, burst.instruction, burst.end);
        ptrace(PTRACE_CONT, child, NULL, NULL);
        usleep(1000 + (useconds_t)nrand48(seed) % 5000);
    }
    printf("%zu %zu %zu %zu\n", total, wrong, full, cut);
    return wrong != 0;
}
