/* SPDX-License-Identifier: MIT
 * Measures the builds against one another. Each takes its turn at the binary's own path, with its
 * shared libraries, so that nothing else differs. Other products are the baseline's throughout, as
 * they will be afterwards. */
#include <signal.h>

#include "pgo/loop.h"

static const char *const build_names[PGO_MAX_PROGRAMS] = {"baseline", "pgo", "bolt"};

static bool takes_turns(const struct products *products, const struct product *product)
{
    return product == products->binary ||
           (product->kind == TREE_LIBRARY && product->is_saved && product->is_flagged);
}

/* BOLT rewrites only the binary, so BOLT's program has the optimized build's libraries. */
static struct product_copy copy_of(const struct loop *loop, const struct product *product,
                                   size_t program)
{
    size_t build = product == loop->products->binary ? program : MIN(program, 1);
    return products_copy_path(loop->products, product, build_names[build]);
}

bool comparison_add(struct loop *loop, const char *binary, whet_error *err)
{
    struct products *products = loop->products;
    struct pgo_result *result = &loop->result;
    size_t program = result->program_count++;
    result->programs[program] = comparison_program_name(loop, program);
    struct stat as = {.st_uid = (uid_t)-1,
                      .st_gid = (gid_t)-1,
                      .st_mode = products->binary->about.st_mode & ACCESSPERMS,
                      .st_mtim = {.tv_nsec = UTIME_NOW}};
    bool ok = tree_copy(binary, loop_result_path(loop, result->programs[program]), &as, err);
    for (size_t i = 0; ok && program > 0 && i < products->count; i++) {
        const struct product *product = &products->items[i];
        if (takes_turns(products, product))
            ok = tree_copy(product == products->binary ? binary : product->path,
                           copy_of(loop, product, program).path, &product->about, err);
    }
    return ok;
}

const char *comparison_program_name(struct loop *loop, size_t program)
{
    return steps_text(&loop->steps, "%s.%s", basename(loop->binary), build_names[program]);
}

static const char *swap_script_name(struct loop *loop, size_t program)
{
    return steps_text(&loop->steps, "swap-%s", build_names[program]);
}

/* The swap is a script, so that bench can repeat it before each run. It imitates tree_copy(). */
bool comparison_swap_in(struct loop *loop, size_t program, whet_error *err)
{
    struct steps *steps = &loop->steps;
    struct products *products = loop->products;
    const char *script = "set -e\n", *name = swap_script_name(loop, program);
    for (size_t i = 0; i < products->count; i++) {
        const struct product *product = &products->items[i];
        if (!product->is_swapped)
            continue;
        struct product_copy copy = copy_of(loop, product, program);
        const char *draft = steps_quote(steps, steps_text(steps, TREE_UNFINISHED, product->path));
        tree_set_time(copy.path, PRODUCTS_OLD_TIME);
        script = steps_text(steps, "%srm -f %s\ncp -a %s %s\n%s%s\nmv -f %s %s\n", script, draft,
                            copy.path, draft, products->stays_fresh ? "touch " : "",
                            products->stays_fresh ? draft : "", draft,
                            steps_quote(steps, product->path));
    }
    return steps_write(steps, name, script, err) &&
           steps_call(steps, "swap", "swapping the programs", steps_shell,
                      steps_text(steps, "exec sh %s", steps_path(steps, name)), err);
}

static size_t find_best(const struct bench_results *bench)
{
    size_t best = 0;
    double best_ratio = 1;
    for (size_t i = 1; i < bench->command_count; i++) {
        struct bench_change change = bench->commands[i].changes[BENCH_WALL];
        if (change.verdict == BENCH_FASTER && change.ratio < best_ratio) {
            best = i;
            best_ratio = change.ratio;
        }
    }
    return best;
}

bool comparison_run(struct loop *loop, const char *line, whet_error *err)
{
    struct pgo_result *result = &loop->result;
    struct products *products = loop->products;
    struct bench_command commands[PGO_MAX_PROGRAMS];
    const char *swaps[PGO_MAX_PROGRAMS][3] = {0}, *argv[] = {"sh", "-c", line, NULL};
    loop_say(loop, "measuring");
    for (size_t i = 0; i < products->count; i++)
        products->items[i].is_swapped = takes_turns(products, &products->items[i]);
    /* Make would link again if it found programs that are out of date. */
    if (!products->stays_fresh && !products_restore_programs(products, err))
        return false;
    for (size_t i = 0; i < result->program_count; i++) {
        swaps[i][0] = "sh";
        swaps[i][1] = steps_path(&loop->steps, swap_script_name(loop, i));
        commands[i] = (struct bench_command){.name = result->programs[i],
                                             .argv = (char *const *)argv,
                                             .prepare = (char *const *)swaps[i]};
        if (!comparison_swap_in(loop, i, err) ||
            !loop_run_program(loop, steps_text(&loop->steps, "a run with %s", commands[i].name),
                              steps_shell, line, err))
            return false;
    }
    bool ok =
        bench_run(commands, result->program_count, &loop->options->bench, &result->bench, err);
    if (result->bench.signal)
        raise(result->bench.signal);
    result->best = ok ? find_best(&result->bench) : 0;
    return ok && (!result->bench.signal || error_set(err, WHET_SYSTEM, "interrupted"));
}
