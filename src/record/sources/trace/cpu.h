/* SPDX-License-Identifier: MIT
 * A stopped thread's general registers, read through its processor's descriptor, and its memory. */
#pragma once

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "arch/arch.h"
#include "perf/data/format.h"

struct cpu_registers {
    const struct arch *arch; /* The host's, or that of its 32-bit programs. */
    union {
        struct user_regs_struct native;
        uint64_t wide[sizeof(struct user_regs_struct) / sizeof(uint64_t)];
        uint32_t narrow[sizeof(struct user_regs_struct) / sizeof(uint32_t)];
    };
    long call;         /* The one that the thread is leaving, by the host's numbers; or negative. */
    bool is_restarted; /* The kernel has already set the thread to make that call again. */
};

static inline bool cpu_read_set(pid_t tid, int note_type, void *out, size_t size)
{
    struct iovec part = {.iov_base = out, .iov_len = size};
    return ptrace(PTRACE_GETREGSET, tid, (void *)(uintptr_t)note_type, &part) == 0 &&
           part.iov_len == size;
}

/* Fails with ENOEXEC for a thread whose kind of code has no descriptor. */
bool cpu_read(pid_t tid, struct cpu_registers *out);
void cpu_write(pid_t tid, const struct cpu_registers *registers);

/* For a few bytes. Both go by whole words, and ignore the memory's protection. */
bool cpu_peek(pid_t tid, uint64_t address, void *out, size_t size);
bool cpu_poke(pid_t tid, uint64_t address, const void *data, size_t size);

/* The same for up to eight of the thread's own words. */
bool cpu_peek_words(pid_t tid, unsigned word_size, uint64_t address, uint64_t *out, size_t count);
bool cpu_poke_words(pid_t tid, unsigned word_size, uint64_t address, const uint64_t *words,
                    size_t count);

/* `index` is that of a word among NT_PRSTATUS's registers. */
static inline uint64_t cpu_word(const struct cpu_registers *registers, unsigned index)
{
    return registers->arch->word_size == 8 ? registers->wide[index] : registers->narrow[index];
}

static inline void cpu_set_word(struct cpu_registers *registers, unsigned index, uint64_t value)
{
    if (registers->arch->word_size == 8)
        registers->wide[index] = value;
    else
        registers->narrow[index] = (uint32_t)value;
}

/* `index` is as in a `struct registers`. */
static inline uint64_t cpu_register(const struct cpu_registers *registers, unsigned index)
{
    return cpu_word(registers, registers->arch->registers[index].status);
}

/* The functions below may be called only if this is true. */
static inline bool cpu_is_supported(void)
{
    return arch_of_host() && arch_of_host()->system_call;
}

/* The value for sample_regs_user. If it is 0, stacks come only from the kernel's chain. */
static inline uint64_t cpu_sampled_registers(void)
{
    return arch_can_unwind(arch_of_host()) ? arch_sample_mask(arch_of_host()) : 0;
}

/* The system call that the thread is leaving. */
struct cpu_call {
    long number; /* As `call` in the registers. */
    long result;
    uint64_t arguments[6];
};

/* Where the result takes the place of the first argument, that argument is wrong. */
struct cpu_call cpu_get_call(const struct cpu_registers *registers);

/* Asks the kernel for that argument. False unless the thread has surely come straight from the
 * call, and not from a signal's handler that has returned to the same place. */
bool cpu_recall_call(pid_t tid, const struct cpu_registers *registers, struct cpu_call *call);

/* Each writes the registers. With the first, the thread makes the call again. With the second, it
 * leaves the call with that result. */
void cpu_restart_call(pid_t tid, struct cpu_registers registers, const struct cpu_call *call);
void cpu_finish_call(pid_t tid, struct cpu_registers registers, const struct cpu_call *call);

struct cpu_sample {
    const struct arch *arch;
    uint64_t pc, sp, frame;
    uint64_t thread_pointer;        /* 0 if it is unknown. */
    uint64_t words[REGISTER_COUNT]; /* One for each bit of cpu_sampled_registers(), in order. */
};

struct cpu_sample cpu_get_sample(pid_t tid, const struct cpu_registers *registers);
