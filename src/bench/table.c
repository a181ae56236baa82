/* SPDX-License-Identifier: MIT
 * Results for people: a table for each command and the verdicts, on a terminal or in Markdown. */
#include <math.h>
#include <stdio.h>

#include "base/escape.h"
#include "bench/bench.h"

#define BOLD "\033[1m"
#define GREEN "\033[32m"
#define RED "\033[31m"

struct page {
    const struct bench_results *results;
    struct output *out;
    bool color, markdown;
};

struct cell {
    char text[96];
};

/* Formats a value with three significant digits and a unit. */
static struct cell amount(double value, enum bench_unit unit)
{
    static const char *const suffixes[][5] = {
        [BENCH_SECONDS] = {" ns", " us", " ms", " s"},
        [BENCH_BYTES] = {" B", " kB", " MB", " GB", " TB"},
        [BENCH_COUNT] = {"", " k", " M", " G", " T"},
    };
    struct cell cell;
    if (unit == BENCH_COUNT && value > 0 && value < 1) {
        snprintf(cell.text, sizeof cell.text, "%.3g", value);
        return cell;
    }
    size_t step = 0;
    value *= unit == BENCH_SECONDS ? 1e9 : 1;
    for (; value >= 999.5 && step + 1 < COUNT_OF(suffixes[0]) && suffixes[unit][step + 1]; step++)
        value /= 1000;
    int decimals = value >= 99.95 || (!step && value == floor(value)) ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(cell.text, sizeof cell.text, "%.*f%s", decimals, value, suffixes[unit][step]);
    return cell;
}

static double percent(double ratio)
{
    return 100 * (ratio - 1);
}

static struct cell change_text(const struct bench_change *change)
{
    struct cell cell = {""};
    if (change->verdict == BENCH_UNDECIDED)
        snprintf(cell.text, sizeof cell.text, "%+.1f%%", percent(change->ratio));
    else if (change->verdict != BENCH_NO_RATIO)
        snprintf(cell.text, sizeof cell.text, "%+.1f%% (%+.1f%% … %+.1f%%)", percent(change->ratio),
                 percent(change->low), percent(change->high));
    return cell;
}

static const char *color_of(enum bench_verdict verdict)
{
    return verdict == BENCH_FASTER ? GREEN : verdict == BENCH_SLOWER ? RED : "";
}

static void write_styled(const struct page *p, const char *style, const char *text)
{
    if (!*style || (!p->color && !p->markdown))
        output_text(p->out, text);
    else
        output_format(p->out, "%s%s%s", p->markdown ? "**" : style, text,
                      p->markdown ? "**" : "\033[m");
}

/* CommonMark lets a backslash disarm any ASCII punctuation. */
static void write_name(const struct page *p, const char *name)
{
    while (p->markdown && *name) {
        size_t plain = strcspn(name, "\\`*_[]<>|&~#$@:!");
        escape_terminal(p->out, (whet_bytes){(const uint8_t *)name, plain});
        name += plain;
        if (*name)
            output_format(p->out, "\\%c", *name++);
    }
    escape_terminal(p->out, bytes_of(name));
}

static int name_width(const struct bench_results *results)
{
    size_t width = 0;
    for (size_t i = 0; i < results->metric_count; i++)
        if (!results->metrics[i].unavailable)
            width = MAX(width, strlen(results->metrics[i].name));
    return (int)width;
}

static void write_row(const struct page *p, const struct bench_result *command, size_t index)
{
    const struct bench_metric *metric = &p->results->metrics[index];
    const struct bench_summary *s = &command->summaries[index];
    output_text(p->out, p->markdown ? "| " : "  ");
    write_name(p, metric->name);
    if (!p->markdown)
        output_format(p->out, "%*s", name_width(p->results) - (int)strlen(metric->name), "");
    if (!s->count) {
        output_text(p->out, p->markdown ? " | not counted | | | |\n" : "  not counted\n");
        return;
    }
    struct cell mean = amount(s->mean, metric->unit), min = amount(s->min, metric->unit);
    struct cell max = amount(s->max, metric->unit), change = change_text(&command->changes[index]);
    struct cell deviation = s->count > 1 ? amount(s->deviation, metric->unit) : (struct cell){"?"};
    output_format(p->out,
                  p->markdown ? " | %s ± %s | %s … %s | %zu (%.0f%%) | "
                              : "  %7s ± %-7s  %7s … %-7s  %4zu (%2.0f%%)",
                  mean.text, deviation.text, min.text, max.text, s->outliers,
                  100 * (double)s->outliers / (double)s->count);
    output_text(p->out, *change.text && !p->markdown ? "  " : "");
    enum bench_verdict verdict = command->changes[index].verdict;
    if (index == p->results->judged)
        verdict = bench_speed(p->results, (size_t)(command - p->results->commands)).verdict;
    write_styled(p, color_of(verdict), change.text);
    output_text(p->out, p->markdown ? " |\n" : "\n");
}

static void write_command(const struct page *p, size_t index)
{
    const struct bench_result *command = &p->results->commands[index];
    struct cell title;
    snprintf(title.text, sizeof title.text, "Command %zu:", index + 1);
    write_styled(p, BOLD, title.text);
    output_text(p->out, " ");
    write_name(p, command->name);
    if (p->markdown)
        output_text(p->out, "\n\n| | mean ± σ | min … max | outliers | change |\n"
                            "| --- | --- | --- | --- | --- |\n");
    else
        output_format(p->out, "\n  %*s     mean ± σ            min … max        outliers%s\n",
                      name_width(p->results), "", index ? "  change" : "");
    for (size_t i = 0; i < p->results->metric_count; i++)
        if (!p->results->metrics[i].unavailable)
            write_row(p, command, i);
    output_text(p->out, "\n");
}

static const char *note_on(const struct bench_metric *metric)
{
    return metric->scaled ? "scaled up from the part of the time that it had a counter"
                          : metric->unavailable;
}

/* Metrics with the same note share a line. */
static void write_notes(const struct page *p)
{
    const struct bench_results *r = p->results;
    bool said[BENCH_MAX_METRICS] = {0};
    for (size_t first = 0; first < r->metric_count; first++) {
        const char *note = note_on(&r->metrics[first]);
        if (!note || said[first])
            continue;
        output_text(p->out, p->markdown ? "- " : "");
        for (size_t i = first; i < r->metric_count; i++) {
            const char *other = note_on(&r->metrics[i]);
            if (!other || strcmp(other, note) != 0)
                continue;
            said[i] = true;
            output_text(p->out, i > first ? ", " : "");
            write_name(p, r->metrics[i].name);
        }
        output_format(p->out, r->metrics[first].unavailable ? ": unavailable (%s)\n" : ": %s\n",
                      note);
    }
}

static void write_remarks(const struct page *p)
{
    const struct bench_results *r = p->results;
    const char *bullet = p->markdown ? "- " : "";
    bool has_server = false;
    for (size_t i = 0; i < r->command_count; i++) {
        has_server |= r->commands[i].has_server;
        if (r->commands[i].failures)
            output_format(p->out,
                          "%sCommand %zu failed in %zu of %zu runs, which count all the same.\n",
                          bullet, i + 1, r->commands[i].failures, r->rounds);
        if (r->commands[i].has_left_processes)
            output_format(
                p->out,
                "%sCommand %zu left processes running, which were neither timed nor ended.\n",
                bullet, i + 1);
    }
    if (has_server)
        output_format(p->out,
                      "%sWall time is the load's. CPU time, memory and events are the server's.\n",
                      bullet);
    if (r->judged != BENCH_WALL)
        output_format(p->out, "%sJudged by %s, where %s is better.\n", bullet,
                      r->judged < BENCH_FIRST_EVENT ? r->metrics[r->judged].name
                                                    : "the printed number",
                      r->higher_is_better ? "higher" : "lower");
}

static void write_ending(const struct page *p)
{
    static const char *const endings[] = {
        [BENCH_PRECISE] = "until the result was precise",
        [BENCH_OUT_OF_TIME] = "until the time was up",
        [BENCH_OUT_OF_ROUNDS] = "the most allowed",
        [BENCH_INTERRUPTED] = "until interrupted",
    };
    const struct bench_results *r = p->results;
    output_format(p->out, "%s%zu round%s in %s, %s.%s\n", p->markdown ? "- " : "", r->rounds,
                  r->rounds == 1 ? "" : "s", amount(r->seconds, BENCH_SECONDS).text,
                  endings[r->ending],
                  r->command_count > 1 ? " Intervals have 95% confidence." : "");
}

static void write_verdict(const struct page *p, size_t index)
{
    const struct bench_result *command = &p->results->commands[index];
    const struct bench_change *c = &command->changes[p->results->judged];
    struct bench_change speed = bench_speed(p->results, index);
    output_text(p->out, p->markdown ? "- Verdict on " : "");
    write_name(p, command->name);
    output_text(p->out, ": ");
    if (c->verdict == BENCH_SAME) {
        /* The percentage is a bound, so it is rounded up. */
        output_format(p->out, "no difference detected above %.1f%%\n",
                      ceil(10 * fmax(percent(c->high), -percent(c->low))) / 10);
    } else if (c->verdict == BENCH_NO_RATIO) {
        output_text(p->out, "no verdict, since a run measured zero\n");
    } else if (c->verdict != BENCH_UNDECIDED &&
               p->results->metrics[p->results->judged].unit != BENCH_SECONDS) {
        write_styled(p, color_of(speed.verdict),
                     speed.verdict == BENCH_FASTER ? "better" : "worse");
        output_format(p->out, ", %.3f× as high (%.3f … %.3f)\n", c->ratio, c->low, c->high);
    } else if (c->verdict == BENCH_FASTER || c->verdict == BENCH_SLOWER) {
        bool faster = c->verdict == BENCH_FASTER;
        write_styled(p, color_of(c->verdict), faster ? "faster" : "slower");
        output_format(p->out, ", %.3f× as %s (%.3f … %.3f)\n", faster ? 1 / c->ratio : c->ratio,
                      faster ? "fast" : "long", faster ? 1 / c->high : c->low,
                      faster ? 1 / c->low : c->high);
    } else {
        output_text(p->out, "too few rounds for a verdict\n");
    }
}

static void write_page(const struct page *p)
{
    for (size_t i = 0; i < p->results->command_count; i++)
        write_command(p, i);
    write_notes(p);
    write_remarks(p);
    write_ending(p);
    for (size_t i = 1; i < p->results->command_count; i++)
        write_verdict(p, i);
}

void bench_write_table(const struct bench_results *results, bool color, struct output *out)
{
    write_page(&(struct page){.results = results, .out = out, .color = color});
}

void bench_write_markdown(const struct bench_results *results, struct output *out)
{
    write_page(&(struct page){.results = results, .out = out, .markdown = true});
}

static void write_short_row(const struct page *p, size_t index)
{
    const struct bench_results *r = p->results;
    const struct bench_summary *s = &r->commands[index].summaries[r->judged];
    enum bench_unit unit = r->metrics[r->judged].unit;
    struct bench_change speed = bench_speed(r, index);
    output_text(p->out, "| ");
    write_name(p, r->commands[index].name);
    output_format(p->out, " | %s ± %s | %s | %s | ", amount(s->mean, unit).text,
                  s->count > 1 ? amount(s->deviation, unit).text : "?", amount(s->min, unit).text,
                  amount(s->max, unit).text);
    if (!isnan(speed.ratio))
        output_format(p->out, "%.3f×", speed.ratio);
    if (speed.verdict >= BENCH_SAME)
        output_format(p->out, " (%.3f … %.3f)", speed.low, speed.high);
    const char *verdict = bench_verdict_name(speed.verdict);
    output_format(p->out, " | %s |\n", verdict ? verdict : "");
}

void bench_export_markdown(const struct bench_results *results, struct output *out)
{
    struct page p = {.results = results, .out = out, .markdown = true};
    output_text(out, "| Command | Mean | Min | Max | Speed | Verdict |\n"
                     "| :--- | ---: | ---: | ---: | ---: | :--- |\n");
    for (size_t i = 0; i < results->command_count; i++)
        write_short_row(&p, i);
    output_text(out, "\n");
    write_remarks(&p);
    write_ending(&p);
}
