/* SPDX-License-Identifier: MIT
 * Reads /proc and /sys (proc(5), cgroups(7)). */
#include "os/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/file_list.h"
#include "base/scan.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

bool system_online_cpus(id_list *out, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    bool ok = file_read("/sys/devices/system/cpu/online", &text, err);
    /* Such as "0-3,6". */
    for (char *rest = (char *)text.data; ok && *rest >= '0' && *rest <= '9'; rest += *rest == ',') {
        long first = strtol(rest, &rest, 10);
        long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        for (long cpu = first; ok && cpu <= last; cpu++)
            ok = vec_push(out, err, (int)cpu);
    }
    return ok && (out->count || error_set(err, WHET_SYSTEM, "/sys lists no processor as online"));
}

static bool lists_a_cpu(const char *path)
{
    AUTO_FREE byte_buffer text = {0};
    whet_error ignored;
    return file_read(path, &text, &ignored) && strpbrk((char *)text.data, "0123456789");
}

bool system_isolates_cpus(void)
{
    return lists_a_cpu("/sys/devices/system/cpu/isolated") ||
           lists_a_cpu("/sys/devices/system/cpu/nohz_full");
}

bool system_threads(pid_t pid, id_list *out, whet_error *err)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? error_set(err, WHET_NOT_FOUND, "there is no process %d", pid)
                               : error_system(err, "%s", path);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            ok = vec_push(out, err, (int)strtol(entry->d_name, NULL, 10));
    closedir(folder);
    return ok;
}

bool system_threads_if_present(pid_t pid, id_list *out, whet_error *err)
{
    return system_threads(pid, out, err) || error_is_survivable(err);
}

struct thread_path system_thread_path(pid_t pid, pid_t tid, const char *format, ...)
{
    struct thread_path path;
    size_t size = (size_t)snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/", pid, tid);
    va_list args;
    va_start(args, format);
    vsnprintf(path.text + size, sizeof path.text - size, format, args);
    va_end(args);
    return path;
}

char *system_thread_file(pid_t pid, pid_t tid, const char *name, byte_buffer *text, whet_error *err)
{
    struct thread_path path = system_thread_path(pid, tid, "%s", name);
    return file_read_if_present(path.text, text, err) ? (char *)text->data : NULL;
}

static bool read_number(const char *path, long *out, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    if (!file_read(path, &text, err))
        return false;
    *out = strtol((char *)text.data, NULL, 10);
    return true;
}

long system_setting(const char *name, long otherwise)
{
    char path[128];
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    long value;
    whet_error ignored;
    return read_number(path, &value, &ignored) ? value : otherwise;
}

bool system_pmu_names(struct strings *out, whet_error *err)
{
    DIR *folder = opendir(PMU_FOLDER);
    if (!folder)
        return errno != ENOMEM || error_system(err, PMU_FOLDER);
    bool ok = true;
    uint32_t id;
    for (const struct dirent *entry; ok && (entry = readdir(folder));)
        ok = entry->d_name[0] == '.' || strings_intern(out, bytes_of(entry->d_name), &id, err);
    closedir(folder);
    return ok;
}

const char *system_pmu_line(const char *pmu, const char *file, struct arena *arena, whet_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, PMU_FOLDER "/%s/%s", pmu, file);
    AUTO_FREE byte_buffer text = {0};
    if (!file_read_if_present(path, &text, err))
        return NULL;
    return arena_string(arena, (whet_bytes){text.data, strcspn((char *)text.data, "\n")}, err);
}

bool system_tracepoint_id(const char *name, long *id, whet_error *err)
{
    const char *colon = strchr(name, ':');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/sys/kernel/tracing/events/%.*s/%s/id", (int)(colon - name), name,
             colon + 1);
    return read_number(path, id, err) ||
           error_set(err, err->status,
                     "no tracepoint \"%s\": %s; tracefs must be mounted there and readable", name,
                     err->message);
}

bool system_path_of(int fd, char path[static PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    memset(path, 0, PATH_MAX);
    return readlink(link, path, PATH_MAX - 1) > 0;
}

static int open_if_cgroup(const char *mount, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", mount, name) >= (int)sizeof path)
        return -1;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statfs about;
    if (fd >= 0 && (fstatfs(fd, &about) != 0 ||
                    (about.f_type != CGROUP_SUPER_MAGIC && about.f_type != CGROUP2_SUPER_MAGIC)))
        file_close(&fd);
    return fd;
}

/* The perf_event controller is in the unified hierarchy unless a version 1 hierarchy has it. */
void system_cgroup_mount(char mount[static PATH_MAX])
{
    *mount = '\0';
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *entry; mounts && (entry = getmntent(mounts));)
        if ((strcmp(entry->mnt_type, "cgroup") == 0 && hasmntopt(entry, "perf_event")) ||
            (strcmp(entry->mnt_type, "cgroup2") == 0 && !*mount))
            snprintf(mount, PATH_MAX, "%s", entry->mnt_dir);
    if (mounts)
        endmntent(mounts);
}

bool system_cgroup_of_thread(const char *mount, uint32_t tid, uint64_t *id, whet_error *err)
{
    char path[PATH_MAX];
    AUTO_FREE byte_buffer text = {0};
    snprintf(path, sizeof path, "/proc/%u/cgroup", tid);
    if (!file_read_if_present(path, &text, err))
        return false;
    /* Each line is NUMBER:CONTROLLERS:NAME, and the unified hierarchy's number is 0. */
    whet_bytes name = {0};
    for (whet_bytes rest = {text.data, text.count}; rest.size;) {
        whet_bytes line = scan_line(&rest), tail = line;
        if (!scan_past(&tail, ":/"))
            continue;
        line.size -= tail.size;
        if (scan_past(&line, "perf_event") || (!name.data && bytes_is(line, "0::/")))
            name = tail;
    }
    struct stat status;
    bool is_there = name.data &&
                    snprintf(path, sizeof path, "%s/%.*s", mount, (int)name.size,
                             (const char *)name.data) < (int)sizeof path &&
                    stat(path, &status) == 0;
    *id = is_there ? status.st_ino : 0;
    return true;
}

int system_open_cgroup(const char *name, whet_error *err)
{
    int fd = name[0] == '/' ? open_if_cgroup("", name) : -1;
    if (fd >= 0)
        return fd;
    char mount[PATH_MAX];
    system_cgroup_mount(mount);
    fd = open_if_cgroup(mount, name);
    if (fd < 0)
        error_set(err, WHET_NOT_FOUND, "there is no cgroup \"%s\"%s%s", name,
                  *mount ? " under " : "", mount);
    return fd;
}

bool system_cgroup_threads(const char *folder, id_list *out, whet_error *err)
{
    static const char *const names[] = {"cgroup.threads", "tasks"}; /* In version 2, and 1. */
    CLEANUP(file_list_free) struct file_list lists = {0};
    AUTO_FREE byte_buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(names) && !lists.paths.count; i++)
        if (!file_list_under(folder, names[i], &lists, err))
            return false;
    for (size_t i = 0; i < lists.paths.count; i++) {
        if (!file_read_if_present(lists.paths.data[i], &text, err))
            return false;
        for (whet_bytes rest = {text.data, text.count}; rest.size;) {
            uint64_t tid;
            if (text_is_decimal(scan_line(&rest), &tid) && tid && tid < SYSTEM_PID_LIMIT &&
                !vec_push(out, err, (int)tid))
                return false;
        }
    }
    return true;
}
