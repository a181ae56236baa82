/* SPDX-License-Identifier: MIT
 * Scans count in integers scaled by a power of ten, so that 0.1 + 0.2 reaches 0.3. */
#include "bench/parameters.h"

#include <inttypes.h>

#include "base/setting.h"

#define FIXED_LIMIT INT64_C(1000000000000000000)

enum {
    MAX_DECIMALS = 18,
};

/* `digits` over ten to the power of `decimals`. */
struct fixed {
    int64_t digits;
    int decimals;
};

static bool parse_fixed(const char *text, struct fixed *out, whet_error *err)
{
    *out = (struct fixed){0};
    bool has_point = false, has_digit = false;
    const char *p = text + (*text == '-' || *text == '+');
    for (; *p; p++) {
        if (*p == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (*p < '0' || *p > '9' || out->digits >= FIXED_LIMIT / 10 ||
            out->decimals == MAX_DECIMALS)
            break;
        out->digits = out->digits * 10 + (*p - '0');
        out->decimals += has_point;
        has_digit = true;
    }
    out->digits *= *text == '-' ? -1 : 1;
    return (has_digit && !*p) ||
           error_set(err, WHET_MALFORMED,
                     "a scan takes decimal numbers of up to 18 digits, not '%.600s'", text);
}

static bool rescale(struct fixed *number, int decimals, whet_error *err)
{
    for (; number->decimals < decimals; number->decimals++) {
        if (imaxabs(number->digits) >= FIXED_LIMIT / 10)
            return error_set(err, WHET_MALFORMED, "the scan needs more than 18 digits");
        number->digits *= 10;
    }
    return true;
}

/* Shows `shown` decimals. Any others are zeros. */
static char *format_fixed(struct fixed number, int shown, struct arena *arena, whet_error *err)
{
    intmax_t size = imaxabs(number.digits), one = 1;
    for (int i = 0; i < number.decimals; i++) {
        one *= i < shown ? 10 : 1;
        size /= i < shown ? 1 : 10;
    }
    return arena_format(arena, err, "%s%jd%s%.*jd", number.digits < 0 ? "-" : "", size / one,
                        shown ? "." : "", shown, size % one);
}

bool parameter_scan(const char *name, const char *min, const char *max, const char *step,
                    struct parameter *out, struct arena *arena, whet_error *err)
{
    struct fixed at, end, by;
    if (!parse_fixed(min, &at, err) || !parse_fixed(max, &end, err) ||
        !parse_fixed(step ? step : "1", &by, err))
        return false;
    int first_decimals = at.decimals, later_decimals = MAX(at.decimals, by.decimals);
    int decimals = MAX(later_decimals, end.decimals);
    if (!step && decimals)
        return error_set(err, WHET_MALFORMED, "a scan with decimals needs %s",
                         setting("a step size"));
    if (!rescale(&at, decimals, err) || !rescale(&end, decimals, err) ||
        !rescale(&by, decimals, err))
        return false;
    if (by.digits <= 0)
        return error_set(err, WHET_MALFORMED, "%s must be above zero", setting("a step size"));
    if (at.digits > end.digits)
        return error_set(err, WHET_MALFORMED, "the scan from %s to %s is empty", min, max);
    int64_t count = (end.digits - at.digits) / by.digits + 1;
    if (count > BENCH_MAX_COMMANDS)
        return error_set(err, WHET_MALFORMED,
                         "the scan has %" PRId64 " values, but at most %d commands can be measured",
                         count, BENCH_MAX_COMMANDS);
    *out = (struct parameter){name, arena_new(arena, char *, (size_t)count, err), (size_t)count};
    for (size_t i = 0; out->values && i < out->count; i++, at.digits += by.digits)
        if (!(out->values[i] = format_fixed(at, i ? later_decimals : first_decimals, arena, err)))
            return false;
    return out->values != NULL;
}

bool parameter_list(const char *name, const char *list, struct parameter *out, struct arena *arena,
                    whet_error *err)
{
    size_t size = strlen(list) + 1;
    char *to = arena_new(arena, char, size, err);
    *out = (struct parameter){.name = name, .values = arena_new(arena, char *, size, err)};
    if (!to || !out->values)
        return false;
    out->values[out->count++] = to;
    for (const char *p = list; *p; p++) {
        if (*p == ',') {
            out->values[out->count++] = ++to;
            continue;
        }
        p += *p == '\\' && (p[1] == ',' || p[1] == '\\');
        *to++ = *p;
    }
    return true;
}

struct bench_parameter *parameters_choose(const struct parameter *all, size_t count, size_t index,
                                          struct arena *arena, whet_error *err)
{
    struct bench_parameter *chosen = arena_new(arena, struct bench_parameter, count + 1, err);
    for (size_t i = 0; chosen && i < count; index /= all[i++].count)
        chosen[i] = (struct bench_parameter){all[i].name, all[i].values[index % all[i].count]};
    return chosen;
}

static bool is_reference(const char *at, const char *name)
{
    size_t size = strlen(name);
    return *at == '{' && strncmp(at + 1, name, size) == 0 && at[size + 1] == '}';
}

bool parameter_is_mentioned(const char *text, const char *name)
{
    while (*text && !is_reference(text, name))
        text++;
    return *text;
}

char *parameters_fill(const char *text, const struct bench_parameter *chosen, struct arena *arena,
                      whet_error *err)
{
    AUTO_FREE byte_buffer filled = {0};
    while (*text) {
        const struct bench_parameter *p = chosen;
        while (p->name && !is_reference(text, p->name))
            p++;
        if (!buffer_append(&filled, p->name ? p->value : text, p->name ? strlen(p->value) : 1, err))
            return NULL;
        text += p->name ? strlen(p->name) + 2 : 1;
    }
    return arena_string(arena, (whet_bytes){filled.data, filled.count}, err);
}

char *parameters_label(const char *text, const struct bench_parameter *chosen, struct arena *arena,
                       whet_error *err)
{
    char *label = parameters_fill(text, chosen, arena, err);
    bool is_open = false;
    for (const struct bench_parameter *p = chosen; label && p->name; p++) {
        if (parameter_is_mentioned(text, p->name))
            continue;
        label = arena_format(arena, err, "%s%s%s = %s", label, is_open ? ", " : " (", p->name,
                             p->value);
        is_open = true;
    }
    return label && is_open ? arena_format(arena, err, "%s)", label) : label;
}
