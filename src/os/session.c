/* SPDX-License-Identifier: MIT
 * clone(2) with CLONE_VM. The new process borrows the calling thread's thread-local storage, so
 * that thread does nothing meanwhile but wait, with its signals blocked. CLONE_VFORK would do the
 * waiting too, but a thread that waits in that way keeps its process from being stopped. */
#include "os/session.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 << 10,
};

struct call {
    void *(*function)(void *);
    void *argument;
    pid_t caller;
};

static int run_apart(void *context)
{
    const struct call *call = context;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    if (getppid() == call->caller)
        call->function(call->argument);
    return 0;
}

void session_run(void *(*function)(void *), void *argument)
{
    _Alignas(16) char stack[STACK_SIZE];
    struct call call = {.function = function, .argument = argument, .caller = getpid()};
    sigset_t all, earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier);
    int status = 0;
    pid_t pid = clone(run_apart, stack + sizeof stack, CLONE_VM | CLONE_FILES | CLONE_FS, &call);
    if (pid < 0)
        function(argument);
    else
        syscall(SYS_wait4, pid, &status, __WCLONE, NULL);
    if (status != 0) /* It may have held a lock. */
        raise(SIGKILL);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}
