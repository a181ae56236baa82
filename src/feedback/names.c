/* SPDX-License-Identifier: MIT
 * Hashes names, and sorts them eight bytes at a time, since mangled ones share long prefixes. */
#include "feedback/names.h"

#include <endian.h>

#include "base/output.h"
#include "base/sort.h"
#include "feedback/body.h"

/* libiberty has it, but does not install its header. */
void *md5_buffer(const char *buffer, size_t size, void *digest);

uint64_t name_md5(whet_bytes text)
{
    uint64_t digest[2];
    md5_buffer(text.size ? (const char *)text.data : "", text.size, digest);
    return le64toh(digest[0]);
}

uint64_t name_as_number(whet_bytes text)
{
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = text.data[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digit, &value) || value == 0)
            return 0;
    }
    return value;
}

bool feedback_names_are_numbers(const struct feedback *f)
{
    for (size_t i = 0; i < f->names.count; i++)
        if (!name_as_number(f->names.data[i].text))
            return false;
    return f->names.count;
}

bool feedback_hash_names(struct feedback *f, whet_error *err)
{
    table_clear(&f->name_index);
    for (size_t i = 0; i < f->names.count; i++) {
        struct feedback_name *name = &f->names.data[i];
        f->unique_suffixes |= name_has_unique_suffix(name->text);
        if (!(name->md5 = name_as_number(name->text))) {
            struct decimal room;
            name->md5 = name_md5(name->text);
            name->text = decimal_digits(&room, name->md5);
            if (!(name->text.data = (uint8_t *)arena_string(&f->arena, name->text, err)))
                return false;
        }
        if (!table_add(&f->name_index, hash_bytes(name->text), i, err))
            return false;
    }
    for (size_t i = 0; i < f->functions.count; i++)
        if (!f->functions.data[i]->removed && !body_settle(f, &f->functions.data[i]->body, err))
            return false;
    return true;
}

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
    VEC(struct run) runs = {0};
    bool ok = vec_push(&runs, err, (struct run){items, count, 0});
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
                              (struct run){run.items + start, end - start, run.offset + 8});
        }
    }
    vec_free(&runs);
    return ok;
}

bool feedback_sort_names(const struct feedback *f, uint32_t *names, size_t count, whet_error *err)
{
    AUTO_FREE struct keyed *items = heap_new(struct keyed, count, err);
    if (!items)
        return false;
    size_t hashed = 0, named = count;
    for (size_t i = 0; i < count; i++) {
        const struct feedback_name *name = &f->names.data[names[count - 1 - i]];
        items[name->md5 ? hashed++ : --named] = (struct keyed){name->md5, &name->text};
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

static int compare_symbols(const void *a, const void *b)
{
    return bytes_compare(*(const whet_bytes *)a, *(const whet_bytes *)b);
}

bool symbols_contain(const whet_bytes *symbols, size_t count, whet_bytes symbol)
{
    return count && bsearch(&symbol, symbols, count, sizeof *symbols, compare_symbols);
}
