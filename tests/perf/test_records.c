/* SPDX-License-Identifier: MIT
 * The reader on streams that are built here word by word, so that every value is known. */
#include <zstd.h>

#include "perf/data/reader.h"
#include "support/recording.h"
#include "support/stacks.h"

enum {
    BASIC = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
    SAMPLE_ID_ALL_BIT = 18,
};

struct stream {
    uint8_t bytes[1 << 16];
    size_t size, record;
    bool big_endian;
};

static void put(struct stream *s, size_t size, uint64_t value)
{
    CHECK(s->size + size <= sizeof s->bytes);
    for (size_t i = 0; i < size; i++)
        s->bytes[s->size++] = (uint8_t)(value >> 8 * (s->big_endian ? size - 1 - i : i));
}

#define WORDS(s, ...)                                                                              \
    put_words(s, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / 8)

static void put_words(struct stream *s, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(s, 8, words[i]);
}

static void put_pair(struct stream *s, uint32_t first, uint32_t second)
{
    put(s, 4, first);
    put(s, 4, second);
}

static void put_text(struct stream *s, const char *name)
{
    for (size_t i = 0; i < align_up(strlen(name) + 1, 8); i++)
        put(s, 1, i < strlen(name) ? (uint8_t)name[i] : 0);
}

static void begin(struct stream *s, uint32_t type, uint16_t misc)
{
    s->record = s->size;
    put(s, 4, type);
    put(s, 2, misc);
    put(s, 2, 0);
}

static void end(struct stream *s)
{
    size_t size = s->size;
    s->size = s->record + 6;
    put(s, 2, size - s->record);
    s->size = size;
}

static struct stream *start_pipe(bool big_endian)
{
    struct stream *s = lasting(1, sizeof *s);
    s->big_endian = big_endian;
    WORDS(s, PERF_MAGIC, 16);
    return s;
}

/* A software event whose id is 100 plus its config. */
static void add_event(struct stream *s, struct perf_event_attr attr)
{
    begin(s, PERF_FILE_ATTR, 0);
    put_pair(s, PERF_TYPE_SOFTWARE, 104);
    WORDS(s, attr.config, 1000, attr.sample_type, attr.read_format,
          1ULL << (s->big_endian ? 63 - SAMPLE_ID_ALL_BIT : SAMPLE_ID_ALL_BIT), 0, 0, 0,
          attr.branch_sample_type, attr.sample_regs_user);
    put_pair(s, attr.sample_stack_user, 0);
    WORDS(s, attr.sample_regs_intr, 100 + attr.config);
    end(s);
}

static struct stream *start_basic(void)
{
    struct stream *s = start_pipe(false);
    add_event(s, (struct perf_event_attr){.sample_type = BASIC});
    return s;
}

static void add_sample(struct stream *s, uint32_t pid, uint32_t tid, uint64_t time, uint64_t ip)
{
    begin(s, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    WORDS(s, ip);
    put_pair(s, pid, tid);
    WORDS(s, time);
    end(s);
}

static void end_with_trailer(struct stream *s, uint32_t pid, uint64_t time)
{
    put_pair(s, pid, pid);
    WORDS(s, time);
    end(s);
}

/* Every mapping is the page at 0x1000. */
static void add_mmap(struct stream *s, uint32_t pid, uint64_t time, const char *path)
{
    begin(s, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
    put_pair(s, pid, pid);
    WORDS(s, 0x1000, 0x1000, 0);
    put_text(s, path);
    end_with_trailer(s, pid, time);
}

static void add_fork(struct stream *s, uint32_t pid, uint32_t tid, uint32_t parent, uint64_t time,
                     uint16_t misc)
{
    begin(s, PERF_RECORD_FORK, misc);
    put_pair(s, pid, parent);
    put_pair(s, tid, parent);
    WORDS(s, time);
    end_with_trailer(s, pid, time);
}

static void add_empty(struct stream *s, uint32_t type)
{
    begin(s, type, 0);
    end(s);
}

static const char *save(const struct stream *s)
{
    write_file("perf.data", (whet_bytes){s->bytes, s->size});
    return "perf.data";
}

static bool check_every_field(void *context, struct stream_record *record, whet_error *err)
{
    (void)err;
    const struct stream_sample *s = &record->sample;
    ++*(int *)context;
    CHECK(s->ip == 2 && record->pid == 3 && record->tid == 4 && record->time == 5);
    CHECK(s->data_address == 6 && record->cpu == 8 && s->period == 9);
    CHECK(s->depth == 2 && s->frames[1].address == 14 && s->raw.size == 4);
    CHECK(s->branch_count == 1 && s->branches[0].from == 17 && s->branches[0].to == 18);
    CHECK(s->branches[0].mispredicted && !s->branches[0].predicted && s->branches[0].cycles == 19);
    CHECK(s->registers.word_size == 8 && s->registers.mask == 0x180);
    CHECK(bytes_equal(s->registers.values, (whet_bytes){(uint8_t *)(uint64_t[]){21, 22}, 16}));
    CHECK(s->stack_copy.size == 8 && s->weight == 25);
    return true;
}

TEST(every_sample_field_is_read_in_both_byte_orders)
{
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        struct stream *s = start_pipe(big_endian);
        add_event(s, (struct perf_event_attr){
                         .sample_type = PERF_SAMPLE_WEIGHT_STRUCT - 1,
                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_READ_LOST,
                         .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | PERF_BRANCH_COUNTERS,
                         .sample_regs_user = 0x180,
                         .sample_regs_intr = 1});
        begin(s, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
        WORDS(s, 100, 2);
        put_pair(s, 3, 4);
        WORDS(s, 5, 6, 100, 7);
        put_pair(s, 8, 0);
        WORDS(s, 9, 10, 11, 12, /* chain */ 2, 13, 14);
        put_pair(s, 4, 15);
        uint64_t flags = big_endian ? 1ULL << 63 | 19ULL << 44 : 1 | 19 << 4;
        WORDS(s, /* branches */ 1, 16, 17, 18, flags, 20, /* registers */ 2, 21, 22);
        WORDS(s, /* stack */ 16, 23, 24, 8, 25, 26, 27, /* registers */ 2, 28);
        WORDS(s, 29, 30, 31, 32, /* aux */ 8, 33);
        end(s);

        whet_error err;
        int samples = 0;
        struct perf_metadata metadata = {0};
        struct input *in = input_open(save(s), &err);
        CHECK_OK(in &&
                 perf_read(in, &metadata,
                           (struct stream_sink){.take = check_every_field, .context = &samples},
                           &test_warnings, &err));
        CHECK(samples == 1 && metadata.events.list.data[0].attr.sample_id_all);
        input_close(in);
        perf_metadata_free(&metadata);

        /* The stream lacks the last fields, but the reader must know just where they end. */
        s->size -= 8;
        end(s);
        assert_int_equal(read_recording(save(s)).count, 0);
        CHECK_CONTAINS(take_warnings(), "skipped 1 malformed record");
    }
}

/* Idle, kernel and exiting tasks have no user state, which makes their records shorter. */
TEST(a_sample_without_user_state_is_kept)
{
    struct stream *s = start_pipe(false);
    add_event(s,
              (struct perf_event_attr){.sample_type = BASIC | PERF_SAMPLE_REGS_USER |
                                                      PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
                                       .sample_regs_user = 0xff0fff,
                                       .sample_stack_user = 8192});
    begin(s, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
    WORDS(s, 0xffffffff81000000, 0, 1, /* ABI */ 0, /* stack size */ 0, 77);
    end(s);
    CHECK(read_recording(save(s)).records[0].sample.weight == 77);
    assert_string_equal(folded("--root process"), "swapper;[kernel.kallsyms] 1\n");
}

/* Each processor's ring is written in turn, so a sample can precede the mapping that it needs. */
TEST(records_are_applied_in_time_order)
{
    struct stream *s = start_basic();
    add_sample(s, 7, 7, 20, 0x1010);
    add_sample(s, 7, 7, 40, 0x1010);
    add_empty(s, PERF_FILE_FINISHED_ROUND);
    add_mmap(s, 7, 30, "/none/second");
    add_mmap(s, 7, 10, "/none/first");
    add_empty(s, PERF_FILE_FINISHED_ROUND);
    add_empty(s, PERF_FILE_FINISHED_ROUND);
    add_sample(s, 7, 7, 39, 0x1010); /* Later than the rounds allow, and kept all the same. */
    assert_string_equal(folded(save(s)), "[first] 1\n[second] 2\n");
}

TEST(shuffled_rounds_come_out_sorted)
{
    uint64_t seed = 3;
    struct stream *s = start_basic();
    for (uint64_t round = 0; round < 40; round++) {
        /* A round's times overlap the next one's, and no other. */
        add_sample(s, 1, 1, round * 100 + 100, 0);
        for (int i = 0; i < 30; i++)
            add_sample(s, 1, 1, round * 100 + 1 + random_below(&seed, 199), 0);
        add_empty(s, PERF_FILE_FINISHED_ROUND);
    }
    struct recording recording = read_recording(save(s));
    assert_int_equal(recording.count, 40 * 31);
    for (size_t i = 1; i < recording.count; i++)
        CHECK(recording.records[i - 1].time <= recording.records[i].time);
}

TEST(a_fork_copies_mappings_a_thread_shares_them_and_an_exec_drops_them)
{
    struct stream *s = start_basic();
    add_mmap(s, 1, 1, "/none/old");
    add_fork(s, 2, 2, 1, 2, 0);
    add_fork(s, 1, 3, 1, 3, 0);
    add_mmap(s, 1, 4, "/none/new");
    add_sample(s, 2, 2, 5, 0x1010);
    add_sample(s, 1, 3, 6, 0x1010);
    begin(s, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
    put_pair(s, 2, 2);
    put_text(s, "other");
    end_with_trailer(s, 2, 7);
    add_sample(s, 2, 2, 8, 0x1010);
    assert_string_equal(folded(text("%s --pid 2", save(s))), "[old] 1\n[unknown] 1\n");
    assert_string_equal(folded("--tid 3"), "[new] 1\n");
}

/* perf makes records up for processes that were running already. They all have time 0. */
TEST(a_made_up_fork_does_not_overwrite_mappings)
{
    for (int flagged = 0; flagged < 2; flagged++) {
        struct stream *s = start_basic();
        add_mmap(s, 1, 0, "/none/parent");
        add_mmap(s, 2, 0, "/none/child");
        add_mmap(s, 2, 0, "/none/child");
        add_fork(s, 2, 2, 1, 0, flagged ? PERF_RECORD_MISC_FORK_EXEC : 0);
        add_sample(s, 2, 2, 5, 0x1010);
        assert_string_equal(folded(save(s)), "[child] 1\n");
    }
}

TEST(each_event_has_its_own_layout_and_the_busiest_is_shown)
{
    struct stream *s = start_pipe(false);
    add_event(s, (struct perf_event_attr){.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP});
    add_event(s, (struct perf_event_attr){.config = PERF_COUNT_SW_PAGE_FAULTS,
                                          .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                         PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD});
    for (int i = 0; i < 3; i++) {
        begin(s, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
        if (i == 0)
            WORDS(s, 100, 0x10);
        else
            WORDS(s, 102, 0x10, 0x20, 7);
        end(s);
    }
    assert_string_equal(
        sh("whet report --json %s | jq -c '[.event, .unit, .total, .events[].samples]'", save(s)),
        "[\"page-faults:HG\",\"events\",14,1,2]\n");
    CHECK_CONTAINS(sh("whet report 2>&1"), "cpu-clock");
}

TEST(counters_that_a_sample_reads_become_samples_of_their_events)
{
    struct stream *s = start_pipe(false);
    for (uint64_t config = 0; config < 2; config++)
        add_event(s, (struct perf_event_attr){.config = config,
                                              .sample_type = PERF_SAMPLE_ID | PERF_SAMPLE_READ,
                                              .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID});
    const uint64_t values[][2] = {{10, 5}, {30, 5}, {60, 9}};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        begin(s, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
        WORDS(s, 100, 2, values[i][0], 100, values[i][1], 101);
        end(s);
    }
    struct recording recording = read_recording(save(s));
    const char *got = "";
    for (size_t i = 0; i < recording.count; i++)
        got = text("%s %u:%" PRIu64, got, recording.records[i].event,
                   recording.records[i].sample.period);
    assert_string_equal(got, " 0:10 1:5 0:20 0:30 1:4");
}

TEST(losses_are_counted_once)
{
    struct stream *s = start_basic();
    add_sample(s, 1, 1, 1, 0);
    begin(s, PERF_RECORD_LOST, 0);
    WORDS(s, 100, 5);
    end_with_trailer(s, 1, 2);
    assert_string_equal(sh("whet report --json %s | jq .events[0].lost", save(s)), "5\n");
    begin(s, PERF_RECORD_LOST_SAMPLES, 0); /* The total, which includes those five. */
    WORDS(s, 8);
    end_with_trailer(s, 1, 3);
    assert_string_equal(sh("whet report --json %s | jq .events[0].lost", save(s)), "8\n");
}

/* One zstd stream runs through all compressed records, and a record may straddle two of them. */
TEST(both_compressed_types_carry_state_and_partial_records)
{
    struct stream *plain = lasting(1, sizeof *plain), *s = start_basic();
    for (uint64_t i = 1; i <= 200; i++)
        add_sample(plain, 1, 1, i, i * 3);
    ZSTD_CStream *zstd = ZSTD_createCStream();
    for (size_t done = 0, piece = 0; done < plain->size; done += 101, piece++) {
        uint8_t packed[512];
        ZSTD_inBuffer in = {plain->bytes + done, MIN(plain->size - done, 101U), 0};
        ZSTD_outBuffer out = {packed, sizeof packed, 0};
        CHECK(ZSTD_compressStream2(zstd, &out, &in, ZSTD_e_flush) == 0);
        bool newer = piece % 2;
        begin(s, newer ? PERF_FILE_COMPRESSED2 : PERF_FILE_COMPRESSED, 0);
        if (newer)
            WORDS(s, out.pos);
        for (size_t i = 0; i < (newer ? align_up(out.pos, 8) : out.pos); i++)
            put(s, 1, i < out.pos ? packed[i] : 0xff);
        end(s);
    }
    ZSTD_freeCStream(zstd);
    add_empty(s, 200);
    take_warnings();
    struct recording recording = read_recording(save(s));
    assert_int_equal(recording.count, 200);
    for (size_t i = 0; i < 200; i++)
        assert_int_equal(recording.records[i].sample.ip, (i + 1) * 3);
    CHECK_CONTAINS(take_warnings(), "skipped 1 unknown record (the first, at offset");
}

TEST(damage_costs_only_what_it_touches_and_is_reported)
{
    struct stream *s = start_basic();
    add_sample(s, 1, 1, 1, 0);
    add_empty(s, PERF_RECORD_SAMPLE);
    add_sample(s, 1, 1, 2, 0);
    size_t offset = s->size;
    begin(s, PERF_RECORD_SAMPLE, 0); /* Its size stays 0. */
    add_sample(s, 1, 1, 3, 0);
    take_warnings();
    assert_int_equal(read_recording(save(s)).count, 2);
    char *warnings = take_warnings();
    CHECK_CONTAINS(warnings, text("perf.data: offset %#zx: a record is smaller than", offset));
    CHECK_CONTAINS(warnings, "skipped 1 malformed record");
}

/* The kernel stops at 127 frames, and says nothing of it. */
TEST(a_chain_at_the_kernels_limit_is_truncated)
{
    for (uint64_t depth = 126; depth <= 127; depth++) {
        struct stream *s = start_pipe(false);
        add_event(s, (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
        begin(s, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
        WORDS(s, depth + 1, PERF_CONTEXT_USER);
        for (uint64_t i = 0; i < depth; i++)
            WORDS(s, 0x10);
        end(s);
        assert_int_equal(samples_matching(folded(save(s)), "^\\[truncated\\];"), depth == 127);
    }
}

TEST(calls_in_a_branch_stack_are_the_callers)
{
    struct stream *s = start_pipe(false);
    add_event(s, (struct perf_event_attr){.sample_type = BASIC | PERF_SAMPLE_BRANCH_STACK,
                                          .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK});
    add_mmap(s, 1, 1, "/none/caller");
    begin(s, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    WORDS(s, 0x9010);
    put_pair(s, 1, 1);
    WORDS(s, 2, /* one call */ 1, 0x1010, 0x9000, 0);
    end(s);
    assert_string_equal(folded(save(s)), "[caller];[unknown] 1\n");
}
