/* SPDX-License-Identifier: MIT
 * What the printers of the debug sections share. */
#pragma once

#include <limits.h>

#include "dump/dwarf.h"
#include "dump/members.h"
#include "dump/names.h"
#include "dwarf/files/companions.h"
#include "whet/dwarf.h"

struct printer {
    const char *path;
    const whet_dwarf *dwarf;
    const struct dwarf_parts *parts;
    struct output *out;
    const whet_warnings *warnings;
    struct dwarf_home home;
    struct dwarf_members members; /* Of the file's package, or of the file if it is one. */
    struct elf *supplementary;    /* NULL if there is none, or it was not found. */
    size_t damage_count;
    whet_error err; /* Of the last read that failed. */
};

/* Warns of `err`, which cost `dropped`. */
void print_damage(struct printer *p, const char *dropped);

/* What a member of the package is called in headings and messages. */
struct member_label {
    char text[PATH_MAX + 32];
};
struct member_label member_label(const struct printer *p, uint32_t number);

/* Whether a section has more to print at `offset`, and someone still reads it. */
static inline bool print_goes_on(const struct printer *p, whet_dwarf_section_id id, uint64_t offset)
{
    return offset < whet_dwarf_get_section(p->dwarf, id).bytes.size && !p->out->failure;
}

/* Each of these writes `before` and then a value. */
void print_hex(struct output *out, const char *before, uint64_t value, unsigned least_digits);
void print_unsigned(struct output *out, const char *before, uint64_t value);
void print_signed(struct output *out, const char *before, uint64_t twos_complement);
void print_quoted(struct output *out, const char *before, whet_bytes text);
void print_block(struct output *out, const char *before, whet_bytes block);
void print_name(struct output *out, const char *before, enum dwarf_family family, uint64_t value);
void print_range(struct output *out, const char *before, whet_dwarf_range range);

static inline void print_offset(struct output *out, const char *before, uint64_t offset)
{
    print_hex(out, before, offset, 8);
}

static inline void print_address(struct output *out, const char *before, uint64_t address)
{
    print_hex(out, before, address, 1);
}

/* The operations, in parentheses. `owner` is the offset of its entry, CIE or FDE in `section`. */
void print_expression(struct printer *p, whet_bytes expression, whet_dwarf_encoding encoding,
                      const char *section, uint64_t owner);

/* Each prints one section. They fail only for want of memory. */
typedef bool section_printer(struct printer *p, whet_dwarf_section_id id);
section_printer print_abbrevs, print_units, print_aranges, print_pubnames, print_lines,
    print_frames;
