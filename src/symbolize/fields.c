/* SPDX-License-Identifier: MIT
 * Hexadecimal fields. strtoull() would need a NUL, and is slow for 100,000 lines. */
#include "symbolize/fields.h"

/* One more than each digit's value, so that other characters are 0. */
static const uint8_t digits[256] = {
    ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
    12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
};

bool fields_take_hex(whet_bytes *line, uint64_t *value)
{
    const uint8_t *text = line->data;
    size_t size = line->size, first = size > 2 && text[0] == '0' && (text[1] | 0x20) == 'x' ? 2 : 0;
    size_t end = first;
    uint64_t number = 0, overflow = 0;
    for (; end < size && digits[text[end]]; end++) {
        overflow |= number >> 60;
        number = number << 4 | (digits[text[end]] - 1u);
    }
    size_t next = end;
    while (next < size && (text[next] == ' ' || text[next] == '\t'))
        next++;
    *line = bytes_from(*line, next);
    *value = number;
    return end > first && next > end && !overflow;
}
