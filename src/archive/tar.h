/* SPDX-License-Identifier: MIT
 * The tar format (POSIX, "pax"; the GNU tar manual, "Basic Tar Format"). whet writes GNU's variant,
 * and reads that and POSIX's. Names are plain bytes.
 *
 * libarchive is not used for this. It crashes or exits when an allocation fails, loads iconv's
 * modules to read a pax header, and cannot write tar in a static program without libxml2. */
#pragma once

#include "archive/decompressor.h"
#include "base/memory.h"

enum {
    TAR_BLOCK_SIZE = 512, /* Contents are padded to whole blocks, and two of zeros end the file. */
};

enum tar_type {
    TAR_END = 0, /* No member, but the end of the archive. */
    TAR_FILE = '0',
    TAR_HARD_LINK = '1',
    TAR_SYMBOLIC_LINK = '2',
    TAR_FOLDER = '5',
    TAR_SPARSE_FILE = 'S',
    /* The contents of these describe the next member, or the whole archive. */
    TAR_LONG_NAME = 'L',
    TAR_LONG_TARGET = 'K',
    TAR_PAX_MEMBER = 'x',
    TAR_PAX_ARCHIVE = 'g',
};

struct tar_header {
    char name[100], mode[8], uid[8], gid[8], size[12], time[12], checksum[8];
    char type, target[100], magic[8];
    char user[32], group[32], major[8], minor[8];
    char prefix[155]; /* Only in POSIX's variant: the folder of `name`. */
    char unused[12];
};

_Static_assert(sizeof(struct tar_header) == TAR_BLOCK_SIZE, "a header is one block");

#define TAR_GNU_MAGIC "ustar  "
#define TAR_POSIX_MAGIC "ustar"

/* The sum of the bytes, with spaces in place of the checksum's own. */
static inline uint64_t tar_checksum(struct tar_header header)
{
    memset(header.checksum, ' ', sizeof header.checksum);
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const uint8_t *)&header)[i];
    return sum;
}

struct tar_member {
    enum tar_type type; /* A reader also gives others, such as a device's. */
    whet_bytes name;
    whet_bytes target; /* Of a link. */
    uint64_t size;
    uint64_t time; /* In seconds since 1970. */
};

/* Appends the blocks that precede a member's contents. Only its owner may read the member. */
bool tar_append_header(byte_buffer *out, struct tar_member member, whet_error *err);

/* Whether data that starts with these bytes is a tar archive. */
bool tar_is_archive(whet_bytes start);

/* Set `source` and `name`, which is for messages, and zero the rest. */
struct tar_reader {
    struct decompressor *source;
    const char *name;

    /* Private. */
    bool has_started;       /* The first header was sound. */
    whet_bytes pending;     /* What the source has given and the reader has not taken yet. */
    uint64_t offset;        /* Of `pending`, in the tar data. */
    uint64_t contents_left; /* Of the current member. */
    byte_buffer member_name, target, extension;
};

/* Skips what is left of the current member. `member` lasts until the next call. At TAR_END, the
 * source has been read to its end, where its checksum is. */
bool tar_next_member(struct tar_reader *r, struct tar_member *member, whet_error *err);

/* The next part of the member's contents, which lasts until the next call; empty at their end. */
bool tar_next_part(struct tar_reader *r, whet_bytes *part, whet_error *err);

void tar_reader_free(struct tar_reader *r);
