/* SPDX-License-Identifier: MIT
 * Writes what the chosen samples use, each thing when it is first needed, since the fields of a
 * protocol buffer may come in any order. */
#include <stdio.h>

#include "base/gzip.h"
#include "base/sort.h"
#include "formats/pprof/fields.h"
#include "formats/pprof/pprof.h"
#include "profile/frame.h"

enum {
    /* Each file is given addresses of its own, this far apart, since loads of it are merged. */
    FILE_ADDRESS_BITS = 36,
};

/* pprof's functions have a file, which ours leave to each frame. */
struct function_key {
    uint32_t function, file;
};

/* The first failure sticks in `ok`, and later steps do nothing. */
struct writer {
    const struct profile *profile;
    byte_buffer whole, sample, location, inner, leaf; /* Messages, by how they nest. */
    struct strings strings;
    VEC(struct function_key) functions;
    struct table function_index;
    uint32_t *mapping_ids, *location_ids;
    uint32_t mapping_count, location_count;
    uint32_t *event_types, types; /* Of weights, from 1. An event without one is of the first. */
    byte_buffer ids;              /* Of a sample's locations. */
    bool has_counts;
    bool ok;
    whet_error *err;
};

static ALWAYS_INLINE void put_varint(struct writer *w, byte_buffer *to, uint64_t value)
{
    w->ok = w->ok && vec_reserve(to, ULEB_MAX_SIZE, w->err);
    if (w->ok)
        to->count += uleb_store(to->data + to->count, value);
}

static void put_number(struct writer *w, byte_buffer *to, unsigned field, uint64_t value)
{
    if (value) {
        put_varint(w, to, field << 3 | WIRE_NUMBER);
        put_varint(w, to, value);
    }
}

static void put_bytes(struct writer *w, byte_buffer *to, unsigned field, whet_bytes bytes)
{
    put_varint(w, to, field << 3 | WIRE_BYTES);
    put_varint(w, to, bytes.size);
    w->ok = w->ok && buffer_append(to, bytes.data, bytes.size, w->err);
}

/* Empties `message`. */
static void put_message(struct writer *w, byte_buffer *to, unsigned field, byte_buffer *message)
{
    put_bytes(w, to, field, (whet_bytes){message->data, message->count});
    message->count = 0;
}

static void put_string(struct writer *w, byte_buffer *to, unsigned field, whet_bytes text)
{
    size_t known = strings_count(&w->strings);
    uint32_t id = 0;
    w->ok = w->ok && strings_intern(&w->strings, text, &id, w->err);
    if (id >= known)
        put_bytes(w, &w->whole, PPROF_STRING, text);
    put_number(w, to, field, id);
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
    put_number(w, &w->leaf, MAPPING_ID, w->mapping_ids[index] = ++w->mapping_count);
    uint64_t start = mapping_start(w, index);
    put_number(w, &w->leaf, MAPPING_START, start);
    put_number(w, &w->leaf, MAPPING_LIMIT,
               start ? start + (UINT64_C(1) << FILE_ADDRESS_BITS) : UINT64_MAX);
    put_string(w, &w->leaf, MAPPING_PATH, profile_string(w->profile, mapping->path));
    whet_bytes id = build_id_bytes(&mapping->build_id);
    if (mapping->other_id)
        put_string(w, &w->leaf, MAPPING_BUILD_ID, profile_string(w->profile, mapping->other_id));
    else if (!build_id_is_of_contents(id))
        put_string(w, &w->leaf, MAPPING_BUILD_ID, bytes_of(build_id_format(id).digits));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(w, &w->leaf, field, true);
    put_message(w, &w->whole, PPROF_MAPPING, &w->leaf);
    return w->mapping_count;
}

static uint32_t function_id(struct writer *w, const struct profile_frame *frame, whet_bytes name)
{
    struct function_key key = {frame->function, frame->file};
    uint32_t hash = hash_pair(key.function, key.file);
    struct table_probe probe = table_find(&w->function_index, hash);
    for (uint32_t id; table_next(&probe, &id);)
        if (memcmp(&w->functions.data[id], &key, sizeof key) == 0)
            return id + 1;
    uint32_t id = (uint32_t)w->functions.count + 1;
    w->ok = w->ok && vec_push(&w->functions, w->err, key) &&
            table_add(&w->function_index, hash, id - 1, w->err);
    const struct profile_function *function = &w->profile->functions.data[key.function];
    put_number(w, &w->leaf, FUNCTION_ID, id);
    if (!w->profile->origin.is_pprof || !bytes_is(name, PROFILE_UNKNOWN)) {
        put_string(w, &w->leaf, FUNCTION_NAME, name);
        put_string(w, &w->leaf, FUNCTION_SYSTEM_NAME,
                   profile_string(w->profile, function->system_name));
    }
    put_string(w, &w->leaf, FUNCTION_FILE, profile_string(w->profile, key.file));
    put_number(w, &w->leaf, FUNCTION_START_LINE, function->start_line);
    put_message(w, &w->whole, PPROF_FUNCTION, &w->leaf);
    return id;
}

static uint32_t location_id(struct writer *w, uint32_t index)
{
    const struct profile_location *location = &w->profile->locations.data[index];
    if (w->location_ids[index])
        return w->location_ids[index];
    put_number(w, &w->location, LOCATION_ID, w->location_ids[index] = ++w->location_count);
    put_number(w, &w->location, LOCATION_MAPPING, mapping_id(w, location->mapping));
    if (location->address)
        put_number(w, &w->location, LOCATION_ADDRESS,
                   mapping_start(w, location->mapping) + location->address);
    for (uint32_t depth = 0; depth < location->frame_count; depth++) {
        const struct profile_frame *frame = &w->profile->frames.data[location->first_frame + depth];
        put_number(w, &w->inner, LINE_FUNCTION,
                   function_id(w, frame, frame_at(w->profile, location, depth).name));
        put_number(w, &w->inner, LINE_NUMBER, frame->line);
        put_number(w, &w->inner, LINE_COLUMN, frame->column);
        put_message(w, &w->location, LOCATION_LINE, &w->inner);
    }
    put_message(w, &w->whole, PPROF_LOCATION, &w->location);
    return w->location_count;
}

static void put_label(struct writer *w, whet_bytes key, struct profile_other_label label)
{
    put_string(w, &w->inner, LABEL_KEY, key);
    put_string(w, &w->inner, LABEL_TEXT, profile_string(w->profile, label.text));
    put_number(w, &w->inner, LABEL_NUMBER, label.number);
    put_string(w, &w->inner, LABEL_UNIT, profile_string(w->profile, label.unit));
    put_message(w, &w->sample, SAMPLE_LABEL, &w->inner);
}

static void put_labels(struct writer *w, const struct profile_labels *labels)
{
    static const char *const keys[] = {"process", "thread", "pid", "tid"};
    const struct profile_other_label own[] = {{.text = labels->process},
                                              {.text = labels->thread},
                                              {.number = labels->pid},
                                              {.number = labels->tid}};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (own[i].text || (own[i].number && own[i].number != UINT32_MAX))
            put_label(w, bytes_of(keys[i]), own[i]);
    whet_bytes others = profile_string(w->profile, labels->others);
    for (struct profile_other_label label; others.size; others = bytes_from(others, sizeof label)) {
        memcpy(&label, others.data, sizeof label);
        put_label(w, profile_string(w->profile, label.key), label);
    }
}

static void put_sample(struct writer *w, const struct profile_sample *sample,
                       const uint64_t *values)
{
    const struct profile_stack *stacks = w->profile->stacks.data;
    for (uint32_t at = sample->stack; at; at = stacks[at].caller) {
        uint32_t id = w->location_ids[stacks[at].location];
        put_varint(w, &w->ids, likely(id) ? id : location_id(w, stacks[at].location));
    }
    put_message(w, &w->sample, SAMPLE_LOCATIONS, &w->ids);
    for (size_t i = !w->has_counts; i <= w->types; i++)
        put_varint(w, &w->inner, values[i]);
    put_message(w, &w->sample, SAMPLE_VALUES, &w->inner);
    put_labels(w, &w->profile->labels.data[sample->labels]);
    put_message(w, &w->whole, PPROF_SAMPLE, &w->sample);
}

/* Those with one stack and labels become one, with the count and then each type's weight. */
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
        order[i] = (struct keyed){(uint64_t)sample->stack << 32 | sample->labels, sample};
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
        values[0] += !w->types ? weight : type == 1 ? samples : 0;
        values[type] += weight;
        if (i + 1 == count || order[i + 1].key != order[i].key) {
            put_sample(w, sample, values);
            memset(values, 0, (w->types + 2) * sizeof *values);
        }
    }
}

static void put_value_type(struct writer *w, unsigned field, whet_bytes type, whet_bytes unit)
{
    put_string(w, &w->leaf, VALUE_TYPE, type);
    put_string(w, &w->leaf, VALUE_UNIT,
               bytes_is(unit, "events") || bytes_is(unit, "samples") ? bytes_of("count") : unit);
    put_message(w, &w->whole, field, &w->leaf);
}

/* Go's compiler looks for "samples" or "cpu". */
static void put_own_types(struct writer *w, const struct selection *selection)
{
    char unit[sizeof PPROF_FRACTION_UNIT "255"] = "count";
    if (selection->form.decimals)
        snprintf(unit, sizeof unit, PPROF_FRACTION_UNIT "%u", selection->form.decimals);
    bool is_counts = bytes_is(selection->unit, "samples");
    w->has_counts = is_counts || selection->has_counts;
    if (w->has_counts)
        put_value_type(w, PPROF_SAMPLE_TYPE, bytes_of("samples"), bytes_of(unit));
    if (is_counts)
        return;
    w->types = 1;
    const struct profile_event *event = selection->event;
    whet_bytes type = profile_string(w->profile, event->group ? event->group : event->name);
    if (bytes_is(selection->unit, "nanoseconds") && !event->group)
        type = bytes_of("cpu");
    put_value_type(w, PPROF_SAMPLE_TYPE, type, selection->unit);
    if (!w->has_counts)
        return;
    put_value_type(w, PPROF_PERIOD_TYPE, type, selection->unit);
    put_number(w, &w->whole, PPROF_PERIOD,
               selection->total.weight / MAX(selection->total.samples, 1U));
}

static void put_origin(struct writer *w, const struct selection *selection)
{
    const struct profile *profile = w->profile;
    const struct profile_origin *o = &profile->origin;
    w->has_counts = o->has_counts;
    if (o->has_counts)
        put_value_type(w, PPROF_SAMPLE_TYPE, bytes_of("samples"), bytes_of("samples"));
    const struct profile_event *last = NULL;
    for (size_t i = 0; i < profile->events.count; i++) {
        if (!selection->is_shown[i])
            continue;
        last = &profile->events.data[i];
        w->event_types[i] = ++w->types;
        put_value_type(w, PPROF_SAMPLE_TYPE, profile_string(profile, last->name),
                       profile_string(profile, last->unit));
    }
    if (last != selection->event)
        put_string(w, &w->whole, PPROF_DEFAULT_TYPE,
                   profile_string(profile, selection->event->name));
    put_value_type(w, PPROF_PERIOD_TYPE, profile_string(profile, o->period_type),
                   profile_string(profile, o->period_unit));
    put_number(w, &w->whole, PPROF_PERIOD, o->period);
    put_number(w, &w->whole, PPROF_TIME, o->time);
    put_number(w, &w->whole, PPROF_DURATION, o->duration);
    for (size_t i = 0; i < o->comments.count; i++)
        put_string(w, &w->whole, PPROF_COMMENT, profile_string(profile, o->comments.data[i]));
    mapping_id(w, o->main_mapping);
}

/* pprof takes the first mapping for the program's. That is the file which most stacks start in. */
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

bool pprof_write(const struct selection *selection, struct output *out, whet_error *err)
{
    const struct profile *profile = selection->profile;
    if (selection->total.weight > INT64_MAX || selection->total.samples > INT64_MAX)
        return error_set(err, WHET_OVER_LIMIT, "the weights add up to more than pprof's 63 bits");
    AUTO_FREE uint32_t *mapping_ids = heap_new(uint32_t, profile->mappings.count, err);
    AUTO_FREE uint32_t *location_ids = heap_new(uint32_t, profile->locations.count, err);
    AUTO_FREE uint32_t *event_types = heap_new(uint32_t, profile->events.count, err);
    if (!mapping_ids || !location_ids || !event_types)
        return false;
    struct writer w = {profile,
                       .mapping_ids = mapping_ids,
                       .location_ids = location_ids,
                       .event_types = event_types,
                       .ok = true,
                       .err = err};
    put_bytes(&w, &w.whole, PPROF_STRING, bytes_of(""));
    if (selection->event->is_pprof_type && !selection->form.decimals &&
        bytes_equal(selection->unit, profile_string(profile, selection->event->unit))) {
        put_origin(&w, selection);
    } else {
        put_own_types(&w, selection);
        put_main_mapping(&w, selection);
    }
    put_samples(&w, selection);
    byte_buffer packed = {0};
    bool ok = w.ok && gzip_append(&packed, &w.whole, err);
    output_bytes(out, (whet_bytes){packed.data, packed.count});
    byte_buffer *buffers[] = {&packed, &w.whole, &w.sample, &w.location, &w.inner, &w.leaf, &w.ids};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        vec_free(buffers[i]);
    strings_free(&w.strings);
    vec_free(&w.functions);
    table_free(&w.function_index);
    return ok;
}
