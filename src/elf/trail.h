/* SPDX-License-Identifier: MIT
 * Mapped pages count as a process's memory until it gives them back. A reader that moves through a
 * large section does so behind itself, with a trail. */
#pragma once

#include "elf/elf.h"

/* Zeroed, it holds nothing. */
struct elf_trail {
    const struct elf *elf;
    uintptr_t start, end;
};

/* Says that `next` is about to be read, and releases what else the trail held. That can still be
 * read, by any thread, for the price of a page fault. */
void elf_trail_move(struct elf_trail *trail, const struct elf *elf, whet_bytes next);

void elf_trail_end(struct elf_trail *trail);
