/* SPDX-License-Identifier: MIT
 * The client interface of debuginfod_find_debuginfo(3). Linking the library would load curl and its
 * many dependencies into every run. */
#include "elf/search/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

#include "base/file.h"

#define LIBRARY "libdebuginfod.so.1"

struct debuginfod_client;

/* Returns a descriptor and a path for free(), or a negated errno. */
typedef int find_function(struct debuginfod_client *client, const unsigned char *id, int id_size,
                          char **path);

static struct {
    struct debuginfod_client *(*begin)(void);
    void (*end)(struct debuginfod_client *client);
    find_function *find[2]; /* By kind. */
    whet_error failure;
} library;

static void load_library(void)
{
    void *handle = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!handle || !(library.begin = dlsym(handle, "debuginfod_begin")) ||
        !(library.end = dlsym(handle, "debuginfod_end")) ||
        !(library.find[DEBUGINFOD_DEBUG_FILE] = dlsym(handle, "debuginfod_find_debuginfo")) ||
        !(library.find[DEBUGINFOD_BINARY] = dlsym(handle, "debuginfod_find_executable")))
        error_set(&library.failure, WHET_NOT_FOUND, "install " LIBRARY " to use it (%s)",
                  dlerror());
}

bool debuginfod_has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && *urls;
}

struct elf *debuginfod_download(enum debuginfod_kind kind, whet_bytes build_id, whet_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (library.failure.status != WHET_OK) {
        *err = library.failure;
        return NULL;
    }
    struct debuginfod_client *client = library.begin();
    if (!client) {
        error_system(err, "cannot start a client");
        return NULL;
    }
    AUTO_FREE char *path = NULL;
    AUTO_CLOSE int fd = library.find[kind](client, build_id.data, (int)build_id.size, &path);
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
