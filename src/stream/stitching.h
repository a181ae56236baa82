/* SPDX-License-Identifier: MIT
 * Stitching in a stream: gathers what each thread's samples and reads show, and finishes the
 * thread's cut samples from that once they have waited. */
#pragma once

#include "stream/backlog.h"
#include "stream/live_stack.h"

/* What the threads share. Set `learns_always` and the reader's function, and zero the rest. */
struct stitching {
    /* Otherwise a thread's samples are remembered only while some are cut, so that a thread with
     * whole samples costs nothing. Reads then make up for what was missed. */
    bool learns_always;
    struct live_reader reader;
    uint64_t finished; /* How many stacks have been made whole. */
    size_t remembered; /* In bytes. */
    struct unwind_frame frames[MAX_USER_FRAMES];
};

/* A thread needs a new one after an exec. It is freed once it has ended and no sample waits in it.
 */
struct stitched_thread *stitching_add_thread(whet_error *err);
void stitching_end_thread(struct stitching *stitching, struct stitched_thread *thread);

/* Whether the thread's next sample should be walked with `marks_frames`. */
bool stitching_wants_marks(const struct stitching *stitching, const struct stitched_thread *thread);

/* Finishes a stack that its frame-pointer chain has brought to the start-up code, or returns false.
 * `unwound` must have room for MAX_USER_FRAMES. */
bool stitching_finish_start_up(const struct stitched_thread *thread,
                               const struct unwind_target *target, struct unwound *unwound);

/* Takes each sample of the thread in turn. One that waits must have marks, and must later be given
 * to one of the next two functions, with `waits_in` set. */
bool stitching_add_sample(struct stitching *stitching, struct stitched_thread *thread,
                          const struct live_sample *sample, whet_error *err);

/* Whether more may yet be learnt of the thread. */
bool stitching_may_learn(const struct stitched_thread *thread);

/* Adds the callers that are sure. The new frames last until the next call. */
void stitching_finish(struct stitching *stitching, const struct unwind_target *target,
                      uint64_t time, struct unwound *unwound);

/* Ends the wait, if there is one, and leaves the frames as they are. */
void stitching_abandon(struct stitching *stitching, struct unwound *unwound);
