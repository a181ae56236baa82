/* SPDX-License-Identifier: MIT
 * Bounds-checked reading of binary data.
 *
 * A failed read returns zero and empties the cursor where it stands, so later reads fail too and
 * `pos` marks the fault. Read a whole record, then check `failed` once, before trusting any value.
 * Every function is forced inline, since one real call would keep a cursor out of registers. */
#pragma once

#include "base/bytes.h"

struct cursor {
    const uint8_t *pos, *end;
    bool swap; /* The data's byte order is not ours. */
    bool failed;
};

/* Turns "is big-endian" into "is not in our byte order", and back. */
static inline bool order_flip(bool flag)
{
    return flag != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static ALWAYS_INLINE struct cursor cursor_open(whet_bytes bytes, bool swap)
{
    const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";
    return (struct cursor){start, start + (bytes.data ? bytes.size : 0), swap, false};
}

/* Cursors are copied member by member, as GCC keeps in memory a struct that is copied whole. */
static ALWAYS_INLINE struct cursor cursor_clone(const struct cursor *c)
{
    return (struct cursor){c->pos, c->end, c->swap, c->failed};
}

static ALWAYS_INLINE void cursor_assign(struct cursor *c, struct cursor from)
{
    c->pos = from.pos;
    c->end = from.end;
    c->swap = from.swap;
    c->failed = from.failed;
}

static ALWAYS_INLINE size_t cursor_left(const struct cursor *c)
{
    return (size_t)(c->end - c->pos);
}

static ALWAYS_INLINE void cursor_fail(struct cursor *c)
{
    c->end = c->pos;
    c->failed = true;
}

static ALWAYS_INLINE whet_bytes cursor_take(struct cursor *c, uint64_t size)
{
    if (unlikely(size > cursor_left(c))) {
        cursor_fail(c);
        size = 0;
    }
    c->pos += size;
    return (whet_bytes){c->pos - size, (size_t)size};
}

/* `count` items of `size` bytes each; a product that overflows fails. */
static ALWAYS_INLINE whet_bytes cursor_take_array(struct cursor *c, uint64_t count, uint64_t size)
{
    uint64_t total;
    return cursor_take(c, __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

/* A cursor that starts `offset` bytes in, or a failed one if `bytes` is shorter than that. */
static ALWAYS_INLINE struct cursor cursor_open_at(whet_bytes bytes, uint64_t offset, bool swap)
{
    struct cursor c = cursor_open(bytes, swap);
    cursor_take(&c, offset);
    return c;
}

/* Leaves `out` as it was on failure. */
static ALWAYS_INLINE void cursor_copy(struct cursor *c, void *out, size_t size)
{
    if (unlikely(size > cursor_left(c))) {
        cursor_fail(c);
        return;
    }
    memcpy(out, c->pos, size);
    c->pos += size;
}

static ALWAYS_INLINE uint8_t cursor_u8(struct cursor *c)
{
    uint8_t value = 0;
    cursor_copy(c, &value, sizeof value);
    return value;
}

static ALWAYS_INLINE uint16_t cursor_u16(struct cursor *c)
{
    uint16_t value = 0;
    cursor_copy(c, &value, sizeof value);
    return c->swap ? __builtin_bswap16(value) : value;
}

static ALWAYS_INLINE uint32_t cursor_u32(struct cursor *c)
{
    uint32_t value = 0;
    cursor_copy(c, &value, sizeof value);
    return c->swap ? __builtin_bswap32(value) : value;
}

static ALWAYS_INLINE uint64_t cursor_u64(struct cursor *c)
{
    uint64_t value = 0;
    cursor_copy(c, &value, sizeof value);
    return c->swap ? __builtin_bswap64(value) : value;
}

/* An unsigned integer of 1, 2, 4 or 8 bytes; any other size fails. */
static ALWAYS_INLINE uint64_t cursor_uint(struct cursor *c, unsigned size)
{
    if (size == 8)
        return cursor_u64(c);
    if (size == 4)
        return cursor_u32(c);
    if (size == 2)
        return cursor_u16(c);
    if (size == 1)
        return cursor_u8(c);
    cursor_fail(c);
    return 0;
}

static ALWAYS_INLINE uint64_t cursor_uleb(struct cursor *c)
{
    if (likely(c->pos < c->end && *c->pos < 0x80))
        return *c->pos++;
    uint64_t value = 0;
    unsigned shift = 0;
    for (const uint8_t *p = c->pos; p < c->end; p++, shift += 7) {
        if (shift == 63 && *p > 1)
            break; /* Exceeds 64 bits. */
        value |= (uint64_t)(*p & 0x7f) << shift;
        if (*p < 0x80) {
            c->pos = p + 1;
            return value;
        }
    }
    cursor_fail(c);
    return 0;
}

static ALWAYS_INLINE int64_t cursor_sleb(struct cursor *c)
{
    /* Offsets take one byte about as often as two, so both sizes share a path without a branch. */
    size_t more = c->pos < c->end ? *c->pos >> 7 : 0;
    if (likely(more < cursor_left(c) && c->pos[more] < 0x80)) {
        int64_t last = (int8_t)(c->pos[more] << 1) >> 1, low = *c->pos & 0x7f;
        c->pos += 1 + more;
        return more ? last * 128 + low : last;
    }
    uint64_t value = 0;
    unsigned shift = 0;
    for (const uint8_t *p = c->pos; p < c->end && shift < 64; p++, shift += 7) {
        value |= (uint64_t)(*p & 0x7f) << shift;
        if (*p < 0x80) {
            if (shift < 57 && (*p & 0x40))
                value |= UINT64_MAX << (shift + 7);
            c->pos = p + 1;
            return (int64_t)value;
        }
    }
    cursor_fail(c);
    return 0;
}

/* A NUL-terminated string. The NUL is consumed but is not part of the result. */
static ALWAYS_INLINE whet_bytes cursor_string(struct cursor *c)
{
    const uint8_t *start = c->pos, *nul = memchr(start, 0, cursor_left(c));
    if (unlikely(!nul)) {
        cursor_fail(c);
        return (whet_bytes){start, 0};
    }
    c->pos = nul + 1;
    return (whet_bytes){start, (size_t)(nul - start)};
}
