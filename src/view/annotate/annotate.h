/* SPDX-License-Identifier: MIT
 * One function's source and instructions, each with its share. */
#pragma once

#include "formats/load.h"
#include "profile/select.h"

struct annotate_options {
    const char *name; /* See callee_find(). */
    bool shows_instructions, is_intel;
    uint32_t context; /* How many cold lines or instructions to show around the others. */
    size_t width;     /* Of the terminal; 0 for no limit. */
    bool json, color;
    char *const *source_folders;
    size_t source_folder_count;

    /* How the selection came about. Branch records are read from the inputs anew. */
    char *const *paths;
    const struct load_options *load;
    const struct filter *filter;
};

/* The profile must have kept its binaries. After a failure, nothing has been written. */
bool annotate_write(const struct selection *selection, const struct annotate_options *options,
                    struct output *out, whet_error *err);
