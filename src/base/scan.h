/* SPDX-License-Identifier: MIT
 * Words and numbers in a line of text. Each scan_*() takes what it finds off the front
 * of `*text`, or is false and leaves the text as it was. */
#pragma once

#include "base/bytes.h"

static inline bool text_is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static inline bool text_is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

/* One more than the value of each hexadecimal digit, and 0 for other bytes. */
extern const uint8_t hex_digit_values[256];

static inline void scan_advance(whet_bytes *text, size_t size)
{
    text->data += size;
    text->size -= size;
}

static inline whet_bytes text_trim_start(whet_bytes text)
{
    /* Padded columns are mostly spaces. */
    while (text.size >= 4 && memcmp(text.data, "    ", 4) == 0)
        scan_advance(&text, 4);
    while (text.size && text_is_blank(text.data[0]))
        scan_advance(&text, 1);
    return text;
}

static inline whet_bytes text_trim_end(whet_bytes text)
{
    while (text.size && text_is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

static inline whet_bytes text_trim(whet_bytes text)
{
    return text_trim_start(text_trim_end(text));
}

static inline bool text_cut_suffix(whet_bytes *text, const char *suffix)
{
    bool found = bytes_ends_with(*text, suffix);
    text->size -= found ? strlen(suffix) : 0;
    return found;
}

static ALWAYS_INLINE bool scan_text(whet_bytes *text, const char *expected)
{
    bool found = bytes_starts_with(*text, expected);
    if (found)
        scan_advance(text, strlen(expected));
    return found;
}

/* Takes everything up to the first `mark`, and the mark, which is not empty. */
static inline bool scan_past(whet_bytes *text, const char *mark)
{
    /* Marks are short, and memmem() would spend longer on its tables than on a line. */
    size_t last = strlen(mark) - 1;
    for (size_t at = last; at < text->size; at++) {
        const uint8_t *found = memchr(text->data + at, mark[last], text->size - at);
        if (!found)
            break;
        at = (size_t)(found - text->data);
        if (memcmp(found - last, mark, last) == 0) {
            scan_advance(text, at + 1);
            return true;
        }
    }
    return false;
}

/* What comes before the first `mark`, or all of the text if it has none. */
static inline whet_bytes text_until(whet_bytes text, const char *mark)
{
    whet_bytes rest = text;
    if (scan_past(&rest, mark))
        text.size -= rest.size + strlen(mark);
    return text;
}

/* Takes a line and its newline, and returns the line. */
static inline whet_bytes scan_line(whet_bytes *text)
{
    whet_bytes line = text_until(*text, "\n");
    *text = bytes_from(*text, line.size + 1);
    return line;
}

/* Takes the blanks before the word too. */
static inline bool scan_word(whet_bytes *text, whet_bytes *word)
{
    whet_bytes rest = text_trim_start(*text);
    *word = (whet_bytes){rest.data, 0};
    while (word->size < rest.size && !text_is_blank(rest.data[word->size]))
        word->size++;
    if (word->size == 0)
        return false;
    *text = rest;
    scan_advance(text, word->size);
    return true;
}

/* False for a number that does not fit 64 bits. */
static ALWAYS_INLINE bool scan_decimal(whet_bytes *text, uint64_t *value)
{
    size_t size = 0;
    uint64_t sum = 0;
    for (; size < text->size && text_is_digit(text->data[size]); size++)
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, text->data[size] - '0', &sum))
            return false;
    if (size == 0)
        return false;
    *value = sum;
    scan_advance(text, size);
    return true;
}

static ALWAYS_INLINE bool scan_hex(whet_bytes *text, uint64_t *value)
{
    size_t size = 0;
    uint64_t sum = 0;
    for (unsigned digit; size < text->size && (digit = hex_digit_values[text->data[size]]); size++)
        sum = sum * 16 + (digit - 1);
    if (size == 0 || size > 16)
        return false;
    *value = sum;
    scan_advance(text, size);
    return true;
}

static inline bool text_is_decimal(whet_bytes word, uint64_t *value)
{
    return scan_decimal(&word, value) && word.size == 0;
}

static inline bool text_is_hex(whet_bytes word, uint64_t *value)
{
    return scan_hex(&word, value) && word.size == 0;
}
