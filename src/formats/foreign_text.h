/* SPDX-License-Identifier: MIT
 * Names the kinds of text that are easily given for a profile. */
#pragma once

#include "base/bytes.h"

/* What an input that starts with these bytes is, such as "a backtrace"; NULL if none of them. */
const char *foreign_text_kind(whet_bytes start);
