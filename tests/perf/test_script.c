/* SPDX-License-Identifier: MIT
 * perf script text as a sample stream: against the perf.data that stock perf printed it from, and
 * written out here where only other versions or tools print it so. */
#include <stdio.h>

#include "perf/script/reader.h"
#include "stream/tasks.h"
#include "support/recording.h"

#define PERF_SCRIPT "DEBUGINFOD_URLS= perf script --show-mmap-events"
#define MAP_APP "PERF_RECORD_MMAP2 7/7: [0x555000(0x2000) @ 0x1000 08:04 12 34]: r-xp /bin/app\n"
#define MAP_LIB "PERF_RECORD_MMAP2 7/7: [0x7f1000(0x9000) @ 0 <00ff10>]: r-xp /a b (c)/lib.so\n"

struct describer {
    const struct stream_space *process;
    byte_buffer text;
};

static void say(struct describer *d, const char *words)
{
    whet_error err;
    CHECK_OK(buffer_append(&d->text, words, strlen(words), &err));
}

static void say_place(struct describer *d, const char *before, uint64_t address)
{
    const struct stream_map *map = stream_space_find(d->process, address);
    whet_bytes path = bytes_of(map ? map->binary->path : "");
    char place[256];
    snprintf(place, sizeof place, "%s%.*s%s%" PRIx64, before, BYTES(bytes_basename(path)),
             map ? "+" : "", map ? address - map->start + map->offset : address);
    say(d, place);
}

/* A line for each sample, with the file and offset of each address as a consumer finds them. */
static char *describe(const char *path, size_t max_frames, size_t min_branches)
{
    struct recording recording = read_recording(path);
    struct describer d = {0};
    for (size_t i = 0; i < recording.count; i++) {
        const struct stream_record *record = &recording.records[i];
        if (record->kind != STREAM_SAMPLE || record->sample.branch_count < min_branches)
            continue;
        d.process = record->scene.process;
        if (record->sample.repeats)
            say(&d, text("%" PRIu64 "x ", record->sample.repeats + 1));
        say_place(&d, "", record->sample.ip);
        for (size_t depth = 1; depth < MIN(max_frames, record->sample.depth); depth++)
            say_place(&d, "<", record->sample.frames[depth].address);
        for (size_t j = 0; j < record->sample.branch_count; j++) {
            say_place(&d, " ", record->sample.branches[j].from);
            say_place(&d, ">", record->sample.branches[j].to);
        }
        say(&d, "\n");
    }
    char *all = text("%.*s", (int)d.text.count, (const char *)d.text.data);
    vec_free(&d.text);
    return all;
}

static char *describe_text(const char *script)
{
    write_file("script.txt", bytes_of(script));
    return describe("script.txt", SIZE_MAX, 0);
}

static struct recording read_text(const char *script)
{
    write_file("script.txt", bytes_of(script));
    return read_recording("script.txt");
}

static void check_fields(const char *name, const char *flags, size_t max_frames)
{
    sh(PERF_SCRIPT " -i %s.data %s >script.txt", name, flags);
    char *want = describe(text("%s.data", name), max_frames, 1);
    CHECK_CONTAINS(want, text(">%s+", name));
    if (strcmp(describe("script.txt", max_frames, 1), want) != 0)
        FAIL("%s differs with %s", name, flags);
    CHECK_LACKS(take_warnings(), "dropped");
}

TEST(stock_perfs_text_gives_the_samples_of_its_recording)
{
    static const char *const builds[][2] = {{"moved", "-fPIE -pie"}, {"fixed", "-no-pie"}};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        const char *name = builds[i][0];
        sh("gcc -O1 %s $FIXTURES/branch_contexts.c -o %s && whet record --branches=run-ahead "
           "-F 200 -o %s.data -- sh -c './%s 80 & ./%s 80; wait'",
           builds[i][1], name, name, name, name);
        check_fields(name, "-F +brstack --no-inline --header --show-task-events", SIZE_MAX);
        check_fields(name, "-F +brstack,+pid,+srcline,+misc --ns", SIZE_MAX);
        check_fields(name, "-F pid,ip,dso,brstack", SIZE_MAX);
        check_fields(name, "-F ip,dso,brstack", SIZE_MAX);
        check_fields(name, "-F comm,tid,period,event,ip,sym,dso,brstack", SIZE_MAX);
        check_fields(name, "-F ip,brstack", 1);
        check_fields(name, "-F ip,brstack -G", 1);
        check_fields(name, "-F pid,ip,brstack -G", 1);
        check_fields(name, "-F +brstack -G", 1);
        sh("whet convert %s.data --to perf-script -o own.txt", name);
        CHECK(strcmp(describe("own.txt", SIZE_MAX, 1),
                     describe(text("%s.data", name), SIZE_MAX, 1)) == 0);
    }
}

TEST(a_line_with_only_a_count_repeats_the_next_sample)
{
    assert_string_equal(describe_text(MAP_APP "12\n"
                                              "          555010 0x555100/0x555008/P/-/-/0\n"
                                              "          555020 0x555100/0x555008/P/-/-/0\n"
                                              "3\n\t  555010\n\t  555204\n"
                                              " 0x555100/0x555008/P/-/-/0\n"),
                        "12x app+1010 app+1100>app+1008\n"
                        "app+1020 app+1100>app+1008\n"
                        "3x app+1010<app+1204 app+1100>app+1008\n");
}

TEST(addresses_without_tabs_are_a_chain_only_before_branches)
{
    assert_string_equal(describe_text("  4005dc\n  400634\n 0x4005c8/0x4005dc/P/-/-/0\n"),
                        "4005dc<400634 4005c8>4005dc\n");
    assert_string_equal(describe_text("           4005dc\n           400634\n\n"),
                        "4005dc\n400634\n");
    assert_string_equal(describe_text("400634 0x1/0x2\n 0x3/0x4/P/-/-/0\n"), "400634 1>2\n4 3>4\n");
}

TEST(branches_keep_their_flags_whatever_fields_they_have)
{
    struct recording r =
        read_text(" 0x1/0x2/M/-/-/7  0x3(/a (b)/c d)/0x4([unknown])/P/X/A/65535/COND/- "
                  "0x5/0x6/PN/-/-/2/COND/SPEC_CORRECT_PATH 0x7/0x8/-\n");
    struct perf_branch_entry got[4];
    assert_int_equal(r.records[0].sample.branch_count, COUNT_OF(got));
    memcpy(got, r.records[0].sample.branches, sizeof got);
    CHECK(got[0].from == 1 && got[0].mispred && !got[0].predicted && got[0].cycles == 7);
    CHECK(got[1].to == 4 && got[1].predicted && got[1].in_tx && got[1].abort);
    CHECK(got[1].cycles == 65535 && got[2].predicted && got[2].cycles == 2 && !got[2].abort);
    CHECK(got[3].from == 7 && got[3].to == 8 && !got[3].mispred && !got[3].predicted);
    assert_string_equal(take_warnings(), "");
}

TEST(addresses_have_any_length_and_case)
{
    uint64_t seed = 1;
    for (unsigned round = 0; round < 256; round++) {
        uint64_t from = random_next(&seed) >> round % 64, to = random_next(&seed) >> round / 4;
        struct recording r =
            read_text(text(" 0x%" PRIx64 "/0x%" PRIX64 "/P/-/-/0 0x1/0x2/P/-/-/0\n", from, to));
        assert_int_equal(r.records[0].sample.branches[0].from, from);
        assert_int_equal(r.records[0].sample.branches[0].to, to);
    }
}

TEST(a_damaged_branch_costs_the_older_ones_and_a_warning)
{
    assert_string_equal(describe_text(" 0x1/0x2/P/-/-/0 0x3/0xZ/P/-/-/0 0x5/0x6/P/-/-/0\n"
                                      " 0x1/0x2/P/-/-/0 0x3/0x4"),
                        "2 1>2\n2 1>2\n");
    CHECK_CONTAINS(take_warnings(), "lines 1, 2");
}

TEST(other_records_keep_their_fields)
{
    struct recording r = read_text(
        "PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x100) @ 0xffffffff81000000]: x [kernel]\n"
        "a b 7 [002] 1.500000: PERF_RECORD_COMM exec: a:b/c:7/7\n" MAP_LIB
        "PERF_RECORD_MMAP2 7/7: [0x1000(0x1000) @ 0 00:00 0 0]: rw-p /data\n"
        "PERF_RECORD_FORK(7:8):(7:7)\nPERF_RECORD_SWITCH OUT\nPERF_RECORD_LOST lost 41\n"
        "a b 8 [003] 2.000000001: 9 cycles:u:            7f1234 f+0x1 (/a b (c)/lib.so)\n"
        "PERF_RECORD_EXIT(7:8):(1:1)\n");
    const struct stream_record *at = r.records;
    assert_int_equal(r.count, 8);
    CHECK(at[0].mode == STREAM_MODE_KERNEL && at[0].mapping.executable);
    CHECK(at[1].name.is_exec && bytes_is(at[1].name.text, "a:b/c"));
    CHECK(at[1].time == 1500000000 && at[1].cpu == 2);
    CHECK(bytes_is(at[2].mapping.path, "/a b (c)/lib.so") && at[2].mapping.size == 0x9000);
    assert_string_equal(build_id_format(build_id_bytes(&at[2].mapping.build_id)).digits, "00ff10");
    CHECK(!at[3].mapping.executable && at[4].kind == STREAM_FORK && at[4].parent.tid == 7);
    CHECK(at[5].lost.count == 41 && at[7].kind == STREAM_EXIT && at[7].tid == 8);
    CHECK(at[6].pid == 7 && at[6].tid == 8 && at[6].cpu == 3 && at[6].time == 2000000001);
    CHECK(at[6].sample.period == 9 && at[6].sample.ip == 0x7f1234);
    assert_string_equal(r.event_names[at[6].event], "cycles:u");
    assert_string_equal(take_warnings(), "");
}

TEST(an_offset_that_two_files_hold_goes_where_the_branches_went)
{
    assert_string_equal(describe_text(MAP_APP MAP_LIB "\n\t1010\n\t1505\n\t1305\n\t8000\n"
                                                      " 0x7f2500/0x7f2008/P/-/-/0"
                                                      " 0x555300/0x7f2400/P/-/-/0\n"),
                        "lib.so+1010<lib.so+1505<app+1305<lib.so+8000 "
                        "lib.so+1500>lib.so+1008 app+1300>lib.so+1400\n");
    assert_string_equal(take_warnings(), "");
    assert_string_equal(describe_text(MAP_APP MAP_LIB "\n\t            1010\n"), "app+1010\n");
    CHECK_CONTAINS(take_warnings(), "'dso'");
}

TEST(a_large_fixed_program_holds_a_number_as_offset_and_as_address)
{
    const char *map = "PERF_RECORD_MMAP2 7/7: [0x400000(0x900000) @ 0 0:0 0 0]: r-xp /big\n";
    const char *branch = " 0x500100/0x900000/P/-/-/0\n";
    assert_string_equal(describe_text(text("%s\t500010\n\t600000\n%s", map, branch)),
                        "big+500010<big+600000 big+100100>big+500000\n");
    assert_string_equal(describe_text(text("%s\t900010\n\t600000\n%s", map, branch)),
                        "big+500010<big+200000 big+100100>big+500000\n");
}

TEST(a_child_has_mappings_though_no_fork_is_shown)
{
    assert_string_equal(
        describe_text(MAP_APP "    9/9               555010\n    9            555020\n"),
        "app+1010\napp+1020\n");
}

TEST(other_text_is_not_taken_for_it)
{
    static const char *const others[] = {
        "",
        "main;run 12\n",
        "ffffffff81000000 12\n",
        "java;at 1.5: x 3\n",
        "\tadd 12\n",
        "2\n4005d0-4005dc:1\n4005e0-4005f0:1\n1\n4005dc->4005e0:1\n",
        "[main:1 @ f]\n  1\n  5d0-5dc:1\n",
        "main:100:2\n 1: 40\n 2.1: 60 f:60\n",
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (perf_is_script(bytes_of(others[i])))
            FAIL("taken: %s", others[i]);
}

TEST(text_without_samples_is_an_error)
{
    whet_error err;
    struct recording recording;
    write_file("script.txt", bytes_of(MAP_APP));
    CHECK(!try_recording("script.txt", &recording, &err));
    CHECK_CONTAINS(err.message, "script.txt: there are no samples");
}
