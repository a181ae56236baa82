/* SPDX-License-Identifier: MIT
 * A run of ELF notes (System V gABI, "Note Section"). */
#pragma once

#include "base/bytes.h"
#include "base/cursor.h"

struct elf_notes {
    struct cursor cursor;
    const uint8_t *start;
    uint64_t alignment;
};

struct elf_note {
    uint32_t type;
    whet_bytes name, contents;
};

/* `alignment` is that of the section or segment that holds the notes. */
static inline struct elf_notes elf_notes_open(whet_bytes bytes, uint64_t alignment, bool swap)
{
    return (struct elf_notes){cursor_open(bytes, swap), bytes.data, alignment == 8 ? 8 : 4};
}

static inline whet_bytes elf_notes_take(struct elf_notes *notes, uint32_t size)
{
    struct cursor *c = &notes->cursor;
    whet_bytes field = cursor_take(c, size);
    uint64_t offset = (uint64_t)(c->pos - notes->start);
    cursor_take(c, MIN(align_up(offset, notes->alignment) - offset, cursor_left(c)));
    return field;
}

static inline bool elf_notes_next(struct elf_notes *notes, struct elf_note *out)
{
    struct cursor *c = &notes->cursor;
    if (!cursor_left(c))
        return false;
    uint32_t name_size = cursor_u32(c), size = cursor_u32(c);
    out->type = cursor_u32(c);
    out->name = bytes_until_nul(elf_notes_take(notes, name_size));
    out->contents = elf_notes_take(notes, size);
    return !c->failed;
}
