/* SPDX-License-Identifier: MIT
 * The holder fills a shared array and sends a byte. When the caller's side of the socket closes, it
 * lets the threads go, and then either exits or sends a second byte to say that it stays on. */
#include "inspect/holder.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/blocked.h"
#include "os/launch.h"
#include "os/thread_status.h"
#include "record/sources/trace/calls.h"
#include "record/sources/trace/children.h"
#include "record/sources/trace/program.h"

#define PATIENCE_NANOSECONDS UINT64_C(2000000000)
#define PATIENCE_WITH_CHILDREN UINT64_C(200000000)

enum {
    CHANNEL = STDIN_FILENO,
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    /* Attaching waits for an exec, which in turn may wait for the threads that are held. */
    HOLDER_PATIENCE_MILLISECONDS = 20000,
};

/* What only the holder's own process knows of a thread. */
struct hold {
    int stop; /* The status of the stop that the thread is held in, or 0. */
    struct mended_call call;
};

struct holding {
    pid_t pid;
    struct held_thread *threads;
    struct hold *holds; /* One for each thread. */
    size_t count;
};

static int by_tid(const void *tid, const void *thread)
{
    return COMPARE(*(const pid_t *)tid, ((const struct held_thread *)thread)->tid);
}

/* Waits for the next stop or exit. `*index` is the thread's, or `count` for an unknown thread. */
static pid_t next_event(const struct holding *h, int flags, size_t *index, int *status)
{
    pid_t tid = waitpid(-1, status, __WALL | flags);
    const struct held_thread *thread = bsearch(&tid, h->threads, h->count, sizeof *thread, by_tid);
    *index = thread ? (size_t)(thread - h->threads) : h->count;
    return tid;
}

/* PTRACE_SEIZE sends no signal, so if the holder dies the thread simply goes on. */
static enum hold_outcome interrupt(pid_t tid, bool stops_any)
{
    struct blocked_thread blocked;
    if (!stops_any && blocked_read(tid, &blocked) && !blocked_call_resumes(&blocked))
        return HOLD_BLOCKED;
    if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)PTRACE_O_TRACESYSGOOD) == 0) {
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        return HOLD_LATE;
    }
    struct thread_status status = status_of(tid);
    return status_has_ended(&status) ? HOLD_ENDED : HOLD_REFUSED;
}

static enum hold_outcome read_registers(struct held_thread *thread)
{
    struct cpu_registers words;
    if (!cpu_read(thread->tid, &words))
        return errno == ENOEXEC ? HOLD_FOREIGN : HOLD_ENDED;
    arch_read_status(words.arch, (whet_bytes){(const uint8_t *)&words.native, sizeof words.native},
                     &thread->registers);
    return HOLD_STOPPED;
}

/* A stop that meets a fork takes effect when the child exists, and that may soon end. */
static bool has_just_forked(pid_t pid, pid_t tid)
{
    struct cpu_registers registers;
    if (!cpu_is_supported() || !cpu_read(tid, &registers))
        return false;
    struct cpu_call call = cpu_get_call(&registers);
    return (call.number == SYS_clone || call.number == SYS_clone3) && call.result > 0 &&
           status_of(tid).threads > 1 && status_of((pid_t)call.result).pid != pid;
}

static void stop_all(struct holding *h, bool stops_any)
{
    size_t awaited = 0, index;
    uint64_t start = clock_now();
    for (size_t i = 0; i < h->count; i++) {
        while (children_forbid_stop(h->pid, h->threads[i].tid) &&
               clock_now() - start < PATIENCE_WITH_CHILDREN)
            usleep(50);
        awaited += (h->threads[i].outcome = interrupt(h->threads[i].tid, stops_any)) == HOLD_LATE;
    }
    for (uint64_t deadline = clock_now() + PATIENCE_NANOSECONDS; awaited;) {
        int status;
        pid_t tid = next_event(h, WNOHANG, &index, &status);
        if (tid < 0 || (tid == 0 && clock_now() > deadline))
            return;
        if (index == h->count) {
            usleep(50);
            continue;
        }
        struct held_thread *thread = &h->threads[index];
        awaited -= thread->outcome == HOLD_LATE;
        if (!stops_any && status >> 8 == (PTRACE_EVENT_STOP << 8 | SIGTRAP) &&
            has_just_forked(h->pid, tid)) {
            ptrace(PTRACE_DETACH, tid, NULL, NULL);
            thread->outcome = HOLD_BLOCKED;
            continue;
        }
        h->holds[index].stop = WIFSTOPPED(status) ? status : 0;
        thread->outcome = WIFSTOPPED(status) ? read_registers(thread) : HOLD_ENDED;
    }
}

/* The kernel keeps even an ignored signal for a thread that is attached. */
static bool is_due_to_tracing(pid_t tid, int signal, int event)
{
    if (event)
        return signal == SIGTRAP;
    struct thread_status status = status_of(tid);
    return status_ignores(&status, signal);
}

static void resume(pid_t pid, pid_t tid, int status, struct mended_call *call)
{
    int signal = WSTOPSIG(status), event = status >> 16;
    struct cpu_registers registers;
    if (signal == SYSTEM_CALL_STOP)
        call_follow(call, tid);
    else if (!cpu_is_supported() || !cpu_read(tid, &registers) ||
             !is_due_to_tracing(tid, signal, event))
        call_give_up(call, tid);
    else if (!program_regain_privilege(tid, &registers, NULL))
        call_mend(call, pid, tid, &registers);
    long delivered = event || signal == SYSTEM_CALL_STOP ? 0 : signal;
    ptrace(call->state ? PTRACE_SYSCALL : PTRACE_DETACH, tid, NULL, delivered);
}

static void resume_all(struct holding *h)
{
    for (size_t i = 0; i < h->count; i++)
        if (h->holds[i].stop)
            resume(h->pid, h->threads[i].tid, h->holds[i].stop, &h->holds[i].call);
    siginfo_t ignored;
    if (waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return;
    send(CHANNEL, "", 1, MSG_NOSIGNAL);
    size_t index;
    int status;
    for (pid_t tid; (tid = next_event(h, 0, &index, &status)) > 0;) {
        struct mended_call none = {0};
        if (WIFSTOPPED(status))
            resume(h->pid, tid, status, index < h->count ? &h->holds[index].call : &none);
    }
}

static _Noreturn void be_holder(struct holding *h, int channel, bool stops_any)
{
    /* What stops or kills the caller must not reach the holder, and nobody may wait for its pipes.
     */
    setsid();
    prctl(PR_SET_NAME, HOLDER_NAME);
    dup2(channel, CHANNEL);
    closefrom(CHANNEL + 1);
    stop_all(h, stops_any);
    char byte = 0;
    send(CHANNEL, &byte, 1, MSG_NOSIGNAL);
    recv(CHANNEL, &byte, 1, 0);
    resume_all(h);
    _exit(EXIT_SUCCESS);
}

bool holder_stop(struct holder *holder, pid_t pid, const pid_t *tids, size_t count, bool stops_any,
                 whet_error *err)
{
    AUTO_FREE struct hold *holds = heap_new(struct hold, count, err);
    if (!holds)
        return false;
    void *shared = mmap(NULL, count * sizeof *holder->threads, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_no_memory(err);
    *holder = (struct holder){.threads = shared, .count = count, .channel = -1};
    for (size_t i = 0; i < count; i++)
        holder->threads[i].tid = tids[i];
    struct holding holding = {.pid = pid, .threads = shared, .holds = holds, .count = count};
    sigset_t all, earlier;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &earlier);
    if ((holder->pid = launch_fork(&holder->channel)) == 0)
        be_holder(&holding, holder->channel, stops_any);
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    if (holder->pid < 0)
        return error_system(err, "cannot start a process");
    char byte;
    struct pollfd answer = {.fd = holder->channel, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&answer, 1, HOLDER_PATIENCE_MILLISECONDS)) == 1 &&
        read(holder->channel, &byte, 1) == 1)
        return true;
    kill(holder->pid, SIGKILL);
    return error_set(err, WHET_SYSTEM, "cannot stop the threads of process %d", pid);
}

void holder_release(struct holder *holder)
{
    if (holder->pid > 0) {
        char stays;
        shutdown(holder->channel, SHUT_WR);
        if (TEMP_FAILURE_RETRY(read(holder->channel, &stays, 1)) != 1)
            TEMP_FAILURE_RETRY(waitpid(holder->pid, NULL, 0));
        file_close(&holder->channel);
    }
    if (holder->threads)
        munmap(holder->threads, holder->count * sizeof *holder->threads);
    *holder = (struct holder){0};
}
