/* SPDX-License-Identifier: MIT
 * Uses the linker's table of FDEs where there is one, and otherwise sorts the FDEs once. */
#include "dwarf/cfi/fde_index.h"

#include "base/sort.h"

enum {
    MAX_EMPTY_FDES = 64,
};

static whet_cfi_section section_of(const struct elf *elf, const char *name, whet_bytes bytes,
                                   uint64_t address)
{
    return (whet_cfi_section){.file = elf->path,
                              .name = name,
                              .bytes = bytes,
                              .address = address,
                              .address_size = elf->is_64 ? 8 : 4,
                              .big_endian = order_flip(elf->swap),
                              .is_eh = strcmp(name, ".eh_frame") == 0};
}

/* The FDE of a discarded function stays in .debug_frame, moved to 0 or -1. From 0 it can reach over
 * real code. */
static bool is_live(const struct elf *binary, const whet_cfi_fde *fde)
{
    return fde->start != 0 && fde->size != 0 && elf_bytes_at(binary, fde->start).size != 0;
}

static void sort_fdes(struct fde_index *index, const struct elf *binary)
{
    whet_error err;
    bool ok = true;
    const whet_cfi_section *section = &index->section;
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, section, 0);
    whet_cfi_cie cie;
    bool have_cie = false;
    for (whet_cfi_entry entry; ok && whet_cfi_entries_next(&it, &entry);) {
        if (entry.is_cie)
            continue;
        if (!have_cie || cie.offset != entry.cie_offset)
            have_cie = whet_cfi_read_cie(section, entry.cie_offset, &cie, &err);
        whet_cfi_fde fde;
        if (have_cie && whet_cfi_read_fde(section, &entry, &cie, &fde, &err) &&
            is_live(binary, &fde))
            ok = vec_push(&index->starts, &err,
                          (struct fde_start){.address = fde.start, .offset = entry.offset});
    }
    if (!ok ||
        !sort_by_key(index->starts.data, index->starts.count, sizeof *index->starts.data, &err)) {
        vec_free(&index->starts);
        index->lacked_memory = true;
    }
}

static bool open_named(struct fde_index *index, struct elf *elf, const char *name)
{
    whet_error err;
    whet_bytes bytes;
    const struct elf_section *section = elf_find_section(elf, name);
    if (!section)
        return false;
    if (!elf_section_data(elf, section, &bytes, &err)) {
        index->lacked_memory = !error_is_survivable(&err);
        return false;
    }
    index->section = section_of(elf, name, bytes, section->address);
    return true;
}

/* Goes by the program headers alone, as a file may have no section headers. */
static bool open_header(struct fde_index *index, const struct elf *binary)
{
    const struct elf_segment *segment = elf_find_segment(binary, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    whet_error err;
    uint64_t address = segment->address;
    whet_cfi_section section =
        section_of(binary, ".eh_frame_hdr", elf_bytes_at(binary, address), address);
    if (!cfi_header_open(&section, &index->header, &err))
        return false;
    address = index->header.eh_frame_address;
    index->section = section_of(binary, ".eh_frame", elf_bytes_at(binary, address), address);
    return true;
}

void fde_index_open_eh_frame(struct fde_index *index, struct elf *binary)
{
    bool has_header = open_header(index, binary);
    if (!index->header.count && (open_named(index, binary, ".eh_frame") || has_header))
        sort_fdes(index, binary);
}

void fde_index_open_debug_frame(struct fde_index *index, const struct elf *binary, struct elf *from)
{
    if (open_named(index, from, ".debug_frame"))
        sort_fdes(index, binary);
}

void fde_index_close(struct fde_index *index)
{
    vec_free(&index->starts);
}

/* A function with no instructions shares its address with the next one, and lld's table then has
 * only the empty FDE. The real function's FDE follows in the section. */
static bool pass_empty_fdes(const whet_cfi_section *section, uint64_t offset, whet_cfi_cie *cie,
                            whet_cfi_fde *fde)
{
    whet_error err;
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, section, offset);
    whet_cfi_entry entry;
    for (int tried = 0; fde->size == 0; tried++)
        if (tried == MAX_EMPTY_FDES || !whet_cfi_entries_next(&it, &entry) ||
            (!entry.is_cie && !cfi_read_fde_at(section, entry.offset, cie, fde, &err)))
            return false;
    return true;
}

bool fde_index_find(const struct fde_index *index, uint64_t address, whet_cfi_cie *cie,
                    whet_cfi_fde *fde)
{
    whet_error err;
    uint64_t offset;
    size_t before = sort_count_up_to(index->starts.data, index->starts.count,
                                     sizeof *index->starts.data, address);
    if (before)
        offset = index->starts.data[before - 1].offset;
    else if (!cfi_header_find(&index->header, address, &offset))
        return false;
    return cfi_read_fde_at(&index->section, offset, cie, fde, &err) &&
           pass_empty_fdes(&index->section, offset, cie, fde) && address >= fde->start &&
           address - fde->start < fde->size;
}
