/* SPDX-License-Identifier: MIT
 * Splits commands, and refuses whatever a shell would act on: passing a `>` or a `$HOME` on as a
 * plain word would time a command that the user did not mean. */
#include <ctype.h>

#include "bench/bench.h"

struct splitter {
    const char *command, *rest;
    char *out;
};

static bool needs_shell(const struct splitter *s, char c, whet_error *err)
{
    return error_set(err, WHET_UNSUPPORTED, "the '%c' in '%.600s' needs a shell", c, s->command);
}

/* A backslash before a line break joins the lines. */
static void read_escaped(struct splitter *s)
{
    char c = *s->rest++;
    if (c != '\n')
        *s->out++ = c;
}

static bool read_quoted(struct splitter *s, char quote, whet_error *err)
{
    for (char c; (c = *s->rest++) != quote;) {
        if (!c)
            return error_set(err, WHET_MALFORMED, "a %c is not closed in: %s", quote, s->command);
        if (quote == '"' && (c == '`' || (c == '$' && *s->rest != '"' && *s->rest != ' ')))
            return needs_shell(s, c, err);
        if (quote == '"' && c == '\\' && *s->rest && strchr("$`\"\\\n", *s->rest))
            read_escaped(s);
        else
            *s->out++ = c;
    }
    return true;
}

static bool read_word(struct splitter *s, whet_error *err)
{
    if (*s->rest == '~' || *s->rest == '#')
        return needs_shell(s, *s->rest, err);
    while (*s->rest && !strchr(" \t\r\n", *s->rest)) {
        char c = *s->rest++;
        if (strchr("|&;<>()$`*?", c) || (c == '[' && s->rest[strcspn(s->rest, "] \t")] == ']'))
            return needs_shell(s, c, err);
        if (c == '\'' || c == '"') {
            if (!read_quoted(s, c, err))
                return false;
        } else if (c == '\\' && *s->rest) {
            read_escaped(s);
        } else {
            *s->out++ = c;
        }
    }
    *s->out++ = '\0';
    return true;
}

/* A line break is a blank only at either end. Between words it would start another command. */
static bool skip_blanks(struct splitter *s, bool at_start, whet_error *err)
{
    bool broken = false;
    for (;; s->rest++) {
        if (s->rest[0] == '\\' && s->rest[1] == '\n')
            s->rest++;
        else if (*s->rest == '\n')
            broken = true;
        else if (!*s->rest || !strchr(" \t\r", *s->rest))
            break;
    }
    return !broken || at_start || !*s->rest || needs_shell(s, '\n', err);
}

static bool is_assignment(const char *word)
{
    const char *end = word;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > word && *end == '=';
}

static bool split(struct splitter *s, char **words, whet_error *err)
{
    skip_blanks(s, true, err);
    if (!*s->rest)
        return error_set(err, WHET_MALFORMED, "a command is empty");
    if (is_assignment(s->rest))
        return needs_shell(s, '=', err);
    while (*s->rest) {
        *words++ = s->out;
        if (!read_word(s, err) || !skip_blanks(s, false, err))
            return false;
    }
    return true;
}

char **words_split(const char *command, struct arena *arena, whet_error *refusal, whet_error *err)
{
    size_t size = strlen(command);
    char **words = arena_new(arena, char *, size / 2 + 2, err);
    struct splitter s = {
        .command = command, .rest = command, .out = arena_new(arena, char, size + 1, err)};
    return words && s.out && split(&s, words, refusal) ? words : NULL;
}
