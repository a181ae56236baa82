/* SPDX-License-Identifier: MIT
 * Branches, and the instructions that end a burst (Intel SDM volume 1, 7.3.8). */
#include "runahead/x86_64/forms.h"

static ALWAYS_INLINE void jump(struct machine *m, uint64_t target)
{
    m->rip = target;
    m->jumped = true;
}

static void run_jump_if(struct machine *m, const struct instruction *in)
{
    if (condition_holds(m, in->variant))
        jump(m, in->immediate);
}

static void run_jump_if_no_count(struct machine *m, const struct instruction *in)
{
    if (low_bytes(m->registers[RCX], in->variant) == 0)
        jump(m, in->immediate);
}

enum {
    IF_ZERO = 4, /* Condition codes. */
    IF_NOT_ZERO = 5,
};

static void run_loop(struct machine *m, const struct instruction *in)
{
    bool holds = !in->variant || condition_holds(m, in->variant);
    if (--m->registers[RCX] && holds)
        jump(m, in->immediate);
}

/* The branch itself faults if its target is not canonical. */
static ALWAYS_INLINE uint64_t canonical(struct machine *m, uint64_t target)
{
    if (unlikely(target >> 47))
        machine_stop(m, RUNAHEAD_MEMORY);
    return target;
}

static void run_jump(struct machine *m, const struct instruction *in)
{
    jump(m, canonical(m, get(m, in, 0)));
}

static void run_call(struct machine *m, const struct instruction *in)
{
    uint64_t target = canonical(m, get(m, in, 0));
    push(m, m->rip);
    jump(m, target);
}

static void run_return(struct machine *m, const struct instruction *in)
{
    jump(m, canonical(m, load(m, m->registers[RSP], 8)));
    m->registers[RSP] += 8 + (uint16_t)in->immediate;
}

/* Intel and AMD differ on an operand-size prefix that REX.W does not override. */
static bool compile_branch(struct instruction *in, const struct decoded *decoded)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    if (decoded_has_prefix(decoded, 0x66) && !info->raw.rex.W)
        return false;
    in->size = 8;
    in->flow = FLOW_CONDITIONAL;
    if (in->run == run_call)
        in->flow = FLOW_CALL;
    else if (in->run == run_return)
        in->flow = FLOW_RETURN;
    else if (in->run == run_jump)
        in->flow = FLOW_JUMP;
    return info->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR &&
           (in->run != run_loop || !in->short_address);
}

/* RDSSP does nothing without a shadow stack, which is how the C++ unwinder tests for one. */
static void run_read_shadow_stack(struct machine *m, const struct instruction *in)
{
    (void)in;
    const int note_type = 0x204; /* NT_X86_SHSTK, which older headers lack. */
    uint64_t pointer;
    if (m->thread->read_registers(m->thread->context, note_type, &pointer, sizeof pointer))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
}

void x86_run_stop(struct machine *m, const struct instruction *in)
{
    machine_stop(m, in->variant);
}

const struct form x86_control[] = {
    CONDITIONAL_FORMS(J, run_jump_if, compile_branch),
    FORM(JECXZ, run_jump_if_no_count, 4, compile_branch),
    FORM(JRCXZ, run_jump_if_no_count, 8, compile_branch),
    FORM(LOOP, run_loop, 0, compile_branch),
    FORM(LOOPE, run_loop, IF_ZERO, compile_branch),
    FORM(LOOPNE, run_loop, IF_NOT_ZERO, compile_branch),
    FORM(JMP, run_jump, .compile = compile_branch),
    FORM(CALL, run_call, .compile = compile_branch),
    FORM(RET, run_return, .compile = compile_branch),
    FORM(RDSSPD, run_read_shadow_stack),
    FORM(RDSSPQ, run_read_shadow_stack),
    FORM(SYSCALL, x86_run_stop, RUNAHEAD_SYSTEM_CALL),
    FORM(PAUSE, x86_run_stop, RUNAHEAD_SPINNING),
    FORM(INT3, x86_run_stop, RUNAHEAD_FAULT),
    FORM(UD2, x86_run_stop, RUNAHEAD_FAULT),
    FORM(HLT, x86_run_stop, RUNAHEAD_FAULT),
    {0},
};
