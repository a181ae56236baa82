/* SPDX-License-Identifier: MIT
 * A module is one binary's call frame information, and a cache of the rules compiled from it. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "dwarf/cfi/fde_index.h"
#include "symbolize/go/tables.h"
#include "symbolize/plt.h"
#include "unwind/sites.h"
#include "unwind/unwind.h"

/* In the order in which they are opened and searched. */
enum cfi_source {
    SOURCE_EH_FRAME,
    SOURCE_DEBUG_FRAME,
    SOURCE_DEBUG_FILE,
    SOURCE_COUNT,
};

enum {
    RECENT_BITS = 10,
    MEASURED_FRAMES = 31,
    UNKNOWN_DISTANCE = 0xffffff, /* As a rule's `function_distance`: only site_at() can tell. */
};

/* What frame_pointer.c has learnt of the frame at an address. */
struct measured_frame {
    uint64_t pc;
    struct frame_depth depth;
    bool is_pointed_to;
};

struct unwind_module {
    /* A direct-mapped cache in front of `index`. A frame's lookup cannot start until the previous
     * frame's has ended, so sparing a hash and a load shortens the whole walk. A zeroed entry is
     * the true rule for key 0: no call ends at a file's start. */
    struct rule recent[1 << RECENT_BITS];
    struct table index;
    VEC(struct rule) rules;
    struct arena arena; /* For general rules, the exits of functions and branches. */
    struct site_cache sites;
    struct measured_frame measured[MEASURED_FRAMES]; /* A direct-mapped cache. */

    const struct arch *arch;
    struct elf *binary, *debug_file;
    const char *path;
    const struct elf_search *search;
    struct fde_index sources[SOURCE_COUNT];
    unsigned opened_count;
    uint64_t entry_size;
    struct go_tables go_tables;
    struct plt plt;  /* Zeroed until link_register.c needs it. */
    bool is_program; /* Known to be a dynamically linked executable. */
    bool has_go, has_tried_go_tables, lacked_memory;
};

/* False if no FDE covers the address in the binary. */
bool module_find_fde(struct unwind_module *module, uint64_t address, whet_cfi_fde *fde);

static inline bool module_has_cfi(struct unwind_module *module, uint64_t address)
{
    whet_cfi_fde fde;
    return module_find_fde(module, address, &fde);
}

/* Finds or compiles the rule for a key. */
struct rule module_load_rule(struct unwind_module *module, uint64_t key);

/* The rule for a frame whose pc is at a file offset. It is valid until the next call. */
static inline const struct rule *module_rule(struct unwind_module *module, uint64_t offset,
                                             bool exact)
{
    uint64_t key = offset << 1 | exact;
    struct rule *rule =
        &module->recent[(offset ^ offset >> RECENT_BITS) % COUNT_OF(module->recent)];
    if (unlikely(rule->key != key))
        *rule = module_load_rule(module, key);
    return rule;
}
