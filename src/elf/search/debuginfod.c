/* SPDX-License-Identifier: MIT
 * Downloads through elfutils' libdebuginfod (debuginfod_find_debuginfo(3)), which has its own cache
 * and takes its settings from the environment. It is loaded on first use, since linking it would
 * load curl and its many dependencies into every run. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "base/file.h"
#include "elf/search/locate.h"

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

bool debuginfod_has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && *urls;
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

char *debuginfod_download_source(whet_bytes build_id, const char *name)
{
    struct debuginfod_client *client = debuginfod_has_servers() ? begin(&(whet_error){0}) : NULL;
    char *path = NULL;
    if (!client)
        return NULL;
    int fd = library.find_source(client, build_id.data, (int)build_id.size, name, &path);
    library.end(client);
    file_close(&fd);
    return path;
}

struct elf *debuginfod_download(whet_bytes build_id, bool is_debug_file, whet_error *err)
{
    struct debuginfod_client *client = begin(err);
    if (!client)
        return NULL;
    AUTO_FREE char *path = NULL;
    find_function *find = is_debug_file ? library.find_debug_file : library.find_binary;
    AUTO_CLOSE int fd = find(client, build_id.data, (int)build_id.size, &path);
    library.end(client);
    if (fd >= 0)
        return elf_open(path, err);
    errno = -fd;
    if (errno == ENOENT)
        error_set(err, WHET_NOT_FOUND, "no server has it");
    else
        error_system(err, "the download failed");
    return NULL;
}
