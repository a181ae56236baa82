/* SPDX-License-Identifier: MIT
 * Names units, and reads and writes decimal numbers without floating point. */
#include "profile/weight.h"

#include "base/scan.h"

enum {
    MAX_EXPONENT = 400,
    MAX_DIGITS = 37, /* The most that always fit 127 bits. */
};

static const char *const unit_names[] = {
    [UNIT_OTHER] = "",
    [UNIT_SAMPLES] = "samples",
    [UNIT_EVENTS] = "events",
    [UNIT_NANOSECONDS] = "nanoseconds",
    [UNIT_MICROSECONDS] = "microseconds",
    [UNIT_BYTES] = "bytes",
};

struct weight_unit weight_unit_of(enum unit_kind kind)
{
    return (struct weight_unit){.kind = kind, .name = bytes_of(unit_names[kind])};
}

struct weight_unit weight_unit_named(whet_bytes name)
{
    for (enum unit_kind kind = UNIT_OTHER; kind < COUNT_OF(unit_names); kind++)
        if (bytes_is(name, unit_names[kind]))
            return weight_unit_of(kind);
    return (struct weight_unit){.kind = UNIT_OTHER, .name = name};
}

struct weight_text weight_format(struct weight_form form, uint64_t weight)
{
    struct weight_text out;
    uint64_t magnitude = weight_magnitude(form, weight), one = weight_of_one(form.decimals);
    uint64_t fraction = magnitude % one;
    struct decimal room;
    whet_bytes whole = decimal_digits(&room, magnitude / one);
    out.text[0] = '-';
    char *end = mempcpy(out.text + weight_is_negative(form, weight), whole.data, whole.size);
    if (fraction)
        *end++ = '.';
    for (; fraction; fraction %= one) {
        one /= 10;
        *end++ = (char)('0' + fraction / one);
    }
    *end = '\0';
    return out;
}

bool weight_rescale(__int128 *digits, unsigned from, unsigned to)
{
    for (; from < to; from++)
        if (__builtin_mul_overflow(*digits, 10, digits))
            return false;
    for (; from > to; from--)
        *digits = *digits / 10 + (from == to + 1 ? *digits % 10 / 5 : 0);
    return true;
}

static bool scan_sign(whet_bytes *text)
{
    return !scan_text(text, "+") && scan_text(text, "-");
}

/* The number is `*digits` times ten to the `*exponent`. */
static bool scan_digits(whet_bytes *text, __int128 *digits, int64_t *exponent)
{
    size_t seen = 0, kept = 0;
    for (bool in_fraction = false; text->size; scan_advance(text, 1)) {
        uint8_t byte = text->data[0];
        if (byte == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (!text_is_digit(byte))
            break;
        seen++;
        if (kept == MAX_DIGITS) {
            *exponent += !in_fraction;
            continue;
        }
        *digits = *digits * 10 + (byte - '0');
        *exponent -= in_fraction;
        kept += *digits != 0;
    }
    return seen > 0;
}

enum number_syntax weight_parse(whet_bytes word, struct exact_number *out)
{
    uint64_t whole;
    if (likely(text_is_decimal(word, &whole))) {
        *out = (struct exact_number){.digits = whole};
        return NUMBER_READ;
    }
    bool is_negative = scan_sign(&word);
    __int128 digits = 0;
    int64_t exponent = 0;
    if (!scan_digits(&word, &digits, &exponent))
        return NUMBER_MALFORMED;
    if (scan_text(&word, "e") || scan_text(&word, "E")) {
        int64_t sign = scan_sign(&word) ? -1 : 1;
        if (!scan_decimal(&word, &whole))
            return NUMBER_MALFORMED;
        exponent += sign * (int64_t)MIN(whole, (uint64_t)MAX_EXPONENT);
    }
    if (word.size)
        return NUMBER_MALFORMED;
    unsigned written = (unsigned)MIN(MAX(-exponent, 0), MAX_EXPONENT);
    unsigned decimals = MIN(written, (unsigned)WEIGHT_MAX_DECIMALS);
    if (!weight_rescale(&digits, written, decimals + (unsigned)MAX(exponent, 0)) ||
        digits / weight_of_one(decimals) > UINT64_MAX)
        return NUMBER_TOO_LARGE;
    for (; decimals && digits % 10 == 0; decimals--)
        digits /= 10;
    *out = (struct exact_number){.digits = is_negative ? -digits : digits, .decimals = decimals};
    return NUMBER_READ;
}
