/* SPDX-License-Identifier: MIT
 * sched_getattr(2) and sched_setattr(2), which glibc wraps only from 2.41 on. */
#include "os/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    HIGHEST_WEIGHT = -20,
    SHORTEST_SLICE = 100000, /* In nanoseconds. */
};

static bool apply(struct priority priority)
{
    return syscall(SYS_sched_setattr, 0, &priority, 0) == 0;
}

struct priority priority_raise(void)
{
    struct priority earlier = {0};
    if (syscall(SYS_sched_getattr, 0, &earlier, sizeof earlier, 0) != 0 ||
        earlier.policy != SCHED_OTHER)
        return (struct priority){0};
    struct priority prompt = earlier;
    prompt.slice = SHORTEST_SLICE;
    struct priority heavy = prompt;
    heavy.nice = HIGHEST_WEIGHT;
    if (!apply(heavy))
        apply(prompt);
    return earlier;
}

bool priority_is_highest(void)
{
    return getpriority(PRIO_PROCESS, 0) == HIGHEST_WEIGHT;
}

void priority_restore(const struct priority *earlier)
{
    if (earlier->size)
        apply(*earlier);
}
