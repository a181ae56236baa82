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

bool excerpt_open(struct excerpt *excerpt, const struct reply_format *format,
                  const struct reply_frame *frame, whet_error *err)
{
    *excerpt = (struct excerpt){.marked = frame->frame.line};
    char path[PATH_MAX];
    if (format->context_lines == 0 ||
        snprintf(path, sizeof path, "%.*s", BYTES(frame->frame.file)) >= PATH_MAX)
        return true;
    if (!file_map_if_present(path, &excerpt->file, err))
        return false;
    uint64_t before = format->context_lines / 2;
    uint64_t first = excerpt->marked > before ? excerpt->marked - before : 1;
    excerpt->last = first + format->context_lines - 1;
    for (uint64_t power = 1; power < excerpt->last; power *= 10)
        excerpt->width++;
    for (excerpt->rest = excerpt->file; excerpt->rest.size && excerpt->number + 1 < first;
         excerpt->number++)
        fields_take_line(&excerpt->rest);
    return true;
}

bool excerpt_next(struct excerpt *excerpt, whet_bytes *line)
{
    if (excerpt->rest.size == 0 || excerpt->number == excerpt->last)
        return false;
    *line = fields_take_line(&excerpt->rest);
    excerpt->number++;
    snprintf(excerpt->margin, sizeof excerpt->margin, "%*" PRIu64 " %c: ", excerpt->width,
             excerpt->number, excerpt->number == excerpt->marked ? '>' : ' ');
    return true;
}

void excerpt_close(struct excerpt *excerpt)
{
    file_unmap(excerpt->file);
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
static bool write_excerpt(struct output *out, const struct reply_format *format,
                          const struct reply_frame *f, whet_error *err)
{
    CLEANUP(excerpt_close) struct excerpt excerpt = {0};
    if (!excerpt_open(&excerpt, format, f, err))
        return false;
    for (whet_bytes line; excerpt_next(&excerpt, &line);) {
        output_text(out, excerpt.margin);
        for (const uint8_t *tab; line.size && (tab = memchr(line.data, '\t', line.size));) {
            size_t size = (size_t)(tab - line.data);
            addr2line_write_name(out, (whet_bytes){line.data, size});
            output_text(out, "\t");
            line = bytes_from(line, size + 1);
        }
        addr2line_write_name(out, line);
        output_text(out, "\n");
    }
    return true;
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
    return write_excerpt(out, format, f, err);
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
        addr2line_write_hex(out, reply->address, 1);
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
