/* SPDX-License-Identifier: MIT
 * Diagnostics, the environment, and cleaning up when a signal ends the command. */
#include "cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define HAVE_DECL_BASENAME 1 /* Or libiberty declares one that conflicts with libgen.h. */
#include <libiberty/libiberty.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/scan.h"
#include "elf/search/store.h"
#include "os/watch.h"

char *const *console_command_line;

/* Static, so that signal handlers find its temporary file. */
static struct output result;

static struct elf_store archived_files;

static void say(const char *prefix, const char *message)
{
    struct output out;
    output_attach(&out, STDERR_FILENO, "standard error");
    output_text(&out, prefix);
    escape_terminal(&out, bytes_of(message));
    output_text(&out, "\n");
    whet_error nowhere_to_report;
    output_finish(&out, &nowhere_to_report);
}

void console_print(const char *prefix, const char *format, ...)
{
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    say(prefix, message);
}

int console_fail(const whet_error *err)
{
    say("whet: ", err->message);
    return EXIT_FAILURE;
}

static void print_warning(void *context, const char *message)
{
    (void)context;
    say(console_has_color(STDERR_FILENO) ? "whet: \033[33mwarning:\033[m " : "whet: warning: ",
        message);
}

const whet_warnings console_warnings = {print_warning, NULL};

void console_expand_files(struct words *line)
{
    static char **expanded; /* It lasts as long as the process's own arguments. */
    int count = (int)line->count;
    expanded = line->items;
    expandargv(&count, &expanded);
    *line = (struct words){expanded, (size_t)count};
}

bool console_has_color(int fd)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0 && isatty(fd);
}

/* Whether the file, or else the nearest folder above it that exists, is this user's. */
static bool is_ours(const char *path)
{
    char part[PATH_MAX];
    snprintf(part, sizeof part, "%s", path);
    struct stat status;
    for (char *name = part; lstat(name, &status) != 0; name = dirname(name))
        if ((errno != ENOENT && errno != ENOTDIR) || strlen(name) == 1)
            return false;
    return status.st_uid == geteuid() && (stat(path, &status) != 0 || status.st_uid == geteuid());
}

static const char *cache_under(const char *home, char path[PATH_MAX])
{
    return home && *home && snprintf(path, PATH_MAX, "%s/.debug", home) < PATH_MAX ? path : NULL;
}

/* True after `sudo -E`. Root must then keep out of that home's cache: its files would be in the
 * user's way, and the user's symbolic links could redirect its writes. Writing as the user is no
 * answer, because the user must not see the kernel's symbols. */
static bool is_root_in_another_home(void)
{
    char path[PATH_MAX];
    const char *home = getenv("HOME"), *cache = cache_under(home, path);
    return geteuid() == 0 && cache && !(is_ours(home) && is_ours(cache));
}

const char *console_cache_dir(void)
{
    static char path[PATH_MAX];
    if (!is_root_in_another_home())
        return cache_under(getenv("HOME"), path);
    /* getpwuid() would load libraries, which the static command cannot. */
    FILE *users = fopen("/etc/passwd", "re");
    const struct passwd *root = NULL;
    while (users && (root = fgetpwent(users)) && root->pw_uid != 0)
        continue;
    if (users)
        fclose(users);
    bool is_safe =
        root && cache_under(root->pw_dir, path) && is_ours(root->pw_dir) && is_ours(path);
    return is_safe ? path : NULL;
}

/* The path of the file that is mapped at `address`, or NULL. The path points into `line`. A signal
 * handler calls this function, so it neither allocates nor uses stdio. */
static const char *find_mapped_file(uintptr_t address, char *line, size_t capacity)
{
    int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    const char *path = NULL;
    size_t size = 0;
    for (char c; !path && read(fd, &c, 1) == 1;) {
        if (c != '\n') {
            line[size] = c;
            size += size + 1 < capacity;
            continue;
        }
        line[size] = '\0';
        size = 0;
        char *dash;
        if (strtoull(line, &dash, 16) <= address && address < strtoull(dash + 1, NULL, 16))
            path = strchr(line, '/');
    }
    close(fd);
    return path;
}

static void report_lost_mapping(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)context;
    /* Several workers may fault at once. The first prints the error and ends the process. */
    static atomic_flag reporting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reporting))
        pause();
    destination_remove_temporary(&result.destination);
    static char line[PATH_MAX], message[PATH_MAX + 128];
    const char *path = find_mapped_file((uintptr_t)info->si_addr, line, sizeof line);
    stpcpy(stpcpy(message, path ? path : "an input"),
           ": the file shrank or became unreadable while it was being read");
    say("whet: ", message);
    _exit(EXIT_FAILURE);
}

void console_catch_lost_mappings(void)
{
    struct sigaction action = {.sa_sigaction = report_lost_mapping, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

static void clean_up_and_die(int number)
{
    destination_remove_temporary(&result.destination);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_fatal_signals(void)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (!signal_is_ignored(fatal[i])) /* As SIGHUP is under nohup. */
            sigaction(fatal[i], &(struct sigaction){.sa_handler = clean_up_and_die}, NULL);
    signal(SIGXFSZ, SIG_IGN); /* A write past the size limit then fails, and is reported. */
}

static int stat_operand(const char *path, int standard_fd, struct stat *status)
{
    return strcmp(path, "-") == 0 ? fstat(standard_fd, status) : stat(path, status);
}

/* Where a folder is an input, the .gcda files below it are what is read. */
static bool is_read_from_folder(const char *path, const char *folder)
{
    char real_path[PATH_MAX], real_folder[PATH_MAX];
    if (!realpath(path, real_path) || !realpath(folder, real_folder))
        return false;
    whet_bytes rest = bytes_of(real_path);
    return scan_text(&rest, real_folder) && scan_text(&rest, "/") && bytes_ends_with(rest, ".gcda");
}

static bool is_an_input(const char *path, struct words inputs)
{
    struct stat output, input;
    if (stat_operand(path, STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode))
        return false;
    for (size_t i = 0; i < inputs.count; i++)
        if (stat_operand(inputs.items[i], STDIN_FILENO, &input) == 0 &&
            (S_ISDIR(input.st_mode)
                 ? is_read_from_folder(path, inputs.items[i])
                 : input.st_dev == output.st_dev && input.st_ino == output.st_ino))
            return true;
    return false;
}

struct output *console_open_output(const char *path, struct words inputs, whet_error *err)
{
    if (is_an_input(path, inputs)) {
        error_set(err, WHET_UNSUPPORTED, "%s is also an input; write the result to another file",
                  strcmp(path, "-") == 0 ? "standard output" : path);
        return NULL;
    }
    catch_fatal_signals();
    return output_open(&result, path, err) ? &result : NULL;
}

void console_keep_private(struct output *out, struct words inputs)
{
    bool is_public = true, has_one_owner = true;
    uid_t owner = geteuid();
    for (size_t i = 0; i < inputs.count; i++) {
        struct stat input = {.st_uid = geteuid()};
        stat_operand(inputs.items[i], STDIN_FILENO, &input);
        if (S_ISREG(input.st_mode) && (input.st_mode & S_IROTH) && (input.st_mode & S_IRGRP))
            continue;
        has_one_owner &= is_public || input.st_uid == owner;
        owner = input.st_uid;
        is_public = false;
    }
    if (!is_public)
        output_make_private(out, has_one_owner ? owner : geteuid());
}

int console_finish(struct output *out)
{
    whet_error err;
    /* A reader that has seen enough, such as head, is no failure. */
    return output_finish(out, &err) || out->failure == EPIPE ? EXIT_SUCCESS : console_fail(&err);
}

int console_conclude(struct output *out, bool ok, const whet_error *err)
{
    if (ok)
        return console_finish(out);
    if (out)
        output_discard(out);
    return console_fail(err);
}

/* A mistyped folder would otherwise show only as missing names. */
static bool check_folder(const char *flag, const char *path, whet_error *err)
{
    if (!path)
        return true;
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 || error_system(err, "%s %s", flag, path);
}

/* Puts libdebuginfod's cache beside `cache_dir`. By default it is under $HOME. */
static bool keep_downloads_beside(const char *cache_dir)
{
    char path[PATH_MAX];
    size_t home = strlen(cache_dir) - bytes_basename(bytes_of(cache_dir)).size;
    return snprintf(path, sizeof path, "%.*s.debuginfod_client_cache", (int)home, cache_dir) <
               PATH_MAX &&
           setenv("DEBUGINFOD_CACHE_PATH", path, false) == 0;
}

struct elf_search console_default_search(const char *debug_dir)
{
    static char users_cache[PATH_MAX];
    struct elf_search search = {.debug_dir = debug_dir,
                                .cache_dir = console_cache_dir(),
                                .download = true,
                                .store = &archived_files};
    if (is_root_in_another_home()) {
        search.other_cache_dir = cache_under(getenv("HOME"), users_cache);
        search.download = search.cache_dir && keep_downloads_beside(search.cache_dir);
    }
    return search;
}

void console_forget_archives(void)
{
    elf_store_free(&archived_files);
}

bool console_search(const char *symfs, const char *debug_dir, struct elf_search *out,
                    whet_error *err)
{
    *out = console_default_search(debug_dir);
    out->symfs = symfs;
    return check_folder("--symfs", symfs, err) && check_folder("--debug-dir", debug_dir, err);
}
