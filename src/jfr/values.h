/* SPDX-License-Identifier: MIT
 * Decodes values. An object or array is a view of its bytes, and a pool's entry is decoded once.
 * Times stay integers in their fields' units. A damaged value is null, and noted in the chunk. */
#pragma once

#include "jfr/pools.h"

/* The first byte of a string. */
enum jfr_encoding {
    JFR_NULL_STRING,
    JFR_EMPTY_STRING,
    JFR_POOLED_STRING,
    JFR_UTF8,
    JFR_UTF16, /* An integer for each of Java's chars. */
    JFR_LATIN1,
};

struct jfr_string {
    enum jfr_encoding encoding;
    uint64_t key;
    whet_bytes bytes;
};

struct jfr_string jfr_string_take(struct cursor *c);

/* The text as UTF-8, valid as long as the chunk. `data` is NULL for a null or pooled string. */
whet_bytes jfr_string_decode(struct jfr_chunk *chunk, struct jfr_string string);

void jfr_skip_value(struct cursor *c, const whet_jfr_type *type);
void jfr_skip_field(struct cursor *c, const struct jfr_field *field);

/* Moves from the start of an object to one of its fields. */
static ALWAYS_INLINE void jfr_skip_to(struct cursor *c, const whet_jfr_type *type,
                                      const struct jfr_field *field)
{
    if (likely(field->integers_before != JFR_NO_PLAN)) {
        jfr_skip_integers(c, field->integers_before);
        return;
    }
    struct cursor copy = cursor_clone(c);
    for (const struct jfr_field *before = type->fields; before < field; before++)
        jfr_skip_field(&copy, before);
    cursor_assign(c, copy);
}

static inline whet_jfr_value jfr_object(const whet_jfr_type *type, whet_bytes bytes)
{
    return (whet_jfr_value){.kind = WHET_JFR_OBJECT, .type = type, .string = bytes};
}

extern const whet_jfr_value jfr_null;

const whet_jfr_value *jfr_entry_decode(struct jfr_chunk *chunk, whet_jfr_type *type,
                                       struct jfr_entry *entry);

static ALWAYS_INLINE const whet_jfr_value *jfr_pooled(struct jfr_chunk *chunk, whet_jfr_type *type,
                                                      uint64_t key)
{
    struct jfr_entry *entry = jfr_pool_find(chunk, type, key);
    if (!entry)
        return &jfr_null;
    return likely(entry->value != NULL) ? entry->value : jfr_entry_decode(chunk, type, entry);
}

/* The result points to `room`, or lasts as long as the chunk. `field` must belong to the object. */
const whet_jfr_value *jfr_field_value(struct jfr_chunk *chunk, const whet_jfr_value *object,
                                      const struct jfr_field *field, whet_jfr_value *room);

/* The named field's value, or null. The search by name is too slow to do for each event. */
whet_jfr_value jfr_get(struct jfr_chunk *chunk, whet_jfr_value object, const char *name);

/* The result's `data` is NULL unless the field is a string. */
whet_bytes jfr_get_string(struct jfr_chunk *chunk, whet_jfr_value object, const char *name);

/* Returns `otherwise` unless the field is an integer or a boolean. */
int64_t jfr_get_integer(struct jfr_chunk *chunk, whet_jfr_value object, const char *name,
                        int64_t otherwise);

/* Reads the fields of an object, which the caller passes in order. `*rest` starts as the object. */
whet_jfr_value jfr_next_field(struct jfr_chunk *chunk, whet_jfr_value *rest,
                              const struct jfr_field *field);

bool jfr_next_item(struct jfr_chunk *chunk, whet_jfr_value *array, whet_jfr_value *item);
