/* SPDX-License-Identifier: MIT
 * An OTLP file as it is read: one ProfilesData message, or several that each follow their length,
 * as the collector's file exporter writes them. */
#pragma once

#include "formats/otlp/otlp.h"
#include "formats/pprof/file.h"

typedef VEC(whet_bytes) otlp_messages;

/* The file, and the tables of its current message. It starts zeroed. */
struct otlp_file {
    /* Its mappings and functions lack entry 0, which means "none". Its locations have it. */
    struct pprof_file common;
    otlp_messages resources, links, attributes, stacks;

    /* Private. */
    whet_bytes rest;
    bool has_lengths;
};

/* Whether the input starts like OTLP, of any version or signal. */
bool otlp_is_data(whet_bytes start);

bool otlp_file_open(struct otlp_file *file, struct input *in, whet_error *err);

/* Splits the next message into its tables, or clears `*found` at the end. */
bool otlp_file_next(struct otlp_file *file, bool *found, const whet_warnings *warnings,
                    whet_error *err);

void otlp_file_free(struct otlp_file *file);

/* Replaces the contents of `out` by the message's nested messages with this field number. */
bool otlp_list(const struct otlp_file *file, whet_bytes message, unsigned field, otlp_messages *out,
               whet_error *err);

/* The same for a repeated field of indexes, each of which must be below `limit`. */
bool otlp_indexes(const struct otlp_file *file, whet_bytes message, unsigned field, size_t limit,
                  protobuf_numbers *out, whet_error *err);

/* Fills `err` to say that the file has the layout of these `versions`, and returns false. */
COLD bool otlp_too_old(const struct otlp_file *file, const char *versions, const char *difference,
                       whet_error *err);
