/* SPDX-License-Identifier: MIT
 * Demangles batches of names in parallel, and each distinct name only once. */
#pragma once

#include "base/arena.h"
#include "base/pool.h"
#include "base/table.h"
#include "symbolize/names/demangle.h"

/* Zeroed, it is empty. Set `how` before the first request. */
struct demangled {
    struct demangling how;
    VEC(struct demangled_name) names;
    struct table index;
    size_t finished; /* How many of `names` have been demangled. */
    VEC(struct demangled_use) waiting;
    VEC(struct demangled_worker) workers;
};

/* Asks the next demangled_finish() to replace `*name`, which must not move until then. The mangled
 * text must last until demangled_free(), and the demangled text does. */
bool demangled_request(struct demangled *d, whet_bytes *name, whet_error *err);

bool demangled_finish(struct demangled *d, struct pool *pool, whet_error *err);

void demangled_free(struct demangled *d);
