/* SPDX-License-Identifier: MIT
 * Generated code: tests/fixtures/runtimes/compiler.c, Node, and text on huge pages. */
#include "support/runtimes.h"

static char *record(const char *launcher, const char *arguments)
{
    build_known();
    sh("test -e compiler || gcc -O2 -g -D_GNU_SOURCE compiler.c -o compiler");
    sh("whet record -q -- %s ./compiler %s >made; rm -f $(cat made)", launcher, arguments);
    return folded("");
}

TEST(a_reused_address_has_each_name_in_its_time)
{
    static const char *const scenarios[] = {"map reuse", "dump reuse"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        const char *stacks = record("", scenarios[i]);
        CHECK_SHARE(stacks, ";run_first;(.*;)?old_code", 35, 55);
        CHECK_SHARE(stacks, ";run_second;(.*;)?new_code", 35, 55);
        assert_int_equal(samples_matching(stacks, "run_first;.*new_code|run_second;.*old_code"), 0);
    }
}

TEST(a_jitdump_gives_lines_moves_and_rules_for_unwinding)
{
    const char *stacks = record("", "dump move");
    CHECK_SHARE(stacks, ";run_first;(.*;)?old_code", 40, 55);
    CHECK_SHARE(stacks, ";run_second;(.*;)?old_code", 40, 55);
    CHECK_CONTAINS(sh("whet report --by line --limit 1"), "query.sql:7 ");
    CHECK_SHARE(record("", "dump frameless"), "^_start;.*;run_first;(.*;)?frameless;called$", 90,
                100);
}

TEST(a_trampoline_needs_no_frame_pointer)
{
    CHECK_SHARE(record("", "map trampoline"), "^_start;.*;run_first;(.*;)?trampoline;called$", 85,
                100);
}

TEST(names_come_through_forks_and_containers_and_late)
{
    CHECK_SHARE(record("", "map fork"), ";run_first;(.*;)?old_code", 90, 100);
    CHECK_SHARE(record("", "map late"), ";run_first;(.*;)?old_code", 90, 100);
    CHECK_SHARE(record("unshare --pid --mount --fork sh -c 'mount -t tmpfs none /tmp; exec \"$@\" "
                       ">/dev/null' -",
                       "map late"),
                ";run_first;(.*;)?old_code", 90, 100);
    sh("perf report --stdio >/dev/null 2>said; ! grep -i 'fail\\|corrupt' said");
}

TEST(a_map_of_an_earlier_process_or_of_another_user_names_nothing)
{
    CHECK_LACKS(record("", "map stale"), "old_code");
    CHECK_LACKS(record("", "map foreign"), "old_code");
}

TEST(damaged_names_cost_only_themselves)
{
    record("", "map fork");
    sh("truncate -s -5 perf.data");
    struct outcome report = attempt("whet report");
    CHECK_CONTAINS(report.err, "the names of generated code are lost");
    CHECK_CONTAINS(report.out, "run_first");
}

TEST(text_that_is_moved_to_other_memory_keeps_its_names)
{
    CHECK_SHARE(record("", "none huge"), "^_start;.*;main;.*moved_function", 85, 100);
    sh("./compiler none huge 60000 & trap 'kill $!' EXIT; sleep 0.2; for _ in 1 2 3 4 5; do whet "
       "stack -p $!; done >stack; "
       "whet record -q -p $! --duration 0.2");
    CHECK_SHARE(folded(""), "^_start;.*;main;.*moved_function", 85, 100);
    CHECK_CONTAINS(sh("cat stack"), "moved_function");
}

TEST(node_needs_no_flags_and_leaves_no_files)
{
    build_known();
    const char *before = sh("ls /tmp | grep '^perf-' || :");
    const char *stacks = check_known("whet record -q -- node known.js");
    CHECK_SHARE(stacks, "node::Start;.*;drive;inward;.*;native_call_back;.*;called_back;spin", 5,
                40);
    CHECK_CONTAINS(sh("whet report --by line --language javascript --limit 1"),
                   text("known.js:%d ", line_of("known.js", "function spin")));
    assert_string_equal(sh("ls /tmp | grep '^perf-' || :"), before);
    assert_string_equal(sh("ls | grep 'isolate\\|jit-' || :"), "");
    assert_string_equal(sh("NODE_OPTIONS=--no-warnings whet record -q --no-runtimes -- node -p "
                           "process.env.NODE_OPTIONS"),
                        "--no-warnings\n");
    CHECK_CONTAINS(
        sh("NODE_OPTIONS=--no-warnings whet record -q -- node -p process.env.NODE_OPTIONS"),
        " --no-warnings\n");
}

TEST(node_prints_no_log_where_it_cannot_write)
{
    build_known();
    const char *before = sh("ls /tmp | grep '^perf-' || :");
    assert_string_equal(sh("cd /usr; " AS_NOBODY
                           "$OLDPWD/whet record -q -N -o $OLDPWD/perf.data -- node -p "
                           "'(function hot() { for (let i = 0; i < 5e8; i++); return 1 })()'"),
                        "1\n");
    CHECK_SHARE(folded(""), ";hot", 30, 100);
    assert_string_equal(sh(AS_NOBODY "./whet record -q -N -- sh -c 'cd /usr; node -p 1'"), "1\n");
    assert_string_equal(
        sh("chmod 755 .; whet record -q -- env " AS_NOBODY "node -p 1; chmod 777 ."), "1\n");
    sh("whet record -q -- node --jitless -e 'for (let i = 0; i < 1e7; i++);'");
    assert_string_equal(sh("ls /tmp | grep '^perf-' || :"), before);
    assert_string_equal(sh("ls | grep isolate || :"), "");
}

TEST(the_files_that_a_user_asks_of_node_stay)
{
    build_known();
    sh("whet record -q -- node --perf-basic-prof -p process.pid >pid; rm /tmp/perf-$(cat pid).map "
       "isolate-*.log");
    sh("whet record -q -- node --perf-prof known.js 400; rm jit-*.dump");
    CHECK_SHARE(folded(""), ";drive;plain;spin", 5, 40);
}

TEST(a_running_node_without_names_gets_the_remedy)
{
    build_known();
    sh("node known.js 60000 & trap 'kill $!' EXIT; sleep 0.5; whet record -q -p $! --duration 0.3; "
       "whet report 2>said >/dev/null; whet stack -p $! 2>said-too >/dev/null");
    CHECK_CONTAINS(sh("cat said"), "--perf-basic-prof --interpreted-frames-native-stack");
    CHECK_CONTAINS(sh("cat said-too"), "--perf-basic-prof");
}

TEST(go_has_whole_stacks_through_c_and_back)
{
    build_known();
    sh("mkdir -p go; cp known.go go; sed '/^.. Java: /,$d' native.c >go/native.c; cd go; "
       "printf 'module known\\ngo 1.18\\n' >go.mod; go build -ldflags='-s -w "
       "-extldflags=-rdynamic' -o ../stripped");
    CHECK_SHARE(check_known("whet record -q -- ./stripped"),
                "main.inlined;main.outer;main.middle;main.inner;main.spin", 5, 35);
    CHECK_SHARE(folded("--language go"), "^runtime.goexit;.*main.drive", 80, 100);
    check_known("whet record -q --ptrace -F 999 -- ./stripped");
}
