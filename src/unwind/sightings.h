/* SPDX-License-Identifier: MIT
 * The callers that have been seen on one thread's stack, for stitching.
 *
 * A place is a function at one address on the stack. Different calls may come to the same place, so
 * a caller is also filed under the signature of its callee: a hash of the callee and of enough
 * frames inside it to hold several different pointers among their saved registers. */
#pragma once

#include "base/memory.h"
#include "base/table.h"
#include "unwind/calls.h"

enum __attribute__((packed)) verdict {
    VERDICT_PENDING,
    VERDICT_YES,
    VERDICT_NO,
};

/* One caller, and the first and last times at which it was seen. */
struct sighting {
    struct unwind_frame caller;
    uint64_t first, last;
    bool is_root;
    enum verdict is_called_once; /* For the stitcher to fill in. */
};

struct place {
    uint64_t key;
    uint64_t used; /* When it was last seen or asked for. */
    uint64_t first_seen, last_seen;
    /* Unbroken runs of sightings with the same caller and saved registers. */
    struct sighting latest;
    VEC(struct sighting) earlier; /* The recent runs that lasted, oldest first. */
    uint32_t reads;               /* How many reads of the process's memory have shown it. */
    uint32_t changes;             /* How many runs have ended. */
    bool has_many_callers;
    bool marks_mislead; /* Saved registers have outlasted their caller. */
    /* For the stitcher to fill in: from any frame, and from those that can call more than once. */
    enum rivalry rivalry, repeating_rivalry;
};

struct signed_call {
    uint64_t key; /* The callee's signature. */
    uint64_t used;
    struct sighting sighting; /* Its caller has no mark if several were seen. */
    bool has_many_callers;
    bool recurs; /* A sample has shown the callee gone, and a later one has shown it again. */
};

enum {
    START_UP_FRAMES = 3, /* As in _start, __libc_start_main and __libc_start_call_main. */
};

/* Zeroed, it is empty. It forgets what has been unused for longest, to stay within a few MiB. */
struct sightings {
    struct table place_index, call_index;
    VEC(struct place) places;
    VEC(struct signed_call) calls;
    VEC(struct filed_frame) previous,
        current; /* The last sample's frames, and room for the next. */
    struct unwind_frame start_up[START_UP_FRAMES]; /* Of the last whole stack, outermost first. */
    size_t start_up_count;
    bool has_reads;
};

enum sighting_source {
    SEEN_IN_SAMPLE,
    SEEN_IN_READ, /* In the process's memory, while the first frame was on the stack. */
    /* In the process's memory, which may hold only what is left of the first frame. This shows who
     * calls at a place, but not when. */
    SEEN_IN_REMAINS,
    SEEN_BY_SIGNATURE, /* As remains, but with the whole signature of a sample of that time. */
};

/* A stack or a part of one, innermost frame first. */
struct seen_stack {
    const struct unwind_frame *frames;
    size_t count;
    const uint64_t *places; /* Optional: the result of sightings_name_places(). */
    size_t context; /* So many frames serve only for the signatures of the frames after them. */
    uint64_t floor; /* The callers of frames at lower addresses are not filed. */
    bool is_whole;
    enum sighting_source source;
    uint64_t time; /* Samples and reads must come in the order of time; remains need not. */
};

/* The key of each frame's place. It takes no sightings, so another thread can do this part. */
void sightings_name_places(const struct unwind_target *target, const struct unwind_frame *frames,
                           size_t count, uint64_t *keys);

bool sightings_add(struct sightings *sightings, const struct unwind_target *target,
                   const struct seen_stack *stack, whet_error *err);

/* Notes only the outermost frames of a whole stack, which costs next to nothing. */
void sightings_add_start_up(struct sightings *sightings, const struct unwind_frame *frames,
                            size_t count);

/* How many of a stack's frames the last sample also had. They are counted inwards from the
 * outermost frame that both could show, and the index after that frame is put in `*end`. */
size_t sightings_shared_with_last(const struct sightings *sightings,
                                  const struct unwind_frame *frames, size_t count, size_t *end);

/* Whether the last sample had a frame at the place of this one. */
bool sightings_last_had_place(const struct sightings *sightings, const struct unwind_target *target,
                              const struct unwind_frame *frame);

/* How many frames make up the signature of `frames[index]`; 0 if it has none. */
size_t sightings_signature_length(const struct unwind_frame *frames, size_t index);

/* These find what is known of the caller of a frame, or return NULL. The result lasts until the
 * next stack is added. */
struct place *sightings_find_place(const struct sightings *sightings,
                                   const struct unwind_target *target,
                                   const struct unwind_frame *frame);
struct signed_call *sightings_find_call(const struct sightings *sightings,
                                        const struct unwind_frame *frames, size_t index);

/* The run that began before `time` and ended after it, or NULL. */
struct sighting *place_run_around(struct place *place, uint64_t time);

/* The bytes of memory in use, roughly. */
size_t sightings_size(const struct sightings *sightings);

/* Forgets the less recently used half. */
bool sightings_shrink(struct sightings *sightings, whet_error *err);

void sightings_free(struct sightings *sightings);
