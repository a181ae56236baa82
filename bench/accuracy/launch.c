/* SPDX-License-Identifier: MIT
 * Runs a command inside a recording, and writes its wall and CPU seconds to the file `times`.
 * Usage: launch [--user UID] [NAME=VALUE...] COMMAND...
 *
 * A shell with env and setpriv would do the same, but perf 6.1 often fails to unwind libc in a
 * process that had libc at another address before its exec. This program is linked statically. */
#include <err.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The command keeps CAP_PERFMON, with which the probe can count its time in the kernel. */
static void become(uid_t user)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    sets[CAP_TO_INDEX(CAP_PERFMON)].permitted = CAP_TO_MASK(CAP_PERFMON);
    sets[CAP_TO_INDEX(CAP_PERFMON)].inheritable = CAP_TO_MASK(CAP_PERFMON);
    if (prctl(PR_SET_KEEPCAPS, 1L) || setgroups(0, NULL) || setgid(user) || setuid(user) ||
        syscall(SYS_capset, &header, sets) ||
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_PERFMON, 0L, 0L))
        err(1, "cannot become user %u", user);
}

static _Noreturn void execute(char **words)
{
    if (words[0] && words[1] && !strcmp(words[0], "--user")) {
        become((uid_t)strtoul(words[1], NULL, 10));
        words += 2;
    }
    for (; *words && strchr(*words, '='); words++)
        putenv(*words);
    if (!*words)
        errx(2, "usage: launch [--user UID] [NAME=VALUE...] COMMAND...");
    execvp(*words, words);
    err(127, "%s", *words);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    (void)argc;
    double start = now();
    pid_t child = fork();
    if (child == 0)
        execute(argv + 1);
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) != child)
        err(1, "cannot run the command");
    FILE *times = fopen("times", "w");
    if (!times)
        err(1, "times");
    fprintf(times, "%f %f\n", now() - start, seconds(usage.ru_utime) + seconds(usage.ru_stime));
    fclose(times);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
