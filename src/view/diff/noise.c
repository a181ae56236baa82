/* SPDX-License-Identifier: MIT
 * If samples weigh `step`, a stack's weight varies between runs by `step` times that weight. So the
 * square of an unchanged stack's difference, over its weight, estimates the sum of the two sides'
 * steps. Medians keep the stacks that really changed out of the estimate. */
#include "view/diff/noise.h"

#include <math.h>

enum {
    SHORTEST_PERIOD = 10000,        /* Of the kernel's clocks, in nanoseconds. */
    SHORTEST_ROUND_PERIOD = 250000, /* perf's default. */
    FEWEST_STACKS = 4,              /* To estimate from. */
    ENOUGH_STACKS = 12,             /* For an estimate to outweigh what is assumed below. */
    RATIO_STACKS = 15,              /* The fewest that the ratio of the runs is taken from. */
    FEWEST_AGREEING = 6,            /* Fewer stacks could keep their proportions by chance. */
};

#define FEW_SAMPLES 3.0        /* The median stack of a file of counts often has no more. */
#define ASSUMED_SAMPLES 100.0  /* Of a profile with too few stacks to show how many it has. */
#define USUAL_MOST_SAMPLES 1e5 /* A larger total is more often of some other unit. */
#define LARGEST_TICK 10.0      /* Of small whole weights: milliseconds, sampled at 100 Hz. */
#define CERTAIN_FACTOR 6.0     /* Well below ten, since a tenfold change has noise too. */
#define MOST_TIED_SAMPLES 20.0 /* With more, few stacks have equally many on both sides. */
#define OUTLIER 16.0           /* Four standard errors, squared. */
#define MEDIAN_OF_SQUARED_NORMAL 0.455

/* A stack on both sides. The second weight is scaled to the first's run. */
struct pair {
    double weights[2];
};

struct estimator {
    struct pair *pairs; /* Heaviest first. */
    double *scratch;
    size_t count;
    double ratio; /* Of the second side's weights to the first's, where nothing changed. */
    /* Nearly all stacks are on both sides, which they would not be with a sample or two each. */
    bool is_well_sampled;
};

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* The lower one, of an even count. It leaves the numbers sorted. */
static double median(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return count ? numbers[(count - 1) / 2] : 0;
}

static uint64_t own_weight(const struct tree *tree, size_t node)
{
    return weight_magnitude(tree->form, tree->nodes.data[node].self.weight);
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    for (uint64_t rest; b; a = b, b = rest)
        rest = a % b;
    return a;
}

/* A few round counts have a common divisor too, and sizes have that of a page. */
static bool looks_like_period(uint64_t divisor)
{
    bool is_round = divisor % 1000 == 0, is_power_of_two = (divisor & (divisor - 1)) == 0;
    return divisor >= (is_round ? SHORTEST_ROUND_PERIOD : SHORTEST_PERIOD) && !is_power_of_two;
}

/* What one side shows alone. */
struct side {
    bool is_settled; /* Its steps need no estimate. */
    bool may_be_counts;
    double total, median;
};

static struct side examine_counted(struct noise *noise, const struct tree *tree)
{
    double total = 0, samples = 0, variance = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        double weight = (double)own_weight(tree, i);
        double count = (double)tree->nodes.data[i].self.samples;
        total += weight;
        samples += count;
        variance += count > 0 ? weight * weight / count : 0;
    }
    noise->least_step = total > 0 && samples > 0 ? 0 : 1;
    noise->overall_step = total > 0 ? variance / total : 0;
    /* Samples that differ much between stacks, as waits do, differ within a stack too. */
    return (struct side){.is_settled = noise->overall_step * samples <= 2 * total, .total = total};
}

static struct side examine_uncounted(struct noise *noise, const struct tree *tree, double *scratch)
{
    struct side side = {0};
    uint64_t divisor = 0;
    size_t count = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint64_t weight = own_weight(tree, i);
        if (!weight)
            continue;
        divisor = divisor == 1 ? 1 : greatest_common_divisor(divisor, weight);
        side.total += scratch[count++] = (double)weight;
    }
    side.median = median(scratch, count);
    bool is_period = count > 1 && looks_like_period(divisor);
    bool is_step = is_period || side.total >= (double)divisor * ASSUMED_SAMPLES;
    noise->least_step = noise->overall_step = is_step && divisor ? (double)divisor : 1;
    bool is_whole =
        tree->form.decimals == 0 || noise->least_step >= (double)weight_of_one(tree->form.decimals);
    side.may_be_counts = is_whole && side.total < USUAL_MOST_SAMPLES;
    bool has_single_samples =
        side.may_be_counts && count >= ENOUGH_STACKS && scratch[count / 10] <= noise->least_step;
    side.is_settled = is_period || has_single_samples ||
                      (is_whole && side.median <= FEW_SAMPLES * noise->least_step);
    return side;
}

static double mean_weight(const struct pair *pair)
{
    return (pair->weights[0] + pair->weights[1]) / 2;
}

static bool is_on_both_sides(const struct pair *pair)
{
    return pair->weights[0] > 0 && pair->weights[1] > 0;
}

static int heaviest_first(const void *a, const void *b)
{
    return COMPARE(mean_weight(b), mean_weight(a));
}

/* Light stacks have a sample or two on each side, however long the runs were. */
static double find_ratio(const struct estimator *e)
{
    size_t count = 0, wanted = MAX(e->count / 10, (size_t)RATIO_STACKS);
    for (size_t i = 0; i < e->count && count < wanted; i++)
        if (is_on_both_sides(&e->pairs[i]))
            e->scratch[count++] = e->pairs[i].weights[1] / e->pairs[i].weights[0];
    return count ? median(e->scratch, count) : 1;
}

static void scale_second_side(struct estimator *e, double ratio)
{
    for (size_t i = 0; i < e->count; i++)
        e->pairs[i].weights[1] /= ratio;
    e->ratio *= ratio;
    qsort(e->pairs, e->count, sizeof *e->pairs, heaviest_first);
}

static double log_ratio(const struct pair *pair)
{
    return log(pair->weights[1] / pair->weights[0]);
}

/* An estimate from few stacks may be much too low. This widens three standard errors to about
 * Student's quantile. */
static double allowance(size_t stacks)
{
    double freedom = (double)MAX(stacks - 1, (size_t)1);
    return pow(1 + 2.5 / freedom + 9 / (freedom * freedom), 2);
}

/* Sorted numbers from `start` to before `end`, and their sums. */
struct cluster {
    size_t start, end;
    double sum, squares;
};

static void cluster_add(struct cluster *c, double number)
{
    c->sum += number;
    c->squares += number * number;
}

static bool cluster_is_near(const struct cluster *c, double number)
{
    size_t count = c->end - c->start;
    double mean = c->sum / (double)count;
    double variance = fmax(c->squares - mean * c->sum, 0) / (double)(count - 1);
    return (number - mean) * (number - mean) <= OUTLIER * allowance(count) * variance;
}

/* Starts with the quarter of the sorted numbers that are closest together, and takes in neighbours
 * until there is a gap. Numbers of one smooth distribution have none. */
static struct cluster find_cluster(const double *numbers, size_t count)
{
    size_t size = MAX(count / 4, (size_t)FEWEST_AGREEING), start = 0;
    for (size_t i = 1; i + size <= count; i++)
        if (numbers[i + size - 1] - numbers[i] < numbers[start + size - 1] - numbers[start])
            start = i;
    struct cluster c = {.start = start, .end = start};
    while (c.end < start + size)
        cluster_add(&c, numbers[c.end++]);
    for (;;) {
        if (c.start > 0 && cluster_is_near(&c, numbers[c.start - 1]))
            cluster_add(&c, numbers[--c.start]);
        else if (c.end < count && cluster_is_near(&c, numbers[c.end]))
            cluster_add(&c, numbers[c.end++]);
        else
            return c;
    }
}

/* Whether all weights are near small multiples of the lightest. That is then one sample of a steady
 * period, and stacks agree closely whenever they happen to have equally many. */
static bool has_few_steady_samples(const struct estimator *e)
{
    double lightest = INFINITY;
    for (size_t i = 0; i < 2 * e->count; i++)
        if (e->pairs[i / 2].weights[i % 2] > 0)
            lightest = fmin(lightest, e->pairs[i / 2].weights[i % 2]);
    for (size_t i = 0; i < 2 * e->count; i++) {
        double samples = e->pairs[i / 2].weights[i % 2] / lightest;
        if (samples > MOST_TIED_SAMPLES || fabs(samples - round(samples)) > 0.1)
            return false;
    }
    return true;
}

/* Medians fail if about half of the stacks changed. Those that kept their proportions to each other
 * then show the noise. */
static void keep_agreeing_stacks(struct estimator *e)
{
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < e->count; i++)
        if (is_on_both_sides(&e->pairs[i]))
            e->scratch[count++] = log_ratio(&e->pairs[i]);
    e->is_well_sampled = 20 * (e->count - count) < e->count;
    if (!e->is_well_sampled || count < ENOUGH_STACKS || has_few_steady_samples(e))
        return;
    qsort(e->scratch, count, sizeof *e->scratch, compare_numbers);
    struct cluster c = find_cluster(e->scratch, count);
    if (4 * (c.end - c.start) > 3 * count)
        return;
    for (size_t i = 0; i < e->count; i++) {
        struct pair pair = e->pairs[i];
        if (is_on_both_sides(&pair) && log_ratio(&pair) >= e->scratch[c.start] &&
            log_ratio(&pair) <= e->scratch[c.end - 1])
            e->pairs[kept++] = pair;
    }
    e->count = kept;
}

static void pair_stacks(struct estimator *e, const struct tree trees[2], double totals_ratio)
{
    for (size_t i = 0; i < trees[0].nodes.count; i++) {
        struct pair pair = {{(double)own_weight(&trees[0], i), (double)own_weight(&trees[1], i)}};
        if (mean_weight(&pair) > 0)
            e->pairs[e->count++] = pair;
    }
    keep_agreeing_stacks(e);
    e->ratio = 1;
    scale_second_side(e, totals_ratio);
    scale_second_side(e, find_ratio(e));
}

static double dispersion(const struct pair *pair)
{
    double difference = pair->weights[0] - pair->weights[1];
    return difference * difference / mean_weight(pair);
}

/* Stacks that only one side has mostly have one sample. If they weigh much the same, the samples
 * were taken by a period, and a heavy stack's are no larger. */
static bool has_even_samples(const struct estimator *e)
{
    size_t count = 0;
    for (size_t i = 0; i < e->count; i++)
        if (!is_on_both_sides(&e->pairs[i]))
            e->scratch[count++] = mean_weight(&e->pairs[i]);
    return count >= ENOUGH_STACKS && median(e->scratch, count) <= 2 * e->scratch[count / 4];
}

/* The slope, in logarithms, of a line through the medians of the heavier and the lighter half. */
static double find_growth(const struct estimator *e)
{
    if (e->count < ENOUGH_STACKS || has_even_samples(e))
        return 0;
    size_t half = e->count / 2;
    double weights[2], dispersions[2];
    for (size_t part = 0; part < 2; part++) {
        const struct pair *pairs = e->pairs + part * (e->count - half);
        for (size_t i = 0; i < half; i++)
            e->scratch[i] = dispersion(&pairs[i]);
        dispersions[part] = median(e->scratch, half);
        weights[part] = mean_weight(&pairs[half / 2]);
    }
    /* Over a narrow range of weights, the slope would be mostly chance. */
    if (weights[0] < 4 * weights[1] || dispersions[0] <= 2 * dispersions[1] || dispersions[1] == 0)
        return 0;
    return fmin(log(dispersions[0] / dispersions[1]) / log(weights[0] / weights[1]), 1);
}

/* The sum of both sides' steps in the heaviest stack, from all stacks but those far out. */
static double find_steps(const struct estimator *e, double growth, size_t *used)
{
    for (size_t i = 0; i < e->count; i++)
        e->scratch[i] = dispersion(&e->pairs[i]) /
                        pow(mean_weight(&e->pairs[i]) / mean_weight(&e->pairs[0]), growth);
    median(e->scratch, e->count);
    double limit = OUTLIER * e->scratch[e->count / 2] / MEDIAN_OF_SQUARED_NORMAL, sum = 0;
    for (*used = 0; *used < e->count && e->scratch[*used] <= limit; ++*used)
        sum += e->scratch[*used];
    return sum / (double)MAX(*used - 1, (size_t)1); /* The ratio was fitted to these stacks. */
}

static void estimate_steps(const struct estimator *e, const struct side sides[2],
                           struct noise noise[2])
{
    const double scales[2] = {1, e->ratio};
    size_t used = 1;
    double growth = find_growth(e);
    double both = e->count < FEWEST_STACKS ? INFINITY : find_steps(e, growth, &used);
    double known[2] = {noise[0].overall_step, noise[1].overall_step / e->ratio};
    bool is_explained = growth == 0 && both <= 2 * (known[0] + known[1]);
    for (size_t i = 0; i < 2; i++) {
        bool is_few = e->count < ENOUGH_STACKS;
        if (sides[i].is_settled || (is_few && (noise[i].has_counts || sides[i].may_be_counts)) ||
            (is_explained && sides[i].may_be_counts))
            continue;
        double own = sides[!i].is_settled ? fmax(both - known[!i], 0) : both / 2;
        double most = is_few ? sides[i].total / ASSUMED_SAMPLES : INFINITY;
        if (growth == 0 && !noise[i].has_counts)
            most = fmin(most, 2 * sides[i].median); /* Every stack has a sample. */
        if (e->is_well_sampled && sides[i].may_be_counts)
            most = fmin(most, LARGEST_TICK * noise[i].least_step);
        if (e->is_well_sampled && !noise[i].has_counts)
            noise[i].certain_factor = CERTAIN_FACTOR;
        noise[i].step = fmin(own * allowance(used) * scales[i], most);
        noise[i].heaviest = mean_weight(&e->pairs[0]) * scales[i];
        noise[i].growth = growth;
    }
}

static double estimated_step(const struct noise *noise, double weight)
{
    if (noise->growth == 0)
        return noise->step;
    return noise->step * pow(fmin(weight / noise->heaviest, 1), noise->growth);
}

bool noise_estimate(struct noise noise[2], const struct selection selections[2],
                    const struct tree trees[2], whet_error *err)
{
    size_t nodes = trees[0].nodes.count;
    AUTO_FREE double *scratch = heap_new(double, nodes, err);
    if (!scratch)
        return false;
    struct side sides[2];
    for (size_t i = 0; i < 2; i++) {
        noise[i] = (struct noise){.has_counts = selections[i].has_counts};
        sides[i] = noise[i].has_counts ? examine_counted(&noise[i], &trees[i])
                                       : examine_uncounted(&noise[i], &trees[i], scratch);
    }
    if ((sides[0].is_settled && sides[1].is_settled) || sides[0].total == 0 || sides[1].total == 0)
        return true;
    AUTO_FREE struct pair *pairs = heap_new(struct pair, nodes, err);
    if (!pairs)
        return false;
    struct estimator e = {.pairs = pairs, .scratch = scratch};
    pair_stacks(&e, trees, sides[1].total / sides[0].total);
    estimate_steps(&e, sides, noise);
    for (size_t i = 0; i < 2; i++) {
        double variance = 0;
        for (size_t node = 0; node < nodes; node++) {
            double weight = (double)own_weight(&trees[i], node);
            variance += weight > 0 ? weight * estimated_step(&noise[i], weight) : 0;
        }
        noise[i].overall_step = fmax(noise[i].overall_step, variance / sides[i].total);
    }
    return true;
}

double noise_step(const struct noise *noise, double weight, double samples)
{
    double counted = noise->has_counts ? weight / fmax(samples, 1) : 0;
    return fmax(fmax(noise->least_step, counted), estimated_step(noise, weight));
}

struct noise noise_for_change(const struct noise *noise, double before, double after)
{
    double low = fmin(fabs(before), fabs(after)), high = fmax(fabs(before), fabs(after));
    if (noise->certain_factor == 0 || low == 0 || high < noise->certain_factor * low)
        return *noise;
    return (struct noise){.least_step = noise->least_step, .overall_step = noise->least_step};
}
