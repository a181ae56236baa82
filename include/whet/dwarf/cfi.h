/* SPDX-License-Identifier: MIT
 * Call frame information: .debug_frame (DWARF 5, 6.4) and .eh_frame (Linux Standard Base Core 5.0,
 * 10.6), for any architecture. Part of whet/dwarf.h. */
#ifndef WHET_DWARF_CFI_H
#define WHET_DWARF_CFI_H

#include "whet/dwarf/file.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A section of call frame information, from whet_dwarf_get_cfi() or filled in by the caller. It
 * must outlive the iterators that are opened on it. */
typedef struct {
    const char *file, *name; /* For messages. */
    whet_bytes bytes;
    uint64_t address;              /* Where `bytes` are loaded. */
    uint64_t text_base, data_base; /* The bases of the rare textrel and datarel pointers. */
    uint8_t address_size;          /* 4 or 8. A version 4 CIE states its own. */
    bool big_endian;
    bool is_eh; /* .eh_frame, not .debug_frame. */
} whet_cfi_section;

/* `id` is WHET_EH_FRAME or WHET_DEBUG_FRAME. The result borrows from `dwarf`. */
WHET_API whet_cfi_section whet_dwarf_get_cfi(const whet_dwarf *dwarf, whet_dwarf_section_id id);

/* A CIE or an FDE whose contents have not been read. */
typedef struct {
    uint64_t offset;
    uint64_t cie_offset; /* The offset of an FDE's CIE; meaningless in a CIE. */
    whet_bytes body;     /* What follows the CIE id or pointer. */
    bool is_cie;
} whet_cfi_entry;

typedef struct {
    WHET_PRIVATE(8);
} whet_cfi_entries;

/* Iterates from `offset` to the end of the section, or to .eh_frame's terminator. */
WHET_API void whet_cfi_entries_open(whet_cfi_entries *it, const whet_cfi_section *section,
                                    uint64_t offset);
WHET_API bool whet_cfi_entries_next(whet_cfi_entries *it, whet_cfi_entry *entry);
WHET_API bool whet_cfi_entries_check(const whet_cfi_entries *it, whet_error *err);

typedef struct {
    uint64_t offset;
    whet_bytes augmentation, instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint64_t personality; /* The routine's address; if the encoding is indirect, a pointer's. */
    uint8_t version, address_size, segment_size;
    uint8_t fde_encoding, lsda_encoding, personality_encoding;
    bool has_augmentation_data;
    bool signal_frame; /* The caller was interrupted: its pc is not a return address. */
} whet_cfi_cie;

typedef struct {
    uint64_t start, size;
    uint64_t lsda; /* The address of the language-specific data area; 0 if there is none. */
    whet_bytes instructions;
} whet_cfi_fde;

WHET_API bool whet_cfi_read_cie(const whet_cfi_section *section, uint64_t offset, whet_cfi_cie *cie,
                                whet_error *err);

/* `cie` must be the CIE at the entry's `cie_offset`. Consecutive FDEs usually share a CIE, so keep
 * the last one that was read. */
WHET_API bool whet_cfi_read_fde(const whet_cfi_section *section, const whet_cfi_entry *entry,
                                const whet_cfi_cie *cie, whet_cfi_fde *fde, whet_error *err);

/* A call frame instruction. Fields that its opcode does not use are 0. */
typedef struct {
    uint8_t opcode; /* For DW_CFA_advance_loc, offset and restore, the low six bits are clear. */
    uint64_t column;
    /* An address, a second column, or a distance in bytes with the alignment factor applied. A
     * negative offset is in two's complement. */
    uint64_t operand;
    whet_bytes expression;
} whet_cfi_instruction;

typedef struct {
    WHET_PRIVATE(12);
} whet_cfi_instructions;

/* `instructions` belong to `cie` or to one of its FDEs. `cie` must outlive the iterator. */
WHET_API void whet_cfi_instructions_open(whet_cfi_instructions *it, const whet_cfi_section *section,
                                         const whet_cfi_cie *cie, whet_bytes instructions);
WHET_API bool whet_cfi_instructions_next(whet_cfi_instructions *it,
                                         whet_cfi_instruction *instruction);
WHET_API bool whet_cfi_instructions_check(const whet_cfi_instructions *it, whet_error *err);

typedef enum {
    WHET_CFI_UNDEFINED,
    WHET_CFI_SAME_VALUE,
    WHET_CFI_OFFSET,     /* Saved at CFA + offset. */
    WHET_CFI_VAL_OFFSET, /* The value is CFA + offset. */
    WHET_CFI_REGISTER,   /* Held in the column `source`. */
    WHET_CFI_EXPRESSION, /* Saved at the address that the expression gives, starting from CFA. */
    WHET_CFI_VAL_EXPRESSION,
} whet_cfi_rule_kind;

typedef struct {
    uint16_t column;
    uint8_t kind; /* A whet_cfi_rule_kind. */
    uint32_t expression_size;
    union {
        int64_t offset;
        uint64_t source;
        const uint8_t *expression;
    };
} whet_cfi_rule;

/* The canonical frame address (CFA): the value of `expression` if its data is not NULL, otherwise
 * the value of register `column` plus `offset`. */
typedef struct {
    uint64_t column; /* UINT64_MAX until it is defined. */
    int64_t offset;
    whet_bytes expression;
} whet_cfi_cfa;

typedef struct {
    uint64_t start, end;
    whet_cfi_cfa cfa;
    const whet_cfi_rule *rules; /* Unordered. A column without a rule has the ABI's default. */
    uint32_t rule_count;
    bool return_address_signed; /* AArch64's pointer authentication. */
} whet_cfi_row;

/* This iterator is large, but opening it writes only the part that is in use. */
typedef struct {
    WHET_PRIVATE(1600);
} whet_cfi_rows;

/* `cie` must outlive the iterator. Rows are never empty, and together cover the FDE's range. `next`
 * returns a row that is valid until the following call, or NULL at the end. */
WHET_API void whet_cfi_rows_open(whet_cfi_rows *it, const whet_cfi_section *section,
                                 const whet_cfi_cie *cie, const whet_cfi_fde *fde);
WHET_API const whet_cfi_row *whet_cfi_rows_next(whet_cfi_rows *it);
WHET_API bool whet_cfi_rows_check(const whet_cfi_rows *it, whet_error *err);

#ifdef __cplusplus
}
#endif

#ifdef WHET_USES_INLINE
#include "whet/dwarf/inline/cfi_entries.h"
#include "whet/dwarf/inline/cfi_rows.h"
#endif

#endif
