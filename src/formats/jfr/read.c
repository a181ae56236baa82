/* SPDX-License-Identifier: MIT
 * A chunk's events are summed by their keys, and only then are stacks and threads looked up. The
 * first of the chunks in hand goes straight into the profile, and the others by way of their own.
 */
#include "formats/jfr/read.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "formats/jfr/events.h"
#include "formats/jfr/stacks.h"
#include "jfr/reader.h"
#include "profile/merge.h"

enum role {
    TIME = 1,
    THREAD,
    STACK,
    DETAIL, /* The class, or the thread's state. */
    WEIGHT,
    FALLBACK_WEIGHT,
    ROLES,
};

/* One type of event in a chunk. */
struct source {
    struct jfr_measure measure;
    struct jfr_picks picks;
    const struct jfr_field *fields[ROLES];
    bool has_states, counts_losses;
    bool is_spelled; /* Events weigh 1, and after their time all that is picked is integers. */
    uint64_t count;
    uint32_t event;
};

struct sum {
    const struct source *source;
    uint64_t thread, stack, detail;
    uint64_t weight, count;
};

enum {
    RECENT_BITS = 15,
};

/* Events that repeat are counted here, and reach their sum later. */
struct recent {
    struct jfr_spelling spelling;
    const struct source *source;
    uint32_t sum, repeats;
};

struct tally {
    uint64_t kept, outside, sleeping;
};

struct part {
    struct profile *profile;
    struct tally tally;
    const struct source *best; /* The highest ranked type that the chunk has, or NULL. */
};

/* The chunks of one JVM. A file has several if recordings were joined. */
struct run {
    struct jfr_clock clock;
    uint32_t event; /* The highest ranked that it has, */
    uint8_t rank;   /* unless this is 0. */
};

struct importer {
    struct profile *profile;
    const struct load_options *options;
    struct jfr_reader reader;
    struct part *parts;
    struct tally tally;
    VEC(struct run) runs;
    int64_t end;
};

struct summing {
    const struct load_options *options;
    struct jfr_chunk *chunk;
    struct part *part;
    struct source **sources; /* For each type; NULL for one that is skipped. */
    int64_t since, until;
    uint8_t rank; /* The highest so far. Events of a lower one are only counted. */
    uint64_t lost;
    VEC(struct sum) sums;
    struct table index;
    struct recent *recent;
};

static bool plan_source(struct summing *s, size_t index, whet_error *err)
{
    const whet_jfr_type *type = &s->chunk->types.items[index];
    struct jfr_measure measure = {.weight = "lostSamples", .rank = UINT8_MAX};
    bool counts_losses = jfr_type_is(type, "CPUTimeSamplesLost");
    if (!counts_losses && !jfr_measure_of(type, s->options->event, &measure))
        return true;
    struct source *source = s->sources[index] = arena_new(&s->chunk->arena, struct source, 1, err);
    if (!source || !jfr_picks_open(&source->picks, s->chunk, type, err))
        return false;
    source->measure = measure;
    source->counts_losses = counts_losses;
    source->has_states = jfr_type_is(type, "ExecutionSample");
    const char *names[ROLES] = {
        [TIME] = "startTime",
        [THREAD] =
            jfr_find_field(type, bytes_of("sampledThread")) ? "sampledThread" : "eventThread",
        [STACK] = "stackTrace",
        [DETAIL] = source->has_states ? "state" : measure.class,
        [WEIGHT] = measure.weight,
        [FALLBACK_WEIGHT] = measure.fallback_weight,
    };
    for (enum role role = TIME; role < ROLES; role++)
        source->fields[role] = jfr_picks_add(&source->picks, names[role],
                                             role >= THREAD && role <= DETAIL, (uint8_t)role);
    source->is_spelled = !source->fields[WEIGHT] && !counts_losses &&
                         source->fields[TIME] == type->fields &&
                         jfr_picks_are_integers(&source->picks, 1);
    return true;
}

static uint64_t weight_of(const struct summing *s, const struct source *source,
                          const uint64_t *by_role)
{
    const struct jfr_field *field = source->fields[WEIGHT];
    if (!field)
        return 1;
    int64_t weight = (int64_t)(by_role[WEIGHT] ? by_role[WEIGHT] : by_role[FALLBACK_WEIGHT]);
    if (field->unit)
        weight = jfr_saturate(jfr_convert_time(&s->chunk->clock, field->unit, weight));
    return (uint64_t)MAX(weight, 0);
}

static bool add_to_sum(struct summing *s, struct sum key, uint32_t *id, whet_error *err)
{
    uint32_t hash =
        hash_pair(key.stack + (uintptr_t)key.source, key.thread + key.detail * (hash_seed | 1));
    for (struct table_probe p = table_find(&s->index, hash); table_next(&p, id);) {
        struct sum *sum = &s->sums.data[*id];
        if (sum->stack == key.stack && sum->thread == key.thread && sum->detail == key.detail &&
            sum->source == key.source) {
            sum->weight = saturating_add(sum->weight, key.weight);
            sum->count++;
            return true;
        }
    }
    *id = (uint32_t)s->sums.count;
    return table_add(&s->index, hash, s->sums.count, err) && vec_push(&s->sums, err, key);
}

static void settle(struct summing *s, const struct recent *recent)
{
    if (recent->repeats) {
        s->sums.data[recent->sum].weight += recent->repeats;
        s->sums.data[recent->sum].count += recent->repeats;
    }
}

/* NULL if the event cannot be known by its spelling. */
static ALWAYS_INLINE struct recent *recent_for(struct summing *s, const struct source *source,
                                               whet_bytes body, struct jfr_spelling *spelling)
{
    struct cursor c = jfr_cursor(body);
    jfr_skip_integers(&c, 1);
    bool is_short = source->is_spelled && jfr_spell(&c, source->picks.count - 1, spelling);
    return is_short ? &s->recent[jfr_spelling_slot(*spelling, 0, RECENT_BITS)] : NULL;
}

static bool sum_events(struct summing *s, whet_error *err)
{
    struct jfr_chunk *chunk = s->chunk;
    bool has_limits = s->since > INT64_MIN || s->until < INT64_MAX;
    struct cursor events = jfr_chunk_from(chunk, JFR_HEADER_SIZE);
    for (struct jfr_event event; jfr_next_event(chunk, &events, &event);) {
        const whet_jfr_type *type = jfr_event_type(chunk, &event);
        struct source *source = type ? s->sources[type - chunk->types.items] : NULL;
        if (!source)
            continue;
        source->count++;
        if (source->measure.rank < s->rank)
            continue;
        struct jfr_spelling spelling = {{0}};
        struct recent *recent = has_limits ? NULL : recent_for(s, source, event.body, &spelling);
        if (recent && recent->source == source && jfr_spellings_equal(recent->spelling, spelling) &&
            recent->repeats < UINT32_MAX) {
            recent->repeats++;
            continue;
        }
        uint64_t by_role[ROLES] = {0};
        struct cursor c = jfr_cursor(event.body);
        jfr_pick(&source->picks, &c, by_role);
        if (unlikely(c.failed)) {
            jfr_note_damage(chunk, event.body.data, "a %.*s is cut short, and was dropped",
                            BYTES(type->name));
            continue;
        }
        uint64_t weight = weight_of(s, source, by_role);
        if (unlikely(source->counts_losses)) {
            s->lost = saturating_add(s->lost, weight);
            continue;
        }
        s->rank = source->measure.rank;
        int64_t time = has_limits ? jfr_time_of_ticks(&chunk->clock, (int64_t)by_role[TIME]) : 0;
        if (has_limits && (time < s->since || time >= s->until)) {
            s->part->tally.outside++;
            continue;
        }
        uint32_t id;
        if (!add_to_sum(
                s,
                (struct sum){source, by_role[THREAD], by_role[STACK], by_role[DETAIL], weight, 1},
                &id, err))
            return false;
        if (recent) {
            settle(s, recent);
            *recent = (struct recent){spelling, source, id, 0};
        }
    }
    for (size_t i = 0; s->sums.count && i < 1 << RECENT_BITS; i++)
        settle(s, &s->recent[i]);
    return true;
}

static whet_jfr_value value_of(struct summing *s, const struct sum *sum, enum role role)
{
    const struct jfr_field *field = sum->source->fields[role];
    uint64_t key = role == THREAD ? sum->thread : role == STACK ? sum->stack : sum->detail;
    return field ? *jfr_pooled(s->chunk, field->type, key) : jfr_null;
}

static unsigned choose_states(struct summing *s)
{
    unsigned present = 0;
    for (size_t i = 0; i < s->sums.count; i++)
        if (s->sums.data[i].source->has_states)
            present |= jfr_state_of(s->chunk, value_of(s, &s->sums.data[i], DETAIL));
    return jfr_states_for(s->chunk, s->options->event, present);
}

static bool add_events(struct summing *s, unsigned states, whet_error *err)
{
    struct profile *profile = s->part->profile;
    for (size_t i = 0; i < s->chunk->types.count; i++) {
        struct source *source = s->sources[i];
        const whet_jfr_type *type = &s->chunk->types.items[i];
        if (!source || source->counts_losses || !source->count)
            continue;
        if (!profile_intern_event(profile, type->name, bytes_of(source->measure.unit),
                                  &source->event, err))
            return false;
        struct profile_event *event = &profile->events.data[source->event];
        event->samples = saturating_add(event->samples, source->count);
        if (jfr_type_is(type, "CPUTimeSample"))
            event->lost = saturating_add(event->lost, s->lost);
        if (source->has_states && !states)
            continue;
        if (source->measure.rank > (s->part->best ? s->part->best->measure.rank : 0))
            s->part->best = source;
        if (source->measure.rank <= event->rank)
            continue;
        event->rank = source->measure.rank;
        if (!strings_intern(&profile->strings,
                            source->measure.group ? bytes_of(source->measure.group) : type->name,
                            &event->group, err))
            return false;
    }
    return true;
}

static bool is_wanted(struct summing *s, const struct sum *sum, unsigned states)
{
    const struct source *source = sum->source;
    if (source->measure.rank < s->rank)
        return false;
    if (source->has_states) {
        unsigned state = jfr_state_of(s->chunk, value_of(s, sum, DETAIL)) & states;
        s->part->tally.sleeping += state == JFR_SLEEPING ? sum->count : 0;
        return state;
    }
    return !source->measure.group || !jfr_type_is(source->picks.type, "ThreadPark") ||
           jfr_is_lock_class(jfr_get_string(s->chunk, value_of(s, sum, DETAIL), "name"));
}

/* What each entry of a pool became, plus one. */
struct memo {
    const whet_jfr_type *type;
    VEC(uint32_t) ids;
};

static bool remember(struct memo *memo, struct jfr_stacks *stacks, whet_jfr_value value,
                     bool (*make)(struct jfr_stacks *, whet_jfr_value, uint32_t *, whet_error *),
                     uint32_t *id, whet_error *err)
{
    memo->type = memo->type ? memo->type : value.type;
    if (!value.id || value.type != memo->type)
        return make(stacks, value, id, err);
    if (!vec_extend(&memo->ids, (size_t)value.id + 1, err))
        return false;
    uint32_t *known = &memo->ids.data[value.id];
    if (!*known && !make(stacks, value, id, err))
        return false;
    *known = *known ? *known : *id + 1;
    *id = *known - 1;
    return true;
}

static bool add_samples(struct summing *s, unsigned states, whet_error *err)
{
    CLEANUP(jfr_stacks_free)
    struct jfr_stacks stacks = {
        .profile = s->part->profile, .chunk = s->chunk, .inline_frames = s->options->inline_frames};
    struct memo traces = {0}, threads = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < s->sums.count; i++) {
        const struct sum *sum = &s->sums.data[i];
        if (!is_wanted(s, sum, states))
            continue;
        s->part->tally.kept += sum->count;
        struct profile_sample sample = {
            .event = sum->source->event, .weight = sum->weight, .count = sum->count};
        ok = remember(&traces, &stacks, value_of(s, sum, STACK), jfr_stacks_intern, &sample.stack,
                      err) &&
             remember(&threads, &stacks, value_of(s, sum, THREAD), jfr_stacks_labels,
                      &sample.labels, err) &&
             (!s->options->classes || !sum->source->measure.class ||
              jfr_stacks_add_class(&stacks, value_of(s, sum, DETAIL), &sample.stack, err)) &&
             profile_add_counted_sample(stacks.profile, sample, err);
    }
    vec_free(&traces.ids);
    vec_free(&threads.ids);
    return ok;
}

static int64_t time_of(struct load_moment moment, int64_t start, int64_t otherwise)
{
    if (!moment.is_given)
        return otherwise;
    return jfr_saturate((jfr_nanoseconds)moment.nanoseconds + (moment.is_relative ? start : 0));
}

static bool import_chunk(void *context, struct jfr_chunk *chunk, size_t slot, whet_error *err)
{
    const struct importer *im = context;
    struct summing s = {
        im->options,
        chunk,
        &im->parts[slot],
        arena_new(&chunk->arena, struct source *, chunk->types.count, err),
        time_of(im->options->since, im->reader.start, INT64_MIN),
        time_of(im->options->until, im->reader.start, INT64_MAX),
        .rank = 1,
        .recent = arena_new(&chunk->arena, struct recent, 1 << RECENT_BITS, err),
    };
    *s.part = (struct part){.profile = slot ? profile_open(err) : im->profile};
    bool ok = s.sources && s.recent && s.part->profile;
    for (size_t i = 0; ok && i < chunk->types.count; i++)
        ok = plan_source(&s, i, err);
    if (ok && (ok = sum_events(&s, err))) {
        unsigned states = choose_states(&s);
        ok = add_events(&s, states, err) && add_samples(&s, states, err);
    }
    vec_free(&s.sums);
    table_free(&s.index);
    return ok;
}

static bool note_run(struct importer *im, const struct jfr_chunk *chunk, const struct source *best,
                     whet_error *err)
{
    size_t count = im->runs.count;
    bool is_new = count == 0 || im->runs.data[count - 1].clock.start != chunk->clock.start ||
                  im->runs.data[count - 1].clock.start_ticks != chunk->clock.start_ticks;
    if (is_new && !vec_push(&im->runs, err, (struct run){.clock = chunk->clock}))
        return false;
    struct run *run = &im->runs.data[im->runs.count - 1];
    if (!best || best->measure.rank <= run->rank)
        return true;
    run->rank = best->measure.rank;
    return profile_intern_event(im->profile, best->picks.type->name, bytes_of(best->measure.unit),
                                &run->event, err);
}

/* JDKs measure one thing with different types of event. A run that lacks the file's best type, but
 * has another of its group, counts as an input of its own, as it would have in a file of its own.
 */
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

static bool gather_chunk(void *context, struct jfr_chunk *chunk, size_t slot, whet_error *err)
{
    struct importer *im = context;
    struct part *part = &im->parts[slot];
    im->tally.kept += part->tally.kept;
    im->tally.outside += part->tally.outside;
    im->tally.sleeping += part->tally.sleeping;
    int64_t end = jfr_saturate((jfr_nanoseconds)chunk->header.clock.start + chunk->header.duration);
    im->end = MAX(im->end, end);
    if (slot == 0)
        return note_run(im, chunk, part->best, err);
    bool ok =
        profile_merge(im->profile, part->profile, err) && note_run(im, chunk, part->best, err);
    profile_close(part->profile);
    part->profile = NULL;
    return ok;
}

static void explain(const struct importer *im, const char *file)
{
    const struct load_options *o = im->options;
    const struct tally *t = &im->tally;
    if (!t->kept && t->outside)
        warning(o->warnings, "%s: no sample is within --since and --until; it lasts %.1f s", file,
                ((double)im->end - (double)im->reader.start) / 1e9);
    else if (!t->kept && o->event && strcmp(o->event, "wall") == 0)
        warning(o->warnings,
                "%s: it has no wall-clock samples, which take async-profiler's -e wall or --wall",
                file);
    else if (!t->kept)
        warning(o->warnings,
                "%s: --event takes any type that has stacks; 'whet jfr summary' lists its types",
                file);
    else if (!o->event && percent_of(t->sleeping, t->kept) >= 1)
        warning(o->warnings,
                "%s: %.0f%% of samples are of sleeping threads, so this is wall-clock time; "
                "--event cpu leaves those out",
                file, percent_of(t->sleeping, t->kept));
}

bool profile_import_jfr(struct profile *profile, struct input *in,
                        const struct load_options *options, whet_error *err)
{
    struct pool *pool = pool_open(options->workers, err);
    AUTO_FREE struct part *parts = pool ? heap_new(struct part, pool_workers(pool), err) : NULL;
    struct importer im = {
        profile, options, {.in = in, .warnings = options->warnings}, .parts = parts};
    bool ok = parts && jfr_reader_run(&im.reader, pool,
                                      &(struct jfr_job){import_chunk, gather_chunk, &im}, err);
    ok = ok && (!im.runs.count || add_runs_as_inputs(&im, input_name(in), err));
    if (ok)
        explain(&im, input_name(in));
    for (size_t i = 1; parts && i < pool_workers(pool); i++)
        profile_close(parts[i].profile);
    vec_free(&im.runs);
    jfr_reader_free(&im.reader);
    pool_close(pool);
    return ok;
}
