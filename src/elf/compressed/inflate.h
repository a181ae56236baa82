/* SPDX-License-Identifier: MIT
 * Decompresses sections (the gABI's SHF_COMPRESSED, and GNU's older .zdebug_*), and unpacks ELF
 * files that are compressed whole, as kernel modules and MiniDebugInfo are. */
#pragma once

#include "elf/elf.h"

bool elf_section_is_compressed(const struct elf_section *section);

struct elf_compressed {
    bool is_zstd; /* Or else zlib. */
    uint64_t size;
    whet_bytes stream;
};

/* Reads and checks the header in `stored`. The message of a failure has only the cause. */
bool elf_compressed_read(const struct elf *elf, const struct elf_section *section,
                         whet_bytes stored, struct elf_compressed *out, whet_error *err);

/* Inflates `stored`, the section's bytes in the file, into a block for free(). */
bool elf_inflate(const struct elf *elf, const struct elf_section *section, whet_bytes stored,
                 struct pool *pool, whet_bytes *out, whet_error *err);

/* Whether the bytes start as an xz, zstd or gzip stream does. */
bool elf_is_packed(whet_bytes file);

/* Unpacks such a stream into a block for free(). It stops as soon as the contents prove not to be
 * an ELF file, or to be over `limit` bytes. */
bool elf_unpack(const char *name, whet_bytes packed, uint64_t limit, whet_bytes *out,
                whet_error *err);
