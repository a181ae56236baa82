/* SPDX-License-Identifier: MIT
 * What goes into the viewer's file. pack.c gives the layout. */
#pragma once

#include "profile/waits.h"
#include "view/viewer/viewer.h"

enum {
    PACKED_MEMBERS = 5,
    CLASS_IDLE = THREAD_STATE_COUNT, /* The other classes of an entry are the states. */
    SELF_IS_NOISE = 1,
    TOTAL_IS_NOISE = 2,
};

struct packed_record {
    uint32_t members[PACKED_MEMBERS];
};

typedef VEC(struct packed_record) packed_records;

struct package {
    const struct tree *tree;
    uint32_t *order;  /* The nodes in preorder. */
    uint32_t *places; /* For each node, its place in that order. */
    struct strings texts;
    packed_records threads, lines;
    byte_buffer entries;
    uint8_t *node_noise, *frame_noise; /* Only in a comparison; by the tree's own indexes. */

    uint64_t tick, duration; /* In nanoseconds; 0 without times. */
    bool has_lengths, has_states;

    /* Of the latest entry. */
    uint64_t last_tick, last_weight;
};

/* pack.c */

/* `p` starts zeroed; free it even after a failure. */
bool package_open(struct package *p, const struct tree *tree, whet_error *err);

/* Entries belong to the latest thread, and come in time order. */
bool package_add_thread(struct package *p, uint32_t pid, uint32_t tid, whet_bytes process,
                        whet_bytes name, whet_error *err);
bool package_add_entry(struct package *p, uint64_t tick, uint32_t node, unsigned class,
                       uint64_t weight, whet_error *err);

bool package_add_line(struct package *p, whet_bytes file, uint32_t line, whet_bytes text,
                      whet_error *err);

bool package_finish(struct package *p, byte_buffer *out, whet_error *err);
void package_free(struct package *p);

/* entries.c */

/* `leaves` has the node of each of the selection's samples. */
bool entries_of_selection(struct package *p, const struct selection *selection,
                          const uint32_t *leaves, whet_error *err);

/* Each side becomes a thread. */
bool entries_of_difference(struct package *p, const struct diff *diff, whet_error *err);

/* excerpts.c */

bool excerpts_add(struct package *p, const struct viewer_options *options, whet_error *err);
