/* SPDX-License-Identifier: MIT
 * Reads and writes GCC's counts: a summary, each function with its counters, and a tag of 0. A
 * counter is two words, the lower first. Counters that are all 0 have a negated length and no body.
 */
#include "base/file.h"
#include "feedback/gcov/records.h"

#define TAG_SUMMARY 0xa1000000u

enum {
    TAG_FIRST_KIND = 0x01a10000,
    TAG_KIND_STEP = 0x20000,
    COUNTER_SIZE = 8,
    MAX_ZEROS = 1 << 21, /* In one file. They take memory, but no room in the file. */
};

struct counts_reader {
    struct gcov_reader file;
    struct gcov_counts *counts;
    uint64_t zeros;
};

static bool has_sites(enum gcov_kind kind)
{
    return kind == GCOV_TOP_VALUES || kind == GCOV_INDIRECT_CALLS;
}

static bool sites_are_whole(const struct gcov_counters *counters)
{
    for (size_t at = 0; at < counters->count; at += 2 + 2 * counters->values[at + 1])
        if (counters->count - at < 2 || counters->values[at + 1] > (counters->count - at - 2) / 2)
            return false;
    return true;
}

static bool read_counters(struct counts_reader *r, enum gcov_kind kind, uint32_t length)
{
    struct gcov_counts *counts = r->counts;
    bool all_zero = length > INT32_MAX;
    uint64_t size = (uint64_t)(all_zero ? -length : length) * r->file.unit;
    struct cursor body =
        cursor_open(cursor_take(&r->file.rest, all_zero ? 0 : size), counts->header.swap);
    if (r->file.rest.failed)
        return true; /* The caller reports it. */
    struct gcov_function *function =
        counts->functions.count ? &counts->functions.data[counts->functions.count - 1] : NULL;
    if (!function || function->is_elsewhere || function->counters[kind].is_present)
        return gcov_malformed(&r->file, "counters without a function of their own");
    if (size % COUNTER_SIZE)
        return gcov_malformed(&r->file, "the last counter is not whole");
    size_t count = size / COUNTER_SIZE;
    if (all_zero && (r->zeros += count) > MAX_ZEROS)
        return error_set(r->file.err, WHET_OVER_LIMIT, "%s: has over %d counters that never ran",
                         r->file.name, MAX_ZEROS);
    uint64_t *values = arena_new(&counts->arena, uint64_t, count, r->file.err);
    if (!values)
        return false;
    for (size_t i = 0; cursor_left(&body); i++) {
        values[i] = cursor_u32(&body);
        values[i] |= (uint64_t)cursor_u32(&body) << 32;
    }
    function->counters[kind] = (struct gcov_counters){true, values, count};
    return !has_sites(kind) || sites_are_whole(&function->counters[kind]) ||
           gcov_malformed(&r->file, "a site's values run past their record");
}

static bool read_record(struct counts_reader *r, uint32_t tag, uint32_t length)
{
    uint32_t kind = (tag - TAG_FIRST_KIND) / TAG_KIND_STEP;
    if (kind < GCOV_KINDS && tag == TAG_FIRST_KIND + kind * TAG_KIND_STEP)
        return read_counters(r, kind, length);
    struct cursor body = cursor_open(gcov_take(&r->file, &r->file.rest, length), r->file.rest.swap);
    if (r->file.rest.failed)
        return true; /* The caller reports it. */
    if (tag == TAG_SUMMARY) {
        r->counts->runs = cursor_u32(&body);
        r->counts->sum_max = cursor_u32(&body);
    } else if (tag == GCOV_TAG_FUNCTION) {
        struct gcov_function function = {.is_elsewhere = length == 0};
        if (length)
            function.identity = gcov_read_identity(&body);
        if (!vec_push(&r->counts->functions, r->file.err, function))
            return false;
    } else {
        return gcov_malformed(&r->file, "a record of an unknown kind");
    }
    return (!body.failed && !cursor_left(&body)) ||
           gcov_malformed(&r->file, "a record has the wrong length");
}

/* libgcov rewrites a file in place, so old bytes may follow the last tag. */
bool gcov_counts_parse(whet_bytes bytes, const char *name, struct gcov_counts *out, whet_error *err)
{
    struct counts_reader r = {.file = {.name = name, .err = err}, .counts = out};
    if (!gcov_read_header(&r.file, bytes, GCOV_COUNTS_MAGIC, &out->header))
        return false;
    struct cursor *rest = &r.file.rest;
    while (!rest->failed) {
        r.file.record = rest->pos;
        uint32_t tag = cursor_u32(rest);
        if (!tag)
            break;
        if (!read_record(&r, tag, cursor_u32(rest)))
            return false;
    }
    return !rest->failed || gcov_malformed(&r.file, "a record runs past the end of the file");
}

bool gcov_has_counts_magic(whet_bytes start)
{
    struct cursor c = cursor_open(start, false);
    uint32_t magic = cursor_u32(&c);
    /* Text may start with the same letters, but has no NUL, as the first tag does. */
    return (magic == GCOV_COUNTS_MAGIC || magic == __builtin_bswap32(GCOV_COUNTS_MAGIC)) &&
           memchr(start.data, 0, MIN(start.size, 20U));
}

bool gcov_counts_read(const char *path, struct gcov_counts *out, whet_error *err)
{
    AUTO_FREE byte_buffer contents = {0};
    return file_read(path, &contents, err) &&
           gcov_counts_parse((whet_bytes){contents.data, contents.count}, path, out, err);
}

struct writer {
    struct gcov_header header;
    struct output *out;
};

static void write_word(const struct writer *w, uint32_t word)
{
    word = w->header.swap ? __builtin_bswap32(word) : word;
    output_bytes(w->out, (whet_bytes){(const uint8_t *)&word, sizeof word});
}

static void start_record(const struct writer *w, uint32_t tag, int64_t words)
{
    write_word(w, tag);
    write_word(w, (uint32_t)(words * 4 / gcov_length_unit(w->header.version)));
}

static void write_counters(const struct writer *w, enum gcov_kind kind,
                           const struct gcov_counters *counters)
{
    bool has_body = has_sites(kind);
    for (size_t i = 0; !has_body && i < counters->count; i++)
        has_body = counters->values[i];
    start_record(w, TAG_FIRST_KIND + (uint32_t)kind * TAG_KIND_STEP,
                 (int64_t)counters->count * (has_body ? 2 : -2));
    for (size_t i = 0; has_body && i < counters->count; i++) {
        write_word(w, (uint32_t)counters->values[i]);
        write_word(w, (uint32_t)(counters->values[i] >> 32));
    }
}

static void write_function(const struct writer *w, const struct gcov_function *function)
{
    start_record(w, GCOV_TAG_FUNCTION, function->is_elsewhere ? 0 : 3);
    if (function->is_elsewhere)
        return;
    write_word(w, function->identity.ident);
    write_word(w, function->identity.line_checksum);
    write_word(w, function->identity.cfg_checksum);
    for (enum gcov_kind kind = GCOV_ARCS; kind < GCOV_KINDS; kind++)
        if (function->counters[kind].is_present)
            write_counters(w, kind, &function->counters[kind]);
}

void gcov_counts_write(const struct gcov_counts *counts, struct output *out)
{
    struct writer w = {counts->header, out};
    write_word(&w, GCOV_COUNTS_MAGIC);
    write_word(&w, w.header.version);
    write_word(&w, w.header.stamp);
    if (gcov_has_checksum(w.header.version))
        write_word(&w, w.header.checksum);
    start_record(&w, TAG_SUMMARY, 2);
    write_word(&w, counts->runs);
    write_word(&w, counts->sum_max);
    for (size_t i = 0; i < counts->functions.count; i++)
        write_function(&w, &counts->functions.data[i]);
    write_word(&w, 0);
}

void gcov_counts_free(struct gcov_counts *counts)
{
    vec_free(&counts->functions);
    arena_free(&counts->arena);
}
