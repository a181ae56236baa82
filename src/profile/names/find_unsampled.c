/* SPDX-License-Identifier: MIT
 * Finds the functions without samples that may share a name with a sampled function: in one pass
 * over the symbols, and among the functions that the sampled units have inlined. If only
 * encode(int) was sampled, finding encode(char) is what keeps "(int)" in its name. */
#include "base/sort.h"
#include "profile/names/name_text.h"
#include "profile/names/source_function.h"
#include "symbolize/names/clones.h"
#include "symbolize/names/name_key.h"

enum {
    /* Limits for each name. A static inline function may have a copy in every unit. */
    MAX_STATICS_LOOKED_UP = 4,
    MAX_STATICS = 256,
    MAX_RUST_INSTANCES = 2,
    ROUGH_KEYS = 1 << 17,
};

/* Counts the symbols that have the symbol_name_key() of a sampled function. */
struct family {
    uint32_t statics, looked_up, instances;
    uint64_t header_size; /* The code size of a sampled function that a header defines, or 0. */
};

/* An inlined function, and the address of its out-of-line copy, which has the only symbol. */
struct copy {
    uint64_t address;
    uint32_t function;
};

struct search {
    struct identifier *it;
    VEC(struct family) families;
    struct table family_index, symbol_index;
    uint8_t rough_keys[ROUGH_KEYS / 8]; /* A filter: a bit for each family's symbol_rough_key(). */
    VEC(struct copy) copies;
    VEC(struct symbol) namesakes;
    VEC(uint64_t) statics; /* Addresses of namesakes that DWARF is to be asked about. */
};

static struct family *find_family(const struct search *s, uint32_t key)
{
    uint32_t id;
    struct table_probe probe = table_find(&s->family_index, key);
    return table_next(&probe, &id) ? &s->families.data[id] : NULL;
}

static struct family *family_of(const struct search *s, whet_bytes symbol)
{
    uint32_t bit = symbol_rough_key(symbol) % ROUGH_KEYS;
    return s->rough_keys[bit / 8] >> bit % 8 & 1 ? find_family(s, symbol_name_key(symbol)) : NULL;
}

static bool add_to_family(struct search *s, const struct source_function *f, whet_error *err)
{
    uint32_t key = symbol_name_key(f->name), bit = symbol_rough_key(f->name) % ROUGH_KEYS, id;
    s->rough_keys[bit / 8] |= (uint8_t)(1U << bit % 8);
    if (!find_family(s, key) &&
        !table_append(&s->family_index, key, &s->families, &id, err, (struct family){0}))
        return false;
    struct family *family = find_family(s, key);
    if (family && f->symbol.kind == SYMBOL_SIZED && f->frame->definition &&
        name_is_of_header(f->frame->definition->file))
        family->header_size = f->symbol.end - f->symbol.start;
    return true;
}

static bool is_sampled_symbol(const struct search *s, uint64_t start)
{
    struct table_probe probe = table_find(&s->symbol_index, hash_pair(start, 0));
    for (uint32_t id; table_next(&probe, &id);)
        if (s->it->functions.data[id].symbol.start == start)
            return true;
    return false;
}

static bool plan_search(struct search *s, whet_error *err)
{
    for (uint32_t i = 0; i < s->it->functions.count; i++) {
        const struct source_function *f = &s->it->functions.data[i];
        const struct dwarf_definition *definition = f->frame->definition;
        if (!add_to_family(s, f, err))
            return false;
        if (f->symbol.kind != SYMBOL_NONE) {
            if (!table_add(&s->symbol_index, hash_pair(f->symbol.start, 0), i, err))
                return false;
        } else if (definition && definition->copy_address && !is_mangled(f->name) &&
                   !vec_push(&s->copies, err,
                             (struct copy){.address = definition->copy_address, .function = i})) {
            return false;
        }
    }
    return sort_by_key(s->copies.data, s->copies.count, sizeof(struct copy), err);
}

/* An inlined function takes the name of its copy's symbol, unless the linker has folded an
 * identical function onto the copy, and the symbol is that function's. */
static bool name_by_copy(struct search *s, const struct symbol *symbol, whet_error *err)
{
    size_t i =
        sort_count_below(s->copies.data, s->copies.count, sizeof(struct copy), symbol->start);
    for (; i < s->copies.count && s->copies.data[i].address == symbol->start; i++) {
        struct source_function *f = &s->it->functions.data[s->copies.data[i].function];
        whet_bytes name = clone_name_read(bytes_until_nul(symbol->name)).stem, readable;
        whet_bytes word = f->frame->name;
        const uint8_t *end = word.size ? memchr(word.data, '<', word.size) : NULL;
        word.size = end ? (size_t)(end - word.data) : word.size;
        if (!demangle(name, &s->it->scratch, &readable, err))
            return false;
        if (is_mangled(name) && word.size &&
            (word.data[0] == '{' || memmem(readable.data, readable.size, word.data, word.size)))
            f->name = name;
    }
    return true;
}

static bool see_symbol(struct search *s, struct family *family, struct symbol symbol,
                       whet_error *err)
{
    if (is_sampled_symbol(s, symbol.start))
        return true;
    symbol.name = bytes_until_nul(symbol.name);
    struct clone_name clone = clone_name_read(symbol.name);
    if (clone.is_part || bytes_starts_with(symbol.name, "_R"))
        return true;
    if (rust_symbol_hash(clone.stem))
        return family->instances++ >= MAX_RUST_INSTANCES || vec_push(&s->namesakes, err, symbol);
    if (!identifier_is_static(&symbol))
        return vec_push(&s->namesakes, err, symbol);
    if (!s->it->has_definitions)
        return family->statics++ >= MAX_STATICS || vec_push(&s->namesakes, err, symbol);
    /* Code of the same size is another unit's copy of the header's function, and so no namesake. */
    return symbol.end - symbol.start == family->header_size ||
           family->looked_up++ >= MAX_STATICS_LOOKED_UP || vec_push(&s->statics, err, symbol.start);
}

static bool search_symbols(struct search *s, whet_error *err)
{
    const struct symbol_table *table = symbolizer_symbols(s->it->symbolizer);
    for (size_t i = 0, count = symbol_table_count(table); i < count; i++) {
        whet_bytes name = symbol_table_function_name(table, i);
        struct family *family = name.size ? family_of(s, name) : NULL;
        struct symbol symbol;
        if (!(family || (name.size && s->copies.count)) || !symbol_table_get(table, i, &symbol))
            continue;
        if (!name_by_copy(s, &symbol, err) || (family && !see_symbol(s, family, symbol, err)))
            return false;
    }
    return true;
}

static bool add_inlined_namesake(struct search *s, const struct dwarf_inlined_function *other,
                                 whet_error *err)
{
    struct profile_function function = {.identity.flags =
                                            FUNCTION_IS_FROM_BINARY | FUNCTION_HAS_NO_PLACE};
    if (other->scoped_name.size)
        return strings_intern(&s->it->out->strings, other->scoped_name, &function.name, err) &&
               strings_intern(&s->it->out->strings, other->parameters, &function.identity.arguments,
                              err) &&
               vec_push(&s->it->out->functions, err, function);
    whet_bytes name = other->linkage_name;
    struct family *family = bytes_starts_with(name, "_Z") ? family_of(s, name) : NULL;
    if (!family || strings_find(&s->it->out->strings, name))
        return true;
    function.identity.serial = rust_symbol_hash(name);
    if (function.identity.serial && family->instances++ >= MAX_RUST_INSTANCES)
        return true;
    function.identity.flags |=
        function.identity.serial ? FUNCTION_SERIAL_IS_HASH | FUNCTION_IS_RUST : 0;
    return identifier_set_names(s->it, name, &function, err) &&
           vec_push(&s->it->out->functions, err, function);
}

static bool add_inlined_namesakes(struct search *s, whet_error *err)
{
    size_t count = s->it->functions.count;
    AUTO_FREE uint64_t *units = heap_new(uint64_t, count, err);
    for (size_t i = 0; units && i < count; i++)
        units[i] = (uintptr_t)unit_of(&s->it->functions.data[i]);
    AUTO_FREE bool *is_done = heap_new(bool, count, err);
    if (!units || !is_done || !sort_by_key(units, count, sizeof *units, err))
        return false;
    /* Units go in the order of the functions: no result may depend on a pointer's value. */
    for (size_t i = 0; i < count; i++) {
        const struct dwarf_inlined_functions *unit = unit_of(&s->it->functions.data[i]);
        bool *done = &is_done[sort_count_below(units, count, sizeof *units, (uintptr_t)unit)];
        for (size_t k = 0; unit && !*done && k < unit->count; k++)
            if (!add_inlined_namesake(s, &unit->items[k], err))
                return false;
        *done = true;
    }
    return true;
}

static bool add_symbol_namesakes(struct search *s, whet_error *err)
{
    for (size_t i = 0; i < s->namesakes.count; i++) {
        const struct answer answer = {.symbol = s->namesakes.data[i]};
        struct source_function f = source_function_at(&answer, 0);
        f.name = f.symbol.name;
        bool is_known = is_mangled(f.name) && !identifier_is_static(&f.symbol) &&
                        strings_find(&s->it->out->strings, clone_name_read(f.name).stem);
        if (!is_known && !identifier_add_function(s->it, &f, err))
            return false;
    }
    size_t count = s->statics.count;
    AUTO_FREE struct answer *answers = heap_new(struct answer, count, err);
    if (!answers ||
        (count && !symbolizer_lookup(s->it->symbolizer, s->statics.data, count, answers, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t outermost = MAX(answers[i].source.count, (size_t)1) - 1;
        struct source_function f = source_function_at(&answers[i], outermost);
        f.name = answer_function(&answers[i], outermost);
        if (!identifier_add_function(s->it, &f, err))
            return false;
    }
    return true;
}

static void search_free(struct search *s)
{
    vec_free(&s->families);
    table_free(&s->family_index);
    table_free(&s->symbol_index);
    vec_free(&s->copies);
    vec_free(&s->namesakes);
    vec_free(&s->statics);
}

bool identifier_add_with_namesakes(struct identifier *it, whet_error *err)
{
    CLEANUP(search_free) struct search s = {.it = it};
    if (it->symbolizer && !(plan_search(&s, err) && search_symbols(&s, err)))
        return false;
    for (size_t i = 0; i < it->functions.count; i++)
        if (!identifier_add_function(it, &it->functions.data[i], err))
            return false;
    it->out->sampled_count = it->out->functions.count;
    return add_symbol_namesakes(&s, err) && add_inlined_namesakes(&s, err);
}
