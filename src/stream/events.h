/* SPDX-License-Identifier: MIT
 * What a stream says about itself: its events, and the processor that it was recorded on. */
#pragma once

#include "arch/arch.h"
#include "base/memory.h"

/* The name of an event that the input does not name. */
#define STREAM_NAMELESS_EVENT "unknown"

enum stream_branch_filter {
    STREAM_BRANCHES_ALL,   /* Every taken branch, so they tell what ran in between. */
    STREAM_BRANCHES_SOME,  /* Only those of some types. */
    STREAM_BRANCHES_CALLS, /* The calls in progress: the sample's stack, not its history. */
};

struct stream_event {
    const char *name;
    uint64_t period, frequency; /* One sample in so many events, or so many a second; or 0. */
    bool is_clock;              /* It counts nanoseconds. */
    bool lacks_periods;         /* Each sample has a period of 1, whatever it stands for. */
    bool has_stacks, copies_stacks, has_branches;
    enum stream_branch_filter branch_filter;
};

/* A reader fills this in as it goes. It has a record's event by the time a sink gets the record,
 * and the events' final names by the end of the stream. */
struct stream_header {
    VEC(struct stream_event) events;
    const struct arch *arch; /* NULL for a processor that has no descriptor. */
    bool swaps_memory;       /* Stack copies are not in our byte order. */
};

/* What each branch of a sample weighs: the sample's period, or 1 if a clock took the sample. A
 * clock's branches were found by running ahead, which makes up for its periods itself. */
static inline uint64_t stream_branch_weight(const struct stream_event *event, uint64_t period)
{
    return event->is_clock ? 1 : MAX(period, 1U);
}
