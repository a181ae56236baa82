/* SPDX-License-Identifier: MIT
 * Descendants are found through each process's parent in /proc, since not every kernel lists
 * children. Ending them allocates nothing, so that a lack of memory leaves nothing running. */
#include "os/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/sort.h"
#include "os/thread_status.h"

#define GRACE_NANOSECONDS UINT64_C(1000000000)
#define PATIENCE_NANOSECONDS UINT64_C(5000000000)

enum {
    MOST_GENERATIONS = 1024, /* Ends a cycle, which reused process ids could seem to form. */
};

/* A pass over the processes in /proc. */
struct process_scan {
    int folder;
    ssize_t size, offset; /* In `entries`. */
    _Alignas(struct dirent64) char entries[8192];
};

static struct process_scan scan_open(void)
{
    return (struct process_scan){.folder = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

static void scan_close(struct process_scan *scan)
{
    file_close(&scan->folder);
}

/* Gives the next live process other than the caller. */
static bool scan_next(struct process_scan *scan, struct thread_status *out)
{
    while (scan->folder >= 0) {
        if (scan->offset == scan->size) {
            scan->offset = 0;
            if ((scan->size = getdents64(scan->folder, scan->entries, sizeof scan->entries)) <= 0)
                break;
        }
        const struct dirent64 *entry = (const void *)(scan->entries + scan->offset);
        scan->offset += entry->d_reclen;
        uint64_t pid;
        if (!text_is_decimal(bytes_of(entry->d_name), &pid) || (pid_t)pid == getpid())
            continue;
        *out = status_of((pid_t)pid);
        /* A process whose first thread has exited is shown as a zombie while the others run. */
        if (!status_has_ended(out) || out->threads > 1)
            return true;
    }
    return false;
}

struct child {
    uint64_t parent;
    pid_t pid;
};

static bool is_among(const pid_t *pids, size_t count, pid_t pid)
{
    for (size_t i = 0; i < count; i++)
        if (pids[i] == pid)
            return true;
    return false;
}

bool descendants_append(id_list *list, whet_error *err)
{
    CLEANUP(scan_close) struct process_scan scan = scan_open();
    if (scan.folder < 0)
        return error_system(err, "/proc");
    AUTO_FREE VEC(struct child) children = {0};
    for (struct thread_status status; scan_next(&scan, &status);)
        if (status.parent != getpid() && !is_among(list->data, list->count, status.pid) &&
            !vec_push(&children, err,
                      (struct child){.parent = (uint64_t)status.parent, .pid = status.pid}))
            return false;
    if (!sort_by_key(children.data, children.count, sizeof *children.data, err))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        uint64_t parent = (uint64_t)list->data[i];
        size_t at = sort_count_below(children.data, children.count, sizeof *children.data, parent);
        for (; at < children.count && children.data[at].parent == parent; at++) {
            if (children.data[at].pid && !vec_push(list, err, children.data[at].pid))
                return false;
            children.data[at].pid = 0; /* The parent may be listed twice. */
        }
    }
    return true;
}

bool descendants_children(pid_t parent, id_list *list, whet_error *err)
{
    if (access("/proc/thread-self/children", R_OK) != 0) {
        CLEANUP(scan_close) struct process_scan scan = scan_open();
        for (struct thread_status status; scan_next(&scan, &status);)
            if (status.parent == parent && !vec_push(list, err, status.pid))
                return false;
        return true;
    }
    AUTO_FREE id_list threads = {0};
    AUTO_FREE byte_buffer text = {0};
    bool ok = system_threads_if_present(parent, &threads, err);
    for (size_t i = 0; ok && i < threads.count; i++) {
        char *rest = system_thread_file(parent, threads.data[i], "children", &text, err);
        ok = rest != NULL;
        for (long child; ok && (child = strtol(rest, &rest, 10)) > 0;)
            ok = vec_push(list, err, (pid_t)child);
    }
    return ok;
}

static bool descends_from(struct thread_status status, pid_t ancestor)
{
    for (int i = 0; i < MOST_GENERATIONS && status.parent && status.parent != ancestor; i++)
        status = status_of(status.parent);
    return status.parent == ancestor;
}

/* Returns whether any descendant got the signal. `number` may be 0, as for kill(). */
static bool signal_descendants(pid_t ancestor, pid_t asked_group, int number)
{
    CLEANUP(scan_close) struct process_scan scan = scan_open();
    bool found = false;
    for (struct thread_status status; scan_next(&scan, &status);) {
        if (!descends_from(status, ancestor))
            continue;
        bool was_asked = number == SIGTERM && asked_group && getpgid(status.pid) == asked_group;
        if (kill(status.pid, was_asked ? 0 : number) == 0) {
            found = true;
            if (number == SIGTERM)
                kill(status.pid, SIGCONT);
        }
    }
    return found;
}

void descendants_end(pid_t ancestor, pid_t asked_group)
{
    uint64_t start = clock_now();
    /* One pass can miss a process whose parent ends during the pass, so two must find none. */
    for (int number = SIGTERM, empty_passes = 0; empty_passes < 2;) {
        if (signal_descendants(ancestor, asked_group, number)) {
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
