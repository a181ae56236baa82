/* SPDX-License-Identifier: MIT
 * A state machine over the text's lines. A sample is held until a line shows that it is complete.
 * Frames mostly repeat, so each distinct frame's line is parsed once. */
#include "perf/script/text.h"

#include <inttypes.h>

#include "base/lines.h"
#include "base/listing.h"
#include "perf/script/events.h"
#include "perf/script/scan.h"

enum {
    LAST_IP_COLUMN = 17,    /* An IP that starts a line ends here, and a chain's address later. */
    LAST_FRAME_COLUMN = 28, /* An address that ends later is an IP after blank flags. */
    MAX_LOOSE_FRAMES = 1 << 13,
    SOURCE_COLUMN = 9, /* The width of the "|LINE" with which `-F +srccode` starts a line. */
};

enum state {
    BETWEEN_SAMPLES,
    AFTER_HEADER,
    IN_CHAIN,
    /* Lines with only an address and no tab: a chain if branches follow, or else a sample each. */
    IN_LOOSE_FRAMES,
    AFTER_IP,
    AFTER_BRANCHES,
    IN_OTHER_RECORD, /* Also in a dump of instructions or BPF output below a sample. */
};

struct thread {
    uint32_t tid, pid;
};

struct reader {
    struct input *in;
    const struct script_sink *sink;
    struct script_events events;
    struct strings lines;            /* The text of each distinct frame. */
    VEC(struct script_frame) frames; /* By the ids of `lines`, less one. */
    VEC(struct thread) threads;      /* The process of each thread that a record has named. */
    struct table thread_index;
    uint64_t line_number;
    VEC(uint32_t) known; /* For each distinct line of the block: its id in `lines`, or 0. */

    enum state state;
    struct script_sample sample;
    uint64_t first_line; /* Of the sample. */
    bool has_period;
    bool has_header;       /* Surely so: the first line has a time, or an event and a number. */
    bool has_perf_padding; /* The header ends in a blank, as each of perf's fields does. */
    bool double_spaced;    /* A blank line came right after the header. */
    byte_buffer comm, event, joined;
    VEC(uint32_t) stack;
    script_branches branches;

    uint64_t next_count; /* From a line with only a count, for the next sample; otherwise 1. */
    uint64_t samples, headed_samples;
    uint64_t last_dropped, last_blank; /* Line numbers. */
    bool timed;                        /* Whether any header has had a time. */
    bool has_tabbed_chains;            /* Whether any frame has had perf's tab before it. */
    struct listing dropped;
};

static void drop_line(struct reader *r)
{
    r->last_dropped = r->line_number;
    listing_add(&r->dropped, "%" PRIu64, r->last_dropped);
}

static struct thread *find_thread(const struct reader *r, uint32_t tid)
{
    uint32_t id;
    for (struct table_probe p = table_find(&r->thread_index, hash_pair(tid, 0));
         table_next(&p, &id);)
        if (r->threads.data[id].tid == tid)
            return &r->threads.data[id];
    return NULL;
}

static bool note_thread(struct reader *r, uint32_t pid, uint32_t tid, whet_error *err)
{
    struct thread *known = find_thread(r, tid);
    if (known)
        known->pid = pid;
    return known || pid == STREAM_NOBODY ||
           (vec_push(&r->threads, err, (struct thread){.tid = tid, .pid = pid}) &&
            table_add(&r->thread_index, hash_pair(tid, 0), r->threads.count - 1, err));
}

static bool deliver(struct reader *r, const uint32_t *stack, size_t depth, whet_error *err)
{
    struct script_sample *sample = &r->sample;
    if (!script_events_find(&r->events, (whet_bytes){r->event.data, r->event.count}, &sample->event,
                            err))
        return false;
    struct perf_events *events = &r->events.metadata->events;
    struct perf_event_attr *attr = &events->list.data[sample->event].attr;
    attr->sample_type |= r->has_period ? PERF_SAMPLE_PERIOD : 0;
    events->header.events.data[sample->event].lacks_periods =
        !(attr->sample_type & PERF_SAMPLE_PERIOD);
    const struct thread *thread = sample->pid == STREAM_NOBODY ? find_thread(r, sample->tid) : NULL;
    if (thread)
        sample->pid = thread->pid;
    sample->comm = (whet_bytes){r->comm.data, r->comm.count};
    sample->stack = stack;
    sample->depth = depth;
    sample->frames = r->frames.data;
    sample->frame_count = r->frames.count;
    sample->branches = r->branches.data;
    sample->branch_count = r->branches.count;
    r->samples++;
    r->headed_samples += r->has_header;
    return sample->count == 0 || r->sink->take_sample(r->sink->context, sample, err);
}

static bool end_sample(struct reader *r, whet_error *err)
{
    enum state state = r->state;
    r->state = BETWEEN_SAMPLES;
    if (state == BETWEEN_SAMPLES || state == IN_OTHER_RECORD)
        return true;
    /* Once samples have had headers, frames without a header remain from a damaged sample. */
    bool is_stray = state == AFTER_HEADER && !(r->has_tabbed_chains && r->has_perf_padding);
    if (!r->has_header && state != AFTER_BRANCHES && (is_stray || r->headed_samples)) {
        listing_add(&r->dropped, "%" PRIu64, r->first_line);
        return true;
    }
    if (state != IN_LOOSE_FRAMES)
        return deliver(r, r->stack.data, r->stack.count, err);
    for (size_t i = 0; i < r->stack.count; i++, r->sample.count = 1)
        if (!deliver(r, &r->stack.data[i], 1, err))
            return false;
    return true;
}

static bool start_sample(struct reader *r, const struct script_header *header, whet_error *err)
{
    if (!end_sample(r, err))
        return false;
    r->state = AFTER_HEADER;
    r->sample = (struct script_sample){.pid = header->pid,
                                       .tid = header->tid,
                                       .cpu = header->cpu,
                                       .time = header->time,
                                       .period = header->has_period ? header->period : 1,
                                       .count = r->next_count};
    r->next_count = 1;
    r->double_spaced = r->has_perf_padding = false;
    r->first_line = r->line_number;
    /* perf's warnings have colons too, and so look like events. Only a time rules them out. */
    r->timed |= header->has_time;
    r->has_header =
        r->timed ? header->has_time
                 : header->event.size && (header->tid != STREAM_NOBODY || header->has_period);
    r->has_period = header->has_period;
    r->comm.count = r->event.count = r->stack.count = r->branches.count = 0;
    return buffer_append(&r->comm, header->comm.data, header->comm.size, err) &&
           buffer_append(&r->event, header->event.data, header->event.size, err);
}

static bool start_bare_sample(struct reader *r, whet_error *err)
{
    struct script_header none = script_parse_header((whet_bytes){0});
    return start_sample(r, &none, err);
}

/* `text` is a frame, and perhaps a newline and its source line. */
static bool intern_frame(struct reader *r, whet_bytes text, uint32_t *index, whet_error *err)
{
    uint32_t id;
    if (!strings_intern(&r->lines, text, &id, err))
        return false;
    *index = id - 1;
    if (*index < r->frames.count)
        return true;
    whet_bytes line = strings_get(&r->lines, id), source = line;
    bool has_source = scan_past(&source, "\n");
    struct script_frame frame;
    script_parse_frame((whet_bytes){line.data, line.size - (has_source ? source.size + 1 : 0)},
                       &frame);
    if (has_source)
        script_parse_source(source, &frame);
    return vec_push(&r->frames, err, frame);
}

static bool push_frame(struct reader *r, uint32_t index, whet_error *err)
{
    if (unlikely(r->stack.count == SCRIPT_MAX_FRAMES))
        return error_set(err, WHET_OVER_LIMIT,
                         "%s: line %" PRIu64 ": a call chain of more than %d frames",
                         input_name(r->in), r->first_line, SCRIPT_MAX_FRAMES);
    return vec_push(&r->stack, err, index);
}

static bool add_frame(struct reader *r, whet_bytes text, enum state state, whet_error *err)
{
    uint32_t index;
    r->state = state;
    r->sample.has_chain = state == IN_CHAIN;
    return intern_frame(r, text, &index, err) && push_frame(r, index, err);
}

/* A sample with a call chain has no IP in its header, so what looked like an IP was a data address
 * or a weight. */
static bool take_back_ip(struct reader *r, whet_error *err)
{
    if (r->state != AFTER_IP && r->state != IN_LOOSE_FRAMES)
        return true;
    if (--r->stack.count && !start_bare_sample(r, err))
        return false;
    r->state = AFTER_HEADER;
    r->has_perf_padding = true;
    return true;
}

static bool enter_chain(struct reader *r, whet_error *err)
{
    return take_back_ip(r, err) &&
           (r->state == IN_CHAIN || r->state == AFTER_HEADER || start_bare_sample(r, err));
}

static bool add_chain_frame(struct reader *r, whet_bytes line, whet_error *err)
{
    r->has_tabbed_chains |= line.data[0] == '\t';
    return enter_chain(r, err) && add_frame(r, line, IN_CHAIN, err);
}

/* As add_chain_frame(), for a line with perf's tab that has been a frame before. */
static bool add_known_frame(struct reader *r, uint32_t index, whet_error *err)
{
    r->has_tabbed_chains = true;
    if (!enter_chain(r, err))
        return false;
    r->state = IN_CHAIN;
    r->sample.has_chain = true;
    return push_frame(r, index, err);
}

static bool add_source(struct reader *r, whet_bytes line, whet_error *err)
{
    uint32_t *last = &r->stack.data[r->stack.count - 1];
    whet_bytes frame = strings_get(&r->lines, *last + 1);
    if (memchr(frame.data, '\n', frame.size)) {
        drop_line(r);
        return true;
    }
    r->joined.count = 0;
    return buffer_append(&r->joined, frame.data, frame.size, err) &&
           buffer_append(&r->joined, "\n", 1, err) &&
           buffer_append(&r->joined, line.data, line.size, err) &&
           intern_frame(r, (whet_bytes){r->joined.data, r->joined.count}, last, err);
}

static bool add_branches(struct reader *r, const struct script_block *block,
                         const struct script_fields *fields, whet_error *err)
{
    r->sample.has_chain |= r->state == IN_LOOSE_FRAMES;
    r->state = AFTER_BRANCHES;
    if (fields->has_damaged_branch)
        drop_line(r);
    if (fields->branch_count == 0)
        return true;
    if (!vec_reserve(&r->branches, fields->branch_count, err))
        return false;
    memcpy(r->branches.data + r->branches.count, block->branches.data + fields->first_branch,
           fields->branch_count * sizeof *r->branches.data);
    r->branches.count += fields->branch_count;
    return true;
}

static bool read_record(struct reader *r, enum script_record_kind kind,
                        struct stream_record *record, whet_error *err)
{
    if (!end_sample(r, err))
        return false;
    if (kind == SCRIPT_DAMAGED_RECORD)
        drop_line(r);
    if (kind == SCRIPT_OTHER_RECORD)
        r->state = IN_OTHER_RECORD;
    if (kind != SCRIPT_RECORD)
        return true;
    return (record->kind == STREAM_LOST || (note_thread(r, record->pid, record->pid, err) &&
                                            note_thread(r, record->pid, record->tid, err))) &&
           r->sink->take_record(r->sink->context, record, err);
}

/* A line that starts with an address, but not with perf's tab. */
static bool read_address(struct reader *r, whet_bytes line, whet_bytes frame, whet_error *err)
{
    whet_bytes rest = frame, address;
    scan_word(&rest, &address);
    size_t column = (size_t)(rest.data - line.data);
    if (r->state == IN_CHAIN || (r->state == AFTER_HEADER && r->has_header) ||
        (column > LAST_IP_COLUMN && column <= LAST_FRAME_COLUMN))
        return add_chain_frame(r, frame, err);
    if (r->state == AFTER_HEADER && r->sample.tid != STREAM_NOBODY)
        return add_chain_frame(r, frame, err);
    return ((r->state == IN_LOOSE_FRAMES && r->stack.count < MAX_LOOSE_FRAMES) ||
            start_bare_sample(r, err)) &&
           add_frame(r, frame, IN_LOOSE_FRAMES, err);
}

/* The caller has cut the branches off `line`, which is not blank. */
static bool read_header(struct reader *r, whet_bytes line, const struct script_fields *fields,
                        whet_error *err)
{
    bool has_branches = fields->has_branches;
    struct script_header header = fields->header;
    line.size -= has_branches;
    if (!has_branches && header.frame.size && header.frame.data == text_trim_start(line).data)
        return read_address(r, line, header.frame, err);
    if (r->state == IN_CHAIN && !has_branches && !header.has_time && !header.frame.size &&
        !(header.event.size && header.tid != STREAM_NOBODY)) {
        /* Fields such as registers take the place of the blank line that ends a chain. */
        if (line.data[0] == ' ')
            return end_sample(r, err);
        drop_line(r);
        return true;
    }
    if (!start_sample(r, &header, err))
        return false;
    r->has_perf_padding = bytes_ends_with(line, " ");
    return header.frame.size == 0 || add_frame(r, header.frame, AFTER_IP, err);
}

static bool skip_dump(struct reader *r, whet_error *err)
{
    bool ok = end_sample(r, err);
    r->state = IN_OTHER_RECORD;
    return ok;
}

static bool read_indented(struct reader *r, whet_bytes line, whet_error *err)
{
    struct script_frame frame;
    if (r->state != IN_CHAIN && script_is_dump(line))
        return skip_dump(r, err);
    if (script_parse_frame(line, &frame))
        return add_chain_frame(r, line, err);
    if (r->state != IN_OTHER_RECORD)
        drop_line(r);
    return true;
}

static bool has_frame(const struct reader *r)
{
    return r->state == IN_CHAIN || r->state == IN_LOOSE_FRAMES || r->state == AFTER_IP;
}

/* A blank line ends a sample. In double-spaced text, that takes two blank lines in a row. */
static bool read_blank(struct reader *r, whet_error *err)
{
    uint64_t number = r->line_number;
    if (r->state == AFTER_HEADER && r->has_header && number == r->first_line + 1)
        r->double_spaced = true;
    bool is_filler = r->double_spaced && number != r->last_blank + 1;
    r->last_blank = number;
    return (is_filler && r->state != BETWEEN_SAMPLES) || end_sample(r, err);
}

/* `-F +disasm` prints two tabs and an instruction. Some writers indent frames that far. */
static bool is_disassembly(whet_bytes line)
{
    whet_bytes word;
    uint64_t address;
    return scan_text(&line, "\t\t") && scan_word(&line, &word) &&
           (!text_is_hex(word, &address) || bytes_is(word, "add") || bytes_is(word, "dec"));
}

/* Whether the line has only fields such as registers, which end a call chain or a dump. */
static bool ends_chain(const struct reader *r, whet_bytes line)
{
    bool is_open = r->has_tabbed_chains ? r->state != BETWEEN_SAMPLES && r->state != AFTER_BRANCHES
                                        : r->state == IN_OTHER_RECORD;
    return is_open && (line.data[0] != '\t' || is_disassembly(line)) &&
           script_before_later_fields(line).size == 0;
}

static bool read_fields(struct reader *r, whet_bytes line, const struct script_fields *fields,
                        whet_error *err)
{
    bool has_branches = fields->has_branches;
    bool is_blank = text_trim(line).size == 0;
    if (is_blank || ends_chain(r, line)) {
        if (r->has_tabbed_chains && r->state == AFTER_IP && !take_back_ip(r, err))
            return false;
        if (has_branches)
            return r->state == AFTER_HEADER || r->state == IN_CHAIN ||
                   r->state == IN_LOOSE_FRAMES || start_bare_sample(r, err);
        return is_blank ? read_blank(r, err) : end_sample(r, err);
    }
    if (line.data[0] == '\t' && !has_branches)
        return read_indented(r, line, err);
    struct script_frame frame = {0};
    if (has_frame(r) && bytes_starts_with(line, "  ") && line.data[2] != ' ') {
        whet_bytes source = r->state == IN_CHAIN ? line : script_before_later_fields(line);
        if (script_parse_source(source, &frame))
            return add_source(r, source, err);
    }
    if (line.data[0] == ' ' && script_is_dump(line))
        return skip_dump(r, err);
    whet_bytes rest = line;
    if (memchr(line.data, '\t', line.size) && scan_past(&rest, "\tmetric: "))
        return end_sample(r, err); /* A metric's line only repeats its sample's header. */
    struct stream_record record;
    enum script_record_kind kind = script_parse_record(line, &record);
    if (kind != SCRIPT_NO_RECORD)
        return read_record(r, kind, &record, err);
    uint64_t count;
    bool starts_sample = r->state != IN_CHAIN && r->state != IN_LOOSE_FRAMES && r->next_count == 1;
    if (starts_sample && !has_branches && text_is_decimal(line, &count)) {
        r->next_count = count;
        return end_sample(r, err);
    }
    return read_header(r, line, fields, err);
}

/* A comment starts with '#', or with '|' for `-F +srccode`. But so may a thread's name. */
static bool is_comment(whet_bytes line)
{
    if (bytes_starts_with(line, "|"))
        return line.size >= SOURCE_COLUMN && text_is_digit(line.data[1]) &&
               line.data[SOURCE_COLUMN - 1] == ' ' && line.data[SOURCE_COLUMN - 2] == ' ';
    if (!bytes_starts_with(line, "#"))
        return false;
    if (line.size == 1 || line.data[1] == ' ')
        return true;
    struct script_header header = script_parse_header(line);
    bool has_fields = header.has_time || header.has_period || header.frame.size ||
                      header.tid != STREAM_NOBODY || header.cpu != STREAM_NOBODY ||
                      (header.comm.size && header.event.size);
    return !has_fields && !bytes_ends_with(line, " ");
}

static bool read_line(struct reader *r, struct script_block *block, uint32_t id, whet_error *err)
{
    whet_bytes line = strings_query_text(block->texts.items.data[id]);
    uint32_t *known = &r->known.data[id];
    if (bytes_starts_with(line, "\t") && (*known || (*known = strings_find(&r->lines, line))))
        return r->state == IN_CHAIN ? push_frame(r, *known - 1, err)
                                    : add_known_frame(r, *known - 1, err);
    if (!block->lines.data[id].fields &&
        !script_block_add_fields(block, id, r->sink->skip_branches, err))
        return false;
    const struct script_fields *fields = &block->fields.data[block->lines.data[id].fields - 1];
    line = script_bare_line(line);
    if (r->line_number == 1 && line.size && memchr(line.data, '\r', line.size))
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: line 1: lines end in CR alone; convert them with tr '\\r' '\\n'",
                         input_name(r->in));
    if (is_comment(line))
        return script_events_read_comment(&r->events, line, err);
    return read_fields(r, (whet_bytes){line.data, fields->size}, fields, err) &&
           (!fields->has_branches || r->state == BETWEEN_SAMPLES || r->state == IN_OTHER_RECORD ||
            add_branches(r, block, fields, err));
}

/* Goes on with a chain for as long as its frames are known, and returns how many lines that is. */
static size_t read_known_frames(struct reader *r, const uint32_t *ids, size_t count)
{
    size_t room = MIN(r->stack.capacity, (size_t)SCRIPT_MAX_FRAMES) - r->stack.count, done = 0;
    const uint32_t *known = r->known.data;
    uint32_t *next = r->stack.data + r->stack.count;
    for (count = MIN(count, room); done < count && known[ids[done]]; done++)
        next[done] = known[ids[done]] - 1;
    r->stack.count += done;
    r->line_number += done;
    return done;
}

static bool scan_block(const void *context, whet_bytes text, void *block, whet_error *err)
{
    const struct reader *r = context;
    return script_block_scan(block, text, r->sink->skip_branches, err);
}

static bool take_block(void *context, void *scanned, whet_error *err)
{
    struct reader *r = context;
    struct script_block *block = scanned;
    if (!vec_extend(&r->known, block->lines.count, err))
        return false;
    strings_find_all(&r->lines, block->texts.items.data, block->lines.count, r->known.data);
    /* Without perf's tab, whether a line is a frame depends on where it stands. */
    for (size_t i = 0; i < block->lines.count; i++)
        r->known.data[i] = block->lines.data[i].fields ? 0 : r->known.data[i];
    const uint32_t *ids = block->sequence.data;
    for (size_t i = 0, count = block->sequence.count; i < count;) {
        r->line_number++;
        if (!read_line(r, block, ids[i++], err))
            return false;
        if (r->state == IN_CHAIN)
            i += read_known_frames(r, ids + i, count - i);
    }
    return true;
}

/* Whether the input ends in the middle of a chain's line. */
static bool ends_in_frame(const struct reader *r)
{
    if (r->state != IN_CHAIN)
        return false;
    return r->last_dropped == r->line_number ||
           (r->frames.data[0].has_module &&
            !r->frames.data[r->stack.data[r->stack.count - 1]].has_module);
}

static bool finish(struct reader *r, const whet_warnings *warnings, whet_error *err)
{
    const char *name = input_name(r->in);
    if (input_was_cut(r->in) || ends_in_frame(r))
        warning(warnings, "%s: the %s is cut short; dropped line %" PRIu64 " and the rest", name,
                input_was_cut(r->in) ? "gzip data" : "text",
                r->state == BETWEEN_SAMPLES ? r->line_number : r->first_line);
    else if (!end_sample(r, err))
        return false;
    size_t dropped = r->dropped.count;
    if (r->samples == 0)
        return error_set(err, WHET_MALFORMED,
                         "%s: there are no samples in this perf script text; with -F, ask for 'ip'",
                         name);
    if (dropped)
        warning(warnings, "%s: dropped what is not perf script text in %zu place%s: line%s %s",
                name, dropped, dropped == 1 ? "" : "s", dropped == 1 ? "" : "s", r->dropped.text);
    return true;
}

static void reader_free(struct reader *r)
{
    strings_free(&r->events.names);
    strings_free(&r->lines);
    vec_free(&r->frames);
    vec_free(&r->threads);
    table_free(&r->thread_index);
    vec_free(&r->known);
    vec_free(&r->comm);
    vec_free(&r->event);
    vec_free(&r->joined);
    vec_free(&r->stack);
    vec_free(&r->branches);
}

bool script_text_read(struct input *in, struct perf_metadata *metadata,
                      const struct script_sink *sink, unsigned workers,
                      const whet_warnings *warnings, whet_error *err)
{
    CLEANUP(reader_free)
    struct reader r = {.in = in, .sink = sink, .events.metadata = metadata, .next_count = 1};
    struct line_reader lines = {.scan = scan_block,
                                .take = take_block,
                                .free_scanned = script_block_free,
                                .scanned_size = sizeof(struct script_block),
                                .context = &r,
                                .lines_taken = &r.line_number};
    return script_events_open(&r.events, err) && lines_read(in, &lines, workers, err) &&
           finish(&r, warnings, err);
}
