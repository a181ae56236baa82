/* SPDX-License-Identifier: MIT
 * Reads several integers and pool keys of an object in one pass, without following them. */
#pragma once

#include "jfr/values.h"

/* A role is a small number that the caller gives a field. Role 0 is for those it does not want. */
struct jfr_picks {
    const whet_jfr_type *type;
    uint8_t *roles; /* For each field. */
    size_t count;   /* Of the fields that are passed. */
};

static inline bool jfr_picks_open(struct jfr_picks *picks, struct jfr_chunk *chunk,
                                  const whet_jfr_type *type, whet_error *err)
{
    *picks = (struct jfr_picks){type, arena_new(&chunk->arena, uint8_t, type->field_count, err), 0};
    return picks->roles != NULL;
}

static inline bool jfr_is_one_integer(const struct jfr_field *field)
{
    return field->integers == 1 && !field->is_array;
}

/* NULL unless the field is there, and is a key or a plain integer as `is_pooled` says. */
static inline const struct jfr_field *jfr_picks_add(struct jfr_picks *picks, const char *name,
                                                    bool is_pooled, uint8_t role)
{
    const struct jfr_field *field = name ? jfr_find_field(picks->type, bytes_of(name)) : NULL;
    if (!field || !jfr_is_one_integer(field) || field->is_pooled != is_pooled)
        return NULL;
    size_t index = (size_t)(field - picks->type->fields);
    picks->roles[index] = role;
    picks->count = MAX(picks->count, index + 1);
    return field;
}

/* Sets `by_role[role]` for each field that was added. */
static ALWAYS_INLINE void jfr_pick(const struct jfr_picks *picks, struct cursor *c,
                                   uint64_t *by_role)
{
    const struct jfr_field *fields = picks->type->fields;
    const uint8_t *roles = picks->roles;
    for (size_t i = 0, count = picks->count; i < count; i++) {
        if (likely(jfr_is_one_integer(&fields[i]))) {
            by_role[roles[i]] = jfr_integer(c);
        } else {
            struct cursor copy = cursor_clone(c);
            jfr_skip_field(&copy, &fields[i]);
            cursor_assign(c, copy);
        }
    }
}
