/* SPDX-License-Identifier: MIT
 * What a profile learns of a recording from perf.data and from the text of `perf script`. */
#include <time.h>

#include "formats/load.h"
#include "support/support.h"

#define SECOND UINT64_C(1000000000)

/* Loads a file twice, so that the second's times must find the sums of the first. */
static struct profile *load_twice(char *path)
{
    whet_error err;
    struct profile *profile = profile_open(&err);
    const struct load_options options = {.keeps_times = true, .workers = 1};
    CHECK_OK(profile && profile_load(profile, (char *[]){path, path}, 2, &options, &err));
    uint64_t *weights = lasting(profile->samples.count, sizeof *weights);
    for (size_t i = 0; i < profile->times.count; i++)
        weights[profile->times.data[i].sum] += profile->times.data[i].weight;
    for (size_t i = 0; i < profile->samples.count; i++)
        assert_int_equal(weights[i], profile->samples.data[i].weight);
    return profile;
}

TEST(perf_data_and_its_text_tell_the_same)
{
    uint64_t before = (uint64_t)time(NULL) * SECOND;
    sh("export DEBUGINFOD_URLS=; perf record -q -k monotonic -e cpu-clock:u,page-faults:u -c 9999 "
       "-- awk 'BEGIN { for (; i < 99999; i++); }'; perf script --header --ns >perf.txt");
    uint64_t after = (uint64_t)(time(NULL) + 1) * SECOND;
    uint64_t times[2];
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        const char *time =
            sh("perf script --ns -F time | tr -d '.: ' | sed -n '%s'", i ? "$p" : "1p");
        times[i] = strtoull(time, NULL, 10);
    }
    char *paths[] = {"perf.data", "perf.txt"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct profile *profile = load_twice(paths[i]);
        assert_int_equal(profile->recordings.count, 2);
        struct profile_recording recording = profile->recordings.data[0];
        assert_string_equal(recording.format, i ? "perf-script" : "perf-data");
        assert_string_equal(text("%.*s\n", BYTES(profile_string(profile, recording.host))),
                            sh("uname -n"));
        CHECK(bytes_ends_with(profile_string(profile, recording.command),
                              "-c 9999 -- awk BEGIN { for (; i < 99999; i++); }"));
        CHECK(recording.clock_start == times[0] && recording.duration == times[1] - times[0]);
        CHECK(before <= recording.start && recording.start <= after);
        const struct profile_event *events = profile->events.data;
        CHECK(events[0].kind == PROFILE_EVENT_CPU && events[0].unit.kind == UNIT_NANOSECONDS);
        CHECK(events[1].kind == PROFILE_EVENT_COUNT && events[1].unit.kind == UNIT_EVENTS);
        assert_int_equal(profile->times.count, events[0].samples + events[1].samples);
        profile_close(profile);
    }
}
