/* SPDX-License-Identifier: MIT
 * Adds one profile to another, so that workers can read parts of an input side by side. */
#pragma once

#include "profile/profile.h"

/* The result is as if the part had been read straight into `into`. Every location of `from` must
 * have its frames. Inputs, recordings and comments are not copied, since they describe whole files.
 */
bool profile_merge(struct profile *into, const struct profile *from, whet_error *err);
