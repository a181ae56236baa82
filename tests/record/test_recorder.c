/* SPDX-License-Identifier: MIT
 * The recorder, fed by a made-up source that involves no kernel event. */
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "perf/data/encode.h"
#include "record/recorder.h"
#include "support/rotation.h"
#include "support/stacks.h"

enum {
    NO_SUCH_PID = 1 << 23,
    SAMPLES_IN_A_DRAIN = 3,
    COUNTED = 12345,
};

struct made_up {
    struct source source;
    struct perf_events events;
    int done;        /* An eventfd, signalled once `supply` is used up. */
    uint64_t supply; /* Samples to give before the stop. One more drain's worth comes after it. */
    uint64_t given, lost;
    uint64_t lost_in_ring; /* For the next drain to report in a record. */
    bool is_started, is_stopped, was_woken, fails;
};

static void start(struct source *source)
{
    ((struct made_up *)source)->is_started = true;
}

static bool wake(struct source *source, whet_error *err)
{
    (void)err;
    eventfd_t count;
    ((struct made_up *)source)->was_woken = true;
    return eventfd_read(source->ready, &count) == 0;
}

/* Each sample's period is its serial number, from 1. A drain has the newest first. */
static bool drain(struct source *source, byte_buffer *out, whet_error *err)
{
    struct made_up *m = (struct made_up *)source;
    if (m->fails)
        return error_set(err, WHET_SYSTEM, "the source broke");
    if (m->given >= m->supply)
        return eventfd_write(m->done, 1) == 0;
    struct encoder e = {.bytes = *out};
    uint64_t now = clock_now();
    for (uint64_t i = SAMPLES_IN_A_DRAIN; i > 0; i--) {
        struct stream_record sample = {.kind = STREAM_SAMPLE,
                                       .mode = STREAM_MODE_USER,
                                       .pid = NO_SUCH_PID,
                                       .tid = NO_SUCH_PID,
                                       .time = now + i,
                                       .sample.period = m->given + i};
        CHECK(perf_record_encode(&e, PERF_ENCODED_ALWAYS, &sample));
    }
    struct stream_record loss = {.kind = STREAM_LOST, .time = now, .lost.count = m->lost_in_ring};
    CHECK(!m->lost_in_ring || perf_record_encode(&e, PERF_ENCODED_ALWAYS, &loss));
    m->lost_in_ring = 0;
    m->given += SAMPLES_IN_A_DRAIN;
    *out = e.bytes;
    return true;
}

static bool stop(struct source *source, whet_error *err)
{
    (void)err;
    struct made_up *m = (struct made_up *)source;
    m->supply = m->given + SAMPLES_IN_A_DRAIN;
    m->is_stopped = true;
    return true;
}

static uint64_t lost(const struct source *source, uint32_t event)
{
    assert_int_equal(event, 0);
    return ((const struct made_up *)source)->lost;
}

static void report(const struct source *source, struct source_totals *totals,
                   const whet_warnings *warnings)
{
    CHECK(((const struct made_up *)source)->is_stopped);
    totals->cpu_time = COUNTED;
    warning(warnings, "kept back");
}

static struct made_up *make_source(uint64_t supply)
{
    static const struct source_type type = {
        .start = start, .wake = wake, .drain = drain, .stop = stop, .lost = lost, .report = report};
    struct made_up *m = lasting(1, sizeof *m);
    m->source = (struct source){.type = &type, .events = &m->events, .ready = eventfd(1, 0)};
    m->done = eventfd(0, 0);
    m->supply = supply;
    whet_error err;
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .sample_type = PERF_ENCODED_ALWAYS,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1,
                                         .sample_id_all = 1};
    CHECK_OK(perf_events_add(&m->events, &attr, &err));
    return m;
}

static struct recorder *begin(struct made_up *m, const char *path)
{
    static char *const no_words[] = {NULL};
    struct record_options *options = lasting(1, sizeof *options);
    *options = (struct record_options){.output = path, .command_line = no_words};
    whet_error err;
    struct recorder *recorder = recorder_open(options, &m->source, &test_warnings, &err);
    CHECK_OK(recorder && recorder_begin(recorder, &err));
    return recorder;
}

static void end(struct recorder *recorder, struct made_up *m)
{
    recorder_close(recorder);
    perf_events_free(&m->events);
    close(m->source.ready);
    close(m->done);
}

static char *serials_in(const char *paths)
{
    return sh("for f in %s; do perf script -i $f -F period; done | tr -d ' '", paths);
}

static char *lost_in(const char *path)
{
    return sh("whet report --json %s | jq -j '.events[0].lost'", path);
}

TEST(all_that_a_source_gives_reaches_the_file_in_order)
{
    whet_error err;
    struct record_result result = {0};
    struct made_up *m = make_source(12);
    m->lost = 5;
    struct recorder *recorder = begin(m, "made.data");
    CHECK_OK(recorder_run(recorder, m->done, UINT64_MAX, &err));
    CHECK(m->is_started && m->was_woken && !m->is_stopped);
    CHECK_OK(recorder_finish(recorder, &result, &err));
    end(recorder, m);
    assert_string_equal(serials_in("made.data"), sh("seq 15"));
    assert_string_equal(lost_in("made.data"), "5");
    assert_int_equal(result.totals.samples, 15);
    assert_int_equal(result.totals.lost, 5);
    assert_int_equal(result.source.cpu_time, COUNTED);
    assert_string_equal(result.event, "page-faults:u");
    CHECK_CONTAINS(take_warnings(), "kept back");
}

TEST(a_source_that_fails_ends_the_recording_and_is_stopped)
{
    whet_error err;
    struct made_up *m = make_source(12);
    m->fails = true;
    struct recorder *recorder = begin(m, "failed.data");
    CHECK(!recorder_run(recorder, m->done, UINT64_MAX, &err));
    assert_string_equal(err.message, "the source broke");
    end(recorder, m);
    CHECK(m->is_stopped);
}

TEST(rotation_shares_out_the_samples_and_the_losses)
{
    whet_error err;
    struct record_totals first, second;
    struct record_result last = {0};
    struct made_up *m = make_source(UINT64_MAX);
    struct recorder *recorder = begin(m, "3.data");
    m->lost = 5;
    CHECK_OK(rotate(recorder, "1.data", &first, &err));
    assert_int_equal(strtoull(sh("perf script -i 1.data -F period | wc -l"), NULL, 10),
                     first.samples);
    m->lost = 7;
    CHECK_OK(rotate(recorder, "2.data", &second, &err));
    CHECK_OK(recorder_finish(recorder, &last, &err));
    end(recorder, m);
    assert_string_equal(serials_in("[123].data"), sh("seq %" PRIu64, m->given));
    CHECK(first.samples && second.samples && last.totals.samples);
    assert_int_equal(first.samples + second.samples + last.totals.samples, m->given);
    CHECK(first.lost == 5 && second.lost == 2 && last.totals.lost == 0);
    assert_string_equal(lost_in("2.data"), "2");
}

/* A ring reports a loss some time after the event's counter has it, and the counter is read some
 * time before the file ends. So either may be the first to tell. */
TEST(a_loss_that_is_told_on_both_sides_of_a_rotation_counts_once)
{
    whet_error err;
    struct record_totals first, second;
    struct record_result last = {0};
    struct made_up *m = make_source(UINT64_MAX);
    struct recorder *recorder = begin(m, "3.data");
    m->lost = 5;
    CHECK_OK(rotate(recorder, "1.data", &first, &err));
    for (m->lost_in_ring = 5 + 3; m->lost_in_ring;)
        CHECK_OK(recorder_run(recorder, -1, clock_now() + 1000000, &err));
    CHECK_OK(rotate(recorder, "2.data", &second, &err));
    m->lost = 5 + 3 + 2;
    CHECK_OK(recorder_finish(recorder, &last, &err));
    end(recorder, m);
    assert_int_equal(first.lost, 5);
    assert_int_equal(second.lost, 3);
    assert_int_equal(last.totals.lost, 2);
    assert_string_equal(lost_in("1.data"), "5");
    assert_string_equal(lost_in("2.data"), "3");
    assert_string_equal(lost_in("3.data"), "2");
}

TEST(a_next_file_that_cannot_be_made_costs_no_sample)
{
    whet_error err;
    struct record_totals totals;
    struct record_result result = {0};
    struct made_up *m = make_source(12);
    m->lost = 5;
    struct recorder *recorder = begin(m, "only.data");
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = 3, .rlim_max = limit.rlim_max});
    bool has_rotated = rotate(recorder, "first.data", &totals, &err);
    setrlimit(RLIMIT_NOFILE, &limit);
    CHECK(!has_rotated);
    CHECK_OK(recorder_run(recorder, m->done, UINT64_MAX, &err));
    CHECK_OK(recorder_finish(recorder, &result, &err));
    end(recorder, m);
    assert_string_equal(serials_in("only.data"), sh("seq 15"));
    assert_int_equal(result.totals.lost, 5);
    CHECK_LACKS(sh("ls -A"), ".tmp");
}
