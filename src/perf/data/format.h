/* SPDX-License-Identifier: MIT
 * What perf.data adds to the kernel's records (Linux, tools/perf/Documentation/
 * perf.data-file-format.txt), and kernel constants that our oldest headers lack. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define PERF_MAGIC 0x32454c4946524550ULL /* "PERFILE2" */

struct perf_extent {
    uint64_t offset, size;
};

/* The header of perf.data. In a pipe it ends after `size`. */
struct perf_file_header {
    uint64_t magic, size;
    uint64_t attr_size; /* Of an attribute and the extent of its ids. */
    struct perf_extent attrs, data, event_types;
    uint64_t features[4]; /* For each bit that is set, an extent follows the data. */
};

enum {
    PERF_PIPE_HEADER_SIZE = 16,
    PERF_MAX_RECORD_SIZE = 0xffff,
};

enum perf_file_record_type {
    PERF_KERNEL_LAST_KNOWN = 21, /* PERF_RECORD_AUX_OUTPUT_HW_ID */
    PERF_FILE_ATTR = 64,
    PERF_FILE_EVENT_TYPE = 65,
    PERF_FILE_TRACING_DATA = 66,
    PERF_FILE_BUILD_ID = 67,
    PERF_FILE_FINISHED_ROUND = 68,
    PERF_FILE_AUXTRACE = 71,
    PERF_FILE_EVENT_UPDATE = 78,
    PERF_FILE_FEATURE = 80,
    PERF_FILE_COMPRESSED = 81,
    PERF_FILE_COMPRESSED2 = 83,
    PERF_FILE_LAST_KNOWN = 84, /* PERF_RECORD_BPF_METADATA */
};

enum perf_feature {
    PERF_FEATURE_TRACING_DATA = 1,
    PERF_FEATURE_BUILD_ID = 2,
    PERF_FEATURE_HOSTNAME = 3,
    PERF_FEATURE_OSRELEASE = 4,
    PERF_FEATURE_ARCH = 6,
    PERF_FEATURE_NRCPUS = 7,
    PERF_FEATURE_CPUID = 9,
    PERF_FEATURE_CMDLINE = 11,
    PERF_FEATURE_EVENT_DESC = 12,
    PERF_FEATURE_PMU_MAPPINGS = 16,
    PERF_FEATURE_SAMPLE_TIME = 21,
    PERF_FEATURE_DIR_FORMAT = 24,
    PERF_FEATURE_COMPRESSED = 27,
    PERF_FEATURE_CPU_PMU_CAPS = 28,
    PERF_FEATURE_CLOCK_DATA = 29,
    PERF_FEATURE_HYBRID_TOPOLOGY = 30,
    PERF_FEATURE_PMU_CAPS = 31,
};

enum {
    PERF_MISC_BUILD_ID_SIZE = 1 << 15,  /* In a build-id record. */
    PERF_MISC_LOST_TO_FILTER = 1 << 15, /* In LOST_SAMPLES: a BPF filter dropped the samples. */
    PERF_READ_LOST = 1 << 4,            /* PERF_FORMAT_LOST */
    PERF_BRANCH_COUNTERS = 1 << 19,     /* PERF_SAMPLE_BRANCH_COUNTERS */
};

/* A mapping record has no room for its binary's fingerprint, and some readers refuse a record that
 * is longer than the kernel's. So whet writes a note directly before the mapping: a mapping of data
 * at the same addresses, which other readers ignore or replace at once. The note's name is
 * "[whet.fp1:LAYOUT:CODE:VARIANT:FUNCTIONS:STAMP]", in hexadecimal. It has no spaces, because
 * perf2bolt skips a name only if its last word starts with a bracket. */
#define PERF_NOTE_PREFIX "[whet.fp1"

/* perf shows the name of a source frame if it takes the frame for the kernel's, and a KSYMBOL
 * record covers it. So this is added to such a frame's address, which puts it where no memory can
 * be. The first PERF_CONTEXT_USER after a source frame does not make the next address exact. */
#define PERF_SOURCE_BASE (UINT64_C(0x40) << 56)

static inline bool perf_is_source_address(uint64_t address)
{
    return address >> 56 == PERF_SOURCE_BASE >> 56;
}

/* In a call chain: the next word is a cookie, and the user frames are in a later record. */
#define PERF_CHAIN_DEFERRED ((uint64_t)-640)

/* 0 is no time, and neither are the numbers that `perf record --off-cpu` makes up. */
static inline bool perf_is_real_time(uint64_t time)
{
    return time && time >> 32 != UINT32_MAX;
}
