/* SPDX-License-Identifier: MIT
 * The events that whet record asks of each processor, and what it makes of the kernel's refusals.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "perf/data/encode.h"
#include "record/pipeline.h"
#include "support/fake_machine.h"
#include "support/stacks.h"

/* `files` are as in "type=4 cpus=0". */
static void add_pmu(const char *name, const char *files)
{
    sh("mkdir -p fake/sys/bus/event_source/devices/%s/{caps,format}; "
       "cd fake/sys/bus/event_source/devices/%s; for f in %s; do echo ${f#*=} >${f%%%%=*}; done",
       name, name, files);
}

static void be_hybrid(const char *model)
{
    fake_machine_reset();
    add_pmu("cpu_atom", text("type=8 cpus=1-4095 caps/branches=32 caps/pmu_name=%s", model));
    add_pmu("cpu_core", text("type=4 cpus=0 caps/branches=32 caps/pmu_name=%s", model));
    add_pmu("uncore_imc", "type=11 cpumask=0");
}

static struct outcome record(const char *variables, const char *arguments)
{
    return attempt("rm -f opened; " ON_FAKE_MACHINE "%s whet record -N %s", variables, arguments);
}

static const char *opened(const char *cpu, const char *arguments)
{
    struct outcome run = record(text("FAKE_CPU=%s", cpu), text("%s -- true", arguments));
    if (run.status)
        FAIL("%s", run.err);
    return sh("sort -u opened");
}

TEST(both_kinds_of_core_are_sampled_and_can_be_told_apart)
{
    build_workload("app", "gcc -O2");
    be_hybrid("alderlake_hybrid");
    struct outcome run = record(
        "FAKE_CPU=hybrid",
        "-- sh -c 'taskset -c 0 ./app shares 100; cp app other; taskset -c 1 ./other shares 100'");
    CHECK_CONTAINS(run.err, "samples of cycles\n");
    assert_string_equal(sh("sort -u opened"), "big type 0 config 0x400000000 frequency 999\n"
                                              "small type 0 config 0x800000000 frequency 999\n");
    const char *leaves = "jq -j '[.rows[] | select(.function == \"leaf\" and .self_samples > 5) | "
                         ".module | sub(\".*/\"; \"\")] | sort | join(\" \")'";
    assert_string_equal(sh("whet report --json | %s", leaves), "app other");
    assert_string_equal(sh("whet report --json -e cpu_core/cycles/ | %s", leaves), "app");
    assert_string_equal(sh("whet report --json -e cpu_atom/cycles/ | %s", leaves), "other");
    assert_string_equal(sh("perf script -F event | tr -d ' ' | sort -u"),
                        "cpu_atom/cycles/:\ncpu_core/cycles/:\n");

    assert_string_equal(opened("hybrid", "-e page-faults,r01c2:u -c 1000000"),
                        "big type 4 config 0x1c2 period 1000000\n"
                        "small type 8 config 0x1c2 period 1000000\n");
    assert_string_equal(sh("perf evlist"), "page-faults\ncpu_core/r01c2/u\ncpu_atom/r01c2/u\n");
}

TEST(an_arm_kernel_that_takes_no_pmu_in_the_config_finds_it_by_the_processor)
{
    fake_machine_reset();
    add_pmu("armv8_cortex_a72", "type=4 cpus=0");
    add_pmu("armv8_cortex_a53", "type=8 cpus=1-4095");
    assert_string_equal(opened("old-arm", "-e instructions"),
                        "big type 0 config 0x1 frequency 999\n"
                        "small type 0 config 0x1 frequency 999\n");
    assert_string_equal(sh("perf evlist"),
                        "armv8_cortex_a72/instructions/\narmv8_cortex_a53/instructions/\n");
}

TEST(branches_are_sampled_by_each_processor_s_count_of_taken_ones)
{
    static const char *const machines[][3] = {
        {"intel", "caps/pmu_name=skylake", "type 4 config 0x20c4 frequency 999"},
        {"intel", "caps/pmu_name=crestmont", "type 4 config 0xc0c4 frequency 999"},
        {"intel", "caps/pmu_name=future", "type 0 config 0x4 frequency 999"},
        {"zen4", "format/event=config:0-7,32-35", "type 4 config 0xc4 frequency 999"},
        {"zen3", "format/event=config:0-7,32-35", "type 4 config 0xc4 period 500501"},
        {"zen3", NULL, "type 4 config 0xc4 period 500501"},
    };
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        fake_machine_reset();
        if (machines[i][1])
            add_pmu("cpu", text("type=4 caps/branches=16 %s", machines[i][1]));
        assert_string_equal(opened(machines[i][0], "--branches"),
                            text("big %s\nsmall %s\n", machines[i][2], machines[i][2]));
    }
    CHECK_CONTAINS(record("FAKE_CPU=zen3", "-b -F 5000 -- true").err, "-F 5000 became -c 100003");
    be_hybrid("meteorlake_hybrid");
    assert_string_equal(opened("hybrid", "--branches"),
                        "big type 4 config 0x20c4 frequency 999\n"
                        "small type 8 config 0xc0c4 frequency 999\n");
    be_hybrid("future_hybrid");
    assert_string_equal(opened("hybrid", "--branches"),
                        "big type 0 config 0x400000004 frequency 999\n"
                        "small type 0 config 0x800000004 frequency 999\n");
}

TEST(a_refusal_of_branches_is_given_its_true_cause)
{
    static const struct {
        int cause;
        const char *message;
        bool runs_ahead;
    } refusals[] = {
        {.cause = EACCES, .message = "Permission denied", .runs_ahead = true},
        {.cause = EPERM, .message = "security module", .runs_ahead = true},
        {.cause = EBUSY, .message = "has that hardware to itself", .runs_ahead = true},
        {.cause = EMFILE, .message = "ulimit"},
        {.cause = ENOSPC, .message = "No space left"},
    };
    fake_machine_reset();
    add_pmu("cpu", "type=4 caps/branches=16 format/event=config:0-7,32-35");
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        const char *variables = text("FAKE_CPU=zen4 FAKE_ERRNO=%d", refusals[i].cause);
        const char *const ways[] = {"--branches=hardware -- true", "--branches -- true"};
        for (size_t may_run_ahead = 0; may_run_ahead < 2; may_run_ahead++) {
            struct outcome run = record(variables, ways[may_run_ahead]);
            assert_int_equal(run.status, !(may_run_ahead && refusals[i].runs_ahead));
            CHECK_CONTAINS(run.err, refusals[i].message);
            CHECK_LACKS(run.err, "no branch hardware");
        }
    }
    CHECK_CONTAINS(record("FAKE_CPU=zen3", "-b -e cycles -- true").err,
                   "records branches, but not with that event");
    CHECK_CONTAINS(record("FAKE_CPU=zen4", "-b -e cylces -- true").err, "unknown event");
    CHECK_CONTAINS(record("FAKE_CPU=zen2", "--branches=hardware -- true").err,
                   "no branch hardware");
    struct outcome run = record("FAKE_CPU=zen2", "--branches -- true");
    CHECK_CONTAINS(run.err, "found by running ahead");
    CHECK_LACKS(run.err, "instead of");
}

TEST(defaults_stay_under_a_lowered_limit_and_a_flag_over_it_is_refused)
{
    fake_machine_reset();
    fake_machine_file("/proc/sys/kernel/perf_event_max_sample_rate", "500");
    struct outcome run = record("", "-e cpu-clock -- true");
    assert_int_equal(run.status, 0);
    CHECK_CONTAINS(run.err, "taking 250 samples a second instead of 999");
    CHECK_CONTAINS(opened("intel", ""), "frequency 250");
    CHECK_CONTAINS(opened("intel", "--branches"), "frequency 250");
    CHECK_CONTAINS(opened("intel", "-F 500"), "frequency 500");
    CHECK_LACKS(record("", "-c 1000000 -- true").err, "instead of");
    assert_int_equal(record("FAKE_CPU=zen2", "--branches -- true").status, 0);
    const char *const too_fast[] = {"-F 501 -- true", "-F 501 --branches -- true",
                                    "-F 501 --branches=hardware -- true"};
    for (size_t i = 0; i < COUNT_OF(too_fast); i++) {
        run = record("FAKE_CPU=intel", too_fast[i]);
        assert_int_equal(run.status, 1);
        CHECK_CONTAINS(run.err, "over kernel.perf_event_max_sample_rate, which is 500; lower -F");
    }
}

/* Real throttling would need a setting of the whole machine lowered. */
TEST(throttling_is_told_of_and_kept_in_the_file)
{
    whet_error err;
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .sample_type = PERF_ENCODED_ALWAYS,
                                         .sample_period = 1000000,
                                         .exclude_kernel = 1,
                                         .sample_id_all = 1};
    const struct stream_record records[] = {
        {.kind = STREAM_SAMPLE, .mode = STREAM_MODE_USER, .time = 1, .sample.period = 1},
        {.kind = STREAM_THROTTLE, .time = 2, .throttle = {.time = 2, .id = 9}},
        {.kind = STREAM_THROTTLE,
         .time = 3000002,
         .throttle = {.time = 3000002, .id = 9, .is_end = true}},
    };
    struct encoder round = {0};
    for (size_t i = 0; i < COUNT_OF(records); i++)
        CHECK(perf_record_encode(&round, attr.sample_type, &records[i]));
    struct perf_events events = {0};
    CHECK_OK(perf_events_add(&events, &attr, &err));
    const struct record_options options = {.output = "paused.data",
                                           .command_line = (char *[]){NULL}};
    int fd = open(options.output, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    struct pipeline *pipeline = pipeline_open(&options, &events, NULL, fd, &err);
    struct record_result result = {0};
    CHECK_OK(pipeline);
    CHECK_OK(pipeline_add_round(pipeline,
                                (whet_bytes){.data = round.bytes.data, .size = round.bytes.count},
                                4000000, &err));
    CHECK_OK(pipeline_finish(pipeline, &(uint64_t){0}, &result, &test_warnings, &err));
    pipeline_close(pipeline);
    perf_events_free(&events);
    vec_free(&round.bytes);
    close(fd);
    const char *wanted = "paused.data: the kernel throttled sampling 1 time, for 3.0 ms in all, "
                         "which cost about 75.0% of the samples";
    CHECK_CONTAINS(take_warnings(), wanted);
    CHECK_CONTAINS(attempt("whet report paused.data").err, wanted);
    CHECK_CONTAINS(sh("perf report --stats -i paused.data | tr -s ' '"), " UNTHROTTLE events: 1");
}
