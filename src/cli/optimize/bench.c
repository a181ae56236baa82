/* SPDX-License-Identifier: MIT
 * whet bench: measures commands, and says whether each is faster than the first. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "bench/server.h"
#include "cli/commands.h"
#include "cli/console.h"

#define REDRAW_SECONDS 0.2

enum {
    EXIT_SLOWER = 3,
    BAR_WIDTH = 20,
};

struct bench_args {
    struct words names, prepares, inputs, outputs, events;
    struct bench_options options;
    uint64_t min_rounds; /* 0 if not given, since only then may --max-rounds be lower. */
    double precision_percent;
    const char *tolerance, *metric;
    struct server_commands server;
    bool shell, json, markdown;
};

/* Reads "5" or "5%". The result is negative for anything else. */
static double parse_percent(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    bool plain = end > text && end == text + strspn(text, "0123456789.");
    return plain && (!*end || strcmp(end, "%") == 0) ? value : -1;
}

static const char *misuse(const struct bench_args *args, size_t count)
{
    if (!count)
        return "name the commands to measure, each as one quoted word";
    if (args->json && args->markdown)
        return "give --json or --markdown, not both";
    if (args->min_rounds > args->options.max_rounds)
        return "--min-rounds is above --max-rounds";
    if (args->names.count && args->names.count != count)
        return "give --name once for each command";
    if (args->prepares.count > 1 && args->prepares.count != count)
        return "give --prepare once, or once for each command";
    if (args->inputs.count > 1 && args->inputs.count != count)
        return "give --stdin once, or once for each command";
    if (args->outputs.count > 1 && args->outputs.count != count)
        return "give --stdout once, or once for each command";
    if (args->tolerance && parse_percent(args->tolerance) < 0)
        return "--fail-if-slower takes a percentage, such as 5";
    if (args->tolerance && count < 2)
        return "--fail-if-slower needs two commands";
    return NULL;
}

/* An empty value counts as none, so that one command can go without what the others have. */
static char *value_for(struct words values, size_t command)
{
    char *value = values.count ? values.items[values.count > 1 ? command : 0] : NULL;
    return value && *value ? value : NULL;
}

static char **make_argv(const struct bench_args *args, char *command, struct arena *arena,
                        whet_error *refusal, whet_error *err)
{
    if (!args->shell)
        return words_split(command, arena, refusal, err);
    char *words[] = {"/bin/sh", "-c", command, NULL};
    char **argv = arena_new(arena, char *, COUNT_OF(words), err);
    return argv ? memcpy(argv, words, sizeof words) : NULL;
}

static struct bench_command *make_commands(const struct bench_args *args, struct words operands,
                                           struct arena *arena, whet_error *refusal,
                                           whet_error *err)
{
    struct bench_command *commands = arena_new(arena, struct bench_command, operands.count, err);
    for (size_t i = 0; commands && i < operands.count; i++) {
        char *name = value_for(args->names, i), *prepare = value_for(args->prepares, i);
        commands[i] = (struct bench_command){.name = name ? name : operands.items[i],
                                             .input = value_for(args->inputs, i),
                                             .output = value_for(args->outputs, i)};
        if (!(commands[i].argv = make_argv(args, operands.items[i], arena, refusal, err)) ||
            (prepare && !(commands[i].prepare = make_argv(args, prepare, arena, refusal, err))))
            return NULL;
    }
    return commands;
}

struct bar {
    double next_drawing;
    int width; /* Of the widest line so far. */
};

static void draw_bar(void *context, const struct bench_progress *progress)
{
    struct bar *bar = context;
    if (progress->seconds < bar->next_drawing)
        return;
    bar->next_drawing = progress->seconds + REDRAW_SECONDS;
    char filled[BAR_WIDTH + 1] = "", stage[32] = "warming up", line[96];
    memset(filled, '#', (size_t)(progress->fraction * (double)BAR_WIDTH));
    if (!progress->warming_up)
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
    options.progress = isatty(STDERR_FILENO) ? draw_bar : NULL;
    options.context = &bar;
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
    double limit = 1 + tolerance / 100;
    for (size_t i = 1; i < results->command_count; i++) {
        const char *name = results->commands[i].name;
        struct bench_change speed = bench_speed(results, i);
        const struct bench_change *change =
            &(struct bench_change){speed.verdict, 1 / speed.ratio, 1 / speed.high, 1 / speed.low};
        if (change->verdict < BENCH_SAME) {
            console_say("--fail-if-slower needs a verdict, and there were too few rounds for one");
            return EXIT_FAILURE;
        }
        if (change->verdict == BENCH_SLOWER && change->ratio > limit) {
            console_say("'%s' is %.1f%% slower, which is over %g%%", name,
                        100 * (change->ratio - 1), tolerance);
            status = EXIT_SLOWER;
        } else if (change->high > limit && tolerance > 0) {
            warning(&console_warnings, "'%.600s' passes, but may be up to %.1f%% slower", name,
                    100 * (change->high - 1));
        }
    }
    return status;
}

static int write_results(const struct bench_args *args, const struct bench_results *results)
{
    if (!results->rounds) {
        console_say("interrupted before a whole round was measured");
        return EXIT_FAILURE;
    }
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    if (args->json)
        bench_write_json(results, &out);
    else if (args->markdown)
        bench_write_markdown(results, &out);
    else
        bench_write_table(results, console_has_color(STDOUT_FILENO), &out);
    return console_finish(&out);
}

static int run(const void *context, struct words operands)
{
    const struct bench_args *args = context;
    const char *problem = misuse(args, operands.count);
    if (problem)
        return command_misused(&bench_command, "%s", problem);
    whet_error err, refusal = {0};
    CLEANUP(arena_free) struct arena arena = {0};
    struct words events;
    struct bench_command *commands = make_commands(args, operands, &arena, &refusal, &err);
    if (refusal.status != WHET_OK)
        return command_misused(&bench_command, "%s%s", refusal.message,
                               refusal.status == WHET_UNSUPPORTED ? "; add --shell, or quote it"
                                                                  : "");
    if (!commands || !command_split_commas(args->events, &events, &arena, &err))
        return console_fail(&err);
    struct bench_options options = args->options;
    options.events = events.count ? (const char *const *)events.items : NULL;
    if (args->metric && !bench_parse_criterion(args->metric, &options.criterion, &err))
        return command_misused(&bench_command, "%s", err.message);
    for (size_t i = 0; args->server.serve && i < operands.count; i++)
        commands[i].server = &args->server;
    if (args->precision_percent > 0)
        options.precision = args->precision_percent / 100;
    if (args->min_rounds)
        options.min_rounds = args->min_rounds;
    CLEANUP(bench_results_free) struct bench_results results = {0};
    if (!measure(commands, operands.count, options, &results))
        return EXIT_FAILURE;
    int status = write_results(args, &results);
    if (results.signal) /* Dying of the signal stops a shell's loop around us too. */
        raise(results.signal);
    return status || !args->tolerance ? status : judge(&results, parse_percent(args->tolerance));
}

#define FIELD(name) offsetof(struct bench_args, name)

static const struct flag command_flags[] = {
    {"shell", 0, ARG_NONE, FIELD(shell), .help = "Run the commands with /bin/sh -c"},
    {"prepare", 'p', ARG_TEXTS, FIELD(prepares), "COMMAND",
     .help = "Run this, untimed, before each run"},
    {"stdin", 0, ARG_TEXTS, FIELD(inputs), "FILE", .help = "Give each run this input"},
    {"stdout", 0, ARG_TEXTS, FIELD(outputs), "FILE", .help = "Keep the last run's output here"},
    {"name", 'n', ARG_TEXTS, FIELD(names), "NAME", .help = "Call the command this in the results"},
    {0},
};

static const struct flag measuring_flags[] = {
    {"metric", 0, ARG_TEXT, FIELD(metric), "METRIC", .help = "Judge by this instead of wall-time"},
    {"serve", 0, ARG_TEXT, FIELD(server.serve), "COMMAND",
     .help = "Start this server for each run"},
    {"ready", 0, ARG_TEXT, FIELD(server.ready), "COMMAND", .help = "Wait until this succeeds"},
    {"time", 't', ARG_DECIMAL, FIELD(options.seconds), "SECONDS",
     "Stop after this long (default: 20)", 0, 1000000},
    {"precision", 0, ARG_DECIMAL, FIELD(precision_percent), "PERCENT",
     "Stop once each change is known this closely (default: 1)", 0, 100},
    {"min-rounds", 0, ARG_NUMBER, FIELD(min_rounds), "N",
     "Run at least N rounds, even past the time (default: 10)", 1, BENCH_MAX_ROUNDS},
    {"max-rounds", 0, ARG_NUMBER, FIELD(options.max_rounds), "N", "Run at most N rounds", 1,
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
    {"fail-if-slower", 0, ARG_TEXT, FIELD(tolerance), "PERCENT",
     .help = "Exit with status 3 if a command is slower by more than this"},
    {0},
};

const struct command bench_command = {
    .name = "bench",
    .operands = "'COMMAND'...",
    .summary = "Measure commands, and say whether each is faster than the first",
    .details = "A round runs each command once, in balanced random order. --prepare, --stdin and\n"
               "--stdout may be given once for all the commands, or once for each.\n",
    .groups = (const struct flag_group[]){{"Commands", command_flags, 0},
                                          {"Measuring", measuring_flags, 0},
                                          {"Results", result_flags, 0},
                                          {0}},
    .args_size = sizeof(struct bench_args),
    .defaults = &(const struct bench_args){.options = BENCH_OPTIONS_INIT},
    .run = run,
};
