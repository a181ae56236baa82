/* SPDX-License-Identifier: MIT
 * Interns the stacks and attributes of one OTLP message, each when it is first used. */
#pragma once

#include "formats/otlp/file.h"
#include "profile/stack_cache.h"

typedef VEC(struct profile_label) otlp_labels;

struct otlp_dictionary {
    struct pprof_places places;
    uint64_t dropped_values; /* Of attributes: maps, and arrays within arrays. */

    /* Private. */
    struct otlp_file *file;
    struct pprof_mapping_facts *facts;
    uint32_t *stacks; /* For each stack: the profile's, plus one; or 0. */
    /* For each attribute and link: its range of `labels`. `first` counts from 1, and starts as 0.
     */
    struct profile_label_set *attributes, *links;
    otlp_labels labels, found;
    stack_cache cache;
    protobuf_numbers locations, indexes;
    otlp_messages values;
    byte_buffer digits;
};

/* For the file's current message. `dictionary` starts zeroed, and must be freed in any case. */
bool otlp_dictionary_open(struct otlp_dictionary *dictionary, struct profile *profile,
                          struct otlp_file *file, const struct load_options *options,
                          whet_error *err);
void otlp_dictionary_free(struct otlp_dictionary *dictionary);

/* The index must be within its table, here and below. */
bool otlp_intern_stack(struct otlp_dictionary *dictionary, size_t index, uint32_t *stack,
                       whet_error *err);

/* These three append labels. An array gives one for each of its values, and a link gives
 * `trace_id` and `span_id`. `pair` is a KeyValue message. */
bool otlp_add_attribute(struct otlp_dictionary *dictionary, size_t index, otlp_labels *to,
                        whet_error *err);
bool otlp_add_pair(struct otlp_dictionary *dictionary, whet_bytes pair, otlp_labels *to,
                   whet_error *err);
bool otlp_add_link(struct otlp_dictionary *dictionary, size_t index, otlp_labels *to,
                   whet_error *err);
