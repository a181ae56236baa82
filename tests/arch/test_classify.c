/* SPDX-License-Identifier: MIT
 * Kinds, sizes and targets of instructions, against llvm-objdump. */
#include <regex.h>
#include <stdlib.h>

#include "arch/x86_64/x86.h"
#include "support/support.h"

/* The first that matches an instruction's text says what it is. */
static const struct {
    const char *pattern;
    enum branch_kind kind;
} spellings[] = {
    {"^(callq\t\\*|blr)", BRANCH_INDIRECT_CALL},
    {"^(callq|bl\t)", BRANCH_CALL},
    {"^((notrack\t+)?jmpq\t\\*|br(a[ab]z?)?\t)", BRANCH_INDIRECT_JUMP},
    {"^(jmp|b\t|b\\.al)", BRANCH_JUMP},
    {"^(j|loop|bc?\\.|[ct]bn?z)", BRANCH_CONDITIONAL},
    {"^(rep\t+)?ret", BRANCH_RETURN},
    {"^(int3|ud2|hlt|brk|udf)", BRANCH_TRAP},
};

static void check_object(const char *path)
{
    whet_error err;
    regex_t expressions[COUNT_OF(spellings)];
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        CHECK(regcomp(&expressions[i], spellings[i].pattern, REG_EXTENDED | REG_NOSUB) == 0);
    struct elf *elf = elf_open(path, &err);
    CHECK_OK(elf);
    char *rest = sh("llvm-objdump-22 -d -j .text --no-show-raw-insn %s | grep -P '^ +\\w+:'", path);
    unsigned seen = 0;
    uint64_t next = 0;
    for (char *line; (line = next_line(&rest));) {
        uint64_t address = strtoull(line, NULL, 16);
        const char *spelled = strchr(line, '\t') + 1, *target = strstr(spelled, " <");
        enum branch_kind want = BRANCH_NONE;
        for (size_t i = COUNT_OF(spellings); i-- > 0;)
            want = regexec(&expressions[i], spelled, 0, NULL, 0) == 0 ? spellings[i].kind : want;
        struct classified got = arch_of_elf(elf)->classify(elf_bytes_at(elf, address));
        got.address = address;
        bool is_direct = branch_is_direct_jump(want) || want == BRANCH_CALL;
        while (is_direct && strncmp(--target, "0x", 2) != 0)
            continue;
        if (got.kind != want || (next && address != next) ||
            (is_direct && classified_target(&got) != strtoull(target, NULL, 16)))
            FAIL("%s: kind %d, target %#" PRIx64, line, got.kind, classified_target(&got));
        next = address + got.size;
        seen |= 1U << want;
    }
    assert_int_equal(seen, (2U << BRANCH_RETURN) - 1);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        regfree(&expressions[i]);
    elf_close(elf);
}

#define BUILD "clang-22 -O2 -nostdlib -static -fuse-ld=lld $FIXTURES/feedback_known.c rare.s"

TEST(x86_64_agrees_with_llvm_objdump)
{
    write_file("rare.s", bytes_of("a: jmp *%rax; notrack jmp *8(%rax); call *(%r12); ret $8; ud2\n"
                                  "hlt; loop a; jrcxz a; jmp _start; jne _start; endbr64; syscall\n"
                                  "vpaddd %zmm1, %zmm2, %zmm3; lea a(%rip), %rax\n"));
    sh(BUILD " -o x86");
    check_object("x86");
}

TEST(aarch64_agrees_with_llvm_objdump)
{
    write_file("rare.s", bytes_of("a: br x3; braa x1, x2; brabz x4; blraa x1, x2; blrabz x5\n"
                                  "retaa; retab; ret x9; brk 1; udf 7; b.al a; bc.eq a; b.ne z\n"
                                  "cbz w1, a; cbnz x30, z; tbz x0, 63, a; tbnz w3, 0, z; bl a\n"
                                  "b _start; svc 0; bti c; paciasp; adr x0, a; udiv x0, x1, x2\n"
                                  "ldadd x0, x1, [x2]; z: fdiv d0, d1, d2\n"));
    sh(BUILD " --target=aarch64-linux-gnu -march=armv8.8-a -o arm");
    check_object("arm");
}

/* A segment prefix changes nothing but the size, and sends any instruction to Zydis. */
TEST(common_opcodes_are_classified_as_zydis_has_them)
{
    static const char *const starts[] = {"",     "\x66",     "\x48",     "\x45",        "\x66\x4c",
                                         "\x0f", "\x66\x0f", "\x49\x0f", "\x66\x44\x0f"};
    uint64_t seed = 1;
    for (size_t start = 0; start < COUNT_OF(starts); start++) {
        for (unsigned both = 0; both <= UINT16_MAX; both++) {
            uint64_t words[3] = {random_next(&seed), random_next(&seed), random_next(&seed)};
            uint8_t *code = (uint8_t *)words;
            size_t size = strlen(starts[start]),
                   available = both % 5 ? 14 : random_below(&seed, 14);
            code[0] = 0x36;
            memcpy(code + 1, starts[start], size);
            code[size + 1] = (uint8_t)(both >> 8);
            code[size + 2] = (uint8_t)both;
            struct classified got = x86_classify((whet_bytes){code + 1, available});
            struct classified want = x86_classify((whet_bytes){code, available + 1});
            bool is_valid = want.size > 1, is_relative = got.distance != 0 || want.distance != 0;
            if (got.size != want.size - is_valid || got.kind != want.kind ||
                got.cost != want.cost ||
                (is_relative && (uint32_t)got.distance != (uint32_t)want.distance - 1))
                FAIL("opcode and ModRM %04x after start %zu", both, start);
        }
    }
}
