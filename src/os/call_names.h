/* SPDX-License-Identifier: MIT
 * The names of this machine's system calls, and the numbers of those of its 32-bit programs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CALL_UNKNOWN = INT32_MAX,
};

/* NULL for a number that the build's headers do not know. */
const char *call_name(long number);

/* The number of the call that does the work of a 32-bit program's call; or CALL_UNKNOWN. */
long call_of_narrow(long number, uint64_t first_argument);

/* Whether that call is socketcall(), which has its arguments in memory. */
bool call_is_packed(long narrow_number);
