/* SPDX-License-Identifier: MIT
 * Reads declarations (DWARF 5, section 2.14), one unit at a time. */
#include "dwarf/lookup/details.h"

#include "dwarf/lookup/resolver.h"
#include "dwarf/read/expression_opcodes.h"

enum {
    MAX_STEPS = 16, /* In a chain of references. Compilers need up to four. */
};

struct variable {
    uint64_t address, offset, unit;
};

struct dwarf_details {
    const struct dwarf_shared *shared;
    struct dwarf_resolver resolver;
    struct dwarf_unit files_owner; /* The unit whose table of files is in the resolver. */
    struct dwarf_damage damage;
    const whet_warnings *warnings; /* NULL after the first warning. */
    VEC(struct variable) variables;
    bool has_variables;
};

struct dwarf_details *dwarf_details_open(const struct dwarf_lookup *lookup,
                                         const whet_warnings *warnings, whet_error *err)
{
    struct dwarf_details *d = heap_new(struct dwarf_details, 1, err);
    if (d)
        *d = (struct dwarf_details){.shared = dwarf_lookup_shared(lookup), .warnings = warnings};
    return d;
}

static bool skip_damage(struct dwarf_details *d, const whet_error *err)
{
    if (!dwarf_damage_note(&d->damage, err, "where things are declared"))
        return false;
    warning(d->warnings, "%s", d->damage.first.message);
    d->warnings = NULL;
    return true;
}

/* Fails if the unit's split unit is damaged, but not if that is only missing. */
static bool enter_unit(struct dwarf_details *d, uint64_t unit, whet_error *err)
{
    const struct dwarf_split *split = &d->resolver.split;
    struct dwarf_unit_header header;
    if (!dwarf_index_keep(&d->shared->index, unit, &header, err))
        return false;
    if (!header.end_offset || header.offset != unit)
        return dwarf_malformed(err, &d->shared->object.sections, DWARF_INFO, unit,
                               "no unit starts here, though .debug_aranges says so");
    return dwarf_resolver_enter(&d->resolver, d->shared, &header, &d->damage, err) &&
           (!dwarf_resolver_lacks_split_unit(&d->resolver) || !split->is_damaged ||
            error_set(err, split->why.status, "%s", split->why.message));
}

static bool file_path(struct dwarf_details *d, const struct dwarf_unit *unit, uint64_t file,
                      whet_bytes *path, whet_error *err)
{
    if (unit->sections == &d->resolver.split.sections)
        unit = &d->resolver.unit;
    if (!dwarf_is_section_offset(unit->stmt_list))
        return true;
    if (d->files_owner.sections != unit->sections ||
        d->files_owner.header.offset != unit->header.offset) {
        struct dwarf_line_program program;
        if (!dwarf_keep_line_program(&program, unit->sections, unit->stmt_list.number, err))
            return false;
        d->files_owner = *unit;
        if (!dwarf_files_read(&d->resolver.files, &program, &d->files_owner, err))
            return false;
    }
    return dwarf_files_path(&d->resolver.files, file, &d->resolver.arena, path, err);
}

struct attributes {
    struct dwarf_value file, line, low_pc, origin;
};

static struct attributes read_attributes(struct dwarf_entries *it, struct dwarf_entry entry)
{
    struct attributes found = {0};
    for (unsigned i = 0; i < entry.abbrev->attribute_count; i++) {
        uint32_t name;
        struct dwarf_value value = dwarf_entries_read(it, entry, i, &name);
        if (name == DW_AT_decl_file)
            found.file = value;
        else if (name == DW_AT_decl_line)
            found.line = value;
        else if (name == DW_AT_low_pc)
            found.low_pc = value;
        else if (name == DW_AT_abstract_origin || name == DW_AT_specification)
            found.origin = value;
    }
    return found;
}

/* `offset` is in the current unit. Missing attributes come from the origin or the declaration. */
static bool read_declaration(struct dwarf_details *d, uint64_t offset,
                             struct dwarf_declaration *out, whet_error *err)
{
    const struct dwarf_unit *unit = d->resolver.entries;
    for (unsigned step = 0; unit && step < MAX_STEPS && !(out->file.size && out->line); step++) {
        struct dwarf_entries it = dwarf_entries_open(unit, offset);
        struct dwarf_entry entry;
        struct attributes found = {0};
        if (dwarf_entries_next(&it, &entry) && entry.abbrev)
            found = read_attributes(&it, entry);
        if (!dwarf_entries_check(&it, err))
            return false;
        if (step == 0 && !dwarf_unit_address(unit, found.low_pc, &out->low_pc))
            out->low_pc = 0;
        if (!out->line)
            out->line = dwarf_small_constant(found.line);
        if (!out->file.size && found.file.kind == WHET_DWARF_CONSTANT &&
            !file_path(d, unit, found.file.number, &out->file, err))
            return false;
        if (!dwarf_references_follow(&d->resolver.references, found.origin, &unit, &offset, err))
            return false;
    }
    return true;
}

/* The address that a location names, with any offset that clang adds; 0 for other locations. */
static uint64_t fixed_address(const struct dwarf_unit *unit, struct dwarf_value location)
{
    if (location.kind != WHET_DWARF_BLOCK)
        return 0;
    struct cursor c =
        cursor_open((whet_bytes){location.data, location.number}, unit->sections->swap);
    uint64_t address = 0;
    unsigned opcode = cursor_u8(&c);
    if (opcode == DW_OP_addr)
        address = cursor_uint(&c, unit->header.encoding.address_size);
    else if ((opcode != DW_OP_addrx && opcode != DW_OP_GNU_addr_index) ||
             !dwarf_unit_indexed_address(unit, cursor_uleb(&c), &address))
        return 0;
    if (cursor_left(&c) == 0)
        return c.failed ? 0 : address;
    if (cursor_u8(&c) != DW_OP_plus_uconst)
        return 0;
    address += cursor_uleb(&c);
    return c.failed || cursor_left(&c) ? 0 : address;
}

static bool list_variables(struct dwarf_details *d, uint64_t unit, whet_error *err)
{
    if (!enter_unit(d, unit, err))
        return false;
    const struct dwarf_unit *entries = d->resolver.entries;
    struct dwarf_entries it = dwarf_entries_open(entries, entries->header.root_offset);
    struct dwarf_entry entry;
    for (uint64_t offset; offset = dwarf_entries_offset(&it), dwarf_entries_next(&it, &entry);) {
        if (!entry.abbrev)
            continue;
        if (entry.abbrev->tag != DW_TAG_variable) {
            dwarf_entries_skip_values(&it, entry);
            continue;
        }
        uint64_t address =
            fixed_address(entries, dwarf_entries_read_one(&it, entry, DW_AT_location));
        if (address && !vec_push(&d->variables, err, (struct variable){address, offset, unit}))
            return false;
    }
    return dwarf_entries_check(&it, err);
}

bool dwarf_details_of_variable(struct dwarf_details *d, uint64_t address,
                               struct dwarf_declaration *out, whet_error *err)
{
    *out = (struct dwarf_declaration){0};
    if (!d->has_variables) {
        lazy_hold(d->shared->object.sections.lazy[DWARF_INFO], 0, UINT64_MAX);
        if (!dwarf_index_finish(&d->shared->index, err))
            return skip_damage(d, err);
        for (size_t i = 0; i < d->shared->index.units.count; i++)
            if (!list_variables(d, d->shared->index.units.data[i].header.offset, err) &&
                !skip_damage(d, err))
                return false;
        if (!sort_by_key(d->variables.data, d->variables.count, sizeof(struct variable), err))
            return false;
        d->has_variables = true;
    }
    const struct variable *all = d->variables.data;
    size_t first = sort_count_below(all, d->variables.count, sizeof *all, address);
    return first == d->variables.count || all[first].address != address ||
           (enter_unit(d, all[first].unit, err) &&
            read_declaration(d, all[first].offset, out, err)) ||
           skip_damage(d, err);
}

/* An address, the offset of the unit that claims it, and where its details go. */
struct wanted {
    uint64_t unit, address;
    struct dwarf_code_details *out;
};

static bool find_earlier_lines(struct dwarf_details *d, const struct dwarf_query *query,
                               const struct wanted *wanted, whet_error *err)
{
    struct dwarf_line_program program;
    if (!dwarf_is_section_offset(d->resolver.unit.stmt_list))
        return true;
    if (!dwarf_keep_line_program(&program, d->resolver.unit.sections,
                                 d->resolver.unit.stmt_list.number, err))
        return false;
    struct dwarf_rows rows = dwarf_rows_open(&program);
    for (whet_dwarf_row previous = {0}, known = {0}; dwarf_rows_next(&rows);) {
        bool is_gap =
            known.line && !previous.line && dwarf_object_is_live(&d->shared->object, rows.base);
        for (size_t i = is_gap ? dwarf_query_from(query, previous.address) : query->count;
             i < query->count && query->addresses[i] < rows.row.address; i++) {
            struct source_frame *earlier = &wanted[i].out->earlier;
            *earlier = (struct source_frame){
                .line = known.line, .column = known.column, .discriminator = known.discriminator};
            if (!file_path(d, &d->resolver.unit, known.file, &earlier->file, err))
                return false;
        }
        previous = rows.row;
        if (previous.end_sequence)
            known.line = 0;
        else if (previous.line)
            known = previous;
    }
    return dwarf_rows_check(&rows, err);
}

static bool describe_unit(struct dwarf_details *d, const struct wanted *wanted, size_t count,
                          bool wants_earlier, whet_error *err)
{
    AUTO_FREE uint64_t *addresses = heap_new(uint64_t, count, err);
    whet_bytes comp_dir;
    if (!addresses || !enter_unit(d, wanted->unit, err) ||
        !dwarf_unit_string(&d->resolver.unit, d->resolver.unit.comp_dir, &comp_dir, err))
        return false;
    for (size_t i = 0; i < count; i++)
        addresses[i] = wanted[i].address;
    struct dwarf_query query = {.object = &d->shared->object,
                                .unit = d->resolver.entries,
                                .addresses = addresses,
                                .count = count,
                                .damage = &d->damage};
    if (!dwarf_scopes_find(&d->resolver.scopes, &query, err))
        return false;
    const struct dwarf_scope *scopes = d->resolver.scopes.items.data;
    for (size_t i = 0; i < count; i++) {
        struct dwarf_code_details *out = wanted[i].out;
        uint32_t scope = d->resolver.scopes.innermost.data[i];
        size_t depth = scope ? scopes[scope].frame_count : 0;
        out->comp_dir = comp_dir;
        if (!(out->functions = arena_new(&d->resolver.arena, struct dwarf_declaration, depth, err)))
            return false;
        for (; out->count < depth; out->count++, scope = scopes[scope].outer)
            if (!read_declaration(d, scopes[scope].offset, &out->functions[out->count], err))
                return false;
    }
    return !wants_earlier || find_earlier_lines(d, &query, wanted, err);
}

bool dwarf_details_of_code(struct dwarf_details *d, const uint64_t *addresses, size_t count,
                           bool wants_earlier, struct dwarf_code_details *out, whet_error *err)
{
    AUTO_FREE struct dwarf_claim *none = heap_new(struct dwarf_claim, count, err);
    AUTO_FREE struct dwarf_claim *claims = heap_new(struct dwarf_claim, count, err);
    AUTO_FREE struct wanted *wanted = heap_new(struct wanted, count, err);
    if (!none || !claims || !wanted)
        return false;
    dwarf_claims_next(&d->shared->index.claims, addresses, count, none, claims);
    size_t claimed = 0;
    for (size_t i = 0; i < count; i++)
        if (claims[i].width)
            wanted[claimed++] = (struct wanted){claims[i].unit, addresses[i], &out[i]};
    if (!sort_by_key(wanted, claimed, sizeof *wanted, err))
        return false;
    for (size_t first = 0, end; first < claimed; first = end) {
        end = sort_count_up_to(wanted, claimed, sizeof *wanted, wanted[first].unit);
        if (!describe_unit(d, &wanted[first], end - first, wants_earlier, err) &&
            !skip_damage(d, err))
            return false;
    }
    return true;
}

static bool find_checksum(struct dwarf_details *d, whet_bytes path, const uint8_t **md5,
                          whet_error *err)
{
    const dwarf_file_list *files = &d->resolver.files.files;
    for (size_t i = 0; dwarf_is_section_offset(d->resolver.unit.stmt_list) && !*md5 &&
                       (i == 0 || i < files->count);
         i++) {
        whet_bytes named = {0};
        if (!file_path(d, &d->resolver.unit, i, &named, err))
            return false;
        *md5 = named.size && bytes_equal(named, path) ? files->data[i].md5 : NULL;
    }
    return true;
}

bool dwarf_details_of_file(struct dwarf_details *d, uint64_t address, whet_bytes path,
                           const uint8_t **md5, whet_error *err)
{
    struct dwarf_claim claim;
    *md5 = NULL;
    dwarf_claims_next(&d->shared->index.claims, &address, 1, &(struct dwarf_claim){0}, &claim);
    return !claim.width || (enter_unit(d, claim.unit, err) && find_checksum(d, path, md5, err)) ||
           skip_damage(d, err);
}

void dwarf_details_close(struct dwarf_details *d)
{
    if (!d)
        return;
    dwarf_resolver_free(&d->resolver);
    vec_free(&d->variables);
    free(d);
}
