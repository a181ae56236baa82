/* SPDX-License-Identifier: MIT
 * Time order across rounds, on records that are only their own numbers. */
#include "stream/order.h"
#include "support/support.h"

enum {
    MOST_RECORDS = 4096,
    LONGEST_RECORD = 48,
};

struct run {
    struct stream_order order;
    uint64_t times[MOST_RECORDS];     /* By the order of adding. */
    uint64_t delivered[MOST_RECORDS]; /* The records' numbers. */
    size_t added, count;
};

static whet_bytes contents_of(uint64_t number, uint8_t *room)
{
    size_t size = 1 + number % LONGEST_RECORD;
    return (whet_bytes){memset(room, (int)(number % 251), size), size};
}

static bool deliver(void *context, whet_bytes record, uint64_t origin, whet_error *err)
{
    (void)err;
    struct run *run = context;
    uint8_t room[LONGEST_RECORD];
    CHECK(bytes_equal(record, contents_of(origin, room)));
    run->delivered[run->count++] = origin;
    return true;
}

static void add(struct run *run, uint64_t time)
{
    whet_error err;
    uint8_t room[LONGEST_RECORD];
    run->times[run->added] = time;
    CHECK_OK(stream_order_add(&run->order, contents_of(run->added, room), time, run->added, &err));
    memset(room, 0xff, sizeof room);
    run->added++;
}

static void end_round(struct run *run)
{
    whet_error err;
    CHECK_OK(stream_order_end_round(&run->order, deliver, run, &err));
}

TEST(records_come_out_once_by_time_and_then_by_arrival)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        uint64_t state = seed, newest = 0, floors[2] = {0};
        struct run run = {0};
        for (int round = 0; round < 40; round++) {
            /* A narrow spread makes ties, and some rounds are empty. */
            uint64_t spread = 1 + random_below(&state, seed % 2 ? 4 : 1000);
            for (uint64_t left = random_below(&state, 4) * random_below(&state, 25); left; left--) {
                add(&run, floors[0] + random_below(&state, newest - floors[0] + spread));
                newest = MAX(newest, run.times[run.added - 1]);
            }
            end_round(&run);
            size_t due = 0;
            for (size_t i = 0; i < run.added; i++)
                due += run.times[i] <= floors[1];
            assert_int_equal(run.count, due);
            floors[0] = floors[1];
            floors[1] = newest;
        }
        end_round(&run);
        assert_int_equal(run.count, run.added);
        for (size_t i = 1; i < run.count; i++) {
            uint64_t a = run.delivered[i - 1], b = run.delivered[i];
            CHECK(run.times[a] < run.times[b] || (run.times[a] == run.times[b] && a < b));
        }
        stream_order_free(&run.order);
    }
}

TEST(a_late_record_goes_out_with_its_round)
{
    struct run run = {0};
    add(&run, 100);
    end_round(&run);
    add(&run, 200);
    end_round(&run);
    add(&run, 300);
    add(&run, 50);
    end_round(&run);
    CHECK(run.count == 3 && run.delivered[0] == 0 && run.delivered[1] == 3 &&
          run.delivered[2] == 1);
    stream_order_free(&run.order);
}

static bool count_record(void *count, whet_bytes record, uint64_t origin, whet_error *err)
{
    (void)err;
    CHECK(record.size == 1 << 15 && origin == (*(uint64_t *)count)++);
    return true;
}

TEST(a_round_is_full_at_256_mib)
{
    whet_error err;
    CLEANUP(stream_order_free) struct stream_order order = {0};
    whet_bytes record = {lasting(1 << 15, 1), 1 << 15};
    uint64_t added = 0, delivered = 0;
    for (; !stream_order_is_full(&order); added++)
        CHECK_OK(stream_order_add(&order, record, 1 + added, added, &err));
    assert_int_equal(added * record.size, 256 << 20);
    CHECK_OK(stream_order_end_round(&order, count_record, &delivered, &err));
    CHECK(!stream_order_is_full(&order) && delivered == 0);
    CHECK_OK(stream_order_end_round(&order, count_record, &delivered, &err));
    assert_int_equal(delivered, added);
}
