/* SPDX-License-Identifier: MIT
 * Takes the stack of each thread of a process, names the frames, and writes text or JSON. */
#pragma once

#include "base/output.h"
#include "inspect/process.h"
#include "profile/profile.h"

enum {
    STACKS_MAX_FRAMES = 1 << 20, /* Of one thread. */
};

struct stack_frame {
    uint64_t pc;
    uint32_t location;  /* In the profile. */
    const char *module; /* The mapped file's path in the process; NULL for a runtime's frame, or if
                           no code is there. */
};

struct thread_stack {
    const struct process_thread *thread;
    size_t first, count; /* In `frames`, innermost first. */
    bool is_complete;
    /* Threads with equal stacks form a group. A thread that has a signal stays alone. */
    uint32_t group;      /* Counted from 0, in the order of their first threads. */
    uint32_t next_equal; /* The group's next thread, or 0. */
    bool repeats;        /* It is not the group's first. */
};

/* The stacks of all threads. It starts zeroed, and borrows from the process. */
struct stacks {
    uint32_t pid;
    struct profile *profile;
    VEC(struct thread_stack) threads;
    VEC(struct stack_frame) frames;
};

struct stacks_options {
    bool inline_frames;
    bool runtimes; /* The frames of interpreters and virtual machines stand in for native ones. */
};

/* No thread of a live process is stopped any more by the time that names are looked up. */
bool stacks_take(struct stacks *stacks, struct process *process, const struct elf_search *search,
                 struct stacks_options options, const whet_warnings *warnings, whet_error *err);

/* Finds the groups. Call it before writing. */
bool stacks_group(struct stacks *stacks, whet_error *err);

/* `limit` is the most frames to write for each thread, inline frames included; 0 for all. */
void stacks_write_text(const struct stacks *stacks, size_t limit, bool in_groups,
                       struct output *out);
void stacks_write_json(const struct stacks *stacks, size_t limit, struct output *out);

void stacks_free(struct stacks *stacks);
