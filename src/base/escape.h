/* SPDX-License-Identifier: MIT
 * Writes names from the input so that they stay text, whatever bytes they hold. */
#pragma once

#include "base/memory.h"
#include "base/output.h"

/* Control characters, those that reorder text, and bytes that are not UTF-8 become \xNN. */
void escape_terminal(struct output *out, whet_bytes text);

/* How many columns escape_terminal() fills. */
size_t escape_terminal_width(whet_bytes text);

/* As escape_terminal(), but tabs and line feeds stay. */
void escape_terminal_lines(struct output *out, whet_bytes text);

/* A string with its quotes (RFC 8259). Bytes that are not UTF-8 become U+FFFD. */
void escape_json(struct output *out, whet_bytes text);

/* For XML 1.0 content or a quoted attribute. Control characters and bad UTF-8 become U+FFFD. */
void escape_xml(struct output *out, whet_bytes text);

/* The first `count` characters. A byte that is not UTF-8 is one character. */
whet_bytes utf8_prefix(whet_bytes text, size_t count);

/* Appends the text with U+FFFD in place of each byte that is not UTF-8. */
bool utf8_append_valid(byte_buffer *out, whet_bytes text, whet_error *err);

/* Encodes a code point in up to four bytes of `room`. Half a surrogate pair becomes U+FFFD. */
whet_bytes utf8_encode(uint8_t *room, uint32_t code);
