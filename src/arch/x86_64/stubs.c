/* SPDX-License-Identifier: MIT
 * Code that only passes a call on: the PLT entries of x86-64, x32 and i386, and lone jumps. */
#include "arch/x86_64/x86.h"

enum {
    ENTRY_SIZE = 16,
    SHORT_ENTRY_SIZE = 8, /* A jump and a two-byte no-op, where nothing is bound lazily. */
};

static bool skip(struct cursor *c, const char *opcode)
{
    bool present = bytes_starts_with((whet_bytes){c->pos, cursor_left(c)}, opcode);
    cursor_take(c, present ? strlen(opcode) : 0);
    return present;
}

/* Linkers leave sh_entsize 0 or wrong, so the code tells how long an entry is. */
static struct plt_stub bound_entry(const struct elf *elf, uint64_t section, uint64_t address)
{
    uint64_t offset = address - section;
    whet_bytes code = elf_bytes_at(elf, address - offset % SHORT_ENTRY_SIZE);
    bool is_short =
        bytes_starts_with(code, "\xff") && bytes_starts_with(bytes_from(code, 6), "\x66\x90");
    uint64_t size = is_short ? SHORT_ENTRY_SIZE : ENTRY_SIZE, start = address - offset % size;
    return (struct plt_stub){.start = start, .end = start + size};
}

struct plt_stub x86_read_plt(const struct elf *elf, uint64_t section, uint64_t got,
                             uint64_t address)
{
    bool is_386 = elf->machine == EM_386;
    struct plt_stub stub = bound_entry(elf, section, address);
    whet_bytes code = elf_bytes_at(elf, stub.start);
    struct cursor c = cursor_open(code, elf->swap);
    skip(&c, is_386 ? X86_ENDBR32 : X86_ENDBR64);
    /* With IBT, the half of an entry that binds it stands apart, and pushes its relocation. */
    if (skip(&c, "\x68")) {
        stub.refers_to = is_386 ? PLT_RELOCATION_OFFSET : PLT_RELOCATION_INDEX;
        stub.value = cursor_u32(&c);
        return stub;
    }
    skip(&c, "\xf2"); /* bnd */
    uint64_t base;
    if (skip(&c, "\xff\x25")) /* jmp *slot(%rip), or on i386 jmp *slot */
        base = is_386 ? 0 : stub.start + (uint64_t)(c.pos + 4 - code.data);
    else if (is_386 && skip(&c, "\xff\xa3")) /* jmp *slot(%ebx), where %ebx points at the GOT */
        base = got;
    else
        return stub;
    uint64_t slot = base + (uint64_t)(int32_t)cursor_u32(&c);
    stub.refers_to = c.failed ? PLT_NOTHING : PLT_SLOT;
    stub.value = is_386 ? (uint32_t)slot : slot;
    return stub;
}

uint64_t x86_follow_jump(const struct elf *elf, uint64_t start, uint64_t end)
{
    struct cursor c = cursor_open(elf_bytes_at(elf, start), elf->swap);
    size_t size = skip(&c, X86_ENDBR64) ? 9 : 5;
    bool is_jump = end - start == size && skip(&c, "\xe9"); /* jmp rel32 */
    return is_jump ? end + (uint64_t)(int32_t)cursor_u32(&c) : 0;
}
