/* SPDX-License-Identifier: MIT
 * The decoder of DEFLATE gives what zlib gives, wherever it stops and resumes, and refuses what
 * zlib refuses. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"
#include "elf/compressed/scout.h"
#include "support/support.h"

enum {
    MAX_SIZE = 300000,
    ROOM = 2 * MAX_SIZE,
};

/* Skewed literals, for codes of every length, and matches of every length and distance. */
static whet_bytes make_text(uint64_t *seed)
{
    static uint8_t data[MAX_SIZE + 300];
    size_t size = random_below(seed, 4) ? random_below(seed, MAX_SIZE) : random_below(seed, 300);
    uint64_t literal_share = 1 + random_below(seed, 16), alphabet = 1 + random_below(seed, 256);
    for (size_t at = 0; at < size;) {
        if (at == 0 || random_below(seed, 16) < literal_share) {
            uint64_t rare = (uint64_t)__builtin_ctzll(random_next(seed) | 1 << 20);
            data[at++] = (uint8_t)(alphabet % 2 ? rare : random_below(seed, alphabet));
            continue;
        }
        size_t limit = (size_t)1 << random_below(seed, 16), reach = MIN(at, limit);
        size_t distance = reach - random_below(seed, reach / 2 + 1) % reach;
        for (size_t left = 3 + random_below(seed, 1U << random_below(seed, 9)); left; left--, at++)
            data[at] = data[at - distance];
    }
    return (whet_bytes){data, size};
}

/* In a block of its exact size, with blocks of all three kinds and empty ones between them. */
static whet_bytes pack(whet_bytes plain, uint64_t *seed)
{
    static uint8_t packed[ROOM];
    z_stream z = {.next_in = plain.data, .next_out = packed, .avail_out = sizeof packed};
    CHECK(deflateInit2(&z, 6, Z_DEFLATED, -MAX_WBITS, 2 + (int)random_below(seed, 8), 0) == Z_OK);
    for (size_t left = plain.size; left > 0;) {
        int strategy = random_below(seed, 2) ? 0 : (int)random_below(seed, Z_FIXED + 1);
        CHECK(deflateParams(&z, (int)random_below(seed, 7), strategy) == Z_OK);
        z.avail_in = (uInt)(1 + random_below(seed, left));
        left -= z.avail_in;
        CHECK(deflate(&z, (int)random_below(seed, Z_SYNC_FLUSH + 1)) == Z_OK);
    }
    CHECK(deflate(&z, Z_FINISH) == Z_STREAM_END && deflateEnd(&z) == Z_OK);
    return (whet_bytes){memcpy(lasting(z.total_out, 1), packed, z.total_out), z.total_out};
}

TEST(a_new_decoder_resumes_wherever_one_stopped)
{
    static struct deflate decoder;
    whet_error err;
    for (uint64_t seed = 1, round = 0; round < 60; round++) {
        whet_bytes plain = make_text(&seed), packed = pack(plain, &seed);
        AUTO_FREE uint8_t *data = heap_new(uint8_t, plain.size, &err);
        struct deflate_output out = {.data = data, .capacity = plain.size};
        CHECK(data && deflate_start(&decoder, packed, (struct deflate_position){0}));
        while (out.count < plain.size) {
            size_t goal = out.count + 1 + random_below(&seed, 1U << random_below(&seed, 17));
            CHECK(deflate_run(&decoder, &out, MIN(goal, plain.size)));
            CHECK(out.count >= MIN(goal, plain.size) && out.count < goal + DEFLATE_OVERRUN);
            struct deflate_position at = decoder.at;
            if (decoder.has_ended)
                break;
            memset(&decoder, 0xa5, sizeof decoder);
            CHECK(deflate_start(&decoder, packed, at));
        }
        CHECK(deflate_run(&decoder, &out, SIZE_MAX) && decoder.has_ended);
        CHECK(bytes_equal((whet_bytes){out.data, out.count}, plain));
        assert_int_equal((decoder.at.next + 7) / 8, packed.size);
    }
}

TEST(damage_is_refused_exactly_when_zlib_refuses_it)
{
    static struct deflate decoder;
    static uint8_t want[ROOM], got[ROOM];
    size_t verdicts[2] = {0};
    whet_error err;
    for (uint64_t seed = 2, round = 0; round < 40; round++) {
        whet_bytes plain = make_text(&seed);
        plain.size = MIN(plain.size, (size_t)60000);
        whet_bytes sound = pack(plain, &seed);
        for (int mutant = 0; mutant < 40; mutant++) {
            size_t size = mutant % 8 ? sound.size : 1 + random_below(&seed, sound.size);
            size_t room = mutant % 8 == 1 ? plain.size - MIN(plain.size, (size_t)1) : ROOM;
            AUTO_FREE uint8_t *packed = heap_new(uint8_t, size, &err);
            CHECK_OK(packed);
            memcpy(packed, sound.data, size);
            size_t reach = mutant % 2 ? size : MIN(size, (size_t)60); /* Or the first header. */
            packed[random_below(&seed, reach)] ^= (uint8_t)(1 << random_below(&seed, 8));

            z_stream z = {.next_in = packed,
                          .avail_in = (uInt)size,
                          .next_out = want,
                          .avail_out = (uInt)room};
            CHECK(inflateInit2(&z, -MAX_WBITS) == Z_OK);
            bool is_sound = inflate(&z, Z_FINISH) == Z_STREAM_END;
            inflateEnd(&z);
            struct deflate_output out = {.data = got + ROOM - room, .capacity = room};
            CHECK(
                deflate_start(&decoder, (whet_bytes){packed, size}, (struct deflate_position){0}));
            assert_int_equal(deflate_run(&decoder, &out, SIZE_MAX), is_sound);
            CHECK(!is_sound ||
                  bytes_equal((whet_bytes){out.data, out.count}, (whet_bytes){want, z.total_out}));
            verdicts[is_sound]++;
        }
    }
    CHECK(verdicts[false] > 100 && verdicts[true] > 100);
}

/* The scout takes its steps between the decoder's, at random. */
static bool run_with_scout(whet_bytes packed, struct deflate_output *out, uint64_t *seed,
                           size_t *used)
{
    static struct deflate decoder;
    whet_error err;
    struct scout *scout = scout_open(packed, &err);
    CHECK_OK(scout);
    bool ok = deflate_start(&decoder, packed, (struct deflate_position){0});
    while (ok && !decoder.has_ended) {
        for (uint64_t steps = random_below(seed, 60); steps > 0 && scout_step(scout);)
            steps--;
        ok = scout_run(scout, &decoder, out, out->count + 1 + random_below(seed, 20000));
    }
    *used += scout_blocks_used(scout);
    scout_close(scout);
    return ok;
}

TEST(a_scout_changes_neither_the_output_nor_the_verdict)
{
    static struct deflate decoder;
    static uint8_t want[ROOM], got[ROOM];
    size_t used = 0;
    for (uint64_t seed = 3, round = 0; round < 60; round++) {
        whet_bytes plain = make_text(&seed), packed = pack(plain, &seed);
        struct deflate_output out = {.data = got + ROOM - plain.size, .capacity = plain.size};
        CHECK(run_with_scout(packed, &out, &seed, &used));
        CHECK(bytes_equal((whet_bytes){out.data, out.count}, plain));
        for (int mutant = 0; mutant < 3; mutant++) {
            ((uint8_t *)packed.data)[random_below(&seed, packed.size)] ^= 0x10;
            struct deflate_output alone = {.data = want, .capacity = ROOM};
            out = (struct deflate_output){.data = got, .capacity = ROOM};
            bool is_sound = deflate_start(&decoder, packed, (struct deflate_position){0}) &&
                            deflate_run(&decoder, &alone, SIZE_MAX);
            assert_int_equal(run_with_scout(packed, &out, &seed, &used), is_sound);
            CHECK(bytes_equal((whet_bytes){got, out.count}, (whet_bytes){want, alone.count}));
        }
    }
    CHECK(used > 500);
}
