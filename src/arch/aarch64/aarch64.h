/* SPDX-License-Identifier: MIT
 * The functions behind AArch64's descriptor, and the fields of its instructions (Arm ARM, chapter
 * C4). */
#pragma once

#include "arch/linked.h"

enum {
    AARCH64_FP = 29,
    AARCH64_LINK = 30,
    AARCH64_SP = 31, /* In some fields, it is the register that reads as zero instead. */
};

#define AARCH64_CALL_KERNEL UINT32_C(0xd4000001) /* svc #0 */

/* The first instruction, or 0. Instructions are little-endian whatever the order of data. */
static inline uint32_t aarch64_word(whet_bytes code)
{
    struct cursor c = cursor_open(code, order_flip(false));
    return cursor_u32(&c);
}

static inline uint32_t aarch64_field(uint32_t word, unsigned low_bit, unsigned bits)
{
    return word >> low_bit & ((1U << bits) - 1);
}

static inline int32_t aarch64_signed_field(uint32_t word, unsigned low_bit, unsigned bits)
{
    return (int32_t)(word << (32 - low_bit - bits)) >> (32 - bits);
}

/* What an ADR or an ADRP at `address` puts in its register. */
static inline uint64_t aarch64_address_made(uint32_t word, uint64_t address)
{
    uint64_t distance =
        (uint64_t)aarch64_signed_field(word, 5, 19) << 2 | aarch64_field(word, 29, 2);
    return word >> 31 ? (address & ~UINT64_C(0xfff)) + (distance << 12) : address + distance;
}

/* The functions of the descriptor. `struct arch` says what each does. */
struct classified aarch64_classify(whet_bytes code);
struct frame_effect aarch64_read_effect(whet_bytes code);
bool aarch64_measure_frame(whet_bytes function, size_t offset, struct frame_depth *out,
                           whet_error *err);
bool aarch64_takes_address(whet_bytes code, uint64_t start, uint64_t address, bool is_fixed);
struct plt_stub aarch64_read_plt(const struct elf *elf, uint64_t section, uint64_t got,
                                 uint64_t address);
