/* SPDX-License-Identifier: MIT
 * Writes headers. A name that does not fit its field goes first, as a member of its own. */
#include "archive/tar.h"

#include "base/bytes.h"

/* In octal with a NUL if that fits, and otherwise in base 256 with the top bit set. */
static void put_number(char *field, size_t size, uint64_t value)
{
    bool is_octal = value >> 3 * (size - 1) == 0;
    for (size_t i = size - is_octal; i-- > 0; value >>= is_octal ? 3 : 8)
        field[i] = (char)(is_octal ? '0' + (value & 7) : value & 0xff);
    if (!is_octal)
        field[0] = (char)0x80;
}

static bool append_block(byte_buffer *out, struct tar_member member, whet_error *err)
{
    struct tar_header h = {.type = (char)member.type, .magic = TAR_GNU_MAGIC};
    memcpy(h.name, member.name.data, MIN(member.name.size, sizeof h.name));
    if (member.target.size)
        memcpy(h.target, member.target.data, MIN(member.target.size, sizeof h.target));
    put_number(h.mode, sizeof h.mode, member.type == TAR_SYMBOLIC_LINK ? 0777 : 0600);
    put_number(h.uid, sizeof h.uid, 0);
    put_number(h.gid, sizeof h.gid, 0);
    put_number(h.size, sizeof h.size, member.size);
    put_number(h.time, sizeof h.time, member.time);
    put_number(h.checksum, sizeof h.checksum, tar_checksum(h));
    return buffer_append(out, &h, sizeof h, err);
}

static bool append_if_long(byte_buffer *out, enum tar_type type, whet_bytes text, whet_error *err)
{
    if (text.size < sizeof((struct tar_header){0}).name)
        return true;
    struct tar_member member = {
        .type = type, .name = bytes_of("././@LongLink"), .size = text.size + 1};
    size_t end = out->count + TAR_BLOCK_SIZE + (size_t)align_up(member.size, TAR_BLOCK_SIZE);
    return append_block(out, member, err) && buffer_append(out, text.data, text.size, err) &&
           vec_extend(out, end, err);
}

bool tar_append_header(byte_buffer *out, struct tar_member member, whet_error *err)
{
    return append_if_long(out, TAR_LONG_TARGET, member.target, err) &&
           append_if_long(out, TAR_LONG_NAME, member.name, err) && append_block(out, member, err);
}
