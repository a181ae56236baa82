/* SPDX-License-Identifier: MIT
 * Inflates a compressed section in one call, as its size is known beforehand. */
#include "elf/compressed/inflate.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/memory.h"

enum {
    FORMAT_ZLIB = ELFCOMPRESS_ZLIB,
    FORMAT_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc lacks before 2.37. */

    /* The most that a byte of each format can stand for. */
    ZLIB_MAX_RATIO = 1032,
    ZSTD_MAX_RATIO = 32768,

    HUGE_PAGE = 2 << 20,
    WORTH_A_HELPER = 32 << 20,
};

bool elf_section_is_compressed(const struct elf_section *section)
{
    return (section->flags & SHF_COMPRESSED) || bytes_starts_with(section->name, ".zdebug");
}

static bool read_header(const struct elf *elf, const struct elf_section *section, whet_bytes stored,
                        uint32_t *format, struct elf_compressed *out)
{
    struct cursor c = cursor_open(stored, elf->swap);
    if (section->flags & SHF_COMPRESSED) {
        unsigned word = elf->is_64 ? 8 : 4;
        *format = cursor_u32(&c);
        cursor_take(&c, word - 4); /* ch_reserved */
        out->size = cursor_uint(&c, word);
        cursor_take(&c, word); /* ch_addralign */
    } else {
        if (!bytes_is(cursor_take(&c, 4), "ZLIB"))
            return false;
        c.swap = order_flip(true);
        *format = FORMAT_ZLIB;
        out->size = cursor_u64(&c);
    }
    out->stream = cursor_take(&c, cursor_left(&c));
    return !c.failed;
}

static bool decode(const struct elf_compressed *in, uint8_t *out, whet_error *err)
{
    bool sound;
    if (in->is_zstd) {
        sound = ZSTD_decompress(out, in->size, in->stream.data, in->stream.size) == in->size;
    } else {
        struct libdeflate_decompressor *decoder = libdeflate_alloc_decompressor();
        if (!decoder)
            return error_no_memory(err);
        sound = libdeflate_zlib_decompress(decoder, in->stream.data, in->stream.size, out, in->size,
                                           NULL) == LIBDEFLATE_SUCCESS;
        libdeflate_free_decompressor(decoder);
    }
    return sound || error_set(err, WHET_MALFORMED, "damaged compressed data");
}

/* Every byte is about to be written, so huge pages save faults and waste nothing. */
static uint8_t *allocate_block(size_t size)
{
    if (size < HUGE_PAGE)
        return malloc(size ? size : 1);
    void *block;
    if (posix_memalign(&block, HUGE_PAGE, size) != 0)
        return NULL;
    madvise(block, size - size % HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}

struct inflating {
    const struct elf_compressed *in;
    uint8_t *block;
    atomic_bool done;
};

/* Job 0 decodes while job 1 faults in pages. Clearing fresh pages is a quarter of the work, and the
 * only part that a second worker can take. */
static bool decode_or_fault_in(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    struct inflating *job = context;
    if (index == 0) {
        bool sound = decode(job->in, job->block, err);
        job->done = true;
        return sound;
    }
    for (size_t at = 0; at + HUGE_PAGE <= job->in->size && !job->done; at += HUGE_PAGE)
        madvise(job->block + at, HUGE_PAGE, MADV_POPULATE_WRITE);
    return true;
}

bool elf_compressed_read(const struct elf *elf, const struct elf_section *section,
                         whet_bytes stored, struct elf_compressed *out, whet_error *err)
{
    uint32_t format;
    if (!read_header(elf, section, stored, &format, out))
        return error_set(err, WHET_MALFORMED, "bad compression header");
    if (format != FORMAT_ZLIB && format != FORMAT_ZSTD)
        return error_set(err, WHET_UNSUPPORTED, "unknown compression type %" PRIu32, format);
    out->is_zstd = format == FORMAT_ZSTD;
    if (out->size > MIN(ELF_MAX_INFLATED_SIZE, SIZE_MAX))
        return error_set(err, WHET_OVER_LIMIT,
                         "claims to hold %" PRIu64 " bytes; the limit is %" PRIu64 " GiB",
                         out->size, ELF_MAX_INFLATED_SIZE >> 30);
    if (out->size / (out->is_zstd ? ZSTD_MAX_RATIO : ZLIB_MAX_RATIO) > out->stream.size)
        return error_set(err, WHET_MALFORMED, "%zu compressed bytes cannot hold %" PRIu64,
                         out->stream.size, out->size);
    return true;
}

static bool inflate_whole(const struct elf_compressed *in, struct pool *pool, whet_bytes *out,
                          whet_error *err)
{
    uint8_t *block = allocate_block(in->size);
    if (!block)
        return error_no_memory(err);
    struct inflating job = {.in = in, .block = block};
    if (!pool_run(pool, in->size < WORTH_A_HELPER ? 1 : 2, decode_or_fault_in, &job, err)) {
        free(block);
        return false;
    }
    *out = (whet_bytes){block, in->size};
    return true;
}

bool elf_inflate(const struct elf *elf, const struct elf_section *section, whet_bytes stored,
                 struct pool *pool, whet_bytes *out, whet_error *err)
{
    struct elf_compressed in;
    if (elf_compressed_read(elf, section, stored, &in, err) && inflate_whole(&in, pool, out, err))
        return true;
    return error_set(err, err->status, "%s: %.*s: %s", elf->path, BYTES(section->name),
                     err->message);
}
