/* SPDX-License-Identifier: MIT
 * Learns who ends the waits that the watcher has seen, by a BPF program. Every function does
 * nothing where that cannot be loaded. */
#pragma once

#include "record/sources/trace/tracees.h"
#include "record/sources/waits/bpf/shared.h"

/* Zeroed, it is not loaded. */
struct wakers {
    struct bpf_object *object;
    struct bpf_link *link;
    struct ring_buffer *ring;
    volatile uint8_t *marks;
    struct tracees *tracees;
};

void wakers_open(struct wakers *wakers, struct tracees *tracees);

static inline void wakers_mark(const struct wakers *wakers, pid_t tid, uint8_t mark)
{
    if (wakers->marks)
        wakers->marks[tid] = mark;
}

/* Puts a note in the outbox for each marked wait that has ended. */
void wakers_drain(const struct wakers *wakers);

void wakers_close(struct wakers *wakers);
