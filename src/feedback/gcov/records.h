/* SPDX-License-Identifier: MIT
 * What notes and counts share: a header, then records of a tag, a length and a body. */
#pragma once

#include "base/cursor.h"
#include "feedback/gcov/gcov.h"

#define GCOV_NOTES_MAGIC 0x67636e6fu  /* "gcno" */
#define GCOV_COUNTS_MAGIC 0x67636461u /* "gcda" */
#define GCOV_TAG_FUNCTION 0x01000000u

struct gcov_reader {
    const char *name;
    const uint8_t *start, *record; /* Of the file, and of the record that is being read. */
    struct cursor rest;
    uint32_t unit; /* See gcov_length_unit(). */
    whet_error *err;
};

/* GCC 12 put a checksum in the header, and began to give lengths in bytes instead of words. */
static inline bool gcov_has_checksum(uint32_t version)
{
    return gcov_release(version) >= 12;
}

static inline uint32_t gcov_length_unit(uint32_t version)
{
    return gcov_has_checksum(version) ? 1 : 4;
}

/* Set `name` and `err` first. */
bool gcov_read_header(struct gcov_reader *r, whet_bytes bytes, uint32_t magic,
                      struct gcov_header *out);

/* Takes the body of a record or string, whose length was just read. */
static inline whet_bytes gcov_take(const struct gcov_reader *r, struct cursor *c, uint32_t length)
{
    return cursor_take_array(c, length, r->unit);
}

struct gcov_identity gcov_read_identity(struct cursor *c);

/* Reports a fault in the current record, and is false. */
#define gcov_malformed(r, cause)                                                                   \
    error_set((r)->err, WHET_MALFORMED, "%s: offset %#zx: %s", (r)->name,                          \
              (size_t)((r)->record - (r)->start), cause)
