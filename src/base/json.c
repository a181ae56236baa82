/* SPDX-License-Identifier: MIT
 * Commas, keys and indentation. */
#include "base/json.h"

#include "base/escape.h"

static void new_line(const struct json *j)
{
    output_text(j->out, "\n");
    for (size_t i = 0; i < j->depth; i++)
        output_text(j->out, "  ");
}

static void start_value(struct json *j, const char *key)
{
    if (j->has_values)
        output_text(j->out, ",");
    if (j->depth)
        new_line(j);
    j->has_values = true;
    if (key) {
        output_text(j->out, "\"");
        output_text(j->out, key);
        output_text(j->out, "\": ");
    }
}

void json_open(struct json *j, const char *key, char bracket)
{
    start_value(j, key);
    output_bytes(j->out, (whet_bytes){(const uint8_t *)&bracket, 1});
    j->depth++;
    j->has_values = false;
}

void json_close(struct json *j, char bracket)
{
    j->depth--;
    if (j->has_values)
        new_line(j);
    j->has_values = true;
    output_bytes(j->out, (whet_bytes){(const uint8_t *)&bracket, 1});
    if (!j->depth)
        new_line(j);
}

void json_number(struct json *j, const char *key, uint64_t value)
{
    start_value(j, key);
    output_number(j->out, value);
}

void json_weight(struct json *j, const char *key, struct weight_form form, uint64_t weight)
{
    start_value(j, key);
    weight_write(j->out, form, weight);
}

void json_fraction(struct json *j, const char *key, double value)
{
    start_value(j, key);
    output_format(j->out, "%.6f", value);
}

void json_string(struct json *j, const char *key, whet_bytes value)
{
    start_value(j, key);
    escape_json(j->out, value);
}

void json_boolean(struct json *j, const char *key, bool value)
{
    start_value(j, key);
    output_text(j->out, value ? "true" : "false");
}
