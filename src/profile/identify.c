/* SPDX-License-Identifier: MIT
 * DWARF says best where a function is defined. Without it, a local symbol has the file of the
 * STT_FILE symbol before it, and Rust's symbols have a hash. */
#include "profile/identify.h"

#include "base/scan.h"
#include "base/sort.h"
#include "profile/name_text.h"
#include "symbolize/clones.h"
#include "symbolize/name_key.h"

enum {
    /* For each name. A static inline function may have a copy in every unit. */
    MAX_STATICS_LOOKED_UP = 4,
    MAX_STATICS = 256,
    MAX_RUST_INSTANCES = 2,
    ROUGH_KEYS = 1 << 17,
};

/* All frames with one definition and, unless they are inlined, one symbol. */
struct source_function {
    const struct source_frame *frame; /* The first that was met. */
    struct symbol symbol;             /* Zeroed if it is inlined. */
    whet_bytes name;                  /* Possibly mangled. */
    bool is_inlined_part;
    uint32_t low_line, high_line; /* Of its frames. */
};

/* The symbols of sampled functions that have one key. */
struct family {
    uint32_t statics, looked_up, instances;
    uint64_t header_size; /* Of the code of one that is defined in a header, if any. */
};

/* A function that only an unsampled copy has a symbol for. */
struct copy {
    uint64_t address;
    uint32_t function;
};

struct identifier {
    struct identified *out;
    whet_symbolizer *symbolizer; /* NULL for code that has no ELF file. */
    const char *unnamed;
    VEC(struct source_function) functions;
    struct table function_index, family_index, symbol_index;
    VEC(struct family) families;
    uint8_t rough_keys[ROUGH_KEYS / 8]; /* A bit for each that a family has. */
    VEC(struct copy) copies;
    VEC(struct symbol) namesakes;
    VEC(uint64_t) statics;   /* Addresses of namesakes that DWARF is to be asked about. */
    VEC(uint32_t) demangled; /* By string id; 0 until it is known. */
    byte_buffer scratch;
    bool has_definitions;
};

static const struct source_frame no_frame;

static bool intern(struct identifier *it, whet_bytes text, uint32_t *id, whet_error *err)
{
    return strings_intern(&it->out->strings, text, id, err);
}

static bool set_names(struct identifier *it, whet_bytes name, struct profile_function *function,
                      whet_error *err)
{
    if (!intern(it, name, &function->system_name, err) ||
        !vec_extend(&it->demangled, (size_t)function->system_name + 1, err))
        return false;
    uint32_t *demangled = &it->demangled.data[function->system_name];
    if (is_mangled(name))
        name = clone_name_read(name).stem;
    if (!*demangled &&
        !(demangle(name, &it->scratch, &name, err) && intern(it, name, demangled, err)))
        return false;
    function->name = *demangled;
    return true;
}

/* Units reach one header by different ways, as "src/../lib/a.h" and "./lib/a.h". */
static bool intern_path(struct identifier *it, whet_bytes path, uint32_t *id, whet_error *err)
{
    byte_buffer *text = &it->scratch;
    size_t fixed = 0; /* No ".." takes this much away. */
    text->count = 0;
    for (whet_bytes rest = path; rest.size;) {
        whet_bytes part = rest;
        part.size -= scan_past(&rest, "/") ? rest.size + 1 : (rest.size = 0);
        if (part.size == 0 || bytes_is(part, "."))
            continue;
        if (bytes_is(part, "..") && text->count > fixed) {
            while (text->data[--text->count] != '/')
                continue;
            continue;
        }
        if (!vec_push(text, err, '/') || !buffer_append(text, part.data, part.size, err))
            return false;
        fixed = bytes_is(part, "..") ? text->count : fixed;
    }
    return intern(it, (whet_bytes){text->data, text->count}, id, err);
}

/* A legacy symbol is the same for all instances but for its hash. DW_AT_name has their types. */
static bool identify_rust(struct identifier *it, const struct source_function *f,
                          struct function_identity *out, whet_error *err)
{
    const struct dwarf_definition *definition = f->frame->definition;
    if (!definition) {
        out->serial = rust_symbol_hash(clone_name_read(f->name).stem);
        out->flags |= FUNCTION_SERIAL_IS_HASH | FUNCTION_IS_RUST;
        return true;
    }
    whet_bytes types = f->frame->name, numbers = definition->closure_numbers;
    while (types.size && types.data[0] != '<')
        scan_advance(&types, 1);
    out->serial = definition->line;
    it->scratch.count = 0;
    return buffer_append(&it->scratch, numbers.data, numbers.size, err) &&
           buffer_append(&it->scratch, types.data, types.size, err) &&
           intern(it, (whet_bytes){it->scratch.data, it->scratch.count}, &out->arguments, err);
}

/* GCC's link-time optimization names its partitions "<artificial>" or after their objects. */
static bool is_source_name(whet_bytes file)
{
    return file.size && !bytes_is(file, "<artificial>") && !bytes_ends_with(file, ".o") &&
           !bytes_is(file, "go.go");
}

/* Linkers make hidden functions local, and ThinLTO makes static ones global under a new name. */
static bool is_static(const struct symbol *symbol)
{
    if (symbol->scope != SYMBOL_LOCAL && !clone_name_read(symbol->name).unit_hash)
        return false;
    return !is_mangled(symbol->name) || symbol_is_internal(symbol->name);
}

static bool identify_by_symbol(struct identifier *it, const struct source_function *f,
                               struct function_identity *out, whet_error *err)
{
    struct clone_name clone = clone_name_read(f->symbol.name);
    bool is_cxx = is_mangled(f->symbol.name);
    if (!it->symbolizer || !f->symbol.number || !is_static(&f->symbol))
        return true;
    const struct symbol_table *table = symbolizer_symbols(it->symbolizer);
    whet_bytes file = symbol_table_file(table, &f->symbol);
    if (!is_source_name(file)) {
        out->serial = clone.unit_number ? clone.unit_number : clone.unit_hash;
        out->flags |= clone.unit_hash && !clone.unit_number ? FUNCTION_SERIAL_IS_HASH : 0;
        return true;
    }
    /* The copies of a global function are local symbols too. */
    out->flags |= !is_cxx && clone.stem.size < f->symbol.name.size ? FUNCTION_MAY_BE_GLOBAL : 0;
    if (f->frame->file.size) /* A static inline function is of its header, not of its units. */
        return intern_path(it, f->frame->file, &out->file, err);
    out->serial = symbol_table_file_number(table, &f->symbol);
    return intern(it, bytes_basename(file), &out->file, err);
}

static bool identify_place(struct identifier *it, const struct source_function *f,
                           struct function_identity *out, whet_error *err)
{
    const struct dwarf_definition *definition = f->frame->definition;
    bool is_inlined = f->symbol.kind == SYMBOL_NONE;
    if (rust_symbol_hash(clone_name_read(f->name).stem))
        return identify_rust(it, f, out, err);
    if (bytes_starts_with(f->name, "_R") ||
        (definition && definition->language == DWARF_OTHER_LANGUAGE))
        return true;
    if (definition && definition->lacks_scope && !is_mangled(f->name) && is_inlined) {
        out->flags |= FUNCTION_LACKS_SCOPE;
        out->serial = definition->line;
        return intern_path(it, definition->file.size ? definition->file : f->frame->file,
                           &out->file, err);
    }
    if (definition && definition->line) {
        if (definition->is_external)
            return true;
        out->serial = definition->line;
        return intern_path(it, definition->file, &out->file, err);
    }
    if (!is_inlined)
        return identify_by_symbol(it, f, out, err);
    if (is_mangled(f->name) && !symbol_is_internal(f->name))
        return true;
    out->flags |= FUNCTION_MAY_BE_GLOBAL;
    return intern_path(it, f->frame->file, &out->file, err);
}

static bool add_function(struct identifier *it, const struct source_function *f, whet_error *err)
{
    const struct dwarf_definition *definition = f->frame->definition;
    struct profile_function function = {.start_line = f->frame->start_line,
                                        .identity.flags = FUNCTION_IS_FROM_BINARY};
    if (!set_names(it, f->name.size ? f->name : bytes_of(it->unnamed), &function, err) ||
        !identify_place(it, f, &function.identity, err))
        return false;
    if (definition && definition->scoped_name.size && !is_mangled(f->name) &&
        !(intern(it, definition->scoped_name, &function.name, err) &&
          intern(it, definition->parameters, &function.identity.arguments, err)))
        return false;
    bool is_part = f->symbol.scope == SYMBOL_LOCAL && clone_name_read(f->symbol.name).is_part &&
                   !(definition && definition->language == DWARF_OTHER_LANGUAGE);
    if (is_part || f->is_inlined_part)
        function.identity.flags |= FUNCTION_IS_PART;
    return vec_push(&it->out->functions, err, function);
}

/* GCC splits a part off a function and may inline it again, as if called from the declaration. */
static bool is_inlined_into_itself(const struct source_frame *inner)
{
    const struct source_frame *outer = inner + 1;
    const struct dwarf_definition *definition = inner->definition;
    return definition && definition == outer->definition && definition->column &&
           outer->line == definition->line && outer->column == definition->column;
}

static struct source_function source_function_at(const struct answer *answer, size_t depth)
{
    return (struct source_function){
        .frame = answer->source.count ? &answer->source.frames[depth] : &no_frame,
        .symbol = depth + 1 >= answer->source.count ? answer->symbol : (struct symbol){0},
        .is_inlined_part = depth + 1 < answer->source.count &&
                           is_inlined_into_itself(&answer->source.frames[depth]),
        .low_line = UINT32_MAX,
    };
}

static bool is_same_function(const struct source_function *a, const struct source_function *b)
{
    return a->frame->definition == b->frame->definition && a->symbol.start == b->symbol.start &&
           a->symbol.kind == b->symbol.kind && a->symbol.name.data == b->symbol.name.data &&
           a->frame->name.data == b->frame->name.data && a->is_inlined_part == b->is_inlined_part;
}

static bool find_function(struct identifier *it, const struct answer *answer, size_t depth,
                          uint32_t *id, whet_error *err)
{
    struct source_function f = source_function_at(answer, depth);
    uint32_t hash = hash_pair((uintptr_t)f.frame->definition ^ (uintptr_t)f.frame->name.data,
                              f.symbol.start ^ (uintptr_t)f.symbol.name.data);
    for (struct table_probe p = table_find(&it->function_index, hash); table_next(&p, id);)
        if (is_same_function(&it->functions.data[*id], &f))
            return true;
    *id = (uint32_t)it->functions.count;
    f.name = answer_function(answer, depth);
    it->has_definitions |= f.frame->definition != NULL;
    return vec_push(&it->functions, err, f) && table_add(&it->function_index, hash, *id, err);
}

static bool add_frames(struct identifier *it, const struct answer *answer, bool inline_frames,
                       whet_error *err)
{
    struct identified_address address = {0};
    size_t count = MAX(answer->source.count, (size_t)1);
    for (size_t i = inline_frames ? 0 : count - 1; i < count; i++, address.frame_count++) {
        const struct source_frame *place = source_function_at(answer, i).frame;
        struct profile_frame frame = {
            .line = place->line, .column = place->column, .discriminator = place->discriminator};
        if (!find_function(it, answer, i, &frame.function, err) ||
            !intern(it, place->file, &frame.file, err) || !vec_push(&it->out->frames, err, frame))
            return false;
        struct source_function *f = &it->functions.data[frame.function];
        address.is_unnamed = f->name.size == 0;
        if (place->line) {
            f->low_line = MIN(f->low_line, place->line);
            f->high_line = MAX(f->high_line, place->line);
        }
    }
    return vec_push(&it->out->addresses, err, address);
}

static struct family *find_family(const struct identifier *it, uint32_t key)
{
    uint32_t id;
    struct table_probe probe = table_find(&it->family_index, key);
    return table_next(&probe, &id) ? &it->families.data[id] : NULL;
}

static struct family *family_of(const struct identifier *it, whet_bytes symbol)
{
    uint32_t bit = symbol_rough_key(symbol) % ROUGH_KEYS;
    return it->rough_keys[bit / 8] >> bit % 8 & 1 ? find_family(it, symbol_name_key(symbol)) : NULL;
}

static bool add_to_family(struct identifier *it, const struct source_function *f, whet_error *err)
{
    uint32_t key = symbol_name_key(f->name), bit = symbol_rough_key(f->name) % ROUGH_KEYS;
    it->rough_keys[bit / 8] |= (uint8_t)(1U << bit % 8);
    if (!find_family(it, key) && !(table_add(&it->family_index, key, it->families.count, err) &&
                                   vec_extend(&it->families, it->families.count + 1, err)))
        return false;
    struct family *family = find_family(it, key);
    if (family && f->symbol.kind == SYMBOL_SIZED && f->frame->definition &&
        name_is_of_header(f->frame->definition->file))
        family->header_size = f->symbol.end - f->symbol.start;
    return true;
}

static bool is_sampled_symbol(const struct identifier *it, uint64_t start)
{
    struct table_probe probe = table_find(&it->symbol_index, hash_pair(start, 0));
    for (uint32_t id; table_next(&probe, &id);)
        if (it->functions.data[id].symbol.start == start)
            return true;
    return false;
}

static bool plan_search(struct identifier *it, whet_error *err)
{
    for (uint32_t i = 0; i < it->functions.count; i++) {
        const struct source_function *f = &it->functions.data[i];
        const struct dwarf_definition *definition = f->frame->definition;
        if (!add_to_family(it, f, err))
            return false;
        if (f->symbol.kind != SYMBOL_NONE) {
            if (!table_add(&it->symbol_index, hash_pair(f->symbol.start, 0), i, err))
                return false;
        } else if (definition && definition->copy_address && !is_mangled(f->name) &&
                   !vec_push(&it->copies, err,
                             (struct copy){.address = definition->copy_address, .function = i})) {
            return false;
        }
    }
    return sort_by_key(it->copies.data, it->copies.count, sizeof(struct copy), err);
}

/* An inlined function takes the name of its copy's symbol, unless the linker has folded another
 * function onto that. */
static bool name_by_copy(struct identifier *it, const struct symbol *symbol, whet_error *err)
{
    size_t i =
        sort_count_below(it->copies.data, it->copies.count, sizeof(struct copy), symbol->start);
    for (; i < it->copies.count && it->copies.data[i].address == symbol->start; i++) {
        struct source_function *f = &it->functions.data[it->copies.data[i].function];
        whet_bytes name = clone_name_read(bytes_until_nul(symbol->name)).stem, readable;
        whet_bytes word = f->frame->name;
        const uint8_t *end = word.size ? memchr(word.data, '<', word.size) : NULL;
        word.size = end ? (size_t)(end - word.data) : word.size;
        if (!demangle(name, &it->scratch, &readable, err))
            return false;
        if (is_mangled(name) && word.size &&
            (word.data[0] == '{' || memmem(readable.data, readable.size, word.data, word.size)))
            f->name = name;
    }
    return true;
}

static bool see_symbol(struct identifier *it, struct family *family, struct symbol symbol,
                       whet_error *err)
{
    if (is_sampled_symbol(it, symbol.start))
        return true;
    symbol.name = bytes_until_nul(symbol.name);
    struct clone_name clone = clone_name_read(symbol.name);
    if (clone.is_part || bytes_starts_with(symbol.name, "_R"))
        return true;
    if (rust_symbol_hash(clone.stem))
        return family->instances++ >= MAX_RUST_INSTANCES || vec_push(&it->namesakes, err, symbol);
    if (!is_static(&symbol))
        return vec_push(&it->namesakes, err, symbol);
    if (!it->has_definitions)
        return family->statics++ >= MAX_STATICS || vec_push(&it->namesakes, err, symbol);
    /* Code of the same size is another unit's copy, and not worth reading that unit for. */
    return symbol.end - symbol.start == family->header_size ||
           family->looked_up++ >= MAX_STATICS_LOOKED_UP ||
           vec_push(&it->statics, err, symbol.start);
}

static bool search_symbols(struct identifier *it, whet_error *err)
{
    const struct symbol_table *table = symbolizer_symbols(it->symbolizer);
    for (size_t i = 0, count = symbol_table_count(table); i < count; i++) {
        whet_bytes name = symbol_table_function_name(table, i);
        struct family *family = name.size ? family_of(it, name) : NULL;
        struct symbol symbol;
        if (!(family || (name.size && it->copies.count)) || !symbol_table_get(table, i, &symbol))
            continue;
        if (!name_by_copy(it, &symbol, err) || (family && !see_symbol(it, family, symbol, err)))
            return false;
    }
    return true;
}

static bool add_inlined_namesake(struct identifier *it, const struct dwarf_inlined_function *other,
                                 whet_error *err)
{
    struct profile_function function = {.identity.flags =
                                            FUNCTION_IS_FROM_BINARY | FUNCTION_HAS_NO_PLACE};
    if (other->scoped_name.size)
        return intern(it, other->scoped_name, &function.name, err) &&
               intern(it, other->parameters, &function.identity.arguments, err) &&
               vec_push(&it->out->functions, err, function);
    whet_bytes name = other->linkage_name;
    struct family *family = bytes_starts_with(name, "_Z") ? family_of(it, name) : NULL;
    if (!family || strings_find(&it->out->strings, name))
        return true;
    function.identity.serial = rust_symbol_hash(name);
    if (function.identity.serial && family->instances++ >= MAX_RUST_INSTANCES)
        return true;
    function.identity.flags |=
        function.identity.serial ? FUNCTION_SERIAL_IS_HASH | FUNCTION_IS_RUST : 0;
    return set_names(it, name, &function, err) && vec_push(&it->out->functions, err, function);
}

static const struct dwarf_inlined_functions *unit_of(const struct source_function *f)
{
    return f->frame->definition ? f->frame->definition->neighbours : NULL;
}

static bool add_inlined_namesakes(struct identifier *it, whet_error *err)
{
    size_t count = it->functions.count;
    AUTO_FREE uint64_t *units = heap_new(uint64_t, count, err);
    for (size_t i = 0; units && i < count; i++)
        units[i] = (uintptr_t)unit_of(&it->functions.data[i]);
    AUTO_FREE bool *is_done = heap_new(bool, count, err);
    if (!units || !is_done || !sort_by_key(units, count, sizeof *units, err))
        return false;
    /* The order is that of the functions, since no result may depend on where memory lies. */
    for (size_t i = 0; i < count; i++) {
        const struct dwarf_inlined_functions *unit = unit_of(&it->functions.data[i]);
        bool *done = &is_done[sort_count_below(units, count, sizeof *units, (uintptr_t)unit)];
        for (size_t k = 0; unit && !*done && k < unit->count; k++)
            if (!add_inlined_namesake(it, &unit->items[k], err))
                return false;
        *done = true;
    }
    return true;
}

static bool add_symbol_namesakes(struct identifier *it, whet_error *err)
{
    for (size_t i = 0; i < it->namesakes.count; i++) {
        struct source_function f = {.frame = &no_frame, .symbol = it->namesakes.data[i]};
        f.name = f.symbol.name;
        bool is_known = is_mangled(f.name) && !is_static(&f.symbol) &&
                        strings_find(&it->out->strings, clone_name_read(f.name).stem);
        if (!is_known && !add_function(it, &f, err))
            return false;
    }
    size_t count = it->statics.count;
    AUTO_FREE struct answer *answers = heap_new(struct answer, count, err);
    if (!answers ||
        (count && !symbolizer_lookup(it->symbolizer, it->statics.data, count, answers, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t outermost = MAX(answers[i].source.count, (size_t)1) - 1;
        struct source_function f = source_function_at(&answers[i], outermost);
        f.name = answer_function(&answers[i], outermost);
        if (!add_function(it, &f, err))
            return false;
    }
    return true;
}

static int by_name_and_line(const void *left, const void *right, void *context)
{
    const struct identifier *it = context;
    uint32_t i = *(const uint32_t *)left, k = *(const uint32_t *)right;
    const struct profile_function *a = &it->out->functions.data[i],
                                  *b = &it->out->functions.data[k];
    int order = COMPARE(a->name, b->name);
    order = order ? order : COMPARE(a->identity.file, b->identity.file);
    order = order ? order : COMPARE(it->functions.data[i].low_line, it->functions.data[k].low_line);
    return order ? order : COMPARE(i, k);
}

/* Line tables alone do not say where a function starts. Two of one name and file are known to
 * differ only if one unit has an entry for each, and their lines do not overlap. */
static bool number_by_lines(struct identifier *it, whet_error *err)
{
    struct profile_function *functions = it->out->functions.data;
    AUTO_FREE uint32_t *order = heap_new(uint32_t, it->functions.count, err);
    if (!order)
        return false;
    size_t count = 0;
    for (uint32_t i = 0; i < it->functions.count; i++)
        if ((functions[i].identity.flags & FUNCTION_LACKS_SCOPE) && !functions[i].identity.serial)
            order[count++] = i;
    qsort_r(order, count, sizeof *order, by_name_and_line, it);
    uint32_t rank = 0, high = 0;
    for (size_t i = 0, first = 0; i < count; i++) {
        const struct source_function *f = &it->functions.data[order[i]];
        struct profile_function *own = &functions[order[i]], *leader = &functions[order[first]];
        bool is_new =
            i == 0 || own->name != leader->name || own->identity.file != leader->identity.file;
        rank = is_new ? 0 : rank;
        for (size_t k = first; !is_new && k < i && f->high_line && f->low_line > high; k++)
            is_new = unit_of(&it->functions.data[order[k]]) == unit_of(f);
        first = is_new ? i : first;
        high = is_new ? f->high_line : MAX(high, f->high_line);
        own->identity.serial = rank += is_new;
        own->identity.flags |= FUNCTION_SERIAL_IS_RANK;
    }
    return true;
}

static void identifier_free(struct identifier *it)
{
    vec_free(&it->functions);
    table_free(&it->function_index);
    table_free(&it->family_index);
    table_free(&it->symbol_index);
    vec_free(&it->families);
    vec_free(&it->copies);
    vec_free(&it->namesakes);
    vec_free(&it->statics);
    vec_free(&it->demangled);
    vec_free(&it->scratch);
}

bool identify_functions(struct identified *out, const struct module_lookup *lookup,
                        const char *unnamed, bool inline_frames, whet_error *err)
{
    static const struct answer nothing;
    CLEANUP(identifier_free)
    struct identifier it = {.out = out, .symbolizer = lookup->symbolizer, .unnamed = unnamed};
    for (size_t i = 0; i < lookup->count; i++)
        if (!add_frames(&it, lookup->answers ? &lookup->answers[i] : &nothing, inline_frames, err))
            return false;
    if (it.symbolizer && !(plan_search(&it, err) && search_symbols(&it, err)))
        return false;
    for (size_t i = 0; i < it.functions.count; i++)
        if (!add_function(&it, &it.functions.data[i], err))
            return false;
    out->sampled_count = out->functions.count;
    return number_by_lines(&it, err) && add_symbol_namesakes(&it, err) &&
           add_inlined_namesakes(&it, err);
}

void identified_free(struct identified *identified)
{
    strings_free(&identified->strings);
    vec_free(&identified->functions);
    vec_free(&identified->frames);
    vec_free(&identified->addresses);
}
