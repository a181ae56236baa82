/* SPDX-License-Identifier: MIT
 * Writes names into the columns of a terminal. */
#pragma once

#include "base/listing.h"
#include "base/output.h"

/* Escapes `text`, and pads it to `width` columns and two more. */
void fit_cell(struct output *out, whet_bytes text, size_t width);

/* "name.c:12", with "?" for what is unknown. */
struct listing fit_place(whet_bytes file, uint32_t line);

/* The columns left of a terminal's `width` after `used`, but always enough for a short name.
 * SIZE_MAX if `width` is 0. */
size_t fit_room(size_t width, size_t used);

/* Escapes a function's name, and shortens it to `room` columns. The arguments of templates go
 * first, innermost first, then those of the function, and last the start of the name. */
void fit_name(struct output *out, whet_bytes name, size_t room);
