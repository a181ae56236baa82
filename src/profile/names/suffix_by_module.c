/* SPDX-License-Identifier: MIT
 * Tells namesakes apart by module. If libzip.so and libpng.so each define their own work(), the
 * names are "work@libzip.so" and "work@libpng.so". If both only contain code from one header or
 * static library, that is one function, and gets no suffix. */
#include "profile/names/namesakes.h"

/* Inline functions and templates come from one definition, whichever modules have their code. */
static bool is_shared(const struct namesake *n)
{
    whet_bytes name = n->name.short_name;
    if (n->name.is_plt || name_is_of_header(n->source) ||
        (name.size && memchr(name.data, '<', name.size)))
        return true;
    /* Rust and Java inline across modules without headers. */
    return !n->is_called && !name_is_of_c_family(n->source);
}

/* Whether the group has different functions in different modules, the system's modules aside. A
 * function that each profile has in a different module has only moved, unless both profiles have
 * both modules. */
static bool modules_clash(struct group group)
{
    const struct module_build *builds[2] = {0}; /* The latest of each side. */
    size_t own_definitions = 0;
    bool differ = false, files_differ = false;
    whet_bytes file = {0};
    for (struct group module; group_take(&group, BY_MODULE, &module);) {
        const struct module_build *build = module.items[0]->build;
        bool has_own = false;
        for (size_t i = 0; build->module != MODULE_UNKNOWN && i < module.count; i++) {
            const struct namesake *n = module.items[i];
            if (!n->is_sampled || build->is_system)
                continue;
            has_own |= !is_shared(n);
            differ |= builds[n->side] && builds[n->side] != build;
            builds[n->side] = build;
            whet_bytes own =
                name_is_of_header(n->source) ? bytes_basename(n->source) : (whet_bytes){0};
            files_differ |= file.size && own.size && !bytes_equal(file, own);
            file = own.size ? own : file;
        }
        own_definitions += has_own;
    }
    differ |= builds[0] && builds[1] && builds[0] != builds[1] && builds[0]->sides == BOTH_SIDES &&
              builds[1]->sides == BOTH_SIDES;
    return differ && (own_definitions + (file.size > 0) > 1 || files_differ);
}

/* Whether all have one file and start line, as in two copies of a program or in a static library
 * that several modules link. The two profiles' builds may have been made in different folders. */
static bool have_one_source(struct group group)
{
    const struct namesake *first[2] = {0};
    for (size_t i = 0; i < group.count; i++) {
        const struct namesake *n = group.items[i];
        if (!n->is_sampled || n->build->is_system)
            continue;
        first[n->side] = first[n->side] ? first[n->side] : n;
        if (!n->start_line || !n->source.size || n->start_line != first[n->side]->start_line ||
            !bytes_equal(n->source, first[n->side]->source))
            return false;
    }
    return !first[0] || !first[1] ||
           bytes_equal(bytes_basename(first[0]->source), bytes_basename(first[1]->source));
}

/* Every program has main and _start. If they got suffixes, the root of a program's stacks would be
 * renamed whenever another program, such as a shell, happened to get a sample. A comparison names
 * both sides at once, so it can afford to tell them apart. */
static bool is_entry_of_one_profile(struct group group)
{
    whet_bytes name = group.items[0]->name.short_name;
    for (size_t i = 0; i < group.count; i++)
        if (group.items[i]->side != group.items[0]->side)
            return false;
    return bytes_is(name, "main") || bytes_is(name, "_start");
}

void group_add_modules(struct group group)
{
    group_sort(group, BY_MODULE);
    bool clash = modules_clash(group) && !have_one_source(group) && !is_entry_of_one_profile(group);
    size_t called_in = 0;
    for (struct group rest = group, module; group_take(&rest, BY_MODULE, &module);) {
        bool is_called = false;
        for (size_t i = 0; i < module.count; i++) {
            const struct namesake *n = module.items[i];
            is_called |= n->is_called;
            clash |= n->name.suffixes[SUFFIX_MODULE].size && !n->build->is_system;
        }
        called_in += is_called;
    }
    bool system_needs = called_in > 1 || group_has_suffix(group, SUFFIX_MODULE);
    for (size_t i = 0; i < group.count; i++) {
        struct namesake *n = group.items[i];
        if (n->build->is_system ? system_needs : clash)
            n->name.suffixes[SUFFIX_MODULE] = n->build->label;
    }
    group_reconcile_sides(group, SUFFIX_MODULE);
}
