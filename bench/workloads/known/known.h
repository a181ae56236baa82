/* SPDX-License-Identifier: MIT
 * Programs whose stacks and shares are known by construction. Each spends its time in a few leaf
 * functions, and reaches each leaf by one path only. It writes to the file `truth`:
 *
 *     stack LEAF BINARY:ADDRESS...   the leaf's path, innermost first, as libgcc unwinds it
 *     time LEAF NANOSECONDS          the CPU time spent in the leaf
 *     total NANOSECONDS              the CPU time of all threads and processes
 *
 * The compiler must keep each call as one call, in its own function. */
#ifndef KNOWN_H
#define KNOWN_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum {
    LEAVES = 4,
    KIB = 1024,
    MICROSECOND = 1000
};

/* `learn` is not NULL on the first visit. */
typedef void leaf_function(uint64_t rounds, void (*learn)(void));

#define DEFINE_LEAF(name)                                                                          \
    void name(uint64_t rounds, void (*learn)(void))                                                \
    {                                                                                              \
        if (learn)                                                                                 \
            learn();                                                                               \
        for (uint64_t value = 1; rounds; rounds--) {                                               \
            value *= value + 3;                                                                    \
            __asm__ volatile("" : "+r"(value));                                                    \
        }                                                                                          \
    }

/* A scenario may replace these. */
extern leaf_function *leaves[LEAVES];

/* Spends about this much CPU time in a leaf, and adds what it took to the leaf's time. */
void work(int leaf, uint64_t nanoseconds);

uint64_t now(clockid_t clock);

/* True once the run has lasted as long as the command line asks. */
bool finished(void);

/* Exits, naming the step, unless it succeeded. */
void must(bool succeeded, const char *step);

void in_thread(void *(*function)(void *), void *argument);

/* Each takes the numbers that follow its name and the seconds on the command line. */
typedef void scenario(const uint64_t *numbers);

/* stacks.c */
scenario turns, turns_midway, alternate_stack, phases, depths, depths_in_thread,
    depths_in_coroutine, untouched_pages, swap_plugin;

/* shares.c */
scenario cpu_periodic, wall_periodic, event_loop, short_threads, short_forks, short_programs,
    short_program, crowd;

#endif
