/* SPDX-License-Identifier: MIT
 * Demangles each distinct name once, and many side by side. */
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
    size_t finished; /* Of `names`. */
    VEC(struct demangled_use) waiting;
    VEC(struct demangled_worker) workers;
};

/* `*name` will have been replaced after demangled_finish(). Until then it must stay in place; its
 * text must until demangled_free(), as the new text does. */
bool demangled_request(struct demangled *d, whet_bytes *name, whet_error *err);

bool demangled_finish(struct demangled *d, struct pool *pool, whet_error *err);

void demangled_free(struct demangled *d);
