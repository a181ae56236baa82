/* SPDX-License-Identifier: MIT
 * The kernel's alloc_pid(), which counts up to kernel.pid_max and then starts again. */
#include "record/sources/trace/births.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/file.h"
#include "os/thread_status.h"

/* In nanoseconds. The first sweep takes each id at once, and the second at the next search. */
static const uint64_t sweep_delays[] = {0, 0, 30000000, 1000000000};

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

static void consider(const struct births *births, struct tracees *all, pid_t tid)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): read_latest_id() bounds the ids. */
    if (all->threads[tid] || sched_getscheduler(tid) < 0) /* The quickest test for a thread. */
        return;
    struct thread_status status = status_of(tid);
    if (status_has_ended(&status) || status.pid == births->recorder || status.pid == births->tracer)
        return;
    whet_error ignored;
    bool is_ours =
        all->processes[status.pid] || all->processes[status.parent] ||
        (births->adopts_orphans && status.parent == births->recorder && status.pid == tid);
    struct tracee *t = is_ours ? tracees_add(all, status.pid, tid, &ignored) : NULL;
    if (t)
        t->is_new = true;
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
}

void births_close(struct births *births)
{
    file_close(&births->latest_id);
}
