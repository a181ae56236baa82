/* SPDX-License-Identifier: MIT
 * whet stack: prints every thread's stack, of a process or a core file. */
#include "cli/commands.h"
#include "cli/console.h"
#include "inspect/stacks.h"

#define LIMIT_NOT_GIVEN UINT64_MAX

enum {
    USUAL_LIMIT = 256,
};

struct stack_args {
    uint64_t pid, limit;
    const char *binary, *symfs, *debug_dir;
    bool json, no_inline, no_runtimes, each;
};

static int stack_run(const void *context, struct words operands)
{
    const struct stack_args *args = context;
    if (operands.count + (args->pid != 0) != 1)
        return command_misused(&stack_command, "give -p PID, or one core file");
    if (args->pid && args->binary)
        return command_misused(&stack_command, "--binary applies only to a core file");
    whet_error err;
    struct elf_search search;
    const struct stacks_options options = {.inline_frames = !args->no_inline,
                                           .runtimes = !args->no_runtimes};
    CLEANUP(process_free) struct process process = {0};
    CLEANUP(stacks_free) struct stacks stacks = {0};
    struct output *out = console_search(args->symfs, args->debug_dir, &search, &err)
                             ? console_open_output("-", operands, &err)
                             : NULL;
    bool ok = out &&
              (args->pid ? process_open_live(&process, (uint32_t)args->pid, &err)
                         : process_open_core(&process, operands.items[0], args->binary, &search,
                                             &console_warnings, &err)) &&
              stacks_take(&stacks, &process, &search, options, &console_warnings, &err) &&
              stacks_group(&stacks, &err);
    bool has_limit = args->limit != LIMIT_NOT_GIVEN;
    if (ok && args->json)
        stacks_write_json(&stacks, has_limit ? (size_t)args->limit : 0, out);
    else if (ok)
        stacks_write_text(&stacks, has_limit ? (size_t)args->limit : USUAL_LIMIT, !args->each, out);
    return console_conclude(out, ok, &err);
}

#define FIELD(name) offsetof(struct stack_args, name)

static const struct flag flags[] = {
    {"pid", 'p', ARG_NUMBER, FIELD(pid), "PID", "A running process", 1, INT32_MAX},
    {"binary", 'b', ARG_TEXT, FIELD(binary), "FILE", .help = "The core's program, if it has moved"},
    {"symfs", 0, ARG_TEXT, FIELD(symfs), "DIR", .help = "Look for binaries under this root"},
    {"debug-dir", 0, ARG_TEXT, FIELD(debug_dir), "DIR", .help = "Also look here for debug files"},
    {"no-inline", 0, ARG_NONE, FIELD(no_inline), .help = "Leave out inline frames"},
    {"no-runtimes", 0, ARG_NONE, FIELD(no_runtimes),
     .help = "Show interpreters themselves, and not what they run"},
    {"limit", 'n', ARG_NUMBER, FIELD(limit), "N",
     "Show N frames of each thread, 0 for all (default: 256; JSON: all)", 0, UINT32_MAX},
    {"each", 0, ARG_NONE, FIELD(each), .help = "Print each thread, and do not group equal stacks"},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Write JSON"},
    {0},
};

const struct command stack_command = {
    .name = "stack",
    .operands = "-p PID | CORE",
    .summary = "Print every thread's stack, of a process or a core file",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .args_size = sizeof(struct stack_args),
    .defaults = &(const struct stack_args){.limit = LIMIT_NOT_GIVEN},
    .run = stack_run,
};
