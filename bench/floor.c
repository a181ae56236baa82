/* SPDX-License-Identifier: MIT
 * The least that a job on files can cost: on all processors it looks at every byte of its inputs,
 * or inflates those that are gzipped. Then it writes as many bytes as the job does. Usage:
 * whet-floor BYTES INPUT... */
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/gzip.h"
#include "base/pool.h"

enum {
    PIECE_SIZE = 2 << 20,
    CACHE_LINE = 64,
    WRITE_SIZE = 1 << 18,
};

static struct pool *pool;
static atomic_uint checksum;

static bool read_piece(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    (void)err;
    whet_bytes piece = bytes_from(*(whet_bytes *)context, index * PIECE_SIZE);
    piece.size = MIN(piece.size, (size_t)PIECE_SIZE);
    unsigned sum = 0;
    for (size_t i = 0; i < piece.size; i += CACHE_LINE)
        sum += piece.data[i];
    checksum += sum;
    madvise((void *)piece.data, piece.size, MADV_DONTNEED);
    return true;
}

static bool read_input(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    const char *path = ((char **)context)[index];
    whet_bytes file;
    if (!file_map(path, &file, err))
        return false;
    AUTO_FREE byte_buffer plain = {0};
    bool is_done = true;
    bool ok =
        bytes_starts_with(file, "\x1f\x8b")
            ? gzip_inflate(file, &plain, &is_done, err)
            : pool_run(pool, (file.size + PIECE_SIZE - 1) / PIECE_SIZE, read_piece, &file, err);
    file_unmap(file);
    return ok && (is_done || error_set(err, WHET_MALFORMED, "%s: not one gzip member", path));
}

static bool write_output(uint64_t size, whet_error *err)
{
    static uint8_t buffer[WRITE_SIZE];
    memset(buffer, 'x', sizeof buffer);
    for (ssize_t step; size > 0; size -= (uint64_t)step)
        if ((step = write(STDOUT_FILENO, buffer, MIN(size, sizeof buffer))) < 0)
            return error_system(err, "standard output");
    return true;
}

int main(int argc, char **argv)
{
    whet_error err = {.message = "usage: whet-floor BYTES INPUT..."};
    bool ok = argc > 1 && (pool = pool_open(0, &err)) &&
              pool_run(pool, (size_t)argc - 2, read_input, argv + 2, &err) &&
              write_output(strtoull(argv[1], NULL, 10), &err);
    pool_close(pool);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    return !ok;
}
