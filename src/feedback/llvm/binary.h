/* SPDX-License-Identifier: MIT
 * The constants of LLVM's binary and extensible binary formats (llvm/ProfileData/SampleProf.h).
 *
 * Numbers are ULEB128, apart from the table of sections and fixed-length hashes, which are 64 bits,
 * little-endian. Both formats start with a magic number and a version. The plain one goes on with a
 * summary, names and bodies; the extensible one with a table of sections. */
#pragma once

#include <stdint.h>

#define BINARY_MAGIC UINT64_C(0x5350524f46343200) /* "SPROF42", and one of the kinds below. */

enum {
    BINARY_KIND_COMPACT = 2, /* LLVM 17 dropped it. */
    BINARY_KIND_EXTENSIBLE = 4,
    BINARY_KIND_PLAIN = 0xff,
    BINARY_VERSION = 103, /* What whet writes, and every release of LLVM reads. */
    /* LLVM 23 writes it on request. Flags of sections mark all that is laid out in a new way. */
    BINARY_NEWEST_VERSION = 104,
    NAMES_EYTZINGER_TREES = 3,
};

enum section_type {
    SECTION_SUMMARY = 1,
    SECTION_NAMES,
    SECTION_SYMBOLS,
    SECTION_OFFSETS,
    SECTION_METADATA,
    SECTION_CONTEXTS,
    SECTION_BODIES = 32,
};

/* The low 32 bits of a section's flags mean the same for every type. */
#define SECTION_COMPRESSED UINT64_C(1)
#define SECTION_FLAT UINT64_C(2)
#define SECTION_OWN_FLAG(bit) (UINT64_C(1) << (32 + (bit)))
#define SECTION_OWN_FLAGS (UINT64_MAX << 32)
#define SUMMARY_PARTIAL SECTION_OWN_FLAG(0)
#define SUMMARY_CONTEXTS SECTION_OWN_FLAG(1)
#define SUMMARY_FLOW_SENSITIVE SECTION_OWN_FLAG(2)
#define SUMMARY_PREINLINED SECTION_OWN_FLAG(4)
#define SUMMARY_VTABLES SECTION_OWN_FLAG(5)
#define NAMES_MD5 SECTION_OWN_FLAG(0)
#define NAMES_FIXED_MD5 SECTION_OWN_FLAG(1)
#define NAMES_UNIQUE_SUFFIXES SECTION_OWN_FLAG(2)
/* The table has three counts, and then that many hashes in three search trees, each laid out
 * breadth first: functions with inlined calls, functions without, and other names. An index counts
 * through all three. */
#define NAMES_EYTZINGER SECTION_OWN_FLAG(3)
#define SYMBOLS_MD5 SECTION_OWN_FLAG(0)
#define OFFSETS_ORDERED SECTION_OWN_FLAG(0)
#define OFFSETS_EYTZINGER SECTION_OWN_FLAG(1) /* Offsets lack keys, and are in a tree's order. */
#define METADATA_CHECKSUMS SECTION_OWN_FLAG(0)
#define METADATA_ATTRIBUTES SECTION_OWN_FLAG(1)

struct section_header {
    uint64_t type, flags, offset, size;
};
