/* SPDX-License-Identifier: MIT
 * Chooses the files and the sections to print. */
#include "base/escape.h"
#include "dump/printer.h"

enum {
    MAX_WARNINGS = 20,
    INDEX_HEADER_SIZE = 16, /* GNU dwp writes that much even if there are no type units. */
};

void print_damage(struct printer *p, const char *dropped)
{
    if (p->damage_count++ < MAX_WARNINGS)
        warning(p->warnings, "%s; dropped %s", p->err.message, dropped);
}

static bool print_sections(struct printer *p)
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
        output_format(p->out, "%s%s of ", p->has_printed ? "\n" : "", section.name);
        escape_terminal(p->out, bytes_of(p->path));
        output_text(p->out, "\n");
        p->has_printed = true;
        if (!sections[i].print(p, sections[i].id))
            return false;
    }
    return true;
}

/* Prints `dwarf` and closes it. False if `dwarf` is NULL, as after a failed open. */
static bool print_opened(struct printer *p, whet_dwarf *dwarf, const char *label)
{
    p->dwarf = dwarf;
    p->path = label;
    bool ok = dwarf && print_sections(p);
    whet_dwarf_close(dwarf);
    p->dwarf = NULL;
    p->path = NULL;
    return ok;
}

/* Warns of the failure in `p->err` and returns true, unless memory ran out. */
static bool do_without(struct printer *p, const char *dropped)
{
    if (!error_is_survivable(&p->err))
        return false;
    print_damage(p, dropped);
    return true;
}

static bool print_package(struct printer *p, const struct elf *elf)
{
    struct dwarf_damage ignored = {0}; /* member_open() meets the same damage. */
    if (!dwarf_package_open(&p->package, elf->path, NULL, &ignored, &p->err))
        return false;
    /* An index with no columns can claim any number of rows. */
    uint32_t count = p->package.column_count ? p->package.unit_count : 0;
    for (uint32_t i = 0; i < count && !p->out->failure; i++) {
        char label[MEMBER_LABEL_SIZE];
        whet_dwarf *member = member_open(&p->package, i + 1, label, &p->err);
        if (!print_opened(p, member, label) && !do_without(p, "the member"))
            return false;
    }
    const struct elf_section *types = elf_find_section(elf, ".debug_tu_index");
    if (p->parts->info && types && types->size > INDEX_HEADER_SIZE)
        warning(p->warnings, "%s: the type units of a package are not printed", elf->path);
    return true;
}

/* The entries of the supplementary file come last, so that references to them can be followed. */
static bool print_file(struct printer *p, struct elf *elf, const struct elf_search *search)
{
    static const struct dwarf_parts only_entries = {.info = true};
    bool reads_units = p->parts->info || p->parts->ranges || p->parts->locations;
    struct dwarf_damage ignored = {0};
    /* Split units keep their addresses in this section. */
    if (reads_units && elf_find_section(elf, ".debug_addr") &&
        !dwarf_package_search(&p->package, &p->home, NULL, &ignored, &p->err) &&
        !do_without(p, "the package"))
        return false;
    if (p->parts->info &&
        !dwarf_supplementary_open(&p->supplementary, elf, &p->home, search, &p->err) &&
        !do_without(p, "its strings and entries"))
        return false;
    if (!print_opened(p, whet_dwarf_open(elf->path, &p->err), elf->path))
        return false;
    if (!p->supplementary)
        return true;
    p->parts = &only_entries;
    const char *path = p->supplementary->path;
    return print_opened(p, whet_dwarf_open(path, &p->err), path) || do_without(p, "its entries");
}

/* `*has_printed` tells whether any section has been printed, by this call or an earlier one. */
static bool print_elf(const struct dwarf_listing *listing, struct elf *elf, const char *binary_path,
                      bool *has_printed, whet_error *err)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct printer p = {.parts = &listing->parts,
                        .out = listing->out,
                        .warnings = listing->warnings,
                        .has_printed = *has_printed};
    bool ok = dwarf_home_open(&p.home, elf, binary_path, &listing->search, &arena, &p.err);
    if (elf_find_section(elf, ".debug_cu_index"))
        ok = ok && print_package(&p, elf);
    else
        ok = ok && print_file(&p, elf, &listing->search);
    if (p.damage_count > MAX_WARNINGS)
        warning(p.warnings, "%s: dropped %zu more parts", elf->path, p.damage_count - MAX_WARNINGS);
    if (!ok)
        *err = p.err;
    *has_printed = p.has_printed;
    dwarf_package_close(&p.package);
    elf_close(p.supplementary);
    return ok;
}

/* A stripped binary keeps .eh_frame, and its debug file has the rest. */
bool dwarf_print(const struct dwarf_listing *listing, struct elf *binary, whet_error *err)
{
    bool has_dwarf = elf_has_dwarf(binary) || elf_find_section(binary, ".debug_info.dwo");
    struct elf_found debug = {0};
    if (!has_dwarf && !elf_find_debug_file(&listing->search, binary, binary->path, &debug, err))
        return false;
    CLEANUP(elf_close_scoped) struct elf *debug_file = debug.elf;
    bool is_bare = !has_dwarf && !debug_file, has_printed = false;
    /* The debug file may be the whole binary as it was before stripping. */
    bool is_whole = debug_file && elf_find_section(debug_file, ".eh_frame");
    if ((debug_file && !print_elf(listing, debug_file, binary->path, &has_printed, err)) ||
        (!is_whole && !print_elf(listing, binary, binary->path, &has_printed, err)))
        return false;
    if (!has_printed && is_bare)
        return error_set(err, WHET_NOT_FOUND, "nothing to print: %s", debug.why.message);
    if (!has_printed)
        return error_set(err, WHET_NOT_FOUND, "%s: has none of those sections", binary->path);
    if (is_bare && listing->parts.info)
        warning(listing->warnings, "%s", debug.why.message);
    return true;
}
