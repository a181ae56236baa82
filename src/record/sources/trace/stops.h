/* SPDX-License-Identifier: MIT
 * Holds a thread for one sample: attaches to it, stops it, and detaches (ptrace(2)). At all other
 * times the thread is not traced, and so behaves as it would without whet. */
#pragma once

#include "record/sources/trace/capture.h"
#include "record/sources/trace/pace.h"
#include "record/sources/trace/tracees.h"

/* The tracer's state. */
struct tracing {
    struct outbox outbox;
    whet_warnings warnings;
    struct tracees *tracees;
    struct program_judge judge;
    struct capture *capture; /* NULL if no thread is to be stopped. */
    struct pace pace;
    pid_t own_child; /* A process whose exit is for the recorder to wait for, or 0. */
    /* In a recording of branches, the tracer has taken its processor from one of the threads, which
     * waits for all its work. */
    bool shares_cpu;
    bool is_giving_up; /* No more calls are mended. */
};

/* Attaches, and asks for a stop at which a sample of this weight is taken. False if the kernel
 * refuses. SIGCHLD must be blocked, and have stops_on_child_signal() as its handler. */
bool stops_ask(struct tracing *tracing, struct tracee *t, uint64_t weight);

void stops_on_child_signal(int number);

/* Answers a held thread's stop or exit. False if there is none yet. */
bool stops_answer(struct tracing *tracing, struct tracee *t);

/* Does so for every held thread. True if a sample is still to be taken. */
bool stops_answer_all(struct tracing *tracing);

/* Makes a sample without a stack, in a STREAM_MODE_, of a thread that cannot be stopped now. */
void stops_sample_unstopped(struct tracing *tracing, struct tracee *t, uint64_t weight,
                            uint8_t mode);

/* Interrupts the calls that are being mended, so that their threads can be let go. */
void stops_give_up(struct tracing *tracing);
