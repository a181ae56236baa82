/* SPDX-License-Identifier: MIT
 * A mapping and a segment meet in the file's offsets, so no size of pages is assumed. */
#include "counts/import/placing.h"

#include "base/scan.h"
#include "base/setting.h"
#include "elf/search/cache.h"

enum verdict {
    VERDICT_NONE,
    VERDICT_OURS,
    VERDICT_OTHER_FILE,
    VERDICT_OTHER_BUILD,
};

bool placing_apply(struct placing *p, const struct perf_record *record, whet_error *err)
{
    p->process = 0;
    p->has_mappings |= record->type == PERF_RECORD_MMAP2;
    return perf_tasks_apply(&p->tasks, record, err);
}

/* Clears `*is_ours` if a twin of our binary was mapped. Without a fingerprint, the file that a
 * report would name the samples from stands for the mapped one. */
static bool check_for_twin(struct placing *p, const struct perf_binary *mapped, bool *is_ours,
                           whet_error *err)
{
    struct elf_evidence evidence = mapped->evidence;
    if (!evidence.fingerprint.layout && mapped->build_id.size == 0)
        return true;
    if (!evidence.fingerprint.layout)
        evidence.was_replaced = false;
    *is_ours = elf_fits_evidence(p->binary, &evidence);
    if (!*is_ours || evidence.fingerprint.layout || elf_is_mapped_inode(p->binary, &evidence))
        return true;
    struct elf_search local = p->search ? *p->search : (struct elf_search){0};
    local.download = false;
    struct elf_found ran = {0};
    if (!elf_find_mapped_binary(&local, mapped->path, build_id_bytes(&mapped->build_id), &evidence,
                                &ran, err))
        return false;
    *is_ours =
        !ran.elf || elf_is_same_file(ran.elf, p->binary) || elf_is_same_binary(ran.elf, p->binary);
    elf_close(ran.elf);
    return true;
}

/* The name decides only where the recording has no build id. */
static bool judge(struct placing *p, const struct perf_binary *mapped, uint8_t *verdict,
                  whet_error *err)
{
    whet_bytes name = bytes_basename(bytes_of(mapped->path));
    text_cut_suffix(&name, " (deleted)");
    AUTO_FREE char *real = realpath(p->binary->path, NULL);
    bool has_our_name =
        bytes_is(name, basename(p->binary->path)) || (real && bytes_is(name, basename(real)));
    bool has_our_id = mapped->build_id.size
                          ? elf_has_identity(p->binary, build_id_bytes(&mapped->build_id))
                          : has_our_name;
    bool is_ours = has_our_id;
    if (has_our_id && !check_for_twin(p, mapped, &is_ours, err))
        return false;
    *verdict = is_ours ? VERDICT_OURS : VERDICT_OTHER_FILE;
    if (!is_ours && (has_our_name || has_our_id)) {
        *verdict = VERDICT_OTHER_BUILD;
        p->other_build = mapped->build_id;
        p->has_twin |= has_our_id;
    }
    return true;
}

/* `map` is NULL for the addresses that the binary was linked at. */
static bool add_windows(struct placing *p, const struct perf_map *map, whet_error *err)
{
    for (size_t i = 0; i < p->binary->segment_count; i++) {
        const struct elf_segment *s = &p->binary->segments[i];
        struct window window = {s->address, s->file_size, 0};
        if (s->type != PT_LOAD || !(s->flags & PF_X))
            continue;
        if (map) {
            uint64_t first = MAX(s->offset, map->offset);
            uint64_t end = MIN(saturating_add(s->offset, s->file_size),
                               saturating_add(map->offset, map->end - map->start));
            window = (struct window){map->start + (first - map->offset), end - MIN(first, end),
                                     s->address - s->offset + map->offset - map->start};
        }
        if (window.size && !vec_push(&p->windows, err, window))
            return false;
    }
    p->was_mapped = true;
    return true;
}

bool placing_enter(struct placing *p, const struct perf_record *record, whet_error *err)
{
    struct perf_thread at;
    if (!perf_tasks_find(&p->tasks, record, &at, err) ||
        !vec_extend(&p->verdicts, p->tasks.binaries.count, err))
        return false;
    if (p->process == at.process + 1)
        return true;
    p->process = at.process + 1;
    p->windows.count = 0;
    p->has_other_build = false;
    const struct perf_task *process = &p->tasks.list.data[at.process];
    for (size_t i = 0; i < process->maps.count; i++) {
        const struct perf_map *map = &process->maps.data[i];
        uint8_t *verdict = &p->verdicts.data[map->binary];
        if (!*verdict && !judge(p, &p->tasks.binaries.data[map->binary], verdict, err))
            return false;
        p->has_other_build |= *verdict == VERDICT_OTHER_BUILD;
        if (*verdict == VERDICT_OURS && !add_windows(p, map, err))
            return false;
    }
    return p->has_mappings || add_windows(p, NULL, err);
}

bool placing_check(const struct placing *p, const char *input, whet_error *err)
{
    const char *replaced = NULL;
    size_t taken = 0;
    for (size_t i = 0; i < p->verdicts.count; i++) {
        const struct perf_binary *binary = &p->tasks.binaries.data[i];
        if (p->verdicts.data[i] != VERDICT_OURS)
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

void placing_free(struct placing *p)
{
    perf_tasks_free(&p->tasks);
    vec_free(&p->windows);
    vec_free(&p->verdicts);
}
