/* SPDX-License-Identifier: MIT
 * Decodes the tables of names and contexts. Reading a table only finds where its entries start. */
#include <endian.h>

#include "feedback/llvm/decode.h"
#include "feedback/names.h"

static whet_bytes name_at(const struct decoder *d, size_t index)
{
    if (d->hashes)
        return (whet_bytes){(const uint8_t *)&d->hashes[index], sizeof *d->hashes};
    return (whet_bytes){d->name_starts[index],
                        (size_t)(d->name_starts[index + 1] - d->name_starts[index]) - 1};
}

/* llvm-profdata writes hashes as decimal names unless it is told --use-md5 again. */
static bool take_numbers_as_hashes(struct decoder *d, whet_error *err)
{
    for (size_t i = 0; i < d->name_count; i++)
        if (!name_as_number(name_at(d, i)))
            return true;
    uint64_t *hashes = arena_new(&d->f->arena, uint64_t, d->name_count, err);
    for (size_t i = 0; hashes && i < d->name_count; i++)
        hashes[i] = name_as_number(name_at(d, i));
    return (d->hashes = hashes);
}

static bool decode_name_count(struct decoding *at, uint64_t flags, bool fixed, size_t *count)
{
    uint64_t known = NAMES_MD5 | NAMES_FIXED_MD5 | NAMES_UNIQUE_SUFFIXES | NAMES_EYTZINGER;
    if (flags & SECTION_OWN_FLAGS & ~known)
        return decoding_refuse(at, WHET_UNSUPPORTED, "the table of names has unknown flags");
    size_t name_size = fixed ? sizeof(uint64_t) : 1;
    *count = 0;
    for (int tables = flags & NAMES_EYTZINGER ? NAMES_EYTZINGER_TREES : 1; tables > 0; tables--) {
        size_t more;
        if (!decode_count(at, name_size, &more))
            return false;
        *count += more;
    }
    return *count <= MIN(cursor_left(&at->c) / name_size, INT32_MAX) ||
           decoding_fail(at, "a count is larger than the data that is left can hold");
}

bool decode_names(struct decoding *at, uint64_t flags)
{
    struct decoder *d = at->d;
    struct arena *arena = &d->f->arena;
    bool fixed = flags & (NAMES_FIXED_MD5 | NAMES_EYTZINGER);
    size_t count;
    if (!decode_name_count(at, flags, fixed, &count) ||
        !(d->name_ids = arena_new(arena, uint32_t, count, at->err)))
        return false;
    if (fixed || (flags & NAMES_MD5)) {
        if (!(d->hashes = arena_new(arena, uint64_t, count, at->err)))
            return false;
        for (size_t i = 0; i < count; i++)
            d->hashes[i] = fixed ? le64toh(cursor_u64(&at->c)) : cursor_uleb(&at->c);
    } else {
        if (!(d->name_starts = arena_new(arena, const uint8_t *, count + 1, at->err)))
            return false;
        for (size_t i = 0; i < count; i++)
            d->name_starts[i] = cursor_string(&at->c).data;
        d->name_starts[count] = at->c.pos;
    }
    if (!decoding_check(at))
        return false;
    d->name_count = count;
    return d->hashes || take_numbers_as_hashes(d, at->err);
}

bool decoder_intern(struct decoder *d, size_t index, whet_error *err)
{
    uint32_t id;
    if (!(d->hashes ? feedback_intern_md5(d->f, d->hashes[index], &id, err)
                    : feedback_intern_borrowed(d->f, name_at(d, index), &id, err)))
        return false;
    d->name_ids[index] = id + 1;
    return true;
}

bool decoder_search(struct decoder *d, whet_bytes name, size_t *index, whet_error *err)
{
    uint64_t hash = d->hashes ? name_or_number_md5(name) : 0;
    if (d->hashes)
        name = (whet_bytes){(const uint8_t *)&hash, sizeof hash};
    /* For one search, an index would cost more than it saves. */
    if (!d->searched) {
        d->searched = true;
        for (*index = 0; *index < d->name_count && !bytes_equal(name_at(d, *index), name);)
            ++*index;
        return true;
    }
    for (size_t i = d->name_index.count; i < d->name_count; i++)
        if (!table_add(&d->name_index, hash_bytes(name_at(d, i)), i, err))
            return false;
    struct table_probe probe = table_find(&d->name_index, hash_bytes(name));
    *index = d->name_count;
    for (uint32_t id; table_next(&probe, &id);)
        if (bytes_equal(name_at(d, id), name))
            *index = MIN(*index, id);
    return true;
}

/* Checks a context, and gives the index of its last frame's name. */
static bool skip_context(struct decoding *at, size_t *last_name)
{
    size_t frames;
    if (!decode_count(at, 3, &frames))
        return false;
    if (!frames)
        return decoding_fail(at, "a context has no frames");
    for (uint64_t site; frames--;)
        if (!decode_index(at, at->d->name_count, last_name) || !decode_site(at, &site))
            return false;
    return decoding_check(at);
}

bool decode_contexts(struct decoding *at)
{
    struct decoder *d = at->d;
    struct arena *arena = &d->f->arena;
    size_t count, name = 0;
    if (!decode_count(at, 4, &count) ||
        !(d->context_starts = arena_new(arena, const uint8_t *, count, at->err)) ||
        !(d->first_context = arena_new(arena, uint32_t, d->name_count, at->err)) ||
        !(d->next_context = arena_new(arena, uint32_t, count, at->err)))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        d->context_starts[i] = at->c.pos;
        if (!skip_context(at, &name))
            return false;
        d->next_context[i] = d->first_context[name];
        d->first_context[name] = i + 1;
    }
    d->context_section = at->section;
    d->context_count = count;
    return true;
}

static bool read_frames(struct decoder *d, size_t key, whet_error *err)
{
    struct decoding at = {.d = d,
                          .section = d->context_section,
                          .c = cursor_open(d->context_section->bytes, false),
                          .err = err};
    at.c.pos = d->context_starts[key];
    d->frames.count = 0;
    for (uint64_t count = cursor_uleb(&at.c); count--;) {
        struct feedback_frame frame;
        if (!decode_name(&at, &frame.name) || !decode_site(&at, &frame.site) ||
            !vec_push(&d->frames, err, frame))
            return false;
    }
    return true;
}

bool decoder_function(struct decoder *d, size_t key, bool add, struct feedback_function **out,
                      whet_error *err)
{
    if (d->f->context_sensitive) {
        if (!read_frames(d, key, err))
            return false;
        *out = add ? feedback_context(d->f, d->frames.data, d->frames.count, err)
                   : feedback_find_context(d->f, d->frames.data, d->frames.count);
    } else {
        if (!d->name_ids[key] && !decoder_intern(d, key, err))
            return false;
        uint32_t name = d->name_ids[key] - 1;
        *out = add ? feedback_function(d->f, name, err) : feedback_find_function(d->f, name);
    }
    return *out || !add;
}
