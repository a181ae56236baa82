/* SPDX-License-Identifier: MIT
 * A real JVM's recording as a profile, and through the public API. */
#include <stdlib.h>
#include <unistd.h>

#include "support/jfr.h"
#include "whet/jfr.h"

#define SPINNER "a spinner with a long name"
#define FOLD "whet convert --to folded"
#define NANOSECONDS "(.duration[2:-1] | tonumber * 1e9 | round)"

static void record(void)
{
    if (access("load.jfr", F_OK) == 0)
        return;
    sh("%s -d . $FIXTURES/FlightLoad.java && %s -XX:+UnlockDiagnosticVMOptions "
       "-XX:+DebugNonSafepoints -XX:CompileCommand=exclude,FlightLoad::late "
       "-XX:StartFlightRecording=filename=load.jfr,settings=profile,"
       "jdk.CPUTimeSample#enabled=true,jdk.CPUTimeSample#throttle=10ms FlightLoad && "
       "%s print --json --stack-depth 64 --events '*Sample,JavaMonitorEnter,ThreadPark' load.jfr "
       "| python3 -c 'import json, sys; print(json.dumps(json.load(sys.stdin, object_hook=lambda "
       "o: "
       "{k: o[k] for k in o if k not in (\"classLoader\", \"package\")})))' >oracle.json",
       jdk_command("javac"), jdk_command("java"), jdk_command("jfr"));
}

/* A filter of jq, given the values of the JDK's events of one type. */
static char *oracle(const char *type, const char *filter)
{
    return sh("jq -r '[.recording.events[] | select(.type == \"jdk.%s\").values] | %s' oracle.json",
              type, filter);
}

static char *report(const char *flags, const char *filter)
{
    return sh("whet report --json %s load.jfr | jq -r '%s'", flags, filter);
}

TEST(one_kind_of_cpu_sample_is_shown_and_named)
{
    record();
    assert_string_equal(report("", ".event"), "jdk.CPUTimeSample\n");
    assert_string_equal(report("--event cpu", ".samples"), oracle("CPUTimeSample", "length"));
    assert_string_equal(report("--event ExecutionSample", ".samples"),
                        oracle("ExecutionSample", "length"));
    CHECK_CONTAINS(report("", ".events[].name"), "jdk.NativeMethodSample\n");
    CHECK_CONTAINS(sh(FOLD " --root thread --event NativeMethodSample load.jfr"), "reader;");
    CHECK_CONTAINS(sh(FOLD " --thread reader --event NativeMethodSample load.jfr"), ".read0 ");
    CHECK_LACKS(sh(FOLD " --event ExecutionSample load.jfr"), ".read0 ");
    CHECK_CONTAINS(attempt("whet report --event wall load.jfr").err, "no wall-clock samples");
}

TEST(stacks_are_the_jdks_with_stable_names)
{
    record();
    char *ours = sh(FOLD " --event ExecutionSample --thread '" SPINNER "' load.jfr");
    assert_string_equal(
        ours,
        oracle("ExecutionSample",
               "map(select(.sampledThread.javaName == \"" SPINNER "\") | .stackTrace.frames | "
               "reverse | map(.method | (.type.name | sub(\"[./+]0x.*\"; \"\") | "
               "gsub(\"/\"; \".\")) + \".\" + .name) | join(\";\")) | group_by(.)[] | "
               "\"\\(.[0]) \\(length)\""));
    CHECK_CONTAINS(ours, "FlightLoad$$Lambda.run;");
    CHECK_CONTAINS(ours, "FlightLoad.early;");
    CHECK_CONTAINS(ours, "FlightLoad.late;");
}

TEST(kinds_of_frame_and_lines_are_told_apart)
{
    record();
    CHECK_CONTAINS(sh(FOLD " --annotate load.jfr"),
                   "FlightLoad.late_[0];FlightLoad.spin_[j];FlightLoad.mix_[i] ");
    CHECK_LACKS(sh(FOLD " --annotate --no-inline load.jfr"), "_[i]");
    CHECK_CONTAINS(sh(FOLD " --annotate --event NativeMethodSample load.jfr"), ".read0 ");
    assert_string_equal(
        report("--lines", ".rows[] | select(.function == \"FlightLoad.late\" and .total > .self) | "
                          "\"\\(.line) \\(.interpreted)\""),
        sh("awk '/void late/ { print NR + 1, \"true\" }' $FIXTURES/FlightLoad.java"));
}

TEST(allocation_is_in_bytes_and_locks_are_in_time)
{
    record();
    assert_string_equal(report("--event alloc", ".unit"), "bytes\n");
    assert_string_equal(report("--event alloc", ".total"),
                        oracle("ObjectAllocationSample", "map(.weight) | add"));
    CHECK_CONTAINS(sh(FOLD " --event alloc --classes load.jfr"), "FlightLoad.allocate;long[] ");
    /* Any thread may also wait for a class loader's monitor as it starts. */
    static const char *const threads[] = {"monitor", "lock"};
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        const char *sum = text(
            "map(select(.eventThread.javaName == \"%s\") | " NANOSECONDS ") | add", threads[i]);
        long long waited = strtoll(oracle("JavaMonitorEnter", sum), NULL, 10) +
                           strtoll(oracle("ThreadPark", sum), NULL, 10);
        CHECK(waited > 0);
        assert_string_equal(report(text("--event lock --thread %s", threads[i]), ".total"),
                            text("%lld\n", waited));
    }
    CHECK_LACKS(sh(FOLD " --event lock load.jfr"), "LockSupport.parkNanos");
    CHECK_CONTAINS(sh(FOLD " --event ThreadPark load.jfr"), "LockSupport.parkNanos");
}

TEST(times_divide_the_samples)
{
    record();
    char *rest = oracle("ExecutionSample",
                        "map(select(any(.stackTrace.frames[]; .method.name == \"early\"))) | "
                        "last.startTime");
    const char *change = next_line(&rest);
    char *before = sh(FOLD " --event ExecutionSample --until %s load.jfr", change);
    CHECK_CONTAINS(before, "FlightLoad.early");
    CHECK_LACKS(before, "FlightLoad.late");
    CHECK_CONTAINS(sh(FOLD " --event ExecutionSample --since %s load.jfr", change),
                   "FlightLoad.late");
    assert_int_equal(strtol(report("--until 2", ".samples"), NULL, 10) +
                         strtol(report("--since 2", ".samples"), NULL, 10),
                     strtol(report("", ".samples"), NULL, 10));
    CHECK_CONTAINS(attempt("whet report --since 9999 load.jfr").err, "no sample is within");
    assert_int_equal(attempt("whet report --since noon load.jfr").status, 2);
    CHECK_CONTAINS(attempt("echo 'a 1' | whet report --since 1 -").err, "--since");
}

TEST(flame_graphs_and_pprof_take_it_too)
{
    record();
    CHECK_CONTAINS(sh("whet flame load.jfr | tee f.svg && xmllint --noout f.svg"),
                   "FlightLoad.spin");
    CHECK_CONTAINS(sh("whet convert --to pprof --event alloc -o a.pprof load.jfr && "
                      "go tool pprof -top a.pprof"),
                   "FlightLoad.allocate");
}

TEST(the_example_prints_threads_and_methods)
{
    record();
    sh("example_jfr_threads load.jfr | sort >ours");
    const char *lines = oracle("ExecutionSample", "map(.sampledThread.javaName + \"\\t\" + "
                                                  ".stackTrace.frames[0].method.name)[]");
    write_file("theirs", bytes_of(lines));
    sh("sort theirs | diff - ours >&2");
}

TEST(accessors_convert_times_and_refuse_wrong_paths)
{
    record();
    whet_error err;
    whet_jfr *jfr = whet_jfr_open("load.jfr", NULL, &err);
    CHECK_OK(jfr);
    int64_t total = 0;
    while (whet_jfr_next_chunk(jfr, &err)) {
        const whet_jfr_type *type = whet_jfr_find_type(jfr, "jdk.JavaMonitorEnter");
        CHECK(!whet_jfr_resolve(jfr, type, "eventThread.nothing", &err));
        CHECK_CONTAINS(err.message, "java.lang.Thread has no field nothing");
        CHECK(!whet_jfr_resolve(jfr, type, "stackTrace.frames.method", &err));
        const whet_jfr_accessor *duration = whet_jfr_resolve(jfr, type, "duration", &err);
        CHECK_OK(duration);
        whet_jfr_select(jfr, type);
        for (whet_jfr_value event; whet_jfr_next_event(jfr, &event);) {
            whet_jfr_value value = whet_jfr_get(jfr, &event, duration);
            assert_int_equal(value.kind, WHET_JFR_DURATION);
            total += value.integer;
        }
    }
    assert_int_equal(err.status, WHET_OK);
    whet_jfr_close(jfr);
    assert_string_equal(text("%" PRId64 "\n", total),
                        oracle("JavaMonitorEnter", "map(" NANOSECONDS ") | add"));
}

/* An older JDK has neither CPUTimeSample nor ObjectAllocationSample. */
static void record_older_types(void)
{
    record();
    if (access("older.jfr", F_OK) != 0)
        sh("%s -XX:StartFlightRecording=filename=older.jfr,settings=profile,"
           "jdk.ObjectAllocationSample#enabled=false,jdk.ObjectAllocationInNewTLAB#enabled=true,"
           "jdk.ObjectAllocationOutsideTLAB#enabled=true FlightLoad",
           jdk_command("java"));
}

TEST(joined_recordings_each_give_their_own_kind_of_allocation)
{
    record_older_types();
    char *older = sh("%s print --json --stack-depth 0 --events '*TLAB' older.jfr | "
                     "jq '[.recording.events[].values | .tlabSize // .allocationSize] | add'",
                     jdk_command("jfr"));
    long long bytes = strtoll(older, NULL, 10);
    CHECK(bytes > 0);
    bytes += strtoll(oracle("ObjectAllocationSample", "map(.weight) | add"), NULL, 10);
    static const char *const orders[] = {"load.jfr older.jfr", "older.jfr load.jfr"};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        assert_string_equal(sh("cat %s | whet report --json -e alloc - | jq .total", orders[i]),
                            text("%lld\n", bytes));
        sh("cat %s >joined.jfr; " FOLD " -e alloc %s >apart; " FOLD
           " -e alloc joined.jfr | cmp - apart",
           orders[i], orders[i]);
    }
}

TEST(joined_recordings_with_unlike_cpu_samples_are_not_shown_in_part)
{
    record_older_types();
    struct outcome mixed = attempt("cat load.jfr older.jfr >joined.jfr; whet report joined.jfr");
    assert_int_equal(mixed.status, 1);
    CHECK_CONTAINS(mixed.err, "recording 2 of joined.jfr has jdk.ExecutionSample in samples");
    long older = strtol(
        sh("%s summary older.jfr | awk '/jdk.ExecutionSample/ { print $2 }'", jdk_command("jfr")),
        NULL, 10);
    assert_string_equal(sh("whet report --samples --json joined.jfr | jq .total"),
                        text("%ld\n", older + strtol(oracle("CPUTimeSample", "length"), NULL, 10)));
}
