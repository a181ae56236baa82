/* SPDX-License-Identifier: MIT
 * The input is cut at fixed offsets, and a worker scans the lines that lie within its piece. A line
 * that spans pieces is joined by the calling thread, and makes a block of its own.
 *
 * A large plain file is mapped, since copying it would cost as much as scanning it. */
#include "base/lines.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/pipeline.h"

enum {
    PIECE_SIZE = 1 << 19,
    /* One fault may map a whole folio of the page cache, and those are at most this large. */
    RELEASE_SIZE = 2 << 20,
    LARGE_FILE = 8 << 20, /* A smaller one is read before threads would pay for their memory. */
};

struct piece {
    const uint8_t *bytes;
    size_t size;
    size_t head;     /* The bytes up to and with the first LF; 0 if there is none. */
    size_t tail;     /* The bytes after the last LF. */
    uint8_t *buffer; /* For a stream. */
    size_t number;   /* In a mapping, from 0. */
};

struct reading {
    struct input *in;
    const struct line_reader *reader;
    whet_bytes mapping; /* Empty for a stream. */
    size_t fetched;     /* Of the mapping. */
    struct piece *pieces;
    uint8_t *scanned; /* For each slot, and then for the joined line. */
    size_t slots, stride;
    byte_buffer joined;
};

static void *scanned_of(const struct reading *r, size_t slot)
{
    return r->scanned + slot * r->stride;
}

static bool fetch_piece(void *context, size_t slot, bool *is_end, whet_error *err)
{
    struct reading *r = context;
    struct piece *piece = &r->pieces[slot];
    if (r->mapping.size) {
        piece->number = r->fetched / PIECE_SIZE;
        piece->bytes = r->mapping.data + r->fetched;
        piece->size = MIN(r->mapping.size - r->fetched, (size_t)PIECE_SIZE);
        r->fetched += piece->size;
    } else {
        if (!piece->buffer && !(piece->bytes = piece->buffer = malloc(PIECE_SIZE)))
            return error_no_memory(err);
        if (!input_read(r->in, piece->buffer, PIECE_SIZE, &piece->size, err))
            return false;
    }
    *is_end = piece->size == 0;
    return true;
}

static whet_bytes inner_lines(const struct piece *piece)
{
    return (whet_bytes){piece->bytes + piece->head, piece->size - piece->head - piece->tail};
}

/* Mapped pages count as our memory until they are released. The piece that had this slot before,
 * and all earlier ones, have been taken. */
static void release_taken(const struct reading *r, const struct piece *piece)
{
    size_t taken = piece->number < r->slots ? 0 : (piece->number - r->slots + 1) * PIECE_SIZE;
    if (taken && taken % RELEASE_SIZE == 0)
        madvise((void *)(r->mapping.data + taken - RELEASE_SIZE), RELEASE_SIZE, MADV_DONTNEED);
}

static bool scan_piece(void *context, size_t slot, whet_error *err)
{
    const struct reading *r = context;
    struct piece *piece = &r->pieces[slot];
    release_taken(r, piece);
    const uint8_t *first = memchr(piece->bytes, '\n', piece->size);
    size_t rest = first ? piece->size - (size_t)(first - piece->bytes) : 0;
    const uint8_t *last = first ? (const uint8_t *)memrchr(first, '\n', rest) ?: first : NULL;
    piece->head = first ? (size_t)(first + 1 - piece->bytes) : 0;
    piece->tail = piece->size - (last ? (size_t)(last + 1 - piece->bytes) : 0);
    return first == last ||
           r->reader->scan(r->reader->context, inner_lines(piece), scanned_of(r, slot), err);
}

static bool join(struct reading *r, const uint8_t *bytes, size_t size, whet_error *err)
{
    if (r->joined.count + size > INPUT_MAX_LINE)
        return error_set(err, WHET_OVER_LIMIT, "%s: line %" PRIu64 ": longer than %d MiB",
                         input_name(r->in), *r->reader->lines_taken + 1, INPUT_MAX_LINE >> 20);
    return buffer_append(&r->joined, bytes, size, err);
}

static bool take_joined(struct reading *r, whet_error *err)
{
    const struct line_reader *reader = r->reader;
    if (!vec_push(&r->joined, err, '\n'))
        return false;
    whet_bytes line = {r->joined.data, r->joined.count};
    if (*reader->lines_taken == 0 && bytes_starts_with(line, "\xef\xbb\xbf"))
        line = bytes_from(line, 3);
    r->joined.count = 0;
    return reader->scan(reader->context, line, scanned_of(r, r->slots), err) &&
           reader->take(reader->context, scanned_of(r, r->slots), err);
}

static bool take_piece(void *context, size_t slot, whet_error *err)
{
    struct reading *r = context;
    const struct piece *piece = &r->pieces[slot];
    return (!piece->head || (join(r, piece->bytes, piece->head - 1, err) && take_joined(r, err))) &&
           (!inner_lines(piece).size ||
            r->reader->take(r->reader->context, scanned_of(r, slot), err)) &&
           join(r, piece->bytes + piece->size - piece->tail, piece->tail, err);
}

bool lines_read(struct input *in, const struct line_reader *reader, unsigned workers,
                whet_error *err)
{
    /* Workers must not write to the same line of the cache. */
    struct reading r = {
        .in = in, .reader = reader, .stride = align_up(reader->scanned_size, 64) + 64};
    struct input_file file = input_plain_file(in);
    /* A file that cannot be mapped, as under a limit on addresses, is read as a stream. */
    if (file.size >= LARGE_FILE &&
        !file_map_part(file.fd, input_name(in), 0, file.size, &r.mapping, err))
        r.mapping = (whet_bytes){0};
    if (r.mapping.size) /* Whoever shares standard input must find it consumed. */
        lseek(file.fd, (off_t)file.size, SEEK_SET);
    bool is_small = file.size && file.size < LARGE_FILE;
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open(is_small ? 1 : workers, err);
    r.slots = pipeline_slots(pool);
    struct pipeline steps = {
        .fetch = fetch_piece, .prepare = scan_piece, .consume = take_piece, .context = &r};
    bool ok = pool && (r.pieces = heap_new(struct piece, r.slots, err)) &&
              (r.scanned = heap_allocate(r.slots + 1, r.stride, err)) &&
              pipeline_run(&steps, pool, err) && (!r.joined.count || take_joined(&r, err));
    for (size_t slot = 0; r.scanned && slot <= r.slots; slot++)
        reader->free_scanned(scanned_of(&r, slot));
    for (size_t slot = 0; r.pieces && slot < r.slots; slot++)
        free(r.pieces[slot].buffer);
    file_unmap(r.mapping);
    free(r.scanned);
    free(r.pieces);
    vec_free(&r.joined);
    return ok;
}
