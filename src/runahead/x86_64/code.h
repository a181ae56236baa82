/* SPDX-License-Identifier: MIT
 * The cache of decoded instructions. Code gets rewritten, and processes share addresses, so each
 * burst compares an instruction with the thread's bytes before it first runs it. */
#pragma once

#include "base/table.h"
#include "runahead/x86_64/decode.h"

enum {
    CODE_MAX_INSTRUCTIONS = 1 << 18,
};

struct code {
    struct decoder decoder;
    struct table index;
    uint32_t burst, count;
    struct instruction items[CODE_MAX_INSTRUCTIONS]; /* The first is none, and is never current. */
};

/* Call it before each burst. */
void code_start_burst(struct code *code);

struct instruction *code_find(struct code *code, struct machine *m, uint64_t address,
                              uint32_t *link);

/* `*link` remembers what was found here last time. Ends the burst if there is no instruction. */
static ALWAYS_INLINE struct instruction *code_at(struct code *code, struct machine *m,
                                                 uint64_t address, uint32_t *link)
{
    struct instruction *in = &code->items[*link];
    if (likely(in->address == address && in->checked == code->burst))
        return in;
    return code_find(code, m, address, link);
}
