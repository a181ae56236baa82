/* SPDX-License-Identifier: MIT
 * Where the results of whet bench go: standard output, and the exported files. */
#include "cli/optimize/bench.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"

static bool is_standard_output(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether the path leads to the same regular file, which need not exist yet. */
static bool leads_to(const char *path, const struct destination *ours)
{
    if (!path || ours->folder < 0)
        return false;
    CLEANUP(destination_close) struct destination other;
    struct stat a, b;
    return destination_find(&other, path, DESTINATION_SET_ASIDE) && other.folder >= 0 &&
           strcmp(ours->name, other.name) == 0 && fstat(ours->folder, &a) == 0 &&
           fstat(other.folder, &b) == 0 && is_same_inode(&a, &b);
}

/* A FIFO is not opened, since its reader would take the closing for the end. */
static bool check_export(const struct bench_args *args, size_t index, const struct bench_plan *plan,
                         whet_error *err)
{
    const char *path = args->exports[index];
    CLEANUP(destination_close) struct destination d;
    if (!destination_find(&d, path, DESTINATION_REPLACE))
        return error_system(err, "%s", path);
    if (d.exists && S_ISDIR(d.status.st_mode)) {
        errno = EISDIR;
        return error_system(err, "%s", path);
    }
    AUTO_CLOSE int trial = d.folder >= 0 ? destination_create(&d, 0600) : -1;
    if (d.folder >= 0 && trial < 0)
        return error_system(err, "%s", path);
    for (size_t i = 0; i < index; i++)
        if (leads_to(args->exports[i], &d))
            return error_set(err, WHET_UNSUPPORTED, "%s is named for two exports", path);
    for (size_t i = 0; i < plan->count; i++)
        if (leads_to(plan->commands[i].input, &d) || leads_to(plan->commands[i].output, &d))
            return error_set(err, WHET_UNSUPPORTED,
                             "%s is a command's input or output; export to another file", path);
    return true;
}

int bench_check_exports(const struct bench_args *args, const struct bench_plan *plan)
{
    whet_error err;
    int writers = args->json + args->markdown;
    for (size_t i = 0; i < EXPORT_COUNT; i++) {
        if (is_standard_output(args->exports[i]))
            writers++;
        else if (args->exports[i] && !check_export(args, i, plan, &err))
            return console_fail(&err);
    }
    if (writers + args->options.show_output > 1)
        return command_misused(&bench_command,
                               "standard output can take only one of --show-output, "
                               "--json, --markdown and an export; export to a file");
    return EXIT_SUCCESS;
}

/* One result that cannot be written does not cost the others. */
int bench_write_results(const struct bench_args *args, const struct bench_results *results)
{
    static void (*const writers[EXPORT_COUNT])(const struct bench_results *, struct output *) = {
        [EXPORT_JSON] = bench_export_json,
        [EXPORT_CSV] = bench_export_csv,
        [EXPORT_MARKDOWN] = bench_export_markdown,
    };
    if (!results->rounds) {
        console_say("interrupted before a whole round was measured");
        return EXIT_FAILURE;
    }
    int status = EXIT_SUCCESS;
    bool is_taken = false;
    for (size_t i = 0; i < EXPORT_COUNT; i++) {
        if (!args->exports[i])
            continue;
        whet_error err;
        struct output *file = console_open_output(args->exports[i], (struct words){0}, &err);
        if (file)
            writers[i](results, file);
        status |= console_conclude(file, file != NULL, &err);
        is_taken |= is_standard_output(args->exports[i]);
    }
    if (is_taken)
        return status;
    struct output out;
    output_attach(&out, STDOUT_FILENO, "standard output");
    if (args->json)
        bench_write_json(results, &out);
    else if (args->markdown)
        bench_write_markdown(results, &out);
    else
        bench_write_table(results, console_has_color(STDOUT_FILENO), &out);
    return status | console_finish(&out);
}
