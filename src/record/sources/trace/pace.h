/* SPDX-License-Identifier: MIT
 * Chooses the time between stops, so that threads are paused for a given share of their time.
 *
 * It goes by the mean of many pauses. A period that followed the last one would sample least where
 * bursts cost most, and the tools that read branches ignore periods. */
#pragma once

#include <stdint.h>

struct pace_mean {
    double value, weight;
};

struct pace {
    double share;
    uint64_t fixed_period; /* In place of the share, if it is not 0. */
    /* A pause is our own work, and the kernel's in stopping the thread and waking each of us. */
    struct pace_mean work, latency;
    uint64_t seed;
};

struct pace pace_start(double percent, uint64_t fixed_period, uint64_t expected_work);

void pace_note_work(struct pace *pace, uint64_t nanoseconds);
void pace_note_latency(struct pace *pace, uint64_t nanoseconds);

uint64_t pace_mean_period(const struct pace *pace);

/* Both vary at random. The first is as if the thread had always been sampled, so one that runs for
 * a tenth of a period has a tenth of a chance. */
uint64_t pace_first_period(struct pace *pace);
uint64_t pace_next_period(struct pace *pace);
