/* SPDX-License-Identifier: MIT
 * Hexadecimal fields. strtoull() would need a NUL, and is slow for 100,000 lines. */
#include "base/fields.h"

#include "base/scan.h"

bool fields_take_hex(whet_bytes *line, uint64_t *value)
{
    const uint8_t *text = line->data;
    size_t size = line->size, first = size > 2 && text[0] == '0' && (text[1] | 0x20) == 'x' ? 2 : 0;
    size_t end = first;
    uint64_t number = 0, overflow = 0;
    for (; end < size && hex_digit_values[text[end]]; end++) {
        overflow |= number >> 60;
        number = number << 4 | (hex_digit_values[text[end]] - 1u);
    }
    size_t next = end;
    while (next < size && (text[next] == ' ' || text[next] == '\t'))
        next++;
    *line = bytes_from(*line, next);
    *value = number;
    return end > first && next > end && !overflow;
}
