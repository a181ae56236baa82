/* SPDX-License-Identifier: MIT
 * A file in one of LLVM's formats, and the parts of it that have been loaded. Text and the plain
 * binary format load when they are opened. The extensible one is mapped, and loads on demand. */
#pragma once

#include "base/input.h"
#include "feedback/llvm/decode.h"
#include "feedback/llvm/write.h"

struct feedback_file {
    struct feedback profile; /* Borrows from the file's bytes. */
    enum feedback_format format;
    bool is_gcc;            /* See feedback_open_to_print(). The format is then FEEDBACK_BINARY. */
    uint64_t symbol_cutoff; /* The most symbols to read. The caller may lower it. */
    bool loaded, symbols_loaded;
    struct decoder decoder; /* Used for the binary formats. */
    char name[];
};

/* "-" is standard input. The file may be gzipped. */
struct feedback_file *feedback_open(const char *path, whet_error *err);

/* Also takes GCC's sample profile. Its names and discriminators follow GCC's rules, so it must not
 * be written in a format of LLVM's. `in` may be closed afterwards. */
struct feedback_file *feedback_open_to_print(struct input *in, whet_error *err);

/* Maps the whole of an input that is not empty, for file_unmap(). */
bool feedback_map_input(struct input *in, whet_bytes *out, whet_error *err);

void feedback_close(struct feedback_file *file);
DEFINE_CLEANUP(struct feedback_file, feedback_close)

/* Loads every function. Those that were loaded before stay in place. */
bool feedback_load(struct feedback_file *file, whet_error *err);

/* Loads the symbol list, and sorts it. */
bool feedback_load_symbols(struct feedback_file *file, whet_error *err);

/* Loads the functions that `wanted` names, and replaces the contents of `out` with them, largest
 * first. `wanted` is a name, a hash in decimal, or a context with or without its brackets. A bare
 * name stands for every context of the function if `all_contexts`, or else for its base profile. */
bool feedback_find(struct feedback_file *file, whet_bytes wanted, bool all_contexts,
                   feedback_list *out, whet_error *err);

/* The summary that a binary file of LLVM's stores, or else one computed from its functions. */
bool feedback_file_summary(const struct feedback_file *file, struct feedback_summary *out,
                           whet_error *err);

/* Adds the file at `path`, times `weight`, to `*sum`, which starts as NULL and is the caller's to
 * close. At most `symbol_cutoff` symbols are read. `*unreadable` is set if the file is at fault,
 * and `*sum` is then unchanged. */
bool feedback_add_file(struct feedback_file **sum, const char *path, uint64_t weight,
                       uint64_t symbol_cutoff, const whet_warnings *warnings, bool *unreadable,
                       whet_error *err);
