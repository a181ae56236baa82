/* SPDX-License-Identifier: MIT
 * From stored records to the sample stream. */
#include "perf/data/reader.h"

#include <inttypes.h>

#include "perf/data/fingerprint_note.h"
#include "perf/data/source.h"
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

struct reader {
    struct perf_metadata *metadata;
    struct perf_sink sink;
    struct perf_source source;
    struct perf_order order;
    VEC(struct counter) counters;
    struct table counter_index;
    struct perf_throttling throttling;
    struct perf_last_note last_note;
    struct dropped unknown, malformed;
};

static void reader_free(struct reader *reader)
{
    perf_source_free(&reader->source);
    perf_order_free(&reader->order);
    vec_free(&reader->counters);
    table_free(&reader->counter_index);
    perf_throttling_free(&reader->throttling);
}

static void drop(struct dropped *dropped, uint32_t type, uint64_t origin)
{
    if (dropped->count == 0)
        *dropped = (struct dropped){0, origin, type};
    dropped->count++;
}

static struct counter *find_counter(struct reader *reader, uint64_t id, uint32_t tid,
                                    whet_error *err)
{
    uint32_t index, hash = hash_pair(id, tid);
    for (struct table_probe p = table_find(&reader->counter_index, hash); table_next(&p, &index);)
        if (reader->counters.data[index].id == id && reader->counters.data[index].tid == tid)
            return &reader->counters.data[index];
    size_t added = reader->counters.count;
    if (!vec_push(&reader->counters, err, (struct counter){.id = id, .tid = tid}) ||
        !table_add(&reader->counter_index, hash, added, err))
        return NULL;
    return &reader->counters.data[added];
}

static bool deliver_counters(struct reader *reader, struct perf_record *record, whet_error *err)
{
    const struct perf_events *events = &reader->metadata->events;
    struct perf_sample *sample = &record->sample;
    /* An inherited counter runs apart in each thread. */
    uint32_t tid = events->list.data[record->event].attr.inherit ? record->tid : PERF_NOBODY;
    for (size_t i = 0; i < sample->counters.count; i += sample->counter_stride) {
        uint64_t value = perf_word(sample->counters, i);
        uint64_t id = perf_word(sample->counters, i + sample->counter_id_place);
        if (!perf_events_find(events, id, &record->event))
            continue;
        struct counter *counter = find_counter(reader, id, tid, err);
        if (!counter)
            return false;
        sample->period = value >= counter->value ? value - counter->value : value;
        counter->value = value;
        if (sample->period && !perf_sink_take(reader->sink, record, err))
            return false;
    }
    return true;
}

static bool deliver(void *context, whet_bytes encoded, uint64_t origin, whet_error *err)
{
    struct reader *reader = context;
    struct perf_record record;
    if (!perf_record_decode(&reader->metadata->events, encoded, &record)) {
        drop(&reader->malformed, record.type, origin);
        return true;
    }
    if (!perf_throttling_note(&reader->throttling, &reader->metadata->events, &record, err))
        return false;
    if (perf_record_is_throttling(record.type))
        return true;
    if (record.type == PERF_RECORD_SAMPLE && record.sample.counter_id_place)
        return deliver_counters(reader, &record, err);
    if (record.type == PERF_RECORD_MMAP2 && perf_fingerprint_note_take(&reader->last_note, &record))
        return true;
    if (record.type == PERF_RECORD_MMAP2 && record.mmap.build_id.size == 0) {
        whet_bytes path = record.mmap.path;
        record.mmap.build_id = perf_metadata_build_id(
            reader->metadata,
            bytes_starts_with(path, PERF_KERNEL_PATH) ? bytes_of(PERF_KERNEL_PATH) : path);
        /* Another machine's inodes say nothing of our files. */
        if (!reader->metadata->same_host || record.mmap.build_id.size == 0)
            record.mmap.inode = record.mmap.generation = 0;
    }
    return perf_sink_take(reader->sink, &record, err);
}

static bool end_round(struct reader *reader, whet_error *err)
{
    return perf_order_end_round(&reader->order, deliver, reader, err);
}

static bool take(struct reader *reader, const struct perf_raw_record *raw, whet_error *err)
{
    if (perf_record_matters(raw->type)) {
        uint32_t event;
        uint64_t time;
        if (perf_events_identify(&reader->metadata->events, raw->type,
                                 bytes_from(raw->bytes, sizeof(struct perf_event_header)), &event,
                                 &time))
            return perf_order_add(&reader->order, raw->bytes, time, raw->origin, err) &&
                   (!perf_order_is_full(&reader->order) || end_round(reader, err));
        drop(&reader->malformed, raw->type, raw->origin);
    } else if (raw->type == PERF_FILE_FINISHED_ROUND) {
        return end_round(reader, err);
    } else if (raw->type >= PERF_FILE_ATTR && raw->type <= PERF_FILE_LAST_KNOWN) {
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
    c.swap = reader->metadata->events.swap = magic != PERF_MAGIC;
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

bool perf_read(struct input *in, struct perf_metadata *metadata, struct perf_sink sink,
               const whet_warnings *warnings, whet_error *err)
{
    CLEANUP(reader_free) struct reader reader = {.metadata = metadata, .sink = sink};
    if (!open_source(&reader, in, warnings, err))
        return false;
    for (struct perf_raw_record raw; perf_source_next(&reader.source, &raw);)
        if (!take(&reader, &raw, err))
            return false;
    if (!perf_source_check(&reader.source, err)) {
        if (err->status != WHET_MALFORMED || metadata->events.list.count == 0)
            return false;
        warning(warnings, "%s; keeping the records before that", err->message);
    }
    if (metadata->events.list.count == 0)
        return error_set(err, WHET_MALFORMED, "%s: the stream describes no event", input_name(in));
    for (int round = 0; round < 2; round++)
        if (!end_round(&reader, err))
            return false;
    warn_of(warnings, input_name(in), &reader.unknown, "unknown");
    warn_of(warnings, input_name(in), &reader.malformed, "malformed");
    perf_throttling_warn(&reader.throttling, input_name(in), warnings);
    return true;
}
