/* SPDX-License-Identifier: MIT
 * Runs the steps of a PGO job, each in a process of its own with a log. The logs and all unfinished
 * results are in the work folder, under $TMPDIR. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/memory.h"

/* The characters that are safe in a path, because no shell, make or compiler interprets them. */
#define STEPS_PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"

struct steps {
    const char *folder;     /* The work folder: an absolute path that needs no quotes. */
    const char *failed_log; /* The log of the step that failed, or NULL. */
    off_t failed_log_start; /* Where that step's part of the log begins. */
    whet_error text_error;  /* Set if steps_text() ran out of memory, which fails the next step. */
    pid_t keeper;           /* Every process of every step descends from it. */
    uint64_t deadline;      /* By clock_now(). A step that is not done by then fails. 0 for none. */
    struct arena arena;
};

/* Makes the work folder. */
bool steps_start(struct steps *steps, whet_error *err);

/* Formats a string that lives as long as the arena. It is empty if memory ran out. */
#define steps_text(steps, ...)                                                                     \
    (arena_format(&(steps)->arena, &(steps)->text_error, __VA_ARGS__) ?: "")

/* Quotes `word` for a shell, if it needs that. */
const char *steps_quote(struct steps *steps, const char *word);

static inline const char *steps_path(struct steps *steps, const char *name)
{
    return steps_text(steps, "%s/%s", steps->folder, name);
}

/* Returns an exit status, or a negated errno if the step could not start. */
typedef int step_function(const void *context);

/* Calls `function` in a child process, so that its memory, threads and signal settings end with it.
 * The child has no input, and its output is added to NAME.log. `what` names the step in the error
 * if the status is not 0. The caller must have one thread. */
bool steps_call(struct steps *steps, const char *name, const char *what, step_function *function,
                const void *context, whet_error *err);

/* The step_function that runs a line of shell. */
int steps_shell(const void *line);

/* Whether a line of shell succeeds, where it is no fault if it does not. */
bool steps_succeeds(struct steps *steps, const char *line);

/* Takes the next word of a line of shell, without its quotes and backslashes. Nothing is expanded.
 */
bool steps_next_word(const char **rest, char word[PATH_MAX]);

/* Writes an executable file in the work folder. */
bool steps_write(struct steps *steps, const char *name, const char *text, whet_error *err);
