/* SPDX-License-Identifier: MIT
 * Chooses the sections to print, and writes the values that all of them hold. */
#include "base/escape.h"
#include "view/dwarf_printer.h"

enum {
    MAX_WARNINGS = 20,
};

static const char hex_digits[] = "0123456789abcdef";

void print_damage(struct printer *p, const char *dropped)
{
    if (p->damage_count++ < MAX_WARNINGS)
        warning(p->warnings, "%s; dropped %s", p->err.message, dropped);
}

void print_hex(struct output *out, const char *before, uint64_t value, unsigned least_digits)
{
    uint8_t text[18], *end = text + sizeof text, *start = end;
    for (; value || (size_t)(end - start) < least_digits; value >>= 4)
        *--start = (uint8_t)hex_digits[value & 15];
    *--start = 'x';
    *--start = '0';
    output_text(out, before);
    output_bytes(out, (whet_bytes){start, (size_t)(end - start)});
}

void print_unsigned(struct output *out, const char *before, uint64_t value)
{
    output_text(out, before);
    output_number(out, value);
}

void print_signed(struct output *out, const char *before, uint64_t twos_complement)
{
    bool negative = twos_complement >> 63;
    output_text(out, before);
    print_unsigned(out, negative ? "-" : "", negative ? -twos_complement : twos_complement);
}

void print_quoted(struct output *out, const char *before, whet_bytes text)
{
    output_text(out, before);
    output_text(out, "\"");
    escape_terminal(out, text);
    output_text(out, "\"");
}

void print_block(struct output *out, const char *before, whet_bytes block)
{
    output_text(out, before);
    output_text(out, "<");
    for (size_t i = 0; i < block.size; i++) {
        char pair[] = {hex_digits[block.data[i] >> 4], hex_digits[block.data[i] & 15], 0};
        output_text(out, pair);
    }
    output_text(out, ">");
}

void print_name(struct output *out, const char *before, enum dwarf_family family, uint64_t value)
{
    const char *name = dwarf_name(family, value);
    output_text(out, before);
    output_text(out, dwarf_family_prefix(family));
    if (name)
        output_text(out, name);
    else
        print_hex(out, "", value, 1);
}

void print_range(struct output *out, const char *before, whet_dwarf_range range)
{
    output_text(out, before);
    print_address(out, "[", range.start);
    print_address(out, ", ", range.end);
    output_text(out, ")");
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

bool dwarf_print(const char *path, const struct dwarf_parts *parts, struct output *out,
                 const whet_warnings *warnings, bool *printed, whet_error *err)
{
    whet_dwarf *dwarf = whet_dwarf_open(path, err);
    if (!dwarf)
        return false;
    struct printer p = {
        .path = path, .dwarf = dwarf, .parts = parts, .out = out, .warnings = warnings};
    bool ok = print_sections(&p, printed);
    if (p.damage_count > MAX_WARNINGS)
        warning(warnings, "%s: dropped %zu more parts", path, p.damage_count - MAX_WARNINGS);
    if (!ok)
        *err = p.err;
    whet_dwarf_close(dwarf);
    return ok;
}
