/* SPDX-License-Identifier: MIT
 * Holds a process's threads with ptrace. PTRACE_SEIZE sends no signal, so if whet dies meanwhile
 * the threads simply go on. */
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "inspect/process.h"
#include "os/maps.h"
#include "os/system.h"
#include "os/thread_status.h"

#define PATIENCE_NANOSECONDS UINT64_C(2000000000) /* For threads that wait in the kernel. */

enum {
    MOST_PASSES = 100, /* Over the list of threads, which may be starting more threads. */
    MOST_WORDS = 64,   /* Of NT_PRSTATUS's registers. */
};

static size_t read_memory(const struct process *process, uint64_t address, void *out, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec local = {out, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t got = process->stops.count
                      ? process_vm_readv(process->stops.data[0].tid, &local, 1, &remote, 1, 0)
                      : 0;
    return got > 0 ? (size_t)got : 0;
}

static bool explain_refusal(const struct process *process, pid_t tracer, whet_error *err)
{
    if (tracer)
        return error_set(err, WHET_SYSTEM, "process %u is already traced, by process %d",
                         process->pid, tracer);
    return error_set(err, WHET_SYSTEM,
                     "not allowed to stop process %u; use sudo, or if it is yours, set "
                     "kernel.yama.ptrace_scope to 0",
                     process->pid);
}

/* Allocates first, since a thread that was seized and then forgotten would stay stopped. */
static bool seize(struct process *process, pid_t tid, byte_buffer *text, whet_error *err)
{
    if (!system_thread_file((pid_t)process->pid, tid, "comm", text, err))
        return false;
    whet_bytes name = {text->data, text->count};
    name.size -= bytes_ends_with(name, "\n");
    struct process_thread thread = {(uint32_t)tid, arena_string(&process->arena, name, err),
                                    .absent = "it has ended"};
    if (!thread.name || !vec_reserve(&process->threads, 1, err) ||
        !vec_reserve(&process->stops, process->threads.count + 1 - process->stops.count, err))
        return false;
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) == 0) {
        ptrace(PTRACE_INTERRUPT, tid, 0, 0);
        thread.absent = "it waits in the kernel, and did not stop";
        thread.signal = -1;
    } else {
        struct thread_status status = status_of(tid);
        if (!status_has_ended(&status))
            return explain_refusal(process, status.tracer, err);
    }
    return vec_push(&process->threads, err, thread);
}

static int by_tid(const void *a, const void *b)
{
    return COMPARE(((const struct process_thread *)a)->tid,
                   ((const struct process_thread *)b)->tid);
}

static bool seize_new_threads(struct process *process, byte_buffer *text, whet_error *err)
{
    AUTO_FREE id_list tids = {0};
    size_t known = process->threads.count;
    bool ok = system_threads((pid_t)process->pid, &tids, err);
    for (size_t i = 0; ok && i < tids.count; i++) {
        struct process_thread key = {.tid = (uint32_t)tids.data[i]};
        if (!(known && bsearch(&key, process->threads.data, known, sizeof key, by_tid)))
            ok = seize(process, tids.data[i], text, err);
    }
    vec_sort(&process->threads, by_tid);
    return ok;
}

/* A thread's `signal` is -1 while it is waited for. seize() has made room for its stop. */
static void await_stop(struct process *process, struct process_thread *thread, uint64_t deadline)
{
    pid_t tid = (pid_t)thread->tid, got;
    int status = 0;
    thread->signal = 0;
    while ((got = waitpid(tid, &status, __WALL | WNOHANG)) == 0 && clock_now() < deadline)
        usleep(50);
    if (got == 0)
        return;
    thread->absent = "it has ended";
    if (got < 0 || !WIFSTOPPED(status))
        return;
    uint64_t words[MOST_WORDS];
    struct iovec set = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) == 0) {
        whet_bytes status_words = {.data = (const uint8_t *)words, .size = set.iov_len};
        bool is_read = arch_read_status(process->arch, status_words, &thread->registers);
        thread->absent = is_read ? NULL : "it runs 32-bit code, which whet does not unwind";
    }
    process->stops.data[process->stops.count++] =
        (struct process_stop){.tid = tid, .signal = status >> 16 ? 0 : WSTOPSIG(status)};
}

static bool stop_threads(struct process *process, byte_buffer *text, whet_error *err)
{
    uint64_t deadline = clock_now() + PATIENCE_NANOSECONDS;
    for (size_t pass = 0, known = SIZE_MAX; known != process->threads.count && pass < MOST_PASSES;
         pass++) {
        known = process->threads.count;
        bool ok = seize_new_threads(process, text, err);
        for (size_t i = 0; i < process->threads.count; i++)
            if (process->threads.data[i].signal < 0)
                await_stop(process, &process->threads.data[i], deadline);
        if (!ok)
            return false;
    }
    return true;
}

static bool read_mappings(struct process *process, byte_buffer *text, whet_error *err)
{
    if (!process->stops.count)
        return true;
    char *rest =
        system_thread_file((pid_t)process->pid, process->stops.data[0].tid, "maps", text, err);
    if (!rest)
        return false;
    for (struct maps_line line; maps_next(&rest, &line);) {
        bool is_file = line.path[0] == '/' && !bytes_starts_with(bytes_of(line.path), "/memfd:");
        is_file |= strcmp(line.path, "[vdso]") == 0;
        const char *path = arena_string(&process->arena, bytes_of(is_file ? line.path : ""), err);
        if (!path || !vec_push(&process->mappings, err,
                               (struct process_mapping){line.start, line.end, line.offset, path,
                                                        .is_code = line.executable}))
            return false;
    }
    return process_order_mappings(process, err);
}

bool process_attach(struct process *process, uint32_t pid, whet_error *err)
{
    pid_t group = status_of((pid_t)pid).pid;
    process->pid = group ? (uint32_t)group : pid;
    process->is_alive = true;
    process->read = read_memory;
    process->arch = arch_of_host();
    AUTO_FREE byte_buffer text = {0};
    return stop_threads(process, &text, err) && read_mappings(process, &text, err);
}

void process_resume(struct process *process)
{
    for (size_t i = 0; i < process->stops.count; i++)
        ptrace(PTRACE_DETACH, process->stops.data[i].tid, 0, (long)process->stops.data[i].signal);
    vec_free(&process->stops);
}
