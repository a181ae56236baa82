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

/* Fields as they are stored, which is enough to know them again without decoding them. */
struct jfr_spelling {
    uint64_t words[2];
};

/* Whether the fields from `first` up to the last that is picked are all integers. */
static inline bool jfr_picks_are_integers(const struct jfr_picks *picks, size_t first)
{
    for (size_t i = first; i < picks->count; i++)
        if (!jfr_is_one_integer(&picks->type->fields[i]))
            return false;
    return first < picks->count;
}

/* The size of the next `count` integers; 0 if they are cut short or long. */
static ALWAYS_INLINE size_t jfr_spell(const struct cursor *c, size_t count,
                                      struct jfr_spelling *out)
{
    const uint64_t gather = 0x0002040810204081; /* Each byte's high bit goes to the top byte. */
    uint64_t low = jfr_word(c->pos), high = jfr_word(c->pos + 8);
    uint64_t ends =
        (~low & JFR_HIGH_BITS) * gather >> 56 | (~high & JFR_HIGH_BITS) * gather >> 56 << 8;
    uint64_t runs = ~ends & ~ends >> 1;
    runs &= runs >> 2;
    runs &= runs >> 4; /* Of eight bytes that go on, after which the next is the last. */
    for (size_t i = 1; i < count; i++)
        ends &= ends - 1;
    size_t size = (size_t)__builtin_ctzll(ends | 1 << 16) + 1;
    if (unlikely(size > 16 || size > cursor_left(c) || (runs & ((1U << size) - 1) >> 7)))
        return 0;
    unsigned __int128 mask = ~(unsigned __int128)0 >> (128 - 8 * size);
    *out = (struct jfr_spelling){{low & (uint64_t)mask, high & (uint64_t)(mask >> 64)}};
    return size;
}

static ALWAYS_INLINE bool jfr_spellings_equal(struct jfr_spelling a, struct jfr_spelling b)
{
    return ((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1])) == 0;
}

/* For a cache, where a collision costs only the decoding. */
static ALWAYS_INLINE size_t jfr_spelling_slot(struct jfr_spelling s, uint64_t more, unsigned bits)
{
    return (size_t)((s.words[0] + (s.words[1] + more) * 0xbf58476d1ce4e5b9) * 0x9e3779b97f4a7c15 >>
                    (64 - bits));
}
