/* SPDX-License-Identifier: MIT
 * Up to release 15, GCC knows a function by its symbol up to the first dot. Later ones drop only
 * the suffixes of clones, and tell static functions apart by the base name of their file. */

#include <libiberty/demangle.h>

#include "base/scan.h"
#include "base/sort.h"
#include "feedback/gcc/gcc.h"

/* One copy of a source function in the binary: the original, a clone or a fragment. */
struct function_copy {
    uint64_t start;
    const struct code_function *function;
    whet_bytes name, file;
    uint32_t start_line;
    uint64_t heat;
};

struct namer {
    struct gcc_profile *profile;
    struct sites *sites;
    struct feedback_body **bodies;
    VEC(struct function_copy) copies;
    size_t left_out;
    whet_bytes first_left_out;
    whet_error *err;
};

/* The name without a final ".123". */
static whet_bytes without_number(whet_bytes name)
{
    size_t size = name.size;
    while (size && text_is_digit(name.data[size - 1]))
        size--;
    bool has_number = size && size < name.size && name.data[size - 1] == '.';
    return has_number ? (whet_bytes){name.data, size - 1} : name;
}

static bool drop_clone_suffix(whet_bytes *name)
{
    static const char *const suffixes[] = {".isra", ".constprop", ".lto_priv", ".part", ".cold"};
    whet_bytes stem = without_number(*name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (stem.size > strlen(suffixes[i]) && bytes_ends_with(stem, suffixes[i])) {
            name->size = stem.size - strlen(suffixes[i]);
            return true;
        }
    }
    return false;
}

whet_bytes gcc_original_name(unsigned release, whet_bytes name)
{
    if (release >= GCC_WITH_VERSION_3) {
        while (drop_clone_suffix(&name))
            continue;
        return name;
    }
    const uint8_t *dot = name.size ? memchr(name.data, '.', name.size) : NULL;
    return (whet_bytes){name.data, dot ? (size_t)(dot - name.data) : name.size};
}

static bool is_variant(const char *name, int constructor, int destructor)
{
    return (int)is_gnu_v3_mangled_ctor(name) == constructor ||
           (int)is_gnu_v3_mangled_dtor(name) == destructor;
}

/* The demangler tells which "C4" in a name is the variant (Itanium C++ ABI, section 5.1.4.3). */
whet_bytes gcc_base_variant_name(whet_bytes name, char copy[static DEMANGLE_MAX_INPUT + 1])
{
    if (!bytes_starts_with(name, "_Z") || name.size > DEMANGLE_MAX_INPUT)
        return name;
    memcpy(copy, name.data, name.size);
    copy[name.size] = '\0';
    bool is_unified = false;
    for (size_t i = 1; i < name.size; i++) {
        if (copy[i] != '4' || !strchr("CDI", copy[i - 1]))
            continue;
        if (!is_unified && !is_variant(copy, gnu_v3_unified_ctor, gnu_v3_unified_dtor))
            break;
        is_unified = true;
        copy[i] = '2';
        if (is_variant(copy, gnu_v3_base_object_ctor, gnu_v3_base_object_dtor))
            return bytes_of(copy);
        copy[i] = '4';
    }
    return name;
}

bool gcc_base_variant(struct feedback *f, uint32_t name, uint32_t *base, whet_error *err)
{
    char copy[DEMANGLE_MAX_INPUT + 1];
    whet_bytes text = gcc_base_variant_name(feedback_name(f, name), copy);
    *base = name;
    return text.data != (const uint8_t *)copy || feedback_intern(f, text, base, err);
}

const struct site_scope *gcc_own_scope(const struct sites *sites,
                                       const struct code_function *function)
{
    for (size_t i = 0; function->sites && i < function->count; i++)
        if (function->sites[i].scope)
            return sites_scope(sites, sites_outermost(sites, function->sites[i].scope));
    return NULL;
}

/* DWARF tells which of several aliases names the body. The name itself comes from the symbols,
 * since DWARF has no linkage name for a static function of C++. */
whet_bytes gcc_function_name(unsigned release, const struct sites *sites,
                             const struct code_function *function)
{
    const struct site_scope *scope = gcc_own_scope(sites, function);
    for (uint32_t symbol = function->symbol; scope && symbol;
         symbol = code_next_alias(sites->code, function, symbol)) {
        whet_bytes name = gcc_original_name(release, code_symbol_name(sites->code, symbol));
        if (bytes_equal(name, strings_get(&sites->names, scope->name)))
            return name;
    }
    return gcc_original_name(release, function->name);
}

static bool list_copies(struct namer *n, const struct executed *executed)
{
    const struct code *code = n->sites->code;
    for (size_t f = 0; f < code->functions.count; f++) {
        const struct code_function *function = code->functions.data[f];
        const struct site_scope *scope = gcc_own_scope(n->sites, function);
        if (!scope || !executed_has(executed, function))
            continue;
        struct function_copy copy = {.start = function->start,
                                     .function = function,
                                     .name =
                                         gcc_function_name(n->profile->release, n->sites, function),
                                     .start_line = scope->start_line};
        copy.heat = executed_total(executed, function);
        if (copy.name.size && !vec_push(&n->copies, n->err, copy))
            return false;
    }
    return true;
}

static bool find_files(struct namer *n)
{
    struct sites *sites = n->sites;
    struct function_copy *copies = n->copies.data;
    size_t count = n->copies.count;
    AUTO_FREE uint64_t *addresses = heap_new(uint64_t, count, n->err);
    AUTO_FREE struct source_frames *found = heap_new(struct source_frames, count, n->err);
    if (!addresses || !found || !sort_by_key(copies, count, sizeof *copies, n->err))
        return false;
    for (size_t i = 0; i < count; i++)
        addresses[i] = copies[i].start;
    struct dwarf_lookup *dwarf = sites_dwarf(sites, n->err);
    if (!dwarf ||
        !dwarf_lookup_addresses(dwarf, addresses, count, found, sites->pool, NULL, n->err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (found[i].count)
            copies[i].file = bytes_basename(found[i].frames[found[i].count - 1].file);
    return true;
}

enum likeness {
    DIFFERENT,
    SAME_NAME,
    SAME_TO_GCC,
    SAME_SOURCE,
};

static enum likeness likeness(const struct function_copy *a, const struct function_copy *b)
{
    if (!bytes_equal(a->name, b->name))
        return DIFFERENT;
    if (!bytes_equal(a->file, b->file))
        return SAME_NAME;
    return a->start_line == b->start_line ? SAME_SOURCE : SAME_TO_GCC;
}

static int compare_copies(const void *left, const void *right)
{
    const struct function_copy *a = left, *b = right;
    int order = bytes_compare(a->name, b->name);
    order = order ? order : bytes_compare(a->file, b->file);
    return order ? order : COMPARE(a->start_line, b->start_line);
}

/* How many of the sorted copies, from the first on, are at least as alike as `least`. */
static size_t run_length(const struct function_copy *copies, size_t count, enum likeness least)
{
    size_t length = 1;
    while (length < count && likeness(copies, &copies[length]) >= least)
        length++;
    return length;
}

/* Adds one function for copies that GCC cannot tell apart. If they come from several functions in
 * the source, only the hottest of those counts. */
static bool add_function(struct namer *n, whet_bytes text, const struct function_copy *copies,
                         size_t count)
{
    struct gcc_profile *profile = n->profile;
    size_t best = 0, best_length = 0;
    uint64_t best_heat = 0;
    for (size_t at = 0, length; at < count; at += length) {
        length = run_length(copies + at, count - at, SAME_SOURCE);
        uint64_t heat = 0;
        for (size_t i = at; i < at + length; i++)
            heat = saturating_add(heat, copies[i].heat);
        if (at && n->left_out++ == 0)
            n->first_left_out = copies->name;
        if (at == 0 || heat > best_heat) {
            best = at;
            best_length = length;
            best_heat = heat;
        }
    }
    uint32_t name;
    struct feedback_function *function;
    if (!feedback_intern(&profile->feedback, text, &name, n->err) ||
        !(function = feedback_function(&profile->feedback, name, n->err)) ||
        !vec_extend(&profile->file_of, (size_t)name + 1, n->err))
        return false;
    for (size_t i = best; i < best + best_length; i++)
        n->bodies[copies[i].function->number] = &function->body;
    return !copies->file.size ||
           strings_intern(&profile->files, copies->file, &profile->file_of.data[name], n->err);
}

/* The format gives a name only one file, so functions of one name from several files get suffixes,
 * which GCC drops again. */
static bool add_namesakes(struct namer *n, const struct function_copy *copies, size_t count)
{
    for (size_t at = 0, length, number = 0; at < count; at += length) {
        length = run_length(copies + at, count - at, SAME_TO_GCC);
        const char *unique = arena_format(&n->profile->feedback.arena, n->err, "%.*s.lto_priv.%zu",
                                          BYTES(copies->name), number++);
        if (!unique ||
            (copies[at].file.size && !add_function(n, bytes_of(unique), copies + at, length)))
            return false;
    }
    return true;
}

static bool add_all(struct namer *n)
{
    const struct function_copy *copies = n->copies.data;
    size_t count = n->copies.count;
    qsort(n->copies.data, count, sizeof *copies, compare_copies);
    for (size_t at = 0, length; at < count; at += length) {
        length = run_length(copies + at, count - at, SAME_NAME);
        bool is_alone = likeness(&copies[at], &copies[at + length - 1]) >= SAME_TO_GCC;
        if (!(is_alone ? add_function(n, copies[at].name, copies + at, length)
                       : add_namesakes(n, copies + at, length)))
            return false;
    }
    if (n->left_out)
        warning(n->sites->warnings,
                "GCC %u cannot tell apart functions that share a name, such as %.*s; the hottest "
                "of each name was kept, and %zu left out",
                n->profile->release, BYTES(n->first_left_out), n->left_out);
    return true;
}

bool gcc_add_functions(struct gcc_profile *profile, struct sites *sites,
                       const struct executed *executed, struct feedback_body **bodies,
                       whet_error *err)
{
    struct namer n = {.profile = profile, .sites = sites, .bodies = bodies, .err = err};
    bool ok = list_copies(&n, executed) &&
              (n.copies.count == 0 ||
               ((profile->release < GCC_WITH_VERSION_3 || find_files(&n)) && add_all(&n)));
    vec_free(&n.copies);
    return ok;
}
