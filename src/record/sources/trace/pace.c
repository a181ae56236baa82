/* SPDX-License-Identifier: MIT
 * Running means, which start from a guess and later forget slowly. */
#include "record/sources/trace/pace.h"

#include "base/table.h"

enum {
    EXPECTED_LATENCY = 60000,
    /* A longer pause was a wait for a processor or a disk, which comes without tracing too. */
    LONGEST_LATENCY = 1000000,
    LONGEST_WORK = 20000000,
    SHORTEST_PERIOD = 20000,
    WEIGHT_OF_GUESS = 4,
    MOST_WEIGHT = 1024,
};

/* The rest of the overhead is left for what cannot be timed: caches are colder after a stop. */
#define SHARE_FOR_PAUSES 0.8

struct pace pace_start(double percent, uint64_t fixed_period, uint64_t expected_work)
{
    return (struct pace){.share = percent / 100 * SHARE_FOR_PAUSES,
                         .fixed_period = fixed_period,
                         .work = {.value = (double)expected_work,
                                  .weight = WEIGHT_OF_GUESS,
                                  .longest = LONGEST_WORK},
                         .latency = {.value = EXPECTED_LATENCY,
                                     .weight = WEIGHT_OF_GUESS,
                                     .longest = LONGEST_LATENCY}};
}

void pace_note(struct pace_mean *mean, uint64_t nanoseconds)
{
    mean->weight += mean->weight < (double)MOST_WEIGHT;
    mean->value += ((double)MIN(nanoseconds, mean->longest) - mean->value) / mean->weight;
}

uint64_t pace_mean_period(const struct pace *pace)
{
    if (pace->fixed_period)
        return pace->fixed_period;
    double period = (pace->work.value + pace->latency.value) / pace->share;
    return (uint64_t)MIN(period, 1e15);
}

static uint64_t random_period(struct pace *pace, double least, double spread)
{
    double fraction = least + spread * hash_pair(pace->seed++, 0) / UINT32_MAX;
    uint64_t period = (uint64_t)((double)pace_mean_period(pace) * fraction);
    return MAX(period, (uint64_t)SHORTEST_PERIOD);
}

uint64_t pace_first_period(struct pace *pace)
{
    return random_period(pace, 0, 1);
}

uint64_t pace_next_period(struct pace *pace)
{
    return random_period(pace, 0.75, 0.5);
}
