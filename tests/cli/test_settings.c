/* SPDX-License-Identifier: MIT
 * The library names options in plain words, and only cli/settings.c spells them as flags. These
 * tests read the string literals of the source. */
#include <ctype.h>

#include "cli/commands.h"
#include "support/support.h"

#define FLAG_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

/* Where another tool has a flag with the name of one of whet's: a part of each such literal. */
static const char *const other_tools[] = {
    "llvm-profdata merge --sample --text",
    "perf record --threads",
    "-Wl,--build-id",
    "/--demangle/",
    ",--demangle",
    "ld.lld --version",
};

struct literal {
    const char *file, *text; /* Adjacent literals are joined, and escapes are left as written. */
    bool is_setting;
};

typedef VEC(struct literal) literal_list;

/* `at` is the opening quote. Returns the closing one. */
static const char *end_of_quoted(const char *at)
{
    const char *end = at + 1;
    while (*end != *at)
        end += *end == '\\' ? 2 : 1;
    return end;
}

static bool follows_setting(const char *source, const char *at)
{
    while (isspace((unsigned char)at[-1]))
        at--;
    whet_bytes before = {(const uint8_t *)source, (size_t)(at - source)};
    return (bytes_ends_with(before, "setting(") && !bytes_ends_with(before, "_setting(")) ||
           bytes_ends_with(before, "SETTING(");
}

static void add_literals(const char *file, literal_list *all)
{
    const char *source = (const char *)read_file(text("%s/src/%s", getenv("SOURCE"), file)).data;
    for (const char *at = source; *at;) {
        if (at[0] == '/' && at[1] == '*') {
            at = strstr(at, "*/") + 2;
        } else if (*at == '\'') {
            at = end_of_quoted(at) + 1;
        } else if (*at == '"') {
            struct literal found = {
                .file = file, .text = "", .is_setting = follows_setting(source, at)};
            while (*at == '"') {
                const char *end = end_of_quoted(at);
                found.text = text("%s%.*s", found.text, (int)(end - at - 1), at + 1);
                at = end + 1 + strspn(end + 1, " \n");
            }
            whet_error err;
            CHECK_OK(vec_push(all, &err, found));
        } else {
            at++;
        }
    }
}

static const literal_list *library_literals(void)
{
    static literal_list all;
    if (all.count)
        return &all;
    char *files = sh("cd $SOURCE/src && find * -name '*.[ch]' ! -path 'cli/*'");
    for (char *file; (file = next_line(&files));)
        add_literals(file, &all);
    CHECK(all.count > 1000);
    return &all;
}

static bool contains_any(const char *whole, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(whole, parts[i]))
            return true;
    return false;
}

/* `word` is "--name" or "-x". */
static bool has_flag(const struct command *const *commands, const char *word)
{
    for (; commands && *commands; commands++) {
        for (const struct flag_group *group = (*commands)->groups; group->flags; group++)
            for (const struct flag *flag = group->flags; flag->name; flag++)
                if (word[1] == '-' ? strcmp(word + 2, flag->name) == 0 : word[1] == flag->letter)
                    return true;
        if (has_flag((*commands)->subcommands, word))
            return true;
    }
    return false;
}

/* Finds the next "--name" in `*rest`, and moves past it. NULL if there is none. */
static const char *next_long_flag(const char **rest)
{
    for (const char *at; (at = strstr(*rest, "--"));) {
        *rest = at + strspn(at, FLAG_LETTERS);
        if (islower((unsigned char)at[2]))
            return text("%.*s", (int)(*rest - at), at);
    }
    return NULL;
}

TEST(a_program_that_installs_no_table_gets_the_plain_words)
{
    setting_install(NULL);
    assert_string_equal(setting("a folder of debug files"), "a folder of debug files");
    setting_install(all_settings);
    assert_string_equal(setting("a folder of debug files"), "--debug-dir");
    assert_string_equal(setting("words without a row"), "words without a row");
}

TEST(each_setting_has_one_row_and_each_row_a_use)
{
    const literal_list *all = library_literals();
    setting_install(all_settings);
    for (const struct literal *use = all->data; use < all->data + all->count; use++)
        if (use->is_setting && setting(use->text) == use->text)
            FAIL("%s: cli/settings.c has no row for \"%s\"", use->file, use->text);
    for (const struct setting_spelling *row = all_settings; row->plain_words; row++) {
        bool is_used = false;
        for (const struct literal *use = all->data; use < all->data + all->count; use++)
            is_used |= use->is_setting && strcmp(use->text, row->plain_words) == 0;
        if (!is_used || setting(row->plain_words) != row->spelling)
            FAIL("the row for \"%s\" is unused or repeated", row->plain_words);
    }
}

TEST(rows_name_only_flags_that_a_command_has)
{
    for (const struct setting_spelling *row = all_settings; row->plain_words; row++) {
        const char *rest = row->spelling;
        if (strlen(rest) == 2 && !has_flag(all_commands, rest))
            FAIL("no command has %s", rest);
        for (const char *flag; (flag = next_long_flag(&rest));)
            if (!has_flag(all_commands, flag))
                FAIL("no command has %s", flag);
    }
}

TEST(the_library_spells_no_flag_or_command_line)
{
    const literal_list *all = library_literals();
    for (const struct literal *at = all->data; at < all->data + all->count; at++) {
        if (contains_any(at->text, other_tools, COUNT_OF(other_tools)))
            continue;
        bool spells = strstr(at->text, "'whet ");
        for (const char *rest = at->text, *flag; (flag = next_long_flag(&rest));)
            spells |= has_flag(all_commands, flag);
        if (spells)
            FAIL("%s: use setting() in \"%s\"", at->file, at->text);
    }
}
