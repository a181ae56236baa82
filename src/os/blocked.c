/* SPDX-License-Identifier: MIT
 * The file "syscall" is "running", or a number, six arguments if that is not negative, the stack
 * pointer and the program counter. */
#include "os/blocked.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "os/call_names.h"
#include "os/system.h"
#include "os/thread_status.h"

struct blocked_thread blocked_parse(pid_t tid, const char *text)
{
    char *rest;
    struct blocked_thread out = {.tid = tid, .call = strtol(text, &rest, 10)};
    for (size_t i = 0; out.call >= 0 && i < COUNT_OF(out.arguments); i++)
        out.arguments[i] = strtoull(rest, &rest, 16);
    out.sp = strtoull(rest, &rest, 16);
    out.pc = strtoull(rest, &rest, 16);
    if (out.call >= 0 && out.pc && blocked_word_size(&out) != sizeof(long))
        out.call = call_of_narrow(out.call, out.arguments[0]);
    return out;
}

static bool read_call(pid_t tid, struct blocked_thread *out)
{
    char text[256] = "";
    AUTO_CLOSE int fd = status_open_file(tid, "syscall");
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0)
        return false;
    *out = blocked_parse(tid, text);
    return out->pc != 0;
}

bool blocked_read(pid_t tid, struct blocked_thread *out)
{
    struct thread_status status = status_of(tid);
    if (status_has_ended(&status) || status.state == 'T' || !read_call(tid, out))
        return false;
    out->switches = status.sleeps + status.preemptions;
    return true;
}

/* A thread that has run is either running still, or has left its processor once more. */
bool blocked_is_unchanged(const struct blocked_thread *before)
{
    struct blocked_thread now;
    if (!read_call(before->tid, &now))
        return false;
    struct thread_status status = status_of(before->tid);
    return status.pid > 0 && status.sleeps + status.preemptions == before->switches;
}

static bool reads_pipe(const struct blocked_thread *thread)
{
    struct thread_path path =
        system_thread_path(thread->tid, thread->tid, "fd/%d", (int)thread->arguments[0]);
    char target[sizeof "pipe:"] = "";
    return readlink(path.text, target, sizeof target - 1) > 0 && strcmp(target, "pipe:") == 0;
}

bool blocked_call_resumes(const struct blocked_thread *thread)
{
    switch (thread->call) {
#ifdef SYS_pause
    case SYS_pause:
    case SYS_poll:
    case SYS_select:
#endif
    case SYS_clock_nanosleep:
    case SYS_flock:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
        return true;
    case SYS_read:
    case SYS_readv:
        return reads_pipe(thread);
    default:
        return thread->call < 0;
    }
}
