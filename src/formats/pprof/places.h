/* SPDX-License-Identifier: MIT
 * Interns a pprof file's strings, mappings, functions and locations when a sample first uses them.
 */
#pragma once

#include "formats/pprof/file.h"

/* A stack ends before a frame that the file asks to drop, such as an allocator's. */
enum pprof_cut {
    PPROF_WHOLE,
    PPROF_CUT_WITHIN, /* An inline frame is dropped. The location keeps the frames outside it. */
    PPROF_CUT_BEFORE, /* The location's outermost frame is dropped. */
};

/* Set `profile`, `file` and `inline_frames`, and zero the rest. */
struct pprof_places {
    struct profile *profile;
    struct pprof_file *file;
    bool inline_frames;

    uint32_t *strings; /* For each string of the file: its id in the profile plus one. */
    uint8_t *cuts;     /* For each location of the file: an enum pprof_cut. */
    struct patterns drop, keep;
    VEC(struct profile_frame) frames, functions;
    byte_buffer scratch;
};

bool pprof_places_open(struct pprof_places *places, const whet_warnings *warnings, whet_error *err);

void pprof_places_free(struct pprof_places *places);

bool pprof_places_string(struct pprof_places *places, uint64_t index, uint32_t *id,
                         whet_error *err);

/* Sets the location's `interned`, and its entry in `cuts`. */
bool pprof_places_location(struct pprof_places *places, struct pprof_item *item, whet_error *err);

/* Interns the file's first mapping, which pprof takes for the program's; 0 if there is none. */
bool pprof_places_main_mapping(struct pprof_places *places, uint32_t *id, whet_error *err);
