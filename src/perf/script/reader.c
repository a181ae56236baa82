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

/* Whether the frame's address ends a column of the width that perf gives it. */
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
    struct perf_record record;
    if (script_find_branches(start) < start.size ||
        script_parse_record(start, &record) == SCRIPT_RECORD)
        return STRONG_EVIDENCE;
    struct script_header header = script_parse_header(start);
    if (header.has_time && (header.tid != PERF_NOBODY || header.event.size || header.frame.size))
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

struct stream {
    struct perf_sink sink;
    /* Its process PERF_NOBODY has every mapping. The sink's has them once `shared` is set. */
    struct perf_tasks tasks;
    bool shared;
    struct script_chain chain;
};

static const struct perf_record nobody = {
    .pid = PERF_NOBODY, .tid = PERF_NOBODY, .cpu = PERF_NOBODY};

static bool take_record(void *context, const struct perf_record *record, whet_error *err)
{
    struct stream *s = context;
    if (!perf_tasks_apply(&s->tasks, record, err) || !perf_sink_take(s->sink, record, err))
        return false;
    if (record->type != PERF_RECORD_MMAP2 || record->pid == PERF_NOBODY)
        return true;
    struct perf_record copy = *record;
    copy.pid = copy.tid = PERF_NOBODY;
    return perf_tasks_apply(&s->tasks, &copy, err) &&
           (!s->shared || perf_sink_take(s->sink, &copy, err));
}

static bool share_mappings(struct stream *s, const struct perf_task *all, whet_error *err)
{
    s->shared = true;
    struct perf_record record = nobody;
    record.type = PERF_RECORD_MMAP2;
    record.misc = PERF_RECORD_MISC_USER;
    for (size_t i = 0; i < all->maps.count; i++) {
        struct perf_map map = all->maps.data[i];
        const struct perf_binary *binary = &s->tasks.binaries.data[map.binary];
        record.mmap = (struct perf_mmap){.start = map.start,
                                         .size = map.end - map.start,
                                         .offset = map.offset,
                                         .path = bytes_of(binary->path),
                                         .build_id = binary->build_id,
                                         .fingerprint = binary->evidence.fingerprint,
                                         .executable = true};
        if (!perf_sink_take(s->sink, &record, err))
            return false;
    }
    return true;
}

/* Without `--show-task-events`, nothing tells that a child has its parent's mappings. */
static bool find_process(struct stream *s, struct perf_record *record,
                         const struct perf_task **process, whet_error *err)
{
    struct perf_thread own, all;
    if (!perf_tasks_find(&s->tasks, record, &own, err) ||
        !perf_tasks_find(&s->tasks, &nobody, &all, err))
        return false;
    const struct perf_task *every = &s->tasks.list.data[all.process];
    *process = &s->tasks.list.data[own.process];
    uint64_t ip = record->sample.ip;
    bool lacks = (*process)->maps.count == 0
                     ? every->maps.count > 0 && record->pid != 0
                     : !perf_task_map(*process, ip) && perf_task_map(every, ip);
    if (lacks) {
        record->pid = PERF_NOBODY;
        *process = every;
    }
    return record->pid != PERF_NOBODY || s->shared || share_mappings(s, every, err);
}

static bool take_sample(void *context, const struct script_sample *sample, whet_error *err)
{
    struct stream *s = context;
    struct perf_record record = {.type = PERF_RECORD_SAMPLE,
                                 .event = sample->event,
                                 .pid = sample->pid,
                                 .tid = sample->tid,
                                 .cpu = sample->cpu,
                                 .time = sample->time,
                                 .sample = {.period = sample->period,
                                            .repeats = sample->count - 1,
                                            .branches = sample->branches}};
    if (sample->depth && !sample->has_chain)
        record.sample.ip = sample->frames[sample->stack[0]].address;
    else if (sample->branches.count)
        record.sample.ip = perf_word(sample->branches, 1);
    const struct perf_task *process;
    if (!find_process(s, &record, &process, err))
        return false;
    bool in_kernel = sample->depth ? script_frame_is_kernel(&sample->frames[sample->stack[0]])
                                   : record.sample.ip >> 63;
    record.misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    if (sample->has_chain) {
        if (!script_chain_build(&s->chain, sample, &s->tasks, process, err))
            return false;
        const script_words *words = &s->chain.words;
        record.sample.chain =
            (struct perf_words){(const uint8_t *)words->data, words->count, false};
        record.sample.ip = words->data[1];
    }
    return perf_sink_take(s->sink, &record, err);
}

bool perf_script_read(struct input *in, struct perf_metadata *metadata, struct perf_sink sink,
                      const whet_warnings *warnings, whet_error *err)
{
    struct stream s = {.sink = sink};
    struct script_sink text_sink = {
        .take_sample = take_sample, .take_record = take_record, .context = &s};
    bool ok = script_text_read(in, metadata, &text_sink, warnings, err);
    if (ok && s.chain.guessed)
        warning(warnings,
                "%s: %" PRIu64 " frames of call chains are offsets that several files could hold, "
                "so the file was guessed; run perf script with 'dso' among the fields of -F",
                input_name(in), s.chain.guessed);
    perf_tasks_free(&s.tasks);
    script_chain_free(&s.chain);
    return ok;
}
