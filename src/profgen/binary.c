/* SPDX-License-Identifier: MIT
 * Opens the binary that feedback is for, from this machine or from an archive. */
#include <unistd.h>

#include "archive/unpack.h"
#include "base/bytes.h"
#include "elf/search/store.h"
#include "profgen/profgen.h"

/* Unpacks the next archive among the recordings, from `*next` on, and tells if there was one. */
static bool load_next_archive(const struct profgen_options *o, size_t *next, bool *is_loaded,
                              whet_error *err)
{
    for (*is_loaded = false; !*is_loaded && *next < o->recording_count; ++*next)
        if (!archive_preload(o->recordings[*next], &o->search, is_loaded, err))
            return false;
    return true;
}

/* `*out` stays NULL if no archive has the binary. Of several archives, the first decides. */
static bool open_archived(const struct profgen_options *o, const char *word, size_t *next,
                          struct elf **out, whet_error *err)
{
    struct elf_stored_list found = elf_store_find_binary(o->search.store, word);
    for (bool is_loaded = true; !found.count && is_loaded;) {
        if (!load_next_archive(o, next, &is_loaded, err))
            return false;
        found = elf_store_find_binary(o->search.store, word);
    }
    if (found.count > 1 && found.items[0].archive == found.items[1].archive)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: both %s and %s go by that; name one by its recorded path or build id",
                         word, found.items[0].name, found.items[1].name);
    return !found.count || (*out = elf_store_open(o->search.store, found.items, err));
}

/* A binary on this machine may be stripped, with its debug file only in an archive. */
static bool load_debug_file(const struct profgen_options *o, struct elf *binary, size_t *next,
                            whet_error *err)
{
    struct elf_search local = o->search;
    local.download = false;
    for (bool is_loaded = !o->debug_file && !elf_has_dwarf(binary); is_loaded;) {
        struct elf_found found = {0};
        if (!elf_find_debug_file(&local, binary, binary->path, &found, err))
            return false;
        elf_close(found.elf);
        if (found.elf)
            return true;
        if (!load_next_archive(o, next, &is_loaded, err))
            return false;
    }
    return true;
}

bool profgen_open_binary(const struct profgen_options *o, struct code *code, whet_error *err)
{
    struct elf *binary = NULL;
    size_t next = 0;
    if ((o->prefers_archived || access(o->binary, F_OK) != 0) &&
        !open_archived(o, o->prefers_archived ? basename(o->binary) : o->binary, &next, &binary,
                       err))
        return false;
    if (!binary && !(binary = elf_open(o->binary, err)))
        return false;
    if (load_debug_file(o, binary, &next, err))
        return code_adopt(code, binary, o->debug_file, &o->search, err);
    elf_close(binary);
    return false;
}
