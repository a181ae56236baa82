/* SPDX-License-Identifier: MIT
 * Finds descriptors in /proc/self/fd. */
#include "os/inherited.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

bool inherited_list(id_list *out, whet_error *err)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return errno != ENOMEM || error_no_memory(err);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            ok = vec_push(out, err, fd);
    }
    closedir(folder);
    return ok;
}

void inherited_release(const id_list *descriptors)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; null >= 0 && i < descriptors->count; i++)
        dup2(null, descriptors->data[i]);
}
