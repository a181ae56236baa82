/* SPDX-License-Identifier: MIT
 * Short names for compiler extensions, and arithmetic that every layer uses. */
#pragma once

#include <stdint.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define COLD __attribute__((cold, noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines `close`_scoped(), so that `CLEANUP(close_scoped) type *handle` closes the handle. */
#define DEFINE_CLEANUP(type, close)                                                                \
    static inline void close##_scoped(type **handle) /* NOLINT(bugprone-macro-parentheses) */      \
    {                                                                                              \
        close(*handle);                                                                            \
    }

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* MIN, MAX and COMPARE evaluate their arguments twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Starts to load an address into the cache. Without the asm, gcc takes a function that only
 * prefetches for one without effects, and drops its calls. */
static ALWAYS_INLINE void prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

enum {
    PREFETCH_DISTANCE =
        16, /* How many items ahead a loop prefetches, if it does little for each. */
};

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline uint64_t saturating_times(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}
