/* SPDX-License-Identifier: MIT
 * An arena: many allocations that are freed together. Only one thread may use it at a time. */
#pragma once

#include "base/error.h"

/* A zeroed arena is empty. */
struct arena {
    struct arena_block *blocks;
    uint8_t *pos;
    size_t left;
};

/* `count` zeroed items. Zero items is a success, and not NULL. */
#define arena_new(arena, type, count, err)                                                         \
    ((type *)arena_allocate(arena, count, sizeof(type), _Alignof(type), err))

void *arena_allocate(struct arena *arena, size_t count, size_t size, size_t alignment,
                     whet_error *err);

/* A NUL-terminated copy of `text`; NULL on failure. */
char *arena_string(struct arena *arena, whet_bytes text, whet_error *err);

PRINTF(3) char *arena_format(struct arena *arena, whet_error *err, const char *format, ...);

/* Frees everything and leaves the arena empty. Suits CLEANUP(). */
void arena_free(struct arena *arena);
