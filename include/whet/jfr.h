/* SPDX-License-Identifier: MIT
 * Java Flight Recorder files, a chunk at a time. examples/jfr_threads.c shows the use. */
#ifndef WHET_JFR_H
#define WHET_JFR_H

#include "whet/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use it. Each chunk has types and constant pools of its own, so every
 * type, accessor, value and string lasts only until the next chunk is read. */
typedef struct whet_jfr whet_jfr;
typedef struct whet_jfr_type whet_jfr_type;
typedef struct whet_jfr_accessor whet_jfr_accessor;

/* Zero means default. Fields are only ever appended, and leave no padding. */
typedef struct {
    size_t size;
    whet_warnings warnings; /* Hears what was lost of a damaged or unfinished file. */
} whet_jfr_options;

#define WHET_JFR_OPTIONS_INIT                                                                      \
    {                                                                                              \
        sizeof(whet_jfr_options),                                                                  \
        {                                                                                          \
            NULL, NULL                                                                             \
        }                                                                                          \
    }

/* The file may be gzipped, and "-" is standard input. `options` may be NULL. */
WHET_API whet_jfr *whet_jfr_open(const char *path, const whet_jfr_options *options,
                                 whet_error *err);

/* `jfr` may be NULL. */
WHET_API void whet_jfr_close(whet_jfr *jfr);

/* Moves to the next sound chunk. After the last it is false, with WHET_OK in `err`. A file with no
 * sound chunk is an error, and so is memory that ran out while the last one's values were read. */
WHET_API bool whet_jfr_next_chunk(whet_jfr *jfr, whet_error *err);

/* NULL if the chunk has no such type. A name is in full, as "jdk.ExecutionSample". */
WHET_API const whet_jfr_type *whet_jfr_find_type(const whet_jfr *jfr, const char *name);

WHET_API whet_bytes whet_jfr_type_name(const whet_jfr_type *type);

/* The name of a field, which is empty past the last. */
WHET_API whet_bytes whet_jfr_field_name(const whet_jfr_type *type, size_t index);

/* Once any type is selected in a chunk, its events of other types are skipped. `type` may be NULL,
 * which selects nothing more. */
WHET_API void whet_jfr_select(whet_jfr *jfr, const whet_jfr_type *type);

typedef enum {
    WHET_JFR_NULL, /* Also a value that is missing, or lost to damage. */
    WHET_JFR_BOOLEAN,
    WHET_JFR_INTEGER, /* Also a char. An unsigned long above 2^63 reads as negative. */
    WHET_JFR_REAL,
    WHET_JFR_STRING,
    WHET_JFR_OBJECT,
    WHET_JFR_ARRAY,
    WHET_JFR_TIME,     /* In nanoseconds since 1970. */
    WHET_JFR_DURATION, /* In nanoseconds. Both saturate, and INT64_MAX is for ever. */
} whet_jfr_kind;

typedef struct {
    whet_jfr_kind kind;
    /* For a value of a constant pool, its place there from 1, and otherwise 0. Places are dense,
     * so they can index an array of what the caller has worked out about each thread or stack. */
    uint32_t id;
    const whet_jfr_type *type; /* Of an object, or of an array's items. */
    union {
        int64_t integer; /* Also 0 or 1 for a boolean, and the items that an array has left. */
        double real;
    };
    whet_bytes string; /* In UTF-8. Private unless it is a string. */
    void *private_state;
} whet_jfr_value;

/* Gives the chunk's next event as an object. They come in the file's order, which is not that of
 * time. It is false after the last. */
WHET_API bool whet_jfr_next_event(whet_jfr *jfr, whet_jfr_value *event);

/* Resolves a field's name, or names with dots between them such as "sampledThread.javaName". A
 * type or field that is not there is WHET_NOT_FOUND. */
WHET_API const whet_jfr_accessor *whet_jfr_resolve(whet_jfr *jfr, const whet_jfr_type *type,
                                                   const char *path, whet_error *err);

/* The result is null if anything on the path is, or if `object` is not of the accessor's type. */
WHET_API whet_jfr_value whet_jfr_get(whet_jfr *jfr, const whet_jfr_value *object,
                                     const whet_jfr_accessor *accessor);

/* Takes the first item off an array, or is false. */
WHET_API bool whet_jfr_next_item(whet_jfr *jfr, whet_jfr_value *array, whet_jfr_value *item);

#ifdef __cplusplus
}
#endif

#endif
