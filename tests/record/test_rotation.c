/* SPDX-License-Identifier: MIT
 * Changing files in the middle of recording a live program, with each source. */
#include <signal.h>

#include "base/clock.h"
#include "os/launch.h"
#include "record/recorder.h"
#include "record/sources/notes.h"
#include "support/rotation.h"
#include "support/stacks.h"

enum {
    FILES = 3,
    SAMPLES_IN_A_FILE = 100, /* At least. */
};

static const struct source_type *real_type;
static uint64_t drained; /* Samples, counted before the recorder sees them. */

static bool drain_and_count(struct source *source, byte_buffer *out, whet_error *err)
{
    size_t offset = out->count;
    bool ok = real_type->drain(source, out, err);
    for (struct perf_event_header header; offset < out->count; offset += header.size) {
        memcpy(&header, out->data + offset, sizeof header);
        drained += header.type == PERF_RECORD_SAMPLE;
        struct note note = {0};
        if (header.type == NOTE_RECORD_TYPE)
            memcpy(&note, out->data + offset, sizeof note);
        offset += note.size;
    }
    return ok;
}

static bool record_a_while(struct recorder *recorder, whet_error *err)
{
    uint64_t wanted = drained + SAMPLES_IN_A_FILE;
    for (int tries = 0; drained < wanted && tries < 2000; tries++)
        if (!recorder_run(recorder, -1, clock_now() + 10000000, err))
            return false;
    return true;
}

static void check_file(const char *path, uint64_t samples)
{
    char *stacks = folded(text("%s --root thread", path));
    assert_int_equal(samples_matching(stacks, ""), samples);
    CHECK_SHARE(stacks, "^workload;_start;.*;main;shares;three_quarters;inlined_part;spin", 80,
                100);
    /* On a busy machine, the program's exec takes long enough to have a sample. */
    assert_string_equal(
        sh("whet report %s 2>&1 >/dev/null | sed '/as it started programs/d'", path), "");
    assert_int_equal(strtoull(sh("perf script -i %s -G -F tid | wc -l", path), NULL, 10), samples);
    assert_string_equal(
        sh("perf report --header-only -i %s | awk '/time of (first|last) sample/ { print $NF }'",
           path),
        sh("perf script -i %s -G -F time | tr -d ' :' | sed -n '1p;$p'", path));
    assert_string_equal(
        sh("whet report --json %s | jq '.cpu_time == .total and (.unfinished | not)'", path),
        "true\n");
    char *by_perf = sh("perf script -i %s --no-inline -F comm,ip,sym | "
                       "awk 'NF { printf \"%%s;\", $NF }'",
                       path);
    CHECK_CONTAINS(by_perf, "workload;leaf;spin;three_quarters;shares;main;");
}

/* Only the first file sees the program start, so the others must be told of its name and code. */
static void check_rotation(struct record_options options)
{
    static const char *const paths[FILES] = {"1.data", "2.data", "3.data"};
    whet_error err;
    struct launch command;
    build_workload("workload", "gcc -O2");
    CHECK_OK(
        launch_prepare(&command, (char *[]){"./workload", "shares", "30000", NULL}, NULL, &err));
    options.output = paths[FILES - 1];
    options.command_line = (char *[]){NULL};
    options.pids = &command.pid;
    options.pid_count = 1;
    options.from_exec = true;
    options.stack_copy = RECORD_MAX_COPY;
    struct source *source = source_open(&options, &test_warnings, &err);
    CHECK_OK(source);
    struct source_type counting = *(real_type = source->type);
    counting.drain = drain_and_count;
    source->type = &counting;
    drained = 0;

    struct record_totals totals[FILES] = {0};
    struct record_result result = {0};
    struct recorder *recorder = recorder_open(&options, source, &test_warnings, &err);
    bool ok = recorder && launch_release(&command, &err) && recorder_begin(recorder, &err);
    for (size_t i = 1; ok && i < FILES; i++)
        ok = record_a_while(recorder, &err) && rotate(recorder, paths[i - 1], &totals[i - 1], &err);
    ok = ok && record_a_while(recorder, &err) && recorder_finish(recorder, &result, &err);
    totals[FILES - 1] = result.totals;
    recorder_close(recorder);
    source_close(source);
    kill(command.pid, SIGKILL);
    launch_wait(&command);
    CHECK_OK(ok);

    uint64_t sum = 0;
    for (size_t i = 0; i < FILES; i++) {
        check_file(paths[i], totals[i].samples);
        sum += totals[i].samples;
    }
    assert_int_equal(sum, drained);
}

TEST(with_perf_events)
{
    check_rotation(
        (struct record_options){.events = (const char *[]){"cpu-clock"}, .event_count = 1});
}

TEST(with_ptrace)
{
    check_rotation((struct record_options){.ptrace = true, .frequency = 500});
}
