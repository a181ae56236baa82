/* SPDX-License-Identifier: MIT
 * Writes perf.data. The file has, in order: header, ids, attributes, data, the features' extents,
 * the features, the trailer. The data is compressed records and the ends of rounds. */
#include "perf/data/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "perf/data/encode.h"
#include "perf/data/names.h"

enum {
    ATTR_SIZE = 128, /* The largest that perf 6.1 accepts. */
    COMPRESSION_ZSTD = 1,
    COMPRESSION_LEVEL = 1,
    /* The input for one compressed record, which has room for zstd's worst growth of 1%. */
    PIECE_SIZE = 60 << 10,
    /* What perf sets aside for the contents of each compressed record. */
    INFLATED_LIMIT = 128 << 10,
    FLUSH_SIZE = 1 << 20,
    MAX_FEATURES = 64, /* All that the first word of the header can list. */
};

/* The part of the file's end that changes from flush to flush. */
struct progress {
    uint64_t sample_times[2]; /* The first and the last. */
    struct encoder trailer;
};

struct perf_writer {
    int fd;
    const char *name;
    const struct perf_events *events;
    struct perf_file_header header; /* As it was last written to the file. */
    struct encoder records, out, features;
    size_t feature_count;
    size_t feature_starts[MAX_FEATURES + 1]; /* In `features`; and then the end of the last. */
    size_t sample_times_at;                  /* In `features`. */
    struct progress added, flushed;
    bool has_new_trailer;
    ZSTD_CStream *zstd;
};

static void put_header(struct encoder *e, uint32_t type, size_t body_size)
{
    struct perf_event_header header = {.type = type, .size = (uint16_t)(sizeof header + body_size)};
    put(e, &header, sizeof header);
}

static void put_string(struct encoder *e, const char *text)
{
    put_u32(e, (uint32_t)padded_size(bytes_of(text)));
    put_padded(e, bytes_of(text));
}

/* With several events, each record has its event's id, which is the event's index plus one. */
static uint64_t sample_type_of(const struct perf_writer *writer, size_t event)
{
    uint64_t sampled = writer->events->list.data[event].attr.sample_type;
    return PERF_ENCODED_ALWAYS | (sampled & PERF_ENCODED_IF_SAMPLED) |
           (writer->events->list.count > 1 ? PERF_SAMPLE_IDENTIFIER : 0);
}

static void put_attr(struct encoder *e, const struct perf_writer *writer, size_t event)
{
    struct perf_event_attr attr = writer->events->list.data[event].attr;
    attr.size = ATTR_SIZE;
    /* perf refuses a tracepoint without the formats of its fields, which we do not record. */
    if (attr.type == PERF_TYPE_TRACEPOINT)
        attr.type = PERF_TYPE_RAW;
    attr.sample_type = sample_type_of(writer, event);
    attr.branch_sample_type &= ~(uint64_t)(PERF_SAMPLE_BRANCH_HW_INDEX | PERF_BRANCH_COUNTERS);
    attr.sample_id_all = 1;
    attr.read_format = PERF_FORMAT_ID;
    attr.sample_regs_user = 0;
    attr.sample_stack_user = 0;
    attr.sample_max_stack = UINT16_MAX; /* Unwound stacks may be deeper than the kernel's limit. */
    uint8_t stored[ATTR_SIZE] = {0};
    memcpy(stored, &attr, MIN(sizeof attr, sizeof stored));
    put(e, stored, sizeof stored);
}

/* Ends the feature whose contents have just been put. Features must be put in numerical order. */
static void end_feature(struct perf_writer *writer, enum perf_feature feature)
{
    writer->feature_starts[++writer->feature_count] = writer->features.bytes.count;
    writer->header.features[0] |= 1ULL << feature;
}

static void encode_features(struct perf_writer *writer, char *const *command_line)
{
    struct encoder *e = &writer->features;
    struct utsname system;
    uname(&system);
    put_string(e, system.nodename);
    end_feature(writer, PERF_FEATURE_HOSTNAME);
    put_string(e, system.release);
    end_feature(writer, PERF_FEATURE_OSRELEASE);
    put_string(e, system.machine);
    end_feature(writer, PERF_FEATURE_ARCH);
    put_u32(e, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
    put_u32(e, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    end_feature(writer, PERF_FEATURE_NRCPUS);

    uint32_t word_count = 0;
    while (command_line[word_count])
        word_count++;
    put_u32(e, word_count);
    for (uint32_t i = 0; i < word_count; i++)
        put_string(e, command_line[i]);
    end_feature(writer, PERF_FEATURE_CMDLINE);

    put_u32(e, (uint32_t)writer->events->list.count);
    put_u32(e, ATTR_SIZE);
    for (size_t i = 0; i < writer->events->list.count; i++) {
        put_attr(e, writer, i);
        put_u32(e, 1);
        put_string(e, writer->events->list.data[i].name);
        put_u64(e, i + 1);
    }
    end_feature(writer, PERF_FEATURE_EVENT_DESC);

    writer->sample_times_at = e->bytes.count;
    put(e, writer->added.sample_times, sizeof writer->added.sample_times);
    end_feature(writer, PERF_FEATURE_SAMPLE_TIME);

    /* Version, method, level, ratio (unknown until the end) and limit. */
    const uint32_t compression[] = {0, COMPRESSION_ZSTD, COMPRESSION_LEVEL, 0, INFLATED_LIMIT};
    put(e, compression, sizeof compression);
    end_feature(writer, PERF_FEATURE_COMPRESSED);
}

static bool write_header(struct perf_writer *writer, struct perf_file_header header,
                         whet_error *err)
{
    return file_write_at(writer->fd, writer->name,
                         (whet_bytes){(const uint8_t *)&header, sizeof header}, 0, err);
}

static bool write_out(struct perf_writer *writer, uint64_t offset, whet_error *err)
{
    if (writer->out.failed)
        return error_no_memory(err);
    return file_write_at(writer->fd, writer->name,
                         (whet_bytes){writer->out.bytes.data, writer->out.bytes.count}, offset,
                         err);
}

/* Adds the contents of `out` to the data, and puts the features and the trailer after it. */
static bool append_data(struct perf_writer *writer, const struct progress *progress,
                        whet_error *err)
{
    struct perf_file_header bare = writer->header, grown = writer->header;
    bare.features[0] = 0;
    grown.data.size += writer->out.bytes.count;
    uint64_t features =
        grown.data.offset + grown.data.size + writer->feature_count * sizeof(struct perf_extent);
    for (size_t i = 0; i < writer->feature_count; i++) {
        put_u64(&writer->out, features + writer->feature_starts[i]);
        put_u64(&writer->out, writer->feature_starts[i + 1] - writer->feature_starts[i]);
    }
    memcpy(writer->features.bytes.data + writer->sample_times_at, progress->sample_times,
           sizeof progress->sample_times);
    put(&writer->out, writer->features.bytes.data, writer->features.bytes.count);
    put(&writer->out, progress->trailer.bytes.data, progress->trailer.bytes.count);
    /* The new data lands on the old features, so the header first stops listing any. */
    if (!write_header(writer, bare, err) ||
        !write_out(writer, bare.data.offset + bare.data.size, err) ||
        !write_header(writer, grown, err))
        return false;
    writer->header = grown;
    return true;
}

static bool compress_records(struct perf_writer *writer, whet_error *err)
{
    const byte_buffer *records = &writer->records.bytes;
    for (size_t done = 0; done < records->count; done += PIECE_SIZE) {
        uint8_t packed[PERF_MAX_RECORD_SIZE - sizeof(struct perf_event_header)];
        ZSTD_inBuffer in = {records->data + done, MIN(records->count - done, (size_t)PIECE_SIZE),
                            0};
        ZSTD_outBuffer out = {packed, sizeof packed, 0};
        if (ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush) != 0)
            return error_no_memory(err);
        put_header(&writer->out, PERF_FILE_COMPRESSED, out.pos);
        put(&writer->out, packed, out.pos);
    }
    return true;
}

bool perf_writer_set_trailer(struct perf_writer *writer, const struct perf_trailer *trailer,
                             const struct code_names *names, whet_error *err)
{
    writer->added.trailer.bytes.count = 0;
    perf_trailer_encode(&writer->added.trailer, trailer);
    if (names)
        perf_names_encode(&writer->added.trailer, names);
    writer->has_new_trailer = true;
    return !writer->added.trailer.failed || error_no_memory(err);
}

static bool note_flushed(struct perf_writer *writer, whet_error *err)
{
    const byte_buffer *trailer = &writer->added.trailer.bytes;
    memcpy(writer->flushed.sample_times, writer->added.sample_times,
           sizeof writer->added.sample_times);
    writer->has_new_trailer = false;
    writer->flushed.trailer.bytes.count = 0;
    return buffer_append(&writer->flushed.trailer.bytes, trailer->data, trailer->count, err);
}

bool perf_writer_flush(struct perf_writer *writer, whet_error *err)
{
    bool has_round = writer->records.bytes.count || writer->header.data.size == 0;
    if (!has_round && !writer->has_new_trailer)
        return true;
    writer->out.bytes.count = 0;
    if (!compress_records(writer, err))
        return false;
    writer->records.bytes.count = 0;
    if (has_round)
        put_header(&writer->out, PERF_FILE_FINISHED_ROUND, 0);
    if (append_data(writer, &writer->added, err))
        return note_flushed(writer, err);
    /* Restore the features. Even on a full disk they fit, since they were there before. */
    whet_error ignored;
    writer->out.bytes.count = 0;
    append_data(writer, &writer->flushed, &ignored);
    return false;
}

static bool write_start(struct perf_writer *writer, whet_error *err)
{
    struct perf_file_header *header = &writer->header;
    size_t count = writer->events->list.count;
    header->magic = PERF_MAGIC;
    header->size = sizeof *header;
    header->attr_size = ATTR_SIZE + sizeof(struct perf_extent);
    header->attrs = (struct perf_extent){header->size + 8 * count, header->attr_size * count};
    header->data.offset = header->attrs.offset + header->attrs.size;
    for (size_t i = 0; i < count; i++)
        put_u64(&writer->out, i + 1);
    for (size_t i = 0; i < count; i++) {
        put_attr(&writer->out, writer, i);
        put_u64(&writer->out, header->size + 8 * i);
        put_u64(&writer->out, 8);
    }
    /* An empty round, because perf refuses a file whose data has size 0. */
    return write_out(writer, header->size, err) && perf_writer_flush(writer, err);
}

struct perf_writer *perf_writer_open(int fd, const char *name, const struct perf_events *events,
                                     char *const *command_line, whet_error *err)
{
    struct perf_writer *writer = heap_new(struct perf_writer, 1, err);
    if (!writer)
        return NULL;
    *writer = (struct perf_writer){
        .fd = fd, .name = name, .events = events, .zstd = ZSTD_createCStream()};
    encode_features(writer, command_line);
    if (!writer->zstd || writer->features.failed ||
        ZSTD_isError(ZSTD_initCStream(writer->zstd, COMPRESSION_LEVEL)))
        error_no_memory(err);
    else if (write_start(writer, err))
        return writer;
    perf_writer_close(writer);
    return NULL;
}

static bool add_encoded(struct perf_writer *writer, const struct stream_record *record,
                        whet_error *err)
{
    if (perf_record_encode(&writer->records, sample_type_of(writer, record->event), record))
        return writer->records.bytes.count < FLUSH_SIZE || perf_writer_flush(writer, err);
    if (writer->records.failed)
        return error_no_memory(err);
    return error_set(err, WHET_OVER_LIMIT, "%s: a record is over 64 KiB", writer->name);
}

bool perf_writer_add(struct perf_writer *writer, struct stream_record *record, whet_error *err)
{
    if (record->kind == STREAM_SAMPLE) {
        uint64_t *times = writer->added.sample_times;
        times[0] = times[0] ? MIN(times[0], record->time) : record->time;
        times[1] = MAX(times[1], record->time);
        perf_sample_fit(&record->sample);
    }
    if (record->kind != STREAM_MAPPING || !record->mapping.fingerprint.layout)
        return add_encoded(writer, record, err);
    const struct elf_fingerprint *f = &record->mapping.fingerprint;
    char name[sizeof PERF_NOTE_PREFIX "]" + 5 * sizeof "0123456789abcdef"];
    snprintf(name, sizeof name,
             PERF_NOTE_PREFIX ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 "]",
             f->layout, f->code, f->variant, f->functions, f->stamp);
    struct stream_record note = *record;
    note.mapping = (struct stream_mapping){
        .start = record->mapping.start, .size = record->mapping.size, .path = bytes_of(name)};
    return add_encoded(writer, &note, err) && add_encoded(writer, record, err);
}

uint64_t perf_writer_file_size(const struct perf_writer *writer)
{
    return writer->header.data.offset + writer->header.data.size +
           writer->feature_count * sizeof(struct perf_extent) + writer->features.bytes.count +
           writer->flushed.trailer.bytes.count;
}

void perf_writer_close(struct perf_writer *writer)
{
    if (!writer)
        return;
    vec_free(&writer->records.bytes);
    vec_free(&writer->out.bytes);
    vec_free(&writer->features.bytes);
    vec_free(&writer->added.trailer.bytes);
    vec_free(&writer->flushed.trailer.bytes);
    ZSTD_freeCStream(writer->zstd);
    free(writer);
}
