/* SPDX-License-Identifier: MIT
 * Runs the user's program once, alone or as a server under load, and sees which products it uses.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/setting.h"
#include "pgo/files/openings.h"
#include "pgo/loop.h"

struct drive {
    struct loop *loop;
    struct workload workload;
    const char *load;
    struct server_commands server;
};

static int run_line(const struct workload *workload, const char *line)
{
    return workload->run ? workload->run(workload->context, line) : steps_shell(line);
}

static int run_server(const void *context)
{
    const struct drive *drive = context;
    int status = run_line(&drive->workload, drive->server.serve);
    return status < 0 ? EXIT_FAILURE : status;
}

static bool redirect_output(const char *path)
{
    AUTO_CLOSE int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    return !path || (fd >= 0 && dup2(fd, STDOUT_FILENO) >= 0);
}

/* A step_function. The server is judged first, since its death would explain a failed load. */
static int drive_program(const void *context)
{
    const struct drive *drive = context;
    /* The user's own settings would send the counts elsewhere. */
    unsetenv("LLVM_PROFILE_FILE");
    unsetenv("GCOV_PREFIX");
    if (!redirect_output(drive->workload.output))
        return -errno;
    if (!drive->server.serve)
        return run_line(&drive->workload, drive->workload.line);
    whet_error err;
    CLEANUP(server_close) struct server server = {0};
    struct server_options options = {.output = STDERR_FILENO, .run = run_server, .context = drive};
    struct launch load;
    int status = 0;
    bool ok =
        server_start(&server, &drive->server, &options, &err) &&
        launch_prepare(&load, (char *[]){"/bin/sh", "-c", (char *)drive->load, NULL}, NULL, &err) &&
        launch_release(&load, &err);
    if (ok)
        status = launch_wait(&load);
    if (!ok || (status && !server_check(&server, &err)) || !server_stop(&server, &err))
        return drive->loop->options->hooks->close_output(NULL, false, &err);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* A client from the same build has counters too, but what it does is not the server's work. */
static const char *as_client(struct steps *steps, const char *line)
{
    return line ? steps_text(steps, "export LLVM_PROFILE_FILE=/dev/null GCOV_PREFIX=%s\n%s",
                             steps_path(steps, "unused"), line)
                : NULL;
}

static bool names_file(const char *line, const char *path)
{
    for (char word[PATH_MAX], real[PATH_MAX]; line && steps_next_word(&line, word);)
        if (strchr(word, '/') && realpath(word, real) && strcmp(real, path) == 0)
            return true;
    return false;
}

/* A client must be the same on each side of a comparison. */
static bool is_client(const struct pgo_options *o, const char *path)
{
    return o->server.serve && !names_file(o->server.serve, path) &&
           (names_file(o->run, path) || names_file(o->measure, path) ||
            names_file(o->server.ready, path) || names_file(o->server.stop, path));
}

static void mark_as_run(void *context, int number)
{
    struct products *products = context;
    for (size_t i = 0; i < products->count; i++)
        products->items[i].was_run |= products->items[i].watch == number;
}

/* A file that cannot be watched is taken to be run. */
static void watch_products(struct loop *loop, int openings)
{
    struct products *products = loop->products;
    for (size_t i = 0; i < products->count; i++) {
        struct product *product = &products->items[i];
        bool may_run = product->is_saved && product->kind >= TREE_LIBRARY &&
                       !is_client(loop->options, product->path);
        product->watch = may_run ? openings_watch(openings, product->path) : 0;
        product->was_run |= product->watch < 0 && errno != ENOENT;
    }
}

bool workload_run(struct loop *loop, struct workload workload, whet_error *err)
{
    struct steps *steps = &loop->steps;
    struct drive drive = {.loop = loop,
                          .workload = workload,
                          .load = as_client(steps, workload.line),
                          .server = loop->options->server};
    drive.server.ready = as_client(steps, drive.server.ready);
    drive.server.stop = as_client(steps, drive.server.stop);
    AUTO_CLOSE int openings = workload.is_training ? openings_start() : -1;
    if (workload.is_training)
        watch_products(loop, openings);
    struct stat before = {0}, after = {0};
    stat(loop->binary, &before);
    bool ok = steps_call(steps, "run", workload.what, drive_program, &drive, err);
    stat(loop->binary, &after);
    if (openings >= 0)
        openings_read(openings, mark_as_run, loop->products);
    loop->was_rebuilt = before.st_ino != after.st_ino || before.st_size != after.st_size ||
                        !tree_has_time(&after, before.st_mtim);
    loop->is_hopeless |= loop->was_rebuilt;
    return ok && (!loop->was_rebuilt ||
                  error_set(err, WHET_UNSUPPORTED,
                            "%s replaced %s; it must run the program without building it",
                            workload.what, loop->binary));
}

static int check_syntax(const void *line)
{
    execl("/bin/sh", "sh", "-n", "-c", line, NULL);
    return -errno;
}

bool workload_check_commands(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    const struct {
        const char *line, *name;
    } commands[] = {
        {o->build, SETTING("the build command")},
        {o->run, o->server.serve ? SETTING("the load command") : SETTING("the training command")},
        {o->measure, SETTING("the measuring command")},
        {o->server.serve, SETTING("the server's command")},
        {o->server.ready, SETTING("the ready command")},
        {o->server.stop, SETTING("the stop command")},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *what =
            steps_text(&loop->steps, "checking the syntax of %s", setting(commands[i].name));
        if (commands[i].line &&
            !steps_call(&loop->steps, "checks", what, check_syntax, commands[i].line, err))
            return false;
    }
    return true;
}
