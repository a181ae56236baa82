/* SPDX-License-Identifier: MIT
 * Decides which binaries of one or two profiles are builds of the same module: the same program or
 * library. In a comparison, old/libz.so.1.2 and new/libz.so.1.3 are two builds of one module, so
 * their functions must get the same names. The libz.so and the libpng.so of one recording are two
 * modules, so a function that both define must get two names. */
#pragma once

#include "base/bytes.h"
#include "base/table.h"

enum {
    MODULE_UNKNOWN = 0, /* The build and module of code for which the input names no binary. */
    BOTH_SIDES = 3,     /* The bits of both profiles of a comparison. */
};

struct module_build {
    whet_bytes path, build_id;
    unsigned sides;   /* Bits of the profiles with the build; once finished, with its module. */
    uint32_t module;  /* The index of the module's first build. */
    whet_bytes label; /* The shortest name for the module that no other module has. */
    /* The kernel, the vDSO or the dynamic loader. They are in every program's profile, so when one
     * shares a function's name with another module, only the system's function gets a suffix. */
    bool is_system;
    bool is_merged; /* The build's profile has several inputs. */
};

/* The builds in one or two profiles, and which are of one module. Zeroed, it is empty. */
struct modules {
    VEC(struct module_build) builds;
    VEC(uint64_t) overlaps; /* Pairs of modules, with the first profile's in the high half. */
    struct table index;
};

/* Sets `*id` to the build's index, or to MODULE_UNKNOWN for an empty path. The text is borrowed. */
bool modules_add(struct modules *modules, struct module_build build, uint32_t *id, whet_error *err);

/* Joins the builds that have the same path, build id, or name without its version. */
bool modules_match_by_name(struct modules *modules, whet_error *err);

/* Notes that a build of the first profile and a build of the second share a function's name. */
bool modules_note_overlap(struct modules *modules, uint32_t first, uint32_t second,
                          whet_error *err);

/* Finds renamed binaries: a module that only one profile has is joined with the other profile's
 * unmatched module that it overlaps most. Then sets each build's `module`, `label` and `sides`. */
bool modules_finish(struct modules *modules, whet_error *err);

void modules_free(struct modules *modules);
