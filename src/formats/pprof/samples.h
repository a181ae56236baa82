/* SPDX-License-Identifier: MIT
 * Decodes a run of a pprof file's samples, which needs no profile and so suits a worker. */
#pragma once

#include "formats/pprof/file.h"

struct pprof_sample {
    /* How many items of the run's arrays it has. Its items follow the previous sample's. */
    uint32_t depth, value_count, label_count;
    bool is_cut;         /* Its message ends within a field. */
    bool lacks_location; /* The location inside those that it has is missing. */
    bool repeats_labels; /* It has the previous sample's, and none in the array. */
};

struct pprof_samples {
    size_t first, end; /* In the file's `samples`. */
    VEC(struct pprof_sample) items;
    VEC(uint32_t) locations; /* Indexes in the file's list, outermost first. */
    protobuf_numbers values;
    VEC(whet_bytes) labels;
    protobuf_numbers ids; /* Private. */
};

/* Chooses the run that starts at `first`. */
void pprof_samples_choose(struct pprof_samples *run, const struct pprof_file *file, size_t first);

bool pprof_samples_decode(struct pprof_samples *run, const struct pprof_file *file,
                          whet_error *err);

void pprof_samples_free(struct pprof_samples *run);
