/* SPDX-License-Identifier: MIT
 * Estimates how long a run of instructions takes on an out-of-order processor.
 *
 * Bursts start in proportion to time. If each also lasts the same time, every executed branch is as
 * likely as any other to be in one, and their counts are execution counts. Only the ratio between
 * slow and fast code matters, so one rough model serves all processors: a few instructions start in
 * each cycle, each waits for its inputs, and caches and predictors remember earlier bursts. */
#pragma once

#include <stdbool.h>

#include "base/compiler.h"

enum {
    TIMING_CYCLE = 4, /* Ticks in a cycle. Starting an instruction takes one tick. */
    TIMING_LOAD = 5 * TIMING_CYCLE,
    TIMING_TAKEN_BRANCH = TIMING_CYCLE / 2,
    TIMING_MISPREDICTED = 20 * TIMING_CYCLE,

    TIMING_REGISTERS = 64,
    TIMING_NOTHING_READ = TIMING_REGISTERS - 1,    /* Fills unused inputs. It is always ready. */
    TIMING_NOTHING_WRITTEN = TIMING_REGISTERS - 2, /* Fills unused outputs. Nothing reads it. */
};

/* The registers that an instruction uses, as its architecture numbers them, and its latency. */
struct timing_use {
    uint8_t address[2], reads[3], writes[2];
    uint8_t latency; /* In ticks. */
};

/* The state of the modelled processor. It starts zeroed. Times are ticks since the burst began. */
struct timing {
    uint32_t now, retired, count;     /* The last start and retirement, and the instructions run. */
    uint32_t ready[TIMING_REGISTERS]; /* When each register has its value. */
    uint32_t window[512];             /* When each of the last instructions retired. */
    uint32_t stored[256];    /* When the last store to a word had its value, by hashed address. */
    uint32_t burst, history; /* These and the members below last from one burst to the next. */
    struct timing_line {
        uint16_t tag, burst;
        uint32_t ready;
    } lines[1 << 14];
    uint8_t counters[1 << 15]; /* The branch predictor. */
};

void timing_start(struct timing *t);

/* When a cache line that this burst has not touched arrives, if it is requested at `time`. */
uint32_t timing_fetch_line(struct timing *t, uint64_t address, uint32_t time);

static inline struct timing_line *timing_line_of(struct timing *t, uint64_t address)
{
    return &t->lines[(address >> 6 ^ address >> 20) % COUNT_OF(t->lines)];
}

static inline uint16_t timing_tag_of(uint64_t address)
{
    return (uint16_t)(address >> 20 ^ address >> 36);
}

/* Whether this burst has touched the cache line of `address`. */
static ALWAYS_INLINE bool timing_has_touched(struct timing *t, uint64_t address)
{
    const struct timing_line *line = timing_line_of(t, address);
    return line->tag == timing_tag_of(address) && line->burst == (uint16_t)t->burst;
}

static ALWAYS_INLINE uint32_t timing_line_ready(struct timing *t, uint64_t address, uint32_t time)
{
    if (likely(timing_has_touched(t, address)))
        return MAX(timing_line_of(t, address)->ready, time);
    return timing_fetch_line(t, address, time);
}

static ALWAYS_INLINE uint32_t timing_later(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

/* Accounts for one instruction, and returns when its result is ready. `loaded` and `stored` are the
 * addresses that it accessed, or 0. */
static ALWAYS_INLINE uint32_t timing_run(struct timing *t, const struct timing_use *use,
                                         uint64_t loaded, uint64_t stored)
{
    const uint32_t *ready = t->ready;
    uint32_t *slot = &t->window[t->count++ % COUNT_OF(t->window)];
    uint32_t time = t->now = timing_later(t->now + 1, *slot);
    uint32_t inputs = timing_later(ready[use->reads[0]],
                                   timing_later(ready[use->reads[1]], ready[use->reads[2]]));
    time = timing_later(time, timing_later(ready[use->address[0]], ready[use->address[1]]));
    if (loaded)
        time = timing_later(timing_line_ready(t, loaded, time),
                            t->stored[loaded / 4 % COUNT_OF(t->stored)]) +
               TIMING_LOAD;
    uint32_t done = timing_later(time, inputs) + use->latency;
    if (stored) {
        timing_line_ready(t, stored, time);
        t->stored[stored / 4 % COUNT_OF(t->stored)] = done;
    }
    t->ready[use->writes[0]] = t->ready[use->writes[1]] = done;
    *slot = t->retired = timing_later(t->retired, done);
    return done;
}

/* Predicts a conditional branch with a two-bit counter chosen by address and history, and charges
 * for a miss. Other branches count as predicted, since modelling them made the counts worse. */
static ALWAYS_INLINE void timing_predict_branch(struct timing *t, uint64_t address, bool taken,
                                                uint32_t resolved)
{
    uint8_t *counter =
        &t->counters[(address * 0x9e3779b1 >> 9 ^ (uint64_t)(t->history & 0xff) * 0x9e37) %
                     COUNT_OF(t->counters)];
    static const uint8_t next[2][4] = {{0, 0, 1, 2}, {1, 2, 3, 3}};
    uint32_t all_if_wrong = -(uint32_t)(*counter >> 1 ^ taken);
    t->now = timing_later(t->now, (resolved + TIMING_MISPREDICTED) & all_if_wrong);
    *counter = next[taken][*counter];
    t->history = t->history << 1 | taken;
}
