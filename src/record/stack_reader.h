/* SPDX-License-Identifier: MIT
 * Reads a running thread's stack, without any effect that the program could notice. */
#pragma once

#include "stream/live_stack.h"

/* A stack_reader. It leaves out the pages that are not in memory, since reading those would map or
 * fetch them. It needs no context. */
void read_resident_stack(void *context, uint32_t tid, uint64_t start, uint64_t end,
                         struct stack_snapshot *out);
