/* SPDX-License-Identifier: MIT
 * Reads /proc/PID/task/TID/comm and maps, and makes records of them. */
#include "record/snapshot.h"

#include "base/clock.h"
#include "base/scan.h"
#include "base/sort.h"
#include "os/system.h"
#include "record/linked.h"

/* No processor gives a process addresses outside these. */
#define USER_START UINT64_C(0x1000)
#define USER_END (UINT64_C(1) << 56)

struct snapshot_thread {
    uint64_t tid;
    bool was_renamed;
    uint8_t name_size;
    uint8_t name[64];
};

struct snapshot_range {
    uint64_t start, end;
};

struct snapshot_mapping {
    struct maps_line line;
    bool was_replaced;
};

bool snapshot_read_maps(uint32_t pid, byte_buffer *text, bool *has_main_exited, whet_error *err)
{
    AUTO_FREE id_list threads = {0};
    bool ok = system_thread_file((pid_t)pid, (pid_t)pid, "maps", text, err) &&
              (text->count || system_threads_if_present((pid_t)pid, &threads, err));
    for (size_t i = 1; ok && i < threads.count && text->count == 0; i++) {
        ok = system_thread_file((pid_t)pid, threads.data[i], "maps", text, err) != NULL;
        *has_main_exited = text->count > 0;
    }
    return ok;
}

static bool read_threads(struct snapshot *s, whet_error *err)
{
    AUTO_FREE id_list ids = {0};
    AUTO_FREE byte_buffer text = {0};
    if (!system_threads_if_present((pid_t)s->pid, &ids, err))
        return false;
    for (size_t i = 0; i < ids.count; i++) {
        if (!system_thread_file((pid_t)s->pid, ids.data[i], "comm", &text, err))
            return false;
        if (text.count == 0)
            continue;
        struct snapshot_thread thread = {.tid = (uint32_t)ids.data[i]};
        thread.name_size = (uint8_t)MIN(text.count - 1, sizeof thread.name);
        memcpy(thread.name, text.data, thread.name_size);
        if (!vec_push(&s->threads, err, thread))
            return false;
    }
    return sort_by_key(s->threads.data, s->threads.count, sizeof *s->threads.data, err);
}

bool snapshot_take(struct snapshot *s, whet_error *err)
{
    if (!read_threads(s, err) || !snapshot_read_maps(s->pid, &s->maps, &s->has_main_exited, err))
        return false;
    s->taken = clock_now();
    char *rest = (char *)s->maps.data;
    for (struct maps_line line; maps_next(&rest, &line);)
        if (line.executable &&
            !vec_push(&s->mappings, err, (struct snapshot_mapping){.line = line}))
            return false;
    return true;
}

static struct snapshot_thread *find_thread(const struct snapshot *s, uint32_t tid)
{
    size_t at = sort_count_below(s->threads.data, s->threads.count, sizeof *s->threads.data, tid);
    return at < s->threads.count && s->threads.data[at].tid == tid ? &s->threads.data[at] : NULL;
}

static whet_bytes name_of(const struct snapshot_thread *thread)
{
    return (whet_bytes){.data = thread->name, .size = thread->name_size};
}

static bool see_mapping(struct snapshot *s, uint64_t start, uint64_t end, whet_error *err)
{
    struct snapshot_mapping *all = s->mappings.data;
    for (size_t i = sort_count_below(all, s->mappings.count, sizeof *all, end); i-- > 0;) {
        if (all[i].line.end <= start)
            break;
        struct snapshot_range part = {.start = MAX(start, all[i].line.start),
                                      .end = MIN(end, all[i].line.end)};
        all[i].was_replaced |= part.start == all[i].line.start && part.end == all[i].line.end;
        if (!all[i].was_replaced && !vec_push(&s->changed, err, part))
            return false;
    }
    return true;
}

bool snapshot_see(struct snapshot *s, const struct stream_record *record, whet_error *err)
{
    if (record->pid != s->pid || record->time > s->taken)
        return true;
    if (record->kind == STREAM_MAPPING)
        return see_mapping(s, record->mapping.start,
                           saturating_add(record->mapping.start, record->mapping.size), err);
    bool is_another_program = (record->kind == STREAM_NAME && record->name.is_exec) ||
                              (record->kind == STREAM_FORK && record->pid == record->tid);
    if (is_another_program) {
        s->threads.count = s->mappings.count = s->changed.count = 0;
        s->has_main_exited = false;
    }
    struct snapshot_thread *thread =
        record->kind == STREAM_NAME ? find_thread(s, record->tid) : NULL;
    if (thread)
        thread->was_renamed = true;
    return true;
}

static struct stream_record record_of(const struct snapshot *s, enum stream_kind kind, uint32_t tid)
{
    return (struct stream_record){.kind = kind,
                                  .mode = kind == STREAM_MAPPING ? STREAM_MODE_USER : 0,
                                  .pid = s->pid,
                                  .tid = tid,
                                  .cpu = STREAM_NOBODY,
                                  .time = s->time};
}

static bool send_name(const struct snapshot *s, uint32_t tid, whet_bytes name,
                      struct stream_sink sink, whet_error *err)
{
    struct stream_record record = record_of(s, STREAM_NAME, tid);
    record.name = (struct stream_name){.text = name};
    return stream_send(sink, &record, err);
}

/* A thread may have been renamed unseen, or its id reused. */
static bool forget_names(const struct snapshot *s, const struct stream_tasks *tasks,
                         struct stream_sink sink, whet_error *err)
{
    for (size_t i = 0; i < tasks->list.count; i++) {
        const struct stream_task *task = tasks->list.data[i];
        if (task->pid != s->pid || task->name.count == 0 ||
            bytes_is(stream_task_name(task), STREAM_UNKNOWN))
            continue;
        const struct snapshot_thread *now = find_thread(s, task->tid);
        if ((!now || now->was_renamed || !bytes_equal(name_of(now), stream_task_name(task))) &&
            !send_name(s, task->tid, bytes_of(STREAM_UNKNOWN), sink, err))
            return false;
    }
    return true;
}

static bool forget_range(const struct snapshot *s, uint64_t start, uint64_t end,
                         struct stream_sink sink, whet_error *err)
{
    struct stream_record record = record_of(s, STREAM_MAPPING, s->pid);
    record.mapping = (struct stream_mapping){
        .start = start, .size = end - start, .path = bytes_of(STREAM_UNKNOWN), .executable = true};
    return start >= end || stream_send(sink, &record, err);
}

static bool is_as_known(const struct snapshot_mapping *now, const struct stream_space *space)
{
    const struct stream_map *known = stream_space_find(space, now->line.start);
    whet_bytes path = bytes_of(now->line.path);
    text_cut_suffix(&path, MAPS_DELETED);
    return known && !now->was_replaced && known->start == now->line.start &&
           known->end == now->line.end && known->offset == now->line.offset &&
           bytes_is(path, known->binary->path);
}

/* A library that is there both before and after a gap may have made way for another in between,
 * unless the program is linked to it. All else is covered, and not just what the replay has, since
 * perf keeps a process's mappings across an exec. */
static bool forget_mappings(const struct snapshot *s, struct stream_tasks *tasks,
                            struct stream_sink sink, whet_error *err)
{
    const struct stream_task *process = stream_tasks_look_up(tasks, s->pid, s->pid);
    CLEANUP(strings_free) struct strings paths = {0};
    CLEANUP(strings_free) struct strings linked = {0};
    size_t count = s->spans_gap && process && process->space->maps.count ? s->mappings.count : 0;
    for (uint32_t i = 0, id; i < count; i++)
        if (!strings_intern(&paths, bytes_of(s->mappings.data[i].line.path), &id, err))
            return false;
    if (count && !linked_files_find(s->pid, &paths, &linked, err))
        return false;
    uint64_t done = USER_START;
    for (size_t i = 0; i < count; i++) {
        const struct maps_line *line = &s->mappings.data[i].line;
        if (!strings_find(&linked, bytes_of(line->path)) ||
            !is_as_known(&s->mappings.data[i], process->space))
            continue;
        if (!forget_range(s, done, line->start, sink, err))
            return false;
        done = line->end;
    }
    return forget_range(s, done, USER_END, sink, err);
}

static bool send_contents(const struct snapshot *s, struct stream_sink sink, whet_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < s->mappings.count; i++) {
        struct stream_record record = record_of(s, STREAM_MAPPING, s->pid);
        record.mapping = stream_mapping_of_line(&s->mappings.data[i].line);
        ok = s->mappings.data[i].was_replaced || stream_send(sink, &record, err);
    }
    for (size_t i = 0; ok && i < s->threads.count; i++) {
        const struct snapshot_thread *thread = &s->threads.data[i];
        ok = thread->was_renamed || send_name(s, (uint32_t)thread->tid, name_of(thread), sink, err);
    }
    return ok;
}

bool snapshot_send(struct snapshot *s, struct stream_tasks *tasks, struct stream_sink sink,
                   whet_error *err)
{
    bool ok = !(s->follows_gap || s->spans_gap) ||
              (forget_names(s, tasks, sink, err) && forget_mappings(s, tasks, sink, err));
    ok = ok && (s->spans_gap || send_contents(s, sink, err));
    for (size_t i = 0; ok && i < s->changed.count; i++)
        ok = forget_range(s, s->changed.data[i].start, s->changed.data[i].end, sink, err);
    /* The file is not told, as perf would forget the process along with its main thread. */
    struct stream_task *main_thread = stream_tasks_look_up(tasks, s->pid, s->pid);
    if (s->has_main_exited && main_thread)
        stream_task_end(main_thread, s->time);
    return ok;
}

void snapshot_free(struct snapshot *s)
{
    vec_free(&s->threads);
    vec_free(&s->mappings);
    vec_free(&s->changed);
    vec_free(&s->maps);
}
