/* SPDX-License-Identifier: MIT
 * Formats numbers and times as Java's library and the JDK's jfr tool do. */
#pragma once

#include "base/output.h"
#include "jfr/clock.h"

void java_write_integer(struct output *out, int64_t value, bool is_unsigned);

/* As Double.toString() or Float.toString(). */
void java_write_real(struct output *out, double value, bool is_float);

/* As Java's "%.Nf", which rounds the shortest decimal form of the value, with halves going up. */
void java_write_fixed(struct output *out, double value, int decimals);

/* "1.5 kB", "12 bits" or "3.0 Mbps"; or if `exact`, "1536 bytes/s". */
void java_write_amount(struct output *out, int64_t amount, bool is_bits, bool is_rate, bool exact);

/* "PT1M0.25S", as Duration.toString(). */
void java_write_iso_duration(struct output *out, jfr_nanoseconds span);

/* "12.3 ms" or "1 m 0 s". */
void java_write_duration(struct output *out, jfr_nanoseconds span);

enum java_time_style {
    JAVA_ISO,          /* "2026-01-31T12:00:00.250Z", as OffsetDateTime.toString() */
    JAVA_MILLISECONDS, /* "12:00:00.250 (2026-01-31)" */
    JAVA_NANOSECONDS,  /* "12:00:00.250000000 (2026-01-31)" */
    JAVA_SECONDS,      /* "2026-01-31 12:00:00" */
};

void java_write_time(struct output *out, jfr_nanoseconds time, int32_t zone_offset,
                     enum java_time_style style);
