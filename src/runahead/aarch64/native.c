/* SPDX-License-Identifier: MIT
 * A stub has the machine's vectors in x0, and a general operand and result in x1 and x2. It loads
 * every vector that any field of its instruction could name, which spares knowing each form. */
#include "runahead/aarch64/native.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

enum {
    STUBS_SIZE = 4 << 20,
    LONGEST_STUB = 12, /* In instructions. */
    OPERAND = 1,
    RESULT = 2,
    LACKED = 3, /* Set if the processor lacks the instruction. */
};

#define LOAD_VECTOR UINT32_C(0x3dc00000)  /* ldr q0, [x0] */
#define STORE_VECTOR UINT32_C(0x3d800000) /* str q0, [x0] */
#define RETURN UINT32_C(0xd65f03c0)

static const uint32_t *guarded_stubs;

/* Returns from the stub. Any other SIGILL comes again, and then ends the process. */
static void on_illegal_instruction(int number, siginfo_t *info, void *context)
{
    (void)info;
    mcontext_t *at = &((ucontext_t *)context)->uc_mcontext;
    if (at->pc - (uintptr_t)guarded_stubs < STUBS_SIZE) {
        at->regs[LACKED] = true;
        at->pc = at->regs[AARCH64_LINK];
    } else {
        signal(number, SIG_DFL);
    }
}

bool native_open(struct native_stubs *stubs)
{
    /* NOLINTNEXTLINE(*.MmapWriteExec): stubs are added between the runs of others. */
    void *code = mmap(NULL, STUBS_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return false;
    guarded_stubs = stubs->code = code;
    sigset_t illegal;
    sigemptyset(&illegal);
    sigaddset(&illegal, SIGILL);
    sigaction(SIGILL,
              &(struct sigaction){.sa_sigaction = on_illegal_instruction, .sa_flags = SA_SIGINFO},
              NULL);
    pthread_sigmask(SIG_UNBLOCK, &illegal, NULL);
    return true;
}

bool native_is_full(const struct native_stubs *stubs)
{
    return stubs->used + LONGEST_STUB > STUBS_SIZE / sizeof *stubs->code;
}

static void run_stub(struct machine *m, const struct instruction *in)
{
    machine_need_vectors(m);
    if (unlikely(m->vectors.fpcr & FPCR_TRAPS))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    uint64_t flags = (uint64_t)m->flags << FLAGS_SHIFT;
    register void *vectors __asm__("x0") = m->vectors.vregs;
    register uint64_t operand __asm__("x1") = m->x[in->n];
    register uint64_t result __asm__("x2") = 0;
    register uint64_t is_lacked __asm__("x3") = false;
    __asm__ volatile("msr nzcv, %[flags]; blr %[stub]; mrs %[flags], nzcv"
                     : [flags] "+r"(flags), "+r"(result), "+r"(is_lacked)
                     : [stub] "r"(in->value), "r"(vectors), "r"(operand)
                     : "x30", "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8",
                       "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19",
                       "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30",
                       "v31");
    if (unlikely(is_lacked))
        machine_stop(m, RUNAHEAD_FAULT);
    m->x[in->d] = result;
    m->flags = (uint32_t)(flags >> FLAGS_SHIFT);
    machine_write_vector(m, field(in, 0, 5));
}

enum general_use {
    GENERAL_NONE,
    GENERAL_OPERAND,
    GENERAL_RESULT,
};

static enum general_use general_use_of(const struct instruction *in)
{
    if ((in->word & 0x5f200000) == 0x1e000000 || (in->word & 0x5f20fc00) == 0x1e200000) {
        unsigned operation = field(in, 16, 3); /* Of a conversion: SCVTF, UCVTF or FMOV. */
        return operation == 2 || operation == 3 || operation == 7 ? GENERAL_OPERAND
                                                                  : GENERAL_RESULT;
    }
    if ((in->word & 0xbfe08400) != 0x0e000400)
        return GENERAL_NONE;
    unsigned operation = field(in, 11, 4); /* Of a copy: DUP and INS, or SMOV and UMOV. */
    return operation == 0 ? GENERAL_NONE : operation < 4 ? GENERAL_OPERAND : GENERAL_RESULT;
}

static void note_use(struct instruction *in, enum general_use use)
{
    uint32_t word = in->word;
    bool is_scalar_float = (word & 0x5e000000) == 0x1e000000;
    bool is_divide = (word & 0xff20fc00) == 0x1e201800 || (word & 0xbfa0fc00) == 0x2e20fc00;
    bool is_root = (word & 0xff3ffc00) == 0x1e21c000 || (word & 0xbfbffc00) == 0x2ea1f800;
    bool compares = (word & 0x5f203c00) == 0x1e202000 || (word & 0x5f200c00) == 0x1e200400;
    bool is_fused = (word & 0x5f000000) == 0x1f000000;
    bool has_second =
        use == GENERAL_NONE && (is_fused || (bit(in, 21) && field(in, 10, 2) != 0) || compares);
    in->use.reads[0] = use == GENERAL_OPERAND ? timed_source(in->n) : timed_vector(field(in, 5, 5));
    in->use.reads[1] = has_second ? timed_vector(field(in, 16, 5)) : TIMING_NOTHING_READ;
    in->use.reads[2] = is_fused ? timed_vector(field(in, 10, 5)) : TIMING_NOTHING_READ;
    in->use.writes[0] = use == GENERAL_RESULT ? timed_target(in->d)
                        : compares            ? TIMED_FLAGS
                                              : timed_vector(field(in, 0, 5));
    in->use.latency = (is_divide || is_root ? 12 : is_scalar_float ? 3 : 2) * TIMING_CYCLE;
}

void native_decode(struct native_stubs *stubs, struct instruction *in)
{
    if (!stubs->code)
        return;
    enum general_use use = general_use_of(in);
    uint32_t word = in->word, target = field(in, 0, 5), first = field(in, 5, 5);
    uint32_t used = 1U << target | 1U << first | 1U << field(in, 10, 5) | 1U << field(in, 16, 5) |
                    1U << field(in, 16, 4);
    for (unsigned i = 0; (word & 0xbfe08c00) == 0x0e000000 && i <= field(in, 13, 2); i++)
        used |= 1U << (first + i) % 32; /* TBL and TBX */
    if (use == GENERAL_OPERAND) {
        in->n = source_at(in, 5);
        word = (word & ~(31U << 5)) | OPERAND << 5;
    } else if (use == GENERAL_RESULT) {
        in->d = target_at(in, 0);
        word = (word & ~31U) | RESULT;
    }
    uint32_t *start = stubs->code + stubs->used, *at = start;
    for (; used; used &= used - 1)
        *at++ = LOAD_VECTOR | (uint32_t)__builtin_ctz(used) * (1 << 10 | 1);
    *at++ = word;
    *at++ = STORE_VECTOR | target * (1 << 10 | 1);
    *at++ = RETURN;
    __builtin___clear_cache((char *)start, (char *)at);
    stubs->used += (size_t)(at - start);
    in->value = (uintptr_t)start;
    in->run = run_stub;
    note_use(in, use);
}

void native_close(struct native_stubs *stubs)
{
    if (stubs->code)
        munmap(stubs->code, STUBS_SIZE);
}
