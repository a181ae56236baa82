/* SPDX-License-Identifier: MIT
 * whet profgen --to gcc: finds out which GCC will read the profile, and writes it. */
#include <stdio.h>

#include "base/scan.h"
#include "cli/console.h"
#include "cli/feedback/profgen_job.h"
#include "counts/estimate.h"
#include "feedback/gcc/gcc.h"

/* The command is for the shell, as $CC is. Clang defines __GNUC__ too. */
static bool ask_compiler(const char *command, unsigned *release, whet_error *err)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *line = arena_format(&arena, err, "%s -dM -E -x c /dev/null </dev/null", command);
    if (!line)
        return false;
    FILE *macros = popen(line, "re"); /* NOLINT(*-command-processor,cert-env33-c) */
    if (!macros)
        return error_system(err, "--gcc: %s", command);
    bool is_clang = false;
    for (char buffer[256]; fgets(buffer, sizeof buffer, macros);) {
        whet_bytes macro = {(const uint8_t *)buffer, strcspn(buffer, "\n")};
        is_clang |= bytes_starts_with(macro, "#define __clang__ ");
        if (scan_text(&macro, "#define __GNUC__ "))
            *release = gcc_parse_release(macro);
    }
    if (pclose(macros) != 0)
        return error_set(err, WHET_NOT_FOUND, "--gcc: %s failed; name a compiler or its version",
                         command);
    return (*release && !is_clang) ||
           error_set(err, WHET_UNSUPPORTED, "--gcc: %s is not GCC", command);
}

static bool choose_release(const char *named, const struct counts *counts, struct sites *sites,
                           unsigned *release, whet_error *err)
{
    if (named) {
        *release = gcc_parse_release(bytes_of(named));
        return *release || ask_compiler(named, release, err);
    }
    return gcc_find_release(counts, sites, release, err) &&
           (*release || error_set(err, WHET_NOT_FOUND,
                                  "%s: it does not say which GCC compiled it; name it with --gcc",
                                  sites->code->binary->path));
}

bool profgen_write_gcc(const struct profgen_job *job, const struct counts *counts,
                       struct sites *sites, bool is_plain, struct output *out, whet_error *err)
{
    CLEANUP(gcc_profile_free) struct gcc_profile profile = {0};
    if (!choose_release(job->gcc, counts, sites, &profile.release, err))
        return false;
    if (profile.release < GCC_OLDEST)
        return error_set(err, WHET_UNSUPPORTED,
                         "GCC %u has no -fauto-profile; name a later one with --gcc",
                         profile.release);
    if (profile.release > GCC_NEWEST)
        warning(&console_warnings,
                "GCC %u is newer than whet knows, and gets the profile of GCC %d", profile.release,
                GCC_NEWEST);
    double density;
    if (!gcc_build(&profile, counts, sites, err) || !gcc_write(&profile, out, err) ||
        !sites_warn_of_gaps(sites, &counts->ranges, err) ||
        !feedback_density(&profile.feedback, &density, err))
        return false;
    if (!job->is_quiet)
        console_say("the profile is for GCC %u", profile.release);
    profgen_summarize_density(job, &profile.feedback,
                              is_plain ? density / (double)ESTIMATE_PER_SAMPLE : density);
    return true;
}
