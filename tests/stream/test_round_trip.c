/* SPDX-License-Identifier: MIT
 * A stream that is written as perf.data and read again. */
#include <fcntl.h>
#include <unistd.h>

#include "perf/data/writer.h"
#include "support/streams.h"

static struct recording round_trip(struct stream_record *records, size_t count, uint64_t fields)
{
    whet_error err;
    struct perf_events events = {0};
    for (uint64_t config = 0; config < 2; config++) {
        const struct perf_event_attr attr = {
            .type = PERF_TYPE_SOFTWARE, .config = config, .sample_type = fields};
        CHECK_OK(perf_events_add(&events, &attr, &err));
    }
    int fd = open("perf.data", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct perf_writer *writer = perf_writer_open(fd, "perf.data", &events, (char *[]){NULL}, &err);
    CHECK_OK(writer);
    for (size_t i = 0; i < count; i++)
        CHECK_OK(perf_writer_add(writer, &records[i], &err));
    CHECK_OK(perf_writer_flush(writer, &err));
    perf_writer_close(writer);
    perf_events_free(&events);
    close(fd);
    return read_recording("perf.data");
}

TEST(every_kind_of_record_comes_back_as_it_was)
{
    struct assortment source;
    assortment_fill(&source);
    struct recording read = round_trip(source.records, source.count,
                                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK |
                                           PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_RAW);
    assortment_fill(&source);
    assert_int_equal(read.count, source.count);
    for (size_t i = 0; i < read.count; i++) {
        read.records[i].scene = (struct stream_scene){0};
        assert_string_equal(record_text(&read.records[i]), record_text(&source.records[i]));
    }
    CHECK_CONTAINS(take_warnings(), "throttled sampling 1 time");
    char *dump = sh("DEBUGINFOD_URLS= perf report -D | tr -s ' '");
    CHECK_CONTAINS(dump, "PERF_RECORD_SWITCH OUT preempt");
    CHECK_CONTAINS(dump, "PERF_RECORD_SWITCH_CPU_WIDE IN prev pid/tid: 31/32");
    CHECK_CONTAINS(dump, "period: 21 addr: 0x16");
    CHECK_CONTAINS(dump, "weight: 23");
}

TEST(a_sample_keeps_only_what_its_event_has)
{
    struct assortment source;
    assortment_fill(&source);
    struct recording read = round_trip(source.records, source.count, 0);
    assert_int_equal(read.count, source.count);
    CHECK_CONTAINS(record_text(&read.records[6]),
                   "period 21 repeats 0 frames truncated 0 precise 1 branches [] data 0 weight 0 "
                   "raw [] ");
}

TEST(a_module_comes_back)
{
    struct stream_record records[] = {
        code_record(STREAM_LOAD, STREAM_NOBODY, 0x1000, 0x2000, "[ext4]"),
        {.kind = STREAM_SAMPLE, .pid = 7, .tid = 7},
    };
    records[0].mode = STREAM_MODE_KERNEL;
    records[0].code.kind = STREAM_CODE_MODULE;
    records[0].code.build_id = build_id_from(bytes_of("an id"));
    struct recording read = round_trip(records, COUNT_OF(records), 0);
    assert_int_equal(read.count, 2);
    const struct loaded_code *code = &read.records[1].scene.kernel->code;
    const struct stream_code *module = loaded_code_find(code, 0x1fff);
    CHECK(code->pieces.count == 1 && module && module->kind == STREAM_CODE_MODULE);
    CHECK(bytes_is(module->name, "[ext4]") && bytes_is(build_id_bytes(&module->build_id), "an id"));
}

TEST(a_stack_that_does_not_fit_a_record_is_truncated)
{
    enum {
        DEPTH = 7000,
        BRANCHES = 1024
    };
    struct stream_frame *frames = lasting(DEPTH, sizeof *frames);
    for (size_t i = 0; i < DEPTH; i++)
        frames[i] = (struct stream_frame){.address = 1 + i, .exact = i % 100 == 0};
    struct stream_record records[2] = {
        {.kind = STREAM_SAMPLE, .sample = {.frames = frames, .depth = DEPTH}}};
    records[1] = records[0];
    records[1].sample.branches = lasting(BRANCHES, sizeof(struct stream_branch));
    records[1].sample.branch_count = BRANCHES;
    struct recording read =
        round_trip(records, 2, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK);
    const struct stream_sample *whole = &read.records[0].sample, *cut = &read.records[1].sample;
    CHECK(whole->depth == DEPTH && !whole->is_truncated);
    CHECK(cut->depth > 4900 && cut->is_truncated && cut->branch_count == BRANCHES);
    CHECK(cut->frames[cut->depth - 1].address == cut->depth);
    CHECK(records[1].sample.is_truncated && records[1].sample.depth == cut->depth);
}
