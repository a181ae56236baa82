/* SPDX-License-Identifier: MIT
 * Each drainer waits for a timer of its own, and each drain sets all the timers anew. They expire
 * one after another, since a thread that has stepped in lately may have to wait for its turn too.
 */
#include "record/drainers.h"

#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "os/session.h"

enum {
    STEP_NANOSECONDS = 2000000,
};

static void set_timers(const struct drainers *all, long first, long step)
{
    for (size_t i = 0; i < all->timer_count; i++)
        timerfd_settime(all->each[i].timer, 0,
                        &(struct itimerspec){.it_value.tv_nsec = first + (long)i * step}, NULL);
}

static void postpone(const struct drainers *all)
{
    set_timers(all, all->milliseconds * 1000000L, STEP_NANOSECONDS);
}

/* Setting a timer also makes it unreadable again. */
static void *keep_draining(void *context)
{
    const struct drainer *self = context;
    const struct drainers *all = self->all;
    struct pollfd watched[] = {{.fd = self->timer, .events = POLLIN},
                               {.fd = self == all->each ? all->ready : -1, .events = POLLIN}};
    while (poll(watched, 2, -1), !all->are_ending) {
        postpone(all);
        all->drain(all->context, watched[1].revents != 0);
    }
    return NULL;
}

static void *keep_draining_apart(void *context)
{
    session_run(keep_draining, context);
    return NULL;
}

void drainers_start(struct drainers *all)
{
    for (; all->count < DRAINER_COUNT; all->timer_count = ++all->count) {
        struct drainer *next = &all->each[all->count];
        *next = (struct drainer){.all = all, .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
        if (next->timer < 0)
            break;
        if (pthread_create(&next->thread, NULL, all->count ? keep_draining : keep_draining_apart,
                           next) != 0) {
            close(next->timer);
            break;
        }
    }
    postpone(all);
}

/* A drainer at work may postpone the timers once more, which only delays the end. */
void drainers_end(struct drainers *all)
{
    all->are_ending = true;
    set_timers(all, 1, 0);
    for (size_t i = 0; i < all->count; i++)
        pthread_join(all->each[i].thread, NULL);
    for (size_t i = 0; i < all->count; i++)
        close(all->each[i].timer);
    all->count = all->timer_count = 0;
}
