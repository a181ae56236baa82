/* SPDX-License-Identifier: MIT
 * proc_pid_stat(5), and the kernel's Documentation/scheduler/sched-stats.rst. */
#include "record/sources/trace/activity.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "os/thread_status.h"

/* The fields of "stat", as proc_pid_stat(5) numbers them. */
enum {
    FIELD_STATE = 3,
    FIELD_FLAGS = 9,
    FIELD_USER_TIME = 14,
    FIELD_SYSTEM_TIME = 15,
    FIELD_CHILD_USER_TIME = 16,
    FIELD_CHILD_SYSTEM_TIME = 17,
    FIELD_MAPPED = 23,
    FIELD_CODE_START = 26,
    FIELD_STACK_START = 28,
    FIELD_EXIT_SIGNAL = 38,
    FIELD_PROCESSOR = 39,
    FIELD_COUNT,
};

/* From the kernel's include/linux/sched.h. */
enum {
    PF_EXITING = 0x4,
    PF_FORKNOEXEC = 0x40,
    PF_KTHREAD = 0x200000,
};

static bool read_text(int fd, char *text, size_t size)
{
    ssize_t got = fd < 0 ? -1 : pread(fd, text, size - 1, 0);
    text[MAX(got, 0)] = '\0';
    return got > 0;
}

static int opened(int *fd, pid_t tid, const char *name)
{
    if (*fd < 0)
        *fd = status_open_file(tid, name);
    return *fd;
}

bool activity_read_counts(struct activity *activity, struct run_counts *out)
{
    char text[80], *rest = text;
    if (!read_text(opened(&activity->schedstat, activity->tid, "schedstat"), text, sizeof text))
        return false;
    out->cpu_time = strtoull(rest, &rest, 10);
    out->waited = strtoull(rest, &rest, 10);
    out->arrivals = strtoull(rest, &rest, 10);
    return true;
}

struct stat_line {
    char text[1024];
    const char *name, *fields[FIELD_COUNT];
};

/* The name is in parentheses, and may itself have parentheses and spaces. */
static bool read_stat(int fd, struct stat_line *line)
{
    if (!read_text(fd, line->text, sizeof line->text))
        return false;
    char *name = strchr(line->text, '('), *rest = strrchr(line->text, ')');
    if (!name || !rest)
        return false;
    line->name = name + 1;
    *rest++ = '\0';
    for (size_t i = FIELD_STATE; i < FIELD_COUNT; i++) {
        rest += *rest == ' ';
        line->fields[i] = rest;
        rest = strchrnul(rest, ' ');
    }
    return true;
}

static uint64_t number(const struct stat_line *line, size_t field)
{
    return strtoull(line->fields[field], NULL, 10);
}

static uint64_t sum_of_times(const struct stat_line *line, size_t first, size_t last)
{
    uint64_t ticks = 0;
    for (size_t field = first; field <= last; field++)
        ticks += number(line, field);
    return ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool activity_read_state(struct activity *activity, struct thread_state *out)
{
    struct stat_line line;
    if (!read_stat(opened(&activity->stat, activity->tid, "stat"), &line))
        return false;
    uint64_t flags = number(&line, FIELD_FLAGS);
    *out =
        (struct thread_state){.is_runnable = *line.fields[FIELD_STATE] == 'R',
                              .is_stopped = (*line.fields[FIELD_STATE] | ' ') == 't',
                              .is_of_kernel = flags & PF_KTHREAD,
                              .is_exiting = flags & PF_EXITING,
                              .has_ended = *line.fields[FIELD_STATE] == 'Z',
                              .cpu = (int)number(&line, FIELD_PROCESSOR),
                              .cpu_time = sum_of_times(&line, FIELD_USER_TIME, FIELD_SYSTEM_TIME),
                              .mapped = number(&line, FIELD_MAPPED),
                              .program.stack = number(&line, FIELD_STACK_START)};
    if (out->program.stack) {
        out->program.code = number(&line, FIELD_CODE_START);
        out->program.is_forked = flags & PF_FORKNOEXEC;
    }
    memcpy(out->name, line.name, strnlen(line.name, sizeof out->name - 1));
    return true;
}

static char *value_of(char *text, const char *label)
{
    char *line = strstr(text, label), *colon = line ? strchr(line, ':') : NULL;
    return colon ? colon + 1 : text + strlen(text);
}

/* Before Linux 6.15, "sched" exists only with CONFIG_SCHED_DEBUG. */
bool activity_read_history(struct activity *activity, struct run_history *out)
{
    char text[4096], *fraction;
    if (!read_text(opened(&activity->sched, activity->tid, "sched"), text, sizeof text)) {
        struct thread_status status = status_of(activity->tid);
        *out = (struct run_history){.departures = status.sleeps + status.preemptions};
        return status.pid > 0;
    }
    out->departures = strtoull(value_of(text, "\nnr_switches"), NULL, 10);
    out->last_charged = strtoull(value_of(text, "\nse.exec_start"), &fraction, 10) * 1000000;
    if (*fraction == '.')
        out->last_charged += strtoull(fraction + 1, NULL, 10);
    return true;
}

enum activity_call activity_read_call(struct activity *activity, struct blocked_thread *out)
{
    char text[256];
    *out = (struct blocked_thread){0};
    if (!read_text(opened(&activity->syscall, activity->tid, "syscall"), text, sizeof text))
        return errno == EACCES || errno == EPERM ? ACTIVITY_DENIED : ACTIVITY_FAILED;
    if (*text == 'r')
        return ACTIVITY_RUNNABLE;
    *out = blocked_parse(activity->tid, text);
    return ACTIVITY_BLOCKED;
}

void activity_rest(struct activity *activity)
{
    file_close(&activity->syscall);
    file_close(&activity->stat);
    file_close(&activity->sched);
}

void activity_close(struct activity *activity)
{
    activity_rest(activity);
    file_close(&activity->schedstat);
}

static bool read_stat_of_process(pid_t pid, struct stat_line *line)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return read_stat(fd, line);
}

uint64_t activity_of_process(pid_t pid)
{
    struct stat_line line;
    return read_stat_of_process(pid, &line)
               ? sum_of_times(&line, FIELD_USER_TIME, FIELD_CHILD_SYSTEM_TIME)
               : 0;
}

bool activity_ends_silently(pid_t pid)
{
    struct stat_line line;
    return read_stat_of_process(pid, &line) && number(&line, FIELD_EXIT_SIGNAL) == 0;
}
