/* SPDX-License-Identifier: MIT
 * signal(7), "Interruption of system calls". Nothing tells whether a short result is due to the
 * stop, so a call goes on only where the kernel would have: on a descriptor that blocks, and up to
 * the count that the kernel waits for. The call's number never changes, for seccomp filters. */
#include "record/sources/trace/transfers.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "os/system.h"
#include "os/thread_status.h"

enum {
    LARGEST_TRANSFER = 0x7ffff000, /* The kernel's MAX_RW_COUNT. */
    NO_FLAGS = 0,
    /* In words, whatever their size: a struct iovec, and the members of a struct msghdr. */
    PART_WORDS = 2,
    MESSAGE_VECTOR = 2,
    MESSAGE_COUNT = 3,
    MESSAGE_CONTROL = 4,
    MESSAGE_WORDS = 7,
};

/* The calls that move bytes between a descriptor and memory, which are their first two arguments.
 */
static const struct transfer {
    long number;
    bool sends;
    enum {
        IN_BUFFER,
        IN_VECTOR,
        IN_MESSAGE
    } data;
    size_t flags; /* The index of the argument with MSG_ flags. */
} transfers[] = {
    {SYS_read, false, IN_BUFFER, NO_FLAGS},    {SYS_write, true, IN_BUFFER, NO_FLAGS},
    {SYS_pread64, false, IN_BUFFER, NO_FLAGS}, {SYS_pwrite64, true, IN_BUFFER, NO_FLAGS},
    {SYS_readv, false, IN_VECTOR, NO_FLAGS},   {SYS_writev, true, IN_VECTOR, NO_FLAGS},
    {SYS_preadv, false, IN_VECTOR, NO_FLAGS},  {SYS_pwritev, true, IN_VECTOR, NO_FLAGS},
    {SYS_preadv2, false, IN_VECTOR, NO_FLAGS}, {SYS_pwritev2, true, IN_VECTOR, NO_FLAGS},
    {SYS_recvfrom, false, IN_BUFFER, 3},       {SYS_sendto, true, IN_BUFFER, 3},
    {SYS_recvmsg, false, IN_MESSAGE, 2},       {SYS_sendmsg, true, IN_MESSAGE, 2},
};

enum file_kind {
    FILE_OTHER,
    FILE_NONBLOCKING,
    FILE_PIPE,
    FILE_SOCKET,
    FILE_TERMINAL,
    FILE_ENDLESS, /* /dev/zero, /dev/full, /dev/random or /dev/urandom. */
};

static struct thread_path path_of(const struct stopped_call *s, const char *folder, size_t argument)
{
    return system_thread_path(s->pid, s->tid, "%s/%d", folder, (int)s->call.arguments[argument]);
}

static bool may_block(const struct stopped_call *s, size_t argument)
{
    char text[128] = "";
    AUTO_CLOSE int fd = open(path_of(s, "fdinfo", argument).text, O_RDONLY | O_CLOEXEC);
    const char *flags =
        fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strstr(text, "flags:") : NULL;
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static enum file_kind kind_of_device(uint32_t major, uint32_t minor)
{
    if (major == MEM_MAJOR && (minor == 5 || (minor >= 7 && minor <= 9)))
        return FILE_ENDLESS;
    const uint32_t usb_modem = 166, usb_serial = 188, other_serial = 204;
    bool is_terminal = major == TTY_MAJOR || major == TTYAUX_MAJOR || major == usb_modem ||
                       major == usb_serial || major == other_serial ||
                       major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
    return is_terminal ? FILE_TERMINAL : FILE_OTHER;
}

static enum file_kind kind_of_file(const struct stopped_call *s, size_t argument)
{
    struct statx file; /* No syncing: the stopped thread may be what serves the file system. */
    if (statx(AT_FDCWD, path_of(s, "fd", argument).text, AT_STATX_DONT_SYNC, STATX_TYPE, &file) !=
        0)
        return FILE_NONBLOCKING;
    enum file_kind kind = FILE_OTHER;
    if (S_ISCHR(file.stx_mode))
        kind = kind_of_device(file.stx_rdev_major, file.stx_rdev_minor);
    else if (S_ISFIFO(file.stx_mode))
        kind = FILE_PIPE;
    else if (S_ISSOCK(file.stx_mode))
        kind = FILE_SOCKET;
    return kind == FILE_OTHER || kind == FILE_ENDLESS || may_block(s, argument) ? kind
                                                                                : FILE_NONBLOCKING;
}

/* A copy of the call's first argument; -1 before Linux 5.6, or in a container that forbids it. */
static int borrow_descriptor(const struct stopped_call *s)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, s->pid, 0);
    return (int)syscall(SYS_pidfd_getfd, process, (int)s->call.arguments[0], 0);
}

struct socket_facts {
    bool is_stream, is_local;
    int low_water;
};

static int socket_option(int socket, int option)
{
    int value = 0;
    getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

static struct socket_facts facts_of_socket(const struct stopped_call *s)
{
    AUTO_CLOSE int socket = borrow_descriptor(s);
    if (socket >= 0)
        return (struct socket_facts){.is_stream = socket_option(socket, SO_TYPE) == SOCK_STREAM,
                                     .is_local = socket_option(socket, SO_DOMAIN) == AF_UNIX,
                                     .low_water = socket_option(socket, SO_RCVLOWAT)};
    char protocol[32] = "";
    getxattr(path_of(s, "fd", 0).text, "system.sockprotoname", protocol, sizeof protocol - 1);
    return (struct socket_facts){.is_stream = strstr(protocol, "TCP") || strstr(protocol, "STREAM"),
                                 .is_local = strstr(protocol, "UNIX") != NULL};
}

/* With VTIME, a pause in the input ends a read too. A master is told the settings of its slave. */
static size_t least_of_terminal(const struct stopped_call *s)
{
    AUTO_CLOSE int terminal = borrow_descriptor(s);
    struct termios settings;
    if (terminal < 0 || tcgetattr(terminal, &settings) != 0 || (settings.c_lflag & ICANON) ||
        settings.c_cc[VTIME] || ptsname_r(terminal, (char[32]){0}, 32) == 0)
        return 0;
    return settings.c_cc[VMIN];
}

/* How many bytes the kernel moves before it returns, if there is room for them and no signal. */
static size_t least_moved(const struct stopped_call *s, const struct transfer *how,
                          bool takes_control)
{
    uint64_t flags = how->flags ? s->call.arguments[how->flags] : 0;
    bool has_file_flags = s->call.number == SYS_preadv2 || s->call.number == SYS_pwritev2;
    if ((flags & (MSG_DONTWAIT | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE | MSG_ZEROCOPY)) ||
        (has_file_flags && (s->call.arguments[5] & RWF_NOWAIT)))
        return 0;
    enum file_kind kind = kind_of_file(s, 0);
    if (kind == FILE_OTHER || kind == FILE_NONBLOCKING)
        return 0;
    if (how->sends || kind == FILE_ENDLESS)
        return LARGEST_TRANSFER;
    if (kind != FILE_SOCKET)
        return kind == FILE_TERMINAL ? least_of_terminal(s) : 0;
    /* The first part has overwritten the room for control messages, so another could lose some. */
    struct socket_facts socket = facts_of_socket(s);
    if (!socket.is_stream || (socket.is_local && takes_control))
        return 0;
    return flags & MSG_WAITALL ? LARGEST_TRANSFER : (size_t)socket.low_water;
}

/* Finds the address and size of the first part of a vector that is not done. False if there is
 * none. */
static bool find_rest(const struct stopped_call *s, uint64_t vector, uint64_t count, uint64_t *rest)
{
    uint8_t parts[IOV_MAX * sizeof(struct iovec)];
    size_t size = MIN(count, (uint64_t)IOV_MAX) * PART_WORDS * s->word_size;
    AUTO_CLOSE int memory = status_open_file(s->tid, "mem");
    if (memory < 0 || pread(memory, parts, size, (off_t)vector) != (ssize_t)size)
        return false;
    struct cursor c = cursor_open((whet_bytes){parts, size}, false);
    for (uint64_t done = (uint64_t)s->call.result, length; cursor_left(&c); done -= length) {
        rest[0] = cursor_uint(&c, s->word_size) + done;
        length = cursor_uint(&c, s->word_size);
        rest[1] = length - done;
        if (done < length)
            return true;
    }
    return false;
}

/* The program's own vector and message are left as they are. */
static bool aim_at_bytes(struct stopped_call *s, const struct transfer *how)
{
    _Static_assert((PART_WORDS + MESSAGE_WORDS) * sizeof(long) <= TRANSFER_SCRATCH,
                   "the scratch must hold a message");
    uint64_t *arguments = s->call.arguments, done = (uint64_t)s->call.result;
    uint64_t rest[PART_WORDS] = {arguments[1] + done, arguments[2] - done};
    uint64_t given[MESSAGE_WORDS] = {[MESSAGE_VECTOR] = arguments[1],
                                     [MESSAGE_COUNT] = arguments[2]};
    if (how->data == IN_MESSAGE &&
        !cpu_peek_words(s->tid, s->word_size, arguments[1], given, MESSAGE_WORDS))
        return false;
    if (how->data == IN_BUFFER ? done >= arguments[2]
                               : !find_rest(s, given[MESSAGE_VECTOR], given[MESSAGE_COUNT], rest))
        return false;
    size_t least = least_moved(s, how, given[MESSAGE_CONTROL] != 0);
    if (done >= least)
        return false;
    rest[1] = MIN(rest[1], least - done);
    if (how->flags)
        arguments[how->flags] &= ~(uint64_t)MSG_FASTOPEN;
    if (how->data == IN_BUFFER) {
        memcpy(arguments + 1, rest, sizeof rest);
        return true;
    }
    const uint64_t message[MESSAGE_WORDS] = {[MESSAGE_VECTOR] = s->scratch, [MESSAGE_COUNT] = 1};
    uint64_t message_address = s->scratch + (uint64_t)PART_WORDS * s->word_size;
    arguments[1] = how->data == IN_MESSAGE ? message_address : s->scratch;
    if (how->data == IN_VECTOR)
        arguments[2] = 1;
    return cpu_poke_words(s->tid, s->word_size, s->scratch, rest, PART_WORDS) &&
           cpu_poke_words(s->tid, s->word_size, message_address, message, MESSAGE_WORDS);
}

/* For a call whose argument `count` says how much to do, and which keeps its own place. */
static bool count_down(struct stopped_call *s, size_t count)
{
    uint64_t wanted = MIN(s->call.arguments[count], (uint64_t)LARGEST_TRANSFER);
    s->call.arguments[count] = wanted - (uint64_t)s->call.result;
    return (uint64_t)s->call.result < wanted;
}

/* A copy into a pipe ends by itself when the pipe is full. */
static bool takes_whole_copy(const struct stopped_call *s, size_t argument)
{
    enum file_kind kind = kind_of_file(s, argument);
    return kind != FILE_PIPE && kind != FILE_NONBLOCKING;
}

/* On a stream, the last message that sendmmsg() counts may have gone only in part. */
static bool aim_at_messages(struct stopped_call *s)
{
    uint64_t *arguments = s->call.arguments;
    arguments[2] = MIN((uint32_t)arguments[2], (uint32_t)UIO_MAXIOV);
    if (!count_down(s, 2) || (arguments[3] & (MSG_DONTWAIT | MSG_WAITFORONE | MSG_ERRQUEUE)) ||
        kind_of_file(s, 0) != FILE_SOCKET)
        return false;
    arguments[1] += (uint64_t)s->call.result * (MESSAGE_WORDS + 1) * s->word_size;
    if (s->call.number == SYS_sendmmsg)
        return !facts_of_socket(s).is_stream;
    uint64_t left[2]; /* A struct timespec. */
    return !arguments[4] ||
           (cpu_peek_words(s->tid, s->word_size, arguments[4], left, COUNT_OF(left)) &&
            (left[0] || left[1]));
}

/* The result counts what was submitted, and hides whether the wait was cut. A wait for several
 * completions can end early by itself, so only one is waited for again. */
static bool aim_at_completion(struct stopped_call *s)
{
    uint64_t *arguments = s->call.arguments;
    bool waits = (arguments[3] & IORING_ENTER_GETEVENTS) && (uint32_t)arguments[2] > 0 &&
                 s->call.result == (uint32_t)arguments[1];
    arguments[1] = 0;
    arguments[2] = 1;
    return waits;
}

static const struct transfer *find_transfer(long number)
{
    for (size_t i = 0; i < COUNT_OF(transfers); i++)
        if (transfers[i].number == number)
            return &transfers[i];
    return NULL;
}

bool transfer_may_be_cut(long number)
{
    return find_transfer(number) || number == SYS_getrandom || number == SYS_sendfile ||
           number == SYS_copy_file_range || number == SYS_splice || number == SYS_sendmmsg ||
           number == SYS_recvmmsg || number == SYS_io_uring_enter;
}

bool transfer_aim_at_rest(struct stopped_call *s)
{
    switch (s->call.number) {
    case SYS_getrandom:
        s->call.arguments[0] += (uint64_t)s->call.result;
        return count_down(s, 1);
    case SYS_sendfile:
        return count_down(s, 3) && takes_whole_copy(s, 0);
    case SYS_copy_file_range:
        return count_down(s, 4);
    case SYS_splice: /* From a pipe, it ends by itself when the pipe is empty. */
        s->call.arguments[5] |= SPLICE_F_NONBLOCK;
        return count_down(s, 4) && takes_whole_copy(s, 2);
    case SYS_sendmmsg:
    case SYS_recvmmsg:
        return aim_at_messages(s);
    case SYS_io_uring_enter:
        return aim_at_completion(s);
    default:
        return find_transfer(s->call.number) && aim_at_bytes(s, find_transfer(s->call.number));
    }
}
