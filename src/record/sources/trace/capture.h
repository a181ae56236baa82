/* SPDX-License-Identifier: MIT
 * Makes the samples of a stopped thread: its registers and stack, after a burst of running ahead if
 * branches are wanted. A burst with too many branches for one record becomes several samples. */
#pragma once

#include "record/sources/trace/cpu.h"
#include "record/sources/trace/space.h"

struct capture;

/* The attributes of the samples, for these options. */
struct perf_event_attr capture_attributes(const struct record_options *options);

/* How long each burst lasts, on the timing model. */
uint64_t capture_burst_cycles(const struct record_options *options);

struct capture *capture_open(const struct record_options *options, struct outbox *outbox,
                             whet_error *err);

struct capture_subject {
    struct space *space;
    pid_t tid;
    int cpu;
    uint64_t first_stack; /* The stack pointer with which the program started. */
    uint64_t mapped;      /* The size of all its process's mappings. */
    uint64_t time, period;
    bool has_own_cpu; /* The tracer can work after the pause without holding a thread up. */
};

/* The thread must be stopped. Once it runs again, capture_finish() puts any samples that are still
 * missing in the outbox. */
void capture_take(struct capture *capture, const struct capture_subject *subject,
                  const struct cpu_registers *registers);

void capture_finish(struct capture *capture);

/* The process of the latest burst; 0 if there has been none since the last warm-up. */
pid_t capture_latest_process(const struct capture *capture);

/* The tracer sleeps for milliseconds between pauses, and its caches go cold. This warms them while
 * the threads still run: it reads the interpreter's tables, and some of the memory that the latest
 * burst read from `space`. */
void capture_warm_up(struct capture *capture, struct space *space);

/* Makes a sample without a stack, in a STREAM_MODE_. A recording of branches gets none, since their
 * readers expect an address in the program. */
void capture_take_bare(struct capture *capture, const struct capture_subject *subject,
                       uint8_t mode);

/* `capture` may be NULL. */
void capture_close(struct capture *capture);
