/* SPDX-License-Identifier: MIT
 * Whether a debug file with a binary's build id describes that binary, and not its twin. */
#pragma once

#include "elf/elf.h"

/* Addresses are compared and file offsets are not, so a copy that patchelf has rearranged keeps the
 * original's debug file. */
bool elf_debug_file_fits(struct elf *debug_file, struct elf *binary);

/* What the binary's .gnu_debuglink says; false if it has none. */
struct elf_debug_link {
    whet_bytes name;
    uint32_t crc;
};

bool elf_read_debug_link(struct elf *binary, struct elf_debug_link *link);

/* Reads the whole file. A debug file that was compressed after the link was made fails this. */
bool elf_has_checksum(const struct elf *debug_file, uint32_t crc);

/* A hash of the binary's headers and debug link, under which the cache keeps its debug file. */
uint64_t elf_debug_key(struct elf *binary);
