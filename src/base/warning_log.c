/* SPDX-License-Identifier: MIT
 * A sink for warnings that appends them to a buffer. */
#include "base/warning_log.h"

static void keep(void *context, const char *message)
{
    struct warning_log *log = context;
    whet_error ignored;
    log->lacked_memory |= !buffer_append(&log->text, message, strlen(message) + 1, &ignored);
    warning(log->next, "%s", message);
}

const whet_warnings *warning_log_sink(struct warning_log *log, const whet_warnings *next)
{
    log->sink = (whet_warnings){keep, log};
    log->next = next;
    return &log->sink;
}

void warning_log_free(struct warning_log *log)
{
    vec_free(&log->text);
}
