/* SPDX-License-Identifier: MIT
 * Reads .comment, which names the compiler of every object. The C library's start-up files add GCC
 * to every binary, so GCC is the last choice. */
#include "elf/compiler.h"

#include "base/scan.h"

static unsigned version_after(whet_bytes comments, const char *first, const char *then)
{
    uint64_t newest = 0;
    for (uint64_t version; scan_past(&comments, first);)
        if ((!then || scan_past(&comments, then)) && scan_decimal(&comments, &version))
            newest = MAX(newest, version);
    return (unsigned)MIN(newest, (uint64_t)UINT16_MAX);
}

bool elf_find_compiler(struct elf *elf, enum compiler *compiler, unsigned *version, whet_error *err)
{
    whet_bytes comments;
    *version = 0;
    if (!elf_section_data(elf, elf_find_section(elf, ".comment"), &comments, err))
        return false;
    if (elf_find_section(elf, ".go.buildinfo"))
        *compiler = COMPILER_GO;
    else if (version_after(comments, "rustc version ", NULL))
        *compiler = COMPILER_RUSTC;
    else if ((*version = version_after(comments, "clang version ", NULL)))
        *compiler = COMPILER_CLANG;
    else if ((*version = version_after(comments, "GCC: (", ") ")))
        *compiler = COMPILER_GCC;
    else
        *compiler = COMPILER_UNKNOWN;
    return true;
}

const char *compiler_name(enum compiler compiler)
{
    static const char *const names[] = {"clang", "GCC", "rustc", "Go", "an unknown compiler"};
    return names[compiler];
}
