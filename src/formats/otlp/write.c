/* SPDX-License-Identifier: MIT
 * Writes OpenTelemetry's profiles: a resource for each process, with a Profile for each type of
 * value. Where timestamps do not tell the numbers of samples, a Profile of those comes last. */
#include "formats/otlp/otlp.h"
#include "formats/otlp/tables.h"
#include "formats/pprof/types.h"
#include "profile/timeline.h"
#include "whet/base.h"

/* A chosen sample, and where it goes. */
struct row {
    uint32_t resource, type; /* Type 0 is the one to show first. */
    uint32_t sample;         /* In the selection. */
};

struct writer {
    struct otlp_tables tables;
    const struct selection *selection;
    bool has_types; /* Each shown event is a type of its own, as it was in a pprof file. */
    bool needs_counts;
    uint64_t start, duration;
    struct strings resources; /* Each Resource message, as it is encoded. */
    VEC(struct row) rows;
    struct timeline timeline;
    /* Each sample's moments are a list: its first, and for each moment the next. All plus one. */
    uint32_t *first_moments, *next_moments;
    struct protobuf data, resource, scope, profile, sample, numbers; /* By how they nest. */
};

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct row *a = first, *b = second;
    const struct profile_sample *samples = context;
    int order = COMPARE(a->resource, b->resource) ?: COMPARE(a->type, b->type);
    order = order ?: COMPARE(samples[a->sample].stack, samples[b->sample].stack);
    order = order ?: COMPARE(samples[a->sample].labels, samples[b->sample].labels);
    return order ?: COMPARE(a->sample, b->sample);
}

static bool make_rows(struct writer *w, whet_error *err)
{
    const struct selection *selection = w->selection;
    const struct profile *profile = selection->profile;
    uint32_t host = profile_merge_recordings(profile, NULL).host;
    /* For each set of labels: its resource plus one, or 0. */
    AUTO_FREE uint32_t *resources = heap_new(uint32_t, profile->label_sets.count, err);
    if (!resources)
        return false;
    for (uint32_t i = 0; i < selection->samples.count; i++) {
        const struct profile_sample *sample = &selection->samples.data[i];
        uint32_t *resource = &resources[sample->labels];
        if (!*resource) {
            otlp_put_resource(&w->tables, &w->resource, sample->labels, host);
            whet_bytes encoded = {w->resource.bytes.data, w->resource.bytes.count};
            if (!strings_intern(&w->resources, encoded, resource, err))
                return false;
            w->resource.bytes.count = 0;
            ++*resource;
        }
        bool is_first = !w->has_types || &profile->events.data[sample->event] == selection->event;
        struct row row = {
            .resource = *resource - 1, .type = is_first ? 0 : sample->event + 1, .sample = i};
        if (!vec_push(&w->rows, err, row))
            return false;
    }
    vec_sort_with(&w->rows, compare_rows, selection->samples.data);
    return true;
}

/* Timestamps must fall within the Profile's time, so it runs from the first input's start to the
 * last one's end. */
static void find_time(struct writer *w)
{
    const struct profile *profile = w->selection->profile;
    struct profile_recording all = profile_merge_recordings(profile, NULL);
    uint64_t end = w->timeline.moments.count ? w->timeline.duration : 0;
    for (size_t i = 0; i < profile->recordings.count; i++) {
        const struct profile_recording *one = &profile->recordings.data[i];
        end = MAX(end, one->start ? saturating_add(one->start, one->duration) : 0);
    }
    w->start = all.start;
    w->duration = all.start ? end - all.start : all.duration;
}

static bool link_moments(struct writer *w, whet_error *err)
{
    const struct selection *selection = w->selection;
    if (!w->has_types && !timeline_make_dated(&w->timeline, selection, err))
        return false;
    size_t count = w->timeline.moments.count;
    if (count >= UINT32_MAX)
        return error_set(err, WHET_OVER_LIMIT, "more than %u samples for OTLP", UINT32_MAX - 1);
    AUTO_FREE uint64_t *numbers = heap_new(uint64_t, selection->samples.count, err);
    if (!numbers || !(w->first_moments = heap_new(uint32_t, selection->samples.count, err)) ||
        !(w->next_moments = heap_new(uint32_t, count, err)))
        return false;
    for (size_t i = count; i > 0; i--) {
        uint32_t sample = w->timeline.moments.data[i - 1].sample;
        w->next_moments[i - 1] = w->first_moments[sample];
        w->first_moments[sample] = (uint32_t)i;
        numbers[sample]++;
    }
    for (size_t i = 0; i < selection->samples.count; i++)
        w->needs_counts |= numbers[i] != selection->samples.data[i].count;
    w->needs_counts &= selection->has_counts && selection->unit.kind != UNIT_SAMPLES;
    return true;
}

static void put_sample(struct writer *w, uint32_t index, bool as_count)
{
    const struct profile_sample *sample = &w->selection->samples.data[index];
    const struct moment *moments = w->timeline.moments.data;
    uint32_t first = as_count ? 0 : w->first_moments[index];
    protobuf_put_number(&w->sample, OTLP_SAMPLE_STACK, otlp_stack_index(&w->tables, sample->stack));
    otlp_put_sample_attributes(&w->tables, &w->sample, sample->labels);
    uint64_t count = sample->signs & PROFILE_NEGATIVE_COUNT ? -sample->count : sample->count;
    if (!first)
        protobuf_put_varint(&w->numbers, as_count ? count : amount_of(sample).weight);
    for (uint32_t at = first; at; at = w->next_moments[at - 1])
        protobuf_put_varint(&w->numbers, moments[at - 1].weight);
    protobuf_put_message(&w->sample, OTLP_SAMPLE_VALUES, &w->numbers);
    for (uint32_t at = first; at; at = w->next_moments[at - 1])
        protobuf_put_fixed_64(&w->numbers, moments[at - 1].time);
    if (first)
        protobuf_put_message(&w->sample, OTLP_SAMPLE_TIMES, &w->numbers);
    protobuf_put_message(&w->profile, OTLP_PROFILE_SAMPLES, &w->sample);
}

static void put_value_type(struct writer *w, unsigned field, whet_bytes type,
                           struct weight_unit unit)
{
    pprof_put_value_type(&w->tables.common, &w->profile, field, type, unit);
}

/* A Profile of counts gets no period, so that no reader takes it for a second measure of time. */
static void put_types(struct writer *w, uint32_t type, bool as_count)
{
    const struct selection *s = w->selection;
    const struct profile_event *event = type ? &s->profile->events.data[type - 1] : s->event;
    if (as_count || (!w->has_types && s->unit.kind == UNIT_SAMPLES)) {
        struct pprof_unit_text unit = pprof_samples_unit(s->form);
        put_value_type(w, OTLP_PROFILE_TYPE, bytes_of("samples"),
                       weight_unit_named(bytes_of(unit.text)));
    } else if (w->has_types) {
        struct profile_recording inputs = profile_merge_recordings(s->profile, pprof_format.name);
        put_value_type(w, OTLP_PROFILE_TYPE, profile_string(s->profile, event->name), event->unit);
        if (event->unit.kind == UNIT_SAMPLES)
            return;
        put_value_type(w, OTLP_PROFILE_PERIOD_TYPE, profile_string(s->profile, inputs.period_event),
                       inputs.period_unit);
        protobuf_put_number(&w->profile, OTLP_PROFILE_PERIOD, inputs.period);
    } else {
        put_value_type(w, OTLP_PROFILE_TYPE, pprof_weight_type(s), s->unit);
        if (!s->has_counts)
            return;
        put_value_type(w, OTLP_PROFILE_PERIOD_TYPE, pprof_weight_type(s), s->unit);
        protobuf_put_number(&w->profile, OTLP_PROFILE_PERIOD,
                            s->total.weight / MAX(s->total.samples, 1U));
    }
}

/* Writes the rows that have the first one's resource and type. Returns the row after them. */
static const struct row *put_profile(struct writer *w, const struct row *first, bool as_count)
{
    const struct row *row = first, *end = w->rows.data + w->rows.count;
    put_types(w, first->type, as_count);
    for (; row < end && row->resource == first->resource && row->type == first->type; row++)
        put_sample(w, row->sample, as_count);
    if (w->start) {
        protobuf_put_varint(&w->profile, OTLP_PROFILE_TIME << 3 | PROTOBUF_FIXED_64);
        protobuf_put_fixed_64(&w->profile, w->start);
    }
    protobuf_put_number(&w->profile, OTLP_PROFILE_DURATION, w->duration);
    protobuf_put_message(&w->scope, OTLP_GROUP_MEMBERS, &w->profile);
    return row;
}

/* Writes the rows that have the first one's resource. Returns the row after them. */
static const struct row *put_resource(struct writer *w, const struct row *first)
{
    const struct row *row = first, *end = w->rows.data + w->rows.count;
    protobuf_put_bytes(&w->profile, OTLP_SCOPE_NAME, bytes_of("whet"));
    protobuf_put_bytes(&w->profile, OTLP_SCOPE_VERSION, bytes_of(whet_version()));
    protobuf_put_message(&w->scope, OTLP_GROUP_SOURCE, &w->profile);
    while (row < end && row->resource == first->resource)
        row = put_profile(w, row, false);
    if (w->needs_counts)
        put_profile(w, first, true);
    protobuf_put_bytes(&w->resource, OTLP_GROUP_SOURCE,
                       strings_get(&w->resources, first->resource));
    protobuf_put_message(&w->resource, OTLP_GROUP_MEMBERS, &w->scope);
    protobuf_put_message(&w->data, OTLP_DATA_RESOURCES, &w->resource);
    return row;
}

bool otlp_write(const struct write_request *request, struct output *out, whet_error *err)
{
    const struct selection *selection = request->selection;
    struct writer w = {.selection = selection, .has_types = pprof_keeps_types(selection)};
    bool ok =
        otlp_tables_open(&w.tables, selection, err) && make_rows(&w, err) && link_moments(&w, err);
    if (ok) {
        find_time(&w);
        for (size_t at = 0; at < w.rows.count;)
            at = (size_t)(put_resource(&w, &w.rows.data[at]) - w.rows.data);
        protobuf_put_message(&w.data, OTLP_DATA_DICTIONARY, &w.tables.common.whole);
        ok = pprof_tables_check(&w.tables.common) && (!w.data.failed || error_no_memory(err));
    }
    if (ok)
        output_bytes(out, (whet_bytes){w.data.bytes.data, w.data.bytes.count});
    struct protobuf *all[] = {&w.data, &w.resource, &w.scope, &w.profile, &w.sample, &w.numbers};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        vec_free(&all[i]->bytes);
    otlp_tables_free(&w.tables);
    strings_free(&w.resources);
    vec_free(&w.rows);
    timeline_free(&w.timeline);
    free(w.first_moments);
    free(w.next_moments);
    return ok;
}
