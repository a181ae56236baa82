/* SPDX-License-Identifier: MIT
 * Decodes a DEFLATE stream in steps, and aborts unless zlib agrees. */
#include "elf/compressed/tokens.h"

#define ZLIB_CONST
#include <zlib.h>

#include "job.h"

enum {
    ROOM = 200000,
    STEP = 30011,
};

/* Wherever a block seems to start, its tokens must give what the decoder gives. */
static void compare_tokens(whet_bytes bytes)
{
    static struct deflate decoder;
    static struct token_block block;
    static uint8_t want[ROOM], got[ROOM];
    deflate_start(&decoder, bytes, (struct deflate_position){0});
    uint64_t start = tokens_find_block(&decoder, 0, 8 * (uint64_t)bytes.size);
    if (start == UINT64_MAX || !tokens_read(&decoder, start, &block) ||
        block.output_size > ROOM - DEFLATE_WINDOW - DEFLATE_OVERRUN)
        return;
    for (size_t i = 0; i < DEFLATE_WINDOW; i++)
        want[i] = got[i] = (uint8_t)(i + i / 251);
    tokens_copy(&block, got + DEFLATE_WINDOW);
    struct deflate_output out = {.data = want, .count = DEFLATE_WINDOW, .capacity = ROOM};
    if (!deflate_start(&decoder, bytes, (struct deflate_position){.block = start, .next = start}) ||
        !deflate_run_block(&decoder, &out, SIZE_MAX) || decoder.at.next != block.end ||
        out.count != DEFLATE_WINDOW + block.output_size || memcmp(got, want, out.count) != 0)
        abort();
}

void compare_with_zlib(whet_bytes bytes)
{
    static struct deflate decoder;
    static uint8_t want[ROOM], got[ROOM];
    compare_tokens(bytes);
    z_stream z = {
        .next_in = bytes.data, .avail_in = (uInt)bytes.size, .next_out = want, .avail_out = ROOM};
    if (inflateInit2(&z, -MAX_WBITS) != Z_OK)
        return;
    int verdict = inflate(&z, Z_FINISH);
    inflateEnd(&z);
    struct deflate_output out = {.data = got, .capacity = ROOM};
    struct deflate_position at = {0};
    bool ok;
    do {
        ok = deflate_start(&decoder, bytes, at) && deflate_run(&decoder, &out, out.count + STEP);
        at = decoder.at;
    } while (ok && !decoder.has_ended);
    if (verdict != Z_MEM_ERROR &&
        (ok != (verdict == Z_STREAM_END) ||
         (ok && (out.count != z.total_out || memcmp(got, want, out.count) != 0))))
        abort();
}
