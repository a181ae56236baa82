/* SPDX-License-Identifier: MIT
 * whet dwarf: prints the debug sections of a binary. */
#include "dump/dwarf.h"
#include "cli/commands.h"
#include "cli/console.h"

struct dwarf_args {
    struct dwarf_parts parts;
    const char *output, *debug_dir;
};

static struct dwarf_parts choose_parts(const struct dwarf_args *args)
{
    static const struct dwarf_parts none;
    struct dwarf_parts parts = args->parts;
    if (memcmp(&parts, &none, sizeof parts) == 0)
        memset(&parts, true, sizeof parts);
    return parts;
}

static int dwarf_run(const void *context, struct words operands)
{
    const struct dwarf_args *args = context;
    if (operands.count != 1)
        return command_misused(&dwarf_command, "name one binary");
    whet_error err;
    struct output *out = console_open_output(args->output ? args->output : "-", operands, &err);
    if (!out)
        return console_fail(&err);
    struct dwarf_listing listing = {
        .parts = choose_parts(args),
        .search = console_default_search(args->debug_dir),
        .out = out,
        .warnings = &console_warnings,
    };
    CLEANUP(elf_close_scoped) struct elf *binary = elf_open(operands.items[0], &err);
    return console_conclude(out, binary && dwarf_print(&listing, binary, &err), &err);
}

#define FIELD(name) offsetof(struct dwarf_args, name)

static const struct flag part_flags[] = {
    {"abbrev", 0, ARG_NONE, FIELD(parts.abbrev), .help = "Abbreviations"},
    {"info", 0, ARG_NONE, FIELD(parts.info),
     .help = "Units and entries, with their lists and expressions"},
    {"ranges", 0, ARG_NONE, FIELD(parts.ranges), .help = "Range lists"},
    {"locations", 0, ARG_NONE, FIELD(parts.locations), .help = "Location lists"},
    {"aranges", 0, ARG_NONE, FIELD(parts.aranges), .help = "The addresses of each unit"},
    {"pubnames", 0, ARG_NONE, FIELD(parts.pubnames), .help = "Public names"},
    {"pubtypes", 0, ARG_NONE, FIELD(parts.pubtypes), .help = "Public types"},
    {"lines", 0, ARG_NONE, FIELD(parts.lines), .help = "Line programs as rows"},
    {"line-opcodes", 0, ARG_NONE, FIELD(parts.line_opcodes), .help = "Line programs as opcodes"},
    {"frames", 0, ARG_NONE, FIELD(parts.frames), .help = "CIEs and FDEs with their instructions"},
    {"unwind-rows", 0, ARG_NONE, FIELD(parts.unwind_rows), .help = "CIEs and FDEs with their rows"},
    {0},
};

static const struct flag flags[] = {
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE",
     .help = "Write here (default: standard output)"},
    {"debug-dir", 0, ARG_TEXT, FIELD(debug_dir), "DIR", .help = "Also look here for debug files"},
    {0},
};

const struct command dwarf_command = {
    .name = "dwarf",
    .operands = "BINARY",
    .summary = "Print the debug sections of a binary",
    .groups = (const struct flag_group[]){{"What to print (default: all)", part_flags, 0},
                                          {"Flags", flags, 0},
                                          {0}},
    .args_size = sizeof(struct dwarf_args),
    .run = dwarf_run,
};
