/* SPDX-License-Identifier: MIT
 * The command's surroundings: diagnostics, colour, caches, output files and fatal signals. */
#pragma once

#include "base/output.h"
#include "cli/command.h"
#include "elf/search/locate.h"

/* main()'s argv. */
extern char *const *console_command_line;

/* Prints a line to standard error: `prefix`, then the message with its control bytes escaped. */
PRINTF(2) void console_print(const char *prefix, const char *format, ...);
#define console_say(...) console_print("whet: ", __VA_ARGS__)

/* Replaces each "@file" on a command line with the words of that file, as binutils and LLVM do. */
void console_expand_files(struct words *line);

/* Prints the error and returns EXIT_FAILURE. */
int console_fail(const whet_error *err);

/* Prints "whet: warning: …". Also for the command's own use: warning(&console_warnings, …). */
extern const whet_warnings console_warnings;

/* Whether the descriptor is a terminal that should get colour. */
bool console_has_color(int fd);

/* perf's build-id cache, $HOME/.debug; NULL without a home. If whet runs as root with another
 * user's $HOME, the result is the cache in root's own home. */
const char *console_cache_dir(void);

/* Where to look for binaries and debug files. `debug_dir` may be NULL. */
struct elf_search console_default_search(const char *debug_dir);

/* Those searches share the files of the archives that the command reads. This drops the files. */
void console_forget_archives(void);

/* console_default_search() with a `symfs`, or NULL. Fails if a given folder is missing. */
bool console_search(const char *symfs, const char *debug_dir, struct elf_search *out,
                    whet_error *err);

/* If a mapped file shrinks while it is being read, whet reports that and exits with status 1,
 * instead of dying of SIGBUS. */
void console_catch_lost_mappings(void);

/* Opens the command's one output. Returns NULL on failure, or if `path` is among `inputs`. Until
 * console_finish() or output_discard(), a fatal signal removes the unfinished file. */
struct output *console_open_output(const char *path, struct words inputs, whet_error *err);

/* Hides the output from other users, unless everyone can read the `inputs`. Call it before writing
 * a result that may hold the kernel's addresses. */
void console_keep_private(struct output *out, struct words inputs);

/* Finishes an output, reports a failure, and returns the exit status. */
int console_finish(struct output *out);

/* Finishes `out` if `ok`. Otherwise discards `out`, which may be NULL, and reports `err`. */
int console_conclude(struct output *out, bool ok, const whet_error *err);
