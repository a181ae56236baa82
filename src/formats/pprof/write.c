/* SPDX-License-Identifier: MIT
 * Writes pprof's profile.proto. Fields may come in any order, so each string, mapping, function and
 * location is written when a chosen sample first needs it. */
#include <stdio.h>

#include "base/gzip.h"
#include "base/protobuf.h"
#include "base/sort.h"
#include "formats/pprof/pprof.h"

enum {
    /* All loads of a file are one mapping, so each file gets a made-up range of this size. */
    FILE_ADDRESS_BITS = 36,
};

/* Any failure fills `err` or fails a message, and is noticed at the end. */
struct writer {
    const struct profile *profile;
    struct profile_recording inputs; /* What the pprof inputs say, merged; zeroed without any. */
    /* The messages being written, by how they nest. `ids` is a sample's packed locations. */
    struct protobuf whole, sample, location, inner, leaf, ids;
    struct strings strings;
    VEC(uint64_t) functions; /* A function and a file: in pprof, a frame has no file of its own. */
    struct table function_index;
    uint32_t *mapping_ids, *location_ids; /* By index in the profile; 0 until it is written. */
    uint32_t mapping_count, location_count;
    uint32_t *event_types; /* For each event, its sample type from 1. 0 stands for type 1. */
    uint32_t types;        /* How many sample types are weights. */
    bool has_counts;       /* A type "samples" comes before the weights. */
    bool ok;
    whet_error *err;
};

static void put_string(struct writer *w, struct protobuf *to, unsigned field, whet_bytes text)
{
    size_t known = strings_count(&w->strings);
    uint32_t id = 0;
    w->ok = w->ok && strings_intern(&w->strings, text, &id, w->err);
    if (id >= known)
        protobuf_put_bytes(&w->whole, PPROF_STRING, text);
    protobuf_put_number(to, field, id);
}

static uint64_t mapping_start(const struct writer *w, uint32_t mapping)
{
    bool is_file = w->profile->mappings.data[mapping].kind == PROFILE_FILE;
    return is_file ? (uint64_t)w->mapping_ids[mapping] << FILE_ADDRESS_BITS : 0;
}

static uint32_t mapping_id(struct writer *w, uint32_t index)
{
    const struct profile_mapping *mapping = &w->profile->mappings.data[index];
    if (index == 0 || w->mapping_ids[index])
        return w->mapping_ids[index];
    protobuf_put_number(&w->leaf, MAPPING_ID, w->mapping_ids[index] = ++w->mapping_count);
    uint64_t start = mapping_start(w, index);
    protobuf_put_number(&w->leaf, MAPPING_START, start);
    protobuf_put_number(&w->leaf, MAPPING_LIMIT,
                        start ? start + (UINT64_C(1) << FILE_ADDRESS_BITS) : UINT64_MAX);
    put_string(w, &w->leaf, MAPPING_PATH, profile_string(w->profile, mapping->path));
    whet_bytes id = build_id_bytes(&mapping->build_id);
    if (mapping->other_id)
        put_string(w, &w->leaf, MAPPING_BUILD_ID, profile_string(w->profile, mapping->other_id));
    else if (!build_id_is_of_contents(id))
        put_string(w, &w->leaf, MAPPING_BUILD_ID, bytes_of(build_id_format(id).digits));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        protobuf_put_number(&w->leaf, field, true);
    protobuf_put_message(&w->whole, PPROF_MAPPING, &w->leaf);
    return w->mapping_count;
}

static uint32_t function_id(struct writer *w, const struct profile_frame *frame, whet_bytes name)
{
    uint64_t key = (uint64_t)frame->function << 32 | frame->file;
    uint32_t id = 0, hash = hash_pair(key, 0);
    for (struct table_probe p = table_find(&w->function_index, hash); table_next(&p, &id);)
        if (w->functions.data[id] == key)
            return id + 1;
    w->ok = w->ok && table_append(&w->function_index, hash, &w->functions, &id, w->err, key);
    const struct profile_function *function = &w->profile->functions.data[frame->function];
    protobuf_put_number(&w->leaf, FUNCTION_ID, id + 1);
    /* The reader calls a nameless function "[unknown]", so it goes back out without a name. */
    if (!w->inputs.format || !bytes_is(name, PROFILE_UNKNOWN)) {
        put_string(w, &w->leaf, FUNCTION_NAME, name);
        put_string(w, &w->leaf, FUNCTION_SYSTEM_NAME,
                   profile_string(w->profile, function->system_name));
    }
    put_string(w, &w->leaf, FUNCTION_FILE, profile_string(w->profile, frame->file));
    protobuf_put_number(&w->leaf, FUNCTION_START_LINE, function->start_line);
    protobuf_put_message(&w->whole, PPROF_FUNCTION, &w->leaf);
    return id + 1;
}

static uint32_t location_id(struct writer *w, uint32_t index)
{
    const struct profile_location *location = &w->profile->locations.data[index];
    if (w->location_ids[index])
        return w->location_ids[index];
    protobuf_put_number(&w->location, LOCATION_ID, w->location_ids[index] = ++w->location_count);
    protobuf_put_number(&w->location, LOCATION_MAPPING, mapping_id(w, location->mapping));
    if (location->address)
        protobuf_put_number(&w->location, LOCATION_ADDRESS,
                            mapping_start(w, location->mapping) + location->address);
    for (uint32_t depth = 0; depth < location->frame_count; depth++) {
        const struct profile_frame *frame = &w->profile->frames.data[location->first_frame + depth];
        protobuf_put_number(&w->inner, LINE_FUNCTION,
                            function_id(w, frame, frame_at(w->profile, location, depth).name));
        protobuf_put_number(&w->inner, LINE_NUMBER, frame->line);
        protobuf_put_number(&w->inner, LINE_COLUMN, frame->column);
        protobuf_put_message(&w->location, LOCATION_LINE, &w->inner);
    }
    protobuf_put_message(&w->whole, PPROF_LOCATION, &w->location);
    return w->location_count;
}

static void put_labels(struct writer *w, const struct profile_sample *sample)
{
    const struct profile *profile = w->profile;
    struct profile_label_set set = profile->label_sets.data[sample->labels];
    for (uint32_t i = 0; i < set.count; i++) {
        const struct profile_label *label = &profile->all_labels.data[set.first + i];
        /* The kernel gives an exiting thread the id -1. */
        if (label->number == UINT32_MAX && !profile->events.data[sample->event].is_pprof_type)
            continue;
        put_string(w, &w->inner, LABEL_KEY, profile_string(profile, label->key));
        put_string(w, &w->inner, LABEL_TEXT, profile_string(profile, label->text));
        protobuf_put_number(&w->inner, LABEL_NUMBER, label->number);
        put_string(w, &w->inner, LABEL_UNIT, profile_string(profile, label->unit));
        protobuf_put_message(&w->sample, SAMPLE_LABEL, &w->inner);
    }
}

static void put_sample(struct writer *w, const struct profile_sample *sample,
                       const uint64_t *values)
{
    const struct profile_stack *stacks = w->profile->stacks.data;
    for (uint32_t at = sample->stack; at; at = stacks[at].caller) {
        uint32_t id = w->location_ids[stacks[at].location];
        protobuf_put_varint(&w->ids, likely(id) ? id : location_id(w, stacks[at].location));
    }
    protobuf_put_message(&w->sample, SAMPLE_LOCATIONS, &w->ids);
    for (size_t i = !w->has_counts; i <= w->types; i++)
        protobuf_put_varint(&w->inner, values[i]);
    protobuf_put_message(&w->sample, SAMPLE_VALUES, &w->inner);
    put_labels(w, sample);
    protobuf_put_message(&w->whole, PPROF_SAMPLE, &w->sample);
}

/* Samples with the same stack and labels become one, with the count and then each type's weight. */
static void put_samples(struct writer *w, const struct selection *selection)
{
    size_t count = selection->samples.count;
    struct keyed {
        uint64_t key;
        const struct profile_sample *sample;
    };
    AUTO_FREE struct keyed *order = heap_new(struct keyed, count, w->err);
    AUTO_FREE uint64_t *values = heap_new(uint64_t, w->types + 2, w->err);
    for (size_t i = 0; order && i < count; i++) {
        const struct profile_sample *sample = &selection->samples.data[i];
        order[i] =
            (struct keyed){.key = (uint64_t)sample->stack << 32 | sample->labels, .sample = sample};
    }
    if (!order || !values || !sort_by_key(order, count, sizeof *order, w->err)) {
        w->ok = false;
        return;
    }
    for (size_t i = 0; w->ok && i < count; i++) {
        const struct profile_sample *sample = order[i].sample;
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
    bool is_count = unit.kind == UNIT_EVENTS || unit.kind == UNIT_SAMPLES;
    put_string(w, &w->leaf, VALUE_TYPE, type);
    put_string(w, &w->leaf, VALUE_UNIT, is_count ? bytes_of("count") : unit.name);
    protobuf_put_message(&w->whole, field, &w->leaf);
}

/* Writes the types "samples" and, unless samples are the unit, the weight. Go's compiler looks for
 * "samples" or "cpu". */
static void put_own_types(struct writer *w, const struct selection *selection)
{
    char unit[sizeof PPROF_FRACTION_UNIT "255"] = "count";
    if (selection->form.decimals)
        snprintf(unit, sizeof unit, PPROF_FRACTION_UNIT "%u", selection->form.decimals);
    bool is_counts = selection->unit.kind == UNIT_SAMPLES;
    w->has_counts = is_counts || selection->has_counts;
    if (w->has_counts)
        put_value_type(w, PPROF_SAMPLE_TYPE, bytes_of("samples"),
                       weight_unit_named(bytes_of(unit)));
    if (is_counts)
        return;
    w->types = 1;
    const struct profile_event *event = selection->event;
    whet_bytes type = profile_string(w->profile, event->group ? event->group : event->name);
    if (event->kind == PROFILE_EVENT_CPU && event->unit.kind == UNIT_NANOSECONDS && !event->group)
        type = bytes_of("cpu");
    put_value_type(w, PPROF_SAMPLE_TYPE, type, selection->unit);
    if (!w->has_counts)
        return;
    put_value_type(w, PPROF_PERIOD_TYPE, type, selection->unit);
    protobuf_put_number(&w->whole, PPROF_PERIOD,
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
        put_string(w, &w->whole, PPROF_DEFAULT_TYPE,
                   profile_string(profile, selection->event->name));
    put_value_type(w, PPROF_PERIOD_TYPE, profile_string(profile, inputs->period_event),
                   inputs->period_unit);
    protobuf_put_number(&w->whole, PPROF_PERIOD, inputs->period);
    protobuf_put_number(&w->whole, PPROF_TIME, inputs->start);
    protobuf_put_number(&w->whole, PPROF_DURATION, MIN(inputs->duration, (uint64_t)INT64_MAX));
    for (size_t i = 0; i < profile->comments.count; i++)
        put_string(w, &w->whole, PPROF_COMMENT, profile_string(profile, profile->comments.data[i]));
    mapping_id(w, inputs->program);
}

/* pprof takes the first mapping for the program's. Ours is the file that most stacks start in. */
static void put_main_mapping(struct writer *w, const struct selection *selection)
{
    const struct profile *profile = w->profile;
    AUTO_FREE uint32_t *roots = heap_new(uint32_t, profile->stacks.count, w->err);
    AUTO_FREE uint64_t *weights = heap_new(uint64_t, profile->mappings.count, w->err);
    if (!roots || !weights) {
        w->ok = false;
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
    mapping_id(w, best);
}

bool pprof_write(const struct write_request *request, struct output *out, whet_error *err)
{
    const struct selection *selection = request->selection;
    const struct profile *profile = selection->profile;
    if (selection->total.weight > INT64_MAX || selection->total.samples > INT64_MAX)
        return error_set(err, WHET_OVER_LIMIT, "the weights add up to more than pprof's 63 bits");
    CLEANUP(arena_free) struct arena arena = {0};
    struct writer w = {.profile = profile,
                       .inputs = profile_merge_recordings(profile, pprof_format.name),
                       .mapping_ids = arena_new(&arena, uint32_t, profile->mappings.count, err),
                       .location_ids = arena_new(&arena, uint32_t, profile->locations.count, err),
                       .event_types = arena_new(&arena, uint32_t, profile->events.count, err),
                       .ok = true,
                       .err = err};
    if (!w.mapping_ids || !w.location_ids || !w.event_types)
        return false;
    protobuf_put_bytes(&w.whole, PPROF_STRING, bytes_of(""));
    if (selection->event->is_pprof_type && !selection->form.decimals &&
        weight_units_equal(selection->unit, selection->event->unit)) {
        put_input_types(&w, selection);
    } else {
        put_own_types(&w, selection);
        put_main_mapping(&w, selection);
    }
    put_samples(&w, selection);
    AUTO_FREE byte_buffer packed = {0};
    bool ok = w.ok && (!w.whole.failed || error_no_memory(err)) &&
              gzip_append(&packed, &w.whole.bytes, err);
    output_bytes(out, (whet_bytes){packed.data, packed.count});
    struct protobuf *messages[] = {&w.whole, &w.sample, &w.location, &w.inner, &w.leaf, &w.ids};
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        vec_free(&messages[i]->bytes);
    strings_free(&w.strings);
    vec_free(&w.functions);
    table_free(&w.function_index);
    return ok;
}
