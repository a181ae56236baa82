/* SPDX-License-Identifier: MIT
 * whet bench: measures commands, and says whether each is faster than the first. */
#include "cli/optimize/bench.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"

#define REDRAW_SECONDS 0.2

enum {
    EXIT_SLOWER = 3,
    BAR_WIDTH = 20,
};

/* Reads "5" or "5%". The result is negative for anything else. */
static double parse_percent(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    bool plain = end > text && end == text + strspn(text, "0123456789.");
    return plain && (!*end || strcmp(end, "%") == 0) ? value : -1;
}

static const char *misuse(const struct bench_args *args, size_t operands)
{
    if (!operands && !args->loads.count)
        return args->serves.count ? "--serve needs a load to measure: give --load"
                                  : "name the commands to measure, each as one quoted word";
    if (operands && args->loads.count)
        return "give the load as --load or as operands, not both";
    if (!args->serves.count && (args->loads.count || args->readies.count || args->stops.count))
        return "--load, --ready and --stop need --serve";
    if (args->json && args->markdown)
        return "give --json or --markdown, not both";
    if (args->no_shell && (args->shell || args->shell_program))
        return "give --no-shell or a shell, not both";
    if (args->rounds && (args->min_rounds || args->max_rounds))
        return "give --runs or limits on the rounds, not both";
    if (args->max_rounds && args->min_rounds > args->max_rounds)
        return "--min-rounds is above --max-rounds";
    if (args->step && !args->scans.count)
        return "--parameter-step-size needs --parameter-scan";
    if (args->builds.count && !args->revisions.count)
        return "--build needs --revision; to build in this folder, use --setup";
    if (args->tolerance && parse_percent(args->tolerance) < 0)
        return "--fail-if-slower takes a percentage, such as 5";
    return NULL;
}

struct bar {
    double next_drawing;
    int width; /* Of the widest line so far. */
};

static void draw_bar(void *context, const struct bench_progress *progress)
{
    struct bar *bar = context;
    if (!progress->building && progress->seconds < bar->next_drawing)
        return;
    bar->next_drawing = progress->seconds + REDRAW_SECONDS;
    char filled[BAR_WIDTH + 1] = "", stage[32] = "warming up", line[96];
    memset(filled, '#', (size_t)(progress->fraction * (double)BAR_WIDTH));
    if (progress->building)
        strcpy(stage, "building");
    else if (!progress->warming_up)
        snprintf(stage, sizeof stage, "round %zu", progress->rounds + 1);
    int width = snprintf(line, sizeof line, "[%-*s] %.0f s, %s", BAR_WIDTH, filled,
                         progress->seconds, stage);
    bar->width = MAX(bar->width, width);
    fprintf(stderr, "\r%-*s", bar->width, line);
}

/* bench_run(), with a progress bar on a terminal. It reports a failure itself. */
static bool measure(const struct bench_command *commands, size_t count,
                    struct bench_options options, struct bench_results *out)
{
    struct bar bar = {0};
    options.progress = isatty(STDERR_FILENO) && !options.show_output ? draw_bar : NULL;
    options.context = &bar;
    options.warnings = &console_warnings;
    whet_error err;
    bool ok = bench_run(commands, count, &options, out, &err);
    if (bar.width) /* A "^C" may follow the bar. */
        fprintf(stderr, "\r%*s\r", bar.width + 2, "");
    if (ok)
        return true;
    console_fail(&err);
    for (const char *rest = out->complaint; rest && *rest; rest += strspn(rest, "\r\n")) {
        size_t size = strcspn(rest, "\r\n");
        console_say("  %.*s", (int)size, rest);
        rest += size;
    }
    return false;
}

/* Noise alone must not fail a build, so the verdict has to be "slower" too. */
static int judge(const struct bench_results *results, double tolerance)
{
    int status = EXIT_SUCCESS;
    const char *worse =
        results->metrics[results->judged].unit == BENCH_SECONDS ? "slower" : "worse";
    double limit = 1 + tolerance / 100;
    for (size_t i = 1; i < results->command_count; i++) {
        const char *name = results->commands[i].name;
        struct bench_change speed = bench_speed(results, i);
        if (speed.verdict < BENCH_SAME) {
            console_say("--fail-if-slower needs a verdict, and %s",
                        speed.verdict == BENCH_NO_RATIO ? "a run measured zero"
                                                        : "there were too few rounds for one");
            return EXIT_FAILURE;
        }
        if (speed.verdict == BENCH_SLOWER && 1 / speed.ratio > limit) {
            console_say("'%s' is %.1f%% %s, which is over %g%%", name, 100 * (1 / speed.ratio - 1),
                        worse, tolerance);
            status = EXIT_SLOWER;
        } else if (1 / speed.low > limit && tolerance > 0) {
            warning(&console_warnings, "'%.600s' passes, but may be up to %.1f%% %s", name,
                    100 * (1 / speed.low - 1), worse);
        }
    }
    return status;
}

static int choose_options(const struct bench_args *args, struct bench_plan *plan,
                          struct bench_options *options)
{
    whet_error err;
    struct words events;
    *options = args->options;
    if (args->tolerance && plan->count < 2)
        return command_misused(&bench_command, "--fail-if-slower needs two commands");
    if (args->metric && !bench_parse_criterion(args->metric, &options->criterion, &err))
        return err.status == WHET_MALFORMED ? command_misused(&bench_command, "%s", err.message)
                                            : console_fail(&err);
    if (!command_split_commas(args->events, &events, &plan->arena, &err))
        return console_fail(&err);
    options->events = events.count ? (const char *const *)events.items : NULL;
    if (args->precision_percent > 0)
        options->precision = args->precision_percent / 100;
    options->min_rounds = MAX(options->min_rounds, bench_rounds_for_verdict(plan->count));
    if (args->rounds || args->min_rounds)
        options->min_rounds = args->rounds ? args->rounds : args->min_rounds;
    if (args->rounds || args->max_rounds)
        options->max_rounds = args->rounds ? args->rounds : args->max_rounds;
    return EXIT_SUCCESS;
}

static int run(const void *context, struct words operands)
{
    const struct bench_args *args = context;
    const char *problem = misuse(args, operands.count);
    if (problem)
        return command_misused(&bench_command, "%s", problem);
    CLEANUP(bench_plan_free) struct bench_plan plan = {0};
    struct bench_options options;
    int status;
    if ((status = bench_plan_make(&plan, args, operands)) ||
        (status = choose_options(args, &plan, &options)) ||
        (status = bench_check_exports(args, &plan)) || (status = bench_plan_check_out(&plan, args)))
        return status;
    CLEANUP(bench_results_free) struct bench_results results = {0};
    /* A cleanup that fails at the very end does not cost the results. */
    bool ok = measure(plan.commands, plan.count, options, &results);
    if (!ok && !results.is_complete)
        return EXIT_FAILURE;
    status = bench_write_results(args, &results) || !ok;
    revisions_close(&plan.revisions);
    if (results.signal) /* Dying of the signal stops a shell's loop around us too. */
        raise(results.signal);
    return status || !args->tolerance ? status : judge(&results, parse_percent(args->tolerance));
}

#define FIELD(name) offsetof(struct bench_args, name)

static const struct flag command_flags[] = {
    {"shell", 0, ARG_NONE, FIELD(shell), .help = "Run the commands with /bin/sh -c"},
    {"shell-program", 'S', ARG_TEXT, FIELD(shell_program), "SHELL",
     .help = "Run them with this shell"},
    {"stdin", 0, ARG_TEXTS, FIELD(inputs), "FILE", .help = "Give each run this input"},
    {"stdout", 0, ARG_TEXTS, FIELD(outputs), "FILE", .help = "Keep the last run's output here"},
    {"name", 'n', ARG_TEXTS, FIELD(names), "NAME", .help = "Call the command this in the results"},
    {"ignore-failure", 'i', ARG_NONE, FIELD(options.ignore_failure),
     .help = "Count runs that fail, too"},
    {"show-output", 0, ARG_NONE, FIELD(options.show_output),
     .help = "Show what the commands write"},
    {"timeout", 0, ARG_DECIMAL, FIELD(options.timeout), "SECONDS", "Fail if a run takes longer", 0,
     1000000},
    {0},
};

static const struct flag untimed_flags[] = {
    {"setup", 's', ARG_TEXTS, FIELD(setups), "COMMAND", .help = "Run this before a command's runs"},
    {"prepare", 'p', ARG_TEXTS, FIELD(prepares), "COMMAND", .help = "Run this before each run"},
    {"conclude", 'C', ARG_TEXTS, FIELD(concludes), "COMMAND", .help = "Run this after each run"},
    {"cleanup", 'c', ARG_TEXTS, FIELD(cleanups), "COMMAND",
     .help = "Run this after a command's runs"},
    {0},
};

static const struct flag variant_flags[] = {
    {"parameter-scan", 'P', ARG_TEXTS, FIELD(scans), "NAME MIN MAX",
     "Replace {NAME} with each number from MIN to MAX", .min = 3},
    {"parameter-step-size", 'D', ARG_TEXT, FIELD(step), "STEP",
     .help = "Scan in steps of this (default: 1)"},
    {"parameter-list", 'L', ARG_TEXTS, FIELD(lists), "NAME VALUE,...",
     "Replace {NAME} with each value", .min = 2},
    {"revision", 0, ARG_TEXTS, FIELD(revisions), "REVISION",
     .help = "Run in a checkout of this; '.' is the work tree"},
    {"build", 0, ARG_TEXTS, FIELD(builds), "COMMAND", .help = "Run this once in each checkout"},
    {0},
};

static const struct flag server_flags[] = {
    {"serve", 0, ARG_TEXTS, FIELD(serves), "COMMAND", .help = "Start this server for each run"},
    {"ready", 0, ARG_TEXTS, FIELD(readies), "COMMAND", .help = "Wait until this succeeds"},
    {"load", 0, ARG_TEXTS, FIELD(loads), "COMMAND", .help = "Time this, in place of the operands"},
    {"stop", 0, ARG_TEXTS, FIELD(stops), "COMMAND",
     .help = "Stop the server with this, not with SIGTERM"},
    {"ready-timeout", 0, ARG_DECIMAL, FIELD(ready_seconds), "SECONDS",
     "Wait this long for it to be ready (default: 30)", 0, 1000000},
    {"stop-timeout", 0, ARG_DECIMAL, FIELD(stop_seconds), "SECONDS",
     "Wait this long for it to stop (default: 60)", 0, 1000000},
    {0},
};

static const struct flag measuring_flags[] = {
    {"metric", 0, ARG_TEXT, FIELD(metric), "METRIC", .help = "Judge by this (default: wall-time)"},
    {"time", 't', ARG_DECIMAL, FIELD(options.seconds), "SECONDS",
     "Stop after this long (default: 20)", 0, 1000000},
    {"precision", 0, ARG_DECIMAL, FIELD(precision_percent), "PERCENT",
     "Stop once each change is known this closely (default: 1)", 0, 100},
    {"runs", 'r', ARG_NUMBER, FIELD(rounds), "N", "Run exactly N rounds", 1, BENCH_MAX_ROUNDS},
    {"min-rounds", 'm', ARG_NUMBER, FIELD(min_rounds), "N",
     "Run at least N rounds, even past the time (default: 10)", 1, BENCH_MAX_ROUNDS},
    {"max-rounds", 'M', ARG_NUMBER, FIELD(max_rounds), "N", "Run at most N rounds", 1,
     BENCH_MAX_ROUNDS},
    {"warmup", 'w', ARG_NUMBER, FIELD(options.warmup), "N",
     "First run N rounds that do not count (default: 1)", 0, BENCH_MAX_ROUNDS},
    {"event", 'e', ARG_TEXTS, FIELD(events), "EVENT,...",
     .help = "Count these instead of the five hardware events"},
    {0},
};

static const struct flag result_flags[] = {
    {"json", 0, ARG_NONE, FIELD(json), .help = "Write JSON"},
    {"markdown", 0, ARG_NONE, FIELD(markdown), .help = "Write Markdown"},
    {"export-json", 0, ARG_TEXT, FIELD(exports[EXPORT_JSON]), "FILE",
     .help = "Also write JSON here"},
    {"export-csv", 0, ARG_TEXT, FIELD(exports[EXPORT_CSV]), "FILE", .help = "Also write CSV here"},
    {"export-markdown", 0, ARG_TEXT, FIELD(exports[EXPORT_MARKDOWN]), "FILE",
     .help = "Also write a Markdown table here"},
    {"fail-if-slower", 0, ARG_TEXT, FIELD(tolerance), "PERCENT",
     .help = "Exit with status 3 if a command is slower by more than this"},
    {0},
};

static const struct flag hyperfine_flags[] = {
    {"min-runs", 0, ARG_NUMBER, FIELD(min_rounds), "N", "As --min-rounds", 1, BENCH_MAX_ROUNDS},
    {"max-runs", 0, ARG_NUMBER, FIELD(max_rounds), "N", "As --max-rounds", 1, BENCH_MAX_ROUNDS},
    {"command-name", 0, ARG_TEXTS, FIELD(names), "NAME", .help = "As --name"},
    {"input", 0, ARG_TEXTS, FIELD(inputs), "FILE", .help = "As --stdin"},
    {"no-shell", 'N', ARG_NONE, FIELD(no_shell), .help = "Use no shell, which is the default"},
    {0},
};

const struct command bench_command = {
    .name = "bench",
    .operands = "'COMMAND'...",
    .summary = "Measure commands, and say whether each is faster than the first",
    .details = "A round runs each command once, in balanced random order. A flag that takes a\n"
               "COMMAND, and --stdin and --stdout, may be given once, or once for each command.\n"
               "METRIC is wall-time, cpu-time, peak-memory, or higher:REGEX or lower:REGEX for a\n"
               "number that the command prints.\n",
    .groups = (const struct flag_group[]){{"Commands", command_flags, 0},
                                          {"Untimed steps", untimed_flags, 0},
                                          {"Variants", variant_flags, 0},
                                          {"Servers", server_flags, 0},
                                          {"Measuring", measuring_flags, 0},
                                          {"Results", result_flags, 0},
                                          {"hyperfine's spellings", hyperfine_flags, 0},
                                          {0}},
    .args_size = sizeof(struct bench_args),
    .defaults = &(const struct bench_args){.options = BENCH_OPTIONS_INIT},
    .run = run,
};
