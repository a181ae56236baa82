/* SPDX-License-Identifier: MIT
 * whet profdata overlap: compares two sample profiles. */
#include "cli/console.h"
#include "cli/feedback/profdata.h"
#include "feedback/print/show.h"

struct overlap_args {
    struct overlap_options job;
    const char *output;
    bool ignored;
};

static int overlap_run(const void *context, struct words operands)
{
    const struct overlap_args *args = context;
    if (operands.count != 2)
        return command_misused(&profdata_overlap_command, "name two profiles");
    whet_error err;
    struct output *out = console_open_output(args->output, operands, &err);
    bool ok =
        out && feedback_show_overlap(operands.items[0], operands.items[1], &args->job, out, &err);
    return console_conclude(out, ok, &err);
}

#define FIELD(name) offsetof(struct overlap_args, name)

static const struct flag flags[] = {
    {"function", 0, ARG_TEXT, FIELD(job.containing), "TEXT",
     .help = "List the functions whose name or context has this in it"},
    {"similarity-cutoff", 0, ARG_NUMBER, FIELD(job.similarity_below), "N",
     "List those whose similarity is below N millionths", 0, UINT64_MAX},
    {"value-cutoff", 0, ARG_NUMBER, FIELD(job.count_from), "N",
     "List those with a count of N or more in TEST", 0, UINT64_MAX},
    {"json", 0, ARG_NONE, FIELD(job.json), .help = "Print JSON"},
    PROFDATA_OUTPUT_FLAG(FIELD(output)),
    PROFDATA_SAMPLE_FLAG(FIELD(ignored)),
    {0},
};

const struct command profdata_overlap_command = {
    .name = "profdata overlap",
    .operands = "BASE TEST",
    .summary = "Measure how alike two profiles are",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .args_size = sizeof(struct overlap_args),
    .defaults = &(const struct overlap_args){.output = "-", .job.count_from = UINT64_MAX},
    .run = overlap_run,
};
