/* SPDX-License-Identifier: MIT
 * A filter on a sample stream that turns registers and stack copies into call chains. The recorder
 * and the reader of `perf record --call-graph dwarf` both use it. */
#pragma once

#include "perf/data/metadata.h"
#include "stream/tasks.h"
#include "unwind/unwind.h"

struct perf_unwinding_options {
    const struct perf_metadata *metadata;
    const struct elf_search *search;
    bool stitch;
    struct perf_sink sink;

    /* Called once for each binary, when a sample first touches it, with that sample's process and
     * mapping. NULL if it cannot be had. Without this, it is looked for by `search`. */
    struct elf *(*open_binary)(void *context, const struct perf_binary *binary, uint32_t pid,
                               const struct perf_map *map);
    /* For a process that may still be running, or NULL. Returns how many bytes could be read. With
     * this, the stream's times must be on CLOCK_MONOTONIC. */
    size_t (*read_memory)(void *context, uint32_t pid, uint64_t address, void *out, size_t size);
    void *context;
};

struct perf_unwinding;

/* What the options point to must outlive the filter. */
struct perf_unwinding *perf_unwinding_open(const struct perf_unwinding_options *options,
                                           whet_error *err);

/* A perf_sink's function. Records reach the options' sink in the same order, up to a second of the
 * stream's time later. Of a sample, only the address, period, ABI, chain and branches are passed
 * on. */
bool perf_unwinding_take(void *unwinding, const struct perf_record *record, whet_error *err);

/* Tells that the stream has reached `time`, which is UINT64_MAX at its end. */
bool perf_unwinding_advance(struct perf_unwinding *unwinding, uint64_t time, whet_error *err);

/* Ends the stream, and fails if any stack was cut or guessed for lack of memory. A recorder, which
 * would rather keep such stacks, only advances to the end. */
bool perf_unwinding_finish(struct perf_unwinding *unwinding, whet_error *err);

/* How many stacks have been finished by stitching. */
uint64_t perf_unwinding_stitched(const struct perf_unwinding *unwinding);

void perf_unwinding_close(struct perf_unwinding *unwinding);
