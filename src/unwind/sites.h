/* SPDX-License-Identifier: MIT
 * What a binary says of the place where a frame stands: its function, the size of its frame, and
 * the call that it is in. A function is the code of one FDE. */
#pragma once

#include "base/memory.h"
#include "base/table.h"
#include "unwind/unwind.h"

/* Addresses are the binary's. */
struct site {
    uint64_t pc;
    uint64_t function; /* Without an FDE, this is `pc` and `function_size` is 0. */
    uint32_t function_size;
    uint32_t frame_size;    /* From the stack pointer to the caller's; 0 if it is not fixed. */
    struct classified call; /* BRANCH_NONE if the site is exact or follows no call. */
    bool exact, returnable;
};

static inline bool site_function_holds(const struct site *site, uint64_t address)
{
    return address - site->function < site->function_size;
}

/* A frame's site, and where its binary is loaded. */
struct located_site {
    struct unwind_module *module; /* NULL for generated code and for a binary that we lack. */
    uint64_t bias;                /* Add it to an address in the binary to get the process's. */
    struct site site;
};

/* A direct call or jump, or bytes that look like one. */
struct direct_branch {
    uint64_t target, source;
};

/* What has been worked out about a module's code. Zeroed, it is empty. */
struct site_cache {
    struct table site_index, exit_index, chunk_index;
    VEC(struct site) sites;
    VEC(struct function_exits) exits;
    VEC(struct branch_chunk) chunks;
    VEC(uint64_t) scanned; /* Room for one chunk's branches. */
};

void site_cache_free(struct site_cache *cache);

struct site site_at(struct unwind_module *module, uint64_t pc, bool exact);
struct located_site site_of_frame(const struct unwind_target *target,
                                  const struct unwind_frame *frame);

/* The part of a frame's site that its rule can tell, which is far quicker. */
struct frame_shape {
    uint64_t function; /* In the process. */
    uint32_t frame_size;
};

/* `*code` starts zeroed, and remembers the mapping between calls for one target. */
struct frame_shape site_shape_of_frame(const struct unwind_target *target, struct unwind_code *code,
                                       const struct unwind_frame *frame);

/* The jumps by which code leaves its function: tail calls, and jumps to a cold part. */
struct function_exits {
    uint64_t entry;
    const uint64_t *targets; /* They last as long as the module. */
    uint32_t count;
    bool is_open; /* It may also jump elsewhere, or its code could not be read. */
    bool has_return;
    bool is_stub; /* Its first branch is a jump through a slot, as in a PLT. */
};

/* For the code from `entry` to the end of its function. */
struct function_exits site_exits(struct unwind_module *module, uint64_t entry);

enum {
    SITE_CHUNK_BITS = 16,
    SITE_CHUNK_SIZE = 1 << SITE_CHUNK_BITS,
};

/* An iterator over the branches to `target` that lie in one chunk, in the order of the code. It
 * lasts as long as the module. */
struct site_branches {
    const uint64_t *next, *end;
    uint64_t start, target;
};

/* For the aligned chunk of the binary that holds `near`. */
struct site_branches site_branches_to(struct unwind_module *module, uint64_t target, uint64_t near);
bool site_branches_next(struct site_branches *it, struct direct_branch *out);
