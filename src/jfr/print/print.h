/* SPDX-License-Identifier: MIT
 * Prints Flight Recorder files as the jfr tool of JDK 25 does. A function that takes a reader
 * opens it and reads to the end. The caller frees the reader. */
#pragma once

#include "base/output.h"
#include "jfr/reader.h"

/* A choice of types. Each member is NULL, or comma-separated patterns in which * and ? are
 * wildcards. A type must match some pattern of each member that is set. */
struct jfr_filter {
    const char *events;     /* Matches a type's name, with or without the package. */
    const char *categories; /* Matches any of a type's categories, or a category's initials. */
};

bool jfr_filter_accepts(const struct jfr_filter *filter, const whet_jfr_type *type);

bool jfr_write_summary(struct jfr_reader *reader, struct pool *pool, bool json, struct output *out,
                       whet_error *err);

/* An empty filter also selects the types that are not events. A filter that matches no type fails
 * with WHET_NOT_FOUND. */
bool jfr_write_metadata(struct jfr_reader *reader, const struct jfr_filter *filter,
                        struct output *out, whet_error *err);

struct jfr_print_options {
    struct jfr_filter filter;
    uint64_t stack_depth;
    bool json, exact;
};

struct jfr_print_totals {
    uint64_t events, cut_stacks;
    bool has_matching_type;
};

/* Prints each chunk's events in the order in which they ended. `totals` starts zeroed. */
bool jfr_print(struct jfr_reader *reader, const struct jfr_print_options *options,
               struct output *out, struct jfr_print_totals *totals, whet_error *err);
