/* SPDX-License-Identifier: MIT
 * whet's side of the DWARF microbenchmarks. It uses nothing but the public API. Each job folds what
 * it decodes into a checksum, as its twin in src/ does with gimli. */
#pragma once

#include "whet/dwarf.h"

#define INLINE static inline __attribute__((always_inline))

INLINE uint64_t fold(uint64_t sum, uint64_t item)
{
    return (sum << 1 | sum >> 63) + item;
}

/* Where the API reports. A failure ends the program. */
extern whet_error err;
_Noreturn void die(void);

INLINE void must(bool done)
{
    if (__builtin_expect(!done, 0))
        die();
}

struct expressions {
    struct expression {
        whet_bytes code;
        whet_dwarf_encoding encoding;
    } *items;
    size_t count;
};

/* Times a job, and prints its name, its checksum and the nanoseconds that one run takes. */
void measure(const char *name, uint64_t (*job)(const void *input), const void *input);

/* Also finds the expressions of .debug_info and of .debug_loc, for free(). */
void run_sections(const whet_dwarf *dwarf, struct expressions *in_entries,
                  struct expressions *in_lists);
void run_expressions(struct expressions *in_entries, struct expressions *in_lists);
void run_frames(const whet_dwarf *dwarf);
