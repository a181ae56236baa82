/* SPDX-License-Identifier: MIT
 * Reads bpftrace's output. Each map with stacks among its keys is an event, such as "@usecs".
 *
 * bpftrace prints each entry of a map as "@NAME[PART, PART]: VALUE". A part that is a stack is a
 * line end and then a line for each frame, so the parts after it start a line with a comma:
 *
 *     @[
 *         vfs_read+647
 *     ,
 *         main+17
 *     , server]: 30 */
#include "base/fields.h"
#include "formats/tracers/entries.h"

/* Text that was copied from a terminal includes the echo of Ctrl-C. */
static whet_bytes tidy(whet_bytes line)
{
    scan_text(&line, "\xef\xbb\xbf");
    scan_text(&line, "^C");
    return text_trim(line);
}

static bool is_name_byte(uint8_t byte)
{
    return text_is_digit(byte) || byte == '_' || ((byte | ' ') >= 'a' && (byte | ' ') <= 'z');
}

/* Takes "@NAME[". */
static bool scan_map(whet_bytes *line, whet_bytes *name)
{
    if (!bytes_starts_with(*line, "@"))
        return false;
    *name = (whet_bytes){line->data, 1};
    while (name->size < line->size && is_name_byte(line->data[name->size]))
        name->size++;
    whet_bytes rest = bytes_from(*line, name->size);
    if (!scan_text(&rest, "["))
        return false;
    *line = rest;
    return true;
}

/* Cuts "]: VALUE" off the line. A histogram's value is empty, and follows on other lines. */
static bool cut_value(whet_bytes *line, whet_bytes *value)
{
    for (size_t at = line->size; at >= strlen("]:"); at--) {
        if (line->data[at - 2] == ']' && line->data[at - 1] == ':' &&
            (at == line->size || text_is_blank(line->data[at]))) {
            *value = text_trim_start(bytes_from(*line, at));
            line->size = at - 2;
            return true;
        }
    }
    return false;
}

static bool continues_key(whet_bytes line)
{
    return bytes_starts_with(line, ",") || bytes_starts_with(line, "]:");
}

static bool is_bpftrace(whet_bytes start)
{
    bool is_open = false, has_frames = false;
    while (start.size) {
        whet_bytes line = tidy(fields_take_line(&start)), name, value;
        if (scan_map(&line, &name)) {
            is_open = line.size == 0 || bytes_ends_with(line, ",");
            has_frames = false;
        } else if (is_open && continues_key(line)) {
            if (cut_value(&line, &value) && has_frames)
                return true;
        } else {
            has_frames |= line.size > 0;
        }
    }
    return false;
}

struct reader {
    struct stack_entries entries;
    byte_buffer map; /* Empty between entries. */
};

static bool read_parts(struct reader *r, whet_bytes text, uint64_t number, whet_error *err)
{
    whet_bytes value;
    bool is_last = cut_value(&text, &value);
    for (bool has_more = true; has_more; r->entries.part += has_more) {
        whet_bytes part = text;
        has_more = scan_past(&text, ",");
        part.size -= has_more ? text.size + 1 : 0;
        if (!stack_entries_add_key(&r->entries, text_trim(part), number, err))
            return false;
    }
    if (!is_last)
        return true;
    whet_bytes map = {r->map.data, r->map.count};
    r->map.count = 0;
    return stack_entries_end(&r->entries, map, value, err);
}

static bool read_line(struct reader *r, whet_bytes line, uint64_t number, whet_error *err)
{
    whet_bytes name;
    line = tidy(line);
    if (scan_map(&line, &name)) {
        stack_entries_drop(&r->entries);
        r->map.count = 0;
        return buffer_append(&r->map, name.data, name.size, err) &&
               read_parts(r, line, number, err);
    }
    if (r->map.count == 0) {
        /* Anything else is the program's own output, unless it ends an entry. */
        if (continues_key(line) && cut_value(&line, &name))
            listing_add(&r->entries.dropped, "%llu", (unsigned long long)number);
        return true;
    }
    if (continues_key(line))
        return read_parts(r, line, number, err);
    return line.size == 0 || stack_entries_add_frame(&r->entries, line, number, err);
}

static bool read_bpftrace(struct profile *profile, struct input *in,
                          const struct load_options *options, whet_error *err)
{
    struct reader r = {.entries.has_fixed_parts = true};
    bool ok = true;
    for (whet_bytes line; ok && input_next_line(in, &line);)
        ok = read_line(&r, line, input_line_number(in), err);
    ok = ok && input_check(in, err) && stack_entries_move(&r.entries, profile, in, options, err);
    stack_entries_free(&r.entries);
    vec_free(&r.map);
    return ok;
}

const struct format bpftrace_format = {
    .name = "bpftrace",
    .printed_by = "bpftrace",
    .evidence = FORMAT_BY_LAYOUT,
    .detect = is_bpftrace,
    .read = read_bpftrace,
};
