/* SPDX-License-Identifier: MIT
 * Relocations (System V gABI, "Relocation"), of the types in each processor supplement that
 * compilers put in debug and unwind sections. */
#include "elf/relocate.h"

#include <inttypes.h>

#include "elf/symbols.h"

/* Newer than the <elf.h> of glibc 2.36. */
enum {
    SECTION_CREL = 0x40000014,
    RISCV_SET_ULEB128 = 60,
    RISCV_SUB_ULEB128 = 61,
};

enum placement {
    PLACE_TEXT,
    PLACE_CODE,
    PLACE_DATA,
    PLACE_NOWHERE
};

static enum placement placement_of(const struct elf_section *section)
{
    if (!(section->flags & SHF_ALLOC))
        return PLACE_NOWHERE;
    if (!(section->flags & SHF_EXECINSTR))
        return PLACE_DATA;
    return bytes_is(section->name, ".text") ? PLACE_TEXT : PLACE_CODE;
}

static void assign_addresses(struct elf_section *sections, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sections[i].address = 0;
    uint64_t end = 0;
    for (enum placement turn = PLACE_TEXT; turn < PLACE_NOWHERE; turn++) {
        for (struct elf_section *s = sections; s < sections + count; s++) {
            if (placement_of(s) != turn)
                continue;
            s->address = __builtin_popcountll(s->alignment) == 1 && s->size
                             ? align_up(end, s->alignment)
                             : end;
            end = saturating_add(s->address, s->size);
        }
    }
}

/* The test of the type keeps out symbol and relocation tables, so relocating never recurses. */
static bool needs_relocating(const struct elf_section *section)
{
    return (section->type == SHT_PROGBITS || section->type >= SHT_LOPROC) &&
           (bytes_starts_with(section->name, ".debug_") ||
            bytes_starts_with(section->name, ".zdebug_") || bytes_is(section->name, ".eh_frame"));
}

/* The section that `table` amends, or NULL. */
static struct elf_section *find_amended(const struct elf_section *table,
                                        struct elf_section *sections, size_t count)
{
    if (table->type == SHT_SYMTAB_SHNDX)
        return table->link < count && sections[table->link].type == SHT_SYMTAB
                   ? &sections[table->link]
                   : NULL;
    bool relocates =
        table->type == SHT_REL || table->type == SHT_RELA || table->type == SECTION_CREL;
    return relocates && table->info < count && needs_relocating(&sections[table->info])
               ? &sections[table->info]
               : NULL;
}

bool elf_place_sections(const char *path, struct elf_section *sections, size_t count,
                        whet_error *err)
{
    assign_addresses(sections, count);
    for (size_t i = 0; i < count; i++) {
        struct elf_section *amended = find_amended(&sections[i], sections, count);
        if (amended && amended->amended_by)
            return error_set(err, WHET_UNSUPPORTED, "%s: %.*s: both %.*s and %.*s apply to it",
                             path, BYTES(amended->name), BYTES(amended->amended_by->name),
                             BYTES(sections[i].name));
        if (amended)
            amended->amended_by = &sections[i];
    }
    return true;
}

/* What becomes of the field, with S the symbol's address, A the addend and P the field's. */
enum operation {
    ABSOLUTE,   /* S + A */
    RELATIVE,   /* S + A - P */
    TLS_OFFSET, /* The symbol's offset in its section, + A - the rule's bias. */
    ADD,        /* field + S + A */
    SUBTRACT,   /* field - S - A */
};

enum {
    ULEB = 0, /* As `bits`: the field is a ULEB128 number, which keeps its length. */
};

static const struct rule {
    uint16_t machine, type;
    uint8_t operation, bits;
    uint16_t bias;
} rules[] = {
    {EM_X86_64, R_X86_64_32, ABSOLUTE, 32, 0},
    {EM_X86_64, R_X86_64_64, ABSOLUTE, 64, 0},
    {EM_X86_64, R_X86_64_32S, ABSOLUTE, 32, 0},
    {EM_X86_64, R_X86_64_PC32, RELATIVE, 32, 0},
    {EM_X86_64, R_X86_64_PC64, RELATIVE, 64, 0},
    {EM_X86_64, R_X86_64_DTPOFF32, TLS_OFFSET, 32, 0},
    {EM_X86_64, R_X86_64_DTPOFF64, TLS_OFFSET, 64, 0},

    {EM_386, R_386_32, ABSOLUTE, 32, 0},
    {EM_386, R_386_PC32, RELATIVE, 32, 0},
    {EM_386, R_386_TLS_LDO_32, TLS_OFFSET, 32, 0},

    {EM_AARCH64, R_AARCH64_ABS32, ABSOLUTE, 32, 0},
    {EM_AARCH64, R_AARCH64_ABS64, ABSOLUTE, 64, 0},
    {EM_AARCH64, R_AARCH64_PREL32, RELATIVE, 32, 0},
    {EM_AARCH64, R_AARCH64_PREL64, RELATIVE, 64, 0},
    {EM_AARCH64, R_AARCH64_TLS_DTPREL, TLS_OFFSET, 64, 0},

    {EM_ARM, R_ARM_ABS32, ABSOLUTE, 32, 0},
    {EM_ARM, R_ARM_REL32, RELATIVE, 32, 0},
    {EM_ARM, R_ARM_TLS_LDO32, TLS_OFFSET, 32, 0},

    /* The linker shortens code, so even the distance between two labels needs a relocation. */
    {EM_RISCV, R_RISCV_32, ABSOLUTE, 32, 0},
    {EM_RISCV, R_RISCV_64, ABSOLUTE, 64, 0},
    {EM_RISCV, R_RISCV_32_PCREL, RELATIVE, 32, 0},
    {EM_RISCV, R_RISCV_TLS_DTPREL32, TLS_OFFSET, 32, 0x800},
    {EM_RISCV, R_RISCV_TLS_DTPREL64, TLS_OFFSET, 64, 0x800},
    {EM_RISCV, R_RISCV_ADD8, ADD, 8, 0},
    {EM_RISCV, R_RISCV_ADD16, ADD, 16, 0},
    {EM_RISCV, R_RISCV_ADD32, ADD, 32, 0},
    {EM_RISCV, R_RISCV_ADD64, ADD, 64, 0},
    {EM_RISCV, R_RISCV_SET6, ABSOLUTE, 6, 0},
    {EM_RISCV, R_RISCV_SET8, ABSOLUTE, 8, 0},
    {EM_RISCV, R_RISCV_SET16, ABSOLUTE, 16, 0},
    {EM_RISCV, R_RISCV_SET32, ABSOLUTE, 32, 0},
    {EM_RISCV, RISCV_SET_ULEB128, ABSOLUTE, ULEB, 0},
    {EM_RISCV, R_RISCV_SUB6, SUBTRACT, 6, 0},
    {EM_RISCV, R_RISCV_SUB8, SUBTRACT, 8, 0},
    {EM_RISCV, R_RISCV_SUB16, SUBTRACT, 16, 0},
    {EM_RISCV, R_RISCV_SUB32, SUBTRACT, 32, 0},
    {EM_RISCV, R_RISCV_SUB64, SUBTRACT, 64, 0},
    {EM_RISCV, RISCV_SUB_ULEB128, SUBTRACT, ULEB, 0},

    {EM_PPC, R_PPC_ADDR32, ABSOLUTE, 32, 0},
    {EM_PPC, R_PPC_REL32, RELATIVE, 32, 0},
    {EM_PPC, R_PPC_DTPREL32, TLS_OFFSET, 32, 0x8000},

    {EM_PPC64, R_PPC64_ADDR32, ABSOLUTE, 32, 0},
    {EM_PPC64, R_PPC64_ADDR64, ABSOLUTE, 64, 0},
    {EM_PPC64, R_PPC64_REL32, RELATIVE, 32, 0},
    {EM_PPC64, R_PPC64_REL64, RELATIVE, 64, 0},
    {EM_PPC64, R_PPC64_DTPREL64, TLS_OFFSET, 64, 0x8000},

    {EM_S390, R_390_32, ABSOLUTE, 32, 0},
    {EM_S390, R_390_64, ABSOLUTE, 64, 0},
    {EM_S390, R_390_PC32, RELATIVE, 32, 0},
    {EM_S390, R_390_PC64, RELATIVE, 64, 0},
    {EM_S390, R_390_TLS_LDO32, TLS_OFFSET, 32, 0},
    {EM_S390, R_390_TLS_LDO64, TLS_OFFSET, 64, 0},
};

static const struct rule *find_rule(uint16_t machine, uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].machine == machine && rules[i].type == type)
            return &rules[i];
    return NULL;
}

struct relocating {
    const struct elf *elf;
    const struct elf_section *section;
    struct elf_symbols symbols;
    bool has_addends; /* Otherwise each addend is in the field that is relocated. */
    uint8_t *contents;
    size_t size;
};

struct elf_relocation elf_read_relocation(const struct elf *elf, struct cursor *c, bool has_addend)
{
    unsigned word = elf->is_64 ? 8 : 4;
    struct elf_relocation r = {.offset = cursor_uint(c, word)};
    uint64_t info = cursor_uint(c, word);
    r.symbol = (uint32_t)(elf->is_64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
    r.type = (uint32_t)(elf->is_64 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
    if (has_addend)
        r.addend = elf->is_64 ? cursor_u64(c) : (uint64_t)(int32_t)cursor_u32(c);
    return r;
}

/* Drops the bits that do not fit, which a subtraction that follows would cancel. */
static void write_field(uint8_t *field, size_t size, unsigned bits, uint64_t value, bool swap)
{
    if (bits == ULEB) {
        for (size_t i = 0; i < size; i++, value >>= 7)
            field[i] = (uint8_t)((field[i] & 0x80) | (value & 0x7f));
    } else if (bits == 6) {
        *field = (uint8_t)((*field & 0xc0) | (value & 0x3f));
    } else {
        bool big_endian = order_flip(swap);
        for (size_t i = 0; i < size; i++, value >>= 8)
            field[big_endian ? size - 1 - i : i] = (uint8_t)value;
    }
}

static uint64_t compute(const struct relocating *job, const struct elf_relocation *r,
                        const struct rule *rule, uint64_t field)
{
    struct elf_symbol symbol = elf_symbols_get_stored(&job->symbols, r->symbol);
    /* The value of a common symbol is its alignment. */
    uint64_t offset =
        (symbol.section == SHN_COMMON ? 0 : symbol.value) + (job->has_addends ? r->addend : field);
    uint64_t address = elf_symbols_base(&job->symbols, r->symbol, &symbol) + offset;
    switch (rule->operation) {
    case RELATIVE:
        return address - (job->section->address + r->offset);
    case TLS_OFFSET:
        return offset - rule->bias;
    case ADD:
        return field + address;
    case SUBTRACT:
        return field - address;
    default:
        return address;
    }
}

static bool apply(const struct relocating *job, const struct elf_relocation *r, whet_error *err)
{
    if (r->type == 0) /* Every machine's "none". */
        return true;
    const struct rule *rule = find_rule(job->elf->machine, r->type);
    if (!rule)
        return error_set(err, WHET_UNSUPPORTED,
                         "relocation type %" PRIu32 " of ELF machine %u is not supported", r->type,
                         job->elf->machine);
    if (r->symbol >= job->symbols.count)
        return error_set(err, WHET_MALFORMED, "there is no symbol %" PRIu32, r->symbol);
    struct cursor c =
        cursor_open_at((whet_bytes){job->contents, job->size}, r->offset, job->elf->swap);
    uint64_t field = rule->bits == ULEB ? cursor_uleb(&c) : cursor_uint(&c, (rule->bits + 7u) / 8);
    if (c.failed)
        return error_set(err, WHET_MALFORMED, "the field at %#" PRIx64 " is not in the section",
                         r->offset);
    uint8_t *start = job->contents + r->offset;
    write_field(start, (size_t)(c.pos - start), rule->bits, compute(job, r, rule, field),
                job->elf->swap);
    return true;
}

bool elf_relocate(struct elf *elf, const struct elf_section *section, uint8_t *contents,
                  size_t size, whet_error *err)
{
    const struct elf_section *table = section->amended_by;
    if (table->type == SECTION_CREL)
        return error_set(err, WHET_UNSUPPORTED, "%s: %.*s: CREL relocations are not supported",
                         elf->path, BYTES(table->name));
    if (table->link >= elf->section_count || elf->sections[table->link].type != SHT_SYMTAB)
        return error_set(err, WHET_MALFORMED, "%s: %.*s: section %" PRIu32 " is not a symbol table",
                         elf->path, BYTES(table->name), table->link);
    struct relocating job = {.elf = elf,
                             .section = section,
                             .has_addends = table->type == SHT_RELA,
                             .contents = contents,
                             .size = size};
    whet_bytes entries;
    if (!elf_symbols_open(elf, &elf->sections[table->link], &job.symbols, err) ||
        !elf_section_data(elf, table, &entries, err))
        return false;
    for (struct cursor c = cursor_open(entries, elf->swap); cursor_left(&c);) {
        size_t at = entries.size - cursor_left(&c);
        struct elf_relocation r = elf_read_relocation(elf, &c, job.has_addends);
        if (c.failed)
            error_set(err, WHET_MALFORMED, "the relocation is cut short");
        if (c.failed || !apply(&job, &r, err))
            return error_set(err, err->status, "%s: %.*s+%#zx: %s", elf->path, BYTES(table->name),
                             at, err->message);
    }
    return true;
}
