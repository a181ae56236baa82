/* SPDX-License-Identifier: MIT
 * Hashes and sorts names, and maps the names of one profile to those of another. */
#include "feedback/names.h"

#include <endian.h>

#include "base/md5.h"
#include "base/output.h"
#include "base/scan.h"
#include "base/sort.h"
#include "feedback/body.h"

uint64_t name_md5(whet_bytes text)
{
    uint64_t first;
    memcpy(&first, md5_of(text).bytes, sizeof first);
    return le64toh(first);
}

uint64_t name_as_number(whet_bytes text)
{
    uint64_t value;
    return text_is_decimal(text, &value) && text.data[0] != '0' ? value : 0;
}

bool feedback_hash_names(struct feedback *f, whet_error *err)
{
    table_clear(&f->name_index);
    f->ordered_names = 0;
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
    return body_sort_all(f, err);
}

bool feedback_share_names(struct feedback *into, struct feedback *from, uint32_t **names,
                          whet_error *err)
{
    if (into->names.count && from->names.count &&
        feedback_is_hashed(into) != feedback_is_hashed(from) &&
        !feedback_hash_names(feedback_is_hashed(from) ? into : from, err))
        return false;
    if (!(*names = heap_new(uint32_t, from->names.count, err)))
        return false;
    for (size_t i = 0; i < from->names.count; i++) {
        struct feedback_name theirs = from->names.data[i];
        if (!(theirs.md5 ? feedback_intern_md5(into, theirs.md5, &(*names)[i], err)
                         : feedback_intern(into, theirs.text, &(*names)[i], err)))
            return false;
    }
    return true;
}

bool feedback_rename_frames(const struct feedback_function *function, const uint32_t *names,
                            feedback_frames *out, whet_error *err)
{
    out->count = 0;
    for (size_t i = 0; i < function->frame_count; i++) {
        struct feedback_frame frame = function->frames[i];
        frame.name = names[frame.name];
        if (!vec_push(out, err, frame))
            return false;
    }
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

/* Sorts eight bytes at a time, since mangled names share long prefixes. Names hold no NUL, so a key
 * that ends in one is the last of its name. */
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
