/* SPDX-License-Identifier: MIT
 * Splitting commands, against the shell. */
#include "bench/bench.h"
#include "support/support.h"

/* Each word in brackets, or NULL. */
static const char *split(const char *command, whet_error *refusal)
{
    CLEANUP(arena_free) struct arena arena = {0};
    whet_error err;
    char **words = words_split(command, &arena, refusal, &err);
    const char *all = words ? "" : NULL;
    for (; words && *words; words++)
        all = text("%s[%s]", all, *words);
    return all;
}

TEST(whatever_is_accepted_splits_as_in_a_shell)
{
    static const char *const pieces[] = {"a", "b",  "é",  " ",  " ",  "\t", "'",
                                         "'", "\"", "\"", "\\", "\\", "\n", "$",
                                         "#", "~",  "=",  "*",  "[",  "]",  "''"};
    sh("touch a b");
    uint64_t seed = 1;
    const char *script = "", *want = "";
    for (size_t accepted = 0; accepted < 1000;) {
        const char *command = "x ";
        for (size_t n = random_below(&seed, 10); n > 0; n--)
            command = text("%s%s", command, pieces[random_below(&seed, COUNT_OF(pieces))]);
        command = text("%s z", command);
        whet_error err;
        const char *words = split(command, &err);
        if (!words)
            continue;
        accepted++;
        script = text("%sprintf '[%%s]' %s; echo\n", script, command);
        want = text("%s%s\n", want, words);
    }
    write_file("script", bytes_of(script));
    write_file("want", bytes_of(want));
    sh("sh script | diff want - >&2");
}

TEST(blanks_around_a_command_do_not_count)
{
    whet_error err;
    assert_string_equal(split("\n  a \\\n b=1 ''\r\n", &err), "[a][b=1][]");
    assert_string_equal(split("[ -e 'a|b' ] \"x$\" \\", &err), "[[][-e][a|b][]][x$][\\]");
}

TEST(what_needs_a_shell_is_refused)
{
    static const char *const commands[] = {"a | b",    "a>b",      "a && b", "a; b",
                                           "a $B",     "a \"$B\"", "a `b`",  "a *.c",
                                           "a [ab].c", "~/a",      "A=1 b",  "a\nb"};
    whet_error err;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_null(split(commands[i], &err));
        CHECK_CONTAINS(err.message, "needs a shell");
    }
    assert_null(split("a 'b", &err));
    CHECK_CONTAINS(err.message, "a ' is not closed");
    assert_null(split("a \"b\\", &err));
    CHECK_CONTAINS(err.message, "a \" is not closed");
    assert_null(split(" \n", &err));
    CHECK_CONTAINS(err.message, "empty");
}
