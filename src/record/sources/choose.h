/* SPDX-License-Identifier: MIT
 * Opens the source of samples that suits a recording's options and this machine. */
#pragma once

#include "record/sources/source.h"

/* NULL on failure. It may fork, so call it before starting a thread. */
struct source *source_open(const struct record_options *options, const whet_warnings *warnings,
                           whet_error *err);

/* `source` may be NULL. */
void source_close(struct source *source);
