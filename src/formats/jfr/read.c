/* SPDX-License-Identifier: MIT
 * Reads a Flight Recorder file. Workers sum its chunks, and the calling thread adds the sums.
 *
 * Every type of event that can be shown is added, with its count and its rank as an answer to the
 * chosen event. Only the highest ranked events are sure to have their stacks. */
#include <limits.h>
#include <stdio.h>

#include "base/setting.h"
#include "formats/jfr/samples.h"
#include "jfr/reader.h"

/* The chunks that one JVM wrote. A file has several runs if recordings were concatenated. */
struct run {
    struct jfr_clock clock;
    uint32_t event; /* The run's highest ranked event. */
    uint8_t rank;   /* Of `event`; 0 if the run has no ranked event. */
};

struct importer {
    struct profile *profile;
    const struct load_options *options;
    struct jfr_reader reader;
    struct jfr_sums *parts;                /* For each slot of the reader. */
    uint64_t kept, out_of_range, sleeping; /* Summed over all chunks. */
    VEC(struct run) runs;
    int64_t end;
    struct profile_recording recording;
};

static bool sum_chunk(void *context, struct jfr_chunk *chunk, whet_error *err)
{
    const struct importer *im = context;
    return jfr_sums_make(&im->parts[chunk->slot], chunk, im->options, im->reader.start, err);
}

static bool note_run(struct importer *im, const struct jfr_chunk *chunk,
                     const struct jfr_plan *best, whet_error *err)
{
    size_t count = im->runs.count;
    bool is_new = count == 0 || im->runs.data[count - 1].clock.start != chunk->clock.start ||
                  im->runs.data[count - 1].clock.start_ticks != chunk->clock.start_ticks;
    if (is_new && !vec_push(&im->runs, err, (struct run){.clock = chunk->clock}))
        return false;
    struct run *run = &im->runs.data[im->runs.count - 1];
    if (best && best->measure.rank > run->rank) {
        run->rank = best->measure.rank;
        run->event = best->event;
    }
    return true;
}

/* Different JDKs measure one thing with different types of event. A run that lacks the file's best
 * type, but has another type of the same group, is listed as a separate input. The run is then
 * treated as it would be in a separate file. */
static bool add_runs_as_inputs(const struct importer *im, const char *file, whet_error *err)
{
    struct profile *profile = im->profile;
    const struct run *first = im->runs.data, *end = first + im->runs.count, *best = first;
    for (const struct run *run = first; run < end; run++)
        best = run->rank > best->rank ? run : best;
    for (const struct run *run = first; run < end; run++) {
        if (!run->rank || run->rank == best->rank ||
            profile->events.data[run->event].group != profile->events.data[best->event].group)
            continue;
        char name[PATH_MAX + 64];
        snprintf(name, sizeof name, "recording %td of %s", run - first + 1, file);
        struct profile_input input = {.event = run->event};
        if (!strings_intern(&profile->strings, bytes_of(name), &input.name, err) ||
            !vec_push(&profile->inputs, err, input))
            return false;
    }
    return true;
}

static bool add_chunk(void *context, struct jfr_chunk *chunk, whet_error *err)
{
    struct importer *im = context;
    struct jfr_sums *part = &im->parts[chunk->slot];
    im->kept += part->kept;
    im->out_of_range += part->out_of_range;
    im->sleeping += part->sleeping;
    int64_t end = jfr_saturate((jfr_nanoseconds)chunk->header.clock.start + chunk->header.duration);
    im->end = MAX(im->end, end);
    im->recording.duration =
        saturating_add(im->recording.duration, (uint64_t)MAX(chunk->header.duration, 0));
    if (!im->recording.command &&
        !strings_intern(&im->profile->strings, part->command, &im->recording.command, err))
        return false;
    const struct jfr_plan *best;
    bool ok = jfr_samples_add(im->profile, part, im->options->classes, &best, err) &&
              note_run(im, chunk, best, err);
    jfr_sums_free(part);
    return ok;
}

/* Explains an empty profile, or one that is unexpectedly of wall-clock time. */
static void explain_result(const struct importer *im, const char *file)
{
    const struct load_options *o = im->options;
    if (!im->kept && im->out_of_range)
        warning(o->warnings, "%s: no sample is within %s and %s; it lasts %.1f s", file,
                setting("a start time"), setting("an end time"),
                ((double)im->end - (double)im->reader.start) / 1e9);
    else if (!im->kept && o->event && strcmp(o->event, "wall") == 0)
        warning(o->warnings,
                "%s: it has no wall-clock samples, which take async-profiler's wall mode", file);
    else if (!im->kept)
        warning(o->warnings, "%s: %s takes any type that has stacks; %s lists its types", file,
                setting("the event option"), setting("a summary of the file"));
    else if (!o->event && percent_of(im->sleeping, im->kept) >= 1)
        warning(o->warnings,
                "%s: %.0f%% of samples are of sleeping threads, so this is wall-clock time; "
                "%s leaves those out",
                file, percent_of(im->sleeping, im->kept), setting("the event 'cpu'"));
}

static bool read_jfr(struct profile *profile, struct input *in, const struct load_options *options,
                     whet_error *err)
{
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open(options->workers, err);
    AUTO_FREE struct jfr_sums *parts =
        pool ? heap_new(struct jfr_sums, jfr_reader_slots(pool), err) : NULL;
    struct importer im = {
        .profile = profile,
        .options = options,
        .reader = {.in = in, .warnings = options->warnings},
        .parts = parts,
        .recording.format = "jfr",
    };
    struct jfr_steps steps = {.prepare = sum_chunk, .take = add_chunk, .context = &im};
    bool ok = parts && jfr_reader_run(&im.reader, &steps, pool, err);
    im.recording.start = im.recording.clock_start = (uint64_t)MAX(im.reader.start, 0);
    ok = ok && profile_add_recording(profile, im.recording, err) &&
         (!im.runs.count || add_runs_as_inputs(&im, input_name(in), err));
    if (ok)
        explain_result(&im, input_name(in));
    for (size_t i = 0; parts && i < jfr_reader_slots(pool); i++)
        jfr_sums_free(&parts[i]);
    vec_free(&im.runs);
    jfr_reader_free(&im.reader);
    return ok;
}

const struct format jfr_format = {
    .name = "jfr",
    .title = "JFR",
    .long_title = "Flight Recorder files",
    .traits = FORMAT_READS_TIME_RANGE | FORMAT_READS_CLASSES,
    .detect = jfr_is_recording,
    .read = read_jfr,
};
