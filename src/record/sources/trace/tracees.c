/* SPDX-License-Identifier: MIT
 * Keeps the traced threads by id. A process is kept for as long as any of its threads is. */
#include "record/sources/trace/tracees.h"

#include "base/clock.h"
#include "base/file.h"

struct tracee *tracees_add(struct tracees *all, pid_t tid)
{
    whet_error ignored;
    struct tracee *t = heap_new(struct tracee, 1, &ignored);
    if (!t)
        return NULL;
    *t = (struct tracee){.tid = tid, .status_file = status_open_file(tid, "status")};
    if (status_read(t->status_file, &t->status)) {
        struct traced_process **process = &all->processes[t->status.pid];
        t->process = *process = *process ? *process : heap_new(struct traced_process, 1, &ignored);
    }
    if (!t->process) {
        file_close(&t->status_file);
        free(t);
        return NULL;
    }
    t->process->space.pid = t->status.pid;
    t->process->space.channel = all->channel;
    t->process->thread_count++;
    TAILQ_INSERT_TAIL(&all->list, t, link);
    all->count++;
    return all->threads[tid] = t;
}

void tracees_remove(struct tracees *all, struct tracee *t)
{
    trigger_close(&t->trigger);
    file_close(&t->status_file);
    struct traced_process *process = t->process;
    if (--process->thread_count == 0) {
        channel_set_at_risk(all->channel, process->space.pid, false);
        all->processes[process->space.pid] = NULL;
        space_close(&process->space);
        free(process);
    }
    all->threads[t->tid] = NULL;
    TAILQ_REMOVE(&all->list, t, link);
    all->count--;
    free(t);
}

void tracees_announce(struct tracees *all, const struct tracee *t, enum stream_kind kind,
                      bool is_exec, uint64_t time)
{
    pid_t pid = t->process->space.pid;
    uint32_t parent = (uint32_t)(t->tid == pid ? t->status.parent : pid);
    struct stream_record record = {.kind = kind,
                                   .pid = (uint32_t)pid,
                                   .tid = (uint32_t)t->tid,
                                   .cpu = STREAM_NOBODY,
                                   .time = time,
                                   .parent = {.pid = parent, .tid = parent}};
    if (kind == STREAM_NAME)
        record.name = (struct stream_name){.text = bytes_of(t->status.name), .is_exec = is_exec};
    channel_send(all->channel, &record);
}

void tracees_observe(struct tracees *all, struct tracee *t, uint64_t time)
{
    struct thread_status now;
    if (!status_read(t->status_file, &now)) {
        t->status.state = 'Z';
        return;
    }
    bool is_renamed = strcmp(now.name, t->status.name) != 0;
    t->status = now;
    t->observed = time;
    if (is_renamed)
        tracees_announce(all, t, STREAM_NAME, false, time);
    if (now.state == 'S' && (!t->asleep_since || now.sleeps != t->sleeps_then)) {
        t->asleep_since = clock_now();
        t->sleeps_then = now.sleeps;
    }
}
