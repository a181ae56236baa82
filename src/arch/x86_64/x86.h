/* SPDX-License-Identifier: MIT
 * The functions behind x86's descriptors, and a decoder for the fields of an instruction that
 * affect control flow and the stack pointer (Intel SDM volume 2, chapter 2 and appendix A). */
#pragma once

#include "arch/arch.h"

#define X86_ENDBR32 "\xf3\x0f\x1e\xfb"
#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"

/* The encoding's register numbers, which are not DWARF's. */
enum {
    X86_RCX = 1,
    X86_RBX = 3,
    X86_RSP = 4,
    X86_RBP = 5,
    X86_RSI = 6,
    X86_RDI = 7,
    X86_RIP = 16,
    X86_OTHER, /* An address with an index, or with no base. */
};

enum {
    X86_ESCAPED = 0x0f00, /* Added to an opcode that follows 0F. */
    X86_VECTOR = 0xffff,  /* Stands for every opcode of the three-byte maps, VEX and EVEX. */
};

struct x86_instruction {
    uint16_t opcode;
    uint8_t size;
    bool wide;      /* The operands are whole words: of 64 bits by REX.W, or else of 32. */
    bool in_memory; /* The r/m operand is at `base` + `displacement`; otherwise it is `base`. */
    uint8_t reg;    /* ModRM's, or the register in the opcode's low bits. */
    uint8_t base;
    int32_t displacement;
    int64_t immediate; /* Or a branch's distance. */
};

/* `word` is 4 for 32-bit mode, and otherwise 8. False if `code` does not start with a whole
 * instruction. */
bool x86_decode_in(unsigned word, whet_bytes code, struct x86_instruction *out);

static inline bool x86_decode(whet_bytes code, struct x86_instruction *out)
{
    return x86_decode_in(8, code, out);
}

static inline unsigned x86_word_of(const struct elf *binary)
{
    return binary->machine == EM_386 ? 4 : 8;
}

enum branch_kind x86_branch_kind(const struct x86_instruction *in);

/* The functions of the descriptors. `struct arch` says what each does. */
bool x86_landmark(const struct elf *binary, uint64_t pc, struct rule *rule);
void x86_infer_rule(const struct elf *binary, uint64_t pc, struct rule *rule);
void x86_infer_generated_rule(whet_bytes code, uint64_t start, uint64_t pc, struct rule *rule);
struct classified x86_call_before(const struct elf *binary, uint64_t pc);
uint64_t x86_entry_size(const struct elf *binary);
uint64_t x86_find_main(const struct elf *binary);
struct classified x86_classify(whet_bytes code);
struct spelled x86_spell(whet_bytes code, uint64_t address, bool is_intel);
struct classified x86_skim(whet_bytes code);
struct frame_clues x86_read_clues(whet_bytes function, size_t offset);
bool x86_measure_frame(whet_bytes function, size_t offset, struct frame_depth *out,
                       whet_error *err);
bool x86_takes_address(whet_bytes code, uint64_t start, uint64_t address, bool is_fixed);
bool x86_next_call(struct call_scan *scan);
bool x86_find_jump_table(const uint8_t *code, const struct classified *in, struct jump_table *out);
struct plt_stub x86_read_plt(const struct elf *elf, uint64_t section, uint64_t got,
                             uint64_t address);
uint64_t x86_follow_jump(const struct elf *elf, uint64_t start, uint64_t end);

/* Those that get no binary to tell them the mode have twins for 32-bit mode. */
void i386_infer_generated_rule(whet_bytes code, uint64_t start, uint64_t pc, struct rule *rule);
struct classified i386_classify(whet_bytes code);
struct spelled i386_spell(whet_bytes code, uint64_t address, bool is_intel);
struct classified i386_skim(whet_bytes code);
struct frame_clues i386_read_clues(whet_bytes function, size_t offset);
