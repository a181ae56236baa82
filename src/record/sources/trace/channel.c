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

void channel_set_plan(struct channel *channel, uint32_t pid, const struct python_plan *plan)
{
    struct channel_plan *place = &channel->plans[pid % CHANNEL_PLANS];
    if (!plan->runtime && place->pid != pid)
        return;
    place->pid = 0;
    place->plan = *plan;
    place->pid = pid;
}

struct python_plan channel_plan_of(const struct channel *channel, pid_t pid)
{
    const struct channel_plan *place = &channel->plans[(uint32_t)pid % CHANNEL_PLANS];
    return place->pid == (uint32_t)pid ? place->plan : (struct python_plan){0};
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

static bool end_record(struct outbox *outbox, bool is_encoded)
{
    whet_error ignored;
    struct encoder *e = &outbox->encoded;
    if (is_encoded && vec_push(&outbox->ends, &ignored, e->bytes.count))
        return true;
    e->bytes.count = start_of(outbox, outbox->ends.count);
    e->failed = false;
    return false;
}

bool outbox_add(struct outbox *outbox, const struct stream_record *record)
{
    if (end_record(outbox,
                   perf_record_encode(&outbox->encoded, outbox->channel->sample_type, record)))
        return true;
    if (record->kind == STREAM_SAMPLE)
        __atomic_fetch_add(&outbox->channel->lost, 1, __ATOMIC_RELAXED);
    return false;
}

void note_put_memory(struct encoder *out, uint64_t address, whet_bytes memory)
{
    struct note note = note_of(NOTE_MEMORY);
    note.address = address;
    note.size = (uint32_t)memory.size & ~7U;
    if (note.size) {
        put(out, &note, sizeof note);
        put(out, memory.data, note.size);
    }
}

whet_bytes outbox_capture(struct outbox *outbox, const struct python_subject *subject)
{
    if (!subject->plan->runtime ||
        (!outbox->capturer && !(outbox->capturer = python_capturer_open(&(whet_error){0}))))
        return (whet_bytes){0};
    return python_capture(outbox->capturer, subject);
}

void outbox_add_wait(struct outbox *outbox, const struct wait_note *wait)
{
    struct note note = note_of(NOTE_WAIT);
    note.size = sizeof *wait;
    put(&outbox->encoded, &note, sizeof note);
    put(&outbox->encoded, wait, sizeof *wait);
    end_record(outbox, !outbox->encoded.failed);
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
    python_capturer_close(outbox->capturer);
}
