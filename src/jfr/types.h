/* SPDX-License-Identifier: MIT
 * The types of one chunk, each compiled to a plan for decoding and skipping its values. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/table.h"
#include "jfr/clock.h"
#include "whet/jfr.h"

enum {
    JFR_MAX_NESTING = 32, /* The limit for nested objects, and for nested metadata elements. */
    JFR_SMALL_IDS = 512,  /* Lower ids of types are looked up in an array. */
};

#define JFR_NO_PLAN UINT32_MAX

enum jfr_storage {
    JFR_FIELDS,
    JFR_CHAR, /* JFR_CHAR to JFR_LONG are stored as variable-length integers. */
    JFR_SHORT,
    JFR_INT,
    JFR_LONG,
    JFR_BOOLEAN,
    JFR_BYTE,
    JFR_FLOAT,
    JFR_DOUBLE,
    JFR_STRING,
};

/* A field's traits, which come from its annotations. */
enum {
    JFR_UNSIGNED = 1 << 0,
    JFR_PERCENTAGE = 1 << 1,
    JFR_BYTES = 1 << 2,
    JFR_BITS = 1 << 3,
    JFR_ADDRESS = 1 << 4,
    JFR_FREQUENCY = 1 << 5,
    JFR_CONTEXTUAL = 1 << 6,
    JFR_HAS_CONTENT_TYPE = 1 << 7, /* The JDK's tool formats only fields that have this. */
};

struct jfr_attribute {
    whet_bytes name, value;
};

/* A node of the metadata, which is a tree like XML's. */
struct jfr_element {
    whet_bytes name;
    struct jfr_attribute *attributes;
    struct jfr_element *children;
    size_t attribute_count, child_count;
    const whet_jfr_type *type; /* An annotation's type; NULL for any other element. */
};

struct jfr_field {
    whet_bytes name;
    whet_jfr_type *type;
    bool is_array, is_pooled;
    /* Counts of variable-length integers, for fast skipping; JFR_NO_PLAN if anything else is stored
     * among the integers. */
    uint32_t integers;        /* In the field's value, or in one item of an array. */
    uint32_t integers_before; /* In all earlier fields. */
    unsigned traits;
    enum jfr_unit unit;
    const struct jfr_element *element;
};

/* The constants of one type. The first lookup turns `pieces` into `entries` and `index`. */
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
    bool is_simple;    /* A wrapper, whose value is the value of its only field. */
    bool is_readable;  /* Every type stored inline is defined, and none is nested too deeply. */
    bool is_selected;  /* By whet_jfr_select(). */
    uint8_t height;    /* Levels of inline nesting, from 1; 0 until the type is planned. */
    uint32_t integers; /* How many integers a value is, or JFR_NO_PLAN. */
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

/* The type of a field's value, looking through a simple type to the type that it wraps. */
static inline const whet_jfr_type *jfr_field_type(const struct jfr_field *field)
{
    return field->type->is_simple ? field->type->fields[0].type : field->type;
}

/* NULL if the type has no such field, or is NULL itself. */
const struct jfr_field *jfr_find_field(const whet_jfr_type *type, whet_bytes name);

/* Whether the type is "jdk.NAME", or its equivalent in format 1. For a type that is not an event,
 * `name` starts with "types.". */
bool jfr_type_is(const whet_jfr_type *type, const char *name);

/* The name without its package. */
whet_bytes jfr_simple_name(whet_bytes name);

/* The value of an attribute. The result's `data` is NULL if the element has no such attribute. */
whet_bytes jfr_attribute(const struct jfr_element *element, const char *name);

/* Iterates over an array argument of an annotation, which is stored as attributes "NAME-0",
 * "NAME-1" and so on. `*position` starts at 0. */
bool jfr_annotation_next(const struct jfr_element *annotation, whet_bytes name, size_t *position,
                         whet_bytes *item);

/* The element's annotation of a type such as "jdk.jfr.Label", or NULL. */
const struct jfr_element *jfr_find_annotation(const struct jfr_element *element, const char *type);
