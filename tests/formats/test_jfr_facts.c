/* SPDX-License-Identifier: MIT
 * What the reader of JFR tells the model besides stacks: kinds, facts of the recording and times.
 */
#include <stdio.h>

#include "formats/load.h"
#include "support/jfr.h"

#define THREE_CHUNKS "jfr/jfrs-profiler-multichunk.jfr"

static struct profile *load(const char *file, struct load_options options)
{
    whet_error err;
    struct profile *profile = profile_open(&err);
    CHECK_OK(profile && profile_load(profile, (char *[]){corpus_path(file)}, 1, &options, &err));
    return profile;
}

static enum profile_event_kind shown_kind(const char *file, const char *event)
{
    struct profile *profile = load(file, (struct load_options){.event = event});
    CHECK(profile->inputs.count == 1);
    enum profile_event_kind kind = profile->events.data[profile->inputs.data[0].event].kind;
    profile_close(profile);
    return kind;
}

TEST(events_declare_what_they_measure)
{
    assert_int_equal(shown_kind("jfr/jmc-hotmethods.jfr", NULL), PROFILE_EVENT_CPU);
    assert_int_equal(shown_kind("jfr/jfrs-profiler-wall.jfr", NULL), PROFILE_EVENT_WALL);
    assert_int_equal(shown_kind("jfr/jfrs-profiler-wall.jfr", "cpu"), PROFILE_EVENT_CPU);
    assert_int_equal(shown_kind("jfr/jfrs-profiler-alloc.jfr", "alloc"), PROFILE_EVENT_ALLOCATION);
    assert_int_equal(shown_kind("jfr/jmc-jdk21.jfr", "lock"), PROFILE_EVENT_LOCK);
}

TEST(the_start_duration_and_command_are_the_jdks)
{
    struct profile *profile = load(THREE_CHUNKS, (struct load_options){0});
    struct profile_recording facts = profile_merge_recordings(profile, NULL);
    char *summary = sh("%s summary %s", jdk_command("jfr"), corpus_path(THREE_CHUNKS));
    CHECK_CONTAINS(summary,
                   sh("date -u -d @%" PRIu64 " '+Start: %%F %%T (UTC)'", facts.start / 1000000000));
    CHECK_CONTAINS(summary, text("Duration: %.0f s\n", (double)facts.duration / 1e9));
    CHECK(facts.command);
    assert_string_equal(text("%.*s\n", BYTES(profile_string(profile, facts.command))),
                        sh("%s print --json --events JVMInformation %s | jq -r "
                           "'.recording.events[0].values.javaArguments'",
                           jdk_command("jfr"), corpus_path(THREE_CHUNKS)));
    assert_int_equal(profile->times.count, 0);
    profile_close(profile);
}

/* Each sample's time and thread id, as sorted lines. */
static char *list_times(unsigned workers)
{
    struct profile *p =
        load(THREE_CHUNKS, (struct load_options){.keeps_times = true, .workers = workers});
    uint64_t *weights = lasting(p->samples.count, sizeof *weights);
    FILE *file = fopen("times", "w");
    CHECK(file);
    for (size_t i = 0; i < p->times.count; i++) {
        struct profile_time time = p->times.data[i];
        weights[time.sum] += time.weight;
        fprintf(file, "%" PRIu64 " %" PRIu32 "\n", time.time,
                profile_task_of(p, p->samples.data[time.sum].labels).tid);
    }
    fclose(file);
    for (size_t i = 0; i < p->samples.count; i++)
        assert_int_equal(weights[i], p->samples.data[i].weight);
    assert_int_equal(p->recordings.data[0].times_end, p->times.count);
    profile_close(p);
    return sh("sort times");
}

TEST(sample_times_are_the_jdks_with_any_number_of_workers)
{
    char *theirs = sh("TZ=UTC %s print --json --stack-depth 0 --events ExecutionSample %s | jq -r "
                      "'.recording.events[].values | (.startTime[20:-1] + \"000000\")[:9] as $ns | "
                      "\"\\(.startTime[:19] + \"Z\" | fromdate)\\($ns) "
                      "\\(.sampledThread.osThreadId)\"' | sort",
                      jdk_command("jfr"), corpus_path(THREE_CHUNKS));
    CHECK(strlen(theirs) > 1000);
    CHECK(strcmp(list_times(1), theirs) == 0);
    CHECK(strcmp(list_times(3), theirs) == 0);
}

TEST(an_export_to_pprof_has_no_time_but_a_pprof_inputs)
{
    const char *export = "whet convert --to pprof -o out.pb";
    char *raw =
        sh("%s -e lock %s && go tool pprof -raw out.pb", export, corpus_path("jfr/jmc-jdk21.jfr"));
    CHECK_CONTAINS(raw, "\nsamples/count lock/nanoseconds\n");
    CHECK_LACKS(raw, "Time:");
    CHECK_LACKS(raw, "Duration:");
    const char *times = "go tool pprof -symbolize=none -raw out.pb | grep -E '^(Time|Duration):'";
    char *heap = corpus_path("pprof/parca-alloc_objects.pb.gz");
    assert_string_equal(
        sh("%s -e alloc_space %s %s && %s", export, heap, corpus_path(THREE_CHUNKS), times),
        sh("%s -e alloc_space %s && %s", export, heap, times));
}
