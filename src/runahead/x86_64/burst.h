/* SPDX-License-Identifier: MIT
 * What `struct runahead` is on x86-64. */
#pragma once

#include "runahead/x86_64/code.h"

struct runahead {
    struct machine machine;
    const struct instruction *running; /* NULL while the next is being found. */
    struct code code;
};
