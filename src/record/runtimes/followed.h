/* SPDX-License-Identifier: MIT
 * Follows the processes that have a runtime or generated code, on both sides of the unwinding
 * filter. Before it, this learns of their mappings, forks and ends. Within it, this walks and names
 * their frames. After it, this defines functions, and notes which generated code has samples. */
#pragma once

#include "base/warning_log.h"
#include "record/sources/source.h"
#include "runtimes/runtimes.h"
#include "stream/code_names.h"

/* Set the first five members, and zero the rest. It must not move. */
struct followed {
    const struct record_options *options;
    struct source *source; /* Gets the plans for captures. It may be NULL. */
    struct stream_tasks *tasks;
    struct runtime_host host; /* But for its `functions`. */
    struct stream_sink sink;

    struct code_names names; /* For the file. followed_end_file() completes them. */

    /* Private. */
    struct stream_functions functions;
    VEC(bool) is_defined; /* By the number of a function: in this file. */
    struct followed_process **by_pid;
    VEC(struct followed_process *) processes;
    struct followed_process *entered;
    uint64_t plans, samples;
    struct strings lacks;
    VEC(uint64_t) lack_counts;
    struct warning_log faults;
};

/* Call it when a binary's file is first at hand, before followed_see() gets its mapping. */
bool followed_examine(struct stream_binary *binary, int fd, whet_error *err);

/* Takes each change of state, once the replay has applied it. */
bool followed_see(struct followed *f, const struct stream_record *record, whet_error *err);

/* For a `struct unwinding_options`. */
const struct unwind_runtime *followed_enter(struct followed *f, const struct stream_record *sample);
bool followed_name_frames(struct followed *f, const struct stream_record *sample,
                          const struct walked_stack *stack, source_frame_list *out,
                          whet_error *err);

/* A stream_sink's function. */
bool followed_take(void *followed, struct stream_record *record, whet_error *err);

/* Lets go of the processes that ended well before `time`. */
bool followed_tidy(struct followed *f, uint64_t time, whet_error *err);

/* Completes `names`. With `is_last`, it lets go of every process. */
bool followed_end_file(struct followed *f, bool is_last, whet_error *err);
void followed_start_file(struct followed *f);

/* Tells what stacks lack. */
void followed_warn(const struct followed *f, const whet_warnings *warnings);

void followed_free(struct followed *f);
