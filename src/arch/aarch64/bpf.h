/* SPDX-License-Identifier: MIT
 * AArch64 for BPF programs: see arch/bpf.h. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs {
    __u64 regs[31], sp, pc;
    __s32 syscallno;
};
struct thread_struct {
    struct {
        __u64 tp_value; /* As of the thread's start, or of its last switch. */
    } uw;
};
#pragma clang attribute pop

enum {
    RED_ZONE = 16,
    THREAD_BLOCK_ROOM = 4096,
    /* The vector registers in a signal's frame begin with a tag, and are followed by nearly 4 KiB.
     * These are offsets from the tag, in bytes. */
    SAVED_X28 = -56,
    SAVED_SP = -32,
    LEAST_AFTER_TAG = 4096,
    FRAME_ALIGNMENT = 16,
};

#define VECTORS_TAG (528ULL << 32 | 0x46508001)

#define pc_of(registers) ((registers)->pc)
#define frame_pointer_of(registers) ((registers)->regs[29])
#define link_of(registers) ((registers)->regs[30])
#define goroutine_of(registers) ((registers)->regs[28])
#define call_of(registers) ((long long)(registers)->syscallno)
#define thread_pointer_of(thread) ((thread)->uw.tp_value)

static inline long seek_tag(__u64 index, __u64 *place)
{
    (void)index;
    *place -= FRAME_ALIGNMENT;
    return read_word(*place) == VECTORS_TAG;
}

static __always_inline int find_interrupted(__u64 end, int is_narrow, __u64 *sp, __u64 *goroutine)
{
    __u64 place = end - end % FRAME_ALIGNMENT - LEAST_AFTER_TAG;
    if (is_narrow || bpf_loop(LARGEST_SIGNAL_FRAME / FRAME_ALIGNMENT, seek_tag, &place, 0) ==
                         LARGEST_SIGNAL_FRAME / FRAME_ALIGNMENT)
        return 0;
    *sp = read_word(place + (__u64)SAVED_SP);
    *goroutine = read_word(place + (__u64)SAVED_X28);
    return 1;
}
