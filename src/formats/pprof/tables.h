/* SPDX-License-Identifier: MIT
 * Writes the tables that pprof and OTLP have in common. Fields may come in any order, so each
 * string, mapping, function and location is written when it is first needed. Ids count from 1. */
#pragma once

#include "base/protobuf.h"
#include "formats/pprof/pprof.h"

struct pprof_tables;

struct pprof_dialect {
    const char *title;
    unsigned string_field, mapping_field, location_field, function_field;
    /* An entry's id is its position, so it lacks that field and the others' numbers are one lower.
     * Strings must be UTF-8. */
    bool is_otlp;
    /* These add the fields that the formats do not share. The second is optional. */
    void (*finish_mapping)(struct pprof_tables *tables, const struct profile_mapping *mapping,
                           struct protobuf *to);
    void (*finish_location)(struct pprof_tables *tables, const struct profile_location *location,
                            struct protobuf *to);
};

/* Any failure clears `ok` and fills `err`, or fails a message. pprof_tables_check() notices both.
 */
struct pprof_tables {
    const struct profile *profile;
    struct protobuf whole; /* The message that has the tables. Callers add their own fields. */
    bool omits_unknown;    /* A function named "[unknown]" is written without a name. */
    bool ok;
    whet_error *err;

    /* Private. */
    const struct pprof_dialect *dialect;
    struct protobuf ids, location, line, leaf; /* The messages being written, by how they nest. */
    uint32_t last_stack;                       /* The one that `ids` holds. */
    struct strings strings;
    byte_buffer valid_text;
    VEC(uint64_t) functions; /* A function and a file: here, a frame has no file of its own. */
    struct table function_index;
    uint32_t *mapping_ids, *location_ids; /* By index in the profile; 0 until it is written. */
    uint32_t mapping_count, location_count;
};

/* Fails if the selection's weights do not fit the format. `tables` starts zeroed, and must be freed
 * even after a failure. */
bool pprof_tables_open(struct pprof_tables *tables, const struct pprof_dialect *dialect,
                       const struct selection *selection, whet_error *err);
bool pprof_tables_check(const struct pprof_tables *tables);
void pprof_tables_free(struct pprof_tables *tables);

/* The text as the format can hold it. It lasts until the next string is written. */
whet_bytes pprof_valid_text(struct pprof_tables *tables, whet_bytes text);

/* Writes the text's index in the table of strings. */
void pprof_put_string(struct pprof_tables *tables, struct protobuf *to, unsigned field,
                      whet_bytes text);

void pprof_put_value_type(struct pprof_tables *tables, struct protobuf *to, unsigned field,
                          whet_bytes type, struct weight_unit unit);

/* Writes the ids of the stack's locations, innermost first. */
void pprof_put_stack(struct pprof_tables *tables, struct protobuf *to, unsigned field,
                     uint32_t stack);

/* Writes the profile's mapping if it is new. The id of mapping 0 is 0. */
uint32_t pprof_mapping_id(struct pprof_tables *tables, uint32_t index);

/* Empty if the mapping has no id that other tools would know. The text may be in `room`. */
whet_bytes pprof_build_id(const struct profile *profile, const struct profile_mapping *mapping,
                          struct build_id_text *room);

/* The kernel gives an exiting thread the id -1. */
static inline bool pprof_is_lost_id(const struct profile_label *label)
{
    return (label->key == PROFILE_KEY_PID || label->key == PROFILE_KEY_TID) &&
           label->number == UINT32_MAX;
}
