/* SPDX-License-Identifier: MIT
 * All that the tracer knows of the processor: a stopped thread's general registers. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "perf/data/format.h"

typedef struct user_regs_struct cpu_registers;

static inline bool cpu_read_set(pid_t tid, int note_type, void *out, size_t size)
{
    struct iovec part = {out, size};
    return ptrace(PTRACE_GETREGSET, tid, (void *)(uintptr_t)note_type, &part) == 0 &&
           part.iov_len == size;
}

/* False for a 32-bit thread too. */
static inline bool cpu_read(pid_t tid, cpu_registers *out)
{
    return cpu_read_set(tid, NT_PRSTATUS, out, sizeof *out);
}

static inline void cpu_write(pid_t tid, cpu_registers *registers)
{
    ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS,
           &(struct iovec){registers, sizeof *registers});
}

/* The system call that the thread is leaving. */
struct cpu_call {
    long number; /* Negative if there is none. */
    long result;
    uint64_t arguments[6];
};

struct cpu_sample {
    uint64_t pc, sp, frame;
    uint64_t words[17]; /* Those of CPU_SAMPLED_REGISTERS. */
};

#ifdef __x86_64__
#define CPU_IS_SUPPORTED true
/* The general registers and RIP, in asm/perf_regs.h's numbering. */
#define CPU_SAMPLED_REGISTERS 0xff01ffULL

static inline struct cpu_call cpu_get_call(const cpu_registers *r)
{
    return (struct cpu_call){
        (long)r->orig_rax, (long)r->rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
}

/* Only the number, the result and the first three arguments. */
static inline void cpu_set_call(cpu_registers *r, const struct cpu_call *call)
{
    r->orig_rax = (uint64_t)call->number;
    r->rax = (uint64_t)call->result;
    r->rdi = call->arguments[0];
    r->rsi = call->arguments[1];
    r->rdx = call->arguments[2];
}

static inline struct cpu_sample cpu_get_sample(const cpu_registers *r)
{
    return (struct cpu_sample){r->rip,
                               r->rsp,
                               r->rbp,
                               {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp,
                                r->rip, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14,
                                r->r15}};
}
#else
#define CPU_IS_SUPPORTED false
#define CPU_SAMPLED_REGISTERS 0ULL /* No unwinder, so only the kernel's frame-pointer chain. */
#define cpu_get_call(r) ((void)(r), (struct cpu_call){.number = -1})
#define cpu_set_call(r, call) ((void)(r), (void)(call))
#define cpu_get_sample(r) ((void)(r), (struct cpu_sample){0})
#endif
