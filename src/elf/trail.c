/* SPDX-License-Identifier: MIT
 * Releases pages in whole blocks, so that system calls are few. */
#include "elf/trail.h"

/* One fault may map a whole folio of the page cache, and those are at most this large. */
static const uintptr_t BLOCK = 2 << 20;

void elf_trail_move(struct elf_trail *trail, const struct elf *elf, whet_bytes next)
{
    uintptr_t start = (uintptr_t)next.data & -BLOCK;
    uintptr_t end = ((uintptr_t)next.data + next.size + BLOCK - 1) & -BLOCK;
    if (trail->start < MIN(trail->end, start))
        elf_release(trail->elf, trail->start, MIN(trail->end, start));
    if (MAX(trail->start, end) < trail->end)
        elf_release(trail->elf, MAX(trail->start, end), trail->end);
    *trail = (struct elf_trail){.elf = elf, .start = start, .end = end};
}

void elf_trail_end(struct elf_trail *trail)
{
    elf_trail_move(trail, NULL, (whet_bytes){0});
}
