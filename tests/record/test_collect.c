/* SPDX-License-Identifier: MIT
 * Emptying rings that a model of the kernel has filled. */
#include <stdlib.h>

#include "perf/data/decode.h"
#include "perf/data/encode.h"
#include "record/noted.h"
#include "record/sources/events/attributes.h"
#include "record/sources/events/collect.h"
#include "support/support.h"

enum {
    RING_SIZE = 64 << 10,
    SAMPLE_ID = 1,
    PIECES_ID = 2,
    PERIOD = 1000,
    STACK_START = 0x7000,
};

#define SAMPLE_TYPE                                                                                \
    (RECORD_SAMPLE_HEAD | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |     \
     PERF_SAMPLE_STACK_USER)

struct model {
    struct record_plan plan;
    struct attachment attachment;
    struct fine_clock fine_clock;
    struct processor processor;
    struct collector collector;
    unsigned short random[3];
    struct perf_event_mmap_page control;
    uint8_t data[RING_SIZE];
    byte_buffer out;
    struct perf_decoder decoder;
};

/* Its two rings are the same memory, so a test uses only one of them. */
static struct model *make_model(void)
{
    whet_error err;
    struct model *m = lasting(1, sizeof *m);
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .sample_type = SAMPLE_TYPE,
                                         .sample_regs_user = 1,
                                         .sample_stack_user = 4096,
                                         .sample_id_all = 1};
    CHECK_OK(perf_events_add(&m->plan.events, &attr, &err) &&
             perf_events_add_id(&m->plan.events, 0, SAMPLE_ID, &err));
    m->attachment = (struct attachment){.plan = &m->plan, .last_id = PIECES_ID};
    m->processor = (struct processor){.pieces_id = PIECES_ID, .pieces_fd = -1};
    m->processor.samples.ring = m->processor.state.ring =
        (struct ring){.control = &m->control, .data = m->data, .size = RING_SIZE};
    m->collector = (struct collector){.attachment = &m->attachment,
                                      .fine_clock = &m->fine_clock,
                                      .random = m->random,
                                      .thinning = 1};
    return m;
}

static void end_model(struct model *m)
{
    perf_events_free(&m->plan.events);
    vec_free(&m->out);
}

/* Sets the record's size, and writes the record to the ring. */
static void deliver(struct model *m, struct encoder *e)
{
    uint16_t size = (uint16_t)e->bytes.count;
    memcpy(e->bytes.data + offsetof(struct perf_event_header, size), &size, sizeof size);
    CHECK(m->control.data_head - m->control.data_tail + size <= RING_SIZE);
    for (size_t i = 0; i < size; i++)
        m->data[m->control.data_head++ % RING_SIZE] = e->bytes.data[i];
    vec_free(&e->bytes);
}

static struct encoder begin_sample(uint64_t id, uint64_t serial)
{
    struct encoder e = {0};
    const uint64_t head[] = {PERF_RECORD_SAMPLE, id, serial, 0, serial, 0};
    put(&e, head, sizeof head);
    return e;
}

static uint8_t byte_at(uint64_t serial, uint64_t address)
{
    return (uint8_t)(serial * 7 + address * 13 + (address >> 8));
}

static void put_memory(struct encoder *e, uint64_t serial, uint64_t address, size_t size)
{
    for (size_t i = 0; i < size; i++)
        put(e, &(uint8_t){byte_at(serial, address + i)}, 1);
}

static void check_memory(whet_bytes bytes, uint64_t serial, uint64_t address)
{
    for (size_t i = 0; i < bytes.size; i++)
        CHECK(bytes.data[i] == byte_at(serial, address + i));
}

static void write_sample(struct model *m, uint64_t serial, uint64_t reserved, uint64_t used)
{
    struct encoder e = begin_sample(SAMPLE_ID, serial);
    const uint64_t fields[] = {PERIOD, 1, serial + 1, PERF_SAMPLE_REGS_ABI_64, 0, reserved};
    put(&e, fields, sizeof fields);
    put_memory(&e, serial, STACK_START, reserved);
    if (reserved)
        put_u64(&e, used);
    deliver(m, &e);
}

static void write_piece(struct model *m, uint64_t serial, uint64_t address, unsigned size)
{
    struct encoder e = begin_sample(PIECES_ID, serial);
    put_u32(&e, (uint32_t)sizeof(struct piece_header) + size + 4);
    put(&e,
        &(struct piece_header){
            .address = address, .size = size, .is_first = address == STACK_START},
        sizeof(struct piece_header));
    put_memory(&e, serial, address, size);
    put_u32(&e, 0);
    deliver(m, &e);
}

static void write_other(struct model *m, uint32_t type, uint64_t time, size_t words)
{
    struct encoder e = {0};
    put_u64(&e, type);
    for (size_t i = 0; i < words; i++)
        put_u64(&e, 1);
    const uint64_t trailer[] = {0, time, 0, SAMPLE_ID};
    put(&e, trailer, sizeof trailer);
    deliver(m, &e);
}

static void collect(struct model *m)
{
    whet_error err;
    CHECK_OK(collect_samples(&m->collector, &m->processor, &m->out, &err));
}

static bool next_record(struct model *m, struct cursor *c, struct noted *noted,
                        struct stream_record *record)
{
    if (cursor_left(c) == 0)
        return false;
    CHECK(noted_read(c, noted));
    CHECK(noted->is_gap || perf_record_decode(&m->decoder, &m->plan.events, noted->record, record));
    return true;
}

static struct cursor output_of(const struct model *m)
{
    return cursor_open((whet_bytes){m->out.data, m->out.count}, false);
}

TEST(only_the_used_part_of_a_stack_copy_is_kept)
{
    struct model *m = make_model();
    uint64_t seed = 1, used[300];
    for (uint64_t i = 0; i < COUNT_OF(used); i++) {
        used[i] = i % 5 ? random_below(&seed, 4097) : 0;
        write_sample(m, i, 4096, used[i]);
        if (i % 7 == 0 || i + 1 == COUNT_OF(used))
            collect(m);
    }
    struct noted noted;
    struct stream_record record = {0};
    uint64_t serial = 0;
    for (struct cursor c = output_of(m); next_record(m, &c, &noted, &record); serial++) {
        CHECK(serial < COUNT_OF(used));
        assert_int_equal(record.sample.stack_copy.size, used[serial]);
        assert_in_range(noted.record.size, used[serial], used[serial] + 120);
        check_memory(record.sample.stack_copy, serial, STACK_START);
    }
    assert_int_equal(serial, COUNT_OF(used));
    end_model(m);
}

/* The ring is emptied at random moments, also between a sample's pieces, and samples are lost. */
TEST(pieces_go_with_their_own_sample)
{
    struct model *m = make_model();
    uint64_t seed = 2, sizes[400] = {0}, kept = 0;
    for (uint64_t serial = 0; serial < COUNT_OF(sizes); serial++) {
        for (uint64_t page = 0, pages = random_below(&seed, 7); page < pages; page++) {
            bool is_hole = random_below(&seed, 4) == 0;
            if (!is_hole || page == 0)
                write_piece(m, serial, STACK_START + page * PIECE_SIZE, is_hole ? 0 : PIECE_SIZE);
            sizes[serial] += is_hole ? 0 : PIECE_SIZE;
            if (random_below(&seed, 3) == 0)
                collect(m);
        }
        if (serial % 9 == 0)
            write_other(m, PERF_RECORD_LOST, serial, 2);
        else
            write_sample(m, serial, 0, 0);
        kept += serial % 9 != 0;
        collect(m);
    }
    struct noted noted;
    struct stream_record record = {0};
    for (struct cursor c = output_of(m); next_record(m, &c, &noted, &record);) {
        uint64_t size = 0, serial = record.sample.ip;
        for (size_t i = 0; i < noted.piece_count; i++) {
            CHECK(record.kind == STREAM_SAMPLE);
            CHECK(i ? noted.pieces[i].address >
                          noted.pieces[i - 1].address + noted.pieces[i - 1].bytes.size
                    : noted.pieces[i].address == STACK_START);
            check_memory(noted.pieces[i].bytes, serial, noted.pieces[i].address);
            size += noted.pieces[i].bytes.size;
        }
        CHECK(record.kind != STREAM_SAMPLE || size == sizes[serial]);
        kept -= record.kind == STREAM_SAMPLE;
    }
    assert_int_equal(kept, 0);
    end_model(m);
}

TEST(pieces_that_fill_the_ring_are_given_up)
{
    struct model *m = make_model();
    for (uint64_t page = 0; page < RING_SIZE / PIECE_SIZE - 1; page++)
        write_piece(m, 0, STACK_START + page * PIECE_SIZE, PIECE_SIZE);
    collect(m);
    assert_int_equal(m->control.data_tail, m->control.data_head);
    assert_int_equal(m->out.count, 0);
    end_model(m);
}

/* Every eighth sample is of one kind, which a fixed stride would always or never pick. */
TEST(thinning_keeps_the_total_and_the_shares)
{
    enum {
        SAMPLES = 32000,
        THINNING = 8
    };
    struct model *m = make_model();
    m->collector.thinning = THINNING;
    for (uint64_t serial = 0; serial < SAMPLES; serial++) {
        write_sample(m, serial, 0, 0);
        collect(m);
    }
    struct noted noted;
    struct stream_record record = {0};
    uint64_t count = 0, total = 0, of_one_kind = 0;
    for (struct cursor c = output_of(m); next_record(m, &c, &noted, &record); count++) {
        total += record.sample.period;
        of_one_kind += record.sample.ip % THINNING ? 0 : record.sample.period;
    }
    assert_int_equal(count, SAMPLES / THINNING);
    assert_int_equal(m->collector.thinned, SAMPLES - count);
    assert_int_equal(total, (uint64_t)SAMPLES * PERIOD);
    assert_in_range(of_one_kind * 1000 / total, 105, 145);
    end_model(m);
}

TEST(a_full_ring_of_changes_makes_a_gap_from_when_it_filled)
{
    enum {
        RECORD_SIZE = 1024,
        WORDS = RECORD_SIZE / 8 - 5
    };
    whet_error err;
    struct model *m = make_model();
    uint64_t time = 0, gaps = 0;
    for (size_t records = 8; records <= RING_SIZE / RECORD_SIZE; records *= 2) {
        for (size_t i = 0; i < records; i++)
            write_other(m, PERF_RECORD_COMM, ++time, WORDS);
        CHECK_OK(collect_changes(&m->collector, &m->processor, &m->out, &err));
    }
    struct noted noted;
    struct stream_record record;
    for (struct cursor c = output_of(m); next_record(m, &c, &noted, &record);) {
        gaps += noted.is_gap;
        if (noted.is_gap) /* A mapping with the longest path takes the room of four records. */
            assert_in_range(noted.since, time - 6, time - 4);
    }
    assert_int_equal(gaps, 1);
    end_model(m);
}
