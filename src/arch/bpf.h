/* SPDX-License-Identifier: MIT
 * What BPF programs need to know of the processor. The build names its bpf.h, which defines the
 * kernel's struct pt_regs and struct thread_struct, and these:
 *
 *     RED_ZONE, THREAD_BLOCK_ROOM      as in struct arch_system_call
 *     pc_of(), frame_pointer_of(), link_of(), goroutine_of(), call_of()    of a struct pt_regs
 *     thread_pointer_of()              of a struct thread_struct; 0 if that is not known yet
 *     find_interrupted()               given the end of an alternate stack, the stack pointer
 *                                      and goroutine in the outermost signal's frame; 0 if none
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

enum {
    LARGEST_SIGNAL_FRAME = 16 << 10,
};

/* 0 if the word cannot be read. */
static inline __u64 read_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof word, (const void *)address);
    return word;
}

#ifndef ARCH_BPF_HEADER
#define ARCH_BPF_HEADER "arch/x86_64/bpf.h" /* For linters, which lack the build's flags. */
#endif
#include ARCH_BPF_HEADER
