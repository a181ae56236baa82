/* SPDX-License-Identifier: MIT
 * The functions of AArch64's descriptor that classify.c defines. `struct arch` describes them. */
#pragma once

#include "arch/arch.h"

struct classified aarch64_classify(whet_bytes code);
struct frame_clues aarch64_read_clues(whet_bytes function, size_t offset);
bool aarch64_next_call(struct call_scan *scan);

/* The first instruction, or 0. Instructions are little-endian whatever the order of data. */
static inline uint32_t aarch64_instruction(whet_bytes code)
{
    struct cursor c = cursor_open(code, order_flip(false));
    return cursor_u32(&c);
}
