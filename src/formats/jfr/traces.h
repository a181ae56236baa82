/* SPDX-License-Identifier: MIT
 * Decodes the stack traces of one chunk, which needs no profile and so suits a worker. */
#pragma once

#include "jfr/picks.h"
#include "profile/profile.h"

/* A method in one kind of frame, such as interpreted. */
struct jfr_method {
    uint64_t key, kind;                       /* Pool keys. */
    whet_bytes name, arguments, file, module; /* They last as long as the chunk. */
    uint32_t serial;
    enum profile_mapping_kind mapping;
    bool is_inlined;
};

/* A distinct frame, together with the frames that it is inlined into. */
struct jfr_site {
    uint32_t method, line;
    uint32_t outer;   /* One more than the index of the site that it is inlined into, or 0. */
    bool is_location; /* A path has it. */
};

/* A trace's sites, outermost first. The first `shared` are those of the previous path. */
struct jfr_path {
    uint32_t depth, shared;
};

/* Set the first two members and zero the rest. */
struct jfr_traces {
    struct jfr_chunk *chunk;
    bool inline_frames;
    VEC(struct jfr_method) methods;
    VEC(struct jfr_site) sites;
    VEC(struct jfr_path) paths;
    VEC(uint32_t) steps; /* The sites that the paths do not share, one path after another. */

    /* Private. */
    struct jfr_picks picks; /* For the type of frame that was read last. */
    const struct jfr_field *method, *kind;
    struct table method_index, site_index;
    const whet_jfr_type *trace_type;                  /* Of the trace that was read last, */
    const struct jfr_field *frames_field, *truncated; /* and its fields, if it has them. */
    struct jfr_recent_frame *recent;       /* NULL unless a frame's fields are all integers. */
    uint32_t truncated_site, unknown_site; /* Each plus one, or 0. */
    VEC(struct jfr_frame) frames;          /* Of the last trace that had any, outermost first, */
    whet_bytes last_bytes;                 /* and their bytes. */
    VEC(struct jfr_inlining) inlinings;
    struct jfr_site_list {
        uint32_t *data;
        size_t count, capacity;
    } current, previous;
    byte_buffer name;
};

/* Gives the index of a trace's path, which is added if it is new. `trace` is an entry of the type's
 * pool, or NULL. */
bool jfr_traces_add(struct jfr_traces *t, const whet_jfr_type *type, struct jfr_entry *trace,
                    uint32_t *path, whet_error *err);

/* Frees what only jfr_traces_add() needs. */
void jfr_traces_finish(struct jfr_traces *t);

void jfr_traces_free(struct jfr_traces *t);
