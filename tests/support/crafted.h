/* SPDX-License-Identifier: MIT
 * Recordings of hardware and kernels that the tests' machine need not have. */
#pragma once

#include "support/support.h"

/* fixtures/write_perf_data.py explains the description, and the `arguments`. */
static inline void craft_recording(const char *arguments, const char *description)
{
    write_file("description", bytes_of(description));
    sh("python3 $FIXTURES/write_perf_data.py %s <description", arguments);
}
