/* SPDX-License-Identifier: MIT
 * The private copy of memory, over a source whose every byte is known. */
#include <string.h>

#include "runahead/overlay.h"
#include "support/support.h"

enum {
    /* All other pieces can be read and written. */
    READ_ONLY = 4 * OVERLAY_PIECE,
    UNMAPPED = 8 * OVERLAY_PIECE,
};

static struct overlay overlay;
static size_t reads;

static uint8_t byte_at(uint64_t address)
{
    return (uint8_t)(address % 251);
}

static unsigned read_piece(void *context, uint64_t address, uint8_t *out)
{
    CHECK(context == &reads && address % OVERLAY_PIECE == 0);
    reads++;
    for (size_t i = 0; i < OVERLAY_PIECE; i++)
        out[i] = byte_at(address + i);
    return address == UNMAPPED    ? 0
           : address == READ_ONLY ? OVERLAY_READ
                                  : OVERLAY_READ | OVERLAY_WRITE;
}

static void reset(void)
{
    overlay_reset(&overlay, (struct overlay_source){read_piece, &reads});
    reads = 0;
}

static void check_unchanged(uint64_t address, size_t size)
{
    uint8_t *bytes = lasting(size, 1);
    assert_int_equal(overlay_read(&overlay, address, bytes, size), size);
    for (size_t i = 0; i < size; i++)
        assert_int_equal(bytes[i], byte_at(address + i));
}

TEST(each_piece_is_read_once_when_it_is_first_touched)
{
    reset();
    CHECK(!overlay_find_fast(&overlay, 0, 8, OVERLAY_READ));
    check_unchanged(0, 8);
    check_unchanged(OVERLAY_PIECE - 8, 8);
    assert_int_equal(reads, 1);
    check_unchanged(OVERLAY_PIECE - 1, OVERLAY_PIECE + 2);
    assert_int_equal(reads, 3);
    CHECK(overlay_find_fast(&overlay, OVERLAY_PIECE - 8, 8, OVERLAY_READ));
    CHECK(!overlay_find_fast(&overlay, OVERLAY_PIECE - 7, 8, OVERLAY_READ));
    check_unchanged(UINT64_MAX - 7, 8);
}

TEST(a_store_across_pieces_lasts_until_a_reset)
{
    reset();
    char back[8];
    assert_int_equal(overlay_write(&overlay, OVERLAY_PIECE - 3, "written", 8), 8);
    assert_int_equal(overlay_read(&overlay, OVERLAY_PIECE - 3, back, 8), 8);
    assert_string_equal(back, "written");
    check_unchanged(OVERLAY_PIECE - 11, 8);
    check_unchanged(OVERLAY_PIECE + 5, 8);
    reset();
    check_unchanged(OVERLAY_PIECE - 3, 8);
}

TEST(protection_holds_and_a_refused_store_changes_nothing)
{
    reset();
    char bytes[8];
    assert_int_equal(overlay_read(&overlay, UNMAPPED - 3, bytes, 8), 3);
    assert_int_equal(overlay_read(&overlay, UNMAPPED, bytes, 8), 0);
    assert_int_equal(reads, 2);
    assert_int_equal(overlay_write(&overlay, READ_ONLY, "written", 8), 0);
    assert_int_equal(overlay_write(&overlay, READ_ONLY - 5, "written", 8), 5);
    assert_int_equal(overlay_write(&overlay, UNMAPPED - 5, "written", 8), 5);
    check_unchanged(READ_ONLY - 8, 16);
    check_unchanged(UNMAPPED - 8, 8);
    CHECK(!overlay_find_fast(&overlay, READ_ONLY, 8, OVERLAY_WRITE));
    CHECK(!overlay_find_fast(&overlay, UNMAPPED, 8, OVERLAY_READ));
}

TEST(a_full_overlay_keeps_what_it_has_and_takes_no_more)
{
    /* Scattered, so that many share their first slot. */
    reset();
    uint64_t seed = 1, addresses[OVERLAY_MAX_PIECES], value;
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        addresses[i] = random_next(&seed) & -(uint64_t)8;
        assert_int_equal(overlay_write(&overlay, addresses[i], &addresses[i], 8), 8);
    }
    CHECK(!overlay_piece(&overlay, 0));
    assert_int_equal(overlay_read(&overlay, 0, &value, 8), 0);
    assert_int_equal(overlay_write(&overlay, 0, &value, 8), 0);
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        assert_int_equal(overlay_read(&overlay, addresses[i], &value, 8), 8);
        assert_int_equal(value, addresses[i]);
        const uint8_t *bytes = overlay_find_fast(&overlay, addresses[i], 8, OVERLAY_READ);
        CHECK(!bytes || memcmp(bytes, &value, 8) == 0);
    }
    assert_int_equal(reads, OVERLAY_MAX_PIECES);
    reset();
    check_unchanged(0, 8);
    check_unchanged(addresses[0], 8);
}
