/* SPDX-License-Identifier: MIT
 * MD5 (RFC 1321), with which other tools' formats name things. */
#pragma once

#include "base/bytes.h"

enum {
    MD5_SIZE = 16,
};

struct md5 {
    _Alignas(uint64_t) uint8_t bytes[MD5_SIZE];
};

/* libiberty has this function, but does not install its header. */
void *md5_buffer(const char *buffer, size_t size, void *digest);

static inline struct md5 md5_of(whet_bytes text)
{
    struct md5 digest;
    md5_buffer(text.size ? (const char *)text.data : "", text.size, digest.bytes);
    return digest;
}
