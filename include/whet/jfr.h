/* SPDX-License-Identifier: MIT
 * Reads Java Flight Recorder files, a chunk at a time. See examples/jfr_threads.c. */
#ifndef WHET_JFR_H
#define WHET_JFR_H

#include "whet/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One thread at a time may use a whet_jfr. Each chunk has its own types and constant pools, so
 * every type, accessor, value and string lasts only until the next chunk is read. */
typedef struct whet_jfr whet_jfr;
typedef struct whet_jfr_type whet_jfr_type;
typedef struct whet_jfr_accessor whet_jfr_accessor;

/* Zero means default. Fields are only ever appended, and leave no padding. */
typedef struct {
    size_t size;
    whet_warnings warnings; /* Receives a warning for each damaged or unfinished part. */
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

/* Moves to the next chunk, skipping any that is too damaged to read. At the end of the file it
 * returns false with WHET_OK in `err`. It fails if the file has no readable chunk, or if memory ran
 * out while values of the previous chunk were read. */
WHET_API bool whet_jfr_next_chunk(whet_jfr *jfr, whet_error *err);

/* NULL if the chunk has no such type. `name` includes the package, as in "jdk.ExecutionSample". */
WHET_API const whet_jfr_type *whet_jfr_find_type(const whet_jfr *jfr, const char *name);

WHET_API whet_bytes whet_jfr_type_name(const whet_jfr_type *type);

/* The name of a field, or an empty name if `index` is past the last field. */
WHET_API whet_bytes whet_jfr_field_name(const whet_jfr_type *type, size_t index);

/* After this call, whet_jfr_next_event() gives only events of selected types, until the next
 * chunk. `type` may be NULL, which adds no type to the selection. */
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
    WHET_JFR_DURATION, /* In nanoseconds; INT64_MAX is for ever. Times and durations saturate. */
} whet_jfr_kind;

typedef struct {
    whet_jfr_kind kind;
    /* For a value from a constant pool, its index in the pool, from 1; otherwise 0. The ids are
     * dense, so they can index an array of your own data about each thread or stack. */
    uint32_t id;
    const whet_jfr_type *type; /* Of an object, or of an array's items. */
    union {
        int64_t integer; /* Also 0 or 1 for a boolean, and how many items an array has left. */
        double real;
    };
    whet_bytes string; /* In UTF-8. Private unless `kind` is WHET_JFR_STRING. */
    void *private_state;
} whet_jfr_value;

/* Gives the chunk's next event as an object, or returns false after the last event. Events come in
 * the file's order, which is not the order of their times. */
WHET_API bool whet_jfr_next_event(whet_jfr *jfr, whet_jfr_value *event);

/* Makes an accessor for a field's name, or for a path of names such as "sampledThread.javaName". A
 * missing type or field fails with WHET_NOT_FOUND. */
WHET_API const whet_jfr_accessor *whet_jfr_resolve(whet_jfr *jfr, const whet_jfr_type *type,
                                                   const char *path, whet_error *err);

/* The result is null if a value on the path is null, or `object` is not of the accessor's type. */
WHET_API whet_jfr_value whet_jfr_get(whet_jfr *jfr, const whet_jfr_value *object,
                                     const whet_jfr_accessor *accessor);

/* Takes the first item off an array. Returns false if no item is left. */
WHET_API bool whet_jfr_next_item(whet_jfr *jfr, whet_jfr_value *array, whet_jfr_value *item);

#ifdef __cplusplus
}
#endif

#endif
