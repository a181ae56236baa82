/* SPDX-License-Identifier: MIT
 * Writes what the chosen samples use, each thing when it is first needed, since the fields of a
 * protocol buffer may come in any order. The numbers are those of pprof's proto/profile.proto. */
#include <libdeflate.h>

#include "profile/frame.h"
#include "profile/pprof.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD,

    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,

    /* Each file is given addresses of its own, this far apart, since loads of it are merged. */
    FILE_ADDRESS_BITS = 36,
    COMPRESSION_LEVEL = 4,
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
    bool ok;
    whet_error *err;
};

static void put_varint(struct writer *w, byte_buffer *to, uint64_t value)
{
    if (!(w->ok = w->ok && vec_reserve(to, 10, w->err)))
        return;
    for (; value >= 0x80; value >>= 7)
        to->data[to->count++] = (uint8_t)(value | 0x80);
    to->data[to->count++] = (uint8_t)value;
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
        put_bytes(w, &w->whole, PROFILE_STRING, text);
    put_number(w, to, field, id);
}

static uint64_t mapping_start(const struct writer *w, uint32_t mapping)
{
    bool is_file = w->profile->mappings.data[mapping].kind == PROFILE_FILE;
    return is_file ? (uint64_t)w->mapping_ids[mapping] << FILE_ADDRESS_BITS : 0;
}

static uint32_t mapping_id(struct writer *w, uint32_t index)
{
    enum {
        ID = 1,
        START,
        LIMIT,
        PATH = 5,
        BUILD_ID,
        HAS_FUNCTIONS,
        HAS_INLINE_FRAMES = 10
    };
    const struct profile_mapping *mapping = &w->profile->mappings.data[index];
    if (index == 0 || w->mapping_ids[index])
        return w->mapping_ids[index];
    put_number(w, &w->leaf, ID, w->mapping_ids[index] = ++w->mapping_count);
    uint64_t start = mapping_start(w, index);
    put_number(w, &w->leaf, START, start);
    put_number(w, &w->leaf, LIMIT, start ? start + (UINT64_C(1) << FILE_ADDRESS_BITS) : UINT64_MAX);
    put_string(w, &w->leaf, PATH, profile_string(w->profile, mapping->path));
    whet_bytes id = build_id_bytes(&mapping->build_id);
    if (!build_id_is_of_contents(id))
        put_string(w, &w->leaf, BUILD_ID, bytes_of(build_id_format(id).digits));
    for (unsigned field = HAS_FUNCTIONS; field <= HAS_INLINE_FRAMES; field++)
        put_number(w, &w->leaf, field, true);
    put_message(w, &w->whole, PROFILE_MAPPING, &w->leaf);
    return w->mapping_count;
}

static uint32_t function_id(struct writer *w, const struct profile_frame *frame, whet_bytes name)
{
    enum {
        ID = 1,
        NAME,
        SYSTEM_NAME,
        FILE_NAME,
        START_LINE
    };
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
    put_number(w, &w->leaf, ID, id);
    put_string(w, &w->leaf, NAME, name);
    put_string(w, &w->leaf, SYSTEM_NAME, profile_string(w->profile, function->system_name));
    put_string(w, &w->leaf, FILE_NAME, profile_string(w->profile, key.file));
    put_number(w, &w->leaf, START_LINE, function->start_line);
    put_message(w, &w->whole, PROFILE_FUNCTION, &w->leaf);
    return id;
}

static uint32_t location_id(struct writer *w, uint32_t index)
{
    enum {
        ID = 1,
        MAPPING,
        ADDRESS,
        LINES
    };
    enum {
        FUNCTION = 1,
        LINE,
        COLUMN
    };
    const struct profile_location *location = &w->profile->locations.data[index];
    if (w->location_ids[index])
        return w->location_ids[index];
    put_number(w, &w->location, ID, w->location_ids[index] = ++w->location_count);
    put_number(w, &w->location, MAPPING, mapping_id(w, location->mapping));
    if (location->address)
        put_number(w, &w->location, ADDRESS,
                   mapping_start(w, location->mapping) + location->address);
    for (uint32_t depth = 0; depth < location->frame_count; depth++) {
        const struct profile_frame *frame = &w->profile->frames.data[location->first_frame + depth];
        put_number(w, &w->inner, FUNCTION,
                   function_id(w, frame, frame_at(w->profile, location, depth).name));
        put_number(w, &w->inner, LINE, frame->line);
        put_number(w, &w->inner, COLUMN, frame->column);
        put_message(w, &w->location, LINES, &w->inner);
    }
    put_message(w, &w->whole, PROFILE_LOCATION, &w->location);
    return w->location_count;
}

static void put_label(struct writer *w, const char *key, uint32_t text, uint32_t number)
{
    enum {
        LABELS = 3,
        KEY = 1,
        TEXT = 2,
        NUMBER = 3
    };
    if (!text && !number)
        return;
    put_string(w, &w->inner, KEY, bytes_of(key));
    put_string(w, &w->inner, TEXT, profile_string(w->profile, text));
    put_number(w, &w->inner, NUMBER, number);
    put_message(w, &w->sample, LABELS, &w->inner);
}

static void put_sample(struct writer *w, const struct profile_sample *sample, bool has_count)
{
    enum {
        LOCATIONS = 1,
        VALUES
    };
    const struct profile_stack *stacks = w->profile->stacks.data;
    for (uint32_t at = sample->stack; at; at = stacks[at].caller)
        location_id(w, stacks[at].location);
    for (uint32_t at = sample->stack; at; at = stacks[at].caller)
        put_varint(w, &w->inner, w->location_ids[stacks[at].location]);
    put_message(w, &w->sample, LOCATIONS, &w->inner);
    if (has_count)
        put_varint(w, &w->inner, sample->count);
    put_varint(w, &w->inner, sample->weight);
    put_message(w, &w->sample, VALUES, &w->inner);
    const struct profile_labels *labels = &w->profile->labels.data[sample->labels];
    put_label(w, "process", labels->process, 0);
    put_label(w, "thread", labels->thread, 0);
    put_label(w, "pid", 0, labels->pid == UINT32_MAX ? 0 : labels->pid);
    put_label(w, "tid", 0, labels->tid == UINT32_MAX ? 0 : labels->tid);
    put_message(w, &w->whole, PROFILE_SAMPLE, &w->sample);
}

static void put_value_type(struct writer *w, unsigned field, whet_bytes type, whet_bytes unit)
{
    enum {
        TYPE = 1,
        UNIT
    };
    put_string(w, &w->leaf, TYPE, type);
    put_string(w, &w->leaf, UNIT, unit);
    put_message(w, &w->whole, field, &w->leaf);
}

/* Go's compiler looks for "samples" or "cpu". Returns whether weights are more than counts. */
static bool put_value_types(struct writer *w, const struct selection *selection)
{
    put_value_type(w, PROFILE_SAMPLE_TYPE, bytes_of("samples"), bytes_of("count"));
    if (bytes_is(selection->unit, "samples"))
        return false;
    const struct profile_event *event = selection->event;
    whet_bytes type = profile_string(w->profile, event->group ? event->group : event->name);
    if (bytes_is(selection->unit, "nanoseconds") && !event->group)
        type = bytes_of("cpu");
    whet_bytes unit = bytes_is(selection->unit, "events") ? bytes_of("count") : selection->unit;
    put_value_type(w, PROFILE_SAMPLE_TYPE, type, unit);
    put_value_type(w, PROFILE_PERIOD_TYPE, type, unit);
    put_number(w, &w->whole, PROFILE_PERIOD,
               selection->total.weight / MAX(selection->total.samples, 1U));
    return true;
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

static bool write_gzipped(const byte_buffer *plain, struct output *out, whet_error *err)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!compressor)
        return error_no_memory(err);
    size_t room = libdeflate_gzip_compress_bound(compressor, plain->count);
    AUTO_FREE uint8_t *packed = heap_new(uint8_t, room, err);
    if (packed)
        output_bytes(out,
                     (whet_bytes){packed, libdeflate_gzip_compress(compressor, plain->data,
                                                                   plain->count, packed, room)});
    libdeflate_free_compressor(compressor);
    return packed != NULL;
}

bool pprof_write(const struct selection *selection, struct output *out, whet_error *err)
{
    const struct profile *profile = selection->profile;
    if (selection->total.weight > INT64_MAX || selection->total.samples > INT64_MAX)
        return error_set(err, WHET_OVER_LIMIT, "the weights add up to more than pprof's 63 bits");
    AUTO_FREE uint32_t *mapping_ids = heap_new(uint32_t, profile->mappings.count, err);
    AUTO_FREE uint32_t *location_ids = heap_new(uint32_t, profile->locations.count, err);
    if (!mapping_ids || !location_ids)
        return false;
    struct writer w = {profile, .mapping_ids = mapping_ids, .location_ids = location_ids,
                       .ok = true, .err = err};
    put_bytes(&w, &w.whole, PROFILE_STRING, bytes_of(""));
    bool has_count = put_value_types(&w, selection);
    put_main_mapping(&w, selection);
    for (size_t i = 0; w.ok && i < selection->samples.count; i++)
        put_sample(&w, &selection->samples.data[i], has_count);
    bool ok = w.ok && write_gzipped(&w.whole, out, err);
    byte_buffer *buffers[] = {&w.whole, &w.sample, &w.location, &w.inner, &w.leaf};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        vec_free(buffers[i]);
    strings_free(&w.strings);
    vec_free(&w.functions);
    table_free(&w.function_index);
    return ok;
}
