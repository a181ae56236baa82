/* SPDX-License-Identifier: MIT
 * Resolves code addresses of an ELF file to functions, files and lines, inlined calls included. It
 * uses the file's DWARF and symbols, even if they are in separate files. See
 * examples/symbolize.c. */
#ifndef WHET_SYMBOLIZE_H
#define WHET_SYMBOLIZE_H

#include "whet/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A symbolizer belongs to the thread that opened it. Different symbolizers may be used at once. */
typedef struct whet_symbolizer whet_symbolizer;

enum {
    WHET_SYMBOLIZER_KEEP_MANGLED = 1, /* Leave names as the linker has them. */
    WHET_SYMBOLIZER_DOWNLOAD = 2, /* As a last resort, wait for the servers in DEBUGINFOD_URLS. */
};

/* Zero means default. Fields are only ever appended, and leave no padding. */
typedef struct {
    size_t size;
    const char *debug_dir;  /* Searched for the debug file before /usr/lib/debug. */
    whet_warnings warnings; /* Told of damage. Only the damaged part is lost. */
    uint32_t threads;       /* The caller's included. By default, one for each processor. */
    uint32_t flags;
} whet_symbolizer_options;

#define WHET_SYMBOLIZER_OPTIONS_INIT {sizeof(whet_symbolizer_options), NULL, {NULL, NULL}, 0, 0}

/* A function and a place in it. Whatever is unknown is empty or 0. */
typedef struct {
    whet_bytes function; /* Demangled, without return type or arguments. */
    whet_bytes file;
    uint32_t line, column, discriminator;
    uint32_t start_line; /* Where the function is declared. */
} whet_frame;

/* The frames at one address, innermost first. Each frame but the last is inlined into the next.
 * `count` is 0 if nothing is known about the address. */
typedef struct {
    const whet_frame *items;
    size_t count;
} whet_frames;

/* Reads only the file's indexes. `options` may be NULL. The file is mapped, so if it shrinks while
 * it is open, a lookup may raise SIGBUS. */
WHET_API whet_symbolizer *
whet_symbolizer_open(const char *path, const whet_symbolizer_options *options, whet_error *err);

/* `address` is virtual, as the file's symbols have it: subtract the load bias first, and 1 from a
 * return address. The frames and their text are borrowed until close. */
WHET_API bool whet_symbolizer_lookup(whet_symbolizer *s, uint64_t address, whet_frames *frames,
                                     whet_error *err);

/* Fills `frames[i]` for each of the `addresses`, which may repeat and come in any order. This is
 * much faster than single lookups: each DWARF unit is read once, and units are read in parallel. */
WHET_API bool whet_symbolizer_lookup_batch(whet_symbolizer *s, const uint64_t *addresses,
                                           size_t count, whet_frames *frames, whet_error *err);

/* `s` may be NULL. */
WHET_API void whet_symbolizer_close(whet_symbolizer *s);

#ifdef __cplusplus
}
#endif

#endif
