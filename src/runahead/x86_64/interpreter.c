/* SPDX-License-Identifier: MIT
 * The x86-64 interpreter's main loop, and its choice of where to end a burst. */
#include "runahead/x86_64/interpreter.h"

#include <errno.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "runahead/x86_64/xstate.h"

enum {
    SPARE_BRANCHES = 32, /* How much further a burst may go to find a good end. */
    PREFAULTED_INSTRUCTIONS = 8192,
    USER_CODE_SEGMENT = 0x33,
    TRAP_AND_ALIGNMENT_FLAGS = 1 << 8 | 1 << 18,
};

#define OFFSET(name) offsetof(struct user_regs_struct, name)

static const uint8_t register_offsets[] = {OFFSET(rax), OFFSET(rcx), OFFSET(rdx), OFFSET(rbx),
                                           OFFSET(rsp), OFFSET(rbp), OFFSET(rsi), OFFSET(rdi),
                                           OFFSET(r8),  OFFSET(r9),  OFFSET(r10), OFFSET(r11),
                                           OFFSET(r12), OFFSET(r13), OFFSET(r14), OFFSET(r15)};

struct runahead *runahead_open(const whet_warnings *warnings, whet_error *err)
{
    struct runahead *r =
        mmap(NULL, sizeof *r, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (r == MAP_FAILED) {
        error_format(err, WHET_NO_MEMORY, "out of memory");
        return NULL;
    }
    /* Take the page faults here, rather than while a recorded thread is paused. */
    memset(r, 0, offsetof(struct runahead, cache.items[PREFAULTED_INSTRUCTIONS]));
    decoder_start(&r->cache.decoder);
    if (!native_open(&r->cache.decoder.stubs))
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
    for (size_t i = 0; i < COUNT_OF(register_offsets); i++)
        memcpy(&m->registers[i], (const uint8_t *)registers + register_offsets[i], 8);
    m->registers[FS_BASE] = registers->fs_base;
    m->registers[GS_BASE] = registers->gs_base;
    m->rip = registers->rip;
    m->flags = registers->eflags;
    m->undefined = 0;
    m->has_vectors = false;
    m->memory = thread->memory;
    m->thread = thread;
    timing_start(&m->timing);
    instruction_cache_start_burst(&r->cache);
}

/* Whether llvm-profgen would keep a sample at `next`. It drops those at a function's first two
 * instructions, at a return, and just before a return. Any branch may lead to a function's start,
 * so two instructions must have run since the last branch. */
static bool is_good_end(struct runahead *r, size_t since_branch, struct instruction *next)
{
    if (since_branch < 2 || next->flow == FLOW_RETURN)
        return false;
    if (next->flow == FLOW_JUMP)
        return true;
    uint64_t after = next->address + next->length;
    return instruction_cache_get(&r->cache, &r->machine, after, next->successors)->flow !=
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
        timing_predict_branch(&m->timing, in->address, m->jumped, done);
}

static __attribute__((noinline)) enum runahead_end interpret(struct runahead *r,
                                                             struct runahead_burst *burst)
{
    struct machine *m = &r->machine;
    uint32_t *return_links[32]; /* For each open call, its link to the instruction after it. */
    size_t depth = 0, since_branch = 0;
    size_t branch_limit = burst->capacity; /* At this count the burst ends, good end or not. */
    for (struct instruction *in = instruction_cache_get(&r->cache, m, m->rip, &(uint32_t){0});;) {
        execute(r, in);
        uint32_t *link = &in->successors[m->jumped];
        since_branch++;
        if (m->jumped) {
            burst->branches[burst->count++] = (struct runahead_branch){in->address, m->rip};
            m->timing.now += TIMING_TAKEN_BRANCH;
            since_branch = 0;
            if (in->flow == FLOW_CALL)
                return_links[depth++ % COUNT_OF(return_links)] = &in->successors[0];
            else if (in->flow == FLOW_RETURN && depth > 0)
                link = return_links[--depth % COUNT_OF(return_links)];
        }
        in = instruction_cache_get(&r->cache, m, m->rip, link);
        bool has_time = m->timing.retired < m->deadline;
        if (likely(has_time && burst->count + SPARE_BRANCHES < burst->capacity))
            continue;
        branch_limit = MIN(branch_limit, burst->count + SPARE_BRANCHES);
        if (burst->count == branch_limit || is_good_end(r, since_branch, in))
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
    for (size_t i = 0; i < COUNT_OF(register_offsets); i++)
        memcpy((uint8_t *)registers + register_offsets[i], &m->registers[i], 8);
    registers->rip = m->rip;
    registers->eflags = m->flags;
}

void runahead_close(struct runahead *r)
{
    if (!r)
        return;
    native_close(&r->cache.decoder.stubs);
    table_free(&r->cache.index);
    munmap(r, sizeof *r);
}
