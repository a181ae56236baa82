/* SPDX-License-Identifier: MIT
 * whet profdata merge: sums sample profiles, and changes their shape and format. */
#include <inttypes.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/console.h"
#include "cli/feedback/profdata.h"
#include "feedback/llvm/merge_job.h"

enum {
    FAIL_ANY = 1, /* "all" and "warn" act alike, since an empty sum is never written. */
};

struct merge_args {
    struct merge_options job;
    struct feedback_write_options write;
    const char *output;
    struct words weighted, lists;
    unsigned failure_mode;
    bool drop_symbols, list_inputs, ignored;
    uint64_t threads;
};

static bool gather_inputs(const struct merge_args *args, struct words operands,
                          struct feedback_inputs *inputs, whet_error *err)
{
    for (size_t i = 0; i < operands.count; i++)
        if (!inputs_add(inputs, bytes_of(operands.items[i]), 1, err))
            return false;
    for (size_t i = 0; i < args->weighted.count; i++)
        if (!inputs_add_weighted(inputs, bytes_of(args->weighted.items[i]), err))
            return false;
    for (size_t i = 0; i < args->lists.count; i++)
        if (!inputs_add_listed(inputs, args->lists.items[i], err))
            return false;
    return true;
}

static int print_inputs(const struct feedback_inputs *inputs)
{
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    for (size_t i = 0; i < inputs->items.count; i++) {
        output_format(&out, "%" PRIu64 ",", inputs->items.data[i].weight);
        escape_terminal(&out, bytes_of(inputs->items.data[i].path));
        output_text(&out, "\n");
    }
    return console_finish(&out);
}

static void mention_losses(const struct merge_args *args, const struct feedback *f)
{
    if (args->write.format == FEEDBACK_EXTENSIBLE)
        return;
    const char *lost[] = {
        f->symbols.count ? "the symbol list" : NULL,
        f->flow_sensitive ? "the mark of flow-sensitive discriminators" : NULL,
        f->preinlined && args->write.format == FEEDBACK_BINARY ? "what the pre-inliner decided"
                                                               : NULL,
        args->write.md5 ? "--use-md5" : NULL,
        args->write.compress ? "--compress-all-sections" : NULL,
        args->job.partial ? "--gen-partial-profile" : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(lost); i++)
        if (lost[i])
            warning(&console_warnings, "%s is lost without --extbinary", lost[i]);
}

static bool merge(const struct merge_args *args, const struct feedback_inputs *inputs,
                  struct output *out, whet_error *err)
{
    CLEANUP(feedback_close_scoped) struct feedback_file *sum = NULL;
    struct merge_options job = args->job;
    job.skips_unreadable = args->failure_mode != FAIL_ANY;
    job.symbol_cutoff = args->drop_symbols ? 0 : job.symbol_cutoff;
    if (!feedback_merge_files(inputs, &job, &sum, err))
        return false;
    mention_losses(args, &sum->profile);
    struct feedback_write_options options = args->write;
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open((unsigned)args->threads, err);
    options.pool = pool;
    return pool && feedback_write(&sum->profile, &options, out, err);
}

static int merge_run(const void *context, struct words operands)
{
    const struct merge_args *args = context;
    whet_error err;
    CLEANUP(inputs_free) struct feedback_inputs inputs = {0};
    if (!gather_inputs(args, operands, &inputs, &err))
        return console_fail(&err);
    if (!inputs.items.count)
        return command_misused(&profdata_merge_command, "name at least one profile");
    if (args->list_inputs)
        return print_inputs(&inputs);
    if (args->write.format != FEEDBACK_TEXT && strcmp(args->output, "-") == 0 &&
        isatty(STDOUT_FILENO))
        return command_misused(&profdata_merge_command,
                               "a binary profile is not for a terminal; give -o FILE or --text");
    /* The result may replace an input, since that is how a running sum is kept. */
    struct output *out = console_open_output(args->output, (struct words){0}, &err);
    return console_conclude(out, out && merge(args, &inputs, out, &err), &err);
}

#define FIELD(name) offsetof(struct merge_args, name)

static const struct flag input_flags[] = {
    {"weighted-input", 0, ARG_TEXTS, FIELD(weighted), "WEIGHT,FILE",
     .help = "Add a profile whose counts are multiplied"},
    {"input-files", 'f', ARG_TEXTS, FIELD(lists), "FILE",
     .help = "Add those listed here, a FILE or WEIGHT,FILE to a line"},
    {"dump-input-file-list", 0, ARG_NONE, FIELD(list_inputs),
     .help = "Print the inputs with their weights, and stop"},
    {"failure-mode", 0, ARG_CHOICE, FIELD(failure_mode), "any|all|warn",
     .help = "Fail if any input is unreadable (the default), or only if all are"},
    {"prof-sym-list", 0, ARG_TEXT, FIELD(job.symbols), "FILE",
     .help = "Add each line to the symbol list"},
    {"drop-profile-symbol-list", 0, ARG_NONE, FIELD(drop_symbols),
     .help = "Leave out the inputs' symbol lists"},
    {"profile-symbol-list-cutoff", 0, ARG_NUMBER, FIELD(job.symbol_cutoff), "N",
     "Read only the first N symbols of each", 0, UINT64_MAX},
    {"profile-isfs", 0, ARG_NONE, FIELD(job.flow_sensitive),
     .help = "The discriminators are flow-sensitive, which text cannot say"},
    PROFDATA_SAMPLE_FLAG(FIELD(ignored)),
    {0},
};

static const struct flag shape_flags[] = {
    {"function", 0, ARG_TEXT, FIELD(job.keep), "REGEX", .help = "Keep only functions that match"},
    {"no-function", 0, ARG_TEXT, FIELD(job.drop), "REGEX", .help = "Drop functions that match"},
    {"sample-trim-cold-context", 0, ARG_NONE, FIELD(job.cold.trim), .help = "Drop cold contexts"},
    {"sample-merge-cold-context", 0, ARG_NONE, FIELD(job.cold.merge),
     .help = "Sum cold contexts by their last frames"},
    {"sample-frame-depth-for-cold-context", 0, ARG_NUMBER, FIELD(job.cold.depth), "N",
     "How many frames that is (default: 1)", 1, UINT32_MAX},
    {"profile-summary-cutoff-cold", 0, ARG_NUMBER, FIELD(job.cold_cutoff), "N",
     "Cold is outside the hottest N millionths (default: 999999)", 0, SUMMARY_COLD},
    {"profile-summary-cold-count", 0, ARG_NUMBER, FIELD(job.cold.cold_below), "N",
     "Cold is a total below N", 0, UINT64_MAX - 1},
    {"convert-sample-profile-layout", 0, ARG_CHOICE, FIELD(job.layout), "nest|flat",
     .help = "Inline contexts into their callers, or leave one body a function"},
    {"generate-merged-base-profiles", 0, ARG_NONE, FIELD(job.duplicate),
     .help = "When nesting, also add inlined contexts to their own function"},
    {0},
};

static const struct flag output_flags[] = {
    PROFDATA_OUTPUT_FLAG(FIELD(output)),
    {"extbinary", 0, ARG_SET, FIELD(write.format),
     .help = "The extensible binary format (the default)", .min = FEEDBACK_EXTENSIBLE},
    {"binary", 0, ARG_SET, FIELD(write.format), .help = "The plain binary format",
     .min = FEEDBACK_BINARY},
    {"text", 0, ARG_SET, FIELD(write.format), .help = "The text format", .min = FEEDBACK_TEXT},
    {"use-md5", 0, ARG_NONE, FIELD(write.md5), .help = "Store hashes for names"},
    {"compress-all-sections", 0, ARG_NONE, FIELD(write.compress), .help = "Compress with zlib"},
    {"gen-partial-profile", 0, ARG_NONE, FIELD(job.partial),
     .help = "Tell the compiler that code without samples may not be cold"},
    {"extbinary-write-vtable-type-prof", 0, ARG_NONE, FIELD(write.vtables),
     .help = "Keep the counts of vtables, for LLVM 22 and later"},
    {"num-threads", 'j', ARG_NUMBER, FIELD(threads), "N",
     "Use N threads (default: one a processor)", 0, 1024},
    {0},
};

const struct command profdata_merge_command = {
    .name = "profdata merge",
    .operands = "PROFILE...",
    .summary = "Sum profiles, and change their shape or format",
    .details = "A folder stands for the files below it.\n",
    .groups = (const struct flag_group[]){{"Inputs", input_flags, 0},
                                          {"Shape", shape_flags, 0},
                                          {"Output", output_flags, 0},
                                          {0}},
    .args_size = sizeof(struct merge_args),
    .defaults = &(const struct merge_args){.output = "-",
                                           .failure_mode = FAIL_ANY,
                                           .job = {.symbol_cutoff = UINT64_MAX,
                                                   .cold = {.cold_below = UINT64_MAX, .depth = 1},
                                                   .cold_cutoff = SUMMARY_COLD,
                                                   .warnings = &console_warnings}},
    .run = merge_run,
};
