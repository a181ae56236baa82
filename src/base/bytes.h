/* SPDX-License-Identifier: MIT
 * Slices of borrowed bytes. An empty slice may have NULL data. */
#pragma once

#include <string.h>

#include "base/compiler.h"
#include "whet/base.h"

/* The two arguments of a "%.*s". */
#define BYTES(b) (int)(b).size, (b).size ? (const char *)(b).data : ""

static inline whet_bytes bytes_of(const char *text)
{
    return (whet_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool bytes_equal(whet_bytes a, whet_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bytes_is(whet_bytes b, const char *text)
{
    return bytes_equal(b, bytes_of(text));
}

static inline bool bytes_starts_with(whet_bytes b, const char *prefix)
{
    size_t size = strlen(prefix);
    return b.size >= size && bytes_is((whet_bytes){b.data, size}, prefix);
}

static inline bool bytes_ends_with(whet_bytes b, const char *suffix)
{
    size_t size = strlen(suffix);
    return b.size >= size && (size == 0 || memcmp(b.data + b.size - size, suffix, size) == 0);
}

static inline int bytes_compare(whet_bytes a, whet_bytes b)
{
    size_t common = MIN(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

/* What follows the first `offset` bytes; empty if there are no more. */
static inline whet_bytes bytes_from(whet_bytes b, uint64_t offset)
{
    return offset < b.size ? (whet_bytes){b.data + offset, b.size - (size_t)offset}
                           : (whet_bytes){0};
}

/* The text in a NUL-padded field. */
static inline whet_bytes bytes_until_nul(whet_bytes b)
{
    return (whet_bytes){b.data, b.size ? strnlen((const char *)b.data, b.size) : 0};
}

static inline whet_bytes bytes_basename(whet_bytes path)
{
    const uint8_t *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? bytes_from(path, (size_t)(slash + 1 - path.data)) : path;
}

enum {
    ULEB_MAX_SIZE = 10
};

/* Writes an unsigned LEB128 number, which is also Protobuf's varint, and returns its size. */
static ALWAYS_INLINE size_t uleb_store(uint8_t *to, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        to[size++] = (uint8_t)(value | 0x80);
    to[size] = (uint8_t)value;
    return size + 1;
}
