/* SPDX-License-Identifier: MIT
 * Measures builds against one another. Each takes its turn at the binary's own path, with its
 * shared libraries and the other programs that training ran, so that nothing else differs. Other
 * products are the baseline's throughout, as they will be afterwards. */
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/setting.h"
#include "bench/statistics.h"
#include "pgo/loop.h"

#define RACE_RISK 0.05
#define RACE_PRECISION 0.004 /* Recipes that are closer than this are as good as each other. */

enum {
    FIRST_ROUNDS = 6, /* The fewest that can show a difference. */
    FEWEST_ROUNDS = 2,
    RUNS_TO_FIND_VARIATION = 3,
};

typedef VEC(double) double_list;

static bool takes_turns(const struct products *products, const struct product *product)
{
    return product == products->binary ||
           (product->is_saved && product->is_flagged &&
            (product->kind == TREE_LIBRARY || (product->kind == TREE_PROGRAM && product->was_run)));
}

bool comparison_hash(struct loop *loop, struct candidate *candidate, whet_error *err)
{
    const struct products *products = loop->products;
    candidate->code = 0;
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i].is_swapped &&
            !building_hash_code(
                products_copy_path(products, &products->items[i], candidate->tag).path,
                &candidate->code, err))
            return false;
    return true;
}

/* The first candidate decides which files take turns. */
bool comparison_keep(struct loop *loop, struct candidate *candidate, whet_error *err)
{
    struct products *products = loop->products;
    bool is_first = !products->binary->is_swapped;
    candidate->tag = steps_text(&loop->steps, "%u", loop->next_tag++);
    for (size_t i = 0; i < products->count; i++) {
        struct product *product = &products->items[i];
        if (is_first)
            product->is_swapped = takes_turns(products, product);
        if (!product->is_swapped && !(product->is_saved && product->kind == TREE_DEBUG_INFO))
            continue;
        struct product_copy baseline = products_copy_path(products, product, loop->baseline.tag);
        if (!tree_copy(access(product->path, F_OK) == 0 ? product->path : baseline.path,
                       products_copy_path(products, product, candidate->tag).path, &product->about,
                       err))
            return false;
    }
    return (!is_first || comparison_hash(loop, &loop->baseline, err)) &&
           comparison_hash(loop, candidate, err);
}

static const char *swap_script_name(struct loop *loop, const struct candidate *candidate)
{
    return steps_text(&loop->steps, "swap-%s", candidate->tag);
}

/* The swap is a script, so that bench can repeat it before each run. It imitates tree_copy(). */
static bool write_swap_script(struct loop *loop, const struct candidate *candidate, whet_error *err)
{
    struct steps *steps = &loop->steps;
    struct products *products = loop->products;
    const char *script = "set -e\n";
    for (size_t i = 0; i < products->count; i++) {
        const struct product *product = &products->items[i];
        if (!product->is_swapped)
            continue;
        struct product_copy copy = products_copy_path(products, product, candidate->tag);
        const char *draft = steps_quote(steps, steps_text(steps, TREE_UNFINISHED, product->path));
        tree_set_time(copy.path, PRODUCTS_OLD_TIME);
        script = steps_text(steps, "%srm -f %s\ncp -a %s %s\n%s%s\nmv -f %s %s\n", script, draft,
                            copy.path, draft, products->stays_fresh ? "touch " : "",
                            products->stays_fresh ? draft : "", draft,
                            steps_quote(steps, product->path));
    }
    return steps_write(steps, swap_script_name(loop, candidate), script, err);
}

bool comparison_swap_in(struct loop *loop, const struct candidate *candidate, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *script = steps_path(steps, swap_script_name(loop, candidate));
    /* Make would link again if it found programs that are out of date. */
    return (loop->products->stays_fresh || products_restore_programs(loop->products, err)) &&
           write_swap_script(loop, candidate, err) &&
           steps_call(steps, "swap", "swapping the programs", steps_shell,
                      steps_text(steps, "exec sh %s", script), err);
}

static const char *output_path(struct loop *loop, const struct candidate *candidate)
{
    return steps_path(&loop->steps, candidate == &loop->baseline ? "expected.txt" : "printed.txt");
}

static bool run_once(struct loop *loop, const struct candidate *candidate, whet_error *err)
{
    struct steps *steps = &loop->steps;
    uint64_t start = clock_now();
    struct workload workload = {.what =
                                    steps_text(steps, "a run with %s.%s", basename(loop->binary),
                                               candidate == &loop->baseline ? "baseline"
                                               : candidate->input           ? "bolt"
                                                                            : "pgo"),
                                .line = loop_measuring_line(loop),
                                .output = output_path(loop, candidate)};
    bool ok = workload_run(loop, workload, err);
    if (candidate == &loop->baseline)
        loop->durations.run = clock_seconds_since(start);
    return ok;
}

bool comparison_run_baseline(struct loop *loop, whet_error *err)
{
    return run_once(loop, &loop->baseline, err) &&
           printed_learn(&loop->printed, output_path(loop, &loop->baseline), err);
}

/* Output may vary from run to run, or, as with a date of building, from build to build. Each is
 * looked for only once a difference makes that worth the time. */
static bool find_variation(struct loop *loop, const char *printed, bool *is_same, whet_error *err)
{
    if (!comparison_swap_in(loop, &loop->baseline, err))
        return false;
    for (int i = 0; !*is_same && i < RUNS_TO_FIND_VARIATION; i++)
        if (!comparison_run_baseline(loop, err) ||
            !printed_compare(&loop->printed, printed, is_same, err))
            return false;
    if (*is_same || loop->has_control)
        return true;
    loop->has_control = true;
    loop_say(loop, "that build prints something else; checking whether a plain one does too");
    return building_make_plain(loop, err) && comparison_run_baseline(loop, err) &&
           printed_compare(&loop->printed, printed, is_same, err);
}

bool comparison_check(struct loop *loop, const struct candidate *candidate, whet_error *err)
{
    const char *printed = output_path(loop, candidate);
    bool is_same = true;
    if (!comparison_swap_in(loop, candidate, err) || !run_once(loop, candidate, err) ||
        (!loop->options->ignores_output &&
         !printed_compare(&loop->printed, printed, &is_same, err)) ||
        (!is_same && !find_variation(loop, printed, &is_same, err)))
        return false;
    if (is_same)
        return true;
    whet_error difference = *err;
    return error_set(err, WHET_UNSUPPORTED,
                     "the optimized program may compute something else: %.600s; if that is "
                     "harmless, give %s",
                     difference.message, setting("the option to ignore output"));
}

/* `out` is the caller's to free. */
static bool measure(struct loop *loop, const struct candidate *const *programs,
                    const char *const *names, size_t count, const struct bench_options *options,
                    struct bench_results *out, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct bench_command commands[PGO_MAX_PROGRAMS];
    const char *swaps[PGO_MAX_PROGRAMS][3] = {0};
    const char *argv[] = {"sh", "-c", loop_measuring_line(loop), NULL};
    for (size_t i = 0; i < count; i++) {
        swaps[i][0] = "sh";
        swaps[i][1] = steps_path(&loop->steps, swap_script_name(loop, programs[i]));
        commands[i] = (struct bench_command){.name = names[i],
                                             .argv = (char *const *)argv,
                                             .prepare = (char *const *)swaps[i],
                                             .server = o->server.serve ? &o->server : NULL};
        if (!write_swap_script(loop, programs[i], err))
            return false;
    }
    bool ok = bench_run(commands, count, options, out, err);
    if (out->signal)
        raise(out->signal);
    return ok && (!out->signal || error_set(err, WHET_SYSTEM, "interrupted"));
}

/* Adds rounds to `values`, as pairs of which the lower is the better. */
static bool add_rounds(struct loop *loop, const struct candidate *const pair[2], size_t rounds,
                       double_list *values, whet_error *err)
{
    struct bench_options options = loop->options->bench;
    options.min_rounds = options.max_rounds = rounds;
    options.events = (const char *const[]){NULL};
    struct bench_results *results = &loop->result.bench;
    bench_results_free(results);
    bool ok = measure(loop, pair, (const char *[]){pair[0]->name, pair[1]->name}, 2, &options,
                      results, err);
    for (size_t i = 0; ok && i < 2 * results->rounds; i++) {
        double value = bench_value(results, i / 2, i % 2, results->judged);
        ok = vec_push(values, err, results->higher_is_better ? 1 / value : value);
    }
    return ok;
}

bool comparison_race(struct loop *loop, const struct candidate *leader,
                     const struct candidate *challenger, double seconds, double *ratio,
                     whet_error *err)
{
    const struct candidate *pair[] = {leader, challenger};
    AUTO_FREE double_list values = {0};
    uint64_t start = clock_now();
    double round_seconds = 2 * loop->durations.run;
    for (;;) {
        size_t done = values.count / 2;
        double affordable = (seconds - clock_seconds_since(start)) / round_seconds;
        size_t rounds = (size_t)fmax(0, fmin(affordable, (double)MAX(done, (size_t)FIRST_ROUNDS)));
        if (done && rounds < FEWEST_ROUNDS)
            return true;
        struct bench_change change;
        if (!add_rounds(loop, pair, MAX(rounds, (size_t)FEWEST_ROUNDS), &values, err))
            return false;
        if (!(done = values.count / 2))
            return error_set(err, WHET_SYSTEM, "no round was measured");
        if (!statistics_compare(
                (struct series){.values = values.data, .count = done, .stride = 2},
                (struct series){.values = values.data + 1, .count = done, .stride = 2}, RACE_RISK,
                &change, err))
            return false;
        *ratio = change.verdict == BENCH_NO_RATIO ? 1 : 1 / change.ratio;
        round_seconds = clock_seconds_since(start) / (double)done;
        if (change.verdict > BENCH_SAME ||
            (change.verdict == BENCH_SAME && log(change.high / change.low) < 2 * RACE_PRECISION))
            return true;
    }
}

bool comparison_confirm(struct loop *loop, const struct candidate *const *programs, double seconds,
                        whet_error *err)
{
    struct pgo_result *result = &loop->result;
    struct bench_options options = loop->options->bench;
    options.seconds = seconds;
    bench_results_free(&result->bench);
    if (!comparison_swap_in(loop, programs[0], err) ||
        !measure(loop, programs, result->programs, result->program_count, &options, &result->bench,
                 err))
        return false;
    double best_speed = 1;
    result->has_same_code = true;
    for (size_t i = 1; i < result->program_count; i++) {
        struct bench_change speed = bench_speed(&result->bench, i);
        bool is_same = programs[i]->code == programs[0]->code;
        result->has_same_code &= is_same;
        if (!is_same && speed.verdict == BENCH_FASTER && speed.ratio > best_speed) {
            result->best = i;
            best_speed = speed.ratio;
        }
    }
    return true;
}
