/* SPDX-License-Identifier: MIT
 * A pprof file as it is read: split into messages, which may come in any order and have any ids.
 *
 * The reader of OTLP fills the same tables. Its mappings, locations and functions are pprof's
 * without the first field, the id, so each of their field numbers is one lower. */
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

/* A whole file, and where each of its messages lies. It starts zeroed. */
struct pprof_file {
    const char *name;
    bool is_otlp;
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

/* The first step of pprof_file_read(). It sets `name` and `bytes`. */
bool pprof_file_load(struct pprof_file *file, struct input *in, whet_error *err);

/* Frees all but `bytes`. */
void pprof_file_free_tables(struct pprof_file *file);

/* Fills `err` with the offset of `at` and the cause, and evaluates to false. */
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

/* Where a location cuts its stack. A file may ask to drop frames, such as an allocator's. */
enum pprof_cut {
    PPROF_WHOLE,
    PPROF_CUT_WITHIN, /* An inline frame is dropped. The location keeps the frames outside it. */
    PPROF_CUT_BEFORE, /* The location's outermost frame is dropped. */
};

/* What OTLP says of a mapping in attributes, and pprof in fields. */
struct pprof_mapping_facts {
    uint32_t build_id; /* A string of the profile. */
    bool has_functions;
};

/* Interns the file's strings, mappings, functions and locations when a sample first uses them.
 * Set `profile`, `file`, `inline_frames` and for OTLP `facts`, and zero the rest. */
struct pprof_places {
    struct profile *profile;
    struct pprof_file *file;
    bool inline_frames;
    const struct pprof_mapping_facts *facts; /* For each mapping of the file. */

    uint64_t *shifts;  /* For each mapping: what to add to its addresses to get the profile's. */
    uint32_t *strings; /* For each string of the file: its id in the profile, once it is used. */
    uint8_t *cuts;     /* For each location of the file: an enum pprof_cut. */
    struct patterns drop, keep;
    VEC(struct profile_frame) frames, batch_frames, functions;
    byte_buffer scratch;
};

bool pprof_places_open(struct pprof_places *places, const whet_warnings *warnings, whet_error *err);
void pprof_places_free(struct pprof_places *places);

bool pprof_places_string(struct pprof_places *places, uint64_t index, uint32_t *id,
                         whet_error *err);

/* Reads a ValueType message as two strings of the profile. */
bool pprof_places_value_type(struct pprof_places *places, whet_bytes message, uint32_t *type,
                             uint32_t *unit, whet_error *err);

/* Sets the location's `interned`, and its entry in `cuts`. `runtime` is optional: the mapping for
 * code that is known to be the kernel's or a runtime's, unless the location's own says as much. */
bool pprof_places_location(struct pprof_places *places, struct pprof_item *item,
                           const struct profile_mapping *runtime, whet_error *err);

enum {
    PPROF_LOCATIONS_AT_ONCE = 64,
};

/* The same for up to that many locations, by their indexes in the file's list. */
bool pprof_places_locations(struct pprof_places *places, const uint32_t *indexes, size_t count,
                            whet_error *err);

/* Interns the file's first mapping, which pprof takes for the program's; 0 if there is none. */
bool pprof_places_main_mapping(struct pprof_places *places, uint32_t *id, whet_error *err);
