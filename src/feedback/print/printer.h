/* SPDX-License-Identifier: MIT
 * What the printers of feedback profiles share. */
#pragma once

#include "base/json.h"
#include "feedback/llvm/text.h"
#include "feedback/overlap.h"
#include "feedback/print/show.h"

/* The functions in which some line's count reaches the summary's hot threshold. */
struct hot_functions {
    feedback_list list; /* Largest total first. */
    size_t shown;       /* How many of them to print. */
    uint64_t threshold, total;
    uint64_t all_count, all_total; /* Of all functions, hot or not. */
};

struct printer {
    const struct feedback *f;
    const struct show_options *options;
    feedback_list functions;
    struct feedback_summary summary;
    struct hot_functions hot;
    struct output *out;
    struct json json;
    struct target_walk targets;
    byte_buffer name;
    whet_error *err;
};

bool show_text(struct printer *p);
bool show_json(struct printer *p);

void show_text_cutoffs(const struct feedback_summary *summary, struct output *out);
void show_json_summary(struct json *j, const struct feedback_summary *summary);

/* Writes text at column `wanted`, or after a space if the line is past it. Advances `*column`. */
PRINTF(4)
void write_at_column(struct output *out, size_t *column, size_t wanted, const char *format, ...);
