/* SPDX-License-Identifier: MIT
 * What the stand-ins for addr2line and llvm-symbolizer share: serving requests, a line each. */
#pragma once

#include "cli/command.h"
#include "elf/elf.h"

enum {
    SERVE_MAX_LINE = 1 << 20,
};

/* Writes the reply to each of the requests, which have no line ending and may be changed. */
typedef bool serve_batch(void *context, struct words requests, whet_error *err);

/* Answers the operands, or without any, standard input. Lines that are waiting form one batch, and
 * `out` is flushed before waiting for more. */
bool serve(struct words operands, serve_batch *answer, void *context, struct output *out,
           whet_error *err);

/* Puts the words of a file in the place of each "@file" on a command line. */
void serve_expand_files(struct words *line);

/* Prints a line to standard error, with its control bytes made visible. */
PRINTF(1) void serve_say(const char *format, ...);

/* In a relocatable object every section starts at 0. The other tools take an address to be in the
 * first section of code that is long enough; this is the address that we give that place. */
uint64_t serve_place(const struct elf *elf, uint64_t address);

/* The reverse: an address of ours as the file has it. */
uint64_t serve_unplace(const struct elf *elf, uint64_t address);
