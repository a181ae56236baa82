/* SPDX-License-Identifier: MIT
 * Replies in llvm-symbolizer's JSON style. LLVM sorts an object's members by name. */
#include "symbolize/reply/llvm.h"

static void write_hex(struct json *json, const char *key, uint64_t value)
{
    json_open_string(json, key);
    output_hex(json->out, value, 1);
    json_close_string(json);
}

static bool write_frames(struct json *json, const char *key, const struct reply_format *format,
                         const struct reply *reply, whet_error *err)
{
    json_open(json, key, '[');
    for (const struct reply_frame *f = reply->frames; f && f < reply->frames + reply->count; f++) {
        json_open(json, NULL, '{');
        if (f->details.is_approximate)
            json_boolean(json, "Approximate", true);
        json_number(json, "Column", f->frame.column);
        json_number(json, "Discriminator", f->frame.discriminator);
        json_string(json, "FileName", reply_path(format, f, f->frame.file));
        json_string(json, "FunctionName", f->frame.function);
        json_number(json, "Line", f->frame.line);
        AUTO_FREE byte_buffer excerpt = {0};
        if (reply->kind == REPLY_CODE && !reply_excerpt(format, &f->frame, &excerpt, err))
            return false;
        if (excerpt.count)
            json_string(json, "Source", (whet_bytes){excerpt.data, excerpt.count});
        if (f->details.has_start_address)
            write_hex(json, "StartAddress", f->details.start_address);
        else
            json_string(json, "StartAddress", (whet_bytes){0});
        json_string(json, "StartFileName", reply_path(format, f, f->details.start_file));
        json_number(json, "StartLine", f->frame.start_line);
        json_close(json, '}');
    }
    json_close(json, ']');
    return true;
}

/* Writes the results whose keys sort before "ModuleName": all but "Symbol". */
static bool write_result(struct json *json, const struct reply_format *format,
                         const struct reply *reply, whet_error *err)
{
    if (reply->error) {
        json_open(json, "Error", '{');
        json_string(json, "Message", bytes_of(reply->error));
        json_close(json, '}');
    } else if (reply->kind == REPLY_DATA) {
        json_open(json, "Data", '{');
        json_string(json, "Name", reply->data.name);
        write_hex(json, "Size", reply->data.size);
        write_hex(json, "Start", reply->data.start);
        json_close(json, '}');
    } else if (reply->kind != REPLY_CODE) {
        return write_frames(json, reply->kind == REPLY_NAMED ? "Loc" : "Frame", format, reply, err);
    }
    return true;
}

bool reply_write_json(struct json *json, const struct reply_format *format,
                      const struct reply *reply, whet_error *err)
{
    json_open(json, NULL, '{');
    if (reply->has_address)
        write_hex(json, "Address", reply->address);
    if (!write_result(json, format, reply, err))
        return false;
    json_string(json, "ModuleName", reply->module);
    if (reply->symbol.size)
        json_string(json, "SymName", reply->symbol);
    if (!reply->error && reply->kind == REPLY_CODE &&
        !write_frames(json, "Symbol", format, reply, err))
        return false;
    json_close(json, '}');
    return true;
}
