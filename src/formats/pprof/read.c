/* SPDX-License-Identifier: MIT
 * Each type of sample becomes an event, except "samples", which gives the others their counts. */
#include "base/scan.h"
#include "formats/pprof/places.h"
#include "formats/pprof/pprof.h"
#include "profile/weight.h"

enum {
    MAX_TYPES = 256,
};

struct reader {
    struct profile *profile;
    struct pprof_file file;
    struct pprof_places places;
    uint32_t events[MAX_TYPES];
    size_t counts;               /* The type that is "samples"; MAX_TYPES if there is none. */
    bool is_periodic[MAX_TYPES]; /* The type is in the period's unit. */
    bool is_count[MAX_TYPES];    /* Its unit is "count". */
    VEC(uint64_t) ids, values;
    VEC(struct profile_other_label) others;
    profile_path known;
    uint64_t dropped;
    uint8_t signs; /* PROFILE_BASE, if the sample in hand has that label. */
};

static bool read_value_type(struct reader *r, whet_bytes message, uint32_t *type, uint32_t *unit,
                            whet_error *err)
{
    struct pprof_numbers n;
    return pprof_read_numbers(&r->file, message, &n, err) &&
           pprof_places_string(&r->places, n.of[VALUE_TYPE], type, err) &&
           pprof_places_string(&r->places, n.of[VALUE_UNIT], unit, err);
}

/* Of several files, the first gives what does not add up. */
static bool read_origin(struct reader *r, whet_error *err)
{
    struct profile_origin *o = &r->profile->origin;
    const uint64_t *numbers = r->file.numbers.of;
    if (numbers[PPROF_TIME] && (!o->time || numbers[PPROF_TIME] < o->time))
        o->time = numbers[PPROF_TIME];
    o->duration = MIN(saturating_add(o->duration, numbers[PPROF_DURATION]), (uint64_t)INT64_MAX);
    if (o->is_pprof)
        return true;
    o->is_pprof = true;
    o->period = numbers[PPROF_PERIOD];
    uint32_t comment;
    for (size_t i = 0; i < r->file.comments.count; i++)
        if (!pprof_places_string(&r->places, r->file.comments.data[i], &comment, err) ||
            !vec_push(&o->comments, err, comment))
            return false;
    return read_value_type(r, r->file.period_type, &o->period_type, &o->period_unit, err) &&
           pprof_places_main_mapping(&r->places, &o->main_mapping, err);
}

/* Types come in pairs, such as objects and bytes, of which one was sampled by the period. Tools
 * that do not know their period give 0, or 1 nanosecond. MAX_TYPES if there is none. */
static size_t sampled_type(const struct reader *r, size_t type)
{
    size_t sampled = r->is_periodic[type] ? type : type ^ 1;
    uint64_t period = r->file.numbers.of[PPROF_PERIOD];
    return r->is_periodic[sampled] &&
                   period >= (r->is_count[sampled] || r->is_count[sampled ^ 1] ? 1 : 2)
               ? sampled
               : MAX_TYPES;
}

/* "samples" alone is what converters make of folded stacks, whatever their weights were. */
static void mark_missing_counts(struct reader *r)
{
    size_t count = r->file.types.count;
    for (size_t i = 0; i < count; i++)
        if (r->events[i] != UINT32_MAX &&
            (r->counts < MAX_TYPES ? count == 1 : sampled_type(r, i) == MAX_TYPES))
            r->profile->events.data[r->events[i]].lacks_counts = true;
}

/* The decimals of a unit such as "e-2", which weights with fractions are written in; or 0. */
static uint8_t decimals_of(whet_bytes unit)
{
    uint64_t decimals;
    return scan_text(&unit, PPROF_FRACTION_UNIT) && text_is_decimal(unit, &decimals) &&
                   decimals <= WEIGHT_MAX_DECIMALS
               ? (uint8_t)decimals
               : 0;
}

static bool set_decimals(const struct reader *r, struct profile_event *event, uint8_t decimals,
                         whet_error *err)
{
    if (event->samples && event->decimals != decimals)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: its weights have other decimals than an earlier file's; merge them "
                         "as folded stacks",
                         r->file.name);
    event->decimals = decimals;
    return true;
}

static bool read_types(struct reader *r, const char *choice, whet_error *err)
{
    struct profile *profile = r->profile;
    size_t count = r->file.types.count, best = 0;
    uint32_t wanted, period_type, period_unit, type, unit;
    if (count > MAX_TYPES)
        return error_set(err, WHET_OVER_LIMIT, "%s: it has over %d types of sample", r->file.name,
                         MAX_TYPES);
    if (!pprof_places_string(&r->places, r->file.numbers.of[PPROF_DEFAULT_TYPE], &wanted, err) ||
        !read_value_type(r, r->file.period_type, &period_type, &period_unit, err))
        return false;
    r->counts = MAX_TYPES;
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        if (!read_value_type(r, r->file.types.data[i], &type, &unit, err))
            return false;
        whet_bytes name = profile_string(profile, type), unit_name = profile_string(profile, unit);
        uint8_t decimals = count == 1 && bytes_is(name, "samples") ? decimals_of(unit_name) : 0;
        bool is_count = r->is_count[i] = decimals || bytes_is(unit_name, "count");
        if (is_count && bytes_is(name, "samples") && r->counts == MAX_TYPES) {
            r->counts = i;
            if (count > 1 && type != wanted && !(choice && bytes_is(name, choice))) {
                profile->origin.has_counts = true;
                r->events[i] = UINT32_MAX;
                continue;
            }
        }
        r->is_periodic[i] = unit == period_unit;
        unit_name = !is_count ? unit_name : bytes_of(r->counts == i ? "samples" : "events");
        if (!profile_intern_event(profile, name, unit_name, &r->events[i], err) ||
            !set_decimals(r, &profile->events.data[r->events[i]], decimals, err))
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

static bool read_label(struct reader *r, whet_bytes message, struct profile_labels *labels,
                       whet_error *err)
{
    struct pprof_numbers n;
    struct profile_other_label label = {0};
    if (!pprof_read_numbers(&r->file, message, &n, err) ||
        !pprof_places_string(&r->places, n.of[LABEL_KEY], &label.key, err) ||
        !pprof_places_string(&r->places, n.of[LABEL_TEXT], &label.text, err) ||
        !pprof_places_string(&r->places, n.of[LABEL_UNIT], &label.unit, err))
        return false;
    label.number = n.of[LABEL_NUMBER];
    whet_bytes key = profile_string(r->profile, label.key);
    uint32_t number = label.number < UINT32_MAX && !label.unit ? (uint32_t)label.number : 0;
    if (bytes_is(key, "pprof::base") && bytes_is(profile_string(r->profile, label.text), "true"))
        r->signs = PROFILE_BASE;
    if (label.text && bytes_is(key, "process"))
        labels->process = label.text;
    else if (label.text && bytes_is(key, "thread"))
        labels->thread = label.text;
    else if (number && bytes_is(key, "pid"))
        labels->pid = number;
    else if (number && bytes_is(key, "tid"))
        labels->tid = number;
    else
        return vec_push(&r->others, err, label);
    return true;
}

static bool intern_labels(struct reader *r, struct profile_labels labels, uint32_t *id,
                          whet_error *err)
{
    whet_bytes others = {(const uint8_t *)r->others.data, r->others.count * sizeof *r->others.data};
    *id = 0;
    return (!others.size && !(labels.process | labels.thread | labels.pid | labels.tid)) ||
           ((!others.size || strings_intern(&r->profile->strings, others, &labels.others, err)) &&
            profile_intern_labels(r->profile, labels, id, err));
}

/* Repeated numbers come packed, or a field each. */
static ALWAYS_INLINE bool read_repeated(struct reader *r, const struct pprof_field *f,
                                        whet_error *err)
{
    __typeof__(r->ids) *to = f->number == SAMPLE_LOCATIONS ? &r->ids : &r->values;
    if (!f->bytes.data)
        return vec_push(to, err, f->value);
    if (!vec_reserve(to, f->bytes.size, err))
        return false;
    struct cursor c = cursor_open(f->bytes, false);
    while (cursor_left(&c))
        to->data[to->count++] = cursor_uleb(&c);
    return !c.failed || pprof_malformed(&r->file, f->bytes.data, "a sample is damaged", err);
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
        if (unlikely(!item->made) && !pprof_places_location(&r->places, item, err))
            return false;
        /* Frames to drop count only after one that is not, so that no stack is left empty. */
        enum pprof_cut cut = r->places.cuts[item - r->file.locations.list.data];
        if (cut == PPROF_CUT_BEFORE && has_kept)
            break;
        if (!profile_descend(r->profile, &r->known, depth, item->made - 1, stack, err))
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
    if (r->counts < MAX_TYPES)
        return magnitude_of(r, r->counts);
    size_t sampled = sampled_type(r, type), other = sampled ^ 1;
    if (sampled == MAX_TYPES || r->values.data[type] == 0)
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
    uint64_t count = values[r->counts < MAX_TYPES ? r->counts : type];
    return (uint8_t)(r->signs | (values[type] > INT64_MAX ? PROFILE_NEGATIVE_WEIGHT : 0) |
                     (count > INT64_MAX ? PROFILE_NEGATIVE_COUNT : 0));
}

static bool read_sample(struct reader *r, whet_bytes message, whet_error *err)
{
    struct profile_labels labels = {0};
    struct profile_sample sample;
    r->ids.count = r->values.count = r->others.count = r->signs = 0;
    struct cursor c = cursor_open(message, false);
    for (struct pprof_field f; pprof_next_field(&c, &f);)
        if (f.number == SAMPLE_LABEL
                ? !read_label(r, f.bytes, &labels, err)
                : f.number && f.number < SAMPLE_LABEL && !read_repeated(r, &f, err))
            return false;
    if (!intern_stack(r, &sample.stack, err) || !intern_labels(r, labels, &sample.labels, err))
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

bool pprof_read(struct profile *profile, struct input *in, const struct load_options *options,
                whet_error *err)
{
    struct reader r = {profile,
                       .places = {profile, &r.file, .inline_frames = options->inline_frames}};
    bool ok = pprof_file_read(&r.file, in, err) &&
              pprof_places_open(&r.places, options->warnings, err) && read_origin(&r, err) &&
              read_types(&r, options->event, err);
    for (size_t i = 0; ok && i < r.file.samples.count; i++)
        ok = read_sample(&r, r.file.samples.data[i], err);
    if (ok && r.dropped)
        warning(options->warnings,
                "%s: %llu of its %zu samples lack a location or a value, and were dropped",
                r.file.name, (unsigned long long)r.dropped, r.file.samples.count);
    pprof_places_free(&r.places);
    pprof_file_free(&r.file);
    vec_free(&r.ids);
    vec_free(&r.values);
    vec_free(&r.others);
    vec_free(&r.known);
    return ok;
}
