/* SPDX-License-Identifier: MIT
 * The input is cut at fixed offsets, and a worker scans the lines that lie within its piece. A line
 * that spans pieces is joined by the calling thread, and makes a block of its own.
 *
 * Copying a piece costs as much as scanning it, so in a large plain file each worker reads its own.
 */
#include "base/lines.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/pipeline.h"

enum {
    PIECE_SIZE = 1 << 18,
    LARGE_FILE = 8 << 20, /* A smaller one is read before threads would pay for their memory. */
};

struct piece {
    uint8_t *bytes;
    size_t size;
    size_t head;     /* The bytes up to and with the first LF; 0 if there is none. */
    size_t tail;     /* The bytes after the last LF. */
    uint64_t offset; /* In `file`. */
};

struct reading {
    struct input *in;
    const struct line_reader *reader;
    struct input_file file; /* Its size is 0 for what is read as a stream. */
    uint64_t fetched;       /* Of `file`. */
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
    if (!piece->bytes && !(piece->bytes = malloc(PIECE_SIZE)))
        return error_no_memory(err);
    if (r->file.size) {
        piece->offset = r->fetched;
        piece->size = (size_t)MIN(r->file.size - r->fetched, (uint64_t)PIECE_SIZE);
        r->fetched += piece->size;
    } else if (!input_read(r->in, piece->bytes, PIECE_SIZE, &piece->size, err)) {
        return false;
    }
    *is_end = piece->size == 0;
    return true;
}

static whet_bytes inner_lines(const struct piece *piece)
{
    return (whet_bytes){piece->bytes + piece->head, piece->size - piece->head - piece->tail};
}

static bool read_piece(const struct reading *r, const struct piece *piece, whet_error *err)
{
    const char *name = input_name(r->in);
    size_t got;
    return file_read_at(r->file.fd, name, piece->bytes, piece->size, piece->offset, &got, err) &&
           (got == piece->size ||
            error_set(err, WHET_SYSTEM, "%s: the file shrank while it was read", name));
}

static bool scan_piece(void *context, size_t slot, whet_error *err)
{
    const struct reading *r = context;
    struct piece *piece = &r->pieces[slot];
    if (r->file.size && !read_piece(r, piece, err))
        return false;
    const uint8_t *first = memchr(piece->bytes, '\n', piece->size);
    const uint8_t *last = first ? memrchr(piece->bytes, '\n', piece->size) : NULL;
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
    bool is_small = file.size && file.size < LARGE_FILE;
    if (file.size >= LARGE_FILE) {
        r.file = file;
        lseek(file.fd, (off_t)file.size, SEEK_SET); /* Whoever shares it must find it consumed. */
    }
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
        free(r.pieces[slot].bytes);
    free(r.scanned);
    free(r.pieces);
    vec_free(&r.joined);
    return ok;
}
