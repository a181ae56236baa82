/* SPDX-License-Identifier: MIT
 * What whet reads from the code of other processors' C libraries: each instruction against objdump,
 * and each inferred rule against the compiler's CFI. */
#include <stdlib.h>

#include "support/support.h"
#include "unwind/module.h"

static const char *const libraries[][2] = {
    {"/usr/aarch64-linux-gnu/lib/libc.so.6", "aarch64-linux-gnu-objdump"},
    {"/usr/riscv64-linux-gnu/lib/libc.so.6", "riscv64-linux-gnu-objdump"},
    {"/usr/lib32/libc.so.6", "objdump"},
};

/* Lines of an address, and of a direct branch's target if there is one. */
static char *listing_of(size_t library)
{
    return sh("%s -d -j .text --no-show-raw-insn %s | awk -F '\\t' '/^ +[0-9a-f]+:/ { "
              "target = \"\"; text = $2 \" \" $3; if (text ~ /^(j|b|call|cbn?z|tbn?z)/ && text !~ "
              "/# / && "
              "match(text, /[0-9a-f]+ </)) target = substr(text, RSTART, RLENGTH - 2); print $1, "
              "target }'",
              libraries[library][1], libraries[library][0]);
}

static struct elf *open_library(size_t library)
{
    whet_error err;
    struct elf *elf = elf_open(libraries[library][0], &err);
    CHECK_OK(elf);
    return elf;
}

struct answer {
    unsigned base;
    int64_t cfa, return_address; /* The second is from the CFA; 0 in the link register. */
};

static bool answer_of_cfi(const struct rule *rule, struct answer *out)
{
    if (rule->kind != RULE_GENERAL || rule->general->cfa.expression.data ||
        rule->general->signal_frame)
        return false;
    const whet_cfi_rule *returns = rule->general->rules;
    *out = (struct answer){(unsigned)rule->general->cfa.column, rule->general->cfa.offset,
                           returns->kind == WHET_CFI_OFFSET ? returns->offset : 0};
    return returns->kind == WHET_CFI_OFFSET || returns->source == REGISTER_LINK;
}

/* Just after it is saved or loaded, a return address is in both places. */
static bool agrees(const struct arch *arch, const struct rule *inferred, struct answer cfi)
{
    int64_t slot = arch->has_link ? -8 * (int64_t)inferred->link_slot : -arch->word_size;
    return inferred->cfa_offset == cfi.cfa &&
           (slot == cfi.return_address || slot == 0 || cfi.return_address == 0);
}

TEST(instructions_are_read_as_objdump_does_and_frames_as_their_cfi_says)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        whet_error err;
        struct elf *elf = open_library(i);
        const struct arch *arch = arch_of_elf(elf);
        struct unwind_module *module =
            unwind_module_open(elf, elf->path, &(struct elf_search){0}, &err);
        size_t count = 0, misread = 0, asked = 0, answered = 0, wrong = 0;
        uint64_t expected = 0;
        char *rest = listing_of(i);
        for (char *line, *end; (line = next_line(&rest)); count++) {
            uint64_t address = strtoull(line, &end, 16), target = strtoull(end + 1, NULL, 16);
            whet_bytes code = elf_bytes_at(elf, address);
            struct classified in = arch->skim(code);
            in.address = address;
            bool is_direct = in.kind == BRANCH_CALL || branch_is_direct_jump(in.kind);
            misread += (address < expected) || target != (is_direct ? classified_target(&in) : 0);
            expected = address + in.size;
            struct answer cfi;
            bool exact = !branch_is_call(in.kind);
            uint64_t pc = exact ? address : expected,
                     offset = (uint64_t)(code.data - elf->image.data);
            if ((exact && count % 7) || in.kind == BRANCH_TRAP ||
                !answer_of_cfi(module_rule(module, offset + pc - address, exact), &cfi))
                continue;
            struct rule rule = {.kind = RULE_FRAME_POINTER, .exact = exact};
            arch->infer_rule(elf, pc, &rule);
            asked++;
            answered += rule.kind == RULE_INFERRED;
            wrong += rule.kind == RULE_INFERRED && rule.cfa_register == cfi.base &&
                     !rule.leaves_sp_low && !agrees(arch, &rule, cfi);
        }
        print_message("%s: %zu of %zu misread; of %zu rules, %zu inferred and %zu wrong\n",
                      arch->title, misread, count, asked, answered, wrong);
        CHECK(count > 100000 && misread == 0 && asked > 1000);
        /* On i386, padding, computed jumps and calls that never return mislead the search. The walk
         * then rejects the rule, unless it leads to a return address. */
        CHECK(answered * 10 > asked * 8 && wrong * 1000 <= (arch->has_link ? 1 : 20) * answered);
        unwind_module_close(module);
        elf_close(elf);
    }
}
