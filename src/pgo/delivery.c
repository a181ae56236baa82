/* SPDX-License-Identifier: MIT
 * The end of a job: the fresh measurement, what stays in the tree, and the output folder. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "pgo/files/results.h"
#include "pgo/saved.h"
#include "pgo/training/training.h"

static const char *result_name(struct loop *loop, const char *suffix)
{
    return steps_text(&loop->steps, "%s.%s", basename(loop->binary), suffix);
}

bool delivery_check(struct loop *loop, struct recipe recipe, whet_error *err)
{
    const char *names[] = {flags_profile_name(&loop->toolchain, recipe.source),
                           result_name(loop, "baseline"),
                           result_name(loop, "pgo"),
                           result_name(loop, "others"),
                           result_name(loop, "bolt"),
                           SAVED_BOLT_PROFILE};
    for (size_t i = 0; i < COUNT_OF(names) - (recipe.extras & EXTRA_BOLT ? 0 : 2); i++)
        if (!results_check(loop->options->output, names[i], err))
            return false;
    return true;
}

/* A product's path from the current folder, by way of ".." if need be. */
static const char *relative_path(struct loop *loop, const char *path)
{
    char *folder = steps_text(&loop->steps, "%s", loop->products->tree.current);
    const char *up = "";
    for (char *slash; !tree_is_under(path, folder) && (slash = strrchr(folder, '/')); *slash = '\0')
        up = steps_text(&loop->steps, "%s../", up);
    return steps_text(&loop->steps, "%s%s", up, path + strlen(folder) + 1);
}

/* The name in the output folder of a product that is not the binary. */
static const char *other_name(struct loop *loop, const struct product *product)
{
    const char *path = relative_path(loop, product->path);
    while (strncmp(path, "../", 3) == 0)
        path += 3;
    return steps_text(&loop->steps, "%s/%s", result_name(loop, "others"), path);
}

static bool add_file(struct loop *loop, const char *from, const char *name, mode_t mode,
                     whet_error *err)
{
    struct stat as = {.st_uid = (uid_t)-1,
                      .st_gid = (gid_t)-1,
                      .st_mode = mode & ACCESSPERMS,
                      .st_mtim = {.tv_nsec = UTIME_NOW}};
    const char *to = loop_result_path(loop, name);
    tree_make_parents(to);
    return tree_copy(from, to, &as, err);
}

static bool add_program(struct loop *loop, const struct candidate *candidate, const char *suffix,
                        whet_error *err)
{
    const struct products *products = loop->products;
    bool is_baseline = candidate == &loop->baseline;
    for (size_t i = 0; i < products->count; i++) {
        const struct product *product = &products->items[i];
        const char *name =
            product == products->binary
                ? result_name(loop, suffix)
                : steps_text(&loop->steps, "%s.%s", other_name(loop, product), suffix);
        if (product->is_swapped && (!is_baseline || product == products->binary) &&
            !add_file(loop, products_copy_path(products, product, candidate->tag).path, name,
                      product->about.st_mode, err))
            return false;
    }
    return true;
}

static bool add_text(struct loop *loop, const char *name, const char *text, whet_error *err)
{
    return steps_write(&loop->steps, steps_text(&loop->steps, "out/%s", name), text, err) &&
           (chmod(loop_result_path(loop, name), 0644) == 0 ||
            error_system(err, "cannot write %s", name));
}

/* Adds BOLT's profiles, and to `*recipe` the lines that apply them. */
static bool add_bolt_profiles(struct loop *loop, const char **recipe, whet_error *err)
{
    static const char *const strippings[] = {[BOLT_KEEP_ALL] = "",
                                             [BOLT_STRIP_DEBUG_INFO] = "bolt-strip debug-info\n",
                                             [BOLT_STRIP] = "bolt-strip all\n"};
    struct steps *steps = &loop->steps;
    const struct products *products = loop->products;
    for (size_t i = 0; i < products->count; i++) {
        const struct product *product = &products->items[i];
        struct product_copy profile = bolt_profile_path(loop, product);
        if (!product->is_swapped || access(profile.path, F_OK) != 0)
            continue;
        const char *name = product == products->binary
                               ? SAVED_BOLT_PROFILE
                               : steps_text(steps, "%s.fdata", other_name(loop, product));
        if (!add_file(loop, profile.path, name, 0644, err))
            return false;
        *recipe = steps_text(steps, "%sbolt %s\nbolt-profile %s\n%s", *recipe,
                             relative_path(loop, product->path), name,
                             strippings[bolt_stripping_of(loop, product)]);
    }
    return true;
}

static bool add_recipe(struct loop *loop, const struct candidate *winner, bool uses_bolt,
                       whet_error *err)
{
    struct steps *steps = &loop->steps;
    const struct toolchain *t = &loop->toolchain;
    const char *output = loop->options->output, *bolting = "";
    struct pgo_result *result = &loop->result;
    char real[PATH_MAX];
    if ((mkdir(output, 0777) != 0 && errno != EEXIST) || !realpath(output, real))
        return error_system(err, "cannot make %s", output);
    result->profile = flags_profile_name(t, winner->recipe.source);
    result->recipe = winner->name;
    if (winner->input && !uses_bolt)
        result->recipe = steps_text(
            steps, "%.*s", (int)(strrchr(winner->name, '+') - winner->name - 1), winner->name);
    if (rename(winner->profile, loop_result_path(loop, result->profile)) != 0)
        return error_system(err, "cannot write %s", result->profile);
    if (winner->input && !add_bolt_profiles(loop, &bolting, err))
        return false;
    bool links_whole = flags_for_optimizing(t, steps, winner->recipe, "").links_whole_crates;
    return add_text(loop, SAVED_FLAGS,
                    flags_for_user(t, steps, winner->recipe,
                                   steps_text(steps, "%s/%s", real, result->profile)),
                    err) &&
           add_text(loop, SAVED_RECIPE,
                    steps_text(steps, "name %s\ncompiler %s %u\nbinary %s\n%s%s", result->recipe,
                               compiler_name(t->compiler), t->version,
                               relative_path(loop, loop->products->binary->path),
                               links_whole ? "link-whole-crates\n" : "", uses_bolt ? bolting : ""),
                    err);
}

/* Split debug info is not needed to measure, so only the program that stays gets its own. */
static bool leave_in_tree(struct loop *loop, const struct candidate *best, whet_error *err)
{
    const struct products *products = loop->products;
    for (size_t i = 0; i < products->count; i++) {
        const struct product *product = &products->items[i];
        struct stat as = product->about;
        as.st_mtim = PRODUCTS_OLD_TIME;
        if (product->is_saved && product->kind == TREE_DEBUG_INFO &&
            product_is_still_flagged(product) &&
            !tree_copy(products_copy_path(products, product, best->tag).path, product->path, &as,
                       err))
            return false;
    }
    return comparison_swap_in(loop, best, err);
}

bool delivery_run(struct loop *loop, const struct candidate *winner, whet_error *err)
{
    struct pgo_result *result = &loop->result;
    const struct candidate *compiled = winner->input ? winner->input : winner;
    const struct candidate *programs[PGO_MAX_PROGRAMS] = {&loop->baseline};
    result->programs[0] = result_name(loop, "baseline");
    result->program_count = 1;
    /* Unless the user asked for BOLT, a race has chosen between these two already. */
    if (!winner->input || loop->options->bolt) {
        programs[result->program_count] = compiled;
        result->programs[result->program_count++] = result_name(loop, "pgo");
    }
    if (winner->input) {
        programs[result->program_count] = winner;
        result->programs[result->program_count++] = result_name(loop, "bolt");
    }
    if (loop_measuring_line(loop)) {
        loop_say(loop, "measuring");
        if (!comparison_confirm(loop, programs, search_seconds_to_confirm(loop), err))
            return false;
        double speed = bench_speed(&result->bench, result->program_count - 1).ratio;
        for (size_t i = 0; result->has_raced && i < result->trial_count; i++)
            result->trials[i].speed *= speed / winner->speed;
    }
    const struct candidate *best = result->best ? programs[result->best] : NULL;
    if ((best && !leave_in_tree(loop, best, err)) ||
        !add_program(loop, &loop->baseline, "baseline", err) ||
        !add_program(loop, compiled, "pgo", err) ||
        (winner->input && !add_program(loop, winner, "bolt", err)) ||
        !add_recipe(loop, winner, best != compiled, err) ||
        !results_publish(loop->options->output, steps_path(&loop->steps, "out"), err))
        return false;
    loop->products->has_gain = best != NULL;
    return true;
}
