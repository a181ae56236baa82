/* SPDX-License-Identifier: MIT
 * Each held record is one block of memory: the record, and then all that it points to. */
#include "stream/backlog.h"

/* Without a `base`, it only measures. */
struct room {
    uint8_t *base;
    size_t used;
};

static void *keep(struct room *room, const void *data, size_t size)
{
    void *copy = room->base && size ? memcpy(room->base + room->used, data, size) : (void *)data;
    room->used += size;
    return copy;
}

static void keep_bytes(struct room *room, whet_bytes *bytes)
{
    bytes->data = keep(room, bytes->data, bytes->size);
}

/* Frames come first, since they alone need to be aligned. */
static void keep_borrowed(struct room *room, struct held *held)
{
    struct stream_record *record = &held->record;
    struct unwound *unwound = &held->unwound;
    unwound->frames = keep(room, unwound->frames, unwound->count * sizeof *unwound->frames);
    unwound->sources =
        keep(room, unwound->sources, unwound->source_count * sizeof *unwound->sources);
    if (record->kind == STREAM_SAMPLE) {
        struct stream_sample *s = &record->sample;
        s->frames = keep(room, s->frames, s->depth * sizeof *s->frames);
        s->branches = keep(room, s->branches, s->branch_count * sizeof *s->branches);
        keep_bytes(room, &s->raw);
        keep_bytes(room, &s->registers.values);
        keep_bytes(room, &s->stack_copy);
    } else if (record->kind == STREAM_MAPPING) {
        keep_bytes(room, &record->mapping.path);
    } else if (record->kind == STREAM_NAME) {
        keep_bytes(room, &record->name.text);
    } else if (record->kind == STREAM_LOAD || record->kind == STREAM_UNLOAD) {
        keep_bytes(room, &record->code.name);
    } else if (record->kind == STREAM_FUNCTION) {
        keep_bytes(room, &record->function.name);
        keep_bytes(room, &record->function.arguments);
        keep_bytes(room, &record->function.file);
    } else if (record->kind == STREAM_CGROUP) {
        keep_bytes(room, &record->cgroup.path);
    }
    keep_bytes(room, &record->scene.thread_name);
    keep_bytes(room, &record->scene.process_name);
}

struct held *backlog_add(struct backlog *backlog, const struct stream_record *record,
                         const struct unwound *unwound, whet_error *err)
{
    struct held copy = {.record = *record, .unwound = *unwound};
    struct room needed = {.used = sizeof copy};
    keep_borrowed(&needed, &copy);
    struct held *held = heap_allocate(1, needed.used, err);
    if (!held)
        return NULL;
    *held = copy;
    keep_borrowed(&(struct room){.base = (uint8_t *)held, .used = sizeof copy}, held);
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
