/* SPDX-License-Identifier: MIT
 * Chooses and tries recipes. The first is plain feedback. Each later one adds one thing to the
 * fastest so far, the leader, and takes its place only by winning a race with it. */
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/setting.h"
#include "pgo/training/training.h"

#define RACE_SHARE 0.25        /* Of the time for a measurement. */
#define LONGEST_RECORDING 15.0 /* Seconds, for a recipe that may not win. */
#define SHORTEST_CONFIRMATION 15.0
#define LTO_SLOWDOWN 1.7 /* Of a build, until one has been timed. */
#define SLACK_SECONDS 3.0

enum {
    FIRST_CLANG_WITH_PROBES = 16, /* In the encoding that whet reads. */
};

struct search {
    struct loop *loop;
    const struct candidate *leader;
    struct pgo_trial *leading;
    bool has_bolt_to_come;
};

bool search_check(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct toolchain *t = &loop->toolchain;
    bool has_probes = t->compiler == COMPILER_CLANG && t->version >= FIRST_CLANG_WITH_PROBES;
    if (t->counting == PGO_BEST)
        t->counting = has_probes ? PGO_PROBES : PGO_LINES;
    if (t->compiler == COMPILER_GO && (o->mode == PGO_INSTRUMENT || o->bolt))
        return error_set(err, WHET_UNSUPPORTED, "Go takes neither %s nor %s",
                         setting("instrumentation"), setting("the BOLT step"));
    return has_probes || t->counting == PGO_LINES ||
           (t->compiler == COMPILER_RUSTC && t->counting == PGO_CONTEXTS) ||
           error_set(err, WHET_UNSUPPORTED,
                     "only clang %d and later count by probes; use %s for %s",
                     FIRST_CLANG_WITH_PROBES, setting("counting by lines"), loop->binary);
}

static const char *name_of(struct loop *loop, struct recipe recipe)
{
    static const char *const sources[] = {[SOURCE_COUNTERS] = "instrumentation",
                                          [SOURCE_RECONSTRUCTED] = "samples as counts",
                                          [SOURCE_SAMPLE_PROFILE] = "sample profile"};
    static const char *const extras[] = {
        "LTO", "more inlining", "no PLT", "block placement", "second pass", "BOLT"};
    const char *name = sources[recipe.source];
    for (size_t i = 0; i < COUNT_OF(extras); i++)
        if (recipe.extras >> i & 1)
            name = steps_text(&loop->steps, "%s + %s", name, extras[i]);
    return name;
}

/* Cargo and Go may find the baseline up to date, and then its time says nothing. */
static double seconds_left(const struct loop *loop)
{
    const struct durations *d = &loop->durations;
    double build = 4 * d->baseline < d->fastest_build ? d->fastest_build : d->baseline;
    double budget = loop->options->budget_seconds > 0
                        ? loop->options->budget_seconds
                        : (double)PGO_BUDGET_BUILDS * build + (double)PGO_BUDGET_SECONDS;
    return budget - SLACK_SECONDS - clock_seconds_since(loop->start);
}

static double fewest_seconds_to_confirm(const struct loop *loop)
{
    const struct bench_options *bench = &loop->options->bench;
    return fmax(fmin(bench->seconds, SHORTEST_CONFIRMATION),
                2 * (double)bench->min_rounds * loop->durations.run);
}

double search_seconds_to_confirm(const struct loop *loop)
{
    double seconds = loop->options->bench.seconds;
    return loop->options->mode != PGO_AUTO
               ? seconds
               : fmin(seconds,
                      fmax(seconds_left(loop) - 2 * loop->durations.run, SHORTEST_CONFIRMATION));
}

static double race_seconds(const struct loop *loop)
{
    return RACE_SHARE * loop->options->bench.seconds;
}

static double recording_seconds(const struct loop *loop)
{
    return fmin(loop->options->training_seconds, LONGEST_RECORDING);
}

/* Whether the leader's profile does not serve the recipe. */
static bool needs_training(const struct search *s, struct recipe recipe)
{
    unsigned added = recipe.extras & ~s->leader->recipe.extras;
    return recipe.source != s->leader->recipe.source || added & EXTRA_SECOND_PASS ||
           (added & EXTRA_LTO && s->loop->toolchain.compiler == COMPILER_RUSTC &&
            recipe.source != SOURCE_SAMPLE_PROFILE);
}

static double estimate_seconds(const struct search *s, struct recipe recipe)
{
    const struct loop *loop = s->loop;
    const struct durations *d = &loop->durations;
    unsigned added = recipe.extras & ~s->leader->recipe.extras;
    double build = s->leader->build_seconds;
    build *= added & EXTRA_LTO ? LTO_SLOWDOWN : 1;
    /* Recording doubles the time of a run. */
    double recording = recording_seconds(loop) + 2 * d->training;
    double seconds = build + d->run + fmax(race_seconds(loop) / 2, 4 * d->run);
    if (added & EXTRA_BOLT)
        return seconds + recording;
    if (!needs_training(s, recipe))
        return seconds;
    if (loop->options->recordings.count)
        return seconds + (recipe.source == SOURCE_RECONSTRUCTED ? build : 0);
    return seconds + build +
           (recipe.source == SOURCE_COUNTERS        ? d->training
            : recipe.source == SOURCE_RECONSTRUCTED ? build + recording
                                                    : recording);
}

static struct recipe with(struct recipe recipe, unsigned extra)
{
    recipe.extras |= extra;
    return recipe;
}

/* The time that the recipes before BOLT must leave. */
static double seconds_reserved(const struct search *s)
{
    return fewest_seconds_to_confirm(s->loop) +
           (s->has_bolt_to_come ? estimate_seconds(s, with(s->leader->recipe, EXTRA_BOLT)) : 0);
}

static bool train(struct search *s, struct candidate *c, double seconds, whet_error *err)
{
    struct loop *loop = s->loop;
    if (s->leader && !needs_training(s, c->recipe)) {
        c->profile = s->leader->profile;
        return true;
    }
    c->profile = loop_new_path(loop, flags_profile_name(&loop->toolchain, c->recipe.source));
    if (s->leader && c->recipe.extras & EXTRA_SECOND_PASS)
        return counting_train_again(loop, s->leader, c->profile, err);
    return c->recipe.source == SOURCE_COUNTERS
               ? counting_train(loop, c->recipe, c->profile, err)
               : sampling_train(loop, c->recipe, seconds, c->profile, err);
}

/* `seconds` is for each recording. */
static bool make(struct search *s, struct recipe recipe, double seconds, struct candidate **out,
                 whet_error *err)
{
    struct loop *loop = s->loop;
    struct candidate *c = *out = arena_new(&loop->steps.arena, struct candidate, 2, err);
    bool is_measured = loop_measuring_line(loop);
    if (!c)
        return false;
    *c = (struct candidate){.recipe = recipe, .name = name_of(loop, recipe)};
    if (!delivery_check(loop, recipe, err) || !train(s, c, seconds, err))
        return false;
    loop_say(loop, "building with the profile");
    if (!building_make(loop, "optimized",
                       flags_for_optimizing(&loop->toolchain, &loop->steps, recipe, c->profile),
                       err) ||
        !comparison_keep(loop, c, err))
        return false;
    c->build_seconds = loop->durations.latest_build;
    if (recipe.extras & EXTRA_BOLT) {
        c[1] = *c;
        c[1].input = c;
        if (!bolt_train(loop, seconds, *out = &c[1], err) ||
            (is_measured && loop->options->bolt && !comparison_check(loop, c, err)))
            return false;
    }
    return !is_measured || comparison_check(loop, *out, err);
}

/* A compiler's or a linker's first complaint says more than an exit status does. */
static const char *explain(struct loop *loop, const whet_error *err, off_t log_start)
{
    whet_error ignored;
    AUTO_FREE byte_buffer log = {0};
    const char *path = loop->steps.failed_log, *cause = "";
    whet_bytes rest = {0};
    if (path && file_read(path, &log, &ignored))
        rest = bytes_from((whet_bytes){.data = log.data, .size = log.count}, (uint64_t)log_start);
    for (whet_bytes line; rest.size && !*cause;) {
        line = scan_line(&rest);
        if (text_until(line, "rror").size < line.size ||
            text_until(line, "ERROR").size < line.size || bytes_starts_with(line, "install ") ||
            bytes_starts_with(line, "whet: "))
            cause =
                steps_text(&loop->steps, " (%.*s)", (int)MIN(line.size, (size_t)200), line.data);
    }
    return steps_text(&loop->steps, "%s%s", err->message, cause);
}

static struct pgo_trial *add_trial(struct loop *loop, struct recipe recipe,
                                   enum pgo_outcome outcome, const char *reason)
{
    struct pgo_trial *trial = &loop->result.trials[loop->result.trial_count++];
    *trial =
        (struct pgo_trial){.name = name_of(loop, recipe), .outcome = outcome, .reason = reason};
    return trial;
}

static bool race(struct search *s, struct candidate *c, struct pgo_trial *trial, whet_error *err)
{
    struct loop *loop = s->loop;
    const struct candidate *leader = s->leader;
    double ratio = 1, seconds = fmin(race_seconds(loop), seconds_left(loop) - seconds_reserved(s));
    if (c->code == leader->code)
        trial->reason = "its code is the same";
    else if (!comparison_race(loop, leader, c, seconds, &ratio, err))
        return false;
    trial->speed = c->speed = leader->speed * ratio;
    trial->outcome = ratio > 1 ? PGO_WON : PGO_LOST;
    return true;
}

/* Makes the recipe, and races it if there is a choice. Failures are the trial's to show too. */
static bool attempt(struct search *s, struct recipe recipe, bool is_required, whet_error *err)
{
    struct loop *loop = s->loop;
    const struct pgo_options *o = loop->options;
    bool is_racing = loop->result.has_raced;
    struct pgo_trial *trial = add_trial(loop, recipe, PGO_WON, NULL);
    struct candidate *c;
    uint64_t start = clock_now();
    if (is_racing)
        loop_say(loop, "trying %s", trial->name);
    if (!is_required)
        loop->steps.deadline =
            start + (uint64_t)(1e9 * fmax(0, seconds_left(loop) - fewest_seconds_to_confirm(loop)));
    bool ok = make(s, recipe, is_required ? o->training_seconds : recording_seconds(loop), &c, err);
    loop->steps.deadline = 0;
    if (ok && is_racing && !s->leader)
        trial->speed = c->speed = 1;
    ok = ok && (!is_racing || !s->leader || race(s, c, trial, err));
    trial->seconds = clock_seconds_since(start);
    if (!ok) {
        trial->outcome = PGO_FAILED;
        trial->reason = explain(loop, err, loop->steps.failed_log_start);
        return false;
    }
    if (!is_required && trial->outcome == PGO_LOST)
        return true;
    if (s->leading)
        s->leading->outcome = PGO_LED;
    trial->outcome = PGO_WON;
    s->leading = trial;
    s->leader = c;
    return true;
}

/* False only for a failure that ends the job. */
static bool challenge(struct search *s, struct recipe recipe, whet_error *err)
{
    struct loop *loop = s->loop;
    if (estimate_seconds(s, recipe) + seconds_reserved(s) > seconds_left(loop)) {
        add_trial(loop, recipe, PGO_SKIPPED,
                  steps_text(&loop->steps, "it does not fit %s", setting("the time budget")));
        return true;
    }
    if (!attempt(s, recipe, false, err) && (loop->was_rebuilt || !error_is_survivable(err)))
        return false;
    loop->steps.failed_log = NULL;
    return true;
}

/* Lists the sources to try until one works, and returns how many there are. */
static size_t list_sources(const struct loop *loop, enum feedback_source sources[3])
{
    const struct pgo_options *o = loop->options;
    const struct toolchain *t = &loop->toolchain;
    size_t count = 0;
    if (o->mode != PGO_SAMPLE && !o->recordings.count && t->compiler != COMPILER_GO)
        sources[count++] = SOURCE_COUNTERS;
    if (o->mode == PGO_INSTRUMENT)
        return count;
    if (o->counting == PGO_BEST && toolchain_has_graphs(t) &&
        (!o->recordings.count || loop->from_production))
        sources[count++] = SOURCE_RECONSTRUCTED;
    sources[count++] = SOURCE_SAMPLE_PROFILE;
    return count;
}

/* If no source works, the first one's failure is the one to show. */
static bool find_first(struct search *s, unsigned extras, whet_error *err)
{
    struct loop *loop = s->loop;
    enum feedback_source sources[3] = {0};
    size_t count = list_sources(loop, sources);
    whet_error first;
    const char *first_log = NULL;
    if (!delivery_check(loop, (struct recipe){.source = sources[0], .extras = extras}, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (attempt(s, (struct recipe){.source = sources[i], .extras = extras}, true, err)) {
            loop->steps.failed_log = NULL;
            return true;
        }
        if (i == 0) {
            first = *err;
            first_log = loop->steps.failed_log;
        }
        if (loop->is_hopeless || i + 1 == count)
            break;
        const struct pgo_trial *trial = &loop->result.trials[loop->result.trial_count - 1];
        warning(loop->options->warnings, "going on without %s: %s", trial->name, trial->reason);
        loop->steps.failed_log = NULL;
    }
    *err = first;
    loop->steps.failed_log = first_log;
    return false;
}

static bool try_extras(struct search *s, whet_error *err)
{
    for (const unsigned *extra = flags_extras(&s->loop->toolchain); *extra; extra++) {
        struct recipe leading = s->leader->recipe;
        bool applies = *extra != EXTRA_SECOND_PASS || leading.source == SOURCE_COUNTERS;
        if (applies && !challenge(s, with(leading, *extra), err))
            return false;
    }
    /* Compilers treat their own sample profiles differently, and sometimes better. */
    struct recipe samples = {.source = SOURCE_SAMPLE_PROFILE,
                             .extras = s->leader->recipe.extras & ~(unsigned)EXTRA_SECOND_PASS};
    return s->leader->recipe.source == samples.source || challenge(s, samples, err);
}

bool search_run(struct loop *loop, const struct candidate **out, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct search s = {.loop = loop};
    bool has_choice = o->mode == PGO_AUTO && loop_measuring_line(loop);
    bool takes_bolt = o->run && !o->no_bolt && loop->toolchain.compiler != COMPILER_GO;
    loop->result.trial_count = 0;
    loop->result.has_raced = has_choice;
    if (!find_first(&s, o->bolt && !has_choice ? EXTRA_BOLT : 0, err))
        return false;
    const char *obstacle = has_choice && takes_bolt && !o->bolt ? bolt_obstacle(loop) : NULL;
    s.has_bolt_to_come = takes_bolt && !obstacle;
    if (has_choice && !try_extras(&s, err))
        return false;
    struct recipe bolted = with(s.leader->recipe, EXTRA_BOLT);
    s.has_bolt_to_come = false;
    if (obstacle)
        add_trial(loop, bolted, PGO_SKIPPED, obstacle);
    else if (has_choice && takes_bolt &&
             !(o->bolt ? attempt(&s, bolted, true, err) : challenge(&s, bolted, err)))
        return false;
    *out = s.leader;
    return !loop->is_half_built || building_make_plain(loop, err);
}
