/* SPDX-License-Identifier: MIT
 * whet profdata overlap: compares two sample profiles. */
#include "cli/console.h"
#include "cli/feedback/profdata.h"
#include "feedback/merge.h"
#include "feedback/print/show.h"

struct overlap_args {
    const char *output, *function;
    uint64_t value_cutoff, similarity_cutoff;
    bool json, ignored;
};

static bool load(const char *path, struct feedback_file **file, uint64_t *hot, whet_error *err)
{
    struct feedback_summary summary;
    if (!(*file = feedback_open(path, err)) || !feedback_load(*file, err) ||
        !feedback_file_summary(*file, &summary, err))
        return false;
    *hot = summary_threshold(&summary, SUMMARY_HOT);
    return summary.total ||
           error_set(err, WHET_NOT_FOUND, "%s: has no samples to compare", (*file)->name);
}

static bool compare(const struct overlap_args *args, struct words paths, struct output *out,
                    whet_error *err)
{
    CLEANUP(feedback_release) struct feedback_file *base = NULL;
    CLEANUP(feedback_release) struct feedback_file *test = NULL;
    uint64_t hot[OVERLAP_SIDES];
    if (!load(paths.items[0], &base, &hot[OVERLAP_BASE], err) ||
        !load(paths.items[1], &test, &hot[OVERLAP_TEST], err) ||
        !feedback_check_alike(&base->profile, &test->profile, test->name, "compare", err))
        return false;
    struct overlap overlap = {0};
    struct overlap_show show = {
        .overlap = &overlap,
        .test = &test->profile,
        .names = {base->name, test->name},
        .containing = args->function,
        .count_from = args->value_cutoff,
        .similarity_below = (double)args->similarity_cutoff / (double)SUMMARY_SCALE,
        .json = args->json,
    };
    bool ok = feedback_overlap(&base->profile, &test->profile, hot, &overlap, err) &&
              overlap_show(&show, out, err);
    vec_free(&overlap.details);
    return ok;
}

static int overlap_run(const void *context, struct words operands)
{
    const struct overlap_args *args = context;
    if (operands.count != 2)
        return command_misused(&profdata_overlap_command, "name two profiles");
    whet_error err;
    struct output *out = console_open_output(args->output, operands, &err);
    return console_conclude(out, out && compare(args, operands, out, &err), &err);
}

#define FIELD(name) offsetof(struct overlap_args, name)

static const struct flag flags[] = {
    {"function", 0, ARG_TEXT, FIELD(function), "TEXT",
     .help = "List the functions whose name or context has this in it"},
    {"similarity-cutoff", 0, ARG_NUMBER, FIELD(similarity_cutoff), "N",
     "List those whose similarity is below N millionths", 0, UINT64_MAX},
    {"value-cutoff", 0, ARG_NUMBER, FIELD(value_cutoff), "N",
     "List those with a count of N or more in TEST", 0, UINT64_MAX},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Print JSON"},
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
    .defaults = &(const struct overlap_args){.output = "-", .value_cutoff = UINT64_MAX},
    .run = overlap_run,
};
