/* SPDX-License-Identifier: MIT
 * Hashes sections rather than segments, since strip rewrites the ELF header and the padding between
 * sections, which an executable segment may hold. */
#include "elf/fingerprint.h"

#include <endian.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "elf/symbols.h"

enum {
    CHUNK_SIZE = 4 << 20, /* Code is hashed and released in chunks of this size. */
    HASHED_NAME_SIZE = 1024,
};

enum pieces {
    BY_SECTIONS,
    BY_SEGMENTS,
};

static uint64_t hash_words(uint64_t a, uint64_t b, uint64_t c)
{
    const uint64_t words[] = {htole64(a), htole64(b), htole64(c)};
    return XXH3_64bits(words, sizeof words);
}

static uint64_t hash_range(const struct elf *elf, uint64_t offset, uint64_t size, uint64_t hash)
{
    whet_bytes rest = bytes_from(elf->image, offset);
    for (rest.size = MIN(rest.size, size); rest.size; rest = bytes_from(rest, CHUNK_SIZE)) {
        size_t chunk = MIN(rest.size, (size_t)CHUNK_SIZE);
        hash = XXH3_64bits_withSeed(rest.data, chunk, hash);
        elf_release(elf, (uintptr_t)rest.data, (uintptr_t)rest.data + chunk);
    }
    return hash;
}

uint64_t elf_layout_of_piece(uint64_t address, uint64_t offset, uint64_t size)
{
    return hash_words(address, offset, size);
}

uint64_t elf_file_stamp(const struct stat *status)
{
    return hash_words(hash_words(status->st_dev, status->st_ino, (uint64_t)status->st_size),
                      (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec);
}

bool elf_has_stamp(const struct elf *elf, uint64_t stamp)
{
    struct stat status;
    return stamp && stat(elf->path, &status) == 0 && elf_file_stamp(&status) == stamp;
}

bool elf_is_same_file(const struct elf *a, const struct elf *b)
{
    struct stat status;
    return stat(a->path, &status) == 0 && elf_has_stamp(b, elf_file_stamp(&status));
}

static const struct elf_section *first_code_section(const struct elf *elf)
{
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf_section_is_code(&elf->sections[i]))
            return &elf->sections[i];
    return NULL;
}

bool elf_lacks_code(const struct elf *elf)
{
    const struct elf_section *first = first_code_section(elf);
    return first && first->type == SHT_NOBITS;
}

/* eu-strip gives a debug file the binary's program headers, but objcopy rewrites their offsets. The
 * offsets follow from the addresses only while segments are read-only and adjacent: linkers put
 * each at the first free offset that agrees with its address modulo the alignment. */
bool elf_infer_segment_offset(const struct elf *debug_file, const struct elf_segment *segment,
                              uint64_t *offset)
{
    uint64_t end_in_file = 0, end_in_memory = 0;
    for (const struct elf_segment *s = debug_file->segments; s <= segment; s++) {
        if (s->type != PT_LOAD)
            continue;
        if ((s->flags & PF_W) || s->alignment == 0 ||
            (end_in_memory && (s->address - end_in_memory) / 2 >= s->alignment))
            return false;
        *offset = s->file_size == s->memory_size
                      ? s->offset
                      : end_in_file + (s->address - end_in_file) % s->alignment;
        end_in_file = *offset + s->memory_size;
        end_in_memory = s->address + s->memory_size;
    }
    return segment->type == PT_LOAD;
}

/* Only the first executable segment of a debug file is placed, which keeps the time linear. */
static uint64_t inferred_layout(const struct elf *debug_file, enum pieces pieces)
{
    const struct elf_segment *code = debug_file->segments, *end = code + debug_file->segment_count;
    while (code < end && !elf_segment_is_code(code))
        code++;
    uint64_t offset = 0, layout = 0;
    if (code == end || !elf_infer_segment_offset(debug_file, code, &offset))
        return 0;
    if (pieces == BY_SEGMENTS)
        return elf_layout_of_piece(code->address, offset, code->memory_size);
    for (size_t i = 0; i < debug_file->section_count; i++) {
        const struct elf_section *s = &debug_file->sections[i];
        if (elf_section_is_code(s))
            layout += elf_layout_of_piece(s->address, s->address - code->address + offset, s->size);
    }
    return layout;
}

static uint64_t layout_of(const struct elf *elf, enum pieces pieces)
{
    if (elf_lacks_code(elf))
        return inferred_layout(elf, pieces);
    uint64_t layout = 0;
    for (size_t i = 0; pieces == BY_SECTIONS && i < elf->section_count; i++) {
        const struct elf_section *s = &elf->sections[i];
        if (elf_section_is_code(s))
            layout += elf_layout_of_piece(s->address, s->offset, s->size);
    }
    for (size_t i = 0; pieces == BY_SEGMENTS && i < elf->segment_count; i++) {
        const struct elf_segment *s = &elf->segments[i];
        if (elf_segment_is_code(s))
            layout += elf_layout_of_piece(s->address, s->offset, s->memory_size);
    }
    return layout;
}

/* Headers may name the same bytes over and over, so no more are hashed than the file has. */
static uint64_t code_of(const struct elf *elf, enum pieces pieces)
{
    uint64_t code = 0, budget = elf->image.size;
    for (size_t i = 0; pieces == BY_SECTIONS && i < elf->section_count; i++) {
        const struct elf_section *s = &elf->sections[i];
        if (elf_section_is_code(s) && s->type != SHT_NOBITS && s->size <= budget) {
            code += hash_range(elf, s->offset, s->size, s->address);
            budget -= s->size;
        }
    }
    for (size_t i = 0; pieces == BY_SEGMENTS && i < elf->segment_count; i++) {
        const struct elf_segment *s = &elf->segments[i];
        uint64_t header = s->offset ? 0 : MIN(s->file_size, (uint64_t)sizeof(Elf64_Ehdr));
        if (elf_segment_is_code(s) && s->file_size <= budget) {
            code += hash_range(elf, s->offset + header, s->file_size - header, s->address);
            budget -= s->file_size;
        }
    }
    return code;
}

static whet_bytes stored_bytes(const struct elf *elf, const struct elf_section *section)
{
    whet_bytes rest = bytes_from(elf->image, section->offset);
    return (whet_bytes){rest.data, MIN(rest.size, section->size)};
}

/* The hashes of the functions are summed, since tools reorder symbols. */
static uint64_t functions_of(const struct elf *elf)
{
    const struct elf_section *table = elf_find_section_of_type(elf, SHT_SYMTAB);
    if (!table || table->link >= elf->section_count)
        return 0;
    struct elf_symbols symbols = {.elf = elf,
                                  .entries = stored_bytes(elf, table),
                                  .strings = stored_bytes(elf, &elf->sections[table->link])};
    symbols.count = symbols.entries.size / (elf->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    uint64_t sum = 0;
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbols_get_stored(&symbols, i);
        if (symbol.type != STT_FUNC || symbol.section == SHN_UNDEF)
            continue;
        whet_bytes name = bytes_from(symbols.strings, symbol.name);
        name = bytes_until_nul((whet_bytes){name.data, MIN(name.size, (size_t)HASHED_NAME_SIZE)});
        sum += XXH3_64bits_withSeed(name.size ? name.data : (const uint8_t *)"", name.size,
                                    symbol.value);
    }
    elf_release(elf, (uintptr_t)elf->image.data, UINTPTR_MAX);
    return sum;
}

static enum pieces best_pieces(const struct elf *elf)
{
    return first_code_section(elf) ? BY_SECTIONS : BY_SEGMENTS;
}

struct elf_fingerprint elf_fingerprint_of_code(const struct elf *elf)
{
    enum pieces pieces = best_pieces(elf);
    return (struct elf_fingerprint){.layout = layout_of(elf, pieces), .code = code_of(elf, pieces)};
}

struct elf_fingerprint elf_fingerprint_of(const struct elf *elf)
{
    struct elf_fingerprint out = elf_fingerprint_of_code(elf);
    const struct elf_section *link = elf_find_section(elf, ".gnu_debuglink");
    out.functions = functions_of(elf);
    out.variant = hash_words(elf->image.size, out.functions,
                             link ? hash_range(elf, link->offset, link->size, 0) : 0);
    return out;
}

bool elf_matches_layout(const struct elf *elf, uint64_t layout)
{
    return layout_of(elf, BY_SECTIONS) == layout || layout_of(elf, BY_SEGMENTS) == layout;
}

bool elf_matches_fingerprint(const struct elf *elf, const struct elf_fingerprint *fingerprint)
{
    if (elf_has_stamp(elf, fingerprint->stamp))
        return true;
    if (elf_lacks_code(elf))
        return elf_matches_layout(elf, fingerprint->layout) &&
               (!fingerprint->functions || functions_of(elf) == fingerprint->functions);
    /* The binary that ran may have lacked the section headers that `elf` has. */
    for (enum pieces pieces = BY_SECTIONS; pieces <= BY_SEGMENTS; pieces++)
        if (layout_of(elf, pieces) == fingerprint->layout &&
            (!fingerprint->code || code_of(elf, pieces) == fingerprint->code))
            return true;
    return false;
}

bool elf_is_same_binary(const struct elf *a, const struct elf *b)
{
    enum pieces pieces = MAX(best_pieces(a), best_pieces(b));
    return layout_of(a, pieces) == layout_of(b, pieces) && code_of(a, pieces) == code_of(b, pieces);
}
