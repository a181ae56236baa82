/* SPDX-License-Identifier: MIT
 * Sorts names and symbols eight bytes at a time, since mangled names share long prefixes. */
#include <endian.h>

#include "base/sort.h"
#include "feedback/names.h"

struct keyed {
    uint64_t key;
    const whet_bytes *text;
};

static uint64_t key_at(whet_bytes text, size_t offset)
{
    uint64_t key = 0;
    if (offset + sizeof key <= text.size)
        memcpy(&key, text.data + offset, sizeof key);
    else if (offset < text.size)
        memcpy(&key, text.data + offset, text.size - offset);
    return be64toh(key);
}

/* Items that agree in their first `offset` bytes. */
struct run {
    struct keyed *items;
    size_t count, offset;
};

/* Names hold no NUL, so a key that ends in one is the last of its name. */
static bool sort_texts(struct keyed *items, size_t count, whet_error *err)
{
    AUTO_FREE VEC(struct run) runs = {0};
    bool ok = vec_push(&runs, err, (struct run){.items = items, .count = count, .offset = 0});
    while (ok && runs.count) {
        struct run run = runs.data[--runs.count];
        for (size_t i = 0; i < run.count; i++)
            run.items[i].key = key_at(*run.items[i].text, run.offset);
        ok = sort_by_key(run.items, run.count, sizeof *items, err);
        for (size_t start = 0, end = 0; ok && start < run.count; start = end) {
            uint64_t key = run.items[start].key;
            while (end < run.count && run.items[end].key == key)
                end++;
            if (end - start > 1 && (uint8_t)key)
                ok = vec_push(&runs, err,
                              (struct run){.items = run.items + start,
                                           .count = end - start,
                                           .offset = run.offset + 8});
        }
    }
    return ok;
}

bool feedback_sort_names(const struct feedback *f, uint32_t *names, size_t count, whet_error *err)
{
    size_t ordered = 1;
    while (ordered < count && feedback_compare_names(f, names[ordered - 1], names[ordered]) < 0)
        ordered++;
    if (ordered >= count)
        return true;
    AUTO_FREE struct keyed *items = heap_new(struct keyed, count, err);
    if (!items)
        return false;
    size_t hashed = 0, named = count;
    for (size_t i = 0; i < count; i++) {
        const struct feedback_name *name = &f->names.data[names[count - 1 - i]];
        items[name->md5 ? hashed++ : --named] =
            (struct keyed){.key = name->md5, .text = &name->text};
    }
    if (!sort_by_key(items, hashed, sizeof *items, err) ||
        !sort_texts(items + hashed, count - hashed, err))
        return false;
    _Static_assert(offsetof(struct feedback_name, text) == 0, "a text stands for its name");
    for (size_t i = 0; i < count; i++)
        names[i] = (uint32_t)((const struct feedback_name *)items[i].text - f->names.data);
    return true;
}

bool symbols_sort(whet_bytes *symbols, size_t *count, whet_error *err)
{
    size_t ordered = 1;
    while (ordered < *count && bytes_compare(symbols[ordered - 1], symbols[ordered]) < 0)
        ordered++;
    if (ordered >= *count)
        return true;
    AUTO_FREE struct keyed *items = heap_new(struct keyed, *count, err);
    AUTO_FREE whet_bytes *before = heap_new(whet_bytes, *count, err);
    if (!items || !before)
        return false;
    memcpy(before, symbols, *count * sizeof *before);
    for (size_t i = 0; i < *count; i++)
        items[i].text = &before[i];
    if (!sort_texts(items, *count, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (!kept || !bytes_equal(symbols[kept - 1], *items[i].text))
            symbols[kept++] = *items[i].text;
    *count = kept;
    return true;
}
