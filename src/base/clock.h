/* SPDX-License-Identifier: MIT
 * The clock of recordings and deadlines. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* CLOCK_MONOTONIC, in nanoseconds. */
static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return nanoseconds_of(now);
}

/* `start` is from clock_now(). */
static inline double clock_seconds_since(uint64_t start)
{
    return (double)(clock_now() - start) / 1e9;
}
