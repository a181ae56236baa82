/* SPDX-License-Identifier: MIT
 * What became of the samples, as sentences on standard error. */
#include <inttypes.h>
#include <math.h>

#include "base/listing.h"
#include "cli/console.h"
#include "cli/feedback/profgen_job.h"

#define NOTABLE_PERCENT ((double)COUNTS_NOTABLE_PERCENT)

static void list_share(struct listing *list, uint64_t part, uint64_t whole, const char *reason)
{
    if (part)
        listing_add(list, "%.1f%% %s", percent_of(part, whole), reason);
}

static void say_use(const struct sample_tally *t, bool is_plain)
{
    struct listing unused = {0};
    uint64_t used = is_plain ? t->without_branches : t->with_branches;
    list_share(&unused, t->elsewhere, t->samples, "were in other code");
    list_share(&unused, t->in_other_build, t->samples, "were in another build");
    list_share(&unused, is_plain ? 0 : t->without_branches, t->samples, "had no branches");
    list_share(&unused, t->of_other_events, t->samples, "were of other events");
    list_share(&unused, t->within_instructions, t->samples, "were not at an instruction");
    list_share(&unused, t->in_prologue, t->samples, "ended in a prologue or epilogue");
    if (t->samples)
        console_say("used %" PRIu64 " of %" PRIu64 " samples (%.1f%%)%s%s", used, t->samples,
                    percent_of(used, t->samples), unused.count ? "; " : "", unused.text);
    if (is_plain)
        console_say("the samples have no branches, so counts are estimated from time; "
                    "'whet record --branches' gives truer ones");
}

void profgen_summarize_use(const struct profgen_job *job, bool is_plain)
{
    const struct sample_tally *t = &job->load.tally;
    double impossible = percent_of(t->impossible_ranges, t->ranges);
    if (!job->is_quiet)
        say_use(t, is_plain);
    if (impossible >= NOTABLE_PERCENT)
        warning(&console_warnings,
                "dropped %.1f%% of the ranges between branches, which the code of %s does not "
                "allow; it may be another build, or the branch records may be faulty",
                impossible, job->binary);
    else if (t->impossible_ranges && !job->is_quiet)
        console_say("dropped %" PRIu64 " of %" PRIu64 " ranges between branches as impossible",
                    t->impossible_ranges, t->ranges);
    double stackless = percent_of(t->with_branches - t->with_stacks, t->with_branches);
    if (job->generate.has_contexts && stackless >= 2 * NOTABLE_PERCENT)
        warning(&console_warnings,
                "%.0f%% of samples have no usable call stack, so their contexts lack outer callers",
                stackless);
}

void profgen_summarize_density(const struct profgen_job *job, const struct feedback *f,
                               double density)
{
    size_t functions = 0;
    for (size_t i = 0; i < f->functions.count; i++)
        functions += !f->functions.data[i]->removed;
    bool is_enough = density >= FEEDBACK_ENOUGH_DENSITY;
    if (!job->is_quiet)
        console_say("%zu %s%s, by %s; hot code has a density of %.1f, %s", functions,
                    f->context_sensitive ? "context" : "function", functions == 1 ? "" : "s",
                    f->probe_based ? "pseudo probe" : "line", density,
                    is_enough ? "which is enough" : "and 50 is enough");
    if (!is_enough)
        warning(&console_warnings,
                "about %.0f times as many samples would optimize better; record for longer or with "
                "a higher -F, or give several recordings",
                ceil(FEEDBACK_ENOUGH_DENSITY / MAX(density, 0.05)));
}
