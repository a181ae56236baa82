/* SPDX-License-Identifier: MIT
 * whet record: samples a command, running processes or the whole system. */
#include <signal.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/record/summary.h"

enum {
    EXIT_CANNOT_RUN = 126, /* As in a shell. */
    EXIT_NO_SUCH_COMMAND = 127,
};

#define SHORTEST_ROTATION 0.1 /* In seconds. */

struct record_args {
    struct record_job job; /* The flags set those members that need no converting. */
    const char *call_graph, *branches;
    struct numbers pids;
    struct words events;
    uint64_t stack_size, ring_kib;
    bool ignored, no_stitch, no_runtimes, no_cache, quiet, verbose;
};

/* Takes what perf does: "dwarf", "fp", "none", or "dwarf,BYTES". */
static bool parse_call_graph(const struct record_args *args, struct record_options *options)
{
    const char *text = args->call_graph;
    uint64_t copy = 0;
    if (bytes_starts_with(bytes_of(text), "dwarf,")) {
        char *end;
        copy = strtoull(text + strlen("dwarf,"), &end, 10);
        if (*end || copy == 0 || copy > RECORD_MAX_COPY)
            return false;
    } else if (strcmp(text, "fp") == 0 || strcmp(text, "none") == 0) {
        options->call_graph = *text == 'f' ? RECORD_CALL_GRAPH_FP : RECORD_CALL_GRAPH_NONE;
    } else if (strcmp(text, "dwarf") != 0) {
        return false;
    }
    options->stack_copy = (uint32_t)align_up(args->stack_size ? args->stack_size : copy, 8);
    return true;
}

/* RECORD_BRANCHES_NONE for NULL, and for an unknown word. */
static enum record_branches parse_branches(const char *word)
{
    static const char *const words[] = {
        [RECORD_BRANCHES_ANY] = "branches", "hardware", "run-ahead"};
    for (enum record_branches kind = RECORD_BRANCHES_ANY; word && kind < COUNT_OF(words); kind++)
        if (strcmp(word, words[kind]) == 0)
            return kind;
    return RECORD_BRANCHES_NONE;
}

static const char *misuse(const struct record_args *args, struct words command)
{
    const struct record_options *options = &args->job.options;
    if (args->pids.count && (args->job.whole_system || options->cgroup))
        return "-p does not go with -a or --cgroup";
    if (!command.count && !args->pids.count && !args->job.whole_system && !options->cgroup)
        return "name what to record: a command after --, -p PID, or -a";
    if (options->wall && (args->events.count || args->branches))
        return "--wall samples by the clock, so it does not go with -e or --branches";
    if (options->frequency && options->period)
        return "give -F or -c, not both";
    if (args->branches && !parse_branches(args->branches))
        return "--branches takes no value, or hardware or run-ahead";
    if (options->ptrace && parse_branches(args->branches) == RECORD_BRANCHES_HARDWARE)
        return "--ptrace does not go with --branches=hardware";
    if (options->overhead > 0 && (options->frequency || options->period))
        return "--overhead sets the rate, so it does not go with -F or -c";
    if (options->overhead > 0 && !args->branches && !options->ptrace)
        return "--overhead is for --branches and --ptrace, which pause threads; otherwise use -F";
    if (!parse_call_graph(args, &(struct record_options){0}))
        return "--call-graph takes dwarf, fp, none, or dwarf,BYTES with at most 65528";
    if ((options->keep || options->on_rotate) && options->rotate_seconds <= 0)
        return "--keep and --on-rotate are for the files of --rotate SECONDS";
    if (options->rotate_seconds > 0 && options->rotate_seconds < SHORTEST_ROTATION)
        return "--rotate takes at least 0.1 seconds";
    if (strcmp(options->output, "-") == 0)
        return "a recording needs a file; it cannot go to standard output";
    return NULL;
}

static bool complete_options(const struct record_args *args, struct record_options *options,
                             struct arena *arena, whet_error *err)
{
    struct words events; /* "-e a,b -e c" names three. */
    pid_t *pids = arena_new(arena, pid_t, args->pids.count, err);
    if (!pids || !command_split_commas(args->events, &events, arena, err))
        return false;
    for (size_t i = 0; i < args->pids.count; i++)
        pids[i] = (pid_t)args->pids.items[i];
    if (!args->no_cache && !console_cache_dir() && getenv("HOME"))
        warning(&console_warnings, "there is no home folder of this user's to save binaries in; "
                                   "the profile needs them to stay where they are");
    options->command_line = console_command_line;
    options->cache_dir = args->no_cache ? NULL : console_cache_dir();
    options->pids = pids;
    options->pid_count = args->pids.count;
    options->events = (const char *const *)events.items;
    options->event_count = events.count;
    options->branches = parse_branches(args->branches);
    options->stitch = !args->no_stitch;
    options->runtimes = !args->no_runtimes;
    options->ring_size = args->ring_kib << 10;
    return parse_call_graph(args, options);
}

static void say_deadline(const struct record_job *job)
{
    const struct record_args *args = job->context;
    if (job->argv && !args->quiet)
        console_say("%g s have been recorded; %s runs on until it ends", job->seconds,
                    job->argv[0]);
}

static void say_file(const struct record_job *job, const char *path,
                     const struct record_totals *totals)
{
    const struct record_args *args = job->context;
    if (!args->quiet)
        record_summarize_file(path, totals);
}

static void say_end(const struct record_job *job, const struct record_result *result,
                    const whet_error *failure)
{
    const struct record_args *args = job->context;
    if (failure) {
        console_fail(failure);
        return;
    }
    record_warn_of_concerns(job, result);
    if (!args->quiet)
        record_summarize(&job->options, result);
    if (args->verbose)
        record_explain_bursts(&result->source.trace);
}

static int exit_status(const struct record_result *result, bool ok)
{
    if (result->start == RECORD_COMMAND_NOT_FOUND)
        return EXIT_NO_SUCH_COMMAND;
    if (result->start == RECORD_COMMAND_NOT_RUNNABLE)
        return EXIT_CANNOT_RUN;
    if (!ok)
        return EXIT_FAILURE;
    int status = result->wait_status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run(const void *context, struct words operands)
{
    const struct record_args *args = context;
    const char *problem = misuse(args, operands);
    if (problem)
        return command_misused(&record_command, "%s", problem);
    struct record_job job = args->job;
    job.argv = operands.count ? operands.items : NULL;
    job.context = args;
    CLEANUP(arena_free) struct arena arena = {0};
    whet_error err;
    if (!complete_options(args, &job.options, &arena, &err))
        return console_fail(&err);
    struct record_result result;
    bool ok = record_run(&job, &result, &err);
    /* A shell goes on with its loop unless its child has died of the Ctrl-C that both got. */
    if (ok && result.signal == SIGINT && WIFSIGNALED(result.wait_status) &&
        WTERMSIG(result.wait_status) == SIGINT)
        raise(SIGINT);
    return exit_status(&result, ok);
}

#define FIELD(name) offsetof(struct record_args, name)
#define OPTION(name) FIELD(job.options.name)

static const struct flag what_flags[] = {
    {"pid", 'p', ARG_NUMBERS, FIELD(pids), "PID", "Running processes, with their descendants", 1,
     INT32_MAX},
    {"all", 'a', ARG_NONE, FIELD(job.whole_system), .help = "Everything on the machine"},
    {"cgroup", 'G', ARG_TEXT, OPTION(cgroup), "NAME",
     .help = "Everything in this cgroup, such as a container"},
    {"duration", 0, ARG_DECIMAL, FIELD(job.seconds), "SECONDS", "Stop recording after this long", 0,
     1000000000},
    {0},
};

static const struct flag how_flags[] = {
    {"wall", 0, ARG_NONE, OPTION(wall), .help = "Also record where threads wait, and for whom"},
    {"event", 'e', ARG_TEXTS, FIELD(events), "EVENT",
     .help = "What to sample (default: cycles, or else cpu-clock)"},
    {"frequency", 'F', ARG_NUMBER, OPTION(frequency), "HZ", "Samples a second (default: 999)", 1,
     INT32_MAX},
    {"period", 'c', ARG_NUMBER, OPTION(period), "N", "Sample every N events instead", 1, INT64_MAX},
    {"branches", 'b', ARG_OPTIONAL, FIELD(branches), "HOW",
     .help = "Record taken branches: by hardware, or else run-ahead"},
    {"ptrace", 0, ARG_NONE, OPTION(ptrace),
     .help = "Sample through ptrace, as where perf events are denied"},
    {"overhead", 0, ARG_DECIMAL, OPTION(overhead), "PERCENT",
     "How long those two may pause threads (default: 2)", 0, 100},
    {"call-graph", 0, ARG_TEXT, FIELD(call_graph), "dwarf|fp|none",
     .help = "How to find callers (default: dwarf)"},
    {"", 'g', ARG_NONE, FIELD(ignored), .help = NULL}, /* A habit from perf. */
    {"stack-size", 0, ARG_NUMBER, FIELD(stack_size), "BYTES",
     "Copy no more stack than this for a sample", 8, RECORD_MAX_COPY},
    {"no-stitch", 0, ARG_NONE, FIELD(no_stitch), .help = "Leave deeper stacks truncated"},
    {"no-runtimes", 0, ARG_NONE, FIELD(no_runtimes),
     .help = "Record interpreters themselves, and not what they run"},
    {"ring-size", 0, ARG_NUMBER, FIELD(ring_kib), "KIB", "The kernel's buffer for each processor",
     4, 1 << 17},
    {0},
};

static const struct flag output_flags[] = {
    {"output", 'o', ARG_TEXT, OPTION(output), "FILE", .help = "Write here (default: perf.data)"},
    {"rotate", 0, ARG_DECIMAL, OPTION(rotate_seconds), "SECONDS",
     "Finish the file this often, as FILE.TIMESTAMP", 0, 1000000000},
    {"keep", 0, ARG_NUMBER, OPTION(keep), "N", "Delete all but the last N of those files", 1,
     INT32_MAX},
    {"on-rotate", 0, ARG_TEXT, OPTION(on_rotate), "COMMAND",
     .help = "Run this in a shell for each, with its path as \"$1\""},
    {"no-cache", 'N', ARG_NONE, FIELD(no_cache), .help = "Do not save binaries in ~/.debug"},
    {"quiet", 'q', ARG_NONE, FIELD(quiet), .help = "Print only warnings and errors"},
    {"verbose", 'v', ARG_NONE, FIELD(verbose),
     .help = "Show pauses, and why bursts of branches ended"},
    {0},
};

const struct command record_command = {
    .name = "record",
    .operands = "(-- COMMAND... | -p PID | -a)",
    .summary = "Sample a program's call stacks into perf.data",
    .details = "It needs no frame pointers and no hardware counters. It ends with the command or\n"
               "the processes, or at Ctrl-C, and passes on the command's exit status.",
    .groups = (const struct flag_group[]){{"What to record", what_flags, 0},
                                          {"How to sample", how_flags, 0},
                                          {"Output", output_flags, 0},
                                          {0}},
    .stop_at_operand = true,
    .args_size = sizeof(struct record_args),
    .defaults = &(const struct record_args){.job = {.options.output = "perf.data",
                                                    .gives_up_descriptors = true,
                                                    .warnings = &console_warnings,
                                                    .on_deadline = say_deadline,
                                                    .on_file = say_file,
                                                    .on_end = say_end},
                                            .call_graph = "dwarf"},
    .run = run,
};
