/* SPDX-License-Identifier: MIT
 * A copy lies next to what is left of its file's mappings, and has the bytes that the file would
 * have there. It is made after its memory is mapped, so a process is looked at more than once. */
#include "record/runtimes/moved_text.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/thread_status.h"
#include "record/snapshot.h"

enum {
    PAGE = 4096,
    PROBES = 16, /* Pages to compare. */
    LOOKS = 8,
    FIRST_PAUSE = 10000000, /* Between the looks at one process. It doubles. */
    COST_FACTOR = 100,      /* The pause after any look, as a multiple of its length. */
    LONGEST_PAUSE = 500000000,
    MOST_SUSPECTS = 64,
};

struct suspect {
    uint32_t pid;
    unsigned looks;
    uint64_t due;
};

static struct suspect *find(const struct moved_text *m, uint32_t pid)
{
    for (size_t i = 0; i < m->suspects.count; i++)
        if (m->suspects.data[i].pid == pid)
            return &m->suspects.data[i];
    return NULL;
}

bool moved_text_suspect(struct moved_text *m, const struct stream_record *mapping, whet_error *err)
{
    struct suspect fresh = {.pid = mapping->pid}, *known = find(m, mapping->pid);
    if (!known && m->suspects.count < MOST_SUSPECTS)
        return vec_push(&m->suspects, err, fresh);
    *(known ?: &m->suspects.data[mapping->pid % MOST_SUSPECTS]) = fresh;
    return true;
}

static bool has_same_bytes(uint32_t pid, uint64_t start, whet_bytes file)
{
    AUTO_CLOSE int memory = status_open_file((pid_t)pid, "mem");
    size_t pages = (file.size + PAGE - 1) / PAGE, probes = MIN(pages, (size_t)PROBES);
    for (size_t i = 0; i < probes; i++) {
        uint8_t page[PAGE];
        size_t at = i * (pages - 1) / MAX(probes - 1, (size_t)1) * PAGE,
               size = MIN(file.size - at, sizeof page);
        if (pread(memory, page, size, (off_t)(start + at)) != (ssize_t)size ||
            memcmp(page, file.data + at, size) != 0)
            return false;
    }
    return probes;
}

/* Sets `out` to the part of `copy` that has code of the neighbour's file. Its size is 0 for none.
 */
static void match(uint32_t pid, const struct elf *elf, const struct maps_line *copy,
                  const struct maps_line *neighbour, struct stream_mapping *out)
{
    const struct elf_segment *all = elf->segments, *end = all + elf->segment_count;
    for (const struct elf_segment *own = all; own < end && !out->size; own++) {
        if (own->type != PT_LOAD || neighbour->offset + PAGE <= own->offset ||
            neighbour->offset >= own->offset + own->file_size)
            continue;
        uint64_t bias = neighbour->start - neighbour->offset + own->offset - own->address;
        for (const struct elf_segment *code = all; code < end && !out->size; code++) {
            uint64_t start = MAX(copy->start, bias + code->address);
            uint64_t stop = MIN(copy->end, bias + code->address + code->file_size);
            whet_bytes bytes = elf_bytes_at(elf, start - bias);
            if (code->type != PT_LOAD || !(code->flags & PF_X) || start >= stop ||
                bytes.size < stop - start ||
                !has_same_bytes(pid, start, (whet_bytes){bytes.data, stop - start}))
                continue;
            out->start = start - start % PAGE;
            out->size = align_up(stop, PAGE) - out->start;
            out->offset = out->start - bias - code->address + code->offset;
        }
    }
}

static bool try_pair(uint32_t pid, const struct maps_line *copy, const struct maps_line *neighbour,
                     const struct moved_text_taker *taker, bool *is_found, whet_error *err)
{
    whet_bytes path = bytes_of(copy->path);
    bool is_nameless = stream_path_is_generated(path) || bytes_ends_with(path, MAPS_DELETED);
    if (*is_found || !copy->executable || !is_nameless || !neighbour->inode ||
        neighbour->inode == copy->inode)
        return true;
    char in_root[PATH_MAX + 32];
    struct elf_found found = {0};
    struct stream_mapping mapping = {.path = bytes_of(neighbour->path), .executable = true};
    snprintf(in_root, sizeof in_root, "/proc/%u/root%s", pid, neighbour->path);
    if (!elf_open_if_usable(in_root, &found, err))
        return false;
    if (found.elf) {
        match(pid, found.elf, copy, neighbour, &mapping);
        mapping.build_id = build_id_from(found.elf->build_id);
    }
    elf_close(found.elf);
    *is_found = mapping.size != 0;
    return !*is_found || taker->take(taker->context, &mapping, err);
}

bool moved_text_find(uint32_t pid, const struct moved_text_taker *taker, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    if (!snapshot_read_maps(pid, &text, &(bool){false}, err))
        return false;
    char *rest = (char *)text.data;
    struct maps_line previous = {.path = ""};
    bool was_found = false;
    for (struct maps_line line; maps_next(&rest, &line); previous = line) {
        bool is_found = false;
        if (previous.end == line.start &&
            (!try_pair(pid, &previous, &line, taker, &was_found, err) ||
             !try_pair(pid, &line, &previous, taker, &is_found, err)))
            return false;
        was_found = is_found;
    }
    return true;
}

struct look {
    const struct stream_tasks *tasks;
    const struct stream_record *sample;
    struct stream_sink sink;
};

static bool send_if_new(void *context, const struct stream_mapping *mapping, whet_error *err)
{
    const struct look *look = context;
    struct stream_record record = *look->sample;
    const struct stream_task *process = stream_tasks_look_up(look->tasks, record.pid, record.pid);
    const struct stream_map *known =
        process ? stream_space_find(process->space, mapping->start) : NULL;
    record.kind = STREAM_MAPPING;
    record.mode = STREAM_MODE_USER;
    record.mapping = *mapping;
    return (known && bytes_is(mapping->path, known->binary->path)) ||
           stream_send(look->sink, &record, err);
}

bool moved_text_look(struct moved_text *m, const struct stream_record *sample,
                     struct stream_sink sink, whet_error *err)
{
    struct suspect *suspect = find(m, sample->pid);
    if (!suspect || sample->time < MAX(suspect->due, m->next_look))
        return true;
    uint64_t before = clock_now();
    suspect->due = sample->time + ((uint64_t)FIRST_PAUSE << suspect->looks++);
    if (suspect->looks == LOOKS)
        *suspect = m->suspects.data[--m->suspects.count];
    struct look look = {.tasks = m->tasks, .sample = sample, .sink = sink};
    bool ok = moved_text_find(
        sample->pid, &(struct moved_text_taker){.take = send_if_new, .context = &look}, err);
    m->next_look =
        sample->time + MIN(COST_FACTOR * (clock_now() - before), (uint64_t)LONGEST_PAUSE);
    return ok;
}

void moved_text_free(struct moved_text *m)
{
    vec_free(&m->suspects);
}
