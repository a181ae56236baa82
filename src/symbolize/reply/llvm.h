/* SPDX-License-Identifier: MIT
 * Replies as llvm-symbolizer 22 writes them, in each of its styles. */
#pragma once

#include "base/json.h"
#include "symbolize/symbolizer.h"

enum reply_style {
    STYLE_LLVM,
    STYLE_GNU,
    STYLE_JSON,
};

struct reply_format {
    enum reply_style style;
    bool addresses, functions, pretty, verbose, basenames, relative_names;
    uint64_t context_lines;
};

enum reply_kind {
    REPLY_CODE,
    REPLY_NAMED, /* The places of the symbols of one name. */
    REPLY_DATA,
    REPLY_LOCALS, /* The reply to FRAME, which is always an empty list. */
};

struct reply_frame {
    whet_frame frame;
    struct frame_details details;
};

struct reply {
    enum reply_kind kind;
    whet_bytes module, symbol;
    bool has_address;
    uint64_t address;
    const char *error; /* Only JSON shows the error, in place of the result. */
    const struct reply_frame *frames;
    size_t count;
    struct data_symbol data;
};

/* In the LLVM or GNU style. */
bool reply_write_text(struct output *out, const struct reply_format *format,
                      const struct reply *reply, whet_error *err);

bool reply_write_json(struct json *json, const struct reply_format *format,
                      const struct reply *reply, whet_error *err);

/* Shortens `path`, which belongs to `frame`, as the format asks. */
whet_bytes reply_path(const struct reply_format *format, const struct reply_frame *frame,
                      whet_bytes path);

/* Appends the numbered lines of source around a frame; none if its file cannot be read. */
bool reply_excerpt(const struct reply_format *format, const whet_frame *frame, byte_buffer *text,
                   whet_error *err);
