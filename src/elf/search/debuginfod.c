/* SPDX-License-Identifier: MIT
 * Downloads through elfutils' client (debuginfod_find_debuginfo(3)), which has its own cache and
 * takes its settings from the environment. Its library is loaded on first use, since linking it
 * would load curl and its many dependencies into every run. The static command can load nothing,
 * and runs debuginfod-find(1) instead. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"
#include "elf/build_id.h"
#include "elf/search/locate.h"
#include "os/launch.h"

/* Each download() returns a path for free(). `kind` is "debuginfo", "executable" or "source", and
 * only a source has a `name`. */
#ifdef WHET_STATIC

static char *download(char *kind, whet_bytes build_id, const char *name, whet_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_system(err, "cannot start a client");
        return NULL;
    }
    AUTO_CLOSE int answer = ends[0], nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    struct build_id_text id = build_id_format(build_id);
    char *const words[] = {"debuginfod-find", kind, id.digits, (char *)name, NULL};
    const struct launch_options how = {.standard_fds = (const int[]){nothing, ends[1], nothing}};
    struct launch client;
    bool is_started = launch_prepare(&client, words, &how, err);
    close(ends[1]);
    if (!is_started)
        return NULL;
    bool has_run = launch_release(&client, err);
    char path[PATH_MAX];
    /* The line fits into the pipe, so it can wait there until the client has ended. */
    ssize_t size = launch_wait(&client) == 0 ? read(answer, path, sizeof path) : 0;
    if (size > 1)
        return strndup(path, (size_t)size - 1);
    error_set(err, WHET_NOT_FOUND,
              has_run ? "no server gave it" : "install debuginfod-find to use it");
    return NULL;
}

#else

#define LIBRARY "libdebuginfod.so.1"

struct debuginfod_client;

/* Returns a descriptor and a path for free(), or a negated errno. */
typedef int find_function(struct debuginfod_client *client, const unsigned char *id, int id_size,
                          char **path);

static struct {
    struct debuginfod_client *(*begin)(void);
    void (*end)(struct debuginfod_client *client);
    find_function *find_debug_file, *find_binary;
    int (*find_source)(struct debuginfod_client *client, const unsigned char *id, int id_size,
                       const char *name, char **path);
    whet_error failure;
} library;

static void load_library(void)
{
    void *handle = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!handle || !(library.begin = dlsym(handle, "debuginfod_begin")) ||
        !(library.end = dlsym(handle, "debuginfod_end")) ||
        !(library.find_debug_file = dlsym(handle, "debuginfod_find_debuginfo")) ||
        !(library.find_source = dlsym(handle, "debuginfod_find_source")) ||
        !(library.find_binary = dlsym(handle, "debuginfod_find_executable")))
        error_set(&library.failure, WHET_NOT_FOUND, "install " LIBRARY " to use it (%s)",
                  dlerror());
}

static struct debuginfod_client *begin(whet_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (library.failure.status != WHET_OK) {
        *err = library.failure;
        return NULL;
    }
    struct debuginfod_client *client = library.begin();
    if (!client)
        error_system(err, "cannot start a client");
    return client;
}

static char *download(const char *kind, whet_bytes build_id, const char *name, whet_error *err)
{
    struct debuginfod_client *client = begin(err);
    if (!client)
        return NULL;
    char *path = NULL;
    find_function *find = strcmp(kind, "debuginfo") ? library.find_binary : library.find_debug_file;
    AUTO_CLOSE int fd =
        name ? library.find_source(client, build_id.data, (int)build_id.size, name, &path)
             : find(client, build_id.data, (int)build_id.size, &path);
    library.end(client);
    if (fd >= 0)
        return path;
    errno = -fd;
    if (errno == ENOENT)
        error_set(err, WHET_NOT_FOUND, "no server has it");
    else
        error_system(err, "the download failed");
    return NULL;
}

#endif

bool debuginfod_has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && *urls;
}

char *debuginfod_download_source(whet_bytes build_id, const char *name)
{
    return debuginfod_has_servers() ? download("source", build_id, name, &(whet_error){0}) : NULL;
}

struct elf *debuginfod_download(whet_bytes build_id, bool is_debug_file, whet_error *err)
{
    AUTO_FREE char *path =
        download(is_debug_file ? "debuginfo" : "executable", build_id, NULL, err);
    return path ? elf_open(path, err) : NULL;
}
