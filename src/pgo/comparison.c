/* SPDX-License-Identifier: MIT
 * Each build takes its turn at the binary's own path, so that nothing else differs. Its shared
 * libraries come with it; other products are the baseline's throughout, as they will be afterwards.
 */
#include "pgo/comparison.h"

#include <signal.h>

static const char *const build_names[PGO_MAX_PROGRAMS] = {"baseline", "pgo", "bolt"};

static bool takes_turns(const struct products *products, const struct product *product)
{
    return product == products->binary ||
           (product->kind == TREE_LIBRARY && product->is_saved && product->is_flagged);
}

/* BOLT rewrites only the binary. */
static struct product_copy copy_of(const struct loop *loop, const struct product *product,
                                   size_t program)
{
    size_t build = product == loop->products->binary ? program : MIN(program, 1);
    return products_copy_path(loop->products, product, build_names[build]);
}

bool comparison_add(struct loop *loop, const char *binary, whet_error *err)
{
    struct products *products = loop->products;
    struct pgo_result *result = loop->result;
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

/* A script that puts a program in the tree, in the way of tree_copy(). */
static bool write_swap(struct loop *loop, size_t program, const char **path, whet_error *err)
{
    struct steps *steps = &loop->steps;
    struct products *products = loop->products;
    const char *script = "set -e\n", *name = steps_text(steps, "swap-%s", build_names[program]);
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
    *path = steps_path(steps, name);
    return steps_write(steps, name, script, err);
}

bool comparison_swap_in(struct loop *loop, size_t program, whet_error *err)
{
    const char *script;
    return write_swap(loop, program, &script, err) &&
           steps_run(&loop->steps, "swap", "swapping the programs",
                     steps_text(&loop->steps, "exec sh %s", script), err);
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
    struct pgo_result *result = loop->result;
    struct products *products = loop->products;
    struct bench_command commands[PGO_MAX_PROGRAMS];
    const char *swaps[PGO_MAX_PROGRAMS][3], *argv[] = {"sh", "-c", line, NULL};
    loop_say(loop, "measuring");
    for (size_t i = 0; i < products->count; i++)
        products->items[i].is_swapped = takes_turns(products, &products->items[i]);
    /* Make would link again if it found programs that are out of date. */
    if (!products->stays_fresh && !products_restore_programs(products, err))
        return false;
    for (size_t i = 0; i < result->program_count; i++) {
        swaps[i][0] = "sh";
        swaps[i][2] = NULL;
        commands[i] = (struct bench_command){.name = result->programs[i],
                                             .argv = (char *const *)argv,
                                             .prepare = (char *const *)swaps[i]};
        if (!write_swap(loop, i, &swaps[i][1], err) || !comparison_swap_in(loop, i, err) ||
            !loop_run_program(loop, steps_text(&loop->steps, "a run with %s", commands[i].name),
                              line, err))
            return false;
    }
    bool ok =
        bench_run(commands, result->program_count, &loop->options->bench, &result->bench, err);
    if (result->bench.signal)
        raise(result->bench.signal);
    result->best = ok ? find_best(&result->bench) : 0;
    return ok && (!result->bench.signal || error_set(err, WHET_SYSTEM, "interrupted"));
}
