/* SPDX-License-Identifier: MIT
 * Loads the debug sections of an ELF file. */
#include "dwarf/object.h"

struct loading {
    struct elf *elf;
    struct dwarf_sections *sections;
    size_t compressed_count;
    struct load {
        enum dwarf_section id;
        const struct elf_section *section;
        whet_error failure;
    } loads[DWARF_SECTION_COUNT];
};

static bool load_section(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    struct loading *loading = context;
    struct load *load = &loading->loads[index];
    whet_bytes data;
    if (elf_section_data(loading->elf, load->section, &data, err))
        loading->sections->data[load->id] = data;
    else
        load->failure = *err;
    return load->id != DWARF_INFO || load->failure.status == WHET_OK;
}

static bool is_compressed(const struct elf_section *section)
{
    return (section->flags & SHF_COMPRESSED) || bytes_starts_with(section->name, ".zdebug");
}

static bool load_sections(struct dwarf_sections *sections, struct elf *elf, struct pool *pool,
                          struct dwarf_damage *damage, whet_error *err)
{
    struct loading loading = {.elf = elf, .sections = sections};
    size_t count = 0;
    for (enum dwarf_section id = 0; id < DWARF_SECTION_COUNT; id++) {
        const struct elf_section *section = elf_find_section(elf, dwarf_section_name(id));
        if (!section)
            continue;
        loading.loads[count].id = id;
        loading.loads[count++].section = section;
        loading.compressed_count += is_compressed(section);
    }
    if (!pool_run(loading.compressed_count > 1 ? pool : NULL, count, load_section, &loading, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (loading.loads[i].failure.status == WHET_OK)
            continue;
        *err = loading.loads[i].failure;
        if (!dwarf_damage_note(damage, err, "the section"))
            return false;
    }
    return true;
}

/* A separate debug file keeps the headers of these sections, though not their contents. */
static bool find_code(struct dwarf_object *object, const struct elf *elf, whet_error *err)
{
    for (size_t i = 0; i < elf->section_count; i++) {
        const struct elf_section *section = &elf->sections[i];
        struct dwarf_range range = {section->address,
                                    saturating_add(section->address, section->size)};
        if ((section->flags & SHF_EXECINSTR) && section->size &&
            !vec_push(&object->code, err, range))
            return false;
    }
    struct dwarf_range *code = object->code.data;
    if (!sort_by_key(code, object->code.count, sizeof *code, err))
        return false;
    for (size_t i = 1; i < object->code.count; i++) /* Overlays nest. */
        code[i].end = MAX(code[i].end, code[i - 1].end);
    return true;
}

bool dwarf_object_load(struct dwarf_object *object, struct elf *elf, struct pool *pool,
                       struct dwarf_damage *damage, whet_error *err)
{
    *object = (struct dwarf_object){.sections = {.path = elf->path, .swap = elf->swap}};
    if (!elf_find_section(elf, dwarf_section_name(DWARF_INFO)))
        return error_set(err, WHET_NOT_FOUND, "%s: has no debug information", elf->path);
    if (elf->type == ET_REL)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: the debug information of a relocatable object is not read",
                         elf->path);
    return load_sections(&object->sections, elf, pool, damage, err) && find_code(object, elf, err);
}

void dwarf_object_free(struct dwarf_object *object)
{
    vec_free(&object->code);
}
