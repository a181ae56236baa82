/* SPDX-License-Identifier: MIT
 * Turns a command line into a command's arguments. */
#include "cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/listing.h"
#include "cli/console.h"

enum {
    MAX_FLAGS = 64,
    FIRST_LONG_CODE = 256, /* Plus its index, getopt_long()'s code for a flag without a letter. */
};

static const struct flag help_flag = {.name = "help", .letter = 'h'};

/* A flag of the command that is being parsed, and where its value goes. */
struct slot {
    const struct flag *flag;
    void *field;
    bool given;
};

struct parser {
    const struct command *command;
    struct slot slots[MAX_FLAGS];
    struct option options[MAX_FLAGS + 1];
    char letters[2 * MAX_FLAGS + 3];
    size_t count;
    size_t max_values; /* More than any flag can get from this command line. */
    struct arena *arena;
};

int command_misused(const struct command *command, const char *format, ...)
{
    char problem[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(problem, sizeof problem, format, args);
    va_end(args);
    console_say("%s (see 'whet help%s%s')", problem, command ? " " : "",
                command ? command->name : "");
    return EXIT_USAGE;
}

bool command_split_commas(struct words values, struct words *out, struct arena *arena,
                          whet_error *err)
{
    size_t most = 1;
    for (size_t i = 0; i < values.count; i++)
        most += strlen(values.items[i]) + 1;
    *out = (struct words){arena_new(arena, char *, most, err), 0};
    if (!out->items)
        return false;
    for (size_t i = 0; i < values.count; i++) {
        char *rest = arena_string(arena, bytes_of(values.items[i]), err);
        if (!rest)
            return false;
        while (rest)
            out->items[out->count++] = strsep(&rest, ",");
    }
    return true;
}

static void add_flag(struct parser *p, const struct flag *flag, void *field)
{
    if (p->count == MAX_FLAGS)
        abort();
    if (flag->value == format_help.writers)
        format_help_fill_writers();
    int has_value = flag->kind == ARG_OPTIONAL ? optional_argument : required_argument;
    if (flag->kind == ARG_NONE || flag->kind == ARG_SET)
        has_value = no_argument;
    int code = flag->letter ? flag->letter : FIRST_LONG_CODE + (int)p->count;
    p->options[p->count] = (struct option){.name = flag->name, .has_arg = has_value, .val = code};
    p->slots[p->count++] = (struct slot){.flag = flag, .field = field};
    if (flag->letter) {
        char *end = strchr(p->letters, '\0');
        end[0] = flag->letter;
        end[1] = has_value == required_argument ? ':' : '\0';
    }
}

static struct slot *find_slot(struct parser *p, int code)
{
    for (size_t i = 0; i < p->count; i++)
        if (p->options[i].val == code)
            return &p->slots[i];
    return NULL;
}

/* parse_*(), add_word(), add_numbers() and store() print any error, and return an exit status. */
static int parse_number(const struct parser *p, const struct flag *flag, const char *text,
                        uint64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 10);
    if (*text >= '0' && *text <= '9' && !*end && !errno && *out >= flag->min && *out <= flag->max)
        return EXIT_SUCCESS;
    return command_misused(p->command,
                           "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                           flag->name, flag->min, flag->max, text);
}

static int parse_decimal(const struct parser *p, const struct flag *flag, const char *text,
                         double *out)
{
    char *end;
    *out = strtod(text, &end);
    bool is_number = !text[strspn(text, "0123456789.")] && end > text && !*end;
    if (flag->kind == ARG_SHARE)
        return is_number && *out <= 100
                   ? EXIT_SUCCESS
                   : command_misused(p->command, "--%s takes a number from 0 to 100, not '%s'",
                                     flag->name, text);
    if (is_number && *out > (double)flag->min && *out <= (double)flag->max)
        return EXIT_SUCCESS;
    return command_misused(p->command,
                           "--%s takes a number above %" PRIu64 " and up to %" PRIu64 ", not '%s'",
                           flag->name, flag->min, flag->max, text);
}

static int parse_choice(const struct parser *p, const struct flag *flag, const char *text,
                        unsigned *out)
{
    const char *word = flag->value;
    for (*out = 1; *word; ++*out) {
        size_t size = strcspn(word, "|");
        if (bytes_is((whet_bytes){(const uint8_t *)word, size}, text))
            return EXIT_SUCCESS;
        word += size + (word[size] == '|');
    }
    return command_misused(p->command, "--%s takes %s, not '%s'", flag->name, flag->value, text);
}

static int add_word(struct parser *p, struct words *words, char *text)
{
    whet_error err;
    if (!words->items && !(words->items = arena_new(p->arena, char *, p->max_values, &err)))
        return console_fail(&err);
    words->items[words->count++] = text;
    return EXIT_SUCCESS;
}

static int add_numbers(struct parser *p, const struct slot *slot, const char *text)
{
    struct numbers *numbers = slot->field;
    whet_error err;
    char *rest = arena_string(p->arena, bytes_of(text), &err);
    if (!rest ||
        (!numbers->items && !(numbers->items = arena_new(p->arena, uint64_t, p->max_values, &err))))
        return console_fail(&err);
    int status = EXIT_SUCCESS;
    while (rest && status == EXIT_SUCCESS)
        status = parse_number(p, slot->flag, strsep(&rest, ","), &numbers->items[numbers->count++]);
    return status;
}

static int store(struct parser *p, struct slot *slot, char *text)
{
    const struct flag *flag = slot->flag;
    bool repeats = flag->kind == ARG_NONE || flag->kind == ARG_TEXTS || flag->kind == ARG_NUMBERS;
    if (slot->given && !repeats && !p->command->drop_in)
        return command_misused(p->command, "--%s may be given only once", flag->name);
    slot->given = true;
    switch (flag->kind) {
    case ARG_NONE:
        *(bool *)slot->field = true;
        break;
    case ARG_TEXT:
        *(const char **)slot->field = text;
        break;
    case ARG_SET:
        *(unsigned *)slot->field = (unsigned)flag->min;
        break;
    case ARG_OPTIONAL:
        *(const char **)slot->field = text ? text : flag->name;
        break;
    case ARG_TEXTS:
        return add_word(p, slot->field, text);
    case ARG_NUMBER:
        return parse_number(p, flag, text, slot->field);
    case ARG_NUMBERS:
        return add_numbers(p, slot, text);
    case ARG_DECIMAL:
    case ARG_SHARE:
        return parse_decimal(p, flag, text, slot->field);
    case ARG_CHOICE:
        return parse_choice(p, flag, text, slot->field);
    }
    return EXIT_SUCCESS;
}

/* Explains why getopt_long() refused `word`. */
static int refuse(struct parser *p, const char *word)
{
    const struct slot *slot = find_slot(p, optopt);
    if (p->command->drop_in)
        return p->command->drop_in->refuse(word, slot && slot->flag->value);
    if (slot && slot->flag->kind == ARG_NONE)
        return command_misused(p->command, "--%s takes no value", slot->flag->name);
    if (slot)
        return command_misused(p->command, "--%s needs a value: %s", slot->flag->name,
                               slot->flag->value);
    if (optopt)
        return command_misused(p->command, "unknown flag '-%c'", optopt);
    struct suggestion near = {.typed = {(const uint8_t *)word + 2, strcspn(word + 2, "=")}};
    for (size_t i = 0; i < p->count; i++)
        suggestion_consider(&near, p->slots[i].flag->name);
    if (near.best)
        return command_misused(p->command, "unknown flag '--%.*s'; did you mean '--%s'?",
                               BYTES(near.typed), near.best);
    return command_misused(p->command, "unknown flag '--%.*s'", BYTES(near.typed));
}

int command_run(const struct command *command, int argc, char **argv)
{
    whet_error err;
    CLEANUP(arena_free) struct arena arena = {0};
    uint8_t *args = arena_allocate(&arena, 1, command->args_size, _Alignof(max_align_t), &err);
    if (!args)
        return console_fail(&err);
    if (command->defaults)
        memcpy(args, command->defaults, command->args_size);

    const struct drop_in_rules *drop_in = command->drop_in;
    struct words line = {argv, (size_t)argc};
    if (drop_in && !drop_in->prepare(&line, &arena, &err))
        return console_fail(&err);
    argv = line.items;
    argc = (int)line.count;

    struct parser p = {.command = command, .arena = &arena};
    p.letters[0] = command->stop_at_operand ? '+' : '\0';
    for (int i = 0; i < argc; i++)
        p.max_values += strlen(argv[i]) + 1;
    bool help = false;
    add_flag(&p, &help_flag, &help);
    for (const struct flag_group *group = command->groups; group->flags; group++)
        for (const struct flag *flag = group->flags; flag->name; flag++)
            add_flag(&p, flag, args + group->offset + flag->offset);

    optind = 0; /* Resets getopt_long(), since a subcommand is parsed after its parent. */
    opterr = drop_in && drop_in->getopt_speaks;
    for (int code; (code = getopt_long(argc, argv, p.letters, p.options, NULL)) != -1;) {
        struct slot *slot = find_slot(&p, code);
        if (!slot)
            return refuse(&p, argv[optind - 1]);
        int status = store(&p, slot, optarg);
        for (uint64_t i = 1; !status && slot->flag->kind == ARG_TEXTS && i < slot->flag->min; i++)
            status = optind < argc ? store(&p, slot, argv[optind++])
                                   : command_misused(command, "--%s needs %s", slot->flag->name,
                                                     slot->flag->value);
        if (status != EXIT_SUCCESS)
            return status;
        if (help)
            return help_for_command(command);
    }
    int status = command->run(args, (struct words){argv + optind, (size_t)(argc - optind)});
    console_forget_archives();
    return status;
}

const struct command *command_choose(const struct command *parent, struct words operands)
{
    const char *typed = operands.count ? operands.items[0] : "";
    struct suggestion near = {.typed = bytes_of(typed)};
    struct listing names = {0};
    for (const struct command *const *sub = parent->subcommands; *sub; sub++) {
        const char *name = strchr((*sub)->name, ' ') + 1;
        if (strcmp(name, typed) == 0)
            return *sub;
        suggestion_consider(&near, name);
        listing_add(&names, "%s", name);
    }
    if (!operands.count)
        command_misused(parent, "name what to do: %s", names.text);
    else if (near.best)
        command_misused(parent, "unknown subcommand '%s'; did you mean '%s'?", typed, near.best);
    else
        command_misused(parent, "unknown subcommand '%s'; there are %s", typed, names.text);
    return NULL;
}
