/* SPDX-License-Identifier: MIT
 * Keeps the name of the last thread that exited on each processor. */
#include "record/last_exits.h"

enum {
    /* An exiting thread may be preempted, and finish after another. It waits no longer than this,
     * unless the machine is overloaded. */
    PREEMPTION_NANOSECONDS = 10000000,
    MOST_CPUS = 1 << 16,
};

struct last_exit {
    uint64_t time;
    uint64_t time_of_other; /* Of the last exit of a thread with another name. */
    uint32_t pid;
    uint8_t name_size;
    uint8_t name[16];
};

static whet_bytes name_of(const struct last_exit *last)
{
    return (whet_bytes){.data = last->name, .size = last->name_size};
}

bool last_exits_note(struct last_exits *exits, const struct stream_record *record,
                     const struct stream_task *thread, whet_error *err)
{
    if (record->cpu >= MOST_CPUS)
        return true;
    if (!vec_extend(&exits->by_cpu, (size_t)record->cpu + 1, err))
        return false;
    struct last_exit *last = &exits->by_cpu.data[record->cpu];
    whet_bytes name = stream_task_name(thread);
    name.size = MIN(name.size, sizeof last->name);
    if (!bytes_equal(name, name_of(last)))
        last->time_of_other = last->time;
    last->time = record->time;
    last->pid = record->pid;
    last->name_size = (uint8_t)name.size;
    if (name.size)
        memcpy(last->name, name.data, name.size);
    return true;
}

static whet_bytes find_name(const struct last_exits *exits, const struct stream_record *sample)
{
    if (sample->cpu >= exits->by_cpu.count)
        return (whet_bytes){0};
    const struct last_exit *last = &exits->by_cpu.data[sample->cpu];
    bool is_known = (sample->pid == STREAM_NOBODY || sample->pid == last->pid) &&
                    sample->time - last->time < STREAM_LATE_NANOSECONDS &&
                    last->time - last->time_of_other > PREEMPTION_NANOSECONDS;
    return is_known ? name_of(last) : (whet_bytes){0};
}

bool last_exits_name(const struct last_exits *exits, const struct stream_record *sample,
                     struct stream_tasks *tasks, struct stream_sink sink, whet_error *err)
{
    struct stream_record record = {.kind = STREAM_NAME,
                                   .pid = sample->pid,
                                   .tid = sample->tid,
                                   .cpu = sample->cpu,
                                   .time = sample->time,
                                   .name.text = find_name(exits, sample)};
    if (record.name.text.size == 0)
        record.name.text = bytes_of(STREAM_UNKNOWN);
    const struct stream_task *task = stream_tasks_look_up(tasks, sample->pid, sample->tid);
    return (task && bytes_equal(stream_task_name(task), record.name.text)) ||
           stream_send(sink, &record, err);
}

void last_exits_free(struct last_exits *exits)
{
    vec_free(&exits->by_cpu);
}
