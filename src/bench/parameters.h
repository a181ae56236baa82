/* SPDX-License-Identifier: MIT
 * Parameters, whose values multiply the commands, by hyperfine's rules. Bad text is WHET_MALFORMED.
 */
#pragma once

#include "bench/bench.h"

struct parameter {
    const char *name;
    char **values;
    size_t count;
};

/* From `min` to `max` in exact decimal steps. `step` may be NULL between whole numbers. */
bool parameter_scan(const char *name, const char *min, const char *max, const char *step,
                    struct parameter *out, struct arena *arena, whet_error *err);

/* Splits at commas. "\," is a comma, and "\\" a backslash. */
bool parameter_list(const char *name, const char *list, struct parameter *out, struct arena *arena,
                    whet_error *err);

/* One of the combinations of values, in which the first parameter changes fastest. */
struct bench_parameter *parameters_choose(const struct parameter *all, size_t count, size_t index,
                                          struct arena *arena, whet_error *err);

/* Replaces each "{name}". Other braces stay, and values are not searched again. */
char *parameters_fill(const char *text, const struct bench_parameter *chosen, struct arena *arena,
                      whet_error *err);

/* Whether the text has "{name}". */
bool parameter_is_mentioned(const char *text, const char *name);

/* As parameters_fill(), and appends what the text does not mention: "make (jobs = 2)". */
char *parameters_label(const char *text, const struct bench_parameter *chosen, struct arena *arena,
                       whet_error *err);
