/* SPDX-License-Identifier: MIT
 * A thread is where its last sample was, or where /proc says that it is. One that has gone by then
 * is taken to have stayed in its parent's cgroup. */
#include "record/thread_cgroups.h"

#include "os/system.h"

enum {
    TRUSTED_NANOSECONDS = 500000000
};

struct thread_cgroup {
    uint64_t id, trusted_until;
};

bool thread_cgroups_see(struct thread_cgroups *cgroups, struct stream_record *record,
                        whet_error *err)
{
    if (record->tid >= SYSTEM_PID_LIMIT)
        return true;
    if (!cgroups->mount) {
        if (!(cgroups->by_thread = heap_new(struct thread_cgroup, SYSTEM_PID_LIMIT, err)) ||
            !(cgroups->mount = heap_new(char, PATH_MAX, err)))
            return false;
        system_cgroup_mount(cgroups->mount);
    }
    struct thread_cgroup *thread = &cgroups->by_thread[record->tid];
    if (record->kind == STREAM_FORK && record->parent.tid < SYSTEM_PID_LIMIT)
        *thread = (struct thread_cgroup){.id = cgroups->by_thread[record->parent.tid].id};
    /* A service manager moves a process just before its exec. */
    if (record->kind == STREAM_NAME)
        thread->trusted_until = 0;
    if (record->kind != STREAM_SAMPLE)
        return true;
    uint64_t *id = &record->sample.cgroup;
    if (*id || record->time >= thread->trusted_until) {
        if (!*id && !system_cgroup_of_thread(cgroups->mount, record->tid, id, err))
            return false;
        *thread = (struct thread_cgroup){.id = *id ?: thread->id,
                                         .trusted_until = record->time + TRUSTED_NANOSECONDS};
    }
    *id = thread->id;
    return true;
}

void thread_cgroups_free(struct thread_cgroups *cgroups)
{
    free(cgroups->by_thread);
    free(cgroups->mount);
}
