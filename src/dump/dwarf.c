/* SPDX-License-Identifier: MIT
 * Chooses the files and the sections to print. */
#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "dump/printer.h"
#include "dwarf/files/supplementary.h"

enum {
    MAX_WARNINGS = 20,
    INDEX_HEADER_SIZE = 16, /* GNU dwp writes that much even if there are no type units. */
};

void print_damage(struct printer *p, const char *dropped)
{
    if (p->damage_count++ < MAX_WARNINGS)
        warning(p->warnings, "%s; dropped %s", p->err.message, dropped);
}

struct member_label member_label(const struct printer *p, uint32_t number)
{
    struct member_label label;
    snprintf(label.text, sizeof label.text, "%s, member %" PRIu32, p->members.package.elf->path,
             number);
    return label;
}

static bool print_sections(struct printer *p, bool *printed)
{
    const struct dwarf_parts *parts = p->parts;
    bool units = parts->info || parts->ranges || parts->locations;
    const struct {
        whet_dwarf_section_id id;
        bool wanted;
        section_printer *print;
    } sections[] = {
        {WHET_DEBUG_ABBREV, parts->abbrev, print_abbrevs},
        {WHET_DEBUG_INFO, units, print_units},
        {WHET_DEBUG_TYPES, parts->info, print_units},
        {WHET_DEBUG_ARANGES, parts->aranges, print_aranges},
        {WHET_DEBUG_PUBNAMES, parts->pubnames, print_pubnames},
        {WHET_DEBUG_GNU_PUBNAMES, parts->pubnames, print_pubnames},
        {WHET_DEBUG_PUBTYPES, parts->pubtypes, print_pubnames},
        {WHET_DEBUG_GNU_PUBTYPES, parts->pubtypes, print_pubnames},
        {WHET_DEBUG_LINE, parts->lines || parts->line_opcodes, print_lines},
        {WHET_DEBUG_FRAME, parts->frames || parts->unwind_rows, print_frames},
        {WHET_EH_FRAME, parts->frames || parts->unwind_rows, print_frames},
    };
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        whet_dwarf_section section = whet_dwarf_get_section(p->dwarf, sections[i].id);
        if (!sections[i].wanted || !section.bytes.size)
            continue;
        output_format(p->out, "%s%s of ", *printed ? "\n" : "", section.name);
        escape_terminal(p->out, bytes_of(p->path));
        output_text(p->out, "\n");
        *printed = true;
        if (!sections[i].print(p, sections[i].id))
            return false;
    }
    return true;
}

/* Closes `dwarf`, and is false if that is NULL. */
static bool print_opened(struct printer *p, whet_dwarf *dwarf, const char *label, bool *printed)
{
    p->dwarf = dwarf;
    p->path = label;
    bool ok = dwarf && print_sections(p, printed);
    whet_dwarf_close(dwarf);
    p->dwarf = NULL;
    p->path = NULL;
    return ok;
}

/* Goes on after a failure, unless it was for want of memory. */
static bool do_without(struct printer *p, const char *dropped)
{
    if (!error_is_survivable(&p->err))
        return false;
    print_damage(p, dropped);
    return true;
}

static bool print_package(struct printer *p, const struct elf *elf, bool *printed)
{
    if (!dwarf_members_load(&p->members, elf->path, &p->err))
        return false;
    /* An index with no columns can claim any number of rows. */
    const struct dwarf_package *package = &p->members.package;
    uint32_t count = package->column_count ? package->unit_count : 0;
    for (uint32_t i = 0; i < count && !p->out->failure; i++) {
        struct member_label label = member_label(p, i + 1);
        whet_dwarf *member = dwarf_members_open(&p->members, i + 1, label.text, &p->err);
        if (!print_opened(p, member, label.text, printed) && !do_without(p, "the member"))
            return false;
    }
    const struct elf_section *types = elf_find_section(elf, ".debug_tu_index");
    if (p->parts->info && types && types->size > INDEX_HEADER_SIZE)
        warning(p->warnings, "%s: the type units of a package are not printed", elf->path);
    return true;
}

static bool find_package(struct printer *p)
{
    CLEANUP(dwarf_paths_free) struct dwarf_paths paths = {0};
    if (!dwarf_paths_of_package(&paths, &p->home, &p->err))
        return false;
    for (size_t i = 0; i < paths.count && !p->members.package.elf; i++)
        if (!dwarf_members_load(&p->members, paths.items[i], &p->err))
            return do_without(p, "the package");
    return true;
}

/* The entries of the supplementary file come last, so that references to them can be followed. */
static bool print_file(struct printer *p, struct elf *elf, struct dwarf_listing *listing)
{
    static const struct dwarf_parts only_entries = {.info = true};
    bool reads_units = p->parts->info || p->parts->ranges || p->parts->locations;
    /* Split units keep their addresses in this section. */
    if (reads_units && elf_find_section(elf, ".debug_addr") && !find_package(p))
        return false;
    if (p->parts->info &&
        !dwarf_supplementary_open(&p->supplementary, elf, &p->home, &listing->search, &p->err) &&
        !do_without(p, "its strings and entries"))
        return false;
    if (!print_opened(p, whet_dwarf_open(elf->path, &p->err), elf->path, &listing->printed))
        return false;
    if (!p->supplementary)
        return true;
    p->parts = &only_entries;
    const char *path = p->supplementary->path;
    return print_opened(p, whet_dwarf_open(path, &p->err), path, &listing->printed) ||
           do_without(p, "its entries");
}

bool dwarf_print(struct dwarf_listing *listing, struct elf *elf, whet_error *err)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct printer p = {
        .parts = &listing->parts, .out = listing->out, .warnings = listing->warnings};
    bool ok =
        dwarf_home_open(&p.home, elf, listing->binary_path, &listing->search, &arena, &p.err) &&
        (elf_find_section(elf, ".debug_cu_index") ? print_package(&p, elf, &listing->printed)
                                                  : print_file(&p, elf, listing));
    if (p.damage_count > MAX_WARNINGS)
        warning(p.warnings, "%s: dropped %zu more parts", elf->path, p.damage_count - MAX_WARNINGS);
    if (!ok)
        *err = p.err;
    dwarf_members_free(&p.members);
    elf_close(p.supplementary);
    return ok;
}
