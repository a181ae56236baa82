/* SPDX-License-Identifier: MIT
 * Reads pprof's profile.proto. Each sample type becomes an event, except "samples", which supplies
 * the sample counts of the other types. */
#include "formats/pprof/file.h"
#include "formats/pprof/types.h"
#include "profile/stack_cache.h"

struct reader {
    struct profile *profile;
    struct pprof_file file;
    struct pprof_places places;
    struct profile_recording recording;
    uint32_t events[PPROF_MAX_TYPES];  /* For each type; UINT32_MAX for a type that is no event. */
    size_t counts;                     /* The type "samples"; PPROF_MAX_TYPES if there is none. */
    bool is_periodic[PPROF_MAX_TYPES]; /* The type has the period's unit. */
    bool is_count[PPROF_MAX_TYPES];    /* The type has the unit "count". */
    stack_cache stacks;                /* Its keys are locations. */
    uint64_t dropped;

    /* Of the current sample. */
    protobuf_numbers ids, values;
    VEC(struct profile_label) labels;
    uint8_t signs; /* PROFILE_BASE if the sample has the label "pprof::base". */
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
        r->signs = PROFILE_BASE;
    return vec_push(&r->labels, err, label);
}

static ALWAYS_INLINE bool read_field(struct reader *r, const struct protobuf_field *f,
                                     whet_error *err)
{
    if (f->number == SAMPLE_LABEL)
        return read_label(r, f->bytes, err);
    if (f->number != SAMPLE_LOCATIONS && f->number != SAMPLE_VALUES)
        return true;
    protobuf_numbers *to = f->number == SAMPLE_LOCATIONS ? &r->ids : &r->values;
    bool is_damaged = false;
    return protobuf_read_repeated(f, to, &is_damaged, err) &&
           (!is_damaged || pprof_malformed(&r->file, f->bytes.data, "a sample is damaged", err));
}

/* `*stack` is UINT32_MAX if a location is missing. */
static bool intern_stack(struct reader *r, uint32_t *stack, whet_error *err)
{
    bool has_kept = false;
    *stack = 0;
    for (size_t depth = 0; depth < r->ids.count; depth++) {
        struct pprof_item *item =
            pprof_find(&r->file.locations, r->ids.data[r->ids.count - 1 - depth]);
        if (unlikely(!item)) {
            *stack = UINT32_MAX;
            break;
        }
        if (unlikely(!item->interned) && !pprof_places_location(&r->places, item, NULL, err))
            return false;
        /* Nothing is dropped until a whole location has been kept, so no stack is left empty. */
        enum pprof_cut cut = r->places.cuts[item - r->file.locations.list.data];
        if (cut == PPROF_CUT_BEFORE && has_kept)
            break;
        uint32_t location = item->interned - 1;
        struct stack_key key = {.value = location};
        if (!stack_cache_find(&r->stacks, depth, key, stack) &&
            !stack_cache_add(&r->stacks, r->profile, depth, key, location, stack, err))
            return false;
        if (cut == PPROF_CUT_WITHIN && has_kept)
            break;
        has_kept |= cut == PPROF_WHOLE;
    }
    return true;
}

static const struct weight_form signed_form = {.is_signed = true};

static uint64_t magnitude_of(const struct reader *r, size_t type)
{
    return weight_magnitude(signed_form, r->values.data[type]);
}

static uint64_t count_of(const struct reader *r, size_t type)
{
    if (r->counts < PPROF_MAX_TYPES)
        return magnitude_of(r, r->counts);
    size_t sampled = sampled_type(r, type), other = sampled ^ 1;
    if (sampled == PPROF_MAX_TYPES || r->values.data[type] == 0)
        return r->values.data[type] != 0;
    uint64_t count = magnitude_of(r, sampled) / r->file.numbers.of[PPROF_PERIOD];
    /* An object that is larger than the period is still one sample. */
    if (other < r->values.count && r->is_count[other] && !r->is_count[sampled])
        count = MIN(count, magnitude_of(r, other));
    return MAX(count, 1U);
}

static uint8_t signs_of(const struct reader *r, size_t type)
{
    const uint64_t *values = r->values.data;
    uint64_t count = values[r->counts < PPROF_MAX_TYPES ? r->counts : type];
    return (uint8_t)(r->signs | (values[type] > INT64_MAX ? PROFILE_NEGATIVE_WEIGHT : 0) |
                     (count > INT64_MAX ? PROFILE_NEGATIVE_COUNT : 0));
}

static bool read_sample(struct reader *r, whet_bytes message, whet_error *err)
{
    struct profile_sample sample;
    r->ids.count = r->values.count = r->labels.count = r->signs = 0;
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);)
        if (!read_field(r, &f, err))
            return false;
    if (!intern_stack(r, &sample.stack, err) ||
        !profile_intern_label_set(r->profile, r->labels.data, r->labels.count, &sample.labels, err))
        return false;
    if (c.failed || sample.stack == UINT32_MAX || r->values.count != r->file.types.count) {
        r->dropped++;
        return true;
    }
    for (size_t i = 0; i < r->values.count; i++) {
        sample.event = r->events[i];
        sample.signs = signs_of(r, i);
        sample.weight = magnitude_of(r, i);
        sample.count = count_of(r, i);
        if (sample.event != UINT32_MAX && (sample.count || sample.weight) &&
            !profile_add_sample(r->profile, sample, err))
            return false;
    }
    return true;
}

static bool read_pprof(struct profile *profile, struct input *in,
                       const struct load_options *options, whet_error *err)
{
    struct reader r = {
        .profile = profile,
        .places = {.profile = profile, .file = &r.file, .inline_frames = options->inline_frames}};
    bool ok = pprof_file_read(&r.file, in, err) &&
              pprof_places_open(&r.places, options->warnings, err) &&
              read_program_and_comments(&r, err) && read_types(&r, options->event, err);
    for (size_t i = 0; ok && i < r.file.samples.count; i++)
        ok = read_sample(&r, r.file.samples.data[i], err);
    r.recording.format = pprof_format.name;
    r.recording.start = r.file.numbers.of[PPROF_TIME];
    r.recording.duration = r.file.numbers.of[PPROF_DURATION];
    r.recording.period = r.file.numbers.of[PPROF_PERIOD];
    ok = ok && profile_add_recording(profile, r.recording, err);
    if (ok && r.dropped)
        warning(options->warnings,
                "%s: %llu of its %zu samples lack a location or a value, and were dropped",
                r.file.name, (unsigned long long)r.dropped, r.file.samples.count);
    pprof_places_free(&r.places);
    pprof_file_free(&r.file);
    vec_free(&r.ids);
    vec_free(&r.values);
    vec_free(&r.labels);
    vec_free(&r.stacks);
    return ok;
}

const struct format pprof_format = {
    .name = "pprof",
    .title = "pprof",
    .traits = FORMAT_WRITES_BINARY | FORMAT_WRITES_ADDRESSES | FORMAT_WRITES_ALL_TYPES,
    .detect = pprof_is_profile,
    .read = read_pprof,
    .write = pprof_write,
};
