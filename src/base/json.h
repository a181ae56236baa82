/* SPDX-License-Identifier: MIT
 * The JSON writer (RFC 8259). It streams values to an output, and adds all the punctuation.
 *
 *     struct json j = {.out = out};
 *     json_open(&j, NULL, '{');
 *     json_number(&j, "count", 3);
 *     json_close(&j, '}');
 *
 * A `key` is written without escaping, so a name from the input goes through json_key(). The key is
 * NULL for an element of an array, and for the outermost value. */
#pragma once

#include "base/output.h"

enum json_layout {
    JSON_LINES,     /* Each value has a line, indented by two spaces more than its brackets. */
    JSON_JDK_LINES, /* JSON_LINES with a space after each comma, as the JDK's jfr tool writes. */
    JSON_SPACED,    /* {"a": 1, "b": 2} */
    JSON_PACKED,    /* {"a":1,"b":2} */
};

struct json_style {
    enum json_layout objects, arrays;
    bool no_final_newline; /* By default, closing the outermost bracket ends the line. */
};

/* Set `out`, and any `style` but the default. To write part of a larger document, also set the
 * `indent` of the line that the part starts on. */
struct json {
    struct output *out;
    struct json_style style;
    size_t indent;     /* In spaces. */
    size_t depth;      /* How many objects and arrays are open. */
    bool has_values;   /* In the innermost open object or array. */
    bool is_separated; /* The comma and spaces before the next value are already written. */
};

/* `bracket` is one of "{}[]". */
void json_open(struct json *j, const char *key, char bracket);
void json_close(struct json *j, char bracket);

/* Starts the next value on a new line, `indent` spaces in, whatever the layout. */
void json_break(struct json *j, size_t indent);

/* Escapes and writes the key of the next value. Pass NULL as the `key` of that value. */
void json_key(struct json *j, whet_bytes key);

void json_null(struct json *j, const char *key);
void json_boolean(struct json *j, const char *key, bool value);
void json_number(struct json *j, const char *key, uint64_t value);
void json_fraction(struct json *j, const char *key, double value); /* With six decimals. */
void json_string(struct json *j, const char *key, whet_bytes value);
void json_text_or_null(struct json *j, const char *key, whet_bytes text); /* Null if it is empty. */

/* A whole array, in JSON_PACKED whatever the style. It is faster than a call for each number. */
void json_packed_numbers(struct json *j, const char *key, const uint32_t *values, size_t count);

/* Starts a value that the caller formats, such as a number, and returns the output for its text. */
struct output *json_raw(struct json *j, const char *key);

/* Between these calls, the caller writes text that needs no escaping to `j->out`. */
void json_open_string(struct json *j, const char *key);
void json_close_string(struct json *j);
