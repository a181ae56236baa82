/* SPDX-License-Identifier: MIT
 * Writes pprof's profile.proto. */
#include "base/gzip.h"
#include "base/sort.h"
#include "formats/pprof/tables.h"
#include "formats/pprof/types.h"

struct writer {
    struct pprof_tables tables; /* Its `whole` is the file. */
    const struct profile *profile;
    struct profile_recording inputs; /* What the pprof inputs say, merged; zeroed without any. */
    struct protobuf sample, inner;   /* The messages being written, by how they nest. */
    /* Sets of labels as they are written: each set twice, without and with lost ids. */
    struct protobuf labels;
    struct written_labels {
        size_t start, end; /* In `labels`. `end` is 0 until it is known. */
    } *label_sets;
    uint32_t *event_types; /* For each event, its sample type from 1. 0 stands for type 1. */
    uint32_t types;        /* How many sample types are weights. */
    bool has_counts;       /* A type "samples" comes before the weights. */
};

static void finish_mapping(struct pprof_tables *t, const struct profile_mapping *mapping,
                           struct protobuf *to)
{
    struct build_id_text room;
    pprof_put_string(t, to, MAPPING_BUILD_ID, pprof_build_id(t->profile, mapping, &room));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        protobuf_put_number(to, field, true);
}

static const struct pprof_dialect dialect = {
    .title = "pprof",
    .string_field = PPROF_STRING,
    .mapping_field = PPROF_MAPPING,
    .location_field = PPROF_LOCATION,
    .function_field = PPROF_FUNCTION,
    .finish_mapping = finish_mapping,
};

static void encode_labels(struct writer *w, struct profile_label_set set, bool keeps_lost_ids)
{
    const struct profile *profile = w->profile;
    for (uint32_t i = 0; i < set.count; i++) {
        const struct profile_label *label = &profile->all_labels.data[set.first + i];
        if (pprof_is_lost_id(label) && !keeps_lost_ids)
            continue;
        pprof_put_string(&w->tables, &w->inner, LABEL_KEY, profile_string(profile, label->key));
        pprof_put_string(&w->tables, &w->inner, LABEL_TEXT, profile_string(profile, label->text));
        protobuf_put_number(&w->inner, LABEL_NUMBER, label->number);
        pprof_put_string(&w->tables, &w->inner, LABEL_UNIT, profile_string(profile, label->unit));
        protobuf_put_message(&w->labels, SAMPLE_LABEL, &w->inner);
    }
}

static void put_labels(struct writer *w, const struct profile_sample *sample)
{
    bool keeps_lost_ids = w->profile->events.data[sample->event].is_pprof_type;
    struct written_labels *known = &w->label_sets[2 * (size_t)sample->labels + keeps_lost_ids];
    if (!known->end) {
        known->start = w->labels.bytes.count;
        encode_labels(w, w->profile->label_sets.data[sample->labels], keeps_lost_ids);
        known->end = w->labels.bytes.count;
    }
    w->sample.failed |=
        w->labels.failed || (known->start < known->end &&
                             !buffer_append(&w->sample.bytes, w->labels.bytes.data + known->start,
                                            known->end - known->start, w->tables.err));
}

static void put_sample(struct writer *w, const struct profile_sample *sample,
                       const uint64_t *values)
{
    pprof_put_stack(&w->tables, &w->sample, SAMPLE_LOCATIONS, sample->stack);
    for (size_t i = !w->has_counts; i <= w->types; i++)
        protobuf_put_varint(&w->inner, values[i]);
    protobuf_put_message(&w->sample, SAMPLE_VALUES, &w->inner);
    put_labels(w, sample);
    protobuf_put_message(&w->tables.whole, PPROF_SAMPLE, &w->sample);
}

/* Samples with the same stack and labels become one, with the count and then each type's weight. */
static void put_samples(struct writer *w, const struct selection *selection)
{
    size_t count = selection->samples.count;
    struct keyed {
        uint64_t key;
        const struct profile_sample *sample;
    };
    AUTO_FREE struct keyed *order = heap_new(struct keyed, count, w->tables.err);
    AUTO_FREE uint64_t *values = heap_new(uint64_t, w->types + 2, w->tables.err);
    for (size_t i = 0; order && i < count; i++) {
        const struct profile_sample *sample = &selection->samples.data[i];
        order[i] =
            (struct keyed){.key = (uint64_t)sample->stack << 32 | sample->labels, .sample = sample};
    }
    if (!order || !values || !sort_by_key(order, count, sizeof *order, w->tables.err)) {
        w->tables.ok = false;
        return;
    }
    for (size_t i = 0; w->tables.ok && i < count; i++) {
        const struct profile_sample *sample = order[i].sample;
        prefetch(order[MIN(i + PREFETCH_DISTANCE, count - 1)].sample);
        uint32_t type = MAX(w->event_types[sample->event], 1U);
        uint64_t weight = amount_of(sample).weight;
        uint64_t samples = sample->signs & PROFILE_NEGATIVE_COUNT ? -sample->count : sample->count;
        if (type == 1)
            values[0] += w->types ? samples : weight;
        values[type] += weight;
        if (i + 1 == count || order[i + 1].key != order[i].key) {
            put_sample(w, sample, values);
            memset(values, 0, (w->types + 2) * sizeof *values);
        }
    }
}

static void put_value_type(struct writer *w, unsigned field, whet_bytes type,
                           struct weight_unit unit)
{
    pprof_put_value_type(&w->tables, &w->tables.whole, field, type, unit);
}

/* Writes the types "samples" and, unless samples are the unit, the weight. Go's compiler looks for
 * "samples" or "cpu". */
static void put_own_types(struct writer *w, const struct selection *selection)
{
    struct pprof_unit_text unit = pprof_samples_unit(selection->form);
    bool is_counts = selection->unit.kind == UNIT_SAMPLES;
    w->has_counts = is_counts || selection->has_counts;
    if (w->has_counts)
        put_value_type(w, PPROF_SAMPLE_TYPE, bytes_of("samples"),
                       weight_unit_named(bytes_of(unit.text)));
    if (is_counts)
        return;
    w->types = 1;
    whet_bytes type = pprof_weight_type(selection);
    put_value_type(w, PPROF_SAMPLE_TYPE, type, selection->unit);
    if (!w->has_counts)
        return;
    put_value_type(w, PPROF_PERIOD_TYPE, type, selection->unit);
    protobuf_put_number(&w->tables.whole, PPROF_PERIOD,
                        selection->total.weight / MAX(selection->total.samples, 1U));
}

/* Writes the types, period, time and comments that the pprof inputs had. */
static void put_input_types(struct writer *w, const struct selection *selection)
{
    const struct profile *profile = w->profile;
    const struct profile_recording *inputs = &w->inputs;
    w->has_counts = inputs->has_counts;
    if (inputs->has_counts)
        put_value_type(w, PPROF_SAMPLE_TYPE, bytes_of("samples"), weight_unit_of(UNIT_SAMPLES));
    const struct profile_event *last = NULL;
    for (size_t i = 0; i < profile->events.count; i++) {
        if (!selection->is_shown[i])
            continue;
        last = &profile->events.data[i];
        w->event_types[i] = ++w->types;
        put_value_type(w, PPROF_SAMPLE_TYPE, profile_string(profile, last->name), last->unit);
    }
    if (last != selection->event)
        pprof_put_string(&w->tables, &w->tables.whole, PPROF_DEFAULT_TYPE,
                         profile_string(profile, selection->event->name));
    put_value_type(w, PPROF_PERIOD_TYPE, profile_string(profile, inputs->period_event),
                   inputs->period_unit);
    protobuf_put_number(&w->tables.whole, PPROF_PERIOD, inputs->period);
    protobuf_put_number(&w->tables.whole, PPROF_TIME, inputs->start);
    protobuf_put_number(&w->tables.whole, PPROF_DURATION,
                        MIN(inputs->duration, (uint64_t)INT64_MAX));
    for (size_t i = 0; i < profile->comments.count; i++)
        pprof_put_string(&w->tables, &w->tables.whole, PPROF_COMMENT,
                         profile_string(profile, profile->comments.data[i]));
    pprof_mapping_id(&w->tables, inputs->program);
}

/* pprof takes the first mapping for the program's. Ours is the file that most stacks start in. */
static void put_main_mapping(struct writer *w, const struct selection *selection)
{
    const struct profile *profile = w->profile;
    AUTO_FREE uint32_t *roots = heap_new(uint32_t, profile->stacks.count, w->tables.err);
    AUTO_FREE uint64_t *weights = heap_new(uint64_t, profile->mappings.count, w->tables.err);
    if (!roots || !weights) {
        w->tables.ok = false;
        return;
    }
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct profile_stack stack = profile->stacks.data[i];
        uint32_t own = profile->locations.data[stack.location].mapping;
        bool is_file = profile->mappings.data[own].kind == PROFILE_FILE;
        roots[i] = roots[stack.caller] || !is_file ? roots[stack.caller] : own;
    }
    uint32_t best = 0;
    for (size_t i = 0; i < selection->samples.count; i++) {
        uint32_t root = roots[selection->samples.data[i].stack];
        weights[root] += root ? selection->samples.data[i].weight : 0;
        best = weights[root] > weights[best] ? root : best;
    }
    pprof_mapping_id(&w->tables, best);
}

bool pprof_write(const struct write_request *request, struct output *out, whet_error *err)
{
    const struct selection *selection = request->selection;
    const struct profile *profile = selection->profile;
    AUTO_FREE uint32_t *event_types = heap_new(uint32_t, profile->events.count, err);
    AUTO_FREE struct written_labels *label_sets =
        heap_new(struct written_labels, 2 * profile->label_sets.count, err);
    struct writer w = {.profile = profile,
                       .label_sets = label_sets,
                       .inputs = profile_merge_recordings(profile, pprof_format.name),
                       .event_types = event_types};
    if (!event_types || !label_sets || !pprof_tables_open(&w.tables, &dialect, selection, err)) {
        pprof_tables_free(&w.tables);
        return false;
    }
    /* The reader calls a nameless function "[unknown]", so it goes back out without a name. */
    w.tables.omits_unknown = w.inputs.format;
    if (pprof_keeps_types(selection)) {
        put_input_types(&w, selection);
    } else {
        put_own_types(&w, selection);
        put_main_mapping(&w, selection);
    }
    put_samples(&w, selection);
    AUTO_FREE byte_buffer packed = {0};
    bool ok = pprof_tables_check(&w.tables) &&
              gzip_append(&packed, &w.tables.whole.bytes, GZIP_FASTEST, err);
    output_bytes(out, (whet_bytes){packed.data, packed.count});
    vec_free(&w.sample.bytes);
    vec_free(&w.inner.bytes);
    vec_free(&w.labels.bytes);
    pprof_tables_free(&w.tables);
    return ok;
}
