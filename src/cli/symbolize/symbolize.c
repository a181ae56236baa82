/* SPDX-License-Identifier: MIT
 * whet symbolize: the flags of llvm-symbolizer 22, and of llvm-addr2line, which is the same tool
 * with other defaults. */
#include <libiberty/libiberty.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "symbolize/reply/session.h"

enum choice {
    BY_DEFAULT,
    YES,
    NO,
};

enum paths {
    PATHS_WHOLE,
    PATHS_BASENAMES,
    PATHS_RELATIVE,
};

struct symbolize_args {
    const char *object, *build_id, *dwp, *functions, *style;
    const char *adjust_vma, *context_lines;
    struct words debug_dirs;
    struct reply_format format;
    unsigned inlines, demangle, debuginfod, paths;
    bool skip_line_zero, markup, version;
    /* Flags that change nothing for DWARF in ELF files. */
    bool moot;
    const char *moot_value;
};

static const char *program; /* For messages. */
static bool is_addr2line;

#define complain(...) (console_print("", __VA_ARGS__), error_result())

static bool is_chosen(unsigned choice)
{
    return choice == BY_DEFAULT ? !is_addr2line : choice == YES;
}

static bool check_supported(const struct symbolize_args *args)
{
    if (args->markup)
        return complain("error: whet does not support '--filter-markup'");
    if (args->dwp && !bytes_ends_with(bytes_of(args->dwp), ".dwp"))
        return complain("error: whet supports '--dwp' only for a name that ends in '.dwp'");
    if (args->build_id && args->object)
        return complain("error: cannot specify both --build-id and --obj");
    return !args->build_id || request_is_build_id(bytes_of(args->build_id)) ||
           complain("--build-id=: expected a build ID, but got '%s'", args->build_id);
}

static bool read_number(const char *flag, const char *text, uint64_t *out)
{
    return !text || request_parse_number(bytes_of(text), out) ||
           complain("--%s=: expected a non-negative integer, but got '%s'", flag, text);
}

/* As in llvm-symbolizer, an unknown style or kind of name selects the default. */
static void choose_output(const struct symbolize_args *args, struct symbolize_session *s)
{
    const char *style = args->style ? args->style : is_addr2line ? "GNU" : "LLVM";
    const char *names = args->functions ? args->functions : is_addr2line ? "none" : "linkage";
    s->setup.names = strcmp(names, "none") == 0    ? NAMES_NONE
                     : strcmp(names, "short") == 0 ? NAMES_SHORT
                                                   : NAMES_BY_MODEL;
    s->format.style = strcmp(style, "GNU") == 0    ? STYLE_GNU
                      : strcmp(style, "JSON") == 0 ? STYLE_JSON
                                                   : STYLE_LLVM;
    s->format.functions = s->setup.names != NAMES_NONE;
    s->format.basenames = args->paths == PATHS_BASENAMES;
    s->format.relative_names = args->paths == PATHS_RELATIVE;
    s->format.context_lines = MIN(s->format.context_lines, (uint64_t)UINT32_MAX);
    s->setup.wants_details = s->format.style == STYLE_JSON || s->format.verbose ||
                             s->format.relative_names || args->skip_line_zero;
}

static void complain_of_request(const char *subject, const char *problem)
{
    console_print("", "%s: error: '%s': %s", program, subject, problem);
}

static int symbolize_run(const void *context, struct words operands)
{
    const struct symbolize_args *args = context;
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    if (args->version) {
        output_format(&out, "%s\nwhet %s, compatible with LLVM version 22.1.0\n",
                      is_addr2line ? "llvm-addr2line" : "llvm-symbolizer", whet_version());
        return console_finish(&out);
    }
    const char *object = args->build_id ? args->build_id : args->object;
    struct symbolize_session s = {
        .complain = complain_of_request,
        .out = &out,
        .format = args->format,
        .setup = {.search.download = args->debuginfod != NO,
                  .warnings = &console_warnings,
                  .model = MODEL_LLVM,
                  .package = args->dwp,
                  .skips_line_zero = args->skip_line_zero,
                  .demangling.style = is_chosen(args->demangle) ? DEMANGLE_LLVM : DEMANGLE_NONE},
        .debug_dirs = args->debug_dirs.items,
        .debug_dir_count = args->debug_dirs.count,
        .object = object && *object ? object : NULL,
        .is_build_id = args->build_id != NULL,
        .is_hex = is_addr2line,
        .inlines = is_chosen(args->inlines),
    };
    if (!check_supported(args) || !read_number("adjust-vma", args->adjust_vma, &s.adjust_vma) ||
        !read_number("print-source-context-lines", args->context_lines, &s.format.context_lines))
        return EXIT_FAILURE;
    choose_output(args, &s);
    whet_error err;
    bool is_usable = false;
    bool ok = (s.setup.pool = pool_open(0, &err)) &&
              symbolize_session_run(&s, operands.items, operands.count, &is_usable, &err);
    if (!ok)
        console_print("", "%s: error: %s", program, err.message);
    int status = console_finish(&out);
    pool_close(s.setup.pool);
    return ok && is_usable ? status : EXIT_FAILURE;
}

/* Rewrites those of llvm-symbolizer's spellings that getopt_long() would not read. */
static char *respell_flag(char *word, struct arena *arena, whet_error *err)
{
    static const char *const prefixes[][2] = {
        {"-e=", "--obj="},
        {"-f=", "--functions="},
        {"-demangle=true", "--demangle"},
        {"-demangle=false", "--no-demangle"},
        {"--inlining=true", "--inlines"},
        {"--inlining=false", "--no-inlines"},
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (bytes_starts_with(bytes_of(word), prefixes[i][0]))
            return arena_format(arena, err, "%s%s", prefixes[i][1], word + strlen(prefixes[i][0]));
    return word;
}

/* Flags from the environment go first, so that those of the command line win. */
static bool prepare(struct words *line, struct arena *arena, whet_error *err)
{
    static char **preset; /* It lasts as long as the process's own arguments. */
    program = strcmp(line->items[0], symbolize_command.name) == 0 ? "llvm-symbolizer"
                                                                  : basename(line->items[0]);
    is_addr2line = strstr(program, "addr2line") != NULL;
    const char *text = getenv(is_addr2line ? "LLVM_ADDR2LINE_OPTS" : "LLVM_SYMBOLIZER_OPTS");
    preset = text && strspn(text, " \t\n") < strlen(text) ? buildargv(text) : NULL;
    size_t preset_count = preset ? (size_t)countargv(preset) : 0;
    struct words all = {arena_new(arena, char *, preset_count + line->count + 1, err), 1};
    if (!all.items)
        return false;
    all.items[0] = line->items[0];
    for (size_t i = 0; i < preset_count; i++)
        all.items[all.count++] = preset[i];
    for (size_t i = 1; i < line->count; i++)
        all.items[all.count++] = line->items[i];
    console_expand_files(&all);
    *line = (struct words){arena_new(arena, char *, all.count + 1, err), all.count};
    for (size_t i = 0; line->items && i < all.count; i++)
        if (!(line->items[i] = respell_flag(all.items[i], arena, err)))
            return false;
    return line->items != NULL;
}

static int refuse(const char *word, bool lacks_value)
{
    console_print("", lacks_value ? "error: %s: missing argument" : "error: unknown argument '%s'",
                  word);
    return EXIT_FAILURE;
}

#define FIELD(name) offsetof(struct symbolize_args, name)

static const struct flag input_flags[] = {
    {"obj", 'e', ARG_TEXT, FIELD(object), "FILE", .help = "The object of every request"},
    {"exe", 0, ARG_TEXT, FIELD(object), .value = "FILE"},
    {"build-id", 0, ARG_TEXT, FIELD(build_id), "HEX", .help = "The same, by its build id"},
    {"adjust-vma", 0, ARG_TEXT, FIELD(adjust_vma), "OFFSET",
     .help = "Subtract this from each address"},
    {"debug-file-directory", 0, ARG_TEXTS, FIELD(debug_dirs), "DIR",
     .help = "Look for debug files here first"},
    {"fallback-debug-path", 0, ARG_TEXTS, FIELD(debug_dirs), .value = "DIR"},
    {"dwp", 0, ARG_TEXT, FIELD(dwp), "FILE.dwp", .help = "The package of split units"},
    {"no-debuginfod", 0, ARG_SET, FIELD(debuginfod), .min = NO,
     .help = "Do not ask the servers in DEBUGINFOD_URLS"},
    {"debuginfod", 0, ARG_SET, FIELD(debuginfod), .min = YES},
    {"relative-address", 0, ARG_NONE, .offset = FIELD(moot)},
    {"untag-addresses", 0, ARG_NONE, .offset = FIELD(moot)},
    {"no-untag-addresses", 0, ARG_NONE, .offset = FIELD(moot)},
    {"disable-gsym", 0, ARG_NONE, .offset = FIELD(moot)},
    {"default-arch", 0, ARG_TEXT, FIELD(moot_value), .value = "ARCH"},
    {"cache-size", 0, ARG_TEXT, FIELD(moot_value), .value = "BYTES"},
    {"color", 0, ARG_OPTIONAL, .offset = FIELD(moot_value)},
    {"dia", 0, ARG_NONE, .offset = FIELD(moot)},
    {"dsym-hint", 0, ARG_TEXT, FIELD(moot_value), .value = "DIR"},
    {"gsym-file-directory", 0, ARG_TEXT, FIELD(moot_value), .value = "DIR"},
    {"filter-markup", 0, ARG_NONE, .offset = FIELD(markup)},
    {0},
};

static const struct flag output_flags[] = {
    {"output-style", 0, ARG_TEXT, FIELD(style), "STYLE", .help = "LLVM (default), GNU or JSON"},
    {"addresses", 'a', ARG_NONE, FIELD(format.addresses), .help = "Show each address"},
    {"print-address", 0, ARG_NONE, .offset = FIELD(format.addresses)},
    {"functions", 'f', ARG_OPTIONAL, FIELD(functions), "KIND",
     .help = "Which names to show: linkage (default), short or none"},
    {"demangle", 'C', ARG_SET, FIELD(demangle), .min = YES, .help = "Demangle names (default)"},
    {"no-demangle", 0, ARG_SET, FIELD(demangle), .min = NO, .help = "Leave them mangled"},
    {"inlines", 'i', ARG_SET, FIELD(inlines), .min = YES,
     .help = "Show the callers of inlined code too (default)"},
    {"inlining", 0, ARG_SET, FIELD(inlines), .min = YES},
    {"no-inlines", 0, ARG_SET, FIELD(inlines), .min = NO, .help = "Show one frame"},
    {"basenames", 's', ARG_SET, FIELD(paths), .min = PATHS_BASENAMES,
     .help = "Leave out directories"},
    {"relativenames", 0, ARG_SET, FIELD(paths), .min = PATHS_RELATIVE,
     .help = "Leave out the directory where the compiler ran"},
    {"pretty-print", 'p', ARG_NONE, FIELD(format.pretty),
     .help = "Put each frame on one line, or indent JSON"},
    {"verbose", 0, ARG_NONE, FIELD(format.verbose), .help = "Show where each function starts"},
    {"print-source-context-lines", 0, ARG_TEXT, FIELD(context_lines), "N",
     .help = "Show this many lines of source"},
    {"skip-line-zero", 0, ARG_NONE, FIELD(skip_line_zero),
     .help = "Give code without a line the line before it"},
    {"version", 'v', ARG_NONE, FIELD(version), .help = "Show the version"},
    {0},
};

const struct command symbolize_command = {
    .name = "symbolize",
    .operands = "[REQUEST...]",
    .summary = "Turn addresses into files and lines, as llvm-symbolizer does",
    .details = "A request is [CODE|DATA] [FILE|BUILDID:HEX] ADDRESS. Without any, they are read\n"
               "from standard input, one a line. @FILE stands for the words in that file.\n",
    .groups =
        (const struct flag_group[]){{"Input", input_flags, 0}, {"Output", output_flags, 0}, {0}},
    .drop_in = &(const struct drop_in_rules){prepare, false, refuse},
    .args_size = sizeof(struct symbolize_args),
    .run = symbolize_run,
};
