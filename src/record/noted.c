/* SPDX-License-Identifier: MIT
 * Gathers notes until it comes to the record that they are about. */
#include "record/noted.h"

bool noted_read(struct cursor *c, struct noted *out)
{
    memset(out, 0, offsetof(struct noted, pieces));
    out->at_most = SIZE_MAX;
    while (!c->failed && !out->is_gap) {
        struct cursor ahead = cursor_clone(c);
        cursor_copy(&ahead, &out->header, sizeof out->header);
        out->record = cursor_take(c, out->header.size);
        if (ahead.failed || out->record.size < sizeof out->header)
            return false;
        if (out->header.type != NOTE_RECORD_TYPE)
            break;
        struct note note = {0};
        memcpy(&note, out->record.data, MIN(sizeof note, out->record.size));
        whet_bytes memory = cursor_take(c, note.size);
        if (note.kind == NOTE_MEMORY && out->piece_count < NOTE_MAX_PIECES) {
            out->pieces[out->piece_count++] =
                (struct stack_piece){.address = note.address, .bytes = memory};
        } else if (note.kind == NOTE_IF_SHALLOW) {
            out->at_most = note.depth;
        } else if (note.kind == NOTE_IF_DEEP) {
            out->deeper_than = note.depth;
        } else if (note.kind == NOTE_GAP) {
            out->is_gap = true;
            out->since = note.since;
            out->until = note.until;
        }
    }
    return !c->failed;
}

bool noted_apply(const struct noted *noted, struct stream_sample *sample)
{
    sample->more_stack = noted->pieces;
    sample->more_stack_count = noted->piece_count;
    if (noted->piece_count && sample->stack_copy.size == 0) {
        sample->stack_copy = sample->more_stack++->bytes;
        sample->more_stack_count--;
    }
    /* A sample that cannot be unwound counts as deep, so that exactly one clock keeps it. */
    return noted->at_most == SIZE_MAX || sample->registers.word_size == arch_of_host()->word_size;
}
