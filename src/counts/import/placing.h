/* SPDX-License-Identifier: MIT
 * Where each process of a recording has the binary's code, and so which of the binary's own
 * addresses one of the process's is. */
#pragma once

#include "counts/counts.h"
#include "elf/search/locate.h"
#include "stream/tasks.h"

struct window {
    uint64_t start, size, bias;
};

/* Fill the first two members and zero the rest. */
struct placing {
    const struct elf *binary;
    const struct elf_search *search;
    struct perf_tasks tasks;
    bool has_mappings; /* Until a recording has one, addresses are taken as they were linked. */
    bool was_mapped;   /* Some process of a sample had the binary. */
    /* A file with the binary's name and another build id, of size 0 if there was none. */
    struct build_id other_build;
    bool has_twin; /* Such a file passed for the binary, but for its code or layout. */

    /* Of the process in hand. */
    VEC(struct window) windows;
    bool has_other_build;

    /* Private. */
    uint32_t process; /* Plus one; 0 once its mappings may have changed. */
    VEC(uint8_t) verdicts;
};

/* Takes in any record but a sample. */
bool placing_apply(struct placing *placing, const struct perf_record *record, whet_error *err);

/* Takes a sample's process in hand. */
bool placing_enter(struct placing *placing, const struct perf_record *record, whet_error *err);

/* Call it after the last record. It fails if files that followed each other at one path were all
 * taken for the binary, with nothing to show that they were the same. */
bool placing_check(const struct placing *placing, const char *input, whet_error *err);

static inline uint64_t placing_translate(const struct placing *placing, uint64_t address)
{
    for (size_t i = 0; i < placing->windows.count; i++)
        if (address - placing->windows.data[i].start < placing->windows.data[i].size)
            return address + placing->windows.data[i].bias;
    return COUNTS_OUTSIDE;
}

void placing_free(struct placing *placing);
