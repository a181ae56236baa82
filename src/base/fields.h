/* SPDX-License-Identifier: MIT
 * The lines and fields of the text files that list symbols: kallsyms and perf-PID.map. */
#pragma once

#include "base/scan.h"

/* Cuts the first line off `*rest`, which is not empty, and returns it without its LF or CRLF. */
static inline whet_bytes fields_take_line(whet_bytes *rest)
{
    const uint8_t *newline = memchr(rest->data, '\n', rest->size);
    whet_bytes line = {rest->data, newline ? (size_t)(newline - rest->data) : rest->size};
    *rest = bytes_from(*rest, line.size + 1);
    line.size -= bytes_ends_with(line, "\r");
    return line;
}

/* Cuts a hexadecimal number, with or without "0x", and the blanks after it off `*line`. False if
 * either is missing, or the number exceeds 64 bits. */
static inline bool fields_take_hex(whet_bytes *line, uint64_t *value)
{
    if (!scan_text(line, "0x"))
        scan_text(line, "0X");
    while (line->size > 1 && line->data[0] == '0' && hex_digit_values[line->data[1]])
        scan_advance(line, 1); /* scan_hex() would count leading zeros against its 16 digits. */
    if (!scan_hex(line, value) || line->size == 0 || !text_is_blank(line->data[0]))
        return false;
    *line = text_trim_start(*line);
    return true;
}
