/* SPDX-License-Identifier: MIT
 * The JSON style. Members come in the model's order, which is that of their names. */
#include "base/escape.h"
#include "symbolize/reply/addr2line.h"
#include "symbolize/reply/llvm.h"

struct json {
    struct output *out;
    bool pretty, is_empty;
    unsigned depth;
};

static void break_line(const struct json *json)
{
    if (json->pretty)
        output_format(json->out, "\n%*s", 2 * (int)json->depth, "");
}

/* Starts a member, or with no `name` an element. */
static void start_item(struct json *json, const char *name)
{
    if (!json->is_empty)
        output_text(json->out, ",");
    json->is_empty = false;
    break_line(json);
    if (!name)
        return;
    output_text(json->out, "\"");
    output_text(json->out, name);
    output_text(json->out, json->pretty ? "\": " : "\":");
}

static void enter(struct json *json, const char *bracket)
{
    output_text(json->out, bracket);
    json->depth++;
    json->is_empty = true;
}

static void leave(struct json *json, const char *bracket)
{
    json->depth--;
    if (!json->is_empty)
        break_line(json);
    json->is_empty = false;
    output_text(json->out, bracket);
}

static void put_text(struct json *json, const char *name, whet_bytes text)
{
    start_item(json, name);
    escape_json(json->out, text);
}

static void put_number(struct json *json, const char *name, uint64_t value)
{
    start_item(json, name);
    output_number(json->out, value);
}

static void put_hex(struct json *json, const char *name, uint64_t value)
{
    start_item(json, name);
    output_text(json->out, "\"");
    addr2line_write_hex(json->out, value, 1);
    output_text(json->out, "\"");
}

static bool put_source(struct json *json, const struct reply_format *format,
                       const struct reply_frame *f, whet_error *err)
{
    CLEANUP(excerpt_close) struct excerpt excerpt = {0};
    byte_buffer text = {0};
    bool ok = excerpt_open(&excerpt, format, f, err);
    for (whet_bytes line; ok && excerpt_next(&excerpt, &line);)
        ok = buffer_append(&text, excerpt.margin, strlen(excerpt.margin), err) &&
             buffer_append(&text, line.data, line.size, err) && buffer_append(&text, "\n", 1, err);
    if (ok && text.count)
        put_text(json, "Source", (whet_bytes){text.data, text.count});
    vec_free(&text);
    return ok;
}

static bool put_frames(struct json *json, const char *name, const struct reply_format *format,
                       const struct reply *reply, whet_error *err)
{
    start_item(json, name);
    enter(json, "[");
    for (const struct reply_frame *f = reply->frames; f && f < reply->frames + reply->count; f++) {
        start_item(json, NULL);
        enter(json, "{");
        if (f->details.is_approximate) {
            start_item(json, "Approximate");
            output_text(json->out, "true");
        }
        put_number(json, "Column", f->frame.column);
        put_number(json, "Discriminator", f->frame.discriminator);
        put_text(json, "FileName", reply_path(format, f, f->frame.file));
        put_text(json, "FunctionName", f->frame.function);
        put_number(json, "Line", f->frame.line);
        if (reply->kind == REPLY_CODE && !put_source(json, format, f, err))
            return false;
        if (f->details.has_start_address)
            put_hex(json, "StartAddress", f->details.start_address);
        else
            put_text(json, "StartAddress", (whet_bytes){0});
        put_text(json, "StartFileName", reply_path(format, f, f->details.start_file));
        put_number(json, "StartLine", f->frame.start_line);
        leave(json, "}");
    }
    leave(json, "]");
    return true;
}

/* The members that come before "ModuleName". */
static bool put_result(struct json *json, const struct reply_format *format,
                       const struct reply *reply, whet_error *err)
{
    if (reply->error) {
        start_item(json, "Error");
        enter(json, "{");
        put_text(json, "Message", bytes_of(reply->error));
        leave(json, "}");
    } else if (reply->kind == REPLY_DATA) {
        start_item(json, "Data");
        enter(json, "{");
        put_text(json, "Name", reply->data.name);
        put_hex(json, "Size", reply->data.size);
        put_hex(json, "Start", reply->data.start);
        leave(json, "}");
    } else if (reply->kind != REPLY_CODE) {
        return put_frames(json, reply->kind == REPLY_NAMED ? "Loc" : "Frame", format, reply, err);
    }
    return true;
}

bool reply_write_json(struct output *out, const struct reply_format *format,
                      const struct reply *reply, unsigned depth, whet_error *err)
{
    struct json json = {out, format->pretty, .depth = depth};
    if (depth)
        break_line(&json);
    enter(&json, "{");
    if (reply->has_address)
        put_hex(&json, "Address", reply->address);
    if (!put_result(&json, format, reply, err))
        return false;
    put_text(&json, "ModuleName", reply->module);
    if (reply->symbol.size)
        put_text(&json, "SymName", reply->symbol);
    if (!reply->error && reply->kind == REPLY_CODE &&
        !put_frames(&json, "Symbol", format, reply, err))
        return false;
    leave(&json, "}");
    return true;
}
