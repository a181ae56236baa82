/* SPDX-License-Identifier: MIT
 * Remembers the previous sample's stack, since the next one usually has the same outer frames. Each
 * frame is known by a key from the input, so a repeated frame need not even be resolved:
 *
 *     uint32_t stack = 0;
 *     for (each depth, outermost frame first)
 *         if (!stack_cache_find(&cache, depth, key, &stack)) {
 *             resolve the frame to a location;
 *             stack_cache_add(&cache, profile, depth, key, location, &stack, err);
 *         }
 *
 * Set `count` to 0 when keys change their meaning, as addresses do in another process. */
#pragma once

#include "profile/profile.h"

/* What identifies a frame in the input, such as an address and its kind. */
struct stack_key {
    uint64_t value;
    uint32_t tag;
};

struct stack_level {
    uint64_t value;
    uint32_t tag;
    uint32_t stack; /* From the root to this frame. */
};

/* The previous stack, outermost frame first. Zeroed, it is empty; vec_free() frees it. */
typedef VEC(struct stack_level) stack_cache;

/* If the previous stack had this key at this depth, sets `*stack` to the stack that ends there. */
static ALWAYS_INLINE bool stack_cache_find(const stack_cache *cache, size_t depth,
                                           struct stack_key key, uint32_t *stack)
{
    if (depth >= cache->count || cache->data[depth].value != key.value ||
        cache->data[depth].tag != key.tag)
        return false;
    *stack = cache->data[depth].stack;
    return true;
}

/* Extends `*stack`, which has `depth` frames, with `location`, and caches it under `key`. */
static ALWAYS_INLINE bool stack_cache_add(stack_cache *cache, struct profile *profile, size_t depth,
                                          struct stack_key key, uint32_t location, uint32_t *stack,
                                          whet_error *err)
{
    cache->count = depth;
    return profile_intern_stack(profile, *stack, location, stack, err) &&
           vec_push(cache, err,
                    (struct stack_level){.value = key.value, .tag = key.tag, .stack = *stack});
}

/* Interns a whole stack whose locations, innermost first, are known and serve as the keys. The
 * cache must have no other kind of key. */
static inline bool stack_cache_intern(stack_cache *cache, struct profile *profile,
                                      const uint32_t *locations, size_t count, uint32_t *stack,
                                      whet_error *err)
{
    size_t depth = 0, most = MIN(count, cache->count);
    while (depth < most && cache->data[depth].value == locations[count - 1 - depth])
        depth++;
    for (*stack = depth ? cache->data[depth - 1].stack : 0; depth < count; depth++) {
        uint32_t location = locations[count - 1 - depth];
        struct stack_key key = {.value = location, .tag = 0};
        if (!stack_cache_add(cache, profile, depth, key, location, stack, err))
            return false;
    }
    return true;
}
