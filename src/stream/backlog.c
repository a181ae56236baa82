/* SPDX-License-Identifier: MIT
 * Each held record is one block, with what it borrowed after it. */
#include "stream/backlog.h"

/* Copies `size` bytes to `*room`, and moves that past them. */
static const uint8_t *keep(uint8_t **room, const uint8_t *data, size_t size)
{
    if (size)
        memcpy(*room, data, size);
    *room += size;
    return *room - size;
}

struct perf_held *perf_backlog_add(struct perf_backlog *backlog, const struct perf_held *held,
                                   whet_error *err)
{
    const struct perf_record *from = &held->record;
    const struct perf_sample *sample = &from->sample;
    size_t extra = from->type == PERF_RECORD_SAMPLE
                       ? 8 * (sample->chain.count + sample->branches.count)
                   : from->type == PERF_RECORD_MMAP2   ? from->mmap.path.size
                   : from->type == PERF_RECORD_COMM    ? from->comm.size
                   : from->type == PERF_RECORD_KSYMBOL ? from->ksymbol.name.size
                                                       : 0;
    struct perf_held *copy = heap_allocate(1, sizeof *copy + extra, err);
    if (!copy)
        return NULL;
    *copy = *held;
    copy->frames = NULL;
    copy->count = 0;
    if (!perf_backlog_set_frames(backlog, copy, held->frames, held->count, err)) {
        free(copy);
        return NULL;
    }
    uint8_t *room = (uint8_t *)(copy + 1);
    struct perf_record *to = &copy->record;
    if (from->type == PERF_RECORD_SAMPLE) {
        to->sample = (struct perf_sample){.ip = sample->ip,
                                          .period = sample->period,
                                          .user_abi = sample->user_abi,
                                          .chain = sample->chain,
                                          .branches = sample->branches};
        to->sample.chain.data = keep(&room, sample->chain.data, 8 * sample->chain.count);
        to->sample.branches.data = keep(&room, sample->branches.data, 8 * sample->branches.count);
    } else if (from->type == PERF_RECORD_MMAP2) {
        to->mmap.path.data = keep(&room, from->mmap.path.data, extra);
    } else if (from->type == PERF_RECORD_COMM) {
        to->comm.data = keep(&room, from->comm.data, extra);
    } else if (from->type == PERF_RECORD_KSYMBOL) {
        to->ksymbol.name.data = keep(&room, from->ksymbol.name.data, extra);
    }
    *(backlog->first ? &backlog->last->next : &backlog->first) = copy;
    backlog->last = copy;
    backlog->count++;
    copy->serial = ++backlog->added;
    return copy;
}

bool perf_backlog_set_frames(struct perf_backlog *backlog, struct perf_held *held,
                             const struct unwind_frame *frames, size_t count, whet_error *err)
{
    struct unwind_frame *copy = heap_new(struct unwind_frame, count, err);
    if (!copy)
        return false;
    if (count)
        memcpy(copy, frames, count * sizeof *copy);
    free(held->frames);
    backlog->frame_count += count - held->count;
    held->frames = copy;
    held->count = count;
    return true;
}

void perf_backlog_drop_first(struct perf_backlog *backlog)
{
    struct perf_held *first = backlog->first;
    backlog->first = first->next;
    backlog->count--;
    backlog->frame_count -= first->count;
    free(first->frames);
    free(first);
}
