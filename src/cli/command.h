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

/* Each names the type of the flag's field. A flag with one value may be given once. */
enum flag_kind {
    ARG_NONE,     /* bool */
    ARG_TEXT,     /* const char * */
    ARG_TEXTS,    /* struct words */
    ARG_NUMBER,   /* uint64_t, from `min` to `max` */
    ARG_NUMBERS,  /* struct numbers, each as above; repeated, or with commas between */
    ARG_DECIMAL,  /* double, above `min` and up to `max` */
    ARG_CHOICE,   /* unsigned: which word of `value`, as in "fp|dwarf", counted from 1 */
    ARG_SET,      /* unsigned, which the flag sets to `min` */
    ARG_OPTIONAL, /* const char *: what follows "--name=", or without that the name itself */
};

/* A list of flags ends with {0}. */
struct flag {
    const char *name; /* Empty for a flag that has only a letter. */
    char letter;      /* 0 for none. */
    enum flag_kind kind;
    size_t offset;     /* Of its field in the arguments. */
    const char *value; /* What help calls the value: "FILE". */
    const char *help;  /* NULL for a flag that help leaves out. */
    uint64_t min, max;
};

/* Flags whose fields are in a struct at `offset` in the arguments. A list of groups ends with {0}.
 */
struct flag_group {
    const char *title;
    const struct flag *flags;
    size_t offset;
};

/* How a command that stands in for another tool departs from whet's manners. Its flags may all be
 * repeated, and the last one wins. */
struct manners {
    /* Rewrites the command line, which starts with the command's name and ends with NULL. */
    bool (*prepare)(struct words *line, struct arena *arena, whet_error *err);
    bool getopt_speaks; /* getopt_long() says itself what is wrong with a flag. */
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
    bool stop_at_operand;          /* What follows the first operand is not parsed for flags. */
    const struct manners *manners; /* NULL for whet's own. */
    size_t args_size;
    const void *defaults; /* The arguments before any flag; NULL for zeros. */
    /* Returns the exit status. */
    int (*run)(const void *args, struct words operands);
};

/* Parses `argv`, which starts with the command's name, and runs the command. */
int command_run(const struct command *command, int argc, char **argv);

/* The subcommand that the first operand names. If it is NULL, the user has been told why. */
const struct command *command_choose(const struct command *parent, struct words operands);

/* Says what is wrong and where help is, and returns EXIT_USAGE. `command` may be NULL. */
PRINTF(2) int command_misused(const struct command *command, const char *format, ...);

/* Lists the items of values such as "a,b" and "c". A NULL follows the last. */
bool command_split_commas(struct words values, struct words *out, struct arena *arena,
                          whet_error *err);

void help_write(const struct command *command, struct output *out);

/* Each prints to standard output and returns the exit status. `commands` ends with NULL. */
int help_for_command(const struct command *command);
int help_for_whet(const struct command *const *commands);

/* Finds the known word that is nearest to a mistyped one. */
struct suggestion {
    whet_bytes typed;
    const char *best; /* NULL while none is near enough. */
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *known);
