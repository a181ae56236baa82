/* SPDX-License-Identifier: MIT
 * Reads a growing file in pieces. A perf map has no times, so an entry gets those of the reads
 * before and after it appeared. */
#include "runtimes/generated/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/sort.h"
#include "symbolize/perf_map.h"

enum {
    PIECE_SIZE = 64 << 10,
};

struct jit_unwindable {
    uint64_t start, end;
    size_t entry;
};

void jit_file_note_fault(struct jit_file *file, whet_bytes rest, const char *fault)
{
    if (file->fault)
        return;
    file->fault = fault;
    file->fault_offset = file->offset + file->unread.count - rest.size;
}

static bool replace_unwindable(struct jit_file *file, const struct jit_entry *entry,
                               whet_error *err)
{
    if (!vec_reserve(&file->unwindable, 1, err))
        return false;
    struct jit_unwindable *all = file->unwindable.data;
    size_t count = file->unwindable.count, added = entry->eh_frame.size != 0;
    size_t first = sort_count_up_to(all, count, sizeof *all, entry->start);
    size_t past = sort_count_below(all, count, sizeof *all, entry->end);
    first -= first && all[first - 1].end > entry->start;
    memmove(all + first + added, all + past, (count - past) * sizeof *all);
    if (added)
        all[first] = (struct jit_unwindable){
            .start = entry->start, .end = entry->end, .entry = file->entries.count};
    file->unwindable.count += first + added - past;
    return true;
}

bool jit_file_add(struct jit_file *file, struct jit_entry entry, whet_error *err)
{
    if (entry.end <= entry.start)
        return true;
    if (file->entries.count == JIT_MAX_ENTRIES) {
        jit_file_note_fault(file, (whet_bytes){0}, "it has over 16 million entries");
        return true;
    }
    return ((!entry.eh_frame.size && !file->unwindable.count) ||
            replace_unwindable(file, &entry, err)) &&
           vec_push(&file->entries, err, entry);
}

const struct jit_entry *jit_file_find_unwindable(const struct jit_file *file, uint64_t address,
                                                 uint64_t time)
{
    const struct jit_unwindable *all = file->unwindable.data;
    size_t count = sort_count_up_to(all, file->unwindable.count, sizeof *all, address);
    const struct jit_entry *entry = count ? &file->entries.data[all[count - 1].entry] : NULL;
    return entry && address < entry->end && entry->earliest <= time ? entry : NULL;
}

static bool parse_map(struct jit_file *file, whet_bytes *rest, uint64_t earliest, uint64_t latest,
                      whet_error *err)
{
    while (rest->size && memchr(rest->data, '\n', rest->size)) {
        whet_bytes before = *rest, line = fields_take_line(rest);
        struct jit_entry entry = {.earliest = earliest, .latest = latest};
        enum perf_map_line kind = perf_map_parse_line(line, &entry.start, &entry.end, &entry.name);
        if (kind == PERF_MAP_MALFORMED)
            jit_file_note_fault(file, before, "expected a start, a size and a name");
        if (kind == PERF_MAP_ENTRY &&
            (!(entry.name.data = (const uint8_t *)arena_string(&file->arena, entry.name, err)) ||
             !jit_file_add(file, entry, err)))
            return false;
    }
    return true;
}

bool jit_file_take(struct jit_file *file, whet_bytes bytes, uint64_t earliest, uint64_t latest,
                   whet_error *err)
{
    if (!buffer_append(&file->unread, bytes.data, bytes.size, err))
        return false;
    whet_bytes rest = {file->unread.data, file->unread.count};
    bool may_end_line = bytes.size && memchr(bytes.data, '\n', bytes.size);
    if (file->is_dump ? !jitdump_parse(file, &rest, earliest, latest, err)
                      : may_end_line && !parse_map(file, &rest, earliest, latest, err))
        return false;
    if (rest.size > JIT_MAX_RECORD)
        jit_file_note_fault(file, rest, "an entry is over 64 MiB");
    if (rest.size > JIT_MAX_RECORD || (file->is_dump && file->fault))
        rest.size = 0;
    file->offset += file->unread.count - rest.size;
    if (rest.size && rest.size < file->unread.count)
        memmove(file->unread.data, rest.data, rest.size);
    file->unread.count = rest.size;
    return true;
}

bool jit_file_poll(struct jit_file *file, bool is_last, whet_error *err)
{
    uint64_t before = clock_now();
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return true;
    uint64_t after = clock_now(), size = (uint64_t)status.st_size;
    if (size < file->offset + file->unread.count) /* It is being written anew. */
        file->offset = file->unread.count = 0;
    uint8_t piece[PIECE_SIZE];
    for (uint64_t at;
         (at = file->offset + file->unread.count) < size && !(file->is_dump && file->fault);) {
        ssize_t got = pread(file->fd, piece, MIN(sizeof piece, size - at), (off_t)at);
        if (got <= 0)
            break;
        if (!jit_file_take(file, (whet_bytes){piece, (size_t)got}, file->checked, after, err))
            return false;
    }
    bool ok = !is_last || file->is_dump || !file->unread.count ||
              jit_file_take(file, bytes_of("\n"), file->checked, after, err);
    file->checked = before;
    return ok;
}

void jit_file_close(struct jit_file *file)
{
    file_close(&file->fd);
    vec_free(&file->entries);
    vec_free(&file->unread);
    vec_free(&file->unwindable);
    table_free(&file->by_index);
    arena_free(&file->arena);
}
