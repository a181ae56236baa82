/* SPDX-License-Identifier: MIT
 * DWARF names an inlined constructor or destructor by GCC's "unified" variant, C4 or D4, while the
 * symbol that calls go to is the base variant, C2 or D2. */
#pragma once

#include "feedback/feedback.h"

/* `*base` is the name of the base variant, or `name` if that is no unified one. */
bool gcc_base_variant(struct feedback *f, uint32_t name, uint32_t *base, whet_error *err);

/* Adds each inlined body of a unified variant to the base variant's own, for a GCC that does not
 * inline it again. */
bool gcc_outline_structors(struct feedback *f, whet_error *err);
