/* SPDX-License-Identifier: MIT
 * Moves a pprof file's strings, mappings, functions and locations to a profile, as samples use
 * them.
 */
#pragma once

#include "formats/pprof/file.h"
#include "profile/profile.h"
#include "profile/select.h"

/* A stack ends before a frame that the file asks to drop, such as an allocator's. */
enum pprof_cut {
    PPROF_WHOLE,
    PPROF_CUT_WITHIN, /* The location has only the frames outside that one. */
    PPROF_CUT_BEFORE,
};

/* Fill the first three, and zero the rest. */
struct pprof_places {
    struct profile *profile;
    struct pprof_file *file;
    bool inline_frames;

    uint32_t *strings; /* The profile's ids, plus one. */
    uint8_t *cuts;     /* For each location of the file. */
    struct patterns drop, keep;
    VEC(struct profile_frame) frames, functions;
    byte_buffer scratch;
};

bool pprof_places_open(struct pprof_places *places, const whet_warnings *warnings, whet_error *err);

/* Suits CLEANUP(). */
void pprof_places_free(struct pprof_places *places);

bool pprof_places_string(struct pprof_places *places, uint64_t index, uint32_t *id,
                         whet_error *err);

/* Sets the item's `made`, and its cut. */
bool pprof_places_location(struct pprof_places *places, struct pprof_item *item, whet_error *err);

/* The first, which pprof takes for the program's; 0 if there is none. */
bool pprof_places_main_mapping(struct pprof_places *places, uint32_t *id, whet_error *err);
