/* SPDX-License-Identifier: MIT
 * Encodes and decodes the trailer's entries. A reader skips the tags that it does not know. */
#include "perf/data/trailer.h"

#include "base/warning_log.h"
#include "perf/data/encode.h"

enum tag {
    TAG_DURATION = 1,
    TAG_CPU_TIME,
    TAG_UNFINISHED,
    TAG_WARNINGS,
    TAG_CHARGES_KERNEL,
    TAG_START,
    TAG_EPOCH,
};

enum {
    MAGIC_SIZE = sizeof PERF_TRAILER_MAGIC - 1,
    ROOM_FOR_WARNINGS = PERF_TRAILER_MAX_SIZE - 256,
};

static void put_entry(struct encoder *e, enum tag tag, const void *data, size_t size)
{
    put_u32(e, tag);
    put_u32(e, (uint32_t)size);
    put(e, data, size);
}

static size_t size_of_warnings_that_fit(whet_bytes warnings)
{
    size_t size = 0;
    for (whet_bytes rest = warnings, message;
         warning_log_next(&rest, &message) && warnings.size - rest.size <= ROOM_FOR_WARNINGS;)
        size = warnings.size - rest.size;
    return size;
}

void perf_trailer_encode(struct encoder *e, const struct perf_trailer *trailer)
{
    put(e, PERF_TRAILER_MAGIC, MAGIC_SIZE);
    put_u32(e, 0);
    size_t start = e->bytes.count;
    put_entry(e, TAG_DURATION, &trailer->duration, sizeof trailer->duration);
    put_entry(e, TAG_CPU_TIME, &trailer->cpu_time, sizeof trailer->cpu_time);
    put_entry(e, TAG_UNFINISHED, &(uint64_t){trailer->is_unfinished}, sizeof(uint64_t));
    put_entry(e, TAG_CHARGES_KERNEL, &(uint64_t){trailer->charges_kernel}, sizeof(uint64_t));
    put_entry(e, TAG_START, &trailer->start, sizeof trailer->start);
    put_entry(e, TAG_EPOCH, &trailer->epoch, sizeof trailer->epoch);
    put_entry(e, TAG_WARNINGS, trailer->warnings.data,
              size_of_warnings_that_fit(trailer->warnings));
    uint32_t size = (uint32_t)(e->bytes.count - start);
    if (!e->failed)
        memcpy(e->bytes.data + start - sizeof size, &size, sizeof size);
}

bool perf_trailer_decode(struct cursor *c, struct perf_trailer *out)
{
    *out = (struct perf_trailer){0};
    cursor_take(c, MAGIC_SIZE);
    struct cursor entries = cursor_open(cursor_take(c, cursor_u32(c)), c->swap);
    while (cursor_left(&entries)) {
        uint32_t tag = cursor_u32(&entries);
        whet_bytes bytes = cursor_take(&entries, cursor_u32(&entries));
        struct cursor value = cursor_open(bytes, c->swap);
        if (tag == TAG_DURATION)
            out->duration = cursor_u64(&value);
        else if (tag == TAG_CPU_TIME)
            out->cpu_time = cursor_u64(&value);
        else if (tag == TAG_UNFINISHED)
            out->is_unfinished = cursor_u64(&value) != 0;
        else if (tag == TAG_CHARGES_KERNEL)
            out->charges_kernel = cursor_u64(&value) != 0;
        else if (tag == TAG_START)
            out->start = cursor_u64(&value);
        else if (tag == TAG_EPOCH)
            out->epoch = cursor_u64(&value);
        else if (tag == TAG_WARNINGS)
            out->warnings = bytes;
        if (value.failed)
            return false;
    }
    return !c->failed && !entries.failed;
}
