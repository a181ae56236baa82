/* SPDX-License-Identifier: MIT
 * Tells namesakes apart by their source: by arguments, then by file, and then by a serial. */
#include "profile/names/namesakes.h"

/* A Rust function that is known only by its hash is a different instance from those in DWARF. */
static bool has_overloads(struct group build)
{
    whet_bytes seen = {0};
    bool has_other_instance = false;
    for (size_t i = 0; i < build.count; i++) {
        const struct namesake *n = build.items[i];
        has_other_instance |= namesake_has_hash(n) && (n->flags & FUNCTION_IS_RUST);
        if (seen.size && n->arguments.size && !bytes_equal(seen, n->arguments))
            return true;
        seen = n->arguments.size ? n->arguments : seen;
    }
    return has_other_instance;
}

void group_add_arguments(struct group group)
{
    bool is_needed = group_has_suffix(group, SUFFIX_ARGUMENTS);
    group_sort(group, BY_BUILD);
    for (struct group rest = group, build; group_take(&rest, BY_BUILD, &build);)
        is_needed |= has_overloads(build);
    for (size_t i = 0; is_needed && i < group.count; i++)
        if (!group.items[i]->name.suffixes[SUFFIX_ARGUMENTS].size)
            group.items[i]->name.suffixes[SUFFIX_ARGUMENTS] = group.items[i]->arguments;
    group_reconcile_sides(group, SUFFIX_ARGUMENTS);
}

/* Whether the function's file was looked for, and is not yet in its name. */
static bool has_place(const struct namesake *n)
{
    return !(n->flags & FUNCTION_HAS_NO_PLACE) && !n->name.suffixes[SUFFIX_FILE].size;
}

static bool all_have(struct group group, uint32_t flag)
{
    for (size_t i = 0; i < group.count; i++)
        if (!(group.items[i]->flags & flag))
            return false;
    return true;
}

/* Without DWARF, a clone such as f.isra.0 looks like a static function of its file. If the build
 * has a global f, a file with only clones is taken to hold the global's, and loses its file name,
 * unless several files are like that. A part such as f.cold always belongs to the global. */
static void find_globals(struct group build)
{
    bool has_global = false;
    for (size_t i = 0; i < build.count; i++)
        has_global |= has_place(build.items[i]) && !build.items[i]->file.size;
    group_sort(build, BY_BASENAME | BY_SERIAL);
    size_t candidates = 0;
    for (struct group rest = build, file; group_take(&rest, BY_BASENAME | BY_SERIAL, &file);)
        candidates += all_have(file, FUNCTION_MAY_BE_GLOBAL) && !all_have(file, FUNCTION_IS_PART);
    for (struct group file; has_global && group_take(&build, BY_BASENAME, &file);) {
        if (!all_have(file, FUNCTION_MAY_BE_GLOBAL) ||
            (candidates > 1 && !all_have(file, FUNCTION_IS_PART)))
            continue;
        for (size_t i = 0; i < file.count; i++) {
            file.items[i]->file = (whet_bytes){0};
            file.items[i]->serial = 0;
        }
    }
}

/* How likely a file is to define a function whose body has an #include: 0 if unlikely. */
static int rank_as_defining(whet_bytes file)
{
    return name_is_of_c_family(file) ? 2 : name_is_of_header(file);
}

/* pprof gives a function whose body includes other files an entry for each file. The entries share
 * a start line, and may come from different inputs. This gives them all one file. */
static void join_included_files(struct group build)
{
    if (build.items[0]->flags & FUNCTION_IS_FROM_BINARY)
        return;
    group_sort(build, BY_START_LINE);
    for (struct group entries; group_take(&build, BY_START_LINE, &entries);) {
        whet_bytes best = {0};
        for (size_t i = 0; entries.items[0]->start_line && i < entries.count; i++) {
            whet_bytes file = entries.items[i]->file;
            int order = COMPARE(rank_as_defining(file), rank_as_defining(best));
            if (order > 0 || (order == 0 && bytes_compare(file, best) < 0))
                best = file;
        }
        for (size_t i = 0; best.size && i < entries.count; i++)
            if (entries.items[i]->file.size)
                entries.items[i]->file = best;
    }
}

static bool has_folder(whet_bytes path)
{
    return bytes_basename(path).size < path.size;
}

/* Cuts the folders that all paths of one base name start with. True if a folder is left. */
static bool shorten_paths(struct group alike)
{
    whet_bytes common = {0};
    for (size_t i = 0; i < alike.count; i++) {
        whet_bytes path = alike.items[i]->file;
        if (!has_folder(path))
            continue;
        common = common.data ? common : path;
        size_t size = 0;
        for (size_t k = 0; k < MIN(common.size, path.size) && common.data[k] == path.data[k]; k++)
            size = path.data[k] == '/' ? k + 1 : size;
        common.size = size;
    }
    bool is_left = false;
    for (size_t i = 0; i < alike.count; i++) {
        whet_bytes *path = &alike.items[i]->file;
        *path = has_folder(*path) ? bytes_from(*path, common.size) : *path;
        is_left |= has_folder(*path);
    }
    return is_left;
}

static void add_files(struct group group)
{
    bool is_given = group_has_suffix(group, SUFFIX_FILE), is_needed = false;
    group_sort(group, BY_BUILD | BY_ORIGIN | BY_BASENAME);
    for (struct group rest = group, build; group_take(&rest, BY_BUILD | BY_ORIGIN, &build);) {
        join_included_files(build);
        find_globals(build);
        group_sort(build, BY_BASENAME);
        size_t files = 0;
        for (struct group file; group_take(&build, BY_BASENAME, &file);) {
            bool is_real = false;
            for (size_t i = 0; i < file.count; i++)
                is_real |= has_place(file.items[i]);
            is_needed |= shorten_paths(file);
            files += is_real;
        }
        is_needed |= files > 1;
    }
    for (size_t i = 0; i < group.count; i++) {
        struct namesake *n = group.items[i];
        /* In text where other names have files, a name without a file is the global function. */
        bool gets_file =
            n->flags & FUNCTION_IS_FROM_BINARY ? is_needed || is_given : is_needed && !is_given;
        if ((gets_file || (n->flags & FUNCTION_LACKS_SCOPE)) && !n->name.suffixes[SUFFIX_FILE].size)
            n->name.suffixes[SUFFIX_FILE] = n->file;
    }
    group_reconcile_sides(group, SUFFIX_FILE);
}

/* Counts the distinct serials of one build that are hashes, or else the others. */
static size_t count_serials(struct group build, bool hashes)
{
    size_t count = 0;
    for (struct group same; group_take(&build, BY_SERIAL, &same);)
        count += same.items[0]->serial && namesake_has_hash(same.items[0]) == hashes;
    return count;
}

/* A hash is shown as it is. Any other serial, such as a line, is shown as its rank: 1, 2, 3. */
static bool show_serials(struct group build, bool ordered, bool hashed, struct arena *arena,
                         whet_error *err)
{
    uint32_t rank = 0;
    for (struct group same; group_take(&build, BY_SERIAL, &same);) {
        const struct namesake *first = same.items[0];
        if (!first->serial || !(namesake_has_hash(first) ? hashed : ordered))
            continue;
        rank += !namesake_has_hash(first);
        const char *text = namesake_has_hash(first)
                               ? arena_format(arena, err, "%08x", first->serial)
                               : arena_format(arena, err, "%u", rank);
        if (!text)
            return false;
        for (size_t i = 0; i < same.count; i++)
            if (!same.items[i]->name.suffixes[SUFFIX_SERIAL].size)
                same.items[i]->name.suffixes[SUFFIX_SERIAL] = bytes_of(text);
    }
    return true;
}

/* Whether both profiles have the function, but never with the same serial. */
static bool share_no_serial(struct group group)
{
    unsigned all = 0;
    group_sort(group, BY_SHOWN_SERIAL);
    for (struct group same; group_take(&group, BY_SHOWN_SERIAL, &same);) {
        unsigned sides = 0;
        for (size_t i = 0; i < same.count; i++)
            sides |= 1U << same.items[i]->side;
        if (sides == BOTH_SIDES)
            return false;
        all |= sides;
    }
    return all == BOTH_SIDES;
}

static bool add_serials(struct group group, struct arena *arena, whet_error *err)
{
    bool is_given = group_has_suffix(group, SUFFIX_SERIAL), ordered = is_given, hashed = is_given;
    bool has_hashes = false;
    size_t ranks[2] = {0};
    group_sort(group, BY_BUILD | BY_SERIAL);
    for (struct group rest = group, build; group_take(&rest, BY_BUILD, &build);) {
        size_t count = count_serials(build, false);
        ordered |= count > 1;
        hashed |= count_serials(build, true) > 1;
        for (size_t i = 0; i < build.count; i++) {
            const struct namesake *n = build.items[i];
            size_t known = n->flags & FUNCTION_SERIAL_IS_RANK ? n->serial : count;
            ranks[n->side] = MAX(ranks[n->side], known);
            has_hashes |= namesake_has_hash(n);
        }
    }
    /* A rank means the same function in both profiles only if they have equally many ranks. */
    ordered &= !ranks[0] || !ranks[1] || ranks[0] == ranks[1];
    for (struct group rest = group, build; group_take(&rest, BY_BUILD, &build);)
        if (!show_serials(build, ordered, hashed, arena, err))
            return false;
    /* In one build, a different hash means another function. Between builds it means nothing. */
    bool is_one_build = group.items[0]->build == group.items[group.count - 1]->build &&
                        (group.items[0]->flags & FUNCTION_IS_FROM_BINARY);
    if (has_hashes && !is_one_build && share_no_serial(group))
        group_clear(group, SUFFIX_SERIAL);
    group_reconcile_sides(group, SUFFIX_SERIAL);
    return true;
}

bool group_add_files_and_serials(struct group module, struct arena *arena, whet_error *err)
{
    add_files(module);
    group_sort(module, BY_SHOWN_FILE);
    for (struct group alike; group_take(&module, BY_SHOWN_FILE, &alike);)
        if (!add_serials(alike, arena, err))
            return false;
    return true;
}
