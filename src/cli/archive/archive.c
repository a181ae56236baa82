/* SPDX-License-Identifier: MIT
 * whet archive: packs a recording with the files that name its samples. */
#include <stdio.h>
#include <unistd.h>

#include "archive/pack/pack.h"
#include "base/quantity.h"
#include "cli/commands.h"
#include "cli/console.h"

struct archive_args {
    const char *output, *symfs, *debug_dir;
    bool no_debug_files, is_quiet;
};

static void say_packed(const char *name, const struct archive_result *r)
{
    char maps[64] = "";
    if (r->perf_maps)
        snprintf(maps, sizeof maps, ", %zu perf map%s", r->perf_maps, r->perf_maps == 1 ? "" : "s");
    console_say("wrote %s (%s, from %s): the recording, %zu binar%s, %zu debug file%s%s%s", name,
                quantity_size(r->written_bytes).text, quantity_size(r->content_bytes).text,
                r->binaries, r->binaries == 1 ? "y" : "ies", r->debug_files,
                r->debug_files == 1 ? "" : "s", maps,
                r->has_kernel_symbols ? ", the kernel's symbols" : "");
}

static int archive_run(const void *context, struct words operands)
{
    static char *default_input[] = {"perf.data", NULL};
    const struct archive_args *args = context;
    if (operands.count > 1)
        return command_misused(&archive_command, "an archive holds one recording");
    struct words inputs =
        operands.count ? operands : (struct words){.items = default_input, .count = 1};
    const char *recording = inputs.items[0], *path = args->output;
    whet_error err;
    CLEANUP(arena_free) struct arena arena = {0};
    if (!path && strcmp(recording, "-") == 0)
        path = "-";
    if (!path && !(path = arena_format(&arena, &err, "%s.tar.gz", recording)))
        return console_fail(&err);
    if (strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return command_misused(&archive_command, "name the file to write: -o FILE");
    struct archive_options options = {.recording = recording,
                                      .compression = archive_compression_of(path),
                                      .omits_debug_files = args->no_debug_files,
                                      .warnings = &console_warnings};
    struct output *out = console_search(args->symfs, args->debug_dir, &options.search, &err)
                             ? console_open_output(path, inputs, &err)
                             : NULL;
    if (!out)
        return console_fail(&err);
    /* Whoever may read the recording, the kernel's symbols and the binaries may be secret. */
    output_make_private(out, geteuid());
    struct archive_result result;
    bool ok = archive_pack(&options, out, &result, &err);
    int status = console_conclude(out, ok, &err);
    if (ok && status == EXIT_SUCCESS && !args->is_quiet)
        say_packed(out->name, &result);
    return status;
}

#define FIELD(name) offsetof(struct archive_args, name)

static const struct flag flags[] = {
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE",
     .help = "Write here (default: RECORDING.tar.gz)"},
    {"symfs", 0, ARG_TEXT, FIELD(symfs), "DIR", .help = "Look for binaries under this root"},
    {"debug-dir", 0, ARG_TEXT, FIELD(debug_dir), "DIR", .help = "Also look here for debug files"},
    {"no-debug-files", 0, ARG_NONE, FIELD(no_debug_files),
     .help = "Leave out the debug files that are apart from their binaries"},
    {"quiet", 'q', ARG_NONE, FIELD(is_quiet), .help = "Print only warnings and errors"},
    {0},
};

const struct command archive_command = {
    .name = "archive",
    .operands = "[RECORDING]",
    .summary = "Pack a recording with its binaries, to read it on another machine",
    .details =
        "The default is perf.data. Every command reads the archive in place of a recording,\n"
        "and perf does after 'tar xf ARCHIVE -C ~/.debug'. The output's ending chooses the\n"
        "compression: .tar.gz, .tar.zst, .tar.xz, .tar.bz2 or .tar.\n",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .args_size = sizeof(struct archive_args),
    .run = archive_run,
};
