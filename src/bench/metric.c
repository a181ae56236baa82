/* SPDX-License-Identifier: MIT
 * Reads criteria, and the numbers that commands print. A number that could be read in two ways is
 * refused. */
#include "bench/metric.h"

#include <ctype.h>
#include <math.h>

#include "base/setting.h"

#define DIGITS "0123456789"

bool metric_compile(const char *pattern, regex_t *out, whet_error *err)
{
    /* regcomp() would take Perl's \d for the letter. */
    for (const char *p = pattern; (p = strchr(p, '\\')) && p[1]; p += 2)
        if (p[1] == 'd')
            return error_set(err, WHET_MALFORMED, "bad pattern '%.600s': write [0-9] for \\d",
                             pattern);
    int code = regcomp(out, pattern, REG_EXTENDED);
    if (code == 0)
        return true;
    if (code == REG_ESPACE)
        return error_no_memory(err);
    char cause[128];
    regerror(code, out, cause, sizeof cause);
    return error_set(err, WHET_MALFORMED, "bad pattern '%.600s': %s", pattern, cause);
}

bool bench_parse_criterion(const char *text, struct bench_criterion *out, whet_error *err)
{
    static const char *const names[] = {
        [BENCH_WALL] = "wall-time", [BENCH_CPU] = "cpu-time", [BENCH_MEMORY] = "peak-memory"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *out = (struct bench_criterion){.metric = i};
        if (strcmp(text, names[i]) == 0)
            return true;
    }
    bool is_higher = bytes_starts_with(bytes_of(text), "higher:");
    if (!(is_higher || bytes_starts_with(bytes_of(text), "lower:")) || !strchr(text, ':')[1])
        return error_set(err, WHET_MALFORMED,
                         "%s takes wall-time, cpu-time, peak-memory, higher:REGEX or lower:REGEX, "
                         "not '%.600s'",
                         setting("the metric"), text);
    *out =
        (struct bench_criterion){.pattern = strchr(text, ':') + 1, .higher_is_better = is_higher};
    regex_t compiled;
    if (!metric_compile(out->pattern, &compiled, err))
        return false;
    regfree(&compiled);
    return true;
}

struct bench_change bench_speed(const struct bench_results *results, size_t command)
{
    struct bench_change c = results->commands[command].changes[results->judged];
    if (c.verdict == BENCH_NO_RATIO)
        return (struct bench_change){.ratio = command ? NAN : 1, .low = 0, .high = INFINITY};
    if (!results->higher_is_better)
        return (struct bench_change){c.verdict, 1 / c.ratio, 1 / c.high,
                                     c.low > 0 ? 1 / c.low : INFINITY};
    if (c.verdict == BENCH_FASTER || c.verdict == BENCH_SLOWER)
        c.verdict = c.verdict == BENCH_FASTER ? BENCH_SLOWER : BENCH_FASTER;
    return c;
}

struct span {
    const char *start, *end;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Grows a digit to all of its number, so that `[0-9]+` does not read the 5 of 12.5. A comma is
 * crossed only within `commas`. */
static struct span whole_number(const char *line, const char *digit, struct span commas)
{
    struct span n = {digit, digit};
    for (const char *p = digit - 1; n.start > line; n.start = p--) {
        bool joins = *p == '.' || (*p == ',' && p >= commas.start);
        if (!is_digit(*p) && !(joins && p > line && is_digit(p[-1]) && is_digit(p[1])))
            break;
    }
    while (is_digit(*n.end) ||
           ((*n.end == '.' || (*n.end == ',' && n.end < commas.end)) && is_digit(n.end[1])))
        n.end++;
    return n;
}

/* How many commas the number has if they all stand before groups of three digits, or else 0. */
static size_t count_groups(struct span n)
{
    size_t lead = strspn(n.start, DIGITS), groups = 0;
    const char *p = n.start + lead;
    for (; p < n.end && *p == ',' && strspn(p + 1, DIGITS) == 3; p += 4)
        groups++;
    return lead <= 3 && *n.start != '0' && !memchr(p, ',', (size_t)(n.end - p)) ? groups : 0;
}

static bool refuse(struct span n, const char *why, whet_error *err)
{
    return error_set(err, WHET_MALFORMED, "printed '%.*s', %s", (int)MIN(n.end - n.start, 200),
                     n.start, why);
}

/* As in 1:02.5, 1m2.5s, 1h2m, 1_000 and 1'000. */
static bool joins_digits(const char *line, const char *at)
{
    return at > line && *at && strchr(":mh_'", *at) && is_digit(at[-1]) && is_digit(at[1]);
}

/* The unit of time or the prefix of a unit that follows a number. Seconds scale nothing. */
static const char *scale_at(const char *text)
{
    static const char *const scales[][2] = {
        {"ns", "ns"}, {"nsec", "ns"}, {"us", "us"},   {"usec", "us"}, {"µs", "us"},
        {"μs", "us"}, {"ms", "ms"},   {"msec", "ms"}, {"m", "m"},     {"min", "m"},
        {"h", "h"},   {"k", "k"},     {"K", "k"},     {"M", "M"},     {"G", "G"},
    };
    static const char *const endings[] = {"", "s", "B", "iB", "bit", "bits", "bps", "ops"};
    text += strspn(text, " ");
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        if (!bytes_starts_with(bytes_of(text), scales[i][0]))
            continue;
        const char *rest = text + strlen(scales[i][0]);
        for (size_t j = 0; j < COUNT_OF(endings); j++)
            if (bytes_starts_with(bytes_of(rest), endings[j]) &&
                !isalnum((unsigned char)rest[strlen(endings[j])]))
                return scales[i][1];
    }
    return "";
}

static bool read_number(const char *line, struct span match, struct span group, struct printed *out,
                        whet_error *err)
{
    const char *digit = group.start + strcspn(group.start, DIGITS);
    if (digit >= group.end)
        return refuse(match, "where the pattern should have found a number", err);
    struct span n = whole_number(line, digit, group);
    struct span widest = whole_number(line, digit, (struct span){line, strchr(line, '\0')});
    if (count_groups(widest) && ((widest.start < n.start && n.start <= match.start) ||
                                 (widest.end > n.end && n.end >= match.end)))
        return refuse(widest, "of which the pattern matches only a part; add the comma to it", err);
    size_t size = (size_t)(n.end - n.start), groups = count_groups(n);
    bool has_point = memchr(n.start, '.', size);
    if (memchr(n.start, ',', size) && !(groups > 1 || (groups && has_point)))
        return refuse(n, "whose comma may be a decimal mark; have it print a plain number", err);

    if (n.start > line && n.start[-1] == '.' &&
        (n.start - 1 == line || strchr(" \t=:(-", n.start[-2])))
        n.start--;
    if (n.start > line && n.start[-1] == '-' &&
        (n.start - 1 == line || !isalnum((unsigned char)n.start[-2])))
        n.start--;
    if (*n.end == 'e' || *n.end == 'E') {
        const char *exponent = n.end + 1 + (n.end[1] == '+' || n.end[1] == '-');
        n.end = is_digit(*exponent) ? exponent + strspn(exponent, DIGITS) : n.end;
    }
    if (n.end + strcspn(n.end, DIGITS) < group.end)
        return refuse(group, "which has several numbers; put only one in the pattern's first group",
                      err);
    if ((n.start <= match.start && n.start > line && joins_digits(line, n.start - 1)) ||
        (n.end >= match.end && joins_digits(line, n.end)))
        return refuse(n, "which is only a part of a longer figure; have it print a plain number",
                      err);
    char plain[128], *to = plain, *end;
    for (const char *p = n.start; p < n.end && to < plain + sizeof plain - 1; p++)
        if (*p != ',')
            *to++ = *p;
    *to = '\0';
    *out = (struct printed){.value = strtod(plain, &end), .scale = scale_at(n.end)};
    if (*end || to == plain + sizeof plain - 1 || !isfinite(out->value))
        return refuse(n, "which is not a number", err);
    return out->value > 0 || refuse(n, "but only a number above zero can be compared", err);
}

static bool find_in_line(const regex_t *pattern, const char *line, size_t size, struct printed *out,
                         whet_error *err)
{
    struct span match = {0}, group = {0};
    for (regoff_t from = 0; (size_t)from < size;) {
        regmatch_t found[2] = {{.rm_so = from, .rm_eo = (regoff_t)size}};
        int code = regexec(pattern, line, COUNT_OF(found), found, REG_STARTEND);
        if (code == REG_ESPACE)
            return error_no_memory(err);
        if (code != 0)
            break;
        from = MAX(found[0].rm_eo, found[0].rm_so + 1);
        if (found[0].rm_so == found[0].rm_eo)
            continue;
        match = (struct span){line + found[0].rm_so, line + found[0].rm_eo};
        group = found[1].rm_so < 0 ? match
                                   : (struct span){line + found[1].rm_so, line + found[1].rm_eo};
    }
    return !match.start || read_number(line, match, group, out, err);
}

bool metric_find(const regex_t *pattern, char *text, size_t size, struct printed *out,
                 whet_error *err)
{
    *out = (struct printed){.value = NAN, .scale = ""};
    for (char *end = text + size; isnan(out->value);) {
        char *line = end;
        while (line > text && line[-1] && line[-1] != '\n' && line[-1] != '\r')
            line--;
        *end = '\0';
        if (!find_in_line(pattern, line, (size_t)(end - line), out, err))
            return false;
        if (line == text)
            break;
        end = line - 1;
    }
    return true;
}
