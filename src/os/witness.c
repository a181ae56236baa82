/* SPDX-License-Identifier: MIT
 * Both sides of a witness: the calls of its parent, and its own process. */
#include "os/witness.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "os/launch.h"
#include "os/thread_status.h"

#define WITNESS_NAME "signal-witness"
#define PROGRAM_PATH "/proc/self/fd/1" /* The witness's only descriptors are this and CHANNEL. */

enum {
    CHANNEL = STDIN_FILENO,
    PROGRAM = STDOUT_FILENO,
    FOLLOWING_MILLISECONDS = 50,
    PATIENCE_MILLISECONDS = 2000,
};

static _Noreturn void serve(void)
{
    prctl(PR_SET_NAME, WITNESS_NAME);
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    struct pollfd watched[] = {{.fd = CHANNEL, .events = POLLIN},
                               {.fd = signals, .events = POLLIN}};
    for (pid_t followed = 0, parent = getppid(); signals >= 0;) {
        int ready = poll(watched, COUNT_OF(watched), followed ? FOLLOWING_MILLISECONDS : -1);
        if (ready > 0 && watched[0].revents &&
            recv(CHANNEL, &followed, sizeof followed, MSG_WAITALL) != sizeof followed)
            break;
        for (struct signalfd_siginfo about; read(signals, &about, sizeof about) > 0;) {
            struct sighting seen = {.number = (int)about.ssi_signo, .sender = (pid_t)about.ssi_pid};
            send(CHANNEL, &seen, sizeof seen, MSG_NOSIGNAL);
        }
        if (ready == 0 && status_of(followed).state != 'T' && status_of(followed).state != 't')
            kill(parent, SIGCONT);
    }
    _exit(EXIT_SUCCESS);
}

static void become_witness(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[0], PROGRAM_PATH) == 0 && strcmp(argv[1], WITNESS_NAME) == 0)
        serve();
}

/* It runs before main(), so that any program that links the library can serve as its own witness.
 * gcc's link-time optimizer would call a `constructor` without its arguments. */
__attribute__((section(".init_array"), used)) static __typeof__(become_witness) *const at_start =
    become_witness;

/* Runs this program again through the dynamic loader, which /proc/PID/exe then names. */
static _Noreturn void run_child(int channel, enum witness_place place)
{
    if (place == WITNESS_ELSEWHERE)
        setpgid(0, 0);
    dup2(channel, CHANNEL);
    fcntl(CHANNEL, F_SETFD, 0);
    closefrom(CHANNEL + 1);
    char *argv[] = {WITNESS_NAME, PROGRAM_PATH, WITNESS_NAME, NULL};
    Dl_info loader;
    if (open("/proc/self/exe", O_RDONLY) == PROGRAM) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        if (dladdr((void *)getauxval(AT_BASE), &loader))
            execv(loader.dli_fname, argv);
        execv(PROGRAM_PATH, argv + 1);
    }
    serve();
}

struct witness witness_start(enum witness_place place)
{
    struct witness witness = {.channel = -1};
    sigset_t all, earlier;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &earlier);
    if ((witness.pid = launch_fork(&witness.channel)) == 0)
        run_child(witness.channel, place);
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    return witness;
}

bool witness_next(struct witness *witness, struct sighting *out)
{
    if (witness->channel < 0)
        return false;
    ssize_t size = recv(witness->channel, out, sizeof *out, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        file_close(&witness->channel);
    return size == sizeof *out;
}

bool witness_is_busy(const struct witness *witness)
{
    if (witness->channel < 0)
        return false;
    char state = status_of(witness->pid).state;
    if (state == 'T') /* The group was stopped, and only part of it continued. */
        kill(witness->pid, SIGCONT);
    return state == 'R' || state == 'D' || state == 'T';
}

void witness_await(const struct witness *witness)
{
    struct pollfd channel = {.fd = witness->channel, .events = POLLIN};
    TEMP_FAILURE_RETRY(poll(&channel, 1, WITNESS_GRACE_MILLISECONDS));
}

bool witness_has_seen(struct witness *witness, int number)
{
    for (int waited = 0; waited < PATIENCE_MILLISECONDS && witness_is_busy(witness); waited++)
        usleep(1000);
    for (struct sighting seen; witness_next(witness, &seen);)
        if (seen.number == number)
            return true;
    return false;
}

void witness_follow_stop(const struct witness *witness, pid_t pid)
{
    send(witness->channel, &pid, sizeof pid, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void witness_end(struct witness *witness)
{
    /* A caller that ignores SIGCHLD has no claim to the id of a witness that is gone. */
    if (witness->pid > 0 && waitpid(witness->pid, NULL, WNOHANG) == 0 &&
        kill(witness->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(witness->pid, NULL, 0));
    witness->pid = 0;
    file_close(&witness->channel);
}
