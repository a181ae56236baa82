/* SPDX-License-Identifier: MIT
 * Reads, merges and writes LLVM's sample profiles, which say how often each line of each function
 * ran. The formats are text, binary and extensible binary. See examples/feedback.c. */
#ifndef WHET_FEEDBACK_H
#define WHET_FEEDBACK_H

#include "whet/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A profile. One thread at a time may use it. Unless a comment says otherwise, everything that its
 * functions return is valid until it is closed. */
typedef struct whet_feedback whet_feedback;

/* The counts of a function, or of one copy of it that was inlined. */
typedef struct whet_body whet_body;

/* Zero means default. Fields are only ever appended, and leave no padding. */
typedef struct {
    size_t size;
    whet_warnings warnings; /* Told what whet_feedback_add() could not add exactly. */
    uint64_t symbol_cutoff; /* The most names to read from the symbol list. By default, all. */
} whet_feedback_options;

#define WHET_FEEDBACK_OPTIONS_INIT {sizeof(whet_feedback_options), {NULL, NULL}, 0}

/* Reads only the header of an extensible binary file; the rest is read on demand. `options` may be
 * NULL. A binary file is mapped, so if it shrinks while it is open, a call may raise SIGBUS. */
WHET_API whet_feedback *whet_feedback_open(const char *path, const whet_feedback_options *options,
                                           whet_error *err);

/* `f` may be NULL. */
WHET_API void whet_feedback_close(whet_feedback *f);

/* Loads one function, by its mangled name or by a context such as "main:3 @ next", even if the
 * profile stores hashed names. Fails with WHET_NOT_FOUND for a function without samples. */
WHET_API const whet_body *whet_feedback_find(whet_feedback *f, const char *name, whet_error *err);

/* Loads every function, and returns the one at `index`, largest first. Fails with WHET_NOT_FOUND
 * past the last. `*context` is the function's name for whet_feedback_find(), and is valid only
 * until the next call. */
WHET_API const whet_body *whet_feedback_function(whet_feedback *f, size_t index,
                                                 whet_bytes *context, whet_error *err);

/* The symbol list, sorted: the functions that the profiled binary had, sampled or not. The list is
 * valid until whet_feedback_add(). */
WHET_API bool whet_feedback_symbols(whet_feedback *f, const whet_bytes **symbols, size_t *count,
                                    whet_error *err);

/* Adds the profile at `path`, with its counts multiplied by `weight`. Counts saturate. Bodies that
 * were returned earlier show the new sums. */
WHET_API bool whet_feedback_add(whet_feedback *f, const char *path, uint64_t weight,
                                whet_error *err);

/* Flags for whet_feedback_write(). The default format is extensible binary. WHET_FEEDBACK_MD5 and
 * WHET_FEEDBACK_COMPRESS apply only to that format. */
enum {
    WHET_FEEDBACK_TEXT = 1,
    WHET_FEEDBACK_PLAIN_BINARY = 2,
    WHET_FEEDBACK_MD5 = 4,
    WHET_FEEDBACK_COMPRESS = 8,
};

/* The file appears whole or not at all. */
WHET_API bool whet_feedback_write(whet_feedback *f, const char *path, uint32_t flags,
                                  whet_error *err);

typedef struct {
    whet_bytes name;   /* In a hashed profile, the hash in decimal. */
    uint64_t total;    /* Inlined bodies included. */
    uint64_t head;     /* Calls to the function; 0 for an inlined body. */
    uint64_t checksum; /* Of the function's control flow, if sites are pseudo probes. */
} whet_body_totals;

WHET_API whet_body_totals whet_body_describe(const whet_feedback *f, const whet_body *body);

typedef enum {
    WHET_SITE_LINES,
    WHET_SITE_CALLS,
    WHET_SITE_INLINED,
} whet_site_kind;

typedef struct {
    uint32_t line_offset; /* From the function's first line; or a probe's number. */
    uint32_t discriminator;
    uint64_t count;
    whet_bytes callee;     /* Empty for a line. */
    const whet_body *body; /* The callee's body if the call was inlined, otherwise NULL. */
} whet_site;

/* Gets site `index` among a body's sites of one kind, which are in order of line offset and
 * discriminator. Returns false past the last. */
WHET_API bool whet_body_site(const whet_feedback *f, const whet_body *body, whet_site_kind kind,
                             size_t index, whet_site *site);

#ifdef __cplusplus
}
#endif

#endif
