/* SPDX-License-Identifier: MIT
 * What the BPF program and the watcher agree on. Both compilers read this file. */
#pragma once

enum {
    WAKING_PAGE = 4096,   /* The smallest that any processor has. */
    MARK_COUNT = 1 << 22, /* The map "marks" has a byte for each thread id. */
    MARK_NONE = 0,
    MARK_RECORDED = 1, /* A higher mark is also the serial of a wait whose waker is wanted. */
};

enum waking_cause {
    WAKING_BY_RECORDED, /* Only such a waker's registers and stack are copied. */
    WAKING_BY_OTHER,
    WAKING_BY_INTERRUPT,
};

/* The start of a record in the ring "wakings". `size` bytes of stack follow it, from the start of
 * the WAKING_PAGE of `sp`. */
struct waking {
    unsigned long long time, pc, sp, fp, link;
    long long call;
    unsigned waiter, waker, serial, cause, size, unused;
    char name[16];
};
