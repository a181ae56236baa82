/* SPDX-License-Identifier: MIT
 * Names the samples from the very end of a thread's exit. By then the kernel has freed the thread's
 * id, and perhaps its process's, and gives -1 for them. Such a thread has just exited on the same
 * processor, so its name is known if all that did so had one name. */
#pragma once

#include "stream/tasks.h"

/* Zeroed, no thread has exited. */
struct last_exits {
    VEC(struct last_exit) by_cpu;
};

/* Takes in the STREAM_EXIT of `thread`. */
bool last_exits_note(struct last_exits *exits, const struct stream_record *record,
                     const struct stream_task *thread, whet_error *err);

/* For a sample without a tid: sends `sink` the name that the sample is to have, if the replay has
 * another for it. */
bool last_exits_name(const struct last_exits *exits, const struct stream_record *sample,
                     struct stream_tasks *tasks, struct stream_sink sink, whet_error *err);

void last_exits_free(struct last_exits *exits);
