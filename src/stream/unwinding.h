/* SPDX-License-Identifier: MIT
 * The unwinding filter: turns each sample's registers and stack copy into frames. The recorder and
 * the readers of `perf record --call-graph dwarf` both use it. */
#pragma once

#include "stream/backlog.h"
#include "stream/live_stack.h"
#include "stream/tasks.h"

/* A stack that has been walked. */
struct walked_stack {
    const struct unwind_target *target;
    const struct unwind_frame *frames;
    size_t count;
    bool is_whole;
    /* Of the first frame. NULL if the frames are callers that stitching found, and the target has
     * no memory. */
    const struct registers *innermost;
    whet_bytes capture; /* As in a sample. */
};

struct unwinding_options {
    const struct stream_header *header;
    struct stream_tasks *tasks; /* The filter applies each record to this replay. */
    const struct elf_search *search;
    bool stitch;
    struct stream_sink sink;

    /* Opens the binary that process `pid` has at `map`, when a sample first touches it, or returns
     * NULL. Without this function, the filter looks for binaries by `search`. */
    struct elf *(*open_binary)(void *context, uint32_t pid, const struct stream_map *map);
    /* Only for processes that may still run. The stream's times must be on CLOCK_MONOTONIC. */
    stack_reader *read_stack;
    /* Optional, likewise. Reads the code of a process, and returns how much it could. */
    size_t (*read_code)(void *context, uint32_t pid, uint64_t address, void *out, size_t size);
    /* Optional. Called once a sample's own memory has been walked, before any stitching. `depth` is
     * how many bytes of stack the walk needed, or SIZE_MAX if it was cut. False drops the sample.
     */
    bool (*wants_sample)(void *context, size_t depth);
    /* Optional, as a pair. The first is called before each walk, and may return NULL. The second is
     * called after it, and appends the source frames. */
    const struct unwind_runtime *(*enter_runtime)(void *context,
                                                  const struct stream_record *sample);
    bool (*name_frames)(void *context, const struct stream_record *sample,
                        const struct walked_stack *stack, source_frame_list *out, whet_error *err);
    void *context; /* For these functions. */
};

/* What the options point to must outlive the filter. */
struct unwinding *unwinding_open(const struct unwinding_options *options, whet_error *err);

/* A stream_sink's function. Records reach the options' sink in the same order, up to a second of
 * the stream's time later. A sample loses only its registers' values and its stack copy. */
bool unwinding_take(void *unwinding, struct stream_record *record, whet_error *err);

/* What walking one sample found. Without frames, there was no walk. */
struct stack_walk {
    const struct unwind_frame *frames;
    size_t count;
    size_t copied; /* How many came from the stack copy. The frame pointers gave the rest. */
    const uint64_t *places; /* Of the frames that came from the copy, if they have marks. */
    enum unwind_end end;    /* Of the walk through the copy. */
    bool is_whole;
};

/* The two halves of unwinding_take(), for two filters that get the same records; see ahead.h. The
 * first sends nothing to its sink, and its result lasts until its next call. The second does not
 * need the stack copy of a sample that was walked. */
bool unwinding_walk_ahead(struct unwinding *first, struct stream_record *record,
                          struct stack_walk *out, whet_error *err);
bool unwinding_take_walked(struct unwinding *second, struct stream_record *record,
                           const struct stack_walk *walk, whet_error *err);

/* Tells the filter that the stream has reached `time`. UINT64_MAX empties the backlog. */
bool unwinding_advance(struct unwinding *unwinding, uint64_t time, whet_error *err);

/* Ends the stream, and fails if any stack was cut or guessed for lack of memory. To keep such
 * stacks without failing, as a recorder does, call unwinding_advance(UINT64_MAX) instead. */
bool unwinding_finish(struct unwinding *unwinding, whet_error *err);

/* How many stacks stitching has finished so far. */
uint64_t unwinding_stitched(const struct unwinding *unwinding);

void unwinding_close(struct unwinding *unwinding);
