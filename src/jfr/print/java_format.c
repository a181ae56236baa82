/* SPDX-License-Identifier: MIT
 * Java's formats for numbers and times. Times avoid the slow printf(), as every event has one. */
#include "jfr/print/java_format.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#define MINUTE INT64_C(60000000000)
#define HOUR INT64_C(3600000000000)
#define DAY INT64_C(86400000000000)

static void write_padded(struct output *out, const char *before, uint64_t value, size_t width)
{
    struct decimal room;
    whet_bytes digits = decimal_digits(&room, value);
    output_text(out, before);
    output_bytes(out, (whet_bytes){(const uint8_t *)"000000000", width - MIN(width, digits.size)});
    output_bytes(out, digits);
}

void java_write_integer(struct output *out, int64_t value, bool is_unsigned)
{
    bool is_negative = value < 0 && !is_unsigned;
    write_padded(out, is_negative ? "-" : "", is_negative ? -(uint64_t)value : (uint64_t)value, 1);
}

/* 0.DIGITS times ten to the power of `point`. */
struct digits {
    char text[32];
    int count, point;
};

static struct digits shortest_digits(double value, bool is_float)
{
    struct digits d = {0};
    for (d.count = 2;; d.count++) {
        snprintf(d.text, sizeof d.text, "%.*e", d.count - 1, value);
        if (d.count == 17 || (is_float ? strtof(d.text, NULL) : strtod(d.text, NULL)) == value)
            break;
    }
    d.point = (int)strtol(d.text + d.count + 2, NULL, 10) + 1;
    memmove(d.text + 1, d.text + 2, (size_t)d.count);
    while (d.count > 1 && d.text[d.count - 1] == '0')
        d.count--;
    return d;
}

static void write_digits(struct output *out, const struct digits *d, int point, int decimals)
{
    for (int i = MIN(0, point - 1); i < point + decimals; i++) {
        output_text(out, i == point ? "." : "");
        output_bytes(
            out, (whet_bytes){(const uint8_t *)(i >= 0 && i < d->count ? d->text + i : "0"), 1});
    }
}

/* Writes any minus sign, and then "NaN" or "Infinity". Returns whether digits must follow. */
static bool write_sign(struct output *out, double value)
{
    output_text(out, signbit(value) && !isnan(value) ? "-" : "");
    output_text(out, isnan(value) ? "NaN" : isinf(value) ? "Infinity" : "");
    return isfinite(value);
}

void java_write_real(struct output *out, double value, bool is_float)
{
    if (!write_sign(out, value))
        return;
    struct digits d = shortest_digits(fabs(value), is_float);
    bool is_plain = d.point >= -2 && d.point <= 7;
    int point = is_plain ? d.point : 1;
    write_digits(out, &d, point, MAX(d.count - point, 1));
    if (!is_plain)
        output_format(out, "E%d", d.point - 1);
}

void java_write_fixed(struct output *out, double value, int decimals)
{
    if (!write_sign(out, value))
        return;
    struct digits d = shortest_digits(fabs(value), false);
    int kept = d.point + decimals;
    if (kept >= 0 && kept < d.count && d.text[kept] >= '5') {
        while (kept > 0 && d.text[kept - 1] == '9')
            kept--;
        if (kept == 0) {
            d = (struct digits){.text = "0", .point = d.point + 1};
            kept = 1;
        }
        d.text[kept - 1]++;
        d.count = kept;
    }
    write_digits(out, &d, d.point, decimals);
}

void java_write_amount(struct output *out, int64_t amount, bool is_bits, bool is_rate, bool exact)
{
    if (exact) {
        java_write_integer(out, amount, false);
        output_format(out, " %s%s%s", is_bits ? "bit" : "byte", amount > 1 ? "s" : "",
                      is_rate ? "/s" : "");
    } else if (amount > -1024 && amount < 1024) {
        java_write_integer(out, amount, false);
        output_text(out, is_bits ? (is_rate ? " bps" : " bit") : (is_rate ? " byte/s" : " byte"));
        output_text(out, is_rate || amount == 1 || amount == -1 ? "" : "s");
    } else if (amount == INT64_MIN) {
        output_text(out, "N/A");
    } else {
        int power = MAX((int)(log(fabs((double)amount)) / log(1024)), 1);
        java_write_fixed(out, (double)amount / pow(1024, power), 1);
        output_format(out, " %c%s", "kMGTPE"[power - 1],
                      is_bits ? (is_rate ? "bps" : "bit") : (is_rate ? "B/s" : "B"));
    }
}

/* Writes the decimals of a second, dropping trailing zeros in groups of `step`. */
static void write_fraction(struct output *out, uint64_t nanoseconds, unsigned step)
{
    size_t width = 9;
    for (uint64_t scale = step == 3 ? 1000 : 10; width && nanoseconds % scale == 0; width -= step)
        nanoseconds /= scale;
    if (width)
        write_padded(out, ".", nanoseconds, width);
}

void java_write_iso_duration(struct output *out, jfr_nanoseconds span)
{
    const char *sign = span < 0 ? "-" : "";
    span = span < 0 ? -span : span;
    uint64_t hours = (uint64_t)(span / HOUR), rest = (uint64_t)(span % HOUR);
    output_text(out, "PT");
    if (hours) {
        write_padded(out, sign, hours, 1);
        output_text(out, "H");
    }
    if (rest >= MINUTE) {
        write_padded(out, sign, rest / MINUTE, 1);
        output_text(out, "M");
    }
    if (rest % MINUTE == 0 && span)
        return;
    write_padded(out, sign, rest % MINUTE / JFR_SECOND, 1);
    write_fraction(out, rest % JFR_SECOND, 1);
    output_text(out, "S");
}

/* A span is rounded to its third digit below a minute, and otherwise to its second largest unit. */
static int64_t precision_of(jfr_nanoseconds span)
{
    if (span >= MINUTE)
        return span < HOUR ? JFR_SECOND : span < DAY ? MINUTE : HOUR;
    int64_t step = 1;
    while (span / 1000 >= step)
        step *= 10;
    return step;
}

void java_write_duration(struct output *out, jfr_nanoseconds span)
{
    output_text(out, span < 0 ? "-" : "");
    span = span < 0 ? -span : span;
    int64_t step = precision_of(span);
    span = (span + step / 2) / step * step;
    step = precision_of(span);
    uint64_t steps = (uint64_t)(span / step);
    if (span >= MINUTE) {
        uint64_t in_larger = step == HOUR ? 24 : 60;
        const char *units = step == HOUR ? "dh" : step == MINUTE ? "hm" : "ms";
        output_format(out, "%llu %c %u %c", (unsigned long long)(steps / in_larger), units[0],
                      (unsigned)(steps % in_larger), units[1]);
        return;
    }
    uint64_t unit = span < JFR_SECOND ? 1000000 : JFR_SECOND, in_unit = unit / (uint64_t)step;
    size_t decimals = 0;
    for (uint64_t rest = in_unit; rest > 1; rest /= 10)
        decimals++;
    output_number(out, steps / in_unit);
    if (span && decimals)
        write_padded(out, ".", steps % in_unit, decimals);
    output_text(out, span && span < JFR_SECOND ? " ms" : " s");
}

static void write_date(struct output *out, const struct tm *t)
{
    int64_t year = t->tm_year + INT64_C(1900);
    write_padded(out, year < 0 ? "-" : year > 9999 ? "+" : "", (uint64_t)llabs(year), 4);
    write_padded(out, "-", (uint64_t)t->tm_mon + 1, 2);
    write_padded(out, "-", (uint64_t)t->tm_mday, 2);
}

static void write_clock(struct output *out, const char *before, uint64_t seconds, bool in_full)
{
    write_padded(out, before, seconds / 3600, 2);
    write_padded(out, ":", seconds / 60 % 60, 2);
    if (in_full || seconds % 60)
        write_padded(out, ":", seconds % 60, 2);
}

void java_write_time(struct output *out, jfr_nanoseconds time, int32_t zone_offset,
                     enum java_time_style style)
{
    if (time == JFR_NO_TIME) {
        output_text(out, style == JAVA_ISO ? "-999999999-01-01T00:00+18:00" : "N/A");
        return;
    }
    time_t whole = (time_t)(time / JFR_SECOND) - (time < 0 && time % JFR_SECOND);
    uint64_t fraction = (uint64_t)(time - (jfr_nanoseconds)whole * JFR_SECOND);
    struct tm t = {0};
    whole += zone_offset;
    gmtime_r(&whole, &t);
    uint64_t seconds = (uint64_t)t.tm_hour * 3600 + (uint64_t)t.tm_min * 60 + (uint64_t)t.tm_sec;
    if (style == JAVA_SECONDS) {
        write_date(out, &t);
        write_clock(out, " ", seconds, true);
    } else if (style == JAVA_ISO) {
        write_date(out, &t);
        write_clock(out, "T", seconds, fraction);
        write_fraction(out, fraction, 3);
        if (zone_offset)
            write_clock(out, zone_offset < 0 ? "-" : "+", (uint64_t)abs(zone_offset), false);
        else
            output_text(out, "Z");
    } else {
        bool exact = style == JAVA_NANOSECONDS;
        write_clock(out, "", seconds, true);
        write_padded(out, ".", exact ? fraction : fraction / 1000000, exact ? 9 : 3);
        output_text(out, " (");
        write_date(out, &t);
        output_text(out, ")");
    }
}
