/* SPDX-License-Identifier: MIT
 * Where the time goes, as a table, a tree or JSON. */
#pragma once

#include "view/rows.h"

/* The labels that selection_label_times() and selection_label_waits() must have added, if the keys
 * name them. */
#define REPORT_TIME_KEY "time"
#define REPORT_WAIT_KEY "wait"

struct report_options {
    /* What makes a row: "function", "line", "file", "module", "thread", "process", "thread-name",
     * "process-name", or the key of a label. None means "function". */
    char *const *keys;
    size_t key_count;
    enum relation relation;
    const char *subject; /* Of the relation; see callee_find(). */
    bool is_tree, is_inverted;
    double least_share; /* In percent, of a row of a tree. */
    bool by_total;      /* Sort by total instead of self. */
    size_t limit;       /* Of a table's rows, or of those in each slice of time; 0 for all. */
    size_t width;       /* Of the terminal; 0 for no limit. */
    bool json, color;
    bool is_bare; /* Text has only the table. */
};

/* Whether a key is about code, rather than about a sample's labels. */
bool report_is_code_key(const char *key);

/* After a failure, nothing has been written. */
bool report_write(const struct selection *selection, const struct report_options *options,
                  struct output *out, whet_error *err);
