/* SPDX-License-Identifier: MIT
 * A union-find over builds. The first build of a module is its root, and collects the `sides`. */
#include "profile/names/match_modules.h"

#include "base/scan.h"
#include "base/sort.h"

/* "libfoo" for "libfoo.so.1.2" and "libfoo-1.2.so", and "python" for "python3.11". */
static whet_bytes unversioned(whet_bytes path)
{
    whet_bytes name = bytes_basename(path), rest = name;
    if (!name.data)
        return name;
    text_cut_suffix(&name, " (deleted)");
    if (scan_past(&rest, ".so") && (rest.size == 0 || rest.data[0] == '.' || rest.data[0] == ' '))
        name.size = (size_t)(rest.data - name.data) - strlen(".so");
    /* Digits alone, as in "libfoo2", may well name another library. */
    size_t end = name.size;
    bool has_dot = false;
    for (; end > 1 && (text_is_digit(name.data[end - 1]) || name.data[end - 1] == '.'); end--)
        has_dot |= name.data[end - 1] == '.';
    if (has_dot)
        name.size = end - (end > 1 && name.data[end - 1] == '-');
    return name;
}

static bool is_system(whet_bytes path)
{
    whet_bytes name = bytes_basename(path);
    return bytes_is(name, "kernel") || bytes_starts_with(name, "[vdso") || bytes_is(name, "vdso") ||
           (bytes_is(unversioned(name), "ld") && !bytes_is(name, "ld")) ||
           bytes_starts_with(name, "ld-linux") || bytes_starts_with(name, "ld-musl");
}

bool modules_add(struct modules *modules, struct module_build build, uint32_t *id, whet_error *err)
{
    if (!vec_extend(&modules->builds, MODULE_UNKNOWN + 1, err))
        return false;
    *id = MODULE_UNKNOWN;
    if (build.path.size == 0)
        return true;
    uint32_t hash = hash_pair(hash_bytes(build.path), hash_bytes(build.build_id));
    for (struct table_probe p = table_find(&modules->index, hash); table_next(&p, id);) {
        struct module_build *known = &modules->builds.data[*id];
        if (bytes_equal(known->path, build.path) && bytes_equal(known->build_id, build.build_id)) {
            known->sides |= build.sides;
            return true;
        }
    }
    build.module = (uint32_t)modules->builds.count;
    build.is_system = is_system(build.path);
    return table_append(&modules->index, hash, &modules->builds, id, err, build);
}

static uint32_t module_of(struct modules *modules, uint32_t build)
{
    struct module_build *builds = modules->builds.data;
    while (builds[build].module != build)
        build = builds[build].module = builds[builds[build].module].module;
    return build;
}

static void join(struct modules *modules, uint32_t a, uint32_t b)
{
    a = module_of(modules, a);
    b = module_of(modules, b);
    modules->builds.data[MAX(a, b)].module = MIN(a, b);
    modules->builds.data[MIN(a, b)].sides |= modules->builds.data[MAX(a, b)].sides;
}

static unsigned sides_of(struct modules *modules, uint32_t build)
{
    return modules->builds.data[module_of(modules, build)].sides;
}

enum likeness {
    SAME_PATH,
    SAME_BUILD_ID,
    SAME_BASENAME,
    SAME_BUT_FOR_VERSION,
    LIKENESSES,
};

struct keyed_build {
    whet_bytes key, path;
    uint32_t build;
};

static int by_key_and_path(const void *left, const void *right)
{
    const struct keyed_build *a = left, *b = right;
    int order = bytes_compare(a->key, b->key);
    order = order ? order : bytes_compare(a->path, b->path);
    return order ? order : COMPARE(a->build, b->build);
}

static whet_bytes key_of(const struct module_build *build, enum likeness likeness)
{
    if (likeness == SAME_PATH)
        return build->path;
    if (likeness == SAME_BUILD_ID)
        return build->build_id;
    return likeness == SAME_BASENAME ? bytes_basename(build->path) : unversioned(build->path);
}

/* Two files that one recording ran are different modules, however alike their names. So builds are
 * paired across the two profiles, in the order of their paths. */
static void join_alike(struct modules *modules, const struct keyed_build *alike, size_t count,
                       enum likeness likeness)
{
    const struct module_build *builds = modules->builds.data;
    bool is_merged = false;
    for (size_t i = 0; i < count; i++)
        is_merged |= builds[alike[i].build].is_merged;
    for (size_t i = 1; (is_merged || likeness == SAME_PATH) && i < count; i++)
        join(modules, alike[0].build, alike[i].build);
    for (size_t first = 0, second = 0; first < count && second < count;) {
        if (sides_of(modules, alike[first].build) != 1)
            first++;
        else if (sides_of(modules, alike[second].build) != 2)
            second++;
        else
            join(modules, alike[first].build, alike[second].build);
    }
}

bool modules_match_by_name(struct modules *modules, whet_error *err)
{
    size_t count = modules->builds.count;
    AUTO_FREE struct keyed_build *order = heap_new(struct keyed_build, count, err);
    for (enum likeness likeness = 0; order && likeness < LIKENESSES; likeness++) {
        for (uint32_t i = 0; i < count; i++) {
            const struct module_build *build = &modules->builds.data[i];
            order[i] = (struct keyed_build){
                .key = key_of(build, likeness), .path = build->path, .build = i};
        }
        qsort(order, count, sizeof *order, by_key_and_path);
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && bytes_equal(order[end].key, order[first].key))
                end++;
            if (order[first].key.size)
                join_alike(modules, order + first, end - first, likeness);
        }
    }
    return order != NULL;
}

bool modules_note_overlap(struct modules *modules, uint32_t first, uint32_t second, whet_error *err)
{
    const struct module_build *builds = modules->builds.data;
    uint64_t pair = (uint64_t)module_of(modules, first) << 32 | module_of(modules, second);
    return sides_of(modules, first) != 1 || sides_of(modules, second) != 2 ||
           builds[first].is_system != builds[second].is_system ||
           vec_push(&modules->overlaps, err, pair);
}

static bool match_renamed(struct modules *modules, whet_error *err)
{
    struct tally {
        uint64_t rank, pair; /* The rank falls with each overlap, so the most sort first. */
    };
    uint64_t *overlaps = modules->overlaps.data;
    size_t count = 0;
    AUTO_FREE struct tally *tallies = heap_new(struct tally, modules->overlaps.count, err);
    if (!tallies || !sort_by_key(overlaps, modules->overlaps.count, sizeof *overlaps, err))
        return false;
    for (size_t i = 0; i < modules->overlaps.count; i++) {
        if (i == 0 || overlaps[i] != overlaps[i - 1])
            tallies[count++] = (struct tally){.rank = UINT64_MAX, .pair = overlaps[i]};
        tallies[count - 1].rank--;
    }
    if (!sort_by_key(tallies, count, sizeof *tallies, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t first = (uint32_t)(tallies[i].pair >> 32), second = (uint32_t)tallies[i].pair;
        if (sides_of(modules, first) != BOTH_SIDES && sides_of(modules, second) != BOTH_SIDES)
            join(modules, first, second);
    }
    return true;
}

/* The file name without what follows ".so", and without the brackets of "[vdso]". */
static whet_bytes short_label(whet_bytes path)
{
    whet_bytes name = bytes_basename(path), rest = name;
    if (scan_past(&rest, ".so."))
        name.size -= rest.size + 1;
    if (name.size > 2 && bytes_ends_with(name, "]") && scan_text(&name, "["))
        name.size--;
    return name;
}

/* Modules of one name are labelled by path, without the folders that all their paths start with. */
static void label_alike(struct modules *modules, const struct keyed_build *alike, size_t count)
{
    whet_bytes first = alike[0].path, last = alike[count - 1].path;
    size_t common = 0;
    for (size_t i = 0; i < MIN(first.size, last.size) && first.data[i] == last.data[i]; i++)
        common = first.data[i] == '/' ? i + 1 : common;
    for (size_t i = 0; i < count; i++)
        modules->builds.data[alike[i].build].label =
            count == 1 ? alike[i].key : bytes_from(alike[i].path, common);
}

bool modules_finish(struct modules *modules, whet_error *err)
{
    struct module_build *builds = modules->builds.data;
    AUTO_FREE struct keyed_build *order = heap_new(struct keyed_build, modules->builds.count, err);
    if (!order || !match_renamed(modules, err))
        return false;
    size_t count = 0;
    for (uint32_t i = 0; i < modules->builds.count; i++)
        if (module_of(modules, i) == i)
            order[count++] = (struct keyed_build){
                .key = short_label(builds[i].path), .path = builds[i].path, .build = i};
    qsort(order, count, sizeof *order, by_key_and_path);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && bytes_equal(order[end].key, order[first].key))
            end++;
        label_alike(modules, order + first, end - first);
    }
    for (uint32_t i = 0; i < modules->builds.count; i++) {
        builds[i].module = module_of(modules, i);
        builds[i].label = builds[builds[i].module].label;
        builds[i].sides = builds[builds[i].module].sides;
    }
    return true;
}

void modules_free(struct modules *modules)
{
    vec_free(&modules->builds);
    vec_free(&modules->overlaps);
    table_free(&modules->index);
}
