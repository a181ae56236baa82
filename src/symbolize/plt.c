/* SPDX-License-Identifier: MIT
 * Decodes the entry at an address to learn which GOT slot it jumps through, and finds that slot's
 * relocation. Counting entries instead would go wrong, as their order is not the relocations'. */
#include "symbolize/plt.h"

#include "base/sort.h"

enum {
    ENTRY_SIZE = 16,
    SHORT_ENTRY_SIZE = 8, /* A jump and a two-byte no-op, where nothing is bound lazily. */
};

struct plt_slot {
    uint64_t address;
    uint64_t offset; /* Of its relocation in the section. */
};

struct relocation {
    uint64_t slot, addend;
    uint32_t type, symbol;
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
    struct plt plt = {.elf = elf};
    if (elf->machine != EM_X86_64 && elf->machine != EM_386)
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

static size_t relocation_size(const struct elf *elf, const struct elf_section *section)
{
    return (size_t)(elf->is_64 ? 8 : 4) * (section->type == SHT_RELA ? 3 : 2);
}

/* Of type 0 if the section has none at that offset. */
static struct relocation read_relocation(const struct elf *elf, const struct plt_relocations *from,
                                         uint64_t offset)
{
    unsigned word = elf->is_64 ? 8 : 4;
    struct cursor c = cursor_open_at(from->entries, offset, elf->swap);
    struct relocation r = {.slot = cursor_uint(&c, word)};
    uint64_t info = cursor_uint(&c, word);
    r.type = (uint32_t)(elf->is_64 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
    r.symbol = (uint32_t)(elf->is_64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
    if (from->section->type == SHT_RELA)
        r.addend = cursor_uint(&c, word);
    return c.failed ? (struct relocation){0} : r;
}

static bool is_ifunc(const struct elf *elf, struct relocation r)
{
    return r.type == (elf->machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE);
}

static bool read_relocations(struct elf *elf, struct plt_relocations *from, whet_error *err)
{
    if (from->is_read || !from->section)
        return true;
    from->is_read = true;
    if (!elf_section_data(elf, from->section, &from->entries, err))
        return false;
    size_t size = relocation_size(elf, from->section);
    for (size_t offset = 0; offset < from->entries.size; offset += size) {
        struct relocation r = read_relocation(elf, from, offset);
        if ((r.symbol || is_ifunc(elf, r)) &&
            !vec_push(&from->slots, err, (struct plt_slot){r.slot, offset}))
            return false;
    }
    return sort_by_key(from->slots.data, from->slots.count, sizeof(struct plt_slot), err);
}

/* The eager relocations, which may be very many, are read only if the lazy ones lack the slot. */
static bool find_relocation(struct plt *plt, uint64_t slot, struct relocation *out, whet_error *err)
{
    struct plt_relocations *tables[] = {&plt->lazy, &plt->eager};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct plt_relocations *from = tables[i];
        if (!read_relocations(plt->elf, from, err))
            return false;
        size_t count =
            sort_count_up_to(from->slots.data, from->slots.count, sizeof(struct plt_slot), slot);
        if (count && from->slots.data[count - 1].address == slot) {
            *out = read_relocation(plt->elf, from, from->slots.data[count - 1].offset);
            break;
        }
    }
    return true;
}

static bool skip(struct cursor *c, const char *opcode)
{
    bool present = bytes_starts_with((whet_bytes){c->pos, cursor_left(c)}, opcode);
    cursor_take(c, present ? strlen(opcode) : 0);
    return present;
}

/* Leaves `out` alone if the code is not an entry's, as at the head of .plt. */
static bool decode_entry(struct plt *plt, uint64_t start, struct relocation *out, whet_error *err)
{
    struct elf *elf = plt->elf;
    bool is_386 = elf->machine == EM_386;
    whet_bytes code = elf_bytes_at(elf, start);
    struct cursor c = cursor_open(code, elf->swap);
    skip(&c, is_386 ? "\xf3\x0f\x1e\xfb" : "\xf3\x0f\x1e\xfa"); /* endbr */
    /* With IBT, the half of an entry that binds it stands apart, and pushes its relocation. */
    if (plt->lazy.section && skip(&c, "\x68")) {
        uint64_t scale = is_386 ? 1 : relocation_size(elf, plt->lazy.section);
        if (!read_relocations(elf, &plt->lazy, err))
            return false;
        *out = read_relocation(elf, &plt->lazy, cursor_u32(&c) * scale);
        return true;
    }
    skip(&c, "\xf2"); /* bnd */
    uint64_t base;
    if (skip(&c, "\xff\x25")) /* jmp *slot(%rip), or on i386 jmp *slot */
        base = is_386 ? 0 : start + (uint64_t)(c.pos + 4 - code.data);
    else if (is_386 && skip(&c, "\xff\xa3")) /* jmp *slot(%ebx) */
        base = plt->got;
    else
        return true;
    uint64_t slot = base + (uint64_t)(int32_t)cursor_u32(&c);
    return c.failed || find_relocation(plt, is_386 ? (uint32_t)slot : slot, out, err);
}

/* Linkers leave sh_entsize 0 or wrong, so the code tells how long an entry is. */
static struct plt_entry bound_entry(const struct plt *plt, uint64_t address)
{
    for (size_t i = 0; i < PLT_SECTION_KINDS; i++) {
        const struct elf_section *section = plt->sections[i];
        if (!section || address - section->address >= section->size)
            continue;
        uint64_t offset = address - section->address;
        whet_bytes code = elf_bytes_at(plt->elf, address - offset % SHORT_ENTRY_SIZE);
        bool is_short =
            bytes_starts_with(code, "\xff") && bytes_starts_with(bytes_from(code, 6), "\x66\x90");
        uint64_t size = is_short ? SHORT_ENTRY_SIZE : ENTRY_SIZE, start = address - offset % size;
        return (struct plt_entry){.start = start, .end = start + size};
    }
    return (struct plt_entry){0};
}

bool plt_find(struct plt *plt, uint64_t address, struct plt_entry *out, whet_error *err)
{
    *out = (struct plt_entry){0};
    struct elf *elf = plt->elf;
    struct plt_entry entry = bound_entry(plt, address);
    struct relocation r = {0};
    if (!entry.end)
        return true;
    if (!decode_entry(plt, entry.start, &r, err))
        return false;
    if (is_ifunc(elf, r)) {
        struct cursor slot = cursor_open(elf_bytes_at(elf, r.slot), elf->swap);
        entry.resolver = elf->machine == EM_386 ? cursor_u32(&slot) : r.addend;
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
