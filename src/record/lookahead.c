/* SPDX-License-Identifier: MIT
 * Keeps two bits for each process id, and a queue of snapshots and encoded records. */
#include "record/lookahead.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

struct waiting_snapshot {
    struct snapshot snapshot;
    size_t position; /* In `held`, of the first record after it. */
};

struct ended_process {
    uint64_t time;
    uint32_t pid;
};

/* Pid 0 is the idle task, or a task outside our PID namespace. */
static bool is_in_proc(uint32_t pid)
{
    return pid > 0 && pid < SYSTEM_PID_LIMIT;
}

static bool has_bit(const uint64_t *bits, uint32_t pid)
{
    return bits[pid / 64] >> pid % 64 & 1;
}

enum knowledge {
    UNKNOWN,
    DOUBTED,
    DESCRIBED,
};

static void set_knowledge(struct lookahead *l, uint32_t pid, enum knowledge knowledge)
{
    if (!is_in_proc(pid))
        return;
    uint64_t bit = UINT64_C(1) << pid % 64;
    l->described[pid / 64] = (l->described[pid / 64] & ~bit) | (knowledge == DESCRIBED ? bit : 0);
    l->doubted[pid / 64] = (l->doubted[pid / 64] & ~bit) | (knowledge == DOUBTED ? bit : 0);
}

/* Nothing tells whose records were lost. */
static void doubt_all(struct lookahead *l)
{
    for (size_t i = 0; i < COUNT_OF(l->described); i++) {
        if (l->described[i]) {
            l->doubted[i] |= l->described[i];
            l->described[i] = 0;
        }
    }
}

bool lookahead_describe(struct lookahead *l, uint32_t pid, uint64_t time, whet_error *err)
{
    if (!is_in_proc(pid) || has_bit(l->described, pid))
        return true;
    struct waiting_snapshot waiting = {.snapshot = {.pid = pid,
                                                    .time = time,
                                                    .follows_gap = has_bit(l->doubted, pid),
                                                    .spans_gap = l->gap_until != 0},
                                       .position = l->held.count};
    set_knowledge(l, pid, DESCRIBED);
    return vec_push(&l->snapshots, err, waiting) &&
           snapshot_take(&l->snapshots.data[l->snapshots.count - 1].snapshot, err);
}

static bool is_waiting(const struct lookahead *l, uint32_t pid)
{
    for (size_t i = 0; i < l->snapshots.count; i++)
        if (l->snapshots.data[i].snapshot.pid == pid)
            return true;
    return false;
}

/* A parent's snapshot may yet turn out to be of no use, as when the parent has exited or begun
 * another program since the fork. The child then cannot do with what it inherits. */
static enum knowledge knowledge_of_child(const struct lookahead *l, uint32_t parent)
{
    if (l->gap_until)
        return DOUBTED;
    return is_waiting(l, parent) ? UNKNOWN : DESCRIBED;
}

static bool describe_subject(struct lookahead *l, const struct stream_record *record,
                             whet_error *err)
{
    if (record->kind == STREAM_EXIT)
        return true;
    if (record->kind == STREAM_NAME && record->name.is_exec) {
        set_knowledge(l, record->pid, l->gap_until ? DOUBTED : DESCRIBED);
        return true;
    }
    if (record->kind != STREAM_FORK)
        return lookahead_describe(l, record->pid, record->time, err);
    if (!lookahead_describe(l, record->parent.pid, record->time, err))
        return false;
    if (record->pid != record->parent.pid)
        set_knowledge(l, record->pid, knowledge_of_child(l, record->parent.pid));
    return true;
}

bool lookahead_see(struct lookahead *l, const struct stream_record *record, whet_bytes encoded,
                   bool *is_ready, whet_error *err)
{
    if (l->gap_until && record->time > l->gap_until) {
        l->gap_until = 0;
        doubt_all(l);
    }
    if (!describe_subject(l, record, err))
        return false;
    for (size_t i = 0; record->kind != STREAM_SAMPLE && i < l->snapshots.count; i++)
        if (!snapshot_see(&l->snapshots.data[i].snapshot, record, err))
            return false;
    /* A mapping that is made within a gap may be replaced unseen at once. */
    bool is_dropped =
        l->gap_until && record->kind == STREAM_MAPPING && record->mode != STREAM_MODE_KERNEL;
    *is_ready = !is_dropped && !lookahead_is_holding(l);
    return *is_ready || is_dropped ||
           (buffer_append(&l->held, &encoded.size, sizeof encoded.size, err) &&
            buffer_append(&l->held, encoded.data, encoded.size, err));
}

void lookahead_see_gap(struct lookahead *l, uint64_t since, uint64_t until)
{
    for (size_t i = 0; i < l->snapshots.count; i++)
        l->snapshots.data[i].snapshot.spans_gap |= since <= l->snapshots.data[i].snapshot.taken;
    l->gap_until = MAX(l->gap_until, until);
    l->may_have_lost_exits = true;
    doubt_all(l);
}

static bool resume_records(struct lookahead *l, size_t from, size_t to, whet_error *err)
{
    for (size_t size; from < to; from += sizeof size + size) {
        memcpy(&size, l->held.data + from, sizeof size);
        if (!l->resume(l->context, (whet_bytes){l->held.data + from + sizeof size, size}, 0, err))
            return false;
    }
    return true;
}

bool lookahead_advance(struct lookahead *l, uint64_t time, whet_error *err)
{
    struct waiting_snapshot *all = l->snapshots.data;
    size_t count = l->snapshots.count, sent = 0, done = 0;
    for (; sent < count && all[sent].snapshot.taken < time; sent++) {
        done = sent + 1 < count ? all[sent + 1].position : l->held.count;
        if (!snapshot_send(&all[sent].snapshot, l->tasks, l->sink, err) ||
            !resume_records(l, all[sent].position, done, err))
            return false;
        snapshot_free(&all[sent].snapshot);
    }
    if (sent == count) {
        l->snapshots.count = 0;
        vec_free(&l->held);
        return true;
    }
    for (size_t i = sent; i < count; i++) {
        all[i - sent] = all[i];
        all[i - sent].position -= done;
    }
    l->snapshots.count -= sent;
    l->held.count -= done;
    if (done)
        memmove(l->held.data, l->held.data + done, l->held.count);
    return true;
}

bool lookahead_note_end(struct lookahead *l, uint32_t pid, uint64_t time, whet_error *err)
{
    return vec_push(&l->ended, err, (struct ended_process){.time = time, .pid = pid});
}

static void end_vanished_threads(struct lookahead *l, uint64_t time)
{
    for (size_t i = 0; i < l->tasks->list.count; i++) {
        struct stream_task *task = l->tasks->list.data[i];
        if (!is_in_proc(task->pid) || !is_in_proc(task->tid) || stream_task_has_ended(task) ||
            syscall(SYS_tgkill, task->pid, task->tid, 0) == 0 || errno != ESRCH)
            continue;
        stream_task_end(task, time);
        if (stream_process_has_ended(task))
            lookahead_note_end(l, task->pid, time, &(whet_error){0});
    }
}

/* A process stays described for its last samples, which follow its exit. Its id may then go to a
 * process whose fork the stream lacks, because it came into the recorded cgroup later. */
void lookahead_tidy(struct lookahead *l, uint64_t time)
{
    size_t old = 0;
    for (; old < l->ended.count && l->ended.data[old].time + STREAM_LATE_NANOSECONDS < time;
         old++) {
        uint32_t pid = l->ended.data[old].pid;
        const struct stream_task *process = stream_tasks_look_up(l->tasks, pid, pid);
        if (!process || stream_process_has_ended(process))
            set_knowledge(l, pid, DOUBTED);
    }
    l->ended.count -= old;
    if (old)
        memmove(l->ended.data, l->ended.data + old, l->ended.count * sizeof *l->ended.data);
    /* While the replay is far behind, a thread that has gone may have many records to come. */
    if (l->may_have_lost_exits && clock_now() - time < STREAM_LATE_NANOSECONDS / 10) {
        l->may_have_lost_exits = l->gap_until > time;
        end_vanished_threads(l, time);
    }
}

void lookahead_free(struct lookahead *l)
{
    for (size_t i = 0; i < l->snapshots.count; i++)
        snapshot_free(&l->snapshots.data[i].snapshot);
    vec_free(&l->snapshots);
    vec_free(&l->held);
    vec_free(&l->ended);
}
