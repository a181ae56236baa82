/* SPDX-License-Identifier: MIT
 * The types of one chunk, each compiled to a plan for decoding and skipping its values. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/table.h"
#include "jfr/clock.h"
#include "whet/jfr.h"

enum {
    JFR_MAX_NESTING = 32, /* Of objects that are stored within each other, and of metadata. */
    JFR_SMALL_IDS = 512,
};

#define JFR_NO_PLAN UINT32_MAX

enum jfr_storage {
    JFR_FIELDS,
    JFR_CHAR, /* These four are stored as integers. */
    JFR_SHORT,
    JFR_INT,
    JFR_LONG,
    JFR_BOOLEAN,
    JFR_BYTE,
    JFR_FLOAT,
    JFR_DOUBLE,
    JFR_STRING,
};

/* What annotations say of a field. */
enum {
    JFR_UNSIGNED = 1 << 0,
    JFR_PERCENTAGE = 1 << 1,
    JFR_BYTES = 1 << 2,
    JFR_BITS = 1 << 3,
    JFR_ADDRESS = 1 << 4,
    JFR_FREQUENCY = 1 << 5,
    JFR_CONTEXTUAL = 1 << 6,
    JFR_HAS_CONTENT_TYPE = 1 << 7, /* Without it, the JDK's tool formats nothing. */
};

struct jfr_field {
    whet_bytes name;
    whet_jfr_type *type;
    bool is_array, is_pooled;
    /* How many integers one item is, and how many the fields before this one are; JFR_NO_PLAN
     * where anything else is among them. */
    uint32_t integers, integers_before;
    unsigned traits;
    enum jfr_unit unit;
    const struct jfr_element *element;
};

/* Filled in when it is first used. */
struct jfr_pool {
    struct jfr_piece *pieces; /* Oldest first. */
    struct jfr_entry *entries;
    size_t count;
    struct table index;
};

struct whet_jfr_type {
    uint64_t id;
    whet_bytes name, super_name;
    enum jfr_storage storage;
    bool is_event, is_content_type;
    bool is_simple;   /* Its value is that of its one field. */
    bool is_readable; /* All that is stored within it is defined, and not nested too deeply. */
    bool is_selected;
    uint8_t height;    /* Of what is stored within it, plus one; 0 until it is planned. */
    uint32_t integers; /* As for a field. */
    struct jfr_field *fields;
    size_t field_count;
    const struct jfr_element *element;
    struct jfr_pool pool;
};

struct jfr_types {
    whet_jfr_type *items;
    size_t count;
    whet_jfr_type *string;
    int32_t zone_offset; /* Of the recording's machine, in seconds east of UTC. */
    whet_jfr_type **by_small_id;
    struct table by_id;
};

static inline whet_jfr_type *jfr_type_by_id(const struct jfr_types *types, uint64_t id)
{
    if (likely(id < JFR_SMALL_IDS))
        return types->by_small_id[id];
    struct table_probe probe = table_find(&types->by_id, hash_pair(id, 0));
    for (uint32_t index; table_next(&probe, &index);)
        if (types->items[index].id == id)
            return &types->items[index];
    return NULL;
}

static inline bool jfr_is_reference(const struct jfr_field *field)
{
    return field->is_pooled && !field->is_array;
}

/* The type of what a field gives, which for a simple type is that of its own field. */
static inline const whet_jfr_type *jfr_field_type(const struct jfr_field *field)
{
    return field->type->is_simple ? field->type->fields[0].type : field->type;
}

/* NULL if there is none. `type` may be NULL. */
const struct jfr_field *jfr_find_field(const whet_jfr_type *type, whet_bytes name);

/* Whether it is "jdk.NAME", or what format 1 called that. Other types start with "types.". */
bool jfr_type_is(const whet_jfr_type *type, const char *name);

/* What follows the last dot. */
whet_bytes jfr_simple_name(whet_bytes name);

void jfr_types_plan(struct jfr_types *types);
