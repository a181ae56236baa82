/* SPDX-License-Identifier: MIT
 * Interns stacks, singly and in batches. A stack that directly follows its caller is found there,
 * so a path is mostly read in order. Only the others, at forks, are in the hash index. */
#include "profile/stack_batch.h"

enum {
    CACHED_STACKS = 1 << 15, /* So few stay in the cache, and gain nothing from a look ahead. */
};

static ALWAYS_INLINE bool is_stack(const struct profile *profile, size_t id, uint32_t caller,
                                   uint32_t location)
{
    const struct profile_stack *stacks = profile->stacks.data;
    return id < profile->stacks.count && stacks[id].caller == caller &&
           stacks[id].location == location;
}

static bool reserve(struct profile *profile, size_t more, whet_error *err)
{
    if (unlikely(more >= UINT32_MAX - profile->stacks.count))
        return error_set(err, WHET_OVER_LIMIT, "more than %u stacks in one profile", UINT32_MAX);
    return vec_reserve(&profile->stacks, more, err);
}

/* For a stack that does not follow its caller yet. */
static ALWAYS_INLINE bool find_or_add(struct profile *profile, uint32_t caller, uint32_t location,
                                      uint32_t *id, whet_error *err)
{
    if (caller + 1 != profile->stacks.count) {
        uint32_t hash = hash_pair(caller, location);
        for (struct table_probe p = table_find(&profile->stack_index, hash); table_next(&p, id);)
            if (likely(is_stack(profile, *id, caller, location)))
                return true;
        if (!reserve(profile, 1, err) ||
            !table_add(&profile->stack_index, hash, profile->stacks.count, err))
            return false;
    } else if (!reserve(profile, 1, err)) {
        return false;
    }
    *id = (uint32_t)profile->stacks.count++;
    profile->stacks.data[*id] = (struct profile_stack){.caller = caller, .location = location};
    return true;
}

bool profile_intern_stack(struct profile *profile, uint32_t caller, uint32_t location, uint32_t *id,
                          whet_error *err)
{
    *id = caller + 1;
    return is_stack(profile, *id, caller, location) ||
           find_or_add(profile, caller, location, id, err);
}

uint32_t *stack_batch_add(struct stack_batch *batch, size_t shared, size_t depth, whet_error *err)
{
    size_t first = batch->locations.count;
    if (depth >= UINT32_MAX - first) {
        error_format(err, WHET_OVER_LIMIT, "more than %u frames in one stack", UINT32_MAX);
        return NULL;
    }
    if (!vec_reserve(&batch->locations, depth + 1, err))
        return NULL;
    uint32_t *locations = batch->locations.data;
    if (shared)
        memcpy(locations + first, locations + batch->paths[batch->count].first,
               shared * sizeof *locations);
    batch->locations.count += depth;
    batch->paths[++batch->count] = (struct stack_path){
        .first = (uint32_t)first, .depth = (uint32_t)depth, .shared = (uint32_t)shared};
    return locations + first;
}

/* A path that waits for a slot of the index, or for the stack that the slot names. */
struct walker {
    uint32_t at, end; /* In the batch's arrays. */
    uint32_t caller;
    uint32_t next; /* The hash of the next frame's stack, and then the index that it may have. */
    struct stack_path *path;
};

/* Follows the stacks that lie in a row. False if the path has ended. */
static ALWAYS_INLINE bool walk_to_fork(const struct stack_batch *batch,
                                       const struct profile *profile, struct walker *w)
{
    const uint32_t *locations = batch->locations.data;
    uint32_t *stacks = batch->stacks.data, at = w->at, caller = w->caller;
    for (; at < w->end && is_stack(profile, (size_t)caller + 1, caller, locations[at]); at++)
        stacks[at] = ++caller;
    w->path->known = at - w->path->first;
    if (at == w->end)
        return false;
    w->at = at;
    w->caller = caller;
    w->next = hash_pair(caller, locations[at]);
    table_prefetch(&profile->stack_index, w->next);
    return true;
}

/* Finds how much of each path the profile has. It may stop short, after a collision of hashes. */
static void look_ahead(struct stack_batch *batch, const struct profile *profile)
{
    struct walker walkers[STACK_BATCH_PATHS];
    size_t count = 0;
    for (struct stack_path *path = &batch->paths[1]; path <= &batch->paths[batch->count]; path++) {
        walkers[count] =
            (struct walker){.at = path->first, .end = path->first + path->depth, .path = path};
        count += walk_to_fork(batch, profile, &walkers[count]);
    }
    while (count) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            struct walker w = walkers[i];
            struct table_probe probe = table_find(&profile->stack_index, w.next);
            if (!(w.next = table_guess(probe.table, w.next)) && !table_next(&probe, &w.next))
                continue;
            prefetch(&profile->stacks.data[w.next]);
            prefetch(&profile->stacks.data[w.next + 1]);
            walkers[kept++] = w;
        }
        count = 0;
        for (size_t i = 0; i < kept; i++) {
            struct walker w = walkers[i];
            if (unlikely(!is_stack(profile, w.next, w.caller, batch->locations.data[w.at])))
                continue;
            batch->stacks.data[w.at++] = w.caller = w.next;
            if (walk_to_fork(batch, profile, &w))
                walkers[count++] = w;
        }
    }
}

/* Adds to `*found` the frames that were not new, and not shared with the previous path. */
static bool intern_path(struct stack_batch *batch, struct profile *profile,
                        const struct stack_path *path, size_t *found, whet_error *err)
{
    const struct stack_path *previous = path - 1;
    const uint32_t *locations = batch->locations.data + path->first;
    const uint32_t *before = batch->locations.data + previous->first;
    uint32_t *stacks = batch->stacks.data + path->first;
    size_t depth = path->depth, shared = path->shared, at = path->known;
    for (size_t most = MIN(depth, previous->depth); shared < most; shared++)
        if (locations[shared] != before[shared])
            break;
    if (at < shared) {
        memcpy(stacks + at, batch->stacks.data + previous->first + at,
               (shared - at) * sizeof *stacks);
        at = shared;
    }
    uint32_t stack = at ? stacks[at - 1] : 0;
    size_t old_count = profile->stacks.count;
    for (; at < depth && stack < old_count; at++) {
        if (is_stack(profile, (size_t)stack + 1, stack, locations[at]))
            stack++;
        else if (!find_or_add(profile, stack, locations[at], &stack, err))
            return false;
        stacks[at] = stack;
    }
    *found += at - shared - (stack >= old_count);
    if (!reserve(profile, depth - at, err))
        return false;
    profile->stacks.count += depth - at;
    for (struct profile_stack *all = profile->stacks.data; at < depth; stacks[at++] = ++stack)
        all[stack + 1] = (struct profile_stack){.caller = stack, .location = locations[at]};
    return true;
}

bool stack_batch_intern(struct stack_batch *batch, struct profile *profile, whet_error *err)
{
    if (batch->count == 0)
        return true;
    if (!vec_reserve(&batch->stacks, batch->locations.count + 1 - batch->stacks.count, err))
        return false;
    if (batch->looks_ahead && profile->stack_index.count)
        look_ahead(batch, profile);
    size_t found = 0;
    for (size_t i = 1; i <= batch->count; i++)
        if (!intern_path(batch, profile, &batch->paths[i], &found, err))
            return false;
    /* In sorted input, a path is new from where it leaves the previous one. */
    batch->looks_ahead = found > batch->count && profile->stacks.count > CACHED_STACKS;
    return true;
}

void stack_batch_clear(struct stack_batch *batch)
{
    if (batch->count == 0)
        return;
    struct stack_path last = batch->paths[batch->count];
    size_t size = last.depth * sizeof(uint32_t);
    memmove(batch->locations.data, batch->locations.data + last.first, size);
    memmove(batch->stacks.data, batch->stacks.data + last.first, size);
    batch->locations.count = batch->stacks.count = last.depth;
    batch->paths[0] = (struct stack_path){.depth = last.depth};
    batch->count = 0;
}

void stack_batch_free(struct stack_batch *batch)
{
    vec_free(&batch->locations);
    vec_free(&batch->stacks);
}
