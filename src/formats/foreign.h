/* SPDX-License-Identifier: MIT
 * Recognizes files that are easily mistaken for a profile, so that the error can name them. */
#pragma once

#include "base/bytes.h"

/* `start` is what a format's detector gets. */
bool foreign_is_binary(whet_bytes start);

/* What the input is, such as "a backtrace"; NULL if it may be a text format of profiles. */
const char *foreign_kind(whet_bytes start);
