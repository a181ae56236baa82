/* SPDX-License-Identifier: MIT
 * The kernel's records, decoded (perf_event_open(2), "MMAP layout"). A stream of them in time order
 * is the sample stream. Slices borrow from the encoded record. */
#pragma once

#include "elf/build_id.h"
#include "elf/fingerprint.h"
#include "perf/data/events.h"

/* An array of 64-bit words, perhaps unaligned. */
struct perf_words {
    const uint8_t *data;
    size_t count;
    bool swap;
};

static inline uint64_t perf_word(struct perf_words words, size_t index)
{
    uint64_t word;
    memcpy(&word, words.data + 8 * index, sizeof word);
    return words.swap ? __builtin_bswap64(word) : word;
}

/* Fields that the event does not sample are zero or empty. */
struct perf_sample {
    uint64_t ip, address, period;
    uint64_t repeats; /* It stands for this many more like it. Only text has any. */
    /* The values of the event's group: every `counter_stride` words there is one, and its id is
     * `counter_id_place` words on. */
    struct perf_words counters;
    uint8_t counter_stride, counter_id_place;
    /* Innermost first. A PERF_CONTEXT_* marker says whose frames follow, and that the next address
     * is not a return address. A last frame of zero says that the chain is unfinished. */
    struct perf_words chain;
    whet_bytes raw, aux;
    struct perf_words branches; /* From, to and flags of each; newest first. */
    uint64_t user_abi;
    struct perf_words user_registers, interrupt_registers;
    whet_bytes user_stack; /* The part that the kernel could copy. */
    uint64_t weight, data_source, transaction, physical_address, cgroup;
    uint64_t data_page_size, code_page_size;
};

struct perf_mmap {
    uint64_t start, size, offset;
    whet_bytes path;
    struct build_id build_id;
    bool executable;
    struct elf_fingerprint fingerprint; /* Stored apart, as in fingerprint_note.h. */
    uint64_t device, inode, generation; /* Zero where the record has a build id instead. */
};

struct perf_parent {
    uint32_t pid, tid;
};

/* A function that the kernel generated, or the end of any code that it had loaded at `start`. */
struct perf_ksymbol {
    uint64_t start;
    uint32_t size;
    bool is_bpf, is_unloaded;
    whet_bytes name;
};

struct perf_throttle {
    uint64_t time;
    uint64_t stream; /* The event's id in one thread or on one processor. */
};

struct perf_record {
    uint32_t type; /* PERF_RECORD_MMAP2 stands for PERF_RECORD_MMAP too. */
    uint16_t misc;
    uint32_t event;
    uint32_t pid, tid, cpu; /* PERF_NOBODY if not recorded. */
    uint64_t time;
    union {
        struct perf_sample sample;
        struct perf_mmap mmap;
        whet_bytes comm;
        struct perf_ksymbol ksymbol;
        struct perf_throttle throttle; /* THROTTLE and UNTHROTTLE. */
        struct perf_parent parent;     /* FORK and EXIT. */
        uint64_t lost;                 /* LOST and LOST_SAMPLES. */
    };
};

/* Takes records one by one. The record lasts for the call. */
struct perf_sink {
    bool (*take)(void *context, const struct perf_record *record, whet_error *err);
    void *context;
};

static inline bool perf_sink_take(struct perf_sink sink, const struct perf_record *record,
                                  whet_error *err)
{
    return sink.take(sink.context, record, err);
}

static inline unsigned perf_record_mode(const struct perf_record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/* Whether records of this type say anything about samples or where they fell. */
bool perf_record_matters(uint32_t type);

/* Decodes a whole record, header included, of a type that matters. False if it is malformed. */
bool perf_record_decode(const struct perf_events *events, whet_bytes encoded,
                        struct perf_record *out);
