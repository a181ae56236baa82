/* SPDX-License-Identifier: MIT
 * The names of this processor's system calls, from the headers that whet was built with. */
#pragma once

/* NULL for a call that is newer than those headers. */
const char *call_name(long number);
