/* SPDX-License-Identifier: MIT
 * Notes: what a source has to say that no record of the kernel's can. They lie among the kernel's
 * records in a source's output, and never reach the file. */
#pragma once

#include "arch/rule.h"
#include "perf/data/format.h"
#include "record/sources/events/bpf/shared.h"
#include "stream/stream.h"

enum {
    NOTE_RECORD_TYPE = 1 << 16, /* Far above the types of the kernel and of perf. */
    NOTE_MAX_PIECES = 64,       /* Of memory, for one sample. Any further pieces are ignored. */
};

/* All but the last two are about the sample or the NOTE_WAIT that follows them, with only other
 * notes in between. */
enum note_kind {
    /* `size` bytes of stack memory at `address` follow the note. If the sample has no stack copy
     * of its own, the first such note starts at the stack pointer, and may be empty. One at
     * CAPTURE_ADDRESS holds an interpreter's state instead (runtimes/python/plan.h). */
    NOTE_MEMORY,
    /* Two clocks share the work, by the depth of the stack. The sample counts only if its stack
     * ends within `depth` bytes of the stack pointer, or only if it does not. */
    NOTE_IF_SHALLOW,
    NOTE_IF_DEEP,
    /* Changes of state may have been lost after `since` and up to `until`. */
    NOTE_GAP,
    /* A `struct wait_note` follows. */
    NOTE_WAIT,
};

struct note {
    struct perf_event_header header;
    uint32_t kind;
    uint32_t size; /* These bytes are not counted in the header's size. */
    union {
        uint64_t address;
        uint64_t depth;
        struct {
            uint64_t since, until;
        };
    };
};

static inline struct note note_of(enum note_kind kind)
{
    return (struct note){.header = {.type = NOTE_RECORD_TYPE, .size = sizeof(struct note)},
                         .kind = kind};
}

/* How a thread has spent some time, in nanoseconds. */
struct wait_charges {
    uint64_t since, blocked;   /* In the wait that was seen last. */
    uint64_t woken, preempted; /* Runnable: after that wait, or after running. */
    uint64_t ran;
};

enum wait_note_kind {
    WAIT_SEEN,    /* The thread is in a new wait, which the notes that follow are about. */
    WAIT_ENDED,   /* As for STREAM_ROLE_WAKEUP. */
    WAIT_CHARGED, /* The note has `charges`. */
    WAIT_CLOSED,  /* Likewise, and it is the thread's last. */
};

struct wait_note {
    uint64_t time;
    uint32_t pid, tid;
    enum wait_note_kind kind;
    bool has_moved;             /* The thread ran while its stack was being copied. */
    bool is_blocked;            /* With charges: the thread is still in its wait. */
    struct registers registers; /* The pc is 0 if it is unknown. */
    struct stream_wait wait;
    struct wait_charges charges;
};
