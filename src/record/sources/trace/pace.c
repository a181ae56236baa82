/* SPDX-License-Identifier: MIT
 * Running means, which start from a guess and later forget slowly. */
#include "record/sources/trace/pace.h"

#include <math.h>

#include "base/clock.h"
#include "base/table.h"

enum {
    EXPECTED_LATENCY = 30000,
    /* A longer time is a rare event, which should not set the pace for long. */
    LONGEST_LATENCY = 200000,
    LONGEST_WORK = 20000000,
    LONGEST_SEARCH = 5000000,
    SHORTEST_PERIOD = 10000,
    PERIOD_FOR_EACH_SEARCH = 5, /* The least period, as a multiple of a search's time. */
    WEIGHT_OF_GUESS = 4,
    WEIGHT_OF_PAUSES = 1024,
    WEIGHT_OF_SEARCHES = 8,
    WEIGHT_OF_LATENESS = 32,
};

/* The rest of the overhead is left for what cannot be timed: caches are colder after a stop. */
#define SHARE_FOR_PAUSES 0.8
#define SLOWING_FOR_LATENESS 10.0
#define MOST_SLOWING 4.0

static struct pace_mean guess(uint64_t value, double most_weight, uint64_t longest)
{
    return (struct pace_mean){.value = (double)value,
                              .weight = WEIGHT_OF_GUESS,
                              .most_weight = most_weight,
                              .longest = longest};
}

struct pace pace_start(double percent, uint64_t fixed_period, uint64_t expected_work)
{
    return (struct pace){
        .share = percent / 100 * SHARE_FOR_PAUSES,
        .fixed_period = fixed_period,
        .work = guess(expected_work, WEIGHT_OF_PAUSES, LONGEST_WORK),
        .latency = guess(EXPECTED_LATENCY, WEIGHT_OF_PAUSES, LONGEST_LATENCY),
        .search = guess(0, WEIGHT_OF_SEARCHES, LONGEST_SEARCH),
        .lateness = {.weight = WEIGHT_OF_LATENESS, .most_weight = WEIGHT_OF_LATENESS, .longest = 1},
        .seed = clock_now()};
}

uint64_t pace_work_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return nanoseconds_of(now);
}

void pace_note(struct pace_mean *mean, uint64_t nanoseconds)
{
    mean->weight += mean->weight < mean->most_weight;
    mean->value += ((double)MIN(nanoseconds, mean->longest) - mean->value) / mean->weight;
}

uint32_t pace_random(struct pace *pace, uint32_t limit)
{
    return hash_pair(pace->seed++, 0) % limit;
}

struct pace_timer pace_set_timer(struct pace *pace, unsigned turns)
{
    double mean = pace->fixed_period ? (double)pace->fixed_period
                                     : (pace->work.value + pace->latency.value) / pace->share;
    /* The scheduler wakes the tracer promptly only while it uses less than its share. */
    double slowing = MIN(1 + SLOWING_FOR_LATENESS * pace->lateness.value, MOST_SLOWING);
    double least = pace->search.value * (double)PERIOD_FOR_EACH_SEARCH * slowing;
    mean = MIN(MAX(mean / turns, least), 1e15);
    double chance = ((double)pace_random(pace, UINT32_MAX) + 1) / UINT32_MAX;
    double periods = pace->is_even ? pace->unused + chance : -log(chance);
    pace->unused = 1 - chance;
    uint64_t length = (uint64_t)(periods * mean) + SHORTEST_PERIOD;
    uint64_t now = clock_now(), start = pace->resumed ?: now;
    pace->resumed = 0;
    return (struct pace_timer){.due = MAX(start + length, now + SHORTEST_PERIOD),
                               .mean = (uint64_t)mean + SHORTEST_PERIOD};
}
