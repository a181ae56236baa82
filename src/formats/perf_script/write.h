/* SPDX-License-Identifier: MIT
 * Prints the samples of a perf.data file in time order, as `perf script` does. */
#pragma once

#include "base/output.h"
#include "formats/load.h"
#include "formats/perf_data.h"
#include "formats/perf_script/text.h"
#include "profile/select.h"
#include "stream/periods.h"

struct perf_script {
    struct selection selection;
    bool has_branches; /* The chosen event has, so the output is addresses and branches. */

    /* Private. */
    const struct load_options *options;
    const struct filter *filter;
    struct input *in;
    struct profile *profile;
    struct import_watcher first_pass;
    VEC(struct stream_periods) branch_periods; /* By event; zeroed for one without branches. */
    struct stream_periods chosen_periods;
    VEC(struct timed_sample) timeline; /* Of the events without branches. */
    bool *chosen_stacks, *chosen_labels;
};

/* Reads the recording and chooses its samples. `script` starts zeroed, and is to be freed also
 * after a failure. `options` and `filter` must outlive it. */
bool perf_script_load(struct perf_script *script, const char *path,
                      const struct load_options *options, const struct filter *filter,
                      whet_error *err);

/* Fails, with nothing written, if the event has branches and no chosen sample holds one. */
bool perf_script_write(struct perf_script *script, struct output *out, whet_error *err);

void perf_script_free(struct perf_script *script);
