/* SPDX-License-Identifier: MIT
 * The jobs on .eh_frame. */
#include "micro.h"

struct frames {
    whet_cfi_section section;
    whet_cfi_cie longest_cie;
    whet_cfi_fde longest;
    whet_cfi_rows *context;
};

enum {
    CACHED_CIES = 32,
};

/* Keeps CIEs, instead of parsing one again for each FDE. */
struct fdes {
    whet_cfi_entries entries;
    whet_cfi_cie *cache;
    const whet_cfi_cie *cie; /* Of the last FDE. */
};

INLINE void open_fdes(struct fdes *it, const whet_cfi_section *section, whet_cfi_cie *cache)
{
    whet_cfi_entries_open(&it->entries, section, 0);
    it->cie = it->cache = cache;
    for (size_t i = 0; i < CACHED_CIES; i++)
        cache[i].offset = UINT64_MAX;
}

INLINE bool next_fde(struct fdes *it, const whet_cfi_section *section, whet_cfi_fde *fde)
{
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it->entries, &entry);) {
        uint64_t offset = entry.is_cie ? entry.offset : entry.cie_offset;
        whet_cfi_cie *cie = &it->cache[offset / 8 % CACHED_CIES];
        if (cie->offset != offset)
            must(whet_cfi_read_cie(section, offset, cie, &err));
        if (!entry.is_cie) {
            it->cie = cie;
            must(whet_cfi_read_fde(section, &entry, cie, fde, &err));
            return true;
        }
    }
    must(whet_cfi_entries_check(&it->entries, &err));
    return false;
}

static uint64_t entries(const void *section)
{
    uint64_t sum = 0;
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, section, 0);
    for (whet_cfi_entry entry; whet_cfi_entries_next(&it, &entry);) {
        whet_cfi_cie cie;
        if (entry.is_cie) /* gimli's iterator parses them. */
            must(whet_cfi_read_cie(section, entry.offset, &cie, &err));
        sum = fold(sum, entry.offset + (entry.is_cie ? cie.code_alignment : entry.cie_offset));
    }
    must(whet_cfi_entries_check(&it, &err));
    return sum;
}

INLINE uint64_t fold_instructions(uint64_t sum, const whet_cfi_section *section,
                                  const whet_cfi_cie *cie, const whet_cfi_fde *fde)
{
    whet_cfi_instructions it;
    whet_cfi_instructions_open(&it, section, cie, fde->instructions);
    for (whet_cfi_instruction in; whet_cfi_instructions_next(&it, &in);)
        sum = fold(sum, in.operand + in.column);
    must(whet_cfi_instructions_check(&it, &err));
    return sum;
}

INLINE uint64_t fold_rows(uint64_t sum, whet_cfi_rows *it, const whet_cfi_section *section,
                          const whet_cfi_cie *cie, const whet_cfi_fde *fde)
{
    whet_cfi_rows_open(it, section, cie, fde);
    for (const whet_cfi_row *row; (row = whet_cfi_rows_next(it));) {
        __asm__ volatile("" : "+r"(row) : : "memory"); /* The whole row must be there. */
        uint64_t cfa = row->cfa.expression.data ? 0 : (uint64_t)row->cfa.offset + row->cfa.column;
        sum = fold(sum, (row->start ^ row->end << 1) + cfa);
    }
    must(whet_cfi_rows_check(it, &err));
    return sum;
}

static uint64_t fdes(const void *section)
{
    uint64_t sum = 0;
    struct fdes it;
    whet_cfi_cie cache[CACHED_CIES];
    open_fdes(&it, section, cache);
    for (whet_cfi_fde fde; next_fde(&it, section, &fde);)
        sum = fold(sum, fde.start + fde.size + fde.lsda);
    return sum;
}

static uint64_t instructions(const void *section)
{
    uint64_t sum = 0;
    struct fdes it;
    whet_cfi_cie cache[CACHED_CIES];
    open_fdes(&it, section, cache);
    for (whet_cfi_fde fde; next_fde(&it, section, &fde);)
        sum = fold_instructions(sum, section, it.cie, &fde);
    return sum;
}

static uint64_t rows(const void *section)
{
    uint64_t sum = 0;
    struct fdes it;
    whet_cfi_cie cache[CACHED_CIES];
    whet_cfi_rows context;
    open_fdes(&it, section, cache);
    for (whet_cfi_fde fde; next_fde(&it, section, &fde);)
        sum = fold_rows(sum, &context, section, it.cie, &fde);
    return sum;
}

static uint64_t longest_parse(const void *input)
{
    const struct frames *f = input;
    return fold_instructions(0, &f->section, &f->longest_cie, &f->longest);
}

static uint64_t longest_new_context(const void *input)
{
    const struct frames *f = input;
    whet_cfi_rows context;
    return fold_rows(0, &context, &f->section, &f->longest_cie, &f->longest);
}

static uint64_t longest_reused_context(const void *input)
{
    const struct frames *f = input;
    return fold_rows(0, f->context, &f->section, &f->longest_cie, &f->longest);
}

static void find_longest(struct frames *f)
{
    size_t most = 0;
    struct fdes it;
    whet_cfi_cie cache[CACHED_CIES];
    open_fdes(&it, &f->section, cache);
    for (whet_cfi_fde fde; next_fde(&it, &f->section, &fde);) {
        size_t count = 0;
        whet_cfi_instructions all;
        whet_cfi_instructions_open(&all, &f->section, it.cie, fde.instructions);
        for (whet_cfi_instruction in; whet_cfi_instructions_next(&all, &in);)
            count++;
        if (count > most) {
            most = count;
            f->longest_cie = *it.cie;
            f->longest = fde;
        }
    }
}

void run_frames(const whet_dwarf *dwarf)
{
    whet_cfi_rows context;
    struct frames f = {.section = whet_dwarf_get_cfi(dwarf, WHET_EH_FRAME), .context = &context};
    measure("cfi-entries", entries, &f.section);
    measure("cfi-fdes", fdes, &f.section);
    measure("cfi-instructions", instructions, &f.section);
    measure("cfi-rows", rows, &f.section);
    find_longest(&f);
    measure("longest-fde-parse", longest_parse, &f);
    measure("longest-fde-new-context", longest_new_context, &f);
    measure("longest-fde-reused-context", longest_reused_context, &f);
}
