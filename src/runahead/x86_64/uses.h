/* SPDX-License-Identifier: MIT
 * What the timing model needs to know of an x86-64 instruction. */
#pragma once

#include "runahead/x86_64/forms.h"

struct timing_use x86_find_use(const struct decoded *decoded);
