/* SPDX-License-Identifier: MIT
 * Recognizes perf script text, and gives its samples a process and absolute addresses. */
#include "perf/script/reader.h"

#include <inttypes.h>

#include "base/fields.h"
#include "perf/script/chain.h"
#include "perf/script/columns.h"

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

/* Folded stacks have any text in their names, but end in a count and mostly have semicolons. */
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
    bool has_address = false; /* `perf script -F ip` prints nothing else. */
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

struct reader {
    struct stream_sink sink;
    struct stream_tasks *tasks; /* Its process STREAM_NOBODY has the mappings of all processes. */
    struct script_chain chain;
};

static bool take_record(void *context, struct stream_record *record, whet_error *err)
{
    struct reader *r = context;
    if (record->kind == STREAM_MAPPING && record->pid != STREAM_NOBODY) {
        struct stream_record shared = *record;
        shared.pid = shared.tid = STREAM_NOBODY;
        if (!stream_tasks_apply(r->tasks, &shared, err))
            return false;
    }
    return stream_tasks_apply(r->tasks, record, err) && stream_send(r->sink, record, err);
}

/* Without `--show-task-events`, nothing tells that a child has its parent's mappings. */
static bool find_scene(struct reader *r, struct stream_record *record, whet_error *err)
{
    const struct stream_task *all = stream_tasks_find(r->tasks, STREAM_NOBODY, STREAM_NOBODY, err);
    if (!all || !stream_tasks_apply(r->tasks, record, err))
        return false;
    const struct stream_space *own = record->scene.process;
    uint64_t ip = record->sample.ip;
    bool lacks_mappings = own->maps.count == 0
                              ? all->space->maps.count > 0 && record->pid != 0
                              : !stream_space_find(own, ip) && stream_space_find(all->space, ip);
    if (lacks_mappings) {
        record->pid = STREAM_NOBODY;
        record->scene.process = all->space;
    }
    return true;
}

static bool take_sample(void *context, const struct script_sample *sample, whet_error *err)
{
    struct reader *r = context;
    struct stream_record record = {.kind = STREAM_SAMPLE,
                                   .event = sample->event,
                                   .pid = sample->pid,
                                   .tid = sample->tid,
                                   .cpu = sample->cpu,
                                   .time = sample->time,
                                   .sample = {.period = sample->period,
                                              .repeats = sample->count - 1,
                                              .branches = sample->branches,
                                              .branch_count = sample->branch_count}};
    if (sample->depth && !sample->has_chain)
        record.sample.ip = sample->frames[sample->stack[0]].address;
    else if (sample->branch_count)
        record.sample.ip = sample->branches[0].to;
    bool in_kernel = sample->depth ? script_frame_is_kernel(&sample->frames[sample->stack[0]])
                                   : record.sample.ip >> 63;
    record.mode = in_kernel ? STREAM_MODE_KERNEL : STREAM_MODE_USER;
    return find_scene(r, &record, err) &&
           (!sample->has_chain ||
            script_chain_build(&r->chain, sample, record.scene.process, &record.sample, err)) &&
           stream_send(r->sink, &record, err);
}

bool perf_script_read(struct input *in, struct perf_metadata *metadata, struct stream_tasks *tasks,
                      struct stream_sink sink, const whet_warnings *warnings, whet_error *err)
{
    struct reader r = {.sink = sink, .tasks = tasks};
    struct script_sink text_sink = {
        .take_sample = take_sample, .take_record = take_record, .context = &r};
    bool ok = script_text_read(in, metadata, &text_sink, warnings, err);
    if (ok && r.chain.guessed)
        warning(warnings,
                "%s: %" PRIu64 " frames of call chains are offsets that several files could hold, "
                "so the file was guessed; run perf script with 'dso' among the fields of -F",
                input_name(in), r.chain.guessed);
    script_chain_free(&r.chain);
    return ok;
}
