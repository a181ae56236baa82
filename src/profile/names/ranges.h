/* SPDX-License-Identifier: MIT
 * Names such as "[a.so+0x1a40]" mean the same function only within one build. */
#pragma once

#include "profile/profile.h"

/* Renames each such function to "[a.so]", unless `other` is known to have the same build. */
bool ranges_join(struct profile *profile, const struct profile *other, whet_error *err);
