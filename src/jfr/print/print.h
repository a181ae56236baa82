/* SPDX-License-Identifier: MIT
 * Prints Flight Recorder files as the jfr tool of JDK 25 does. Each function opens the reader and
 * reads to the end. The caller frees the reader. */
#pragma once

#include "base/output.h"
#include "jfr/filter.h"
#include "jfr/reader.h"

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
