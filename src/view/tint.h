/* SPDX-License-Identifier: MIT
 * Which range of colours a frame has: that of its language, or else that of its kind. Java's frames
 * go by their kinds, which tell compiled methods from interpreted ones. */
#pragma once

#include "profile/frame.h"

/* These follow the values of `enum frame_kind`. */
enum {
    TINT_GO = FRAME_TASK + 1,
    TINT_PYTHON,
    TINT_JAVASCRIPT,
};

static inline unsigned tint_of(const struct frame *frame)
{
    switch (frame->language) {
    case LANGUAGE_GO:
        return TINT_GO;
    case LANGUAGE_PYTHON:
        return TINT_PYTHON;
    case LANGUAGE_JAVASCRIPT:
        return TINT_JAVASCRIPT;
    default:
        return frame->kind;
    }
}
