/* SPDX-License-Identifier: MIT
 * A ring with one writer and one reader, in an anonymous shared mapping. */
#include "record/sources/trace/channel.h"

#include <stdio.h>

void channel_warn(void *context, const char *message)
{
    struct channel *channel = context;
    for (size_t i = 0; i < channel->warning_count; i++)
        if (strcmp(channel->warnings[i], message) == 0)
            return;
    if (channel->warning_count < CHANNEL_MAX_WARNINGS)
        snprintf(channel->warnings[channel->warning_count++], sizeof *channel->warnings, "%s",
                 message);
}

static bool append(struct channel *channel, const uint8_t *bytes, size_t size)
{
    uint64_t head = channel->control.data_head;
    uint64_t tail = __atomic_load_n(&channel->control.data_tail, __ATOMIC_ACQUIRE);
    if (head - tail + size > CHANNEL_RING_SIZE)
        return false;
    size_t at = head % CHANNEL_RING_SIZE, first = MIN(size, CHANNEL_RING_SIZE - at);
    memcpy(channel->ring + at, bytes, first);
    memcpy(channel->ring, bytes + first, size - first);
    __atomic_store_n(&channel->control.data_head, head + size, __ATOMIC_RELEASE);
    return true;
}

static size_t start_of(const struct outbox *outbox, size_t index)
{
    return index ? outbox->ends.data[index - 1] : 0;
}

bool outbox_add(struct outbox *outbox, const struct stream_record *record)
{
    whet_error ignored;
    struct encoder *e = &outbox->encoded;
    if (perf_record_encode(e, outbox->channel->sample_type, record) &&
        vec_push(&outbox->ends, &ignored, e->bytes.count))
        return true;
    e->bytes.count = start_of(outbox, outbox->ends.count);
    e->failed = false;
    if (record->kind == STREAM_SAMPLE)
        __atomic_fetch_add(&outbox->channel->lost, 1, __ATOMIC_RELAXED);
    return false;
}

bool outbox_flush(struct outbox *outbox)
{
    for (; outbox->sent < outbox->ends.count; outbox->sent++) {
        size_t start = start_of(outbox, outbox->sent);
        if (!append(outbox->channel, outbox->encoded.bytes.data + start,
                    outbox->ends.data[outbox->sent] - start))
            return false;
    }
    outbox->encoded.bytes.count = outbox->ends.count = outbox->sent = 0;
    return true;
}

void outbox_free(struct outbox *outbox)
{
    vec_free(&outbox->encoded.bytes);
    vec_free(&outbox->ends);
}
