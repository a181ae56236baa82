/* SPDX-License-Identifier: MIT
 * The frames and labels by which a profile of wall-clock time tells how threads waited. */
#pragma once

#include "profile/frame.h"

enum thread_state_kind {
    THREAD_RUNNING,
    THREAD_RUNNABLE, /* It wants a processor, and has none. */
    THREAD_BLOCKED,
    THREAD_STATE_COUNT,
};

/* The values of the label PROFILE_STATE_KEY. */
extern const char *const thread_state_names[THREAD_STATE_COUNT];

#define PROFILE_STATE_KEY "state"
#define PROFILE_CALL_KEY "syscall"
#define PROFILE_WAKER_KEY "[waker]" /* Only until selection_reshape(). */

/* Time off a processor ends in one of these frames, after that of its system call. */
#define PROFILE_BLOCKED "[blocked]"
#define PROFILE_RUNNABLE "[runnable]"
#define PROFILE_CALL_PREFIX "[syscall "

/* Wakers that have no stack. */
#define PROFILE_INTERRUPT "[interrupt]"
#define PROFILE_UNRECORDED "[unrecorded thread]"
#define PROFILE_NO_WAKER "[no waker seen]"

static inline struct profile_label profile_waker_label(uint32_t stack, uint32_t labels)
{
    return (struct profile_label){.number = (uint64_t)stack << 32 | labels};
}

/* THREAD_STATE_COUNT for a set of labels that has no state. */
enum thread_state_kind profile_state_of(const struct profile *profile, uint32_t label_set);

/* Whether the frame has a name, and is of neither the kernel nor a language's own library. */
bool profile_is_of_program(const struct frame *frame);

/* Finds where in the program a stack waits: its innermost frames of the program, after any whose
 * names only say that they wait. If it has none, its innermost frame of code stands in. Returns how
 * many of the `most` frames it has set, innermost first; that is 0 only for stack 0. */
size_t profile_place_of_wait(const struct profile *profile, uint32_t stack, struct frame *out,
                             size_t most);
