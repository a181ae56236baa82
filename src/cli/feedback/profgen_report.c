/* SPDX-License-Identifier: MIT
 * Runs the profgen job, and puts its result into sentences. */
#include "cli/feedback/profgen_report.h"

#include <inttypes.h>

#include "base/listing.h"
#include "cli/console.h"

static void list_share(struct listing *list, uint64_t part, uint64_t whole, const char *reason)
{
    if (part)
        listing_add(list, "%.1f%% %s", percent_of(part, whole), reason);
}

void profgen_say_use(const struct profgen_result *result)
{
    const struct sample_tally *t = &result->tally;
    struct listing unused = {0};
    uint64_t used = result->is_plain ? t->without_branches : t->with_branches;
    list_share(&unused, t->elsewhere, t->samples, "were in other code");
    list_share(&unused, t->in_other_build, t->samples, "were in another build");
    list_share(&unused, result->is_plain ? 0 : t->without_branches, t->samples, "had no branches");
    list_share(&unused, t->of_other_events, t->samples, "were of other events");
    list_share(&unused, t->within_instructions, t->samples, "were not at an instruction");
    list_share(&unused, t->in_prologue, t->samples, "ended in a prologue or epilogue");
    if (t->samples)
        console_say("used %" PRIu64 " of %" PRIu64 " samples (%.1f%%)%s%s", used, t->samples,
                    percent_of(used, t->samples), unused.count ? "; " : "", unused.text);
    if (result->is_plain)
        console_say("the samples have no branches, so counts are estimated from time; "
                    "'whet record --branches' gives truer ones");
    if (t->impossible_ranges && !sample_tally_has_many_impossible(t))
        console_say("dropped %" PRIu64 " of %" PRIu64 " ranges between branches as impossible",
                    t->impossible_ranges, t->ranges);
}

void profgen_say_written(const struct profgen_result *result)
{
    if (result->gcc_release)
        console_say("the profile is for GCC %u", result->gcc_release);
    if (result->functions)
        console_say(
            "%zu %s%s, by %s; hot code has a density of %.1f, %s", result->functions,
            result->has_contexts ? "context" : "function", result->functions == 1 ? "" : "s",
            result->uses_probes ? "pseudo probe" : "line", result->density,
            result->density >= FEEDBACK_ENOUGH_DENSITY ? "which is enough" : "and 50 is enough");
}

int profgen_run_and_report(struct profgen_options *options, struct words inputs, const char *output,
                           bool is_quiet)
{
    whet_error err;
    const char *others[] = {options->binary, options->debug_file, options->package};
    AUTO_FREE char **read = heap_new(char *, inputs.count + COUNT_OF(others) + 1, &err);
    if (!read)
        return console_fail(&err);
    memcpy(read, inputs.items, inputs.count * sizeof *read);
    struct words all = {.items = read, .count = inputs.count};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i])
            read[all.count++] = (char *)others[i];
    options->recordings = inputs.items;
    options->recording_count = inputs.count;
    options->warnings = &console_warnings;
    options->on_loaded = is_quiet ? NULL : profgen_say_use;
    struct profgen_result result;
    struct output *out = console_open_output(output, all, &err);
    if (!out || !profgen_run(options, out, &result, &err))
        return console_conclude(out, false, &err);
    if (!is_quiet)
        profgen_say_written(&result);
    profgen_warn_of_density(&result, &console_warnings);
    return console_finish(out);
}
