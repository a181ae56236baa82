/* SPDX-License-Identifier: MIT
 * GNU build ids: the NT_GNU_BUILD_ID note, and how recordings abbreviate it. */
#pragma once

#include "base/error.h"

enum {
    BUILD_ID_MAX = 20, /* What a recording has room for. */
};

struct build_id {
    uint8_t size; /* 0 if unknown. */
    uint8_t bytes[BUILD_ID_MAX];
};

static inline whet_bytes build_id_bytes(const struct build_id *id)
{
    return (whet_bytes){id->bytes, id->size};
}

/* Keeps the first BUILD_ID_MAX bytes. */
struct build_id build_id_from(whet_bytes bytes);

/* Whether a file's id is the recorded one, which may be cut or zero-padded to BUILD_ID_MAX. */
bool build_id_matches(whet_bytes of_file, whet_bytes recorded);

/* A stand-in for the id of a file that has none: a tag, and a hash of all its bytes. */
struct build_id build_id_of_contents(whet_bytes image);
bool build_id_is_of_contents(whet_bytes id);

/* The id in a run of ELF notes, or empty. `alignment` is that of their section or segment. */
whet_bytes build_id_in_notes(whet_bytes notes, uint64_t alignment, bool swap);

/* A build id in lowercase hexadecimal. An id of more than 64 bytes is cut. */
struct build_id_text {
    char digits[129];
};

struct build_id_text build_id_format(whet_bytes id);

/* The size is 0 if the kernel does not publish its id. */
struct build_id build_id_of_running_kernel(void);
