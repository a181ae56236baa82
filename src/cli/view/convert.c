/* SPDX-License-Identifier: MIT
 * whet convert: writes a profile in another format. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/view/viewing.h"
#include "formats/formats.h"

struct convert_args {
    unsigned format; /* Its position among the writers, from 1; 0 if none was named. */
    unsigned root;
    const char *output;
    bool annotate;
    struct viewing_args viewing;
};

static bool write_selection(const void *context, const struct viewed *viewed, struct output *out,
                            whet_error *err)
{
    const struct convert_args *args = context;
    struct write_request request = {.selection = viewed->selection,
                                    .root = args->root,
                                    .workers = viewed->options->workers,
                                    .annotate = args->annotate};
    return format_writer(args->format - 1)->write(&request, out, err);
}

/* A flag that would have no effect, since branches are written without names or weights. */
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

struct review {
    const struct viewing_args *args;
    struct words paths;
    struct output *out;
    bool is_misused;
};

static bool approve(void *context, const struct selection *selection, bool is_branches,
                    whet_error *err)
{
    struct review *review = context;
    const char *lost = is_branches ? flag_lost_on_branches(review->args) : NULL;
    review->is_misused = lost != NULL;
    if (lost)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s does not apply to branch records, which have only addresses", lost);
    if (!review->args->event)
        viewing_mention_other_events(selection);
    console_keep_private(review->out, review->paths);
    return true;
}

static int transcribe(const void *context, struct words paths, const struct load_options *options,
                      const struct filter *filter, const struct reshaping *reshaping,
                      struct output *out)
{
    const struct convert_args *args = context;
    if (reshaping->shows_wakers || reshaping->hide->items.count)
        return command_misused(&convert_command,
                               "--to %s has each sample as it was taken, so it "
                               "does not go with --hide or --wakers",
                               format_writer(args->format - 1)->name);
    struct review review = {.args = &args->viewing, .paths = paths, .out = out};
    struct transcript transcript = {.path = paths.items[0],
                                    .options = options,
                                    .filter = filter,
                                    .approve = approve,
                                    .context = &review};
    struct write_request request = {
        .transcript = &transcript, .root = args->root, .annotate = args->annotate};
    whet_error err;
    if (format_writer(args->format - 1)->write(&request, out, &err))
        return EXIT_SUCCESS;
    if (review.is_misused)
        return command_misused(&convert_command, "%s", err.message);
    return console_fail(&err);
}

static int refuse_flag(const char *flag, enum format_traits needed)
{
    return command_misused(&convert_command, "%s applies only to --to %s", flag,
                           formats_list(FORMAT_WRITER_NAMES, needed, ", ", " and ").text);
}

static int convert_run(const void *context, struct words operands)
{
    const struct convert_args *args = context;
    if (!args->format)
        return command_misused(&convert_command, "name the format to write: --to %s",
                               formats_list(FORMAT_WRITER_NAMES, 0, ", ", " or ").text);
    const struct format *format = format_writer(args->format - 1);
    if (args->root && !(format->traits & FORMAT_WRITES_ROOT))
        return refuse_flag("--root", FORMAT_WRITES_ROOT);
    if (args->annotate && !(format->traits & FORMAT_WRITES_MARKS))
        return refuse_flag("--annotate", FORMAT_WRITES_MARKS);
    if ((format->traits & FORMAT_WRITES_BINARY) && !args->output && isatty(STDOUT_FILENO))
        return command_misused(&convert_command, "name the file to write: -o FILE");
    if ((format->traits & FORMAT_TRANSCRIBES) && operands.count > 1)
        return command_misused(&convert_command, "--to %s takes one recording", format->name);
    struct viewing viewing = {
        .command = &convert_command,
        .args = &args->viewing,
        .output = args->output,
        .all_pprof_types = format->traits & FORMAT_WRITES_ALL_TYPES,
        .keeps_times = format->traits & FORMAT_WRITES_TIMES,
        .keeps_idle = true,
        .writes_addresses = format->traits & FORMAT_WRITES_ADDRESSES,
        .write = write_selection,
        .load_and_write = format->traits & FORMAT_TRANSCRIBES ? transcribe : NULL,
        .context = args,
    };
    return viewing_run(&viewing, operands);
}

#define FIELD(name) offsetof(struct convert_args, name)

static const struct flag flags[] = {
    {"to", 0, ARG_CHOICE, FIELD(format), format_help.writers, .help = "The format to write"},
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
    .summary = format_help.convert_summary,
    .details = format_help.inputs,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct convert_args),
    .run = convert_run,
};
