/* SPDX-License-Identifier: MIT
 * What a held record keeps. test_unwinding.c has the limits on how long it is held. */
#include "stream/backlog.h"
#include "support/streams.h"

TEST(every_field_of_every_kind_outlives_its_source)
{
    whet_error err;
    struct backlog backlog = {0};
    struct assortment source;
    struct unwind_frame frames[] = {{.pc = 1, .sp = 2, .mark = 3, .exact = true}, {.pc = 4}};
    const char *wanted[COUNT_OF(source.records)] = {0};
    assortment_fill(&source);
    size_t count = source.count;
    for (size_t i = 0; i < count; i++) {
        struct stream_record *record = &source.records[i];
        if (record->kind == STREAM_SAMPLE) {
            record->sample.repeats = 5;
            record->sample.registers = (struct stream_registers){8, 0x180, {source.bytes + 64, 16}};
            record->sample.stack_copy = (whet_bytes){source.bytes + 80, 19};
        }
        if (record->kind == STREAM_SAMPLE || record->kind == STREAM_SWITCH)
            record->scene = (struct stream_scene){.thread_name = {source.bytes + 11, 6},
                                                  .process_name = {source.bytes + 1, 4}};
        wanted[i] = record_text(record);
        CHECK_OK(
            backlog_add(&backlog, record, &(struct unwound){.frames = frames, .count = 2}, &err));
    }
    memset(&source, 0xee, sizeof source);
    memset(frames, 0xee, sizeof frames);
    for (size_t i = 0; i < count; i++) {
        CHECK(backlog.count == count - i && backlog.frame_count == 2 * backlog.count);
        assert_string_equal(record_text(&backlog.first->record), wanted[i]);
        const struct unwind_frame *kept = backlog.first->unwound.frames;
        CHECK(kept[0].sp == 2 && kept[0].mark == 3 && kept[0].exact && kept[1].pc == 4);
        backlog_drop_first(&backlog);
    }
    CHECK(!backlog.first && backlog.frame_count == 0);
}
