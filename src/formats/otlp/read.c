/* SPDX-License-Identifier: MIT
 * Reads OpenTelemetry's profiles. Each type of value becomes an event. A Profile has only one type,
 * so sample counts come as a second Profile, of the type "samples", with the same list of samples.
 */
#include "formats/otlp/conventions.h"
#include "formats/otlp/sample.h"
#include "formats/pprof/types.h"

/* A sample of the Profile that may supply counts. */
struct count_row {
    uint32_t stack, labels;
    uint64_t count; /* Signed. */
};

struct reader {
    struct profile *profile;
    const struct load_options *options;
    struct otlp_file file;
    struct otlp_dictionary dictionary;
    struct profile_recording recording;
    uint64_t end;     /* In nanoseconds since 1970. */
    size_t first_new; /* The profile's number of events before this input. */
    bool has_default, has_several_hosts;

    /* Of the current resource, scope, Profile and sample. */
    otlp_labels inherited;
    otlp_messages scopes, parts, samples;
    VEC(struct otlp_header) headers;
    VEC(struct count_row) counts;
    struct otlp_sample sample;
};

/* How a Profile's values become weights and counts. */
struct plan {
    uint32_t event;
    uint64_t scale;    /* The weight of the value 1. */
    bool is_counts;    /* Each value is a number of samples. */
    bool takes_counts; /* The reader's `counts` has a row for each sample. */
};

static const struct weight_form signed_form = {.is_signed = true};

static bool is_named(const struct reader *r, uint32_t id, const char *name)
{
    return bytes_is(profile_string(r->profile, id), name);
}

static bool is_counts(const struct reader *r, const struct otlp_header *header)
{
    return is_named(r, header->type, "samples") && is_named(r, header->unit, "count");
}

static bool wants_counts(const struct reader *r)
{
    return r->options->event && strcmp(r->options->event, "samples") == 0;
}

static bool list_samples(struct reader *r, const struct otlp_header *header, whet_error *err)
{
    return otlp_list(&r->file, header->message, OTLP_PROFILE_SAMPLES, &r->samples, err);
}

static bool read_sample(struct reader *r, size_t index, whet_error *err)
{
    return otlp_sample_read(&r->sample, &r->dictionary, r->samples.data[index], &r->inherited, err);
}

static void note_time(struct reader *r, uint64_t start, uint64_t duration)
{
    r->recording.duration = MAX(r->recording.duration, duration);
    if (!start)
        return;
    r->recording.start = MIN(r->recording.start ?: start, start);
    r->end = MAX(r->end, saturating_add(start, duration));
}

/* OpenTelemetry's own profiler gives CPU time only as samples and their period. */
static bool stands_for_cpu(const struct reader *r, const struct otlp_header *header, bool has_cpu)
{
    return is_counts(r, header) && !has_cpu && !wants_counts(r) && header->period > 1 &&
           is_named(r, header->period_type, "cpu") &&
           is_named(r, header->period_unit, "nanoseconds");
}

static bool make_plan(struct reader *r, const struct otlp_header *header, bool has_cpu,
                      struct plan *plan, whet_error *err)
{
    struct profile *profile = r->profile;
    whet_bytes type = profile_string(profile, header->type);
    whet_bytes unit_name = profile_string(profile, header->unit);
    struct weight_unit unit = weight_unit_named(unit_name);
    uint8_t decimals = pprof_decimals(type, unit_name);
    plan->scale = 1;
    plan->is_counts = decimals || is_counts(r, header);
    if (stands_for_cpu(r, header, has_cpu)) {
        type = bytes_of("cpu");
        unit = weight_unit_of(UNIT_NANOSECONDS);
        plan->scale = header->period;
    } else if (plan->is_counts || bytes_is(unit_name, "count")) {
        unit = weight_unit_of(plan->is_counts ? UNIT_SAMPLES : UNIT_EVENTS);
    }
    if (!pprof_declare_event(profile, r->file.common.name, type.size ? type : bytes_of("unknown"),
                             unit, decimals, &plan->event, err))
        return false;
    if (profile->events.count - r->first_new > PPROF_MAX_TYPES)
        return error_set(err, WHET_OVER_LIMIT, "%s: it has over %d types of sample",
                         r->file.common.name, PPROF_MAX_TYPES);
    if (r->has_default)
        return true;
    /* The format asks viewers to show the first Profile. */
    struct profile_event *event = &profile->events.data[plan->event];
    event->group = event->name;
    event->rank = MAX(event->rank, r->options->event ? 0U : 1U);
    r->has_default = true;
    r->recording.period = header->period;
    r->recording.period_event = header->period_type;
    r->recording.period_unit = weight_unit_named(profile_string(profile, header->period_unit));
    return true;
}

static bool keep_times(struct reader *r, const struct plan *plan, uint32_t sum, whet_error *err)
{
    const struct profile_event *event = &r->profile->events.data[plan->event];
    bool has_length = event->kind == PROFILE_EVENT_WALL && event->unit.kind == UNIT_NANOSECONDS;
    for (size_t i = 0; i < r->sample.times.count; i++) {
        if (weight_is_negative(signed_form, r->sample.values.data[i]))
            continue; /* The times then do not add up to the weights, and views do without them. */
        uint64_t weight = saturating_times(r->sample.values.data[i], plan->scale);
        struct profile_time at = {.time = r->sample.times.data[i],
                                  .weight = weight,
                                  .sum = sum,
                                  .has_length = has_length};
        if (!vec_push(&r->profile->times, err, at))
            return false;
    }
    return true;
}

static __int128 net_value(const struct otlp_sample *sample)
{
    __int128 net = 0;
    for (size_t i = 0; i < sample->values.count; i++)
        net += (int64_t)sample->values.data[i];
    return net;
}

static bool add_sample(struct reader *r, const struct plan *plan, size_t index, whet_error *err)
{
    const struct otlp_sample *from = &r->sample;
    __int128 net = net_value(from), size = net < 0 ? -net : net;
    /* Views refuse a sum that has saturated. */
    uint64_t magnitude = size > UINT64_MAX ? UINT64_MAX : (uint64_t)size;
    struct profile_sample sample = {
        .stack = from->stack,
        .labels = from->labels,
        .event = plan->event,
        .signs = (uint8_t)(from->signs | (net < 0 ? PROFILE_NEGATIVE : 0)),
        .weight = saturating_times(magnitude, plan->scale),
        .count = plan->is_counts ? magnitude : MAX(from->times.count, net ? 1U : 0U)};
    if (plan->takes_counts) {
        uint64_t count = r->counts.data[index].count;
        sample.count = weight_magnitude(signed_form, count);
        sample.signs &= (uint8_t)~PROFILE_NEGATIVE_COUNT;
        sample.signs |= weight_is_negative(signed_form, count) ? PROFILE_NEGATIVE_COUNT : 0;
    }
    struct profile_event *event = &r->profile->events.data[plan->event];
    /* As in pprof, a lone "samples" may be any weight, unless it has timestamps or a period. */
    event->lacks_counts |= !plan->takes_counts && !from->times.count && plan->scale == 1;
    for (size_t i = 0; i < from->times.count; i++)
        note_time(r, from->times.data[i], 0);
    uint32_t sum;
    event->samples = saturating_add(event->samples, sample.count);
    return (!sample.weight && !sample.count) ||
           (profile_add_to_sum(r->profile, sample, &sum, err) &&
            (!r->options->keeps_times || keep_times(r, plan, sum, err)));
}

/* Whether the listed samples have the stacks and labels of `counts`, in the same order. */
static bool matches_counts(struct reader *r, bool *matches, whet_error *err)
{
    *matches = r->samples.count == r->counts.count;
    for (size_t i = 0; *matches && i < r->samples.count; i++) {
        if (!read_sample(r, i, err))
            return false;
        *matches = r->sample.stack == r->counts.data[i].stack &&
                   r->sample.labels == r->counts.data[i].labels;
    }
    return true;
}

/* Sets `*took_counts` if the Profile did, and otherwise leaves it alone. */
static bool read_profile(struct reader *r, const struct otlp_header *header, bool has_cpu,
                         bool *took_counts, whet_error *err)
{
    struct plan plan = {0};
    note_time(r, header->start, header->duration);
    if (!list_samples(r, header, err))
        return false;
    if (!r->samples.count)
        return true;
    if (!make_plan(r, header, has_cpu, &plan, err) ||
        (!plan.is_counts && !matches_counts(r, &plan.takes_counts, err)))
        return false;
    *took_counts |= plan.takes_counts;
    for (size_t i = 0; i < r->samples.count; i++)
        if (!read_sample(r, i, err) || !add_sample(r, &plan, i, err))
            return false;
    return true;
}

/* `counts` stays empty if the Profile has timestamps, since it then is an event of its own. */
static bool read_counts(struct reader *r, const struct otlp_header *header, whet_error *err)
{
    if (!list_samples(r, header, err))
        return false;
    for (size_t i = 0; i < r->samples.count; i++) {
        if (!read_sample(r, i, err))
            return false;
        if (r->sample.times.count || r->sample.values.count > 1) {
            r->counts.count = 0;
            break;
        }
        struct count_row row = {.stack = r->sample.stack,
                                .labels = r->sample.labels,
                                .count = r->sample.values.data[0]};
        if (!vec_push(&r->counts, err, row))
            return false;
    }
    return true;
}

static bool read_scope(struct reader *r, whet_bytes message, whet_error *err)
{
    size_t counts = SIZE_MAX;
    bool has_cpu = false, took_counts = false;
    r->headers.count = r->counts.count = 0;
    if (!otlp_list(&r->file, message, OTLP_GROUP_MEMBERS, &r->parts, err) ||
        !vec_extend(&r->headers, r->parts.count, err))
        return false;
    for (size_t i = 0; i < r->headers.count; i++) {
        if (!otlp_header_read(&r->headers.data[i], &r->dictionary, r->parts.data[i], err))
            return false;
        has_cpu |= is_named(r, r->headers.data[i].type, "cpu");
        if (counts == SIZE_MAX && r->headers.count > 1 && is_counts(r, &r->headers.data[i]))
            counts = i;
    }
    if (counts != SIZE_MAX && !read_counts(r, &r->headers.data[counts], err))
        return false;
    counts = r->counts.count ? counts : SIZE_MAX;
    for (size_t i = 0; i < r->headers.count; i++)
        if (i != counts && !read_profile(r, &r->headers.data[i], has_cpu, &took_counts, err))
            return false;
    return counts == SIZE_MAX || (took_counts && !wants_counts(r)) ||
           read_profile(r, &r->headers.data[counts], has_cpu, &took_counts, err);
}

static void note_host(struct reader *r)
{
    for (size_t i = 0; i < r->inherited.count; i++) {
        const struct profile_label *label = &r->inherited.data[i];
        if (is_named(r, label->key, OTLP_KEY_HOST)) {
            r->has_several_hosts |= r->recording.host && r->recording.host != label->text;
            r->recording.host = r->has_several_hosts ? 0 : label->text;
        }
    }
}

static bool read_resource(struct reader *r, whet_bytes message, whet_error *err)
{
    r->inherited.count = 0;
    if (!otlp_list(&r->file, message, OTLP_GROUP_SOURCE, &r->parts, err) ||
        !otlp_list(&r->file, r->parts.count ? r->parts.data[0] : bytes_of(""),
                   OTLP_RESOURCE_ATTRIBUTES, &r->parts, err))
        return false;
    for (size_t i = 0; i < r->parts.count; i++)
        if (!otlp_add_pair(&r->dictionary, r->parts.data[i], &r->inherited, err))
            return false;
    note_host(r);
    if (!otlp_list(&r->file, message, OTLP_GROUP_MEMBERS, &r->scopes, err))
        return false;
    for (size_t i = 0; i < r->scopes.count; i++)
        if (!read_scope(r, r->scopes.data[i], err))
            return false;
    return true;
}

static bool read_messages(struct reader *r, whet_error *err)
{
    uint64_t dropped = 0;
    for (;;) {
        bool found;
        if (!otlp_file_next(&r->file, &found, r->options->warnings, err))
            return false;
        if (!found)
            break;
        r->dictionary = (struct otlp_dictionary){0};
        bool ok = otlp_dictionary_open(&r->dictionary, r->profile, &r->file, r->options, err);
        for (size_t i = 0; ok && i < r->file.resources.count; i++)
            ok = read_resource(r, r->file.resources.data[i], err);
        dropped += r->dictionary.dropped_values;
        otlp_dictionary_free(&r->dictionary);
        if (!ok)
            return false;
    }
    if (dropped)
        warning(r->options->warnings,
                "%s: maps and nested arrays make no labels, so %llu of its attributes' values "
                "were dropped",
                r->file.common.name, (unsigned long long)dropped);
    return true;
}

static bool read_otlp(struct profile *profile, struct input *in, const struct load_options *options,
                      whet_error *err)
{
    struct reader r = {.profile = profile,
                       .options = options,
                       .recording = {.format = otlp_format.name},
                       .first_new = profile->events.count};
    bool ok = otlp_file_open(&r.file, in, err) && read_messages(&r, err);
    r.recording.clock_start = r.recording.start;
    r.recording.duration = MAX(r.recording.duration, r.end - r.recording.start);
    ok = ok && profile_add_recording(profile, r.recording, err);
    otlp_file_free(&r.file);
    otlp_sample_free(&r.sample);
    vec_free(&r.inherited);
    vec_free(&r.scopes);
    vec_free(&r.parts);
    vec_free(&r.samples);
    vec_free(&r.headers);
    vec_free(&r.counts);
    return ok;
}

const struct format otlp_format = {
    .name = "otlp",
    .title = "OTLP",
    .traits = FORMAT_WRITES_BINARY | FORMAT_WRITES_ADDRESSES | FORMAT_WRITES_ALL_TYPES |
              FORMAT_WRITES_TIMES,
    .detect = otlp_is_data,
    .read = read_otlp,
    .write = otlp_write,
};
