/* SPDX-License-Identifier: MIT
 * Orders perf.data's records, decodes them, and completes them from the file's metadata. */
#include "perf/data/reader.h"

#include <inttypes.h>

#include "base/scan.h"
#include "base/warning_log.h"
#include "perf/data/decode.h"
#include "perf/data/source.h"
#include "stream/losses.h"
#include "stream/order.h"
#include "stream/throttling.h"

/* Records that were left out for one reason. */
struct dropped {
    uint64_t count, first_origin;
    uint32_t first_type;
};

/* The last value of a counter that samples read. */
struct counter {
    uint64_t id, value;
    uint32_t tid;
};

/* What a mapping named PERF_NOTE_PREFIX tells of the mapping that follows. */
struct note {
    uint32_t pid;
    uint64_t start;
    struct elf_fingerprint fingerprint;
};

struct reader {
    struct perf_metadata *metadata;
    struct stream_sink sink;
    struct perf_source source;
    struct stream_order order;
    struct perf_decoder *decoder;
    VEC(struct counter) counters;
    struct table counter_index;
    struct throttling throttling;
    struct stream_losses losses;
    struct note last_note; /* Zeroed unless the last mapping was a note. */
    struct dropped unknown, malformed;
    VEC(struct stream_frame) named; /* Of the latest sample, with the names of generated code. */
};

static void reader_free(struct reader *reader)
{
    perf_source_free(&reader->source);
    stream_order_free(&reader->order);
    free(reader->decoder);
    vec_free(&reader->counters);
    vec_free(&reader->named);
    table_free(&reader->counter_index);
    throttling_free(&reader->throttling);
}

static void drop(struct dropped *dropped, uint32_t type, uint64_t origin)
{
    if (dropped->count == 0)
        *dropped = (struct dropped){.first_origin = origin, .first_type = type};
    dropped->count++;
}

static struct counter *find_counter(struct reader *reader, uint64_t id, uint32_t tid,
                                    whet_error *err)
{
    uint32_t index, hash = hash_pair(id, tid);
    for (struct table_probe p = table_find(&reader->counter_index, hash); table_next(&p, &index);)
        if (reader->counters.data[index].id == id && reader->counters.data[index].tid == tid)
            return &reader->counters.data[index];
    struct counter added = {.id = id, .tid = tid};
    bool ok = table_append(&reader->counter_index, hash, &reader->counters, &index, err, added);
    return ok ? &reader->counters.data[index] : NULL;
}

/* With `perf record --call-graph lbr`, the callers in user space are the calls among the branches.
 * The decoder has room for those calls after the sample's frames. */
static void take_calls_as_frames(const struct perf_metadata *metadata, struct stream_record *record)
{
    struct stream_sample *s = &record->sample;
    if (s->depth == 0)
        s->frames[s->depth++] = stream_sampled_frame(record);
    while (s->depth > 1 && s->frames[s->depth - 2].kind == STREAM_FRAME_NATIVE)
        s->depth--;
    for (size_t i = 0; i < s->branch_count; i++)
        if (s->branches[i].from)
            s->frames[s->depth++] = (struct stream_frame){
                .address = s->branches[i].from, .kind = STREAM_FRAME_NATIVE, .exact = true};
    s->is_truncated = perf_pmus_calls_fill_stack(
        &metadata->pmus, &metadata->events.list.data[record->event], record->cpu, s->branch_count);
}

static bool send_counters(struct reader *reader, const struct stream_record *read, whet_error *err)
{
    const struct perf_events *events = &reader->metadata->events;
    struct perf_counters counters = reader->decoder->counters;
    /* An inherited counter has a separate value in each thread. */
    uint32_t tid = events->list.data[read->event].attr.inherit ? read->tid : STREAM_NOBODY;
    while (cursor_left(&counters.words)) {
        struct cursor c = cursor_open(cursor_take(&counters.words, counters.stride), events->swap);
        uint64_t value = cursor_u64(&c);
        cursor_take(&c, counters.id_offset - sizeof value);
        uint64_t id = cursor_u64(&c);
        struct stream_record record = *read;
        if (!perf_events_find(events, id, &record.event))
            continue;
        struct counter *counter = find_counter(reader, id, tid, err);
        if (!counter)
            return false;
        record.sample.period = value >= counter->value ? value - counter->value : value;
        counter->value = value;
        if (record.sample.period && !stream_send(reader->sink, &record, err))
            return false;
    }
    return true;
}

/* These functions are numbered apart from those that records define. */
static bool send_named_functions(struct reader *reader, whet_error *err)
{
    const struct stream_functions *functions = &reader->metadata->code_names.functions;
    for (size_t i = 0; i < functions->list.count; i++) {
        struct stream_record record = {.kind = STREAM_FUNCTION,
                                       .pid = STREAM_NOBODY,
                                       .tid = STREAM_NOBODY,
                                       .cpu = STREAM_NOBODY,
                                       .function = functions->list.data[i]};
        record.function.number += STREAM_MAX_FUNCTIONS;
        if (!stream_send(reader->sink, &record, err))
            return false;
    }
    return true;
}

/* Gives a source frame to each frame in generated code that has a name, and no source frame yet. */
static bool name_generated_frames(struct reader *reader, struct stream_record *record,
                                  whet_error *err)
{
    struct stream_sample *s = &record->sample;
    struct code_name_range names =
        code_names_of_process(&reader->metadata->code_names, record->pid);
    if (!names.count)
        return true;
    if (s->depth == 0 && s->ip)
        s->frames[s->depth++] = stream_sampled_frame(record);
    if (!vec_reserve(&reader->named, 2 * s->depth + 1, err))
        return false;
    struct stream_frame *out = reader->named.data;
    for (size_t i = 0; i < s->depth; i++) {
        struct stream_frame frame = *out++ = s->frames[i];
        if (frame.kind != STREAM_FRAME_NATIVE ||
            (i + 1 < s->depth && s->frames[i + 1].kind == STREAM_FRAME_SOURCE))
            continue;
        const struct code_name *name =
            code_names_find(names, frame.address - !frame.exact, record->time);
        if (name && name->function)
            *out++ = (struct stream_frame){
                .address = stream_source_address(name->function + STREAM_MAX_FUNCTIONS, name->line),
                .kind = STREAM_FRAME_SOURCE,
                .exact = true};
    }
    s->frames = reader->named.data;
    s->depth = (size_t)(out - s->frames);
    return true;
}

/* The stack is that of the event that took the sample, whichever counters the sample has. */
static bool send_sample(struct reader *reader, struct stream_record *record, whet_error *err)
{
    const struct perf_event_attr *attr = &reader->metadata->events.list.data[record->event].attr;
    /* The kernel cuts a chain at this limit without marking it as unfinished. */
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : PERF_MAX_STACK_DEPTH;
    record->sample.is_truncated |= record->sample.depth == limit && !attr->sample_stack_user;
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        take_calls_as_frames(reader->metadata, record);
    if (reader->sink.wants_source_frames && !name_generated_frames(reader, record, err))
        return false;
    if (reader->decoder->counters.id_offset)
        return send_counters(reader, record, err);
    return stream_send(reader->sink, record, err);
}

static bool parse_note(whet_bytes name, struct elf_fingerprint *f)
{
    uint64_t *const words[] = {&f->layout, &f->code, &f->variant, &f->functions, &f->stamp};
    bool ok = scan_text(&name, PERF_NOTE_PREFIX);
    for (size_t i = 0; ok && i < COUNT_OF(words); i++)
        ok = scan_text(&name, ":") && scan_hex(&name, words[i]);
    return ok && bytes_is(name, "]");
}

static bool send_mapping(struct reader *reader, struct stream_record *record, whet_error *err)
{
    struct stream_mapping *mapping = &record->mapping;
    struct note note = {.pid = record->pid, .start = mapping->start}, last = reader->last_note;
    bool is_note = !mapping->executable && parse_note(mapping->path, &note.fingerprint);
    reader->last_note = is_note ? note : (struct note){0};
    if (is_note)
        return true;
    if (last.pid == note.pid && last.start == note.start)
        mapping->fingerprint = last.fingerprint;
    const struct arch *arch = reader->metadata->events.header.arch;
    if (mapping->build_id.size == 0 && bytes_is(mapping->path, "[vdso]") && arch &&
        arch->word_size == 8 && mapping->start <= UINT32_MAX) {
        /* A 32-bit program has another vDSO. Without any id, this machine's would be taken. */
        struct build_id id = perf_metadata_build_id(reader->metadata, bytes_of("[vdso32]"));
        mapping->build_id = id.size ? id : build_id_of_contents((whet_bytes){0});
    } else if (mapping->build_id.size == 0) {
        bool is_kernel = bytes_starts_with(mapping->path, STREAM_KERNEL_PATH);
        mapping->build_id = perf_metadata_build_id(
            reader->metadata, is_kernel ? bytes_of(STREAM_KERNEL_PATH) : mapping->path);
        /* Another machine's inodes say nothing of our files. */
        if (!reader->metadata->same_host || mapping->build_id.size == 0)
            mapping->inode = mapping->generation = 0;
    }
    return stream_send(reader->sink, record, err);
}

static bool deliver(void *context, whet_bytes encoded, uint64_t origin, whet_error *err)
{
    struct reader *reader = context;
    const struct perf_events *events = &reader->metadata->events;
    struct stream_record record;
    if (!perf_record_decode(reader->decoder, events, encoded, &record)) {
        drop(&reader->malformed, reader->decoder->type, origin);
        return true;
    }
    if (!throttling_note(&reader->throttling, &events->header, &record, err))
        return false;
    stream_losses_note(&reader->losses, &record);
    if (record.kind == STREAM_MAPPING)
        return send_mapping(reader, &record, err);
    if (record.kind == STREAM_FUNCTION && !reader->sink.wants_source_frames)
        return true;
    if (record.kind != STREAM_SAMPLE)
        return stream_send(reader->sink, &record, err);
    return send_sample(reader, &record, err);
}

static bool end_round(struct reader *reader, whet_error *err)
{
    return stream_order_end_round(&reader->order, deliver, reader, err);
}

static bool take(struct reader *reader, const struct perf_raw_record *raw, whet_error *err)
{
    if (perf_record_matters(raw->type)) {
        uint32_t event;
        uint64_t time;
        if (perf_events_identify(&reader->metadata->events, raw->type,
                                 bytes_from(raw->bytes, sizeof(struct perf_event_header)), &event,
                                 &time))
            return stream_order_add(&reader->order, raw->bytes, time, raw->origin, err) &&
                   (!stream_order_is_full(&reader->order) || end_round(reader, err));
        drop(&reader->malformed, raw->type, raw->origin);
    } else if (raw->type == PERF_FILE_FINISHED_ROUND) {
        return end_round(reader, err);
    } else if (raw->type >= PERF_FILE_ATTR && raw->type <= PERF_FILE_LAST_KNOWN) {
        if (!stream_flush(reader->sink, err))
            return false;
        if (perf_metadata_add_record(reader->metadata, raw->type, raw->bytes, err))
            return true;
        if (err->status != WHET_MALFORMED)
            return error_set(err, err->status, "%s: offset %#" PRIx64 ": %s",
                             input_name(reader->source.in), raw->origin, err->message);
        drop(&reader->malformed, raw->type, raw->origin);
    } else if (raw->type == 0 || raw->type > PERF_KERNEL_LAST_KNOWN) {
        drop(&reader->unknown, raw->type, raw->origin);
    }
    return true;
}

bool perf_is_data(whet_bytes start)
{
    return bytes_starts_with(start, "PERFILE2") || bytes_starts_with(start, "2ELIFREP") ||
           bytes_starts_with(start, "PERFFILE");
}

static bool open_source(struct reader *reader, struct input *in, const whet_warnings *warnings,
                        whet_error *err)
{
    const char *name = input_name(in);
    whet_bytes start;
    if (!input_peek(in, PERF_PIPE_HEADER_SIZE, &start, err))
        return false;
    struct cursor c = cursor_open(start, false);
    uint64_t magic = cursor_u64(&c);
    struct perf_events *events = &reader->metadata->events;
    c.swap = events->swap = events->header.swaps_memory = magic != PERF_MAGIC;
    events->header.arch = &arch_x86_64; /* Unless a feature names another. */
    if (c.swap && magic != __builtin_bswap64(PERF_MAGIC))
        return error_set(err, WHET_UNSUPPORTED, "%s: not perf.data of version 2 (Linux 3.4 on)",
                         name);
    reader->source = (struct perf_source){.in = in, .fd = -1, .end = UINT64_MAX, .swap = c.swap};
    if (cursor_u64(&c) == PERF_PIPE_HEADER_SIZE) {
        uint8_t header[PERF_PIPE_HEADER_SIZE];
        size_t got;
        reader->source.offset = sizeof header;
        return input_read(in, header, sizeof header, &got, err);
    }
    struct perf_extent data;
    reader->source.fd = input_seekable(in, err);
    if (reader->source.fd < 0 ||
        !perf_metadata_read_file(reader->metadata, reader->source.fd, name, &data, warnings, err))
        return false;
    reader->source.offset = data.offset;
    if (data.size)
        reader->source.end = data.offset + data.size;
    else
        warning(warnings,
                "%s: the recorder did not finish this file; reading the whole records that it has",
                name);
    return true;
}

static void warn_of(const whet_warnings *warnings, const char *name, const struct dropped *dropped,
                    const char *kind)
{
    if (dropped->count)
        warning(warnings,
                "%s: skipped %" PRIu64 " %s record%s (the first, at offset %#" PRIx64
                ", has type %u)",
                name, dropped->count, kind, dropped->count == 1 ? "" : "s", dropped->first_origin,
                dropped->first_type);
}

/* A trailer has the recorder's own account of any loss. */
static void repeat_recorder(const struct reader *reader, const char *name,
                            const whet_warnings *warnings)
{
    for (whet_bytes rest = reader->metadata->trailer.warnings, message;
         warning_log_next(&rest, &message);)
        if (message.size)
            warning(warnings, "%s: %.*s", name, BYTES(message));
    if (!reader->metadata->has_trailer)
        stream_losses_warn(&reader->losses, name, warnings);
    throttling_warn(&reader->throttling, name, warnings);
}

bool perf_read(struct input *in, struct perf_metadata *metadata, struct stream_sink sink,
               const whet_warnings *warnings, whet_error *err)
{
    CLEANUP(reader_free) struct reader reader = {.metadata = metadata, .sink = sink};
    reader.decoder = heap_new(struct perf_decoder, 1, err);
    if (!reader.decoder || !open_source(&reader, in, warnings, err))
        return false;
    reader.decoder->reads_only_leaves = sink.needs_only_leaves;
    reader.decoder->skips_source_frames = !sink.wants_source_frames;
    if (sink.wants_source_frames && !send_named_functions(&reader, err))
        return false;
    for (struct perf_raw_record raw; perf_source_next(&reader.source, &raw);)
        if (!take(&reader, &raw, err))
            return false;
    if (!perf_source_check(&reader.source, err)) {
        if (err->status != WHET_MALFORMED || metadata->events.list.count == 0)
            return false;
        const whet_error damage = *err;
        if (!stream_flush(sink, err))
            return false;
        warning(warnings, "%s; keeping the records before that", damage.message);
    }
    if (metadata->events.list.count == 0)
        return error_set(err, WHET_MALFORMED, "%s: the stream describes no event", input_name(in));
    for (int round = 0; round < 2; round++)
        if (!end_round(&reader, err))
            return false;
    if (!stream_flush(sink, err))
        return false;
    warn_of(warnings, input_name(in), &reader.unknown, "unknown");
    warn_of(warnings, input_name(in), &reader.malformed, "malformed");
    repeat_recorder(&reader, input_name(in), warnings);
    return true;
}

struct reading {
    struct input *in;
    struct perf_metadata *metadata;
    const whet_warnings *warnings;
};

static bool produce(void *context, struct stream_sink sink, whet_error *err)
{
    const struct reading *reading = context;
    return perf_read(reading->in, reading->metadata, sink, reading->warnings, err);
}

bool perf_read_unwound(struct input *in, struct perf_metadata *metadata,
                       struct unwinding_options options, struct pool *pool,
                       const whet_warnings *warnings, whet_error *err)
{
    struct reading reading = {.in = in, .metadata = metadata, .warnings = warnings};
    options.header = &metadata->events.header;
    return unwinding_run(&options, produce, &reading, pool, err);
}
