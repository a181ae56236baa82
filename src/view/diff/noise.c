/* SPDX-License-Identifier: MIT
 * First each side is surveyed alone, which often shows its period: it has counts, or its weights
 * are multiples of a clock's period such as 1001001, or they are small like counts.
 *
 * Otherwise the period comes from how much the stacks differ between the sides, since a change to
 * a program leaves most stacks alone. Counts of samples are Poisson, so a weight W made of samples
 * of period P has the variance P * W. A stack's dispersion, (before - after)^2 / mean, therefore
 * estimates the sum of the two periods. If stacks near 1,000,000 typically differ by 100,000, each
 * period is about 5,000. Medians keep the stacks that really changed out of the estimate. */
#include "view/diff/noise.h"

#include <math.h>

enum {
    SHORTEST_CLOCK_PERIOD = 10000,  /* The kernel's limit, in nanoseconds. */
    SHORTEST_ROUND_PERIOD = 250000, /* perf's default. */
    FEWEST_STACKS = 4,              /* With fewer, no period is estimated. */
    ENOUGH_STACKS = 12,             /* With fewer, an estimate yields to the assumptions below. */
    RATIO_STACKS = 15,              /* The fewest stacks that the sides' ratio is taken from. */
    FEWEST_AGREEING = 6,            /* Fewer stacks could keep their proportions by chance. */
};

#define FEW_SAMPLES 3.0        /* In a file of counts, the median stack often has no more. */
#define ASSUMED_SAMPLES 100.0  /* In a profile with too few stacks to show how many it has. */
#define USUAL_MOST_SAMPLES 1e5 /* A larger total is more often a time or a size than a count. */
#define LARGEST_TICK 10.0      /* The period of small whole weights: milliseconds, at 100 Hz. */
#define CERTAIN_FACTOR 6.0     /* Well below ten, since a tenfold change has noise too. */
#define MOST_TIED_SAMPLES 20.0 /* With more samples, a stack seldom has the same count twice. */
#define OUTLIER 16.0           /* Four standard errors, squared. */
#define MEDIAN_OF_SQUARED_NORMAL 0.455

/* A stack's self weight on each side. scale_second_side() scales the second to the first. */
struct pair {
    double weights[2];
};

struct estimator {
    struct pair *pairs; /* Heaviest first. */
    double *scratch;
    size_t count;
    double ratio; /* Of the second side's weights to the first's, where nothing changed. */
    /* Nearly all stacks are on both sides, so the stacks have more than a sample or two each. */
    bool is_well_sampled;
};

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Sorts the numbers. Of an even count, it returns the lower median. */
static double median(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    return count ? numbers[(count - 1) / 2] : 0;
}

static uint64_t self_weight(const struct tree *tree, size_t node)
{
    return weight_magnitude(tree->form, tree_self(tree, node).weight);
}

/* Whether the weights' common divisor is a clock's period. Small round divisors also arise from a
 * few round counts, and powers of two from sizes in pages. */
static bool is_clock_period(uint64_t divisor)
{
    bool is_round = divisor % 1000 == 0, is_power_of_two = (divisor & (divisor - 1)) == 0;
    return divisor >= (is_round ? SHORTEST_ROUND_PERIOD : SHORTEST_CLOCK_PERIOD) &&
           !is_power_of_two;
}

/* What one side shows by itself. */
struct survey {
    bool is_known; /* The period needs no estimate. */
    bool may_be_counts;
    double total, median; /* Of the stacks' weights. */
};

static struct survey survey_counted(struct noise *noise, const struct tree *tree)
{
    double total = 0, samples = 0, variance = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        double weight = (double)self_weight(tree, i);
        double count = (double)tree_self(tree, i).samples;
        total += weight;
        samples += count;
        variance += count > 0 ? weight * weight / count : 0;
    }
    noise->min_period = total > 0 && samples > 0 ? 0 : 1;
    noise->mean_period = total > 0 ? variance / total : 0;
    /* Periods that differ much between stacks, as waits do, also differ within a stack. */
    return (struct survey){.is_known = noise->mean_period * samples <= 2 * total, .total = total};
}

static struct survey survey_uncounted(struct noise *noise, const struct tree *tree, double *scratch)
{
    struct survey survey = {0};
    uint64_t divisor = tree_common_divisor(tree);
    size_t count = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint64_t weight = self_weight(tree, i);
        if (weight)
            survey.total += scratch[count++] = (double)weight;
    }
    survey.median = median(scratch, count);
    bool is_clock = count > 1 && is_clock_period(divisor);
    bool is_divisor_period = is_clock || survey.total >= (double)divisor * ASSUMED_SAMPLES;
    noise->min_period = noise->mean_period = is_divisor_period && divisor ? (double)divisor : 1;
    bool is_whole =
        tree->form.decimals == 0 || noise->min_period >= (double)weight_of_one(tree->form.decimals);
    survey.may_be_counts = is_whole && survey.total < USUAL_MOST_SAMPLES;
    bool has_single_samples =
        survey.may_be_counts && count >= ENOUGH_STACKS && scratch[count / 10] <= noise->min_period;
    survey.is_known = is_clock || has_single_samples ||
                      (is_whole && survey.median <= FEW_SAMPLES * noise->min_period);
    return survey;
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

/* The sides' ratio, from the heaviest stacks: a light stack has a sample or two on each side,
 * however long the runs were. */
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

/* A variance from few stacks may be much too low. This factor widens three standard errors to about
 * the quantile of Student's t. */
static double small_sample_factor(size_t stacks)
{
    double freedom = (double)MAX(stacks - 1, (size_t)1);
    return pow(1 + 2.5 / freedom + 9 / (freedom * freedom), 2);
}

/* A range of sorted numbers, from `start` to before `end`. */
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
    return (number - mean) * (number - mean) <= OUTLIER * small_sample_factor(count) * variance;
}

/* Starts with the quarter of the sorted numbers that are closest together, and takes in neighbours
 * until there is a gap. Numbers from one smooth distribution have no gap. */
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

/* Whether all weights are near small multiples of the lightest, which is then a single sample.
 * Stacks that happen to have equal counts on both sides would form a false cluster. */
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

/* Medians fail if about half of the stacks changed. In that case, this keeps only the cluster of
 * stacks that kept their proportions to each other, since those show the noise. */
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
        struct pair pair = {{(double)self_weight(&trees[0], i), (double)self_weight(&trees[1], i)}};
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

/* A stack that only one side has is mostly a single sample. If such stacks weigh much the same, the
 * period is fixed, and does not grow in heavy stacks. */
static bool has_even_samples(const struct estimator *e)
{
    size_t count = 0;
    for (size_t i = 0; i < e->count; i++)
        if (!is_on_both_sides(&e->pairs[i]))
            e->scratch[count++] = mean_weight(&e->pairs[i]);
    return count >= ENOUGH_STACKS && median(e->scratch, count) <= 2 * e->scratch[count / 4];
}

/* The exponent by which dispersion grows with weight: on logarithmic axes, the slope of a line
 * through the medians of the heavier and the lighter half of the stacks. */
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

/* The sum of both sides' periods in the heaviest stack. `*used` counts the stacks that the estimate
 * is from: all but the outliers. */
static double find_period_sum(const struct estimator *e, double growth, size_t *used)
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

static void estimate_periods(const struct estimator *e, const struct survey surveys[2],
                             struct noise noise[2])
{
    const double scales[2] = {1, e->ratio};
    size_t used = 1;
    double growth = find_growth(e);
    double both = e->count < FEWEST_STACKS ? INFINITY : find_period_sum(e, growth, &used);
    double known[2] = {noise[0].mean_period, noise[1].mean_period / e->ratio};
    bool is_few = e->count < ENOUGH_STACKS;
    bool is_explained = growth == 0 && both <= 2 * (known[0] + known[1]);
    for (size_t i = 0; i < 2; i++) {
        if (surveys[i].is_known || (is_few && (noise[i].has_counts || surveys[i].may_be_counts)) ||
            (is_explained && surveys[i].may_be_counts))
            continue;
        double own = surveys[!i].is_known ? fmax(both - known[!i], 0) : both / 2;
        double most = is_few ? surveys[i].total / ASSUMED_SAMPLES : INFINITY;
        if (growth == 0 && !noise[i].has_counts)
            most = fmin(most, 2 * surveys[i].median); /* Every stack has at least one sample. */
        if (e->is_well_sampled && surveys[i].may_be_counts)
            most = fmin(most, LARGEST_TICK * noise[i].min_period);
        if (e->is_well_sampled && !noise[i].has_counts)
            noise[i].certain_factor = CERTAIN_FACTOR;
        noise[i].period = fmin(own * small_sample_factor(used) * scales[i], most);
        noise[i].heaviest = mean_weight(&e->pairs[0]) * scales[i];
        noise[i].growth = growth;
    }
}

static double estimated_period(const struct noise *noise, double weight)
{
    if (noise->growth == 0)
        return noise->period;
    return noise->period * pow(fmin(weight / noise->heaviest, 1), noise->growth);
}

bool noise_estimate(struct noise noise[2], const struct selection selections[2],
                    const struct tree trees[2], whet_error *err)
{
    size_t nodes = trees[0].nodes.count;
    AUTO_FREE double *scratch = heap_new(double, nodes, err);
    if (!scratch)
        return false;
    struct survey surveys[2];
    for (size_t i = 0; i < 2; i++) {
        noise[i] = (struct noise){.has_counts = selections[i].has_counts};
        surveys[i] = noise[i].has_counts ? survey_counted(&noise[i], &trees[i])
                                         : survey_uncounted(&noise[i], &trees[i], scratch);
    }
    if ((surveys[0].is_known && surveys[1].is_known) || surveys[0].total == 0 ||
        surveys[1].total == 0)
        return true;
    AUTO_FREE struct pair *pairs = heap_new(struct pair, nodes, err);
    if (!pairs)
        return false;
    struct estimator e = {.pairs = pairs, .scratch = scratch};
    pair_stacks(&e, trees, surveys[1].total / surveys[0].total);
    estimate_periods(&e, surveys, noise);
    for (size_t i = 0; i < 2; i++) {
        double variance = 0;
        for (size_t node = 0; node < nodes; node++) {
            double weight = (double)self_weight(&trees[i], node);
            variance += weight > 0 ? weight * estimated_period(&noise[i], weight) : 0;
        }
        noise[i].mean_period = fmax(noise[i].mean_period, variance / surveys[i].total);
    }
    return true;
}

double noise_period(const struct noise *noise, const double values[2], double weight,
                    double samples, double share)
{
    /* If all stacks changed, the estimate is too high. It may not explain a very large change. */
    double low = fmin(fabs(values[0]), fabs(values[1])),
           high = fmax(fabs(values[0]), fabs(values[1]));
    if (noise->certain_factor > 0 && low > 0 && high >= noise->certain_factor * low)
        return noise->min_period;
    double counted = noise->has_counts ? weight / fmax(samples, 1) : 0;
    double period = fmax(fmax(noise->min_period, counted), estimated_period(noise, weight));
    /* A share also varies with the rest of the total, whose samples may weigh more. */
    return period + share * fmax(noise->mean_period - period, 0);
}
