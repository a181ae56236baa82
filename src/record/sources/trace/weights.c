/* SPDX-License-Identifier: MIT
 * Ratios of sums that slowly forget, and that start from a guess. */
#include "record/sources/trace/weights.h"

/* A thread's ratio starts with the authority of so many samples, and remembers so many. */
#define SAMPLES_IN_GUESS 16.0
#define SAMPLES_REMEMBERED 256.0

#define TIME_BETWEEN_READINGS 60e6 /* The kernel counts a process's time in steps of 10 ms. */
#define SAMPLES_BETWEEN_READINGS 8
#define READINGS_REMEMBERED 8.0
#define MOST_CORRECTION 3.0

uint64_t weights_of_sample(struct weights *weights, struct tracee *t, double estimate)
{
    double common =
        (weights->used + TIME_BETWEEN_READINGS) / (weights->estimated + TIME_BETWEEN_READINGS);
    double guess = estimate * SAMPLES_IN_GUESS;
    double ratio = (t->used + guess * common) / (t->estimated + guess);
    t->estimated += estimate;
    t->used -= t->used / SAMPLES_REMEMBERED;
    t->estimated -= t->estimated / SAMPLES_REMEMBERED;
    weights->new_estimate += estimate;
    weights->new_samples++;
    return (uint64_t)(estimate * ratio) + 1;
}

/* The sum jumps if a process is reaped by a stranger, or while the sum is being read. */
void weights_update(struct weights *weights, const struct tracees *all)
{
    double estimate = weights->new_estimate;
    if (estimate < TIME_BETWEEN_READINGS ||
        weights->new_samples < SAMPLES_BETWEEN_READINGS + all->process_count)
        return;
    uint64_t reading = tracees_cpu_time(all);
    double used = (double)reading - (double)weights->last_reading;
    if (used > estimate / MOST_CORRECTION && used < estimate * MOST_CORRECTION) {
        weights->used += used - weights->used / READINGS_REMEMBERED;
        weights->estimated += estimate - weights->estimated / READINGS_REMEMBERED;
    }
    weights->last_reading = reading;
    weights->new_estimate = 0;
    weights->new_samples = 0;
}
