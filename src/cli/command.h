/* SPDX-License-Identifier: MIT
 * Commands and their flags, declared in tables. Parsing and help derive from them. */
#pragma once

#include "base/arena.h"
#include "base/output.h"

enum {
    EXIT_USAGE = 2, /* Beside EXIT_SUCCESS and EXIT_FAILURE. */
};

/* Operands, or the values of a repeated flag. A NULL follows the last operand. */
struct words {
    char **items;
    size_t count;
};

struct numbers {
    uint64_t *items;
    size_t count;
};

/* The comments give the type of the flag's field. A flag with one value may be given only once. */
enum flag_kind {
    ARG_NONE,     /* bool */
    ARG_TEXT,     /* const char * */
    ARG_TEXTS,    /* struct words; with `min`, each use of the flag takes that many words */
    ARG_NUMBER,   /* uint64_t, from `min` to `max` */
    ARG_NUMBERS,  /* struct numbers, each from `min` to `max`; repeated, or comma-separated */
    ARG_DECIMAL,  /* double, above `min` and up to `max` */
    ARG_SHARE,    /* double, from 0 to 100 */
    ARG_CHOICE,   /* unsigned: which word of `value`, as in "fp|dwarf", counted from 1 */
    ARG_SET,      /* unsigned, which the flag sets to `min` */
    ARG_OPTIONAL, /* const char *: the value of "--name=value", and a bare --name stores the flag's
                     name */
};

/* A list of flags ends with {0}. */
struct flag {
    const char *name; /* Empty for a flag that has only a letter. */
    char letter;      /* 0 for none. */
    enum flag_kind kind;
    size_t offset;     /* Of the flag's field, in the command's struct of arguments. */
    const char *value; /* What help calls the value: "FILE". */
    const char *help;  /* NULL for a flag that help leaves out. */
    uint64_t min, max;
};

/* Flags whose fields are in a struct at `offset` in the arguments. A list ends with {0}. */
struct flag_group {
    const char *title;
    const struct flag *flags;
    size_t offset;
};

/* How a drop-in for another tool parses differently from whet's own commands. Every flag of a
 * drop-in may be repeated, and the last value wins. */
struct drop_in_rules {
    /* Rewrites the command line, which starts with the command's name and ends with NULL. */
    bool (*prepare)(struct words *line, struct arena *arena, whet_error *err);
    bool getopt_speaks; /* getopt_long() prints its own message for a bad flag. */
    /* Reports a flag that is unknown or lacks its value, and returns the exit status. */
    int (*refuse)(const char *word, bool lacks_value);
};

struct command {
    const char *name;
    const char *operands; /* For help: "[PROFILE...]". */
    const char *summary;
    const char *details; /* Lines that follow the summary in the command's own help, or NULL. */
    const struct flag_group *groups;
    /* For help, or NULL. The list ends with NULL, and each name starts with this command's. */
    const struct command *const *subcommands;
    bool stop_at_operand; /* What follows the first operand is not parsed for flags. */
    const struct drop_in_rules *drop_in; /* NULL unless the command is a drop-in. */
    size_t args_size;
    const void *defaults; /* The arguments before any flag; NULL for zeros. */
    /* Returns the exit status. */
    int (*run)(const void *args, struct words operands);
};

/* Parses `argv`, which starts with the command's name, and runs the command. */
int command_run(const struct command *command, int argc, char **argv);

/* The subcommand that the first operand names; or NULL, after printing why there is none. */
const struct command *command_choose(const struct command *parent, struct words operands);

/* Says what is wrong and where help is, and returns EXIT_USAGE. `command` may be NULL. */
PRINTF(2) int command_misused(const struct command *command, const char *format, ...);

/* Splits the values "a,b" and "c" into "a", "b" and "c". A NULL follows the last item. */
bool command_split_commas(struct words values, struct words *out, struct arena *arena,
                          whet_error *err);

/* Texts that derive from the table of formats. The tables of commands and flags point to them, but
 * they are empty until they are filled, which most runs never need. */
extern struct format_help {
    char inputs[1024], diff_inputs[1024];
    char convert_summary[1024];
    char writers[1024]; /* As the choices of a flag. */
} format_help;

void format_help_fill(void);
void format_help_fill_writers(void);

void help_write(const struct command *command, struct output *out);

/* These print to standard output and return the exit status. `commands` ends with NULL. */
int help_for_command(const struct command *command);
int help_for_whet(const struct command *const *commands);

/* Finds the known word that is nearest to a mistyped one. */
struct suggestion {
    whet_bytes typed;
    const char *best; /* NULL until a word is near enough. */
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *known);
