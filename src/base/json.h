/* SPDX-License-Identifier: MIT
 * Indented JSON, with a value to each line. */
#pragma once

#include "profile/weight.h"

/* Start it with only `out` set. A `key` is NULL for an element of an array, and for the whole. */
struct json {
    struct output *out;
    size_t depth;
    bool has_values; /* In the innermost open object or array. */
};

/* `bracket` is one of "{}[]". Closing the outermost ends the line. */
void json_open(struct json *j, const char *key, char bracket);
void json_close(struct json *j, char bracket);

void json_number(struct json *j, const char *key, uint64_t value);
void json_weight(struct json *j, const char *key, struct weight_form form, uint64_t weight);
void json_boolean(struct json *j, const char *key, bool value);
void json_fraction(struct json *j, const char *key, double value);
void json_string(struct json *j, const char *key, whet_bytes value);
