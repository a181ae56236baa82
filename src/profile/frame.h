/* SPDX-License-Identifier: MIT
 * A frame as people see it, whether the profile has it from a binary or from a marked name. */
#pragma once

#include "profile/profile.h"

enum frame_kind {
    FRAME_USER,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_INTERPRETED,
    FRAME_TRUNCATED,
    FRAME_TASK, /* Not code: the name of a process or thread, put at the root. */
};

/* Its text is borrowed from the profile. What is unknown is empty, or 0. */
struct frame {
    whet_bytes name;
    /* The same without what tells it from others, and with "@module" if that is needed too. The
     * second is for views that do not show modules. */
    whet_bytes short_name, unique_name;
    whet_bytes mark; /* What followed the name in folded input, such as "_[i]". */
    whet_bytes module, file;
    uint32_t line;
    enum frame_kind kind;
    bool inlined;
};

/* The frame of a symbolized location at `depth`, where 0 is the innermost. */
struct frame frame_at(const struct profile *profile, const struct profile_location *location,
                      uint32_t depth);

/* A name from folded stacks without the marks that end it. */
whet_bytes frame_without_marks(whet_bytes name);

/* The suffix that stands for the frame's kind in folded stacks; empty for ordinary code. */
whet_bytes frame_mark(const struct frame *frame);

/* Order frames by name and module; the second then also by file and line. */
int frame_compare_functions(const struct frame *a, const struct frame *b);
int frame_compare(const struct frame *a, const struct frame *b);
