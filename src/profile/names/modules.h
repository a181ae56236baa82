/* SPDX-License-Identifier: MIT
 * Decides which binaries of one or two profiles are builds of the same program or library. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"
#include "base/table.h"

enum {
    MODULE_UNKNOWN = 0, /* That of code which the input gives no binary for. */
};

/* One build. */
struct module_build {
    whet_bytes path, build_id;
    unsigned sides;   /* A bit for each profile that has it. */
    uint32_t module;  /* The index of the first build of its module. */
    whet_bytes label; /* Of the module: the shortest name that no other has. */
    /* The kernel, the vDSO or the dynamic loader. Every program meets them, so their functions give
     * way when they share a name with another's. */
    bool is_system;
    bool is_merged; /* Its profile has several inputs. */
};

/* A name that two modules both have a function of. */
struct module_overlap {
    uint64_t pair; /* The first profile's module in the high half, and the second's in the low. */
};

/* Zeroed, it is empty. */
struct modules {
    VEC(struct module_build) builds;
    VEC(struct module_overlap) overlaps;
    struct table index;
};

/* Sets `*id` to the build's index, which is MODULE_UNKNOWN for an empty path. It borrows the text.
 */
bool modules_add(struct modules *modules, struct module_build build, uint32_t *id, whet_error *err);

/* Joins the builds that have one path or build id, or one name but for its version. */
bool modules_match_by_name(struct modules *modules, whet_error *err);

/* Notes that a build of the first profile and one of the second have a function of one name. */
bool modules_note_overlap(struct modules *modules, uint32_t first, uint32_t second,
                          whet_error *err);

/* Joins each module that only one profile has with the one of the other that it overlaps most,
 * which it was renamed to. Then gives all their labels. */
bool modules_finish(struct modules *modules, whet_error *err);

void modules_free(struct modules *modules);
