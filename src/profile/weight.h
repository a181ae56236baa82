/* SPDX-License-Identifier: MIT
 * Weights and their units. A weight is a 64-bit integer, so that every sum is exact. Weights with
 * fractions are kept in tenths, hundredths and so on, and negative weights in two's complement. */
#pragma once

#include "base/output.h"

enum {
    WEIGHT_MAX_DECIMALS = 18,
};

enum unit_kind {
    UNIT_OTHER,   /* Only the input knows what its name for the unit means. */
    UNIT_SAMPLES, /* Each sample weighs 1. */
    UNIT_EVENTS,  /* Occurrences of the event, of which a sample may stand for many. */
    UNIT_NANOSECONDS,
    UNIT_MICROSECONDS,
    UNIT_BYTES,
};

struct weight_unit {
    enum unit_kind kind;
    whet_bytes name; /* "nanoseconds". It is for printing, and tells units of UNIT_OTHER apart. */
};

struct weight_unit weight_unit_of(enum unit_kind kind);

/* For a format that spells its units out. The result may borrow `name`. */
struct weight_unit weight_unit_named(whet_bytes name);

static inline bool weight_units_equal(struct weight_unit a, struct weight_unit b)
{
    return a.kind == b.kind && (a.kind != UNIT_OTHER || bytes_equal(a.name, b.name));
}

/* How to interpret the integers. Zeroed, they are unsigned whole numbers. */
struct weight_form {
    uint8_t decimals; /* With 2, the integer 1250 is 12.5. */
    bool is_signed;
};

/* The integer that stands for 1. */
static inline uint64_t weight_of_one(unsigned decimals)
{
    uint64_t one = 1;
    while (decimals-- > 0)
        one *= 10;
    return one;
}

static inline bool weight_is_negative(struct weight_form form, uint64_t weight)
{
    return form.is_signed && weight > INT64_MAX;
}

static inline uint64_t weight_magnitude(struct weight_form form, uint64_t weight)
{
    return weight_is_negative(form, weight) ? -weight : weight;
}

static inline double weight_value(struct weight_form form, uint64_t weight)
{
    double value = (double)weight_magnitude(form, weight) / (double)weight_of_one(form.decimals);
    return weight_is_negative(form, weight) ? -value : value;
}

struct weight_text {
    char text[sizeof "-0.18446744073709551615"];
};

/* "1250", "12.5" or "-4": exact, and fit for JSON. */
struct weight_text weight_format(struct weight_form form, uint64_t weight);

static inline void weight_write(struct output *out, struct weight_form form, uint64_t weight)
{
    if (form.decimals || form.is_signed)
        output_text(out, weight_format(form, weight).text);
    else
        output_number(out, weight);
}

/* The number `digits` / 10^`decimals`. */
struct exact_number {
    __int128 digits;
    unsigned decimals;
};

enum number_syntax {
    NUMBER_READ,
    NUMBER_TOO_LARGE, /* The whole part does not fit 64 bits. */
    NUMBER_MALFORMED,
};

/* Reads "12", "-4", "12.5" or "1.25e-3". Decimals beyond WEIGHT_MAX_DECIMALS are rounded, and final
 * zeros do not count as decimals. */
enum number_syntax weight_parse(whet_bytes word, struct exact_number *out);

/* Changes how many decimals the digits have, rounding if they become fewer. False on overflow. */
bool weight_rescale(__int128 *digits, unsigned from, unsigned to);
