/* SPDX-License-Identifier: MIT
 * Holds a process's threads with ptrace. PTRACE_SEIZE sends no signal, so if whet dies meanwhile
 * they simply go on. */
#include <dirent.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "inspect/process.h"
#include "record/maps.h"

#define PATIENCE_NANOSECONDS UINT64_C(2000000000) /* For threads that wait in the kernel. */

enum {
    MOST_PASSES = 100, /* Over the threads, which may be starting others. */
    MOST_WORDS = 64,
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

/* The text lasts until the next call with that buffer, and is empty if the thread is gone. */
static const char *read_task_file(const struct process *process, uint32_t tid, const char *name,
                                  byte_buffer *text)
{
    char path[64];
    whet_error ignored;
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", process->pid, tid, name);
    return file_read(path, text, &ignored) ? (const char *)text->data : "";
}

static bool explain_refusal(const struct process *process, const char *status, whet_error *err)
{
    const char *tracer = strstr(status, "TracerPid:");
    long other = tracer ? strtol(tracer + strlen("TracerPid:"), NULL, 10) : 0;
    if (other)
        return error_set(err, WHET_SYSTEM, "process %u is already traced, by process %ld",
                         process->pid, other);
    return error_set(err, WHET_SYSTEM,
                     "not allowed to stop process %u; use sudo, or if it is yours, set "
                     "kernel.yama.ptrace_scope to 0",
                     process->pid);
}

static bool seize(struct process *process, uint32_t tid, byte_buffer *text, whet_error *err)
{
    bool is_seized = ptrace(PTRACE_SEIZE, (pid_t)tid, 0, 0) == 0;
    if (!is_seized) {
        const char *status = read_task_file(process, tid, "status", text);
        if (*status && !strstr(status, "State:\tZ") && !strstr(status, "State:\tX"))
            return explain_refusal(process, status, err);
    }
    ptrace(PTRACE_INTERRUPT, (pid_t)tid, 0, 0);
    whet_bytes name = bytes_of(read_task_file(process, tid, "comm", text));
    name.size -= bytes_ends_with(name, "\n");
    struct process_thread thread = {tid, arena_string(&process->arena, name, err),
                                    .absent = is_seized ? "it waits in the kernel, and did not stop"
                                                        : "it has ended"};
    thread.signal = is_seized ? -1 : 0;
    return thread.name && vec_push(&process->threads, err, thread);
}

static int by_tid(const void *a, const void *b)
{
    return COMPARE(((const struct process_thread *)a)->tid,
                   ((const struct process_thread *)b)->tid);
}

static bool seize_new_threads(struct process *process, byte_buffer *text, whet_error *err)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task", process->pid);
    DIR *folder = opendir(path);
    if (!folder)
        return error_set(err, WHET_NOT_FOUND, "there is no process %u", process->pid);
    size_t known = process->threads.count;
    bool ok = true;
    for (struct dirent *entry; ok && (entry = readdir(folder));) {
        struct process_thread key = {.tid = (uint32_t)strtoul(entry->d_name, NULL, 10)};
        if (key.tid && !(known && bsearch(&key, process->threads.data, known, sizeof key, by_tid)))
            ok = seize(process, key.tid, text, err);
    }
    closedir(folder);
    if (process->threads.count)
        qsort(process->threads.data, process->threads.count, sizeof *process->threads.data, by_tid);
    return ok;
}

/* A thread's `signal` is -1 while it is waited for. */
static bool await_stop(struct process *process, struct process_thread *thread, uint64_t deadline,
                       whet_error *err)
{
    pid_t tid = (pid_t)thread->tid, got;
    int status = 0;
    thread->signal = 0;
    while ((got = waitpid(tid, &status, __WALL | WNOHANG)) == 0 && clock_now() < deadline)
        usleep(50);
    if (got == 0)
        return true;
    thread->absent = "it has ended";
    if (got < 0 || !WIFSTOPPED(status))
        return true;
    uint64_t words[MOST_WORDS];
    struct iovec set = {words, sizeof words};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &set) == 0)
        thread->absent = process_read_registers(process->is_aarch64,
                                                (whet_bytes){(const uint8_t *)words, set.iov_len},
                                                &thread->registers)
                             ? NULL
                             : "it runs 32-bit code, which whet does not unwind";
    return vec_push(&process->stops, err,
                    (struct process_stop){tid, status >> 16 ? 0 : WSTOPSIG(status)});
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
                ok = await_stop(process, &process->threads.data[i], deadline, err) && ok;
        if (!ok)
            return false;
    }
    return true;
}

static bool read_mappings(struct process *process, byte_buffer *text, whet_error *err)
{
    char *rest = process->stops.count
                     ? maps_read((pid_t)process->pid, process->stops.data[0].tid, text)
                     : NULL;
    for (struct maps_line line; rest && maps_next(&rest, &line);) {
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
    process->pid = pid;
    process->is_alive = true;
    process->read = read_memory;
#ifdef __aarch64__
    process->is_aarch64 = true;
#endif
    byte_buffer text = {0};
    const char *group = strstr(read_task_file(process, pid, "status", &text), "\nTgid:");
    process->pid = group ? (uint32_t)strtoul(group + strlen("\nTgid:"), NULL, 10) : pid;
    bool ok = stop_threads(process, &text, err) && read_mappings(process, &text, err);
    vec_free(&text);
    return ok;
}

void process_resume(struct process *process)
{
    for (size_t i = 0; i < process->stops.count; i++)
        ptrace(PTRACE_DETACH, process->stops.data[i].tid, 0, (long)process->stops.data[i].signal);
    vec_free(&process->stops);
}
