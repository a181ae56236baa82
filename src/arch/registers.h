/* SPDX-License-Identifier: MIT
 * The registers that unwinding tracks. They are kept by role, so one walk serves every processor.
 */
#pragma once

#include "base/bytes.h"

/* Indexes of `struct registers`. Those without a name are for each descriptor to assign. */
enum {
    REGISTER_FP,
    SAVED_COUNT = 6, /* The registers below this index are ones that a callee preserves. */
    REGISTER_SP = SAVED_COUNT,
    REGISTER_PC,
    REGISTER_LINK, /* Only on a processor that has a link register. */
    REGISTER_COUNT = 17,

    SAVED_MASK = (1 << SAVED_COUNT) - 1,
    ALWAYS_KNOWN = 1 << REGISTER_SP | 1 << REGISTER_PC,
};

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; /* A bit for each index. It must include ALWAYS_KNOWN. */
    bool exact;     /* The pc is where the thread was interrupted, not a return address. */
    bool sp_is_low; /* A floating frame record led to this frame, so its true SP may be higher. */
};

static inline bool registers_has(const struct registers *registers, uint64_t index)
{
    return index < REGISTER_COUNT && registers->known >> index & 1;
}

static inline void registers_set(struct registers *registers, unsigned index, uint64_t value)
{
    registers->value[index] = value;
    registers->known |= 1U << index;
}
