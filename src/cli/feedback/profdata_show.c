/* SPDX-License-Identifier: MIT
 * whet profdata show: prints a sample profile. */
#include "cli/console.h"
#include "cli/feedback/profdata.h"
#include "feedback/print/show.h"

enum {
    FORMAT_TEXT = 1,
    FORMAT_JSON,
};

struct show_args {
    const char *output, *function;
    unsigned format;
    bool all, json, symbols, summary, hot, sections, ignored;
    uint64_t top, symbol_cutoff;
};

static bool choose_functions(const struct show_args *args, struct feedback_file *file,
                             feedback_list *out, whet_error *err)
{
    bool all = args->all || !args->function;
    if ((all || args->hot || args->top) && !feedback_load(file, err))
        return false;
    if (all)
        return feedback_sorted(&file->profile, FEEDBACK_BY_TOTAL, out, err);
    return feedback_find(file, bytes_of(args->function), true, out, err) &&
           (out->count ||
            error_set(err, WHET_NOT_FOUND,
                      "%s: has no top-level function '%s'; give its whole name, mangled",
                      file->name, args->function));
}

static bool show(const struct show_args *args, struct feedback_file *file, struct output *out,
                 whet_error *err)
{
    bool json = args->json || args->format == FORMAT_JSON, hot = args->hot || args->top;
    if (args->sections) {
        if (file->format != FEEDBACK_EXTENSIBLE)
            return error_set(err, WHET_UNSUPPORTED,
                             "%s: has no sections; only the extensible binary format does",
                             file->name);
        feedback_show_sections(&file->decoder, json, out);
        return true;
    }
    CLEANUP(feedback_list_free) feedback_list functions = {0};
    struct feedback_summary summary;
    file->symbol_cutoff = args->symbol_cutoff;
    if (!choose_functions(args, file, &functions, err) ||
        (args->symbols && !feedback_load_symbols(file, err)) ||
        ((args->summary || hot) && !feedback_file_summary(file, &summary, err)))
        return false;
    struct feedback_show parts = {
        .profile = &file->profile,
        .functions = &functions,
        .symbols = args->symbols,
        .summary = args->summary ? &summary : NULL,
        .hot_by = hot ? &summary : NULL,
        .hot_limit = args->top,
    };
    return json ? feedback_show_json(&parts, out, err) : feedback_show_text(&parts, out, err);
}

static int show_run(const void *context, struct words operands)
{
    const struct show_args *args = context;
    if (operands.count != 1)
        return command_misused(&profdata_show_command, "name one profile");
    if (args->all && args->function)
        warning(&console_warnings, "--all-functions overrides --function");
    whet_error err;
    CLEANUP(feedback_release) struct feedback_file *file = feedback_open(operands.items[0], &err);
    struct output *out = file ? console_open_output(args->output, operands, &err) : NULL;
    return console_conclude(out, out && show(args, file, out, &err), &err);
}

#define FIELD(name) offsetof(struct show_args, name)

static const struct flag flags[] = {
    {"function", 0, ARG_TEXT, FIELD(function), "NAME",
     .help = "Only this function, in each context, or only this context"},
    {"all-functions", 0, ARG_NONE, FIELD(all), .help = "Every function (the default)"},
    {"hot-func-list", 0, ARG_NONE, FIELD(hot), .help = "Also list the hot functions"},
    {"topn", 0, ARG_NUMBER, FIELD(top), "N", "Also list the N largest of them", 0, UINT32_MAX},
    {"detailed-summary", 0, ARG_NONE, FIELD(summary), .help = "Also print the summary"},
    {"show-prof-sym-list", 0, ARG_NONE, FIELD(symbols), .help = "Also print the symbol list"},
    {"profile-symbol-list-cutoff", 0, ARG_NUMBER, FIELD(symbol_cutoff), "N",
     "Read only the first N symbols", 0, UINT64_MAX},
    {"show-sec-info-only", 0, ARG_NONE, FIELD(sections),
     .help = "Print only the table of sections"},
    {"json", 0, ARG_NONE, FIELD(json), .help = "Print JSON"},
    {"show-format", 0, ARG_CHOICE, FIELD(format), "text|json", .help = "Another way to say so"},
    PROFDATA_OUTPUT_FLAG(FIELD(output)),
    PROFDATA_SAMPLE_FLAG(FIELD(ignored)),
    /* Habits from instrumentation profiles, which ask for what is printed anyway. */
    {"counts", 0, ARG_NONE, FIELD(ignored), .help = NULL},
    {"ic-targets", 0, ARG_NONE, FIELD(ignored), .help = NULL},
    {0},
};

const struct command profdata_show_command = {
    .name = "profdata show",
    .operands = "PROFILE",
    .summary = "Print a profile's functions",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .args_size = sizeof(struct show_args),
    .defaults = &(const struct show_args){.output = "-", .symbol_cutoff = UINT64_MAX},
    .run = show_run,
};
