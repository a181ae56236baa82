/* SPDX-License-Identifier: MIT
 * Reads the instructions of RV64GC that branch or touch a frame (RISC-V Instruction Set Manual,
 * volume 1, "RV32I", "RV64I" and the "C" extension). */
#pragma once

#include "arch/linked.h"

enum {
    RISCV_LINK = 1,
    RISCV_SP = 2,
    RISCV_FP = 8,

    RISCV_AUIPC = 0x17,
    RISCV_JALR = 0x67,
};

/* The first 32 bits, or 0. */
static inline uint32_t riscv_word(whet_bytes code)
{
    struct cursor c = cursor_open(code, order_flip(false));
    return cursor_u32(&c);
}

/* The address that an AUIPC at `address` and the instruction `user` after it make between them. */
static inline uint64_t riscv_address_made(uint32_t auipc, uint32_t user, uint64_t address)
{
    return address + (uint64_t)(int32_t)(auipc & 0xfffff000) + (uint64_t)((int32_t)user >> 20);
}

struct frame_effect riscv_read_effect(whet_bytes code);
