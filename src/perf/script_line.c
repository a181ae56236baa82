/* SPDX-License-Identifier: MIT
 * Headers and frames. Names hold blanks, digits and brackets, so a header is read outwards from its
 * time or event, and fields that look alike are told apart by the widths that perf pads them to. */
#include "perf/script_line.h"

#include "base/scan.h"

enum {
    PERIOD_WIDTH = 10,
    ADDRESS_WIDTH = 16,
    ID_WIDTH = 5,
    MAX_ID_WIDTH = 7,
    TIME_DECIMALS = 6,
    NANOSECOND_DECIMALS = 9,
};

static whet_bytes before(whet_bytes text, const uint8_t *end)
{
    return (whet_bytes){text.data, (size_t)(end - text.data)};
}

/* `text` has no blanks at its end. */
static whet_bytes last_word(whet_bytes text)
{
    size_t start = text.size;
    while (start > 0 && !text_is_blank(text.data[start - 1]))
        start--;
    return (whet_bytes){text.data + start, text.size - start};
}

static whet_bytes without_last_word(whet_bytes text)
{
    return text_trim_end(before(text, last_word(text).data));
}

/* The number of decimals if the word is "SECONDS.FRACTION", or else 0. */
static size_t parse_time(whet_bytes word, uint64_t *time)
{
    uint64_t seconds, fraction;
    if (!scan_decimal(&word, &seconds) || !scan_text(&word, ".") ||
        word.size > NANOSECOND_DECIMALS || !text_is_decimal(word, &fraction))
        return 0;
    for (size_t i = word.size; i < NANOSECOND_DECIMALS; i++)
        fraction *= 10;
    *time = seconds * 1000000000 + fraction;
    return word.size;
}

/* Finds the time, or else the event, as a word without its colon. A name may look like either, but
 * seldom has as many decimals as perf prints. */
static whet_bytes find_anchor(whet_bytes line, struct script_header *header)
{
    whet_bytes anchor = {0};
    const uint8_t *end = line.data + line.size;
    for (const uint8_t *colon = line.data; (colon = memchr(colon, ':', (size_t)(end - colon)));
         colon++) {
        if (colon + 1 < end && !text_is_blank(colon[1]))
            continue;
        whet_bytes word = last_word(before(line, colon));
        uint64_t time;
        size_t decimals = parse_time(word, &time);
        if (decimals >= TIME_DECIMALS || (decimals && !header->has_time)) {
            header->has_time = true;
            header->time = time;
            anchor = word;
        } else if (anchor.size == 0) {
            anchor = word;
        }
        if (decimals >= TIME_DECIMALS)
            break;
    }
    return anchor;
}

/* Cuts the IP and what follows it off `*text`. It is the last number of an address's width, as a
 * data address or a name such as "dd" may come before it. */
static whet_bytes cut_frame(whet_bytes *text)
{
    whet_bytes frame = {0}, rest = *text, word;
    uint64_t address;
    for (const uint8_t *start = rest.data; scan_word(&rest, &word); start = rest.data) {
        if (frame.size && bytes_is(word, "=>")) {
            frame = before(frame, start); /* A sampled branch's target follows. */
            break;
        }
        if (rest.data - start >= ADDRESS_WIDTH && text_is_hex(word, &address) &&
            word.data > text->data)
            frame = (whet_bytes){word.data, word.size + rest.size};
    }
    if (frame.size)
        *text = before(*text, frame.data);
    return frame;
}

/* Other writers than perf do not pad an IP, so it is only known by standing first. */
static bool starts_with_frame(whet_bytes text)
{
    uint64_t address;
    text = text_trim(text);
    return scan_hex(&text, &address) &&
           (text.size == 0 || (text_is_blank(text.data[0]) && bytes_ends_with(text, ")")));
}

static bool parse_ids(whet_bytes word, struct script_header *header)
{
    uint32_t pid = PERF_NOBODY, tid;
    if (!script_scan_id(&word, &tid))
        return false;
    if (scan_text(&word, "/")) {
        pid = tid;
        if (!script_scan_id(&word, &tid))
            return false;
    }
    if (word.size)
        return false;
    header->pid = pid;
    header->tid = tid;
    return true;
}

static bool parse_cpu(whet_bytes word, uint32_t *cpu)
{
    uint32_t value;
    bool found = scan_text(&word, "[") && script_scan_id(&word, &value) && bytes_is(word, "]");
    if (found)
        *cpu = value;
    return found;
}

/* The letters of `-F +misc`. */
static bool is_misc(whet_bytes word)
{
    for (size_t i = 0; i < word.size; i++)
        if (!word.data[i] || !strchr("KUHGgMESp", word.data[i]))
            return false;
    return word.size > 0;
}

/* Reads the fields that come before the time, from the right. */
static void parse_task(whet_bytes text, struct script_header *header)
{
    text = text_trim_end(text);
    whet_bytes shorter = without_last_word(text);
    uint64_t number;
    if (!header->has_time && text.size - shorter.size >= PERIOD_WIDTH &&
        text_is_decimal(last_word(text), &number)) {
        header->has_period = true;
        header->period = number;
        text = shorter;
        shorter = without_last_word(text);
    }
    if (is_misc(last_word(text)) &&
        (parse_cpu(last_word(shorter), &header->cpu) || parse_ids(last_word(shorter), header)))
        text = shorter;
    if (parse_cpu(last_word(text), &header->cpu))
        text = without_last_word(text);
    /* With no time to show that the layout is the usual one, a narrow number is part of the name.
     */
    shorter = without_last_word(text);
    bool is_name = !header->has_time && shorter.size && text.size - shorter.size <= ID_WIDTH &&
                   text_is_decimal(last_word(text), &number);
    if (!is_name && parse_ids(last_word(text), header))
        text = shorter;
    header->comm = text_trim_start(text);
}

/* Reads the period and the event, and returns what follows them. */
static whet_bytes parse_after_time(whet_bytes text, struct script_header *header)
{
    whet_bytes rest = text, word;
    uint64_t period;
    if (scan_word(&rest, &word) && text_is_decimal(word, &period)) {
        whet_bytes later = rest;
        bool before_event = scan_word(&later, &word) && bytes_ends_with(word, ":");
        if (!before_event && text.size - rest.size >= ADDRESS_WIDTH)
            return text;
        header->has_period = true;
        header->period = period;
        text = rest;
        rest = later;
    }
    if (!bytes_ends_with(word, ":"))
        return text;
    header->event = (whet_bytes){word.data, word.size - 1};
    return rest;
}

/* `-F pid` gives "  123 ", and the branches bring a blank of their own. */
static bool is_lone_id(whet_bytes line)
{
    uint64_t id;
    whet_bytes field = text_trim_end(line);
    return field.size <= MAX_ID_WIDTH && field.size < line.size &&
           text_is_decimal(text_trim_start(field), &id);
}

struct script_header script_parse_header(whet_bytes line)
{
    struct script_header header = {.pid = PERF_NOBODY, .tid = PERF_NOBODY, .cpu = PERF_NOBODY};
    if (line.size == 0)
        return header;
    whet_bytes anchor = find_anchor(line, &header), task = line;
    if (!header.has_time) {
        header.frame = cut_frame(&task);
        if (anchor.size && anchor.data >= task.data + task.size)
            anchor.size = 0; /* It is part of a symbol. */
    }
    if (anchor.size) {
        whet_bytes rest = bytes_from(line, before(line, anchor.data).size + anchor.size + 1);
        task = before(line, anchor.data);
        if (header.has_time)
            rest = parse_after_time(rest, &header);
        else
            header.event = anchor;
        header.frame = cut_frame(&rest);
        if (header.frame.size == 0 && starts_with_frame(rest))
            header.frame = text_trim_start(rest);
    } else if (header.frame.size == 0 && starts_with_frame(line) && !is_lone_id(line) &&
               !text_is_blank(line.data[line.size - 1])) {
        header.frame = text_trim_start(line);
        task.size = 0;
    }
    parse_task(task, &header);
    return header;
}

/* Where the parenthesis opens that ends `text`, if it starts a word; or else the text's size. */
static size_t find_module(whet_bytes text)
{
    if (!bytes_ends_with(text, ")"))
        return text.size;
    /* A path's own parentheses need not be balanced. */
    whet_bytes rest = text;
    size_t path = scan_past(&rest, " (/") ? text.size - rest.size - strlen("(/") : text.size;
    size_t start = text.size - 1, depth = 1;
    while (start > 0 && depth > 0) {
        uint8_t byte = text.data[--start];
        depth = depth + (byte == ')') - (byte == '(');
    }
    if (depth == 0 && (start == 0 || text_is_blank(text.data[start - 1])))
        return text.data[start + 1] == '/' || text.data[start + 1] == '[' ? start
                                                                          : MIN(start, path);
    return depth && path == text.size && scan_past(&rest, " ([")
               ? text.size - rest.size - strlen("([")
               : path;
}

/* Fields such as registers and instructions may follow "+0x1a (MODULE)". */
static whet_bytes without_later_fields(whet_bytes text)
{
    whet_bytes rest = text;
    uint64_t offset;
    if (bytes_ends_with(text, ")") || !scan_past(&rest, "+0x") || !scan_hex(&rest, &offset) ||
        !scan_text(&rest, " ("))
        return text;
    for (size_t depth = 1; rest.size && depth; scan_advance(&rest, 1))
        depth = depth + (rest.data[0] == '(') - (rest.data[0] == ')');
    return before(text, rest.data);
}

/* Cuts off the digits of a base, and `mark` before them. */
static bool cut_number(whet_bytes *text, const char *mark, unsigned base, whet_bytes *digits)
{
    whet_bytes rest = *text;
    while (rest.size && hex_digit_values[rest.data[rest.size - 1]] - 1U < base)
        rest.size--;
    if (rest.size == text->size || !bytes_ends_with(rest, mark))
        return false;
    *digits = bytes_from(*text, rest.size);
    text->size = rest.size - strlen(mark);
    return true;
}

bool script_parse_frame(whet_bytes line, struct script_frame *out)
{
    *out = (struct script_frame){0};
    whet_bytes word;
    if (!scan_word(&line, &word))
        return false;
    line = without_later_fields(text_trim(line));
    size_t module = find_module(line);
    out->has_module = module < line.size;
    whet_bytes rest = line;
    if (!out->has_module && scan_past(&rest, " (/") && !scan_past(&rest, ")"))
        return false; /* The line is cut. */
    if (out->has_module)
        out->module = (whet_bytes){line.data + module + 1, line.size - module - 2};
    out->inlined = bytes_is(out->module, "inlined");
    if (out->inlined || bytes_is(out->module, "[unknown]") || bytes_is(out->module, "unknown"))
        out->module.size = 0;
    whet_bytes offset;
    out->symbol = text_trim_end((whet_bytes){line.data, module});
    cut_number(&out->symbol, "+0x", 16, &offset);
    if (bytes_is(out->symbol, "[unknown]"))
        out->symbol.size = 0;
    scan_text(&word, "0x");
    /* Text that was made anonymous has some word for each address. */
    return text_is_hex(word, &out->address) || (out->has_module && module > 0);
}

bool script_parse_source(whet_bytes line, struct script_frame *frame)
{
    if (!scan_text(&line, "  ") || line.size == 0 || text_is_blank(line.data[0]))
        return false;
    line = text_trim_end(line);
    bool inlined = text_cut_suffix(&line, " (inlined)");
    whet_bytes digits, shorter = line;
    if (text_cut_suffix(&shorter, ")") && cut_number(&shorter, " (discriminator ", 10, &digits))
        line = shorter;
    uint64_t number;
    if (cut_number(&line, ":", 10, &digits) && text_is_decimal(digits, &number)) {
        frame->file = bytes_is(line, "??") ? (whet_bytes){0} : line;
        frame->line = number <= UINT32_MAX ? (uint32_t)number : 0;
    } else if (!text_cut_suffix(&line, ":?") &&
               /* Code without lines has "MODULE[ADDRESS]". */
               !(text_cut_suffix(&line, "]") && cut_number(&line, "[", 16, &digits) &&
                 !bytes_ends_with(line, " "))) {
        return false;
    }
    frame->inlined |= inlined;
    frame->has_module |= inlined;
    return true;
}

bool script_frame_is_kernel(const struct script_frame *frame)
{
    whet_bytes name = bytes_basename(frame->module), rest = name;
    if (scan_past(&rest, ".ko") && (rest.size == 0 || (rest.size <= 4 && rest.data[0] == '.')))
        return true;
    if (bytes_starts_with(name, "[kernel.") || bytes_starts_with(name, "vmlinux"))
        return true;
    /* A broken chain has any number for a frame, and so the range is that of x86-64 and AArch64. */
    return frame->address >> 48 == 0xffff && !bytes_is(name, "[vsyscall]");
}
