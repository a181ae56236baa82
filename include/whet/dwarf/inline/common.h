/* SPDX-License-Identifier: MIT
 * What the inline definitions of whet/dwarf.h share. Nothing in this folder is API: programs call
 * only the functions that the headers above it declare.
 *
 * An inline definition decodes the common encodings of sound little-endian data. For all else,
 * damage included, it calls a function of the library named whet_general_*, which handles every
 * case. Programs have this folder's structs compiled into them, so changing a layout breaks the
 * ABI. */
#ifndef WHET_DWARF_INLINE_COMMON_H
#define WHET_DWARF_INLINE_COMMON_H
#ifndef WHET_EXPORT_INLINE
#pragma GCC system_header
#endif

#include "whet/dwarf/file.h"

#ifdef __cplusplus
extern "C" {
#endif

/* No copy of these is ever emitted: a function's address is that of the library's copy. */
#define WHET_HELPER extern __inline__ __attribute__((__always_inline__, __gnu_inline__))
#ifdef WHET_EXPORT_INLINE /* The library defines this where it makes those copies. */
#define WHET_INLINE
#elif !defined __cplusplus && !defined __clang__
/* GCC's C inlines these whatever their size. Where it cannot, it then calls, and does not fail. */
#define WHET_INLINE extern __inline__ __attribute__((__gnu_inline__))
#else
#define WHET_INLINE WHET_HELPER
#endif

/* With 0, every step goes to the general functions. */
#ifndef WHET_FAST_PATHS
#define WHET_FAST_PATHS (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
#endif

#define WHET_LIKELY(x) __builtin_expect(!!(x), 1)
#define WHET_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define WHET_FAST(x) WHET_LIKELY(WHET_FAST_PATHS && (x))

/* Marks a struct that lies in a WHET_PRIVATE part. Callers copy it as another type. */
#define WHET_STATE __attribute__((__may_alias__))

/* Declares `self`, the WHET_PRIVATE part of `it` as the type that it holds. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define WHET_SELF(type, it) __typeof__(type) *self = (__typeof__(type) *)&(it)->private_

/* Returns the result of `call`, which fills `*item`; that stands for `*out`. The caller's `*out`
 * can stay in registers only if the library never sees its address. `MEMBERS` lists its members,
 * which are copied one by one: a wide load of fields that were just stored stalls the processor. */
#ifdef WHET_EXPORT_INLINE
#define WHET_RETURN_ITEM(MEMBERS, out, call)                                                       \
    do {                                                                                           \
        __typeof__(out) item = (out);                                                              \
        return call;                                                                               \
    } while (0)
#else
#define WHET_COPY_MEMBER(member) result->member = item->member;
#define WHET_RETURN_ITEM(MEMBERS, out, call)                                                       \
    do {                                                                                           \
        __typeof__(*(out)) item[1], *result = (out);                                               \
        if (!(call))                                                                               \
            return false;                                                                          \
        MEMBERS(WHET_COPY_MEMBER)                                                                  \
        return true;                                                                               \
    } while (0)
#endif

/* A little-endian integer of `size` bytes, which is a constant up to 8. */
WHET_HELPER uint64_t whet_inline_load(const uint8_t *at, size_t size)
{
    uint64_t value = 0;
    __builtin_memcpy(&value, at, size);
    return value;
}

/* Reads a LEB128 number of up to 3 bytes that ends before `end`, and advances `*at`. */
WHET_HELPER bool whet_inline_uleb(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    const uint8_t *p = *at;
    if (WHET_LIKELY(p < end && p[0] < 0x80)) {
        *value = p[0];
        *at = p + 1;
    } else if (WHET_LIKELY(end - p >= 2 && p[1] < 0x80)) {
        *value = (p[0] & 0x7fu) | (uint64_t)p[1] << 7;
        *at = p + 2;
    } else if (WHET_LIKELY(end - p >= 3 && p[2] < 0x80)) {
        *value = (p[0] & 0x7fu) | (p[1] & 0x7fu) << 7 | (uint64_t)p[2] << 14;
        *at = p + 3;
    } else {
        return false;
    }
    return true;
}

/* Likewise for a signed number of up to 2 bytes. `*value` is in two's complement. Both sizes are
 * common, so they share a path without a branch. */
WHET_HELPER bool whet_inline_sleb(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    const uint8_t *p = *at;
    if (WHET_UNLIKELY(p >= end))
        return false;
    size_t more = p[0] >> 7;
    if (WHET_UNLIKELY(p + more >= end || p[more] >= 0x80))
        return false;
    unsigned unused_bits = 57 - 7 * (unsigned)more;
    uint64_t bits = (p[0] & 0x7fu) | (uint64_t)p[more] << 7;
    *value = (uint64_t)((int64_t)(bits << unused_bits) >> unused_bits);
    *at = p + 1 + more;
    return true;
}

WHET_HELPER whet_bytes whet_inline_bytes(const uint8_t *data, size_t size)
{
    whet_bytes bytes = {data, size};
    return bytes;
}

#ifdef __cplusplus
}
#endif

#endif
