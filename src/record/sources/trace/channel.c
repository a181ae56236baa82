/* SPDX-License-Identifier: MIT
 * A ring with one writer and one reader, in an anonymous shared mapping. */
#include "record/sources/trace/channel.h"

#include <stdio.h>

static bool append(struct channel *channel, whet_bytes records, size_t room)
{
    uint64_t head = channel->control.data_head;
    if (head - __atomic_load_n(&channel->control.data_tail, __ATOMIC_ACQUIRE) + records.size > room)
        return false;
    size_t at = head % CHANNEL_RING_SIZE, first = MIN(records.size, CHANNEL_RING_SIZE - at);
    memcpy(channel->ring + at, records.data, first);
    memcpy(channel->ring, records.data + first, records.size - first);
    __atomic_store_n(&channel->control.data_head, head + records.size, __ATOMIC_RELEASE);
    return true;
}

void channel_send_samples(struct channel *channel, whet_bytes encoded, size_t count)
{
    if (encoded.size && !append(channel, encoded, (size_t)CHANNEL_RING_SIZE / 8 * 7))
        __atomic_store_n(&channel->lost, channel->lost + count, __ATOMIC_RELAXED);
}

bool channel_send(struct channel *channel, const struct stream_record *record)
{
    struct encoder e = {0};
    bool sent = perf_record_encode(&e, channel->sample_type, record) &&
                append(channel, (whet_bytes){e.bytes.data, e.bytes.count}, CHANNEL_RING_SIZE);
    vec_free(&e.bytes);
    return sent;
}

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

void channel_set_at_risk(struct channel *channel, pid_t pid, bool at_risk)
{
    uint8_t *byte = &channel->at_risk[pid / 8], bit = (uint8_t)(1 << pid % 8);
    *byte = at_risk ? *byte | bit : *byte & (uint8_t)~bit;
}
