/* SPDX-License-Identifier: MIT
 * The common flags of llvm-profgen 22, for a link of that name. */
#include <unistd.h>

#include "base/scan.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/feedback/profgen_report.h"

/* A switch is NULL if it was not given, and otherwise its value or its own name. */
struct llvm_profgen_args {
    struct profgen_options job;
    struct words inputs;
    const char *output;
    unsigned format; /* An enum feedback_format plus one, or 0. */
    const char *max_depth, *longest_cycle;
    const char *skip_symbolization, *ignore_stacks, *use_offset, *first_segment, *use_dwarf;
    const char *md5, *symbol_list, *trim_cold, *merge_cold, *preinline, *nest, *infer_frames;
    const char *ignored;
    bool version;
};

static bool is_on(const char **bad, const char *value, bool by_default)
{
    if (!value)
        return by_default;
    if (strcmp(value, "0") == 0 || strcasecmp(value, "false") == 0)
        return false;
    for (const struct flag *flag = llvm_profgen_command.groups->flags; flag->name; flag++)
        if (value == flag->name)
            return true;
    if (strcmp(value, "1") != 0 && strcasecmp(value, "true") != 0)
        *bad = value;
    return true;
}

static size_t limit_of(const char **bad, const char *value)
{
    uint64_t limit = SIZE_MAX;
    if (value && strcmp(value, "-1") != 0 && !text_is_decimal(bytes_of(value), &limit))
        *bad = value;
    return (size_t)limit;
}

/* Sets `*bad` to a value that cannot be read, if there is one. */
static void read_switches(const struct llvm_profgen_args *args, struct profgen_options *job,
                          const char **bad)
{
    job->format = is_on(bad, args->skip_symbolization, false) ? PROFGEN_COUNTS : PROFGEN_LLVM;
    job->ignores_probes = is_on(bad, args->use_dwarf, false);
    job->lists_symbols = is_on(bad, args->symbol_list, false);
    job->contexts = is_on(bad, args->ignore_stacks, false) ? CONTEXTS_NONE : CONTEXTS_IF_PRESENT;
    bool uses_offsets = is_on(bad, args->use_offset, true);
    if (is_on(bad, args->first_segment, false))
        job->origin = COUNTS_FROM_FIRST_SEGMENT;
    if (!uses_offsets)
        job->origin = COUNTS_FROM_ZERO;
    struct generate_options *g = &job->generate;
    g->preinlines = is_on(bad, args->preinline, true);
    g->cold.trim = is_on(bad, args->trim_cold, false);
    g->limits.longest_cycle = limit_of(bad, args->longest_cycle);
    g->limits.most_callers = MIN(limit_of(bad, args->max_depth), (size_t)CONTEXT_MOST_CALLERS);
    g->infers_tail_calls = is_on(bad, args->infer_frames, true);
    g->cold.merge = is_on(bad, args->merge_cold, !g->preinlines);
    g->nests = is_on(bad, args->nest, true);
    job->write.md5 = is_on(bad, args->md5, false);
    job->write.format = args->format ? args->format - 1 : FEEDBACK_EXTENSIBLE;
}

static int llvm_profgen_run(const void *context, struct words operands)
{
    const struct llvm_profgen_args *args = context;
    if (args->version) {
        struct output out;
        output_attach(&out, STDOUT_FILENO, "standard output");
        output_format(&out, "llvm-profgen\nwhet %s, compatible with LLVM version 22.1.0\n",
                      whet_version());
        return console_finish(&out);
    }
    struct profgen_options job = args->job;
    job.search = console_default_search(NULL);
    const char *bad = NULL;
    read_switches(args, &job, &bad);
    if (bad)
        console_say("'%s' is not a valid value for its flag", bad);
    else if (operands.count)
        console_say("'%s' follows no flag", operands.items[0]);
    else if (!job.binary || !args->output || !args->inputs.count)
        console_say("give --binary, --output, and one of --perfdata, --perfscript and "
                    "--unsymbolized-profile");
    else
        return profgen_run_and_report(&job, args->inputs, args->output, false);
    return EXIT_FAILURE;
}

/* LLVM's tools take any flag with one hyphen or two. */
static bool double_hyphens(struct words *line, struct arena *arena, whet_error *err)
{
    char **words = arena_new(arena, char *, line->count + 1, err);
    for (size_t i = 0; words && i < line->count; i++) {
        char *word = words[i] = line->items[i];
        if (i && word[0] == '-' && word[1] >= 'a' && word[2] &&
            !(words[i] = arena_format(arena, err, "-%s", word)))
            return false;
    }
    return (line->items = words) != NULL;
}

static int refuse(const char *word, bool lacks_value)
{
    console_say(lacks_value ? "%s needs a value" : "whet's llvm-profgen has no flag '%s'", word);
    return EXIT_FAILURE;
}

#define FIELD(name) offsetof(struct llvm_profgen_args, name)
#define SWITCH(name, field, text) {name, 0, ARG_OPTIONAL, FIELD(field), "0|1", .help = (text)}
#define ALIAS(name, kind, field) {name, 0, kind, FIELD(field), .value = "FILE"}

static const struct flag flags[] = {
    {"binary", 0, ARG_TEXT, FIELD(job.binary), "FILE", .help = "The binary that was recorded"},
    {"debug-binary", 0, ARG_TEXT, FIELD(job.debug_file), "FILE", .help = "Its debug file"},
    {"dwp", 0, ARG_TEXT, FIELD(job.package), "FILE", .help = "Its split DWARF package"},
    {"perfdata", 0, ARG_TEXTS, FIELD(inputs), "FILE", .help = "Read a recording"},
    {"perfscript", 0, ARG_TEXTS, FIELD(inputs), "FILE", .help = "Read perf script text"},
    {"unsymbolized-profile", 0, ARG_TEXTS, FIELD(inputs), "FILE", .help = "Read counts"},
    ALIAS("pd", ARG_TEXTS, inputs),
    ALIAS("ps", ARG_TEXTS, inputs),
    ALIAS("up", ARG_TEXTS, inputs),
    {"pid", 0, ARG_NUMBER, FIELD(job.pid), "PID", "Count only this process", 1, INT32_MAX},
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE", .help = "Write here"},
    ALIAS("o", ARG_TEXT, output),
    {"format", 0, ARG_CHOICE, FIELD(format), "extbinary|binary|text",
     .help = "The format to write"},
    SWITCH("skip-symbolization", skip_symbolization, "Write counts"),
    SWITCH("use-offset", use_offset, "Counts have offsets, not addresses (on)"),
    SWITCH("use-first-loadable-segment-as-base", first_segment, "Where those count from"),
    SWITCH("ignore-stack-samples", ignore_stacks, "Make a flat profile"),
    SWITCH("use-dwarf-correlation", use_dwarf, "Count by line, not by pseudo probe"),
    SWITCH("use-md5", md5, "Store hashes instead of names"),
    SWITCH("populate-profile-symbol-list", symbol_list, "List all functions"),
    SWITCH("trim-cold-profile", trim_cold, "Leave out cold functions"),
    SWITCH("csspgo-preinliner", preinline, "Choose contexts to inline (on)"),
    SWITCH("gen-cs-nested-profile", nest, "Write contexts as inlined calls (on)"),
    SWITCH("infer-missing-frames", infer_frames, "Recover tail calls (on)"),
    SWITCH("csprof-merge-cold-context", merge_cold,
           "Sum cold contexts (on without the pre-inliner)"),
    {"csprof-max-cold-context-depth", 0, ARG_NUMBER, FIELD(job.generate.cold.depth), "N",
     "By their last N frames", 1, INT32_MAX},
    {"csprof-max-context-depth", 0, ARG_TEXT, FIELD(max_depth), "N", .help = "Keep N callers"},
    {"compress-recursion", 0, ARG_TEXT, FIELD(longest_cycle), "N",
     .help = "Keep one round of cycles of up to N calls"},
    ALIAS("profile-density-threshold", ARG_TEXT, ignored),
    ALIAS("profile-density-cutoff-hot", ARG_TEXT, ignored),
    SWITCH("show-density", ignored, NULL),
    SWITCH("show-detailed-warning", ignored, NULL),
    {"version", 0, ARG_NONE, FIELD(version), .help = "Print the version"},
    {0},
};

const struct command llvm_profgen_command = {
    .name = "llvm-profgen",
    .operands = "--binary=FILE --perfdata=FILE --output=FILE",
    .summary = "Turn a recording into feedback, as llvm-profgen does",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .drop_in = &(const struct drop_in_rules){double_hyphens, .refuse = refuse},
    .args_size = sizeof(struct llvm_profgen_args),
    .defaults = &(const struct llvm_profgen_args){.job.rules = &profgen_llvm_rules,
                                                  .job.generate.cold.depth = 1},
    .run = llvm_profgen_run,
};
