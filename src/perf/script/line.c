/* SPDX-License-Identifier: MIT
 * Parses a sample's header. Names hold blanks, digits and brackets, so a header is read outwards
 * from its time or event, and fields that look alike are told apart by the widths that perf pads
 * them to. The order and the widths follow process_event() in perf's builtin-script.c. */
#include "perf/script/line.h"

enum {
    NAME_WIDTH = 16,
    LATENCY_NAME_WIDTH = 8, /* With --Latency. */
    ID_WIDTH = 5,
    MAX_ID_WIDTH = 7,
    MISC_WIDTH = 6,
    TIME_WIDTH = 12,
    PERIOD_WIDTH = 10,
    TIME_DECIMALS = 6,
    NANOSECOND_DECIMALS = 9,
};

static whet_bytes before(whet_bytes text, const uint8_t *end)
{
    return (whet_bytes){text.data, (size_t)(end - text.data)};
}

static ALWAYS_INLINE whet_bytes last_word(whet_bytes text)
{
    text = text_trim_end(text);
    size_t start = text.size;
    while (start > 0 && !text_is_blank(text.data[start - 1]))
        start--;
    return (whet_bytes){text.data + start, text.size - start};
}

/* The last word of a text, with the blanks around it measured. */
struct field {
    whet_bytes word;
    whet_bytes earlier; /* What comes before the word, blanks included. */
    size_t width;       /* Of the word and the blanks before it. */
    size_t padding;     /* The blanks after it. */
};

static ALWAYS_INLINE struct field last_field(whet_bytes text)
{
    struct field field = {.word = last_word(text)};
    field.earlier = before(text, field.word.data);
    size_t end = field.earlier.size + field.word.size;
    field.width = end - text_trim_end(field.earlier).size;
    field.padding = text.size - end;
    return field;
}

size_t script_parse_time(whet_bytes word, uint64_t *time)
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

/* Finds the time, as a word without its colon. A thread's name may look like a time, but seldom has
 * as many decimals as perf prints. */
static whet_bytes find_time(whet_bytes line, struct script_header *header)
{
    whet_bytes found = {0};
    const uint8_t *end = line.data + line.size;
    for (const uint8_t *colon = line.data; (colon = memchr(colon, ':', (size_t)(end - colon)));
         colon++) {
        if (colon == line.data || !text_is_digit(colon[-1]) ||
            (colon + 1 < end && !text_is_blank(colon[1])))
            continue;
        whet_bytes word = last_word(before(line, colon));
        uint64_t time;
        size_t decimals = script_parse_time(word, &time);
        if (decimals >= TIME_DECIMALS || (decimals && !header->has_time)) {
            header->has_time = true;
            header->time = time;
            found = word;
        }
        if (decimals >= TIME_DECIMALS)
            break;
    }
    return found;
}

/* Writers other than perf do not pad an IP, so it is recognized only at the start of `text`. */
static bool starts_with_frame(whet_bytes text)
{
    uint64_t address;
    text = text_trim(text);
    return scan_hex(&text, &address) &&
           (text.size == 0 || (text_is_blank(text.data[0]) && bytes_ends_with(text, ")")));
}

static bool parse_ids(whet_bytes word, struct script_header *header)
{
    uint32_t pid = STREAM_NOBODY, tid;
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
        if (word.data[i] < 'E' || word.data[i] == '[' || !strchr("KUHGgMESp", word.data[i]))
            return false;
    return word.size > 0;
}

/* Whether the word starts with `pattern`, in which 0 stands for any digit. */
static bool starts_like(whet_bytes word, const char *pattern)
{
    for (size_t i = 0; pattern[i]; i++)
        if (i == word.size || (text_is_digit(word.data[i]) ? '0' : word.data[i]) != pattern[i])
            return false;
    return true;
}

static bool is_date(whet_bytes word)
{
    return starts_like(word, "0000-00-00");
}

static bool is_time_of_day(whet_bytes word)
{
    return starts_like(word, "00:00:00.000000");
}

static bool is_id_or_cpu(whet_bytes word)
{
    struct script_header unused;
    return parse_ids(word, &unused) || parse_cpu(word, &unused.cpu);
}

/* Whether the word could be one of the fields between the thread's name and the event. */
static bool is_task_field(whet_bytes word)
{
    uint64_t period;
    return text_is_decimal(word, &period) || is_id_or_cpu(word) || is_misc(word) || is_date(word) ||
           is_time_of_day(word);
}

/* Without a call chain, perf pads a thread's name on the left. */
static bool ends_padded_name(struct field field)
{
    return field.earlier.size + field.word.size == NAME_WIDTH && field.earlier.size &&
           field.earlier.data[0] == ' ';
}

/* Whether a number is the end of a thread's name, as in "pool 3". perf would have padded an id.
 * Other writers do not pad, but they always use the default layout, which has a time. */
static bool is_in_name(struct field field, bool has_time, bool is_time_padded)
{
    uint64_t number;
    if (field.width > ID_WIDTH || text_trim(field.earlier).size == 0 ||
        bytes_ends_with(field.earlier, "\t") || !text_is_decimal(field.word, &number))
        return false;
    return !has_time || (is_time_padded && field.width < ID_WIDTH - 1) ||
           (ends_padded_name(field) && field.width < ID_WIDTH);
}

/* --Latency prints "NAME TID CPU", with a name of eight columns and no brackets. */
static bool parse_latency_cpu(struct field field, uint32_t *cpu)
{
    if (field.earlier.size <= LATENCY_NAME_WIDTH + 1 + ID_WIDTH ||
        field.earlier.data[LATENCY_NAME_WIDTH] != ' ' || field.word.size > strlen("999"))
        return false;
    struct field ids = last_field(field.earlier);
    return text_trim_end(ids.earlier).size == LATENCY_NAME_WIDTH && is_id_or_cpu(ids.word) &&
           script_scan_id(&field.word, cpu);
}

/* Reads the fields that come before the time, from the right. */
static void parse_task(whet_bytes text, bool is_time_padded, struct script_header *header)
{
    struct field field = last_field(text);
    if (!header->has_time && field.width >= PERIOD_WIDTH &&
        text_is_decimal(field.word, &header->period)) {
        header->has_period = true;
        field = last_field(field.earlier);
    }
    if (is_time_of_day(field.word) && is_date(last_word(field.earlier)))
        field = last_field(last_field(field.earlier).earlier);
    else if (bytes_is(field.word, "disabled") && is_task_field(last_word(field.earlier)))
        field = last_field(field.earlier); /* perf's word for an unknown time of day. */
    if (is_misc(field.word) && (is_id_or_cpu(last_word(field.earlier)) ||
                                (field.word.size + field.padding >= MISC_WIDTH &&
                                 strchr("KUG", field.word.data[0]) && !ends_padded_name(field))))
        field = last_field(field.earlier);
    if (parse_cpu(field.word, &header->cpu) || parse_latency_cpu(field, &header->cpu))
        field = last_field(field.earlier);
    if (!is_in_name(field, header->has_time, is_time_padded) && parse_ids(field.word, header))
        header->comm = text_trim(field.earlier);
    else
        header->comm = text_trim(before(text, field.word.data + field.word.size));
}

/* Whether the word begins a tracepoint's text, as in "fd: 0x00000003", "NR 1" or "comm=tmux".
 * An event's name may have a '=' too, but only after a slash. */
static bool starts_trace(whet_bytes word, whet_bytes rest)
{
    const uint8_t *equals = memchr(word.data, '=', word.size);
    if (equals)
        return !memchr(word.data, '/', (size_t)(equals - word.data));
    return bytes_is(word, "NR") || (bytes_starts_with(rest, " 0x") && bytes_ends_with(word, ":") &&
                                    !memchr(word.data, ':', word.size - 1));
}

/* Reads the period and the event, and returns what follows them. */
static whet_bytes parse_after_time(whet_bytes text, struct script_header *header)
{
    whet_bytes rest = text, word;
    uint64_t period;
    if (scan_word(&rest, &word) && text_is_decimal(word, &period)) {
        whet_bytes later = rest;
        bool before_event = scan_word(&later, &word) && bytes_ends_with(word, ":");
        if (!before_event && text.size - rest.size >= SCRIPT_COLUMN_WIDTH)
            return text;
        header->has_period = true;
        header->period = period;
        text = rest;
        rest = later;
    }
    if (!bytes_ends_with(word, ":") || starts_trace(word, rest))
        return text;
    header->event = (whet_bytes){word.data, word.size - 1};
    return rest;
}

/* Whether the word is the event, in a header without a time. A thread's name may have a colon too,
 * as "tmux: server" does. */
static bool is_event(whet_bytes previous, whet_bytes word, whet_bytes rest)
{
    if (word.size < 2 || !bytes_ends_with(word, ":") || starts_trace(word, rest))
        return false;
    whet_bytes later = rest, next;
    if (memchr(word.data, ':', word.size - 1) || is_task_field(previous) ||
        !scan_word(&later, &next))
        return true;
    size_t width = rest.size - later.size;
    return width >= SCRIPT_COLUMN_WIDTH + 1 || (width > next.size + 1 && !is_task_field(next));
}

/* Whether the word is a data address, a weight, an IP or the like. `width` counts the blanks before
 * it, some of which may be the padding of the `previous` field. */
static bool is_column(whet_bytes previous, whet_bytes word, size_t width, whet_bytes rest)
{
    uint64_t number;
    if (width < SCRIPT_COLUMN_WIDTH || !text_is_hex(word, &number))
        return false;
    const uint8_t *slash = previous.size ? memchr(previous.data, '/', previous.size) : NULL;
    if (is_misc(previous) || (slash && is_id_or_cpu(previous))) {
        size_t used = previous.size - (slash ? before(previous, slash).size + 1 : 0);
        return width + used > MAX_ID_WIDTH + 1 + PERIOD_WIDTH;
    }
    if (previous.size || width > NAME_WIDTH)
        return true;
    /* A padded name such as "dd" or "cc1" is as wide as an address that starts the line. */
    whet_bytes later = rest, next;
    if (!scan_word(&later, &next))
        return rest.size == 0;
    if (rest.size - later.size < SCRIPT_COLUMN_WIDTH)
        return !is_task_field(next) && !bytes_ends_with(next, ":") && !text_is_blank(rest.data[1]);
    bool has_digit = false;
    for (size_t i = 0; i < word.size; i++)
        has_digit |= text_is_digit(word.data[i]);
    return number == 0 || (has_digit && word.size > strlen("cc1"));
}

/* Finds where the task's fields end in a header without a time, and reads the event, if any.
 * Shortens `*task` from the whole line to those fields, and returns the text after the event. */
static whet_bytes split_untimed(whet_bytes *task, struct script_header *header)
{
    whet_bytes line = *task, rest = line, previous = {0}, word;
    bool is_past_name = false;
    for (whet_bytes from = rest; scan_word(&rest, &word); from = rest, previous = word) {
        size_t width = from.size - rest.size, gap = width - word.size;
        task->size = before(line, word.data).size;
        if (is_column(previous, word, width, rest))
            return from;
        if (is_event(previous, word, rest)) {
            header->event = (whet_bytes){word.data, word.size - 1};
            return rest;
        }
        if (is_task_field(word)) {
            is_past_name |= width > ID_WIDTH && (previous.size || gap || is_id_or_cpu(word));
            continue;
        }
        bool is_cgroup = gap == 1 && !previous.size && word.data[0] == '/';
        if (is_past_name || is_cgroup || (previous.size && gap > 1) ||
            (previous.size && line.size - rest.size > NAME_WIDTH) || starts_trace(word, rest))
            return from;
    }
    *task = line;
    return rest;
}

/* Whether the line has only the id that `-F pid` prints, as in "  123 ". */
static bool is_lone_id(whet_bytes line)
{
    uint64_t id;
    whet_bytes field = text_trim_end(line);
    return field.size <= MAX_ID_WIDTH && field.size < line.size &&
           text_is_decimal(text_trim_start(field), &id);
}

/* Whether the whole line is a frame that a writer other than perf has left unpadded. */
static bool is_unpadded_frame(whet_bytes line)
{
    whet_bytes rest = line, word;
    return starts_with_frame(line) && !is_lone_id(line) &&
           !text_is_blank(line.data[line.size - 1]) && scan_word(&rest, &word) &&
           !(scan_word(&rest, &word) && starts_trace(word, rest));
}

/* A guest's samples start with "VM:PID VCPU:NUMBER". */
static whet_bytes without_guest(whet_bytes line)
{
    static const char *const marks[] = {"VM:", "VCPU:"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        whet_bytes rest = line, word;
        uint64_t number;
        if (scan_text(&rest, marks[i]) && scan_word(&rest, &word) &&
            text_is_decimal(word, &number) && scan_text(&rest, " "))
            line = rest;
    }
    return line;
}

struct script_header script_parse_header(whet_bytes line)
{
    struct script_header header = {
        .pid = STREAM_NOBODY, .tid = STREAM_NOBODY, .cpu = STREAM_NOBODY};
    if (line.size && line.data[0] == 'V')
        line = without_guest(line);
    if (line.size == 0)
        return header;
    whet_bytes time = find_time(line, &header), task = line, rest;
    bool is_time_padded = false;
    if (header.has_time) {
        task = before(line, time.data);
        is_time_padded = task.size - text_trim_end(task).size + time.size > TIME_WIDTH;
        rest = parse_after_time(bytes_from(line, task.size + time.size + 1), &header);
    } else {
        rest = split_untimed(&task, &header);
    }
    header.frame = rest.size ? script_find_ip(rest) : rest;
    if (header.frame.size == 0 && (header.has_time || header.event.size)) {
        if (starts_with_frame(rest))
            header.frame = text_trim_start(rest);
    } else if (header.frame.size == 0 && is_unpadded_frame(line)) {
        header.frame = text_trim_start(line);
        return header;
    }
    parse_task(task, is_time_padded, &header);
    return header;
}
