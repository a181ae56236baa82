/* SPDX-License-Identifier: MIT
 * A pprof file cut into its messages, which may come in any order and have any ids. */
#pragma once

#include "base/cursor.h"
#include "base/input.h"
#include "base/memory.h"
#include "base/table.h"
#include "formats/pprof/fields.h"

enum {
    PPROF_MAX_SIZE = 256 << 20,
};

struct pprof_field {
    uint64_t number, value;
    whet_bytes bytes; /* Its `data` is NULL for a number. */
};

/* False at the end, and after damage, which fails the cursor. */
static ALWAYS_INLINE bool pprof_next_field(struct cursor *c, struct pprof_field *out)
{
    if (!cursor_left(c))
        return false;
    uint64_t tag = cursor_uleb(c), wire = tag & 7;
    *out = (struct pprof_field){.number = tag >> 3};
    if (wire == WIRE_NUMBER)
        out->value = cursor_uleb(c);
    else if (wire == WIRE_BYTES)
        out->bytes = cursor_take(c, cursor_uleb(c));
    else if (wire == WIRE_64_BITS || wire == WIRE_32_BITS)
        cursor_take(c, wire == WIRE_64_BITS ? 8 : 4);
    else
        cursor_fail(c);
    return !c->failed;
}

/* The numbers of a message, by field. */
struct pprof_numbers {
    uint64_t of[PPROF_DEFAULT_TYPE + 1];
};

struct pprof_item {
    uint64_t id;
    whet_bytes message;
    uint32_t made; /* For the reader: what it became, plus one. */
};

struct pprof_items {
    VEC(struct pprof_item) list;
    struct table index; /* Of those whose id is not their place. */
};

/* Zeroed at first. */
struct pprof_file {
    const char *name;
    byte_buffer bytes;
    struct pprof_numbers numbers;
    whet_bytes period_type;
    VEC(whet_bytes) strings, types, samples;
    VEC(uint64_t) comments;
    struct pprof_items mappings, locations, functions;
};

/* Whether these first bytes are fields of a profile. */
bool pprof_is_profile(whet_bytes start);

bool pprof_file_read(struct pprof_file *file, struct input *in, whet_error *err);

/* Suits CLEANUP(). */
void pprof_file_free(struct pprof_file *file);

/* Names the place and the cause, and is false. */
#define pprof_malformed(file, at, cause, err) (pprof_describe(file, at, cause, err), error_result())
COLD void pprof_describe(const struct pprof_file *file, const uint8_t *at, const char *cause,
                         whet_error *err);

bool pprof_read_numbers(const struct pprof_file *file, whet_bytes message,
                        struct pprof_numbers *out, whet_error *err);

/* NULL if there is none. */
static inline struct pprof_item *pprof_find(const struct pprof_items *items, uint64_t id)
{
    if (likely(id - 1 < items->list.count && items->list.data[id - 1].id == id))
        return &items->list.data[id - 1];
    struct table_probe probe = table_find(&items->index, hash_pair(id, 0));
    for (uint32_t index; table_next(&probe, &index);)
        if (items->list.data[index].id == id)
            return &items->list.data[index];
    return NULL;
}
