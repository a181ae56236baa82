/* SPDX-License-Identifier: MIT
 * What the printers of the debug sections share. */
#pragma once

#include <limits.h>

#include "dump/dwarf.h"
#include "dump/names.h"
#include "dwarf/files/package.h"
#include "dwarf/read/constants.h"
#include "whet/dwarf.h"

struct printer {
    const char *path;
    const whet_dwarf *dwarf;
    const struct dwarf_parts *parts;
    struct output *out;
    const whet_warnings *warnings;
    struct dwarf_home home;
    struct dwarf_package package; /* The file's package, or the file itself if it is one. */
    struct elf *supplementary;    /* NULL if there is none, or it was not found. */
    size_t damage_count;
    bool has_printed; /* A section's heading has been printed. */
    whet_error err;   /* Of the last read that failed. */
};

/* Warns of the failure in `p->err`. `dropped` names what could not be printed. */
void print_damage(struct printer *p, const char *dropped);

#define MEMBER_LABEL_SIZE (PATH_MAX + 32)

/* Opens the member in row `number` of the package's index, and sets `label` to its name for
 * headings and messages. The result borrows from `package`. */
whet_dwarf *member_open(const struct dwarf_package *package, uint32_t number,
                        char label[MEMBER_LABEL_SIZE], whet_error *err);

/* Whether a section has more to print at `offset`, and the output has not failed. */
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
void print_range(struct output *out, const char *before, whet_dwarf_range range);

static inline void print_offset(struct output *out, const char *before, uint64_t offset)
{
    print_hex(out, before, offset, 8);
}

static inline void print_address(struct output *out, const char *before, uint64_t address)
{
    print_hex(out, before, address, 1);
}

/* Prints the operations in parentheses. For warnings, `owner` is the offset in `section` of the
 * entry, CIE or FDE that holds the expression. */
void print_expression(struct printer *p, whet_bytes expression, whet_dwarf_encoding encoding,
                      const char *section, uint64_t owner);

/* Each of these prints one section, and fails only when memory runs out. */
typedef bool section_printer(struct printer *p, whet_dwarf_section_id id);
section_printer print_abbrevs, print_units, print_aranges, print_pubnames, print_lines,
    print_frames;

/* Inline, so that the lengths of the constant strings are known. */
static ALWAYS_INLINE void print_name(struct output *out, const char *before,
                                     enum dwarf_family family, uint64_t value)
{
    const char *name = dwarf_name(family, value);
    output_text(out, before);
    output_text(out, dwarf_family_prefix(family));
    if (name)
        output_text(out, name);
    else
        print_hex(out, "", value, 1);
}
