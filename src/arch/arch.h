/* SPDX-License-Identifier: MIT
 * All that differs by processor, behind one descriptor. To add a processor, fill a `struct arch` in
 * a folder of its own and list it in `arches`. What whet cannot do on a processor is left zero. */
#pragma once

#include "arch/classify.h"
#include "arch/rule.h"
#include "elf/elf.h"
#include "os/blocked.h"

/* For messages about a processor that arch_can_unwind() rejects. */
#define ARCH_NONE_OF_OURS "not x86-64, i386, AArch64 or RISC-V 64"

/* One register's number in DWARF, in perf samples, in cores and in signal frames. */
struct arch_register {
    uint8_t dwarf;
    uint8_t perf;   /* Its bit in sample_regs_user (asm/perf_regs.h). */
    uint8_t status; /* Its word among NT_PRSTATUS's registers, which cores and ptrace share. */
    uint8_t signal; /* Its word among the registers of a signal frame. */
};

/* How a system call is made, and what else a tracer must know of a stopped thread. */
struct arch_system_call {
    /* Words of NT_PRSTATUS's registers. `number` is that of the call in progress, and
     * `entry_number` is where the instruction looks for one. */
    uint8_t number, result, arguments[6], entry_number;
    uint8_t thread_pointer;       /* Such a word too; 0 if it is not among them. */
    uint16_t thread_pointer_note; /* Optional: the register set that has it instead. */
    uint16_t thread_block_room;   /* A pthread_t is at most this far below the thread pointer. */
    /* The kernel forgets the call before a stop, so only the code at the pc shows that the thread
     * is leaving one. */
    bool is_forgotten;
    uint8_t exec_number; /* Of execve. */
    uint8_t red_zone;    /* The bytes below the stack pointer that code may use. */
    uint8_t code[4];     /* Begins with the instruction that makes a call. */
};

/* An entry of a procedure linkage table, and how its code names the function to call. */
struct plt_stub {
    uint64_t start, end;
    enum {
        PLT_NOTHING,           /* The code is not an entry's, as at the head of .plt. */
        PLT_SLOT,              /* `value` is the address of a GOT slot. */
        PLT_RELOCATION_INDEX,  /* `value` counts the PLT's relocations. */
        PLT_RELOCATION_OFFSET, /* `value` counts their bytes. */
    } refers_to;
    uint64_t value;
};

struct arch {
    const char *name, *alias; /* As uname and perf spell it. `alias` may be NULL. */
    const char *title;        /* As people spell it. */
    uint16_t elf_machine;
    uint8_t word_size;
    bool is_host;
    const struct arch *narrow; /* Optional: the 32-bit programs that it also runs. */

    /* Stacks and code. If `registers` is set, so is each pointer here not marked optional. */
    const struct arch_register *registers; /* By their indexes in `struct registers`. */
    uint8_t register_count;
    uint8_t status_words; /* The least number of words in NT_PRSTATUS's registers. */
    bool has_link;        /* A call puts its return address in REGISTER_LINK, not on the stack. */
    int8_t record_offset; /* From the frame pointer to the saved FP and the return address. */
    bool record_floats;   /* The frame record may be anywhere in its frame, not only at the top. */
    bool unwinds_go;      /* Go's code keeps frame pointers, which make up for its CFI's faults. */
    /* From a signal trampoline's SP to the ucontext_t, and to the interrupted registers in that. */
    uint16_t signal_context, signal_registers;
    /* Optional: a word that every signal frame has, and its offset from the trampoline's SP. */
    uint64_t signal_tag, signal_tag_offset;
    /* Optional: the numbers of bits that an address may have, descending and then 0. A signed
     * return address has its signature in the bits above. */
    const uint8_t *address_widths;
    const struct rule *first_rule; /* The rule at a function's first instruction. */
    /* If `pc` is in well-known code, such as a signal trampoline, sets its rule; or is false. */
    bool (*landmark)(const struct elf *binary, uint64_t pc, struct rule *rule);
    /* Improves on RULE_FRAME_POINTER if the code at `pc` shows where its return address is. */
    void (*infer_rule)(const struct elf *binary, uint64_t pc, struct rule *rule);
    /* Optional: the same in generated code, of which `code` is at `start`. */
    void (*infer_generated_rule)(whet_bytes code, uint64_t start, uint64_t pc, struct rule *rule);
    /* The call that the bytes before `pc` could be, as `skim` reads it but with its address. Its
     * kind is BRANCH_NONE if there is none. */
    struct classified (*call_before)(const struct elf *binary, uint64_t pc);
    /* Optional: the size of the straight-line code at the entry point, which has no caller. */
    uint64_t (*entry_size)(const struct elf *binary);
    /* Optional: the address that the entry point hands to the C library as main(), or 0. */
    uint64_t (*find_main)(const struct elf *binary);
    /* Reads the first instruction. The result's size is at least 1, and its address is 0. */
    struct classified (*classify)(whet_bytes code);
    /* As `classify`, but needs no disassembler and gives no cost. The distance of an indirect
     * branch leads to its slot, if the instruction alone tells where that is. */
    struct classified (*skim)(whet_bytes code);
    /* Spells the first instruction, which is at `address`. */
    struct spelled (*spell)(whet_bytes code, uint64_t address, bool is_intel);
    struct frame_clues (*read_clues)(whet_bytes function, size_t offset);
    /* Optional, as a pair. The first measures the frame at an offset in a function's code. The
     * second tells whether the code that is at `start` seems to put `address` in a register or in
     * memory. `is_fixed` says that the binary is always loaded at the same address. */
    bool (*measure_frame)(whet_bytes function, size_t offset, struct frame_depth *out,
                          whet_error *err);
    bool (*takes_address)(whet_bytes code, uint64_t start, uint64_t address, bool is_fixed);
    /* Finds each unconditional direct call or jump, and perhaps bytes that only look like one. */
    bool (*next_call)(struct call_scan *scan);
    /* Optional: whether the instruction `in`, whose bytes are at `code`, uses a jump table. */
    bool (*find_jump_table)(const uint8_t *code, const struct classified *in,
                            struct jump_table *out);
    uint8_t lock_prefix; /* Optional: a prefix that LLVM takes for an instruction of its own. */

    /* Optional: the entry that holds `address`, in the PLT section that starts at `section`. */
    struct plt_stub (*read_plt)(const struct elf *elf, uint64_t section, uint64_t got,
                                uint64_t address);
    uint32_t ifunc_relocation; /* The type of IRELATIVE. */
    bool addends_in_place;     /* The ABI's relocations are REL, not RELA. */
    /* Optional: the target of a function that is only a jump; 0 for any other function. */
    uint64_t (*follow_jump)(const struct elf *elf, uint64_t start, uint64_t end);

    /* Optional: with this, the recorder copies stacks and can sample with ptrace. */
    const struct arch_system_call *system_call;
};

extern const struct arch arch_x86_64, arch_x32, arch_aarch64, arch_i386, arch_riscv64;

/* Every descriptor, and then NULL. */
extern const struct arch *const arches[];

/* Each lookup returns NULL for a processor that has no descriptor. */
const struct arch *arch_of_elf(const struct elf *elf);
const struct arch *arch_named(whet_bytes name);
const struct arch *arch_of_host(void);

/* The descriptor of a program with words of this size on the processor `arch`, which may be NULL.
 */
static inline const struct arch *arch_running(const struct arch *arch, unsigned word_size)
{
    return arch && arch->word_size != word_size ? arch->narrow : arch;
}

/* Whether whet reads the processor's stacks and code. `arch` may be NULL. */
static inline bool arch_can_unwind(const struct arch *arch)
{
    return arch && arch->registers;
}

/* The index of the register with a DWARF number; REGISTER_COUNT if unwinding does not track it. */
unsigned arch_register_index(const struct arch *arch, uint64_t dwarf);

/* The sample_regs_user that asks perf for every tracked register. */
uint64_t arch_sample_mask(const struct arch *arch);

/* How many of the registers that `mask` asks for come before this one in a sample. */
static inline size_t arch_sample_place(const struct arch_register *which, uint64_t mask)
{
    return (size_t)__builtin_popcountll(mask & ((UINT64_C(1) << which->perf) - 1));
}

/* Reads a perf sample's user registers: 64 bits, in our byte order, for each bit of `mask`. False
 * if the pc or the stack pointer is not among them. */
bool arch_read_sample(const struct arch *arch, uint64_t mask, whet_bytes words,
                      struct registers *out);

/* Reads NT_PRSTATUS's registers. False if there are too few. */
bool arch_read_status(const struct arch *arch, whet_bytes words, struct registers *out);

/* What is known of the registers of one of this machine's threads. */
struct registers arch_registers_of_blocked(const struct blocked_thread *blocked);
