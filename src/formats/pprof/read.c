/* SPDX-License-Identifier: MIT
 * Reads pprof's profile.proto. Each sample type becomes an event, except "samples", which supplies
 * the sample counts of the other types. */
#include "base/pipeline.h"
#include "formats/pprof/samples.h"
#include "formats/pprof/types.h"
#include "profile/stack_batch.h"

/* A sample that waits for the index of its stack. */
struct waiting_sample {
    const uint64_t *values;
    uint32_t labels;
    uint8_t signs; /* PROFILE_BASE if the sample has the label "pprof::base". */
};

struct reader {
    struct pprof_file file;
    struct pprof_samples first_run;

    struct profile *profile;
    struct pprof_places places;
    struct profile_recording recording;
    uint32_t events[PPROF_MAX_TYPES];  /* For each type; UINT32_MAX for a type that is no event. */
    size_t counts;                     /* The type "samples"; PPROF_MAX_TYPES if there is none. */
    bool is_periodic[PPROF_MAX_TYPES]; /* The type has the period's unit. */
    bool is_count[PPROF_MAX_TYPES];    /* The type has the unit "count". */
    uint64_t dropped;
    uint32_t *locations; /* For each location of the file that is used: the profile's. */
    uint64_t *used;      /* A bit for each. */
    VEC(struct profile_label) labels;
    struct waiting_sample latest;
    struct stack_batch stacks;
    struct waiting_sample waiting[STACK_BATCH_PATHS];
    struct pprof_samples *runs; /* For each slot of the pipeline. */
    size_t next_sample;         /* The first that no run has. */
};

/* As in pprof's own merging, the first file names the program. It also gives the comments. */
static bool read_program_and_comments(struct reader *r, whet_error *err)
{
    for (size_t i = 0; i < r->profile->events.count; i++)
        if (r->profile->events.data[i].is_pprof_type)
            return true;
    uint32_t comment;
    for (size_t i = 0; i < r->file.comments.count; i++)
        if (!pprof_places_string(&r->places, r->file.comments.data[i], &comment, err) ||
            !vec_push(&r->profile->comments, err, comment))
            return false;
    return pprof_places_main_mapping(&r->places, &r->recording.program, err);
}

/* Types come in pairs, such as objects and bytes. Returns the type of the pair that the period
 * applies to, or PPROF_MAX_TYPES. Tools that do not know their period give 0, or 1 nanosecond. */
static size_t sampled_type(const struct reader *r, size_t type)
{
    size_t sampled = r->is_periodic[type] ? type : type ^ 1;
    uint64_t period = r->file.numbers.of[PPROF_PERIOD];
    return r->is_periodic[sampled] &&
                   period >= (r->is_count[sampled] || r->is_count[sampled ^ 1] ? 1 : 2)
               ? sampled
               : PPROF_MAX_TYPES;
}

/* A lone type "samples" is not trusted as a count: converters of folded stacks use that name for
 * any weight. */
static void mark_missing_counts(struct reader *r)
{
    size_t count = r->file.types.count;
    for (size_t i = 0; i < count; i++)
        if (r->events[i] != UINT32_MAX &&
            (r->counts < PPROF_MAX_TYPES ? count == 1 : sampled_type(r, i) == PPROF_MAX_TYPES))
            r->profile->events.data[r->events[i]].lacks_counts = true;
}

static bool read_types(struct reader *r, const char *choice, whet_error *err)
{
    struct profile *profile = r->profile;
    size_t count = r->file.types.count, best = 0;
    uint32_t wanted, period_unit, type, unit;
    if (count > PPROF_MAX_TYPES)
        return error_set(err, WHET_OVER_LIMIT, "%s: it has over %d types of sample", r->file.name,
                         PPROF_MAX_TYPES);
    if (!pprof_places_string(&r->places, r->file.numbers.of[PPROF_DEFAULT_TYPE], &wanted, err) ||
        !pprof_places_value_type(&r->places, r->file.period_type, &r->recording.period_event,
                                 &period_unit, err))
        return false;
    r->recording.period_unit = weight_unit_named(profile_string(profile, period_unit));
    r->counts = PPROF_MAX_TYPES;
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        if (!pprof_places_value_type(&r->places, r->file.types.data[i], &type, &unit, err))
            return false;
        whet_bytes name = profile_string(profile, type), unit_name = profile_string(profile, unit);
        uint8_t decimals = count == 1 ? pprof_decimals(name, unit_name) : 0;
        bool is_count = r->is_count[i] = decimals || bytes_is(unit_name, "count");
        if (is_count && bytes_is(name, "samples") && r->counts == PPROF_MAX_TYPES) {
            r->counts = i;
            if (count > 1 && type != wanted && !(choice && bytes_is(name, choice))) {
                r->recording.has_counts = true;
                r->events[i] = UINT32_MAX;
                continue;
            }
        }
        r->is_periodic[i] = unit == period_unit;
        struct weight_unit weights = weight_unit_named(unit_name);
        if (is_count)
            weights = weight_unit_of(r->counts == i ? UNIT_SAMPLES : UNIT_EVENTS);
        if (!pprof_declare_event(profile, r->file.name, name, weights, decimals, &r->events[i],
                                 err))
            return false;
        profile->events.data[r->events[i]].is_pprof_type = true;
        best = found ? best : i;
        found |= wanted && type == wanted;
    }
    mark_missing_counts(r);
    struct profile_event *event = &profile->events.data[r->events[best]];
    event->group = event->name;
    event->rank = MAX(event->rank, choice ? 0U : 1U);
    return true;
}

static bool read_label(struct reader *r, whet_bytes message, whet_error *err)
{
    struct pprof_numbers n;
    struct profile_label label = {0};
    if (!pprof_read_numbers(&r->file, message, &n, err) ||
        !pprof_places_string(&r->places, n.of[LABEL_KEY], &label.key, err) ||
        !pprof_places_string(&r->places, n.of[LABEL_TEXT], &label.text, err) ||
        !pprof_places_string(&r->places, n.of[LABEL_UNIT], &label.unit, err))
        return false;
    label.number = n.of[LABEL_NUMBER];
    if (pprof_marks_base(r->profile, &label))
        r->latest.signs = PROFILE_BASE;
    return vec_push(&r->labels, err, label);
}

static bool read_labels(struct reader *r, const whet_bytes *messages, size_t count, whet_error *err)
{
    r->labels.count = r->latest.signs = 0;
    for (size_t i = 0; i < count; i++)
        if (!read_label(r, messages[i], err))
            return false;
    return profile_intern_label_set(r->profile, r->labels.data, count, &r->latest.labels, err);
}

static bool intern_some(struct reader *r, const uint32_t *indexes, size_t count, whet_error *err)
{
    if (!pprof_places_locations(&r->places, indexes, count, err))
        return false;
    for (size_t i = 0; i < count; i++)
        r->locations[indexes[i]] = r->file.locations.list.data[indexes[i]].interned - 1;
    return true;
}

static bool intern_locations(struct reader *r, const uint32_t *indexes, size_t total,
                             whet_error *err)
{
    uint32_t fresh[PPROF_LOCATIONS_AT_ONCE];
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        uint32_t index = indexes[i];
        uint64_t bit = UINT64_C(1) << index % 64, *word = &r->used[index / 64];
        if (likely(*word & bit))
            continue;
        *word |= bit;
        fresh[count++] = index;
        if (count == COUNT_OF(fresh) && !intern_some(r, fresh, count, err))
            return false;
        count %= COUNT_OF(fresh);
    }
    return intern_some(r, fresh, count, err);
}

/* Lowers `*depth` if the file asks to drop one of these locations' frames. Locations are interned
 * only up to there, since a function of the profile can change the names of others. */
static bool drop_frames(struct reader *r, const uint32_t *indexes, size_t *depth,
                        bool *is_cut_short, whet_error *err)
{
    /* Nothing is dropped until a whole location has been kept, so no stack is left empty. */
    bool has_kept = false;
    for (size_t i = 0; i < *depth && !*is_cut_short; i++) {
        if (!intern_locations(r, &indexes[i], 1, err))
            return false;
        enum pprof_cut cut = r->places.cuts[indexes[i]];
        *is_cut_short = cut != PPROF_WHOLE && has_kept;
        *depth = *is_cut_short ? i + (cut == PPROF_CUT_WITHIN) : *depth;
        has_kept |= cut == PPROF_WHOLE;
    }
    return true;
}

static const struct weight_form signed_form = {.is_signed = true};

static uint64_t count_of(const struct reader *r, const uint64_t *values, size_t type)
{
    if (r->counts < PPROF_MAX_TYPES)
        return weight_magnitude(signed_form, values[r->counts]);
    size_t sampled = sampled_type(r, type), other = sampled ^ 1;
    if (sampled == PPROF_MAX_TYPES || values[type] == 0)
        return values[type] != 0;
    uint64_t count =
        weight_magnitude(signed_form, values[sampled]) / r->file.numbers.of[PPROF_PERIOD];
    /* An object that is larger than the period is still one sample. */
    if (other < r->file.types.count && r->is_count[other] && !r->is_count[sampled])
        count = MIN(count, weight_magnitude(signed_form, values[other]));
    return MAX(count, 1U);
}

/* The waiting sample's value of one type. Its event is UINT32_MAX if there is nothing to add. */
static struct profile_sample sample_of(const struct reader *r, size_t index, size_t type)
{
    const struct waiting_sample *s = &r->waiting[index];
    uint64_t count = s->values[r->counts < PPROF_MAX_TYPES ? r->counts : type];
    struct profile_sample sample = {
        .stack = stack_batch_get(&r->stacks, index),
        .labels = s->labels,
        .signs = (uint8_t)(s->signs | (s->values[type] > INT64_MAX ? PROFILE_NEGATIVE_WEIGHT : 0) |
                           (count > INT64_MAX ? PROFILE_NEGATIVE_COUNT : 0)),
        .weight = weight_magnitude(signed_form, s->values[type]),
        .count = count_of(r, s->values, type)};
    sample.event = sample.count || sample.weight ? r->events[type] : UINT32_MAX;
    return sample;
}

static bool add_waiting(struct reader *r, whet_error *err)
{
    if (!stack_batch_intern(&r->stacks, r->profile, err))
        return false;
    for (size_t i = 0; i < r->stacks.count; i++) {
        struct profile_sample key = {.stack = stack_batch_get(&r->stacks, i),
                                     .labels = r->waiting[i].labels};
        for (size_t type = 0; type < r->file.types.count; type++)
            if ((key.event = r->events[type]) != UINT32_MAX)
                profile_prefetch_sum(r->profile, &key);
    }
    for (size_t i = 0; i < r->stacks.count; i++) {
        for (size_t type = 0; type < r->file.types.count; type++) {
            struct profile_sample sample = sample_of(r, i, type);
            if (sample.event != UINT32_MAX && !profile_add_sample(r->profile, sample, err))
                return false;
        }
    }
    stack_batch_clear(&r->stacks);
    return true;
}

static bool add_sample(struct reader *r, const struct pprof_sample *sample, const uint32_t *indexes,
                       whet_error *err)
{
    size_t depth = sample->depth;
    bool is_cut_short = false;
    if (r->places.drop.items.count && !drop_frames(r, indexes, &depth, &is_cut_short, err))
        return false;
    if (sample->is_cut || (sample->lacks_location && !is_cut_short) ||
        sample->value_count != r->file.types.count) {
        r->dropped++;
        return true;
    }
    r->waiting[r->stacks.count] = r->latest;
    uint32_t *path = stack_batch_add(&r->stacks, 0, depth, err);
    for (size_t i = 0; path && i < depth; i++)
        path[i] = r->locations[indexes[i]];
    return path && (!stack_batch_is_full(&r->stacks) || add_waiting(r, err));
}

static bool add_run(struct reader *r, const struct pprof_samples *run, whet_error *err)
{
    if (!r->places.drop.items.count &&
        !intern_locations(r, run->locations.data, run->locations.count, err))
        return false;
    for (size_t i = 0, location = 0, value = 0, label = 0; i < run->items.count; i++) {
        const struct pprof_sample *sample = &run->items.data[i];
        r->latest.values = sample->value_count ? &run->values.data[value] : NULL;
        if ((!sample->repeats_labels &&
             !read_labels(r, sample->label_count ? &run->labels.data[label] : NULL,
                          sample->label_count, err)) ||
            !add_sample(r, sample, run->locations.data + location, err))
            return false;
        location += sample->depth;
        value += sample->value_count;
        label += sample->label_count;
    }
    return add_waiting(r, err);
}

static bool fetch_run(void *context, size_t slot, bool *is_end, whet_error *err)
{
    (void)err;
    struct reader *r = context;
    *is_end = r->next_sample == r->file.samples.count;
    pprof_samples_choose(&r->runs[slot], &r->file, r->next_sample);
    r->next_sample = r->runs[slot].end;
    return true;
}

static bool prepare_run(void *context, size_t slot, whet_error *err)
{
    const struct reader *r = context;
    /* A copy, as the slots' counts may share a line of the cache. */
    struct pprof_samples run = r->runs[slot];
    bool ok = pprof_samples_decode(&run, &r->file, err);
    r->runs[slot] = run;
    return ok;
}

static bool consume_run(void *context, size_t slot, whet_error *err)
{
    struct reader *r = context;
    return add_run(r, &r->runs[slot], err);
}

static bool add_later_runs(struct reader *r, unsigned workers, whet_error *err)
{
    r->next_sample = r->first_run.end;
    size_t left = r->file.samples.count - r->next_sample;
    if (left == 0)
        return true;
    CLEANUP(pool_close_scoped)
    struct pool *pool = pool_open(left > 2 * r->first_run.end ? workers : 1, err);
    struct pipeline steps = {
        .fetch = fetch_run, .prepare = prepare_run, .consume = consume_run, .context = r};
    bool ok = pool && (r->runs = heap_new(struct pprof_samples, pipeline_slots(pool), err)) &&
              pipeline_run(&steps, pool, err);
    for (size_t slot = 0; r->runs && slot < pipeline_slots(pool); slot++)
        pprof_samples_free(&r->runs[slot]);
    free(r->runs);
    return ok;
}

static void free_reader(void *decoded)
{
    struct reader *r = decoded;
    pprof_places_free(&r->places);
    pprof_samples_free(&r->first_run);
    pprof_file_free(&r->file);
    free(r->locations);
    free(r->used);
    vec_free(&r->labels);
    stack_batch_free(&r->stacks);
    free(r);
}

static void *decode_pprof(struct input *in, whet_error *err)
{
    struct reader *r = heap_new(struct reader, 1, err);
    if (!r)
        return NULL;
    if (pprof_file_read(&r->file, in, err)) {
        pprof_samples_choose(&r->first_run, &r->file, 0);
        if (pprof_samples_decode(&r->first_run, &r->file, err))
            return r;
    }
    free_reader(r);
    return NULL;
}

static bool add_pprof(struct profile *profile, void *decoded, const struct load_options *options,
                      whet_error *err)
{
    struct reader *r = decoded;
    r->profile = profile;
    r->places = (struct pprof_places){
        .profile = profile, .file = &r->file, .inline_frames = options->inline_frames};
    r->recording = (struct profile_recording){.format = pprof_format.name,
                                              .start = r->file.numbers.of[PPROF_TIME],
                                              .duration = r->file.numbers.of[PPROF_DURATION],
                                              .period = r->file.numbers.of[PPROF_PERIOD]};
    if (!(r->locations = heap_new(uint32_t, r->file.locations.list.count, err)) ||
        !(r->used = heap_new(uint64_t, r->file.locations.list.count / 64 + 1, err)) ||
        !pprof_places_open(&r->places, options->warnings, err) ||
        !read_program_and_comments(r, err) || !read_types(r, options->event, err) ||
        !add_run(r, &r->first_run, err) || !add_later_runs(r, options->workers, err) ||
        !profile_add_recording(profile, r->recording, err))
        return false;
    if (r->dropped)
        warning(options->warnings,
                "%s: %llu of its %zu samples lack a location or a value, and were dropped",
                r->file.name, (unsigned long long)r->dropped, r->file.samples.count);
    return true;
}

const struct format pprof_format = {
    .name = "pprof",
    .title = "pprof",
    .traits = FORMAT_WRITES_BINARY | FORMAT_WRITES_ADDRESSES | FORMAT_WRITES_ALL_TYPES,
    .detect = pprof_is_profile,
    .decode = decode_pprof,
    .add_decoded = add_pprof,
    .free_decoded = free_reader,
    .write = pprof_write,
};
