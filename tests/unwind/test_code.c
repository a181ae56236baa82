/* SPDX-License-Identifier: MIT
 * What is read from machine code, against objdump and against the compiler's own CFI. */
#include <stdio.h>
#include <stdlib.h>

#include "arch/x86_64/x86.h"
#include "support/support.h"
#include "unwind/module.h"

struct listed {
    uint64_t address;
    size_t size;
    const char *text;
};

static char *libc_path(void)
{
    return sh("gcc -print-file-name=libc.so.6 | tr -d '\n'");
}

static char *disassemble(const char *path)
{
    return sh("objdump -d --insn-width=16 -j .text %s | grep -P '^ +[0-9a-f]+:\t.*\t'", path);
}

static bool next_listed(char **rest, struct listed *out)
{
    char *line = next_line(rest);
    if (!line)
        return false;
    out->address = strtoull(strsep(&line, "\t"), NULL, 16);
    out->size = 0;
    for (const char *bytes = strsep(&line, "\t"); *bytes && *bytes != ' '; bytes += 3)
        out->size++;
    out->text = line;
    return true;
}

/* libc has x87, SSE, AVX and AVX-512. One wrong length would derail a whole path. */
TEST(instruction_lengths_match_objdump)
{
    whet_error err;
    struct elf *elf = elf_open(libc_path(), &err);
    CHECK_OK(elf);
    size_t count = 0;
    char *rest = disassemble(elf->path);
    for (struct listed want; next_listed(&rest, &want); count++) {
        whet_bytes code = elf_bytes_at(elf, want.address);
        struct x86_instruction got;
        bool waits = code.data[0] == 0x9b; /* objdump joins FWAIT to what follows. */
        if (!waits && (!x86_decode(code, &got) || got.size != want.size))
            FAIL("%#" PRIx64 ": %s", want.address, want.text);
    }
    CHECK(count > 100000);
    elf_close(elf);
}

/* libc stands in for any optimized code without frame pointers. Inference can be misled by a call
 * that never returns, which is why a walk checks its result, but that must stay rare. */
TEST(inferred_rules_agree_with_cfi)
{
    whet_error err;
    struct elf *elf = elf_open(libc_path(), &err);
    CHECK_OK(elf);
    struct unwind_module *module =
        unwind_module_open(elf, elf->path, &(struct elf_search){0}, &err);
    CHECK_OK(module);
    const struct elf_section *code = elf_find_section(elf, ".text");
    size_t total = 0, right = 0, wrong = 0;
    uint64_t seed = 1;
    char *rest = disassemble(elf->path);
    for (struct listed at; next_listed(&rest, &at);) {
        bool padding = strstr(at.text, "nop") || strstr(at.text, "xchg   %ax,%ax");
        if (padding || random_below(&seed, 16))
            continue;
        struct rule got = {.exact = strncmp(at.text, "call", 4) != 0};
        uint64_t pc = at.address + (got.exact ? 0 : at.size);
        const struct rule *want = module_rule(module, pc - code->address + code->offset, got.exact);
        if (want->kind != RULE_OFFSETS || want->cfa_register != REGISTER_SP)
            continue;
        arch_x86_64.infer_rule(elf, pc, &got);
        bool same = got.cfa_register == REGISTER_SP && got.cfa_offset == want->cfa_offset;
        total++;
        right += got.kind == RULE_INFERRED && same;
        wrong += got.kind == RULE_INFERRED && !same;
    }
    printf("of %zu addresses, %zu right and %zu wrong\n", total, right, wrong);
    CHECK(total > 10000 && right > total * 95 / 100 && wrong < total / 200);
    unwind_module_close(module);
    elf_close(elf);
}
