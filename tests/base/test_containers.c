/* SPDX-License-Identifier: MIT
 * Arenas, interning, sorting, the worker pool and its pipelines. */
#include <stdatomic.h>

#include "base/pipeline.h"
#include "base/sort.h"
#include "base/strings.h"
#include "support/support.h"

TEST(arena_items_are_zeroed_aligned_and_apart)
{
    whet_error err;
    CLEANUP(arena_free) struct arena arena = {0};
    CHECK(arena_new(&arena, uint64_t, 0, &err) != NULL);
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        size_t count = random_below(&seed, i % 100 ? 40 : 40000);
        CHECK_OK(arena_new(&arena, char, count % 7, &err));
        uint64_t *items = arena_new(&arena, uint64_t, count, &err);
        CHECK(items && (uintptr_t)items % 8 == 0);
        for (size_t k = 0; k < count; k++) {
            CHECK(items[k] == 0);
            items[k] = UINT64_MAX;
        }
    }
    CHECK(!arena_new(&arena, uint64_t, SIZE_MAX / 4, &err) && err.status == WHET_NO_MEMORY);
}

TEST(equal_strings_share_an_id)
{
    whet_error err;
    CLEANUP(strings_free) struct strings strings = {0};
    uint32_t id;
    for (unsigned i = 0; i < 20000; i++) {
        const char *name = text("name %u", i % 5000);
        CHECK_OK(strings_intern(&strings, bytes_of(name), &id, &err));
        assert_int_equal(id, i % 5000 + 1);
        assert_string_equal((const char *)strings_get(&strings, id).data, name);
    }
    CHECK_OK(strings_intern(&strings, bytes_of(""), &id, &err));
    assert_int_equal(id, 0);
}

struct item {
    uint64_t key, arrival;
};

static int by_key_then_arrival(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->arrival, b->arrival);
}

TEST(sorting_is_stable_and_agrees_with_qsort)
{
    whet_error err;
    uint64_t seed = 2;
    for (int round = 0; round < 300; round++) {
        size_t count = random_below(&seed, round % 2 ? 40 : 1000);
        uint64_t bits = random_next(&seed) >> random_below(&seed, 64);
        struct item *got = lasting(count, sizeof *got), *want = lasting(count, sizeof *want);
        for (size_t i = 0; i < count; i++)
            got[i] = want[i] = (struct item){random_next(&seed) & bits, i};
        qsort(want, count, sizeof *want, by_key_then_arrival);
        CHECK_OK(sort_by_key(got, count, sizeof *got, &err));
        CHECK(memcmp(got, want, count * sizeof *got) == 0);

        uint64_t key = random_next(&seed) & bits;
        size_t up_to = 0;
        while (up_to < count && want[up_to].key <= key)
            up_to++;
        assert_int_equal(sort_count_up_to(got, count, sizeof *got, key), up_to);
    }
}

struct nested {
    struct pool *pool;
    atomic_size_t sum;
};

static bool add_index(void *context, size_t index, unsigned worker, whet_error *err)
{
    struct nested *nested = context;
    nested->sum += index;
    return worker < pool_workers(nested->pool) || error_set(err, WHET_MALFORMED, "bad worker");
}

static bool run_inner_batch(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)index, (void)worker;
    return pool_run(((struct nested *)context)->pool, 100, add_index, context, err);
}

static bool fail_from_seven(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)context, (void)worker;
    return index < 7 || error_set(err, WHET_MALFORMED, "item %zu", index);
}

TEST(pool_runs_nested_batches_and_reports_the_first_failure)
{
    for (unsigned workers = 1; workers <= 8; workers++) {
        whet_error err;
        struct nested nested = {pool_open(workers, &err), 0};
        CHECK_OK(pool_run(nested.pool, 50, run_inner_batch, &nested, &err));
        assert_int_equal(nested.sum, 50 * 4950);
        CHECK(!pool_run(nested.pool, 1000, fail_from_seven, NULL, &err));
        assert_string_equal(err.message, "item 7");
        pool_close(nested.pool);
    }
}

/* Numbers go in, and their squares must come out in order. Each step can be made to fail. */
struct squares {
    uint64_t count, fetched, consumed;
    uint64_t fails_at[3];
    uint64_t slots[64];
};

static bool step_succeeds(const struct squares *s, size_t step, uint64_t item, whet_error *err)
{
    return item != s->fails_at[step] ||
           error_set(err, WHET_MALFORMED, "step %zu of %" PRIu64, step, item);
}

static bool fetch_number(void *context, size_t slot, bool *is_end, whet_error *err)
{
    struct squares *s = context;
    *is_end = s->fetched == s->count;
    s->slots[slot] = s->fetched++;
    return *is_end || step_succeeds(s, 0, s->slots[slot], err);
}

static bool square_number(void *context, size_t slot, whet_error *err)
{
    struct squares *s = context;
    uint64_t number = s->slots[slot];
    s->slots[slot] *= number;
    return step_succeeds(s, 1, number, err);
}

static bool take_square(void *context, size_t slot, whet_error *err)
{
    struct squares *s = context;
    CHECK(s->slots[slot] == s->consumed * s->consumed);
    bool ok = step_succeeds(s, 2, s->consumed, err);
    s->consumed += ok;
    return ok;
}

TEST(pipeline_keeps_the_order_and_reports_the_first_failure)
{
    uint64_t seed = 3;
    for (int round = 0; round < 200; round++) {
        whet_error err;
        CLEANUP(pool_close_scoped)
        struct pool *pool = pool_open(1 + (unsigned)random_below(&seed, 20), &err);
        struct squares s = {.count = random_below(&seed, 100)};
        size_t first = 0;
        for (size_t step = 0; step < COUNT_OF(s.fails_at); step++) {
            s.fails_at[step] = random_below(&seed, 200);
            first = s.fails_at[step] < s.fails_at[first] ? step : first;
        }
        struct pipeline steps = {
            .fetch = fetch_number, .prepare = square_number, .consume = take_square, .context = &s};
        bool ok = pipeline_run(&steps, pool, &err);
        assert_int_equal(ok, s.fails_at[first] >= s.count);
        assert_int_equal(s.consumed, MIN(s.count, s.fails_at[first]));
        if (!ok)
            assert_string_equal(err.message,
                                text("step %zu of %" PRIu64, first, s.fails_at[first]));
    }
}

TEST(a_batch_finds_what_single_lookups_find)
{
    whet_error err;
    CLEANUP(strings_free) struct strings strings = {0};
    struct strings_query queries[1000];
    uint32_t ids[COUNT_OF(queries)], id;
    for (unsigned round = 0; round < 4; round++) {
        for (unsigned i = 0; i < COUNT_OF(queries); i++) {
            whet_bytes name = bytes_of(i ? text("name %u", i) : "");
            queries[i] = (struct strings_query){
                .text = name.data, .size = (uint32_t)name.size, .hash = hash_bytes(name)};
        }
        queries[3].hash = queries[4].hash; /* A collision, with a text that is never added. */
        strings_find_all(&strings, queries, COUNT_OF(queries), ids);
        for (size_t i = 0; i < COUNT_OF(queries); i++)
            assert_int_equal(ids[i], strings_find(&strings, strings_query_text(queries[i])));
        for (unsigned i = 4 + round; i < COUNT_OF(queries); i += 4)
            CHECK_OK(strings_intern(&strings, strings_query_text(queries[i]), &id, &err));
    }
}
