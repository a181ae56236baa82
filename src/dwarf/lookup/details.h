/* SPDX-License-Identifier: MIT
 * Rarely wanted details, which dwarf_lookup_addresses() does not pay for: where static variables
 * are declared, and the file and address at which a function starts. One thread uses a handle. */
#pragma once

#include "dwarf/lookup/lookup.h"

/* Whatever is unknown is empty or 0. Text lasts until close. */
struct dwarf_declaration {
    whet_bytes file;
    uint32_t line;
    uint64_t low_pc; /* Set only for code that is in one piece. */
};

struct dwarf_code_details {
    whet_bytes comp_dir;
    struct dwarf_declaration *functions; /* Innermost first. */
    size_t count;
    /* For an address at line 0: the last earlier row of its sequence that has a line. */
    struct source_frame earlier;
};

struct dwarf_details;

/* `lookup` must outlive the handle, and must have looked up any address of code that is asked about
 * here. Damage loses only the details of its unit, and the first fault
 * goes to `warnings`. The functions below fail only when memory runs out. */
struct dwarf_details *dwarf_details_open(const struct dwarf_lookup *lookup,
                                         const whet_warnings *warnings, whet_error *err);

/* Finds the variable that starts at `address` (DWARF 5, 4.1). The first call reads every unit. */
bool dwarf_details_of_variable(struct dwarf_details *details, uint64_t address,
                               struct dwarf_declaration *out, whet_error *err);

/* Fills the zeroed `out[i]` for each of the ascending, distinct `addresses`, of which there is at
 * least one. `out[i].earlier` is filled only if `wants_earlier`. */
bool dwarf_details_of_code(struct dwarf_details *details, const uint64_t *addresses, size_t count,
                           bool wants_earlier, struct dwarf_code_details *out, whet_error *err);

/* The MD5 that the unit at `address` gives for a file, or NULL. It lasts as long as the lookup. */
bool dwarf_details_of_file(struct dwarf_details *details, uint64_t address, whet_bytes path,
                           const uint8_t **md5, whet_error *err);

/* `details` may be NULL. */
void dwarf_details_close(struct dwarf_details *details);
