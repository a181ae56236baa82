/* SPDX-License-Identifier: MIT
 * The pseudo probes of the functions that were hit, from .pseudo_probe and .pseudo_probe_desc
 * (llvm/MC/MCPseudoProbe.h). Neither section has an index, so the records of other functions are
 * parsed too, but not kept. */
#pragma once

#include "code/code.h"
#include "feedback/feedback.h"

struct probe {
    uint64_t address;
    uint32_t index; /* Its number in its function; 1 is the entry. */
    uint32_t discriminator;
    uint32_t scope;
    bool is_call;
};

/* A function, on its own or as inlined at one call. Id 0 is none. */
struct probe_scope {
    uint64_t guid, checksum;
    uint32_t name; /* In the feedback. */
    uint32_t caller, call_index;
    uint32_t function;   /* The number of the binary's function that holds it. */
    size_t first, count; /* Its own probes, in `by_scope`. */
};

/* The probes that were read, and the functions that hold them. Zeroed, it is empty. */
struct probes {
    VEC(struct probe_scope) scopes; /* A scope comes after its caller. */
    VEC(struct probe) by_scope;
    struct probe *by_address;
};

/* `guids` are the sorted hashes of the names of the functions that were hit. Probes that have lost
 * their inline context are kept only if their function is among those. */
bool probes_read(struct probes *probes, const struct code *code, const uint64_t *guids,
                 size_t count, struct feedback *f, whet_error *err);

/* Sets `*first` to the first probe at the address, and returns how many there are. It starts as
 * NULL, or as a guess, such as the probe after the previous instruction's. */
size_t probes_at(const struct probes *probes, uint64_t address, const struct probe **first);

/* The call probe at the address. NULL if there is none, as where the compiler merged two calls. */
const struct probe *probes_find_call(const struct probes *probes, uint64_t address);

void probes_free(struct probes *probes);
