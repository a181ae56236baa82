/* SPDX-License-Identifier: MIT
 * Parses a frame as tracers print it:
 *
 *     parse+36@/src/a.c:12           bpftrace, perhaps after "[inlined] "
 *     55d0c8e01284 parse+36 (/app)   bpftrace's mode "perf", and the verbose forms of bcc's tools
 *     parse+0x24 [app]               bcc
 *     app`parse+0x24                 DTrace
 *
 * All but the name may be missing, and the name may be an address. */
#pragma once

#include "perf/script/line.h"

/* The result borrows from the text. */
struct script_frame stack_frame_parse(whet_bytes text);

/* 1 if the frame shows that its stack is the kernel's, -1 if a program's, and 0 if it cannot tell.
 */
int stack_frame_side(const struct script_frame *frame);
