/* SPDX-License-Identifier: MIT
 * Whole experiments, early stopping included, on seeded simulations of noisy machines. Each rate is
 * printed, for docs/bench.md. */
#include <math.h>

#include "bench/rounds.h"
#include "support/support.h"

enum {
    MAX_COMMANDS = 5,
    LOGGED_RUNS = 400,
};

/* Each effect is on the logarithm of a run's time. */
struct machine {
    const char *name;
    double jitter;   /* Normal. */
    double skew;     /* Exponential. */
    double outliers; /* The share of runs that take 2 to 10 times as long. */
    double wander;   /* Each run's step in a level that is remembered for about 10 runs. */
    double heat;     /* Added with each run. */
    double load;     /* Added from halfway through the budget. */
    double lead;     /* Added to the first run of a round. */
    double layout;   /* Added when the stack starts in an unlucky quarter of a page. */
};

static const struct machine quiet = {"quiet", .jitter = 0.01};
static const struct machine noisy = {"noisy", .jitter = 0.03, .skew = 0.05, .outliers = 0.03,
                                     .wander = 0.05};
static const struct machine *const machines[] = {
    &quiet,
    &(struct machine){"drifting", .jitter = 0.005, .wander = 0.02, .heat = 0.002},
    &(struct machine){"skewed", .skew = 0.1},
    &(struct machine){"with outliers", .jitter = 0.02, .outliers = 0.1},
    &(struct machine){"with a load from halfway", .jitter = 0.02, .load = 0.7},
    &noisy,
};

struct experiment {
    const struct machine *machine;
    size_t count;
    double times[MAX_COMMANDS]; /* Without noise. */
    size_t path_sizes[MAX_COMMANDS];
    struct bench_options options;
    size_t interrupt_at, fail_at; /* A run, counted from 1. */
};

struct simulation {
    const struct experiment *experiment;
    uint64_t random;
    double clock, level;
    size_t runs, order[LOGGED_RUNS];
};

static double uniform(uint64_t *seed)
{
    return ((double)(random_next(seed) >> 12) + 0.5) * 0x1p-52;
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

static enum run_outcome simulate_run(void *context, size_t command, size_t padding, double *values,
                                     whet_error *err)
{
    (void)err;
    struct simulation *s = context;
    const struct experiment *e = s->experiment;
    const struct machine *m = e->machine;
    s->level = 0.9 * s->level + m->wander * normal(&s->random);
    double noise = s->level + m->heat * (double)s->runs + m->jitter * normal(&s->random);
    noise -= m->skew * log(uniform(&s->random));
    if (uniform(&s->random) < m->outliers)
        noise += log(2 + 8 * uniform(&s->random));
    noise += s->clock > e->options.seconds / 2 ? m->load : 0;
    noise += s->runs % e->count == 0 ? m->lead : 0;
    noise += (e->path_sizes[command] + padding) % 4096 < 1024 ? m->layout : 0;
    s->clock += values[BENCH_WALL] = e->times[command] * exp(noise);
    if (s->runs < LOGGED_RUNS)
        s->order[s->runs] = command;
    s->runs++;
    return s->runs == e->fail_at        ? RUN_FAILED
           : s->runs == e->interrupt_at ? RUN_INTERRUPTED
                                        : RUN_DONE;
}

static double simulated_seconds(void *context)
{
    return ((struct simulation *)context)->clock;
}

struct trial {
    bool ok;
    struct simulation simulation;
    struct bench_results results; /* Without its values and commands. */
    struct bench_change changes[MAX_COMMANDS];
};

static struct trial run_trial(const struct experiment *e, uint64_t seed)
{
    struct bench_result commands[MAX_COMMANDS] = {0};
    struct trial t = {
        .simulation = {e, .random = random_next(&seed)},
        .results = {.commands = commands, .command_count = e->count, .metric_count = 1},
    };
    struct runner runner = {simulate_run, simulated_seconds, .context = &t.simulation};
    struct bench_options options = e->options;
    options.seed = random_next(&seed);
    whet_error err;
    t.ok = rounds_measure(&runner, &options, &t.results, &err);
    for (size_t i = 0; i < e->count; i++)
        t.changes[i] = commands[i].changes[BENCH_WALL];
    bench_results_free(&t.results);
    t.results.commands = NULL;
    return t;
}

/* Commands of 0.1 s with the default options, so up to 100 rounds of two. The last command's time
 * is multiplied by `ratio`. */
static struct experiment plan(const struct machine *machine, size_t count, double ratio)
{
    struct experiment e = {machine, count, .options = BENCH_OPTIONS_INIT};
    for (size_t i = 0; i < count; i++)
        e.times[i] = i + 1 < count ? 0.1 : 0.1 * ratio;
    return e;
}

/* Shares of the trials. */
struct rates {
    double missed;         /* Some command's interval left out its true ratio. */
    double faster, slower; /* The verdict on the last command. */
    double early;
};

static struct rates repeat(const struct experiment *e, unsigned trials)
{
    struct rates r = {0};
    double rounds = 0;
    for (uint64_t seed = 0; seed < trials; seed++) {
        struct trial t = run_trial(e, seed);
        CHECK(t.ok);
        bool missed = false;
        for (size_t i = 1; i < e->count; i++) {
            double truth = e->times[i] / e->times[0];
            CHECK(t.changes[i].verdict >= BENCH_SAME);
            missed |= truth < t.changes[i].low || truth > t.changes[i].high;
        }
        r.missed += missed / (double)trials;
        r.faster += (t.changes[e->count - 1].verdict == BENCH_FASTER) / (double)trials;
        r.slower += (t.changes[e->count - 1].verdict == BENCH_SLOWER) / (double)trials;
        r.early += (t.results.ending == BENCH_PRECISE) / (double)trials;
        rounds += (double)t.results.rounds / trials;
    }
    print_message("%s, %zu commands, %+.0f%%: missed %.1f%%, faster %.1f%%, slower %.1f%%, "
                  "early %.0f%%, %.0f rounds\n",
                  e->machine->name, e->count, 100 * (e->times[e->count - 1] / e->times[0] - 1),
                  100 * r.missed, 100 * r.faster, 100 * r.slower, 100 * r.early, rounds);
    return r;
}

TEST(identical_commands_differ_in_at_most_five_percent_of_trials)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        struct experiment e = plan(machines[i], 2, 1);
        struct rates r = repeat(&e, 2000);
        CHECK(r.missed <= 0.05 && r.faster + r.slower <= 0.05);
    }
}

/* A narrow interval by chance is the one that is most likely to be wrong. */
TEST(stopping_early_at_any_precision_keeps_the_risk)
{
    static const double precisions[] = {0.04, 0.05, 0.1, 1};
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        struct experiment e = plan(&noisy, 2, 1);
        e.options.precision = precisions[i];
        struct rates r = repeat(&e, 1000);
        CHECK(r.missed <= 0.05 && r.early > 0.1);
    }
}

TEST(the_fewest_rounds_keep_the_risk)
{
    for (size_t rounds = 6; rounds <= 10; rounds += 2) {
        struct experiment e = plan(&noisy, 2, 1);
        e.options.max_rounds = rounds;
        CHECK(repeat(&e, 2000).missed <= 0.05);
    }
}

TEST(several_commands_share_the_risk)
{
    for (size_t count = 3; count <= MAX_COMMANDS; count += 2) {
        struct experiment e = plan(&noisy, count, 1);
        CHECK(repeat(&e, 1500).missed <= 0.05);
    }
    struct experiment e = plan(&noisy, 4, 0.9);
    struct rates r = repeat(&e, 500);
    CHECK(r.missed <= 0.05 && r.faster >= 0.95);
}

TEST(real_changes_are_found_whichever_command_is_first)
{
    static const struct {
        double ratio, power;
    } cases[] = {{1.05, 0.85}, {1.1, 0.99}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct experiment there = plan(&noisy, 2, cases[i].ratio), back = there;
        back.times[0] = there.times[1];
        back.times[1] = there.times[0];
        struct rates slow = repeat(&there, 1000), fast = repeat(&back, 1000);
        CHECK(slow.slower >= cases[i].power && slow.faster == 0 && slow.missed <= 0.05);
        CHECK(fast.faster >= cases[i].power && fast.slower == 0 && fast.missed <= 0.05);
    }
}

TEST(a_quiet_machine_or_a_great_change_ends_early)
{
    struct experiment small = plan(&quiet, 2, 0.98), great = plan(&noisy, 2, 0.1);
    struct rates r = repeat(&small, 500);
    CHECK(r.early >= 0.99 && r.faster >= 0.99 && r.missed <= 0.05);
    r = repeat(&great, 500);
    CHECK(r.early >= 0.99 && r.faster >= 0.99 && r.missed <= 0.05);
}

TEST(going_first_is_charged_to_neither_command)
{
    struct experiment e = plan(&(struct machine){"cold start", .jitter = 0.01, .lead = 0.2}, 2, 1);
    CHECK(repeat(&e, 500).missed <= 0.05);
}

/* Without padding, the first would always be unlucky and the second never. */
TEST(copies_with_paths_of_different_lengths_are_the_same)
{
    struct experiment e = plan(&(struct machine){"layout", .jitter = 0.005, .layout = 0.1}, 2, 1);
    e.path_sizes[0] = 1000;
    e.path_sizes[1] = 1100;
    CHECK(repeat(&e, 1000).missed <= 0.05);
}

TEST(the_order_is_balanced_and_random)
{
    for (size_t count = 2; count <= MAX_COMMANDS; count++) {
        struct experiment e = plan(&noisy, count, 1);
        size_t rounds = e.options.max_rounds = e.options.min_rounds = 16 * count;
        e.options.warmup = 0;
        struct trial t = run_trial(&e, 1), other = run_trial(&e, 2);
        size_t places[MAX_COMMANDS][MAX_COMMANDS] = {0}, before[MAX_COMMANDS][MAX_COMMANDS] = {0};
        for (size_t run = 0; run < rounds * count; run++) {
            places[t.simulation.order[run]][run % count]++;
            for (size_t earlier = run - run % count; earlier < run; earlier++)
                before[t.simulation.order[earlier]][t.simulation.order[run]]++;
        }
        for (size_t a = 0; a < count; a++) {
            for (size_t b = 0; b < count; b++) {
                assert_int_equal(places[a][b], rounds / count);
                assert_int_equal(before[a][b], a == b ? 0 : rounds / 2);
            }
        }
        assert_memory_not_equal(t.simulation.order, other.simulation.order,
                                sizeof t.simulation.order);
    }
}

TEST(each_limit_ends_it)
{
    const struct machine exact = {.name = "exact"};
    struct experiment e = plan(&exact, 2, 1);
    struct trial t = run_trial(&e, 1);
    CHECK(t.results.ending == BENCH_PRECISE && t.results.rounds == 12 && t.simulation.runs == 26);
    e.options.min_rounds = 30;
    assert_int_equal(run_trial(&e, 1).results.rounds, 30);
    e.options.max_rounds = 5;
    t = run_trial(&e, 1);
    CHECK(t.results.ending == BENCH_OUT_OF_ROUNDS && t.results.rounds == 5);
    assert_int_equal(t.changes[1].verdict, BENCH_UNDECIDED);

    e = plan(&exact, 2, 1);
    e.options.seconds = 2.3;
    t = run_trial(&e, 1);
    CHECK(t.results.ending == BENCH_OUT_OF_TIME && t.results.rounds == 11);
    e.options.seconds = 0.01;
    assert_int_equal(run_trial(&e, 1).results.rounds, 10);

    e = plan(&exact, 1, 1);
    assert_int_equal(run_trial(&e, 1).results.ending, BENCH_PRECISE);
    e.machine = &noisy;
    assert_int_equal(run_trial(&e, 1).results.ending, BENCH_OUT_OF_TIME);
}

TEST(an_interruption_keeps_the_whole_rounds_and_a_failure_stops_at_once)
{
    struct experiment e = plan(&quiet, 2, 2);
    e.interrupt_at = 2 + 2 * 7 + 2;
    struct trial t = run_trial(&e, 1);
    CHECK(t.ok && t.results.ending == BENCH_INTERRUPTED && t.results.rounds == 7);
    assert_int_equal(t.changes[1].verdict, BENCH_SLOWER);
    e.fail_at = 5;
    t = run_trial(&e, 1);
    CHECK(!t.ok && t.simulation.runs == 5);
}

static void check_progress(void *context, const struct bench_progress *progress)
{
    struct bench_progress *last = context;
    CHECK(progress->fraction >= last->fraction && progress->fraction <= 1);
    assert_int_equal(progress->warming_up, progress->seconds == 0);
    *last = *progress;
}

TEST(progress_only_grows)
{
    struct bench_progress last = {0};
    struct experiment e = plan(&noisy, 2, 1);
    e.options.progress = check_progress;
    e.options.context = &last;
    size_t rounds = run_trial(&e, 1).results.rounds;
    CHECK(rounds == last.rounds + 1 && last.fraction > 0.9);
}
