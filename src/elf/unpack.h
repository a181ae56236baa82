/* SPDX-License-Identifier: MIT
 * ELF files that are compressed whole, as kernel modules and MiniDebugInfo are. */
#pragma once

#include "base/error.h"

/* Whether the bytes start as an xz, zstd or gzip stream does. */
bool elf_is_packed(whet_bytes file);

/* Unpacks such a stream into a block for free(). It stops as soon as the contents prove not to be
 * an ELF file, or to be over `limit` bytes. */
bool elf_unpack(const char *name, whet_bytes packed, uint64_t limit, whet_bytes *out,
                whet_error *err);
