/* SPDX-License-Identifier: MIT
 * A frame as views show it, whether it came from a binary or from a name in folded stacks. */
#pragma once

#include "base/patterns.h"
#include "profile/profile.h"
#include "symbolize/names/language.h"

enum frame_kind {
    FRAME_USER,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_INTERPRETED,
    FRAME_TRUNCATED,
    FRAME_BLOCKED,
    FRAME_RUNNABLE,
    FRAME_TASK, /* Not code: the name of a process or thread, put at the root. */
};

/* One function or line in a stack. Its text borrows from the profile; unknowns are empty or 0. */
struct frame {
    whet_bytes name;
    whet_bytes short_name;  /* Without what was added to tell functions of one name apart. */
    whet_bytes unique_name; /* With "@module" where needed, for views that do not show modules. */
    whet_bytes mark;        /* What followed the name in folded input, such as "_[i]". */
    whet_bytes module, file;
    uint32_t line;
    enum frame_kind kind;
    enum language language;
    bool inlined;
};

/* The frame of a symbolized location at `depth`, where 0 is the innermost. */
struct frame frame_at(const struct profile *profile, const struct profile_location *location,
                      uint32_t depth);

/* Whether a pattern matches any of the frame's names. */
bool frame_matches(const struct frame *frame, const struct patterns *patterns);

/* Strips the marks, such as "_[k]", from the end of a name in folded stacks. */
whet_bytes frame_without_marks(whet_bytes name);

/* The suffix that stands for the frame's kind in folded stacks; empty for ordinary code. */
whet_bytes frame_mark(const struct frame *frame);

/* Orders frames by name and module. */
int frame_compare_functions(const struct frame *a, const struct frame *b);

/* Orders frames by name, module, file and line. */
int frame_compare(const struct frame *a, const struct frame *b);
