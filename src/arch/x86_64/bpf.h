/* SPDX-License-Identifier: MIT
 * x86-64 for BPF programs: see arch/bpf.h. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs {
    __u64 r14, bp, orig_ax, ip, sp;
};
struct thread_struct {
    __u64 fsbase;
};
#pragma clang attribute pop

enum {
    RED_ZONE = 128,
    THREAD_BLOCK_ROOM = 0,
    /* A signal's frame (struct rt_sigframe) lies at a fixed distance below the saved floating-point
     * state, and points to that state. These are offsets from the state, in bytes. */
    SAVED_R14 = -360,
    SAVED_SP = -288,
    SAVED_STATE_POINTER = -224,
    STATE_ALIGNMENT = 64,
    /* A 32-bit frame has the stack pointer twice, and the second time before its segment. */
    NARROW_FIRST_SP = -40,
    USER_DATA_SEGMENT = 0x2b,
};

#define pc_of(registers) ((registers)->ip)
#define frame_pointer_of(registers) ((registers)->bp)
#define link_of(registers) 0
#define goroutine_of(registers) ((registers)->r14)
#define call_of(registers) ((long long)(registers)->orig_ax)
#define thread_pointer_of(thread) ((thread)->fsbase)

/* Moves `*state` down until it is the floating-point state of a signal's frame. */
static inline long seek_state(__u64 index, __u64 *state)
{
    (void)index;
    *state -= STATE_ALIGNMENT;
    return read_word(*state + (__u64)SAVED_STATE_POINTER) == *state;
}

static inline long seek_narrow_sp(__u64 index, __u64 *place)
{
    (void)index;
    *place -= 4;
    __u64 pair = read_word(*place);
    return pair >> 32 == USER_DATA_SEGMENT &&
           (__u32)pair == (__u32)read_word(*place + (__u64)NARROW_FIRST_SP);
}

static __always_inline int find_interrupted(__u64 end, int is_narrow, __u64 *sp, __u64 *goroutine)
{
    __u64 place = end - end % STATE_ALIGNMENT;
    if (is_narrow) {
        long steps = bpf_loop(LARGEST_SIGNAL_FRAME / 4, seek_narrow_sp, &place, 0);
        *sp = (__u32)read_word(place);
        return steps < LARGEST_SIGNAL_FRAME / 4;
    }
    if (bpf_loop(LARGEST_SIGNAL_FRAME / STATE_ALIGNMENT, seek_state, &place, 0) ==
        LARGEST_SIGNAL_FRAME / STATE_ALIGNMENT)
        return 0;
    *sp = read_word(place + (__u64)SAVED_SP);
    *goroutine = read_word(place + (__u64)SAVED_R14);
    return 1;
}
