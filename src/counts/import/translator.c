/* SPDX-License-Identifier: MIT
 * Finds the binary among a process's mappings. A mapping is matched to a segment by their file
 * offsets, so no page size is assumed. */
#include "counts/import/translator.h"

#include "base/scan.h"
#include "base/setting.h"
#include "elf/search/cache.h"

enum identity {
    IDENTITY_UNKNOWN,
    IDENTITY_OURS,
    IDENTITY_OTHER_FILE,
    IDENTITY_OTHER_BUILD,
};

/* Clears `*is_ours` if the mapped file is a twin: it has our binary's build id or name, but other
 * code or another layout. Without a fingerprint in the recording, the file that a report would take
 * its symbols from stands for the mapped file. */
static bool check_for_twin(struct translator *t, const struct stream_binary *mapped, bool *is_ours,
                           whet_error *err)
{
    struct elf_evidence evidence = mapped->evidence;
    if (!evidence.fingerprint.layout && mapped->build_id.size == 0)
        return true;
    if (!evidence.fingerprint.layout)
        evidence.was_replaced = false;
    *is_ours = elf_fits_evidence(t->binary, &evidence);
    if (!*is_ours || evidence.fingerprint.layout || elf_is_mapped_inode(t->binary, &evidence))
        return true;
    struct elf_search local = t->search ? *t->search : (struct elf_search){0};
    local.download = false;
    struct elf_found ran = {0};
    if (!elf_find_mapped_binary(&local, mapped->path, build_id_bytes(&mapped->build_id), &evidence,
                                &ran, err))
        return false;
    *is_ours =
        !ran.elf || elf_is_same_file(ran.elf, t->binary) || elf_is_same_binary(ran.elf, t->binary);
    elf_close(ran.elf);
    return true;
}

/* The file's name decides only where the recording has no build id. */
static bool identify_file(struct translator *t, const struct stream_binary *mapped,
                          uint8_t *identity, whet_error *err)
{
    whet_bytes name = bytes_basename(bytes_of(mapped->path));
    text_cut_suffix(&name, " (deleted)");
    AUTO_FREE char *real = realpath(t->binary->path, NULL);
    bool has_our_name =
        bytes_is(name, basename(t->binary->path)) || (real && bytes_is(name, basename(real)));
    bool has_our_id = mapped->build_id.size
                          ? elf_has_identity(t->binary, build_id_bytes(&mapped->build_id))
                          : has_our_name;
    bool is_ours = has_our_id;
    if (has_our_id && !check_for_twin(t, mapped, &is_ours, err))
        return false;
    *identity = is_ours ? IDENTITY_OURS : IDENTITY_OTHER_FILE;
    if (!is_ours && (has_our_name || has_our_id)) {
        *identity = IDENTITY_OTHER_BUILD;
        t->other_build = mapped->build_id;
        t->has_twin |= has_our_id;
    }
    return true;
}

/* Adds a window for each executable segment in the mapping. With a NULL `map`, the segments are
 * taken at the addresses that they were linked at. */
static bool add_windows(struct translator *t, const struct stream_map *map, whet_error *err)
{
    for (size_t i = 0; i < t->binary->segment_count; i++) {
        const struct elf_segment *s = &t->binary->segments[i];
        struct code_window window = {.start = s->address, .size = s->file_size, .bias = 0};
        if (s->type != PT_LOAD || !(s->flags & PF_X))
            continue;
        if (map) {
            uint64_t first = MAX(s->offset, map->offset);
            uint64_t end = MIN(saturating_add(s->offset, s->file_size),
                               saturating_add(map->offset, map->end - map->start));
            window =
                (struct code_window){.start = map->start + (first - map->offset),
                                     .size = end - MIN(first, end),
                                     .bias = s->address - s->offset + map->offset - map->start};
        }
        if (window.size && !vec_push(&t->windows, err, window))
            return false;
    }
    t->was_mapped = true;
    return true;
}

bool translator_enter(struct translator *t, const struct stream_space *process, whet_error *err)
{
    if (t->version == process->version && t->had_mappings == t->has_mappings)
        return true;
    if (!vec_extend(&t->identities, t->tasks.binaries.list.count, err))
        return false;
    t->version = process->version;
    t->had_mappings = t->has_mappings;
    t->windows.count = 0;
    t->has_other_build = false;
    for (size_t i = 0; i < process->maps.count; i++) {
        const struct stream_map *map = &process->maps.data[i];
        uint8_t *identity = &t->identities.data[map->binary->number];
        if (!*identity && !identify_file(t, map->binary, identity, err))
            return false;
        t->has_other_build |= *identity == IDENTITY_OTHER_BUILD;
        if (*identity == IDENTITY_OURS && !add_windows(t, map, err))
            return false;
    }
    return t->has_mappings || add_windows(t, NULL, err);
}

bool translator_check(const struct translator *t, const char *input, whet_error *err)
{
    const char *replaced = NULL;
    size_t taken = 0;
    for (size_t i = 0; i < t->identities.count; i++) {
        const struct stream_binary *binary = t->tasks.binaries.list.data[i];
        if (t->identities.data[i] != IDENTITY_OURS)
            continue;
        taken++;
        replaced = binary->evidence.was_replaced ? binary->path : replaced;
    }
    return !replaced || taken == 1 ||
           error_set(err, WHET_NOT_FOUND,
                     "%s: %s was replaced during the recording, and perf kept only the last build "
                     "id; choose a process with %s, or record with whet",
                     input, replaced, setting("a filter by process"));
}

void translator_free(struct translator *t)
{
    stream_tasks_free(&t->tasks);
    vec_free(&t->windows);
    vec_free(&t->identities);
}
