/* SPDX-License-Identifier: MIT
 * Knows what each kind of record points to. */
#include "stream/copy.h"

static void keep_bytes(struct record_room *room, whet_bytes *bytes)
{
    bytes->data = record_room_keep(room, bytes->data, bytes->size);
}

/* Frames come first, since they alone need to be aligned. */
void record_room_keep_borrowed(struct record_room *room, struct stream_record *record)
{
    if (record->kind == STREAM_SAMPLE) {
        struct stream_sample *s = &record->sample;
        s->frames = record_room_keep(room, s->frames, s->depth * sizeof *s->frames);
        s->branches = record_room_keep(room, s->branches, s->branch_count * sizeof *s->branches);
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
