/* SPDX-License-Identifier: MIT
 * Writes strings, mappings, functions and locations, by pprof's field numbers or by OTLP's. */
#include "formats/pprof/tables.h"

#include "base/escape.h"

enum {
    /* All loads of a file are one mapping, so each file gets a made-up range of this size. */
    FILE_ADDRESS_BITS = 36,
};

bool pprof_tables_open(struct pprof_tables *t, const struct pprof_dialect *dialect,
                       const struct selection *selection, whet_error *err)
{
    const struct profile *profile = selection->profile;
    if (selection->total.weight > INT64_MAX || selection->total.samples > INT64_MAX)
        return error_set(err, WHET_OVER_LIMIT, "the weights add up to more than %s's 63 bits",
                         dialect->title);
    *t = (struct pprof_tables){.profile = profile, .dialect = dialect, .ok = true, .err = err};
    if (!(t->mapping_ids = heap_new(uint32_t, profile->mappings.count, err)) ||
        !(t->location_ids = heap_new(uint32_t, profile->locations.count, err)))
        return false;
    protobuf_put_bytes(&t->whole, dialect->string_field, bytes_of(""));
    return true;
}

bool pprof_tables_check(const struct pprof_tables *t)
{
    return t->ok && (!t->whole.failed || error_no_memory(t->err));
}

void pprof_tables_free(struct pprof_tables *t)
{
    struct protobuf *messages[] = {&t->whole, &t->ids, &t->location, &t->line, &t->leaf};
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        vec_free(&messages[i]->bytes);
    strings_free(&t->strings);
    vec_free(&t->valid_text);
    vec_free(&t->functions);
    table_free(&t->function_index);
    free(t->mapping_ids);
    free(t->location_ids);
}

whet_bytes pprof_valid_text(struct pprof_tables *t, whet_bytes text)
{
    if (!t->dialect->is_otlp || !text.size)
        return text;
    t->valid_text.count = 0;
    t->ok = t->ok && utf8_append_valid(&t->valid_text, text, t->err);
    return t->ok ? (whet_bytes){t->valid_text.data, t->valid_text.count} : text;
}

void pprof_put_string(struct pprof_tables *t, struct protobuf *to, unsigned field, whet_bytes text)
{
    size_t known = strings_count(&t->strings);
    uint32_t id = 0;
    t->ok = t->ok && strings_intern(&t->strings, text, &id, t->err);
    if (id >= known)
        protobuf_put_bytes(&t->whole, t->dialect->string_field, pprof_valid_text(t, text));
    protobuf_put_number(to, field, id);
}

void pprof_put_value_type(struct pprof_tables *t, struct protobuf *to, unsigned field,
                          whet_bytes type, struct weight_unit unit)
{
    bool is_count = unit.kind == UNIT_EVENTS || unit.kind == UNIT_SAMPLES;
    pprof_put_string(t, &t->leaf, VALUE_TYPE, type);
    pprof_put_string(t, &t->leaf, VALUE_UNIT, is_count ? bytes_of("count") : unit.name);
    protobuf_put_message(to, field, &t->leaf);
}

/* These two take pprof's number for a field of a mapping, a location or a function. */
static void put_number(const struct pprof_tables *t, struct protobuf *to, unsigned field,
                       uint64_t value)
{
    if (field != LOCATION_ID || !t->dialect->is_otlp)
        protobuf_put_number(to, field - t->dialect->is_otlp, value);
}

static void put_text(struct pprof_tables *t, unsigned field, whet_bytes text)
{
    pprof_put_string(t, &t->leaf, field - t->dialect->is_otlp, text);
}

whet_bytes pprof_build_id(const struct profile *profile, const struct profile_mapping *mapping,
                          struct build_id_text *room)
{
    whet_bytes id = build_id_bytes(&mapping->build_id);
    if (mapping->other_id || build_id_is_of_contents(id))
        return profile_string(profile, mapping->other_id);
    *room = build_id_format(id);
    return bytes_of(room->digits);
}

static uint64_t mapping_start(const struct pprof_tables *t, uint32_t mapping)
{
    bool is_file = t->profile->mappings.data[mapping].kind == PROFILE_FILE;
    return is_file ? (uint64_t)t->mapping_ids[mapping] << FILE_ADDRESS_BITS : 0;
}

uint32_t pprof_mapping_id(struct pprof_tables *t, uint32_t index)
{
    const struct profile_mapping *mapping = &t->profile->mappings.data[index];
    if (index == 0 || t->mapping_ids[index])
        return t->mapping_ids[index];
    put_number(t, &t->leaf, MAPPING_ID, t->mapping_ids[index] = ++t->mapping_count);
    uint64_t start = mapping_start(t, index);
    put_number(t, &t->leaf, MAPPING_START, start);
    put_number(t, &t->leaf, MAPPING_LIMIT,
               start ? start + (UINT64_C(1) << FILE_ADDRESS_BITS) : UINT64_MAX);
    put_text(t, MAPPING_PATH, profile_string(t->profile, mapping->path));
    t->dialect->finish_mapping(t, mapping, &t->leaf);
    protobuf_put_message(&t->whole, t->dialect->mapping_field, &t->leaf);
    return t->mapping_count;
}

static uint32_t function_id(struct pprof_tables *t, const struct profile_frame *frame,
                            whet_bytes name)
{
    uint64_t key = (uint64_t)frame->function << 32 | frame->file;
    uint32_t id = 0, hash = hash_pair(key, 0);
    for (struct table_probe p = table_find(&t->function_index, hash); table_next(&p, &id);)
        if (t->functions.data[id] == key)
            return id + 1;
    t->ok = t->ok && table_append(&t->function_index, hash, &t->functions, &id, t->err, key);
    const struct profile_function *function = &t->profile->functions.data[frame->function];
    put_number(t, &t->leaf, FUNCTION_ID, id + 1);
    if (!t->omits_unknown || !bytes_is(name, PROFILE_UNKNOWN)) {
        put_text(t, FUNCTION_NAME, name);
        put_text(t, FUNCTION_SYSTEM_NAME, profile_string(t->profile, function->system_name));
    }
    put_text(t, FUNCTION_FILE, profile_string(t->profile, frame->file));
    put_number(t, &t->leaf, FUNCTION_START_LINE, function->start_line);
    protobuf_put_message(&t->whole, t->dialect->function_field, &t->leaf);
    return id + 1;
}

static uint32_t add_location(struct pprof_tables *t, uint32_t index)
{
    const struct profile_location *location = &t->profile->locations.data[index];
    put_number(t, &t->location, LOCATION_ID, t->location_ids[index] = ++t->location_count);
    put_number(t, &t->location, LOCATION_MAPPING, pprof_mapping_id(t, location->mapping));
    if (location->address)
        put_number(t, &t->location, LOCATION_ADDRESS,
                   mapping_start(t, location->mapping) + location->address);
    for (uint32_t depth = 0; depth < location->frame_count; depth++) {
        const struct profile_frame *frame = &t->profile->frames.data[location->first_frame + depth];
        protobuf_put_number(&t->line, LINE_FUNCTION,
                            function_id(t, frame, frame_at(t->profile, location, depth).name));
        protobuf_put_number(&t->line, LINE_NUMBER, frame->line);
        protobuf_put_number(&t->line, LINE_COLUMN, frame->column);
        protobuf_put_message(&t->location, LOCATION_LINE - t->dialect->is_otlp, &t->line);
    }
    if (t->dialect->finish_location)
        t->dialect->finish_location(t, location, &t->location);
    protobuf_put_message(&t->whole, t->dialect->location_field, &t->location);
    return t->location_count;
}

void pprof_put_stack(struct pprof_tables *t, struct protobuf *to, unsigned field, uint32_t stack)
{
    const struct profile_stack *stacks = t->profile->stacks.data;
    if (stack != t->last_stack) {
        struct protobuf ids = t->ids; /* A copy, so that it can stay in registers. */
        ids.bytes.count = 0;
        for (uint32_t at = stack; at; at = stacks[at].caller) {
            uint32_t id = t->location_ids[stacks[at].location];
            protobuf_put_varint(&ids, likely(id) ? id : add_location(t, stacks[at].location));
        }
        t->ids = ids;
        t->last_stack = stack;
    }
    protobuf_put_bytes(to, field, (whet_bytes){t->ids.bytes.data, t->ids.bytes.count});
    to->failed |= t->ids.failed;
}
