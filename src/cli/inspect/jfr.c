/* SPDX-License-Identifier: MIT
 * whet jfr: prints Flight Recorder files, with the flags and output of the JDK's tool. */
#include "jfr/print/print.h"

#include <inttypes.h>

#include "cli/commands.h"
#include "cli/console.h"

struct jfr_args {
    const struct command *subcommand;
    bool (*write)(const struct jfr_args *args, struct jfr_reader *reader, struct output *out,
                  whet_error *err);
    struct jfr_print_options options;
    const char *output;
    uint64_t jobs;
};

static bool summarize(const struct jfr_args *args, struct jfr_reader *reader, struct output *out,
                      whet_error *err)
{
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open((unsigned)args->jobs, err);
    return pool && jfr_write_summary(reader, pool, args->options.json, out, err);
}

static bool print(const struct jfr_args *args, struct jfr_reader *reader, struct output *out,
                  whet_error *err)
{
    struct jfr_print_totals totals = {0};
    if (!jfr_print(reader, &args->options, out, &totals, err))
        return false;
    if (!totals.events)
        warning(&console_warnings, "%s: %s; 'whet jfr summary' lists what it has",
                input_name(reader->in),
                totals.has_matching_type ? "it has no such events" : "no type of event matches");
    if (totals.cut_stacks)
        console_say("%" PRIu64 " stack%s cut to %" PRIu64 " frame%s; --stack-depth shows more",
                    totals.cut_stacks, totals.cut_stacks == 1 ? " was" : "s were",
                    args->options.stack_depth, args->options.stack_depth == 1 ? "" : "s");
    return true;
}

static bool write_metadata(const struct jfr_args *args, struct jfr_reader *reader,
                           struct output *out, whet_error *err)
{
    return jfr_write_metadata(reader, &args->options.filter, out, err);
}

static int run_on_file(const void *context, struct words operands)
{
    const struct jfr_args *args = context;
    if (operands.count != 1)
        return command_misused(args->subcommand, "name one recording");
    if (args->options.json && args->options.exact)
        return command_misused(args->subcommand,
                               "--exact applies only to text; JSON is always exact");
    whet_error err;
    struct jfr_reader reader = {.in = input_open(operands.items[0], &err),
                                .warnings = &console_warnings};
    struct output *out = reader.in ? console_open_output(args->output, operands, &err) : NULL;
    bool ok = out && args->write(args, &reader, out, &err);
    jfr_reader_free(&reader);
    input_close(reader.in);
    return console_conclude(out, ok, &err);
}

#define FIELD(name) offsetof(struct jfr_args, name)
#define OUTPUT_FLAG                                                                                \
    {"output",      'o',    ARG_TEXT,                                                              \
     FIELD(output), "FILE", .help = "Write here (default: standard output)"}
#define JSON_FLAG {"json", 0, ARG_NONE, FIELD(options.json), .help = "Print JSON"}

#define DEFAULTS(command, writer)                                                                  \
    &(const struct jfr_args){                                                                      \
        .subcommand = &(command), .write = (writer), .options.stack_depth = 5, .output = "-"}

static const struct flag filter_flags[] = {
    {"events", 0, ARG_TEXT, FIELD(options.filter.events), "NAME,...",
     .help = "Only these, with or without their package; * and ? are wildcards"},
    {"categories", 0, ARG_TEXT, FIELD(options.filter.categories), "NAME,...",
     .help = "Only those of these categories, such as GC or 'Java*'"},
    {0},
};

static const struct flag summary_flags[] = {
    JSON_FLAG,
    OUTPUT_FLAG,
    {"jobs", 'j', ARG_NUMBER, FIELD(jobs), "N", "Use N threads (default: one a processor)", 1,
     1024},
    {0},
};

static const struct flag print_flags[] = {
    {"stack-depth", 0, ARG_NUMBER, FIELD(options.stack_depth), "N",
     "Show N frames of each stack (default: 5)", 0, INT32_MAX},
    {"exact", 0, ARG_NONE, FIELD(options.exact), .help = "Do not round numbers and times"},
    JSON_FLAG,
    OUTPUT_FLAG,
    {0},
};

static const struct flag metadata_flags[] = {OUTPUT_FLAG, {0}};

static const struct command summary_command = {
    .name = "jfr summary",
    .operands = "FILE",
    .summary = "Count the events of each type",
    .groups = (const struct flag_group[]){{"Flags", summary_flags, 0}, {0}},
    .args_size = sizeof(struct jfr_args),
    .defaults = DEFAULTS(summary_command, summarize),
    .run = run_on_file,
};

static const struct command print_command = {
    .name = "jfr print",
    .operands = "FILE",
    .summary = "Print events",
    .groups = (const struct flag_group[]){{"Choosing events", filter_flags, 0},
                                          {"Output", print_flags, 0},
                                          {0}},
    .args_size = sizeof(struct jfr_args),
    .defaults = DEFAULTS(print_command, print),
    .run = run_on_file,
};

static const struct command metadata_command = {
    .name = "jfr metadata",
    .operands = "FILE",
    .summary = "Print the types of events and their fields",
    .groups = (const struct flag_group[]){{"Choosing events", filter_flags, 0},
                                          {"Output", metadata_flags, 0},
                                          {0}},
    .args_size = sizeof(struct jfr_args),
    .defaults = DEFAULTS(metadata_command, write_metadata),
    .run = run_on_file,
};

static int jfr_run(const void *args, struct words operands)
{
    (void)args;
    const struct command *chosen = command_choose(&jfr_command, operands);
    return chosen ? command_run(chosen, (int)operands.count, operands.items) : EXIT_USAGE;
}

const struct command jfr_command = {
    .name = "jfr",
    .operands = "summary|print|metadata ... FILE",
    .summary = "Print a Java Flight Recorder file",
    .details = "A FILE may be gzipped, and '-' is standard input. 'whet report', 'flame' and\n"
               "'convert' read it as a profile.\n",
    .groups = (const struct flag_group[]){{0}},
    .subcommands =
        (const struct command *const[]){&summary_command, &print_command, &metadata_command, NULL},
    .stop_at_operand = true,
    .run = jfr_run,
};
