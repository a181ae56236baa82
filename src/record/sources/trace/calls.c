/* SPDX-License-Identifier: MIT
 * Decides which calls to restart, and adds up the parts of one that is followed. */
#include "record/sources/trace/calls.h"

#include <errno.h>
#include <sys/syscall.h>

#include "os/call_names.h"
#include "record/sources/trace/transfers.h"

/* Results inside the kernel (include/linux/errno.h). */
enum {
    ERESTARTSYS = 512,
    ERESTART_RESTARTBLOCK = 516,
};

static bool means_interrupted(long result)
{
    return result == -EINTR || (-result >= ERESTARTSYS && -result <= ERESTART_RESTARTBLOCK);
}

/* Points the call at the rest of its data. socketcall() gets a changed copy of its arguments. */
static bool aim_at_rest(const struct cpu_registers *registers, struct stopped_call *rest)
{
    const struct arch *arch = registers->arch;
    if (arch == arch_of_host() ||
        !call_is_packed((long)cpu_word(registers, arch->system_call->number)))
        return transfer_aim_at_rest(rest);
    struct stopped_call unpacked = *rest;
    uint64_t *arguments = unpacked.call.arguments;
    const size_t count = COUNT_OF(unpacked.call.arguments);
    bool ok =
        cpu_peek_words(rest->tid, arch->word_size, rest->call.arguments[1], arguments, count) &&
        transfer_aim_at_rest(&unpacked);
    rest->call.arguments[1] = rest->scratch - count * arch->word_size;
    return ok &&
           cpu_poke_words(rest->tid, arch->word_size, rest->call.arguments[1], arguments, count);
}

/* A call that only a signal's handler makes fail cannot have failed for the tracer's sake. */
static bool may_fail_for_stop(pid_t tid, const struct cpu_call *call)
{
    struct blocked_thread thread = {
        .tid = tid, .call = call->number, .arguments = {call->arguments[0]}};
    /* close() has released the descriptor even if it fails. */
    return call->number != SYS_close && !blocked_call_resumes(&thread);
}

void call_mend(struct mended_call *mended, pid_t pid, pid_t tid,
               const struct cpu_registers *registers)
{
    if (mended->state == CALL_RESTARTING)
        return;
    const struct arch *arch = registers->arch;
    uint64_t unused = cpu_register(registers, REGISTER_SP) - arch->system_call->red_zone;
    struct stopped_call rest = {.pid = pid,
                                .tid = tid,
                                .word_size = arch->word_size,
                                .call = cpu_get_call(registers),
                                .scratch = (unused - TRANSFER_SCRATCH) & ~(uint64_t)7};
    bool goes_on = mended->state == CALL_PAUSED, has_failed = rest.call.result == -EINTR;
    if (goes_on)
        rest.call.arguments[0] = mended->first.arguments[0];
    mended->state = CALL_NONE;
    if (rest.call.number < 0 ||
        !(has_failed || (rest.call.result > 0 && transfer_may_be_cut(rest.call.number))) ||
        !(goes_on || cpu_recall_call(tid, registers, &rest.call)))
        return;
    mended->interrupted = *registers;
    mended->first = rest.call;
    if (!(has_failed ? may_fail_for_stop(tid, &rest.call) : aim_at_rest(registers, &rest)))
        return;
    cpu_restart_call(tid, *registers, &rest.call);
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
    struct cpu_registers registers;
    if (mended->state == CALL_RESTARTING) {
        mended->state = CALL_RUNNING;
        return;
    }
    bool has_returned = mended->state == CALL_RUNNING && cpu_read(tid, &registers);
    mended->state = CALL_NONE;
    if (!has_returned)
        return;
    registers.is_restarted = false;
    bool goes_on = add_part(&mended->first, cpu_get_call(&registers).result);
    cpu_finish_call(tid, registers, &mended->first);
    /* The kernel restarts calls only on its way from a signal or an interruption. */
    if (goes_on && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0)
        mended->state = CALL_PAUSED;
}
