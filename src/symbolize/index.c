/* SPDX-License-Identifier: MIT
 * Sorts symbols, chooses among aliases and flattens those that overlap. */
#include "symbolize/index.h"

#include "base/bytes.h"
#include "base/sort.h"

/* From `start` to the next range, addresses belong to this sized symbol, or to none. */
struct symbol_range {
    uint64_t start;
    const struct symbol *symbol;
};

static whet_bytes plain_name(const struct symbol *symbol)
{
    whet_bytes name = bytes_until_nul(symbol->name);
    const uint8_t *at = name.size ? memchr(name.data, '@', name.size - 1) : NULL;
    if (at && (at[1] == '@' || (at[1] >= 'A' && at[1] <= 'Z')))
        name.size = (size_t)(at - name.data);
    return name;
}

/* Whether a symbol has a version that only old programs call, as "llseek@GLIBC_2.2.5" does. */
static bool is_old_version(const struct symbol *symbol, whet_bytes plain)
{
    whet_bytes version = bytes_from(symbol->name, plain.size);
    return bytes_starts_with(version, "@") && !bytes_starts_with(version, "@@");
}

/* Counts leading underscores. "__vdso_" names count as having none, because their plain aliases are
 * also the C library's names and would share its rows in a report. */
static size_t leading_underscores(whet_bytes name)
{
    size_t underscores = 0;
    while (underscores < name.size && name.data[underscores] == '_')
        underscores++;
    return bytes_starts_with(name, "__vdso_") ? 0 : underscores;
}

/* Orders aliases so that the best-known name comes last: malloc after __libc_malloc. */
static int by_familiarity(const struct symbol *a, const struct symbol *b)
{
    whet_bytes a_name = plain_name(a), b_name = plain_name(b);
    if (leading_underscores(a_name) != leading_underscores(b_name))
        return COMPARE(leading_underscores(b_name), leading_underscores(a_name));
    if (is_old_version(a, a_name) != is_old_version(b, b_name))
        return is_old_version(a, a_name) ? -1 : 1;
    if (a->scope != b->scope)
        return COMPARE(a->scope, b->scope);
    if (a_name.size != b_name.size)
        return COMPARE(b_name.size, a_name.size);
    int order = bytes_compare(b_name, a_name);
    return order ? order : COMPARE(a->end, b->end);
}

/* Orders aliases so that the one to use comes last. GNU and LLVM take the largest; among equals,
 * GNU takes the first in the table and LLVM the last. */
static int by_preference(const void *left, const void *right, void *context)
{
    const struct symbol *a = left, *b = right;
    const struct symbol_index *index = context;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (index->model == MODEL_WHET)
        return by_familiarity(a, b);
    if (a->end != b->end)
        return COMPARE(a->end, b->end);
    return index->model == MODEL_GNU ? COMPARE(b->number, a->number)
                                     : COMPARE(a->number, b->number);
}

bool symbol_index_focus(struct symbol_index *index, const uint64_t *addresses, size_t count,
                        whet_error *err)
{
    index->focus = addresses;
    index->focus_count = count;
    index->nearest = heap_new(struct symbol, count, err);
    return index->nearest != NULL;
}

/* The index of the first address in focus that is at least `start`. Most tables are nearly in
 * order, so the answer for the previous symbol usually holds. */
static size_t next_in_focus(struct symbol_index *index, uint64_t start)
{
    size_t next = index->next_in_focus;
    if ((next > 0 && index->focus[next - 1] >= start) ||
        (next < index->focus_count && index->focus[next] < start))
        index->next_in_focus =
            sort_count_below(index->focus, index->focus_count, sizeof *index->focus, start);
    return index->next_in_focus;
}

bool symbol_index_add(struct symbol_index *index, const struct symbol *symbol, whet_error *err)
{
    if (!index->nearest)
        return vec_push(&index->symbols, err, *symbol);
    size_t next = next_in_focus(index, symbol->start);
    if (next == index->focus_count)
        return true;
    if (symbol->kind == SYMBOL_SIZED && index->focus[next] < symbol->end)
        return vec_push(&index->symbols, err, *symbol);
    struct symbol *nearest = &index->nearest[next];
    if (symbol->start > nearest->start ||
        (symbol->start == nearest->start && by_preference(symbol, nearest, index) > 0))
        *nearest = *symbol;
    return true;
}

static void sort_aliases(struct symbol_index *index)
{
    struct symbol *symbols = index->symbols.data;
    size_t count = index->symbols.count;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && symbols[end].start == symbols[first].start;)
            end++;
        if (end - first > 1)
            qsort_r(symbols + first, end - first, sizeof *symbols, by_preference, index);
    }
}

/* `open` is a stack of the symbols that have started, with NULL at the bottom. Ends those that do
 * not reach past `address`, and returns the new top. */
static const struct symbol **end_ranges(struct symbol_index *index, const struct symbol **open,
                                        uint64_t address)
{
    while (*open && (*open)->end <= address) {
        uint64_t end = (*open)->end;
        while (*open && (*open)->end <= end)
            open--;
        index->ranges.data[index->ranges.count++] = (struct symbol_range){end, *open};
    }
    return open;
}

static bool flatten(struct symbol_index *index, whet_error *err)
{
    size_t count = index->symbols.count;
    AUTO_FREE const struct symbol **stack = heap_new(const struct symbol *, count + 1, err);
    if (!stack || !vec_reserve(&index->ranges, 2 * count, err))
        return false;
    const struct symbol **open = stack;
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = &index->symbols.data[i];
        if (symbol->kind != SYMBOL_SIZED)
            continue;
        open = end_ranges(index, open, symbol->start);
        *++open = symbol;
        index->ranges.data[index->ranges.count++] = (struct symbol_range){symbol->start, symbol};
    }
    end_ranges(index, open, UINT64_MAX);
    return true;
}

bool symbol_index_finish(struct symbol_index *index, whet_error *err)
{
    for (size_t i = 0; i < index->focus_count; i++)
        if (index->nearest[i].kind != SYMBOL_NONE &&
            !vec_push(&index->symbols, err, index->nearest[i]))
            return false;
    if (!sort_by_key(index->symbols.data, index->symbols.count, sizeof(struct symbol), err))
        return false;
    sort_aliases(index);
    return flatten(index, err);
}

static const struct symbol *find_nearest(const struct symbol_index *index, uint64_t address)
{
    size_t count =
        sort_count_up_to(index->symbols.data, index->symbols.count, sizeof(struct symbol), address);
    return count ? &index->symbols.data[count - 1] : NULL;
}

static struct symbol with_plain_name(const struct symbol *symbol)
{
    if (!symbol)
        return (struct symbol){0};
    struct symbol found = *symbol;
    found.name = plain_name(symbol);
    return found.name.size ? found : (struct symbol){0};
}

struct symbol symbol_index_find(const struct symbol_index *index, uint64_t address)
{
    size_t count = sort_count_up_to(index->ranges.data, index->ranges.count,
                                    sizeof(struct symbol_range), address);
    if (count && index->ranges.data[count - 1].symbol)
        return with_plain_name(index->ranges.data[count - 1].symbol);
    const struct symbol *last = find_nearest(index, address);
    return with_plain_name(last && last->kind == SYMBOL_LABEL && address < last->end ? last : NULL);
}

struct symbol symbol_index_nearest(const struct symbol_index *index, uint64_t address)
{
    return with_plain_name(find_nearest(index, address));
}

void symbol_index_free(struct symbol_index *index)
{
    vec_free(&index->symbols);
    vec_free(&index->ranges);
    free(index->nearest);
    *index = (struct symbol_index){0};
}
