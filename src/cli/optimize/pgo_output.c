/* SPDX-License-Identifier: MIT
 * What whet pgo prints at its end: the recipes, the measurement and the verdict, or a failure. */
#include <math.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "cli/console.h"
#include "cli/optimize/pgo.h"

#define PRECISE_WIDTH 1.02 /* Of an interval that is within 1% each way. */

enum {
    LOG_LINES = 15,
    EXIT_NO_GAIN = 3,
};

static const char *const outcomes[] = {[PGO_WON] = "won",
                                       [PGO_LED] = "led",
                                       [PGO_LOST] = "lost",
                                       [PGO_FAILED] = "failed",
                                       [PGO_SKIPPED] = "skipped"};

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
static size_t find_subject(const struct pgo_result *result)
{
    size_t subject = result->best ? result->best : 1;
    for (size_t i = 2; !result->best && i < result->program_count; i++)
        if (bench_speed(&result->bench, i).ratio > bench_speed(&result->bench, subject).ratio)
            subject = i;
    return subject;
}

static void write_verdict(const struct pgo_result *result, struct output *out)
{
    const struct bench_results *bench = &result->bench;
    size_t subject = find_subject(result);
    struct bench_change speed = bench_speed(bench, subject);
    bool is_time = bench->metrics[bench->judged].unit == BENCH_SECONDS;
    const char *fast = is_time ? "fast" : "good";
    bool is_noisy =
        !result->has_same_code && (speed.verdict < BENCH_SAME ||
                                   (speed.verdict == BENCH_SAME && bench->ending != BENCH_PRECISE &&
                                    speed.high > PRECISE_WIDTH * speed.low));
    output_text(out, result->best ? "Gain: " : "No gain: ");
    output_text(out, is_noisy ? "the measurement was too noisy to decide; " : "");
    escape_terminal(out, bytes_of(result->programs[subject]));
    if (result->best)
        output_format(out, " is %.3f times as %s as the baseline (%.3f to %.3f).\n", speed.ratio,
                      fast, speed.low, speed.high);
    else if (result->has_same_code)
        output_text(out, " has the same code as the baseline.\n");
    else if (speed.verdict == BENCH_SLOWER)
        output_format(out, " is %.1f%% %s.\n", 100 * (1 / speed.ratio - 1),
                      is_time ? "slower" : "worse");
    else if (speed.verdict != BENCH_SAME)
        output_text(out, " ran too few times.\n");
    else if (is_noisy)
        output_format(out, " is %.3f to %.3f times as %s. Raise --measure-seconds.\n", speed.low,
                      speed.high, fast);
    else
        output_format(out, " was not shown to be %s; any gain is under %.1f%%.\n",
                      is_time ? "faster" : "better", 100 * (speed.high - 1));
}

static void write_trials(const struct pgo_result *result, struct output *out)
{
    int width = 0;
    for (size_t i = 0; i < result->trial_count; i++)
        width = MAX(width, (int)strlen(result->trials[i].name));
    output_format(out, "%-*s  Speed     Took  Outcome\n", width, "Recipe");
    for (size_t i = 0; i < result->trial_count; i++) {
        const struct pgo_trial *trial = &result->trials[i];
        output_format(out, "%-*s  ", width, trial->name);
        output_format(out, trial->speed > 0 ? "%5.3f  " : "       ", trial->speed);
        output_format(out, trial->outcome != PGO_SKIPPED ? "%5.0f s  " : "         ",
                      trial->seconds);
        output_format(out, "%s%s", outcomes[trial->outcome], trial->reason ? ": " : "");
        escape_terminal(out, bytes_of(trial->reason ? trial->reason : ""));
        output_text(out, "\n");
    }
    output_text(out, "Each recipe ran a short race with the best before it. The winner was "
                     "measured afresh:\n\n");
}

static void write_json(const struct pgo_result *result, struct output *out)
{
    struct json j = bench_open_json(&result->bench, out);
    json_break(&j, 1);
    json_boolean(&j, "gain", result->best);
    json_string(&j, "best", bytes_of(result->programs[result->best]));
    json_string(&j, "recipe", bytes_of(result->recipe));
    json_break(&j, 1);
    json_open(&j, "recipes", '[');
    for (size_t i = 0; i < result->trial_count; i++) {
        const struct pgo_trial *trial = &result->trials[i];
        json_break(&j, 2);
        json_open(&j, NULL, '{');
        json_string(&j, "name", bytes_of(trial->name));
        json_string(&j, "outcome", bytes_of(outcomes[trial->outcome]));
        bench_json_number(&j, "speed", trial->speed > 0 ? trial->speed : NAN);
        bench_json_number(&j, "seconds", trial->seconds);
        if (trial->reason)
            json_string(&j, "reason", bytes_of(trial->reason));
        else
            json_null(&j, "reason");
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_close(&j, '}');
}

static void write_fit(const struct pgo_fit *fit, struct output *out)
{
    if (fit->test == PGO_FIT_UNKNOWN) {
        output_text(out, "How much of the profile still matches cannot be told of this build.\n");
        return;
    }
    /* Rounded down, so that 100% means all. */
    output_format(out, "%.1f%% of the profile still matches%s.\n",
                  fit->stale_count ? floor(1000 * fit->share) / 10 : 100,
                  fit->test == PGO_FIT_BY_NAMES ? ", by the names of its functions" : "");
    if (fit->stale_count)
        output_text(out, "These functions have changed or are gone:\n");
    for (size_t i = 0; i < MIN(fit->stale_count, (size_t)PGO_MAX_STALE); i++) {
        output_format(out, "%6.1f%%  ", 100 * fit->stale[i].share);
        escape_terminal(out, bytes_of(fit->stale[i].name));
        output_text(out, "\n");
    }
    if (fit->stale_count > PGO_MAX_STALE)
        output_format(out, "and %zu more\n", fit->stale_count - PGO_MAX_STALE);
}

static void write_fit_as_json(const struct pgo_fit *fit, struct output *out)
{
    struct json j = {.out = out, .style = {.objects = JSON_SPACED, .arrays = JSON_SPACED}};
    bool is_known = fit->test != PGO_FIT_UNKNOWN;
    json_open(&j, NULL, '{');
    bench_json_number(&j, "matching", !is_known ? NAN : fit->stale_count ? fit->share : 1);
    if (is_known)
        json_string(&j, "test", bytes_of(fit->test == PGO_FIT_BY_NAMES ? "names" : "branches"));
    else
        json_null(&j, "test");
    json_number(&j, "stale_count", fit->stale_count);
    json_open(&j, "stale", '[');
    for (size_t i = 0; i < MIN(fit->stale_count, (size_t)PGO_MAX_STALE); i++) {
        json_open(&j, NULL, '{');
        json_string(&j, "name", bytes_of(fit->stale[i].name));
        bench_json_number(&j, "share", fit->stale[i].share);
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_close(&j, '}');
}

static void write_results(const struct pgo_args *args, const struct pgo_result *result,
                          struct output *out)
{
    if (!args->quiet)
        console_say("%s/ has the programs, %s and the flags; %s is now %s%s", args->options.output,
                    result->profile, result->binary, result->programs[result->best],
                    result->best ? ", until your next build" : "");
    if (!result->bench.rounds) {
        warning(&console_warnings, "nothing was measured; give --measure to see what was gained");
        output_text(out,
                    args->json ? "" : "No gain: none was shown, since nothing was measured.\n");
    } else if (args->json) {
        write_json(result, out);
    } else {
        if (result->has_raced)
            write_trials(result, out);
        bench_write_table(&result->bench, console_has_color(STDOUT_FILENO), out);
        output_text(out, "\n");
        write_verdict(result, out);
    }
}

/* The verdict comes last, also where both streams go to one place. */
int pgo_conclude(const void *context, const struct pgo_result *result, const whet_error *failure)
{
    const struct pgo_args *args = context;
    if (failure)
        return explain_failure(result, failure);
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    if (args->options.saved && !args->quiet)
        console_say("%s is built by the saved recipe, until your next build",
                    result->binary ? result->binary : "the program");
    if (args->options.saved)
        (args->json ? write_fit_as_json : write_fit)(&result->fit, &out);
    else
        write_results(args, result, &out);
    int status = console_finish(&out);
    return status || result->best || !args->fails_without_gain ? status : EXIT_NO_GAIN;
}
