/* SPDX-License-Identifier: MIT
 * Turns a stream's source frames into a profile's locations. */
#pragma once

#include "profile/profile.h"
#include "stream/stream.h"

/* Set the first two members, and zero the rest. */
struct source_import {
    struct profile *profile;
    bool inline_frames;

    /* Private. */
    VEC(struct imported_function) functions;
    struct table by_number;
    VEC(struct profile_frame) frames;
    byte_buffer scratch;
};

bool source_import_define(struct source_import *im, const struct stream_function *function,
                          whet_error *err);

/* Whether the frame was read from an interpreter or a virtual machine, and not from a file of
 * names.
 */
bool source_import_is_of_runtime(const struct source_import *im, struct stream_frame frame);

/* Takes the next location off the outer end of a run of source frames, and lowers `*count`. A
 * compiled function's location has the frames that are inlined into it. */
bool source_import_take(struct source_import *im, const struct stream_frame *run, size_t *count,
                        uint32_t *location, whet_error *err);

void source_import_free(struct source_import *im);
