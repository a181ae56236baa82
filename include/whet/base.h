/* SPDX-License-Identifier: MIT
 * Types that every part of the library shares. */
#ifndef WHET_BASE_H
#define WHET_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WHET_API __attribute__((visibility("default")))

/* Borrowed bytes. They are not NUL-terminated unless the function that returns them says so. */
typedef struct {
    const uint8_t *data;
    size_t size;
} whet_bytes;

typedef enum {
    WHET_OK,
    WHET_SYSTEM, /* A system call failed. */
    WHET_NO_MEMORY,
    WHET_MALFORMED,
    WHET_UNSUPPORTED,
    WHET_OVER_LIMIT,
    WHET_NOT_FOUND, /* The input is valid but lacks what was asked for. */
} whet_status;

/* Filled by a function that returns false or NULL. */
typedef struct {
    whet_status status;
    char message[1024]; /* File, place (offset or line) and cause. */
} whet_error;

/* Receives warnings about what a job skipped or could not find. `report` may be NULL. `message` is
 * valid only during the call. */
typedef struct {
    void (*report)(void *context, const char *message);
    void *context;
} whet_warnings;

/* The library's version, such as "0.1.0". */
WHET_API const char *whet_version(void);

#ifdef __cplusplus
}
#endif

#endif
