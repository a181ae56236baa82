/* SPDX-License-Identifier: MIT
 * Recognizes landmarks by their bytes: the places where stacks begin or pass through the kernel in
 * glibc, musl and Go. Their CFI is often missing or wrong, and their symbols may be stripped. */
#include "arch/x86_64/x86.h"

enum {
    MAX_ENTRY_SIZE = 256,
    MAX_CALL_SIZE = 7, /* Without prefixes. */
    /* Indexes in the descriptor's table. */
    REGISTER_RAX = 8,
    REGISTER_RDX = 10,
};

enum landmark {
    LANDMARK_SIGRETURN,
    /* i386's frame for a handler without SA_SIGINFO, before and after the number is popped. */
    LANDMARK_SHORT_SIGRETURN,
    LANDMARK_POPPED_SIGRETURN,
    LANDMARK_CONTEXT_START, /* A made-up return address: the first byte of its function. */
    LANDMARK_THREAD_START,
    LANDMARK_AFTER_CLONE,
    LANDMARK_VFORK, /* The return address has been popped into RDX. */
};

struct pattern {
    const char *bytes; /* '?' matches any byte. */
    uint8_t size;
    uint8_t first, last; /* The offsets in `bytes` at which the pc may be. */
    enum landmark landmark;
};

#define CODE(literal) literal, sizeof(literal) - 1

static const struct pattern patterns[] = {
    /* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
    {CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 0, 7, LANDMARK_SIGRETURN},
    {CODE("\xb8\x0f\0\0\0\x0f\x05"), 0, 5, LANDMARK_SIGRETURN},
    /* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi; test; je; call setcontext */
    {CODE("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), 0, 0, LANDMARK_CONTEXT_START},
    {CODE("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff\x74?\xe8"), 3, 17, LANDMARK_THREAD_START},
    /* glibc's clone and clone3: syscall; test %rax, %rax; jl; jz; ret; xor %ebp, %ebp */
    {CODE("\x0f\x05\x48\x85\xc0\x7c?\x74\x01\xc3\x31\xed"), 2, 7, LANDMARK_AFTER_CLONE},
    /* The child in musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9; mov %eax, %edi */
    {CODE("\x31\xed\x5f\x41\xff\xd1\x89\xc7"), 0, 12, LANDMARK_THREAD_START},
    /* musl's vfork: pop %rdx; mov $SYS_vfork, %eax; syscall; push %rdx */
    {CODE("\x5a\xb8\x3a\0\0\0\x0f\x05\x52"), 1, 8, LANDMARK_VFORK},
    /* Go's mstart, morestack and mcall, which restart on the thread's stack: mov $0, %rbp; call */
    {CODE("\x48\xc7\xc5\0\0\0\0\xe8"), 7, 12, LANDMARK_THREAD_START},
    {CODE("\x48\xc7\xc5\0\0\0\0\x50\x4c\x8b\x22\x41\xff\xd4"), 7, 14, LANDMARK_THREAD_START},
    /* Go's goexit: nop; call goexit1; nop; padding */
    {CODE("\x90\xe8????\x90\xcc"), 1, 6, LANDMARK_THREAD_START},
    {0},
};

static const struct pattern narrow_patterns[] = {
    /* mov $SYS_rt_sigreturn, %eax; int $0x80 */
    {CODE("\xb8\xad\0\0\0\xcd\x80"), 0, 5, LANDMARK_SIGRETURN},
    /* pop %eax; mov $SYS_sigreturn, %eax; int $0x80 */
    {CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 0, 0, LANDMARK_SHORT_SIGRETURN},
    {CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 1, 6, LANDMARK_POPPED_SIGRETURN},
    /* glibc's __makecontext: lea (%esp,%ebx,4), %esp; call get_pc_thunk */
    {CODE("\x8d\x24\x9c\xe8"), 0, 0, LANDMARK_CONTEXT_START},
    /* Go's goexit: nop; call goexit1; nop; padding */
    {CODE("\x90\xe8????\x90\xcc"), 1, 6, LANDMARK_THREAD_START},
    {0},
};

/* The code from up to `limit` bytes before `pc` onward. `*before` is the offset of `pc` in it. */
static whet_bytes code_around(const struct elf *binary, uint64_t pc, size_t limit, size_t *before)
{
    for (*before = limit; *before > 0; --*before) {
        whet_bytes code = elf_bytes_at(binary, pc - *before);
        if (code.size >= *before)
            return code;
    }
    return elf_bytes_at(binary, pc);
}

/* The first byte, which is never a wildcard, rules out nearly every place. */
static bool matches(const struct pattern *pattern, whet_bytes code, size_t at)
{
    if (at + pattern->size > code.size || code.data[at] != (uint8_t)pattern->bytes[0])
        return false;
    for (size_t i = 1; i < pattern->size; i++)
        if (pattern->bytes[i] != '?' && (uint8_t)pattern->bytes[i] != code.data[at + i])
            return false;
    return true;
}

static void set_rule(enum landmark landmark, struct rule *rule)
{
    static const whet_cfi_rule in_rdx = {
        .column = REGISTER_PC, .kind = WHET_CFI_REGISTER, .source = REGISTER_RDX};
    static const struct general_rule vfork = {
        .cfa.column = REGISTER_SP, .count = 1, .rules = &in_rdx};
    if (landmark == LANDMARK_VFORK) {
        rule->kind = RULE_GENERAL;
        rule->general = &vfork;
        return;
    }
    if (landmark == LANDMARK_AFTER_CLONE) {
        rule->kind = RULE_AFTER_CLONE;
        rule->cfa_register = REGISTER_RAX;
        return;
    }
    rule->kind = landmark <= LANDMARK_POPPED_SIGRETURN ? RULE_SIGRETURN : RULE_OUTERMOST;
    if (landmark == LANDMARK_SHORT_SIGRETURN || landmark == LANDMARK_POPPED_SIGRETURN)
        rule->cfa_offset =
            (landmark == LANDMARK_SHORT_SIGRETURN ? 4 : 0) - arch_i386.signal_registers;
    rule->exact |= landmark != LANDMARK_THREAD_START;
    rule->returnable = true;
}

bool x86_landmark(const struct elf *binary, uint64_t pc, struct rule *rule)
{
    size_t before;
    whet_bytes code = code_around(binary, pc, 32, &before);
    for (const struct pattern *p = x86_word_of(binary) == 8 ? patterns : narrow_patterns; p->size;
         p++)
        for (size_t at = p->first; at <= p->last && at <= before; at++)
            if (matches(p, code, before - at)) {
                set_rule(p->landmark, rule);
                return true;
            }
    return false;
}

uint64_t x86_entry_size(const struct elf *binary)
{
    whet_bytes code = binary->entry ? elf_bytes_at(binary, binary->entry) : (whet_bytes){0};
    uint64_t size = 0, limit = MAX_ENTRY_SIZE;
    bool calls = false;
    for (struct x86_instruction in;
         size < limit && x86_decode_in(x86_word_of(binary), bytes_from(code, size), &in);) {
        size += in.size;
        enum branch_kind kind = x86_branch_kind(&in);
        /* Old linkers make the first ordinary function of a library its entry point. */
        if (kind == BRANCH_CONDITIONAL || kind == BRANCH_RETURN)
            return 0;
        if (kind != BRANCH_NONE && !branch_is_call(kind))
            break;
        calls |= branch_is_call(kind);
        if (in.opcode == 0xe8 && in.immediate >= 0 &&
            x86_word_of(binary) == 8) /* musl's _start runs on into its callee. */
            limit = MIN(limit, size + (uint64_t)in.immediate);
    }
    return calls ? size : 0;
}

/* The bytes may read both as a direct call and as an indirect one. By chance, a direct call hardly
 * ever leads into the binary. */
struct classified x86_call_before(const struct elf *binary, uint64_t pc)
{
    size_t before;
    whet_bytes code = code_around(binary, pc, MAX_CALL_SIZE, &before);
    struct classified found = {.kind = BRANCH_NONE};
    for (size_t size = 2; size <= before; size++) {
        whet_bytes call = {code.data + before - size, size};
        if (call.data[0] != 0xe8 && call.data[0] != 0xff)
            continue;
        struct classified in = x86_word_of(binary) == 8 ? x86_skim(call) : i386_skim(call);
        in.address = pc - size;
        if (in.size != size || !branch_is_call(in.kind))
            continue;
        if (in.distance && elf_bytes_at(binary, classified_target(&in)).size)
            return in;
        if (found.kind != BRANCH_INDIRECT_CALL)
            found = in;
    }
    return found;
}
