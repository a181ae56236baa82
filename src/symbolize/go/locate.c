/* SPDX-License-Identifier: MIT
 * Finds Go's tables in a binary. Their header may have no section of its own. The runtime's
 * `moduledata` points to it, and tells where the code starts and where functions keep their data.
 */
#include "symbolize/go/tables.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

/* Words of `moduledata`. Releases add members before the address of the functions' data, so each
 * word in a range is tried for that. */
enum {
    MODULE_NAMES = 1,
    MODULE_TEXT = 22,
    MODULE_FIRST_DATA = 38,
    MODULE_WORDS = 50,
};

enum {
    FUNCTIONS_TO_TRY = 2000,
    LEAST_EVIDENCE = 8, /* Inlined calls. */
    MOST_HEADERS = 16,
};

struct locator {
    const struct elf *binary;
    unsigned word_size;
    uint64_t header, names; /* Addresses. */
};

static bool read_header(struct locator *l, struct go_tables *t)
{
    whet_bytes all = elf_bytes_at(l->binary, l->header);
    struct cursor c = cursor_open(all, l->binary->swap);
    uint32_t magic = cursor_u32(&c);
    bool is_padded = cursor_u16(&c) == 0;
    *t = (struct go_tables){.quantum = cursor_u8(&c),
                            .swap = l->binary->swap,
                            .has_start_lines = magic == MAGIC_OF_1_20};
    if ((magic != MAGIC_OF_1_18 && magic != MAGIC_OF_1_20) || !is_padded || !t->quantum ||
        t->quantum > 4 || cursor_u8(&c) != l->word_size)
        return false;
    t->function_count = cursor_uint(&c, l->word_size);
    cursor_take_array(&c, 2, l->word_size);
    whet_bytes *const parts[] = {&t->names, &t->units, &t->files, &t->values, &t->functions};
    uint64_t start = cursor_uint(&c, l->word_size);
    l->names = l->header + start;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        uint64_t end = i + 1 < COUNT_OF(parts) ? cursor_uint(&c, l->word_size) : all.size;
        if (start >= end || end > all.size)
            return false;
        *parts[i] = (whet_bytes){all.data + start, (size_t)(end - start)};
        start = end;
    }
    return !c.failed && t->function_count < t->functions.size / 8;
}

/* The relocations of a position-independent binary, whose pointers some linkers leave zero. */
static struct cursor relocations_of(const struct locator *l)
{
    const struct elf_section *section = elf_find_section(l->binary, ".rela.dyn");
    whet_bytes bytes =
        section && l->binary->is_64 ? elf_bytes_at(l->binary, section->address) : (whet_bytes){0};
    bytes.size = section ? MIN(bytes.size, section->size) : 0;
    return cursor_open(bytes, l->binary->swap);
}

static uint64_t pointer_at(const struct locator *l, uint64_t address)
{
    struct cursor c = cursor_open(elf_bytes_at(l->binary, address), l->binary->swap);
    uint64_t value = cursor_uint(&c, l->word_size);
    for (c = relocations_of(l); !value && cursor_left(&c);) {
        bool is_there = cursor_u64(&c) == address;
        cursor_u64(&c);
        uint64_t addend = cursor_u64(&c);
        value = is_there ? addend : 0;
    }
    return value;
}

static bool is_module(const struct locator *l, uint64_t address)
{
    return pointer_at(l, address + (uint64_t)MODULE_NAMES * l->word_size) == l->names;
}

static uint64_t find_module(const struct locator *l)
{
    unsigned tries = 0;
    for (size_t i = 0; i < l->binary->segment_count; i++) {
        const struct elf_segment *s = &l->binary->segments[i];
        if (s->type != PT_LOAD || !(s->flags & PF_W))
            continue;
        uint64_t address = align_up(s->address, l->word_size);
        struct cursor c = cursor_open(elf_bytes_at(l->binary, address), l->binary->swap);
        for (; cursor_left(&c) && tries < MOST_HEADERS; address += l->word_size)
            if (cursor_uint(&c, l->word_size) == l->header && ++tries && is_module(l, address))
                return address;
    }
    for (struct cursor c = relocations_of(l); cursor_left(&c) && tries < MOST_HEADERS;) {
        uint64_t address = cursor_u64(&c);
        cursor_u64(&c);
        if (cursor_u64(&c) == l->header && ++tries && is_module(l, address))
            return address;
    }
    return 0;
}

/* Whether the first inlined call of each of some functions makes sense. */
static bool data_fits(const struct go_tables *t)
{
    size_t evidence = 0;
    for (uint64_t i = 0; i < MIN(t->function_count, (uint64_t)FUNCTIONS_TO_TRY); i++) {
        struct go_function function;
        struct go_inlined_call call;
        if (!go_function_numbered(t, i, &function) || !function.inlined_numbers ||
            !function.inlined_calls.size)
            continue;
        if (!go_inlined_call(t, &function, 0, &call))
            return false;
        evidence += call.name.data != t->names.data;
    }
    return evidence >= LEAST_EVIDENCE;
}

static bool open_at(struct locator *l, uint64_t header, struct go_tables *out, unsigned *tries)
{
    struct go_tables t;
    l->header = header;
    uint64_t module = read_header(l, &t) && ++*tries <= MOST_HEADERS ? find_module(l) : 0;
    if (!module || !(t.text = pointer_at(l, module + (uint64_t)MODULE_TEXT * l->word_size)))
        return false;
    *out = t;
    for (uint64_t word = MODULE_FIRST_DATA; word < MODULE_WORDS && !out->data.size; word++) {
        t.data = elf_bytes_at(l->binary, pointer_at(l, module + word * l->word_size));
        if (t.data.size && data_fits(&t))
            *out = t;
    }
    return true;
}

void go_tables_open(struct go_tables *tables, const struct elf *binary)
{
    struct locator l = {.binary = binary, .word_size = binary->is_64 ? 8 : 4};
    const struct elf_section *own = elf_find_section(binary, ".gopclntab")
                                        ?: elf_find_section(binary, ".data.rel.ro.gopclntab");
    unsigned tries = 0;
    *tables = (struct go_tables){0};
    if ((own && open_at(&l, own->address, tables, &tries)) ||
        !elf_find_section(binary, ".go.buildinfo"))
        return;
    const struct elf_section *shared = elf_find_section(binary, ".data.rel.ro");
    for (uint64_t at = 0; shared && at < MIN(shared->size, binary->image.size); at += 16)
        if (open_at(&l, align_up(shared->address, 16) + at, tables, &tries))
            return;
}
