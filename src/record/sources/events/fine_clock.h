/* SPDX-License-Identifier: MIT
 * Each new thread inherits its clocks with a whole period to go, so on average the last half period
 * of its life is in no sample. That hides most of a shell script, or of a thread for each task.
 *
 * While threads end often enough for this to matter, the live threads get a second clock, which is
 * several times as fast: the fine clock. It is replaced from time to time by one of another period,
 * so that threads of equal length are not all sampled at the same places. To fit the ring, it
 * copies little stack. Its samples then stand for the shallow stacks, and those of the usual clock,
 * the coarse one, for the deep stacks. */
#pragma once

#include "record/sources/events/attach.h"

enum {
    FINE_CLOCK_COPY = 8 << 10, /* Bytes of stack. */
};

/* A time during which one fine clock, or none, is in use. */
struct fine_span {
    uint64_t since;
    uint64_t first_id, last_id; /* Of the clock's events; 0 for no clock. */
    double ticks;               /* How many of its periods make one of the coarse clock. */
};

/* Zeroed, it is never used. */
struct fine_clock {
    bool is_possible;
    bool has_counts; /* Its samples have PERF_SAMPLE_READ: the count in their own thread. */

    /* Private. */
    uint64_t coarse_nanoseconds;
    struct fine_span present, former;
    id_list descriptors;
    uint64_t next_change;
    uint64_t need; /* Rises with each thread that ends, and falls with each coarse sample. */
    uint64_t exits, coarse_samples; /* Since the last change. */
    double variation;
    bool saw_loss;
};

/* Decides whether a fine clock can serve these events. A command gets one from its exec on, since
 * it may be over before its first records are read. */
void fine_clock_start(struct fine_clock *clock, const struct attachment *attachment,
                      const struct record_options *options, double chance);

void fine_clock_note_exit(struct fine_clock *clock);
void fine_clock_note_coarse_sample(struct fine_clock *clock);

/* Returns the number of samples that would have been kept, of `count` that the ring lost. */
uint64_t fine_clock_note_loss(struct fine_clock *clock, uint64_t count);

/* Call it after the rings have been emptied. It opens, replaces or closes the clock. */
void fine_clock_steer(struct fine_clock *clock, const struct attachment *attachment,
                      const id_list *live_threads);

static inline const struct fine_span *fine_clock_span(const struct fine_clock *clock, uint64_t time)
{
    return time >= clock->present.since ? &clock->present : &clock->former;
}

/* Closes the clock for good. */
void fine_clock_stop(struct fine_clock *clock);
