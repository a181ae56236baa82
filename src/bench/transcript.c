/* SPDX-License-Identifier: MIT
 * Transcripts are made by memfd_create(2), and trimmed by punching holes. */
#include "bench/transcript.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

int transcript_open(whet_error *err)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) != 0) {
        error_system(err, "cannot keep a command's output");
        file_close(&fd);
    }
    return fd;
}

void transcript_trim(int fd, size_t size)
{
    off_t unwanted = lseek(fd, 0, SEEK_END) - (off_t)size;
    if (unwanted > 0)
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, unwanted);
}

bool transcript_read(int fd, size_t size, byte_buffer *out, whet_error *err)
{
    off_t end = lseek(fd, 0, SEEK_END);
    size_t whole = (size_t)MAX(end, 0);
    size = MIN(size, whole);
    out->count = 0;
    if (!vec_reserve(out, size + 1, err) ||
        !file_read_at(fd, "a command's output", out->data, size, whole - size, &out->count, err))
        return false;
    uint8_t *cut = size < whole && out->count ? memchr(out->data, '\n', out->count - 1) : NULL;
    if (cut) {
        out->count -= (size_t)(cut + 1 - out->data);
        memmove(out->data, cut + 1, out->count);
    }
    out->data[out->count] = '\0';
    return true;
}

const char *transcript_complaint(int fd, struct arena *arena)
{
    whet_error ignored;
    AUTO_FREE byte_buffer text = {0};
    if (!transcript_read(fd, TRANSCRIPT_COMPLAINT_SIZE, &text, &ignored) || !text.count)
        return NULL;
    for (size_t i = 0; i < text.count; i++)
        if (!text.data[i])
            text.data[i] = ' ';
    return arena_string(arena, (whet_bytes){text.data, text.count}, &ignored);
}
