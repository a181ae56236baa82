/* SPDX-License-Identifier: MIT
 * A part is needed where one build has two functions that differ in it. Builds are never compared
 * with each other, since lines, folders, hashes and even parameters change between them; but a part
 * that one needs is given to all, so that their names agree. */
#include "profile/names/namesakes.h"

enum {
    SIDES = 2,
    BOTH_SIDES = 3, /* As bits. */
};

/* Functions whose names are alike so far. */
struct run {
    struct namesake **items;
    size_t count;
    const struct module_build *builds;
    struct arena *arena;
    whet_error *err;
};

typedef int namesake_order(const struct namesake *a, const struct namesake *b,
                           const struct module_build *builds);

struct sorting {
    namesake_order *order;
    const struct module_build *builds;
};

static int compare_items(const void *left, const void *right, void *context)
{
    const struct sorting *sorting = context;
    return sorting->order(*(const struct namesake *const *)left,
                          *(const struct namesake *const *)right, sorting->builds);
}

static void sort(struct run run, namesake_order *order)
{
    qsort_r((void *)run.items, run.count, sizeof *run.items, compare_items,
            &(struct sorting){.order = order, .builds = run.builds});
}

/* Takes the functions that equal the first off the front of a sorted run. */
static bool take_equal(struct run *rest, namesake_order *order, struct run *out)
{
    *out = *rest;
    out->count = 0;
    while (out->count < rest->count && !order(rest->items[0], rest->items[out->count], out->builds))
        out->count++;
    rest->items += out->count;
    rest->count -= out->count;
    return out->count > 0;
}

static int by_build(const struct namesake *a, const struct namesake *b,
                    const struct module_build *builds)
{
    (void)builds;
    return COMPARE(a->build, b->build);
}

static int by_module(const struct namesake *a, const struct namesake *b,
                     const struct module_build *builds)
{
    return COMPARE(builds[a->build].module, builds[b->build].module);
}

static int by_name(const struct namesake *a, const struct namesake *b,
                   const struct module_build *builds)
{
    (void)builds;
    int order = 0;
    for (enum name_part part = 0; !order && part < NAME_MODULE; part++)
        order = bytes_compare(a->name.parts[part], b->name.parts[part]);
    return order;
}

static int by_shown_arguments(const struct namesake *a, const struct namesake *b,
                              const struct module_build *builds)
{
    (void)builds;
    return bytes_compare(a->name.parts[NAME_ARGUMENTS], b->name.parts[NAME_ARGUMENTS]);
}

static int by_shown_file(const struct namesake *a, const struct namesake *b,
                         const struct module_build *builds)
{
    (void)builds;
    return bytes_compare(a->name.parts[NAME_FILE], b->name.parts[NAME_FILE]);
}

/* An input's files are those of lines, and so are not comparable with another input's. */
static int by_origin(const struct namesake *a, const struct namesake *b,
                     const struct module_build *builds)
{
    int order = by_build(a, b, builds);
    return order ? order
                 : COMPARE(a->flags & FUNCTION_IS_FROM_BINARY ? SIDES : a->side,
                           b->flags & FUNCTION_IS_FROM_BINARY ? SIDES : b->side);
}

static int by_origin_and_basename(const struct namesake *a, const struct namesake *b,
                                  const struct module_build *builds)
{
    int order = by_origin(a, b, builds);
    return order ? order : bytes_compare(bytes_basename(a->file), bytes_basename(b->file));
}

static int by_build_and_serial(const struct namesake *a, const struct namesake *b,
                               const struct module_build *builds)
{
    int order = by_build(a, b, builds);
    return order ? order : COMPARE(a->serial, b->serial);
}

static bool is_hashed(const struct namesake *n)
{
    return n->flags & FUNCTION_SERIAL_IS_HASH;
}

static bool is_spelled_out(struct run run, enum name_part part)
{
    for (size_t i = 0; i < run.count; i++)
        if (run.items[i]->name.parts[part].size)
            return true;
    return false;
}

static void clear(struct run run, enum name_part part)
{
    for (size_t i = 0; i < run.count; i++)
        run.items[i]->name.parts[part] = (whet_bytes){0};
}

static bool cannot_know(const struct namesake *n, enum name_part part)
{
    if (part == NAME_MODULE)
        return n->build == MODULE_UNKNOWN;
    return !(n->flags & FUNCTION_IS_FROM_BINARY) || is_hashed(n) ||
           (part == NAME_SERIAL && !n->serial);
}

/* A bare name that stands for any of the other profile's functions is compared with their sum. */
static void keep_to_what_both_know(struct run run, enum name_part part)
{
    size_t all[SIDES] = {0}, unknown[SIDES] = {0}, marked[SIDES] = {0};
    for (size_t i = 0; i < run.count; i++) {
        const struct namesake *n = run.items[i];
        all[n->side] += n->is_sampled;
        marked[n->side] += n->is_sampled && n->name.parts[part].size;
        unknown[n->side] += n->is_sampled && !n->name.parts[part].size && cannot_know(n, part);
    }
    for (unsigned side = 0; side < SIDES; side++)
        if (all[side] && unknown[side] == all[side] && all[!side] && marked[!side] == all[!side])
            clear(run, part);
}

/* A Rust function that is known only by its hash is another instance than any that DWARF names. */
static bool has_overloads(struct run build)
{
    whet_bytes seen = {0};
    bool has_other_instance = false;
    for (size_t i = 0; i < build.count; i++) {
        const struct namesake *n = build.items[i];
        has_other_instance |= is_hashed(n) && (n->flags & FUNCTION_IS_RUST);
        if (seen.size && n->arguments.size && !bytes_equal(seen, n->arguments))
            return true;
        seen = n->arguments.size ? n->arguments : seen;
    }
    return has_other_instance;
}

static void add_arguments(struct run run)
{
    bool is_needed = is_spelled_out(run, NAME_ARGUMENTS);
    sort(run, by_build);
    for (struct run rest = run, build; take_equal(&rest, by_build, &build);)
        is_needed |= has_overloads(build);
    for (size_t i = 0; is_needed && i < run.count; i++)
        if (!run.items[i]->name.parts[NAME_ARGUMENTS].size)
            run.items[i]->name.parts[NAME_ARGUMENTS] = run.items[i]->arguments;
    keep_to_what_both_know(run, NAME_ARGUMENTS);
}

static bool has_place(const struct namesake *n)
{
    return !(n->flags & FUNCTION_HAS_NO_PLACE) && !n->name.parts[NAME_FILE].size;
}

static bool all_have(struct run run, uint32_t flag)
{
    for (size_t i = 0; i < run.count; i++)
        if (!(run.items[i]->flags & flag))
            return false;
    return true;
}

static int by_basename_and_serial(const struct namesake *a, const struct namesake *b,
                                  const struct module_build *builds)
{
    int order = by_origin_and_basename(a, b, builds);
    return order ? order : COMPARE(a->serial, b->serial);
}

/* A file that has only copies of a function has those of the build's global one, unless several
 * files are alike in that. A mere part needs a function to be of, so it is the global's anyway. */
static void find_globals(struct run build)
{
    bool has_global = false;
    for (size_t i = 0; i < build.count; i++)
        has_global |= has_place(build.items[i]) && !build.items[i]->file.size;
    sort(build, by_basename_and_serial);
    size_t candidates = 0;
    for (struct run rest = build, file; take_equal(&rest, by_basename_and_serial, &file);)
        candidates += all_have(file, FUNCTION_MAY_BE_GLOBAL) && !all_have(file, FUNCTION_IS_PART);
    for (struct run file; has_global && take_equal(&build, by_origin_and_basename, &file);) {
        if (!all_have(file, FUNCTION_MAY_BE_GLOBAL) ||
            (candidates > 1 && !all_have(file, FUNCTION_IS_PART)))
            continue;
        for (size_t i = 0; i < file.count; i++) {
            file.items[i]->file = (whet_bytes){0};
            file.items[i]->serial = 0;
        }
    }
}

static int by_start_line(const struct namesake *a, const struct namesake *b,
                         const struct module_build *builds)
{
    (void)builds;
    return COMPARE(a->start_line, b->start_line);
}

/* How likely a file is to hold the definition of a function that uses #include: 0 if unlikely. */
static int rank_as_defining(whet_bytes file)
{
    return name_is_of_c_family(file) ? 2 : name_is_of_header(file);
}

/* pprof gives a function whose body includes other files an entry for each file. The entries share
 * a start line, and may come from different inputs. This gives them all one file. */
static void join_included_files(struct run build)
{
    if (build.items[0]->flags & FUNCTION_IS_FROM_BINARY)
        return;
    sort(build, by_start_line);
    for (struct run entries; take_equal(&build, by_start_line, &entries);) {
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

/* Leaves each file of one name only the folders that not all start with. True if any is left. */
static bool shorten_paths(struct run alike)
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

static void add_files(struct run run)
{
    bool is_given = is_spelled_out(run, NAME_FILE), is_needed = false;
    sort(run, by_origin_and_basename);
    for (struct run rest = run, build; take_equal(&rest, by_origin, &build);) {
        join_included_files(build);
        find_globals(build);
        sort(build, by_origin_and_basename);
        size_t files = 0;
        for (struct run file; take_equal(&build, by_origin_and_basename, &file);) {
            bool is_real = false;
            for (size_t i = 0; i < file.count; i++)
                is_real |= has_place(file.items[i]);
            is_needed |= shorten_paths(file);
            files += is_real;
        }
        is_needed |= files > 1;
    }
    for (size_t i = 0; i < run.count; i++) {
        struct namesake *n = run.items[i];
        /* Beside names that have their files, a bare one in text is the global function's. */
        bool gets_file =
            n->flags & FUNCTION_IS_FROM_BINARY ? is_needed || is_given : is_needed && !is_given;
        if ((gets_file || (n->flags & FUNCTION_LACKS_SCOPE)) && !n->name.parts[NAME_FILE].size)
            n->name.parts[NAME_FILE] = n->file;
    }
    keep_to_what_both_know(run, NAME_FILE);
}

/* How many different serials of one build are in order, and how many are hashes. */
struct serial_counts {
    size_t ordered, hashed;
};

static struct serial_counts count_serials(struct run build)
{
    struct serial_counts counts = {0};
    for (struct run same; take_equal(&build, by_build_and_serial, &same);) {
        counts.hashed += same.items[0]->serial && is_hashed(same.items[0]);
        counts.ordered += same.items[0]->serial && !is_hashed(same.items[0]);
    }
    return counts;
}

static bool number(struct run build, bool ordered, bool hashed)
{
    uint32_t rank = 0;
    for (struct run same; take_equal(&build, by_build_and_serial, &same);) {
        const struct namesake *first = same.items[0];
        if (!first->serial || !(is_hashed(first) ? hashed : ordered))
            continue;
        rank += !is_hashed(first);
        const char *text = is_hashed(first)
                               ? arena_format(build.arena, build.err, "%08x", first->serial)
                               : arena_format(build.arena, build.err, "%u", rank);
        if (!text)
            return false;
        for (size_t i = 0; i < same.count; i++)
            if (!same.items[i]->name.parts[NAME_SERIAL].size)
                same.items[i]->name.parts[NAME_SERIAL] = bytes_of(text);
    }
    return true;
}

static int by_shown_serial(const struct namesake *a, const struct namesake *b,
                           const struct module_build *builds)
{
    (void)builds;
    return bytes_compare(a->name.parts[NAME_SERIAL], b->name.parts[NAME_SERIAL]);
}

/* Whether both profiles have the function, and no serial of one is in the other. */
static bool share_no_serial(struct run run)
{
    unsigned all = 0;
    sort(run, by_shown_serial);
    for (struct run same; take_equal(&run, by_shown_serial, &same);) {
        unsigned sides = 0;
        for (size_t i = 0; i < same.count; i++)
            sides |= 1U << same.items[i]->side;
        if (sides == BOTH_SIDES)
            return false;
        all |= sides;
    }
    return all == BOTH_SIDES;
}

/* Ranks stand for the same functions in two profiles only if those have equally many. */
static bool add_serials(struct run run)
{
    bool is_given = is_spelled_out(run, NAME_SERIAL), ordered = is_given, hashed = is_given;
    size_t ranks[SIDES] = {0};
    sort(run, by_build_and_serial);
    for (struct run rest = run, build; take_equal(&rest, by_build, &build);) {
        struct serial_counts counts = count_serials(build);
        ordered |= counts.ordered > 1;
        hashed |= counts.hashed > 1;
        for (size_t i = 0; i < build.count; i++) {
            const struct namesake *n = build.items[i];
            size_t known = n->flags & FUNCTION_SERIAL_IS_RANK ? n->serial : counts.ordered;
            ranks[n->side] = MAX(ranks[n->side], known);
        }
    }
    ordered &= !ranks[0] || !ranks[1] || ranks[0] == ranks[1];
    for (struct run rest = run, build; take_equal(&rest, by_build, &build);)
        if (!number(build, ordered, hashed))
            return false;
    /* Within one build, a hash that differs is another function. Between two it says nothing. */
    bool is_one_build = run.items[0]->build == run.items[run.count - 1]->build &&
                        (run.items[0]->flags & FUNCTION_IS_FROM_BINARY);
    bool has_hashes = false;
    for (size_t i = 0; i < run.count; i++)
        has_hashes |= is_hashed(run.items[i]);
    if (has_hashes && !is_one_build && share_no_serial(run))
        clear(run, NAME_SERIAL);
    keep_to_what_both_know(run, NAME_SERIAL);
    return true;
}

static bool add_places(struct run module)
{
    add_files(module);
    sort(module, by_shown_file);
    for (struct run alike; take_equal(&module, by_shown_file, &alike);)
        if (!add_serials(alike))
            return false;
    return true;
}

/* Inline functions and templates come from one definition, whichever modules have their code. */
static bool is_shared(const struct namesake *n)
{
    whet_bytes stem = n->name.stem;
    if (n->name.is_plt || name_is_of_header(n->source) ||
        (stem.size && memchr(stem.data, '<', stem.size)))
        return true;
    /* Rust and Java inline across modules without headers. */
    return !n->is_called && !name_is_of_c_family(n->source);
}

/* Whether those that are not the system's are in different modules, and are different functions.
 * One that each profile has in a different module has moved, unless both profiles have both. */
static bool modules_clash(struct run run)
{
    uint32_t modules[SIDES] = {0};
    size_t own_definitions = 0;
    bool differ = false, files_differ = false;
    whet_bytes file = {0};
    for (struct run module; take_equal(&run, by_module, &module);) {
        const struct module_build *build = &run.builds[module.items[0]->build];
        bool has_own = false;
        for (size_t i = 0; build->module != MODULE_UNKNOWN && i < module.count; i++) {
            const struct namesake *n = module.items[i];
            if (!n->is_sampled || build->is_system)
                continue;
            has_own |= !is_shared(n);
            differ |= modules[n->side] && modules[n->side] != build->module;
            modules[n->side] = build->module;
            whet_bytes own =
                name_is_of_header(n->source) ? bytes_basename(n->source) : (whet_bytes){0};
            files_differ |= file.size && own.size && !bytes_equal(file, own);
            file = own.size ? own : file;
        }
        own_definitions += has_own;
    }
    differ |= modules[0] && modules[1] && modules[0] != modules[1] &&
              run.builds[modules[0]].sides == BOTH_SIDES &&
              run.builds[modules[1]].sides == BOTH_SIDES;
    return differ && (own_definitions + (file.size > 0) > 1 || files_differ);
}

/* As in two copies of a program, or a static library that several modules have linked. Two profiles
 * may be of builds in different folders. */
static bool have_one_source(struct run run)
{
    const struct namesake *first[SIDES] = {0};
    for (size_t i = 0; i < run.count; i++) {
        const struct namesake *n = run.items[i];
        if (!n->is_sampled || run.builds[n->build].is_system)
            continue;
        first[n->side] = first[n->side] ? first[n->side] : n;
        if (!n->start_line || !n->source.size || n->start_line != first[n->side]->start_line ||
            !bytes_equal(n->source, first[n->side]->source))
            return false;
    }
    return !first[0] || !first[1] ||
           bytes_equal(bytes_basename(first[0]->source), bytes_basename(first[1]->source));
}

/* Every program has these. With its module added, the root of a program's stacks would be renamed
 * whenever another program, such as a shell, happened to get a sample. A comparison names both of
 * its sides at once, and so can afford to tell them apart. */
static bool is_entry_of_one_profile(struct run run)
{
    whet_bytes stem = run.items[0]->name.stem;
    for (size_t i = 0; i < run.count; i++)
        if (run.items[i]->side != run.items[0]->side)
            return false;
    return bytes_is(stem, "main") || bytes_is(stem, "_start");
}

static void add_modules(struct run run)
{
    sort(run, by_module);
    bool is_needed = is_spelled_out(run, NAME_MODULE);
    bool clash = modules_clash(run) && !have_one_source(run) && !is_entry_of_one_profile(run);
    size_t called_in = 0;
    for (struct run rest = run, module; take_equal(&rest, by_module, &module);) {
        bool is_called = false;
        for (size_t i = 0; i < module.count; i++)
            is_called |= module.items[i]->is_called;
        called_in += is_called;
    }
    bool system_needs = is_needed || called_in > 1;
    for (size_t i = 0; i < run.count; i++)
        clash |= run.items[i]->name.parts[NAME_MODULE].size &&
                 !run.builds[run.items[i]->build].is_system;
    for (size_t i = 0; i < run.count; i++) {
        const struct module_build *build = &run.builds[run.items[i]->build];
        if (build->is_system ? system_needs : clash)
            run.items[i]->name.parts[NAME_MODULE] = build->label;
    }
    keep_to_what_both_know(run, NAME_MODULE);
}

bool namesakes_tell_apart(struct namesake **group, size_t count, const struct modules *modules,
                          struct arena *arena, whet_error *err)
{
    const struct run all = {
        .items = group, .count = count, .builds = modules->builds.data, .arena = arena, .err = err};
    add_arguments(all);
    sort(all, by_shown_arguments);
    for (struct run rest = all, alike; take_equal(&rest, by_shown_arguments, &alike);) {
        /* A function of no known module may be of any, so all are then judged together. */
        sort(alike, by_module);
        if (alike.items[0]->build == MODULE_UNKNOWN) {
            if (!add_places(alike))
                return false;
            continue;
        }
        for (struct run module; take_equal(&alike, by_module, &module);)
            if (!add_places(module))
                return false;
    }
    sort(all, by_name);
    for (struct run rest = all, alike; take_equal(&rest, by_name, &alike);)
        add_modules(alike);
    return true;
}
