/* SPDX-License-Identifier: MIT
 * Reading what only hardware counters record: call stacks from the LBR, and throttling. */
#include <stdlib.h>

#include "support/crafted.h"

/* Samples with 7 to 33 calls. Each has a bit of its own as its period, counted from 7. */
static const char *lbr_samples(unsigned event, unsigned cpu)
{
    const char *samples = "";
    for (unsigned calls = 7; calls <= 33; calls++)
        samples = text("%ssample %u %u %u 0x1f10 calls %u\n", samples, event, cpu,
                       1U << (calls - 7), calls);
    return samples;
}

/* The fewest calls of a truncated stack, and then any more that are not in one run with it. */
static const char *truncated_from(const char *arguments)
{
    uint64_t bits = strtoull(sh("whet convert --to folded %s | "
                                "awk '/^\\[truncated\\];/ { n += $NF } END { print n + 0 }'",
                                arguments),
                             NULL, 10);
    const char *starts = "";
    for (unsigned bit = 0; bit < 32; bit++)
        if ((bits & ~(bits << 1)) >> bit & 1)
            starts = text("%s%s%u", starts, *starts ? " " : "", bit + 7);
    return starts;
}

TEST(a_full_lbr_stack_is_truncated_by_the_depth_in_the_header)
{
    static const char *const headers[][2] = {
        {"pmu cpu 4 32", "32"},
        {"pmu cpu 4 16\ncpuid GenuineIntel,6,85,4", "16"},
        {"pmu cpu 4 8", "8"},
        {"cpuid GenuineIntel,6,63,2", "16"},
        {"cpuid GenuineIntel,6,85,4", "32"},
        {"", "16 32"},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        const char *description =
            text("event cycles 0 0 lbr\n%s\n%s", headers[i][0], lbr_samples(0, 0));
        craft_recording("perf.data", description);
        craft_recording("piped.data pipe", description);
        sh("perf script --header >perf.txt; whet convert --to perf-script -o own.txt; "
           "whet convert --to pprof -o out.pb.gz");
        const char *const inputs[] = {"perf.data", "piped.data", "perf.txt", "own.txt",
                                      "out.pb.gz"};
        for (size_t k = 0; k < COUNT_OF(inputs); k++)
            assert_string_equal(truncated_from(inputs[k]), headers[i][1]);
    }
    struct outcome run = attempt("whet report --json | jq .truncated_samples");
    assert_string_equal(run.out, "3\n");
    CHECK_CONTAINS(run.err, "11% of stacks are truncated, because they fill the processor's LBR");
}

TEST(each_kind_of_core_has_a_depth_of_its_own)
{
    const char *pmus = "pmu cpu_core 4 32 0-1\npmu cpu_atom 8 16 2,4-5\n";
    craft_recording("perf.data", text("event cpu_core/cycles/ 0 0x400000000 lbr\n"
                                      "event cpu_atom/cycles/ 0 0x800000000 lbr\n%s%s%s",
                                      pmus, lbr_samples(0, 0), lbr_samples(1, 4)));
    sh("perf script --header >perf.txt");
    assert_string_equal(truncated_from("-e cpu_core perf.data"), "32");
    assert_string_equal(truncated_from("-e cpu_atom perf.data"), "16");
    assert_string_equal(truncated_from("-e cpu_core perf.txt"), "32");
    assert_string_equal(truncated_from("-e cpu_atom perf.txt"), "16");

    static const struct {
        const char *event, *depth;
        unsigned cpu;
    } unnamed[] = {{.event = "0 0x400000000", .depth = "32", .cpu = 5},
                   {.event = "8 0xc4", .depth = "16", .cpu = 0},
                   {.event = "0 0", .depth = "32", .cpu = 1},
                   {.event = "0 0", .depth = "16", .cpu = 5}};
    for (size_t i = 0; i < COUNT_OF(unnamed); i++) {
        craft_recording("perf.data", text("event cycles %s lbr\n%s%s", unnamed[i].event, pmus,
                                          lbr_samples(0, unnamed[i].cpu)));
        assert_string_equal(truncated_from("perf.data"), unnamed[i].depth);
    }
}

TEST(every_reader_tells_how_much_was_throttled)
{
    /* Pauses of 3 ms and 2 ms overlap. A third, of a thread that slept, counts as one tick. */
    const char *description = "event cycles 0 0\n"
                              "throttle 0 11\nwait 999\nthrottle 0 12\nwait 1998\n"
                              "unthrottle 0 12\nunthrottle 0 11\nwait 5000\nunthrottle 0 11\n"
                              "throttle 0 11\nwait 900000\nunthrottle 0 11\nthrottle 0 13\n";
    for (int i = 0; i < 45; i++)
        description = text("%ssample 0 0 1 0x1000\n", description);
    craft_recording("perf.data", description);
    CHECK_CONTAINS(sh("perf report --stats | tr -s ' '"), " THROTTLE events: 4");
    const char *const commands[] = {"report",
                                    "flame -o out.svg",
                                    "diff perf.data perf.data",
                                    "convert --to folded",
                                    "convert --to perf-script",
                                    "profgen --binary $(command -v whet) -o out.prof perf.data"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *said = attempt("whet %s", commands[i]).err;
        CHECK_CONTAINS(said,
                       "perf.data: the kernel throttled sampling 4 times, for 15.0 ms in all, "
                       "which cost about 25.0% of the samples");
        CHECK_CONTAINS(said, "kernel.perf_event_max_sample_rate");
    }
    craft_recording("perf.data", "event cycles 0 0\nsample 0 0 1 0x1000\n");
    CHECK_LACKS(attempt("whet report").err, "throttled");
}
