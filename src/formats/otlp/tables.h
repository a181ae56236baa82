/* SPDX-License-Identifier: MIT
 * Writes OTLP's dictionary: pprof's tables, and those of stacks and attributes. */
#pragma once

#include "formats/pprof/tables.h"

struct otlp_tables {
    struct pprof_tables common; /* First, for its callbacks. Its `whole` is the dictionary. */

    /* Private. */
    struct strings attributes; /* Each as it is encoded, under its index in the table. */
    uint32_t *stack_indexes;   /* By index in the profile; 0 until it is written. */
    uint32_t stack_count;
    struct protobuf stack, indexes, attribute, value, array, item; /* By how they nest. */
};

/* `tables` starts zeroed, and must be freed even after a failure. */
bool otlp_tables_open(struct otlp_tables *tables, const struct selection *selection,
                      whet_error *err);
void otlp_tables_free(struct otlp_tables *tables);

uint32_t otlp_stack_index(struct otlp_tables *tables, uint32_t stack);

/* Writes the fields of a Resource for a set of labels. `host` stands in for a label that names the
 * host, unless it is 0. */
void otlp_put_resource(struct otlp_tables *tables, struct protobuf *to, uint32_t label_set,
                       uint32_t host);

/* Writes a Sample's attributes: the labels that otlp_put_resource() leaves out. */
void otlp_put_sample_attributes(struct otlp_tables *tables, struct protobuf *to,
                                uint32_t label_set);
