/* SPDX-License-Identifier: MIT
 * Decides what to add to the names of functions that have one stem, so that they differ. */
#pragma once

#include "profile/names/modules.h"
#include "profile/names/name_text.h"
#include "profile/profile.h"

/* A function of one profile, in one module. */
struct namesake {
    struct name_text name;      /* It starts with the parts that its input spelled out. */
    whet_bytes arguments, file; /* Those of its identity. */
    whet_bytes source;          /* The file of one of its lines. */
    uint32_t start_line;        /* 0 if it is unknown. */
    uint32_t serial, flags;
    uint32_t build; /* Among the modules' builds. */
    unsigned side;  /* Which profile it is of. */
    bool is_sampled;
    bool is_called; /* It has a frame that is not inlined. */
};

/* Adds parts to the names, and reorders `group`. Where one of two profiles can tell the functions
 * apart and the other cannot, it takes parts away, so that their sums are compared. New text is
 * kept in `arena`. */
bool namesakes_tell_apart(struct namesake **group, size_t count, const struct modules *modules,
                          struct arena *arena, whet_error *err);
