/* SPDX-License-Identifier: MIT
 * Keeps copies of warnings, so that a result can carry what was said while it was made. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

/* Zeroed, it is empty. */
struct warning_log {
    byte_buffer text;   /* The messages, each followed by a NUL. */
    bool lacked_memory; /* A message is missing. */

    /* Private. */
    whet_warnings sink;
    const whet_warnings *next;
};

/* Returns a sink that logs each warning and then gives it to `next`, which may be NULL. The sink
 * lasts as long as the log stays in place. */
const whet_warnings *warning_log_sink(struct warning_log *log, const whet_warnings *next);

static inline whet_bytes warning_log_text(const struct warning_log *log)
{
    return (whet_bytes){.data = log->text.data, .size = log->text.count};
}

/* Takes the first message off a log's text. False if there is none left. */
static inline bool warning_log_next(whet_bytes *text, whet_bytes *message)
{
    if (text->size == 0)
        return false;
    *message = bytes_until_nul(*text);
    *text = bytes_from(*text, message->size + 1);
    return true;
}

void warning_log_free(struct warning_log *log);
