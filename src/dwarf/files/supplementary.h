/* SPDX-License-Identifier: MIT
 * Finds the file into which dwz has moved what several files have in common: through .debug_sup
 * (DWARF 5, section 7.3.6), or the older .gnu_debugaltlink. */
#pragma once

#include "dwarf/files/companions.h"

/* Opens the supplementary file, which must have the id that `elf` asks for. `*out` is NULL if `elf`
 * names no such file. `search` may be NULL. */
bool dwarf_supplementary_open(struct elf **out, struct elf *elf, const struct dwarf_home *home,
                              const struct elf_search *search, whet_error *err);
