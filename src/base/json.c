/* SPDX-License-Identifier: MIT
 * Writes JSON's brackets, commas, keys and indentation. */
#include "base/json.h"

#include "base/escape.h"

static ALWAYS_INLINE void new_line(struct output *out, size_t indent)
{
    static const uint8_t line[64] = {'\n', [1 ... 63] = ' '};
    if (likely(indent < sizeof line && out->used <= sizeof out->buffer - sizeof line)) {
        /* A copy of fixed size needs no call. Later writes replace the spaces beyond the indent. */
        memcpy(out->buffer + out->used, line, sizeof line);
        out->used += 1 + indent;
        return;
    }
    output_text(out, "\n");
    for (size_t done = 0; done < indent; done += sizeof line - 1)
        output_bytes(out, (whet_bytes){line + 1, MIN(indent - done, sizeof line - 1)});
}

static bool has_lines(enum json_layout layout)
{
    return layout == JSON_LINES || layout == JSON_JDK_LINES;
}

static ALWAYS_INLINE void separate(struct json *j, enum json_layout layout)
{
    if (j->is_separated)
        return;
    if (j->has_values) {
        if (layout == JSON_PACKED || layout == JSON_LINES)
            output_text(j->out, ",");
        else
            output_text(j->out, ", ");
    }
    j->has_values = true;
    if (has_lines(layout) && j->depth)
        new_line(j->out, j->indent);
}

__attribute__((noinline)) static void start_value(struct json *j, const char *key)
{
    if (!key) {
        separate(j, j->style.arrays);
        return;
    }
    struct output *out = j->out;
    separate(j, j->style.objects);
    output_text(out, "\"");
    output_text(out, key);
    if (j->style.objects == JSON_PACKED)
        output_text(out, "\":");
    else
        output_text(out, "\": ");
}

/* Small enough for link-time inlining, so the value after json_key() costs no call to start. */
struct output *json_raw(struct json *j, const char *key)
{
    if (key || !j->is_separated)
        start_value(j, key);
    j->is_separated = false;
    return j->out;
}

void json_key(struct json *j, whet_bytes key)
{
    separate(j, j->style.objects);
    escape_json(j->out, key);
    if (j->style.objects == JSON_PACKED)
        output_text(j->out, ":");
    else
        output_text(j->out, ": ");
    j->is_separated = true;
}

void json_break(struct json *j, size_t indent)
{
    separate(j, JSON_PACKED);
    new_line(j->out, indent);
    j->is_separated = true;
}

void json_open(struct json *j, const char *key, char bracket)
{
    output_bytes(json_raw(j, key), (whet_bytes){(const uint8_t *)&bracket, 1});
    if (has_lines(bracket == '{' ? j->style.objects : j->style.arrays))
        j->indent += 2;
    j->depth++;
    j->has_values = false;
}

void json_close(struct json *j, char bracket)
{
    if (has_lines(bracket == '}' ? j->style.objects : j->style.arrays)) {
        j->indent -= 2;
        if (j->has_values)
            new_line(j->out, j->indent);
    }
    output_bytes(j->out, (whet_bytes){(const uint8_t *)&bracket, 1});
    j->has_values = true;
    if (--j->depth == 0 && !j->style.no_final_newline)
        output_text(j->out, "\n");
}

void json_null(struct json *j, const char *key)
{
    output_text(json_raw(j, key), "null");
}

void json_boolean(struct json *j, const char *key, bool value)
{
    output_text(json_raw(j, key), value ? "true" : "false");
}

void json_number(struct json *j, const char *key, uint64_t value)
{
    output_number(json_raw(j, key), value);
}

void json_packed_numbers(struct json *j, const char *key, const uint32_t *values, size_t count)
{
    struct output *out = json_raw(j, key);
    output_text(out, "[");
    for (size_t i = 0; i < count; i++) {
        if (i)
            output_text(out, ",");
        output_number(out, values[i]);
    }
    output_text(out, "]");
}

void json_fraction(struct json *j, const char *key, double value)
{
    output_format(json_raw(j, key), "%.6f", value);
}

void json_string(struct json *j, const char *key, whet_bytes value)
{
    escape_json(json_raw(j, key), value);
}

void json_open_string(struct json *j, const char *key)
{
    output_text(json_raw(j, key), "\"");
}

void json_close_string(struct json *j)
{
    output_text(j->out, "\"");
}

void json_text_or_null(struct json *j, const char *key, whet_bytes text)
{
    if (text.size)
        json_string(j, key, text);
    else
        json_null(j, key);
}
