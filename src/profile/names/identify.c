/* SPDX-License-Identifier: MIT
 * Finds each function's identity. DWARF says best where a function is defined. Without DWARF, a
 * local symbol has the file of the STT_FILE symbol before it, and a Rust symbol has a hash. */
#include "base/scan.h"
#include "profile/names/source_function.h"
#include "symbolize/names/clones.h"
#include "symbolize/names/name_key.h"

static const struct source_frame no_frame;

static bool intern(struct identifier *it, whet_bytes text, uint32_t *id, whet_error *err)
{
    return strings_intern(&it->out->strings, text, id, err);
}

bool identifier_set_names(struct identifier *it, whet_bytes name, struct profile_function *function,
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

/* Removes "." and "..", because units reach one header as "src/../lib/a.h" and as "./lib/a.h". */
static bool intern_path(struct identifier *it, whet_bytes path, uint32_t *id, whet_error *err)
{
    byte_buffer *text = &it->scratch;
    size_t fixed = 0; /* The size of the leading "/../..", which a later ".." must not remove. */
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

/* The instances of a generic Rust function have legacy symbols that differ only in their hashes.
 * DW_AT_name has each instance's types. */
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
bool identifier_is_static(const struct symbol *symbol)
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
    if (!it->symbolizer || !f->symbol.number || !identifier_is_static(&f->symbol))
        return true;
    const struct symbol_table *table = symbolizer_symbols(it->symbolizer);
    whet_bytes file = symbol_table_file(table, &f->symbol);
    if (!is_source_name(file)) {
        out->serial = clone.unit_number ? clone.unit_number : clone.unit_hash;
        out->flags |= clone.unit_hash && !clone.unit_number ? FUNCTION_SERIAL_IS_HASH : 0;
        return true;
    }
    /* A global function's clones, such as f.isra.0, are local symbols too. */
    out->flags |= !is_cxx && clone.stem.size < f->symbol.name.size ? FUNCTION_MAY_BE_GLOBAL : 0;
    if (f->frame->file.size) /* A static inline function belongs to its header. */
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

bool identifier_add_function(struct identifier *it, const struct source_function *f,
                             whet_error *err)
{
    const struct dwarf_definition *definition = f->frame->definition;
    struct profile_function function = {.start_line = f->frame->start_line,
                                        .identity.flags = FUNCTION_IS_FROM_BINARY};
    if (!identifier_set_names(it, f->name.size ? f->name : bytes_of(it->unnamed), &function, err) ||
        !identify_place(it, f, &function.identity, err))
        return false;
    if (bytes_starts_with(f->name, "[") &&
        !intern(it, bytes_of(it->unnamed), &function.short_name, err))
        return false;
    bool is_demangled =
        is_mangled(f->name) && !is_mangled(strings_get(&it->out->strings, function.name));
    if (definition && definition->scoped_name.size && !is_demangled &&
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

struct source_function source_function_at(const struct answer *answer, size_t depth)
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
    f.name = answer_function(answer, depth);
    it->has_definitions |= f.frame->definition != NULL;
    return table_append(&it->function_index, hash, &it->functions, id, err, f);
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
        address.is_unnamed = f->name.size == 0 || f->name.data[0] == '[';
        if (place->line) {
            f->low_line = MIN(f->low_line, place->line);
            f->high_line = MAX(f->high_line, place->line);
        }
    }
    return vec_push(&it->out->addresses, err, address);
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

/* Gives serials to inlined functions that have no start line, as with -gline-tables-only. Two such
 * functions of one name and file are known to differ only if one unit has an entry for each, and
 * their lines do not overlap. */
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
    return identifier_add_with_namesakes(&it, err) && number_by_lines(&it, err);
}

void identified_free(struct identified *identified)
{
    strings_free(&identified->strings);
    vec_free(&identified->functions);
    vec_free(&identified->frames);
    vec_free(&identified->addresses);
}
