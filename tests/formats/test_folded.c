/* SPDX-License-Identifier: MIT
 * Reading and writing folded stacks, through the command. */
#include <stdio.h>

#include "support/support.h"

#define CONVERT "whet convert --to folded "

static struct outcome convert(const char *input)
{
    write_file("in", bytes_of(input));
    return attempt(CONVERT "in");
}

static void check_reads_as(const char *input, const char *expected)
{
    struct outcome outcome = convert(input);
    assert_string_equal(outcome.err, "");
    assert_string_equal(outcome.out, expected);
}

static void check_refused(struct outcome outcome, const char *message)
{
    CHECK_CONTAINS(outcome.err, message);
    assert_int_equal(outcome.status, 1);
    assert_string_equal(outcome.out, "");
}

TEST(files_are_read_as_users_save_them)
{
    const char *const forms[] = {
        "a;b c 2\na 1\n",
        "a;b c 2\r\na 1",
        "\357\273\277a;b c 2\n\357\273\277a 1\n",
        "\n# samples 3\n// a;b 7\n#comment\na;b c 2\n \t\n\na 1\n",
        "a;b c\t2\n  a   1  \n",
        "a;b c 1\na 01\na;b c 1.0\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        check_reads_as(forms[i], "a 1\na;b c 2\n");
}

TEST(odd_names_and_marks_survive)
{
    const char *odd = "#private;x 1\n[truncated];f_[i];g_[k];h_[j] 2\na;;b 3\na;zero 0\n"
                      "thread 1;tab\there;caf\xe9 18446744073709551000\n";
    check_reads_as(odd, odd);
    assert_string_equal(sh(CONVERT "in --annotate --root process"), odd);
    check_reads_as("a\033b;c\177 1\na?b;c? 2\n", "a?b;c? 3\n");
}

TEST(dropped_lines_are_named)
{
    struct outcome outcome = convert("stack count\na;b 1\n 5\na;c\na;d 2\n");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.out, "a;b 1\na;d 2\n");
    assert_string_equal(
        outcome.err,
        "whet: warning: in: dropped 3 lines without a stack and a count: lines 1, 3, 4\n");
}

TEST(counts_are_exact_or_refused)
{
    const char *const counts[] = {"1,5", "1,234", "1.000", "1.234.567"};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        check_refused(convert(text("a;b 1\na;c %s\n", counts[i])),
                      text("in: line 2: the weight %s ", counts[i]));
    check_refused(convert("a 18446744073709551616\n"), "line 1: the count does not fit 64 bits");
    check_refused(convert("a 18446744073709551000\nb 1000\n"), "more than 64 bits hold");
    check_refused(convert("a;b 0\n"), "every stack has a weight of 0");
}

TEST(other_formats_are_refused_by_name)
{
    check_refused(convert(""), "in: it is empty");
    check_refused(convert("# only a comment\n"), "there are no stacks");
    check_refused(convert("Dear reader,\nsee page 12\nof the book.\n"), "or folded stacks");
    check_refused(convert("a;b 1\ra;c 2\r"), "lines end in CR alone");
    check_refused(convert("{\n \"a;b\": 1\n}\n"), "this is JSON");
    check_refused(attempt("echo 'a;b 1' | iconv -t UTF-16 | " CONVERT "-"), "this is UTF-16");
    check_refused(attempt("echo 'a;b 1' | iconv -t UTF-16BE | " CONVERT "-"), "this is UTF-16");
    check_refused(attempt("printf '\\n\\4\\b\\1\\20\\0022\\0a;b 1' | gzip | " CONVERT "-"),
                  "pprof");
    check_refused(attempt(CONVERT "/bin/sh"), "whet record -- PROGRAM");
}

TEST(inputs_merge)
{
    sh("printf 'a;b 1\\nc 2\\n' > one; printf 'a;b 10\\n' | gzip > two");
    assert_string_equal(sh("echo 'c 20' | " CONVERT "one two - one"), "a;b 12\nc 24\n");
}

/* A cut in the middle of a count must not pass for a smaller count. */
TEST(a_cut_file_keeps_only_whole_lines)
{
    sh("seq -f 'a;f%%g 123456789' 3000 | gzip > whole.gz");
    for (int size = 1000; size < 1008; size++) {
        struct outcome outcome =
            attempt("head -c %d whole.gz | " CONVERT "- | awk '{ print $2 }' | sort -u", size);
        CHECK_CONTAINS(outcome.err, "the gzip data is cut short");
        assert_string_equal(outcome.out, "123456789\n");
    }
}

/* Names that start alike make the order of whole lines differ from the order of their frames. */
TEST(random_stacks_add_up_and_sort_as_awk_and_sort_do)
{
    const char *const names[] = {"f", "f.x", "f 1", "f 25x", "f:", "f<", "ff", "f!", "é", "f_[i]"};
    for (uint64_t round = 0, seed = 1; round < 12; round++) {
        FILE *file = fopen("in", "w");
        CHECK(file);
        for (int line = 0; line < 600; line++) {
            for (uint64_t depth = 1 + random_below(&seed, 1 + round); depth > 0; depth--)
                fprintf(file, "%s%c", names[random_below(&seed, COUNT_OF(names))],
                        depth > 1 ? ';' : ' ');
            fprintf(file, "%" PRIu64 "\n", random_below(&seed, 30));
        }
        CHECK(fclose(file) == 0);
        char *expected = sh("awk '{ n = $NF; sub(/ [0-9]+$/, \"\"); sum[$0] += n } "
                            "END { for (s in sum) print s, sum[s] }' in | LC_ALL=C sort");
        assert_string_equal(sh(CONVERT "in"), expected);
        assert_string_equal(sh(CONVERT "in | " CONVERT "-"), expected);
    }
}

TEST(damaged_text_never_crashes)
{
    const char alphabet[] = "ab;;  \t\n\n\r#/019.e_[i]\xef\xff<";
    for (uint64_t round = 0, seed = 2; round < 40; round++) {
        uint8_t junk[200];
        for (size_t i = 0; i < sizeof junk; i++)
            junk[i] = (uint8_t)alphabet[random_below(&seed, sizeof alphabet - 1)];
        write_file("in", (whet_bytes){junk, random_below(&seed, sizeof junk)});
        const char *const commands[] = {CONVERT, "whet report", "whet flame"};
        struct outcome outcome =
            attempt("echo ';a 1' >> in; %s in", commands[round % COUNT_OF(commands)]);
        CHECK(outcome.status == 0 || (outcome.status == 1 && strstr(outcome.err, "whet: in: ")));
    }
}

/* Recursion over the tree would overflow the C stack. */
TEST(a_stack_may_be_100000_frames_deep)
{
    sh("{ seq -f 'f%%g' -s ';' 100000 | tr -d '\\n'; echo ' 7'; } > in");
    sh("ulimit -s 1024; " CONVERT "in | cmp - in");
    assert_string_equal(sh("ulimit -s 1024; whet report in --json -n 1 | "
                           "jq -c '.rows[] | [.function, .self]'"),
                        "[\"f100000\",7]\n");
    assert_string_equal(sh("ulimit -s 1024; whet flame in | grep -c '<title>f'"), "100000\n");
}

/* Text that is loaded whole would need as much memory as it is long. */
TEST(a_long_input_is_streamed)
{
    char *peak = sh("name=$(printf '%%04000d' 0); head -n 150000 < <(yes \"a;x$name 1\") | "
                    "/usr/bin/time -f %%M -o peak " CONVERT "- | cut -d ' ' -f 2; "
                    "echo $(($(cat peak) < 100000))");
    assert_string_equal(peak, "150000\n1\n");
}
