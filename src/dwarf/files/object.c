/* SPDX-License-Identifier: MIT
 * Loads an ELF file's debug sections, and those of the files that go with it. */
#include "dwarf/files/object.h"

#include "elf/compressed/inflate.h"
#include "elf/symbols.h"

static bool load_supplementary(struct dwarf_object *object, struct elf *elf,
                               const struct elf_search *search, struct pool *pool,
                               struct dwarf_damage *damage, whet_error *err)
{
    if (!dwarf_supplementary_open(&object->supplementary_file, elf, &object->home, search, err))
        return false;
    if (!object->supplementary_file)
        return true;
    if (!dwarf_load_sections(&object->supplementary, object->supplementary_file,
                             DWARF_ROLE_SUPPLEMENTARY, pool, damage, err))
        return false;
    object->sections.supplementary = &object->supplementary;
    return true;
}

/* A separate debug file keeps the headers of executable sections, though not their contents. */
static bool find_code(struct dwarf_object *object, const struct elf *elf, whet_error *err)
{
    for (size_t i = 0; i < elf->section_count; i++) {
        const struct elf_section *section = &elf->sections[i];
        whet_dwarf_range range = {section->address,
                                  saturating_add(section->address, section->size)};
        if ((section->flags & SHF_EXECINSTR) && section->size &&
            !vec_push(&object->code, err, range))
            return false;
    }
    whet_dwarf_range *code = object->code.data;
    if (!sort_by_key(code, object->code.count, sizeof *code, err))
        return false;
    for (size_t i = 1; i < object->code.count; i++) /* Overlays nest. */
        code[i].end = MAX(code[i].end, code[i - 1].end);
    return true;
}

/* Firmware may have a function at address 0. More often its vector table is there, and the debug
 * information of discarded code overlaps the table. */
static bool has_function_at_zero(struct elf *elf)
{
    if (elf->type == ET_REL)
        return true;
    for (size_t i = 0; i < elf->section_count; i++) {
        const struct elf_section *section = &elf->sections[i];
        struct elf_symbols symbols;
        whet_error ignored;
        if (section->address != 0 || !section->size || !(section->flags & SHF_EXECINSTR))
            continue;
        if (!elf_symbols_open(elf, elf_find_section_of_type(elf, SHT_SYMTAB), &symbols, &ignored))
            return false;
        for (size_t n = 0; n < symbols.count; n++) {
            struct elf_symbol symbol = elf_symbols_get(&symbols, n);
            if (symbol.type == STT_FUNC && symbol.section == i &&
                symbol.value <= (elf->machine == EM_ARM)) /* The low bit marks Thumb code. */
                return true;
        }
        return false;
    }
    return false;
}

/* Units that .debug_aranges omits can only be found by inflating all of .debug_info. If those hold
 * most of the code, as with clang's defaults, laziness would mean inflating them twice. */
static bool is_mostly_listed(const struct dwarf_object *object, struct elf *elf, whet_error *err)
{
    struct dwarf_sections sections = {.path = elf->path, .swap = elf->swap};
    whet_bytes *aranges = &sections.data[DWARF_ARANGES];
    whet_error ignored;
    if (!elf_section_data(elf, elf_find_section(elf, ".debug_aranges"), aranges, err))
        return false;
    uint64_t listed = 0, code = 0;
    for (size_t i = 0; i < object->code.count; i++)
        code = saturating_add(code, object->code.data[i].end - object->code.data[i].start);
    struct dwarf_arange_set set;
    for (uint64_t at = 0; at < aranges->size && listed < code / 2; at = set.next_offset) {
        if (!dwarf_arange_set_open(&sections, at, &set, &ignored))
            continue;
        for (whet_dwarf_range range; dwarf_arange_set_next(&set, &range);)
            if (dwarf_object_is_live(object, range.start))
                listed = saturating_add(listed, range.end - range.start);
    }
    return listed >= code / 2;
}

static bool load_own_sections(struct dwarf_object *object, struct elf *elf, struct pool *pool,
                              struct dwarf_damage *damage, whet_error *err)
{
    err->status = WHET_OK;
    if (object->chunk_size && elf_section_is_compressed(elf_find_section(elf, ".debug_info")) &&
        is_mostly_listed(object, elf, err))
        return dwarf_load_lazily(&object->sections, elf, object->chunk_size, pool, damage, err);
    return error_is_survivable(err) &&
           dwarf_load_sections(&object->sections, elf, DWARF_ROLE_MAIN, pool, damage, err);
}

bool dwarf_object_load(struct dwarf_object *object, struct elf *elf, const char *binary_path,
                       const struct elf_search *search, struct pool *pool,
                       struct dwarf_damage *damage, whet_error *err)
{
    if (!elf_has_dwarf(elf))
        return error_set(err, WHET_NOT_FOUND, "%s: has no debug information", elf->path);
    object->elf = elf;
    object->has_function_at_zero = has_function_at_zero(elf);
    return find_code(object, elf, err) && load_own_sections(object, elf, pool, damage, err) &&
           dwarf_home_open(&object->home, elf, binary_path, search, &object->arena, err) &&
           (load_supplementary(object, elf, search, pool, damage, err) ||
            dwarf_damage_note(damage, err, "the names that are in that file")) &&
           /* A file with split units has .debug_addr, as their addresses are there. */
           (!object->sections.data[DWARF_ADDR].size ||
            (dwarf_package_open_archived(&object->package, elf, &object->home, pool, damage, err) &&
             dwarf_package_search(&object->package, &object->home, pool, damage, err)) ||
            dwarf_damage_note(damage, err, "the package"));
}

bool dwarf_object_may_describe(const struct dwarf_object *object, uint64_t address)
{
    for (size_t i = 0; i < object->elf->section_count; i++) {
        const struct elf_section *section = &object->elf->sections[i];
        if ((section->flags & SHF_EXECINSTR) && address - section->address < section->size &&
            !bytes_is(section->name, ".plt") && !bytes_starts_with(section->name, ".plt."))
            return true;
    }
    return false;
}

void dwarf_object_free(struct dwarf_object *object)
{
    dwarf_sections_close(&object->sections);
    vec_free(&object->code);
    elf_close(object->supplementary_file);
    dwarf_package_close(&object->package);
    arena_free(&object->arena);
}
