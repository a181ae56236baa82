/* SPDX-License-Identifier: MIT
 * A module's cache of rules. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "unwind/fde_index.h"
#include "unwind/rule.h"

/* In the order in which they are opened and searched. */
enum cfi_source {
    SOURCE_EH_FRAME,
    SOURCE_DEBUG_FRAME,
    SOURCE_DEBUG_FILE,
    SOURCE_COUNT,
};

struct unwind_module {
    struct table index;
    VEC(struct rule) rules;
    struct arena arena; /* For general rules. */

    struct elf *binary, *debug_file;
    const char *path;
    const struct elf_search *search;
    struct fde_index sources[SOURCE_COUNT];
    unsigned opened_count;
    uint64_t entry_size;
    bool has_go;
};

/* Compiles and caches the rule for a key that module_rule() did not find. */
const struct rule *module_add_rule(struct unwind_module *module, uint64_t key);

/* The rule for a frame whose pc is at a file offset. It is valid until the next call. */
static inline const struct rule *module_rule(struct unwind_module *module, uint64_t offset,
                                             bool exact)
{
    uint64_t key = offset << 1 | exact;
    struct table_probe probe = table_find(&module->index, hash_pair(key, 0));
    for (uint32_t id; table_next(&probe, &id);)
        if (likely(module->rules.data[id].key == key))
            return &module->rules.data[id];
    return module_add_rule(module, key);
}
