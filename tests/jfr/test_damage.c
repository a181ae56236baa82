/* SPDX-License-Identifier: MIT
 * Files that are built to have known corners, and recordings that are damaged. */
#include <fcntl.h>
#include <unistd.h>

#include "formats/formats.h"
#include "jfr/print/print.h"
#include "support/support.h"

#define WRITE "python3 $FIXTURES/write_jfr.py "
#define NOTES "whet jfr print --json --events Note "
#define VALUES " | jq -c '.recording.events[].values'"
#define NOTE                                                                                       \
    "{\"startTime\":1,\"texts\":[null,\"\",\"pooled\",\"é😀\\u001b\",\"日😀\",\"éa\"],"            \
    "\"node\":{\"name\":\"first\",\"next\":[{\"name\":\"second\",\"next\":[null]}]}}\n"

TEST(every_encoding_wide_keys_pieces_and_cycles)
{
    assert_string_equal(sh(WRITE "plain | tee plain.jfr | " NOTES "-" VALUES), NOTE);
    CHECK_CONTAINS(sh("whet jfr print plain.jfr"), "\"é😀\\x1b\"");
}

TEST(random_stacks_and_repeats_are_all_counted)
{
    sh("python3 -B $FIXTURES/write_jfr_stacks.py all.folded outer.folded >random.jfr");
    sh("whet convert --to folded random.jfr | diff - all.folded >&2");
    sh("whet convert --to folded --since 0 -j 1 random.jfr | diff - all.folded >&2");
    sh("whet convert --to folded --no-inline random.jfr | diff - outer.folded >&2");
}

TEST(a_stream_may_pass_4_gib)
{
    sh(WRITE "large >large.jfr && " WRITE "plain >plain.jfr");
    struct outcome run =
        attempt("{ for n in {1..65}; do cat large.jfr; done; head -c 100 plain.jfr; "
                "} | " NOTES "-" VALUES " | uniq -c");
    assert_string_equal(run.out, "     65 " NOTE);
    CHECK_CONTAINS(run.err, "chunk 66, byte 0x1040");
}

TEST(constants_that_multiply_or_nest_meet_limits)
{
    struct outcome run = attempt(WRITE "doubling | " NOTES "- >/dev/null");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "over 64 MiB to print");
    run = attempt(WRITE "deep | " NOTES "- >/dev/null");
    assert_int_equal(run.status, 0);
    CHECK_CONTAINS(run.err, "nested over 1000 deep");
}

TEST(pools_are_found_without_their_chain)
{
    struct outcome run = attempt(WRITE "broken-chain | " NOTES "-" VALUES);
    assert_string_equal(run.out, NOTE);
    CHECK_CONTAINS(run.err, "the chain of checkpoints is broken");
}

static void check_keeps(const char *stream, int notes, const char *warning)
{
    struct outcome run = attempt("{ %s; } | " NOTES "-" VALUES, stream);
    assert_int_equal(run.status, 0);
    assert_string_equal(run.out, notes == 1 ? NOTE : NOTE NOTE);
    CHECK_CONTAINS(run.err, warning);
}

TEST(sound_chunks_are_kept_and_the_loss_is_named)
{
    sh(WRITE "plain >a");
    check_keeps("cat a; head -c -1 a", 1, "chunk 2, byte");
    check_keeps("cat a; head -c 30 a", 1, "ends within its header; 30 bytes were dropped");
    check_keeps("cat a; head -c 200 a; cat a", 2, "200 bytes were dropped");
    check_keeps("cat a; echo rubbish; cat a", 2, "8 bytes were dropped");
    check_keeps("head -c 68 a; printf '\\0'; tail -c +70 a; cat a", 1, "impossible size");
    check_keeps("cat a; head -c 64 a; printf '\\3'; tail -c +66 a", 2, "chunk 2 is unfinished");
    check_keeps("gzip <a; gzip <a | head -c 100", 1, "dropped");
    struct outcome run = attempt("echo kept >out; head -c -1 a | whet jfr print -o out -");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "no chunk is sound");
    assert_string_equal(sh("cat out"), "kept\n");
    CHECK_CONTAINS(attempt("whet jfr summary /dev/null").err, "it is empty");
    CHECK_CONTAINS(attempt("whet jfr summary /bin/sh").err, "not a Flight Recorder file");
}

TEST(a_killed_jvms_chunk_is_read_to_its_last_flush)
{
    /* The JVM is killed once it has flushed a known frame, and long before it would end. */
    sh("javac -d . $FIXTURES/FlightLoad.java; java -XX:StartFlightRecording "
       "-XX:FlightRecorderOptions=repository=left FlightLoad 120 >/dev/null & "
       "for n in {1..600}; do sleep 0.1; "
       "[[ $(whet convert --to folded left/*/*.jfr 2>&1) = *FlightLoad.spin* ]] && break; done; "
       "kill -KILL $!; wait $! || true");
    struct outcome run = attempt("whet convert --to folded left/*/*.jfr");
    assert_int_equal(run.status, 0);
    CHECK_CONTAINS(run.err, "is unfinished");
    CHECK_CONTAINS(run.out, "FlightLoad.spin");
}

extern const struct format jfr_format;

static void read_every_way(const char *path, unsigned way)
{
    whet_error err = {0};
    struct output *out = lasting(1, sizeof *out);
    int sink = open("/dev/null", O_WRONLY);
    output_attach(out, sink, "nothing");
    struct jfr_reader reader = {.in = input_open(path, &err), .warnings = &test_warnings};
    struct jfr_print_options options = {.stack_depth = 3, .json = way == 0};
    struct profile *profile = profile_open(&err);
    CHECK_OK(reader.in && profile);
    bool ok = way <= 1   ? jfr_print(&reader, &options, out, &(struct jfr_print_totals){0}, &err)
              : way == 2 ? jfr_write_summary(&reader, NULL, false, out, &err)
              : way == 3
                  ? jfr_write_metadata(&reader, &options.filter, out, &err)
                  : jfr_format.read(profile, reader.in, &(struct load_options){.workers = 1}, &err);
    if (!ok)
        CHECK_CONTAINS(err.message, path);
    take_warnings();
    profile_close(profile);
    jfr_reader_free(&reader);
    input_close(reader.in);
    close(sink);
}

TEST(random_damage_ends_in_a_result_or_a_message)
{
    sh(WRITE "plain >0.jfr && java -XX:StartFlightRecording=filename=1.jfr,settings=none,"
             "+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=10ms "
             "$FIXTURES/SortedSums.java 1 >/dev/null");
    uint64_t seed = 1;
    for (unsigned trial = 0; trial < 1500; trial++) {
        whet_bytes file = read_file(trial % 6 ? "0.jfr" : "1.jfr");
        for (uint64_t left = 1 + random_below(&seed, 1 + file.size / 10000); left > 0; left--)
            ((uint8_t *)file.data)[random_below(&seed, file.size)] = (uint8_t)random_next(&seed);
        write_file("damaged.jfr", file);
        read_every_way("damaged.jfr", trial % 5);
    }
}
