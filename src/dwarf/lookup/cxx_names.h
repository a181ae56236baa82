/* SPDX-License-Identifier: MIT
 * Names for the C++ functions that GCC gives no linkage name, which are the ones that no other unit
 * can call. The names are spelled as the demangler would spell their symbols. */
#pragma once

#include "dwarf/lookup/outline.h"

/* Appends the function's scoped name and then, from `*name_end` on, its parameters and qualifiers,
 * as in "(anonymous namespace)::Box<long>::get" and "(char const*) const". False if spelling takes
 * too many steps, as for types that refer to themselves, or memory runs out. */
bool dwarf_spell_function(struct dwarf_outlines *all, const struct dwarf_node *function,
                          byte_buffer *out, size_t *name_end);
