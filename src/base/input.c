/* SPDX-License-Identifier: MIT
 * Streams through zlib's gzread(), which passes uncompressed data through. */
#include "base/input.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/gzip.h"

enum {
    READ_SIZE = 1 << 17,
};

struct input {
    gzFile stream;
    int fd;
    bool from_start; /* `fd` can seek, and the input begins at its offset 0. */
    bool ended, cut;
    int copy; /* A temporary file, or -1. */
    byte_buffer buffer;
    size_t consumed; /* Bytes of `buffer` that were delivered. */
    uint64_t line_number;
    whet_error failure; /* Why input_next_line() failed. */
    char name[];
};

struct input *input_open(const char *path, whet_error *err)
{
    bool standard = strcmp(path, "-") == 0;
    const char *name = standard ? "standard input" : path;
    size_t name_size = strlen(name) + 1;
    struct input *in = heap_allocate(1, sizeof *in + name_size, err);
    if (!in)
        return NULL;
    memcpy(in->name, name, name_size);
    in->copy = -1;
    in->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (in->fd >= 0) {
        in->from_start = lseek(in->fd, 0, SEEK_CUR) == 0;
        in->stream = gzdopen(in->fd, "rb");
    }
    if (in->stream)
        return in;
    error_system(err, "%s", name);
    file_close(&in->fd);
    free(in);
    return NULL;
}

void input_close(struct input *in)
{
    if (!in)
        return;
    gzclose(in->stream);
    file_close(&in->copy);
    vec_free(&in->buffer);
    free(in);
}

const char *input_name(const struct input *in)
{
    return in->name;
}

static bool read_stream(struct input *in, uint8_t *out, size_t size, size_t *got, whet_error *err)
{
    *got = in->ended ? 0 : gzfread(out, 1, size, in->stream);
    if (*got == size || in->ended)
        return true;
    int code;
    const char *message = gzerror(in->stream, &code);
    if (code == Z_ERRNO)
        return error_system(err, "%s", in->name);
    if (code == Z_MEM_ERROR)
        return error_no_memory(err);
    if (code != Z_OK && code != Z_BUF_ERROR) {
        const char *cause = strchr(message, ' '); /* zlib starts with "<fd:3>:". */
        return error_set(err, WHET_MALFORMED, "%s: damaged gzip data before byte %" PRId64 ":%s",
                         in->name, (int64_t)gzoffset(in->stream), cause ? cause : "");
    }
    in->ended = true;
    in->cut |= code == Z_BUF_ERROR;
    return true;
}

static whet_bytes buffered(const struct input *in)
{
    return bytes_from((whet_bytes){in->buffer.data, in->buffer.count}, in->consumed);
}

static bool buffer_more(struct input *in, size_t size, whet_error *err)
{
    whet_bytes kept = buffered(in);
    if (in->consumed && kept.size)
        memmove(in->buffer.data, kept.data, kept.size);
    in->buffer.count = kept.size;
    in->consumed = 0;
    size_t got;
    if (!vec_reserve(&in->buffer, size, err) ||
        !read_stream(in, in->buffer.data + in->buffer.count, size, &got, err))
        return false;
    in->buffer.count += got;
    return true;
}

bool input_peek(struct input *in, size_t size, whet_bytes *out, whet_error *err)
{
    size_t have = buffered(in).size;
    if (have < size && !in->ended && !buffer_more(in, size - have, err))
        return false;
    *out = buffered(in);
    out->size = MIN(out->size, size);
    return true;
}

bool input_read(struct input *in, void *out, size_t size, size_t *got, whet_error *err)
{
    whet_bytes first = buffered(in);
    first.size = MIN(first.size, size);
    if (first.size)
        memcpy(out, first.data, first.size);
    in->consumed += first.size;
    if (!read_stream(in, (uint8_t *)out + first.size, size - first.size, got, err))
        return false;
    *got += first.size;
    return true;
}

/* The bytes on disk, if the input is a whole regular file; otherwise 0. */
static uint64_t stored_size(const struct input *in)
{
    struct stat status;
    bool is_file = in->from_start && fstat(in->fd, &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? (uint64_t)status.st_size : 0;
}

bool input_inflate_whole(struct input *in, size_t most, whet_error *err)
{
    uint64_t size = in->ended ? 0 : stored_size(in);
    whet_bytes stored;
    if (size == 0 || size > most || gzdirect(in->stream))
        return true;
    if (!file_map_part(in->fd, in->name, 0, size, &stored, err))
        return error_is_survivable(err);
    byte_buffer whole = {0};
    bool is_done = false;
    bool ok = gzip_claimed_size(stored) > most || gzip_inflate(stored, &whole, &is_done, err);
    file_unmap(stored);
    if (!is_done) {
        vec_free(&whole);
        return ok;
    }
    vec_free(&in->buffer);
    in->buffer = whole;
    in->ended = true;
    lseek(in->fd, 0, SEEK_END);
    return true;
}

bool input_read_all(struct input *in, size_t most, byte_buffer *out, whet_error *err)
{
    if (!input_inflate_whole(in, most, err))
        return false;
    while (!in->ended && in->buffer.count < most)
        if (!buffer_more(in, READ_SIZE, err))
            return false;
    *out = in->buffer;
    in->buffer = (byte_buffer){0};
    return true;
}

bool input_next_line(struct input *in, whet_bytes *line)
{
    for (size_t searched = 0;;) {
        *line = buffered(in);
        whet_bytes fresh = bytes_from(*line, searched);
        const uint8_t *newline = fresh.size ? memchr(fresh.data, '\n', fresh.size) : NULL;
        if (newline)
            line->size = (size_t)(newline - line->data);
        if (line->size > INPUT_MAX_LINE)
            return error_set(&in->failure, WHET_OVER_LIMIT,
                             "%s: line %" PRIu64 ": longer than %d MiB", in->name,
                             in->line_number + 1, INPUT_MAX_LINE >> 20);
        if (newline || in->ended) {
            in->consumed += line->size + (newline != NULL);
            break;
        }
        searched = line->size;
        if (!buffer_more(in, READ_SIZE, &in->failure))
            return false;
    }
    if (!line->data)
        return false;
    if (++in->line_number == 1 && bytes_starts_with(*line, "\xef\xbb\xbf"))
        *line = (whet_bytes){line->data + 3, line->size - 3};
    line->size -= bytes_ends_with(*line, "\r");
    return true;
}

bool input_check(const struct input *in, whet_error *err)
{
    if (in->failure.status != WHET_OK)
        *err = in->failure;
    return in->failure.status == WHET_OK;
}

uint64_t input_line_number(const struct input *in)
{
    return in->line_number;
}

bool input_was_cut(const struct input *in)
{
    return in->cut;
}

int input_seekable(struct input *in, whet_error *err)
{
    if (in->from_start && gzdirect(in->stream))
        return in->fd;
    int fd = in->copy = file_open_temporary(in->name, err);
    if (fd < 0)
        return -1;
    for (uint64_t offset = 0;;) {
        whet_bytes part;
        if (!input_peek(in, READ_SIZE, &part, err) ||
            !file_write_temporary(fd, in->name, part, offset, err))
            return -1;
        if (part.size == 0)
            return fd;
        in->consumed += part.size;
        offset += part.size;
    }
}

struct input_file input_plain_file(struct input *in)
{
    uint64_t size = stored_size(in);
    return (struct input_file){.fd = in->fd, .size = size && gzdirect(in->stream) ? size : 0};
}

bool input_rewind(struct input *in, whet_error *err)
{
    int whole = input_seekable(in, err);
    return whole >= 0 && input_replace(in, whole, err);
}

bool input_replace(struct input *in, int whole, whet_error *err)
{
    int fd = fcntl(whole, F_DUPFD_CLOEXEC, 0);
    gzFile stream = fd >= 0 && lseek(fd, 0, SEEK_SET) == 0 ? gzdopen(fd, "rb") : NULL;
    if (!stream) {
        error_system(err, "%s", in->name);
        file_close(&fd);
        return false;
    }
    gzclose(in->stream);
    in->stream = stream;
    in->fd = fd;
    in->from_start = true;
    in->ended = false;
    in->buffer.count = in->consumed = 0;
    return true;
}

uint64_t input_stored_offset(const struct input *in)
{
    off_t offset = lseek(in->fd, 0, SEEK_CUR);
    return offset > 0 ? (uint64_t)offset : 0;
}
