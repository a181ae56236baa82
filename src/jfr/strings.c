/* SPDX-License-Identifier: MIT
 * Converts strings to UTF-8. ASCII is the same in every encoding, so most strings are borrowed
 * from the chunk. Conversion at most doubles the size of a string. */
#include "base/escape.h"
#include "jfr/values.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
};

struct jfr_string jfr_string_take(struct cursor *c)
{
    struct jfr_string string = {.encoding = cursor_u8(c)};
    string.bytes.data = c->pos;
    if (string.encoding == JFR_POOLED_STRING) {
        string.key = jfr_integer(c);
    } else if (string.encoding == JFR_UTF8 || string.encoding == JFR_LATIN1) {
        string.bytes = cursor_take(c, jfr_small_integer(c));
    } else if (string.encoding == JFR_UTF16) {
        size_t count = jfr_count(c);
        string.bytes.data = c->pos;
        jfr_skip_integers(c, count);
        string.bytes.size = (size_t)(c->pos - string.bytes.data);
    } else if (string.encoding > JFR_EMPTY_STRING) {
        cursor_fail(c);
    }
    return c->failed ? (struct jfr_string){0} : string;
}

static bool is_surrogate(uint32_t code, uint32_t half)
{
    return (code & ~0x3ffu) == half;
}

/* The JVM writes "modified UTF-8", in which each half of a surrogate pair takes three bytes and
 * NUL takes two. Returns either as a Java char. Any other byte is returned plus 0x10000. */
static uint32_t next_of_modified_utf8(struct cursor *c)
{
    const uint8_t *at = c->pos;
    if (cursor_left(c) >= 3 && at[0] == 0xed && at[1] >= 0xa0) {
        c->pos += 3;
        return 0xd000 | (at[1] & 0x3fu) << 6 | (at[2] & 0x3fu);
    }
    if (cursor_left(c) >= 2 && at[0] == 0xc0 && at[1] == 0x80) {
        c->pos += 2;
        return 0;
    }
    return 0x10000u + cursor_u8(c);
}

static uint32_t next_char(struct cursor *c, enum jfr_encoding encoding)
{
    if (encoding == JFR_UTF8)
        return next_of_modified_utf8(c);
    return encoding == JFR_LATIN1 ? cursor_u8(c) : (uint16_t)jfr_small_integer(c);
}

static size_t convert(struct jfr_string string, uint8_t *out)
{
    size_t size = 0;
    for (struct cursor c = jfr_cursor(string.bytes); cursor_left(&c);) {
        uint32_t code = next_char(&c, string.encoding);
        if (code > UINT16_MAX) {
            out[size++] = (uint8_t)code;
            continue;
        }
        if (is_surrogate(code, HIGH_SURROGATE)) {
            struct cursor after = c;
            uint32_t low = next_char(&after, string.encoding);
            if (is_surrogate(low, LOW_SURROGATE)) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                c = after;
            }
        }
        size += utf8_encode(out + size, code).size;
    }
    return size;
}

static bool needs_converting(struct jfr_string string)
{
    const uint8_t *bytes = string.bytes.data;
    uint8_t any = 0;
    for (size_t i = 0; i < string.bytes.size; i++)
        any |= bytes[i];
    return any >= 0x80 && (string.encoding != JFR_UTF8 || memchr(bytes, 0xed, string.bytes.size) ||
                           memchr(bytes, 0xc0, string.bytes.size));
}

whet_bytes jfr_string_decode(struct jfr_chunk *chunk, struct jfr_string string)
{
    if (string.encoding == JFR_NULL_STRING || string.encoding == JFR_POOLED_STRING)
        return (whet_bytes){0};
    if (likely(!needs_converting(string)))
        return string.bytes;
    /* Pages that hold no converted string are never touched, so they cost no memory. */
    if (!vec_reserve(&chunk->converted, 2 * chunk->bytes.count, &chunk->failure))
        return (whet_bytes){0};
    uint8_t *out = chunk->converted.data + 2 * (string.bytes.data - chunk->bytes.data);
    return (whet_bytes){out, convert(string, out)};
}
