/* SPDX-License-Identifier: MIT
 * Opens a profile's binaries again, for what the profile does not keep of them. */
#pragma once

#include "profile/profile.h"
#include "symbolize/module.h"

struct binary {
    uint32_t mapping;
    whet_symbolizer *symbolizer; /* NULL if the mapping is no file, or the file was not found. */
    struct elf *elf;             /* The symbolizer's. */
    whet_error absent;           /* Why there is none. */

    /* Private. */
    struct elf_search search;
};

/* Set the first two members, and zero the rest. */
struct binaries {
    const struct profile *profile;
    const struct elf_search *search;
    VEC(struct binary *) opened;
};

/* The result lasts until binaries_close(). NULL on failure. */
const struct binary *binaries_open(struct binaries *all, uint32_t mapping, whet_error *err);

void binaries_close(struct binaries *all);
