/* SPDX-License-Identifier: MIT
 * What a command that measures others shows on standard error. */
#pragma once

#include "bench/bench.h"

/* bench_run(), with a progress bar on a terminal. It reports a failure, with what the failed
 * command said. */
bool bench_run_on_console(const struct bench_command *commands, size_t count,
                          struct bench_options options, struct bench_results *out);
