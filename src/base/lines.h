/* SPDX-License-Identifier: MIT
 * Reads text in blocks of whole lines, which workers scan side by side. The blocks are the same for
 * any number of workers. */
#pragma once

#include "base/bytes.h"
#include "base/input.h"
#include "base/pool.h"

struct line_reader {
    /* Runs on any thread. Every line of `text` ends in LF, and the first has lost any byte order
     * mark. `scanned` is zeroed at first, and is then used again for later blocks. */
    bool (*scan)(const void *context, whet_bytes text, void *scanned, whet_error *err);
    /* Runs on the calling thread, in the order of the input. The block's text is still there. */
    bool (*take)(void *context, void *scanned, whet_error *err);
    void (*free_scanned)(void *scanned);
    size_t scanned_size;
    void *context;
    const uint64_t *lines_taken; /* The count that `take` keeps, for messages. */
};

/* Reads all of `in`, of which nothing may have been consumed. `workers` is as for pool_open(). */
bool lines_read(struct input *in, const struct line_reader *reader, unsigned workers,
                whet_error *err);

/* Takes the first line off a block, and gives it without its LF or CRLF. */
static inline whet_bytes lines_next(whet_bytes *text)
{
    const uint8_t *end = memchr(text->data, '\n', text->size);
    whet_bytes line = {text->data, (size_t)(end - text->data)};
    *text = (whet_bytes){end + 1, text->size - line.size - 1};
    line.size -= bytes_ends_with(line, "\r");
    return line;
}
