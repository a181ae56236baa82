/* SPDX-License-Identifier: MIT
 * The BPF program that runs as one thread wakes another. If the watcher has marked the wait, it
 * tells who ends it, and copies that thread's stack if the thread is recorded too. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "arch/bpf.h"
#include "record/sources/waits/bpf/shared.h"

/* The members that are read of the kernel's structs. libbpf finds their offsets while loading. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
    __u64 start_stack;
};
struct pid {
    unsigned level;
    struct upid {
        int nr;
    } numbers[1];
};
struct task_struct {
    void *stack;
    struct pid *thread_pid;
    struct mm_struct *mm;
    struct thread_struct thread;
};
#pragma clang attribute pop

/* The kernel's struct upid: an id, and the namespace in which the task has it. */
struct id_in_namespace {
    __u32 id;
    __u64 namespace;
};

enum {
    SMALL_COPY = 8 << 10,
    BLIND_COPY = 32 << 10,
    LARGE_COPY = 256 << 10,
};

char terms[] SEC("license") = "Dual MIT/GPL";

struct marks {
    __u8 by_thread[MARK_COUNT];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct marks);
} marks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4 << 20);
} wakings SEC(".maps");

/* The watcher's PID namespace, and how deeply that is nested. */
__u64 own_namespace;
__u32 own_level;

static struct id_in_namespace id_at_level(const struct task_struct *task, __u32 level)
{
    struct id_in_namespace found = {0};
    const struct pid *pid = task->thread_pid;
    if (pid->level >= level)
        bpf_probe_read_kernel(&found, sizeof found,
                              (const char *)&pid->numbers[0] + level * sizeof found);
    return found;
}

/* The watcher runs this once itself. */
SEC("raw_tp")
int meet_watcher(void)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    own_level = task->thread_pid->level;
    own_namespace = id_at_level(task, own_level).namespace;
    return 0;
}

/* 0 for a task outside the watcher's namespace. */
static __always_inline __u32 id_of(const struct task_struct *task)
{
    struct id_in_namespace found = id_at_level(task, own_level);
    __u32 id = found.namespace == own_namespace ? found.id : 0;
    barrier_var(id);
    return id & (MARK_COUNT - 1);
}

/* An interrupt of the kernel runs on a stack of its own, and one of a program leaves no number of a
 * system call. `arguments` lie on the present stack. */
static __always_inline int is_in_interrupt(struct task_struct *task, const void *arguments,
                                           struct waking *scratch)
{
    const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);
    /* The verifier lets a pointer become a number only by way of memory. */
    volatile struct waking *numbers = scratch;
    numbers->pc = (__u64)arguments;
    numbers->sp = (__u64)task->stack;
    numbers->fp = (__u64)registers;
    return numbers->pc < numbers->sp || numbers->pc > numbers->fp ||
           (task->mm && call_of(registers) < 0);
}

/* glibc and musl put a thread's control block, which the thread pointer leads to, just above its
 * stack. */
static __u64 size_of_stack(const struct task_struct *task, __u64 sp)
{
    __u64 size = task->mm->start_stack + 8 - sp;
    if (size > LARGE_COPY)
        size = thread_pointer_of(&task->thread) - sp;
    return size > LARGE_COPY ? BLIND_COPY : size;
}

/* A page that the thread has not touched reads as zeros. */
static __always_inline void send(const struct waking *waking, __u32 room)
{
    struct waking *record = bpf_ringbuf_reserve(&wakings, sizeof *record + room, 0);
    if (!record)
        return;
    *record = *waking;
    const char *first_page = (const char *)(waking->sp & -(__u64)WAKING_PAGE);
    for (__u32 at = 0; at < room && at < waking->size; at += WAKING_PAGE)
        bpf_probe_read_user((char *)(record + 1) + at, WAKING_PAGE, first_page + at);
    bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct waking);
} scratch SEC(".maps");

SEC("tp_btf/sched_waking")
int on_waking(struct task_struct **woken)
{
    struct marks *all = bpf_map_lookup_elem(&marks, &(__u32){0});
    __u32 waiter = id_of(woken[0]);
    if (!all || all->by_thread[waiter] <= MARK_RECORDED)
        return 0;
    struct waking *waking = bpf_map_lookup_elem(&scratch, &(__u32){0});
    if (!waking)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    int is_interrupt = is_in_interrupt(task, woken, waking);
    __u32 waker = id_of(task);
    *waking = (struct waking){.time = bpf_ktime_get_ns(),
                              .waiter = waiter,
                              .serial = all->by_thread[waiter],
                              .cause = WAKING_BY_INTERRUPT};
    all->by_thread[waiter] = MARK_RECORDED;
    if (!is_interrupt) {
        waking->cause = all->by_thread[waker] ? WAKING_BY_RECORDED : WAKING_BY_OTHER;
        waking->waker = waker;
        bpf_get_current_comm(waking->name, sizeof waking->name);
    }
    if (waking->cause == WAKING_BY_RECORDED) {
        const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);
        waking->call = call_of(registers);
        waking->pc = pc_of(registers);
        waking->sp = registers->sp;
        waking->fp = frame_pointer_of(registers);
        waking->link = link_of(registers);
        __u64 size = task->mm ? waking->sp % WAKING_PAGE + size_of_stack(task, waking->sp) : 0;
        waking->size = (__u32)(size < LARGE_COPY ? size : LARGE_COPY);
    }
    if (waking->size <= SMALL_COPY)
        send(waking, SMALL_COPY);
    else if (waking->size <= BLIND_COPY + WAKING_PAGE)
        send(waking, BLIND_COPY + WAKING_PAGE);
    else
        send(waking, LARGE_COPY);
    return 0;
}
