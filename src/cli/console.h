/* SPDX-License-Identifier: MIT
 * The command's surroundings: diagnostics, colour, output files and the signals that end it. */
#pragma once

#include "base/output.h"
#include "cli/command.h"
#include "elf/search/locate.h"

/* Our own arguments. A NULL follows the last. */
extern char *const *console_command_line;

/* Prints "whet: ", the message with its control bytes made visible, and a newline. */
PRINTF(1) void console_say(const char *format, ...);

/* Prints the error and returns EXIT_FAILURE. */
int console_fail(const whet_error *err);

/* Prints "whet: warning: …". Also for the command's own use: warning(&console_warnings, …). */
extern const whet_warnings console_warnings;

/* Whether the descriptor is a terminal that should get colour. */
bool console_has_color(int fd);

/* perf's build-id cache, $HOME/.debug; NULL without a home. Where that is another user's, root gets
 * the one in its own home. */
const char *console_cache_dir(void);

/* Where to look for binaries, from --debug-dir, which may be NULL. */
struct elf_search console_default_search(const char *debug_dir);

/* The same with --symfs, after checking that the folders are there. */
bool console_search(const char *symfs, const char *debug_dir, struct elf_search *out,
                    whet_error *err);

/* Makes SIGBUS from a mapped file an error with status 1. */
void console_catch_lost_mappings(void);

/* Makes the lost part of a mapped file read as zeros instead. */
void console_survive_lost_mappings(void);

/* Opens the command's one output, unless it is among `inputs`. Until console_finish() or
 * output_discard(), a signal that ends us removes the unfinished file. NULL on failure. */
struct output *console_open_output(const char *path, struct words inputs, whet_error *err);

/* For a result that may hold the kernel's addresses: unless anyone can read the `inputs`, no other
 * user can read the output. Call it before anything is written. */
void console_keep_private(struct output *out, struct words inputs);

/* Finishes an output, reports a failure, and returns the exit status. */
int console_finish(struct output *out);

/* The same if `ok`; otherwise it discards the output, which may be NULL, and reports `err`. */
int console_conclude(struct output *out, bool ok, const whet_error *err);
