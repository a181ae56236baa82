/* SPDX-License-Identifier: MIT
 * A wait is restarted with its arguments as they were, so a tracer that dies only makes it longer.
 */
#include "record/trace/calls.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    /* The kernel's own: restart, unless a handler runs, which gets EINTR. */
    ERESTARTNOHAND = 514,
    LONGEST_SECONDS = 1 << 30,
};

enum timeout {
    NO_TIMEOUT,
    IN_MILLISECONDS,
    IN_TIMESPEC,
    OF_SOCKET, /* Its argument is the option. Without that, the kernel restarts the call itself. */
};

static const struct wait {
    long number;
    enum timeout timeout;
    int argument;
    long timed_out;
} waits[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, IN_MILLISECONDS, 3, 0},
#endif
    {SYS_epoll_pwait, IN_MILLISECONDS, 3, 0},
    {SYS_epoll_pwait2, IN_TIMESPEC, 3, 0},
    {SYS_rt_sigtimedwait, IN_TIMESPEC, 2, -EAGAIN},
    {SYS_semop, NO_TIMEOUT, 0, 0},
    {SYS_semtimedop, IN_TIMESPEC, 3, -EAGAIN},
    {SYS_io_getevents, IN_TIMESPEC, 4, 0},
    {SYS_accept, OF_SOCKET, SO_RCVTIMEO, -EAGAIN},
    {SYS_accept4, OF_SOCKET, SO_RCVTIMEO, -EAGAIN},
    {SYS_read, OF_SOCKET, SO_RCVTIMEO, -EAGAIN},
    {SYS_readv, OF_SOCKET, SO_RCVTIMEO, -EAGAIN},
    {SYS_recvfrom, OF_SOCKET, SO_RCVTIMEO, -EAGAIN},
    {SYS_recvmsg, OF_SOCKET, SO_RCVTIMEO, -EAGAIN},
    {SYS_recvmmsg, OF_SOCKET, SO_RCVTIMEO, -EAGAIN},
    {SYS_write, OF_SOCKET, SO_SNDTIMEO, -EAGAIN},
    {SYS_writev, OF_SOCKET, SO_SNDTIMEO, -EAGAIN},
    {SYS_sendto, OF_SOCKET, SO_SNDTIMEO, -EAGAIN},
    {SYS_sendmsg, OF_SOCKET, SO_SNDTIMEO, -EAGAIN},
    {SYS_sendmmsg, OF_SOCKET, SO_SNDTIMEO, -EAGAIN},
};

static const struct wait *cut_wait(const struct cpu_call *call)
{
    for (size_t i = 0; call->result == -EINTR && i < COUNT_OF(waits); i++)
        if (waits[i].number == call->number)
            return &waits[i];
    return NULL;
}

/* Of a transfer that stopped short: which argument is its buffer, with its size next. Else -1. */
static int cut_buffer(const struct cpu_call *call)
{
    bool wants_all = call->number == SYS_recvfrom &&
                     (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    int buffer = call->number == SYS_getrandom                                          ? 0
                 : call->number == SYS_write || call->number == SYS_sendto || wants_all ? 1
                                                                                        : -1;
    return buffer >= 0 && call->result > 0 && (uint64_t)call->result < call->arguments[buffer + 1]
               ? buffer
               : -1;
}

bool call_is_cut(const cpu_registers *registers)
{
    struct cpu_call call = cpu_get_call(registers);
    return cut_wait(&call) || cut_buffer(&call) >= 0;
}

static bool get_socket_option(pid_t pid, uint64_t descriptor, int option, void *out, socklen_t size)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    AUTO_CLOSE int socket = (int)syscall(SYS_pidfd_getfd, process, (int)descriptor, 0);
    return socket >= 0 && getsockopt(socket, SOL_SOCKET, option, out, &size) == 0;
}

static uint64_t nanoseconds(uint64_t seconds, uint64_t more)
{
    return MIN(seconds, (uint64_t)LONGEST_SECONDS) * 1000000000 + more;
}

/* In nanoseconds, or UINT64_MAX for none. False if it cannot be told. */
static bool read_timeout(const struct wait *wait, const struct cpu_call *call, pid_t pid, pid_t tid,
                         uint64_t *out)
{
    *out = UINT64_MAX;
    if (wait->timeout == OF_SOCKET) {
        struct timeval time = {0};
        if (!get_socket_option(pid, call->arguments[0], wait->argument, &time, sizeof time))
            return false;
        *out = nanoseconds((uint64_t)time.tv_sec, (uint64_t)time.tv_usec * 1000);
        return *out != 0;
    }
    uint64_t argument = call->arguments[wait->argument];
    errno = 0;
    if (wait->timeout == IN_MILLISECONDS && (int)argument >= 0)
        *out = (uint32_t)argument * (uint64_t)1000000;
    if (wait->timeout == IN_TIMESPEC && argument)
        *out = nanoseconds(
            (uint64_t)ptrace(PTRACE_PEEKDATA, tid, (void *)(uintptr_t)argument, NULL),
            (uint64_t)ptrace(PTRACE_PEEKDATA, tid, (void *)(uintptr_t)(argument + 8), NULL));
    return errno == 0;
}

static void resume_with(pid_t tid, cpu_registers registers, struct cpu_call call, long result)
{
    call.result = result;
    cpu_set_call(&registers, &call);
    cpu_write(tid, &registers);
}

void call_mend(struct mended_call *mended, pid_t pid, pid_t tid, const cpu_registers *registers,
               uint64_t start)
{
    struct cpu_call call = cpu_get_call(registers);
    const struct wait *wait = cut_wait(&call);
    int buffer = cut_buffer(&call), type = 0;
    uint64_t timeout = UINT64_MAX;
    if (wait ? !read_timeout(wait, &call, pid, tid, &timeout) : buffer < 0)
        return;
    /* A message is whole however short it is. */
    if (!wait && call.number == SYS_recvfrom &&
        !(get_socket_option(pid, call.arguments[0], SO_TYPE, &type, sizeof type) &&
          type == SOCK_STREAM))
        return;
    *mended = (struct mended_call){CALL_RESTARTING, *registers, !wait,
                                   timeout == UINT64_MAX ? 0 : start + timeout,
                                   wait ? wait->timed_out : 0};
    if (!wait) {
        call.arguments[buffer] += (uint64_t)call.result;
        call.arguments[buffer + 1] -= (uint64_t)call.result;
    }
    resume_with(tid, *registers, call, -ERESTARTNOHAND);
}

void call_let_fail(struct mended_call *mended, pid_t tid, bool job_stopped)
{
    /* No instruction has run since, though the kernel may have stepped back to repeat the call. */
    if (mended->state == CALL_RESTARTING) {
        cpu_write(tid, &mended->interrupted);
        *mended = (struct mended_call){0};
    }
    cpu_registers registers;
    if (job_stopped && cpu_read(tid, &registers) && call_is_cut(&registers))
        mended->state = CALL_EXCUSED;
}

void call_follow(struct mended_call *mended, pid_t tid)
{
    cpu_registers registers;
    if (mended->state == CALL_RESTARTING) {
        mended->state = CALL_RUNNING;
        return;
    }
    if (mended->state == CALL_RUNNING && cpu_read(tid, &registers)) {
        struct cpu_call first = cpu_get_call(&mended->interrupted);
        long result = cpu_get_call(&registers).result;
        if (mended->is_transfer) {
            resume_with(tid, registers, first, first.result + MAX(result, 0));
        } else if (result == -EINTR && mended->deadline && clock_now() >= mended->deadline) {
            resume_with(tid, registers, first, mended->timed_out);
        } else if (result == -EINTR) {
            resume_with(tid, registers, first, -ERESTARTNOHAND);
            mended->state = CALL_RESTARTING;
            return;
        }
    }
    *mended = (struct mended_call){0};
}
