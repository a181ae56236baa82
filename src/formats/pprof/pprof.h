/* SPDX-License-Identifier: MIT
 * pprof's profile.proto. */
#pragma once

#include "base/output.h"
#include "formats/load.h"
#include "profile/select.h"

#define PPROF_FORMAT_NAME "pprof"

/* pprof's values are integers. With two decimals their unit is "e-2", so that 1250e-2 is shown. */
#define PPROF_FRACTION_UNIT "e-"

bool pprof_read(struct profile *profile, struct input *in, const struct load_options *options,
                whet_error *err);

/* Gzipped. Each of the selection's events that was read from pprof is a type of sample again. */
bool pprof_write(const struct selection *selection, struct output *out, whet_error *err);
