/* SPDX-License-Identifier: MIT
 * Finds a process's files through its own root and by its own pid. Anyone may write to /tmp, and
 * a pid is used again, so a perf map counts only if its owner and its age fit the process. */
#include "runtimes/generated/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "os/system.h"

enum {
    CLOCK_SLACK = 30000000, /* Files and processes get their times from coarse clocks. */
    START_FIELD = 19,       /* In "stat", counted from 0 after the name. */
    MOST_ANCESTORS = 64,
};

#define MAP_NAME "perf-%u.map"

static struct timespec date_of(uint64_t time, clockid_t clock)
{
    struct timespec now, today;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &today);
    uint64_t date = nanoseconds_of(today) - nanoseconds_of(now) + time - CLOCK_SLACK;
    return (struct timespec){.tv_sec = (time_t)(date / 1000000000),
                             .tv_nsec = (long)(date % 1000000000)};
}

static size_t count_ancestors(const struct jit_process *process)
{
    size_t count = 0;
    for (; process; process = process->parent)
        count++;
    return count;
}

struct jit_process *jit_process_open(uint32_t pid, uint64_t start, struct jit_process *parent,
                                     whet_error *err)
{
    struct jit_process *process = heap_new(struct jit_process, 1, err);
    if (!process)
        return NULL;
    *process =
        (struct jit_process){.pid = pid,
                             .own_pid = pid,
                             .start = start,
                             .end = UINT64_MAX,
                             .map = {.fd = -1},
                             .dump = {.fd = -1, .is_dump = true},
                             .parent = count_ancestors(parent) < MOST_ANCESTORS ? parent : NULL,
                             .references = 1,
                             .own_tmp = -1,
                             .owner = geteuid(),
                             .started = date_of(start, CLOCK_MONOTONIC)};
    if (process->parent)
        parent->references++;
    return process;
}

static bool read_ids(struct jit_process *process, whet_error *err)
{
    AUTO_FREE byte_buffer buffer = {0};
    pid_t pid = (pid_t)process->pid;
    const char *status = system_thread_file(pid, pid, "status", &buffer, err);
    if (!status)
        return false;
    whet_bytes rest = bytes_of(status), word;
    uint64_t number;
    if (scan_past(&rest, "\nUid:") && scan_word(&rest, &word) && scan_word(&rest, &word) &&
        text_is_decimal(word, &number))
        process->owner = (uid_t)number;
    whet_bytes ids = scan_past(&rest, "\nNSpid:") ? scan_line(&rest) : (whet_bytes){0};
    while (scan_word(&ids, &word) && text_is_decimal(word, &number))
        process->own_pid = (uint32_t)number;
    const char *stat = process->start ? "" : system_thread_file(pid, pid, "stat", &buffer, err);
    rest = bytes_of(stat ? strrchr(stat, ')') ?: "" : "");
    for (size_t i = 0; i <= START_FIELD + 1 && scan_word(&rest, &word); i++)
        if (i == START_FIELD + 1 && text_is_decimal(word, &number))
            process->started =
                date_of(number * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK)), CLOCK_BOOTTIME);
    return stat != NULL;
}

/* A process that has ended already is taken to have had our namespaces. */
static bool locate(struct jit_process *process, whet_error *err)
{
    process->is_located = true;
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/root/tmp", process->pid);
    struct stat theirs, ours;
    process->own_tmp = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (process->own_tmp >= 0 && fstat(process->own_tmp, &theirs) == 0 &&
        stat("/tmp", &ours) == 0 && theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino)
        file_close(&process->own_tmp);
    return read_ids(process, err);
}

struct map_path {
    char text[64];
};

static struct map_path path_of_map(const struct jit_process *process)
{
    struct map_path path;
    if (process->own_tmp >= 0)
        snprintf(path.text, sizeof path.text, "/proc/self/fd/%d/" MAP_NAME, process->own_tmp,
                 process->own_pid);
    else
        snprintf(path.text, sizeof path.text, "/tmp/" MAP_NAME, process->own_pid);
    return path;
}

static bool are_one_file(const struct stat *status, int fd)
{
    struct stat opened;
    return fstat(fd, &opened) == 0 && opened.st_dev == status->st_dev &&
           opened.st_ino == status->st_ino;
}

/* A link might lead out of a container. */
static int open_own_file(const struct jit_process *process, const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (status.st_uid && status.st_uid != process->owner) ||
        nanoseconds_of(status.st_mtim) < nanoseconds_of(process->started))
        return -1;
    int fd = file_open(path, &(whet_error){0});
    if (!are_one_file(&status, fd))
        file_close(&fd);
    return fd;
}

bool jit_is_dump_path(whet_bytes path)
{
    text_cut_suffix(&path, MAPS_DELETED);
    return bytes_starts_with(bytes_basename(path), "jit-") && bytes_ends_with(path, ".dump");
}

bool jit_process_add_dump(struct jit_process *process, whet_bytes path, whet_error *err)
{
    if (process->dump_path)
        return true;
    if ((!process->is_located && !locate(process, err)) ||
        !(process->dump_path = heap_new(char, path.size + 1, err)))
        return false;
    memcpy(process->dump_path, path.data, path.size);
    char in_root[PATH_MAX + 32];
    snprintf(in_root, sizeof in_root, "/proc/%u/root%s", process->pid, process->dump_path);
    process->dump.fd = open_own_file(process, in_root);
    if (process->dump.fd < 0 && process->own_tmp < 0)
        process->dump.fd = open_own_file(process, process->dump_path);
    return true;
}

bool jit_process_poll(struct jit_process *process, uint64_t time, whet_error *err)
{
    for (; process; process = process->parent) {
        if (process->polled > time)
            continue;
        if (!process->is_located && !locate(process, err))
            return false;
        process->polled = clock_now();
        bool is_last = process->end != UINT64_MAX;
        if (process->map.fd < 0 &&
            (process->map.fd = open_own_file(process, path_of_map(process).text)) < 0)
            process->map.checked = process->polled;
        if (!jit_file_poll(&process->map, is_last, err) ||
            !jit_file_poll(&process->dump, is_last, err))
            return false;
        /* A later process may get its id. */
        process->polled = is_last ? UINT64_MAX : process->polled;
    }
    return true;
}

void jit_process_delete_map(const struct jit_process *process)
{
    struct map_path path = path_of_map(process);
    struct stat status;
    if (lstat(path.text, &status) == 0 && are_one_file(&status, process->map.fd))
        unlink(path.text);
}

bool jit_process_note_sample(struct jit_process *process, uint64_t address, uint64_t time,
                             whet_error *err)
{
    uint32_t id, hash = hash_pair(address, 0);
    for (struct table_probe p = table_find(&process->by_address, hash); table_next(&p, &id);) {
        struct jit_sampled *known = &process->sampled.data[id];
        if (known->address == address) {
            known->first = MIN(known->first, time);
            known->last = MAX(known->last, time);
            return true;
        }
    }
    return table_append(&process->by_address, hash, &process->sampled, &id, err,
                        (struct jit_sampled){.address = address, .first = time, .last = time});
}

bool jit_process_has_files(const struct jit_process *process)
{
    while (process && process->map.fd < 0 && process->dump.fd < 0)
        process = process->parent;
    return process != NULL;
}

void jit_process_warn(const struct jit_process *process, const whet_warnings *warnings)
{
    if (process->map.fault)
        warning(warnings, "/tmp/" MAP_NAME ": offset %#" PRIx64 ": %s; skipped such entries",
                process->own_pid, process->map.fault_offset, process->map.fault);
    if (process->dump.fault)
        warning(warnings, "%s: offset %#" PRIx64 ": %s; keeping the names before that",
                process->dump_path, process->dump.fault_offset, process->dump.fault);
}

void jit_process_close(struct jit_process *process)
{
    for (struct jit_process *parent; process && --process->references == 0; process = parent) {
        parent = process->parent;
        jit_file_close(&process->map);
        jit_file_close(&process->dump);
        file_close(&process->own_tmp);
        vec_free(&process->sampled);
        table_free(&process->by_address);
        free(process->dump_path);
        free(process);
    }
}
