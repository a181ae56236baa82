/* SPDX-License-Identifier: MIT
 * The stream: samples and changes of state, as records in time order. It belongs to no file format.
 * Every reader and every source of samples gives its records to a sink, and a filter is a sink that
 * passes them on to another. */
#pragma once

#include "arch/arch.h"
#include "base/memory.h"
#include "elf/build_id.h"
#include "elf/fingerprint.h"
#include "symbolize/names/language.h"
#include "unwind/piece.h"

/* A pid, tid or processor that was not recorded. It is also the pid of the kernel's mappings. */
#define STREAM_NOBODY UINT32_MAX

/* The path of the kernel's image. In a mapping, the name of a symbol follows, and the mapping's
 * offset is the address of that symbol. */
#define STREAM_KERNEL_PATH "[kernel.kallsyms]"

/* The name of an event that the input does not name. */
#define STREAM_NAMELESS_EVENT "unknown"

enum stream_branch_filter {
    STREAM_BRANCHES_ALL,   /* Every taken branch, so they tell what ran in between. */
    STREAM_BRANCHES_SOME,  /* Only those of some types. */
    STREAM_BRANCHES_CALLS, /* The calls in progress: the sample's stack, not its history. */
};

/* What an event's samples stand for in a recording of wall-clock time. The period of each is a time
 * in nanoseconds, and its raw data holds a `struct stream_wait`. */
enum stream_role {
    STREAM_ROLE_NONE, /* Any other event. */
    STREAM_ROLE_BLOCKED,
    STREAM_ROLE_RUNNABLE,
    STREAM_ROLE_KERNEL, /* Running where the clock may take no samples. */
    /* The end of a wait that was known for the period. The stack is the waker's. */
    STREAM_ROLE_WAKEUP,
};

enum stream_waker {
    STREAM_WAKER_RECORDED, /* The sample is the waker's. Otherwise it is the waiter's. */
    STREAM_WAKER_OTHER,
    STREAM_WAKER_INTERRUPT,
};

/* In place of a system call's name. */
#define STREAM_WAIT_FAULT "[page fault]"
#define STREAM_WAIT_STOPPED "[stopped]"
#define STREAM_WAIT_GIL "[GIL]" /* Python's global interpreter lock. */

struct stream_wait {
    uint64_t lag;    /* The period ended this long before the sample's time. */
    uint64_t object; /* The address of the futex that was waited for, or 0. */
    uint32_t waiter; /* Of a wakeup: the thread that was woken. */
    uint16_t serial; /* Tells a thread's wait from those just before and after. */
    uint16_t waker;  /* enum stream_waker */
    char name[28];   /* Of the system call, or of a STREAM_WAKER_OTHER. It may be empty. */
};

struct stream_event {
    const char *name;
    enum stream_role role;
    uint64_t period, frequency; /* One sample in so many events, or so many a second; or 0. */
    bool is_clock;              /* It counts nanoseconds. */
    bool lacks_periods;         /* Each sample has a period of 1, whatever it stands for. */
    bool is_off_cpu; /* Of `perf record --off-cpu`. A sample's period is the length of waits. */
    bool has_stacks, copies_stacks, has_branches;
    enum stream_branch_filter branch_filter;
};

/* Describes a stream. A reader fills it in as it goes: each event is listed before a sink gets a
 * record of that event, but the events' names are final only at the end of the stream. */
struct stream_header {
    VEC(struct stream_event) events;
    const struct arch *arch; /* NULL for a processor that has no descriptor. */
    bool swaps_memory;       /* Stack copies are not in our byte order. */
};

/* What each branch of a sample weighs: the sample's period, or 1 if a clock took the sample. Such a
 * sample's branches come from running ahead, whose counts need no weighting by period. */
static inline uint64_t stream_branch_weight(const struct stream_event *event, uint64_t period)
{
    return event->is_clock ? 1 : MAX(period, 1U);
}

/* What the processor was running when a sample was taken, or whose memory a mapping is in. */
enum stream_mode {
    STREAM_MODE_UNKNOWN,
    STREAM_MODE_KERNEL,
    STREAM_MODE_USER,
    STREAM_MODE_HYPERVISOR,
    STREAM_MODE_GUEST_KERNEL,
    STREAM_MODE_GUEST_USER,
};

enum __attribute__((packed)) stream_frame_kind {
    STREAM_FRAME_NATIVE, /* Machine code in the sample's process. */
    STREAM_FRAME_KERNEL,
    /* A line of a function that a runtime runs. The source frames that follow a native frame, their
     * host, stand in for it: it is the interpreter's loop, or the code that they were compiled to.
     */
    STREAM_FRAME_SOURCE,
    STREAM_FRAME_ELSEWHERE, /* In a guest, a hypervisor or an unknown mode. */
};

struct stream_frame {
    uint64_t address;
    enum stream_frame_kind kind;
    bool exact; /* Otherwise `address` is a return address, and the call is at `address - 1`. */
};

enum {
    STREAM_LINE_BITS = 24,
};

/* The `address` of a source frame. A line that does not fit is unknown, as 0 is. */
static inline uint64_t stream_source_address(uint32_t function, uint32_t line)
{
    return (uint64_t)function << STREAM_LINE_BITS | (line >> STREAM_LINE_BITS ? 0 : line);
}

static inline uint32_t stream_source_function(uint64_t address)
{
    return (uint32_t)(address >> STREAM_LINE_BITS);
}

static inline uint32_t stream_source_line(uint64_t address)
{
    return address & ((1 << STREAM_LINE_BITS) - 1);
}

/* What the source frames with this number are in. Whatever is unknown is empty or 0. */
struct stream_function {
    uint32_t number;
    enum language language; /* One that has a module. */
    bool is_compiled;       /* The source frames of one host are then inlined into the last. */
    whet_bytes name, file;
    uint32_t start_line;
    whet_bytes arguments; /* These two tell functions of one name apart, as in a profile. */
    uint32_t serial;
};

/* A taken branch. The layout is the kernel's, so that a reader can point into its input. */
struct __attribute__((packed, may_alias)) stream_branch {
    uint64_t from, to;
    union {
        struct {
            uint64_t mispredicted : 1, predicted : 1, in_transaction : 1, aborted : 1;
            uint64_t cycles : 16; /* Since the branch before; 0 if unknown. */
            uint64_t type : 4, speculation : 2, other_flags : 38;
        };
        uint64_t flags; /* All of the fields above. */
    };
};

/* The `speculation` of a branch that was predicted and then thrown away, as AMD's LbrExtV2 records.
 * The entries on either side of such branches are the ones that really followed each other. */
#define STREAM_BRANCH_WRONG_PATH 1

/* A thread's registers in user space, for arch_read_sample(). */
struct stream_registers {
    uint8_t word_size; /* Of the code that the thread runs. 0 if it has no user state. */
    uint64_t mask;     /* A bit for each register in `values`, numbered as in asm/perf_regs.h. */
    whet_bytes values; /* 64 bits each, in our byte order. */
};

/* Fields that the event does not sample are zero or empty. */
struct stream_sample {
    uint64_t ip, period;
    uint64_t repeats;            /* How many more samples like it this one stands for. */
    struct stream_frame *frames; /* The stack, innermost first. */
    size_t depth;
    bool is_truncated; /* The stack is not whole: its outermost frames are missing. */
    bool is_precise;   /* `ip` is the very instruction that caused the event. */
    const struct stream_branch *branches; /* Newest first. */
    size_t branch_count;
    uint64_t data_address, weight; /* Of a memory access: where, and how costly. */
    uint64_t cgroup;               /* Its id. A STREAM_CGROUP record has given its path, if any. */
    whet_bytes raw;                /* Such as a tracepoint's fields. */
    struct stream_registers registers;
    whet_bytes stack_copy; /* User memory from the stack pointer upwards. */
    /* More memory of the same moment: what lies beyond an untouched page of the stack, or the
     * thread's own stack while a signal handler runs on another. The unwinding filter takes it. */
    const struct stack_piece *more_stack;
    size_t more_stack_count;
    whet_bytes capture; /* An interpreter's state at the same moment. That filter takes it too. */
};

struct stream_mapping {
    uint64_t start, size, offset;
    whet_bytes path;
    struct build_id build_id;
    bool executable;
    struct elf_fingerprint fingerprint;
    uint64_t device, inode, generation; /* Zero where the kernel gave a build id instead. */
};

struct stream_name {
    whet_bytes text;
    bool is_exec; /* The process has begun another program, and its mappings are gone. */
};

struct stream_parent {
    uint32_t pid, tid;
    bool is_made_up; /* The child was running already, so it inherits no name or mappings. */
};

enum stream_code_kind {
    STREAM_CODE_TRAMPOLINE, /* Such as a kprobe's or ftrace's. */
    STREAM_CODE_MODULE,
    STREAM_CODE_BPF,
};

/* Named code that was put in the kernel at run time. It lasts until it is unloaded, or until other
 * code is put over any of it. */
struct stream_code {
    uint64_t start, end;
    enum stream_code_kind kind;
    whet_bytes name;          /* A function's name. A module has its path, or else "[NAME]". */
    struct build_id build_id; /* Of a module. */
};

struct stream_switch {
    bool is_out, was_preempted;    /* A preempted thread left the processor while still runnable. */
    uint32_t other_pid, other_tid; /* The thread that it swapped with, or STREAM_NOBODY. */
};

struct stream_lost {
    uint64_t count;
    bool is_total; /* The event's total, which may include losses that were reported before. */
};

/* The start or the end of a pause in sampling. */
struct stream_throttle {
    uint64_t time;
    uint64_t id; /* Of the event in one thread or on one processor. */
    bool is_end;
};

struct stream_cgroup {
    uint64_t id;
    whet_bytes path; /* From the root of the hierarchy, as in /proc/PID/cgroup. */
};

/* A thread's names and address spaces as they were at the time of a record. */
struct stream_scene {
    whet_bytes thread_name, process_name; /* Empty if unknown. */
    struct stream_space *process, *kernel;
};

/* Each kind names the member of the record's union that it fills. */
enum stream_kind {
    STREAM_SAMPLE,   /* sample */
    STREAM_MAPPING,  /* mapping */
    STREAM_NAME,     /* name */
    STREAM_FORK,     /* parent */
    STREAM_EXIT,     /* parent */
    STREAM_LOAD,     /* code */
    STREAM_UNLOAD,   /* code, which ends whatever was loaded at its `start` */
    STREAM_SWITCH,   /* context_switch */
    STREAM_LOST,     /* lost */
    STREAM_THROTTLE, /* throttle */
    STREAM_FUNCTION, /* function, which comes before the first source frame in it */
    STREAM_CGROUP,   /* cgroup */
};

struct stream_record {
    enum stream_kind kind;
    enum stream_mode mode;
    uint32_t event; /* An index into the header's events. */
    uint32_t pid, tid, cpu;
    uint64_t time;
    struct stream_scene scene; /* stream_tasks_apply() sets it in a sample or a switch. */
    union {
        struct stream_sample sample;
        struct stream_mapping mapping;
        struct stream_name name;
        struct stream_parent parent;
        struct stream_code code;
        struct stream_switch context_switch;
        struct stream_lost lost;
        struct stream_throttle throttle;
        struct stream_function function;
        struct stream_cgroup cgroup;
    };
};

/* The frame of a sample's `ip`, which stands in for a stack where the sample has none. */
static inline struct stream_frame stream_sampled_frame(const struct stream_record *record)
{
    struct stream_frame frame = {
        .address = record->sample.ip, .kind = STREAM_FRAME_ELSEWHERE, .exact = true};
    if (record->mode == STREAM_MODE_USER)
        frame.kind = STREAM_FRAME_NATIVE;
    else if (record->mode == STREAM_MODE_KERNEL)
        frame.kind = STREAM_FRAME_KERNEL;
    return frame;
}

/* Takes records one by one. A record, and all that it points to, lasts only for the call. The sink
 * may change the record, so that a filter can pass it on without a copy. */
struct stream_sink {
    bool (*take)(void *context, struct stream_record *record, whet_error *err);
    void *context;
    bool wants_source_frames; /* Otherwise a reader leaves them out. */
    bool needs_only_leaves;   /* A reader may then save time by ending stacks after one frame. */
    /* Set in a sink that goes on working after `take` has returned. A reader calls it, to wait for
     * that work, before it changes the header or gives a warning. */
    bool (*flush)(void *context, whet_error *err);
};

static inline bool stream_flush(struct stream_sink sink, whet_error *err)
{
    return !sink.flush || sink.flush(sink.context, err);
}

static inline bool stream_send(struct stream_sink sink, struct stream_record *record,
                               whet_error *err)
{
    return sink.take(sink.context, record, err);
}
