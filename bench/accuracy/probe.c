/* SPDX-License-Identifier: MIT
 * The half of the oracle that is preloaded into a program, on x86-64. At random points of its CPU
 * time, each thread saves its registers and whole stack. It also spins there for a moment, on a
 * jump to itself that covers its next instruction, so a profiler's samples meanwhile have a known
 * stack with nothing added to it. This works inside the process because a process can have only
 * one tracer, which may be the profiler.
 *
 * The environment gives PROBE_FOLDER, and may set PROBE_KERNEL to count time in the kernel and
 * PROBE_CHAINS to follow frame pointers. A thread that calls exec may die of the probe's signal;
 * vfork() and posix_spawn() are safe. */
#include "probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    PROBE_SIGNAL = 34, /* Go's runtime leaves this one alone. */
    MEAN_GAP = 500000, /* Nanoseconds of CPU time. */
    SHORTEST_GAP = 10000,
    SPIN = 500000,
    FOREIGN_STACK_COPY = 256,
};

static const uint8_t jump_to_self[2] = {0xeb, 0xfe};

static const char *folder;
static bool counts_kernel, follows_chains;
static int stops_fd = -1, memory_fd = -1;
static uintptr_t signal_return;
static atomic_flag code_is_patched;

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    int clock_fd;
    uintptr_t stack_low, stack_high;
    uint64_t random;
    uint64_t due; /* The CPU time at which the next stop should come. */
    struct stop stop;
    uint64_t chain[LONGEST_CHAIN];
    uint8_t covered_code[sizeof jump_to_self];
    unsigned long blocked_signals;
} self = {.clock_fd = -1};

/* The signal handler calls nothing in libc, where it could meet the jump. */
static long kernel(long number, long a, long b, long c, long d)
{
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
}

static uint64_t now(clockid_t clock)
{
    struct timespec time = {0};
    kernel(SYS_clock_gettime, clock, (long)&time, 0, 0);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static bool peek(uint64_t address, void *to, long size)
{
    return kernel(SYS_pread64, memory_fd, (long)to, size, (long)address) == size;
}

static bool patch(uint64_t address, const uint8_t *code)
{
    long size = sizeof jump_to_self;
    return kernel(SYS_pwrite64, memory_fd, (long)code, size, (long)address) == size;
}

static void signal_after(uint64_t nanoseconds)
{
    kernel(SYS_ioctl, self.clock_fd, PERF_EVENT_IOC_PERIOD, (long)&nanoseconds, 0);
    kernel(SYS_ioctl, self.clock_fd, PERF_EVENT_IOC_REFRESH, 1, 0);
}

/* Gaps have no memory, so every moment is as likely to be a stop, whatever the program's rhythm. */
static void resume(void)
{
    uint64_t gap = 0;
    do {
        gap += SHORTEST_GAP;
        self.random = self.random * 6364136223846793005U + 1442695040888963407U;
    } while ((self.random >> 33) % (MEAN_GAP / SHORTEST_GAP));
    self.stop.spin_start = self.stop.spin_end = 0;
    self.due = now(CLOCK_THREAD_CPUTIME_ID) + gap;
    signal_after(gap);
    self.stop.resumed = now(CLOCK_MONOTONIC);
}

static void write_stop(void)
{
    struct iovec parts[] = {
        {&self.stop, sizeof self.stop},
        {self.chain, self.stop.chain_length * sizeof *self.chain},
        {(void *)(self.stop.registers[DWARF_SP] - RED_ZONE), self.stop.stack_size},
    };
    kernel(SYS_writev, stops_fd, (long)parts, 3, 0);
}

static void save_state(const greg_t *registers)
{
    static const int order[DWARF_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    struct stop *stop = &self.stop;
    for (int i = 0; i < DWARF_REGISTERS; i++)
        stop->registers[i] = (uint64_t)registers[order[i]];
    uint64_t sp = stop->registers[DWARF_SP];
    bool on_own_stack = sp >= self.stack_low && sp < self.stack_high;
    stop->stack_size = RED_ZONE + (on_own_stack ? self.stack_high - sp : FOREIGN_STACK_COPY);
    stop->chain_length = 0;
    uint64_t record[2] = {stop->registers[DWARF_BP], 0};
    while (follows_chains && stop->chain_length < LONGEST_CHAIN &&
           peek(record[0], record, sizeof record))
        self.chain[stop->chain_length++] = record[1];
}

static bool is_one_byte_long(uint8_t opcode)
{
    return (opcode >= 0x50 && opcode <= 0x5f) || (opcode >= 0x90 && opcode <= 0xaf) ||
           opcode == 0xc3 || opcode == 0xc9 || opcode == 0xcc || (opcode >= 0xf8 && opcode <= 0xfd);
}

/* The handler itself must not meet the jump, and no other thread may start in the middle of it. */
static bool cover(uint64_t pc)
{
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for this library's code. */
    extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
        etext[] __attribute__((visibility("hidden")));
    if ((pc >= (uintptr_t)__ehdr_start && pc < (uintptr_t)etext) || pc - signal_return < 16 ||
        pc % 16 == 15 || atomic_flag_test_and_set(&code_is_patched))
        return false;
    if (peek(pc, self.covered_code, sizeof self.covered_code) &&
        (__libc_single_threaded || !is_one_byte_long(self.covered_code[0])) &&
        patch(pc, jump_to_self))
        return true;
    atomic_flag_clear(&code_is_patched);
    return false;
}

static void on_signal(int signal, siginfo_t *info, void *argument)
{
    ucontext_t *context = argument;
    unsigned long *blocked = (unsigned long *)&context->uc_sigmask;
    struct stop *stop = &self.stop;
    (void)info;
    if (self.clock_fd < 0)
        return;
    if (stop->spin_start) {
        stop->spin_end = now(CLOCK_MONOTONIC);
        patch(stop->registers[DWARF_PC], self.covered_code);
        atomic_flag_clear(&code_is_patched);
        *blocked = self.blocked_signals;
    } else {
        stop->stopped = now(CLOCK_MONOTONIC);
        /* A signal waits for the end of a system call, and stands for that wait too. */
        uint64_t cpu_time = now(CLOCK_THREAD_CPUTIME_ID);
        stop->weight = MEAN_GAP + (counts_kernel && cpu_time > self.due ? cpu_time - self.due : 0);
        save_state(context->uc_mcontext.gregs);
        if (cover(stop->registers[DWARF_PC])) {
            /* The program's own handlers would change the stack. */
            self.blocked_signals = *blocked;
            *blocked = ~(1UL << (signal - 1));
            signal_after(SPIN);
            stop->spin_start = now(CLOCK_MONOTONIC);
            return;
        }
    }
    write_stop();
    resume();
}

static void must(bool succeeded, const char *step)
{
    if (!succeeded) {
        perror(step);
        _exit(1);
    }
}

static void start_thread(void)
{
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    must(!pthread_getattr_np(pthread_self(), &attributes), "probe: pthread_getattr_np");
    pthread_attr_getstack(&attributes, &stack, &size);
    pthread_attr_destroy(&attributes);
    self.stack_low = (uintptr_t)stack;
    self.stack_high = self.stack_low + size;

    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof clock,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = MEAN_GAP,
        .disabled = 1,
        .exclude_kernel = !counts_kernel,
    };
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = gettid()};
    int fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    must(fd >= 0 && !fcntl(fd, F_SETOWN_EX, &owner) && !fcntl(fd, F_SETSIG, PROBE_SIGNAL) &&
             !fcntl(fd, F_SETFL, O_ASYNC),
         "probe: perf_event_open");
    self.clock_fd = fd;
    self.stop.thread = (uint64_t)owner.pid;
    self.random = now(CLOCK_MONOTONIC);
    resume();
}

static void end_thread(void)
{
    int fd = self.clock_fd;
    if (fd < 0)
        return;
    self.clock_fd = -1;
    close(fd);
    self.stop.stopped = now(CLOCK_MONOTONIC);
    self.stop.weight = self.stop.chain_length = self.stop.stack_size = 0;
    write_stop();
}

static int create(const char *suffix)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.%s", folder, getpid(), suffix);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
    must(fd >= 0, path);
    return fd;
}

static void save_mappings(void)
{
    char text[4096];
    int from = open("/proc/self/maps", O_RDONLY | O_CLOEXEC), to = create("maps");
    must(from >= 0, "probe: /proc/self/maps");
    for (ssize_t size; (size = read(from, text, sizeof text)) > 0;)
        must(write(to, text, (size_t)size) == size, "probe: write");
    close(from);
    close(to);
}

static void start_process(void)
{
    stops_fd = create("stops");
    memory_fd = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
    must(memory_fd >= 0, "probe: /proc/self/mem");
    save_mappings();
    start_thread();
}

static void after_fork(void)
{
    close(self.clock_fd);
    close(stops_fd);
    close(memory_fd);
    start_process();
}

__attribute__((constructor)) static void load(void)
{
    /* PostgreSQL overwrites its environment. */
    const char *given = getenv("PROBE_FOLDER");
    folder = given ? strdup(given) : NULL;
    must(folder, "probe: PROBE_FOLDER");
    counts_kernel = getenv("PROBE_KERNEL");
    follows_chains = getenv("PROBE_CHAINS");
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    must(!sigaction(PROBE_SIGNAL, &action, NULL) && !sigaction(PROBE_SIGNAL, NULL, &action) &&
             !pthread_atfork(NULL, NULL, after_fork),
         "probe: sigaction");
    signal_return = (uintptr_t)action.sa_restorer;
    start_process();
}

/* The mappings are saved again for the libraries that were loaded meanwhile. */
__attribute__((destructor)) static void unload(void)
{
    end_thread();
    save_mappings();
}

struct thread_start {
    void *(*function)(void *);
    void *argument;
};

static void *run_thread(void *allocated)
{
    struct thread_start start = *(struct thread_start *)allocated;
    free(allocated);
    start_thread();
    void *result = start.function(start.argument);
    end_thread();
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *argument)
{
    typeof(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    struct thread_start *start = malloc(sizeof *start);
    must(real && start, "probe: pthread_create");
    *start = (struct thread_start){.function = function, .argument = argument};
    return real(thread, attributes, run_thread, start);
}
