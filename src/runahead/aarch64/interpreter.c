/* SPDX-License-Identifier: MIT
 * The AArch64 interpreter's main loop, and its choice of where to end a burst. Each instruction is
 * fetched from the thread's own bytes, so code that is rewritten needs no care. */
#include <errno.h>
#include <sys/mman.h>

#include "arch/spell.h"
#include "runahead/aarch64/native.h"

enum {
    DECODED_BITS = 15,
    PROBES = 4,
    MODE_BITS = 0x1f, /* Of PSTATE. They are 0 in a 64-bit program. */
};

struct runahead {
    struct machine machine;
    struct native_stubs stubs;
    /* The piece of memory that the last instruction came from. */
    uint64_t code_start;
    const uint8_t *code;
    const struct instruction *running; /* NULL while the next instruction is being fetched. */
    struct spelled mnemonic;
    struct instruction decoded[1 << DECODED_BITS]; /* By a hash of the word. */
};

_Noreturn void machine_stop(struct machine *m, enum runahead_end end)
{
    m->end = end;
    longjmp(m->stop, 1);
}

static _Noreturn void refuse_memory(struct machine *m)
{
    machine_stop(m, m->memory->count == OVERLAY_MAX_PIECES ? RUNAHEAD_LIMIT : RUNAHEAD_MEMORY);
}

void machine_read_slowly(struct machine *m, uint64_t address, void *out, size_t size)
{
    if (overlay_read(m->memory, address, out, size) != size)
        refuse_memory(m);
}

void machine_write_slowly(struct machine *m, uint64_t address, const void *data, size_t size)
{
    if (overlay_write(m->memory, address, data, size) != size)
        refuse_memory(m);
}

struct float_status {
    uint64_t control, status;
};

/* Sets this processor's FPCR and FPSR, and returns what they were. */
static struct float_status exchange_float_status(struct float_status new)
{
    struct float_status old;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(old.control), "=r"(old.status));
    if (new.control != old.control)
        __asm__ volatile("msr fpcr, %0" : : "r"(new.control));
    __asm__ volatile("msr fpsr, %0" : : "r"(new.status));
    return old;
}

static void enter_float_status(const struct machine *m)
{
    exchange_float_status((struct float_status){m->vectors.fpcr, m->vectors.fpsr});
}

void machine_load_vectors(struct machine *m)
{
    const struct runahead_thread *thread = m->thread;
    if (!thread->read_registers(thread->context, NT_PRFPREG, &m->vectors, sizeof m->vectors))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    m->has_vectors = true;
    enter_float_status(m);
}

struct runahead *runahead_open(const whet_warnings *warnings, whet_error *err)
{
    /* Take the page faults here, rather than while a recorded thread is paused. */
    struct runahead *r = mmap(NULL, sizeof *r, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (r == MAP_FAILED) {
        error_format(err, WHET_NO_MEMORY, "out of memory");
        return NULL;
    }
    if (!native_open(&r->stubs))
        warning(warnings,
                "cannot map executable memory (%s), so bursts end at vector and floating-point "
                "instructions, which biases the profile",
                strerror(errno));
    return r;
}

void runahead_warm(const struct runahead *r)
{
    warm_memory(&r->machine, sizeof r->machine);
}

void runahead_start(struct runahead *r, const struct runahead_thread *thread)
{
    struct machine *m = &r->machine;
    const struct user_regs_struct *registers = thread->registers;
    memcpy(m->x, registers->regs, sizeof registers->regs);
    m->x[STACK_POINTER] = registers->sp;
    m->pc = registers->pc;
    m->flags = registers->pstate >> FLAGS_SHIFT & 15;
    m->has_vectors = m->has_thread_pointer = false;
    m->exclusive = m->scalable_size = m->known_scalables = m->known_predicates = 0;
    m->memory = thread->memory;
    m->thread = thread;
    r->code = NULL;
    timing_start(&m->timing);
}

static void decode(struct runahead *r, uint32_t word, struct instruction *in)
{
    *in = (struct instruction){
        .run = run_stop,
        .word = word,
        .d = DISCARDED,
        .n = ZERO,
        .m = ZERO,
        .a = ZERO,
        .end = word >> 16 ? RUNAHEAD_UNSUPPORTED : RUNAHEAD_FAULT,
        .use = {.address = {TIMING_NOTHING_READ, TIMING_NOTHING_READ},
                .reads = {TIMING_NOTHING_READ, TIMING_NOTHING_READ, TIMING_NOTHING_READ},
                .writes = {TIMING_NOTHING_WRITTEN, TIMING_NOTHING_WRITTEN},
                .latency = TIMING_CYCLE}};
    unsigned group = aarch64_field(word, 25, 4);
    if (group == 2)
        decode_scalable(in);
    else if (group / 2 == 4)
        decode_immediate_form(in);
    else if (group / 2 == 5)
        decode_control(in);
    else if ((group & 5) == 4)
        decode_access(in);
    else if (group % 8 == 5)
        decode_register_form(in);
    else if (group % 8 == 7)
        native_decode(&r->stubs, in);
}

/* Takes the first free slot near the word's own, or else that one. */
static struct instruction *find_or_decode(struct runahead *r, uint32_t word, size_t home)
{
    if (native_is_full(&r->stubs)) {
        memset(r->decoded, 0, sizeof r->decoded);
        r->stubs.used = 0;
    }
    struct instruction *in = &r->decoded[home];
    for (size_t i = 0; i < PROBES; i++) {
        struct instruction *near = &r->decoded[(home + i) % COUNT_OF(r->decoded)];
        if (near->run && near->word == word)
            return near;
        if (!near->run) {
            in = near;
            break;
        }
    }
    decode(r, word, in);
    return in;
}

static void enter_piece(struct runahead *r, uint64_t address)
{
    struct machine *m = &r->machine;
    const struct overlay_piece *piece = overlay_piece(m->memory, address);
    if (!piece || !(piece->access & OVERLAY_EXECUTE))
        refuse_memory(m);
    r->code_start = piece->address;
    r->code = m->memory->bytes[piece->number];
}

/* The result lasts until the next call. */
static ALWAYS_INLINE const struct instruction *fetch(struct runahead *r, uint64_t address)
{
    if (unlikely(address % 4))
        machine_stop(&r->machine, RUNAHEAD_FAULT);
    if (unlikely(address - r->code_start >= OVERLAY_PIECE || !r->code))
        enter_piece(r, address);
    uint32_t word;
    memcpy(&word, r->code + (address - r->code_start), sizeof word);
    size_t home = word * UINT32_C(0x9e3779b1) >> (32 - DECODED_BITS);
    const struct instruction *in = &r->decoded[home];
    return likely(in->word == word && in->run) ? in : find_or_decode(r, word, home);
}

static bool is_good_end(struct runahead *r, size_t since_branch)
{
    uint64_t pc = r->machine.pc;
    enum ending ending = ending_at(fetch(r, pc)->flow, since_branch);
    return ending == ENDING_GOOD ||
           (ending == ENDING_GOOD_UNLESS_RETURN_FOLLOWS && fetch(r, pc + 4)->flow != FLOW_RETURN);
}

static ALWAYS_INLINE void execute(struct runahead *r, const struct instruction *in)
{
    struct machine *m = &r->machine;
    r->running = in;
    m->next = m->pc + 4;
    m->jumped = false;
    m->loaded = m->stored = 0;
    in->run(m, in);
    r->running = NULL;
    struct timing *t = &m->timing;
    t->now = timing_admit(t, t->now, t->retired, 1);
    uint32_t done = timing_execute(t, &in->use, m->loaded, m->stored);
    if (in->flow == FLOW_CONDITIONAL)
        t->now = timing_predict_branch(t, t->now, m->pc, m->jumped, done);
}

static __attribute__((noinline)) enum runahead_end interpret(struct runahead *r,
                                                             struct runahead_burst *burst)
{
    struct machine *m = &r->machine;
    size_t branch_limit = burst->capacity; /* At this count the burst ends, good end or not. */
    for (size_t since_branch = 0;;) {
        execute(r, fetch(r, m->pc));
        since_branch++;
        if (m->jumped) {
            burst->branches[burst->count++] = (struct runahead_branch){m->pc, m->next};
            m->timing.now += TIMING_TAKEN_BRANCH;
            since_branch = 0;
        }
        m->pc = m->next;
        bool has_time = m->timing.retired < m->deadline;
        if (likely(has_time && burst->count + SPARE_BRANCHES < burst->capacity))
            continue;
        branch_limit = MIN(branch_limit, burst->count + SPARE_BRANCHES);
        if (burst->count == branch_limit || is_good_end(r, since_branch))
            return has_time ? RUNAHEAD_NO_ROOM : RUNAHEAD_FULL;
    }
}

static const char *mnemonic_of(struct runahead *r, const struct runahead_burst *burst)
{
    if (!r->running || burst->end != RUNAHEAD_UNSUPPORTED)
        return "";
    const uint32_t word = r->running->word;
    r->mnemonic = aarch64_spell((whet_bytes){(const uint8_t *)&word, sizeof word}, 0, false);
    if (*r->mnemonic.text != '.')
        r->mnemonic.text[strcspn(r->mnemonic.text, " ")] = '\0';
    return r->mnemonic.text;
}

void runahead_run(struct runahead *r, struct runahead_burst *burst)
{
    struct machine *m = &r->machine;
    struct user_regs_struct *registers = m->thread->registers;
    const struct float_status ours = exchange_float_status((struct float_status){0});
    if (m->has_vectors)
        enter_float_status(m);
    m->deadline = m->timing.retired + MIN(burst->budget, INT64_MAX / 2);
    m->end = RUNAHEAD_UNSUPPORTED;
    burst->count = 0;
    r->running = NULL;
    if (!(registers->pstate & MODE_BITS))
        if (setjmp(m->stop) == 0) /* NOLINT(bugprone-*) */
            m->end = interpret(r, burst);
    struct float_status left = exchange_float_status(ours);
    m->vectors.fpcr = (unsigned)left.control;
    m->vectors.fpsr = (unsigned)left.status;
    burst->budget = m->deadline - MAX(m->timing.retired, m->timing.now);
    burst->end = burst->budget > 0 ? m->end : RUNAHEAD_FULL;
    burst->instruction = mnemonic_of(r, burst);
    memcpy(registers->regs, m->x, sizeof registers->regs);
    registers->sp = m->x[STACK_POINTER];
    registers->pc = m->pc;
    registers->pstate = (registers->pstate & ~(UINT64_C(15) << FLAGS_SHIFT)) | (uint64_t)m->flags
                                                                                   << FLAGS_SHIFT;
}

void runahead_close(struct runahead *r)
{
    if (!r)
        return;
    native_close(&r->stubs);
    munmap(r, sizeof *r);
}
