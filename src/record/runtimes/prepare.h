/* SPDX-License-Identifier: MIT
 * What must be settled about runtimes before a recording begins. */
#pragma once

#include "base/arena.h"
#include "os/launch.h"
#include "record/sources/options.h"

/* Sets the options' `expects_interpreter`, by the command or the processes. If the command is a
 * runtime that needs flags, also sets `prepared`, and adds them to `*argv` or `launch`.
 * `argv` is NULL unless the command is what is recorded. */
bool prepare_for_runtimes(struct record_options *options, char *const **argv,
                          struct launch_options *launch, struct arena *arena, whet_error *err);
