/* SPDX-License-Identifier: MIT
 * Lets a second thread speed up a DEFLATE decoder. The scout guesses where a block starts, some way
 * ahead of the decoder, and turns blocks into tokens from there on. The decoder uses a block's
 * tokens only if it arrives at the very bit at which they start, so a wrong guess costs only time.
 */
#pragma once

#include "base/error.h"
#include "elf/compressed/deflate.h"

struct scout;

struct scout *scout_open(whet_bytes stream, whet_error *err);

/* Does about a block's work. False if there is none to do for now. One thread at a time calls this,
 * beside scout_run(). */
bool scout_step(struct scout *scout);

/* As deflate_run(), for one decoder that goes through the scout's stream in order. */
bool scout_run(struct scout *scout, struct deflate *d, struct deflate_output *out, size_t goal);

/* How many blocks scout_run() has not had to decode. */
size_t scout_blocks_used(const struct scout *scout);

void scout_close(struct scout *scout);
