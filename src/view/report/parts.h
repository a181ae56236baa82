/* SPDX-License-Identifier: MIT
 * What the parts of a report share. */
#pragma once

#include "base/json.h"
#include "profile/waits.h"
#include "view/report/report.h"

enum {
    MOST_LABEL_COLUMNS = 16,
};

#define BOLD "1"
#define DIM "2"
#define RED "31"
#define YELLOW "33"
#define PLAIN ""

/* The keys of a report, and the groups of samples that have equal labels under those keys. */
struct keys {
    bool function, line, file, module;
    tree_simplify *simplify;
    size_t label_count;
    const char *labels[MOST_LABEL_COLUMNS];
    size_t time_column; /* Plus one, or 0. */
    int time_decimals;
    uint32_t *group_of;               /* For each set of labels. */
    VEC(struct profile_label) values; /* `label_count` for each group. An absent one is zeroed. */
};

/* A row of a tree. */
struct branch {
    struct row row;
    uint32_t depth, parent; /* `parent` is the index of another, plus one; or 0. */
    uint32_t fork;          /* Likewise, the nearest above it that is a root or has siblings. */
    bool is_last, is_only;  /* Among its parent's. */
};

struct report {
    const struct selection *selection;
    const struct report_options *options;
    struct output *out;
    struct keys keys;
    struct tree tree;
    struct rows rows;
    size_t row_count;            /* Before the limit. */
    VEC(struct branch) branches; /* In preorder. */
    VEC(struct long_wait) waits; /* Longest first. */
    bool has_states;
    uint64_t states[THREAD_STATE_COUNT];
};

static inline bool keys_have_code(const struct keys *keys)
{
    return keys->function || keys->file || keys->module;
}

static inline const struct profile_label *keys_values(const struct keys *keys, uint32_t group)
{
    return &keys->values.data[group * keys->label_count];
}

/* 0 unless a key is the time. */
static inline uint64_t keys_time(const struct keys *keys, uint32_t group)
{
    return keys->time_column ? keys_values(keys, group)[keys->time_column - 1].number : 0;
}

static inline void style(const struct report *r, const char *code)
{
    if (r->options->color)
        output_format(r->out, "\033[%sm", code);
}

/* keys.c */

bool keys_open(struct keys *keys, const struct selection *selection,
               const struct report_options *options, whet_error *err);

/* Orders two groups by their values. */
int keys_compare(const struct keys *keys, const struct profile *profile, uint32_t a, uint32_t b);

/* A value as a table shows it. It may borrow `room`. */
whet_bytes keys_format(const struct report *r, uint32_t group, size_t column, struct listing *room);

void keys_write_json(const struct report *r, uint32_t group, struct json *j);

void keys_free(struct keys *keys);

/* branches.c */

bool branches_make(struct report *r, const struct frame *subject, whet_error *err);

/* heading.c */

/* Finds what the heading says of waits. */
bool heading_prepare(struct report *r, whet_error *err);

void heading_write(const struct report *r);

/* Writes the members that come before the rows. */
void heading_write_json(const struct report *r, struct json *j);

/* text.c */

/* With its marks, such as "(inlined)". */
void text_write_function(const struct report *r, const struct row *row, size_t room);

void text_write(const struct report *r);

/* json.c */

void json_count(struct json *j, const char *key, uint8_t decimals, uint64_t count);

/* Opens an object that takes a single line of the document. */
struct json json_open_line(struct json *document, const char *key);

void json_write_report(const struct report *r);
