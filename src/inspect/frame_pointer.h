/* SPDX-License-Identifier: MIT
 * Recovers the frame pointer of a thread that was not stopped, for the first frame that needs it.
 * Every later frame has it from the stack. */
#pragma once

#include "inspect/process.h"
#include "unwind/unwind.h"

/* Sets the frame pointer in `registers` if the frame keeps one, and if the evidence leaves only one
 * value for it. The code of the function usually fixes the size of its frame. With `may_search`,
 * the record of a frame of another kind is looked for on the stack. The target's stack is not used.
 */
bool frame_pointer_recover(const struct process *process, const struct unwind_target *target,
                           bool may_search, struct registers *registers, whet_error *err);
