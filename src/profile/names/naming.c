/* SPDX-License-Identifier: MIT
 * Splits each function's name, groups the functions by short name, has namesakes_tell_apart()
 * choose their suffixes, and joins the names again. */
#include "profile/names/naming.h"

#include "base/scan.h"
#include "profile/frame.h"
#include "profile/names/namesakes.h"
#include "profile/names/ranges.h"
#include "symbolize/names/clones.h"
#include "symbolize/names/demangle.h"

enum {
    MAX_OVERLAPS = 16, /* A name that more functions share is no sign of a renamed binary. */
    RUST_HASH_DIGITS = 16,
};

/* A member of a group: a function in one mapping. */
struct member {
    struct namesake namesake;
    uint32_t function, mapping, build;
    uint32_t next;   /* The index of the group's next member, plus one; 0 for none. */
    whet_bytes mark; /* Such as "_[k]", which stays at the end of the name. */
    bool is_first;   /* The member starts its group. */
};

struct namer {
    struct profile *const *profiles;
    size_t profile_count;
    struct modules modules;
    VEC(struct member) members;
    VEC(struct namesake *) group;
    struct table by_short_name;
    struct strings packages; /* What precedes the first dot in any name, clone suffixes aside. */
    bool has_packages;
    struct arena arena;
    byte_buffer text;
};

/* Where a function is used. */
struct use {
    uint32_t mapping;  /* Plus one; 0 for an unused function. */
    uint32_t file;     /* The file of one of the function's frames. */
    uint32_t original; /* For a copy, the function that was copied. */
    bool is_sampled, is_called;
};

struct uses {
    struct use *of_functions;
    struct table copies; /* By original and mapping. */
};

static void uses_free(struct uses *uses)
{
    free(uses->of_functions);
    table_free(&uses->copies);
}

/* A function may need a different name in each mapping. So if another mapping already uses
 * `*function`, this changes `*function` to a copy for `mapping`. */
static struct use *note_use(struct profile *profile, struct uses *uses, uint32_t *function,
                            uint32_t mapping, whet_error *err)
{
    struct use *all = uses->of_functions;
    uint32_t original = *function;
    if (!all[original].mapping || all[original].mapping == mapping + 1) {
        all[original].mapping = mapping + 1;
        return &all[original];
    }
    uint32_t hash = hash_pair(original, mapping);
    for (struct table_probe p = table_find(&uses->copies, hash); table_next(&p, function);)
        if (all[*function].original == original && all[*function].mapping == mapping + 1)
            return &all[*function];
    struct profile_function copy = profile->functions.data[original];
    if (!table_append(&uses->copies, hash, &profile->functions, function, err, copy))
        return NULL;
    all[*function] = (struct use){.mapping = mapping + 1, .original = original};
    return &all[*function];
}

static bool find_uses(struct profile *profile, struct uses *uses, whet_error *err)
{
    size_t most = profile->functions.count + profile->frames.count + profile->unsampled.count;
    if (!(uses->of_functions = heap_new(struct use, most, err)))
        return false;
    for (size_t i = 0; i < profile->locations.count; i++) {
        struct profile_location location = profile->locations.data[i];
        for (uint32_t depth = 0; depth < location.frame_count; depth++) {
            struct profile_frame *frame = &profile->frames.data[location.first_frame + depth];
            struct use *use = note_use(profile, uses, &frame->function, location.mapping, err);
            if (!use)
                return false;
            use->file = use->file ? use->file : frame->file;
            use->is_sampled = true;
            use->is_called |= depth + 1 == location.frame_count;
        }
    }
    for (size_t i = 0; i < profile->unsampled.count; i++) {
        struct profile_unsampled *other = &profile->unsampled.data[i];
        if (!note_use(profile, uses, &other->function, other->mapping, err))
            return false;
    }
    return true;
}

static bool is_generated(const struct profile *profile, uint32_t mapping)
{
    const struct profile_mapping *m = &profile->mappings.data[mapping];
    return m->kind == PROFILE_JIT || m->kind == PROFILE_INTERPRETED ||
           bytes_is(profile_string(profile, m->path), PROFILE_JAVA_PATH);
}

/* "main.cold" is a part of main() in C, but a function of the package main in Go. The profile's
 * other names decide: only a package or a class has names such as "main.run". */
static bool is_package(struct namer *n, whet_bytes stem, bool *out, whet_error *err)
{
    for (size_t side = 0; !n->has_packages && side < n->profile_count; side++) {
        const struct profile *profile = n->profiles[side];
        for (size_t i = 0; i < profile->functions.count; i++) {
            whet_bytes name = profile_string(profile, profile->functions.data[i].name);
            whet_bytes rest = clone_name_read(frame_without_marks(name)).stem;
            uint32_t id;
            if (scan_past(&rest, ".") && rest.size && !text_is_digit(rest.data[0]) &&
                !strings_intern(&n->packages,
                                (whet_bytes){name.data, (size_t)(rest.data - 1 - name.data)}, &id,
                                err))
                return false;
        }
    }
    n->has_packages = true;
    *out = strings_find(&n->packages, stem) || memchr(stem.data, '/', stem.size) ||
           memchr(stem.data, '.', stem.size);
    return true;
}

static bool remove_clone_suffix(struct namer *n, struct profile_function *function,
                                whet_bytes system_name, whet_bytes *name, whet_error *err)
{
    struct clone_name clone = clone_name_read(*name);
    bool is_own_name = false;
    if (clone.is_doubtful && !is_package(n, clone.stem, &is_own_name, err))
        return false;
    if (is_own_name) {
        function->identity.flags &= ~(uint32_t)FUNCTION_IS_PART;
        return true;
    }
    if (clone.stem.size == name->size && system_name.data != name->data) {
        struct clone_name symbol = clone_name_read(system_name);
        clone.is_part = symbol.is_part && !symbol.is_doubtful;
    }
    function->identity.flags |= clone.is_part ? FUNCTION_IS_PART : 0;
    *name = clone.stem;
    return true;
}

/* Demanglers may leave a Rust symbol's hash, as "::h0123456789abcdef". */
static void cut_rust_hash(struct namesake *namesake)
{
    whet_bytes name = namesake->name.short_name;
    uint64_t hash;
    if (name.size <= RUST_HASH_DIGITS ||
        !text_is_hex(bytes_from(name, name.size - RUST_HASH_DIGITS), &hash))
        return;
    name.size -= RUST_HASH_DIGITS;
    if (!text_cut_suffix(&name, "::h"))
        return;
    namesake->name.short_name = name;
    namesake->serial = MAX((uint32_t)(hash >> 32), 1U);
    namesake->flags |= FUNCTION_SERIAL_IS_HASH;
}

static bool find_build(struct namer *n, struct member *m, whet_error *err)
{
    const struct profile *profile = n->profiles[m->namesake.side];
    const struct profile_mapping *mapping = &profile->mappings.data[m->mapping];
    struct module_build build = {.path = profile_string(profile, mapping->path),
                                 .build_id = build_id_bytes(&mapping->build_id),
                                 .sides = 1U << m->namesake.side,
                                 .is_merged = profile->inputs.count > 1};
    if (mapping->kind == PROFILE_KERNEL || bytes_ends_with(m->mark, "_[k]"))
        build.path = bytes_of("kernel");
    else if (mapping->kind == PROFILE_UNMAPPED)
        build.path = m->namesake.name.suffixes[SUFFIX_MODULE];
    else if (mapping->kind == PROFILE_JIT && language_of_module(build.path) == LANGUAGE_NATIVE)
        build.path = bytes_of(PROFILE_JIT_PATH);
    return modules_add(&n->modules, build, &m->build, err);
}

static bool join_group(struct namer *n, struct member m, whet_error *err)
{
    const struct name_text *name = &m.namesake.name;
    uint32_t hash = hash_bytes(name->short_name), id;
    for (struct table_probe p = table_find(&n->by_short_name, hash); table_next(&p, &id);) {
        struct member *first = &n->members.data[id];
        if (first->namesake.name.is_plt == name->is_plt &&
            bytes_equal(first->namesake.name.short_name, name->short_name)) {
            m.next = first->next;
            first->next = (uint32_t)n->members.count + 1;
            return vec_push(&n->members, err, m);
        }
    }
    m.is_first = true;
    return table_append(&n->by_short_name, hash, &n->members, &id, err, m);
}

static bool add_member(struct namer *n, unsigned side, uint32_t id, struct use use, whet_error *err)
{
    struct profile *profile = n->profiles[side];
    struct profile_function *function = &profile->functions.data[id];
    struct member m = {.function = id, .mapping = use.mapping - 1};
    whet_bytes whole = profile_string(profile, function->name), name = whole;
    if (bytes_starts_with(name, "[")) /* "[libc.so]" stands for code without a name. */
        return true;
    if (profile->mappings.data[m.mapping].kind == PROFILE_UNMAPPED)
        name = frame_without_marks(whole);
    m.mark = bytes_from(whole, name.size);
    if (!is_generated(profile, m.mapping) &&
        !remove_clone_suffix(n, function, profile_string(profile, function->system_name), &name,
                             err))
        return false;
    /* A bare name, as in folded stacks, has no identity that could give a suffix. */
    if (n->profile_count == 1 && m.mapping == 0 && name.size + m.mark.size == whole.size &&
        function->system_name == function->name && !function->identity.file &&
        !function->identity.arguments)
        return true;
    struct function_identity identity = function->identity;
    m.namesake = (struct namesake){
        .name = name_text_split(name),
        .arguments = profile_string(profile, identity.arguments),
        .file = profile_string(profile, identity.file),
        .source = profile_string(profile, use.file),
        .start_line = function->start_line,
        .serial = identity.serial,
        .flags = identity.flags,
        .side = (uint8_t)side,
        .is_sampled = use.is_sampled,
        .is_called = use.is_called,
    };
    if (m.mapping != 0 && m.namesake.name.suffixes[SUFFIX_MODULE].size)
        m.namesake.name = (struct name_text){.short_name = name};
    if (n->profile_count > 1)
        cut_rust_hash(&m.namesake);
    return find_build(n, &m, err) && join_group(n, m, err);
}

static bool add_profile(struct namer *n, unsigned side, whet_error *err)
{
    CLEANUP(uses_free) struct uses uses = {0};
    if (!find_uses(n->profiles[side], &uses, err))
        return false;
    for (uint32_t i = 0; i < n->profiles[side]->functions.count; i++)
        if (uses.of_functions[i].mapping && !add_member(n, side, i, uses.of_functions[i], err))
            return false;
    return true;
}

static struct member *next_member(const struct namer *n, const struct member *m)
{
    return m->next ? &n->members.data[m->next - 1] : NULL;
}

static bool note_overlaps(struct namer *n, const struct member *first, whet_error *err)
{
    size_t count = 0;
    for (const struct member *m = first; m; m = next_member(n, m))
        count++;
    for (const struct member *a = first; a && count <= MAX_OVERLAPS; a = next_member(n, a))
        for (const struct member *b = first; b; b = next_member(n, b))
            if (a->namesake.side < b->namesake.side &&
                !modules_note_overlap(&n->modules, a->build, b->build, err))
                return false;
    return true;
}

static bool tell_apart(struct namer *n, struct member *first, whet_error *err)
{
    n->group.count = 0;
    for (struct member *m = first; m; m = next_member(n, m))
        if (!vec_push(&n->group, err, &m->namesake))
            return false;
    return namesakes_tell_apart((struct group){.items = n->group.data, .count = n->group.count},
                                &n->arena, err);
}

static whet_bytes system_name_of(const struct namer *n, const struct member *m)
{
    const struct profile *profile = n->profiles[m->namesake.side];
    return profile_string(profile, profile->functions.data[m->function].system_name);
}

/* Takes the arguments or the Rust hash from the member's symbol. Demangling in full is slow, so
 * this is done only in a group with different symbols. */
static bool read_symbol(struct namer *n, struct member *m, whet_error *err)
{
    struct namesake *namesake = &m->namesake;
    whet_bytes symbol = clone_name_read(system_name_of(n, m)).stem, full;
    uint32_t hash = rust_symbol_hash(symbol);
    if (hash && !(namesake->flags & FUNCTION_IS_FROM_BINARY)) {
        if (!demangle(symbol, &n->text, &full, err))
            return false;
        if (!bytes_equal(full, namesake->name.short_name)) /* The name has its own types. */
            return true;
        namesake->serial = hash;
        namesake->flags |= FUNCTION_SERIAL_IS_HASH;
    }
    if (hash || namesake->arguments.size || !bytes_starts_with(symbol, "_Z"))
        return true;
    symbol.size = strcspn((const char *)symbol.data, ".@");
    if (!demangle_as((struct demangling){.style = DEMANGLE_SIGNATURE}, symbol, &n->text, &full,
                     err))
        return false;
    full = bytes_from(full, name_without_arguments(full).size);
    namesake->arguments.data = (const uint8_t *)arena_string(&n->arena, full, err);
    namesake->arguments.size = full.size;
    return namesake->arguments.data != NULL;
}

static bool intern_name(struct namer *n, const struct member *m, enum name_suffix end, uint32_t *id,
                        whet_error *err)
{
    n->text.count = 0;
    return name_text_join(&m->namesake.name, end, &n->text, err) &&
           buffer_append(&n->text, m->mark.data, m->mark.size, err) &&
           strings_intern(&n->profiles[m->namesake.side]->strings,
                          (whet_bytes){n->text.data, n->text.count}, id, err);
}

static bool rename_function(struct namer *n, const struct member *m, whet_error *err)
{
    struct profile *profile = n->profiles[m->namesake.side];
    struct profile_function *function = &profile->functions.data[m->function];
    const struct name_text *name = &m->namesake.name;
    size_t added = 0;
    for (enum name_suffix suffix = 0; suffix < SUFFIX_COUNT; suffix++)
        added += name->suffixes[suffix].size;
    if (!added &&
        name->short_name.size + m->mark.size == profile_string(profile, function->name).size)
        return true;
    /* Where the input has no mapping, the name is all that can show a module. */
    return intern_name(n, m, SUFFIX_ARGUMENTS, &function->short_name, err) &&
           intern_name(n, m, m->mapping ? SUFFIX_MODULE : SUFFIX_COUNT, &function->name, err) &&
           intern_name(n, m, SUFFIX_COUNT, &function->unique_name, err);
}

static bool look_alike(const struct namesake *a, const struct namesake *b)
{
    for (enum name_suffix suffix = 0; suffix < SUFFIX_COUNT; suffix++)
        if (!bytes_equal(a->name.suffixes[suffix], b->name.suffixes[suffix]))
            return false;
    return a->build->module == b->build->module && a->serial == b->serial &&
           bytes_equal(a->file, b->file) && bytes_equal(a->arguments, b->arguments) &&
           !((a->flags | b->flags) & FUNCTION_LACKS_SCOPE);
}

static bool name_group(struct namer *n, struct member *first, whet_error *err)
{
    bool is_sampled = false, needs_symbols = false, are_one = true;
    for (struct member *m = first; m; m = next_member(n, m)) {
        m->namesake.build = &n->modules.builds.data[m->build];
        is_sampled |= m->namesake.is_sampled;
        needs_symbols |= !bytes_equal(system_name_of(n, m), system_name_of(n, first));
        are_one &= look_alike(&m->namesake, &first->namesake);
    }
    if (!is_sampled)
        return true;
    for (struct member *m = first; m && needs_symbols; m = next_member(n, m))
        if (!read_symbol(n, m, err))
            return false;
    if ((needs_symbols || !are_one) && !tell_apart(n, first, err))
        return false;
    for (const struct member *m = first; m; m = next_member(n, m))
        if (m->namesake.is_sampled && !rename_function(n, m, err))
            return false;
    return true;
}

static void namer_free(struct namer *n)
{
    modules_free(&n->modules);
    vec_free(&n->members);
    vec_free(&n->group);
    table_free(&n->by_short_name);
    strings_free(&n->packages);
    arena_free(&n->arena);
    vec_free(&n->text);
}

bool profiles_name_functions(struct profile *const *profiles, size_t count, whet_error *err)
{
    CLEANUP(namer_free) struct namer n = {.profiles = profiles, .profile_count = count};
    for (unsigned side = 0; side < count; side++)
        if ((count > 1 && !ranges_join(profiles[side], profiles[!side], err)) ||
            !add_profile(&n, side, err))
            return false;
    if (!modules_match_by_name(&n.modules, err))
        return false;
    for (size_t i = 0; count > 1 && i < n.members.count; i++)
        if (n.members.data[i].is_first && !note_overlaps(&n, &n.members.data[i], err))
            return false;
    if (!modules_finish(&n.modules, err))
        return false;
    for (size_t i = 0; i < n.members.count; i++)
        if (n.members.data[i].is_first && !name_group(&n, &n.members.data[i], err))
            return false;
    return true;
}
