/* SPDX-License-Identifier: MIT
 * A call is restarted by giving it the result with which the kernel restarts its own. */
#include "record/sources/trace/calls.h"

#include <errno.h>
#include <sys/syscall.h>

#include "record/sources/trace/transfers.h"

/* Results inside the kernel (include/linux/errno.h). */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOHAND = 514, /* Restart the call, or give EINTR if a signal handler runs. */
    ERESTART_RESTARTBLOCK = 516,
};

static bool means_interrupted(long result)
{
    return result == -EINTR || (-result >= ERESTARTSYS && -result <= ERESTART_RESTARTBLOCK);
}

static void restart(pid_t tid, cpu_registers registers, struct cpu_call call)
{
    call.result = -ERESTARTNOHAND;
    cpu_set_call(&registers, &call);
    cpu_write(tid, &registers);
}

void call_mend(struct mended_call *mended, pid_t pid, pid_t tid, const cpu_registers *registers)
{
    if (mended->state == CALL_RESTARTING)
        return;
    uint64_t unused = cpu_get_sample(registers).sp - arch_of_host()->system_call->red_zone;
    struct stopped_call rest = {.pid = pid,
                                .tid = tid,
                                .call = cpu_get_call(registers),
                                .scratch = (unused - TRANSFER_SCRATCH) & ~(uint64_t)7};
    /* close() has released the descriptor even if it fails. */
    bool has_failed = rest.call.result == -EINTR && rest.call.number != SYS_close;
    *mended = (struct mended_call){.state = CALL_NONE, .interrupted = *registers};
    if (rest.call.number < 0 ||
        !(has_failed || (rest.call.result > 0 && transfer_aim_at_rest(&rest))))
        return;
    restart(tid, *registers, rest.call);
    if (!has_failed || rest.call.number == SYS_connect)
        mended->state = CALL_RESTARTING;
}

void call_give_up(struct mended_call *mended, pid_t tid)
{
    /* The saved registers still hold: no instruction has run since call_mend(), though the kernel
     * may have stepped back to repeat the call. */
    if (mended->state == CALL_RESTARTING)
        cpu_write(tid, &mended->interrupted);
    mended->state = CALL_NONE;
}

/* Puts the result of one more part into the first call's. True if another part may follow. */
static bool add_part(struct cpu_call *first, long result)
{
    if (means_interrupted(result))
        return true;
    if (first->number == SYS_connect) { /* A repeated connect() has its own word for a timeout. */
        first->result = result == -EALREADY ? -EINPROGRESS : result;
        return false;
    }
    first->result += MAX(result, 0);
    return result > 0;
}

void call_follow(struct mended_call *mended, pid_t tid)
{
    cpu_registers registers;
    if (mended->state == CALL_RESTARTING) {
        mended->state = CALL_RUNNING;
        return;
    }
    bool has_returned = mended->state == CALL_RUNNING && cpu_read(tid, &registers);
    mended->state = CALL_NONE;
    if (!has_returned)
        return;
    struct cpu_call first = cpu_get_call(&mended->interrupted);
    bool goes_on = add_part(&first, cpu_get_call(&registers).result);
    cpu_set_call(&registers, &first);
    cpu_write(tid, &registers);
    /* The kernel restarts calls only on its way from a signal or an interruption. */
    if (goes_on && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0)
        mended->state = CALL_PAUSED;
}
