/* SPDX-License-Identifier: MIT
 * Reads and writes the wire format of Protocol Buffers (protobuf.dev/programming-guides/encoding).
 * The caller knows the schema. */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

enum protobuf_wire_type {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED_64 = 1,
    PROTOBUF_BYTES = 2, /* Also a string, a message or packed numbers. */
    PROTOBUF_FIXED_32 = 5,
};

struct protobuf_field {
    uint64_t number;
    uint64_t value;   /* Of a varint; otherwise 0. */
    whet_bytes bytes; /* `data` is NULL unless the wire type is PROTOBUF_BYTES. */
    whet_bytes fixed; /* The 4 or 8 little-endian bytes of a fixed-size number. */
};

/* Iterates over a message's fields. False at the end, and after damage, which fails the cursor. */
static ALWAYS_INLINE bool protobuf_next(struct cursor *c, struct protobuf_field *out)
{
    if (!cursor_left(c))
        return false;
    uint64_t tag = cursor_uleb(c), type = tag & 7;
    *out = (struct protobuf_field){.number = tag >> 3};
    if (type == PROTOBUF_VARINT)
        out->value = cursor_uleb(c);
    else if (type == PROTOBUF_BYTES)
        out->bytes = cursor_take(c, cursor_uleb(c));
    else if (type == PROTOBUF_FIXED_64 || type == PROTOBUF_FIXED_32)
        out->fixed = cursor_take(c, type == PROTOBUF_FIXED_64 ? 8 : 4);
    else
        cursor_fail(c);
    return !c->failed;
}

typedef VEC(uint64_t) protobuf_numbers;

/* Appends the values of a repeated field of varints, which come packed or in a field each. Damage
 * sets `*is_damaged`. */
static ALWAYS_INLINE bool protobuf_read_repeated(const struct protobuf_field *field,
                                                 protobuf_numbers *to, bool *is_damaged,
                                                 whet_error *err)
{
    if (!field->bytes.data)
        return vec_push(to, err, field->value);
    if (!vec_reserve(to, field->bytes.size + 1, err))
        return false;
    struct cursor c = cursor_open(field->bytes, false);
    uint64_t *next = to->data + to->count;
    while (cursor_left(&c) >= 3) {
        /* The sizes of ids are hard to predict, so up to three bytes are read without branches. */
        uint64_t a = c.pos[0], b = c.pos[1], third = c.pos[2];
        uint64_t has_two = a >> 7, has_three = (a & b) >> 7;
        if (unlikely(has_three & third >> 7)) {
            *next++ = cursor_uleb(&c);
            continue;
        }
        *next++ = (a & 0x7f) | ((b & 0x7f) << 7 & -has_two) | (third << 14 & -has_three);
        c.pos += 1 + has_two + has_three;
    }
    while (cursor_left(&c))
        *next++ = cursor_uleb(&c);
    to->count = (size_t)(next - to->data);
    *is_damaged |= c.failed;
    return true;
}

/* A message being written. Zeroed, it is empty. Writes report nothing: running out of memory sets
 * `failed`, which spreads to the enclosing message, so only the outermost needs a check. */
struct protobuf {
    byte_buffer bytes;
    bool failed;
};

COLD bool protobuf_grow(struct protobuf *to, size_t more);

/* Without a tag, as for one of a field's packed numbers. */
static ALWAYS_INLINE void protobuf_put_varint(struct protobuf *to, uint64_t value)
{
    byte_buffer *bytes = &to->bytes;
    if (likely(bytes->capacity - bytes->count >= ULEB_MAX_SIZE) || protobuf_grow(to, ULEB_MAX_SIZE))
        bytes->count += uleb_store(bytes->data + bytes->count, value);
}

/* Without a tag, like protobuf_put_varint(). */
void protobuf_put_fixed_64(struct protobuf *to, uint64_t value);

/* Writes nothing for 0, which is every field's default. */
void protobuf_put_number(struct protobuf *to, unsigned field, uint64_t value);

void protobuf_put_bytes(struct protobuf *to, unsigned field, whet_bytes bytes);

/* Writes a nested message or packed numbers, and empties `inner` for its next use. */
void protobuf_put_message(struct protobuf *to, unsigned field, struct protobuf *inner);
