/* SPDX-License-Identifier: MIT
 * The interpreter's state on x86-64. Only interpreter.c and tests look inside. */
#pragma once

#include "runahead/x86_64/instruction_cache.h"

struct runahead {
    struct machine machine;
    const struct instruction *running; /* NULL while the next instruction is being fetched. */
    struct instruction_cache cache;
};
