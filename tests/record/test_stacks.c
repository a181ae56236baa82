/* SPDX-License-Identifier: MIT
 * From `whet record` to folded stacks, on programs whose stacks and shares are known. */
#include "support/stacks.h"

#define IN_MAIN "^_start;.*;main;"

static char *record(const char *arguments)
{
    sh("whet record -q %s", arguments);
    return folded("");
}

static void need_workload(void)
{
    if (attempt("test -e workload").status != 0)
        build_workload("workload", "gcc -O2");
}

TEST(c_without_frame_pointers_from_each_toolchain)
{
    const char *compilers[] = {"gcc -O2 -fPIE -pie", "gcc -O2 -static",
                               "clang-22 -O2 -fPIE -pie -fuse-ld=lld",
                               "clang-22 -O2 -static -fuse-ld=lld", "musl-gcc -O2 -static"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        build_workload("built", text("%s -fomit-frame-pointer -Wl,--build-id", compilers[i]));
        char *stacks = record("-- ./built shares 400");
        CHECK_SHARE(stacks, ";main;shares;three_quarters;inlined_part;spin", 71, 79);
        CHECK_SHARE(stacks, ";main;shares;one_quarter;spin", 21, 29);
        CHECK_SHARE(stacks, "^\\[truncated\\]", 0, 1);
    }
}

TEST(cpp_rust_and_go)
{
    const struct {
        const char *build, *larger, *smaller;
    } programs[] = {
        {"g++ -O2 -g -o built $FIXTURES/shares.cpp", IN_MAIN "Parts<int>::three_quarters;",
         IN_MAIN "one_quarter;std::function<void \\(int\\)>::operator\\(\\);"},
        {"clang++-22 -O2 -g -fuse-ld=lld -o built $FIXTURES/shares.cpp",
         IN_MAIN "Parts<int>::three_quarters;\\(anonymous namespace\\)::spin",
         IN_MAIN "one_quarter;"},
        {"rustc -O -g -o built $FIXTURES/shares.rs",
         "^_start;.*;shares::three_quarters;shares::spin",
         "^_start;.*;shares::main;shares::one_quarter;shares::spin"},
        {"go build -o built $FIXTURES/shares.go",
         "^runtime.goexit[^;]*;runtime.main;main.main;main.threeQuarters;main.spin",
         ";main.main;main.oneQuarter;main.spin"},
    };
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        sh("%s", programs[i].build);
        char *stacks = record("-- ./built");
        CHECK_SHARE(stacks, programs[i].larger, 70, 79);
        CHECK_SHARE(stacks, programs[i].smaller, 21, 29);
    }
}

TEST(weights_add_up_to_the_time_spent)
{
    need_workload();
    sh("whet record -q -e cpu-clock -F 2000 -- ./workload shares 400");
    assert_string_equal(
        sh("whet report --json | jq '.unit == \"nanoseconds\" and .total > 300e6 and "
           "(.total / .samples | . > 450000 and . < 550000)'"),
        "true\n");
}

TEST(threads_and_children_are_followed)
{
    need_workload();
    sh("whet record -q -- ./workload threads 200");
    char *stacks = folded("--root thread");
    CHECK_SHARE(stacks, "^left;[^;]*clone[^;]*;start_thread;worker;spin", 42, 58);
    CHECK_SHARE(stacks, "^right;[^;]*clone[^;]*;start_thread;worker;spin", 42, 58);

    build_workload("other", "gcc -O2 -Dthree_quarters=other_work");
    sh("whet record -q -- ./workload family 200");
    stacks = folded("--root process");
    CHECK_SHARE(stacks, "^workload;_start;.*;family;in_forked_child;spin", 42, 58);
    CHECK_SHARE(stacks, "^other;_start;.*;shares;other_work;", 30, 45);
}

/* A return address belongs to the next line, or even to the next function. */
TEST(callers_are_looked_up_at_their_calls)
{
    need_workload();
    CHECK_SHARE(record("-- ./workload noreturn 200"), IN_MAIN "ends_in_call;never_returns;spin", 95,
                100);
    const char *line_of = "whet report --json --lines --sort total | jq '[.rows[] | "
                          "select(.function == \"%s\")][0].line'";
    assert_string_equal(sh(line_of, "ends_in_call"),
                        sh("grep -n 'LAST CALL' $FIXTURES/workload.c | cut -d: -f1"));
    sh("whet record -q -- ./workload shares 100");
    assert_string_equal(sh(line_of, "inlined_part"),
                        sh("grep -n 'CALL FROM INLINED' $FIXTURES/workload.c | cut -d: -f1"));
}

/* The trampoline's address is its first instruction, so one less would name something else. */
TEST(stacks_go_through_signal_handlers)
{
    need_workload();
    CHECK_SHARE(record("-- ./workload signalled 200"),
                IN_MAIN "signalled;.*;__restore_rt;handler;spin", 95, 100);
}

TEST(the_vdso_generated_code_and_the_kernel_have_names)
{
    need_workload();
    CHECK_SHARE(record("-- ./workload clock 200"), IN_MAIN "clock_reader;[^;]*clock_gettime;", 60,
                100);
    char *map = sh("whet record -q -- ./workload generated 200");
    char *stacks = folded("");
    sh("rm %s", map);
    CHECK_SHARE(stacks, IN_MAIN "generated;count down", 90, 100);
    sh("whet record -q -- dd if=/dev/zero of=/dev/null bs=1M count=10000 status=none");
    CHECK_SHARE(folded("--annotate"), "read[^;]*;entry_SYSCALL[^;]*_\\[k\\];.*read_zero_\\[k\\]",
                70, 100);
}

/* The two halves look the same for 100 KiB, and neither is ever sampled near its root. */
/* perf's file lacks the code, without which only some prologues can be told from a body. */
TEST(generated_code_keeps_its_caller_in_prologues_epilogues_and_stubs)
{
    sh("gcc -O0 $FIXTURES/jit_calls.c -o jit");
    const char *const recorders[] = {"whet record", "whet record --ptrace -F 500",
                                     "perf record -F 500 --call-graph dwarf"};
    for (size_t i = 0; i < COUNT_OF(recorders); i++) {
        char *map = sh("%s -q ./jit", recorders[i]), *stacks = folded("perf.data");
        sh("rm %s", map);
        assert_int_equal(
            samples_matching(stacks, i < 2 ? "main;(leaf|stub|method)" : "main;(stub|method)"), 0);
        CHECK_SHARE(stacks, ";(leaf|stub|method)", 30, 100);
        if (i < 2)
            CHECK_SHARE(stacks, ";main;loop", 95, 100);
    }
}

TEST(stacks_that_no_sample_shows_whole_are_read_from_the_process)
{
    need_workload();
    char *stacks = record("-- ./workload deep 1000");
    CHECK_SHARE(stacks, IN_MAIN "deep;first_half;(descend;){100}spin", 45, 55);
    CHECK_SHARE(stacks, IN_MAIN "deep;second_half;(descend;){100}spin", 45, 55);
    CHECK_SHARE(record("-- ./workload wide 400"), IN_MAIN "wide;spin", 97, 100);
    CHECK_SHARE(record("--no-stitch --stack-size 60000 -- ./workload deep 200"),
                "^\\[truncated\\];(descend;)+spin", 95, 100);
}

TEST(callers_that_change_between_reads_are_not_guessed)
{
    need_workload();
    char *stacks = record("-- ./workload turns 1500");
    CHECK_SHARE(stacks, "dive;for_(first|second);", 90, 100);
    CHECK_SHARE(stacks, "first_turn;.*for_second|second_turn;.*for_first", 0, 3);
}

/* Until the new program starts, the registers are those of the one that is gone. */
TEST(samples_inside_exec_have_no_stale_frame)
{
    char *stacks = record("-F 10000 -- sh -c 'for i in $(seq 100); do /bin/true; done'");
    CHECK(samples_matching(stacks, "^entry_SYSCALL.*execve") > 0);
    CHECK(samples_matching(stacks, "unknown\\];entry_SYSCALL.*execve") == 0);
}

/* In a leaf without a frame, the frame pointer is still its caller's. */
TEST(the_time_of_an_exec_is_not_the_new_program_s)
{
    sh("whet record -q --ptrace -F 2000 -- sh -c 'for round in $(seq 1500); do /bin/true; done'");
    CHECK_SHARE(folded("perf.data"), "^_start [0-9]", 0, 5);
}

TEST(frame_pointers_keep_the_caller_of_a_leaf)
{
    build_workload("framed", "gcc -O2 -fno-omit-frame-pointer -momit-leaf-frame-pointer");
    char *stacks = record("--call-graph fp -- ./framed deep 400");
    CHECK_SHARE(stacks, IN_MAIN "deep;first_half;(descend;){100}spin;leaf", 40, 55);
    CHECK(samples_matching(stacks, "descend;leaf") == 0);
    /* Without stitching, the kernel's chain alone continues a short copy. */
    CHECK_SHARE(record("-g --call-graph dwarf,4096 --no-stitch -- ./framed deep 200"),
                ";main;deep;(first|second)_half;(descend;){100}spin", 95, 100);
}

TEST(a_frame_pointer_chain_is_not_trusted_through_code_without_them)
{
    need_workload();
    CHECK_SHARE(record("--call-graph fp --no-stitch -- ./workload deep 200"),
                "^\\[truncated\\];(descend;)+spin", 95, 100);
    CHECK_SHARE(record("--call-graph none -- ./workload shares 200"), "^leaf$", 80, 100);
}
