/* SPDX-License-Identifier: MIT
 * whet report: lists where the time goes. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/view/viewing.h"
#include "view/report/report.h"

enum {
    TABLE_ROWS = 40,
};

struct report_args {
    bool lines, json;
    const char *callers;
    unsigned sort;
    uint64_t limit;
    struct viewing_args viewing;
};

static bool write_report(const void *context, const struct selection *selection, struct output *out,
                         whet_error *err)
{
    const struct report_args *args = context;
    size_t usual_limit = args->json ? 0 : TABLE_ROWS;
    struct report_options options = {
        .lines = args->lines,
        .callers = args->callers,
        .by_total = args->sort ? args->sort == SORT_TOTAL : args->callers != NULL,
        .limit = args->limit == LIMIT_NOT_GIVEN ? usual_limit : (size_t)args->limit,
        .json = args->json,
        .color = console_has_color(STDOUT_FILENO),
    };
    return report_write(selection, &options, out, err);
}

static int report_run(const void *context, struct words operands)
{
    const struct report_args *args = context;
    struct viewing viewing = {.command = &report_command,
                              .args = &args->viewing,
                              .lists_events = true,
                              .write = write_report,
                              .context = args};
    return viewing_run(&viewing, operands);
}

#define FIELD(name) offsetof(struct report_args, name)

static const struct flag flags[] = {
    {"lines", 0, ARG_NONE, FIELD(lines), .help = "List source lines instead of functions"},
    {"callers", 0, ARG_TEXT, FIELD(callers), "NAME",
     .help = "Split a function's weight by direct caller"},
    {"sort", 0, ARG_CHOICE, FIELD(sort), "self|total",
     .help = "Sort by this (default: self; total for callers)"},
    {"limit", 'n', ARG_NUMBER, FIELD(limit), "N", "Show N rows, 0 for all (default: 40; JSON: all)",
     0, UINT32_MAX},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Write JSON"},
    {0},
};

const struct command report_command = {
    .name = "report",
    .operands = "[PROFILE...]",
    .summary = "List where the time goes, by function, line or caller",
    .details = format_help.inputs,
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, VIEWING_GROUPS(FIELD(viewing)), {0}},
    .args_size = sizeof(struct report_args),
    .defaults = &(const struct report_args){.limit = LIMIT_NOT_GIVEN},
    .run = report_run,
};
