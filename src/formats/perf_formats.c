/* SPDX-License-Identifier: MIT
 * The descriptors of perf.data and of perf script text. */
#include "formats/formats.h"
#include "formats/perf_data.h"
#include "formats/perf_script/read.h"
#include "formats/perf_script/write.h"
#include "perf/script/reader.h"

static bool read_perf_data(struct profile *profile, struct input *in,
                           const struct load_options *options, whet_error *err)
{
    return profile_import_perf(profile, in, &options->search, options->stitch, NULL,
                               options->warnings, err);
}

const struct format perf_data_format = {
    .name = "perf-data",
    .title = "perf.data",
    .detect = profile_is_perf_data,
    .read = read_perf_data,
};

static bool read_script(struct profile *profile, struct input *in,
                        const struct load_options *options, whet_error *err)
{
    return profile_import_script(profile, in, options->inline_frames, options->warnings, err);
}

static bool write_script(const struct write_request *request, struct output *out, whet_error *err)
{
    const struct transcript *t = request->transcript;
    CLEANUP(perf_script_free) struct perf_script script = {0};
    return perf_script_load(&script, t->path, t->options, t->filter, err) &&
           t->approve(t->context, &script.selection, script.has_branches, err) &&
           perf_script_write(&script, out, err);
}

const struct format perf_script_format = {
    .name = "perf-script",
    .title = "perf script text",
    .traits = FORMAT_TRANSCRIBES,
    .evidence = FORMAT_BY_LINES,
    .detect = perf_is_script,
    .read = read_script,
    .write = write_script,
};
