/* SPDX-License-Identifier: MIT
 * Reads chosen integers and pool keys of an object in one pass, without looking the keys up. */
#pragma once

#include "base/vector.h"
#include "jfr/values.h"

/* The fields to read. The caller gives each a role: the index, from 1, under which jfr_pick()
 * stores its value. The fields that are not wanted all have role 0. */
struct jfr_picks {
    const whet_jfr_type *type;
    uint8_t *roles; /* For each field. */
    size_t count;   /* How many fields jfr_pick() moves past. */
};

static inline bool jfr_picks_open(struct jfr_picks *picks, struct jfr_chunk *chunk,
                                  const whet_jfr_type *type, whet_error *err)
{
    *picks = (struct jfr_picks){.type = type,
                                .roles = arena_new(&chunk->arena, uint8_t, type->field_count, err)};
    return picks->roles != NULL;
}

static inline bool jfr_is_one_integer(const struct jfr_field *field)
{
    return field->integers == 1 && !field->is_array;
}

/* Gives a role to the named field and returns the field. It returns NULL unless the field exists
 * and is a pool key (with `is_pooled`) or a plain integer (without). */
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

/* Up to 16 bytes of encoded integers, padded with zeros. As the key of a cache, they identify
 * repeated fields without any decoding. */
struct jfr_encoded {
    uint64_t words[2];
};

/* Whether the fields up to the last picked field are all integers. */
static inline bool jfr_picks_are_integers(const struct jfr_picks *picks)
{
    for (size_t i = 0; i < picks->count; i++)
        if (!jfr_is_one_integer(&picks->type->fields[i]))
            return false;
    return picks->count > 0;
}

/* Copies the next `count` integers to `out` without moving the cursor, and returns their size. It
 * returns 0 if they are cut short, take over 16 bytes, or include an integer of nine bytes. */
static ALWAYS_INLINE size_t jfr_encoded_peek(const struct cursor *c, size_t count,
                                             struct jfr_encoded *out)
{
    static const uint8_t kept[32] = {[0 ... 15] = 0xff};
    uint32_t high = vector_high_bits(c->pos), ends = ~high;
    uint64_t runs = jfr_runs_of_eight(high);
    for (size_t i = 1; i < count; i++)
        ends &= ends - 1;
    size_t size = (size_t)__builtin_ctz(ends | 1 << 16) + 1;
    if (unlikely(size > 16 || size > cursor_left(c) || (runs & ((1U << size) - 1) >> 7)))
        return 0;
    const uint8_t *mask = kept + 16 - size;
    *out = (struct jfr_encoded){
        {jfr_word(c->pos) & jfr_word(mask), jfr_word(c->pos + 8) & jfr_word(mask + 8)}};
    return size;
}

static ALWAYS_INLINE bool jfr_encoded_equal(struct jfr_encoded a, struct jfr_encoded b)
{
    return ((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1])) == 0;
}

/* An index into a cache of 2^bits slots. The hash is weak, as a collision only costs decoding. */
static ALWAYS_INLINE size_t jfr_encoded_slot(struct jfr_encoded s, unsigned bits)
{
    return (size_t)((s.words[0] + s.words[1] * 0xbf58476d1ce4e5b9) * 0x9e3779b97f4a7c15 >>
                    (64 - bits));
}
