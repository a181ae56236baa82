/* SPDX-License-Identifier: MIT
 * Call frame information: .debug_frame (DWARF 5, 6.4) and .eh_frame (Linux Standard Base Core 5.0,
 * 10.6), for any architecture. Part of whet/dwarf.h. */
#ifndef WHET_DWARF_CFI_H
#define WHET_DWARF_CFI_H

#include "whet/dwarf/file.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Get one from a file or fill one in. It must outlive the iterators that are opened on it. */
typedef struct {
    const char *file, *name; /* For messages. */
    whet_bytes bytes;
    uint64_t address;              /* Where `bytes` are loaded. */
    uint64_t text_base, data_base; /* For pointers that are relative to them, which are rare. */
    uint8_t address_size;          /* 4 or 8. A version 4 CIE states its own. */
    bool big_endian;
    bool is_eh; /* .eh_frame, not .debug_frame. */
} whet_cfi_section;

/* `id` is WHET_EH_FRAME or WHET_DEBUG_FRAME. The result borrows from `dwarf`. */
WHET_API whet_cfi_section whet_dwarf_get_cfi(const whet_dwarf *dwarf, whet_dwarf_section_id id);

/* A CIE or an FDE whose contents have not been read. */
typedef struct {
    uint64_t offset;
    uint64_t cie_offset; /* Of an FDE's CIE; it means nothing in a CIE. */
    whet_bytes body;     /* What follows the CIE id or pointer. */
    bool is_cie;
} whet_cfi_entry;

typedef struct {
    WHET_PRIVATE(8);
} whet_cfi_entries;

/* From an offset to the section's end, or to .eh_frame's terminator. */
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
    uint64_t personality; /* With an indirect encoding, the address of a pointer to it. */
    uint8_t version, address_size, segment_size;
    uint8_t fde_encoding, lsda_encoding, personality_encoding;
    bool has_augmentation_data;
    bool signal_frame; /* The caller was interrupted: its pc is not a return address. */
} whet_cfi_cie;

typedef struct {
    uint64_t start, size;
    uint64_t lsda; /* 0 if it has none. */
    whet_bytes instructions;
} whet_cfi_fde;

WHET_API bool whet_cfi_read_cie(const whet_cfi_section *section, uint64_t offset, whet_cfi_cie *cie,
                                whet_error *err);

/* `cie` is the one at the entry's `cie_offset`. Runs of FDEs share one, so keep the last. */
WHET_API bool whet_cfi_read_fde(const whet_cfi_section *section, const whet_cfi_entry *entry,
                                const whet_cfi_cie *cie, whet_cfi_fde *fde, whet_error *err);

/* What the opcode lacks is 0. */
typedef struct {
    uint8_t opcode; /* Without the operand that three of them hold in their low six bits. */
    uint64_t column;
    /* An address, a second column, or a distance in bytes: alignment factors are applied. A
     * negative offset is in two's complement. */
    uint64_t operand;
    whet_bytes expression;
} whet_cfi_instruction;

typedef struct {
    WHET_PRIVATE(12);
} whet_cfi_instructions;

/* `instructions` are those of `cie`, which must outlive the iterator, or of one of its FDEs. */
WHET_API void whet_cfi_instructions_open(whet_cfi_instructions *it, const whet_cfi_section *section,
                                         const whet_cfi_cie *cie, whet_bytes instructions);
WHET_API bool whet_cfi_instructions_next(whet_cfi_instructions *it,
                                         whet_cfi_instruction *instruction);
WHET_API bool whet_cfi_instructions_check(const whet_cfi_instructions *it, whet_error *err);

typedef enum {
    WHET_CFI_UNDEFINED,
    WHET_CFI_SAME_VALUE,
    WHET_CFI_OFFSET,     /* Saved at CFA + offset. */
    WHET_CFI_VAL_OFFSET, /* It is CFA + offset. */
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

/* The canonical frame address: the expression's value if its data is not NULL, otherwise a
 * column's plus an offset. */
typedef struct {
    uint64_t column; /* UINT64_MAX until it is defined. */
    int64_t offset;
    whet_bytes expression;
} whet_cfi_cfa;

typedef struct {
    uint64_t start, end;
    whet_cfi_cfa cfa;
    const whet_cfi_rule *rules; /* In no order. A column that has none follows the ABI's default. */
    uint32_t rule_count;
    bool return_address_signed; /* AArch64's pointer authentication. */
} whet_cfi_row;

/* It is large, but opening writes only the part that is in use. */
typedef struct {
    WHET_PRIVATE(1600);
} whet_cfi_rows;

/* `cie` must outlive the iterator. Rows are never empty, and together cover the FDE's range. A row
 * is valid until the next call, and NULL at the end. */
WHET_API void whet_cfi_rows_open(whet_cfi_rows *it, const whet_cfi_section *section,
                                 const whet_cfi_cie *cie, const whet_cfi_fde *fde);
WHET_API const whet_cfi_row *whet_cfi_rows_next(whet_cfi_rows *it);
WHET_API bool whet_cfi_rows_check(const whet_cfi_rows *it, whet_error *err);

#ifdef __cplusplus
}
#endif

#endif
