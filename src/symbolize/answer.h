/* SPDX-License-Identifier: MIT
 * What is known of one address, and what to call the functions there. */
#pragma once

#include "dwarf/lookup/lookup.h"
#include "symbolize/index.h"

/* The two sources are kept apart, since tools differ on which of them names a function. Zeroed,
 * nothing is known. */
struct answer {
    struct source_frames source;
    struct symbol symbol;
};

/* The name, possibly mangled, of the function of a source frame; with no source frames, that of the
 * symbol. Pieces of one function, such as "f.cold" and "f.part.0", get one name if DWARF describes
 * them. Empty if it is unknown. */
whet_bytes answer_function(const struct answer *answer, size_t frame);

/* The same, by the rules of a model. */
whet_bytes answer_function_as(enum model model, const struct answer *answer, size_t frame);
