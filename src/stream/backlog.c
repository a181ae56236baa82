/* SPDX-License-Identifier: MIT
 * Each held record is one block of memory: the record, and then all that it points to. */
#include "stream/backlog.h"

#include "stream/copy.h"

static void keep_borrowed(struct record_room *room, struct held *held)
{
    struct unwound *unwound = &held->unwound;
    unwound->frames =
        record_room_keep(room, unwound->frames, unwound->count * sizeof *unwound->frames);
    unwound->sources =
        record_room_keep(room, unwound->sources, unwound->source_count * sizeof *unwound->sources);
    record_room_keep_borrowed(room, &held->record);
}

struct held *backlog_add(struct backlog *backlog, const struct stream_record *record,
                         const struct unwound *unwound, whet_error *err)
{
    struct held copy = {.record = *record, .unwound = *unwound};
    struct record_room needed = {.used = sizeof copy};
    keep_borrowed(&needed, &copy);
    struct held *held = heap_allocate(1, needed.used, err);
    if (!held)
        return NULL;
    *held = copy;
    keep_borrowed(&(struct record_room){.base = (uint8_t *)held, .used = sizeof copy}, held);
    stream_space_hold(record->scene.process);
    stream_space_hold(record->scene.kernel);
    *(backlog->first ? &backlog->last->next : &backlog->first) = held;
    backlog->last = held;
    backlog->count++;
    backlog->frame_count += unwound->count;
    backlog->switch_count += record->kind == STREAM_SWITCH;
    return held;
}

void backlog_drop_first(struct backlog *backlog)
{
    struct held *first = backlog->first;
    backlog->first = first->next;
    backlog->count--;
    backlog->switch_count -= first->record.kind == STREAM_SWITCH;
    backlog->frame_count -= first->unwound.count;
    stream_space_release(first->record.scene.process);
    stream_space_release(first->record.scene.kernel);
    free(first);
}
