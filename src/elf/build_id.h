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

/* Whether a file's id is the recorded one, which may be cut to BUILD_ID_MAX or padded to it with
 * zeros. */
bool build_id_matches(whet_bytes of_file, whet_bytes recorded);

/* Of size 0 if the kernel does not tell. */
struct build_id build_id_of_running_kernel(void);
