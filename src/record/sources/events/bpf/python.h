/* SPDX-License-Identifier: MIT
 * The part of the BPF programs that captures a thread's Python frames. The capture follows the
 * pieces of the stack, as more pieces. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "arch/bpf.h"
#include "record/sources/events/bpf/shared.h"
#include "runtimes/python/plan.h"

enum {
    FULL_PIECE = 8 << 10, /* A piece of a capture is sent once it has this many bytes. */
};

struct capture {
    struct python_walk walk;
    struct piece_header header;
    __u8 bytes[FULL_PIECE + sizeof(struct python_item) + PYTHON_MAX_BYTES + 8];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, int);
    __type(value, int);
} outputs SEC(".maps");

/* For the first thread of each process that has a plan. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct python_plan);
} plans SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct capture);
} captures SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PYTHON_MEMO_COUNT);
    __type(key, __u32);
    __type(value, struct python_memo);
} memos SEC(".maps");

struct python_walker {
    struct python_walk *walk; /* That of a `struct capture`. */
    void *sample;
};

static __always_inline int walker_read(struct python_walker *w, void *out, __u32 size,
                                       __u64 address)
{
    (void)w;
    return bpf_probe_read_user(out, size, (const void *)address) == 0;
}

static __always_inline void send_piece(struct python_walker *w)
{
    struct capture *c = (struct capture *)w->walk;
    /* Most verifiers know a bound only of the very register that was compared. */
    __u64 size = sizeof c->header + c->header.size;
    barrier_var(size);
    if (c->header.size && size <= sizeof c->header + sizeof c->bytes)
        bpf_perf_event_output(w->sample, &outputs, BPF_F_CURRENT_CPU, &c->header, size);
    c->header.address += c->header.size;
    c->header.size = 0;
}

static __always_inline struct python_item *add_item(struct python_walker *w)
{
    struct capture *c = (struct capture *)w->walk;
    if (c->header.size >= FULL_PIECE)
        send_piece(w);
    __u64 at = *(volatile unsigned *)&c->header.size & (FULL_PIECE - 8);
    c->header.size += sizeof(struct python_item);
    return (struct python_item *)(c->bytes + at);
}

static __always_inline void walker_put(struct python_walker *w, __u64 key, __u32 kind, __u32 value)
{
    *add_item(w) = (struct python_item){.key = key, .kind = kind, .value = value};
}

static __always_inline void walker_put_bytes(struct python_walker *w, __u64 width, __u64 address,
                                             __u32 size)
{
    struct python_item *item = add_item(w);
    __u64 copied = size;
    barrier_var(copied);
    if (copied > PYTHON_MAX_BYTES ||
        bpf_probe_read_user(item + 1, (__u32)copied, (const void *)address))
        copied = 0;
    *item = (struct python_item){.key = width, .kind = PYTHON_BYTES, .value = (__u32)copied};
    ((struct capture *)w->walk)->header.size += (copied + 7) & ~7U;
}

static __always_inline struct python_memo *walker_memo(struct python_walker *w, __u64 index)
{
    (void)w;
    return bpf_map_lookup_elem(&memos, &(__u32){(__u32)index});
}

#define walker_repeat(w, most, step) bpf_loop(most, step, w, 0)

#include "runtimes/python/walk.h"

static __always_inline void capture_python(void *sample, const struct python_plan *plan, __u32 pid,
                                           __u64 thread_pointer)
{
    struct capture *c = bpf_map_lookup_elem(&captures, &(__u32){0});
    if (!c)
        return;
    c->walk.plan = *plan;
    c->walk.low = thread_pointer - THREAD_BLOCK_ROOM - 1;
    c->walk.high = thread_pointer;
    c->walk.is_exact = thread_pointer != 0;
    c->walk.pid = pid;
    c->walk.now = bpf_ktime_get_ns();
    c->header = (struct piece_header){.address = CAPTURE_ADDRESS};
    struct python_walker walker = {.walk = &c->walk, .sample = sample};
    walk_capture(&walker);
    send_piece(&walker);
}
