/* SPDX-License-Identifier: MIT
 * Finds the code that a program has copied from its own file to other memory at the same
 * addresses, as servers do to get huge pages. The kernel reports such memory as anonymous. */
#pragma once

#include "stream/tasks.h"

struct moved_text_taker {
    bool (*take)(void *context, const struct stream_mapping *mapping, whet_error *err);
    void *context;
};

/* Gives `taker` a mapping of the file for each copy that a running process has now. */
bool moved_text_find(uint32_t pid, const struct moved_text_taker *taker, whet_error *err);

/* Which of a recording's processes to look at, and when. Set the first member, and zero the rest.
 */
struct moved_text {
    const struct stream_tasks *tasks;
    VEC(struct suspect) suspects;
    uint64_t next_look;
};

/* Call it for each mapping of code that is in no binary. */
bool moved_text_suspect(struct moved_text *m, const struct stream_record *mapping, whet_error *err);

/* Call it before each sample. It gives `sink` the mappings that the replay lacks. */
bool moved_text_look(struct moved_text *m, const struct stream_record *sample,
                     struct stream_sink sink, whet_error *err);

void moved_text_free(struct moved_text *m);
