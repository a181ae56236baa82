/* SPDX-License-Identifier: MIT
 * The regular files at any depth in a folder. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"

/* Zeroed, it is empty. */
struct file_list {
    VEC(const char *) paths;
    struct arena arena;
};

/* Adds the files whose names end in `suffix`, in order of name. Links are followed. */
bool file_list_under(const char *folder, const char *suffix, struct file_list *list,
                     whet_error *err);

void file_list_free(struct file_list *list);
