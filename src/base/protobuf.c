/* SPDX-License-Identifier: MIT
 * Writes the fields of a protocol buffer. */
#include "base/protobuf.h"

#include <endian.h>

bool protobuf_grow(struct protobuf *to, size_t more)
{
    whet_error ignored;
    to->failed = to->failed || !vec_reserve(&to->bytes, more, &ignored);
    return !to->failed;
}

void protobuf_put_fixed_64(struct protobuf *to, uint64_t value)
{
    whet_error ignored;
    value = htole64(value);
    to->failed |= !buffer_append(&to->bytes, &value, sizeof value, &ignored);
}

void protobuf_put_number(struct protobuf *to, unsigned field, uint64_t value)
{
    if (value) {
        protobuf_put_varint(to, field << 3 | PROTOBUF_VARINT);
        protobuf_put_varint(to, value);
    }
}

void protobuf_put_bytes(struct protobuf *to, unsigned field, whet_bytes bytes)
{
    whet_error ignored;
    protobuf_put_varint(to, field << 3 | PROTOBUF_BYTES);
    protobuf_put_varint(to, bytes.size);
    to->failed |= !buffer_append(&to->bytes, bytes.data, bytes.size, &ignored);
}

void protobuf_put_message(struct protobuf *to, unsigned field, struct protobuf *inner)
{
    protobuf_put_bytes(to, field, (whet_bytes){inner->bytes.data, inner->bytes.count});
    to->failed |= inner->failed;
    inner->bytes.count = 0;
}
