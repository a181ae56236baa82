/* SPDX-License-Identifier: MIT
 * Runs a program that the compiler has instrumented, and gathers its counts. */
#include <unistd.h>

#include "base/clock.h"
#include "base/file_list.h"
#include "base/setting.h"
#include "pgo/training/training.h"

static const char *counts_suffix(const struct loop *loop)
{
    return loop->toolchain.compiler == COMPILER_GCC ? ".gcda" : ".profraw";
}

/* The build may have run instrumented programs of its own. */
static bool remove_counts(struct loop *loop, const char *raw, whet_error *err)
{
    CLEANUP(file_list_free) struct file_list files = {0};
    bool ok = file_list_under(raw, counts_suffix(loop), &files, err);
    for (size_t i = 0; i < files.paths.count; i++)
        unlink(files.paths.data[i]);
    return ok;
}

/* A program that a signal ends leaves an empty file. */
static bool has_counts(struct loop *loop, const char *raw, bool *out, whet_error *err)
{
    CLEANUP(file_list_free) struct file_list files = {0};
    bool ok = file_list_under(raw, counts_suffix(loop), &files, err);
    *out = false;
    for (size_t i = 0; i < files.paths.count; i++) {
        struct stat about;
        *out |= stat(files.paths.data[i], &about) == 0 && about.st_size > 0;
    }
    return ok;
}

/* GCC's counts go beside its notes, so the folder is the one for those. */
static bool count(struct loop *loop, struct build_flags flags, const char *earlier,
                  const char *profile, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const struct pgo_options *o = loop->options;
    const struct toolchain *t = &loop->toolchain;
    const char *raw = steps_path(steps, TOOLCHAIN_GRAPHS),
               *find = toolchain_find_profdata(t, steps);
    const char *command =
        setting(o->server.serve ? SETTING("the load command") : SETTING("the training command"));
    if (t->compiler != COMPILER_GCC &&
        !steps_call(steps, "profile", "looking for llvm-profdata", steps_shell, find, err))
        return false;
    loop_say(loop, "building with %s for training", compiler_name(t->compiler));
    if (!building_make(loop, "training", flags, err) || !remove_counts(loop, raw, err))
        return false;
    loop_say(loop, "running the instrumented program");
    uint64_t start = clock_now();
    bool is_counted;
    if (!workload_run(loop, (struct workload){.what = command, .line = o->run, .is_training = true},
                      err)) {
        loop->is_hopeless |= !o->server.serve && strstr(err->message, "failed with status");
        return false;
    }
    loop->durations.training = clock_seconds_since(start);
    if (!has_counts(loop, raw, &is_counted, err))
        return false;
    if (!is_counted)
        return error_set(err, WHET_NOT_FOUND,
                         "%s left no counts; it must run %s, which must end by exit()", command,
                         loop->binary);
    if (t->compiler == COMPILER_GCC)
        return gcda_collect(steps, profile, err);
    return steps_call(
        steps, "profile", "merging the counts", steps_shell,
        steps_text(steps, "%s\"$profdata\" merge %s %s -o %s", find, raw, earlier, profile), err);
}

bool counting_train(struct loop *loop, struct recipe recipe, const char *profile, whet_error *err)
{
    const char *raw = steps_path(&loop->steps, TOOLCHAIN_GRAPHS);
    return count(loop, flags_for_training(&loop->toolchain, &loop->steps, recipe, raw), "", profile,
                 err);
}

bool counting_train_again(struct loop *loop, const struct candidate *candidate, const char *profile,
                          whet_error *err)
{
    struct steps *steps = &loop->steps;
    struct build_flags flags =
        flags_for_optimizing(&loop->toolchain, steps, candidate->recipe, candidate->profile);
    flags.compile = steps_text(steps, "%s -fcs-profile-generate=%s", flags.compile,
                               steps_path(steps, TOOLCHAIN_GRAPHS));
    return count(loop, flags, candidate->profile, profile, err);
}
