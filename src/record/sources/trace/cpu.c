/* SPDX-License-Identifier: MIT
 * Register sets, PTRACE_PEEKDATA and PTRACE_POKEDATA of ptrace(2).
 *
 * x86 shows a stopped thread's system call as the kernel has it. AArch64 has already done its part
 * of restarting the call, and then forgotten that there was one (do_signal() in the kernel's
 * arch/arm64/kernel/signal.c). */
#include "record/sources/trace/cpu.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "os/call_names.h"
#include "os/system.h"
#include "os/thread_status.h"

enum {
    ERESTARTNOHAND = 514, /* The kernel's own: restart the call, or give EINTR if a handler runs. */
    REGISTERED_RING = 1 << 4, /* IORING_ENTER_REGISTERED_RING */
    MOST_WORDS = 8,
    SEARCHED_FOR_SIGNAL = 8 << 10, /* Below the stack pointer. */
};

bool cpu_peek(pid_t tid, uint64_t address, void *out, size_t size)
{
    errno = 0;
    for (size_t done = 0; done < size && errno == 0; done += sizeof(long)) {
        long word = ptrace(PTRACE_PEEKDATA, tid, (void *)(uintptr_t)(address + done), NULL);
        memcpy((uint8_t *)out + done, &word, MIN(sizeof word, size - done));
    }
    return errno == 0;
}

bool cpu_poke(pid_t tid, uint64_t address, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(long)) {
        uintptr_t word = 0;
        memcpy(&word, (const uint8_t *)data + done, MIN(sizeof word, size - done));
        if (ptrace(PTRACE_POKEDATA, tid, (void *)(uintptr_t)(address + done), (void *)word) != 0)
            return false;
    }
    return true;
}

bool cpu_peek_words(pid_t tid, unsigned word_size, uint64_t address, uint64_t *out, size_t count)
{
    uint8_t bytes[MOST_WORDS * sizeof *out] = {0};
    bool ok = cpu_peek(tid, address, bytes, count * word_size);
    struct cursor c = cursor_open((whet_bytes){bytes, sizeof bytes}, false);
    for (size_t i = 0; i < count; i++)
        out[i] = cursor_uint(&c, word_size);
    return ok;
}

bool cpu_poke_words(pid_t tid, unsigned word_size, uint64_t address, const uint64_t *words,
                    size_t count)
{
    uint32_t narrow[MOST_WORDS];
    for (size_t i = 0; i < count; i++)
        narrow[i] = (uint32_t)words[i];
    return cpu_poke(tid, address, word_size == 8 ? (const void *)words : narrow, count * word_size);
}

static long signed_word(const struct cpu_registers *registers, unsigned index)
{
    return registers->arch->word_size == 8 ? (long)registers->wide[index]
                                           : (int32_t)registers->narrow[index];
}

/* An exec clears every register that comes before the stack pointer. */
static bool is_cleared(const struct cpu_registers *registers)
{
    for (unsigned i = 0; i < registers->arch->registers[REGISTER_SP].status; i++)
        if (cpu_word(registers, i))
            return false;
    return true;
}

static long find_forgotten_call(pid_t tid, struct cpu_registers *registers)
{
    const struct arch_system_call *how = registers->arch->system_call;
    uint8_t around[2][sizeof how->code];
    if (is_cleared(registers))
        return SYS_execve;
    if (!cpu_peek(tid, cpu_register(registers, REGISTER_PC) - sizeof how->code, around,
                  sizeof around))
        return -1;
    registers->is_restarted = memcmp(around[1], how->code, sizeof how->code) == 0;
    return registers->is_restarted || memcmp(around[0], how->code, sizeof how->code) == 0
               ? signed_word(registers, how->number)
               : -1;
}

bool cpu_read(pid_t tid, struct cpu_registers *out)
{
    struct iovec set = {.iov_base = &out->native, .iov_len = sizeof out->native};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &set) != 0)
        return false;
    out->arch = arch_running(arch_of_host(), set.iov_len == sizeof out->native ? sizeof(long) : 4);
    if (!arch_can_unwind(out->arch)) {
        errno = ENOEXEC;
        return false;
    }
    const struct arch_system_call *how = out->arch->system_call;
    out->is_restarted = false;
    out->call = how ? signed_word(out, how->number) : -1;
    if (how && how->is_forgotten)
        out->call = find_forgotten_call(tid, out);
    else if (out->call >= 0 && out->arch != arch_of_host())
        out->call = call_of_narrow(out->call, cpu_word(out, how->arguments[0]));
    return true;
}

void cpu_write(pid_t tid, const struct cpu_registers *registers)
{
    const struct arch *arch = registers->arch;
    struct iovec set = {.iov_base = (void *)&registers->native,
                        .iov_len = arch == arch_of_host()
                                       ? sizeof registers->native
                                       : (size_t)arch->status_words * arch->word_size};
    ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS, &set);
}

struct cpu_call cpu_get_call(const struct cpu_registers *registers)
{
    const struct arch_system_call *how = registers->arch->system_call;
    struct cpu_call call = {
        .number = registers->call,
        .result = registers->is_restarted ? -ERESTARTNOHAND : signed_word(registers, how->result)};
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        call.arguments[i] = cpu_word(registers, how->arguments[i]);
    return call;
}

/* A handler that has just returned has left its signal's frame below the stack pointer, with the
 * present registers in it. */
static bool has_left_handler(pid_t tid, const struct cpu_registers *registers)
{
    uint8_t below[SEARCHED_FOR_SIGNAL];
    uint64_t sp = cpu_register(registers, REGISTER_SP);
    AUTO_CLOSE int memory = status_open_file(tid, "mem");
    size_t size = (size_t)(registers->arch->registers[REGISTER_PC].signal + 1) * sizeof sp;
    return memory >= 0 &&
           pread(memory, below, sizeof below, (off_t)(sp - sizeof below)) == sizeof below &&
           memmem(below, sizeof below, registers->wide, size);
}

/* The kernel keeps the first argument, but tells it only of a stop that says it is at a call's
 * entry, as one for seccomp does. So the stop is described in that way for a moment. */
static bool ask_first_argument(pid_t tid, uint64_t *out)
{
    siginfo_t real,
        at_entry = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info told = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) != 0 ||
        ptrace(PTRACE_SETSIGINFO, tid, NULL, &at_entry) != 0)
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, (void *)sizeof told, &told);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
    *out = told.seccomp.args[0];
    return told.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* After a handler on an alternate stack, the "first argument" is whatever the handler left. */
static bool has_fitting_descriptor(pid_t tid, const struct cpu_call *call)
{
    const char *name = call_name(call->number) ?: "", *kind = NULL;
    if (strstr(name, "epoll"))
        kind = "anon_inode:[eventpoll]";
    else if (call->number == SYS_io_uring_enter)
        kind = "anon_inode:[io_uring]";
    else if (strstr(name, "accept") || strstr(name, "recv") || call->number == SYS_connect ||
             (strstr(name, "send") && call->number != SYS_sendfile))
        kind = "socket:";
    char target[32] = "";
    /* A ring may also be named by its index among those that the thread has registered. */
    if (!kind || (call->number == SYS_io_uring_enter && call->arguments[3] & REGISTERED_RING))
        return true;
    struct thread_path path = system_thread_path(tid, tid, "fd/%d", (int)call->arguments[0]);
    return readlink(path.text, target, sizeof target - 1) > 0 &&
           bytes_starts_with(bytes_of(target), kind);
}

bool cpu_recall_call(pid_t tid, const struct cpu_registers *registers, struct cpu_call *call)
{
    return !registers->arch->system_call->is_forgotten ||
           (ask_first_argument(tid, &call->arguments[0]) && has_fitting_descriptor(tid, call) &&
            !has_left_handler(tid, registers));
}

static void set_arguments(struct cpu_registers *registers, const struct cpu_call *call)
{
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
        cpu_set_word(registers, registers->arch->system_call->arguments[i], call->arguments[i]);
}

void cpu_restart_call(pid_t tid, struct cpu_registers registers, const struct cpu_call *call)
{
    const struct arch_system_call *how = registers.arch->system_call;
    set_arguments(&registers, call);
    if (how->is_forgotten)
        cpu_set_word(&registers, registers.arch->registers[REGISTER_PC].status,
                     cpu_register(&registers, REGISTER_PC) - sizeof how->code);
    else
        cpu_set_word(&registers, how->result, (uint64_t)-ERESTARTNOHAND);
    cpu_write(tid, &registers);
}

void cpu_finish_call(pid_t tid, struct cpu_registers registers, const struct cpu_call *call)
{
    set_arguments(&registers, call);
    cpu_set_word(&registers, registers.arch->system_call->result, (uint64_t)call->result);
    cpu_write(tid, &registers);
}

struct cpu_sample cpu_get_sample(pid_t tid, const struct cpu_registers *registers)
{
    const struct arch *arch = registers->arch;
    const struct arch_system_call *how = arch->system_call;
    struct cpu_sample sample = {.arch = arch,
                                .pc = cpu_register(registers, REGISTER_PC),
                                .sp = cpu_register(registers, REGISTER_SP),
                                .frame = cpu_register(registers, REGISTER_FP)};
    if (how->thread_pointer)
        sample.thread_pointer = cpu_word(registers, how->thread_pointer);
    else if (how->thread_pointer_note)
        cpu_read_set(tid, how->thread_pointer_note, &sample.thread_pointer, sizeof(uint64_t));
    uint64_t mask = cpu_sampled_registers();
    for (unsigned i = 0; i < arch->register_count; i++)
        if (mask >> arch->registers[i].perf & 1)
            sample.words[arch_sample_place(&arch->registers[i], mask)] = cpu_register(registers, i);
    return sample;
}
