/* SPDX-License-Identifier: MIT
 * The layout of LLVM's binary formats: which sections there are, and which a request needs. */
#include "feedback/llvm/decode.h"

#include <endian.h>
#include <inttypes.h>
#include <libdeflate.h>

#include "base/setting.h"
#include "feedback/body.h"

enum {
    MAX_SECTIONS = 256,
    MAX_DEFLATE_RATIO = 1032, /* No deflate stream expands more. */
};

const char *section_name(uint64_t type)
{
    static const char *const names[] = {
        [0] = "InvalidSection",
        [SECTION_SUMMARY] = "ProfileSummarySection",
        [SECTION_NAMES] = "NameTableSection",
        [SECTION_SYMBOLS] = "ProfileSymbolListSection",
        [SECTION_OFFSETS] = "FuncOffsetTableSection",
        [SECTION_METADATA] = "FunctionMetadata",
        [SECTION_CONTEXTS] = "CSNameTableSection",
        [SECTION_BODIES] = "LBRProfileSection",
    };
    return type < COUNT_OF(names) && names[type] ? names[type] : "UnknownSection";
}

void decoding_report(const struct decoding *at, whet_status status, const char *cause)
{
    const struct decoder_section *section = at->section;
    const uint8_t *start = section ? section->bytes.data : at->d->bytes.data;
    error_format(at->err, status, "%s: %s+%#zx: %s", at->d->name,
                 section ? section_name(section->header.type) : "file",
                 start ? (size_t)(at->c.pos - start) : 0,
                 at->c.failed ? "the data is cut short, or a number is above 64 bits" : cause);
}

static bool inflate_section(struct decoding *at, struct decoder_section *section)
{
    uint64_t size = cursor_uleb(&at->c);
    whet_bytes packed = cursor_take(&at->c, cursor_uleb(&at->c));
    if (at->c.failed || size / MAX_DEFLATE_RATIO > packed.size)
        return decoding_fail(at, "the size before compression is impossible");
    uint8_t *data = malloc(size + 1);
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool allocated = data && decompressor;
    bool ok = allocated && libdeflate_zlib_decompress(decompressor, packed.data, packed.size, data,
                                                      size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    if (ok) {
        section->bytes = (whet_bytes){data, size};
        return true;
    }
    free(data);
    return allocated ? decoding_fail(at, "the compressed data is damaged")
                     : error_no_memory(at->err);
}

static bool is_compressed(const struct decoder_section *section)
{
    return (section->header.flags & SECTION_COMPRESSED) && section->header.size;
}

static bool open_section(struct decoder *d, size_t index, struct decoding *at, whet_error *err)
{
    struct decoder_section *section = &d->sections.data[index];
    *at = (struct decoding){
        .d = d, .section = section, .c = cursor_open(section->bytes, false), .err = err};
    if (!section->opened && is_compressed(section) && !inflate_section(at, section))
        return false;
    section->opened = true;
    at->c = cursor_open(section->bytes, false);
    return true;
}

/* Moves `*index` to the first section from there on that has this type and is not empty. */
static bool seek_section(const struct decoder *d, enum section_type type, size_t *index)
{
    for (; *index < d->sections.count; ++*index)
        if (d->sections.data[*index].header.type == type && d->sections.data[*index].header.size)
            return true;
    return false;
}

static bool check_end(const struct decoding *at)
{
    return decoding_check(at) &&
           (!cursor_left(&at->c) || decoding_fail(at, "data follows the section's last entry"));
}

static bool decode_summary(struct decoding *at)
{
    struct feedback_summary *summary = &at->d->summary;
    uint64_t *fields[] = {&summary->total, &summary->max_count, &summary->max_head, &summary->lines,
                          &summary->functions};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = cursor_uleb(&at->c);
    size_t count;
    if (!decode_count(at, 3, &count))
        return false;
    if (count > SUMMARY_MAX_ENTRIES)
        return decoding_refuse(at, WHET_OVER_LIMIT, "the summary has more than 256 cut-offs");
    for (summary->entry_count = 0; summary->entry_count < count;) {
        struct summary_entry *entry = &summary->entries[summary->entry_count++];
        entry->cutoff = cursor_uleb(&at->c);
        entry->min_count = cursor_uleb(&at->c);
        entry->lines = cursor_uleb(&at->c);
    }
    return decoding_check(at);
}

static bool decode_functions(struct decoding *at, bool *repeated, uint64_t *count)
{
    for (size_t key; cursor_left(&at->c); ++*count)
        if (!decode_function(at, &key, repeated))
            return false;
    return true;
}

static bool read_plain(struct decoding *at)
{
    struct decoder *d = at->d;
    bool repeated = false;
    uint64_t count = 0;
    if (!decode_summary(at) || !decode_names(at, 0) || !decode_functions(at, &repeated, &count))
        return false;
    if (count < d->summary.functions)
        return error_set(at->err, WHET_MALFORMED,
                         "%s: is cut short: it has %" PRIu64 " of its %" PRIu64 " functions",
                         d->name, count, d->summary.functions);
    return !repeated || body_sort_all(d->f, at->err);
}

static void take_flags(struct decoder *d, struct section_header header)
{
    struct feedback *f = d->f;
    if (header.type == SECTION_SUMMARY) {
        f->partial = header.flags & SUMMARY_PARTIAL;
        f->context_sensitive = header.flags & SUMMARY_CONTEXTS;
        f->flow_sensitive = header.flags & SUMMARY_FLOW_SENSITIVE;
        f->preinlined = header.flags & SUMMARY_PREINLINED;
        d->vtables = header.flags & SUMMARY_VTABLES;
    } else if (header.type == SECTION_NAMES) {
        f->unique_suffixes = header.flags & NAMES_UNIQUE_SUFFIXES;
    } else if (header.type == SECTION_METADATA) {
        f->probe_based = header.flags & METADATA_CHECKSUMS;
    }
}

static bool read_section_table(struct decoding *at)
{
    struct decoder *d = at->d;
    uint64_t count = le64toh(cursor_u64(&at->c));
    if (count > MAX_SECTIONS)
        return decoding_refuse(at, WHET_OVER_LIMIT, "more than 256 sections");
    while (count--) {
        struct section_header header;
        uint64_t *fields[] = {&header.type, &header.flags, &header.offset, &header.size};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            *fields[i] = le64toh(cursor_u64(&at->c));
        if (!decoding_check(at))
            return false;
        struct cursor c = cursor_open_at(d->bytes, header.offset, false);
        whet_bytes bytes = cursor_take(&c, header.size);
        if (c.failed)
            return error_set(at->err, WHET_MALFORMED,
                             "%s: is cut short: %s has %" PRIu64 " bytes at %" PRIu64
                             ", but the file ends at %zu",
                             d->name, section_name(header.type), header.size, header.offset,
                             d->bytes.size);
        if (!vec_push(&d->sections, at->err,
                      (struct decoder_section){.header = header, .bytes = bytes}))
            return false;
        take_flags(d, header);
    }
    return decoding_check(at);
}

/* Opens a section of which there is at most one. `at->section` is NULL without it. */
static bool open_single(struct decoder *d, enum section_type type, bool required,
                        struct decoding *at, whet_error *err)
{
    size_t index = 0;
    at->section = NULL;
    if (!seek_section(d, type, &index))
        return !required ||
               error_set(err, WHET_MALFORMED, "%s: has no %s", d->name, section_name(type));
    size_t other = index + 1;
    if (seek_section(d, type, &other))
        return error_set(err, WHET_UNSUPPORTED, "%s: has more than one %s", d->name,
                         section_name(type));
    return open_section(d, index, at, err);
}

/* Unknown sections are skipped, so a profile whose counts are all in one would pass for empty. */
static bool check_has_bodies(const struct decoder *d, whet_error *err)
{
    size_t index = 0;
    return d->summary.functions == 0 || seek_section(d, SECTION_BODIES, &index) ||
           error_set(err, WHET_UNSUPPORTED,
                     "%s: its %" PRIu64 " functions are in no known kind of section; convert it "
                     "with llvm-profdata merge --sample --text",
                     d->name, d->summary.functions);
}

bool decoder_open(struct decoder *d, whet_error *err)
{
    struct decoding at = {.d = d, .section = NULL, .c = cursor_open(d->bytes, false), .err = err};
    uint8_t kind = (uint8_t)cursor_uleb(&at.c);
    uint64_t version = cursor_uleb(&at.c);
    if (!decoding_check(&at))
        return false;
    if (kind != BINARY_KIND_PLAIN && kind != BINARY_KIND_EXTENSIBLE)
        return error_set(err, WHET_UNSUPPORTED, "%s: is in %s", d->name,
                         kind == BINARY_KIND_COMPACT
                             ? "the compact binary format, which llvm-profdata 16 can convert"
                             : "an unknown kind of LLVM's binary formats");
    if (version < BINARY_VERSION || version > BINARY_NEWEST_VERSION)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: has version %" PRIu64 ", and only %d and %d are read", d->name,
                         version, BINARY_VERSION, BINARY_NEWEST_VERSION);
    if (kind == BINARY_KIND_PLAIN)
        return read_plain(&at);
    return read_section_table(&at) && open_single(d, SECTION_SUMMARY, true, &at, err) &&
           decode_summary(&at) && check_end(&at) && check_has_bodies(d, err);
}

void decoder_free(struct decoder *d)
{
    for (size_t i = 0; i < d->sections.count; i++)
        if (d->sections.data[i].opened && is_compressed(&d->sections.data[i]))
            free((void *)d->sections.data[i].bytes.data);
    vec_free(&d->sections);
    vec_free(&d->frames);
    vec_free(&d->targets);
    table_free(&d->name_index);
    free(d->keys);
}

static bool read_tables(struct decoder *d, whet_error *err)
{
    struct decoding at;
    if (!d->tables_read)
        d->tables_read =
            open_single(d, SECTION_NAMES, true, &at, err) &&
            decode_names(&at, at.section->header.flags) && check_end(&at) &&
            (!d->f->context_sensitive || (open_single(d, SECTION_CONTEXTS, true, &at, err) &&
                                          decode_contexts(&at) && check_end(&at)));
    return d->tables_read;
}

bool decoder_load_all(struct decoder *d, whet_error *err)
{
    if (!read_tables(d, err))
        return false;
    /* In the table's order, names are read in one sweep, and get ids that compare as they do. */
    for (size_t i = 0; i < d->name_count; i++)
        if (!d->name_ids[i] && !decoder_intern(d, i, err))
            return false;
    /* Functions that were loaded one by one are read again, into the same structs. */
    for (size_t i = 0; i < d->f->functions.count; i++)
        feedback_remove(d->f->functions.data[i]);
    free(d->keys);
    d->keys = NULL;
    struct decoding at;
    bool repeated = false;
    uint64_t count = 0;
    for (size_t i = 0; seek_section(d, SECTION_BODIES, &i); i++)
        if (!open_section(d, i, &at, err) || !decode_functions(&at, &repeated, &count))
            return false;
    if (repeated && !body_sort_all(d->f, err))
        return false;
    for (size_t i = 0; seek_section(d, SECTION_METADATA, &i); i++) {
        if (!open_section(d, i, &at, err))
            return false;
        for (size_t key; cursor_left(&at.c);) {
            struct feedback_function *function;
            if (!decode_index(&at, decoder_key_count(d), &key) ||
                !decoder_function(d, key, false, &function, err) ||
                !decode_metadata(&at, function ? &function->body : NULL, 0))
                return false;
        }
    }
    return true;
}

/* Reads a table of offsets, which refers to the next section of bodies. */
static bool index_offsets(struct decoder *d, size_t index, struct decoder_key *keys,
                          whet_error *err)
{
    struct decoding at;
    size_t count, bodies = index, key;
    if (!open_section(d, index, &at, err) || !decode_count(&at, 2, &count))
        return false;
    if (count && !seek_section(d, SECTION_BODIES, &bodies))
        return decoding_fail(&at, "no bodies follow these offsets");
    while (count--) {
        if (!decode_index(&at, decoder_key_count(d), &key))
            return false;
        keys[key].body = cursor_uleb(&at.c);
        keys[key].body_section = (uint16_t)(bodies + 1);
    }
    return check_end(&at);
}

static bool index_metadata(struct decoder *d, size_t index, struct decoder_key *keys,
                           whet_error *err)
{
    struct decoding at;
    if (!open_section(d, index, &at, err))
        return false;
    for (size_t key; cursor_left(&at.c);) {
        if (!decode_index(&at, decoder_key_count(d), &key))
            return false;
        keys[key].metadata = (uint64_t)(at.c.pos - at.section->bytes.data);
        keys[key].metadata_section = (uint16_t)(index + 1);
        if (!decode_metadata(&at, NULL, 0))
            return false;
    }
    return true;
}

static bool index_keys(struct decoder *d, whet_error *err)
{
    AUTO_FREE struct decoder_key *keys = heap_new(struct decoder_key, decoder_key_count(d), err);
    if (!keys)
        return false;
    for (size_t i = 0; seek_section(d, SECTION_OFFSETS, &i); i++)
        if (!index_offsets(d, i, keys, err))
            return false;
    for (size_t i = 0; seek_section(d, SECTION_METADATA, &i); i++)
        if (!index_metadata(d, i, keys, err))
            return false;
    d->keys = keys;
    keys = NULL;
    return true;
}

static bool load_key(struct decoder *d, size_t index, whet_error *err)
{
    struct decoder_key *key = &d->keys[index];
    if (key->loaded || !key->body_section)
        return true;
    struct feedback_function *function;
    if (!decoder_function(d, index, false, &function, err))
        return false;
    if (function)
        feedback_remove(function);
    struct decoding at;
    if (!open_section(d, key->body_section - 1U, &at, err))
        return false;
    cursor_take(&at.c, key->body);
    struct cursor ahead = at.c;
    cursor_uleb(&ahead);
    if (cursor_uleb(&ahead) != index)
        return decoding_fail(&at, "the table of offsets leads to another function");
    bool repeated = false;
    if (!decode_function(&at, &index, &repeated))
        return false;
    if (key->metadata_section) {
        if (!decoder_function(d, index, true, &function, err) ||
            !open_section(d, key->metadata_section - 1U, &at, err))
            return false;
        cursor_take(&at.c, key->metadata);
        if (!decode_metadata(&at, &function->body, 0))
            return false;
    }
    key->loaded = true;
    return true;
}

bool decoder_load_function(struct decoder *d, whet_bytes name, whet_error *err)
{
    size_t index;
    if (!read_tables(d, err) || !decoder_search(d, name, &index, err))
        return false;
    if (index == d->name_count)
        return true;
    if (!d->keys && !index_keys(d, err))
        return false;
    if (!d->f->context_sensitive)
        return load_key(d, index, err);
    for (uint32_t next = d->first_context[index]; next; next = d->next_context[next - 1])
        if (!load_key(d, next - 1, err))
            return false;
    return true;
}

bool decoder_has_offsets(const struct decoder *d)
{
    bool has_offsets = false;
    for (size_t i = 0; seek_section(d, SECTION_OFFSETS, &i); i++) {
        if (d->sections.data[i].header.flags & SECTION_OWN_FLAGS & ~OFFSETS_ORDERED)
            return false;
        has_offsets = true;
    }
    return has_offsets;
}

/* Counts the symbols up to the cut-off, and stores them in `out` unless it is NULL. */
static bool walk_symbols(struct decoder *d, uint64_t cutoff, whet_bytes *out, size_t *count,
                         whet_error *err)
{
    *count = 0;
    for (size_t i = 0; *count < cutoff && seek_section(d, SECTION_SYMBOLS, &i); i++) {
        struct decoding at;
        if (!open_section(d, i, &at, err))
            return false;
        uint64_t flags = at.section->header.flags & SECTION_OWN_FLAGS;
        if (flags)
            return error_set(err, WHET_UNSUPPORTED,
                             "%s: the symbol list has %s; %s merges without it", d->name,
                             flags == SYMBOLS_MD5 ? "hashes instead of names" : "unknown flags",
                             setting("the option to drop symbol lists"));
        for (; *count < cutoff && cursor_left(&at.c); ++*count) {
            whet_bytes symbol = cursor_string(&at.c);
            if (at.c.failed) {
                at.c.failed = false;
                return decoding_fail(&at, "the last symbol runs past the end of the section");
            }
            if (out)
                out[*count] = symbol;
        }
    }
    return true;
}

bool decoder_load_symbols(struct decoder *d, uint64_t cutoff, whet_error *err)
{
    size_t count;
    d->f->symbols.count = 0;
    return walk_symbols(d, cutoff, NULL, &count, err) && vec_reserve(&d->f->symbols, count, err) &&
           walk_symbols(d, count, d->f->symbols.data, &d->f->symbols.count, err);
}
