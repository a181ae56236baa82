/* SPDX-License-Identifier: MIT
 * Names in bulk: their hashes, their order, and the symbol list. */
#pragma once

#include "feedback/feedback.h"

/* What LLVM calls a function's GUID: the first 8 bytes of the name's MD5, little-endian. */
uint64_t name_md5(whet_bytes text);

static inline uint64_t feedback_name_md5(const struct feedback *f, uint32_t name)
{
    return f->names.data[name].md5 ? f->names.data[name].md5 : name_md5(feedback_name(f, name));
}

/* The value of a name that is a decimal number, or else 0. Formats without a flag for hashed names
 * write the hashes in that way. */
uint64_t name_as_number(whet_bytes text);

/* The hash that a user means by `text`, which is a name or a hash in decimal. */
static inline uint64_t name_or_number_md5(whet_bytes text)
{
    uint64_t number = name_as_number(text);
    return number ? number : name_md5(text);
}

/* LLVM orders the callees of a context by this hash of each one's name and site. */
static inline uint64_t callee_rank(uint64_t md5, uint64_t site)
{
    return md5 + 33 * (site << 32 | site >> 32);
}

/* Whether -funique-internal-linkage-names made the name. */
static inline bool name_has_unique_suffix(whet_bytes text)
{
    return text.size && memmem(text.data, text.size, ".__uniq.", 8);
}

/* Whether the profile knows its names only by their hashes. */
static inline bool feedback_is_hashed(const struct feedback *f)
{
    return f->names.count && f->names.data[0].md5;
}

/* Sorts ids as feedback_compare_names() does. */
bool feedback_sort_names(const struct feedback *f, uint32_t *names, size_t count, whet_error *err);

/* Sorts symbols by their bytes and drops repeats, which takes one pass if they are in order. */
bool symbols_sort(whet_bytes *symbols, size_t *count, whet_error *err);

/* Replaces each name by its MD5. Names that are decimal numbers are taken to be such hashes. */
bool feedback_hash_names(struct feedback *f, whet_error *err);

/* Interns the names of `from` in `into`, and sets `*names` to an array, for free(), of each name's
 * id there. If only one profile is hashed, the other is hashed first, so that both order their
 * names alike. */
bool feedback_share_names(struct feedback *into, struct feedback *from, uint32_t **names,
                          whet_error *err);

/* Replaces the contents of `out` with a function's frames, with ids mapped through `names`. */
bool feedback_rename_frames(const struct feedback_function *function, const uint32_t *names,
                            feedback_frames *out, whet_error *err);
