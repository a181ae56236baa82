/* SPDX-License-Identifier: MIT
 * An instrumented profile of either compiler, as a list to print. */
#pragma once

#include "feedback/print/show.h"

struct counted_target {
    uint64_t id;     /* The compiler's hash for the function that was called. */
    whet_bytes name; /* Empty if no function is known to have that id, or if several do. */
    uint64_t count;
    size_t site; /* Indirect calls are numbered from 0 in each function. */
};

struct counted_function {
    whet_bytes name; /* Empty if unknown. */
    whet_bytes file; /* The .gcda that it is from. Empty for LLVM. */
    uint32_t ident;  /* Its number in that file. */
    uint64_t id;     /* As in a counted_target. */
    uint64_t hash;   /* Of the flow graph. */
    bool is_second_pass, has_entry_count;
    uint64_t entry_count, total, max;
    uint64_t *counters;
    size_t counter_count;
    size_t first_target, target_count;
};

/* Zeroed, it is empty. */
struct counted_list {
    VEC(struct counted_function) functions;
    VEC(struct counted_target) targets;
    struct arena arena;
};

/* These add to the list, which borrows nothing. `name` is the file's path. GCC's functions get
 * their names and entry counts from the notes beside that file, if there are any. */
bool counted_add_llvm(struct counted_list *list, whet_bytes bytes, const char *name,
                      whet_error *err);
bool counted_add_gcc(struct counted_list *list, whet_bytes bytes, const char *name,
                     const whet_warnings *warnings, whet_error *err);

/* Adds each .gcda below a folder. */
bool counted_add_folder(struct counted_list *list, const char *path, const whet_warnings *warnings,
                        whet_error *err);

/* Names the targets, and puts functions, and each site's targets, in order of size. */
bool counted_finish(struct counted_list *list, whet_error *err);

/* `name` is for messages. */
bool counted_show(const struct counted_list *list, const char *name,
                  const struct show_options *options, struct output *out, whet_error *err);

void counted_free(struct counted_list *list);
