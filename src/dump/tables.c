/* SPDX-License-Identifier: MIT
 * Prints abbreviations, and the tables that find a unit by address or by name. */
#include "dump/printer.h"

static void print_abbrev(struct output *out, whet_dwarf_abbrevs *it,
                         const whet_dwarf_abbrev *abbrev)
{
    print_unsigned(out, "  ", abbrev->code);
    print_name(out, " ", FAMILY_TAG, abbrev->tag);
    output_text(out, abbrev->has_children ? " with children\n" : "\n");
    for (whet_dwarf_spec spec; whet_dwarf_abbrevs_next_spec(it, &spec);) {
        print_name(out, "    ", FAMILY_AT, spec.name);
        print_name(out, " ", FAMILY_FORM, spec.form);
        if (spec.form == DW_FORM_implicit_const)
            print_signed(out, " ", (uint64_t)spec.implicit_const);
        output_text(out, "\n");
    }
}

bool print_abbrevs(struct printer *p, whet_dwarf_section_id id)
{
    whet_dwarf_abbrevs it;
    for (uint64_t offset = 0; print_goes_on(p, id, offset);
         offset = whet_dwarf_abbrevs_offset(&it)) {
        print_offset(p->out, "\ntable ", offset);
        output_text(p->out, "\n");
        whet_dwarf_abbrevs_open(&it, p->dwarf, offset);
        for (whet_dwarf_abbrev abbrev; whet_dwarf_abbrevs_next(&it, &abbrev);)
            print_abbrev(p->out, &it, &abbrev);
        if (!whet_dwarf_abbrevs_check(&it, &p->err)) {
            print_damage(p, "the rest of the section");
            break;
        }
    }
    return true;
}

static void print_set_header(struct output *out, uint64_t offset, uint64_t unit_offset)
{
    print_offset(out, "\nset ", offset);
    print_offset(out, ": unit ", unit_offset);
    output_text(out, "\n");
}

bool print_aranges(struct printer *p, whet_dwarf_section_id id)
{
    whet_dwarf_aranges it;
    for (uint64_t offset = 0; print_goes_on(p, id, offset); offset = it.end_offset) {
        if (!whet_dwarf_aranges_open(&it, p->dwarf, offset, &p->err)) {
            print_damage(p, print_goes_on(p, id, it.end_offset) ? "the set"
                                                                : "the rest of the section");
            continue;
        }
        print_set_header(p->out, offset, it.unit_offset);
        for (whet_dwarf_range range; whet_dwarf_aranges_next(&it, &range);) {
            print_range(p->out, "  ", range);
            output_text(p->out, "\n");
        }
    }
    return true;
}

/* The flags are the top byte of a .gdb_index entry (gdb's manual, ".gdb_index section format"). */
static void print_gnu_flags(struct output *out, uint8_t flags)
{
    static const char *const kinds[8] = {"",       " type", " variable", " function",
                                         " other", " ?",    " ?",        " ?"};
    output_text(out, flags & 0x80 ? " static" : " global");
    output_text(out, kinds[flags >> 4 & 7]);
}

bool print_pubnames(struct printer *p, whet_dwarf_section_id id)
{
    whet_dwarf_pubnames it;
    for (uint64_t offset = 0; print_goes_on(p, id, offset); offset = it.end_offset) {
        if (!whet_dwarf_pubnames_open(&it, p->dwarf, id, offset, &p->err)) {
            print_damage(p, print_goes_on(p, id, it.end_offset) ? "the set"
                                                                : "the rest of the section");
            continue;
        }
        print_set_header(p->out, offset, it.unit_offset);
        for (whet_dwarf_pubname name; whet_dwarf_pubnames_next(&it, &name);) {
            print_offset(p->out, "  +", name.offset);
            if (id == WHET_DEBUG_GNU_PUBNAMES || id == WHET_DEBUG_GNU_PUBTYPES)
                print_gnu_flags(p->out, name.gnu_flags);
            print_quoted(p->out, " ", name.name);
            output_text(p->out, "\n");
        }
        if (!whet_dwarf_pubnames_check(&it, &p->err))
            print_damage(p, "the rest of the set");
    }
    return true;
}
