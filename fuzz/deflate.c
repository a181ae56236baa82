/* SPDX-License-Identifier: MIT
 * Decodes a DEFLATE stream in steps, and aborts unless zlib agrees. */
#include "elf/compressed/deflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "job.h"

enum {
    ROOM = 200000,
    STEP = 30011,
};

void compare_with_zlib(whet_bytes bytes)
{
    static struct deflate decoder;
    static uint8_t want[ROOM], got[ROOM];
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
