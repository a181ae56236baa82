/* SPDX-License-Identifier: MIT
 * The feedback model's names and top-level functions. */
#include "feedback/feedback.h"

#include "base/output.h"
#include "base/sort.h"
#include "feedback/names.h"

void feedback_free(struct feedback *f)
{
    vec_free(&f->symbols);
    vec_free(&f->functions);
    vec_free(&f->names);
    table_free(&f->name_index);
    table_free(&f->context_index);
    vec_free(&f->by_name);
    arena_free(&f->arena);
    *f = (struct feedback){0};
}

static bool find_name(const struct feedback *f, struct feedback_name key, uint32_t hash,
                      uint32_t *name)
{
    struct table_probe probe = table_find(&f->name_index, hash);
    while (table_next(&probe, name))
        if (f->names.data[*name].md5 == key.md5 && bytes_equal(feedback_name(f, *name), key.text))
            return true;
    return false;
}

static bool intern(struct feedback *f, struct feedback_name key, bool copy, uint32_t *name,
                   whet_error *err)
{
    uint32_t hash = hash_bytes(key.text);
    if (find_name(f, key, hash, name))
        return true;
    if (copy && !(key.text.data = (const uint8_t *)arena_string(&f->arena, key.text, err)))
        return false;
    if (!table_append(&f->name_index, hash, &f->names, name, err, key))
        return false;
    if (f->ordered_names == *name && (!*name || feedback_compare_names(f, *name - 1, *name) < 0))
        f->ordered_names++;
    return true;
}

bool feedback_intern(struct feedback *f, whet_bytes text, uint32_t *name, whet_error *err)
{
    return intern(f, (struct feedback_name){.text = text, .md5 = 0}, true, name, err);
}

bool feedback_intern_borrowed(struct feedback *f, whet_bytes text, uint32_t *name, whet_error *err)
{
    return intern(f, (struct feedback_name){.text = text, .md5 = 0}, false, name, err);
}

bool feedback_intern_md5(struct feedback *f, uint64_t md5, uint32_t *name, whet_error *err)
{
    struct decimal room;
    return intern(f, (struct feedback_name){.text = decimal_digits(&room, md5), .md5 = md5}, true,
                  name, err);
}

bool feedback_find_name(const struct feedback *f, whet_bytes text, uint32_t *name)
{
    struct decimal room;
    struct feedback_name key = {.text = text};
    if (feedback_is_hashed(f)) {
        key.md5 = name_or_number_md5(text);
        key.text = decimal_digits(&room, key.md5);
    }
    return find_name(f, key, hash_bytes(key.text), name);
}

int feedback_compare_names(const struct feedback *f, uint32_t a, uint32_t b)
{
    if (a == b || MAX(a, b) < f->ordered_names)
        return COMPARE(a, b);
    const struct feedback_name *x = &f->names.data[a], *y = &f->names.data[b];
    if (x->md5 && y->md5)
        return COMPARE(x->md5, y->md5);
    return x->md5 || y->md5 ? COMPARE(y->md5, x->md5) : bytes_compare(x->text, y->text);
}

/* Returns `function`, emptied if it had been removed, or for NULL a new one. */
static struct feedback_function *revive_or_add(struct feedback *f,
                                               struct feedback_function *function, uint32_t name,
                                               whet_error *err)
{
    if (!function) {
        function = arena_new(&f->arena, struct feedback_function, 1, err);
        if (!function || !vec_push(&f->functions, err, function))
            return NULL;
        function->body.name = name;
    } else if (function->removed) {
        function->body = (struct feedback_body){.name = name};
        function->removed = false;
    }
    return function;
}

struct feedback_function *feedback_function(struct feedback *f, uint32_t name, whet_error *err)
{
    if (name >= f->by_name.count && !vec_extend(&f->by_name, f->names.count, err))
        return NULL;
    return f->by_name.data[name] = revive_or_add(f, f->by_name.data[name], name, err);
}

struct feedback_function *feedback_find_function(const struct feedback *f, uint32_t name)
{
    struct feedback_function *function = name < f->by_name.count ? f->by_name.data[name] : NULL;
    return function && !function->removed ? function : NULL;
}

static uint32_t hash_context(const struct feedback_frame *frames, size_t count)
{
    uint32_t hash = hash_pair(frames[count - 1].name, count);
    for (size_t i = 0; i + 1 < count; i++)
        hash = hash_pair((uint64_t)hash << 32 | frames[i].name, frames[i].site);
    return hash;
}

static bool has_context(const struct feedback_function *function,
                        const struct feedback_frame *frames, size_t count)
{
    if (function->body.name != frames[count - 1].name || function->frame_count != count)
        return false;
    for (size_t i = 0; i + 1 < count; i++)
        if (function->frames[i].name != frames[i].name ||
            function->frames[i].site != frames[i].site)
            return false;
    return true;
}

static struct feedback_function *find_even_removed(const struct feedback *f,
                                                   const struct feedback_frame *frames,
                                                   size_t count, uint32_t hash)
{
    struct table_probe probe = table_find(&f->context_index, hash);
    for (uint32_t id; table_next(&probe, &id);)
        if (has_context(f->functions.data[id], frames, count))
            return f->functions.data[id];
    return NULL;
}

struct feedback_function *feedback_context(struct feedback *f, const struct feedback_frame *frames,
                                           size_t count, whet_error *err)
{
    uint32_t name = frames[count - 1].name, hash = hash_context(frames, count);
    struct feedback_function *function = find_even_removed(f, frames, count, hash);
    if (function)
        return revive_or_add(f, function, name, err);
    struct feedback_frame *copy = arena_new(&f->arena, struct feedback_frame, count, err);
    if (!copy || !(function = revive_or_add(f, NULL, name, err)))
        return NULL;
    function->frames = memcpy(copy, frames, count * sizeof *copy);
    function->frame_count = (uint32_t)count;
    copy[count - 1].site = 0;
    return table_add(&f->context_index, hash, f->functions.count - 1, err) ? function : NULL;
}

struct feedback_function *feedback_find_context(const struct feedback *f,
                                                const struct feedback_frame *frames, size_t count)
{
    struct feedback_function *function =
        find_even_removed(f, frames, count, hash_context(frames, count));
    return function && !function->removed ? function : NULL;
}

size_t feedback_count_functions(const struct feedback *f)
{
    size_t count = 0;
    for (size_t i = 0; i < f->functions.count; i++)
        count += !f->functions.data[i]->removed;
    return count;
}

int feedback_compare_functions(const struct feedback *f, const struct feedback_function *a,
                               const struct feedback_function *b)
{
    if (!a->frame_count && !b->frame_count)
        return feedback_compare_names(f, a->body.name, b->body.name);
    for (size_t i = 0; i < MIN(a->frame_count, b->frame_count); i++) {
        int order = feedback_compare_names(f, a->frames[i].name, b->frames[i].name);
        if (order || (order = COMPARE(a->frames[i].site, b->frames[i].site)))
            return order;
    }
    return COMPARE(a->frame_count, b->frame_count);
}

struct ranked {
    uint64_t rank;
    struct feedback_function *function;
};

static int compare_ranked(const void *a, const void *b, void *f)
{
    const struct ranked *x = a, *y = b;
    return feedback_compare_functions(f, x->function, y->function);
}

bool feedback_sorted(const struct feedback *f, enum feedback_order order, feedback_list *out,
                     whet_error *err)
{
    out->count = 0;
    AUTO_FREE struct ranked *items = heap_new(struct ranked, f->functions.count, err);
    if (!items || !vec_reserve(out, f->functions.count, err))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < f->functions.count; i++) {
        struct feedback_function *function = f->functions.data[i];
        if (!function->removed)
            items[count++] =
                (struct ranked){.rank = order == FEEDBACK_BY_TOTAL ? ~function->body.total : 0,
                                .function = function};
    }
    if (!sort_by_key(items, count, sizeof *items, err))
        return false;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && items[end].rank == items[start].rank)
            end++;
        qsort_r(items + start, end - start, sizeof *items, compare_ranked, (void *)f);
    }
    for (; out->count < count; out->count++)
        out->data[out->count] = items[out->count].function;
    return true;
}
