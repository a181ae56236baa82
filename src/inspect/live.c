/* SPDX-License-Identifier: MIT
 * Visits the threads of a live process. A stop makes some system calls fail or return early, so a
 * blocked thread is read as it sleeps, and read again if it has run meanwhile. The registers
 * that callees preserve are not known then. A thread is stopped if it runs, or if its stack needs
 * those and its call will resume. */
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "inspect/holder.h"
#include "inspect/process.h"
#include "os/blocked.h"
#include "os/maps.h"
#include "os/system.h"
#include "os/thread_status.h"
#include "record/runtimes/moved_text.h"

#define ENDED "it has ended"
#define FOREIGN ("its code is " ARCH_NONE_OF_OURS)

enum {
    READS_IN_A_ROUND = 4,
    /* A thread that has woken during so many reads is stopped wherever it is. Its call has only
     * just begun, so starting the call again adds little to its timeout. */
    GENTLE_ROUNDS = 4,
};

/* Any thread will do that has not ended. */
static size_t read_memory(const struct process *process, uint64_t address, void *out, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec local = {out, size}, remote = {(void *)(uintptr_t)address, size};
    for (size_t i = 0; i < process->threads.count; i++) {
        ssize_t got =
            process_vm_readv((pid_t)process->threads.data[i].tid, &local, 1, &remote, 1, 0);
        if (got >= 0 || errno != ESRCH)
            return got > 0 ? (size_t)got : 0;
    }
    return 0;
}

static int by_tid(const void *a, const void *b)
{
    return COMPARE(((const struct process_thread *)a)->tid,
                   ((const struct process_thread *)b)->tid);
}

/* vfork() keeps its return address in the register of the first argument. */
static bool visit_blocked(struct process_thread *thread, const struct thread_visitor *visitor,
                          bool *needs_stop, whet_error *err)
{
    *needs_stop = true;
    struct blocked_thread blocked;
    for (int i = 0; i < READS_IN_A_ROUND && blocked_read((pid_t)thread->tid, &blocked); i++) {
        bool may_stop = blocked_call_resumes(&blocked), is_complete;
        thread->registers = arch_registers_of_blocked(&blocked);
        thread->lacks_registers = !may_stop;
        if (!visitor->visit(visitor->context, thread, &is_complete, err))
            return false;
        if (blocked_is_unchanged(&blocked)) {
            *needs_stop = may_stop && !is_complete;
            break;
        }
    }
    return true;
}

static struct process_thread *thread_of(struct process *process, pid_t tid)
{
    struct process_thread key = {.tid = (uint32_t)tid};
    return bsearch(&key, process->threads.data, process->threads.count, sizeof key, by_tid);
}

static bool visit_held(struct process *process, const struct held_thread *held,
                       const struct thread_visitor *visitor, whet_error *err)
{
    static const char *const reasons[] = {[HOLD_LATE] = "it waits in the kernel, and did not stop",
                                          [HOLD_FOREIGN] = FOREIGN,
                                          [HOLD_ENDED] = ENDED,
                                          [HOLD_REFUSED] =
                                              "it runs, and another process traces it"};
    if (held->outcome == HOLD_REFUSED && !status_of(held->tid).tracer)
        return error_set(err, WHET_SYSTEM,
                         "not allowed to stop process %u; use sudo, or if it is yours, set "
                         "kernel.yama.ptrace_scope to 0",
                         process->pid);
    struct process_thread *thread = thread_of(process, held->tid);
    /* A thread that cannot be woken, as in a read from a dead server, keeps what was found of it.
     */
    struct blocked_thread blocked;
    if (held->outcome == HOLD_LATE && blocked_read(held->tid, &blocked) &&
        blocked.sp == thread->registers.value[REGISTER_SP] &&
        blocked.pc == thread->registers.value[REGISTER_PC]) {
        thread->lacks_registers = true;
    } else {
        thread->absent = reasons[held->outcome];
        thread->registers = held->registers;
        thread->lacks_registers = false;
    }
    bool is_complete;
    return visitor->visit(visitor->context, thread, &is_complete, err);
}

/* Leaves in `left` the threads that need another round. */
static bool visit_round(struct process *process, id_list *left, bool stops_any,
                        const struct thread_visitor *visitor, whet_error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < left->count; i++) {
        bool needs_stop;
        if (!visit_blocked(thread_of(process, left->data[i]), visitor, &needs_stop, err))
            return false;
        if (needs_stop)
            left->data[count++] = left->data[i];
    }
    left->count = 0;
    CLEANUP(holder_release) struct holder holder = {0};
    if (count && !holder_stop(&holder, (pid_t)process->pid, left->data, count, stops_any, err))
        return false;
    for (size_t i = 0; i < holder.count; i++) {
        if (holder.threads[i].outcome == HOLD_BLOCKED)
            left->data[left->count++] = holder.threads[i].tid;
        else if (!visit_held(process, &holder.threads[i], visitor, err))
            return false;
    }
    return true;
}

bool process_visit_live(struct process *process, const struct thread_visitor *visitor,
                        whet_error *err)
{
    AUTO_FREE id_list left = {0};
    for (size_t i = 0; i < process->threads.count; i++)
        if (!process->threads.data[i].absent &&
            !vec_push(&left, err, (pid_t)process->threads.data[i].tid))
            return false;
    for (int round = 0; left.count; round++)
        if (!visit_round(process, &left, round >= GENTLE_ROUNDS, visitor, err))
            return false;
    return true;
}

/* False if whet cannot unwind the thread's program. */
static bool note_arch(struct process *process, pid_t tid)
{
    Elf32_Ehdr head = {0};
    AUTO_CLOSE int program = status_open_file(tid, "exe");
    if (program < 0 || read(program, &head, sizeof head) <= 0 ||
        head.e_ident[EI_CLASS] != ELFCLASS32)
        return true;
    const struct arch *narrow = arch_running(arch_of_host(), 4);
    if (!narrow || narrow->elf_machine != head.e_machine)
        return false;
    process->arch = narrow;
    return true;
}

static bool add_thread(struct process *process, pid_t tid, byte_buffer *text, whet_error *err)
{
    struct thread_status status = status_of(tid);
    if (status.tracer && strcmp(status_of(status.tracer).name, HOLDER_NAME) != 0)
        return error_set(err, WHET_SYSTEM, "process %u is already traced, by process %d",
                         process->pid, status.tracer);
    if (!system_thread_file((pid_t)process->pid, tid, "comm", text, err))
        return false;
    whet_bytes name = {text->data, text->count};
    name.size -= bytes_ends_with(name, "\n");
    struct process_thread thread = {.tid = (uint32_t)tid,
                                    .name = arena_string(&process->arena, name, err)};
    if (status_has_ended(&status))
        thread.absent = ENDED;
    else if (!note_arch(process, tid))
        thread.absent = FOREIGN;
    return thread.name && vec_push(&process->threads, err, thread);
}

static bool take_moved_text(void *context, const struct stream_mapping *moved, whet_error *err)
{
    struct process *process = context;
    for (size_t i = 0; i < process->mappings.count; i++) {
        struct process_mapping *map = &process->mappings.data[i];
        if (moved->start - map->start >= map->end - map->start)
            continue;
        map->start = moved->start;
        map->offset = moved->offset;
        return (map->path = arena_string(&process->arena, moved->path, err)) != NULL;
    }
    return true;
}

static bool read_mappings(struct process *process, byte_buffer *text, whet_error *err)
{
    char *rest = NULL;
    for (size_t i = 0; i < process->threads.count && !(rest && *rest); i++)
        if (!(rest = system_thread_file((pid_t)process->pid, (pid_t)process->threads.data[i].tid,
                                        "maps", text, err)))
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
    const struct moved_text_taker taker = {.take = take_moved_text, .context = process};
    return moved_text_find(process->pid, &taker, err) && process_order_mappings(process, err);
}

bool process_open_live(struct process *process, uint32_t pid, whet_error *err)
{
    pid_t group = status_of((pid_t)pid).pid;
    process->pid = group ? (uint32_t)group : pid;
    process->is_alive = true;
    process->read = read_memory;
    process->arch = arch_of_host();
    AUTO_FREE byte_buffer text = {0};
    AUTO_FREE id_list tids = {0};
    bool ok = system_threads((pid_t)process->pid, &tids, err);
    for (size_t i = 0; ok && i < tids.count; i++)
        ok = add_thread(process, tids.data[i], &text, err);
    vec_sort(&process->threads, by_tid);
    return ok && read_mappings(process, &text, err);
}
