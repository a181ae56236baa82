/* SPDX-License-Identifier: MIT
 * Errors and warnings as values. Reporting one allocates nothing. */
#pragma once

#include "base/compiler.h"
#include "whet/base.h"

/* These macros fill `err` and are false, as in `return error_set(…)`. A function would hide that
 * value from compilers and analyzers. */
#define error_set(err, status, ...) (error_format(err, status, __VA_ARGS__), error_result())
#define error_no_memory(err) error_set(err, WHET_NO_MEMORY, "out of memory")

/* Appends ": " and errno's text, and preserves errno. ENOMEM gives WHET_NO_MEMORY. */
#define error_system(err, ...) (error_format_errno(err, __VA_ARGS__), error_result())

static inline bool error_result(void)
{
    return false;
}

/* Whether a job may go on without the optional input that gave this error, because that input is
 * damaged or unreadable. A job never goes on after memory ran out: its result would depend on how
 * much there was. This is not for telling that something is absent, which a function reports
 * through its output. */
static inline bool error_is_survivable(const whet_error *err)
{
    return err->status != WHET_NO_MEMORY;
}

COLD PRINTF(3) void error_format(whet_error *err, whet_status status, const char *format, ...);
COLD PRINTF(2) void error_format_errno(whet_error *err, const char *format, ...);

/* `to` may be NULL. Jobs call this from their caller's thread only, in an order that does not
 * depend on the number of workers. */
COLD PRINTF(2) void warning(const whet_warnings *to, const char *format, ...);
