/* SPDX-License-Identifier: MIT
 * Whether a debug file with a binary's build id describes that binary, and not its twin. */
#pragma once

#include "elf/elf.h"

/* Addresses are compared and file offsets are not, so a copy that patchelf has rearranged keeps the
 * original's debug file. */
bool elf_debug_file_fits(struct elf *debug_file, struct elf *binary);

/* The contents of a binary's .gnu_debuglink section. */
struct elf_debug_link {
    whet_bytes name;
    uint32_t crc;
};

/* False if the binary has no debug link. */
bool elf_read_debug_link(struct elf *binary, struct elf_debug_link *link);

/* Whether the whole file has this CRC. A debug file compressed after linking to it does not. */
bool elf_has_checksum(const struct elf *debug_file, uint32_t crc);

/* A hash of the binary's headers and debug link, under which the cache keeps its debug file. */
uint64_t elf_debug_key(struct elf *binary);
