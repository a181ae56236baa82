/* SPDX-License-Identifier: MIT
 * Finds the code that stays in a process for as long as it runs one program: the program, the vDSO,
 * and the libraries that the program is linked to, which the dynamic loader never unloads. */
#pragma once

#include "base/strings.h"

/* Adds to `out` those of `mapped`, the paths in the process's file "maps", that are such code. A
 * library that cannot be read, or that shares its name with another, is left out. */
bool linked_files_find(uint32_t pid, const struct strings *mapped, struct strings *out,
                       whet_error *err);
