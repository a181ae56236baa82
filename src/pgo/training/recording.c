/* SPDX-License-Identifier: MIT
 * Records the training command until there are enough samples. */
#include <sys/wait.h>

#include "base/clock.h"
#include "base/setting.h"
#include "pgo/training/training.h"
#include "record/sources/events/plan.h"

#define PATIENCE_SECONDS 3.0 /* How long short runs may give no sample. */

enum {
    ENOUGH_SAMPLES = 20000, /* Where there is no density to judge by. */
    FEWEST_SAMPLES = 10000, /* Density is of the hot code, but the rest must not seem cold. */
    GO_FREQUENCY = 5000,    /* Go weighs only calls, by the stacks of plain samples. */
    OVERHEAD_PERCENT = 50,
};

/* A step that records one run of the training command. */
struct recording {
    const struct loop *loop;
    const char *path;
    bool needs_stacks;
};

static bool is_go(const struct loop *loop)
{
    return loop->toolchain.compiler == COMPILER_GO;
}

/* Returns the line's status as a shell would give it. */
static int record_line(const void *context, const char *line)
{
    const struct recording *recording = context;
    const struct pgo_options *o = recording->loop->options;
    struct record_job job = {
        .options = {.output = recording->path, .ptrace = o->ptrace, .stitch = true},
        .argv = (char *[]){"sh", "-c", (char *)line, NULL},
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

/* The fraction of enough samples that a binary has. */
static double share_of_enough(const struct loop *loop, const struct profgen_result *result)
{
    if (is_go(loop) || result->is_plain)
        return (double)result->tally.without_branches / (double)ENOUGH_SAMPLES;
    if (result->lacks_source) /* A build for BOLT may have no lines. */
        return (double)result->tally.with_branches / (double)ENOUGH_SAMPLES;
    return MIN(result->density / FEEDBACK_ENOUGH_DENSITY,
               (double)result->tally.with_branches / (double)FEWEST_SAMPLES);
}

/* Lists the products that have samples, and sets `*share` by the one that has the most. If none has
 * any, `err` has the reason for the binary. */
static bool judge(const struct loop *loop, struct recordings *r, double *share, whet_error *err)
{
    const struct products *products = loop->products;
    uint64_t most = 0;
    r->sampled_count = 0;
    for (size_t i = 0; i < products->count && r->sampled_count < COUNT_OF(r->sampled); i++) {
        const struct product *product = &products->items[i];
        bool is_binary = product == products->binary;
        if (!is_binary && !(product->was_run && product->is_flagged))
            continue;
        struct profgen_options options = {
            PROFGEN_DEFAULTS,        .recordings = r->paths,    .recording_count = r->count,
            .binary = product->path, .format = PROFGEN_NOTHING, .workers = 1};
        struct profgen_result result;
        whet_error why;
        if (!profgen_run(&options, NULL, &result, &why) && !result.lacks_source) {
            if (is_binary || !error_is_survivable(&why))
                *err = why;
            if ((is_binary && !result.lacks_samples) || !error_is_survivable(&why))
                return false;
            continue;
        }
        r->sampled[r->sampled_count++] = product;
        uint64_t count = result.tally.with_branches + result.tally.without_branches;
        if (count >= most) {
            most = count;
            *share = share_of_enough(loop, &result);
        }
    }
    return true;
}

/* Judging reads all the recordings so far, so it is repeated only when there are half as many
 * again. */
bool recording_make(struct loop *loop, bool needs_stacks, double seconds, struct recordings *out,
                    whet_error *err)
{
    struct steps *steps = &loop->steps;
    const struct pgo_options *o = loop->options;
    const char *command =
        setting(o->server.serve ? SETTING("the load command") : SETTING("the training command"));
    const char *stem = loop_new_path(loop, "run");
    uint64_t start = clock_now();
    double share = 0;
    out->count = out->sampled_count = 0;
    for (size_t judged = 0; share < 1;) {
        char *path = steps_text(steps, "%s%zu.data", stem, out->count + 1);
        out->paths[out->count++] = path;
        struct recording recording = {.loop = loop, .path = path, .needs_stacks = needs_stacks};
        if (!workload_run(loop,
                          (struct workload){.what = steps_text(steps, "recording %s", command),
                                            .line = o->run,
                                            .run = record_line,
                                            .context = &recording,
                                            .is_training = true},
                          err))
            return false;
        bool is_last = clock_seconds_since(start) >= seconds || out->count == RECORDING_MOST_RUNS;
        if (!is_last && 2 * out->count < 3 * judged)
            continue;
        judged = out->count;
        if (!judge(loop, out, &share, err))
            return false;
        if (!out->sampled_count && (is_last || clock_seconds_since(start) > PATIENCE_SECONDS)) {
            whet_error why = *err;
            loop->is_hopeless = true;
            return error_set(err, WHET_NOT_FOUND,
                             "%s gave no samples of %s, which it must run (%.600s)", command,
                             loop->binary, why.message);
        }
        if (is_last)
            break;
    }
    loop_say(loop, "recorded %zu run%s", out->count, out->count == 1 ? "" : "s");
    if (share < 1 && seconds >= o->training_seconds)
        warning(o->warnings, "that is about %.0f%% of the samples that would be enough; raise %s",
                MIN(100 * share, 99), setting("the training time"));
    return true;
}
