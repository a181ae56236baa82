/* SPDX-License-Identifier: MIT
 * whet pgo: a faster binary from one command, and the measurement that shows it. */
#include "cli/optimize/pgo.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/feedback/profgen_report.h"
#include "cli/record/summary.h"
#include "cli/view/viewing.h"

static void say_progress(void *context, const char *message)
{
    (void)context;
    console_say("%s", message);
}

static void say_recorded(const struct record_job *job, const struct record_result *result,
                         const whet_error *failure)
{
    if (failure) {
        console_fail(failure);
        return;
    }
    record_warn_of_concerns(job, result);
    record_summarize(&job->options, result);
}

/* The recording's header gets the `whet record` command that would repeat the recording. */
static void complete_job(struct record_job *job)
{
    static char whet[PATH_MAX], rate[32], *line[16];
    const struct record_options *o = &job->options;
    char **end = line;
    *end++ = realpath("/proc/self/exe", whet) ?: "whet";
    *end++ = "record";
    *end++ = "--no-cache";
    if (o->branches)
        *end++ = "--branches";
    snprintf(rate, sizeof rate, "%.0f", o->branches ? o->overhead : (double)o->frequency);
    *end++ = o->branches ? "--overhead" : "-F";
    *end++ = rate;
    if (o->ptrace)
        *end++ = "--ptrace";
    if (o->call_graph == RECORD_CALL_GRAPH_NONE) {
        *end++ = "--call-graph";
        *end++ = "none";
    }
    char *rest[] = {"-o", (char *)o->output, "--", job->argv[0], job->argv[1], job->argv[2], NULL};
    memcpy(end, rest, sizeof rest);
    job->options.command_line = line;
    job->on_end = say_recorded;
}

static void review_selection(const struct selection *selection, struct output *out,
                             char *const *recordings, size_t count)
{
    viewing_mention_other_events(selection);
    if (profile_has_kernel_addresses(selection->profile))
        console_keep_private(out, (struct words){.items = (char **)recordings, .count = count});
}

static struct output *open_output(const char *path, whet_error *err)
{
    return console_open_output(path, (struct words){0}, err);
}

static const struct pgo_hooks hooks = {
    .complete_job = complete_job,
    .on_loaded = profgen_say_use,
    .on_converted = profgen_say_written,
    .on_selected = review_selection,
    .search = console_default_search,
    .open_output = open_output,
    .close_output = console_conclude,
};

static const char *misuse_of_saved(const struct pgo_args *args)
{
    const struct pgo_options *o = &args->options;
    if (!o->build)
        return "give --build, to build with what --use names";
    if (o->run || o->measure || args->load || o->server.serve || args->recordings.count ||
        args->mode || o->counting || o->bolt || args->fails_without_gain)
        return "--use only builds, by the saved recipe; it neither trains nor measures";
    return NULL;
}

static const char *misuse_of_server(const struct pgo_args *args)
{
    const struct pgo_options *o = &args->options;
    if (!o->server.serve && (args->load || o->server.ready || o->server.stop))
        return "--load, --ready and --stop need --serve";
    if (o->server.serve && o->run)
        return "with --serve, give the load as --load";
    if (o->server.serve && !args->load && !(args->recordings.count && o->measure))
        return "--serve needs --load";
    return NULL;
}

static const char *misuse(const struct pgo_args *args, struct words operands)
{
    const struct pgo_options *o = &args->options;
    bool has_recordings = args->recordings.count, has_run = o->run || args->load;
    if (operands.count && !has_recordings)
        return "put each command in quotes, as in --run './app input'";
    if (o->saved)
        return misuse_of_saved(args);
    if (misuse_of_server(args))
        return misuse_of_server(args);
    if (!o->build || (!has_run && !has_recordings && !o->server.serve))
        return "give --build, and --run or --profile";
    if (has_recordings && has_run && !o->bolt)
        return "--profile takes the place of --run; give --measure for the comparison";
    if (o->bolt && !has_run)
        return "--bolt needs --run, since it records the new binary";
    if (o->bolt && o->no_bolt)
        return "give --bolt or --no-bolt, not both";
    if (args->recorded_binaries.count && !has_recordings)
        return "--recorded-binary applies only with --profile";
    if (args->mode == PGO_INSTRUMENT + 1 && (has_recordings || o->counting))
        return "--profile and --count do not go with --mode instrument";
    if (o->budget_seconds > 0 && args->mode > PGO_AUTO + 1)
        return "--budget applies only to --mode auto";
    if (args->fails_without_gain && !has_run && !o->measure)
        return "--fail-if-no-gain needs --measure";
    return NULL;
}

/* Dying of the signal stops a shell's loop or make too. A core file would show only our wait. */
static int die_of(int number)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
    return 128 + number;
}

static int pgo_command_run(const void *context, struct words operands)
{
    const struct pgo_args *args = context;
    const char *problem = misuse(args, operands);
    if (problem)
        return command_misused(&pgo_command, "%s", problem);
    whet_error err;
    size_t count = args->recordings.count + operands.count;
    AUTO_FREE char **recordings = heap_new(char *, count, &err);
    if (!recordings)
        return console_fail(&err);
    for (size_t i = 0; i < count; i++)
        recordings[i] =
            i < operands.count ? operands.items[i] : args->recordings.items[i - operands.count];
    struct pgo_options options = args->options;
    options.recordings = (struct path_list){.paths = recordings, .count = count};
    options.recorded_binaries = (struct path_list){.paths = args->recorded_binaries.items,
                                                   .count = args->recorded_binaries.count};
    options.run = args->load ? args->load : options.run;
    options.mode = args->mode ? args->mode - 1 : options.counting ? PGO_SAMPLE : PGO_AUTO;
    options.bench = (struct bench_options)BENCH_OPTIONS_INIT;
    options.bench.seconds = args->measure_seconds;
    options.bench.warmup = 0; /* The comparison first runs each program once. */
    if (args->metric && !bench_parse_criterion(args->metric, &options.bench.criterion, &err))
        return err.status == WHET_MALFORMED ? command_misused(&pgo_command, "%s", err.message)
                                            : console_fail(&err);
    options.progress.report = args->quiet ? NULL : say_progress;
    options.context = args;
    struct keeper_ending ending;
    int status = pgo_run(&options, &ending, &err) ? ending.status : console_fail(&err);
    return ending.signal ? die_of(ending.signal) : status;
}

#define FIELD(name) offsetof(struct pgo_args, name)

static const struct flag what_flags[] = {
    {"build", 0, ARG_TEXT, FIELD(options.build), "COMMAND",
     .help = "Builds the program, optimized"},
    {"run", 0, ARG_TEXT, FIELD(options.run), "COMMAND", .help = "Runs it on typical work"},
    {"measure", 0, ARG_TEXT, FIELD(options.measure), "COMMAND",
     .help = "Runs it for the comparison (default: --run)"},
    {"binary", 'b', ARG_TEXT, FIELD(options.binary), "FILE",
     .help = "The program or library, if the commands do not show it"},
    {"profile", 0, ARG_TEXTS, FIELD(recordings), "RECORDING...",
     .help = "Use these from production instead of --run"},
    {"recorded-binary", 0, ARG_TEXTS, FIELD(recorded_binaries), "FILE",
     .help = "What they recorded (default: the build's files as they are)"},
    {"use", 0, ARG_TEXT, FIELD(options.saved), "DIR",
     .help = "Only build, from these earlier results"},
    {0},
};

static const struct flag server_flags[] = {
    {"serve", 0, ARG_TEXT, FIELD(options.server.serve), "COMMAND",
     .help = "Start this server for each run"},
    {"ready", 0, ARG_TEXT, FIELD(options.server.ready), "COMMAND",
     .help = "Wait until this succeeds"},
    {"load", 0, ARG_TEXT, FIELD(load), "COMMAND", .help = "Drive it with this, in place of --run"},
    {"stop", 0, ARG_TEXT, FIELD(options.server.stop), "COMMAND",
     .help = "Stop it with this, not with SIGTERM"},
    {"ready-timeout", 0, ARG_DECIMAL, FIELD(options.server.ready_seconds), "SECONDS",
     "Wait this long for it to be ready (default: 30)", 0, 1000000},
    {"stop-timeout", 0, ARG_DECIMAL, FIELD(options.server.stop_seconds), "SECONDS",
     "Wait this long for it to stop (default: 60)", 0, 1000000},
    {0},
};

static const struct flag how_flags[] = {
    {"mode", 0, ARG_CHOICE, FIELD(mode), "auto|sample|instrument",
     .help = "Try recipes (the default), or use one kind of feedback"},
    {"budget", 0, ARG_DECIMAL, FIELD(options.budget_seconds), "SECONDS",
     "End by then (default: 8 builds and 3 minutes)", 0, 10000000},
    {"bolt", 0, ARG_NONE, FIELD(options.bolt), .help = "Always lay the code out with BOLT"},
    {"no-bolt", 0, ARG_NONE, FIELD(options.no_bolt), .help = "Never do so"},
    {"count", 0, ARG_CHOICE, FIELD(options.counting), "lines|probes|contexts",
     .help = "Make the compiler's own sample profile, by these"},
    {"ptrace", 0, ARG_NONE, FIELD(options.ptrace), .help = "Record without perf events"},
    {"train-seconds", 0, ARG_DECIMAL, FIELD(options.training_seconds), "N",
     "Record --run for at most this long (default: 60)", 0, 1000000},
    {0},
};

static const struct flag judging_flags[] = {
    {"metric", 0, ARG_TEXT, FIELD(metric), "METRIC", .help = "Judge by this (default: wall-time)"},
    {"measure-seconds", 0, ARG_DECIMAL, FIELD(measure_seconds), "N",
     "Compare for at most this long (default: 60)", 0, 1000000},
    {"ignore-output", 0, ARG_NONE, FIELD(options.ignores_output),
     .help = "Accept a build that prints something else"},
    {"fail-if-no-gain", 0, ARG_NONE, FIELD(fails_without_gain),
     .help = "Exit with status 3 unless a gain is shown"},
    {0},
};

static const struct flag output_flags[] = {
    {"output", 'o', ARG_TEXT, FIELD(options.output), "DIR",
     .help = "Leave the results here (default: whet-pgo)"},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Print the comparison as whet bench does"},
    {"quiet", 'q', ARG_NONE, FIELD(quiet), .help = "Do not name the steps"},
    {0},
};

const struct command pgo_command = {
    .name = "pgo",
    .operands = "--build COMMAND --run COMMAND",
    .summary = "Rebuild a program with feedback from running it, and measure the gain",
    .details = "It works with clang, GCC, rustc and Go under any build system. Commands are lines\n"
               "of shell. The new program takes the place of the baseline only if it is faster.\n"
               "METRIC is wall-time, cpu-time, peak-memory, or higher:REGEX or lower:REGEX for a\n"
               "number that the command prints.\n",
    .groups = (const struct flag_group[]){{"What to optimize", what_flags, 0},
                                          {"Servers", server_flags, 0},
                                          {"How", how_flags, 0},
                                          {"Judging", judging_flags, 0},
                                          {"Output", output_flags, 0},
                                          {0}},
    .args_size = sizeof(struct pgo_args),
    .defaults = &(const struct pgo_args){.options = {.output = "whet-pgo",
                                                     .training_seconds = 60,
                                                     .warnings = &console_warnings,
                                                     .hooks = &hooks,
                                                     .conclude = pgo_conclude},
                                         .measure_seconds = 60},
    .run = pgo_command_run,
};
