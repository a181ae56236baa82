/* SPDX-License-Identifier: MIT
 * A checkout is a clone that borrows the original's objects (gitrepository-layout(5),
 * "alternates"), so `git describe` works in a build. Unlike `git worktree`, it leaves no trace in
 * the original. */
#include "bench/revisions.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "bench/transcript.h"
#include "os/launch.h"

/* The janitor reads a line if the caller ends in good order. Otherwise the caller's commands need
 * time to end. A build may have made folders read-only, as Go does. */
#define JANITOR_SCRIPT                                                                             \
    "read -r line || sleep 2\n"                                                                    \
    "for attempt in 1 2 3; do\n"                                                                   \
    "    rm -rf \"$0\" && exit\n"                                                                  \
    "    find \"$0\" -type d ! -perm -700 -exec chmod u+rwx {} \\;\n"                              \
    "    rm -rf \"$0\" && exit\n"                                                                  \
    "    sleep 1\n"                                                                                \
    "done\n"                                                                                       \
    "exit 1"

/* Untracked files are copied as this much older. They may be the products of a build with other
 * flags, which make would otherwise keep. Their order among themselves stays. */
#define UNTRACKED_AGE_SECONDS ((time_t)20 * 365 * 24 * 3600)

#define SUBMODULE_ENTRY "160000 commit " /* How git-ls-tree(1) starts one. */

/* Runs git in a folder. Returns its output, with a NUL after it; `data` is NULL on failure. */
#define git(r, err, folder, ...)                                                                   \
    run_git(r, err,                                                                                \
            (const char *[]){"git", "-c", "core.hooksPath=/dev/null", "-c",                        \
                             "core.fsmonitor=", "-C", folder, __VA_ARGS__, NULL})

static whet_bytes run_git(struct revisions *r, whet_error *err, const char *const *argv)
{
    AUTO_CLOSE int output = transcript_open(err), errors = transcript_open(err);
    AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct launch launch;
    struct launch_options options = {.standard_fds = (int[]){null, output, errors}};
    if (output < 0 || errors < 0 || !launch_prepare(&launch, (char *const *)argv, &options, err))
        return (whet_bytes){0};
    bool has_run = launch_release(&launch, err), ok = launch_wait(&launch) == 0;
    AUTO_FREE byte_buffer text = {0};
    if (!has_run || !transcript_read(ok ? output : errors, SIZE_MAX, &text, err))
        return (whet_bytes){0};
    if (text.count && text.data[text.count - 1] == '\n')
        text.data[--text.count] = '\0';
    if (ok) {
        char *copy = arena_string(&r->arena, (whet_bytes){text.data, text.count}, err);
        return (whet_bytes){(const uint8_t *)copy, text.count};
    }
    const char *said = (const char *)text.data, *fatal = strstr(said, "fatal: ");
    said = fatal ? fatal + strlen("fatal: ") : said;
    error_format(err, WHET_NOT_FOUND, "git failed: %.*s", (int)strcspn(said, "\n"), said);
    return (whet_bytes){0};
}

static const char *string_of(whet_bytes output)
{
    return (const char *)output.data;
}

/* Takes the next of the entries that `git -z` wrote, or returns NULL. */
static const char *next_entry(whet_bytes *rest)
{
    if (!rest->size)
        return NULL;
    const char *entry = string_of(*rest);
    *rest = bytes_from(*rest, MIN(strlen(entry) + 1, rest->size));
    return entry;
}

static char *join(struct revisions *r, const char *folder, const char *name, whet_error *err)
{
    return folder ? arena_format(&r->arena, err, "%s/%s", folder, name) : NULL;
}

static bool start_janitor(struct revisions *r, whet_error *err)
{
    pid_t pid = launch_fork(&r->channel);
    if (pid == 0) {
        setsid();
        signal(SIGTERM, SIG_IGN);
        int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (null >= 0 && dup2(r->channel, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
            dup2(null, STDERR_FILENO) >= 0)
            execl("/bin/sh", "sh", "-c", JANITOR_SCRIPT, r->root, (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    if (pid < 0) {
        error_system(err, "cannot start a process");
        rmdir(r->root);
        return false;
    }
    r->janitor = pid;
    return true;
}

bool revisions_open(struct revisions *r, const whet_warnings *warnings, whet_error *err)
{
    static const char *const variables[] = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
                                            "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"};
    *r = (struct revisions){.warnings = warnings};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    signal(SIGCHLD, SIG_DFL);
    if (!(r->top = string_of(git(r, err, ".", "rev-parse", "--show-toplevel"))) ||
        !(r->subfolder = string_of(git(r, err, ".", "rev-parse", "--show-prefix"))))
        return false;
    const char *given = getenv("TMPDIR"), *parent = given && *given ? given : "/tmp";
    char absolute[PATH_MAX];
    if (!realpath(parent, absolute))
        return error_system(err, "%s", parent);
    char *root = join(r, absolute, "whet-bench-XXXXXX", err);
    if (!root)
        return false;
    if (!(r->root = mkdtemp(root)))
        return error_system(err, "cannot make a folder in %s", parent);
    return start_janitor(r, err);
}

void revisions_close(struct revisions *r)
{
    if (r->janitor) {
        int status = 0;
        send(r->channel, "\n", 1, MSG_NOSIGNAL);
        file_close(&r->channel);
        TEMP_FAILURE_RETRY(waitpid(r->janitor, &status, 0));
        if (status != 0)
            warning(r->warnings, "cannot remove %s", r->root);
    }
    arena_free(&r->arena);
    *r = (struct revisions){0};
}

/* git does not share the objects of a shallow repository by itself. */
static bool clone_without_files(struct revisions *r, const char *from, const char *to,
                                whet_error *err)
{
    const char *objects = string_of(git(r, err, from, "rev-parse", "--git-path", "objects"));
    if (!objects ||
        !git(r, err, ".", "clone", "-q", "--shared", "--no-checkout", "--template=", from, to).data)
        return false;
    const char *path = join(r, to, ".git/objects/info/alternates", err);
    if (!path || (*objects != '/' && !(objects = join(r, from, objects, err))))
        return false;
    if (access(path, F_OK) == 0)
        return true;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0 ? file_write_at(fd, path, bytes_of(objects), 0, err)
                   : error_system(err, "%s", path);
}

static bool is_repository(const char *folder)
{
    AUTO_CLOSE int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && faccessat(fd, ".git", F_OK, 0) == 0;
}

static bool check_out_commit(struct revisions *r, const char *from, const char *commit,
                             const char *to, whet_error *err)
{
    if (!clone_without_files(r, from, to, err) ||
        !git(r, err, to, "checkout", "-q", "--detach", commit).data)
        return false;
    /* A partial clone may lack files, and git may succeed without them. */
    whet_bytes missing = git(r, err, to, "ls-files", "-z", "--deleted");
    if (missing.size)
        return error_set(err, WHET_NOT_FOUND, "%s lacks the contents of %s", from,
                         string_of(missing));
    whet_bytes entries = missing.data ? git(r, err, to, "ls-tree", "-r", "-z", commit) : missing;
    if (!entries.data)
        return false;
    for (const char *entry; (entry = next_entry(&entries));) {
        const char *tab = strchr(entry, '\t');
        if (!tab || !bytes_starts_with(bytes_of(entry), SUBMODULE_ENTRY))
            continue;
        const char *id = entry + strlen(SUBMODULE_ENTRY);
        const char *source = join(r, from, tab + 1, err), *target = join(r, to, tab + 1, err);
        if (!source || !target || !(id = arena_format(&r->arena, err, "%.*s", (int)(tab - id), id)))
            return false;
        if (!is_repository(source))
            warning(r->warnings, "the submodule %s is not checked out, so its copy is empty",
                    source);
        else if (!check_out_commit(r, source, id, target, err))
            return false;
    }
    return true;
}

/* Makes the folders of `path` after its first `known` bytes. False if one is a file or a link. */
static bool make_parents(char *path, size_t known)
{
    bool ok = true;
    for (char *slash = path + known; ok && (slash = strchr(slash + 1, '/'));) {
        struct stat status;
        *slash = '\0';
        ok = lstat(path, &status) == 0 ? S_ISDIR(status.st_mode) : mkdir(path, 0777) == 0;
        *slash = '/';
    }
    return ok;
}

static bool is_below(const char *path, const char *folder)
{
    return bytes_starts_with(bytes_of(path), folder) && path[strlen(folder)] == '/';
}

bool revisions_is_original(const struct revisions *r, const char *path)
{
    char real[PATH_MAX];
    return *path == '/' && realpath(path, real) && is_below(real, r->top);
}

static bool copy_file(const char *from, const struct stat *status, const char *to, whet_error *err)
{
    if (S_ISLNK(status->st_mode)) {
        char target[PATH_MAX] = "";
        return (readlink(from, target, sizeof target - 1) > 0 && symlink(target, to) == 0) ||
               error_system(err, "cannot copy %s", from);
    }
    AUTO_CLOSE int in = file_open(from, err);
    if (in < 0)
        return false;
    AUTO_CLOSE int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status->st_mode & 0777);
    ssize_t sent = out < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(out, in, NULL, 1 << 30);
    return (sent == 0 &&
            futimens(out, (struct timespec[]){status->st_atim, status->st_mtim}) == 0) ||
           error_system(err, "cannot copy %s", from);
}

static bool copy_work_tree(struct revisions *r, const char *from, const char *to, whet_error *err)
{
    if (!clone_without_files(r, from, to, err) || !git(r, err, to, "reset", "-q").data)
        return false;
    whet_bytes names = git(r, err, from, "ls-files", "-z", "-t", "-co", "--exclude-standard");
    if (!names.data)
        return false;
    for (const char *entry, *previous = ""; (entry = next_entry(&names)); previous = entry) {
        const char *name = entry + strnlen(entry, 2); /* After a tag and a space. */
        char *source = join(r, from, name, err), *target = join(r, to, name, err);
        struct stat status;
        if (!source || !target)
            return false;
        /* A file in conflict is listed several times, and one that was deleted is listed too. So
         * are the checkouts, if $TMPDIR is in the work tree. */
        if (strcmp(entry, previous) == 0 || is_below(source, r->root) ||
            lstat(source, &status) != 0)
            continue;
        if (*entry == '?')
            status.st_mtim.tv_sec -= UNTRACKED_AGE_SECONDS;
        errno = 0;
        if (!make_parents(target, strlen(to))) {
            if (errno && errno != ENOENT)
                return error_system(err, "%s", target);
            continue; /* A link has replaced the file's folder. */
        }
        if (S_ISDIR(status.st_mode)
                ? is_repository(source) && !copy_work_tree(r, source, target, err)
                : !copy_file(source, &status, target, err))
            return false;
    }
    return true;
}

static bool check_out(struct revisions *r, const char *revision, const char *to, whet_error *err)
{
    if (strcmp(revision, REVISION_WORK_TREE) == 0)
        return copy_work_tree(r, r->top, to, err);
    /* In two steps, since a suffix would be part of the text in ":/text". */
    const char *id =
        string_of(git(r, err, ".", "rev-parse", "--verify", "--end-of-options", revision));
    if (id && (id = arena_format(&r->arena, err, "%s^{commit}", id)))
        id = string_of(git(r, err, ".", "rev-parse", "--verify", id));
    if (!id && error_is_survivable(err))
        return error_set(err, WHET_NOT_FOUND, "%s has no such commit", r->top);
    return id && check_out_commit(r, r->top, id, to, err);
}

const char *revisions_check_out(struct revisions *r, const char *revision, whet_error *err)
{
    char *top = arena_format(&r->arena, err, "%s/%04zu", r->root, r->count++);
    char *folder = join(r, top, r->subfolder, err);
    whet_error cause;
    if (!folder)
        return NULL;
    folder[strlen(folder) - 1] = '\0'; /* A slash. */
    if (!check_out(r, revision, top, &cause))
        error_format(err, cause.status, "revision '%.200s': %.700s", revision, cause.message);
    else if (access(folder, X_OK) != 0)
        error_format(err, WHET_NOT_FOUND, "revision '%.200s' has no folder %s", revision,
                     r->subfolder);
    else
        return folder;
    return NULL;
}
