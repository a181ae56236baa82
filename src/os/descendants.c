/* SPDX-License-Identifier: MIT
 * Descendants are found by the parents in /proc/PID/stat (proc_pid_stat(5)), since not every kernel
 * lists children. Nothing is allocated, so that a lack of memory leaves nothing running. */
#include "os/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"

#define GRACE_NANOSECONDS UINT64_C(1000000000)
#define PATIENCE_NANOSECONDS UINT64_C(5000000000)

enum {
    MOST_GENERATIONS = 1024, /* Ends a cycle, which reused process ids could seem to form. */
    PARENT_FIELD = 4,
    THREADS_FIELD = 20,
};

struct process_status {
    uint64_t parent;
    bool has_ended;
};

static bool read_status(uint64_t pid, struct process_status *out)
{
    char path[64], text[1024];
    snprintf(path, sizeof path, "/proc/%zu/stat", (size_t)pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);
    const char *name_end = size > 0 ? memrchr(text, ')', (size_t)size) : NULL;
    if (!name_end)
        return false;
    whet_bytes rest = {.data = (const uint8_t *)name_end + 1,
                       .size = (size_t)(text + size - name_end - 1)};
    whet_bytes state, word;
    uint64_t threads = 0;
    bool ok = scan_word(&rest, &state);
    for (int field = PARENT_FIELD; ok && field <= THREADS_FIELD; field++)
        ok = scan_word(&rest, &word) &&
             (field != PARENT_FIELD || text_is_decimal(word, &out->parent)) &&
             (field != THREADS_FIELD || text_is_decimal(word, &threads));
    /* A process whose first thread has exited is shown as a zombie while the others run. */
    out->has_ended = ok && bytes_is(state, "Z") && threads <= 1;
    return ok;
}

static bool is_live_descendant(uint64_t pid, pid_t ancestor)
{
    struct process_status status = {0};
    if (!read_status(pid, &status) || status.has_ended)
        return false;
    for (int i = 0; i < MOST_GENERATIONS && status.parent != (uint64_t)ancestor; i++)
        if (!read_status(status.parent, &status))
            return false;
    return status.parent == (uint64_t)ancestor;
}

/* Returns whether any process got the signal, which may be 0. */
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
                is_live_descendant(pid, ancestor) && kill((pid_t)pid, number) == 0) {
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
    /* One pass can miss a process whose parent ends while it is looked at, so two must agree. */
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
