/* SPDX-License-Identifier: MIT
 * Arenas as lists of zeroed heap blocks. */
#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

enum {
    FIRST_BLOCK = 1 << 12,
    LARGEST_BLOCK = 1 << 18,
};

struct arena_block {
    struct arena_block *next;
    size_t step; /* The size of the next shared block. */
    max_align_t items[];
};

static void *allocate_in_new_block(struct arena *arena, size_t size, whet_error *err)
{
    size_t step = arena->blocks ? arena->blocks->step : FIRST_BLOCK;
    /* A large item gets a block to itself, so the room in the current one is not lost. */
    bool alone = size > step / 2;
    size_t room = alone ? size : step;
    struct arena_block *block = heap_allocate(1, sizeof *block + room, err);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    block->step = MIN(step * 2, (size_t)LARGEST_BLOCK);
    arena->blocks = block;
    if (!alone) {
        arena->pos = (uint8_t *)block->items + size;
        arena->left = room - size;
    }
    return block->items;
}

void *arena_allocate(struct arena *arena, size_t count, size_t size, size_t alignment,
                     whet_error *err)
{
    if (__builtin_mul_overflow(count, size, &size) || size > PTRDIFF_MAX / 2) {
        error_no_memory(err);
        return NULL;
    }
    size_t padding = -(uintptr_t)arena->pos & (alignment - 1);
    if (unlikely(size + padding >= arena->left))
        return allocate_in_new_block(arena, size, err);
    uint8_t *item = arena->pos + padding;
    arena->pos = item + size;
    arena->left -= size + padding;
    return item;
}

char *arena_string(struct arena *arena, whet_bytes text, whet_error *err)
{
    char *copy = arena_new(arena, char, text.size + 1, err);
    if (copy && text.size)
        memcpy(copy, text.data, text.size);
    return copy;
}

char *arena_format(struct arena *arena, whet_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_new(arena, char, size, err);
    if (!text)
        return NULL;
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}
