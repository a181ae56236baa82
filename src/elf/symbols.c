/* SPDX-License-Identifier: MIT
 * Finds symbol tables through section headers or the dynamic segment. */
#include "elf/symbols.h"

static size_t entry_size(const struct elf *elf)
{
    return elf->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

bool elf_symbols_open(struct elf *elf, const struct elf_section *section, struct elf_symbols *out,
                      whet_error *err)
{
    *out = (struct elf_symbols){.elf = elf};
    if (!section)
        return true;
    if (section->link >= elf->section_count || elf->sections[section->link].type != SHT_STRTAB)
        return error_set(err, WHET_MALFORMED, "%s: %.*s: section %u is not a string table",
                         elf->path, BYTES(section->name), section->link);
    if (!elf_section_data(elf, section, &out->entries, err) ||
        !elf_section_data(elf, &elf->sections[section->link], &out->strings, err) ||
        !elf_section_data(elf, section->amended_by, &out->extended_sections, err))
        return false;
    out->count = out->entries.size / entry_size(elf);
    return true;
}

uint64_t elf_symbols_base(const struct elf_symbols *symbols, size_t index,
                          const struct elf_symbol *symbol)
{
    const struct elf *elf = symbols->elf;
    size_t number = symbol->section < SHN_LORESERVE ? symbol->section : SHN_UNDEF;
    if (symbol->section == SHN_XINDEX) {
        struct cursor c =
            cursor_open_at(symbols->extended_sections, (uint64_t)index * 4, elf->swap);
        number = cursor_u32(&c);
    }
    return symbol->type != STT_TLS && number < elf->section_count ? elf->sections[number].address
                                                                  : 0;
}

/* The bytes at the address that a dynamic tag gives. */
static whet_bytes bytes_of_tag(const struct elf *elf, whet_bytes dynamic, uint64_t wanted)
{
    unsigned word = elf->is_64 ? 8 : 4;
    struct cursor c = cursor_open(dynamic, elf->swap);
    for (uint64_t tag; (tag = cursor_uint(&c, word)) != DT_NULL;) {
        uint64_t value = cursor_uint(&c, word);
        if (tag == wanted && !c.failed)
            return elf_bytes_at(elf, value);
    }
    return (whet_bytes){0};
}

/* The last symbol is at the end of the hash chain that starts last. */
static uint64_t count_from_gnu_hash(const struct elf *elf, whet_bytes hash)
{
    struct cursor c = cursor_open(hash, elf->swap);
    uint32_t buckets = cursor_u32(&c), first_hashed = cursor_u32(&c), bloom_words = cursor_u32(&c);
    cursor_u32(&c); /* The Bloom filter's shift. */
    cursor_take_array(&c, bloom_words, elf->is_64 ? 8 : 4);
    uint64_t last = 0;
    for (uint32_t i = 0; i < buckets && !c.failed; i++) {
        uint32_t start = cursor_u32(&c);
        last = MAX(last, start);
    }
    if (last < first_hashed)
        return first_hashed;
    cursor_take_array(&c, last - first_hashed, 4);
    while (!(cursor_u32(&c) & 1) && !c.failed)
        last++;
    return c.failed ? 0 : last + 1;
}

bool elf_symbols_open_dynamic(struct elf *elf, struct elf_symbols *out, whet_error *err)
{
    const struct elf_section *section = elf_find_section_of_type(elf, SHT_DYNSYM);
    if (section)
        return elf_symbols_open(elf, section, out, err);
    const struct elf_segment *segment = elf_find_segment(elf, PT_DYNAMIC);
    whet_bytes dynamic = segment ? elf_bytes_at(elf, segment->address) : (whet_bytes){0};
    *out = (struct elf_symbols){.elf = elf,
                                .entries = bytes_of_tag(elf, dynamic, DT_SYMTAB),
                                .strings = bytes_of_tag(elf, dynamic, DT_STRTAB)};
    /* Only the hash tables tell how many symbols there are. */
    struct cursor chains = cursor_open_at(bytes_of_tag(elf, dynamic, DT_HASH), 4, elf->swap);
    uint64_t count = cursor_u32(&chains);
    if (count == 0)
        count = count_from_gnu_hash(elf, bytes_of_tag(elf, dynamic, DT_GNU_HASH));
    out->count = MIN(count, out->entries.size / entry_size(elf));
    return true;
}

bool elf_symbols_find_symbol(const struct elf_symbols *symbols, whet_bytes name,
                             struct elf_symbol *out)
{
    for (size_t i = 0; i < symbols->count; i++) {
        struct elf_symbol symbol = elf_symbols_get(symbols, i);
        whet_bytes text = elf_symbols_name_onward(symbols, symbol.name);
        if (symbol.section != SHN_UNDEF && text.size > name.size && text.data[name.size] == 0 &&
            bytes_equal((whet_bytes){text.data, name.size}, name)) {
            *out = symbol;
            return true;
        }
    }
    return false;
}

bool elf_symbols_find(const struct elf_symbols *symbols, whet_bytes name, uint64_t *value)
{
    struct elf_symbol symbol;
    if (!elf_symbols_find_symbol(symbols, name, &symbol))
        return false;
    *value = symbol.value;
    return true;
}
