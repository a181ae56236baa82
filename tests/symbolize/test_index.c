/* SPDX-License-Identifier: MIT
 * The symbol index, against its rule applied by brute force. */
#include "support/support.h"
#include "symbolize/index.h"

enum {
    SPACE = 200,
    MAX_SYMBOLS = 40,
};

/* Names are of one length, so among aliases of a kind the first in the alphabet is preferred. */
static bool is_better(const struct symbol *a, const struct symbol *b)
{
    if (!b || a->start != b->start)
        return !b || a->start > b->start;
    return a->kind != b->kind ? a->kind > b->kind : bytes_compare(a->name, b->name) < 0;
}

static whet_bytes by_the_rule(const struct symbol *symbols, size_t count, uint64_t address)
{
    const struct symbol *covering = NULL, *nearest = NULL;
    for (const struct symbol *s = symbols; s < symbols + count; s++) {
        if (s->start > address)
            continue;
        if (s->kind == SYMBOL_SIZED && address < s->end && is_better(s, covering))
            covering = s;
        if (is_better(s, nearest))
            nearest = s;
    }
    if (!covering && nearest && nearest->kind == SYMBOL_LABEL && address < nearest->end)
        covering = nearest;
    return covering ? covering->name : (whet_bytes){0};
}

TEST(focused_and_whole_indexes_follow_the_rule)
{
    whet_error err;
    uint64_t seed = 4;
    for (int round = 0; round < 4000; round++) {
        struct symbol symbols[MAX_SYMBOLS];
        size_t symbol_count = random_below(&seed, MAX_SYMBOLS), count = 0;
        for (size_t i = 0; i < symbol_count; i++) {
            uint64_t start = random_below(&seed, SPACE / 4) * 4;
            symbols[i] = (struct symbol){
                start, start + 1 + random_below(&seed, 30), bytes_of(text("s%02zu", i * 7 % 41)),
                .kind = (enum symbol_kind)(SYMBOL_BARRIER + random_below(&seed, 3))};
        }
        uint64_t addresses[SPACE], sparseness = 1 + random_below(&seed, 30);
        for (uint64_t address = 0; address < SPACE; address++)
            if (random_below(&seed, sparseness) == 0)
                addresses[count++] = address;

        CLEANUP(symbol_index_free) struct symbol_index index = {0};
        CHECK_OK(round % 2 || symbol_index_focus(&index, addresses, count, &err));
        for (size_t i = 0; i < symbol_count; i++)
            CHECK_OK(symbol_index_add(&index, &symbols[i], &err));
        CHECK_OK(symbol_index_finish(&index, &err));
        for (size_t i = 0; i < count; i++)
            if (!bytes_equal(symbol_index_find(&index, addresses[i]).name,
                             by_the_rule(symbols, symbol_count, addresses[i])))
                FAIL("round %d, address %" PRIu64, round, addresses[i]);
    }
}

TEST(a_focused_index_keeps_only_what_its_addresses_need)
{
    whet_error err;
    const uint64_t addresses[] = {1000, 500000};
    CLEANUP(symbol_index_free) struct symbol_index index = {0};
    CHECK_OK(symbol_index_focus(&index, addresses, COUNT_OF(addresses), &err));
    for (uint64_t start = 0; start < 1600000; start += 16) {
        struct symbol symbol = {start, start + 16, bytes_of("f@@V1"), .kind = SYMBOL_SIZED};
        CHECK_OK(symbol_index_add(&index, &symbol, &err));
    }
    CHECK_OK(symbol_index_finish(&index, &err));
    CHECK(index.symbols.count <= 2 * COUNT_OF(addresses));
    assert_int_equal(symbol_index_find(&index, 1000).start, 992);
    CHECK(bytes_is(symbol_index_find(&index, 1000).name, "f"));
}
