/* SPDX-License-Identifier: MIT
 * A stopped thread's general registers, read through the host's descriptor, and its memory. */
#pragma once

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "arch/arch.h"
#include "perf/data/format.h"

typedef struct user_regs_struct cpu_registers;
typedef unsigned long __attribute__((may_alias)) cpu_word; /* cpu_registers is an array of these. */

static inline bool cpu_read_set(pid_t tid, int note_type, void *out, size_t size)
{
    struct iovec part = {.iov_base = out, .iov_len = size};
    return ptrace(PTRACE_GETREGSET, tid, (void *)(uintptr_t)note_type, &part) == 0 &&
           part.iov_len == size;
}

/* Also fails for a 32-bit thread, whose set of registers is smaller. */
static inline bool cpu_read(pid_t tid, cpu_registers *out)
{
    return cpu_read_set(tid, NT_PRSTATUS, out, sizeof *out);
}

static inline void cpu_write(pid_t tid, cpu_registers *registers)
{
    ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS,
           &(struct iovec){.iov_base = registers, .iov_len = sizeof *registers});
}

/* For a few bytes. Both go by whole words, and ignore the memory's protection. */
bool cpu_peek(pid_t tid, uint64_t address, void *out, size_t size);
bool cpu_poke(pid_t tid, uint64_t address, const void *data, size_t size);

/* The system call that the thread is leaving. */
struct cpu_call {
    long number; /* Negative if there is none. */
    long result;
    uint64_t arguments[6];
};

struct cpu_sample {
    uint64_t pc, sp, frame, thread_pointer;
    uint64_t words[REGISTER_COUNT]; /* One for each bit of cpu_sampled_registers(), in order. */
};

/* The functions that take cpu_registers apart may be called only if this is true. */
static inline bool cpu_is_supported(void)
{
    return arch_of_host() && arch_of_host()->system_call;
}

/* The value for sample_regs_user. If it is 0, stacks come only from the kernel's chain. */
static inline uint64_t cpu_sampled_registers(void)
{
    return cpu_is_supported() ? arch_sample_mask(arch_of_host()) : 0;
}

static inline struct cpu_call cpu_get_call(const cpu_registers *registers)
{
    const struct arch_system_call *at = arch_of_host()->system_call;
    const cpu_word *words = (const cpu_word *)registers;
    struct cpu_call call = {.number = (long)words[at->number], .result = (long)words[at->result]};
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        call.arguments[i] = words[at->arguments[i]];
    return call;
}

static inline void cpu_set_call(cpu_registers *registers, const struct cpu_call *call)
{
    const struct arch_system_call *at = arch_of_host()->system_call;
    cpu_word *words = (cpu_word *)registers;
    words[at->number] = (cpu_word)call->number;
    words[at->result] = (cpu_word)call->result;
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
        words[at->arguments[i]] = call->arguments[i];
}

static inline struct cpu_sample cpu_get_sample(const cpu_registers *registers)
{
    const struct arch *arch = arch_of_host();
    const struct arch_register *all = arch->registers;
    const cpu_word *words = (const cpu_word *)registers;
    struct cpu_sample sample = {.pc = words[all[REGISTER_PC].status],
                                .sp = words[all[REGISTER_SP].status],
                                .frame = words[all[REGISTER_FP].status],
                                .thread_pointer = words[arch->system_call->thread_pointer]};
    uint64_t mask = arch_sample_mask(arch);
    for (unsigned i = 0; i < arch->register_count; i++)
        sample.words[arch_sample_place(&all[i], mask)] = words[all[i].status];
    return sample;
}
