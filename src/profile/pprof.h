/* SPDX-License-Identifier: MIT
 * pprof's profile.proto. */
#pragma once

#include "base/output.h"
#include "profile/load.h"
#include "profile/select.h"

bool pprof_read(struct profile *profile, struct input *in, const struct load_options *options,
                whet_error *err);

/* Gzipped. Each of the selection's events that was read from pprof is a type of sample again. */
bool pprof_write(const struct selection *selection, struct output *out, whet_error *err);
