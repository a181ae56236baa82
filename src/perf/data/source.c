/* SPDX-License-Identifier: MIT
 * Splits and decompresses records. All compressed records together hold one zstd stream, which is
 * never ended, and an inner record may begin in one compressed record and end in the next. */
#include "perf/data/source.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/file.h"

enum {
    WINDOW_SIZE = 1 << 18, /* Holds the largest record, and stays in a processor's cache. */
    HEADER_SIZE = sizeof(struct perf_event_header),
};

static bool damaged(const struct perf_source *source, const char *cause, whet_error *err)
{
    return error_set(err, WHET_MALFORMED, "%s: offset %#" PRIx64 ": %s", input_name(source->in),
                     source->origin, cause);
}

static size_t window_left(const struct perf_window *window)
{
    return window->bytes.count - window->consumed;
}

static bool window_make_room(struct perf_window *window, whet_error *err)
{
    size_t left = window_left(window);
    if (left)
        memmove(window->bytes.data, window->bytes.data + window->consumed, left);
    window->bytes.count = left;
    window->consumed = 0;
    return vec_reserve(&window->bytes, WINDOW_SIZE - left, err);
}

/* Takes a record if the window holds all of it; otherwise leaves `out` empty. */
static bool window_take(const struct perf_source *source, struct perf_window *window,
                        struct perf_raw_record *out, whet_error *err)
{
    *out = (struct perf_raw_record){.origin = source->origin};
    whet_bytes left =
        bytes_from((whet_bytes){window->bytes.data, window->bytes.count}, window->consumed);
    struct cursor c = cursor_open(left, source->swap);
    out->type = cursor_u32(&c);
    cursor_u16(&c);
    size_t size = cursor_u16(&c);
    if (c.failed || size > left.size)
        return true;
    if (size < HEADER_SIZE)
        return damaged(source, "a record is smaller than its header", err);
    out->bytes = (whet_bytes){left.data, size};
    window->consumed += size;
    return true;
}

static bool read_more(struct perf_source *source, size_t *got, whet_error *err)
{
    byte_buffer *bytes = &source->stored.bytes;
    if (!window_make_room(&source->stored, err))
        return false;
    uint64_t position = source->offset + bytes->count;
    size_t size = MIN(WINDOW_SIZE - bytes->count, source->end - position);
    uint8_t *room = bytes->data + bytes->count;
    if (source->fd < 0
            ? !input_read(source->in, room, size, got, err)
            : !file_read_at(source->fd, input_name(source->in), room, size, position, got, err))
        return false;
    bytes->count += *got;
    return true;
}

/* Takes the next record of the input itself. False at the end too, but then `err` is not set. */
static bool next_stored(struct perf_source *source, struct perf_raw_record *out, whet_error *err)
{
    source->origin = source->offset;
    for (size_t got = 1; got;) {
        if (!window_take(source, &source->stored, out, err))
            return false;
        source->offset += out->bytes.size;
        if (out->bytes.size)
            return true;
        if (!read_more(source, &got, err))
            return false;
    }
    if (window_left(&source->stored) || window_left(&source->inflated))
        return damaged(source, "the data ends inside a record", err);
    if (input_was_cut(source->in) || (source->end != UINT64_MAX && source->offset < source->end))
        return damaged(source, "the file is cut short", err);
    return false;
}

/* AUXTRACE and TRACING_DATA are followed by data that the size in their header leaves out. */
static bool skip_payload(struct perf_source *source, const struct perf_raw_record *record,
                         whet_error *err)
{
    struct cursor c = cursor_open_at(record->bytes, HEADER_SIZE, source->swap);
    uint64_t size = record->type == PERF_FILE_AUXTRACE ? cursor_u64(&c) : cursor_u32(&c);
    for (size_t got = 1; got;) {
        size_t step = MIN(size, window_left(&source->stored));
        source->stored.consumed += step;
        source->offset += step;
        size -= step;
        if (size == 0)
            return true;
        if (!read_more(source, &got, err))
            return false;
    }
    return damaged(source, "the data ends inside a record's payload", err);
}

static bool start_inflating(struct perf_source *source, const struct perf_raw_record *record,
                            whet_error *err)
{
    struct cursor c = cursor_open_at(record->bytes, HEADER_SIZE, source->swap);
    /* COMPRESSED2 is padded to 8 bytes, and so has a size of its own. */
    uint64_t size = record->type == PERF_FILE_COMPRESSED2 ? cursor_u64(&c) : cursor_left(&c);
    whet_bytes data = cursor_take(&c, size);
    if (c.failed)
        return damaged(source, "compressed data is larger than its record", err);
    if (!source->zstd && !(source->zstd = ZSTD_createDStream()))
        return error_no_memory(err);
    source->compressed = (ZSTD_inBuffer){data.data, data.size, 0};
    source->inflating = data.size > 0;
    return true;
}

static bool inflate_more(struct perf_source *source, whet_error *err)
{
    byte_buffer *bytes = &source->inflated.bytes;
    if (!window_make_room(&source->inflated, err))
        return false;
    ZSTD_outBuffer room = {bytes->data, WINDOW_SIZE, bytes->count};
    size_t result = ZSTD_decompressStream(source->zstd, &room, &source->compressed);
    if (ZSTD_isError(result)) {
        damaged(source, "damaged compressed data", err);
        return error_set(err, WHET_MALFORMED, "%s (%s)", err->message, ZSTD_getErrorName(result));
    }
    bytes->count = room.pos;
    source->inflating = source->compressed.pos < source->compressed.size || room.pos == room.size;
    return true;
}

bool perf_source_next(struct perf_source *source, struct perf_raw_record *out)
{
    whet_error *err = &source->failure;
    for (bool ok = true; ok;) {
        if (!window_take(source, &source->inflated, out, err))
            return false;
        if (out->bytes.size)
            return true;
        if (source->inflating) {
            ok = inflate_more(source, err);
            continue;
        }
        if (!next_stored(source, out, err))
            return false;
        if (out->type == PERF_FILE_COMPRESSED || out->type == PERF_FILE_COMPRESSED2)
            ok = start_inflating(source, out, err);
        else if (out->type == PERF_FILE_AUXTRACE || out->type == PERF_FILE_TRACING_DATA)
            ok = skip_payload(source, out, err);
        else
            return true;
    }
    return false;
}

bool perf_source_check(const struct perf_source *source, whet_error *err)
{
    if (source->failure.status != WHET_OK)
        *err = source->failure;
    return source->failure.status == WHET_OK;
}

void perf_source_free(struct perf_source *source)
{
    vec_free(&source->stored.bytes);
    vec_free(&source->inflated.bytes);
    ZSTD_freeDStream(source->zstd);
}
