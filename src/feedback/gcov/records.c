/* SPDX-License-Identifier: MIT
 * Reads the parts that notes and counts share. */
#include "feedback/gcov/records.h"

enum {
    OLDEST_RELEASE = 11,
};

/* The first character gives the tens, from 'A', and the second the units. */
unsigned gcov_release(uint32_t version)
{
    unsigned tens = (version >> 24) - 'A', units = (version >> 16 & 0xff) - '0';
    return tens < 26 && units < 10 ? tens * 10 + units : 0;
}

bool gcov_read_header(struct gcov_reader *r, whet_bytes bytes, uint32_t magic,
                      struct gcov_header *out)
{
    struct cursor *c = &r->rest;
    *c = cursor_open(bytes, false);
    r->start = r->record = c->pos;
    uint32_t found = cursor_u32(c);
    out->swap = c->swap = found == __builtin_bswap32(magic);
    if (found != magic && !c->swap)
        return gcov_malformed(r, magic == GCOV_NOTES_MAGIC ? "not GCC's notes (.gcno)"
                                                           : "not GCC's counts (.gcda)");
    out->version = cursor_u32(c);
    out->stamp = cursor_u32(c);
    out->checksum = gcov_has_checksum(out->version) ? cursor_u32(c) : 0;
    r->unit = gcov_length_unit(out->version);
    if (c->failed)
        return gcov_malformed(r, "the header is cut short");
    return gcov_release(out->version) >= OLDEST_RELEASE ||
           error_set(r->err, WHET_UNSUPPORTED,
                     "%s: has version %#x; only the files of GCC %d and later are read", r->name,
                     out->version, OLDEST_RELEASE);
}

struct gcov_identity gcov_read_identity(struct cursor *c)
{
    struct gcov_identity identity;
    identity.ident = cursor_u32(c);
    identity.line_checksum = cursor_u32(c);
    identity.cfg_checksum = cursor_u32(c);
    return identity;
}
