/* SPDX-License-Identifier: MIT
 * The copier's BPF programs. One runs just before the kernel takes each sample: it drops the
 * samples of tasks that are not recorded, and copies the whole stack of the others, and their
 * Python frames. Two more follow the recorded tasks through fork and exec. They only copy memory;
 * unwinding is the recorder's. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "arch/bpf.h"
#include "record/sources/events/bpf/python.h"
#include "record/sources/events/bpf/shared.h"

/* The members that are read of the kernel's structs. libbpf finds their offsets while loading. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
    __u64 start_stack;
};
struct vm_area_struct {
    __u64 vm_end;
};
typedef struct {
    __u32 val;
} kuid_t, kgid_t;
struct cred {
    kuid_t uid, euid;
    kgid_t gid, egid;
};
struct task_struct {
    int pid, tgid;
    struct task_struct *group_leader;
    struct mm_struct *mm;
    const struct cred *cred;
    __u64 sas_ss_sp, sas_ss_size;
    struct thread_struct thread;
};
struct linux_binprm {
    unsigned interp_flags;
};
#pragma clang attribute pop

enum {
    BINPRM_FLAGS_ENFORCE_NONDUMP = 1,
    SMALLEST_GO_STACK = 2048,
    /* In a goroutine: the end of its stack, its thread, and its saved stack pointer. A thread
     * begins with the goroutine that stands for its own stack. */
    GO_STACK_END = 8,
    GO_THREAD = 48,
    GO_SAVED_SP = 56,
};

char terms[] SEC("license") = "Dual MIT/GPL";

struct piece {
    struct piece_header header;
    __u8 bytes[PIECE_SIZE];
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct copier_settings);
} settings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, __u32);
} members SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct piece);
} scratch SEC(".maps");

/* The recorder can name only a process's first thread, which stands for the older of the others. */
static __u32 *membership_of(struct task_struct *task)
{
    __u32 *own = bpf_task_storage_get(&members, task, NULL, 0);
    return own ? own : bpf_task_storage_get(&members, task->group_leader, NULL, 0);
}

SEC("tp_btf/sched_process_fork")
int on_fork(struct task_struct **parent_and_child)
{
    __u32 *inherited = membership_of(parent_and_child[0]);
    if (inherited)
        bpf_task_storage_get(&members, parent_and_child[1], inherited,
                             BPF_LOCAL_STORAGE_GET_F_CREATE);
    struct task_struct *parent = parent_and_child[0], *child = parent_and_child[1];
    struct python_plan *plan = bpf_task_storage_get(&plans, parent->group_leader, NULL, 0);
    if (plan && child->pid == child->tgid)
        bpf_task_storage_get(&plans, child, plan, BPF_LOCAL_STORAGE_GET_F_CREATE);
    return 0;
}

struct exec_arguments {
    struct task_struct *task;
    __u64 former_pid;
    struct linux_binprm *program;
};

/* The kernel takes a task's perf events away when it runs a setuid or unreadable program. Its
 * mappings would then go unreported, so it stops being a member too. */
SEC("tp_btf/sched_process_exec")
int on_exec(struct exec_arguments *exec)
{
    struct task_struct *task = exec->task;
    bpf_task_storage_delete(&plans, task);
    __u32 *membership = bpf_task_storage_get(&members, task, NULL, 0);
    if (!membership)
        return 0;
    const struct cred *cred = task->cred;
    if (cred->uid.val != cred->euid.val || cred->gid.val != cred->egid.val ||
        (exec->program->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP))
        bpf_task_storage_delete(&members, task);
    else
        *membership = MEMBER_NOW;
    return 0;
}

/* A copy in progress. */
struct copy {
    void *sample;
    __u64 next, end;
    __u32 is_first;
    __u32 skips_holes; /* The range is known to be one stack, so untouched pages do not end it. */
};

static long copy_piece(__u64 index, struct copy *copy)
{
    (void)index;
    struct piece *piece = bpf_map_lookup_elem(&scratch, &(__u32){0});
    if (!piece || copy->next >= copy->end)
        return 1;
    __u64 size = PIECE_SIZE - copy->next % PIECE_SIZE, left = copy->end - copy->next;
    size = size < left ? size : left;
    barrier_var(size);
    if (size > PIECE_SIZE)
        return 1;
    long is_hole = bpf_probe_read_user(piece->bytes, (__u32)size, (const void *)copy->next);
    __u64 copied = is_hole ? 0 : size;
    piece->header = (struct piece_header){
        .address = copy->next, .size = (__u32)copied, .is_first = copy->is_first};
    if ((copied || copy->is_first) &&
        bpf_perf_event_output(copy->sample, &outputs, BPF_F_CURRENT_CPU, piece,
                              sizeof piece->header + copied) != 0)
        return 1;
    copy->is_first = 0;
    copy->next += size;
    return is_hole && !copy->skips_holes;
}

static int is_just_below(__u64 sp, __u64 end)
{
    return sp < end && end - sp <= DEEPEST_COPY;
}

/* A goroutine starts with the bounds of its stack. */
static __u64 end_of_goroutine_stack(__u64 sp, __u64 goroutine)
{
    __u64 low = read_word(goroutine), high = read_word(goroutine + GO_STACK_END), size = high - low;
    int fits = low <= sp && sp < high && low % SMALLEST_GO_STACK == 0 && (size & (size - 1)) == 0;
    return fits ? high : 0;
}

/* 0 if the end is unknown or too far away. glibc and musl put a thread's control block, which the
 * thread pointer leads to, just above the thread's stack. */
static __u64 end_of_stack(struct task_struct *task, __u64 sp, __u64 goroutine)
{
    __u64 end = task->mm->start_stack;
    if (is_just_below(sp, end + 8))
        return end + 8;
    end = end_of_goroutine_stack(sp, goroutine);
    if (!end && task->pid != task->tgid)
        end = thread_pointer_of(&task->thread);
    return is_just_below(sp, end) ? end : 0;
}

static long note_end(struct task_struct *task, struct vm_area_struct *mapping, __u64 *end)
{
    (void)task;
    *end = mapping->vm_end;
    return 0;
}

/* A coroutine's stack has no known end. A long copy of one stays within its mapping, since the next
 * mapping may be a device's. Finding the mapping costs an interrupt, which a short copy saves. */
static __always_inline void copy_stack(struct copy *copy, struct task_struct *task, __u64 sp,
                                       __u64 goroutine, __u64 blind_copy)
{
    __u64 end = end_of_stack(task, sp, goroutine);
    if (!end && blind_copy > SHALLOWEST_COPY && bpf_find_vma(task, sp, note_end, &end, 0) == 0 &&
        end - sp > blind_copy)
        end = sp + blind_copy;
    copy->next = sp;
    copy->end = end ? end : sp + SHALLOWEST_COPY;
    copy->skips_holes = end != 0;
    bpf_loop(DEEPEST_COPY / PIECE_SIZE + 1, copy_piece, copy, 0);
}

/* C code that has called back into Go has its frames on the thread's own stack. */
static __always_inline void copy_callers_of_go(struct copy *copy, __u64 sp, __u64 goroutine)
{
    if (!end_of_goroutine_stack(sp, goroutine))
        return;
    __u64 own = read_word(read_word(goroutine + GO_THREAD));
    copy->next = read_word(own + GO_SAVED_SP);
    copy->end = read_word(own + GO_STACK_END);
    copy->skips_holes = 1;
    if (own != goroutine && is_just_below(copy->next, copy->end))
        bpf_loop(DEEPEST_COPY / PIECE_SIZE + 1, copy_piece, copy, 0);
}

/* OpenSSL's SHA code keeps the way to its caller there, and so does Go on AArch64. */
static __always_inline void copy_red_zone(struct copy *copy, __u64 sp)
{
    copy->next = sp - RED_ZONE;
    copy->end = sp;
    copy->skips_holes = 1;
    bpf_loop(2, copy_piece, copy, 0);
}

SEC("perf_event")
int on_sample(void *sample)
{
    const struct copier_settings *set = bpf_map_lookup_elem(&settings, &(__u32){0});
    struct task_struct *task = bpf_get_current_task_btf();
    if (!set)
        return 0;
    if (set->keeps_only_members) {
        const __u32 *membership = membership_of(task);
        if (!membership || *membership != MEMBER_NOW)
            return 0;
    }
    if (!set->copies_stacks || !task->mm)
        return 1;
    const struct pt_regs *registers = (const struct pt_regs *)bpf_task_pt_regs(task);
    __u64 sp = registers->sp, goroutine = goroutine_of(registers);
    struct copy copy = {.sample = sample, .is_first = 1};

    /* On an alternate stack, the outermost signal's frame tells where the thread was before. */
    __u64 end = task->sas_ss_sp + task->sas_ss_size;
    if (sp >= task->sas_ss_sp && is_just_below(sp, end)) {
        copy = (struct copy){
            .sample = sample, .next = sp, .end = end, .is_first = 1, .skips_holes = 1};
        bpf_loop(DEEPEST_COPY / PIECE_SIZE + 1, copy_piece, &copy, 0);
        if (copy.is_first ||
            !find_interrupted(end, task->mm->start_stack >> 32 == 0, &sp, &goroutine))
            return 1;
    }
    copy_stack(&copy, task, sp, goroutine, set->blind_copy);
    copy_callers_of_go(&copy, sp, goroutine);
    if (!copy.is_first)
        copy_red_zone(&copy, registers->sp);
    const struct python_plan *plan = bpf_task_storage_get(&plans, task->group_leader, NULL, 0);
    if (plan && plan->runtime)
        capture_python(sample, plan, (__u32)task->tgid, thread_pointer_of(&task->thread));
    return 1;
}
