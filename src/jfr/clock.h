/* SPDX-License-Identifier: MIT
 * Converts ticks and other units of time to nanoseconds, rounding as the JDK does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define JFR_SECOND INT64_C(1000000000)

/* Wide enough for any 64-bit number of seconds. */
typedef __int128 jfr_nanoseconds;

/* In any unit, a stored INT64_MIN means "no time", and a span of INT64_MAX means "forever". */
#define JFR_NO_TIME ((jfr_nanoseconds)INT64_MIN * JFR_SECOND)
#define JFR_FOREVER ((jfr_nanoseconds)INT64_MAX * JFR_SECOND + (JFR_SECOND - 1))

struct jfr_clock {
    int64_t start; /* In nanoseconds since 1970. */
    int64_t start_ticks;
    double ticks_per_nanosecond;
};

enum jfr_unit {
    JFR_NOT_TIME,
    JFR_TICKS,
    JFR_NANOSECONDS,
    JFR_MICROSECONDS,
    JFR_MILLISECONDS,
    JFR_SECONDS,
    JFR_AT_TICKS, /* JFR_AT_* are points in time. The other units are spans of time. */
    JFR_AT_MILLISECONDS,
};

static inline bool jfr_unit_is_point(enum jfr_unit unit)
{
    return unit >= JFR_AT_TICKS;
}

static inline int64_t jfr_saturate(jfr_nanoseconds time)
{
    return time < INT64_MIN ? INT64_MIN : time > INT64_MAX ? INT64_MAX : (int64_t)time;
}

/* Converts as Java's cast to long does, except that NaN becomes INT64_MIN. */
static inline int64_t jfr_truncate(double value)
{
    return value >= 0x1p63 ? INT64_MAX : value > -0x1p63 ? (int64_t)value : INT64_MIN;
}

static inline int64_t jfr_span_of_ticks(const struct jfr_clock *clock, int64_t ticks)
{
    return jfr_truncate((double)ticks / clock->ticks_per_nanosecond);
}

static inline int64_t jfr_time_of_ticks(const struct jfr_clock *clock, int64_t ticks)
{
    int64_t since = (int64_t)((uint64_t)ticks - (uint64_t)clock->start_ticks);
    return (int64_t)((uint64_t)clock->start + (uint64_t)jfr_span_of_ticks(clock, since));
}

static inline jfr_nanoseconds jfr_convert_time(const struct jfr_clock *clock, enum jfr_unit unit,
                                               int64_t value)
{
    static const int32_t scales[] = {[JFR_NANOSECONDS] = 1,
                                     [JFR_MICROSECONDS] = 1000,
                                     [JFR_MILLISECONDS] = 1000000,
                                     [JFR_SECONDS] = JFR_SECOND,
                                     [JFR_AT_MILLISECONDS] = 1000000};
    if (value == INT64_MIN)
        return JFR_NO_TIME;
    if (value == INT64_MAX && !jfr_unit_is_point(unit))
        return JFR_FOREVER;
    if (unit == JFR_TICKS)
        return jfr_span_of_ticks(clock, value);
    return unit == JFR_AT_TICKS ? jfr_time_of_ticks(clock, value)
                                : (jfr_nanoseconds)value * scales[unit];
}
