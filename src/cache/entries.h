/* SPDX-License-Identifier: MIT
 * Lists and prunes perf's build-id cache (see elf/search/cache.h). An entry is a folder PATH/ID
 * with files that have the names that perf and whet give theirs. ~/.debug may hold anything else as
 * well, such as the debug files of programs in the home folder, and none of that is touched. No
 * symbolic link inside the cache is followed. */
#pragma once

#include "base/arena.h"
#include "base/output.h"
#include "elf/search/locate.h"

struct cache_entry {
    const char *folder;
    whet_bytes path; /* The recorded path of the binary, or a name such as "[vdso]". */
    const char *id;  /* In hexadecimal. */
    uint64_t size;   /* What removing it frees: nothing for a hard link to a file elsewhere. */
    int64_t saved;   /* When a recorder last saved it or found it saved, in seconds since 1970. */
    bool is_needed;  /* By a recording that the user named. */
    bool is_pruned;
};

/* Zeroed, it is empty. */
struct cache_entries {
    const char *folder;
    VEC(struct cache_entry) list; /* The least recently saved come first. */
    struct arena arena;
};

/* A cache that does not exist has no entries. Free `entries` even after a failure. */
bool cache_list(struct cache_entries *entries, const char *folder, whet_error *err);
void cache_entries_free(struct cache_entries *entries);

/* Removes an entry's files and link, and the folders that this leaves empty. */
bool cache_remove(const struct cache_entries *entries, const struct cache_entry *entry,
                  whet_error *err);

/* From prune.c. */

/* Sets `is_needed` in the entries that the recording's samples touch. */
bool cache_mark_needed(struct cache_entries *entries, const char *recording,
                       const struct elf_search *search, whet_error *err);

/* Sets `is_pruned` in the entries that were saved before a time, and then in the least recently
 * saved until the rest have at most `most_bytes`. Needed entries are passed over. */
void cache_choose(struct cache_entries *entries, int64_t saved_before, uint64_t most_bytes);

/* From print.c. With `only_pruned`, the other entries are left out. */

struct cache_total {
    size_t count;
    uint64_t size;
};

struct cache_total cache_total(const struct cache_entries *entries, bool only_pruned);
void cache_write_text(const struct cache_entries *entries, bool only_pruned, struct output *out);
void cache_write_json(const struct cache_entries *entries, bool only_pruned, struct output *out);
