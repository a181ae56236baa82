/* SPDX-License-Identifier: MIT
 * Translates the addresses of a recording's processes to one binary's link-time addresses. */
#pragma once

#include "counts/counts.h"
#include "elf/search/locate.h"
#include "stream/tasks.h"

/* A stretch of a process's addresses that holds the binary's code. Adding `bias` translates one. */
struct code_window {
    uint64_t start, size, bias;
};

/* Tracks where each process maps the binary. Fill the first two members and zero the rest. */
struct translator {
    const struct elf *binary;
    const struct elf_search *search;
    struct stream_tasks tasks; /* The caller applies the records to this replay. */
    bool has_mappings;         /* Set by the caller. While false, addresses stay as they are. */
    bool was_mapped;           /* Some sampled process had the binary mapped. */
    /* The build id of a mapped file that has the binary's name but is another build; size 0 if
     * there was none. */
    struct build_id other_build;
    bool has_twin; /* That file had the binary's build id, but other code or another layout. */

    /* These describe the process of the last translator_enter(). */
    VEC(struct code_window) windows;
    bool has_other_build;

    /* Private. */
    uint64_t version; /* Of that process's address space. */
    bool had_mappings;
    VEC(uint8_t) identities; /* For each mapped file, whether it is the binary. */
};

/* Makes a sample's address space the one whose addresses are translated. */
bool translator_enter(struct translator *translator, const struct stream_space *process,
                      whet_error *err);

/* Call this after the last record. It fails if a file was replaced during the recording and both
 * versions were taken for the binary, with nothing to show that they were the same. */
bool translator_check(const struct translator *translator, const char *input, whet_error *err);

/* COUNTS_OUTSIDE for an address that is not in the binary's code. */
static inline uint64_t translate_address(const struct translator *translator, uint64_t address)
{
    for (size_t i = 0; i < translator->windows.count; i++)
        if (address - translator->windows.data[i].start < translator->windows.data[i].size)
            return address + translator->windows.data[i].bias;
    return COUNTS_OUTSIDE;
}

void translator_free(struct translator *translator);
