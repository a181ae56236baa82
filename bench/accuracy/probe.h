/* SPDX-License-Identifier: MIT
 * What probe.c writes to PID.stops, and unwind.c reads. */
#ifndef PROBE_H
#define PROBE_H

#include <stdint.h>

/* DWARF's numbers for x86-64. */
enum {
    DWARF_BP = 6,
    DWARF_SP = 7,
    DWARF_PC = 16,
    DWARF_REGISTERS = 17
};

/* In an epilogue, CFI still points into the red zone for the registers that were popped. */
enum {
    RED_ZONE = 128,
    LONGEST_CHAIN = 1024
};

/* A thread's state at one instant. The return addresses of its frame-pointer chain follow, and
 * then its stack from the red zone up. Times are nanoseconds on CLOCK_MONOTONIC. */
struct stop {
    uint64_t thread;
    uint64_t resumed, stopped;     /* The thread ran undisturbed between these. */
    uint64_t spin_start, spin_end; /* It kept this state between these; 0 if it did not spin. */
    uint64_t weight;               /* The CPU time that this stands for; 0 at the thread's end. */
    uint64_t registers[DWARF_REGISTERS];
    uint64_t chain_length, stack_size;
};

#endif
