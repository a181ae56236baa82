/* SPDX-License-Identifier: MIT
 * Formats errors and warnings. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(whet_error *err, whet_status status, const char *format, ...)
{
    /* Built aside, so that an argument may be the message that it replaces. */
    whet_error built = {.status = status};
    va_list args;
    va_start(args, format);
    vsnprintf(built.message, sizeof built.message, format, args);
    va_end(args);
    *err = built;
}

void error_format_errno(whet_error *err, const char *format, ...)
{
    int cause = errno;
    char subject[sizeof err->message - 128]; /* A long path must leave room for the cause. */
    va_list args;
    va_start(args, format);
    vsnprintf(subject, sizeof subject, format, args);
    va_end(args);
    error_format(err, cause == ENOMEM ? WHET_NO_MEMORY : WHET_SYSTEM, "%s: %s", subject,
                 strerror(cause));
    errno = cause;
}

void warning(const whet_warnings *to, const char *format, ...)
{
    if (!to || !to->report)
        return;
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    to->report(to->context, message);
}
