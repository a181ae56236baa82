/* SPDX-License-Identifier: MIT
 * Scenarios whose shares of CPU time are hard to get right. */
#include "known.h"

#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SHORT_LIFE = 200 * MICROSECOND,
    CROWD = 1000
};

/* One leaf runs for the first 40% of each period, and another for the rest. */
static void periodic(clockid_t clock, uint64_t period)
{
    while (!finished())
        work(now(clock) % period >= period * 2 / 5, period / 25);
}

/* Number: the period in ns. */
void cpu_periodic(const uint64_t *numbers)
{
    periodic(CLOCK_THREAD_CPUTIME_ID, numbers[0]);
}

void wall_periodic(const uint64_t *numbers)
{
    periodic(CLOCK_MONOTONIC, numbers[0]);
}

/* Numbers: µs asleep, and µs in each of two leaves. */
void event_loop(const uint64_t *numbers)
{
    struct timespec nap = {.tv_nsec = (long)numbers[0] * MICROSECOND};
    while (!finished()) {
        ppoll(NULL, 0, &nap, NULL);
        work(0, numbers[1] * MICROSECOND);
        work(1, numbers[2] * MICROSECOND);
    }
}

static void *short_life(void *unused)
{
    work(0, SHORT_LIFE);
    return unused;
}

/* In this and the next two, a long-lived parent does half as much work as its children. */
void short_threads(const uint64_t *numbers)
{
    (void)numbers;
    while (!finished()) {
        in_thread(short_life, NULL);
        work(1, SHORT_LIFE / 2);
    }
}

static void await(pid_t child)
{
    int status = 0;
    must(child > 0 && waitpid(child, &status, 0) == child && status == 0, "child");
}

void short_forks(const uint64_t *numbers)
{
    (void)numbers;
    while (!finished()) {
        pid_t child = fork();
        if (child == 0) {
            short_life(NULL);
            _exit(0);
        }
        await(child);
        work(1, SHORT_LIFE / 2);
    }
}

void short_programs(const uint64_t *numbers)
{
    char *argv[] = {"../known", "short_program", "0", NULL};
    (void)numbers;
    while (!finished()) {
        pid_t child;
        must(!posix_spawn(&child, argv[0], NULL, NULL, argv, environ), "posix_spawn");
        await(child);
        work(1, SHORT_LIFE / 2);
    }
}

void short_program(const uint64_t *numbers)
{
    (void)numbers;
    short_life(NULL);
}

static pthread_barrier_t all_started;

static void *crowd_member(void *leaf)
{
    pthread_barrier_wait(&all_started);
    do
        work(*(int *)leaf, (uint64_t)700 * MICROSECOND);
    while (!finished());
    return NULL;
}

/* A quarter of the threads run one leaf, and the rest another. */
void crowd(const uint64_t *numbers)
{
    static pthread_t threads[CROWD];
    static int leaf_of[CROWD];
    (void)numbers;
    pthread_barrier_init(&all_started, NULL, CROWD);
    for (int i = 0; i < CROWD; i++) {
        leaf_of[i] = i % 4 == 0;
        must(!pthread_create(&threads[i], NULL, crowd_member, &leaf_of[i]), "pthread_create");
    }
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
}
