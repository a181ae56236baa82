/* SPDX-License-Identifier: MIT
 * Makes profiles: records the training command until there are enough samples and converts the
 * recordings, or runs an instrumented program and merges its counts. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/setting.h"
#include "formats/pprof/pprof.h"
#include "pgo/loop.h"
#include "record/sources/events/plan.h"

#define BOLT_FLAGS                                                                                 \
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold"

#define PATIENCE_NANOSECONDS UINT64_C(3000000000) /* How long short runs may give no sample. */

enum {
    ENOUGH_SAMPLES = 20000, /* Where there is no density to judge by. */
    GO_FREQUENCY = 5000,    /* Go weighs only calls, by the stacks of plain samples. */
    OVERHEAD_PERCENT = 50,
    MOST_RECORDINGS = 1000,
};

/* A step that records one run of the training command. */
struct recording {
    const struct loop *loop;
    const char *path;
    bool needs_stacks;
};

/* A step that makes a profile of recordings. */
struct conversion {
    const struct loop *loop;
    const char *binary, *output;
    char *const *recordings;
    size_t count;
    bool is_for_bolt;
    int kept_warnings; /* A file that gets each warning for the user, with a NUL after it. */
};

static bool is_go(const struct loop *loop)
{
    return loop->toolchain.compiler == COMPILER_GO;
}

/* A step_function, whose status is the training command's as a shell would give it. */
static int record_run_of_command(const void *context)
{
    const struct recording *recording = context;
    const struct pgo_options *o = recording->loop->options;
    struct record_job job = {
        .options = {.output = recording->path, .ptrace = o->ptrace, .stitch = true},
        .argv = (char *[]){"sh", "-c", (char *)o->run, NULL},
        .warnings = o->warnings,
    };
    if (!recording->needs_stacks)
        job.options.call_graph = RECORD_CALL_GRAPH_NONE;
    if (is_go(recording->loop)) {
        job.options.frequency = record_safe_frequency(GO_FREQUENCY);
    } else {
        job.options.branches = RECORD_BRANCHES_ANY;
        job.options.overhead = OVERHEAD_PERCENT;
    }
    struct record_result result;
    whet_error err;
    o->hooks->complete_job(&job);
    if (record_run(&job, &result, &err)) {
        int status = result.wait_status;
        return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    if (result.start == RECORD_COMMAND_NOT_FOUND)
        return 127;
    return result.start == RECORD_COMMAND_NOT_RUNNABLE ? 126 : EXIT_FAILURE;
}

/* Sets `*share` to the fraction of enough samples that the recordings have. If they have none of
 * the binary, the share is negative and `err` has the reason. */
static bool judge(const struct loop *loop, char *const *paths, size_t count, double *share,
                  whet_error *err)
{
    struct profgen_options options = {PROFGEN_DEFAULTS,          .recordings = paths,
                                      .recording_count = count,  .binary = loop->binary,
                                      .format = PROFGEN_NOTHING, .workers = 1};
    struct profgen_result result;
    bool ok = profgen_run(&options, NULL, &result, err);
    if (result.lacks_samples)
        *share = -1;
    else if (is_go(loop) || result.is_plain)
        *share = (double)result.tally.without_branches / (double)ENOUGH_SAMPLES;
    else if (result.lacks_source) /* A build for BOLT may have no lines. */
        *share = (double)result.tally.with_branches / (double)ENOUGH_SAMPLES;
    else
        *share = result.density / FEEDBACK_ENOUGH_DENSITY;
    return ok || result.lacks_samples || result.lacks_source;
}

/* Records runs to NAME1.data, NAME2.data and so on. Judging reads all the recordings so far, so it
 * is repeated only when there are half as many again. */
static bool record_enough(struct loop *loop, bool needs_stacks, const char *name,
                          char *paths[MOST_RECORDINGS], size_t *count, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *command = setting("the training command");
    const char *what = steps_text(steps, "recording %s", command);
    uint64_t start = clock_now();
    double share = 0;
    for (size_t judged = *count = 0; share < 1;) {
        char *path = steps_text(steps, "%s/%s%zu.data", steps->folder, name, *count + 1);
        paths[(*count)++] = path;
        struct recording recording = {.loop = loop, .path = path, .needs_stacks = needs_stacks};
        if (!loop_run_program(loop, what, record_run_of_command, &recording, err))
            return false;
        bool is_last = (double)(clock_now() - start) / 1e9 >= loop->options->training_seconds ||
                       *count == MOST_RECORDINGS;
        if (!is_last && 2 * *count < 3 * judged)
            continue;
        judged = *count;
        if (!judge(loop, paths, *count, &share, err))
            return false;
        if (share < 0 && (is_last || clock_now() - start > PATIENCE_NANOSECONDS))
            return error_set(err, WHET_NOT_FOUND,
                             "%s gave no samples of %s, which it must run (%s)", command,
                             loop->binary, err->message);
        if (is_last)
            break;
    }
    loop_say(loop, "recorded %zu run%s", *count, *count == 1 ? "" : "s");
    if (share < 1)
        warning(loop->options->warnings,
                "that is about %.0f%% of the samples that would be enough; raise %s",
                MIN(100 * share, 99), setting("the training time"));
    return true;
}

static bool write_feedback(const struct conversion *c, const whet_warnings *warnings,
                           struct output *out, whet_error *err)
{
    const struct pgo_options *o = c->loop->options;
    struct profgen_options options = {PROFGEN_DEFAULTS,
                                      .recordings = c->recordings,
                                      .recording_count = c->count,
                                      .binary = c->binary,
                                      .search = o->hooks->search(NULL),
                                      .warnings = warnings,
                                      .on_loaded = o->hooks->on_loaded};
    if (c->is_for_bolt)
        options.format = PROFGEN_BOLT;
    else if (c->loop->toolchain.compiler == COMPILER_GCC)
        options.format = PROFGEN_GCC;
    else if (c->loop->toolchain.counting == PGO_CONTEXTS)
        options.contexts = CONTEXTS_WANTED;
    struct profgen_result result;
    if (!profgen_run(&options, out, &result, err))
        return false;
    o->hooks->on_converted(&result);
    /* record_enough() has told the user whether its own recordings were enough. */
    profgen_warn_of_density(&result, o->recording_count ? warnings : o->warnings);
    return true;
}

static bool write_pprof(const struct conversion *c, const whet_warnings *warnings,
                        struct output *out, whet_error *err)
{
    const struct pgo_hooks *hooks = c->loop->options->hooks;
    struct load_options options = {
        .search = hooks->search(NULL), .inline_frames = true, .stitch = true, .warnings = warnings};
    struct profile *profile = profile_open(err);
    struct patterns none = {0};
    struct filter filter = {.focus = &none, .ignore = &none, .all_pprof_types = true};
    struct selection selection = {0};
    bool ok = profile && profile_load(profile, c->recordings, c->count, &options, err) &&
              selection_make(&selection, profile, &filter, err);
    if (ok)
        hooks->on_selected(&selection, out, c->recordings, c->count);
    ok = ok && pprof_format.write(&(struct write_request){.selection = &selection}, out, err);
    selection_free(&selection);
    profile_close(profile);
    return ok;
}

static void log_and_keep_warning(void *context, const char *message)
{
    const struct conversion *c = context;
    warning(c->loop->options->warnings, "%s", message);
    dprintf(c->kept_warnings, "%s%c", message, '\0');
}

/* A step_function. */
static int write_profile(const void *context)
{
    const struct conversion *c = context;
    const struct pgo_options *o = c->loop->options;
    whet_warnings kept = {.report = log_and_keep_warning, .context = (void *)c};
    const whet_warnings *warnings = c->is_for_bolt ? o->warnings : &kept;
    whet_error err;
    struct output *out = o->hooks->open_output(c->output, &err);
    bool ok = out && (is_go(c->loop) ? write_pprof : write_feedback)(c, warnings, out, &err);
    return o->hooks->close_output(out, ok, &err);
}

/* The warnings are passed on after a success. After a failure, the user sees them in the log. */
bool training_convert(struct loop *loop, const char *binary, char *const *recordings, size_t count,
                      whet_error *err)
{
    AUTO_CLOSE int kept = memfd_create("warnings", MFD_CLOEXEC);
    if (kept < 0)
        return error_system(err, "cannot start making the profile");
    struct conversion conversion = {.loop = loop,
                                    .binary = binary,
                                    .output = loop->profile,
                                    .recordings = recordings,
                                    .count = count,
                                    .kept_warnings = kept};
    if (!steps_call(&loop->steps, "profile", "making the profile", write_profile, &conversion, err))
        return false;
    char text[4096] = "";
    for (off_t at = 0; pread(kept, text, sizeof text - 1, at) > 0; at += (off_t)strlen(text) + 1)
        warning(loop->options->warnings, "%s", text);
    return true;
}

static bool train_instrumented(struct loop *loop, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *raw = steps_path(steps, "raw"), *command = setting("the training command");
    tree_remove(raw); /* The build may have run instrumented programs of its own. */
    loop_say(loop, "running the instrumented program");
    const char *line =
        steps_text(steps, "unset LLVM_PROFILE_FILE GCOV_PREFIX\n%s", loop->options->run);
    if (!loop_run_program(loop, command, steps_shell, line, err))
        return false;
    if (access(raw, F_OK) != 0)
        return error_set(err, WHET_NOT_FOUND,
                         "%s left no counts; it must run %s, which must end by exit()", command,
                         loop->binary);
    line = toolchain_merge_line(&loop->toolchain, steps, raw, loop->profile);
    return steps_call(steps, "profile", "merging the counts", steps_shell, line, err) &&
           (loop->toolchain.compiler != COMPILER_GCC ||
            gcda_write_locator(steps, steps_text(steps, "out/%s", loop->result.profile), err));
}

bool training_from_runs(struct loop *loop, whet_error *err)
{
    if (loop->toolchain.mode == PGO_INSTRUMENT)
        return train_instrumented(loop, err);
    char *paths[MOST_RECORDINGS];
    size_t count;
    bool needs_stacks = is_go(loop) || loop->toolchain.counting == PGO_CONTEXTS;
    loop_say(loop, "recording until there are enough samples");
    return record_enough(loop, needs_stacks, "run", paths, &count, err) &&
           training_convert(loop, loop->binary, paths, count, err);
}

bool training_for_bolt(struct loop *loop, const char *path, whet_error *err)
{
    struct steps *steps = &loop->steps;
    char *paths[MOST_RECORDINGS];
    struct conversion conversion = {.loop = loop,
                                    .binary = loop->binary,
                                    .output = loop_result_path(loop, "profile.fdata"),
                                    .recordings = paths,
                                    .is_for_bolt = true};
    const char *line =
        steps_text(steps, FIND_BOLT " && \"$bolt\" %s -data=%s " BOLT_FLAGS "%s -o %s",
                   steps_quote(steps, loop->binary), conversion.output,
                   loop->toolchain.has_debug_info ? " -update-debug-sections" : "", path);
    loop_say(loop, "recording for BOLT");
    return record_enough(loop, false, "bolt", paths, &conversion.count, err) &&
           steps_call(steps, "bolt", "BOLT", write_profile, &conversion, err) &&
           steps_call(steps, "bolt", "BOLT", steps_shell, line, err);
}
