/* SPDX-License-Identifier: MIT
 * Threads' stacks as text or JSON. */
#pragma once

#include "base/output.h"
#include "inspect/stacks.h"

/* `limit` is the frames of each thread, inline ones included; 0 for all. */
void stacks_write_text(const struct stacks *stacks, size_t limit, struct output *out);
void stacks_write_json(const struct stacks *stacks, size_t limit, struct output *out);
