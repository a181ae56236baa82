/* SPDX-License-Identifier: MIT
 * whet profgen: turns recordings into what a compiler reads. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/feedback/profgen_report.h"

enum {
    TO_LLVM = 1,
    TO_LLVM_TEXT,
    TO_GCC,
    TO_BOLT,
    TO_COUNTS,
};

struct profgen_args {
    struct profgen_options job;
    const char *output, *debug_dir;
    unsigned to;
    uint64_t max_depth;
    bool context_sensitive, no_preinline, is_quiet;
};

/* What is wrong with the flags, or NULL. A flag that would have no effect is an error. */
static const char *misuse(const struct profgen_args *args)
{
    const struct profgen_options *job = &args->job;
    bool is_extensible = args->to == TO_LLVM, is_llvm = is_extensible || args->to == TO_LLVM_TEXT;
    if (!job->binary)
        return "name the program or library that was recorded: --binary FILE";
    if (!args->output && (is_extensible || args->to == TO_GCC) && isatty(STDOUT_FILENO))
        return "name the file to write: -o FILE";
    if (!is_extensible && (job->write.md5 || job->write.compress || job->lists_symbols))
        return "--md5, --compress and --symbol-list apply only to --to llvm";
    if (!is_llvm && (job->generate.cold.trim || args->no_preinline))
        return "--trim-cold and --no-preinline apply only to --to llvm and llvm-text";
    if ((args->to == TO_GCC || args->to == TO_BOLT) && args->context_sensitive)
        return "--context-sensitive does not apply to --to gcc or bolt";
    if (job->gcc && args->to != TO_GCC)
        return "--gcc applies only to --to gcc";
    if (!args->context_sensitive && (args->no_preinline || args->max_depth))
        return "--no-preinline and --max-depth apply only with --context-sensitive";
    return NULL;
}

static int run_profgen(const void *context, struct words operands)
{
    static const enum profgen_format formats[] = {
        [TO_GCC] = PROFGEN_GCC, [TO_BOLT] = PROFGEN_BOLT, [TO_COUNTS] = PROFGEN_COUNTS};
    static char *default_input[] = {"perf.data", NULL};
    const struct profgen_args *args = context;
    const char *problem = misuse(args);
    if (problem)
        return command_misused(&profgen_command, "%s", problem);
    struct profgen_options job = args->job;
    job.search = console_default_search(args->debug_dir);
    job.format = formats[args->to];
    job.contexts = args->context_sensitive ? CONTEXTS_WANTED : CONTEXTS_NONE;
    if (args->max_depth)
        job.generate.limits.most_callers = (size_t)args->max_depth - 1;
    job.generate.preinlines = job.generate.nests = !args->no_preinline;
    job.write.format = args->to == TO_LLVM ? FEEDBACK_EXTENSIBLE : FEEDBACK_TEXT;
    return profgen_run_and_report(
        &job, operands.count ? operands : (struct words){.items = default_input, .count = 1},
        args->output ? args->output : "-", args->is_quiet);
}

#define FIELD(name) offsetof(struct profgen_args, name)

static const struct flag flags[] = {
    {"binary", 'b', ARG_TEXT, FIELD(job.binary), "FILE",
     .help = "The program or library to give feedback on"},
    {"output", 'o', ARG_TEXT, FIELD(output), "FILE",
     .help = "Write here (default: standard output)"},
    {"to", 0, ARG_CHOICE, FIELD(to), "llvm|llvm-text|gcc|bolt|counts",
     .help = "The format to write (default: llvm)"},
    {"pid", 'p', ARG_NUMBER, FIELD(job.pid), "PID", "Count only this process", 1, INT32_MAX},
    {"quiet", 'q', ARG_NONE, FIELD(is_quiet), .help = "Print only warnings and errors"},
    {"jobs", 'j', ARG_NUMBER, FIELD(job.workers), "N", "Use N threads (default: all processors)", 1,
     1024},
    {0},
};

static const struct flag llvm_flags[] = {
    {"context-sensitive", 'c', ARG_NONE, FIELD(context_sensitive),
     .help = "Count each function apart for each chain of callers"},
    {"no-preinline", 0, ARG_NONE, FIELD(no_preinline),
     .help = "Keep every context, instead of choosing those to inline"},
    {"max-depth", 0, ARG_NUMBER, FIELD(max_depth), "N", "Keep the last N frames of each context", 1,
     CONTEXT_MOST_CALLERS},
    {"no-probes", 0, ARG_NONE, FIELD(job.ignores_probes),
     .help = "Count by line even if the binary has pseudo probes"},
    {"trim-cold", 0, ARG_NONE, FIELD(job.generate.cold.trim), .help = "Leave out cold functions"},
    {"symbol-list", 0, ARG_NONE, FIELD(job.lists_symbols),
     .help = "List all functions, so that unsampled ones count as cold"},
    {"md5", 0, ARG_NONE, FIELD(job.write.md5), .help = "Store hashes instead of names"},
    {"compress", 0, ARG_NONE, FIELD(job.write.compress), .help = "Compress every section"},
    {0},
};

static const struct flag gcc_flags[] = {
    {"gcc", 0, ARG_TEXT, FIELD(job.gcc), "COMMAND|VERSION",
     .help = "The one that will read it (default: the binary's)"},
    {0},
};

static const struct flag debug_flags[] = {
    {"debug-file", 0, ARG_TEXT, FIELD(job.debug_file), "FILE",
     .help = "The binary's separate debug file"},
    {"debug-dir", 0, ARG_TEXT, FIELD(debug_dir), "DIR",
     .help = "Look here for it, before /usr/lib/debug"},
    {"dwp", 0, ARG_TEXT, FIELD(job.package), "FILE",
     .help = "Its split DWARF package (default: BINARY.dwp)"},
    {0},
};

const struct command profgen_command = {
    .name = "profgen",
    .operands = "--binary FILE [RECORDING...] -o FILE",
    .summary = "Turn recordings into feedback for a compiler",
    .details = "A RECORDING is perf.data, an archive, perf script text or counts, gzipped or not.\n"
               "The default is perf.data, '-' is standard input, and several are added up. If\n"
               "there is no such FILE, the binary of that name is taken from an archive.\n",
    .groups = (const struct flag_group[]){{"Flags", flags, 0},
                                          {"For LLVM", llvm_flags, 0},
                                          {"For GCC", gcc_flags, 0},
                                          {"Finding debug info", debug_flags, 0},
                                          {0}},
    .args_size = sizeof(struct profgen_args),
    .defaults = &(const struct profgen_args){.job = {PROFGEN_DEFAULTS}, .to = TO_LLVM},
    .run = run_profgen,
};
