/* SPDX-License-Identifier: MIT
 * The reader of pprof, on files that are encoded here or by Go, and merging unlike inputs. */
#include <stdlib.h>

#include "formats/load.h"
#include "support/stacks.h"

/* Messages are built as hexadecimal text. */
static char *varint(uint64_t value)
{
    char *digits = "";
    for (; value > 127; value >>= 7)
        digits = text("%s%02x", digits, (unsigned)(value & 127) | 128);
    return text("%s%02x", digits, (unsigned)value);
}

static char *number(uint64_t field, uint64_t value)
{
    return text("%s%s", varint(field << 3), varint(value));
}

#define MESSAGE(field, ...) message(field, (const char *[]){__VA_ARGS__, NULL})

static char *message(uint64_t field, const char **parts)
{
    char *body = "";
    for (; *parts; parts++)
        body = text("%s%s", body, *parts);
    return field ? text("%s%s%s", varint(field << 3 | 2), varint(strlen(body) / 2), body) : body;
}

static void save(const char *path, const char *digits)
{
    size_t size = strlen(digits) / 2;
    uint8_t *bytes = lasting(size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul(text("%.2s", digits + 2 * i), NULL, 16);
    write_file(path, (whet_bytes){bytes, size});
}

enum {
    SPACE = 1,
    BYTES,
    OBJECTS,
    COUNT,
    MAIN,
    PARSE,
    MALLOC,
    DROP
};

static char *string_table(const char *const *texts, size_t count)
{
    char *strings = "";
    for (size_t i = 0; i < count; i++) {
        strings = text("%s32%s", strings, varint(strlen(texts[i])));
        for (const char *at = texts[i]; *at; at++)
            strings = text("%s%02x", strings, *at);
    }
    return strings;
}

static char *known_profile(const char *more)
{
    const char *const texts[] = {"",     "space", "bytes",  "objects", "count",
                                 "main", "parse", "malloc", "mal.*"};
    char *strings = string_table(texts, COUNT_OF(texts));
    return MESSAGE(
        0, MESSAGE(1, number(1, SPACE), number(2, BYTES)),
        MESSAGE(1, number(1, OBJECTS), number(2, COUNT)),
        MESSAGE(2, MESSAGE(1, varint(1000000), varint(7)), MESSAGE(2, varint(4096), varint(2))),
        MESSAGE(2, number(1, 7), number(2, 100), number(2, 1)),
        MESSAGE(4, number(1, 1000000), MESSAGE(4, number(1, 2)), MESSAGE(4, number(1, UINT64_MAX))),
        MESSAGE(4, number(1, 7), MESSAGE(4, number(1, 9), number(2, 12))),
        MESSAGE(5, number(1, 9), number(2, MAIN)),
        MESSAGE(5, number(1, UINT64_MAX), number(2, PARSE)),
        MESSAGE(5, number(1, 2), number(2, MALLOC)), more, strings);
}

TEST(ids_are_any_numbers_and_lists_are_packed_or_not)
{
    save("known.pb", known_profile(""));
    CHECK_CONTAINS(sh("go tool pprof -top known.pb"), "Type: objects");
    assert_string_equal(sh("whet convert --annotate --to folded known.pb"),
                        "main 1\nmain;parse;malloc_[i] 2\n");
    assert_string_equal(sh("gzip <known.pb | whet convert --no-inline -e space --to folded -"),
                        "main 100\nmain;parse 4096\n");
    CHECK_CONTAINS(attempt("whet report -e cpu known.pb").err, "space");
}

/* One sample in a function "work" for each file. All claim to start at line 5. */
static void save_work_in(const char *path, const char *first_file, const char *second_file)
{
    const char *const texts[] = {"", "samples", "count", "work", first_file, second_file};
    char *digits = MESSAGE(1, number(1, 1), number(2, 2));
    for (size_t i = 0; i < COUNT_OF(texts) && texts[i]; i++) {
        digits = text("%s32%s", digits, varint(strlen(texts[i])));
        for (const char *at = texts[i]; *at; at++)
            digits = text("%s%02x", digits, *at);
        if (i >= 4)
            digits = MESSAGE(0, digits, MESSAGE(2, number(1, i), number(2, 1)),
                             MESSAGE(4, number(1, i), MESSAGE(4, number(1, i), number(2, 9))),
                             MESSAGE(5, number(1, i), number(2, 3), number(4, i), number(5, 5)));
    }
    save(path, digits);
}

/* `pprof -base` leaves such samples, whose counts cancel while their weights do not. */
TEST(diff_shows_the_self_weight_of_a_function_whose_total_cancels_out)
{
    const char *const texts[] = {"", "samples", "count", "cpu", "nanoseconds", "outer", "inner"};
    char *common =
        MESSAGE(0, MESSAGE(1, number(1, 1), number(2, 2)), MESSAGE(1, number(1, 3), number(2, 4)),
                string_table(texts, COUNT_OF(texts)));
    for (uint64_t id = 5; id <= 6; id++)
        common = MESSAGE(0, common, MESSAGE(4, number(1, id), MESSAGE(4, number(1, id))),
                         MESSAGE(5, number(1, id), number(2, id)));
    save("before.pb",
         MESSAGE(0, common, MESSAGE(2, number(1, 5), number(2, 0), number(2, 7)),
                 MESSAGE(2, number(1, 6), number(1, 5), number(2, 0), number(2, (uint64_t)-7))));
    save("after.pb", MESSAGE(0, common, MESSAGE(2, number(1, 5), number(2, 1), number(2, 9))));
    assert_string_equal(sh("whet diff --json --absolute before.pb after.pb | jq -c '.rows[] | "
                           "select(.function == \"outer\") | [.self.before, .total.before]'"),
                        "[7,0]\n");
}

TEST(a_function_with_included_lines_is_one_however_its_files_are_merged)
{
    save_work_in("both.pb", "work.c", "cases.def");
    save_work_in("reversed.pb", "cases.def", "work.c");
    save_work_in("own.pb", "work.c", NULL);
    save_work_in("included.pb", "cases.def", NULL);
    assert_string_equal(sh("whet convert --to folded both.pb"), "work 2\n");
    assert_string_equal(sh("whet convert --to folded both.pb reversed.pb"), "work 4\n");
    assert_string_equal(sh("whet convert --to folded own.pb included.pb"), "work 2\n");
    assert_string_equal(sh("whet convert --to folded included.pb own.pb"), "work 2\n");
}

TEST(functions_of_a_language_without_includes_differ_by_file_even_on_one_line)
{
    save_work_in("python.pb", "a.py", "b.py");
    assert_string_equal(sh("whet convert --to folded python.pb"), "work [a.py] 1\nwork [b.py] 1\n");
}

TEST(the_default_type_is_a_string_and_not_a_place)
{
    save("known.pb", known_profile(number(14, SPACE)));
    CHECK_CONTAINS(sh("go tool pprof -top known.pb"), "Type: space");
    assert_string_equal(sh("whet report --json known.pb | jq -c '[.event, .unit, .total]'"),
                        "[\"space\",\"bytes\",4196]\n");
}

TEST(frames_to_drop_are_dropped)
{
    save("known.pb", known_profile(number(7, DROP)));
    CHECK_LACKS(sh("go tool pprof -traces known.pb"), "malloc");
    assert_string_equal(sh("whet convert --to folded known.pb"), "main 1\nmain;parse 2\n");
}

TEST(damage_is_named_and_sound_samples_are_kept)
{
    save("bad.pb", known_profile(MESSAGE(2, number(1, 8), number(2, 5), number(2, 5))));
    struct outcome run = attempt("whet convert --to folded bad.pb");
    assert_string_equal(run.out, "main 1\nmain;parse;malloc 2\n");
    CHECK_CONTAINS(run.err, "1 of its 3 samples");
    save("bad.pb", known_profile(MESSAGE(4, number(1, 7))));
    CHECK_CONTAINS(attempt("whet report bad.pb").err, "an id is missing or used twice");

    save("known.pb", known_profile(""));
    whet_bytes whole = read_file("known.pb");
    uint64_t seed = 37;
    for (int round = 0; round < 60; round++) {
        whet_bytes changed = read_file("known.pb");
        if (round % 2)
            changed.size = random_below(&seed, whole.size - 7);
        else
            ((uint8_t *)changed.data)[random_below(&seed, whole.size)] =
                (uint8_t)random_next(&seed);
        write_file("bad.pb", changed);
        assert_in_range(attempt("whet report bad.pb").status, round % 2, 1);
    }
}

TEST(a_go_allocation_profile_shows_its_default_type)
{
    sh("go run $FIXTURES/allocate.go >heap.pb");
    assert_string_equal(sh("whet report --json heap.pb | jq -c '[.event, (.rows[] | "
                           "select(.function == \"main.allocate\") | .self)]'"),
                        "[\"alloc_space\",3145728]\n");
    assert_string_equal(sh("whet diff --json --absolute --focus main.allocate heap.pb heap.pb | jq "
                           ".before.samples"),
                        "3\n");
    sh("whet convert --to pprof -o twice.pb heap.pb heap.pb && "
       "go tool pprof -top -sample_index=alloc_objects heap.pb heap.pb >theirs && "
       "go tool pprof -top -sample_index=alloc_objects twice.pb | diff theirs - >&2");
}

TEST(a_location_without_lines_is_named_from_its_binary)
{
    sh("echo 'int only(void) { return 1; }' | gcc -g -shared -xc - -o l.so");
    uint64_t offset = strtoull(sh("nm l.so | awk '/ only$/ { print $1 }'"), NULL, 16);
    save("bare.pb", text("%s32046c2e736f",
                         known_profile(MESSAGE(
                             0,
                             MESSAGE(3, number(1, 1), number(2, 0x70000), number(3, 0x80000),
                                     number(5, DROP + 1)),
                             MESSAGE(4, number(1, 3), number(2, 1), number(3, 0x70000 + offset)),
                             MESSAGE(2, number(1, 3), number(2, 1), number(2, 5))))));
    CHECK_CONTAINS(sh("whet convert --to folded bare.pb"), "only 5\n");
}

TEST(inputs_of_any_kind_merge_unless_their_units_differ)
{
    write_file("time.txt", bytes_of("app 1 1.0: 1000 cpu-clock:\n\t1 main (/app)\n"));
    write_file("counts.folded", bytes_of("main 5\n"));
    save("known.pb", known_profile(number(14, SPACE)));
    sh("whet convert --to pprof -o time.pb time.txt && whet convert --to pprof -o counts.pb "
       "counts.folded");
    assert_string_equal(sh("whet convert --to folded time.txt time.pb"), "main 2000\n");
    assert_string_equal(sh("whet convert --to folded counts.pb counts.folded"), "main 10\n");
    struct outcome run = attempt("whet convert --to folded time.txt known.pb");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err,
                   "time.txt has cpu-clock in nanoseconds, but known.pb has space in bytes");
    CHECK_CONTAINS(attempt("whet report time.pb counts.folded").err, "in samples");
    assert_string_equal(folded("time.txt time.pb counts.folded"), "main 7\n");
    assert_string_equal(sh("whet convert -e cpu-clock --to folded time.txt time.pb 2>&1"),
                        "whet: warning: time.pb has no samples of cpu-clock\nmain 1000\n");
    write_file("faults.txt", bytes_of("app 1 1.0: 7 page-faults:\n\t1 main (/app)\n"));
    CHECK_CONTAINS(attempt("sed s/page-faults/cycles/ faults.txt | whet report faults.txt -").err,
                   "has cycles in events");
}

/* One sample of "main", with the value 5 for each of two types in nanoseconds. */
static void save_timed(const char *path, const char *first, const char *second, uint64_t start)
{
    const char *const texts[] = {"", first, second, "nanoseconds", "main", "request", "bytes"};
    char *digits =
        MESSAGE(0, MESSAGE(1, number(1, 1), number(2, 3)), MESSAGE(1, number(1, 2), number(2, 3)),
                MESSAGE(2, number(1, 1), number(2, 5), number(2, 5),
                        MESSAGE(3, number(1, 5), number(3, 64), number(4, 6))),
                MESSAGE(4, number(1, 1), MESSAGE(4, number(1, 1))),
                MESSAGE(5, number(1, 1), number(2, 4)), number(9, start), number(10, 2000000000));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        digits = text("%s32%s", digits, varint(strlen(texts[i])));
        for (const char *at = texts[i]; *at; at++)
            digits = text("%s%02x", digits, *at);
    }
    save(path, digits);
}

static char *exported(const char *arguments)
{
    return sh("whet convert --to pprof -o out.pb %s && TZ=UTC go tool pprof -raw out.pb",
              arguments);
}

TEST(only_cpu_time_is_exported_as_cpu)
{
    save_timed("wait.pb", "delay", "wall", 0);
    CHECK_CONTAINS(exported("-e delay wait.pb"), "\ndelay/nanoseconds\n");
    CHECK_CONTAINS(exported("wait.pb"), "\ndelay/nanoseconds wall/nanoseconds\n");
    save_timed("sum.pb", "big/delay/", "small/delay/", 0);
    CHECK_CONTAINS(exported("-e big sum.pb"), "\nbig/delay//nanoseconds\n");
    save_timed("sum.pb", "cpu_core/delay/", "cpu_atom/delay/", 0);
    CHECK_CONTAINS(exported("-e delay sum.pb"), "\ndelay/nanoseconds\n");
    write_file("time.txt", bytes_of("app 1 1.0: 1000 task-clock:u:\n\t1 main (/app)\n"));
    CHECK_CONTAINS(exported("time.txt"), "\nsamples/count cpu/nanoseconds\n");
}

TEST(kinds_labels_and_times_reach_the_profile_and_the_export)
{
    save_timed("late.pb", "delay", "cpu", 9000000000);
    save_timed("early.pb", "wall", "age", 7000000000);
    whet_error err;
    struct profile *p = profile_open(&err);
    CHECK_OK(p && profile_load(p, (char *[]){"late.pb", "early.pb"}, 2,
                               &(struct load_options){.keeps_times = true}, &err));
    const enum profile_event_kind kinds[] = {PROFILE_EVENT_LOCK, PROFILE_EVENT_CPU,
                                             PROFILE_EVENT_WALL, PROFILE_EVENT_UNKNOWN};
    assert_int_equal(p->events.count, COUNT_OF(kinds));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_int_equal(p->events.data[i].kind, kinds[i]);
    struct profile_recording all = profile_merge_recordings(p, NULL);
    CHECK(all.start == 7000000000 && all.duration == 4000000000 && p->times.count == 0);
    profile_close(p);

    char *raw = exported("-e cpu late.pb early.pb");
    CHECK_CONTAINS(raw, "Time: 1970-01-01 00:00:07 +0000 UTC\nDuration: 4s\n");
    CHECK_CONTAINS(raw, "request:[64 bytes]");
}

/* Two functions called main are in different files, and the second is only below malloc. */
TEST(a_dropped_frame_is_no_namesake)
{
    static const char *const texts[] = {"", "space", "bytes", "main", "malloc", "a.c", "b.c"};
    static const uint64_t names[] = {3, 4, 3}, files[] = {5, 5, 6};
    char *all = MESSAGE(0, MESSAGE(1, number(1, 1), number(2, 2)),
                        MESSAGE(2, MESSAGE(1, "030201"), number(2, 9)), number(7, 4));
    for (uint64_t id = 1; id <= COUNT_OF(names); id++)
        all =
            MESSAGE(0, all, MESSAGE(4, number(1, id), MESSAGE(4, number(1, id))),
                    MESSAGE(5, number(1, id), number(2, names[id - 1]), number(4, files[id - 1])));
    save("dropped.pb", MESSAGE(0, all, string_table(texts, COUNT_OF(texts))));
    assert_string_equal(sh("whet convert --to folded dropped.pb"), "main 9\n");
}

TEST(many_files_take_few_descriptors)
{
    sh("echo 'main;work 1' | whet convert --to pprof -o one.pb -");
    assert_string_equal(
        sh("ulimit -n 12; whet convert -j 16 --to folded $(printf 'one.pb %%.0s' {1..2000})"),
        "main;work 2000\n");
}
