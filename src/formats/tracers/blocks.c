/* SPDX-License-Identifier: MIT
 * Reads the stacks of bcc's tools and of DTrace. Each is a block of indented lines that ends with
 * its value. Lines that are not indented are banners.
 *
 *         vfs_read                       server
 *         --                                         genunix`read+0x2d
 *         main
 *         -                server (42)               server`main+0x11
 *             30                                      30
 *
 * bcc, on the left, names the task last. DTrace indents frames further than a key's other parts,
 * and puts a blank line between a key's stacks. */
#include "base/fields.h"
#include "formats/folded/folded.h"
#include "formats/tracers/entries.h"

enum {
    TAB_WIDTH = 8,
    BANNER_LINES = 4,
    LINES_TO_GIVE_UP = 64,
    PERF_ADDRESS_END = 24, /* The column where the address of a frame of perf script ends. */
    DTRACE_INDENT = 10,    /* Frames are indented this far or more (14 by default), keys less. */
    DTRACE_KEY_WIDTH = 9,  /* The width of a 32-bit key, such as a pid. A value is wider. */
};

struct line {
    whet_bytes text;
    size_t indent;
};

static struct line measure(whet_bytes line)
{
    scan_text(&line, "\xef\xbb\xbf");
    scan_text(&line, "^C");
    text_cut_suffix(&line, "\r");
    struct line out = {.text = text_trim(line)};
    for (size_t i = 0; out.text.size && line.data + i < out.text.data; i++)
        out.indent += line.data[i] == '\t' ? TAB_WIDTH : 1;
    return out;
}

/* Cuts off the last word, if it is a whole number after other words. */
static bool cut_number(whet_bytes *text, whet_bytes *number)
{
    const uint8_t *blank = text->size ? memrchr(text->data, ' ', text->size) : NULL;
    if (!blank)
        return false;
    *number = bytes_from(*text, (size_t)(blank - text->data) + 1);
    if (!stack_entries_is_value(*number))
        return false;
    *text = text_trim_end((whet_bytes){text->data, (size_t)(blank - text->data)});
    return true;
}

/* DTrace names the probe that fired: "  1  64091   :tick-10s". */
static bool is_probe(whet_bytes text)
{
    whet_bytes cpu, id, name;
    return scan_word(&text, &cpu) && scan_word(&text, &id) && scan_word(&text, &name) &&
           stack_entries_is_value(cpu) && stack_entries_is_value(id) &&
           memchr(name.data, ':', name.size);
}

/* Rules out the lines of source code, of JSON and of perf script. */
static bool may_be_frame(struct line line)
{
    whet_bytes text = line.text, rest = text;
    uint64_t address;
    if (scan_hex(&rest, &address) && line.indent + text.size - rest.size == PERF_ADDRESS_END)
        return false;
    return !strchr(",;{}\"", text.data[text.size - 1]) && text.data[0] != '"' &&
           !(text_is_hex(text, &address) && text_is_digit(text.data[0])) &&
           !bytes_starts_with(text, "ABI:") && !bytes_starts_with(text, "ilen:");
}

/* Whether an indented line is more like prose, a statement or a row of a table than a function. */
static bool is_odd(whet_bytes text)
{
    if (bytes_starts_with(text, "-") || bytes_starts_with(text, "waker:") ||
        bytes_starts_with(text, "target:"))
        return false;
    struct script_frame frame = stack_frame_parse(text);
    return !frame.module.size && frame.symbol.size &&
           folded_form_of_name(frame.symbol) == FOLDED_OTHER;
}

struct survey {
    size_t in_blocks, others; /* Counts of the lines that are not blank. */
    bool is_dtrace;
};

struct block {
    size_t frames, odd_frames, first_indent;
    bool is_deep, ends_in_frame;
};

static struct survey survey_start(whet_bytes start)
{
    struct survey survey = {0};
    struct block block = {0};
    while (start.size && survey.others + block.odd_frames < survey.in_blocks + LINES_TO_GIVE_UP) {
        struct line line = measure(fields_take_line(&start));
        whet_bytes text = line.text, number;
        bool is_value =
            stack_entries_is_value(text) ||
            (block.is_deep && line.indent < DTRACE_INDENT && cut_number(&text, &number));
        if (line.text.size == 0) {
            /* perf script ends a sample with a blank line, and may start the next with a number. */
            block.ends_in_frame = false;
        } else if (!is_value && line.indent && may_be_frame(line) && !is_probe(text)) {
            block.frames++;
            block.odd_frames += is_odd(text);
            block.is_deep |= line.indent >= DTRACE_INDENT;
            block.first_indent = block.frames == 1 ? line.indent : block.first_indent;
            block.ends_in_frame = true;
        } else {
            /* bcc indents a value further than the frames, which a nested list does not. */
            bool is_stack = is_value && (block.is_deep || line.indent > block.first_indent) &&
                            block.ends_in_frame && 3 * block.odd_frames < block.frames;
            *(is_stack ? &survey.in_blocks : &survey.others) += block.frames + 1;
            survey.is_dtrace |= is_stack && block.is_deep;
            block = (struct block){0};
        }
    }
    survey.others += block.odd_frames;
    return survey;
}

static bool is_stack_blocks(whet_bytes start)
{
    struct survey survey = survey_start(start);
    return survey.in_blocks && survey.others < survey.in_blocks + BANNER_LINES;
}

struct reader {
    struct stack_entries entries;
    bool is_dtrace;
    const char *event;
};

static void read_banner(struct reader *r, whet_bytes text)
{
    if (bytes_starts_with(text, "Sampling at "))
        r->entries.has_counts = true;
    if (bytes_starts_with(text, "Tracing ") && scan_past(&text, " time (us)")) {
        r->event = "offcpu";
        r->entries.is_off_cpu = true;
    }
}

/* Cuts " (PID)" or " [PID]" off. */
static bool cut_pid(whet_bytes *text, const char *opening, const char *closing, uint32_t *pid)
{
    whet_bytes rest = *text;
    if (!text_cut_suffix(&rest, closing))
        return false;
    size_t end = rest.size;
    while (rest.size && text_is_digit(rest.data[rest.size - 1]))
        rest.size--;
    uint64_t number;
    if (!text_is_decimal((whet_bytes){rest.data + rest.size, end - rest.size}, &number) ||
        number > UINT32_MAX || !text_cut_suffix(&rest, opening))
        return false;
    *pid = (uint32_t)number;
    *text = text_trim(rest);
    return true;
}

static bool read_bcc_line(struct reader *r, whet_bytes text, uint64_t number, whet_error *err)
{
    struct stack_entries *s = &r->entries;
    whet_bytes task = text, pid;
    if (bytes_is(text, "--") || bytes_is(text, "-"))
        return true;
    if (scan_text(&task, "- ") && cut_pid(&task, " (", ")", &s->pid))
        return stack_entries_add_key(s, task, number, err);
    task = text;
    if (cut_pid(&task, " [", "]", &s->pid)) {
        /* stackcount prints the name as Python writes bytes. */
        if (bytes_ends_with(task, "'") && task.size > 2 && scan_text(&task, "b'"))
            task.size--;
        return stack_entries_add_key(s, task, number, err);
    }
    /* offwaketime and wakeuptime join two tasks' stacks, and name one at each end. */
    if (scan_text(&text, "waker:") || scan_text(&text, "target:")) {
        text = text_trim_start(text);
        cut_number(&text, &pid);
        if (stack_entries_has_frames(s))
            return stack_entries_add_key(s, text, number, err);
    }
    if (bytes_starts_with(text, "-- ") || bytes_starts_with(text, "- "))
        text = bytes_of("--");
    return stack_entries_add_frame(s, text, number, err);
}

static bool read_dtrace_line(struct reader *r, struct line line, uint64_t number, whet_error *err)
{
    struct stack_entries *s = &r->entries;
    whet_bytes text = line.text, value;
    if (line.indent >= DTRACE_INDENT) /* A ustack helper's note on a frame is in brackets. */
        return bytes_starts_with(text, "[ ") || stack_entries_add_frame(s, text, number, err);
    s->part++;
    if (!cut_number(&text, &value) || !stack_entries_has_frames(s))
        return stack_entries_add_key(s, text, number, err);
    return stack_entries_add_key(s, text, number, err) &&
           stack_entries_end(s, bytes_of(r->event), value, err);
}

static bool read_line(struct reader *r, struct line line, uint64_t number, whet_error *err)
{
    struct stack_entries *s = &r->entries;
    if (line.text.size == 0) {
        if (r->is_dtrace)
            s->part++;
        else
            stack_entries_drop(s);
        return true;
    }
    if (stack_entries_is_value(line.text)) {
        if (r->is_dtrace && line.indent + line.text.size == DTRACE_KEY_WIDTH &&
            !stack_entries_has_frames(s))
            return stack_entries_add_key(s, line.text, number, err);
        return stack_entries_end(s, bytes_of(r->event), line.text, err);
    }
    if (line.indent == 0 || is_probe(line.text)) {
        stack_entries_drop(s);
        read_banner(r, line.text);
        return true;
    }
    return r->is_dtrace ? read_dtrace_line(r, line, number, err)
                        : read_bcc_line(r, line.text, number, err);
}

static bool read_stack_blocks(struct profile *profile, struct input *in,
                              const struct load_options *options, whet_error *err)
{
    whet_bytes start;
    if (!input_peek(in, FORMAT_START_SIZE, &start, err))
        return false;
    struct reader r = {.is_dtrace = survey_start(start).is_dtrace, .event = "samples"};
    bool ok = true;
    for (whet_bytes line; ok && input_next_line(in, &line);)
        ok = read_line(&r, measure(line), input_line_number(in), err);
    ok = ok && input_check(in, err) && stack_entries_move(&r.entries, profile, in, options, err);
    stack_entries_free(&r.entries);
    return ok;
}

const struct format stack_blocks_format = {
    .name = "stack-blocks",
    .printed_by = "bcc or DTrace",
    .evidence = FORMAT_BY_LAYOUT,
    .detect = is_stack_blocks,
    .read = read_stack_blocks,
};
