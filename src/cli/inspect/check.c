/* SPDX-License-Identifier: MIT
 * whet check: says whether a binary can be profiled and optimized. */
#include "inspect/check.h"

#include "cli/commands.h"
#include "cli/console.h"

struct check_args {
    const char *debug_dir;
    bool json;
};

static int check_run(const void *context, struct words operands)
{
    const struct check_args *args = context;
    if (operands.count != 1)
        return command_misused(&check_command, "name one binary");
    whet_error err;
    struct elf_search search;
    CLEANUP(arena_free) struct arena arena = {0};
    struct check check = {.arena = &arena};
    struct output *out = console_search(NULL, args->debug_dir, &search, &err)
                             ? console_open_output("-", operands, &err)
                             : NULL;
    bool ok = out && check_binary(&check, operands.items[0], &search, &console_warnings, &err);
    if (ok && args->json)
        check_write_json(&check, out);
    else if (ok)
        check_write_text(&check, out);
    return console_conclude(out, ok, &err);
}

#define FIELD(name) offsetof(struct check_args, name)

static const struct flag flags[] = {
    {"debug-dir", 0, ARG_TEXT, FIELD(debug_dir), "DIR", .help = "Also look here for debug files"},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Write JSON"},
    {0},
};

const struct command check_command = {
    .name = "check",
    .operands = "BINARY",
    .summary = "Say whether a binary can be profiled and optimized, and which flags it lacks",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .args_size = sizeof(struct check_args),
    .run = check_run,
};
