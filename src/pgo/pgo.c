/* SPDX-License-Identifier: MIT
 * The order of a PGO job, from the baseline build to the verdict and the cleaning up. */
#include "pgo/pgo.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/setting.h"
#include "os/descendants.h"
#include "pgo/files/results.h"
#include "pgo/saved.h"
#include "pgo/training/training.h"

#define FAILED_NAME "failed" /* This file tells the keeper to leave the logs. */

enum {
    /* A job that was just killed holds the lock until its keeper has cleaned up. */
    LOCK_TRIES = 150,
    LOCK_PAUSE_MICROSECONDS = 20000,
};

const char *loop_new_path(struct loop *loop, const char *name)
{
    return steps_text(&loop->steps, "%s/%u-%s", loop->steps.folder, loop->next_tag++, name);
}

/* Finds files that are in the results' way before any build, as far as their names are known. */
static bool check_output(struct loop *loop, whet_error *err)
{
    const char *output = loop->options->output;
    const char *suffixes[] = {"baseline", "pgo"};
    bool ok = results_settle(output, err) && results_check(output, SAVED_FLAGS, err) &&
              results_check(output, SAVED_RECIPE, err);
    char real[PATH_MAX];
    for (size_t i = 0; ok && loop->binary && i < COUNT_OF(suffixes); i++)
        ok = results_check(output,
                           steps_text(&loop->steps, "%s.%s",
                                      basename(realpath(loop->binary, real) ?: loop->binary),
                                      suffixes[i]),
                           err);
    return ok;
}

static bool make_baseline(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct toolchain *t = &loop->toolchain;
    if (!tree_add_outside_places(&loop->products->tree, o->build, err) ||
        !products_before_baseline(loop->products, loop->binary, err) ||
        (o->recordings.count && !sampling_read_production(loop, err)))
        return false;
    enum compiler recorded = t->compiler;
    loop_say(loop, "building the baseline");
    if (!building_make_baseline(loop, err))
        return false;
    if (o->recordings.count && recorded != t->compiler)
        return error_set(err, WHET_UNSUPPORTED, "%s built the recorded binary, but %s built %s",
                         compiler_name(recorded), compiler_name(t->compiler), loop->binary);
    return search_check(loop, err) && toolchain_ask(t, &loop->steps, o->build, err);
}

static bool optimize(struct loop *loop, whet_error *err)
{
    const struct candidate *winner;
    return search_run(loop, &winner, err) && delivery_run(loop, winner, err);
}

/* A command such as `make bench` finds the backdated files out of date, and rebuilds them without
 * whet's flags. The second try leaves their times alone. That is not the first choice, since make
 * would take them for its own if whet and the keeper were both killed. */
static bool optimize_or_repeat(struct loop *loop, whet_error *err)
{
    if (optimize(loop, err))
        return true;
    if (!loop->was_rebuilt)
        return false;
    loop_say(loop, "that command built the program again; repeating with its files up to date");
    loop->products->stays_fresh = true;
    loop->steps.failed_log = NULL;
    loop->is_hopeless = false;
    return optimize(loop, err);
}

static bool prepare(struct loop *loop, whet_error *err)
{
    struct steps *steps = &loop->steps;
    if (mkdir(steps_path(steps, "out"), 0777) != 0)
        return error_system(err, "cannot make a folder in %s", steps->folder);
    if (loop->options->saved)
        return true;
    building_find_named_binary(loop);
    return (!loop->options->bolt || bolt_find(loop, err)) && check_output(loop, err);
}

static int work(void *context, pid_t keeper)
{
    struct loop *loop = context;
    const struct pgo_options *o = loop->options;
    whet_error err, why;
    loop->steps.keeper = keeper;
    bool has_begun = prepare(loop, &err);
    bool ok = has_begun && workload_check_commands(loop, &err) &&
              (o->saved ? reuse_run(loop, &err)
                        : make_baseline(loop, &err) && optimize_or_repeat(loop, &err));
    descendants_end(keeper, 0);
    if (ok)
        ok = products_clean_up(loop->products, &err);
    else if (!products_clean_up(loop->products, &why))
        warning(o->warnings, "%s", why.message);
    if (!ok && has_begun && steps_write(&loop->steps, FAILED_NAME, "", &why)) {
        loop->result.kept_folder = loop->steps.folder;
        loop->result.failed_log = loop->steps.failed_log;
    }
    loop->result.binary = loop->binary;
    int status = o->conclude(o->context, &loop->result, ok ? NULL : &err);
    bench_results_free(&loop->result.bench);
    printed_free(&loop->printed);
    if (loop->from_production)
        place_counts_free(loop->from_production);
    return status;
}

static void backdate_flagged(void *context)
{
    products_backdate_flagged(((struct loop *)context)->products);
}

static bool clean_up(void *context, whet_error *err)
{
    struct loop *loop = context;
    struct steps *steps = &loop->steps;
    bool ok = products_clean_up(loop->products, err);
    ok &= loop->options->saved || results_settle(loop->options->output, err);
    bool has_failed = unlink(steps_path(steps, FAILED_NAME)) == 0;
    tree_remove(has_failed ? steps_path(steps, PRODUCTS_COPIES) : steps->folder);
    return ok;
}

/* A file system without locks gives no protection, but is no reason to fail. */
static bool lock_current_folder(int fd, whet_error *err)
{
    for (int i = 0; i < LOCK_TRIES; i++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return true;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return error_set(err, WHET_UNSUPPORTED, "another %s is at work in the current folder",
                     setting("PGO job"));
}

bool pgo_run(const struct pgo_options *o, struct keeper_ending *ending, whet_error *err)
{
    struct loop loop = {.options = o,
                        .binary = o->binary,
                        .start = clock_now(),
                        .baseline = {.name = "baseline", .tag = "baseline"},
                        .toolchain = {.counting = o->counting}};
    struct keeper_job job = {
        .work = work, .on_worker_end = backdate_flagged, .clean_up = clean_up, .context = &loop};
    *ending = (struct keeper_ending){.status = EXIT_FAILURE};
    AUTO_CLOSE int folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_system(err, "cannot open the current folder");
    bool ok = lock_current_folder(folder, err) && steps_start(&loop.steps, err) &&
              (loop.products = products_open(loop.steps.folder, err)) &&
              keeper_run(&job, ending, err);
    if (!ok && loop.steps.folder)
        rmdir(loop.steps.folder);
    flock(folder, LOCK_UN); /* A step that outlived a killed keeper still has the descriptor. */
    products_close(loop.products);
    arena_free(&loop.steps.arena);
    return ok;
}
