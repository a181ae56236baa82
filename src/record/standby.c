/* SPDX-License-Identifier: MIT
 * Each thread waits for a timer of its own. The timers expire one after another, since a thread
 * that has stepped in lately may have to wait for its turn too. */
#include "record/standby.h"

#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    LATE_NANOSECONDS = 23000000, /* Somewhat longer than the recorder's rounds. */
    STEP_NANOSECONDS = 1500000,
};

static void *stand_by(void *context)
{
    const struct standby_thread *self = context;
    uint64_t expiries;
    while (!self->all->is_ending)
        if (read(self->timer, &expiries, sizeof expiries) > 0 && !self->all->is_ending)
            self->all->work(self->all->context);
    return NULL;
}

static void set_timers(const struct standby *standby, long first, long step)
{
    for (size_t i = 0; i < standby->count; i++)
        timerfd_settime(standby->threads[i].timer, 0,
                        &(struct itimerspec){.it_value.tv_nsec = first + (long)i * step}, NULL);
}

void standby_start(struct standby *standby, void (*work)(void *context), void *context)
{
    *standby = (struct standby){.work = work, .context = context};
    for (; standby->count < STANDBY_THREADS; standby->count++) {
        struct standby_thread *next = &standby->threads[standby->count];
        *next = (struct standby_thread){.all = standby,
                                        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
        if (next->timer < 0)
            return;
        if (pthread_create(&next->thread, NULL, stand_by, next) != 0) {
            close(next->timer);
            return;
        }
    }
}

void standby_postpone(const struct standby *standby)
{
    set_timers(standby, LATE_NANOSECONDS, STEP_NANOSECONDS);
}

/* A thread at work may postpone the timers once more, which only delays the others' end. */
void standby_end(struct standby *standby)
{
    standby->is_ending = true;
    set_timers(standby, 1, 0);
    for (size_t i = 0; i < standby->count; i++)
        pthread_join(standby->threads[i].thread, NULL);
    for (size_t i = 0; i < standby->count; i++)
        close(standby->threads[i].timer);
    standby->count = 0;
}
