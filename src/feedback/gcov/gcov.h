/* SPDX-License-Identifier: MIT
 * The files of GCC's instrumentation, from GCC 11 on. For each object file, the compiler writes
 * notes (.gcno) with the functions' flow graphs, and the running program writes counts (.gcda).
 *
 * A reader's result starts zeroed, and is the caller's to free even after a failure. */
#pragma once

#include "base/arena.h"
#include "base/output.h"

enum {
    GCOV_ENTRY_BLOCK,
    GCOV_EXIT_BLOCK,
};

struct gcov_header {
    uint32_t version;  /* Four characters, such as "B22*" for GCC 12.2. */
    uint32_t stamp;    /* Differs from one compilation to the next. */
    uint32_t checksum; /* Of the object's functions. It is 0 in notes, and before GCC 12. */
    bool swap;         /* The file's byte order is not ours. */
};

/* GCC's major version; 0 if `version` is none. */
unsigned gcov_release(uint32_t version);

/* What ties a function's counts to its notes. */
struct gcov_identity {
    uint32_t ident; /* A hash, or with --param=profile-func-internal-id=1 a serial number. */
    uint32_t line_checksum, cfg_checksum;
};

enum gcov_arc_flag {
    GCOV_ON_TREE = 1, /* It has no counter: its count follows from the others. */
    GCOV_FAKE = 2,    /* It stands for a call that does not return, or returns twice. */
    GCOV_FALL_THROUGH = 4,
    GCOV_IF_TRUE = 8, /* Only newer releases mark the two ways out of a condition. */
    GCOV_IF_FALSE = 16,
};

struct gcov_arc {
    uint32_t source, destination, flags;
};

struct gcov_line {
    whet_bytes file;
    uint32_t line;
};

struct gcov_block {
    const struct gcov_line *lines;
    size_t line_count;
};

/* A function in the notes. */
struct gcov_graph {
    struct gcov_identity identity;
    whet_bytes name, file; /* The name is the assembler's. */
    uint32_t first_line, first_column, last_line, last_column;
    bool is_artificial;
    struct gcov_block *blocks;
    /* In the file's order, which is also the order of the counters of those that have one. */
    struct gcov_arc *arcs;
    size_t block_count, arc_count;
    size_t counter_count; /* How many arcs are not GCOV_ON_TREE. */
};

struct gcov_notes {
    struct gcov_header header;
    whet_bytes folder;                /* The compiler's working folder. */
    VEC(struct gcov_graph) functions; /* In the file's order. */
    VEC(const struct gcov_graph *) by_identity;
    byte_buffer contents;
    struct arena arena;
};

/* Notes have no mark at their end, so a file that was cut between records may pass. */
bool gcov_notes_read(const char *path, struct gcov_notes *out, whet_error *err);

/* The result borrows from `bytes`. `name` is for messages. */
bool gcov_notes_parse(whet_bytes bytes, const char *name, struct gcov_notes *out, whet_error *err);

/* The function with that ident and both checksums, or NULL. */
const struct gcov_graph *gcov_notes_find(const struct gcov_notes *notes,
                                         struct gcov_identity identity);

/* The number by which GCOV_INDIRECT_CALLS knows a function. If the ident is a serial number, this
 * is right only for a function that is not static. */
uint32_t gcov_call_id(const struct gcov_graph *graph);

void gcov_notes_free(struct gcov_notes *notes);

/* Releases have only added to the end of this list, so a kind's number is the same in all. */
enum gcov_kind {
    GCOV_ARCS,
    GCOV_INTERVAL,
    GCOV_POWER_OF_2,
    /* These two hold, for each site: its count, N, and N pairs of a value and its count. The
     * site's count is negated if values were lost. */
    GCOV_TOP_VALUES,
    GCOV_INDIRECT_CALLS,
    GCOV_AVERAGE,
    GCOV_BITWISE_OR,
    GCOV_FIRST_RUN,  /* The function's rank by the time of its first call; 0 if it never ran. */
    GCOV_CONDITIONS, /* From GCC 14. */
    GCOV_PATHS,      /* From GCC 15. */
    GCOV_KINDS,
};

struct gcov_counters {
    /* GCC gives each function a record, perhaps empty, of each kind that its object file uses. */
    bool is_present;
    uint64_t *values;
    size_t count;
};

/* A function in the counts. */
struct gcov_function {
    /* The linker chose another object's copy, as of an inline function. All else is zero. */
    bool is_elsewhere;
    struct gcov_identity identity;
    struct gcov_counters counters[GCOV_KINDS];
};

struct gcov_counts {
    struct gcov_header header;
    uint32_t runs;
    uint32_t sum_max; /* The sum, over the runs, of the whole program's largest arc counter. */
    VEC(struct gcov_function) functions; /* In the file's order. */
    struct arena arena;                  /* Holds the values. Callers may add their own. */
};

/* Whether a file starts as counts do. So does GCC's sample profile. */
bool gcov_has_counts_magic(whet_bytes start);

bool gcov_counts_read(const char *path, struct gcov_counts *out, whet_error *err);

/* The result borrows nothing. `name` is for messages. */
bool gcov_counts_parse(whet_bytes bytes, const char *name, struct gcov_counts *out,
                       whet_error *err);

/* Writes what the libgcov of `counts->header.version` would. */
void gcov_counts_write(const struct gcov_counts *counts, struct output *out);

void gcov_counts_free(struct gcov_counts *counts);

/* Derives the count of each of a function's arcs and blocks from its GCOV_ARCS counters. `arcs` and
 * `blocks` have room for them all. A count may be negative after a fork, a longjmp or a race
 * between threads. Fails with WHET_MALFORMED if the counters do not fit the graph. */
bool gcov_solve(const struct gcov_graph *graph, const struct gcov_counters *counters, int64_t *arcs,
                int64_t *blocks, whet_error *err);
