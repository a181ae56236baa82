/* SPDX-License-Identifier: MIT
 * Pointer encodings and errors for the readers of call frame information, and the search table of
 * .eh_frame_hdr (Linux Standard Base Core 5.0, 10.6). Results borrow the section. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "dwarf/read/export.h"

/* A pointer encoding is a format, plus what the value is relative to. */
enum {
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_uleb128 = 0x01,
    DW_EH_PE_udata2 = 0x02,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_udata8 = 0x04,
    DW_EH_PE_signed = 0x08,
    DW_EH_PE_sleb128 = 0x09,
    DW_EH_PE_sdata2 = 0x0a,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_sdata8 = 0x0c,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_textrel = 0x20,
    DW_EH_PE_datarel = 0x30,
    DW_EH_PE_funcrel = 0x40,
    DW_EH_PE_aligned = 0x50,
    DW_EH_PE_indirect = 0x80,
    DW_EH_PE_omit = 0xff,
};

/* Reads the FDE at an offset, and its CIE. */
bool cfi_read_fde_at(const whet_cfi_section *section, uint64_t offset, whet_cfi_cie *cie,
                     whet_cfi_fde *fde, whet_error *err);

/* Reads an encoded pointer, without following an indirect one. `c` must point into `section`, and
 * fails on an unknown encoding. `function` is the base for DW_EH_PE_funcrel. */
uint64_t cfi_read_pointer(struct cursor *c, const whet_cfi_section *section, uint8_t encoding,
                          unsigned address_size, uint64_t function);

/* Fills `err` with an error at byte `at` of the section. cfi_fail() also evaluates to false. */
COLD void cfi_report(const whet_cfi_section *section, const uint8_t *at, whet_status status,
                     const char *cause, whet_error *err);

#define cfi_fail(section, at, status, cause, err)                                                  \
    (cfi_report(section, at, status, cause, err), error_result())

/* The contents of .eh_frame_hdr. */
struct cfi_header {
    whet_cfi_section section;
    uint64_t eh_frame_address;
    const uint8_t *table;
    size_t count; /* 0 if there is no table that can be searched. */
    uint8_t encoding, field_size;
};

bool cfi_header_open(const whet_cfi_section *section, struct cfi_header *out, whet_error *err);

/* Finds the .eh_frame offset of the last FDE that starts at or before `address`; false if none. */
bool cfi_header_find(const struct cfi_header *header, uint64_t address, uint64_t *offset);
