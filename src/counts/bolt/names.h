/* SPDX-License-Identifier: MIT
 * Addresses as fdata spells them: a function's name in BOLT, and an offset. */
#pragma once

#include "base/output.h"
#include "code/code.h"
#include "symbolize/plt.h"

struct bolt_names {
    struct code *code;
    struct plt plt;
    uint32_t *ranks; /* For each function: the N of "NAME/N" if it is local, or 0. */
};

/* Names only the functions that are disassembled by now. Close `names` even after a failure. */
bool bolt_names_open(struct bolt_names *names, struct code *code, whet_error *err);

struct bolt_place {
    whet_bytes name; /* Empty if BOLT has no name for the code. */
    uint32_t rank;
    bool is_plt;
    uint64_t offset;
};

bool bolt_names_find(struct bolt_names *names, uint64_t address, struct bolt_place *out,
                     whet_error *err);

/* Writes the place, and then a space. */
void bolt_write_place(struct output *out, const struct bolt_place *place);

/* Suits CLEANUP(). */
void bolt_names_close(struct bolt_names *names);
