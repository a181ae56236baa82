/* SPDX-License-Identifier: MIT
 * whet convert: writes a profile in another format. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/view/viewing.h"
#include "formats/folded/folded.h"
#include "formats/perf_script/write.h"
#include "formats/pprof/pprof.h"
#include "formats/speedscope.h"

enum {
    FORMAT_FOLDED = 1,
    FORMAT_SPEEDSCOPE,
    FORMAT_PPROF,
    FORMAT_PERF_SCRIPT,
};

struct convert_args {
    unsigned format, root;
    const char *output;
    bool annotate;
    struct viewing_args viewing;
};

static bool write_folded(const void *context, const struct selection *selection, struct output *out,
                         whet_error *err)
{
    const struct convert_args *args = context;
    return folded_write(selection, args->root, args->annotate, out, err);
}

static bool write_speedscope(const void *context, const struct selection *selection,
                             struct output *out, whet_error *err)
{
    const struct convert_args *args = context;
    return speedscope_write(selection, args->root, out, err);
}

static bool write_pprof(const void *context, const struct selection *selection, struct output *out,
                        whet_error *err)
{
    (void)context;
    return pprof_write(selection, out, err);
}

/* Branches are printed as bare addresses, without a period. */
static const char *flag_lost_on_branches(const struct viewing_args *args)
{
    if (args->samples)
        return "--samples";
    if (args->focus.count || args->ignore.count)
        return NULL;
    if (args->debug_dir)
        return "--debug-dir";
    if (args->no_inline)
        return "--no-inline";
    return args->jobs ? "--jobs" : NULL;
}

static int write_perf_script(const void *context, struct words paths,
                             const struct load_options *options, const struct filter *filter,
                             struct output *out)
{
    const struct convert_args *args = context;
    whet_error err;
    CLEANUP(perf_script_free) struct perf_script script = {0};
    if (!perf_script_load(&script, paths.items[0], options, filter, &err))
        return console_fail(&err);
    const char *lost = script.has_branches ? flag_lost_on_branches(&args->viewing) : NULL;
    if (lost)
        return command_misused(&convert_command,
                               "%s does not apply to branch records, which have only addresses",
                               lost);
    if (!filter->event)
        viewing_mention_other_events(&script.selection);
    console_keep_private(out, paths);
    return perf_script_write(&script, out, &err) ? EXIT_SUCCESS : console_fail(&err);
}

static int convert_run(const void *context, struct words operands)
{
    const struct convert_args *args = context;
    struct viewing viewing = {.command = &convert_command,
                              .args = &args->viewing,
                              .output = args->output,
                              .context = args};
    if (args->format > FORMAT_SPEEDSCOPE && args->root)
        return command_misused(&convert_command,
                               "--root applies only to --to folded and speedscope");
    if (args->format > FORMAT_FOLDED && args->annotate)
        return command_misused(&convert_command, "--annotate applies only to --to folded");
    switch (args->format) {
    case FORMAT_FOLDED:
        viewing.write = write_folded;
        break;
    case FORMAT_SPEEDSCOPE:
        viewing.write = write_speedscope;
        break;
    case FORMAT_PPROF:
        if (!args->output && isatty(STDOUT_FILENO))
            return command_misused(&convert_command, "name the file to write: -o FILE");
        viewing.write = write_pprof;
        viewing.all_pprof_types = true;
        viewing.writes_addresses = true;
        break;
    case FORMAT_PERF_SCRIPT:
        if (operands.count > 1)
            return command_misused(&convert_command, "--to perf-script takes one recording");
        viewing.load_and_write = write_perf_script;
        break;
    default:
        return command_misused(
            &convert_command,
            "name the format to write: --to folded, speedscope, pprof or perf-script");
    }
    return viewing_run(&viewing, operands);
}

#define FIELD(name) offsetof(struct convert_args, name)

static const struct flag flags[] = {
    {"to", 0, ARG_CHOICE, FIELD(format), "folded|speedscope|pprof|perf-script",
     .help = "The format to write"},
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE",
     .help = "Write here (default: standard output)"},
    VIEWING_ROOT_FLAG(FIELD(root)),
    {"annotate", 0, ARG_NONE, FIELD(annotate),
     .help = "Mark frames: _[i] inline, _[k] kernel, _[j] JIT, _[0] interpreted"},
    {0},
};

const struct command convert_command = {
    .name = "convert",
    .operands = "[PROFILE...] --to FORMAT",
    .summary = "Write a profile as folded stacks, speedscope, pprof or perf script text",
    .details = VIEWING_DETAILS,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct convert_args),
    .run = convert_run,
};
