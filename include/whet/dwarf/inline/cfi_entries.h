/* SPDX-License-Identifier: MIT
 * Inline definitions for the entries of whet/dwarf/cfi.h. Not API: see common.h. */
#ifndef WHET_DWARF_INLINE_CFI_ENTRIES_H
#define WHET_DWARF_INLINE_CFI_ENTRIES_H
#ifndef WHET_EXPORT_INLINE
#pragma GCC system_header
#endif

#include "whet/dwarf/cfi.h"
#include "whet/dwarf/inline/common.h"

#ifdef __cplusplus
extern "C" {
#endif

struct WHET_STATE whet_inline_cfi_entries {
    const uint8_t *pos;
    /* 8 bytes can be read at any position below this. `pos` is below it only in an .eh_frame
     * that is little-endian and under 4 GiB. */
    const uint8_t *limit;
    const uint8_t *start, *end;
    const whet_cfi_section *section;
    bool failed;
};

/* clang-format off */
#define WHET_CFI_ENTRY_MEMBERS(X) X(offset) X(cie_offset) X(body.data) X(body.size) X(is_cie)
#define WHET_FDE_MEMBERS(X) X(start) X(size) X(lsda) X(instructions.data) X(instructions.size)
/* clang-format on */

WHET_API bool whet_general_cfi_entries_next(struct whet_inline_cfi_entries *self,
                                            whet_cfi_entry *entry);
WHET_API bool whet_general_cfi_entries_check(const struct whet_inline_cfi_entries *self,
                                             whet_error *err);
WHET_API bool whet_general_cfi_read_fde(const whet_cfi_section *section, whet_bytes body,
                                        const whet_cfi_cie *cie, whet_cfi_fde *fde,
                                        whet_error *err);

/* Finding each entry waits on the length of the one before, so the length is used with as little
 * work as possible. */
WHET_INLINE bool whet_cfi_entries_next(whet_cfi_entries *it, whet_cfi_entry *entry)
{
    WHET_SELF(struct whet_inline_cfi_entries, it);
    const uint8_t *at = self->pos;
    if (WHET_FAST(at < self->limit)) {
        /* Entries vary in size, which defeats the hardware prefetcher. */
        __builtin_prefetch((const void *)((uintptr_t)at + 512));
        uint64_t length = whet_inline_load(at, 4), id = whet_inline_load(at + 4, 4);
        if (WHET_LIKELY(length - 4 < (size_t)(self->limit - at))) {
            self->pos = at + 4 + length;
            entry->offset = (uint64_t)(at - self->start);
            entry->cie_offset = entry->offset + 4 - id;
            entry->is_cie = id == 0;
            entry->body = whet_inline_bytes(at + 8, (size_t)(length - 4));
            return true;
        }
    }
    WHET_RETURN_ITEM(WHET_CFI_ENTRY_MEMBERS, entry, whet_general_cfi_entries_next(self, item));
}

WHET_INLINE bool whet_cfi_entries_check(const whet_cfi_entries *it, whet_error *err)
{
    WHET_SELF(const struct whet_inline_cfi_entries, it);
    return WHET_LIKELY(!self->failed) || whet_general_cfi_entries_check(self, err);
}

enum {
    WHET_EH_PE_PCREL_WORD = 0x10,   /* DW_EH_PE_pcrel with DW_EH_PE_absptr. */
    WHET_EH_PE_PCREL_SDATA4 = 0x1b, /* Of nearly every .eh_frame. */
    WHET_EH_PE_OMIT = 0xff,
};

WHET_HELPER uint64_t whet_inline_sdata4(const uint8_t *at)
{
    return (uint64_t)(int32_t)whet_inline_load(at, 4);
}

/* The body is a start and a size of 4 bytes each, the augmentation data after its size, and the
 * instructions. */
WHET_HELPER bool whet_inline_fde(const whet_cfi_section *section, whet_bytes body,
                                 const whet_cfi_cie *cie, whet_cfi_fde *fde)
{
    if (WHET_UNLIKELY(cie->fde_encoding != WHET_EH_PE_PCREL_SDATA4 || cie->address_size != 8 ||
                      cie->segment_size || !cie->has_augmentation_data || section->big_endian ||
                      body.size < 9))
        return false;
    size_t data_size = body.data[8];
    if (WHET_UNLIKELY(data_size >= 0x80 || data_size > body.size - 9))
        return false;
    uint64_t address = section->address + (uint64_t)(body.data - section->bytes.data), lsda = 0;
    if (cie->lsda_encoding != WHET_EH_PE_OMIT) {
        if (cie->lsda_encoding == WHET_EH_PE_PCREL_SDATA4 && data_size == 4)
            lsda = whet_inline_sdata4(body.data + 9);
        else if (cie->lsda_encoding == WHET_EH_PE_PCREL_WORD && data_size == 8)
            lsda = whet_inline_load(body.data + 9, 8);
        else
            return false;
        lsda = lsda ? address + 9 + lsda : 0;
    }
    fde->start = address + whet_inline_sdata4(body.data);
    fde->size = whet_inline_sdata4(body.data + 4);
    fde->lsda = lsda;
    fde->instructions = whet_inline_bytes(body.data + 9 + data_size, body.size - 9 - data_size);
    return true;
}

WHET_INLINE bool whet_cfi_read_fde(const whet_cfi_section *section, const whet_cfi_entry *entry,
                                   const whet_cfi_cie *cie, whet_cfi_fde *fde, whet_error *err)
{
    if (WHET_FAST(whet_inline_fde(section, entry->body, cie, fde)))
        return true;
    WHET_RETURN_ITEM(WHET_FDE_MEMBERS, fde,
                     whet_general_cfi_read_fde(section, entry->body, cie, item, err));
}

#ifdef __cplusplus
}
#endif

#endif
