/* SPDX-License-Identifier: MIT
 * Guesses from names which runtime a command will start. The guess only chooses how to sample and
 * which flags to add: frames are named by what the process really loads. */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "runtimes/runtimes.h"

enum {
    SCRIPT_START = 4096,
};

static const struct runtime_type *runtime_of_program(whet_bytes path)
{
    for (size_t i = 0; i < RUNTIME_COUNT; i++)
        if (runtime_types[i]->is_program && runtime_types[i]->is_program(bytes_basename(path)))
            return runtime_types[i];
    return NULL;
}

static void note_changes(whet_bytes line, struct command_guess *guess)
{
    for (whet_bytes word; scan_word(&line, &word);) {
        guess->changes_folder |= bytes_is(word, "cd") || bytes_is(word, "pushd") ||
                                 bytes_starts_with(word, "-C") ||
                                 bytes_starts_with(word, "--chdir");
        word = bytes_basename(word);
        guess->changes_user |= bytes_is(word, "setpriv") || bytes_is(word, "sudo") ||
                               bytes_is(word, "su") || bytes_is(word, "runuser") ||
                               bytes_is(word, "gosu");
    }
}

static const struct runtime_type *runtime_of_words(whet_bytes line)
{
    const struct runtime_type *type = NULL;
    for (whet_bytes word; !type && scan_word(&line, &word);) {
        text_cut_suffix(&word, "\"");
        scan_text(&word, "\"");
        type = runtime_of_program(word);
    }
    return type;
}

/* By its "#!" line, or by what it execs. */
static const struct runtime_type *runtime_of_script(const char *path, struct command_guess *guess)
{
    uint8_t start[SCRIPT_START];
    AUTO_CLOSE int fd = file_open(path, &(whet_error){0});
    ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start);
    whet_bytes rest = {start, (size_t)MAX(size, 0)};
    if (!scan_text(&rest, "#!"))
        return NULL;
    const struct runtime_type *type = runtime_of_words(scan_line(&rest));
    while (!type && rest.size) {
        whet_bytes line = text_trim_start(scan_line(&rest));
        note_changes(line, guess);
        type = scan_text(&line, "exec ") ? runtime_of_words(line) : NULL;
    }
    return type;
}

static const struct runtime_type *runtime_of_word(const char *word, struct command_guess *guess)
{
    const struct runtime_type *type = runtime_of_program(bytes_of(word));
    if (type || strchr(word, '/'))
        return type ?: runtime_of_script(word, guess);
    char path[PATH_MAX];
    for (whet_bytes rest = bytes_of(getenv("PATH") ?: ""), folder; rest.size;
         rest = bytes_from(rest, folder.size + 1)) {
        folder = text_until(rest, ":");
        snprintf(path, sizeof path, "%.*s/%s", BYTES(folder), word);
        if (access(path, X_OK) == 0)
            return runtime_of_script(path, guess);
    }
    return NULL;
}

static bool runs_its_arguments(whet_bytes name)
{
    static const char *const wrappers[] = {
        "bash",   "chrt", "env",    "ionice",  "nice", "nohup",   "numactl", "setpriv",
        "setsid", "sh",   "stdbuf", "taskset", "time", "timeout", "unshare", "uv"};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (bytes_is(name, wrappers[i]))
            return true;
    return false;
}

struct command_guess runtime_guess_command(char *const *argv)
{
    struct command_guess guess = {.is_direct = runtime_of_program(bytes_of(argv[0])) != NULL};
    bool is_wrapper = runs_its_arguments(bytes_basename(bytes_of(argv[0])));
    for (size_t i = 0; !guess.type && argv[i] && (is_wrapper || !i); i++) {
        note_changes(bytes_of(argv[i]), &guess);
        const struct runtime_type *type = i ? runtime_of_words(bytes_of(argv[i])) : NULL;
        guess.type = type ?: runtime_of_word(argv[i], &guess);
    }
    return guess;
}
