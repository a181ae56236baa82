/* SPDX-License-Identifier: MIT
 * Items arrive whole and in order, with or without a second thread, and a failure stops both. */
#include "stream/handoff.h"
#include "support/support.h"

enum {
    ITEM_COUNT = 20000,
    LARGE_SIZE = 200000,
};

struct item {
    uint64_t number, size;
    uint8_t filling[];
};

struct trial {
    uint64_t receiver_fails_at, sender_fails_at;
    uint64_t sent, received;
    size_t faults;
};

static bool send_items(void *context, struct handoff *handoff, whet_error *err)
{
    struct trial *t = context;
    for (uint64_t seed = 1; t->sent < ITEM_COUNT; t->sent++) {
        if (t->sent == t->sender_fails_at)
            return error_set(err, WHET_MALFORMED, "sender");
        uint64_t size = random_below(&seed, t->sent % 1000 ? 1000 : LARGE_SIZE);
        struct item *item = handoff_add(handoff, sizeof *item + size, err);
        if (!item)
            return false;
        *item = (struct item){.number = t->sent, .size = size};
        memset(item->filling, (uint8_t)t->sent, size);
        if (random_below(&seed, 3000) > 0)
            continue;
        if (!handoff_flush(handoff, err))
            return false;
        t->faults += t->received != t->sent + 1;
    }
    return true;
}

static bool receive_item(void *context, void *block, whet_error *err)
{
    struct trial *t = context;
    const struct item *item = block;
    t->faults += item->number != t->received || (uintptr_t)block % _Alignof(max_align_t) != 0 ||
                 (item->size && item->filling[item->size - 1] != (uint8_t)item->number);
    return t->received++ != t->receiver_fails_at || error_set(err, WHET_MALFORMED, "receiver");
}

/* Returns the message of the failure, or "". */
static const char *run(struct trial *t, unsigned workers)
{
    whet_error err;
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open(workers, &err);
    CHECK_OK(pool);
    struct handoff_stages stages = {.send = send_items, .receive = receive_item, .context = t};
    bool ok = handoff_run(&stages, pool, &err);
    assert_int_equal(t->faults, 0);
    return ok ? "" : text("%s", err.message);
}

TEST(all_items_arrive_in_order)
{
    for (unsigned workers = 1; workers <= 3; workers++) {
        struct trial t = {.receiver_fails_at = UINT64_MAX, .sender_fails_at = UINT64_MAX};
        assert_string_equal(run(&t, workers), "");
        assert_int_equal(t.received, ITEM_COUNT);
    }
}

TEST(the_failure_at_the_earlier_item_is_reported)
{
    for (unsigned workers = 1; workers <= 2; workers++) {
        struct trial t = {.receiver_fails_at = 5000, .sender_fails_at = UINT64_MAX};
        assert_string_equal(run(&t, workers), "receiver");
        CHECK(t.received == 5001 && t.sent < ITEM_COUNT);
        t = (struct trial){.receiver_fails_at = 5000, .sender_fails_at = 5001};
        assert_string_equal(run(&t, workers), "receiver");
        t = (struct trial){.receiver_fails_at = 5001, .sender_fails_at = 5001};
        assert_string_equal(run(&t, workers), "sender");
        assert_int_equal(t.received, 5001);
    }
}
