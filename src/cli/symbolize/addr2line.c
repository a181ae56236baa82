/* SPDX-License-Identifier: MIT
 * whet addr2line: stands in for GNU addr2line 2.40, with its flags, messages and exit statuses. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "symbolize/reply/addr2line.h"

struct addr2line_args {
    const char *exe, *section, *target, *demangle;
    struct addr2line_format format;
    bool inlines, version, help;
    unsigned limits_recursion;
};

static const char *program; /* argv[0], for messages. */

#define complain(format, ...)                                                                      \
    (console_print("", "%s: " format, program, __VA_ARGS__), error_result())

static bool choose_style(const char *name, enum demangle_style *out)
{
    static const char *const names[] = {
        [DEMANGLE_NONE] = "none", [DEMANGLE_AUTO] = "auto", [DEMANGLE_GNU_V3] = "gnu-v3",
        [DEMANGLE_JAVA] = "java", [DEMANGLE_GNAT] = "gnat", [DEMANGLE_DLANG] = "dlang",
        [DEMANGLE_RUST] = "rust",
    };
    name = !name ? "none" : strcmp(name, "demangle") == 0 ? "auto" : name;
    for (*out = 0; *out < COUNT_OF(names); ++*out)
        if (names[*out] && strcmp(names[*out], name) == 0)
            return true;
    return complain("unknown demangling style `%s'", name);
}

static bool check_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT
                   ? complain("'%s': No such file", path)
                   : complain("Warning: could not locate '%s'.  reason: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return complain("Warning: '%s' is a directory", path);
    if (!S_ISREG(status.st_mode))
        return complain("Warning: '%s' is not an ordinary file", path);
    return status.st_size > 0 || complain("Warning: '%s' is empty", path);
}

/* An ELF file tells its own format, so any ELF target will do. */
static bool check_target(const char *path, const char *target)
{
    return !target || strcmp(target, "default") == 0 || strncmp(target, "elf32-", 6) == 0 ||
           strncmp(target, "elf64-", 6) == 0 || complain("%s: invalid bfd target", path);
}

static bool explain_refusal(const char *path, const whet_error *why)
{
    whet_error err;
    char start[8] = {0};
    size_t size;
    AUTO_CLOSE int fd = file_open(path, &err);
    if (fd < 0 || !file_read_at(fd, path, start, sizeof start, 0, &size, &err))
        return complain("%s", err.message);
    if (memcmp(start, "!<arch>\n", 8) == 0 || memcmp(start, "!<thin>\n", 8) == 0)
        return complain("%s: cannot get addresses from archive", path);
    if (memcmp(start, ELFMAG, SELFMAG) != 0)
        return complain("%s: file format not recognized", path);
    return complain("%s", why->message);
}

static bool run(const struct addr2line_args *args, struct words operands, struct pool *pool,
                struct output *out)
{
    struct addr2line_job job = {
        .format = args->format,
        .setup = {.search.download = true,
                  .pool = pool,
                  .warnings = &console_warnings,
                  .only_innermost = !args->inlines,
                  .demangling.limits_recursion = args->limits_recursion},
        .section = args->section,
        .out = out,
    };
    if (!choose_style(args->demangle, &job.setup.demangling.style) || !check_file(args->exe) ||
        !check_target(args->exe, args->target))
        return false;
    whet_error err;
    struct elf *elf = elf_open(args->exe, &err);
    if (!elf)
        return explain_refusal(args->exe, &err);
    return addr2line_serve(&job, elf, operands.items, operands.count, &err) ||
           complain("%s", err.message);
}

static int addr2line_run(const void *context, struct words operands)
{
    const struct addr2line_args *args = context;
    if (args->help)
        return help_for_command(&addr2line_command);
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    if (args->version) {
        /* Scripts take the last word for the version of binutils. */
        output_format(&out, "GNU addr2line (compatible; whet %s) 2.40\n", whet_version());
        return console_finish(&out);
    }
    whet_error err;
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open(0, &err);
    if (!pool)
        return console_fail(&err);
    bool ok = run(args, operands, pool, &out);
    int status = console_finish(&out);
    return ok ? status : EXIT_FAILURE;
}

static bool prepare(struct words *line, struct arena *arena, whet_error *err)
{
    (void)arena;
    (void)err;
    program = line->items[0];
    console_expand_files(line);
    return true;
}

static int refuse(const char *word, bool lacks_value)
{
    (void)word;
    (void)lacks_value;
    struct output out;
    output_attach(&out, STDERR_FILENO, "standard error");
    help_write(&addr2line_command, &out);
    console_finish(&out);
    return EXIT_FAILURE;
}

#define FIELD(name) offsetof(struct addr2line_args, name)

static const struct flag flags[] = {
    {"exe", 'e', ARG_TEXT, FIELD(exe), "FILE", .help = "The binary (default: a.out)"},
    {"addresses", 'a', ARG_NONE, FIELD(format.addresses), .help = "Show each address"},
    {"functions", 'f', ARG_NONE, FIELD(format.functions), .help = "Show the names of functions"},
    {"inlines", 'i', ARG_NONE, FIELD(inlines), .help = "Show the callers of inlined code too"},
    {"pretty-print", 'p', ARG_NONE, FIELD(format.pretty), .help = "Put each frame on one line"},
    {"basenames", 's', ARG_NONE, FIELD(format.basenames), .help = "Leave out directories"},
    {"demangle", 'C', ARG_OPTIONAL, FIELD(demangle), "STYLE",
     .help = "Demangle: auto, gnu-v3, rust, dlang, gnat, java or none"},
    {"recurse-limit", 'R', ARG_SET, FIELD(limits_recursion), .min = true,
     .help = "Leave C++ names of over 1 KiB mangled (default)"},
    {"no-recurse-limit", 'r', ARG_SET, FIELD(limits_recursion), .help = "Demangle those too"},
    {"section", 'j', ARG_TEXT, FIELD(section), "NAME",
     .help = "Take addresses as offsets in this section"},
    {"target", 'b', ARG_TEXT, FIELD(target), "NAME",
     .help = "The binary's format: any elf32-* or elf64-*"},
    {"version", 'v', ARG_NONE, FIELD(version), .help = "Show the version"},
    {"recursion-limit", 0, ARG_SET, FIELD(limits_recursion), .min = true},
    {"no-recursion-limit", 0, ARG_SET, FIELD(limits_recursion), .min = false},
    {"", 'V', ARG_NONE, .offset = FIELD(version)},
    {"", 'H', ARG_NONE, .offset = FIELD(help)},
    {0},
};

const struct command addr2line_command = {
    .name = "addr2line",
    .operands = "[ADDRESS...]",
    .summary = "Turn addresses into files and lines, as GNU addr2line does",
    .details = "An address is hexadecimal, or SYMBOL+OFFSET. Without any, they are read from\n"
               "standard input, one a line. @FILE stands for the words in that file.\n",
    .groups = (const struct flag_group[]){{"Flags", flags, 0}, {0}},
    .drop_in = &(const struct drop_in_rules){prepare, true, refuse},
    .args_size = sizeof(struct addr2line_args),
    .defaults = &(const struct addr2line_args){.exe = "a.out", .limits_recursion = true},
    .run = addr2line_run,
};
