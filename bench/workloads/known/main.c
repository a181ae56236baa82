/* SPDX-License-Identifier: MIT
 * Runs a scenario and writes down the truth about it. Usage: known SCENARIO SECONDS [NUMBER...] */
#include "known.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_FRAMES = 4096,
    MOST_NUMBERS = 4,
    CALIBRATION_ROUNDS = 1000000
};

/* In a file, so that child processes add to it. */
static struct {
    double rounds_per_nanosecond;
    atomic_bool visited[LEAVES];
    _Atomic uint64_t nanoseconds[LEAVES];
} *tally;

static uint64_t deadline;
static _Thread_local int current_leaf;

static DEFINE_LEAF(leaf_0);
static DEFINE_LEAF(leaf_1);
static DEFINE_LEAF(leaf_2);
static DEFINE_LEAF(leaf_3);
static DEFINE_LEAF(calibrate);

leaf_function *leaves[LEAVES] = {leaf_0, leaf_1, leaf_2, leaf_3};

void must(bool succeeded, const char *step)
{
    if (!succeeded) {
        perror(step);
        exit(1);
    }
}

uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

bool finished(void)
{
    return now(CLOCK_MONOTONIC) >= deadline;
}

void in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    must(!pthread_create(&thread, NULL, function, argument), "pthread_create");
    pthread_join(thread, NULL);
}

static void learn_path(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *frames[MOST_FRAMES];
    uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    pthread_mutex_lock(&lock);
    int count = backtrace(frames, MOST_FRAMES);
    FILE *truth = fopen("truth", "a");
    must(truth && count < MOST_FRAMES, "truth");
    fprintf(truth, "stack %d", current_leaf);
    Dl_info info;
    struct link_map *binary;
    for (int i = 1; i < count && dladdr1(frames[i], &info, (void **)&binary, RTLD_DL_LINKMAP); i++)
        fprintf(truth, " %s:%" PRIxPTR, info.dli_fname, (uintptr_t)frames[i] - binary->l_addr);
    fputc('\n', truth);
    must(!fclose(truth), "truth");
    pthread_mutex_unlock(&lock);
    tally->nanoseconds[current_leaf] -= now(CLOCK_THREAD_CPUTIME_ID) - start;
}

void work(int leaf, uint64_t nanoseconds)
{
    bool first = !atomic_exchange(&tally->visited[leaf], true);
    uint64_t rounds = (uint64_t)((double)nanoseconds * tally->rounds_per_nanosecond);
    current_leaf = leaf;
    uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    leaves[leaf](rounds, first ? learn_path : NULL);
    tally->nanoseconds[leaf] += now(CLOCK_THREAD_CPUTIME_ID) - start;
}

/* Returns whether this process is the first to open it. */
static bool open_tally(void)
{
    int fd = open("tally", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    must(fd >= 0 && !ftruncate(fd, sizeof *tally), "tally");
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    must(tally != MAP_FAILED, "tally");
    close(fd);
    if (tally->rounds_per_nanosecond > 0)
        return false;
    uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    calibrate(CALIBRATION_ROUNDS, NULL);
    tally->rounds_per_nanosecond =
        CALIBRATION_ROUNDS / (double)(now(CLOCK_THREAD_CPUTIME_ID) - start);
    return true;
}

static void write_times(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    int64_t microseconds = (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000 +
                           children.ru_utime.tv_usec + children.ru_stime.tv_usec;
    FILE *truth = fopen("truth", "a");
    must(truth, "truth");
    for (int leaf = 0; leaf < LEAVES; leaf++)
        if (tally->visited[leaf])
            fprintf(truth, "time %d %" PRIu64 "\n", leaf, (uint64_t)tally->nanoseconds[leaf]);
    fprintf(truth, "total %" PRIu64 "\n",
            now(CLOCK_PROCESS_CPUTIME_ID) + (uint64_t)microseconds * MICROSECOND);
    must(!fclose(truth), "truth");
}

static const struct {
    const char *name;
    scenario *run;
} scenarios[] = {
    {"turns", turns},
    {"turns_midway", turns_midway},
    {"alternate_stack", alternate_stack},
    {"phases", phases},
    {"depths", depths},
    {"depths_in_thread", depths_in_thread},
    {"depths_in_coroutine", depths_in_coroutine},
    {"untouched_pages", untouched_pages},
    {"swap_plugin", swap_plugin},
    {"cpu_periodic", cpu_periodic},
    {"wall_periodic", wall_periodic},
    {"event_loop", event_loop},
    {"short_threads", short_threads},
    {"short_forks", short_forks},
    {"short_programs", short_programs},
    {"short_program", short_program},
    {"crowd", crowd},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc >= 3 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        uint64_t numbers[MOST_NUMBERS] = {0};
        for (int n = 0; n < MOST_NUMBERS && n + 3 < argc; n++)
            numbers[n] = strtoull(argv[n + 3], NULL, 10);
        bool first = open_tally();
        deadline = now(CLOCK_MONOTONIC) + (uint64_t)(strtod(argv[2], NULL) * 1e9);
        scenarios[i].run(numbers);
        if (first)
            write_times();
        return 0;
    }
    fputs("usage: known SCENARIO SECONDS [NUMBER...]\n", stderr);
    return 2;
}
