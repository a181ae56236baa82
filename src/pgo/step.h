/* SPDX-License-Identifier: MIT
 * Runs the commands of the loop, each with a log, and keeps the folder that they work in. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"

#define STEPS_PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"

/* Text that runs out of memory becomes empty and sets `failed`, which fails the next step. */
struct steps {
    const char *folder;     /* An absolute path that no shell or compiler would split. */
    const char *failed_log; /* That of a command that failed, or NULL. */
    bool failed;
    struct arena arena;
};

/* Makes the folder under $TMPDIR. */
bool steps_start(struct steps *steps, whet_error *err);

PRINTF(2) const char *steps_text(struct steps *steps, const char *format, ...);

/* As one word of a shell's. */
const char *steps_quote(struct steps *steps, const char *word);

static inline const char *steps_path(struct steps *steps, const char *name)
{
    return steps_text(steps, "%s/%s", steps->folder, name);
}

/* Runs a line of shell, with its output added to NAME.log. `what` is for the message. */
bool steps_run(struct steps *steps, const char *name, const char *what, const char *line,
               whet_error *err);

/* Writes a file of the folder that may be run. */
bool steps_write(struct steps *steps, const char *name, const char *text, whet_error *err);
