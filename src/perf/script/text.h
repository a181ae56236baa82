/* SPDX-License-Identifier: MIT
 * Gathers the lines of perf script text into samples, with the text's own names and numbers. */
#pragma once

#include "base/input.h"
#include "perf/data/metadata.h"
#include "perf/script/line.h"

enum {
    SCRIPT_MAX_FRAMES = 1 << 20, /* In one sample. */
};

/* A parsed sample. Its pointers last for the sink's call, and its frames' text to the end. */
struct script_sample {
    whet_bytes comm;
    /* STREAM_NOBODY if unknown. perf prints only the tid by default, and then the pid is known from
     * the lines of other records, or not at all. */
    uint32_t pid, tid;
    uint32_t cpu, event;
    uint64_t time, period; /* The period is 1 if the text has none. */
    uint64_t count;        /* How many samples it stands for. */
    bool has_chain;        /* Without a chain, the stack is empty or has only the IP. */
    /* Indexes into `frames`, innermost first. Equal lines have the same index in every sample. */
    const uint32_t *stack;
    size_t depth;
    const struct script_frame *frames;
    size_t frame_count;
    const struct stream_branch *branches;
    size_t branch_count;
};

/* Whether the frame is inlined into the next. perf also marks as inlined a function whose symbol
 * differs from its name in the source, but then the next frame has another address. */
static inline bool script_is_inlined(const struct script_sample *sample, size_t depth)
{
    const struct script_frame *frame = &sample->frames[sample->stack[depth]];
    return frame->inlined && depth + 1 < sample->depth &&
           sample->frames[sample->stack[depth + 1]].address == frame->address;
}

struct script_sink {
    bool (*take_sample)(void *context, const struct script_sample *sample, whet_error *err);
    bool (*take_record)(void *context, struct stream_record *record, whet_error *err);
    void *context;
    bool skip_branches;
};

/* `metadata`, `workers` and `warnings` are as for perf_script_read(). */
bool script_text_read(struct input *in, struct perf_metadata *metadata,
                      const struct script_sink *sink, unsigned workers,
                      const whet_warnings *warnings, whet_error *err);
