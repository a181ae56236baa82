/* SPDX-License-Identifier: MIT
 * The PLT entries of AArch64 ("System V ABI for the Arm 64-bit Architecture"). Each loads its slot
 * with "adrp x16; ldr x17" and ends in "br x17". Branch protection adds up to two instructions. */
#include "arch/aarch64/aarch64.h"

#define BTI_C UINT32_C(0xd503245f)
#define NOP UINT32_C(0xd503201f)
#define BR_X17 UINT32_C(0xd61f0220)
#define SAVE_FOR_RESOLVER UINT32_C(0xa9bf7bf0) /* stp x16, x30, [sp, #-16]! */

enum {
    LONGEST_ENTRY = 24,
};

static uint32_t word_at(const struct elf *elf, uint64_t address)
{
    return aarch64_word(elf_bytes_at(elf, address));
}

static bool loads_page(uint32_t word)
{
    return (word & 0x9f00001f) == 0x90000010;
}

struct plt_stub aarch64_read_plt(const struct elf *elf, uint64_t section, uint64_t got,
                                 uint64_t address)
{
    (void)got;
    uint64_t at = address - address % 4;
    at += word_at(elf, at) == BTI_C ? 4 : 0;
    while (at > section && address + 4 - at < LONGEST_ENTRY && !loads_page(word_at(elf, at)))
        at -= 4;
    uint32_t page = word_at(elf, at), load = word_at(elf, at + 4), before = word_at(elf, at - 4);
    if (!loads_page(page) || (load & 0xffc003ff) != 0xf9400211 || before == SAVE_FOR_RESOLVER)
        return (struct plt_stub){0};
    struct plt_stub stub = {.start = at > section && before == BTI_C ? at - 4 : at,
                            .end = at + (word_at(elf, at + 12) == BR_X17 ? 16 : 20),
                            .refers_to = PLT_SLOT,
                            .value = aarch64_address_made(page, at) +
                                     UINT64_C(8) * aarch64_field(load, 10, 12)};
    while (stub.end - stub.start < LONGEST_ENTRY && word_at(elf, stub.end) == NOP)
        stub.end += 4;
    return address < stub.end ? stub : (struct plt_stub){0};
}
