/* SPDX-License-Identifier: MIT
 * Descendants are found through each process's parent in /proc, since not every kernel lists
 * children. Nothing is allocated, so that a lack of memory leaves nothing running. */
#include "os/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "os/thread_status.h"

#define GRACE_NANOSECONDS UINT64_C(1000000000)
#define PATIENCE_NANOSECONDS UINT64_C(5000000000)

enum {
    MOST_GENERATIONS = 1024, /* Ends a cycle, which reused process ids could seem to form. */
};

static bool is_live_descendant(pid_t pid, pid_t ancestor)
{
    struct thread_status status = status_of(pid);
    /* A process whose first thread has exited is shown as a zombie while the others run. */
    if (status.state == 'Z' && status.threads <= 1)
        return false;
    for (int i = 0; i < MOST_GENERATIONS && status.parent && status.parent != ancestor; i++)
        status = status_of(status.parent);
    return status.parent == ancestor;
}

/* Returns whether any descendant got the signal. `number` may be 0, as for kill(). */
static bool signal_descendants(pid_t ancestor, int number)
{
    AUTO_CLOSE int folder = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[8192];
    bool found = false;
    for (ssize_t size; folder >= 0 && (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        for (ssize_t offset = 0; offset < size;) {
            const struct dirent64 *entry = (const void *)(entries + offset);
            offset += entry->d_reclen;
            uint64_t pid;
            if (text_is_decimal(bytes_of(entry->d_name), &pid) && (pid_t)pid != getpid() &&
                is_live_descendant((pid_t)pid, ancestor) && kill((pid_t)pid, number) == 0) {
                found = true;
                if (number == SIGTERM)
                    kill((pid_t)pid, SIGCONT);
            }
        }
    }
    return found;
}

void descendants_end(pid_t ancestor)
{
    uint64_t start = clock_now();
    /* One pass can miss a process whose parent ends during the pass, so two must find none. */
    for (int number = SIGTERM, empty_passes = 0; empty_passes < 2;) {
        if (signal_descendants(ancestor, number)) {
            empty_passes = 0;
            usleep(2000);
        } else {
            empty_passes++;
        }
        uint64_t waited = clock_now() - start;
        if (waited > PATIENCE_NANOSECONDS)
            return;
        number = waited > GRACE_NANOSECONDS ? SIGKILL : 0;
    }
}
