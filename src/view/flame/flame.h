/* SPDX-License-Identifier: MIT
 * The flame graph of one profile. */
#pragma once

#include "view/flame/svg.h"

bool flame_write_svg(const struct selection *selection, const struct flame_options *options,
                     struct output *out, whet_error *err);

/* The line below the title, escaped for XML. */
void flame_write_summary(const struct selection *s, struct output *out);
