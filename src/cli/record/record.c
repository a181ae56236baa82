/* SPDX-License-Identifier: MIT
 * whet record: samples a command, running processes or the whole system. */
#include <errno.h>

#include "base/arena.h"
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/record/summary.h"
#include "os/launch.h"
#include "os/watch.h"
#include "record/recorder.h"

enum {
    EXIT_CANNOT_RUN = 126, /* As in a shell. */
    EXIT_NO_SUCH_COMMAND = 127,
};

struct record_args {
    const char *output, *cgroup, *call_graph, *branches;
    struct numbers pids;
    struct words events;
    uint64_t frequency, period, stack_size, ring_kib;
    double duration, overhead;
    bool all, ignored, no_stitch, no_cache, quiet, verbose, ptrace;
};

struct session {
    const struct record_args *args;
    struct record_options options;
    struct launch command; /* Its pid is 0 if there is none. */
    struct watch watch;
    struct arena arena;
};

/* As perf has it: "dwarf", "fp", "none", or "dwarf,BYTES". */
static bool parse_call_graph(const struct record_args *args, struct record_options *options)
{
    const char *text = args->call_graph;
    uint64_t copy = RECORD_MAX_COPY;
    if (bytes_starts_with(bytes_of(text), "dwarf,")) {
        char *end;
        copy = strtoull(text + strlen("dwarf,"), &end, 10);
        if (*end || copy == 0 || copy > RECORD_MAX_COPY)
            return false;
    } else if (strcmp(text, "fp") == 0 || strcmp(text, "none") == 0) {
        options->call_graph = *text == 'f' ? RECORD_CALL_GRAPH_FP : RECORD_CALL_GRAPH_NONE;
        copy = RECORD_FP_COPY;
    } else if (strcmp(text, "dwarf") != 0) {
        return false;
    }
    options->stack_copy = (uint32_t)align_up(args->stack_size ? args->stack_size : copy, 8);
    return true;
}

/* RECORD_BRANCHES_NONE for a word that is none of these, too. */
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
    if (args->pids.count && (args->all || args->cgroup))
        return "-p does not go with -a or --cgroup";
    if (!command.count && !args->pids.count && !args->all && !args->cgroup)
        return "name what to record: a command after --, -p PID, or -a";
    if (args->frequency && args->period)
        return "give -F or -c, not both";
    if (args->branches && !parse_branches(args->branches))
        return "--branches takes no value, or hardware or run-ahead";
    if (args->ptrace && parse_branches(args->branches) == RECORD_BRANCHES_HARDWARE)
        return "--ptrace does not go with --branches=hardware";
    if (args->overhead > 0 && (args->frequency || args->period))
        return "--overhead sets the rate, so it does not go with -F or -c";
    if (args->overhead > 0 && !args->branches && !args->ptrace)
        return "--overhead is for --branches and --ptrace, which pause threads; otherwise use -F";
    if (!parse_call_graph(args, &(struct record_options){0}))
        return "--call-graph takes dwarf, fp, none, or dwarf,BYTES with at most 65528";
    if (strcmp(args->output, "-") == 0)
        return "a recording needs a file; it cannot go to standard output";
    return NULL;
}

/* "-e a,b -e c" names three events. */
static bool list_events(struct session *s, whet_error *err)
{
    struct words names;
    if (!command_split_commas(s->args->events, &names, &s->arena, err))
        return false;
    s->options.events = (const char *const *)names.items;
    s->options.event_count = names.count;
    return true;
}

static bool make_options(struct session *s, whet_error *err)
{
    const struct record_args *args = s->args;
    pid_t *pids = arena_new(&s->arena, pid_t, args->pids.count, err);
    if (!pids)
        return false;
    for (size_t i = 0; i < args->pids.count; i++)
        pids[i] = (pid_t)args->pids.items[i];
    if (!args->no_cache && !console_cache_dir() && getenv("HOME"))
        warning(&console_warnings, "there is no home folder of this user's to save binaries in; "
                                   "the profile needs them to stay where they are");
    s->options = (struct record_options){
        .output = args->output,
        .command_line = console_command_line,
        .cache_dir = args->no_cache ? NULL : console_cache_dir(),
        .pids = pids,
        .pid_count = args->pids.count,
        .cgroup = args->cgroup,
        .frequency = args->frequency,
        .period = args->period,
        .overhead = args->overhead > 0 ? args->overhead : (double)RECORD_DEFAULT_OVERHEAD,
        .branches = parse_branches(args->branches),
        .ptrace = args->ptrace,
        .stitch = !args->no_stitch,
        .ring_size = args->ring_kib << 10,
    };
    parse_call_graph(args, &s->options);
    if (!args->pids.count && !args->all && !args->cgroup) {
        s->options.pids = &s->command.pid;
        s->options.pid_count = 1;
        s->options.from_exec = true;
    }
    return list_events(s, err);
}

/* A signal that was sent to us alone is meant for the command too. A shell starts background jobs
 * with SIGINT ignored, and those would never end. */
static void pass_signal_on(const struct session *s, struct watch_news news)
{
    struct sigaction inherited;
    if (!s->command.pid || !news.signal || news.from_terminal ||
        sigaction(news.signal, NULL, &inherited) != 0)
        return;
    kill(s->command.pid, inherited.sa_handler == SIG_IGN ? SIGTERM : news.signal);
}

static bool record_until_end(struct session *s, struct recorder *recorder, whet_error *err)
{
    double seconds = s->args->duration;
    uint64_t deadline = seconds > 0 ? clock_now() + (uint64_t)(seconds * 1e9) : UINT64_MAX;
    while (clock_now() < deadline) {
        if (!recorder_run(recorder, s->watch.fd, deadline, err))
            return false;
        struct watch_news news = watch_read(&s->watch, 0);
        pass_signal_on(s, news);
        /* What Ctrl-C means is for the command to say. */
        if (news.all_exited || (news.signal && !(news.from_terminal && s->command.pid)))
            return true;
    }
    if (s->command.pid && !s->args->quiet)
        console_say("%g s have been recorded; %s runs on until it ends", seconds,
                    s->command.program);
    return true;
}

/* Returns the exit status of a failure, or 0. */
static int record(struct session *s)
{
    whet_error err;
    struct record_totals totals;
    bool has_command = s->command.pid != 0;
    if (!watch_open(&s->watch, has_command ? &s->command.pid : s->options.pids,
                    has_command ? 1 : s->options.pid_count, &err))
        return console_fail(&err);
    struct recorder *recorder = recorder_open(&s->options, &console_warnings, &err);
    if (!recorder)
        return console_fail(&err);
    int status = EXIT_SUCCESS;
    if (has_command && !launch_release(&s->command, &err)) {
        console_fail(&err);
        status = err.status == WHET_NOT_FOUND ? EXIT_NO_SUCH_COMMAND : EXIT_CANNOT_RUN;
    } else if (recorder_begin(recorder, &err) && record_until_end(s, recorder, &err) &&
               recorder_finish(recorder, &totals, &console_warnings, &err)) {
        record_warn_of_totals(&s->options, recorder_events(recorder), &totals);
        if (!s->args->quiet)
            record_summarize(&s->options, recorder_events(recorder), &totals);
        if (s->args->verbose)
            record_explain_bursts(&totals);
    } else {
        status = console_fail(&err);
    }
    recorder_close(recorder);
    return status;
}

/* Also after a failure of ours: a command that has started runs to its end. */
static int wait_for_command(struct session *s)
{
    for (struct watch_news news = {0}; s->command.released && !news.all_exited;) {
        news = watch_read(&s->watch, -1);
        pass_signal_on(s, news);
    }
    return launch_wait(&s->command);
}

static int record_run(const void *context, struct words operands)
{
    struct session s = {.args = context};
    const char *problem = misuse(s.args, operands);
    if (problem)
        return command_misused(&record_command, "%s", problem);
    whet_error err;
    if (!make_options(&s, &err) ||
        (operands.count &&
         !launch_prepare(&s.command, operands.items, s.args->branches || s.args->ptrace, &err))) {
        arena_free(&s.arena);
        return console_fail(&err);
    }
    /* Only now, so that the command inherits what we did. */
    signal(SIGCHLD, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    console_survive_lost_mappings(); /* An unsaved binary that is overwritten costs only its stacks.
                                      */
    int failure = record(&s);
    int status = s.command.pid ? wait_for_command(&s) : EXIT_SUCCESS;
    watch_close(&s.watch);
    arena_free(&s.arena);
    return failure ? failure : status;
}

#define FIELD(name) offsetof(struct record_args, name)

static const struct flag what_flags[] = {
    {"pid", 'p', ARG_NUMBERS, FIELD(pids), "PID", "Running processes, and what they start", 1,
     INT32_MAX},
    {"all", 'a', ARG_NONE, FIELD(all), .help = "Everything on the machine"},
    {"cgroup", 'G', ARG_TEXT, FIELD(cgroup), "NAME",
     .help = "Everything in this cgroup, such as a container"},
    {"duration", 0, ARG_DECIMAL, FIELD(duration), "SECONDS", "Stop recording after this long", 0,
     1000000000},
    {0},
};

static const struct flag how_flags[] = {
    {"event", 'e', ARG_TEXTS, FIELD(events), "EVENT",
     .help = "What to sample (default: cycles, or else cpu-clock)"},
    {"frequency", 'F', ARG_NUMBER, FIELD(frequency), "HZ", "Samples a second (default: 999)", 1,
     INT32_MAX},
    {"period", 'c', ARG_NUMBER, FIELD(period), "N", "Sample every N events instead", 1, INT64_MAX},
    {"branches", 'b', ARG_OPTIONAL, FIELD(branches), "HOW",
     .help = "Record taken branches: by hardware, or else run-ahead"},
    {"ptrace", 0, ARG_NONE, FIELD(ptrace),
     .help = "Sample on a timer, where perf events are denied"},
    {"overhead", 0, ARG_DECIMAL, FIELD(overhead), "PERCENT",
     "How long those two may pause threads (default: 2)", 0, 100},
    {"call-graph", 0, ARG_TEXT, FIELD(call_graph), "dwarf|fp|none",
     .help = "How to find callers (default: dwarf)"},
    {"", 'g', ARG_NONE, FIELD(ignored), .help = NULL}, /* A habit from perf. */
    {"stack-size", 0, ARG_NUMBER, FIELD(stack_size), "BYTES",
     "Stack to copy for each sample (default: 65528)", 8, RECORD_MAX_COPY},
    {"no-stitch", 0, ARG_NONE, FIELD(no_stitch), .help = "Leave deeper stacks truncated"},
    {"ring-size", 0, ARG_NUMBER, FIELD(ring_kib), "KIB", "The kernel's buffer for each processor",
     4, 1 << 17},
    {0},
};

static const struct flag output_flags[] = {
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE", .help = "Write here (default: perf.data)"},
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
    .defaults = &(const struct record_args){.output = "perf.data", .call_graph = "dwarf"},
    .run = record_run,
};
