/* SPDX-License-Identifier: MIT
 * What is known of one address, and what to call the functions there. */
#pragma once

#include "dwarf/lookup/lookup.h"
#include "symbolize/index.h"

/* The answer for an address: what DWARF says and what the symbols say. The two are kept apart,
 * since tools differ on which of them names a function. Zeroed, nothing is known. */
struct answer {
    struct source_frames source;
    struct symbol symbol;
};

/* The possibly mangled name of a source frame's function, or of the symbol if there are no source
 * frames. Pieces of one function, such as "f.cold" and "f.part.0", get one name if DWARF describes
 * them. Empty if unknown. */
whet_bytes answer_function(const struct answer *answer, size_t frame);

/* As answer_function(), but by the rules of the tool that `model` names. */
whet_bytes answer_function_as(enum model model, const struct answer *answer, size_t frame);
