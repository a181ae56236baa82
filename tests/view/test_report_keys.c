/* SPDX-License-Identifier: MIT
 * report's keys, trees and widths, and ranges of time in each view, on samples with known sums. */
#include <stdlib.h>

#include "base/escape.h"
#include "support/support.h"
#include "view/fit.h"

#define READ "\t90 read (/libc.so)\n  read.c:3\n"
#define PARSE(line) "\t30 parse (/app)\n  parse.c:" #line "\n"
#define RUN "\t50 run (/app)\n  main.c:9\n"
#define MAIN "\t10 main (/app)\n  main.c:5\n\n"

static void write_samples(void)
{
    write_file("perf.data", bytes_of("pool 1/1 10.0: 20 cpu-clock:\n" READ PARSE(20) MAIN
                                     "pool 1/2 11.0: 30 cpu-clock:\n" PARSE(21) MAIN
                                     "pool 1/1 12.0: 10 cpu-clock:\n" PARSE(20) RUN MAIN
                                     "pool 1/1 12.5: 1 cpu-clock:\n" PARSE(20) RUN MAIN
                                     "other 3/3 13.0: 39 cpu-clock:\n" READ RUN RUN MAIN));
}

/* Each row's `fields`, self and total, with "|" between the rows. */
static char *rows(const char *flags, const char *fields)
{
    write_samples();
    return sh("whet report --json %s | jq -j '[.rows[] | [%s, .self, .total] | join(\" \")] | "
              "join(\"|\")'",
              flags, fields);
}

TEST(any_keys_make_a_row_together)
{
    assert_string_equal(rows("--by module", ".module"), "/libc.so 59 59|/app 41 100");
    assert_string_equal(rows("--by file", ".file"), "read.c 59 59|parse.c 41 61|main.c 0 100");
    assert_string_equal(rows("--by thread", ".labels[]"),
                        "other 3 39 39|pool 1 31 31|pool 2 30 30");
    assert_string_equal(rows("--by thread-name", ".labels[]"), "pool 61 61|other 39 39");
    assert_string_equal(rows("--by process --by module", ".labels.pid, .module"),
                        "1 /app 41 61|3 /libc.so 39 39|1 /libc.so 20 20|3 /app 0 39");
    CHECK_CONTAINS(attempt("whet report --by colour").err, "no chosen sample has a 'colour'");
    CHECK_CONTAINS(attempt("whet report --by state").err, "whet record --wall");
}

TEST(callees_and_hidden_frames_keep_the_totals)
{
    assert_string_equal(rows("--callees run", ".function"), "read 39 39|run 0 39|parse 11 11");
    assert_string_equal(rows("--callees parse", ".function"), "[self] 41 41|read 20 20");
    assert_string_equal(rows("--hide '^read$' --hide run", ".function"), "parse 61 61|main 39 100");
    assert_string_equal(rows("--hide .", ".function"), "main 100 100");
    assert_string_equal(rows("--hide read --focus read", ".function"),
                        "run 39 39|parse 20 20|main 0 59");
}

TEST(trees_are_pruned_by_share)
{
    assert_string_equal(
        rows("--tree --min-share 15", ".depth, .function"),
        "0 main 0 100|1 parse 30 50|2 read 20 20|1 run 0 50|2 run 0 39|3 read 39 39");
    assert_string_equal(rows("--inverted --min-share 35", ".depth, .function, .parent"),
                        "0 read  59 59|1 run 0 0 39|2 run 1 0 39|3 main 2 0 39|0 parse  41 41");
    char *bare = sh("whet report -q --tree --min-share 45");
    CHECK(bare == strstr(bare, "  Self%"));
    CHECK_CONTAINS(bare, "  main\n");
    CHECK_CONTAINS(bare, "├ parse\n");
    CHECK_CONTAINS(bare, "└ run\n");
}

TEST(a_range_applies_in_every_view)
{
    assert_string_equal(rows("--since 1 --until 2.5 --by thread", ".labels.tid"),
                        "2 30 30|1 10 10");
    assert_string_equal(rows("--by time --slice 2", ".labels.time"), "0 50 50|2000000000 50 50");
    assert_string_equal(sh("whet convert --to folded --since 2.5"),
                        "main;run;parse 1\nmain;run;run;read 39\n");
    CHECK_CONTAINS(sh("whet flame --to svg --until 1.5"), "cpu-clock: 50 ns");
    assert_string_equal(
        sh("whet annotate parse --since 1 --until 2 --json | jq -c '[.lines[].line]'"), "[21]\n");
    assert_string_equal(
        sh("whet diff --absolute --lines --before ..1 --after 1..3 --json | jq -c "
           "'[.rows[] | select(.function == \"parse\") | [.line, .total.change]] | sort'"),
        "[[20,-9],[21,30]]\n");
    CHECK(attempt("whet diff --before 1").status == 2);
}

TEST(speedscope_has_each_thread_in_time_order)
{
    write_samples();
    const char *filter = "jq -c '.shared.frames as $f | [.profiles[] | [.name, "
                         "[.samples[] | $f[.[-1]].name], .weights]]'";
    assert_string_equal(
        sh("whet convert --to speedscope | %s", filter),
        "[[\"cpu-clock\",[\"read\",\"parse\",\"parse\",\"read\"],[20,30,11,39]]]\n");
    assert_string_equal(
        sh("whet convert --to speedscope --root thread | %s", filter),
        "[[\"pool (1)\",[\"read\",\"parse\"],[20,11]],[\"pool (2)\",[\"parse\"],[30]],"
        "[\"other\",[\"read\"],[39]]]\n");
}

static char *fitted(const char *name, size_t room)
{
    whet_error err;
    AUTO_FREE byte_buffer memory = {0};
    struct output *out = lasting(1, sizeof *out);
    output_attach_memory(out, &memory, "memory");
    fit_name(out, bytes_of(name), room);
    CHECK_OK(output_finish(out, &err));
    return text("%.*s", (int)memory.count, (char *)memory.data);
}

TEST(a_long_name_loses_its_template_arguments_first)
{
    const char *name = "std::map<std::pair<long, long>, std::vector<int>>::operator<<";
    assert_string_equal(fitted(name, 61), name);
    assert_string_equal(fitted(name, 55), "std::map<std::pair<…>, std::vector<…>>::operator<<");
    assert_string_equal(fitted(name, 30), "std::map<…>::operator<<");
    assert_string_equal(fitted(name, 13), "…::operator<<");
    char *widest = sh("printf 'main;box<%%s>::open 1\\n' \"$(printf 'long, %%.0s' {1..120})int\" | "
                      "whet report -q --width 60 - | tee table | LC_ALL=C.UTF-8 wc -L; grep -c "
                      "'box<…>::open' table");
    CHECK(strtol(widest, &widest, 10) <= 60 && strtol(widest, NULL, 10) == 1);
}

static char *random_type(uint64_t *seed, unsigned depth)
{
    static const char *const words[] = {"int", "名前", "std::string", "tab\t"};
    char *type = text("%s", words[random_below(seed, COUNT_OF(words))]);
    while (depth-- && random_below(seed, 4))
        type =
            random_below(seed, 2) ? text("pair<%s, %s>", type, type) : text("fn<int (%s)>", type);
    return type;
}

TEST(any_name_fits_and_keeps_its_last_word)
{
    for (uint64_t seed = 1, round = 0; round < 300; round++) {
        size_t room = 12 + random_below(&seed, 60);
        char *shown = fitted(text("%s::own", random_type(&seed, 10)), room);
        CHECK(escape_terminal_width(bytes_of(shown)) <= room &&
              bytes_ends_with(bytes_of(shown), "::own"));
    }
}
