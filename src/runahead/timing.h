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
    TIMING_MISPREDICTED = 12 * TIMING_CYCLE,
    TIMING_HISTORIES = 16, /* Those of the last four conditional branches. */
    TIMING_GROUP = 8,      /* The instructions that share a place in the window. */

    TIMING_REGISTERS = 68,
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
    uint32_t window[64];              /* When each of the last groups of instructions retired. */
    uint32_t stored[256]; /* When the last store to a word had its value, by hashed address. */
    uint16_t burst;       /* This and the members below last from one burst to the next. */
    uint32_t history;
    struct timing_line {
        uint32_t key, ready; /* See timing_key(). */
    } lines[1 << 14];
    uint8_t counters[(1 << 15) + TIMING_HISTORIES]; /* The branch predictor. */
};

void timing_start(struct timing *t);

/* When a cache line that this burst has not touched arrives, if it is requested at `time`. */
uint32_t timing_fetch_line(struct timing *t, uint64_t address, uint32_t time);

static inline struct timing_line *timing_line_of(struct timing *t, uint64_t address)
{
    return &t->lines[(address >> 6 ^ address >> 20) % COUNT_OF(t->lines)];
}

/* The high half tells apart the addresses that share an entry, and the low half is the burst. */
static inline uint32_t timing_key(const struct timing *t, uint64_t address)
{
    return ((uint32_t)(address >> 4) & 0xffff0000) | t->burst;
}

/* Whether this burst has touched the cache line of `address`. */
static ALWAYS_INLINE bool timing_has_touched(struct timing *t, uint64_t address)
{
    return timing_line_of(t, address)->key == timing_key(t, address);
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

static ALWAYS_INLINE uint32_t *timing_stored(struct timing *t, uint64_t address)
{
    return &t->stored[address / 4 % COUNT_OF(t->stored)];
}

/* When a load has its value, if its address is ready at `start`. */
static ALWAYS_INLINE uint32_t timing_load(struct timing *t, uint64_t address, uint32_t start)
{
    return timing_later(timing_line_ready(t, address, start), *timing_stored(t, address)) +
           TIMING_LOAD;
}

/* For a store whose address is ready at `start`, and its value at `done`. */
static ALWAYS_INLINE void timing_store(struct timing *t, uint64_t address, uint32_t start,
                                       uint32_t done)
{
    *timing_stored(t, address) = done;
    timing_line_ready(t, address, start);
}

/* Lets `count` instructions into the window, and returns the new `now`. The caller keeps the two
 * times, which it may have in registers. */
static ALWAYS_INLINE uint32_t timing_admit(struct timing *t, uint32_t now, uint32_t retired,
                                           unsigned count)
{
    t->window[t->count / TIMING_GROUP % COUNT_OF(t->window)] = retired;
    t->count += count;
    return timing_later(now + count,
                        t->window[(t->count / TIMING_GROUP + 1) % COUNT_OF(t->window)]);
}

/* Accounts for an instruction that has been admitted, and returns when its result is ready.
 * `loaded` and `stored` are the addresses that it accessed, or 0. */
static ALWAYS_INLINE uint32_t timing_execute(struct timing *t, const struct timing_use *use,
                                             uint64_t loaded, uint64_t stored)
{
    const uint32_t *ready = t->ready;
    uint32_t inputs = timing_later(ready[use->reads[0]],
                                   timing_later(ready[use->reads[1]], ready[use->reads[2]]));
    uint32_t time =
        timing_later(t->now, timing_later(ready[use->address[0]], ready[use->address[1]]));
    if (loaded)
        time = timing_load(t, loaded, time);
    uint32_t done = timing_later(time, inputs) + use->latency;
    if (stored)
        timing_store(t, stored, time, done);
    t->ready[use->writes[0]] = t->ready[use->writes[1]] = done;
    t->retired = timing_later(t->retired, done);
    return done;
}

/* Predicts a conditional branch, and charges for a miss in the `now` that it returns. Other
 * branches count as predicted, since modelling them made the counts worse.
 *
 * A branch's first counter is for any history, and the next ones for each history. The real
 * predictor has seen far more than a few bursts, so a counter that is new defers to the first, and
 * a branch that is new counts as predicted. */
static ALWAYS_INLINE uint32_t timing_predict_branch(struct timing *t, uint32_t now,
                                                    uint64_t address, bool taken, uint32_t resolved)
{
    /* The states: 0 is new, 1 and 2 predict no branch, and 3 and 4 predict a branch. */
    const unsigned wrong_states = taken ? 1 << 1 | 1 << 2 : 1 << 3 | 1 << 4;
    static const uint8_t next[2][5] = {{1, 1, 1, 2, 3}, {4, 2, 3, 4, 4}};
    uint8_t *any = &t->counters[(uint32_t)address * 0x9e3779b1 >> 17];
    uint8_t *counter = any + 1 + (t->history % TIMING_HISTORIES);
    unsigned general = *any, special = *counter, state = special ? special : general;
    *any = next[taken][general];
    *counter = next[taken][state];
    t->history = t->history << 1 | taken;
    uint32_t all_if_wrong = -(wrong_states >> state & 1);
    return timing_later(now, (resolved + TIMING_MISPREDICTED) & all_if_wrong);
}
