/* SPDX-License-Identifier: MIT
 * Reads members from a stream, and applies to each the special members that precede it. */
#include <inttypes.h>

#include "archive/tar.h"
#include "base/scan.h"

#define FIELD(field) ((whet_bytes){.data = (const uint8_t *)(field), .size = sizeof(field)})

enum {
    MOST_EXTENSION_BYTES = 1 << 20,
};

/* What pax's records say of the next member, besides its names. */
struct overrides {
    bool has_size, is_sparse;
    uint64_t size;
};

static bool parse_number(whet_bytes field, uint64_t *value)
{
    bool is_binary = field.data[0] == 0x80;
    field = is_binary ? bytes_from(field, 1) : text_trim(bytes_until_nul(field));
    *value = 0;
    for (size_t i = 0; i < field.size; i++) {
        unsigned digit = is_binary ? field.data[i] : (unsigned)field.data[i] - '0';
        if (*value >> 55 || (!is_binary && digit > 7))
            return false;
        *value = *value << (is_binary ? 8 : 3) | digit;
    }
    return true;
}

static bool is_sound(const struct tar_header *h)
{
    uint64_t checksum;
    whet_bytes magic = bytes_until_nul(FIELD(h->magic));
    return (bytes_is(magic, TAR_GNU_MAGIC) || bytes_is(magic, TAR_POSIX_MAGIC)) &&
           parse_number(FIELD(h->checksum), &checksum) && checksum == tar_checksum(*h);
}

bool tar_is_archive(whet_bytes start)
{
    struct tar_header header;
    if (start.size < sizeof header)
        return false;
    memcpy(&header, start.data, sizeof header);
    return is_sound(&header);
}

static bool malformed(const struct tar_reader *r, const char *cause, whet_error *err)
{
    if (!r->has_started)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: it does not start as a tar archive; whet reads other input only "
                         "plain or gzipped",
                         r->name);
    return error_set(err, WHET_MALFORMED, "%s: byte %" PRIu64 " of the tar data: %s", r->name,
                     r->offset, cause);
}

/* Takes at least one byte, and at most `size`. */
static bool take(struct tar_reader *r, uint64_t size, whet_bytes *part, whet_error *err)
{
    if (!r->pending.size && !decompressor_next(r->source, &r->pending, err))
        return false;
    if (!r->pending.size)
        return malformed(r, "the archive is cut short", err);
    *part = (whet_bytes){.data = r->pending.data, .size = (size_t)MIN(size, r->pending.size)};
    scan_advance(&r->pending, part->size);
    r->offset += part->size;
    return true;
}

/* With a NULL `out`, the bytes are skipped. */
static bool take_all(struct tar_reader *r, uint64_t size, void *out, whet_error *err)
{
    whet_bytes part = {0};
    for (uint64_t done = 0; done < size; done += part.size) {
        if (!take(r, size - done, &part, err))
            return false;
        if (out)
            memcpy((uint8_t *)out + done, part.data, part.size);
    }
    return true;
}

bool tar_next_part(struct tar_reader *r, whet_bytes *part, whet_error *err)
{
    *part = (whet_bytes){0};
    if (r->contents_left && !take(r, r->contents_left, part, err))
        return false;
    r->contents_left -= part->size;
    return true;
}

static whet_bytes contents_of(const byte_buffer *buffer)
{
    return (whet_bytes){.data = buffer->data, .size = buffer->count};
}

static bool append_text(byte_buffer *buffer, whet_bytes field, whet_error *err)
{
    field = bytes_until_nul(field);
    return !field.size || buffer_append(buffer, field.data, field.size, err);
}

static bool set_text(byte_buffer *buffer, whet_bytes field, whet_error *err)
{
    buffer->count = 0;
    return append_text(buffer, field, err);
}

/* A record is "LENGTH KEY=VALUE\n", and its length counts all of it. */
static bool apply_pax(struct tar_reader *r, struct overrides *overrides, whet_error *err)
{
    for (whet_bytes rest = contents_of(&r->extension); rest.size;) {
        whet_bytes record = rest;
        uint64_t length, again;
        if (!scan_decimal(&record, &length) || length > rest.size)
            return malformed(r, "a bad pax record", err);
        record = (whet_bytes){.data = rest.data, .size = (size_t)length};
        rest = bytes_from(rest, length);
        if (!scan_decimal(&record, &again) || !scan_text(&record, " ") ||
            !text_cut_suffix(&record, "\n"))
            return malformed(r, "a bad pax record", err);
        bool ok = true;
        if (scan_text(&record, "path="))
            ok = set_text(&r->member_name, record, err);
        else if (scan_text(&record, "linkpath="))
            ok = set_text(&r->target, record, err);
        else if (scan_text(&record, "size="))
            ok = (overrides->has_size = text_is_decimal(record, &overrides->size)) ||
                 malformed(r, "a bad size", err);
        else if (scan_text(&record, "GNU.sparse."))
            overrides->is_sparse = true;
        if (!ok)
            return false;
    }
    return true;
}

static bool read_extension(struct tar_reader *r, struct tar_member special,
                           struct overrides *overrides, whet_error *err)
{
    if (special.size > MOST_EXTENSION_BYTES)
        return error_set(err, WHET_OVER_LIMIT,
                         "%s: byte %" PRIu64 " of the tar data: a header of over %d MiB", r->name,
                         r->offset, MOST_EXTENSION_BYTES >> 20);
    r->extension.count = 0;
    if (!vec_reserve(&r->extension, (size_t)special.size, err) ||
        !take_all(r, special.size, r->extension.data, err))
        return false;
    r->extension.count = (size_t)special.size;
    if (special.type == TAR_LONG_NAME)
        return set_text(&r->member_name, contents_of(&r->extension), err);
    if (special.type == TAR_LONG_TARGET)
        return set_text(&r->target, contents_of(&r->extension), err);
    return special.type == TAR_PAX_ARCHIVE || apply_pax(r, overrides, err);
}

/* Fills the type and the size, from the header at the start of the next block. */
static bool read_header(struct tar_reader *r, struct tar_header *h, struct tar_member *member,
                        whet_error *err)
{
    static const struct tar_header zeros;
    *member = (struct tar_member){.type = TAR_END};
    if (!take_all(r, -r->offset % TAR_BLOCK_SIZE, NULL, err) || !take_all(r, sizeof *h, h, err))
        return false;
    if (r->has_started && memcmp(h, &zeros, sizeof zeros) == 0)
        return true;
    member->type = h->type ? (enum tar_type)(uint8_t)h->type : TAR_FILE;
    if (!is_sound(h) || !parse_number(FIELD(h->size), &member->size))
        return malformed(r, "the header before this is damaged", err);
    if (!parse_number(FIELD(h->time), &member->time))
        member->time = 0; /* It may be before 1970. */
    r->has_started = true;
    return true;
}

static bool take_names(struct tar_reader *r, const struct tar_header *h, whet_error *err)
{
    bool has_prefix = h->prefix[0] && strcmp(h->magic, TAR_POSIX_MAGIC) == 0;
    if (!r->target.count && !set_text(&r->target, FIELD(h->target), err))
        return false;
    return r->member_name.count ||
           ((!has_prefix || (append_text(&r->member_name, FIELD(h->prefix), err) &&
                             append_text(&r->member_name, bytes_of("/"), err))) &&
            append_text(&r->member_name, FIELD(h->name), err));
}

static bool drain(struct tar_reader *r, whet_error *err)
{
    do
        if (!decompressor_next(r->source, &r->pending, err))
            return false;
    while (r->pending.size);
    return true;
}

static bool is_special(enum tar_type type)
{
    return type == TAR_LONG_NAME || type == TAR_LONG_TARGET || type == TAR_PAX_MEMBER ||
           type == TAR_PAX_ARCHIVE;
}

bool tar_next_member(struct tar_reader *r, struct tar_member *member, whet_error *err)
{
    struct tar_header header;
    struct overrides overrides = {0};
    if (!take_all(r, r->contents_left, NULL, err))
        return false;
    r->contents_left = r->member_name.count = r->target.count = 0;
    do
        if (!read_header(r, &header, member, err) ||
            (is_special(member->type) && !read_extension(r, *member, &overrides, err)))
            return false;
    while (is_special(member->type));
    if (member->type == TAR_END)
        return drain(r, err);
    if (!take_names(r, &header, err))
        return false;
    member->name = contents_of(&r->member_name);
    member->target = contents_of(&r->target);
    if (overrides.is_sparse)
        member->type = TAR_SPARSE_FILE;
    if (overrides.has_size)
        member->size = overrides.size;
    if (member->type == TAR_HARD_LINK || member->type == TAR_FOLDER)
        member->size = 0;
    r->contents_left = member->size;
    return true;
}

void tar_reader_free(struct tar_reader *r)
{
    vec_free(&r->member_name);
    vec_free(&r->target);
    vec_free(&r->extension);
}
