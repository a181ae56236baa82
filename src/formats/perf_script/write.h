/* SPDX-License-Identifier: MIT
 * Prints the samples of a perf.data file in time order, as `perf script` does. */
#pragma once

#include "formats/formats.h"

/* Fails, with nothing written, if the event has branches and no chosen sample holds one. */
bool perf_script_write(const struct write_request *request, struct output *out, whet_error *err);
