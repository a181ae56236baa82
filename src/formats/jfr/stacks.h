/* SPDX-License-Identifier: MIT
 * Interns the stack traces, threads and classes of one chunk in a profile. */
#pragma once

#include "jfr/picks.h"
#include "profile/stack_batch.h"

/* The caches for one chunk's stacks. Set the first three members and zero the rest. */
struct jfr_stacks {
    struct profile *profile;
    struct jfr_chunk *chunk;
    bool inline_frames;
    struct jfr_picks picks; /* For the type of frame that was read last. */
    const struct jfr_field *method, *kind;
    VEC(struct jfr_site) sites;
    struct table site_index;
    struct table method_index;            /* Of the first site of each method and kind. */
    const whet_jfr_type *trace_type;      /* Of the trace that was read last, */
    const struct jfr_field *trace_frames; /* and its field of frames, if it has one. */
    struct jfr_recent_frame *recent;      /* NULL unless a frame's fields are all integers. */
    VEC(struct profile_frame) frames;
    VEC(uint32_t) locations; /* Of the current stack, innermost first. */
    byte_buffer name;
};

/* Adds the path of a stack trace to the batch. `trace` is an entry of the type's pool, or NULL. */
bool jfr_stacks_add_path(struct jfr_stacks *s, const whet_jfr_type *type,
                         const struct jfr_entry *trace, struct stack_batch *batch, whet_error *err);

/* `thread` may be a null value. */
bool jfr_stacks_labels(struct jfr_stacks *s, whet_jfr_value thread, uint32_t *labels,
                       whet_error *err);

/* Extends `*stack` with a leaf that is named after the class, unless the class has no name. */
bool jfr_stacks_add_class(struct jfr_stacks *s, whet_jfr_value class, uint32_t *stack,
                          whet_error *err);

void jfr_stacks_free(struct jfr_stacks *s);
