/* SPDX-License-Identifier: MIT
 * Sorts a group of namesakes into smaller groups, and tries one kind of suffix after another. */
#include "profile/names/namesakes.h"

static unsigned origin_of(const struct namesake *n)
{
    return n->flags & FUNCTION_IS_FROM_BINARY ? 2 : n->side;
}

/* For qsort_r(), with a pointer to the keys. */
static int compare(const void *left, const void *right, void *context)
{
    const struct namesake *a = *(const struct namesake *const *)left;
    const struct namesake *b = *(const struct namesake *const *)right;
    unsigned keys = *(const unsigned *)context;
    int order = keys & BY_MODULE ? COMPARE(a->build->module, b->build->module) : 0;
    if (!order && keys & BY_BUILD)
        order = COMPARE(a->build, b->build);
    if (!order && keys & BY_ORIGIN)
        order = COMPARE(origin_of(a), origin_of(b));
    if (!order && keys & BY_BASENAME)
        order = bytes_compare(bytes_basename(a->file), bytes_basename(b->file));
    if (!order && keys & BY_SERIAL)
        order = COMPARE(a->serial, b->serial);
    if (!order && keys & BY_START_LINE)
        order = COMPARE(a->start_line, b->start_line);
    for (enum name_suffix suffix = 0; !order && suffix < SUFFIX_MODULE; suffix++)
        if (keys & (unsigned)BY_SHOWN_ARGUMENTS << suffix)
            order = bytes_compare(a->name.suffixes[suffix], b->name.suffixes[suffix]);
    return order;
}

void group_sort(struct group group, unsigned keys)
{
    qsort_r((void *)group.items, group.count, sizeof *group.items, compare, &keys);
}

bool group_take(struct group *rest, unsigned keys, struct group *out)
{
    *out = *rest;
    out->count = rest->count > 0;
    while (out->count < rest->count &&
           !compare((void *)rest->items, (void *)&rest->items[out->count], &keys))
        out->count++;
    rest->items += out->count;
    rest->count -= out->count;
    return out->count > 0;
}

bool group_has_suffix(struct group group, enum name_suffix suffix)
{
    for (size_t i = 0; i < group.count; i++)
        if (group.items[i]->name.suffixes[suffix].size)
            return true;
    return false;
}

void group_clear(struct group group, enum name_suffix suffix)
{
    for (size_t i = 0; i < group.count; i++)
        group.items[i]->name.suffixes[suffix] = (whet_bytes){0};
}

static bool cannot_know(const struct namesake *n, enum name_suffix suffix)
{
    if (suffix == SUFFIX_MODULE)
        return n->build->module == MODULE_UNKNOWN;
    return !(n->flags & FUNCTION_IS_FROM_BINARY) || namesake_has_hash(n) ||
           (suffix == SUFFIX_SERIAL && !n->serial);
}

void group_reconcile_sides(struct group group, enum name_suffix suffix)
{
    size_t all[2] = {0}, unknown[2] = {0}, marked[2] = {0};
    for (size_t i = 0; i < group.count; i++) {
        const struct namesake *n = group.items[i];
        all[n->side] += n->is_sampled;
        marked[n->side] += n->is_sampled && n->name.suffixes[suffix].size;
        unknown[n->side] +=
            n->is_sampled && !n->name.suffixes[suffix].size && cannot_know(n, suffix);
    }
    for (unsigned side = 0; side < 2; side++)
        if (all[side] && unknown[side] == all[side] && all[!side] && marked[!side] == all[!side])
            group_clear(group, suffix);
}

bool namesakes_tell_apart(struct group all, struct arena *arena, whet_error *err)
{
    group_add_arguments(all);
    group_sort(all, BY_SHOWN_ARGUMENTS);
    for (struct group rest = all, alike; group_take(&rest, BY_SHOWN_ARGUMENTS, &alike);) {
        /* A function of no known module may belong to any, so all modules are then one group. */
        group_sort(alike, BY_MODULE);
        unsigned keys = alike.items[0]->build->module == MODULE_UNKNOWN ? 0 : BY_MODULE;
        for (struct group module; group_take(&alike, keys, &module);)
            if (!group_add_files_and_serials(module, arena, err))
                return false;
    }
    const unsigned by_suffixes = BY_SHOWN_ARGUMENTS | BY_SHOWN_FILE | BY_SHOWN_SERIAL;
    group_sort(all, by_suffixes);
    for (struct group alike; group_take(&all, by_suffixes, &alike);)
        group_add_modules(alike);
    return true;
}
