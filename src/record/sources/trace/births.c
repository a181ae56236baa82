/* SPDX-License-Identifier: MIT
 * The kernel's alloc_pid(), which counts up to kernel.pid_max and then starts again. */
#include "record/sources/trace/births.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "os/thread_status.h"
#include "record/sources/trace/pace.h"

/* In nanoseconds. The first sweep takes each id at once, and the second at the next search. */
static const uint64_t sweep_delays[] = {0, 0, 30000000, 1000000000};

enum {
    LEAST_TIME_BETWEEN_CENSUSES = 4000000,
    TIME_FOR_EACH_CENSUS = 200, /* As a multiple of what it takes. */
};

/* Both files end with the id. */
static pid_t read_latest_id(int fd)
{
    char text[128];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = '\0';
    const char *space = strrchr(text, ' ');
    return (pid_t)MIN(strtoul(space ? space : text, NULL, 10), SYSTEM_PID_LIMIT - 1UL);
}

bool births_open(struct births *births, pid_t recorder, bool adopts_orphans, whet_error *err)
{
    /* Some containers are shown a made-up /proc/loadavg, and some kernels lack the other file. */
    int fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    *births =
        (struct births){.latest_id = fd >= 0 ? fd : open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                        .recorder = recorder,
                        .tracer = getpid(),
                        .adopts_orphans = adopts_orphans};
    if (births->latest_id < 0)
        return error_system(err, "/proc/loadavg");
    pid_t latest = read_latest_id(births->latest_id);
    for (size_t i = 0; i < COUNT_OF(births->sweeps); i++)
        births->sweeps[i] = (struct id_sweep){.after = latest, .until = latest};
    return true;
}

/* `is_member` says that the thread is known to be one to record. */
static struct tracee *admit(const struct births *births, struct tracees *all, pid_t tid,
                            bool is_member)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the callers bound the ids. */
    if (all->threads[tid] || sched_getscheduler(tid) < 0) /* The quickest test for a thread. */
        return NULL;
    struct thread_status status = status_of(tid);
    if (status_has_ended(&status) || status.pid == births->recorder || status.pid == births->tracer)
        return NULL;
    if (status.parent == births->recorder && activity_ends_silently(status.pid))
        return NULL; /* The recorder's drainer. */
    whet_error ignored;
    bool is_ours =
        is_member || all->processes[status.pid] || all->processes[status.parent] ||
        (births->adopts_orphans && status.parent == births->recorder && status.pid == tid);
    return is_ours ? tracees_add(all, status.pid, tid, &ignored) : NULL;
}

static void consider(const struct births *births, struct tracees *all, pid_t tid)
{
    struct tracee *t = admit(births, all, tid, births->takes_all && !*births->cgroup);
    if (t)
        t->is_new = t->is_born = true;
}

/* A process can be moved into a cgroup, which gives it no new id. */
static void count_cgroup(const struct births *births, struct tracees *all)
{
    whet_error ignored;
    AUTO_FREE id_list threads = {0};
    system_cgroup_threads(births->cgroup, &threads, &ignored);
    for (size_t i = 0; i < threads.count; i++)
        admit(births, all, threads.data[i], true);
}

bool births_take_all(struct births *births, struct tracees *all, const char *cgroup,
                     whet_error *err)
{
    births->takes_all = true;
    if (cgroup) {
        AUTO_CLOSE int folder = system_open_cgroup(cgroup, err);
        return folder >= 0 &&
               (system_path_of(folder, births->cgroup) || error_system(err, "%s", cgroup));
    }
    AUTO_FREE id_list threads = {0};
    DIR *processes = opendir("/proc");
    bool ok = processes || error_system(err, "/proc");
    for (struct dirent *entry; ok && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        ok = pid <= 0 || system_threads_if_present(pid, &threads, err);
    }
    if (processes)
        closedir(processes);
    for (size_t i = 0; ok && i < threads.count; i++)
        admit(births, all, threads.data[i], true);
    return ok;
}

static void sweep(const struct births *births, struct tracees *all, pid_t after, pid_t until)
{
    if (until < after) {
        long limit = MIN(system_setting("pid_max", SYSTEM_PID_LIMIT), (long)SYSTEM_PID_LIMIT);
        while (++after < limit)
            consider(births, all, after);
        after = 0;
    }
    while (++after <= until)
        consider(births, all, after);
}

void births_find(struct births *births, struct tracees *all, uint64_t now)
{
    pid_t latest = read_latest_id(births->latest_id);
    births->sweeps[0].until = latest;
    for (size_t i = 0; latest && i < COUNT_OF(births->sweeps); i++) {
        struct id_sweep *s = &births->sweeps[i];
        if (now < s->due)
            continue;
        sweep(births, all, s->after, s->until);
        *s = (struct id_sweep){.after = s->until, .until = latest, .due = now + sweep_delays[i]};
    }
    if (*births->cgroup && now >= births->next_census) {
        uint64_t start = pace_work_clock();
        count_cgroup(births, all);
        uint64_t pause = (pace_work_clock() - start) * TIME_FOR_EACH_CENSUS;
        births->next_census =
            now + MIN(MAX(pause, (uint64_t)LEAST_TIME_BETWEEN_CENSUSES), sweep_delays[3]);
    }
}

void births_close(struct births *births)
{
    file_close(&births->latest_id);
}
