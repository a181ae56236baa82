/* SPDX-License-Identifier: MIT
 * Strings, each of which starts with a byte that tells its encoding. */
#pragma once

#include "jfr/chunk.h"

enum jfr_encoding {
    JFR_NULL_STRING,
    JFR_EMPTY_STRING,
    JFR_POOLED_STRING,
    JFR_UTF8,
    JFR_UTF16, /* An integer for each of Java's chars. */
    JFR_LATIN1,
};

struct jfr_string {
    enum jfr_encoding encoding;
    uint64_t key;
    whet_bytes bytes;
};

struct jfr_string jfr_string_take(struct cursor *c);

/* As UTF-8 that lasts as long as the chunk. Its `data` is NULL for one that is null or pooled. */
whet_bytes jfr_string_decode(struct jfr_chunk *chunk, struct jfr_string string);

/* Writes up to four bytes, and returns their number. Half a surrogate pair becomes U+FFFD. */
size_t jfr_put_utf8(uint8_t *out, uint32_t code);
