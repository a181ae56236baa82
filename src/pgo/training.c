/* SPDX-License-Identifier: MIT
 * Runs the program for its feedback. Recording and converting are left to whet's own commands, so
 * the logs show lines that a user can repeat. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/setting.h"
#include "counts/import/load.h"
#include "feedback/generate/generate.h"
#include "pgo/gcda.h"
#include "pgo/loop.h"
#include "record/sources/events/plan.h"

enum {
    /* Go weighs only calls, by the stacks of plain samples. */
    ENOUGH_STACKS = 20000,
    GO_FREQUENCY = 5000,
    MOST_RECORDINGS = 1000,
};

#define PATIENCE_NANOSECONDS UINT64_C(3000000000) /* For a first sample from short runs. */

struct recordings {
    char *paths[MOST_RECORDINGS];
    size_t count;
    const char *words; /* The same for a shell. */
};

static bool is_go(const struct loop *loop)
{
    return loop->toolchain.compiler == COMPILER_GO;
}

/* The share of what would be enough; negative if there is nothing, with the cause in `err`. */
static bool judge(struct loop *loop, const struct recordings *recordings, double *share,
                  whet_error *err)
{
    struct elf_search search = {0};
    CLEANUP(code_close) struct code code = {0};
    CLEANUP(counts_free) struct counts counts = {0};
    CLEANUP(sites_free) struct sites sites = {&code, .search = &search};
    CLEANUP(feedback_free) struct feedback f = {0};
    struct counts_load load = {&code, .search = &search};
    if (!code_open(&code, loop->binary, NULL, &search, err))
        return false;
    *share = -1;
    if (!counts_load(&counts, recordings->paths, recordings->count, &load, err))
        return err->status == WHET_NOT_FOUND;
    *share = (double)load.tally.without_branches / (double)ENOUGH_STACKS;
    if (is_go(loop) || counts.samples.entries.count)
        return true;
    /* A build for BOLT may have no lines to judge by. */
    *share = (double)load.tally.with_branches / (double)ENOUGH_STACKS;
    struct generate_options how = {.uses_probes = code.has_probes};
    if (!feedback_generate(&f, &counts, &sites, &how, err))
        return err->status == WHET_NOT_FOUND;
    bool ok = feedback_density(&f, share, err);
    *share /= FEEDBACK_ENOUGH_DENSITY;
    return ok;
}

static bool record_once(struct loop *loop, bool needs_stacks, const char *name,
                        struct recordings *out, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct steps *steps = &loop->steps;
    char *path = (char *)steps_text(steps, "%s/%s%zu.data", steps->folder, name, out->count + 1);
    out->paths[out->count++] = path;
    out->words = steps_text(steps, "%s %s", out->words, path);
    const char *how = is_go(loop)
                          ? steps_text(steps, "-F %" PRIu64, record_safe_frequency(GO_FREQUENCY))
                          : "--branches --overhead 50";
    const char *line =
        steps_text(steps, "exec %s record --no-cache %s%s%s -o %s -- sh -c %s",
                   steps_quote(steps, o->whet), how, o->ptrace ? " --ptrace" : "",
                   needs_stacks ? "" : " --call-graph none", path, steps_quote(steps, o->run));
    return loop_run_program(
        loop, steps_text(steps, "recording %s", setting("the training command")), line, err);
}

static bool explain_no_samples(const struct loop *loop, whet_error *err)
{
    whet_error why = *err;
    return error_set(err, WHET_NOT_FOUND, "%s gave no samples of %s, which it must run (%s)",
                     setting("the training command"), loop->binary, why.message);
}

/* Judging costs as much as all recordings so far, so it waits for half as many again. */
static bool record_enough(struct loop *loop, bool needs_stacks, const char *name,
                          struct recordings *out, whet_error *err)
{
    uint64_t start = clock_now();
    double share = 0;
    for (size_t judged = 0; share < 1;) {
        if (!record_once(loop, needs_stacks, name, out, err))
            return false;
        bool is_last = (double)(clock_now() - start) / 1e9 >= loop->options->training_seconds ||
                       out->count == MOST_RECORDINGS;
        if (!is_last && 2 * out->count < 3 * judged)
            continue;
        judged = out->count;
        if (!judge(loop, out, &share, err))
            return false;
        if (share < 0 && (is_last || clock_now() - start > PATIENCE_NANOSECONDS))
            return explain_no_samples(loop, err);
        if (is_last)
            break;
    }
    loop_say(loop, "recorded %zu run%s", out->count, out->count == 1 ? "" : "s");
    if (share < 1)
        warning(loop->options->warnings,
                "that is about %.0f%% of the samples that would be enough; raise %s",
                MIN(100 * share, 99), setting("the training time"));
    return true;
}

/* Whether our own recordings were enough has been said. */
static bool pass_on_warnings(struct loop *loop, whet_error *err)
{
    byte_buffer log = {0};
    bool ok = file_read(steps_path(&loop->steps, "profile.log"), &log, err);
    for (char *rest = ok ? (char *)log.data : NULL, *line; (line = strsep(&rest, "\n"));) {
        whet_bytes text = bytes_of(line);
        if (scan_text(&text, "whet: warning: ") &&
            (loop->options->recording_count || !strstr(line, "times as many samples")))
            warning(loop->options->warnings, "%.*s", BYTES(text));
    }
    vec_free(&log);
    return ok;
}

static bool convert(struct loop *loop, const char *binary, const char *recordings, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const struct toolchain *t = &loop->toolchain;
    const char *verb =
        is_go(loop) ? "convert --to pprof"
                    : steps_text(steps, "profgen --binary %s%s%s", steps_quote(steps, binary),
                                 t->compiler == COMPILER_GCC ? " --to gcc" : "",
                                 t->counting == PGO_CONTEXTS ? " --context-sensitive" : "");
    const char *line =
        steps_text(steps, "%s %s -o %s --%s", steps_quote(steps, loop->options->whet), verb,
                   loop->profile, recordings);
    return steps_run(steps, "profile", "making the profile", line, err) &&
           pass_on_warnings(loop, err);
}

bool training_from_runs(struct loop *loop, whet_error *err)
{
    struct steps *steps = &loop->steps;
    if (loop->toolchain.mode == PGO_SAMPLE) {
        struct recordings recordings = {.words = ""};
        loop_say(loop, "recording until there are enough samples");
        return record_enough(loop, is_go(loop) || loop->toolchain.counting == PGO_CONTEXTS, "run",
                             &recordings, err) &&
               convert(loop, loop->binary, recordings.words, err);
    }
    const char *raw = steps_path(steps, "raw");
    tree_remove(raw); /* The build may have run programs of its own. */
    loop_say(loop, "running the instrumented program");
    const char *line =
        steps_text(steps, "unset LLVM_PROFILE_FILE GCOV_PREFIX\n%s", loop->options->run);
    if (!loop_run_program(loop, setting("the training command"), line, err))
        return false;
    if (access(raw, F_OK) != 0)
        return error_set(err, WHET_NOT_FOUND,
                         "%s left no counts; it must run %s, which must end by exit()",
                         setting("the training command"), loop->binary);
    return steps_run(steps, "profile", "merging the counts",
                     toolchain_merge_line(&loop->toolchain, steps, raw, loop->profile), err) &&
           (loop->toolchain.compiler != COMPILER_GCC ||
            gcda_write_locator(steps, steps_text(steps, "out/%s", loop->result->profile), err));
}

bool training_from_recordings(struct loop *loop, const char *recorded_binary, whet_error *err)
{
    const char *words = "";
    for (size_t i = 0; i < loop->options->recording_count; i++)
        words = steps_text(&loop->steps, "%s %s", words,
                           steps_quote(&loop->steps, loop->options->recordings[i]));
    return convert(loop, recorded_binary, words, err);
}

bool training_for_bolt(struct loop *loop, const char *path, whet_error *err)
{
    struct steps *steps = &loop->steps;
    struct recordings recordings = {.words = ""};
    loop_say(loop, "recording for BOLT");
    if (!record_enough(loop, false, "bolt", &recordings, err))
        return false;
    const char *binary = steps_quote(steps, loop->binary);
    const char *data = steps_path(steps, "out/profile.fdata");
    const char *line = steps_text(
        steps,
        "%s profgen --binary %s --to bolt -o %s%s &&\n" FIND_BOLT
        " && \"$bolt\" %s -data=%s " BOLT_FLAGS "%s -o %s",
        steps_quote(steps, loop->options->whet), binary, data, recordings.words, binary, data,
        loop->toolchain.has_debug_info ? " -update-debug-sections" : "", steps_quote(steps, path));
    return steps_run(steps, "bolt", "BOLT", line, err);
}
