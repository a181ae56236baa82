/* SPDX-License-Identifier: MIT
 * Recovers the link register of a thread that is blocked in a function without a frame, such as
 * syscall(). /proc shows only its pc, its stack pointer and the call's arguments. */
#pragma once

#include "unwind/unwind.h"

/* Sets the link register, and perhaps the frame pointer, if the frame needs the former and the
 * target's stack leaves only one function that can have called it. If that function has several
 * such calls, the result is an address to show for its frame in place of any of them: its start.
 * Otherwise the result is 0. */
uint64_t link_register_recover(const struct unwind_target *target, struct registers *registers);
