/* SPDX-License-Identifier: MIT
 * Holds every descriptor to the same checks, against clang, llvm-dwarfdump and Linux's headers. */
#include <asm/perf_regs.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "record/sources/trace/cpu.h"
#include "support/support.h"
#include "symbolize/plt.h"

/* Links a library for the processor, with `caller` calling `callee` and the imported `outside`. */
static struct elf *build(const struct arch *arch)
{
    whet_error err;
    write_file("code.c", bytes_of("int outside(void);\n"
                                  "__attribute__((noinline)) static int callee(void)\n"
                                  "{ return outside() + 1; }\n"
                                  "int caller(void) { return callee() * 3; }\n"));
    const char *target = arch == &arch_x32 ? "x86_64-linux-gnux32" : text("%s-linux", arch->name);
    sh("clang-22 --target=%s -O2 -fno-omit-frame-pointer -fasynchronous-unwind-tables -fPIC "
       "-shared -nostdlib -fuse-ld=lld code.c -o %s",
       target, arch->name);
    struct elf *elf = elf_open(arch->name, &err);
    CHECK_OK(elf);
    return elf;
}

static uint64_t address_of(const struct elf *elf, const char *symbol)
{
    return strtoull(sh("llvm-nm-22 %s | grep ' %s$'", elf->path, symbol), NULL, 16);
}

TEST(each_is_found_by_its_names_and_by_its_binaries)
{
    for (const struct arch *const *a = arches, *arch; (arch = *a); a++) {
        CHECK(arch_named(bytes_of(arch->name)) == arch && arch->title);
        CHECK(!arch->alias || arch_named(bytes_of(arch->alias)) == arch);
        struct elf *elf = build(arch);
        CHECK(arch_of_elf(elf) == arch);
        elf_close(elf);
    }
    struct utsname system;
    CHECK(uname(&system) == 0 && arch_named(bytes_of(system.machine)) == arch_of_host());
    CHECK(arch_of_host()->word_size == sizeof(void *));
    CHECK(!arch_named(bytes_of("vax")) && !arch_named((whet_bytes){0}));
    CHECK(!arch_of_elf(&(struct elf){.machine = EM_VAX}) && !arch_can_unwind(NULL));
}

TEST(each_that_unwinds_has_all_required_members)
{
    for (const struct arch *const *a = arches, *arch; (arch = *a); a++) {
        CHECK(!arch->read_plt == !arch->ifunc_relocation);
        if (!arch_can_unwind(arch))
            continue;
        CHECK(arch->first_rule && arch->first_rule->exact && arch->landmark && arch->infer_rule);
        CHECK(arch->first_rule->kind != RULE_OFFSETS || arch->word_size == sizeof(uint64_t));
        CHECK(arch->call_before && arch->skim && arch->classify && arch->read_clues &&
              arch->next_call);
        assert_in_range(arch->register_count, REGISTER_PC + 1 + arch->has_link, REGISTER_COUNT);
    }
}

TEST(registers_are_read_from_their_own_words)
{
    uint64_t words[64];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = i;
    whet_bytes all = {(const uint8_t *)words, sizeof words};
    for (const struct arch *const *a = arches, *arch; (arch = *a); a++) {
        struct registers sampled, stopped;
        assert_int_equal(arch_read_status(arch, all, &stopped), arch_can_unwind(arch));
        if (!arch_can_unwind(arch))
            continue;
        CHECK(arch_read_sample(arch, UINT64_MAX, all, &sampled) && sampled.exact && stopped.exact);
        assert_int_equal(__builtin_popcountll(arch_sample_mask(arch)), arch->register_count);
        for (unsigned i = 0; i < arch->register_count; i++) {
            const struct arch_register *r = &arch->registers[i];
            assert_int_equal(arch_register_index(arch, r->dwarf), i);
            CHECK(registers_has(&sampled, i) && sampled.value[i] == r->perf);
            CHECK(registers_has(&stopped, i) && r->status < arch->status_words);
            CHECK(arch->word_size != sizeof *words || stopped.value[i] == r->status);
        }
        assert_int_equal(arch_register_index(arch, 1000), REGISTER_COUNT);
        uint64_t pc = UINT64_C(1) << arch->registers[REGISTER_PC].perf;
        uint64_t sp = UINT64_C(1) << arch->registers[REGISTER_SP].perf;
        CHECK(arch_read_sample(arch, pc | sp, all, &sampled) && sampled.known == ALWAYS_KNOWN);
        assert_int_equal(sampled.value[REGISTER_PC], pc > sp);
        CHECK(!arch_read_sample(arch, ~pc, all, &sampled));
        whet_bytes cut = {all.data, (size_t)arch->status_words * arch->word_size - 1};
        CHECK(!arch_read_status(arch, cut, &stopped));
    }
}

TEST(each_that_unwinds_reads_a_call_alike_in_every_way)
{
    for (const struct arch *const *a = arches, *arch; (arch = *a); a++) {
        if (!arch_can_unwind(arch))
            continue;
        struct elf *elf = build(arch);
        uint64_t start = address_of(elf, "caller"), callee = address_of(elf, "callee");
        whet_bytes code = elf_bytes_at(elf, start);
        struct classified in = {0};
        struct frame_clues clues = {0};
        bool sets_frame_pointer = false;
        size_t at = 0;
        do {
            at += in.size;
            CHECK(at == 0 || in.kind == BRANCH_CALL ||
                  arch->call_before(elf, start + at).kind == BRANCH_NONE);
            in = arch->classify(bytes_from(code, at));
            clues = arch->read_clues(code, at);
            struct classified skimmed = arch->skim(bytes_from(code, at));
            CHECK(skimmed.size == in.size && skimmed.kind == in.kind);
            CHECK(in.kind != BRANCH_TRAP && clues.size == in.size);
            sets_frame_pointer |= clues.sets_frame_pointer;
        } while (in.kind != BRANCH_CALL || in.distance == in.size); /* i386 learns its pc so. */
        CHECK(sets_frame_pointer && clues.is_call && clues.is_branch);
        CHECK(start + at + (uint64_t)in.distance == callee && clues.distance == in.distance);
        struct classified call = arch->call_before(elf, start + at + in.size);
        CHECK(call.kind == BRANCH_CALL && classified_target(&call) == callee);
        struct call_scan scan = {.code = code, .next = arch == &arch_i386 ? at : 0};
        CHECK(arch->next_call(&scan) && scan.source == at && start + scan.target == callee);
        elf_close(elf);
    }
}

TEST(each_that_reads_a_plt_names_its_entries)
{
    for (const struct arch *const *a = arches, *arch; (arch = *a); a++) {
        whet_error err;
        struct elf *elf = build(arch);
        const struct elf_section *section = elf_find_section(elf, ".plt");
        struct plt plt = plt_open(elf);
        struct plt_entry head, last;
        CHECK_OK(plt_find(&plt, section->address, &head, &err) &&
                 plt_find(&plt, section->address + section->size - 1, &last, &err));
        CHECK(!head.end && bytes_is(last.name, arch->read_plt ? "outside" : ""));
        plt_close(&plt);
        elf_close(elf);
    }
}

#ifdef __x86_64__
#define STATUS(name) offsetof(struct user_regs_struct, name) / 8
#define ROW(name, perf)                                                                            \
    {#name, PERF_REG_X86_##perf, STATUS(name), offsetof(struct sigcontext, name) / 8}

TEST(x86_64_numbers_its_registers_as_linux_and_the_assembler_do)
{
    static const struct {
        const char *name;
        size_t perf, status, signal;
    } rows[REGISTER_COUNT] = {
        ROW(rbp, BP), ROW(rbx, BX), ROW(r12, R12), ROW(r13, R13), ROW(r14, R14), ROW(r15, R15),
        ROW(rsp, SP), ROW(rip, IP), ROW(rax, AX),  ROW(rcx, CX),  ROW(rdx, DX),  ROW(rsi, SI),
        ROW(rdi, DI), ROW(r8, R8),  ROW(r9, R9),   ROW(r10, R10), ROW(r11, R11),
    };
    char *source = ".cfi_startproc simple\n";
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct arch_register *r = &arch_x86_64.registers[i];
        CHECK(r->perf == rows[i].perf && r->status == rows[i].status &&
              r->signal == rows[i].signal);
        source = text("%s.cfi_register %u, %%%s\n", source, r->dwarf, rows[i].name);
    }
    write_file("numbers.s", bytes_of(text("%s.cfi_endproc\n", source)));
    assert_string_equal(sh("as numbers.s -o numbers.o && llvm-dwarfdump-22 --eh-frame numbers.o | "
                           "grep -cE 'DW_CFA_register: (\\w+) \\1$'"),
                        "17\n");
    assert_int_equal(arch_x86_64.signal_registers, offsetof(ucontext_t, uc_mcontext));
    assert_int_equal(arch_x86_64.status_words, sizeof(struct user_regs_struct) / 8);
}

TEST(the_tracer_finds_the_hosts_registers_and_system_calls)
{
    struct cpu_registers r = {.arch = &arch_x86_64,
                              .native = {.rax = 2,
                                         .rdi = 3,
                                         .rsi = 4,
                                         .rdx = 5,
                                         .r10 = 6,
                                         .r8 = 7,
                                         .r9 = 8,
                                         .rip = 9,
                                         .rsp = 10,
                                         .rbp = 11,
                                         .r15 = 12},
                              .call = 1};
    struct cpu_call call = cpu_get_call(&r);
    CHECK(call.number == 1 && call.result == 2);
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        assert_int_equal(call.arguments[i], 3 + i);
    struct cpu_sample sample = cpu_get_sample(0, &r);
    const uint64_t in_perf_order[] = {2, 0, 0, 5, 4, 3, 11, 10, 9, 7, 8, 6, 0, 0, 0, 0, 12};
    CHECK(sample.pc == 9 && sample.sp == 10 && sample.frame == 11);
    assert_memory_equal(sample.words, in_perf_order, sizeof in_perf_order);
    assert_int_equal(cpu_sampled_registers(), 0xff01ff);
}
#endif
