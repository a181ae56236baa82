/* SPDX-License-Identifier: MIT
 * Address spaces across mmap, fork, exec and exit. */
#include "stream/tasks.h"

#include "base/sort.h"

static bool intern_task(struct perf_tasks *tasks, uint32_t pid, uint32_t tid, uint32_t *index,
                        whet_error *err)
{
    uint32_t hash = hash_pair(pid, tid);
    for (struct table_probe p = table_find(&tasks->task_index, hash); table_next(&p, index);)
        if (tasks->list.data[*index].pid == pid && tasks->list.data[*index].tid == tid)
            return true;
    struct perf_task task = {.pid = pid, .tid = tid};
    *index = (uint32_t)tasks->list.count;
    return (pid != 0 || strings_intern(&tasks->strings, bytes_of("swapper"), &task.name, err)) &&
           vec_push(&tasks->list, err, task) && table_add(&tasks->task_index, hash, *index, err);
}

static bool intern_thread(struct perf_tasks *tasks, uint32_t pid, uint32_t tid,
                          struct perf_thread *out, whet_error *err)
{
    return intern_task(tasks, pid, tid, &out->thread, err) &&
           intern_task(tasks, pid, pid, &out->process, err);
}

bool perf_tasks_find(struct perf_tasks *tasks, const struct perf_record *record,
                     struct perf_thread *out, whet_error *err)
{
    return intern_thread(tasks, record->pid, record->tid, out, err);
}

bool perf_path_is_generated(whet_bytes path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[heap]", "[stack",    "[anon"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (bytes_starts_with(path, prefixes[i]))
            return true;
    return path.size == 0;
}

static struct elf_evidence evidence_of(const struct perf_mmap *map)
{
    if (map->fingerprint.layout || map->build_id.size == 0)
        return (struct elf_evidence){.fingerprint = map->fingerprint};
    return (struct elf_evidence){.offset = map->offset,
                                 .size = map->size,
                                 .end = saturating_add(map->offset, map->size),
                                 .inode = map->inode,
                                 .generation = map->generation};
}

/* Mappings that perf took from /proc have no generation. */
static bool is_same_file(const struct elf_evidence *known, struct elf_evidence seen)
{
    seen.offset = known->offset;
    seen.size = known->size;
    seen.generation = seen.generation && known->generation ? seen.generation : known->generation;
    return elf_evidence_equal(known, &seen);
}

static bool is_in_use(const struct perf_tasks *tasks, uint32_t binary)
{
    for (size_t i = 0; i < tasks->list.count; i++) {
        const struct perf_task *process = &tasks->list.data[i];
        for (size_t j = 0; process->running_threads && j < process->maps.count; j++)
            if (process->maps.data[j].binary == binary)
                return true;
    }
    return false;
}

/* perf reads a path's build id when the recording ends, so that of a file which was replaced before
 * then is its successor's. Two files at one path at once are rather those of two containers. */
static bool note_successor(struct perf_tasks *tasks, uint32_t path_id, uint32_t index,
                           whet_error *err)
{
    if (!vec_extend(&tasks->newest_at_path, (size_t)path_id + 1, err))
        return false;
    uint32_t *newest = &tasks->newest_at_path.data[path_id];
    struct perf_binary *before = *newest ? &tasks->binaries.data[*newest - 1] : NULL;
    if (before && before->device == tasks->binaries.data[index].device &&
        !is_in_use(tasks, *newest - 1))
        before->evidence.was_replaced = true;
    *newest = index + 1;
    return true;
}

static bool intern_binary(struct perf_tasks *tasks, const struct perf_mmap *map, uint32_t *index,
                          whet_error *err)
{
    uint32_t path_id;
    if (!strings_intern(&tasks->strings, map->path, &path_id, err))
        return false;
    const char *path = (const char *)strings_get(&tasks->strings, path_id).data;
    whet_bytes id = build_id_bytes(&map->build_id);
    struct elf_evidence seen = evidence_of(map);
    uint32_t hash = hash_pair(path_id, hash_bytes(id) ^ elf_evidence_hash(&seen));
    for (struct table_probe p = table_find(&tasks->binary_index, hash); table_next(&p, index);) {
        struct perf_binary *other = &tasks->binaries.data[*index];
        if (other->path == path && bytes_equal(build_id_bytes(&other->build_id), id) &&
            is_same_file(&other->evidence, seen)) {
            other->evidence.end = MAX(other->evidence.end, seen.end);
            return true;
        }
    }
    /* Run-time compilers map a memfd twice, to write and to run; a program in one has an id. */
    bool generated = perf_path_is_generated(map->path) ||
                     (bytes_starts_with(map->path, "/memfd:") && id.size == 0);
    *index = (uint32_t)tasks->binaries.count;
    struct perf_binary binary = {.path = path,
                                 .build_id = map->build_id,
                                 .generated = generated,
                                 .device = map->device,
                                 .evidence = seen};
    return vec_push(&tasks->binaries, err, binary) &&
           table_add(&tasks->binary_index, hash, *index, err) &&
           (!seen.inode || note_successor(tasks, path_id, *index, err));
}

static size_t maps_starting_up_to(const struct perf_task *process, uint64_t address)
{
    return sort_count_up_to(process->maps.data, process->maps.count, sizeof(struct perf_map),
                            address);
}

const struct perf_map *perf_task_map(const struct perf_task *process, uint64_t address)
{
    size_t count = maps_starting_up_to(process, address);
    return count && address < process->maps.data[count - 1].end ? &process->maps.data[count - 1]
                                                                : NULL;
}

/* The new mapping replaces whatever it overlaps, and the ends of those stay. */
static bool insert_map(struct perf_task *process, struct perf_map map, whet_error *err)
{
    if (!vec_reserve(&process->maps, 2, err))
        return false;
    struct perf_map *maps = process->maps.data, pieces[3];
    size_t first = maps_starting_up_to(process, map.start), count = 0;
    size_t past = maps_starting_up_to(process, map.end - 1);
    first -= first > 0 && maps[first - 1].end > map.start;
    if (first < past && maps[first].start < map.start) {
        pieces[count] = maps[first];
        pieces[count++].end = map.start;
    }
    pieces[count++] = map;
    if (first < past && maps[past - 1].end > map.end) {
        struct perf_map last = maps[past - 1];
        pieces[count++] =
            (struct perf_map){map.end, last.end, last.offset + (map.end - last.start), last.binary};
    }
    memmove(maps + first + count, maps + past, (process->maps.count - past) * sizeof *maps);
    memcpy(maps + first, pieces, count * sizeof *maps);
    process->maps.count += first + count - past;
    return true;
}

static bool apply_mmap(struct perf_tasks *tasks, const struct perf_record *record, whet_error *err)
{
    const struct perf_mmap *mmap = &record->mmap;
    unsigned mode = perf_record_mode(record);
    if (bytes_starts_with(mmap->path, PERF_KERNEL_PATH)) {
        /* The path ends in a symbol's name, and the offset is that symbol's address. */
        tasks->kernel_id = mmap->build_id;
        tasks->anchor = mmap->offset;
        tasks->kernel_end = saturating_add(mmap->start, mmap->size);
        return strings_intern(&tasks->strings, bytes_from(mmap->path, strlen(PERF_KERNEL_PATH)),
                              &tasks->anchor_name, err);
    }
    if (mode == PERF_RECORD_MISC_KERNEL)
        return perf_kernel_code_apply(&tasks->kernel_code, record, err);
    struct perf_map map = {mmap->start, saturating_add(mmap->start, mmap->size), mmap->offset, 0};
    if (!mmap->executable || map.end == map.start || mode == PERF_RECORD_MISC_GUEST_KERNEL)
        return true;
    uint32_t process;
    return intern_binary(tasks, mmap, &map.binary, err) &&
           intern_task(tasks, record->pid, record->pid, &process, err) &&
           insert_map(&tasks->list.data[process], map, err);
}

static void set_running(struct perf_tasks *tasks, struct perf_thread at, bool running)
{
    struct perf_task *thread = &tasks->list.data[at.thread];
    uint32_t *count = &tasks->list.data[at.process].running_threads;
    *count = *count + running - thread->running;
    thread->running = running;
}

static bool apply_comm(struct perf_tasks *tasks, const struct perf_record *record, whet_error *err)
{
    struct perf_thread at;
    if (!perf_tasks_find(tasks, record, &at, err))
        return false;
    set_running(tasks, at, true);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        tasks->list.data[at.process].maps.count = 0;
    return strings_intern(&tasks->strings, record->comm, &tasks->list.data[at.thread].name, err);
}

static bool apply_fork(struct perf_tasks *tasks, const struct perf_record *record, whet_error *err)
{
    struct perf_thread child, parent;
    if (!perf_tasks_find(tasks, record, &child, err) ||
        !intern_thread(tasks, record->parent.pid, record->parent.tid, &parent, err))
        return false;
    set_running(tasks, child, true);
    /* A fork made up for a process that was already running says nothing of its name or mappings.
     * Old versions of perf do not flag those, but give them no time. */
    bool made_up = (record->misc & PERF_RECORD_MISC_FORK_EXEC) ||
                   (record->time == 0 && tasks->list.data[child.process].maps.count);
    if (made_up)
        return true;
    struct perf_task *list = tasks->list.data;
    list[child.thread].name = list[parent.thread].name;
    if (child.process == parent.process)
        return true;
    struct perf_task *heir = &list[child.process];
    const struct perf_task *donor = &list[parent.process];
    heir->maps.count = 0;
    if (!vec_reserve(&heir->maps, donor->maps.count, err))
        return false;
    for (size_t i = 0; i < donor->maps.count; i++)
        heir->maps.data[heir->maps.count++] = donor->maps.data[i];
    return true;
}

/* A process's last samples can follow its exit, so its mappings are freed some exits later. */
static bool apply_exit(struct perf_tasks *tasks, const struct perf_record *record, whet_error *err)
{
    struct perf_thread at;
    if (!perf_tasks_find(tasks, record, &at, err))
        return false;
    bool was_running = tasks->list.data[at.thread].running;
    set_running(tasks, at, false);
    if (!was_running || tasks->list.data[at.process].running_threads)
        return true;
    uint32_t *slot = &tasks->recent_exits[tasks->exit_count++ % PERF_RECENT_EXITS];
    if (tasks->exit_count > PERF_RECENT_EXITS && tasks->list.data[*slot].running_threads == 0)
        vec_free(&tasks->list.data[*slot].maps);
    *slot = at.process;
    return true;
}

bool perf_tasks_apply(struct perf_tasks *tasks, const struct perf_record *record, whet_error *err)
{
    switch (record->type) {
    case PERF_RECORD_MMAP2:
        return apply_mmap(tasks, record, err);
    case PERF_RECORD_COMM:
        return apply_comm(tasks, record, err);
    case PERF_RECORD_FORK:
        return apply_fork(tasks, record, err);
    case PERF_RECORD_EXIT:
        return apply_exit(tasks, record, err);
    case PERF_RECORD_KSYMBOL:
        return perf_kernel_code_apply(&tasks->kernel_code, record, err);
    default:
        return true;
    }
}

void perf_tasks_free(struct perf_tasks *tasks)
{
    for (size_t i = 0; i < tasks->list.count; i++)
        vec_free(&tasks->list.data[i].maps);
    vec_free(&tasks->list);
    vec_free(&tasks->binaries);
    vec_free(&tasks->newest_at_path);
    perf_kernel_code_free(&tasks->kernel_code);
    strings_free(&tasks->strings);
    table_free(&tasks->task_index);
    table_free(&tasks->binary_index);
}
