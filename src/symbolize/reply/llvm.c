/* SPDX-License-Identifier: MIT
 * The two styles of text, and excerpts of source. */
#include "symbolize/reply/llvm.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/fields.h"
#include "base/file.h"
#include "symbolize/reply/addr2line.h"

whet_bytes reply_path(const struct reply_format *format, const struct reply_frame *frame,
                      whet_bytes path)
{
    if (format->basenames)
        return bytes_basename(path);
    whet_bytes folder = frame->details.comp_dir;
    folder.size -= bytes_ends_with(folder, "/");
    whet_bytes rest = bytes_from(path, folder.size);
    bool is_inside = folder.size && bytes_starts_with(rest, "/") &&
                     bytes_equal((whet_bytes){path.data, folder.size}, folder);
    return format->relative_names && is_inside ? bytes_from(rest, 1) : path;
}

bool reply_excerpt(const struct reply_format *format, const whet_frame *frame, byte_buffer *text,
                   whet_error *err)
{
    char path[PATH_MAX], margin[32];
    if (format->context_lines == 0 ||
        snprintf(path, sizeof path, "%.*s", BYTES(frame->file)) >= PATH_MAX)
        return true;
    whet_bytes file;
    if (!file_map_if_present(path, &file, err))
        return false;
    uint64_t before = format->context_lines / 2;
    uint64_t first = frame->line > before ? frame->line - before : 1;
    uint64_t last = first + format->context_lines - 1;
    int width = 0;
    for (uint64_t power = 1; power < last; power *= 10)
        width++;
    bool ok = true;
    whet_bytes rest = file;
    for (uint64_t number = 1; ok && rest.size && number <= last; number++) {
        whet_bytes line = fields_take_line(&rest);
        if (number < first)
            continue;
        snprintf(margin, sizeof margin, "%*" PRIu64 " %c: ", MIN(width, 20), number,
                 number == frame->line ? '>' : ' ');
        ok = buffer_append(text, margin, strlen(margin), err) &&
             buffer_append(text, line.data, line.size, err) && buffer_append(text, "\n", 1, err);
    }
    file_unmap(file);
    return ok;
}

static void write_known(struct output *out, whet_bytes name)
{
    addr2line_write_name(out, name.size ? name : bytes_of("??"));
}

static void write_verbose(struct output *out, const struct reply_format *format,
                          const struct reply_frame *f)
{
    output_text(out, "  Filename: ");
    write_known(out, reply_path(format, f, f->frame.file));
    if (f->frame.start_line) {
        output_text(out, "\n  Function start filename: ");
        addr2line_write_name(out, reply_path(format, f, f->details.start_file));
        output_format(out, "\n  Function start line: %u", f->frame.start_line);
    }
    if (f->details.has_start_address && format->style == STYLE_LLVM)
        output_format(out, "\n  Function start address: 0x%" PRIx64, f->details.start_address);
    output_format(out, "\n  Line: %u\n  Column: %u\n", f->frame.line, f->frame.column);
    if (f->frame.discriminator)
        output_format(out, "  Discriminator: %u\n", f->frame.discriminator);
    if (f->details.is_approximate)
        output_text(out, "  Approximate: true\n");
}

/* Source is shown as it is, tabs and all, apart from other control bytes. */
static void write_excerpt(struct output *out, const byte_buffer *text)
{
    for (size_t start = 0, i = 0; i < text->count; i++) {
        if (text->data[i] != '\t' && text->data[i] != '\n')
            continue;
        addr2line_write_name(out, (whet_bytes){text->data + start, i - start});
        output_bytes(out, (whet_bytes){text->data + i, 1});
        start = i + 1;
    }
}

static bool write_frame(struct output *out, const struct reply_format *format,
                        const struct reply_frame *f, bool is_caller, whet_error *err)
{
    if (format->functions) {
        if (format->pretty && is_caller)
            output_text(out, " (inlined by) ");
        write_known(out, f->frame.function);
        output_text(out, format->pretty ? " at " : "\n");
    }
    if (format->verbose) {
        write_verbose(out, format, f);
        return true;
    }
    write_known(out, reply_path(format, f, f->frame.file));
    output_text(out, ":");
    output_number(out, f->frame.line);
    if (format->style == STYLE_LLVM) {
        output_text(out, ":");
        output_number(out, f->frame.column);
    }
    if (f->details.is_approximate)
        output_text(out, " (approximate)");
    if (format->style == STYLE_GNU && f->frame.discriminator)
        output_format(out, " (discriminator %u)", f->frame.discriminator);
    output_text(out, "\n");
    AUTO_FREE byte_buffer excerpt = {0};
    if (!reply_excerpt(format, &f->frame, &excerpt, err))
        return false;
    write_excerpt(out, &excerpt);
    return true;
}

static void write_data(struct output *out, const struct data_symbol *data)
{
    write_known(out, data->name);
    output_format(out, "\n%" PRIu64 " %" PRIu64 "\n", data->start, data->size);
    write_known(out, data->file);
    if (data->file.size)
        output_format(out, ":%u\n", data->line);
    else
        output_text(out, ":?\n");
}

bool reply_write_text(struct output *out, const struct reply_format *format,
                      const struct reply *reply, whet_error *err)
{
    if (format->addresses && reply->has_address) {
        output_hex(out, reply->address, 1);
        output_text(out, format->pretty ? ": " : "\n");
    }
    if (reply->kind == REPLY_DATA)
        write_data(out, &reply->data);
    else if (reply->kind == REPLY_LOCALS)
        output_text(out, "??\n");
    else if (reply->count == 0 && !write_frame(out, format, &(struct reply_frame){0}, false, err))
        return false;
    for (size_t i = 0; i < reply->count; i++)
        if (!write_frame(out, format, &reply->frames[i], i > 0 && reply->kind == REPLY_CODE, err))
            return false;
    if (format->style == STYLE_LLVM)
        output_text(out, "\n");
    return true;
}
