/* SPDX-License-Identifier: MIT
 * The public iterator over call frame instructions. */
#include "dwarf/cfi/instruction.h"

struct instructions {
    struct cursor cursor;
    const whet_cfi_section *section;
    const whet_cfi_cie *cie;
};

EXPORT_INLINE void whet_cfi_instructions_open(whet_cfi_instructions *it,
                                              const whet_cfi_section *section,
                                              const whet_cfi_cie *cie, whet_bytes instructions)
{
    *PRIVATE(struct instructions, it) =
        (struct instructions){.cursor = cursor_open(instructions, order_flip(section->big_endian)),
                              .section = section,
                              .cie = cie};
}

EXPORT_INLINE bool whet_cfi_instructions_next(whet_cfi_instructions *it,
                                              whet_cfi_instruction *instruction)
{
    struct instructions *self = PRIVATE(struct instructions, it);
    return cfi_read_instruction(&self->cursor, self->section, self->cie, instruction);
}

EXPORT_INLINE bool whet_cfi_instructions_check(const whet_cfi_instructions *it, whet_error *err)
{
    const struct instructions *self = PRIVATE(const struct instructions, it);
    return !self->cursor.failed || cfi_fail(self->section, self->cursor.pos, WHET_MALFORMED,
                                            "an instruction is unknown or cut short", err);
}
