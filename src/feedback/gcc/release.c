/* SPDX-License-Identifier: MIT
 * Finds the release of GCC, from what it leaves in a binary or by asking a compiler. */
#include <stdio.h>

#include "base/scan.h"
#include "base/setting.h"
#include "feedback/gcc/gcc.h"

enum {
    MAX_RELEASE = 999,
};

/* The major version in text such as "12" or "13.2.0"; 0 if the text is no version. */
static unsigned parse_release(whet_bytes text)
{
    uint64_t major;
    bool is_version = scan_decimal(&text, &major) && (text.size == 0 || text.data[0] == '.');
    return is_version && major <= MAX_RELEASE ? (unsigned)major : 0;
}

/* The first version in "GNU C17 12.2.0 -O2", or the one after ")" in "GCC: (Debian) 12.2.0". */
static unsigned first_release_in(whet_bytes text)
{
    unsigned release = 0;
    for (whet_bytes word; !release && scan_word(&text, &word);)
        release = parse_release(word);
    return release;
}

/* The newest release in .comment, where start-up files also name the GCC that built libc. */
static bool newest_in_comment(struct elf *elf, unsigned *release, whet_error *err)
{
    whet_bytes rest;
    if (!elf_section_data(elf, elf_find_section(elf, ".comment"), &rest, err))
        return false;
    while (rest.size) {
        whet_bytes comment = bytes_until_nul(rest);
        rest = bytes_from(rest, comment.size + 1);
        if (scan_text(&comment, "GCC: ") && scan_past(&comment, ") "))
            *release = MAX(*release, first_release_in(comment));
    }
    return true;
}

static uint64_t hottest_address(const struct counts_table *ranges)
{
    struct counts_entry best = {0};
    for (size_t i = 0; i < ranges->entries.count; i++) {
        const struct counts_entry *range = &ranges->entries.data[i];
        if (range->count > best.count || (range->count == best.count && range->from < best.from))
            best = *range;
    }
    return best.from;
}

/* For assembly, and for a unit that names no producer, such as a skeleton, .comment decides. */
static bool find_producer(struct sites *sites, uint64_t address, unsigned *release, bool *is_llvm,
                          whet_error *err)
{
    struct elf *described = code_debug_info(sites->code);
    whet_bytes producer = {0};
    *release = 0;
    if (elf_has_dwarf(described)) {
        struct dwarf_lookup *dwarf = sites_dwarf(sites, err);
        if (!dwarf || !dwarf_lookup_producer(dwarf, address, &producer, err))
            return false;
    }
    *is_llvm = producer.size && memmem(producer.data, producer.size, "clang", strlen("clang"));
    if (bytes_starts_with(producer, "GNU ") && !bytes_starts_with(producer, "GNU AS "))
        *release = first_release_in(producer);
    return *release || *is_llvm || newest_in_comment(described, release, err);
}

bool gcc_release_at(struct sites *sites, uint64_t address, unsigned *release, whet_error *err)
{
    bool is_llvm;
    return find_producer(sites, address, release, &is_llvm, err);
}

static bool ask_binary(const struct counts *counts, struct sites *sites, unsigned *release,
                       whet_error *err)
{
    const char *path = sites->code->binary->path;
    bool is_llvm;
    if (!find_producer(sites, hottest_address(&counts->ranges), release, &is_llvm, err))
        return false;
    if (is_llvm)
        return error_set(err, WHET_UNSUPPORTED, "%s: it was compiled by LLVM, not by GCC", path);
    return *release || error_set(err, WHET_NOT_FOUND,
                                 "%s: it does not say which GCC compiled it; name it with %s", path,
                                 setting("the GCC option"));
}

/* Reads the version from the macros that a compiler predefines. The shell runs `command`, as it
 * would $CC. Clang defines __GNUC__ too. */
static bool ask_compiler(const char *command, unsigned *release, whet_error *err)
{
    const char *option = setting("the GCC option");
    CLEANUP(arena_free) struct arena arena = {0};
    const char *line = arena_format(&arena, err, "%s -dM -E -x c /dev/null </dev/null", command);
    if (!line)
        return false;
    FILE *macros = popen(line, "re"); /* NOLINT(*-command-processor,cert-env33-c) */
    if (!macros)
        return error_system(err, "%s: %s", option, command);
    bool is_clang = false;
    for (char buffer[256]; fgets(buffer, sizeof buffer, macros);) {
        whet_bytes macro = {(const uint8_t *)buffer, strcspn(buffer, "\n")};
        is_clang |= bytes_starts_with(macro, "#define __clang__ ");
        if (scan_text(&macro, "#define __GNUC__ "))
            *release = parse_release(macro);
    }
    if (pclose(macros) != 0)
        return error_set(err, WHET_NOT_FOUND, "%s: %s failed; name a compiler or its version",
                         option, command);
    return (*release && !is_clang) ||
           error_set(err, WHET_UNSUPPORTED, "%s: %s is not GCC", option, command);
}

bool gcc_choose_release(const char *named, const struct counts *counts, struct sites *sites,
                        unsigned *release, whet_error *err)
{
    if (!named && !ask_binary(counts, sites, release, err))
        return false;
    if (named && !(*release = parse_release(bytes_of(named))) && !ask_compiler(named, release, err))
        return false;
    if (*release < GCC_OLDEST)
        return error_set(err, WHET_UNSUPPORTED,
                         "GCC %u has no -fauto-profile; name a later one with %s", *release,
                         setting("the GCC option"));
    if (*release > GCC_NEWEST)
        warning(sites->warnings, "GCC %u is newer than whet knows, and gets the profile of GCC %d",
                *release, GCC_NEWEST);
    return true;
}
