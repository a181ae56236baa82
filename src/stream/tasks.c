/* SPDX-License-Identifier: MIT
 * Follows threads and address spaces across mmap, fork, exec and exit. */
#include "stream/tasks.h"

#include "symbolize/kernel/module.h"

enum {
    /* A thread's exit adds 1 to the garbage. The dead are forgotten when there is enough of it. */
    PROCESS_GARBAGE = 16,
    BINARY_GARBAGE = 16,
    ENOUGH_GARBAGE = 4096,
};

bool stream_task_rename(struct stream_task *task, whet_bytes name, whet_error *err)
{
    if (bytes_equal(name, stream_task_name(task)))
        return true;
    task->name.count = 0;
    return buffer_append(&task->name, name.data, name.size, err);
}

struct stream_task *stream_tasks_look_up(const struct stream_tasks *tasks, uint32_t pid,
                                         uint32_t tid)
{
    struct table_probe probe = table_find(&tasks->index, hash_pair(pid, tid));
    for (uint32_t index; table_next(&probe, &index);)
        if (tasks->list.data[index]->pid == pid && tasks->list.data[index]->tid == tid)
            return tasks->list.data[index];
    return NULL;
}

/* A NULL `process` makes the task a process itself. */
static struct stream_task *add_task(struct stream_tasks *tasks, uint32_t pid, uint32_t tid,
                                    struct stream_task *process, whet_error *err)
{
    struct stream_task *task =
        vec_reserve(&tasks->list, 1, err) ? heap_new(struct stream_task, 1, err) : NULL;
    if (!task)
        return NULL;
    *task = (struct stream_task){.pid = pid,
                                 .tid = tid,
                                 .process = process ? process : task,
                                 .losses_before = tasks->losses};
    tasks->list.data[tasks->list.count++] = task;
    bool ok = table_add(&tasks->index, hash_pair(pid, tid), tasks->list.count - 1, err) &&
              (pid != 0 || stream_task_rename(task, bytes_of("swapper"), err)) &&
              (process || stream_space_edit(&tasks->spaces, &task->space, err)) &&
              (tasks->kernel || stream_space_edit(&tasks->spaces, &tasks->kernel, err));
    return ok ? task : NULL;
}

struct stream_task *stream_tasks_find(struct stream_tasks *tasks, uint32_t pid, uint32_t tid,
                                      whet_error *err)
{
    struct stream_task *task = stream_tasks_look_up(tasks, pid, tid);
    if (likely(task))
        return task;
    struct stream_task *process = stream_tasks_look_up(tasks, pid, pid);
    if (!process && !(process = add_task(tasks, pid, pid, NULL, err)))
        return NULL;
    return tid == pid ? process : add_task(tasks, pid, tid, process, err);
}

static void task_free(struct stream_tasks *tasks, struct stream_task *task)
{
    if (tasks->detach)
        tasks->detach(tasks->detach_context, task);
    stream_space_release(task->space);
    vec_free(&task->name);
    free(task);
}

/* Some inputs never say that a thread runs, and then its process's code speaks for it. */
static bool is_alive(const struct stream_task *task)
{
    bool has_code = task->process->space->maps.count;
    return !task->has_exited && (task->is_running || (has_code && !task->process->has_exited));
}

/* A lost record may have told of a thread that outlives all known ones. So a reader keeps the name
 * of a process that was there at a loss. The recorder, whose memory must stay flat, does not. */
static bool may_have_unknown_threads(const struct stream_tasks *tasks,
                                     const struct stream_task *task)
{
    return tasks->memory == STREAM_FORGETS_TASKS && task == task->process &&
           task->losses_before != tasks->losses;
}

static bool clear_space(struct stream_tasks *tasks, struct stream_task *process, whet_error *err)
{
    stream_space_release(process->space);
    process->space = NULL;
    return stream_space_edit(&tasks->spaces, &process->space, err) != NULL;
}

static bool forget_tasks(struct stream_tasks *tasks, whet_error *err)
{
    struct stream_task **list = tasks->list.data;
    for (size_t i = 0; i < tasks->list.count; i++)
        if (list[i]->was_seen || is_alive(list[i]))
            list[i]->was_seen = list[i]->process->was_seen = true;
    size_t kept = 0;
    bool ok = true;
    table_clear(&tasks->index);
    for (size_t i = 0; i < tasks->list.count; i++) {
        struct stream_task *task = list[i];
        if (!task->was_seen && !may_have_unknown_threads(tasks, task)) {
            task_free(tasks, task);
            continue;
        }
        if (!task->was_seen && task->space->maps.count)
            ok = ok && clear_space(tasks, task, err);
        task->was_seen = false;
        ok = ok && table_add(&tasks->index, hash_pair(task->pid, task->tid), kept, err);
        list[kept++] = task;
    }
    tasks->list.count = kept;
    return ok;
}

static bool forget_binaries(struct stream_tasks *tasks, whet_error *err)
{
    for (struct stream_space *s = LIST_FIRST(&tasks->spaces.all); s; s = LIST_NEXT(s, link))
        for (size_t i = 0; i < s->maps.count; i++)
            s->maps.data[i].binary->was_seen = true;
    return stream_binaries_forget(&tasks->binaries, err);
}

/* Forgetting visits every task, so the more there are, the more garbage it waits for. */
static bool add_garbage(struct stream_tasks *tasks, size_t amount, whet_error *err)
{
    tasks->garbage += amount;
    if (tasks->memory == STREAM_FORGETS_NOTHING ||
        tasks->garbage < MAX((size_t)ENOUGH_GARBAGE, tasks->list.count / 4))
        return true;
    tasks->garbage = 0;
    return forget_tasks(tasks, err) &&
           (tasks->memory == STREAM_FORGETS_TASKS || forget_binaries(tasks, err));
}

static bool is_in_use(const struct stream_tasks *tasks, const struct stream_binary *binary)
{
    for (size_t i = 0; i < tasks->list.count; i++) {
        const struct stream_task *process = tasks->list.data[i];
        for (size_t j = 0; process->running_threads && j < process->space->maps.count; j++)
            if (process->space->maps.data[j].binary == binary)
                return true;
    }
    return false;
}

/* perf reads a path's build id when the recording ends, so a file that was replaced before then has
 * its successor's id. Two files that are at one path at once are rather in two containers. */
static bool note_new_binary(struct stream_tasks *tasks, struct stream_binary *binary,
                            whet_error *err)
{
    if (tasks->memory == STREAM_FORGETS_TASKS_AND_BINARIES)
        return add_garbage(tasks, BINARY_GARBAGE, err);
    struct stream_binary *before = NULL;
    if (binary->evidence.inode && !stream_binaries_succeed(&tasks->binaries, binary, &before, err))
        return false;
    if (before && before->device == binary->device && !is_in_use(tasks, before))
        before->evidence.was_replaced = true;
    return true;
}

static bool apply_code(struct stream_tasks *tasks, enum stream_kind change, struct stream_code code,
                       whet_error *err)
{
    struct stream_space *space = stream_space_edit(&tasks->spaces, &tasks->kernel, err);
    if (space && change == STREAM_UNLOAD)
        loaded_code_unload(&space->code, code.start);
    return space && (change == STREAM_UNLOAD || loaded_code_add(&space->code, code, err));
}

static bool apply_kernel_mapping(struct stream_tasks *tasks, const struct stream_mapping *mapping,
                                 struct stream_map map, whet_error *err)
{
    if (!bytes_starts_with(mapping->path, STREAM_KERNEL_PATH)) {
        struct stream_code module = {.start = map.start,
                                     .end = map.end,
                                     .kind = STREAM_CODE_MODULE,
                                     .name = mapping->path,
                                     .build_id = mapping->build_id};
        return kernel_module_name(mapping->path).size == 0 ||
               apply_code(tasks, STREAM_LOAD, module, err);
    }
    if (!(map.binary = stream_binaries_intern(&tasks->binaries, mapping, err)) ||
        !stream_space_edit(&tasks->spaces, &tasks->kernel, err))
        return false;
    tasks->kernel->maps.count = 0;
    return vec_push(&tasks->kernel->maps, err, map);
}

static bool apply_mapping(struct stream_tasks *tasks, const struct stream_record *record,
                          whet_error *err)
{
    const struct stream_mapping *mapping = &record->mapping;
    struct stream_map map = {.start = mapping->start,
                             .end = saturating_add(mapping->start, mapping->size),
                             .offset = mapping->offset};
    if (record->mode == STREAM_MODE_KERNEL || bytes_starts_with(mapping->path, STREAM_KERNEL_PATH))
        return apply_kernel_mapping(tasks, mapping, map, err);
    if (!mapping->executable || map.end == map.start || record->mode == STREAM_MODE_GUEST_KERNEL)
        return true;
    struct stream_task *process = tasks->current->process;
    if (bytes_is(mapping->path, STREAM_UNKNOWN))
        return stream_space_edit(&tasks->spaces, &process->space, err) &&
               stream_space_insert(process->space, map, err);
    process->has_exited &= process->running_threads > 0;
    size_t known = tasks->binaries.list.count;
    if (!(map.binary = stream_binaries_intern(&tasks->binaries, mapping, err)) ||
        (tasks->binaries.list.count > known && !note_new_binary(tasks, map.binary, err)) ||
        !stream_space_edit(&tasks->spaces, &process->space, err))
        return false;
    return stream_space_insert(process->space, map, err);
}

static void set_running(struct stream_task *thread, bool is_running)
{
    thread->process->running_threads += (uint32_t)is_running - thread->is_running;
    thread->is_running = is_running;
}

/* If the thread was not known to run, then its process may have other such threads, and lives. */
void stream_task_end(struct stream_task *thread, uint64_t time)
{
    thread->process->has_exited |= thread->is_running && thread->process->running_threads == 1;
    set_running(thread, false);
    thread->has_exited = true;
    thread->exit_time = thread->process->exit_time = time;
}

/* A plain name does not undo an exit, since /proc also names a thread that is only a zombie. */
static bool apply_name(struct stream_tasks *tasks, const struct stream_record *record,
                       whet_error *err)
{
    struct stream_task *thread = tasks->current, *process = thread->process;
    if (record->name.is_exec || (!thread->has_exited && thread->tid != STREAM_NOBODY))
        set_running(thread, true);
    if (!stream_task_rename(thread, record->name.text, err))
        return false;
    if (!record->name.is_exec)
        return true;
    thread->has_exited = false;
    process->program_start = record->time;
    /* A thread that execs takes its process's id, and no record tells that its old id has ended. */
    for (size_t i = 0; process->running_threads > 1 && i < tasks->list.count; i++)
        if (tasks->list.data[i]->process == process && tasks->list.data[i] != thread)
            stream_task_end(tasks->list.data[i], record->time);
    return clear_space(tasks, process, err);
}

static bool apply_fork(struct stream_tasks *tasks, const struct stream_record *record,
                       whet_error *err)
{
    struct stream_task *child = tasks->current, *process = child->process;
    struct stream_task *parent =
        stream_tasks_find(tasks, record->parent.pid, record->parent.tid, err);
    if (!parent)
        return false;
    set_running(child, true);
    child->has_exited = false;
    /* Old versions of perf do not flag the forks that they make up, but give them no time. */
    if (record->parent.is_made_up || (record->time == 0 && process->space->maps.count))
        return true;
    struct stream_space *inherited = stream_space_hold(parent->process->space);
    stream_space_release(process->space);
    process->space = inherited;
    if (process != parent->process)
        process->program_start = record->time;
    return stream_task_rename(child, stream_task_name(parent), err);
}

bool stream_tasks_apply(struct stream_tasks *tasks, struct stream_record *record, whet_error *err)
{
    struct stream_task *thread = stream_tasks_find(tasks, record->pid, record->tid, err);
    if (!thread)
        return false;
    tasks->current = thread;
    thread->was_seen = true;
    switch (record->kind) {
    case STREAM_SAMPLE:
    case STREAM_SWITCH:
        record->scene = (struct stream_scene){.thread_name = stream_task_name(thread),
                                              .process_name = stream_task_name(thread->process),
                                              .process = thread->process->space,
                                              .kernel = tasks->kernel};
        return true;
    case STREAM_MAPPING:
        return apply_mapping(tasks, record, err);
    case STREAM_NAME:
        return apply_name(tasks, record, err);
    case STREAM_FORK:
        return apply_fork(tasks, record, err);
    case STREAM_EXIT:
        stream_task_end(thread, record->time);
        return add_garbage(tasks, thread == thread->process ? PROCESS_GARBAGE : 1, err);
    case STREAM_LOAD:
    case STREAM_UNLOAD:
        return apply_code(tasks, record->kind, record->code, err);
    default:
        tasks->losses += record->kind == STREAM_LOST;
        return true;
    }
}

static bool restate_space(const struct stream_space *space, struct stream_record owner,
                          struct stream_sink sink, whet_error *err)
{
    for (size_t i = 0; i < space->maps.count; i++) {
        struct stream_map map = space->maps.data[i];
        struct stream_record record = owner;
        record.kind = STREAM_MAPPING;
        record.mapping = (struct stream_mapping){.start = map.start,
                                                 .size = map.end - map.start,
                                                 .offset = map.offset,
                                                 .path = bytes_of(map.binary->path),
                                                 .build_id = map.binary->build_id,
                                                 .fingerprint = map.binary->evidence.fingerprint,
                                                 .executable = true};
        if (!stream_send(sink, &record, err))
            return false;
    }
    for (size_t i = 0; i < space->code.pieces.count; i++) {
        struct stream_record record = owner;
        record.kind = STREAM_LOAD;
        record.code = space->code.pieces.data[i];
        if (!stream_send(sink, &record, err))
            return false;
    }
    return true;
}

bool stream_tasks_restate(const struct stream_tasks *tasks, uint64_t since, struct stream_sink sink,
                          whet_error *err)
{
    struct stream_record kernel = {
        .mode = STREAM_MODE_KERNEL, .pid = STREAM_NOBODY, .cpu = STREAM_NOBODY};
    bool ok = !tasks->kernel || restate_space(tasks->kernel, kernel, sink, err);
    for (size_t i = 0; ok && i < tasks->list.count; i++) {
        const struct stream_task *task = tasks->list.data[i];
        bool has_other_threads = task->running_threads > task->is_running;
        if (task->has_exited ? task->exit_time < since && !has_other_threads : !is_alive(task))
            continue;
        struct stream_record owner = {
            .mode = STREAM_MODE_USER, .pid = task->pid, .tid = task->tid, .cpu = STREAM_NOBODY};
        struct stream_record name = owner;
        name.kind = STREAM_NAME;
        name.name = (struct stream_name){.text = stream_task_name(task)};
        ok = (task->name.count == 0 || stream_send(sink, &name, err)) &&
             (!task->space || restate_space(task->space, owner, sink, err));
    }
    return ok;
}

void stream_tasks_free(struct stream_tasks *tasks)
{
    for (size_t i = 0; i < tasks->list.count; i++)
        task_free(tasks, tasks->list.data[i]);
    vec_free(&tasks->list);
    table_free(&tasks->index);
    stream_space_release(tasks->kernel);
    stream_binaries_free(&tasks->binaries);
}
