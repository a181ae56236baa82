/* SPDX-License-Identifier: MIT
 * whet profdata show: prints a profile. */
#include "cli/console.h"
#include "cli/feedback/profdata.h"
#include "feedback/print/show.h"

enum {
    FORMAT_TEXT = 1,
    FORMAT_JSON,
};

struct show_args {
    struct show_options job;
    const char *output;
    unsigned format;
    bool all, ignored;
};

static int show_run(const void *context, struct words operands)
{
    const struct show_args *args = context;
    if (operands.count != 1)
        return command_misused(&profdata_show_command, "name one profile");
    struct show_options job = args->job;
    job.json |= args->format == FORMAT_JSON;
    job.warnings = &console_warnings;
    job.hot |= job.hot_limit > 0;
    if (args->all && job.function) {
        warning(&console_warnings, "--all-functions overrides --function");
        job.function = NULL;
    }
    whet_error err;
    struct output *out = console_open_output(args->output, operands, &err);
    return console_conclude(out, out && feedback_show(operands.items[0], &job, out, &err), &err);
}

#define FIELD(name) offsetof(struct show_args, name)

static const struct flag flags[] = {
    {"function", 0, ARG_TEXT, FIELD(job.function), "NAME",
     .help = "Only this function, in each context, or only this context"},
    {"all-functions", 0, ARG_NONE, FIELD(all), .help = "Every function (the default)"},
    {"hot-func-list", 0, ARG_NONE, FIELD(job.hot), .help = "Also list the hot functions"},
    {"topn", 0, ARG_NUMBER, FIELD(job.hot_limit), "N", "Also list the N largest of them", 0,
     UINT32_MAX},
    {"counts", 0, ARG_NONE, FIELD(job.counters),
     .help = "Also print each counter of an instrumented function"},
    {"detailed-summary", 0, ARG_NONE, FIELD(job.summary), .help = "Also print the summary"},
    {"show-prof-sym-list", 0, ARG_NONE, FIELD(job.symbols), .help = "Also print the symbol list"},
    {"profile-symbol-list-cutoff", 0, ARG_NUMBER, FIELD(job.symbol_cutoff), "N",
     "Read only the first N symbols", 0, UINT64_MAX},
    {"show-sec-info-only", 0, ARG_NONE, FIELD(job.sections),
     .help = "Print only the table of sections"},
    {"json", 0, ARG_NONE, FIELD(job.json), .help = "Print JSON"},
    {"show-format", 0, ARG_CHOICE, FIELD(format), "text|json", .help = "Another way to say so"},
    PROFDATA_OUTPUT_FLAG(FIELD(output)),
    PROFDATA_SAMPLE_FLAG(FIELD(ignored)),
    /* What these flags of llvm-profdata ask for happens anyway. */
    {"instr", 0, ARG_NONE, FIELD(ignored), .help = NULL},
    {"ic-targets", 0, ARG_NONE, FIELD(ignored), .help = NULL},
    {0},
};

const struct command profdata_show_command = {
    .name = "profdata show",
    .operands = "PROFILE",
    .summary = "Print a profile's functions",
    .details = "PROFILE is a sample profile for LLVM or GCC, LLVM's indexed instrumentation\n"
               "profile, a .gcda file of GCC's, or a folder of those files.\n",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .args_size = sizeof(struct show_args),
    .defaults = &(const struct show_args){.output = "-", .job.symbol_cutoff = UINT64_MAX},
    .run = show_run,
};
