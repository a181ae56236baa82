/* SPDX-License-Identifier: MIT
 * Weights are 64-bit integers. Those with fractions are kept in tenths, hundredths and so on, and
 * those of a difference in two's complement, so that every sum of them is exact. */
#pragma once

#include "base/output.h"

enum {
    WEIGHT_MAX_DECIMALS = 18,
};

/* What the integers stand for. Zeroed, they are plain whole numbers. */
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

/* A number as it was written: `digits` divided by ten `decimals` times. */
struct exact_number {
    __int128 digits;
    unsigned decimals;
};

enum number_syntax {
    NUMBER_READ,
    NUMBER_TOO_LARGE, /* For 64 bits. */
    NUMBER_MALFORMED,
};

/* Reads "12", "-4", "12.5" or "1.25e-3". Decimals beyond WEIGHT_MAX_DECIMALS are rounded, and final
 * zeros do not count as decimals. */
enum number_syntax weight_parse(whet_bytes word, struct exact_number *out);

/* Changes how many decimals the digits have, rounding if they become fewer. False on overflow. */
bool weight_rescale(__int128 *digits, unsigned from, unsigned to);
