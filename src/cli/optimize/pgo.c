/* SPDX-License-Identifier: MIT
 * whet pgo: a faster binary from one command, and the measurement that shows it. */
#include "pgo/pgo.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/feedback/profgen_report.h"
#include "cli/record/summary.h"
#include "cli/view/viewing.h"

enum {
    LOG_LINES = 15,
};

struct pgo_args {
    struct pgo_options options;
    struct words recordings;
    unsigned mode;
    double measure_seconds;
    bool json, quiet;
};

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

static const char *misuse(const struct pgo_args *args, struct words operands)
{
    const struct pgo_options *o = &args->options;
    bool instruments = args->mode == PGO_INSTRUMENT + 1, has_recordings = args->recordings.count;
    if (operands.count && !has_recordings)
        return "put each command in quotes, as in --run './app input'";
    if (!o->build || (!o->run && !has_recordings))
        return "give --build, and --run or --profile";
    if (has_recordings && o->run && !o->bolt)
        return "--profile takes the place of --run; give --measure for the comparison";
    if (o->bolt && !o->run)
        return "--bolt needs --run, since it records the new binary";
    if (o->recorded_binary && !has_recordings)
        return "--recorded-binary applies only with --profile";
    if (instruments && (has_recordings || o->counting))
        return "--profile and --count do not go with --mode instrument";
    return NULL;
}

static void show_end_of_log(const char *path)
{
    whet_error ignored;
    AUTO_FREE byte_buffer log = {0};
    if (!file_read(path, &log, &ignored))
        return;
    char *start = (char *)log.data + log.count;
    for (int lines = 0; start > (char *)log.data && (start[-1] != '\n' || ++lines <= LOG_LINES);)
        start--;
    for (char *line; (line = strsep(&start, "\n"));)
        if (*line)
            console_say("| %s", line);
}

static int explain_failure(const struct pgo_result *result, const whet_error *err)
{
    if (result->failed_log)
        show_end_of_log(result->failed_log);
    if (result->bench.complaint)
        console_say("| %s", result->bench.complaint);
    console_fail(err);
    if (result->kept_folder)
        console_say("the logs are in %s", result->kept_folder);
    return EXIT_FAILURE;
}

/* The program that the verdict is about: the best, or else the one nearest to a gain. */
static const struct bench_result *find_subject(const struct pgo_result *result)
{
    const struct bench_result *programs = result->bench.commands;
    size_t subject = result->best ? result->best : 1;
    for (size_t i = 2; !result->best && i < result->program_count; i++)
        if (programs[i].changes[BENCH_WALL].ratio < programs[subject].changes[BENCH_WALL].ratio)
            subject = i;
    return &programs[subject];
}

static void write_verdict(const struct pgo_result *result, struct output *out)
{
    const struct bench_result *program = find_subject(result);
    struct bench_change change = program->changes[BENCH_WALL];
    bool is_noisy = change.verdict < BENCH_SAME ||
                    (change.verdict == BENCH_SAME && result->bench.ending != BENCH_PRECISE);
    output_text(out, result->best ? "Gain: " : "No gain: ");
    output_text(out, is_noisy ? "the measurement was too noisy to decide; " : "");
    escape_terminal(out, bytes_of(program->name));
    if (result->best)
        output_format(out, " is %.3f times as fast as the baseline (%.3f to %.3f).\n",
                      1 / change.ratio, 1 / change.high, 1 / change.low);
    else if (change.verdict == BENCH_SLOWER)
        output_format(out, " is %.1f%% slower.\n", 100 * (change.ratio - 1));
    else if (change.verdict != BENCH_SAME)
        output_text(out, " ran too few times.\n");
    else if (is_noisy)
        output_format(out, " is %.3f to %.3f times as fast. Raise --measure-seconds.\n",
                      1 / change.high, 1 / change.low);
    else
        output_format(out, " was not shown to be faster; any gain is under %.1f%%.\n",
                      100 * (1 / change.low - 1));
}

/* The verdict comes last, also where both streams go to one place. */
static int conclude(const void *context, const struct pgo_result *result, const whet_error *failure)
{
    const struct pgo_args *args = context;
    if (failure)
        return explain_failure(result, failure);
    if (!args->quiet)
        console_say("%s/ has the programs, %s and the flags; %s is now %s%s", args->options.output,
                    result->profile, result->binary, result->programs[result->best],
                    result->best ? ", until your next build" : "");
    if (!result->bench.rounds)
        warning(&console_warnings, "nothing was measured; give --measure to see what was gained");
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    if (result->bench.rounds && args->json) {
        bench_write_json(&result->bench, &out);
    } else if (result->bench.rounds) {
        bench_write_table(&result->bench, console_has_color(STDOUT_FILENO), &out);
        output_text(&out, "\n");
        write_verdict(result, &out);
    } else if (!args->json) {
        output_text(&out, "No gain: none was shown, since nothing was measured.\n");
    }
    return console_finish(&out);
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
    options.recordings = recordings;
    options.recording_count = count;
    options.mode = args->mode - 1;
    options.bench = (struct bench_options)BENCH_OPTIONS_INIT;
    options.bench.seconds = args->measure_seconds;
    options.bench.warmup = 0; /* The comparison first runs each program once. */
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
    {"recorded-binary", 0, ARG_TEXT, FIELD(options.recorded_binary), "FILE",
     .help = "What they recorded (default: the binary as it is now)"},
    {0},
};

static const struct flag how_flags[] = {
    {"mode", 0, ARG_CHOICE, FIELD(mode), "sample|instrument",
     .help = "How to get feedback (default: sample)"},
    {"bolt", 0, ARG_NONE, FIELD(options.bolt), .help = "Then lay the code out with BOLT"},
    {"count", 0, ARG_CHOICE, FIELD(options.counting), "lines|probes|contexts",
     .help = "What samples count (default: probes for clang, else lines)"},
    {"ptrace", 0, ARG_NONE, FIELD(options.ptrace), .help = "Record without perf events"},
    {"train-seconds", 0, ARG_DECIMAL, FIELD(options.training_seconds), "N",
     "Repeat --run for at most this long (default: 60)", 0, 1000000},
    {"measure-seconds", 0, ARG_DECIMAL, FIELD(measure_seconds), "N",
     "Compare for at most this long (default: 60)", 0, 1000000},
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
               "of shell. The new program takes the place of the baseline only if it is faster.\n",
    .groups = (const struct flag_group[]){{"What to optimize", what_flags, 0},
                                          {"How", how_flags, 0},
                                          {"Output", output_flags, 0},
                                          {0}},
    .args_size = sizeof(struct pgo_args),
    .defaults = &(const struct pgo_args){.options = {.output = "whet-pgo",
                                                     .training_seconds = 60,
                                                     .warnings = &console_warnings,
                                                     .hooks = &hooks,
                                                     .conclude = conclude},
                                         .mode = PGO_SAMPLE + 1,
                                         .measure_seconds = 60},
    .run = pgo_command_run,
};
