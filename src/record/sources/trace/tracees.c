/* SPDX-License-Identifier: MIT
 * Keeps the threads by id. A process is kept for as long as any of its threads is. */
#include "record/sources/trace/tracees.h"

#include "base/clock.h"
#include "os/thread_status.h"

struct tracees *tracees_open(struct outbox *outbox, whet_error *err)
{
    struct tracees *all = heap_new(struct tracees, 1, err);
    if (!all)
        return NULL;
    all->outbox = outbox;
    TAILQ_INIT(&all->list);
    TAILQ_INIT(&all->held);
    return all;
}

struct tracee *tracees_add(struct tracees *all, pid_t pid, pid_t tid, whet_error *err)
{
    struct tracee *t = heap_new(struct tracee, 1, err);
    struct traced_process **process = &all->processes[pid];
    if (!t || (!*process && !(*process = heap_new(struct traced_process, 1, err)))) {
        free(t);
        return NULL;
    }
    *t = (struct tracee){.tid = tid,
                         .process = *process,
                         .activity = activity_of(tid),
                         .may_run = true,
                         .last_active = clock_now()};
    t->process->space.pid = pid;
    t->process->space.outbox = all->announces ? all->outbox : NULL;
    all->process_count += t->process->thread_count++ == 0;
    all->had_several_processes |= all->process_count > 1;
    TAILQ_INSERT_TAIL(&all->list, t, link);
    all->count++;
    return all->threads[tid] = t;
}

static struct stream_record record_about(enum stream_kind kind, pid_t pid, pid_t tid, uint64_t time)
{
    return (struct stream_record){.kind = kind,
                                  .pid = (uint32_t)pid,
                                  .tid = (uint32_t)tid,
                                  .cpu = STREAM_NOBODY,
                                  .time = time,
                                  .parent = {.pid = (uint32_t)pid, .tid = (uint32_t)pid}};
}

static void send_change(struct tracees *all, enum stream_kind kind, pid_t pid, pid_t tid,
                        uint64_t time)
{
    struct stream_record record = record_about(kind, pid, tid, time);
    outbox_add(all->outbox, &record);
}

static void send_name(struct tracees *all, pid_t pid, pid_t tid, struct stream_name name,
                      uint64_t time)
{
    struct stream_record record = record_about(STREAM_NAME, pid, tid, time);
    record.name = name;
    outbox_add(all->outbox, &record);
}

static void forget(struct tracees *all, struct tracee *t)
{
    struct traced_process *process = t->process;
    tracees_set_held(all, t, false);
    activity_close(&t->activity);
    if (--process->thread_count == 0) {
        all->processes[process->space.pid] = NULL;
        all->process_count--;
        space_close(&process->space);
        free(process);
    }
    all->threads[t->tid] = NULL;
    TAILQ_REMOVE(&all->list, t, link);
    all->count--;
    free(t);
}

void tracees_remove(struct tracees *all, struct tracee *t)
{
    pid_t pid = t->process->space.pid;
    if (all->on_removal)
        all->on_removal(all->context, t);
    if (t->announced_run && t->tid != pid)
        send_change(all, STREAM_EXIT, pid, t->tid, clock_now());
    if (t->process->announced_runs && t->process->thread_count == 1)
        send_change(all, STREAM_EXIT, pid, pid, clock_now());
    forget(all, t);
}

void tracees_set_held(struct tracees *all, struct tracee *t, bool is_held)
{
    if (t->is_held == is_held)
        return;
    t->is_held = is_held;
    if (is_held) {
        t->process->held_count++;
        TAILQ_INSERT_TAIL(&all->held, t, held_link);
    } else {
        t->process->held_count--;
        TAILQ_REMOVE(&all->held, t, held_link);
    }
}

bool tracees_observe(struct tracee *t, struct program_judge *judge)
{
    if (!activity_read_state(&t->activity, &t->state))
        return false;
    struct traced_process *process = t->process;
    struct program_identity now = t->state.program, known = process->program;
    bool is_first = t->tid == process->space.pid;
    if (!is_first)
        now.is_forked = known.is_forked;
    if (now.stack && now.code &&
        (now.stack != known.stack || now.code != known.code || now.is_forked != known.is_forked)) {
        process->program = now;
        process->awaits_exec &= is_first && now.is_forked;
        process->is_suitable =
            judge && !process->awaits_exec && program_suits_tracing(judge, t->tid);
        process->is_announced = false;
        space_close(&process->space);
    }
    return true;
}

/* A forked process is announced as if it had made an exec, since all its mappings follow. */
void tracees_announce(struct tracees *all, struct tracee *t, uint64_t time)
{
    struct traced_process *process = t->process;
    pid_t pid = process->space.pid;
    if (!all->announces)
        return;
    if (!process->is_announced) {
        struct thread_status first = status_of(pid);
        whet_bytes name = bytes_of(first.pid ? first.name : t->state.name);
        send_name(all, pid, pid, (struct stream_name){.text = name, .is_exec = true}, time);
        process->is_announced = true;
        process->announced_runs++;
    }
    bool is_new = t->announced_run != process->announced_runs;
    if (is_new && t->tid != pid)
        send_change(all, STREAM_FORK, pid, t->tid, time);
    if (is_new || strcmp(t->announced_name, t->state.name) != 0)
        send_name(all, pid, t->tid, (struct stream_name){.text = bytes_of(t->state.name)}, time);
    t->announced_run = process->announced_runs;
    memcpy(t->announced_name, t->state.name, sizeof t->announced_name);
}

void tracees_announce_code(struct tracees *all, struct tracee *t, uint64_t time, uint64_t pc,
                           whet_bytes stack)
{
    struct space *space = &t->process->space;
    if (!all->announces || !pc)
        return;
    tracees_announce(all, t, time - 1);
    space_enter(space, t->tid, pc, time);
    space_region(space, pc);
    space_meet_callers(space, stack, sizeof(long));
    space_announce(space, t->state.mapped);
}

uint64_t tracees_cpu_time(const struct tracees *all)
{
    uint64_t counted = 0;
    const struct tracee *t;
    TAILQ_FOREACH(t, &all->list, link)
    {
        if (t->tid == t->process->space.pid)
            counted += MAX(activity_of_process(t->tid), t->process->earlier_time) -
                       t->process->earlier_time;
    }
    return counted;
}

void tracees_close(struct tracees *all)
{
    for (struct tracee *t = all ? TAILQ_FIRST(&all->list) : NULL, *next; t; t = next) {
        next = TAILQ_NEXT(t, link);
        forget(all, t);
    }
    if (all)
        vec_free(&all->scratch);
    free(all);
}
