/* SPDX-License-Identifier: MIT
 * The order of a PGO job, from the baseline build to the verdict and the cleaning up. */
#include "pgo/pgo.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/setting.h"
#include "os/descendants.h"
#include "pgo/files/results.h"
#include "pgo/loop.h"

#define FLAGS_NAME "flags"
#define FAILED_NAME "failed" /* This file tells the keeper to leave the logs. */

enum {
    FIRST_CLANG_WITH_PROBES = 16, /* In the encoding that whet reads. */
    /* A job that was just killed holds the lock until its keeper has cleaned up. */
    LOCK_TRIES = 150,
    LOCK_PAUSE_MICROSECONDS = 20000,
};

/* Settles the kind of profile, and refuses options that the compiler cannot follow. */
static bool choose_profile(struct loop *loop, whet_error *err)
{
    struct toolchain *t = &loop->toolchain;
    bool has_probes = t->compiler == COMPILER_CLANG && t->version >= FIRST_CLANG_WITH_PROBES;
    if (t->counting == PGO_BEST)
        t->counting = has_probes ? PGO_PROBES : PGO_LINES;
    loop->result.profile = toolchain_profile_name(t);
    loop->profile = loop_result_path(loop, loop->result.profile);
    if (t->compiler == COMPILER_GO && (t->mode == PGO_INSTRUMENT || t->bolt))
        return error_set(err, WHET_UNSUPPORTED, "Go takes neither %s nor %s",
                         setting("instrumentation"), setting("the BOLT step"));
    return has_probes || t->counting == PGO_LINES ||
           (t->compiler == COMPILER_RUSTC && t->counting == PGO_CONTEXTS) ||
           error_set(err, WHET_UNSUPPORTED,
                     "only clang %d and later count by probes; use %s for %s",
                     FIRST_CLANG_WITH_PROBES, setting("counting by lines"), loop->binary);
}

/* Makes the profile before any build can replace the recorded binary. The optimized build must
 * count as that binary did, by probes or by lines. */
static bool use_recordings(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct toolchain *t = &loop->toolchain;
    const char *path = o->recorded_binary ? o->recorded_binary : loop->binary;
    if (!path || access(path, F_OK) != 0)
        return error_set(err, WHET_NOT_FOUND, "name the binary that was recorded, with %s",
                         setting("the option for that binary"));
    CLEANUP(code_close) struct code code = {0};
    if (!code_open(&code, path, NULL, &(struct elf_search){0}, err) ||
        !toolchain_identify(t, code.binary, err))
        return false;
    if (t->compiler == COMPILER_CLANG)
        t->counting = code.has_probes ? MAX(t->counting, PGO_PROBES) : PGO_LINES;
    t->is_flow_sensitive = code.is_flow_sensitive;
    loop_say(loop, "making the profile from the recordings");
    return choose_profile(loop, err) &&
           training_convert(loop, path, o->recordings, o->recording_count, err);
}

static bool train(struct loop *loop, whet_error *err)
{
    const struct toolchain *t = &loop->toolchain;
    if (t->compiler == COMPILER_GO)
        return training_from_runs(loop, err);
    loop_say(loop, "building with %s for training", compiler_name(t->compiler));
    struct build_flags flags =
        toolchain_training_flags(t, &loop->steps, steps_path(&loop->steps, "raw"));
    return building_make(loop, "training", flags, err) && training_from_runs(loop, err);
}

/* Finds files that are in the results' way before the long steps, whose work would be lost. */
static bool check_output(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    const char *names[] = {loop->result.profile, comparison_program_name(loop, 0),
                           comparison_program_name(loop, 1), comparison_program_name(loop, 2),
                           "profile.fdata"};
    for (size_t i = 0; i < (o->bolt ? COUNT_OF(names) : 3); i++)
        if (!results_check(o->output, names[i], err))
            return false;
    return true;
}

static bool make_baseline(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct toolchain *t = &loop->toolchain;
    building_find_named_binary(loop);
    if (o->recording_count && !use_recordings(loop, err))
        return false;
    enum compiler recorded = t->compiler;
    loop_say(loop, "building the baseline");
    if (!building_make_baseline(loop, err))
        return false;
    if (o->recording_count && recorded != t->compiler)
        return error_set(err, WHET_UNSUPPORTED, "%s built the recorded binary, but %s built %s",
                         compiler_name(recorded), compiler_name(t->compiler), loop->binary);
    return choose_profile(loop, err) && check_output(loop, err) &&
           toolchain_ask_rustc(t, &loop->steps, o->build, err) &&
           comparison_add(loop, loop->binary, err);
}

static bool optimize(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    const char *line = o->measure ? o->measure : o->run;
    const char *bolted = steps_path(&loop->steps, "bolted");
    if (!o->recording_count && !train(loop, err))
        return false;
    loop_say(loop, "building with the profile");
    struct build_flags flags = toolchain_final_flags(&loop->toolchain, &loop->steps, loop->profile);
    return building_make(loop, "optimized", flags, err) &&
           comparison_add(loop, loop->binary, err) &&
           (!o->bolt ||
            (training_for_bolt(loop, bolted, err) && comparison_add(loop, bolted, err))) &&
           (!line || comparison_run(loop, line, err));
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
    loop->result.program_count = 1;
    loop->contents = (struct build_id){0};
    if (!loop->options->recording_count)
        tree_remove(loop->profile);
    return optimize(loop, err);
}

static bool write_flags(struct loop *loop, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *output = loop->options->output;
    char real[PATH_MAX];
    if ((mkdir(output, 0777) != 0 && errno != EEXIST) || !realpath(output, real))
        return error_system(err, "cannot make %s", output);
    const char *profile = steps_text(steps, "%s/%s", real, loop->result.profile);
    return steps_write(steps, "out/" FLAGS_NAME,
                       toolchain_flags_for_user(&loop->toolchain, steps, profile), err) &&
           (chmod(loop_result_path(loop, FLAGS_NAME), 0644) == 0 ||
            error_system(err, "cannot write flags"));
}

static bool deliver(struct loop *loop, whet_error *err)
{
    size_t best = loop->result.best;
    if ((best && !comparison_swap_in(loop, best, err)) || !write_flags(loop, err) ||
        !results_publish(loop->options->output, steps_path(&loop->steps, "out"), err))
        return false;
    loop->products->has_gain = best > 0;
    return true;
}

static bool prepare(struct loop *loop, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *output = loop->options->output;
    if (mkdir(steps_path(steps, "out"), 0777) != 0 || mkdir(steps_path(steps, "bin"), 0777) != 0)
        return error_system(err, "cannot make a folder in %s", steps->folder);
    if (loop->options->bolt && !steps_call(steps, "bolt", "BOLT", steps_shell, FIND_BOLT, err)) {
        steps->failed_log = NULL;
        return error_set(err, WHET_NOT_FOUND, "%s needs llvm-bolt, which is not installed",
                         setting("the BOLT step"));
    }
    return results_settle(output, err) && results_check(output, FLAGS_NAME, err);
}

static int work(void *context, pid_t keeper)
{
    struct loop *loop = context;
    const struct pgo_options *o = loop->options;
    whet_error err, why;
    bool has_begun = prepare(loop, &err);
    bool ok = has_begun && make_baseline(loop, &err) && optimize_or_repeat(loop, &err) &&
              deliver(loop, &err);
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
    ok &= results_settle(loop->options->output, err);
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
                        .toolchain = {.mode = o->mode, .counting = o->counting, .bolt = o->bolt}};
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
