/* SPDX-License-Identifier: MIT
 * Recognizes perf script text by its first lines, since it has no signature. */
#include "base/fields.h"
#include "perf/script/reader.h"

enum {
    LINES_TO_JUDGE = 16,
    LOWEST_ADDRESS = 0x1000,
};

enum evidence {
    NO_EVIDENCE,
    WEAK_EVIDENCE, /* A table of numbers might have such a line too. */
    STRONG_EVIDENCE,
};

/* Whether the frame's address is padded to the width of perf's columns. */
static bool is_in_column(whet_bytes line, whet_bytes frame)
{
    whet_bytes earlier = text_trim_end((whet_bytes){line.data, (size_t)(frame.data - line.data)});
    whet_bytes address;
    scan_word(&frame, &address);
    return (size_t)(frame.data - line.data) - earlier.size >= SCRIPT_COLUMN_WIDTH;
}

/* Folded stacks can imitate any field, but they end in a count and mostly have semicolons. */
static enum evidence judge_line(whet_bytes line)
{
    const uint8_t *semicolon = memchr(line.data, ';', line.size);
    whet_bytes start = {line.data, semicolon ? (size_t)(semicolon - line.data) : line.size};
    struct stream_record record;
    if (script_find_branches(start) < start.size ||
        script_parse_record(start, &record) == SCRIPT_RECORD)
        return STRONG_EVIDENCE;
    struct script_header header = script_parse_header(start);
    if (header.has_time && (header.tid != STREAM_NOBODY || header.event.size || header.frame.size))
        return STRONG_EVIDENCE;
    struct script_frame frame;
    uint64_t number;
    if (!header.frame.size || !script_parse_frame(header.frame, &frame))
        return NO_EVIDENCE;
    if (header.event.size && text_is_digit(header.event.data[0]))
        return NO_EVIDENCE; /* A numbered row. */
    bool is_indented = text_is_blank(line.data[0]), has_column = is_in_column(line, header.frame);
    if (bytes_starts_with(frame.module, "/") || bytes_starts_with(frame.module, "["))
        return is_indented || has_column ? STRONG_EVIDENCE : NO_EVIDENCE;
    if (frame.has_module && is_indented)
        return WEAK_EVIDENCE;
    whet_bytes symbol = frame.symbol;
    if (semicolon || !has_column || scan_decimal(&symbol, &number))
        return NO_EVIDENCE;
    if (line.data[0] == '\t' && header.frame.data == text_trim_start(line).data)
        return STRONG_EVIDENCE;
    /* Beside an IP, perf pads a thread's name on the left. */
    bool is_padded = header.comm.data + header.comm.size == line.data + SCRIPT_COLUMN_WIDTH;
    return !header.comm.size || is_padded ? WEAK_EVIDENCE : NO_EVIDENCE;
}

bool perf_is_script(whet_bytes start)
{
    scan_text(&start, "\xef\xbb\xbf");
    int judged = 0, weak = 0;
    bool has_address = false; /* `perf script -F ip` prints only addresses. */
    while (start.size && judged < LINES_TO_JUDGE) {
        whet_bytes line = fields_take_line(&start), source = script_before_later_fields(line);
        if (text_trim(line).size == 0 || line.data[0] == '#' || line.data[0] == '|')
            continue;
        enum evidence evidence = judge_line(line);
        if (evidence == STRONG_EVIDENCE)
            return true;
        uint64_t address;
        if (text_is_hex(text_trim(line), &address)) {
            has_address |= line.data[0] == ' ' && address >= LOWEST_ADDRESS;
        } else if (evidence || !weak ||
                   !(script_is_dump(line) ||
                     script_parse_source(source, &(struct script_frame){0}))) {
            judged++;
            weak += evidence == WEAK_EVIDENCE;
        }
    }
    return judged ? 2 * weak >= judged : has_address;
}
