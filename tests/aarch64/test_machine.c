/* SPDX-License-Identifier: MIT
 * The static command on an emulated AArch64 machine with a real kernel. One boot runs every job of
 * fixtures/on-aarch64, and this machine's whet reads what they leave. Emulation bends time, so
 * these tests judge stacks and not shares. */
#include <stdlib.h>

#include "support/stacks.h"

#define GCC "aarch64-linux-gnu-gcc -D_GNU_SOURCE -O2 -g -pthread -mbranch-protection=standard"

static void boot_once(void)
{
    if (attempt("test -e booted").status == 0)
        return;
    sh("chmod 777 .; cp $FIXTURES/runtimes/* $FIXTURES/on-aarch64 "
       "$SOURCE/build/aarch64/whet-check-bursts .; "
       "mkdir -p project go; cp $FIXTURES/biased.c project/app.c; "
       "{ javac --release 17 Known.java; for name in workload whole_calls known_waits sleepers "
       "lazy; "
       "do " GCC " -fomit-frame-pointer $FIXTURES/$name.c -o $name; done; " GCC
       " -shared -fPIC native.c -o native.node; " GCC
       " -O3 $FIXTURES/bursts_library.c -o library -lm; } & "
       "export GOARCH=arm64; "
       "cp known.go go; sed '/^.. Java: /,$d' native.c >go/native.c; "
       "printf 'module known\\ngo 1.18\\n' >go/go.mod; (cd go; CGO_ENABLED=1 "
       "CC=aarch64-linux-gnu-gcc "
       "go build -ldflags='-s -w -extldflags=-rdynamic' -o ../gopher); wait $!; touch booted");
    /* The emulated kernel dies on rare occasions, and the machine then gets a second boot. */
    sh("boot() { timeout 400 $SOURCE/scripts/emulate-arm ./on-aarch64; }; "
       "boot || { [ $? = 125 ] && rm -rf project/whet-pgo && boot; }");
}

static char *output_of(const char *job)
{
    boot_once();
    if (strcmp(sh("cat %s.status", job), "0\n") != 0)
        FAIL("%s failed:\n%s", job, sh("cat %s.out %s.err", job, job));
    return sh("cat %s.out", job);
}

static char *stacks_of(const char *job)
{
    output_of(job);
    return folded(text("--symfs $SOURCE/build/arm-machine/root %s.data", job));
}

/* Every stack that has `part` must match `whole`, and there must be some. */
static void check_all(const char *stacks, const char *part, const char *whole)
{
    if (!samples_matching(stacks, part) ||
        samples_matching(stacks, part) != samples_matching(stacks, whole))
        FAIL("not all of %s match %s:\n%s", part, whole, stacks);
}

TEST(signed_return_addresses_unwind_in_each_way_of_sampling)
{
    const char *deep = "^_start;.*;main;deep;(first|second)_half(;descend){100};spin;leaf";
    check_all(stacks_of("deep"), "leaf", deep);
    check_all(stacks_of("traced"), "leaf", deep);
    check_all(stacks_of("user"), "leaf",
              "^_start;.*;main;signalled;raise;.*;__kernel_rt_sigreturn;handler;spin;leaf");
    CHECK_CONTAINS(output_of("annotate"), "b.ne 0x");
}

TEST(the_lazy_resolver_has_its_true_callers)
{
    char *stacks = stacks_of("lazy");
    CHECK(samples_matching(stacks, "^_start;.*;main;twice;parse;.ld-linux") * 10 >
          samples_matching(stacks, "parse;.ld-linux") * 9);
}

TEST(tracing_cuts_no_call_short)
{
    CHECK(samples_matching(stacks_of("calls"), "^_start;.*;main;") > 0);
}

TEST(waiting_threads_have_their_stacks_and_their_wakers)
{
    char *stacks = stacks_of("waits");
    CHECK(samples_matching(
              stacks, ";run;reader;time_wait;read_pipe;read;\\[syscall read];\\[blocked]") > 0);
    CHECK(samples_matching(stacks,
                           ";run;contender;time_wait;take_lock;pthread_mutex_lock;.*futex") > 0);
    CHECK_CONTAINS(sh("whet report --wakers waits.data"), "feed_pipe");
    CHECK_LACKS(stacks_of("sleepers"), "[truncated]");
    output_of("stack");
    assert_string_equal(sh("jq -c '[.threads[].complete] | [length > 5, all]' stack.out"),
                        "[true,true]\n");
}

TEST(bursts_foretell_what_single_steps_find)
{
    output_of("bursts");
    assert_string_equal(sh("tail -1 bursts.out | awk '{ print ($1 >= 2000), $2, ($3 > $4) }'"),
                        "1 0 1\n");
}

TEST(branches_become_feedback_and_pgo_ends_with_a_verdict)
{
    output_of("branches");
    CHECK_CONTAINS(sh("whet profgen -b library --to llvm-text -o - branches.data"), "by_value:");
    output_of("pgo");
    CHECK_CONTAINS(sh("cd project; find whet-pgo -type f"), ".gcda");
}

/* Go's own code loses its frame pointer in calls of C, so only its other stacks are whole. */
TEST(runtimes_have_their_own_frames)
{
    static const struct {
        const char *job;
        double least_whole;
    } runtimes[] = {{"python", 95}, {"node", 90}, {"java", 95}, {"go", 30}};
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        write_file("stacks", bytes_of(stacks_of(runtimes[i].job)));
        struct outcome verdict = attempt("python3 judge.py %s.out <stacks", runtimes[i].job);
        char *rest = verdict.out;
        double samples = strtod(rest, &rest), wrong = strtod(rest, &rest),
               whole = strtod(rest, &rest);
        if (verdict.status || samples < 10 || wrong > 2 || whole < runtimes[i].least_whole)
            FAIL("%s: %s%s", runtimes[i].job, verdict.out, verdict.err);
    }
    check_all(stacks_of("go"), "main.inner;main.spin",
              "^runtime.goexit;.*main.drive;main.inlined;main.outer");
}
