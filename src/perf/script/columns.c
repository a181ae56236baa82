/* SPDX-License-Identifier: MIT
 * Tells the fields after a sample's event apart by their shapes. Even the IP and the physical
 * address differ: both are padded alike, but perf puts a further blank before the IP. */
#include "perf/script/line.h"

enum {
    LONGEST_REGISTER = 8, /* A register's name and its colon. */
    BPF_INDENT = 18,
};

static bool is_page_size(whet_bytes word)
{
    uint64_t size;
    return bytes_is(word, "N/A") || (scan_decimal(&word, &size) && word.size == 1 && word.data[0] &&
                                     strchr("KMG", word.data[0]));
}

/* A cgroup is a path or "unknown". A word like "/app.js:12" ends the name of generated code. */
static bool is_cgroup(whet_bytes word)
{
    whet_bytes path = word;
    while (path.size && text_is_digit(path.data[path.size - 1]))
        path.size--;
    return (bytes_starts_with(word, "/") && !bytes_ends_with(path, ":")) ||
           bytes_is(word, "unknown");
}

/* Whether the text has no more than the last fields: page sizes, a cgroup and the IPC. */
static bool has_only_last_fields(whet_bytes text)
{
    for (whet_bytes word; scan_word(&text, &word);)
        if (!is_page_size(word) && !is_cgroup(word))
            return bytes_is(word, "IPC:");
    return true;
}

static bool is_register(whet_bytes word)
{
    const uint8_t *colon = memchr(word.data, ':', MIN(word.size, (size_t)LONGEST_REGISTER));
    if (!colon)
        return false;
    whet_bytes value = bytes_from(word, (size_t)(colon - word.data));
    return bytes_starts_with(word, "ABI:") ? value.size == 2 : bytes_starts_with(value, ":0x");
}

/* `-F +brstacksym` ends each branch with flags such as "/P/-/-/". */
static bool has_branch_flags(whet_bytes text)
{
    return scan_past(&text, "/-/-/") || scan_past(&text, "/X/-/") || scan_past(&text, "/X/A/");
}

/* `from` starts with the blanks before the word, and `rest` follows the word. */
static bool starts_later_fields(whet_bytes from, whet_bytes word, whet_bytes rest)
{
    size_t width = from.size - rest.size;
    uint64_t address;
    if (width == SCRIPT_COLUMN_WIDTH && text_is_hex(word, &address))
        return has_only_last_fields(rest);
    return bytes_starts_with(from, "\t\t") || bytes_is(word, "ilen:") || bytes_is(word, "insn:") ||
           bytes_is(word, "IPC:") || bytes_is(word, "=>") || is_register(word) ||
           ((is_page_size(word) || is_cgroup(word)) && has_only_last_fields(rest));
}

/* The branches of `-F +brstacksym` follow a frame with no blank between. Only a module or an offset
 * shows where the frame's symbol ends, and without either the symbol is left out. */
static COLD whet_bytes before_named_branches(whet_bytes frame)
{
    whet_bytes rest = frame, address;
    if (scan_past(&rest, " (/") || scan_past(&rest, " ([")) {
        for (size_t depth = 1; rest.size && depth; scan_advance(&rest, 1))
            depth = depth + (rest.data[0] == '(') - (rest.data[0] == ')');
        return (whet_bytes){frame.data, frame.size - rest.size};
    }
    const uint8_t *slash = memchr(frame.data, '/', frame.size);
    whet_bytes joined = {frame.data, slash ? (size_t)(slash - frame.data) : 0};
    rest = joined;
    if (scan_past(&rest, "+0x")) {
        size_t end = joined.size - rest.size - strlen("+0x");
        if (scan_past(&rest, "+0x") || bytes_ends_with(rest, "[unknown]"))
            return (whet_bytes){frame.data, end};
    }
    if (text_cut_suffix(&joined, "[unknown]"))
        return joined;
    scan_word(&frame, &address);
    return address;
}

/* The IP is the last padded hexadecimal number before the later fields. */
whet_bytes script_find_ip(whet_bytes text)
{
    const uint8_t *frame = NULL;
    bool may_have_more = !bytes_ends_with(text, ")") || memchr(text.data, '\t', text.size);
    bool has_branches = may_have_more && has_branch_flags(text);
    whet_bytes rest = text, from = text, word;
    for (uint64_t address; scan_word(&rest, &word); from = rest) {
        if (frame && (may_have_more ? starts_later_fields(from, word, rest) : bytes_is(word, "=>")))
            break;
        if (frame && has_branches && has_branch_flags(word))
            return before_named_branches((whet_bytes){frame, (size_t)(rest.data - frame)});
        if (from.size - rest.size >= SCRIPT_COLUMN_WIDTH && text_is_hex(word, &address))
            frame = word.data;
    }
    return frame ? (whet_bytes){frame, (size_t)(from.data - frame)} : (whet_bytes){0};
}

whet_bytes script_before_later_fields(whet_bytes line)
{
    whet_bytes rest = line, from = line, word;
    while (scan_word(&rest, &word) && !starts_later_fields(from, word, rest)) {
        if (has_branch_flags(word)) {
            /* The first branch follows the line's number or the address's bracket at once. */
            whet_bytes source = line;
            uint64_t number;
            bool is_source = scan_text(&source, "  ") && scan_past(&source, ":") &&
                             scan_decimal(&source, &number);
            return (whet_bytes){line.data, is_source ? line.size - source.size : 0};
        }
        from = rest;
    }
    return (whet_bytes){line.data, line.size - from.size};
}

bool script_is_dump(whet_bytes line)
{
    whet_bytes text = text_trim_start(line), rest = text;
    uint64_t number;
    if (line.size && line.data[0] != '\t')
        return bytes_starts_with(text, "BPF output:") || bytes_starts_with(text, "BPF string:") ||
               (line.size - text.size == BPF_INDENT && scan_hex(&rest, &number) &&
                bytes_starts_with(rest, ": "));
    bool is_number = scan_hex(&rest, &number);
    if (is_number && (rest.size == 0 || text_is_blank(rest.data[0])))
        return text.size - rest.size == SCRIPT_COLUMN_WIDTH && bytes_starts_with(rest, "\t");
    return bytes_ends_with(text, ":") || scan_past(&rest, ":\t") ||
           bytes_starts_with(text, "mismatch of LBR") || bytes_starts_with(text, "... not reach");
}
