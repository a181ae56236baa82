/* SPDX-License-Identifier: MIT
 * Mapped pages count as a process's memory until it releases them. A trail follows a reader through
 * a large section, and releases the pages that the reader has left behind. */
#pragma once

#include "elf/elf.h"

/* The range of a file's mapping that a reader has yet to release. Zeroed, it is empty. */
struct elf_trail {
    const struct elf *elf;
    uintptr_t start, end;
};

/* Says that `next` is about to be read, and releases the trail's other pages. Any thread can still
 * read those, for the price of a page fault. */
void elf_trail_move(struct elf_trail *trail, const struct elf *elf, whet_bytes next);

void elf_trail_end(struct elf_trail *trail);
