/* SPDX-License-Identifier: MIT
 * Decodes LLVM's binary formats: the layout in decode.c, the tables of names and contexts in
 * decode_tables.c, and bodies with their metadata in decode_bodies.c. */
#pragma once

#include "base/cursor.h"
#include "feedback/llvm/binary.h"
#include "feedback/summary.h"

struct decoder_section {
    struct section_header header;
    whet_bytes bytes; /* Once opened, the plain contents; owned if they were compressed. */
    bool opened;
};

/* Where the function with a given key is stored. A key is an index in the table of names, or in the
 * table of contexts if the file is context-sensitive. */
struct decoder_key {
    uint64_t body, metadata;                 /* Offsets. */
    uint16_t body_section, metadata_section; /* One more than the index; 0 for none. */
    bool loaded;
};

struct decoder {
    struct feedback *f;
    const char *name;
    whet_bytes bytes;
    VEC(struct decoder_section) sections;
    struct feedback_summary summary;
    bool vtables;

    /* Names are interned when they are first used. */
    bool tables_read;
    size_t name_count;
    const uint8_t **name_starts; /* With the end of the last; NULL if names are hashes. */
    uint64_t *hashes;
    uint32_t *name_ids; /* One more than each id; 0 if there is none yet. */
    size_t context_count;
    const uint8_t **context_starts;
    const struct decoder_section *context_section;

    /* For loading single functions. Lists of contexts hold one more than each index. */
    struct decoder_key *keys;
    uint32_t *first_context, *next_context; /* The lists, by the index of the leaf's name. */
    bool searched;
    struct table name_index; /* Built for the second search. */

    feedback_frames frames;
    VEC(struct feedback_target) targets;
};

/* Takes a decoder with `f`, `name` and `bytes` set, and the rest zeroed. It sets the profile's
 * flags, and loads the whole of a plain binary file. */
bool decoder_open(struct decoder *d, whet_error *err);
void decoder_free(struct decoder *d);

bool decoder_load_all(struct decoder *d, whet_error *err);

/* Whether single functions can be loaded. */
bool decoder_has_offsets(const struct decoder *d);

/* Loads each context of the function, if there is any. `name` may be a hash in decimal. */
bool decoder_load_function(struct decoder *d, whet_bytes name, whet_error *err);

bool decoder_load_symbols(struct decoder *d, uint64_t cutoff, whet_error *err);

/* LLVM's name for a type of section. */
const char *section_name(uint64_t type);

/* What follows is shared by the decoder's files. */

/* A read position in `section`, or in a plain binary file if `section` is NULL. */
struct decoding {
    struct decoder *d;
    const struct decoder_section *section;
    struct cursor c;
    whet_error *err;
};

/* Fills the error with `cause`, or with the end of the data if the cursor has failed. */
COLD void decoding_report(const struct decoding *at, whet_status status, const char *cause);

/* These two fill the error, and evaluate to false. */
#define decoding_refuse(at, status, cause) (decoding_report(at, status, cause), error_result())
#define decoding_fail(at, cause) decoding_refuse(at, WHET_MALFORMED, cause)

static inline bool decoding_check(const struct decoding *at)
{
    return !at->c.failed || decoding_fail(at, "");
}

/* Reads the number of items that follow, each of at least `item_size` bytes. */
static ALWAYS_INLINE bool decode_count(struct decoding *at, size_t item_size, size_t *count)
{
    *count = cursor_uleb(&at->c);
    return likely(!at->c.failed && *count <= MIN(cursor_left(&at->c) / item_size, INT32_MAX)) ||
           decoding_fail(at, "a count is larger than the data that is left can hold");
}

static ALWAYS_INLINE bool decode_site(struct decoding *at, uint64_t *site)
{
    uint64_t line = cursor_uleb(&at->c), discriminator = cursor_uleb(&at->c);
    *site = line << 32 | discriminator;
    return likely(line <= FEEDBACK_MAX_LINE_OFFSET && discriminator <= UINT32_MAX) ||
           decoding_fail(at, "a line offset is above 65535, or a discriminator above 32 bits");
}

static ALWAYS_INLINE bool decode_index(struct decoding *at, size_t count, size_t *index)
{
    *index = cursor_uleb(&at->c);
    return likely(*index < count && !at->c.failed) ||
           decoding_fail(at, "an index is beyond the table of names or of contexts");
}

static inline size_t decoder_key_count(const struct decoder *d)
{
    return d->f->context_sensitive ? d->context_count : d->name_count;
}

bool decoder_intern(struct decoder *d, size_t index, whet_error *err);

static ALWAYS_INLINE bool decode_name(struct decoding *at, uint32_t *name)
{
    size_t index;
    if (!decode_index(at, at->d->name_count, &index) ||
        (!at->d->name_ids[index] && !decoder_intern(at->d, index, at->err)))
        return false;
    *name = at->d->name_ids[index] - 1;
    return true;
}

bool decode_names(struct decoding *at, uint64_t flags);
bool decode_contexts(struct decoding *at);

/* Sets `*index` to the name's index in the file's table, or to `name_count` if it is absent. */
bool decoder_search(struct decoder *d, whet_bytes name, size_t *index, whet_error *err);

/* Sets `*out` to a key's function. If there is none, adds it if `add`, or else sets NULL. */
bool decoder_function(struct decoder *d, size_t key, bool add, struct feedback_function **out,
                      whet_error *err);

/* Adds the function at the cursor, and sets `*key`. If the function was there before, the two are
 * summed, `*repeated` is set, and the caller must call body_sort() on it. */
bool decode_function(struct decoding *at, size_t *key, bool *repeated);

/* Reads what follows a key in a section of metadata, or skips it if `body` is NULL. `nesting`
 * starts at 0. */
bool decode_metadata(struct decoding *at, struct feedback_body *body, size_t nesting);
