/* SPDX-License-Identifier: MIT
 * Strings in a chunk. The first byte of each tells its encoding. */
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

/* The text as UTF-8, valid as long as the chunk. `data` is NULL for a null or pooled string. */
whet_bytes jfr_string_decode(struct jfr_chunk *chunk, struct jfr_string string);

/* Encodes a code point in up to four bytes of `room`. Half a surrogate pair becomes U+FFFD. */
whet_bytes jfr_encode_utf8(uint8_t *room, uint32_t code);
