/* SPDX-License-Identifier: MIT
 * pprof's profile.proto, gzipped. */
#pragma once

#include "base/output.h"
#include "profile/select.h"

/* The profile must be symbolized. */
bool pprof_write(const struct selection *selection, struct output *out, whet_error *err);
