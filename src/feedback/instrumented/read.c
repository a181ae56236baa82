/* SPDX-License-Identifier: MIT
 * Reads LLVM's indexed instrumentation profile. Numbers are little-endian, and most have 64 bits.
 *
 *     header      magic, version and flags, 0, kind of hash, and the offsets of later parts
 *     summary     and another for the second pass
 *     buckets     a 16-bit number of names; for each a hash, two sizes, the name and its functions
 *     index       the numbers of buckets and of names, and each bucket's offset
 *     parts that are not read: allocations, build ids, names of vtables, traces */
#include "base/cursor.h"
#include "base/file.h"
#include "feedback/instrumented/instrumented.h"
#include "feedback/names.h"

#define MAGIC "\377lprofi\201"

/* In the upper half of the version. */
#define FLAG_IR_LEVEL (UINT64_C(1) << 56)
#define FLAG_SECOND_PASS (UINT64_C(1) << 57)
#define FLAG_ENTRY_FIRST (UINT64_C(1) << 58)

#define HASH_OF_SECOND_PASS (UINT64_C(1) << 60)

enum {
    OLDEST_VERSION = 7,
    WITH_ALLOCATIONS = 8,
    WITH_BUILD_IDS = 9,
    WITH_TRACES = 10,
    WITH_BITMAPS = 11,
    WITH_VTABLE_NAMES = 12,
    NEWEST_VERSION = 13,
};

struct reader {
    const char *name;
    whet_bytes bytes;
    struct instrumented_profile *profile;
    whet_error *err;
};

static bool check(const struct reader *r, const struct cursor *c, bool holds, const char *cause)
{
    return (holds && !c->failed) || error_set(r->err, WHET_MALFORMED, "%s: offset %#zx: %s",
                                              r->name, (size_t)(c->pos - r->bytes.data), cause);
}

static struct cursor open_part(whet_bytes bytes)
{
    return cursor_open(bytes, order_flip(false));
}

static struct cursor open_at(const struct reader *r, uint64_t offset)
{
    return cursor_open_at(r->bytes, offset, order_flip(false));
}

/* A byte for each site gives its number of values. After padding, all the values follow. */
static bool read_sites(const struct reader *r, struct cursor *c,
                       struct instrumented_function *function)
{
    uint32_t kind = cursor_u32(c);
    whet_bytes sizes = cursor_take(c, cursor_u32(c));
    cursor_take(c, -sizes.size % 8);
    if (!check(r, c, true, "value sites run past their record") ||
        !check(r, c, kind < INSTRUMENTED_KINDS && !function->sites[kind].data,
               "a kind of value is unknown or repeated"))
        return false;
    struct arena *arena = &r->profile->arena;
    struct instrumented_site *sites =
        arena_new(arena, struct instrumented_site, sizes.size, r->err);
    if (!sites)
        return false;
    function->sites[kind] = (struct instrumented_sites){sites, sizes.size};
    for (size_t i = 0; i < sizes.size && !c->failed; i++) {
        sites[i].values = arena_new(arena, struct instrumented_value, sizes.data[i], r->err);
        if (!sites[i].values)
            return false;
        for (; sites[i].count < sizes.data[i]; sites[i].count++) {
            sites[i].values[sites[i].count].value = cursor_u64(c);
            sites[i].values[sites[i].count].count = cursor_u64(c);
        }
    }
    return check(r, c, true, "values run past their record");
}

static bool read_function(const struct reader *r, struct cursor *c, whet_bytes name, uint64_t md5)
{
    struct instrumented_profile *profile = r->profile;
    struct instrumented_function function = {.name = name, .md5 = md5, .hash = cursor_u64(c)};
    function.is_second_pass = profile->has_second_pass && (function.hash & HASH_OF_SECOND_PASS);
    struct cursor counters = open_part(cursor_take_array(c, cursor_u64(c), 8));
    if (profile->version >= WITH_BITMAPS)
        cursor_take_array(c, cursor_u64(c), 8); /* For the coverage of conditions. */
    /* The size counts itself. One that is too small wraps, and so fails. */
    struct cursor values = open_part(cursor_take(c, (uint64_t)cursor_u32(c) - 4));
    if (!check(r, c, true, "a function runs past its record"))
        return false;
    function.counters = arena_new(&profile->arena, uint64_t, cursor_left(&counters) / 8, r->err);
    if (!function.counters)
        return false;
    while (cursor_left(&counters))
        function.counters[function.counter_count++] = cursor_u64(&counters);
    for (uint32_t kinds = cursor_u32(&values); kinds; kinds--)
        if (!read_sites(r, &values, &function))
            return false;
    return check(r, &values, !cursor_left(&values), "a function's values have the wrong size") &&
           vec_push(&profile->functions, r->err, function);
}

static bool read_name(const struct reader *r, struct cursor *c)
{
    uint64_t md5 = cursor_u64(c);
    uint64_t name_size = cursor_u64(c);
    uint64_t size = cursor_u64(c);
    whet_bytes name = cursor_take(c, name_size);
    struct cursor functions = open_part(cursor_take(c, size));
    if (!check(r, c, true, "a record runs past the last bucket") ||
        !check(r, &functions, name_md5(name) == md5, "a name does not match its hash"))
        return false;
    name.data = (const uint8_t *)arena_string(&r->profile->arena, name, r->err);
    bool ok = name.data;
    while (ok && cursor_left(&functions))
        ok = read_function(r, &functions, name, md5);
    return ok;
}

/* `c` is at the first bucket. Empty buckets take no room. */
static bool read_table(const struct reader *r, struct cursor *c, uint64_t index_offset)
{
    struct cursor index = open_at(r, index_offset);
    uint64_t buckets = cursor_u64(&index);
    uint64_t left = cursor_u64(&index);
    cursor_take_array(&index, buckets, 8);
    if (!check(r, &index, true, "the index runs past the end of the file") ||
        !check(r, c, c->pos <= r->bytes.data + index_offset, "the index is inside the header"))
        return false;
    c->end = r->bytes.data + index_offset;
    while (left) {
        uint64_t names = cursor_u16(c);
        if (!check(r, c, names && names <= left, "the buckets do not match the index"))
            return false;
        for (left -= names; names; names--)
            if (!read_name(r, c))
                return false;
    }
    return check(r, c, cursor_left(c) < 8, "the buckets do not match the index");
}

/* Takes a part's offset from the header, where 0 stands for none. A part that `has_size` starts
 * with its size in bytes, before padding. */
static bool skip_part(const struct reader *r, struct cursor *header, bool has_size)
{
    uint64_t offset = cursor_u64(header);
    struct cursor part = open_at(r, offset);
    uint64_t size = cursor_u64(&part);
    if (offset && has_size) {
        cursor_take(&part, size);
        cursor_take(&part, -size % 8);
    }
    return check(r, &part, true, "a part runs past the end of the file");
}

static void skip_summary(struct cursor *c)
{
    uint64_t fields = cursor_u64(c);
    uint64_t cutoffs = cursor_u64(c);
    cursor_take_array(c, fields, 8);
    cursor_take_array(c, cutoffs, 24);
}

bool instrumented_is_profile(whet_bytes start)
{
    return bytes_starts_with(start, MAGIC);
}

bool instrumented_parse(whet_bytes bytes, const char *name, struct instrumented_profile *out,
                        whet_error *err)
{
    if (!instrumented_is_profile(bytes))
        return error_set(err, WHET_MALFORMED, "%s: is not an indexed instrumentation profile",
                         name);
    struct reader r = {name, bytes, out, err};
    struct cursor c = open_at(&r, strlen(MAGIC));
    uint64_t flags = cursor_u64(&c);
    cursor_take_array(&c, 2, 8);
    uint64_t index_offset = cursor_u64(&c);
    if (!check(&r, &c, true, "the header is cut short"))
        return false;
    uint32_t version = out->version = (uint32_t)flags;
    if (version < OLDEST_VERSION || version > NEWEST_VERSION)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: is an instrumentation profile of version %u; only %d to %d are read",
                         name, version, OLDEST_VERSION, NEWEST_VERSION);
    out->is_ir_level = flags & FLAG_IR_LEVEL;
    out->has_second_pass = flags & FLAG_SECOND_PASS;
    out->is_entry_first = !out->is_ir_level || (flags & FLAG_ENTRY_FIRST);
    if ((version >= WITH_ALLOCATIONS && !skip_part(&r, &c, false)) ||
        (version >= WITH_BUILD_IDS && !skip_part(&r, &c, true)) ||
        (version >= WITH_TRACES && !skip_part(&r, &c, false)) ||
        (version >= WITH_VTABLE_NAMES && !skip_part(&r, &c, true)))
        return false;
    skip_summary(&c);
    if (out->has_second_pass)
        skip_summary(&c);
    return check(&r, &c, true, "the summary is cut short") && read_table(&r, &c, index_offset);
}

bool instrumented_read(const char *path, struct instrumented_profile *out, whet_error *err)
{
    whet_bytes bytes = {0};
    bool ok = file_map(path, &bytes, err) && instrumented_parse(bytes, path, out, err);
    file_unmap(bytes);
    return ok;
}

void instrumented_free(struct instrumented_profile *profile)
{
    vec_free(&profile->functions);
    arena_free(&profile->arena);
}
