/* SPDX-License-Identifier: MIT
 * Compressed sections: SHF_COMPRESSED (gABI, "Section Compression") and GNU's older .zdebug_*. */
#pragma once

#include "elf/elf.h"

bool elf_section_is_compressed(const struct elf_section *section);

/* Inflates `stored`, the section's bytes in the file, into a block for free(). */
bool elf_inflate(const struct elf *elf, const struct elf_section *section, whet_bytes stored,
                 struct pool *pool, whet_bytes *out, whet_error *err);
