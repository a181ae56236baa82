/* SPDX-License-Identifier: MIT
 * The loop from the baseline to the verdict. */
#include "pgo/pgo.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "counts/code.h"
#include "pgo/building.h"

#define FLAGS_NAME "flags"

static const char *product(struct loop *loop, const char *name)
{
    return steps_text(&loop->steps, "%s/out/%s", loop->steps.folder, name);
}

/* Names the next program. */
static const char *add_program(struct loop *loop, const char *suffix)
{
    struct pgo_result *result = loop->result;
    const char *name = steps_text(&loop->steps, "%s.%s", basename(loop->binary), suffix);
    return product(loop, result->programs[result->program_count++] = name);
}

static bool check_possible(struct loop *loop, whet_error *err)
{
    struct toolchain *t = &loop->toolchain;
    if (t->counting == PGO_BEST)
        t->counting = toolchain_has_probes(t) ? PGO_PROBES : PGO_LINES;
    loop->result->profile = toolchain_profile_name(t);
    loop->profile = product(loop, loop->result->profile);
    if (t->compiler == COMPILER_GO && (t->mode == PGO_INSTRUMENT || t->bolt))
        return error_set(err, WHET_UNSUPPORTED, "Go takes neither --mode instrument nor --bolt");
    return toolchain_has_probes(t) || t->counting == PGO_LINES ||
           (t->compiler == COMPILER_RUSTC && t->counting == PGO_CONTEXTS) ||
           error_set(err, WHET_UNSUPPORTED,
                     "only clang %d and later count by probes; use --count lines for %s",
                     FIRST_CLANG_WITH_PROBES, loop->binary);
}

/* The new build must count as the recorded one did. It is read before a build can replace it. */
static bool use_recordings(struct loop *loop, whet_error *err)
{
    struct toolchain *t = &loop->toolchain;
    const char *path =
        loop->options->recorded_binary ? loop->options->recorded_binary : loop->binary;
    if (!path || access(path, F_OK) != 0)
        return error_set(err, WHET_NOT_FOUND,
                         "name the binary that was recorded, with --recorded-binary");
    CLEANUP(code_close) struct code code = {0};
    if (!code_open(&code, path, NULL, &(struct elf_search){0}, err) ||
        !toolchain_identify(t, code.binary, err))
        return false;
    if (t->compiler == COMPILER_CLANG)
        t->counting = code.has_probes ? MAX(t->counting, PGO_PROBES) : PGO_LINES;
    t->is_flow_sensitive = code.is_flow_sensitive;
    loop_say(loop, "making the profile from the recordings");
    return check_possible(loop, err) && training_from_recordings(loop, path, err);
}

static bool train(struct loop *loop, whet_error *err)
{
    const struct toolchain *t = &loop->toolchain;
    if (!check_possible(loop, err))
        return false;
    if (t->compiler == COMPILER_GO)
        return training_from_runs(loop, err);
    loop_say(loop, "building with %s for training", toolchain_name(t));
    struct build_flags flags =
        toolchain_training_flags(t, &loop->steps, steps_path(&loop->steps, "raw"));
    return building_make(loop, "training", flags, err) && training_from_runs(loop, err);
}

static bool build_all(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct toolchain *t = &loop->toolchain;
    building_find_named_binary(loop);
    if (o->recording_count && !use_recordings(loop, err))
        return false;
    struct toolchain recorded = *t;
    loop_say(loop, "building the baseline");
    if (!building_make_baseline(loop, err) ||
        !project_copy_file(loop->binary, add_program(loop, "baseline"), err))
        return false;
    if (o->recording_count && recorded.compiler != t->compiler)
        return error_set(err, WHET_UNSUPPORTED, "%s built the recorded binary, but %s built %s",
                         toolchain_name(&recorded), toolchain_name(t), loop->binary);
    if (!o->recording_count && !train(loop, err))
        return false;
    loop_say(loop, "building with the profile");
    return building_make(loop, "optimized", toolchain_final_flags(t, &loop->steps, loop->profile),
                         err) &&
           project_copy_file(loop->binary, add_program(loop, "pgo"), err) &&
           (!o->bolt || training_for_bolt(loop, add_program(loop, "bolt"), err));
}

/* Each program takes its turn at the binary's own path, so that nothing else differs. */
static bool measure(struct loop *loop, const char *line, whet_error *err)
{
    struct pgo_result *result = loop->result;
    struct bench_command commands[COUNT_OF(result->programs)];
    const char *swaps[COUNT_OF(commands)][6], *argv[] = {"sh", "-c", line, NULL};
    loop_say(loop, "measuring");
    for (size_t i = 0; i < result->program_count; i++) {
        const char *program = product(loop, result->programs[i]);
        const char *swap[] = {"cp", "--remove-destination", "--", program, loop->binary, NULL};
        memcpy(swaps[i], swap, sizeof swap);
        commands[i] = (struct bench_command){result->programs[i], (char *const *)argv,
                                             .prepare = (char *const *)swaps[i]};
        if (!project_copy_file(program, loop->binary, err) ||
            !loop_run_program(loop, steps_text(&loop->steps, "a run with %s", commands[i].name),
                              line, err))
            return false;
    }
    if (!bench_run(commands, result->program_count, &loop->options->bench, &result->bench, err))
        return false;
    return result->bench.rounds || error_set(err, WHET_SYSTEM, "interrupted");
}

static bool write_flags(struct loop *loop, const char *output, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *profile = steps_text(steps, "%s/%s", output, loop->result->profile);
    struct build_flags flags =
        toolchain_final_flags(&loop->toolchain, steps, steps_quote(steps, profile));
    return steps_write(
               steps, "out/" FLAGS_NAME,
               steps_text(steps, "%s%s%s\n", flags.compile, *flags.link ? " " : "", flags.link),
               err) &&
           (chmod(product(loop, FLAGS_NAME), 0644) == 0 || error_system(err, "cannot write flags"));
}

/* A folder of earlier results is known by its file of flags. */
static bool check_output(struct loop *loop, whet_error *err)
{
    const char *output = loop->options->output;
    return access(output, F_OK) != 0 || rmdir(output) == 0 ||
           access(steps_text(&loop->steps, "%s/" FLAGS_NAME, output), F_OK) == 0 ||
           error_set(err, WHET_UNSUPPORTED,
                     "%s exists and is not from an earlier run; choose another with --output",
                     output);
}

static bool deliver(struct loop *loop, whet_error *err)
{
    struct steps *steps = &loop->steps;
    struct pgo_result *result = loop->result;
    const char *output = loop->options->output;
    char real[PATH_MAX];
    if ((mkdir(output, 0777) != 0 && errno != EEXIST) || !realpath(output, real))
        return error_system(err, "cannot make %s", output);
    const char *line = steps_text(
        steps, "cd %s && rm -rf -- *.baseline *.pgo *.bolt profile.* && cp -R %s/out/. .",
        steps_quote(steps, real), steps->folder);
    return write_flags(loop, real, err) &&
           project_copy_file(product(loop, result->programs[result->program_count - 1]),
                             loop->binary, err) &&
           steps_run(steps, "output", "copying the results", line, err);
}

static bool prepare(struct loop *loop, whet_error *err)
{
    struct steps *steps = &loop->steps;
    if (mkdir(steps_path(steps, "out"), 0777) != 0 || mkdir(steps_path(steps, "bin"), 0777) != 0)
        return error_system(err, "cannot make a folder in %s", steps->folder);
    if (loop->options->bolt && !steps_run(steps, "bolt", "BOLT", FIND_BOLT, err))
        return error_set(err, WHET_NOT_FOUND, "--bolt needs llvm-bolt, which is not installed");
    return check_output(loop, err) && project_save(&loop->project, err);
}

/* The logs stay, and so does the copy of the tree if it could not all be put back. */
static void recover(struct loop *loop)
{
    struct pgo_result *result = loop->result;
    whet_error why;
    result->kept_folder = loop->steps.folder;
    result->failed_log = loop->steps.failed_log;
    result->was_restored = project_restore(&loop->project, &why);
    if (result->was_restored)
        project_remove(steps_path(&loop->steps, "tree"));
    else
        warning(loop->options->warnings, "%s", why.message);
}

bool pgo_run(const struct pgo_options *o, struct pgo_result *result, whet_error *err)
{
    struct loop loop = {o, result, .steps.interrupted = o->interrupted, .binary = o->binary,
                        .toolchain = {.mode = o->mode, .counting = o->counting, .bolt = o->bolt}};
    loop.project.steps = &loop.steps;
    const char *line = o->measure ? o->measure : o->run;
    bool ok = steps_start(&loop.steps, err) && prepare(&loop, err) && build_all(&loop, err) &&
              (!line || measure(&loop, line, err)) && deliver(&loop, err);
    if (!ok && loop.project.is_saved)
        recover(&loop);
    else if (loop.steps.folder)
        project_remove(loop.steps.folder);
    project_free(&loop.project);
    result->binary = loop.binary;
    result->arena = loop.steps.arena;
    return ok;
}

void pgo_result_free(struct pgo_result *result)
{
    bench_results_free(&result->bench);
    arena_free(&result->arena);
}
