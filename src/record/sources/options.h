/* SPDX-License-Identifier: MIT
 * The options of a recording: whom to sample, how, and where the file goes. */
#pragma once

#include <sys/types.h>

#include "whet/base.h"

enum record_call_graph {
    RECORD_CALL_GRAPH_DWARF,
    RECORD_CALL_GRAPH_FP,
    RECORD_CALL_GRAPH_NONE,
};

enum record_branches {
    RECORD_BRANCHES_NONE,
    RECORD_BRANCHES_ANY, /* From the hardware if possible, or else by running ahead. */
    RECORD_BRANCHES_HARDWARE,
    RECORD_BRANCHES_RUN_AHEAD,
};

enum {
    RECORD_DEFAULT_OVERHEAD = 2,
    RECORD_DEFAULT_FREQUENCY = 999, /* Out of step with work that a 1 kHz timer drives. */
    RECORD_FRUGAL_FREQUENCY = 100,
    RECORD_MAX_COPY = 65528,  /* The kernel's limit. A shallower stack costs only its own size. */
    RECORD_FP_COPY = 1 << 10, /* Enough for the frames that have not set a frame pointer up. */
};

/* record_run() takes 0 or NULL in any member but `output` to mean the default. */
struct record_options {
    const char *output;
    char *const *command_line; /* The recorder's own, for the file's header. Ends in NULL. */
    const char *cache_dir;     /* Where binaries are saved; NULL for nowhere. */

    /* Start another file this often, and name each finished one `output`.TIMESTAMP. */
    double rotate_seconds;
    uint64_t keep;         /* Delete the finished files that are older than so many; 0 keeps all. */
    const char *on_rotate; /* A shell command, which gets each finished file's path as "$1". */

    /* Whom to sample: processes, or everything in a cgroup, or else everything. */
    const pid_t *pids;
    size_t pid_count;
    /* The user named this many of `pids`, and record_run() added their descendants. One of those
     * that has ended is no failure, and one that may not be sampled is named in a warning. */
    size_t named_pid_count;
    bool from_exec; /* The one process has yet to start its program. record_run() sets this. */
    const char *cgroup;

    const char *const *events; /* As for `perf record -e`. None means cycles, or else cpu-clock. */
    size_t event_count;
    /* Set at most one of these two. With neither, the rate is RECORD_DEFAULT_FREQUENCY, except that
     * a source which pauses threads does so for `overhead` percent of their time. */
    uint64_t frequency, period;
    double overhead;
    enum record_branches branches;
    bool wall;   /* Also record the time off a processor. It replaces `events`. */
    bool ptrace; /* Interrupt threads on a timer, and use no perf event. */
    enum record_call_graph call_graph;
    uint32_t stack_copy;  /* Bytes of stack to copy for each sample; a multiple of 8. */
    bool stitch;          /* Finish stacks that are deeper than the copy. */
    bool is_copy_default; /* The caller has left `stack_copy` for whet to choose. */
    size_t ring_size;     /* In bytes for each processor; 0 to choose. */

    bool runtimes; /* Find the frames of interpreters and virtual machines too. */
    /* record_run() sets the rest. */
    bool expects_interpreter;            /* One whose state must be captured with each sample. */
    const struct runtime_type *prepared; /* The command has been given this runtime's flags. */
    const char *folder;                  /* In which that command starts; NULL for ours. */
};

static inline uint64_t record_frequency(const struct record_options *options)
{
    return options->frequency ? options->frequency : RECORD_DEFAULT_FREQUENCY;
}

/* Whether the recorder is to save its own time by doing all its chores less often. At such a low
 * rate they would cost far more than the samples do. */
static inline bool record_is_frugal(const struct record_options *options)
{
    return options->rotate_seconds > 0 && options->frequency &&
           options->frequency <= RECORD_FRUGAL_FREQUENCY;
}
