/* SPDX-License-Identifier: MIT
 * Splits a pprof file into its messages, which may come in any order and have any ids. */
#pragma once

#include "base/protobuf.h"
#include "formats/pprof/pprof.h"

/* A message's varints, by field number. */
struct pprof_numbers {
    uint64_t of[PPROF_DEFAULT_TYPE + 1];
};

/* A mapping, a location or a function. */
struct pprof_item {
    uint64_t id;
    whet_bytes message;
    uint32_t interned; /* The reader's index for the item plus one; 0 until it is needed. */
};

struct pprof_items {
    VEC(struct pprof_item) list;
    struct table index; /* Of the items whose id is not their position in the list, from 1. */
};

/* Zeroed at first. */
struct pprof_file {
    const char *name;
    byte_buffer bytes;
    struct pprof_numbers numbers;
    whet_bytes period_type;
    VEC(whet_bytes) strings, types, samples;
    protobuf_numbers comments;
    struct pprof_items mappings, locations, functions;
};

/* Whether the input starts with fields of a pprof profile. */
bool pprof_is_profile(whet_bytes start);

bool pprof_file_read(struct pprof_file *file, struct input *in, whet_error *err);
void pprof_file_free(struct pprof_file *file);

/* Fills `err` with the offset of `at` and the cause, and is false. */
#define pprof_malformed(file, at, cause, err) (pprof_describe(file, at, cause, err), error_result())
COLD void pprof_describe(const struct pprof_file *file, const uint8_t *at, const char *cause,
                         whet_error *err);

bool pprof_read_numbers(const struct pprof_file *file, whet_bytes message,
                        struct pprof_numbers *out, whet_error *err);

/* NULL if no item has the id. */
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
