/* SPDX-License-Identifier: MIT
 * Runs rounds in balanced random order until the intervals are tight or a limit is reached. */
#include "bench/rounds.h"

#include <math.h>

#include "bench/statistics.h"

/* An interval is also tight enough if its margin is under this fraction of the change: a command
 * that is twice as slow need not be known to ±1%. */
#define TIGHT_PART_OF_CHANGE 0.05

/* A block of rounds holds every rotation of one random order, forwards and backwards. So each
 * command takes each place equally often, and is before any other as often as after it. */
struct schedule {
    unsigned short random[3];
    size_t count, left;
    size_t order[BENCH_MAX_COMMANDS], rows[2 * BENCH_MAX_COMMANDS];
};

static size_t draw(struct schedule *s, size_t bound)
{
    return (size_t)(erand48(s->random) * (double)bound);
}

static void shuffle(struct schedule *s, size_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = draw(s, i + 1);
        items[i] = items[other];
        items[other] = i;
    }
}

static enum run_outcome run_round(struct runner *runner, struct schedule *s, size_t metric_count,
                                  double *values, whet_error *err)
{
    if (!s->left) {
        s->left = 2 * s->count;
        shuffle(s, s->order, s->count);
        shuffle(s, s->rows, s->left);
    }
    size_t row = s->rows[--s->left];
    /* One padding serves the whole round, so that its effect cancels in the round's ratios. */
    size_t padding = draw(s, ROUNDS_PADDING_LIMIT);
    enum run_outcome outcome = RUN_DONE;
    for (size_t i = 0; outcome == RUN_DONE && i < s->count; i++) {
        size_t place = row < s->count ? i : s->count - 1 - i;
        size_t command = s->order[(row + place) % s->count];
        outcome =
            runner->run(runner->context, command, padding, values + command * metric_count, err);
    }
    return outcome;
}

static struct series series_of(const struct bench_results *r, size_t command, size_t metric)
{
    return (struct series){.values = r->values.data + command * r->metric_count + metric,
                           .count = r->rounds,
                           .stride = r->command_count * r->metric_count};
}

/* The commands' comparisons with the first share the risk of a wrong interval equally. */
static bool compare(const struct bench_results *r, size_t command, size_t metric, double risk,
                    struct bench_change *out, whet_error *err)
{
    return statistics_compare(series_of(r, 0, metric), series_of(r, command, metric),
                              risk / (double)(r->command_count - 1), out, err);
}

static double margin_of(const struct bench_change *change)
{
    return change->verdict >= BENCH_SAME ? (log(change->high) - log(change->low)) / 2 : INFINITY;
}

static bool check_precision(const struct bench_results *r, double precision, double risk,
                            bool *tight, whet_error *err)
{
    struct bench_change change;
    if (r->command_count == 1) { /* With nothing to compare, the value itself must be precise. */
        struct series second = {.values = &(double){1}, .count = r->rounds, .stride = 0};
        if (!statistics_compare(second, series_of(r, 0, r->judged), risk, &change, err))
            return false;
        *tight = margin_of(&change) <= precision;
        return true;
    }
    *tight = true;
    for (size_t i = 1; *tight && i < r->command_count; i++) {
        if (!compare(r, i, r->judged, risk, &change, err))
            return false;
        *tight =
            change.verdict >= BENCH_SAME &&
            margin_of(&change) <= fmax(precision, TIGHT_PART_OF_CHANGE * fabs(log(change.ratio)));
    }
    return true;
}

static bool conclude(struct bench_results *r, double risk, whet_error *err)
{
    for (size_t i = 0; r->rounds && i < r->command_count; i++) {
        struct bench_result *command = &r->commands[i];
        for (size_t metric = 0; metric < r->metric_count; metric++)
            if (!statistics_summarize(series_of(r, i, metric), &command->summaries[metric], err) ||
                (i && !compare(r, i, metric, risk, &command->changes[metric], err)))
                return false;
    }
    return true;
}

uint64_t bench_rounds_for_verdict(size_t command_count)
{
    /* At best all pairs have one sign, which has a chance of 2 in 2^rounds. */
    double comparisons = (double)(MAX(command_count, 2) - 1);
    return (uint64_t)ceil(log2(2 * comparisons / STATISTICS_LAST_RISK));
}

void rounds_report(struct runner *runner, const struct bench_options *options)
{
    if (!options->progress)
        return;
    struct bench_progress *p = &runner->progress;
    p->seconds = runner->seconds(runner->context);
    double rounds = (double)p->rounds;
    p->fraction = fmin(p->seconds / options->seconds, rounds / (double)options->min_rounds);
    p->fraction = fmin(1, fmax(p->fraction, rounds / (double)options->max_rounds));
    options->progress(options->context, p);
}

bool rounds_measure(struct runner *runner, const struct bench_options *options,
                    struct bench_results *r, whet_error *err)
{
    uint64_t seed = options->seed * 0x9e3779b97f4a7c15; /* Spreads seeds that are close. */
    struct schedule schedule = {
        .random = {(uint16_t)(seed >> 16), (uint16_t)(seed >> 32), (uint16_t)(seed >> 48)},
        .count = r->command_count,
    };
    size_t round_size = r->command_count * r->metric_count, warmup = options->warmup;
    size_t looks = 0, next_look = MAX(options->min_rounds, statistics_next_look(0));
    double risk = STATISTICS_LAST_RISK;
    for (;;) {
        if (!vec_reserve(&r->values, round_size, err))
            return false;
        runner->progress = (struct bench_progress){.warming_up = warmup > 0, .rounds = r->rounds};
        rounds_report(runner, options);
        enum run_outcome outcome =
            run_round(runner, &schedule, r->metric_count, r->values.data + r->values.count, err);
        if (outcome == RUN_FAILED)
            return false;
        r->seconds = runner->seconds(runner->context);
        if (outcome == RUN_INTERRUPTED) {
            r->ending = BENCH_INTERRUPTED;
            break;
        }
        if (warmup) {
            warmup--;
            schedule.left = 0; /* The counted rounds start with a whole block. */
            continue;
        }
        r->values.count += round_size;
        if (++r->rounds >= options->max_rounds) {
            r->ending = BENCH_OUT_OF_ROUNDS;
            break;
        }
        if (r->rounds >= options->min_rounds && r->seconds >= options->seconds) {
            r->ending = BENCH_OUT_OF_TIME;
            break;
        }
        if (r->rounds < next_look)
            continue;
        bool tight;
        if (!check_precision(r, options->precision, statistics_early_risk(looks), &tight, err))
            return false;
        if (tight) {
            r->ending = BENCH_PRECISE;
            risk = statistics_early_risk(looks);
            break;
        }
        looks++;
        next_look = statistics_next_look(next_look);
    }
    return conclude(r, risk, err);
}
