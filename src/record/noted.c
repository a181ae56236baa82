/* SPDX-License-Identifier: MIT
 * Gathers notes until it comes to the record that they are about. */
#include "record/noted.h"

bool noted_read(struct cursor *c, struct noted *out)
{
    memset(out, 0, offsetof(struct noted, pieces));
    out->at_most = SIZE_MAX;
    while (!c->failed && !out->is_gap && !out->wait.size) {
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
        if (note.kind == NOTE_MEMORY && note.address >= CAPTURE_ADDRESS) {
            out->capture = note.address == CAPTURE_ADDRESS ? memory : (whet_bytes){0};
        } else if (note.kind == NOTE_MEMORY && out->piece_count < NOTE_MAX_PIECES) {
            out->pieces[out->piece_count++] =
                (struct stack_piece){.address = note.address, .bytes = memory};
        } else if (note.kind == NOTE_IF_SHALLOW) {
            out->at_most = note.depth;
        } else if (note.kind == NOTE_IF_DEEP) {
            out->deeper_than = note.depth;
        } else if (note.kind == NOTE_WAIT && memory.size == sizeof(struct wait_note)) {
            out->wait = memory;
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
    sample->capture = noted->capture;
    sample->more_stack = noted->pieces;
    sample->more_stack_count = noted->piece_count;
    if (noted->piece_count && sample->stack_copy.size == 0) {
        sample->stack_copy = sample->more_stack++->bytes;
        sample->more_stack_count--;
    }
    /* A sample that cannot be unwound counts as deep, so that exactly one clock keeps it. */
    return noted->at_most == SIZE_MAX ||
           (sample->registers.word_size &&
            arch_running(arch_of_host(), sample->registers.word_size));
}

struct wait_note noted_wait(const struct noted *noted)
{
    struct wait_note note;
    memcpy(&note, noted->wait.data, sizeof note);
    return note;
}

void noted_decode_wait(const struct noted *noted, uint32_t event,
                       uint64_t registers[REGISTER_COUNT], struct stream_record *out)
{
    struct wait_note note = noted_wait(noted);
    *out = (struct stream_record){
        .kind = STREAM_SAMPLE,
        .mode = STREAM_MODE_USER,
        .event = event,
        .pid = note.pid,
        .tid = note.tid,
        .cpu = STREAM_NOBODY,
        .time = note.time,
        .sample = {.ip = note.registers.value[REGISTER_PC], .raw = noted->wait}};
    const struct blocked_thread place = {.sp = note.registers.value[REGISTER_SP],
                                         .pc = out->sample.ip};
    const struct arch *arch = arch_running(arch_of_host(), blocked_word_size(&place));
    out->sample.is_truncated = noted->piece_count == 0 || !arch_can_unwind(arch);
    if (out->sample.is_truncated)
        return;
    uint64_t mask = 0;
    for (unsigned i = 0; i < arch->register_count; i++)
        mask |= (uint64_t)registers_has(&note.registers, i) << arch->registers[i].perf;
    for (unsigned i = 0; i < arch->register_count; i++)
        if (registers_has(&note.registers, i))
            registers[arch_sample_place(&arch->registers[i], mask)] = note.registers.value[i];
    out->sample.registers = (struct stream_registers){
        .word_size = arch->word_size,
        .mask = mask,
        .values = {.data = (const uint8_t *)registers,
                   .size = (size_t)__builtin_popcountll(mask) * sizeof *registers}};
}
