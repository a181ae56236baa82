/* SPDX-License-Identifier: MIT
 * The wire format of Protocol Buffers, against bytes that are worked out from its specification. */
#include "base/protobuf.h"
#include "support/support.h"

#define LITERAL(text) ((whet_bytes){(const uint8_t *)(text), sizeof(text) - 1})

TEST(numbers_text_and_nested_messages_are_written)
{
    struct protobuf outer = {0}, inner = {0};
    protobuf_put_number(&inner, 1, 300);
    protobuf_put_number(&inner, 2, 0);
    protobuf_put_message(&outer, 3, &inner);
    protobuf_put_varint(&inner, 0);
    protobuf_put_varint(&inner, UINT64_MAX);
    protobuf_put_message(&outer, 16, &inner);
    protobuf_put_bytes(&outer, 2, bytes_of("hi"));
    CHECK(bytes_equal((whet_bytes){outer.bytes.data, outer.bytes.count},
                      LITERAL("\x1a\x03\x08\xac\x02"
                              "\x82\x01\x0b\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
                              "\x12\x02hi")));
    CHECK(!outer.failed);
    inner.failed = true;
    protobuf_put_message(&outer, 1, &inner);
    CHECK(outer.failed);
    vec_free(&outer.bytes);
    vec_free(&inner.bytes);
}

TEST(each_wire_type_is_read_and_a_cut_field_fails_the_cursor)
{
    whet_bytes message = LITERAL("\x08\xac\x02\x11"
                                 "12345678\x1d"
                                 "1234\x22\x02hi");
    struct cursor c = cursor_open(message, false);
    struct protobuf_field f;
    CHECK(protobuf_next(&c, &f) && f.number == 1 && f.value == 300 && !f.bytes.data);
    CHECK(protobuf_next(&c, &f) && f.number == 2 && bytes_is(f.fixed, "12345678"));
    CHECK(protobuf_next(&c, &f) && f.number == 3 && bytes_is(f.fixed, "1234"));
    CHECK(protobuf_next(&c, &f) && f.number == 4 && bytes_is(f.bytes, "hi"));
    CHECK(!protobuf_next(&c, &f) && !c.failed);
    for (size_t size = 1; size < message.size; size++) {
        c = cursor_open((whet_bytes){message.data, size}, false);
        while (protobuf_next(&c, &f))
            continue;
        assert_int_equal(c.failed, size != 3 && size != 12 && size != 17);
    }
}

TEST(repeated_numbers_are_packed_or_single)
{
    whet_error err;
    protobuf_numbers numbers = {0};
    bool is_damaged = false;
    struct cursor c = cursor_open(LITERAL("\x08\x07\x0a\x03\x01\xac\x02"), false);
    for (struct protobuf_field f; protobuf_next(&c, &f);)
        CHECK_OK(protobuf_read_repeated(&f, &numbers, &is_damaged, &err));
    CHECK(!is_damaged && numbers.count == 3);
    assert_memory_equal(numbers.data, ((uint64_t[]){7, 1, 300}), 3 * sizeof(uint64_t));
    struct protobuf_field cut = {.bytes = LITERAL("\xac")};
    CHECK_OK(protobuf_read_repeated(&cut, &numbers, &is_damaged, &err));
    CHECK(is_damaged);
    vec_free(&numbers);
}
