/* SPDX-License-Identifier: MIT
 * The interpreter's loop, and where it ends a burst. */
#include "runahead/x86_64/burst.h"

#include <errno.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "runahead/x86_64/xstate.h"

enum {
    SPARE_BRANCHES = 32, /* How much further a burst may go to find a good end. */
    FIRST_INSTRUCTIONS = 8192,
    USER_CODE_SEGMENT = 0x33,
    TRAP_AND_ALIGNMENT_FLAGS = 1 << 8 | 1 << 18,
};

#define AT(name) offsetof(struct user_regs_struct, name)

static const uint8_t places[] = {AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp),
                                 AT(rsi), AT(rdi), AT(r8),  AT(r9),  AT(r10), AT(r11),
                                 AT(r12), AT(r13), AT(r14), AT(r15)};

struct runahead *runahead_open(const whet_warnings *warnings, whet_error *err)
{
    struct runahead *r =
        mmap(NULL, sizeof *r, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (r == MAP_FAILED) {
        error_format(err, WHET_NO_MEMORY, "out of memory");
        return NULL;
    }
    /* Page faults, taken now instead of during the first pauses. */
    memset(r, 0, offsetof(struct runahead, code.items[FIRST_INSTRUCTIONS]));
    decoder_start(&r->code.decoder);
    if (!native_open(&r->code.decoder.stubs))
        warning(warnings,
                "cannot map executable memory (%s), so bursts end at vector and floating-point "
                "instructions, which biases the profile",
                strerror(errno));
    return r;
}

void runahead_start(struct runahead *r, const struct runahead_thread *thread)
{
    struct machine *m = &r->machine;
    const struct user_regs_struct *registers = thread->registers;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        memcpy(&m->registers[i], (const uint8_t *)registers + places[i], 8);
    m->registers[FS_BASE] = registers->fs_base;
    m->registers[GS_BASE] = registers->gs_base;
    m->rip = registers->rip;
    m->flags = registers->eflags;
    m->undefined = 0;
    m->has_vectors = false;
    m->memory = thread->memory;
    m->thread = thread;
    timing_start(&m->timing);
    code_start_burst(&r->code);
}

/* llvm-profgen drops a sample at a function's first two instructions, at a return, or just before
 * one. Any branch may lead to the first kind, so this asks how many have run since the last. */
static bool is_good_end(struct runahead *r, size_t since_branch, struct instruction *next)
{
    if (since_branch < 2 || next->flow == FLOW_RETURN)
        return false;
    return next->flow == FLOW_JUMP ||
           code_at(&r->code, &r->machine, next->address + next->length, &next->after[0])->flow !=
               FLOW_RETURN;
}

static ALWAYS_INLINE void execute(struct runahead *r, const struct instruction *in)
{
    struct machine *m = &r->machine;
    __builtin_prefetch(in + 3);
    r->running = in;
    m->rip += in->length;
    m->jumped = false;
    m->loaded = m->stored = 0;
    in->run(m, in);
    r->running = NULL;
    uint32_t done = timing_run(&m->timing, &in->use, m->loaded, m->stored);
    if (in->flow == FLOW_CONDITIONAL)
        timing_condition(&m->timing, in->address, m->jumped, done);
}

static __attribute__((noinline)) enum runahead_end interpret(struct runahead *r,
                                                             struct runahead_burst *burst)
{
    struct machine *m = &r->machine;
    uint32_t *returns[32]; /* Where the calls in progress remember what follows them. */
    size_t depth = 0, since_branch = 0;
    size_t last = burst->capacity; /* The count at which it ends, wherever it is. */
    for (struct instruction *in = code_at(&r->code, m, m->rip, &(uint32_t){0});;) {
        execute(r, in);
        uint32_t *link = &in->after[m->jumped];
        since_branch++;
        if (m->jumped) {
            burst->branches[burst->count++] = (struct runahead_branch){in->address, m->rip};
            m->timing.now += TIMING_TAKEN_BRANCH;
            since_branch = 0;
            if (in->flow == FLOW_CALL)
                returns[depth++ % COUNT_OF(returns)] = &in->after[0];
            else if (in->flow == FLOW_RETURN && depth > 0)
                link = returns[--depth % COUNT_OF(returns)];
        }
        in = code_at(&r->code, m, m->rip, link);
        bool has_time = m->timing.retired < m->deadline;
        if (likely(has_time && burst->count + SPARE_BRANCHES < burst->capacity))
            continue;
        last = MIN(last, burst->count + SPARE_BRANCHES);
        if (burst->count == last || is_good_end(r, since_branch, in))
            return has_time ? RUNAHEAD_NO_ROOM : RUNAHEAD_FULL;
    }
}

void runahead_run(struct runahead *r, struct runahead_burst *burst)
{
    struct machine *m = &r->machine;
    struct user_regs_struct *registers = m->thread->registers;
    uint32_t our_mxcsr = _mm_getcsr();
    if (m->has_vectors)
        _mm_setcsr(m->mxcsr | MXCSR_MASKS);
    m->deadline = m->timing.retired + MIN(burst->budget, INT64_MAX / 2);
    m->end = RUNAHEAD_UNSUPPORTED;
    burst->count = 0;
    r->running = NULL;
    if (registers->cs == USER_CODE_SEGMENT && !(m->flags & TRAP_AND_ALIGNMENT_FLAGS))
        if (setjmp(m->stop) == 0) /* NOLINT(bugprone-*) */
            m->end = interpret(r, burst);
    if (m->has_vectors)
        m->mxcsr = xstate_get_mxcsr(m);
    _mm_setcsr(our_mxcsr);
    if (r->running)
        m->rip = r->running->address;
    burst->budget = m->deadline - MAX(m->timing.retired, m->timing.now);
    burst->end = burst->budget > 0 ? m->end : RUNAHEAD_FULL;
    burst->instruction = ZydisMnemonicGetString(r->running ? r->running->mnemonic : 0);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        memcpy((uint8_t *)registers + places[i], &m->registers[i], 8);
    registers->rip = m->rip;
    registers->eflags = m->flags;
}

void runahead_close(struct runahead *r)
{
    if (!r)
        return;
    native_close(&r->code.decoder.stubs);
    table_free(&r->code.index);
    munmap(r, sizeof *r);
}
