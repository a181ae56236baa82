/* SPDX-License-Identifier: MIT
 * Decodes the entry at an address to learn which GOT slot it jumps through, and finds that slot's
 * relocation. Counting entries instead would go wrong, as their order is not the relocations'. */
#include "symbolize/plt.h"

#include "base/sort.h"
#include "elf/relocate.h"

struct plt_slot {
    uint64_t address;
    uint64_t offset; /* Of its relocation in the section. */
};

static const struct elf_section *either_section(const struct elf *elf, const char *first,
                                                const char *second)
{
    const struct elf_section *section = elf_find_section(elf, first);
    return section ? section : elf_find_section(elf, second);
}

struct plt plt_open(struct elf *elf)
{
    static const char *const names[PLT_SECTION_KINDS] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    struct plt plt = {.elf = elf, .arch = arch_of_elf(elf)};
    if (!plt.arch || !plt.arch->read_plt)
        return plt;
    for (size_t i = 0; i < PLT_SECTION_KINDS; i++)
        plt.sections[i] = elf_find_section(elf, names[i]);
    plt.lazy.section = either_section(elf, ".rela.plt", ".rel.plt");
    plt.eager.section = either_section(elf, ".rela.dyn", ".rel.dyn");
    const struct elf_section *got = either_section(elf, ".got.plt", ".got");
    plt.got = got ? got->address : 0;
    return plt;
}

void plt_close(struct plt *plt)
{
    vec_free(&plt->lazy.slots);
    vec_free(&plt->eager.slots);
}

static size_t relocation_size(const struct plt *plt, const struct plt_relocations *from)
{
    return (size_t)plt->arch->word_size * (from->section->type == SHT_RELA ? 3 : 2);
}

/* The result's type is 0 if the section has no relocation at that offset. */
static struct elf_relocation relocation_at(const struct plt *plt,
                                           const struct plt_relocations *from, uint64_t offset)
{
    struct cursor c = cursor_open_at(from->entries, offset, plt->elf->swap);
    struct elf_relocation r = elf_read_relocation(plt->elf, &c, from->section->type == SHT_RELA);
    return c.failed ? (struct elf_relocation){0} : r;
}

static bool read_relocations(struct plt *plt, struct plt_relocations *from, whet_error *err)
{
    if (from->is_read || !from->section)
        return true;
    from->is_read = true;
    if (!elf_section_data(plt->elf, from->section, &from->entries, err))
        return false;
    size_t size = relocation_size(plt, from);
    for (size_t offset = 0; offset < from->entries.size; offset += size) {
        struct elf_relocation r = relocation_at(plt, from, offset);
        if ((r.symbol || r.type == plt->arch->ifunc_relocation) &&
            !vec_push(&from->slots, err, (struct plt_slot){.address = r.offset, .offset = offset}))
            return false;
    }
    return sort_by_key(from->slots.data, from->slots.count, sizeof(struct plt_slot), err);
}

/* The eager relocations, which may be very many, are read only if the lazy ones lack the slot. */
static bool find_by_slot(struct plt *plt, uint64_t slot, struct elf_relocation *out,
                         whet_error *err)
{
    struct plt_relocations *tables[] = {&plt->lazy, &plt->eager};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct plt_relocations *from = tables[i];
        if (!read_relocations(plt, from, err))
            return false;
        size_t count =
            sort_count_up_to(from->slots.data, from->slots.count, sizeof(struct plt_slot), slot);
        if (count && from->slots.data[count - 1].address == slot) {
            *out = relocation_at(plt, from, from->slots.data[count - 1].offset);
            break;
        }
    }
    return true;
}

/* Leaves `out` alone if the stub refers to no relocation. */
static bool find_relocation(struct plt *plt, struct plt_stub stub, struct elf_relocation *out,
                            whet_error *err)
{
    if (stub.refers_to == PLT_SLOT)
        return find_by_slot(plt, stub.value, out, err);
    if (stub.refers_to == PLT_NOTHING || !plt->lazy.section)
        return true;
    if (!read_relocations(plt, &plt->lazy, err))
        return false;
    uint64_t scale = stub.refers_to == PLT_RELOCATION_INDEX ? relocation_size(plt, &plt->lazy) : 1;
    *out = relocation_at(plt, &plt->lazy, stub.value * scale);
    return true;
}

static struct plt_stub stub_at(const struct plt *plt, uint64_t address)
{
    for (size_t i = 0; i < PLT_SECTION_KINDS; i++) {
        const struct elf_section *section = plt->sections[i];
        if (section && address - section->address < section->size)
            return plt->arch->read_plt(plt->elf, section->address, plt->got, address);
    }
    return (struct plt_stub){0};
}

bool plt_find(struct plt *plt, uint64_t address, struct plt_entry *out, whet_error *err)
{
    *out = (struct plt_entry){0};
    struct elf *elf = plt->elf;
    struct plt_stub stub = stub_at(plt, address);
    struct plt_entry entry = {.start = stub.start, .end = stub.end};
    struct elf_relocation r = {0};
    if (!entry.end)
        return true;
    if (!find_relocation(plt, stub, &r, err))
        return false;
    if (r.type == plt->arch->ifunc_relocation) {
        struct cursor slot = cursor_open(elf_bytes_at(elf, r.offset), elf->swap);
        entry.resolver =
            plt->arch->addends_in_place ? cursor_uint(&slot, plt->arch->word_size) : r.addend;
    } else if (r.symbol) {
        struct elf_symbols *symbols = &plt->dynamic_symbols;
        if (!symbols->elf && !elf_symbols_open_dynamic(elf, symbols, err))
            return false;
        if (r.symbol < symbols->count)
            entry.name = bytes_until_nul(
                elf_symbols_name_onward(symbols, elf_symbols_get(symbols, r.symbol).name));
    }
    if (entry.name.size || entry.resolver)
        *out = entry;
    return true;
}
