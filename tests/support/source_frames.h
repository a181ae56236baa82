/* SPDX-License-Identifier: MIT
 * Looks up addresses in a file's DWARF, and compares the frames with llvm-symbolizer's. */
#pragma once

#include "dwarf/lookup/lookup.h"
#include "support/support.h"

/* Ascending and distinct. */
struct address_list {
    uint64_t *items;
    size_t count;
};

/* Every address of the file's executable sections, or a seeded sample of about `limit`. */
struct address_list code_addresses(const char *path, size_t limit);

/* Every address of a function in the symbol table. */
struct address_list function_addresses(const char *path, const char *name);

/* Each frame as "name|linkage name|file|line|column|discriminator|start line;". */
char *describe_frames(struct source_frames result);

/* The frames of each address, so described. `counters` may be NULL. Warnings go to test_warnings.
 */
char **describe_addresses(const char *path, struct address_list addresses, unsigned workers,
                          struct dwarf_counters *counters);

/* Our frames at each of the file's code addresses, a line for each. `search` may be NULL. */
char *describe_file(const char *path, const struct elf_search *search);

/* Fails with the first line that differs. */
void check_same_frames(const char *got, const char *want);

/* Looks up addresses of `path` many times, each after overwriting other bytes of the file
 * `damaged`, and returns all the warnings. */
char *warnings_after_damage(const char *path, const char *damaged);

/* Frames as describe_addresses() gives them, from llvm-symbolizer, which is not shown the symbol
 * table. */
char **describe_with_llvm(const char *path, struct address_list addresses);

/* Fails unless the two agree and there are no warnings. Returns all our frames, a line for each
 * address. */
char *check_against_llvm(const char *path, struct address_list addresses);
