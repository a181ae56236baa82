/* SPDX-License-Identifier: MIT
 * Makes the samples of a stopped thread: its registers and stack, after a burst of running ahead if
 * branches are wanted. A burst with too many branches for one record becomes several samples. */
#pragma once

#include "record/sources/trace/cpu.h"
#include "record/sources/trace/space.h"

struct capture;

/* The attributes of the samples, for these options. */
struct perf_event_attr capture_attributes(const struct record_options *options);

struct capture *capture_open(const struct record_options *options, struct outbox *outbox,
                             whet_error *err);

struct capture_subject {
    struct space *space;
    pid_t tid;
    int cpu;
    uint64_t first_stack; /* The stack pointer with which the program started. */
    uint64_t mapped;      /* The size of all its process's mappings. */
    uint64_t time, period;
};

/* Puts the samples in the outbox. The thread must be stopped. */
void capture_take(struct capture *capture, const struct capture_subject *subject,
                  const struct cpu_registers *registers);

/* Makes a sample without a stack, in a STREAM_MODE_. A recording of branches gets none, since their
 * readers expect an address in the program. */
void capture_take_bare(struct capture *capture, const struct capture_subject *subject,
                       uint8_t mode);

/* `capture` may be NULL. */
void capture_close(struct capture *capture);
