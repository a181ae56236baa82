/* SPDX-License-Identifier: MIT
 * Reads a package's .debug_cu_index in place. */
#include "dwarf/files/package.h"

#include "dwarf/read/constants.h"

enum {
    MAX_COLUMNS = 64,  /* The standard has 8. */
    MAX_PROBES = 1024, /* Ids are hashes, and a table is at most two thirds full. */
};

static bool bad_index(const struct dwarf_package *package, const char *cause, whet_error *err)
{
    return error_set(err, WHET_MALFORMED, "%s: .debug_cu_index: %s", package->elf->path, cause);
}

static bool read_index(struct dwarf_package *package, whet_error *err)
{
    struct elf *elf = package->elf;
    whet_bytes data;
    if (!elf_section_data(elf, elf_find_section(elf, ".debug_cu_index"), &data, err))
        return false;
    struct cursor c = cursor_open(data, elf->swap), short_version = c;
    package->version = cursor_u32(&c);
    if (cursor_u16(&short_version) == 5)
        package->version = 5;
    if (package->version != 2 && package->version != 5)
        return bad_index(package, "is missing, or its version is not 2 or 5", err);
    package->column_count = cursor_u32(&c);
    package->unit_count = cursor_u32(&c);
    package->slot_count = cursor_u32(&c);
    if (package->column_count > MAX_COLUMNS || (package->slot_count & (package->slot_count - 1)))
        return bad_index(package, "bad header", err);
    uint64_t row_size = 4 * (uint64_t)package->column_count;
    package->ids = cursor_take_array(&c, package->slot_count, 8);
    package->rows = cursor_take_array(&c, package->slot_count, 4);
    package->columns = cursor_take(&c, row_size);
    package->offsets = cursor_take_array(&c, package->unit_count, row_size);
    package->sizes = cursor_take_array(&c, package->unit_count, row_size);
    return !c.failed || bad_index(package, "its tables are cut short", err);
}

/* Reads `package->elf`, unless that is NULL. */
static bool load(struct dwarf_package *package, struct pool *pool, struct dwarf_damage *damage,
                 whet_error *err)
{
    if (!package->elf ||
        (read_index(package, err) && dwarf_load_sections(&package->sections, package->elf,
                                                         DWARF_ROLE_SPLIT, pool, damage, err)))
        return true;
    dwarf_package_close(package);
    return false;
}

bool dwarf_package_open(struct dwarf_package *package, const char *path, struct pool *pool,
                        struct dwarf_damage *damage, whet_error *err)
{
    return elf_open_if_present(path, &package->elf, err) && load(package, pool, damage, err);
}

bool dwarf_package_open_archived(struct dwarf_package *package, struct elf *elf,
                                 const struct dwarf_home *home, struct pool *pool,
                                 struct dwarf_damage *damage, whet_error *err)
{
    if (!home->store)
        return true;
    struct elf_stored_list files = dwarf_archived_find(home, dwarf_archived_package(elf));
    return !files.count || ((package->elf = elf_store_open(home->store, files.items, err)) &&
                            load(package, pool, damage, err));
}

bool dwarf_package_search(struct dwarf_package *package, const struct dwarf_home *home,
                          struct pool *pool, struct dwarf_damage *damage, whet_error *err)
{
    CLEANUP(dwarf_paths_free) struct dwarf_paths paths = {0};
    bool ok = dwarf_paths_of_package(&paths, home, err);
    for (size_t i = 0; ok && i < paths.count && !package->elf; i++)
        ok = dwarf_package_open(package, paths.items[i], pool, damage, err);
    return ok;
}

static uint32_t word_at(const struct dwarf_package *package, whet_bytes table, uint64_t index)
{
    struct cursor c = cursor_open_at(table, index * 4, package->sections.swap);
    return cursor_u32(&c);
}

uint32_t dwarf_package_row(const struct dwarf_package *package, uint64_t id)
{
    uint64_t mask = (uint64_t)package->slot_count - 1, slot = id, step = id >> 32 | 1;
    for (uint32_t left = MIN(package->slot_count, (uint32_t)MAX_PROBES); left > 0; left--) {
        uint32_t row = word_at(package, package->rows, slot & mask);
        struct cursor ids = cursor_open_at(package->ids, (slot & mask) * 8, package->sections.swap);
        if (row == 0 || cursor_u64(&ids) == id)
            return row;
        slot += step;
    }
    return 0;
}

struct dwarf_package_cell dwarf_package_cell(const struct dwarf_package *package, uint32_t row,
                                             uint32_t column)
{
    uint64_t index = (uint64_t)(row - 1) * package->column_count + column;
    return (struct dwarf_package_cell){.section = word_at(package, package->columns, column),
                                       .offset = word_at(package, package->offsets, index),
                                       .size = word_at(package, package->sizes, index)};
}

/* The section for a DW_SECT_ number, or DWARF_SECTION_COUNT if lookups do not use it. */
static enum dwarf_section section_of_column(const struct dwarf_package *package, uint32_t id)
{
    if (id == DW_SECT_INFO)
        return DWARF_INFO;
    if (id == DW_SECT_ABBREV)
        return DWARF_ABBREV;
    if (id == DW_SECT_STR_OFFSETS)
        return DWARF_STR_OFFSETS;
    return id == DW_SECT_RNGLISTS && package->version == 5 ? DWARF_RNGLISTS : DWARF_SECTION_COUNT;
}

bool dwarf_package_find(const struct dwarf_package *package, uint64_t id,
                        struct dwarf_sections *out, whet_error *err)
{
    const struct dwarf_sections *whole = &package->sections;
    uint32_t row = dwarf_package_row(package, id);
    *out = (struct dwarf_sections){.path = whole->path, .swap = whole->swap};
    if (row == 0)
        return true;
    if (row > package->unit_count)
        return bad_index(package, "a slot names a row that is not there", err);
    out->data[DWARF_STR] = whole->data[DWARF_STR];
    for (uint32_t column = 0; column < package->column_count; column++) {
        struct dwarf_package_cell cell = dwarf_package_cell(package, row, column);
        enum dwarf_section section = section_of_column(package, cell.section);
        if (section == DWARF_SECTION_COUNT)
            continue;
        struct cursor c = dwarf_cursor(whole, section, cell.offset);
        out->data[section] = cursor_take(&c, cell.size);
        if (c.failed)
            return bad_index(package, "a unit's part runs past its section", err);
    }
    return true;
}

void dwarf_package_close(struct dwarf_package *package)
{
    elf_close(package->elf);
    *package = (struct dwarf_package){0};
}
