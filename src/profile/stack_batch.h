/* SPDX-License-Identifier: MIT
 * Interns many stacks at once. In a large profile, each fork on a stack's path costs two misses of
 * the cache. A batch walks its paths in turns, so that their misses overlap. The stacks get the
 * same indexes as they would one by one.
 *
 *     for (each sample) {
 *         uint32_t *locations = stack_batch_add(&batch, 0, depth, err);
 *         fill them in, outermost first;
 *         if (stack_batch_is_full(&batch) || it is the last) {
 *             stack_batch_intern(&batch, profile, err);
 *             use stack_batch_get(&batch, i) for each i;
 *             stack_batch_clear(&batch);
 *         }
 *     } */
#pragma once

#include "profile/profile.h"

enum {
    STACK_BATCH_PATHS = 128,
    STACK_BATCH_FRAMES = 1 << 14,
};

struct stack_path {
    uint32_t first, depth; /* In `locations` and `stacks`. */
    uint32_t shared;       /* The outer frames that are known to equal the previous path's. */
    uint32_t known;        /* The outer frames whose stacks have been found. */
};

/* Empty when zeroed. It serves one profile. */
struct stack_batch {
    size_t count;

    /* Private. Path 0 is the last of the previous batch. */
    struct stack_path paths[STACK_BATCH_PATHS + 1];
    VEC(uint32_t) locations, stacks;
    bool looks_ahead;
};

static inline bool stack_batch_is_full(const struct stack_batch *batch)
{
    return batch->count == STACK_BATCH_PATHS ||
           batch->locations.count - batch->paths[0].depth >= STACK_BATCH_FRAMES;
}

/* Adds a path to a batch that is not full, and returns the room for its `depth` locations, which
 * lasts until the next call. The first `shared` are filled in from the previous path, which may
 * have been in the previous batch. NULL on failure. */
uint32_t *stack_batch_add(struct stack_batch *batch, size_t shared, size_t depth, whet_error *err);

/* The same for a path whose locations are at hand, innermost first. */
static inline bool stack_batch_add_inverted(struct stack_batch *batch, const uint32_t *locations,
                                            size_t depth, whet_error *err)
{
    uint32_t *path = stack_batch_add(batch, 0, depth, err);
    for (size_t i = 0; path && i < depth; i++)
        path[i] = locations[depth - 1 - i];
    return path != NULL;
}

bool stack_batch_intern(struct stack_batch *batch, struct profile *profile, whet_error *err);

/* After stack_batch_intern(), the stack of the path that was added as number `index`, from 0. */
static inline uint32_t stack_batch_get(const struct stack_batch *batch, size_t index)
{
    const struct stack_path *path = &batch->paths[index + 1];
    return path->depth ? batch->stacks.data[path->first + path->depth - 1] : 0;
}

/* Starts the next batch, after stack_batch_intern(). */
void stack_batch_clear(struct stack_batch *batch);

void stack_batch_free(struct stack_batch *batch);
