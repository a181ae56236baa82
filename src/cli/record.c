/* SPDX-License-Identifier: MIT
 * whet record: samples a command, running processes or the whole system. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "perf/event_names.h"
#include "record/launch.h"
#include "record/recorder.h"
#include "record/watch.h"

enum {
    EXIT_CANNOT_RUN = 126, /* As in a shell. */
    EXIT_NO_SUCH_COMMAND = 127,
    NOTABLE_NANOSECONDS = 100000000,
};

#define NOTABLE_COVERAGE 0.7

struct record_args {
    const char *output, *cgroup, *call_graph;
    struct numbers pids;
    struct words events;
    uint64_t frequency, period, stack_size, ring_kib;
    double duration;
    bool all, ignored, no_stitch, no_cache, quiet;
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

static const char *misuse(const struct record_args *args, struct words command)
{
    if (args->pids.count && (args->all || args->cgroup))
        return "-p does not go with -a or --cgroup";
    if (!command.count && !args->pids.count && !args->all && !args->cgroup)
        return "name what to record: a command after --, -p PID, or -a";
    if (args->frequency && args->period)
        return "give -F or -c, not both";
    if (!parse_call_graph(args, &(struct record_options){0}))
        return "--call-graph takes dwarf, fp, none, or dwarf,BYTES with at most 65528";
    if (strcmp(args->output, "-") == 0)
        return "a recording needs a file; it cannot go to standard output";
    return NULL;
}

/* "-e a,b -e c" names three events. */
static bool list_events(struct session *s, whet_error *err)
{
    struct words flags = s->args->events;
    size_t most = 0;
    for (size_t i = 0; i < flags.count; i++)
        most += strlen(flags.items[i]) + 1;
    const char **names = arena_new(&s->arena, const char *, most, err);
    if (!names)
        return false;
    for (size_t i = 0; i < flags.count; i++) {
        char *rest = arena_string(&s->arena, bytes_of(flags.items[i]), err);
        if (!rest)
            return false;
        while (rest)
            names[s->options.event_count++] = strsep(&rest, ",");
    }
    s->options.events = names;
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
    s->options = (struct record_options){
        .output = args->output,
        .command_line = console_command_line,
        .cache_dir = args->no_cache ? NULL : console_cache_dir(),
        .pids = pids,
        .pid_count = args->pids.count,
        .cgroup = args->cgroup,
        .frequency = args->frequency || args->period ? args->frequency : RECORD_DEFAULT_FREQUENCY,
        .period = args->period,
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

/* Each thread starts with a whole period to go, so those that end sooner are in no sample. */
static void warn_of_unsampled_time(const struct session *s, const struct perf_event *event,
                                   const struct record_totals *totals)
{
    double covered = (double)totals->sampled / (double)totals->counted;
    if (!s->options.pid_count || !perf_event_is_clock(&event->attr) || event->attr.exclude_user ||
        totals->counted < totals->sampled + NOTABLE_NANOSECONDS || covered > NOTABLE_COVERAGE)
        return;
    warning(
        &console_warnings,
        "samples cover %.0f%% of the CPU time; the rest was %sin threads and processes too short "
        "for a sample, which a higher -F catches",
        100 * covered,
        event->attr.exclude_kernel ? "in the kernel, which this event leaves out, or " : "");
}

static void summarize(const struct session *s, const struct perf_events *events,
                      const struct record_totals *totals)
{
    if (totals->lost)
        warning(&console_warnings,
                "%" PRIu64 " samples (%.2f%%) were lost; lower -F or --stack-size, or raise "
                "--ring-size",
                totals->lost,
                100.0 * (double)totals->lost / (double)(totals->lost + totals->samples));
    else if (totals->samples == 0)
        warning(&console_warnings,
                "no samples were taken: the %s too little; raise -F, or record "
                "for longer",
                s->options.from_exec ? "command ran" : "processes ran");
    else
        warn_of_unsampled_time(s, &events->list.data[0], totals);
    if (s->args->quiet)
        return;
    char stitched[48] = "", truncated[48] = "";
    if (totals->stitched)
        snprintf(stitched, sizeof stitched, ", %.1f%% with stitched stacks",
                 100.0 * (double)totals->stitched / (double)totals->samples);
    if (totals->truncated)
        snprintf(truncated, sizeof truncated, ", %.1f%% with truncated stacks",
                 100.0 * (double)totals->truncated / (double)totals->samples);
    console_say("wrote %s (%.0f KiB): %" PRIu64 " samples of %s%s%s%s", s->options.output,
                (double)totals->file_size / 1024, totals->samples, events->list.data[0].name,
                events->list.count > 1 ? " and other events" : "", stitched, truncated);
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
        summarize(s, recorder_events(recorder), &totals);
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
        (operands.count && !launch_prepare(&s.command, operands.items, &err))) {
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
