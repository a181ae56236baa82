/* SPDX-License-Identifier: MIT
 * There are two kinds of call. A wait is restarted with its arguments unchanged, so a tracer that
 * dies only makes the wait longer. A transfer is restarted for the bytes that are left. */
#include "record/sources/trace/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/system.h"
#include "os/thread_status.h"

enum {
    /* A result inside the kernel: restart the call, or give EINTR if a signal handler runs. */
    ERESTARTNOHAND = 514,
    LONGEST_SECONDS = 1 << 30,
};

enum timeout {
    NO_TIMEOUT,
    IN_MILLISECONDS,
    IN_TIMESPEC,
    OF_SOCKET, /* A socket option. If the option is unset, the kernel restarts the call itself. */
};

/* The calls that a stop makes fail with EINTR. */
static const struct wait {
    long number;
    enum timeout timeout;
    int argument;   /* The index of the timeout; for OF_SOCKET, the option. */
    long timed_out; /* The result when the timeout expires. */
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

/* NULL unless the call is a wait that was interrupted. */
static const struct wait *cut_wait(const struct cpu_call *call)
{
    for (size_t i = 0; call->result == -EINTR && i < COUNT_OF(waits); i++)
        if (waits[i].number == call->number)
            return &waits[i];
    return NULL;
}

/* The index of a transfer's buffer among its arguments. The size is the next argument. */
static int buffer_argument(const struct cpu_call *call)
{
    return call->number == SYS_getrandom ? 0 : 1;
}

static bool may_be_cut_transfer(const struct cpu_call *call)
{
    bool wants_all = call->number == SYS_recvfrom &&
                     (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    if (call->result <= 0)
        return false;
    if (wants_all || call->number == SYS_write || call->number == SYS_sendto ||
        call->number == SYS_read || call->number == SYS_getrandom)
        return (uint64_t)call->result < call->arguments[buffer_argument(call) + 1];
    return call->number == SYS_writev;
}

bool call_is_cut(const cpu_registers *registers)
{
    struct cpu_call call = cpu_get_call(registers);
    return cut_wait(&call) || may_be_cut_transfer(&call);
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

/* Gives nanoseconds, or UINT64_MAX for no timeout. False if the timeout cannot be read, or a socket
 * has none. */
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

/* /dev/zero, /dev/full, /dev/random and /dev/urandom give all that is asked for. */
static bool is_endless_device(pid_t tid, uint64_t descriptor)
{
    struct thread_path path = system_thread_path(tid, tid, "fd/%d", (int)descriptor);
    struct statx file; /* No syncing: the stopped thread may be what serves the file system. */
    return statx(AT_FDCWD, path.text, AT_STATX_DONT_SYNC, STATX_TYPE, &file) == 0 &&
           S_ISCHR(file.stx_mode) && file.stx_rdev_major == 1 &&
           (file.stx_rdev_minor == 5 || (file.stx_rdev_minor >= 7 && file.stx_rdev_minor <= 9));
}

/* Turns a writev() into a write() of its first unfinished part, since the program's own vector must
 * not be changed. */
static bool aim_at_next_part(struct cpu_call *call, pid_t tid)
{
    struct iovec parts[IOV_MAX];
    size_t count = MIN(call->arguments[2], COUNT_OF(parts)), done = (size_t)call->result;
    AUTO_CLOSE int memory = status_open_file(tid, "mem");
    if (memory < 0 || pread(memory, parts, count * sizeof *parts, (off_t)call->arguments[1]) !=
                          (ssize_t)(count * sizeof *parts))
        return false;
    for (size_t i = 0; i < count; done -= parts[i++].iov_len)
        if (done < parts[i].iov_len) {
            call->number = SYS_write;
            call->arguments[1] = (uintptr_t)parts[i].iov_base + done;
            call->arguments[2] = parts[i].iov_len - done;
            return true;
        }
    return false;
}

/* Changes a short transfer into the call that transfers the rest. False if the transfer would have
 * been as short without the tracer. */
static bool aim_at_rest(struct cpu_call *call, pid_t pid, pid_t tid)
{
    if (call->number == SYS_writev)
        return aim_at_next_part(call, tid);
    if (call->number == SYS_read && !is_endless_device(tid, call->arguments[0]))
        return false;
    int type = 0, buffer = buffer_argument(call);
    /* Only a stream can be cut short: a datagram is whole at any size. */
    if (call->number == SYS_recvfrom &&
        !(get_socket_option(pid, call->arguments[0], SO_TYPE, &type, sizeof type) &&
          type == SOCK_STREAM))
        return false;
    call->arguments[buffer] += (uint64_t)call->result;
    call->arguments[buffer + 1] -= (uint64_t)call->result;
    return true;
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
    uint64_t timeout = UINT64_MAX;
    if (wait ? !read_timeout(wait, &call, pid, tid, &timeout)
             : !may_be_cut_transfer(&call) || !aim_at_rest(&call, pid, tid))
        return;
    *mended = (struct mended_call){.state = CALL_RESTARTING,
                                   .interrupted = *registers,
                                   .is_transfer = !wait,
                                   .deadline = timeout == UINT64_MAX ? 0 : start + timeout,
                                   .timed_out = wait ? wait->timed_out : 0};
    resume_with(tid, *registers, call, -ERESTARTNOHAND);
}

void call_let_fail(struct mended_call *mended, pid_t tid, bool job_stopped)
{
    /* The saved registers still hold: no instruction has run since call_mend(), though the kernel
     * may have stepped back to repeat the call. */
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
        struct cpu_call latest = cpu_get_call(&registers);
        long result = latest.result;
        if (mended->is_transfer) {
            resume_with(tid, registers, first, first.result + MAX(result, 0));
            /* Stop again before the program sees the result, to go on with the next part. */
            if (first.number == SYS_writev && (uint64_t)result == latest.arguments[2])
                ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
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
