/* SPDX-License-Identifier: MIT
 * Turns the stack traces and threads of one chunk into those of a profile, each once. */
#pragma once

#include "jfr/picks.h"
#include "profile/profile.h"

/* A frame, with those that are inlined into it. */
struct jfr_site {
    uint64_t method, kind;
    uint32_t line;
    uint32_t inner; /* The site of the frames within, plus one. */
    struct profile_frame frame;
    uint32_t mapping, location; /* The second is plus one, and 0 until it is needed. */
    bool is_inlined;
};

/* A frame that was met lately. */
struct jfr_recent {
    struct jfr_spelling spelling;
    uint32_t inner, site; /* The second is plus one. */
    uint32_t location;
    bool is_inlined;
};

/* Fill the first three, and zero the rest. */
struct jfr_stacks {
    struct profile *profile;
    struct jfr_chunk *chunk;
    bool inline_frames;
    struct jfr_picks picks; /* Of the type of frame that was read last. */
    const struct jfr_field *method, *kind;
    VEC(struct jfr_site) sites;
    struct table site_index;
    struct jfr_recent *recent; /* NULL unless a frame is all integers. */
    VEC(struct profile_frame) frames;
    VEC(uint32_t) locations; /* Of the stack in hand, innermost first. */
    profile_path known;
    byte_buffer name;
};

/* Each takes a value that may be null. */
bool jfr_stacks_intern(struct jfr_stacks *s, whet_jfr_value trace, uint32_t *stack,
                       whet_error *err);
bool jfr_stacks_labels(struct jfr_stacks *s, whet_jfr_value thread, uint32_t *labels,
                       whet_error *err);

/* Adds a leaf with the name of a class. */
bool jfr_stacks_add_class(struct jfr_stacks *s, whet_jfr_value class, uint32_t *stack,
                          whet_error *err);

void jfr_stacks_free(struct jfr_stacks *s);
