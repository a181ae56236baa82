/* SPDX-License-Identifier: MIT
 * whet bench on real processes. No test here depends on how long a run takes. */
#include <signal.h>
#include <sys/mman.h>

#include "bench/bench.h"
#include "support/support.h"

#define ONCE "whet bench -w 0 --max-rounds 1"

static double number(const char *query)
{
    return strtod(sh("jq -e '%s | numbers' out.json", query), NULL);
}

static void check_failure(int status, const char *arguments, const char *message)
{
    struct outcome outcome = attempt("whet bench %s", arguments);
    CHECK_CONTAINS(outcome.err, message);
    assert_int_equal(outcome.status, status);
    assert_string_equal(outcome.out, "");
}

TEST(each_run_follows_its_own_prepare_command)
{
    sh("whet bench --shell -w 2 --max-rounds 8 -p 'printf p >>log' -p '' -n one -n two --json "
       "'echo a >>log' 'echo b >>log' >out.json");
    assert_string_equal(sh("sort log | uniq -c | tr -s ' '"), " 10 b\n 10 pa\n");
    assert_string_equal(sh("paste - - <log | tail -8 | sort | uniq -c | tr -s ' '"),
                        " 4 b\tpa\n 4 pa\tb\n");
    assert_string_equal(sh("jq -c '[.rounds, .commands[].name]' out.json"),
                        "[8,\"one\",\"two\"]\n");
}

TEST(a_prepare_command_is_not_measured)
{
    sh(ONCE " --json -p 'dd if=/dev/zero count=1 bs=100M' true >out.json");
    CHECK(number(".commands[0].metrics[\"peak-memory\"].max") < 50e6);
    sh(ONCE " --json -p 'sleep 0.3' 'sleep 0.1' >out.json");
    double wall = number(".commands[0].metrics[\"wall-time\"].max");
    CHECK(wall >= 0.1 && wall <= number(".seconds") - 0.3);
}

TEST(input_and_output_are_discarded_unless_they_are_named)
{
    struct outcome outcome = attempt("echo ours | { " ONCE
                                     " -n x --shell 'cat >seen; echo loud; echo loud >&2'; cat; }");
    CHECK_LACKS(outcome.out, "loud");
    CHECK_CONTAINS(outcome.out, "ours\n");
    assert_string_equal(outcome.err, "");
    assert_string_equal(sh("cat seen"), "");
    sh("printf 'b\\na\\n' >'the input'; seq 100 >one");
    sh("whet bench --max-rounds 3 --stdin 'the input' --stdout one --stdout two cat sort");
    assert_string_equal(sh("cat one two"), "b\na\na\nb\n");
    check_failure(1, "--stdin one --stdout ./one cat", "one is both an input and an output");
    assert_string_equal(sh("cat one"), "b\na\n");
    check_failure(1, "--stdin <(echo) cat", "the input must be a file");
    check_failure(1, "--stdin absent cat", "absent: No such file");
    check_failure(1, "--stdout absent/out cat", "absent/out: No such file");
}

TEST(a_command_inherits_none_of_our_descriptors_or_signal_settings)
{
    static const char *const probes[] = {"ls /proc/self/fd", "grep SigBlk /proc/self/status",
                                         "env --list-signal-handling true"};
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        sh(ONCE " -e page-faults --stdout seen --shell '%s 2>&1'", probes[i]);
        assert_string_equal(sh("cat seen"), sh("sh -c '%s 2>&1'", probes[i]));
    }
    sh("env --ignore-signal=CHLD " ONCE " true");
    sh(ONCE " --stdout seen 'echo closed' <&- 2>&-");
    assert_string_equal(sh("cat seen"), "closed\n");
}

TEST(a_failure_stops_it_and_shows_what_the_command_said)
{
    sh("echo 'echo >>runs; echo early >&2; test $(wc -l <runs) -lt 3 && exit\n"
       "printf \"bad\\033[2J\\nworse\" >&2; exit 7' >third");
    check_failure(1, "true 'sh third'",
                  "whet: 'sh third' failed with status 7\n"
                  "whet:   early\nwhet:   bad\\x1b[2J\nwhet:   worse\n");
    assert_string_equal(sh("wc -l <runs"), "3\n");
    check_failure(1, "--shell 'seq 1000000 >&2; false'", "  999999\nwhet:   1000000\n");
    check_failure(1, "--shell 'kill -KILL $$'", "was killed by signal 9");
    check_failure(1, "-p false true", "the prepare command of 'true' failed with status 1");
    check_failure(1, "true ./absent", "cannot run ./absent: No such file");
}

TEST(misuse_is_named)
{
    check_failure(2, "", "name the commands");
    check_failure(2, "'ls | wc'", "the '|' in 'ls | wc' needs a shell; add --shell");
    check_failure(2, "true ''", "a command is empty");
    check_failure(2, "-p a -p b true true true", "--prepare once, or once for each");
    check_failure(2, "-n a true true", "--name once for each");
    check_failure(2, "--json --markdown true", "not both");
    check_failure(2, "--min-rounds 3 --max-rounds 2 true", "is above");
    check_failure(2, "--fail-if-slower -1 true true", "takes a percentage");
    check_failure(2, "--fail-if-slower 5 true", "needs two commands");
    check_failure(1, "-e cylces true", "cylces");
    check_failure(1, "$(yes true | head -4097)", "from 1 to 4096 commands");
    check_failure(1, "$(yes -- -epage-faults | head -17) true", "at most 16 events");
}

/* The status must follow from the results, whatever noise has made of them. */
static void check_gate(const char *percent, const char *commands)
{
    struct outcome outcome =
        attempt("whet bench -w 0 --max-rounds 8 --json --fail-if-slower %s %s >out.json", percent,
                commands);
    double over = number(text("[.commands[] | select(.verdict == \"slower\") | "
                              "select(.metrics[\"wall-time\"].change.ratio > 1 + %g)] | length",
                              strtod(percent, NULL) / 100));
    assert_int_equal(outcome.status, over > 0 ? 3 : 0);
    assert_int_equal(strstr(outcome.err, "slower, which is over") != NULL, over > 0);
}

TEST(fail_if_slower_sets_the_status)
{
    check_gate("5%", "true true 'sleep 0.04'");
    check_gate("1000000", "true 'sleep 0.04'");
    check_gate("0", "'sleep 0.04' true");
    check_gate("0", "true true");
    struct outcome outcome = attempt(ONCE " --fail-if-slower 5 true true");
    assert_int_equal(outcome.status, 1);
    CHECK_CONTAINS(outcome.err, "too few rounds");
}

TEST(peak_memory_is_neither_an_earlier_run_s_nor_our_own)
{
    size_t size = 200 << 20;
    void *ours = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    CHECK(ours != MAP_FAILED);
    struct bench_command commands[] = {
        {"large", .argv = (char *[]){"dd", "if=/dev/zero", "count=1", "bs=500M", NULL}},
        {"small", .argv = (char *[]){"true", NULL}},
    };
    struct bench_options options = {.min_rounds = 1, .max_rounds = 1, .warmup = 1};
    struct bench_results results;
    whet_error err;
    CHECK_OK(bench_run(commands, COUNT_OF(commands), &options, &results, &err));
    assert_in_range(results.commands[0].summaries[BENCH_MEMORY].min, 490 << 20, 550 << 20);
    assert_in_range(results.commands[1].summaries[BENCH_MEMORY].max, 1, 30 << 20);
    bench_results_free(&results);
    munmap(ours, size);
}

TEST(events_are_counted_in_the_command_and_its_children)
{
    write_file("touch.c", bytes_of("#include <stdlib.h>\n#include <sys/mman.h>\n"
                                   "int main(int argc, char **argv) {\n"
                                   "    for (int n = atoi(argv[1]); n > 0; n--)\n"
                                   "        *(char *)mmap(0, 1, PROT_WRITE, MAP_PRIVATE | "
                                   "MAP_ANONYMOUS, -1, 0) = 1;\n}\n"));
    sh("gcc touch.c -o touch");
    sh(ONCE " --json -e page-faults:u --shell './touch 0; true' './touch 5000; true' >out.json");
    double more = number("[.commands[].metrics[\"page-faults:u\"].mean] | .[1] - .[0]");
    assert_in_range(more, 4900, 5100);
}

TEST(a_counter_is_either_counted_or_named_as_unavailable)
{
    sh(ONCE " --json true >out.json");
    char *events = sh("jq -r '.commands[0].metrics | keys_unsorted[3:][]' out.json");
    assert_string_equal(events,
                        "cycles\ninstructions\ncache-references\ncache-misses\nbranch-misses\n");
    for (char *event; (event = next_line(&events));) {
        bool lacking = strstr(sh("perf stat -e %s true 2>&1 || true", event), "not supported");
        assert_string_equal(sh("jq '.unavailable | has(\"%s\")' out.json", event),
                            lacking ? "true\n" : "false\n");
        if (lacking)
            sh("jq -e '.commands[0].metrics[\"%s\"] == null' out.json", event);
    }
}

TEST(an_ordinary_user_counts_what_is_allowed_and_is_told_about_the_rest)
{
    const char *table =
        sh("chmod a+x . && cp $(which whet) . && setpriv --reuid 65534 --regid 65534 "
           "--clear-groups ./" ONCE " -e page-faults,minor-faults:k /bin/true");
    CHECK_CONTAINS(table, "\n  wall-time ");
    CHECK_CONTAINS(table, "\n  page-faults:u ");
    CHECK_CONTAINS(table, "minor-faults:k: unavailable (not permitted; ");
    CHECK_CONTAINS(table, "kernel.perf_event_paranoid");
}

TEST(the_size_of_the_environment_changes_with_each_round)
{
    sh("whet bench --shell -w 0 --min-rounds 20 --max-rounds 20 'env | wc -c >>a' 'env | wc -c "
       ">>b'");
    sh("cmp a b && test $(sort -u a | wc -l) -ge 10");
}

/* The ninth run of the second command sends the signal, and would then never end. */
static int interrupt(const char *signal_name, const char *target, const char *setting)
{
    write_file("victim", bytes_of(text("echo >>count; test $(wc -l <count) -lt 9 && exit\n"
                                       "echo $$ >victim.pid; %s\n"
                                       "kill -%s %s$(cat whet.pid); exec sleep 1000\n",
                                       setting, signal_name, target)));
    struct outcome outcome = attempt(
        "rm -f count; setsid env --default-signal sh -c 'echo $$ >whet.pid; exec whet bench -w 0 "
        "--json true \"sh victim\"' >out.json & wait $!");
    assert_string_equal(sh("jq -c '[.rounds, .ended_by]' out.json"), "[8,\"signal\"]\n");
    sh("! test -e /proc/$(cat victim.pid)");
    return outcome.status;
}

TEST(a_signal_ends_the_command_and_reports_the_whole_rounds)
{
    assert_int_equal(interrupt("INT", "-", ""), 128 + SIGINT); /* As from a terminal. */
    assert_int_equal(interrupt("TERM", "", ""), 128 + SIGTERM);
    assert_int_equal(interrupt("INT", "-", "trap '' INT TERM"), 128 + SIGINT);
    check_failure(128 + SIGTERM, "--shell 'kill $(ps -o ppid= $PPID); exec sleep 1000'",
                  "interrupted before a whole round");
}

TEST(progress_is_drawn_only_on_a_terminal)
{
    CHECK_CONTAINS(sh("script -qec '" ONCE " true' /dev/null"), " s, round 1\r");
    assert_string_equal(attempt(ONCE " true").err, "");
}

TEST(the_docs_name_every_flag)
{
    char *docs = sh("cat $SOURCE/docs/bench.md");
    char *flags = sh("whet help bench | grep -o -e '--[a-z-]*'");
    for (char *flag; (flag = next_line(&flags));)
        CHECK_CONTAINS(docs, flag);
}
