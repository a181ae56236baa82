/* SPDX-License-Identifier: MIT
 * An address space at one moment: its executable mappings, and the kernel's loaded code.
 *
 * A space is counted by references, and is copied before a change if it has more than one. So a
 * fork shares its parent's space, and a sample that waits keeps the space of its own time. */
#pragma once

#include <sys/queue.h>

#include "stream/binaries.h"
#include "stream/loaded_code.h"

struct stream_map {
    uint64_t start, end, offset;
    struct stream_binary *binary;
};

struct stream_space {
    /* Sorted and disjoint. The kernel's space has only the mapping of its image, if that. */
    VEC(struct stream_map) maps;
    struct loaded_code code;
    uint64_t version; /* Never 0. Spaces with the same version have the same contents. */

    /* Private. */
    size_t references;
    LIST_ENTRY(stream_space) link;
};

/* Every space of one replay. Zeroed, there are none. */
struct stream_spaces {
    LIST_HEAD(, stream_space) all;
    uint64_t last_version;
    uint64_t copied; /* How many mappings and pieces of code have been copied so far. */
};

/* Returns `*space` ready to be changed, after replacing it with a copy if it is shared, or with an
 * empty space if it is NULL. NULL on failure. */
struct stream_space *stream_space_edit(struct stream_spaces *spaces, struct stream_space **space,
                                       whet_error *err);

/* These add and drop a reference, and accept NULL. Release all before the replay is freed. */
struct stream_space *stream_space_hold(struct stream_space *space);
void stream_space_release(struct stream_space *space);

/* The new mapping replaces the addresses that it covers; the rest of an older mapping stays. One
 * without a binary only removes. */
bool stream_space_insert(struct stream_space *space, struct stream_map map, whet_error *err);

/* NULL if no code is mapped at the address. */
const struct stream_map *stream_space_find(const struct stream_space *space, uint64_t address);
