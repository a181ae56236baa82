/* SPDX-License-Identifier: MIT
 * How to capture a thread's Python frames, and what a capture holds. The compiler of the BPF
 * programs reads this file too. */
#pragma once

#include <linux/types.h>

/* The offsets of the members of CPython's structs. One that a version lacks is 0. */
struct python_layout {
    __u16 minor; /* Of the version. */
    __u16 interpreters, interpreter_next, threads;
    __u16 thread_next, thread_id, thread_frame;
    /* In 3.11 and 3.12, `thread_frame` leads to a "cframe" on the C stack, and that to the frame.
     */
    __u16 cframe_frame, cframe_previous;
    __u16 frame_previous, frame_code, frame_instruction;
    __u16 frame_entry; /* The byte that tells whether a call of the evaluation loop began here. */
    /* Without a GIL, threads run their own copies of the instructions: which copy, and their list.
     */
    __u16 frame_copy, code_copies;
    __u16 frame_size; /* Enough for those members of a frame. */
    __u16 object_type, object_size;
    __u16 code_name, code_qualified_name, code_file, code_lines, code_first_line, code_instructions;
    __u16 code_size; /* Enough for those, but for the instructions. */
    __u16 bytes_data;
    __u16 text_state, text_kind_shift, text_ascii_data, text_other_data;
};

struct python_plan {
    __u64 runtime, runtime_size; /* Of _PyRuntime, which also holds the GIL. 0 for no plan. */
    __u64 code_type;             /* The address of PyCode_Type. */
    __u64 serial;                /* No two plans of a recording have the same. */
    struct python_layout layout;
};

/* A capture is a list of items, innermost frame first. */
enum python_item_kind {
    /* Describes a code object before its first frame, and again now and then. `value` is its first
     * line. Three PYTHON_BYTES follow: its name, its file and its table of lines. */
    PYTHON_CODE,
    /* `value` bytes follow, padded to a multiple of 8. `key` is the width of a character. */
    PYTHON_BYTES,
    PYTHON_FRAME, /* `value` is the offset of its instruction, in bytes. */
    /* The frames since the last such item are those of one call of the evaluation loop. From 3.11
     * on, `key` is an address in that call's native frame. */
    PYTHON_ENTRY,
    PYTHON_END, /* `key` is the plan's `runtime`. `value` is 1 if no frame is missing. */
};

struct python_item {
    __u64 key; /* Of a code object: a hash of its address and of what tells it from later ones. */
    __u32 kind, value;
};

enum {
    PYTHON_MAX_FRAMES = 4096,
    PYTHON_MAX_THREADS = 4096,
    PYTHON_MAX_BYTES = 8 << 10, /* Of one PYTHON_BYTES. The rest is cut off. */
    PYTHON_MEMO_COUNT = 1 << 15,
    PYTHON_SEEN_COUNT = 64,
};

/* Remembers when a code object was last described, or where a thread's state is. */
struct python_memo {
    __u64 key, value;
};

/* A capture in progress. Set the first six members. */
struct python_walk {
    struct python_plan plan;
    /* The thread is the one whose pthread_t is the least above `low` and at most `high`. If that is
     * 0, it is the thread that began the interpreter. */
    __u64 low, high;
    __u64 is_exact; /* No other thread lies in that range. */
    __u64 pid, now;

    __u64 interpreter, thread, found, cframe, frame;
    struct python_memo seen[PYTHON_SEEN_COUNT]; /* Hashes of code objects and files, by address. */
    __u64 words[32];
};
