/* SPDX-License-Identifier: MIT
 * A buffered stream of results. A file appears whole or not at all.
 *
 * Writes report nothing. After one fails the rest are dropped, and output_finish() tells why. */
#pragma once

#include "base/bytes.h"
#include "base/destination.h"
#include "base/memory.h"

struct output {
    const char *name;
    int fd;
    bool owned;  /* Whether `fd` is ours to close. */
    int failure; /* The errno of the first write that failed. */
    size_t used;
    byte_buffer *memory; /* If not NULL, written to instead of `fd`. */
    /* Where a file goes. On a fatal signal, call destination_remove_temporary(). */
    struct destination destination;
    uint8_t buffer[1 << 16];
};

/* Writes to a descriptor that stays open. `name` is borrowed, for messages. */
void output_attach(struct output *out, int fd, const char *name);

/* Appends to `memory`, which is complete after output_finish(). */
void output_attach_memory(struct output *out, byte_buffer *memory, const char *name);

/* "-" is standard output. A regular file is written under a temporary name beside it and keeps its
 * owner and mode. Links are followed. Devices, FIFOs and /dev/fd/N are written in place. */
bool output_open(struct output *out, const char *path, whet_error *err);

/* Makes a regular file readable by this user alone, or by `reader` alone if it replaces a file of
 * that user's. Call it before anything is written. */
void output_make_private(struct output *out, uid_t reader);

/* Both end the output. Finishing puts the new file in place; discarding keeps the old file. */
bool output_finish(struct output *out, whet_error *err);
void output_discard(struct output *out);

void output_spill(struct output *out, whet_bytes data);

static inline void output_bytes(struct output *out, whet_bytes data)
{
    if (unlikely(data.size > sizeof out->buffer - out->used)) {
        output_spill(out, data);
    } else if (data.size) {
        memcpy(out->buffer + out->used, data.data, data.size);
        out->used += data.size;
    }
}

static ALWAYS_INLINE void output_byte(struct output *out, uint8_t byte)
{
    if (likely(out->used < sizeof out->buffer))
        out->buffer[out->used++] = byte;
    else
        output_spill(out, (whet_bytes){&(uint8_t){byte}, 1});
}

static inline void output_text(struct output *out, const char *text)
{
    output_bytes(out, bytes_of(text));
}

PRINTF(2) void output_format(struct output *out, const char *format, ...);

struct decimal {
    uint8_t text[20];
};

/* The digits of `value`, kept in `room`. Several times faster than printf(). */
static inline whet_bytes decimal_digits(struct decimal *room, uint64_t value)
{
    size_t start = sizeof room->text;
    do
        room->text[--start] = (uint8_t)('0' + value % 10);
    while ((value /= 10) > 0);
    return (whet_bytes){room->text + start, sizeof room->text - start};
}

static inline void output_number(struct output *out, uint64_t value)
{
    struct decimal room;
    output_bytes(out, decimal_digits(&room, value));
}

/* Writes "0x" and at least `digits` digits, which is from 1 to 16. */
void output_hex(struct output *out, uint64_t value, unsigned digits);
