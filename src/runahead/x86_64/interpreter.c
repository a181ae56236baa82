/* SPDX-License-Identifier: MIT
 * Starts and ends the bursts of the x86-64 interpreter. */
#include "runahead/x86_64/interpreter.h"

#include <errno.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "runahead/x86_64/xstate.h"

enum {
    PREFAULTED_INSTRUCTIONS = 1024,
    PREFAULTED_BLOCK_BYTES = 512 << 10,
    WARMED_BLOCK_BYTES = 384 << 10, /* More would push other things out. */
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
    memset(r->cache.blocks, 0, PREFAULTED_BLOCK_BYTES);
    decoder_start(&r->cache.decoder);
    if (!native_open(&r->cache.decoder.stubs))
        warning(warnings,
                "cannot map executable memory (%s), so bursts end at vector and floating-point "
                "instructions, which biases the profile",
                strerror(errno));
    return r;
}

void runahead_warm(const struct runahead *r)
{
    warm_memory(r->cache.blocks, MIN(r->cache.blocks_used, (size_t)WARMED_BLOCK_BYTES));
    warm_memory(r->cache.buckets, sizeof r->cache.buckets);
    warm_memory(&r->machine, sizeof r->machine);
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
    memset(r->shortcuts, (uint8_t)NO_PIECE, sizeof r->shortcuts);
    block_cache_start_burst(&r->cache);
}

/* Unlike block_cache_get(), it leaves the burst where it is if there is no such block. */
static struct block *look_up(struct runahead *r, uint64_t address)
{
    return block_cache_load(r, address, block_bucket(r, address));
}

/* Of the instruction that op `index` belongs to. */
static enum flow flow_at(struct block *block, size_t index)
{
    return block_offsets(block)[index] == block->last_offset ? block->flow : FLOW_NEXT;
}

/* The first op before which the burst may end, or `op_count`. Adds the instructions before it to
 * `*since_branch`. */
static size_t find_good_end(struct runahead *r, struct block *block, size_t *since_branch)
{
    const uint8_t *offsets = block_offsets(block);
    const size_t count = block->op_count - (block->flow == FLOW_NEXT ? 1u : 0u);
    for (size_t at = 0, next = 0; at < count; at = next, ++*since_branch) {
        while (next < count && offsets[next] == offsets[at])
            next++;
        enum ending ending = ending_at(flow_at(block, at), *since_branch);
        if (ending == ENDING_GOOD ||
            (ending == ENDING_GOOD_UNLESS_RETURN_FOLLOWS &&
             (next < count ? flow_at(block, next)
                           : flow_at(look_up(r, block->address + block->size), 0)) != FLOW_RETURN))
            return at;
    }
    return block->op_count;
}

/* A copy of the block that ends before op `count`. */
static struct block *cut_before(struct runahead *r, struct block *block, size_t count)
{
    struct block *cut = memcpy(r->cut_block, block, sizeof *block + count * sizeof *block->ops);
    cut->size = block_offsets(block)[count];
    cut->op_count = (uint8_t)(count + 1);
    cut->instruction_count = (uint8_t)MIN(count, block->instruction_count);
    for (size_t i = 0; i < count; i++)
        cut->ops[i].kind = op_unpaired(cut->ops[i].kind);
    cut->ops[count] = (struct op){.kind = OP_FALL};
    memcpy(block_offsets(cut), block_offsets(block), cut->op_count);
    memcpy(block_bytes(cut), block_bytes(block), cut->size);
    return cut;
}

static __attribute__((noinline)) enum runahead_end interpret(struct runahead *r, size_t capacity)
{
    struct machine *m = &r->machine;
    r->last_branch = r->next_branch + (capacity - MIN(capacity, (size_t)SPARE_BRANCHES));
    const struct runahead_branch *room_end = r->next_branch + capacity;
    execute_blocks(r, look_up(r, m->rip));
    /* From here on, blocks run one at a time. */
    r->last_branch = r->next_branch;
    const struct runahead_branch *limit =
        r->next_branch + MIN(room_end - r->next_branch, SPARE_BRANCHES);
    for (size_t since_branch = 0; r->next_branch < limit;) {
        const struct runahead_branch *before = r->next_branch;
        struct block *block = look_up(r, m->rip);
        size_t end = find_good_end(r, block, &since_branch);
        bool is_good = end < block->op_count;
        execute_blocks(r, is_good ? cut_before(r, block, end) : block);
        if (is_good)
            break;
        since_branch = r->next_branch == before ? since_branch : 0;
    }
    return m->timing.retired < m->deadline ? RUNAHEAD_NO_ROOM : RUNAHEAD_FULL;
}

static const char *mnemonic_of(const struct runahead *r, const struct runahead_burst *burst)
{
    ZydisDecodedInstruction info = {.mnemonic = r->running ? r->running->mnemonic : 0};
    if (!r->running && r->op && burst->end != RUNAHEAD_FULL) {
        size_t offset = r->machine.rip - r->block->address;
        ZydisDecoderDecodeInstruction(&r->cache.decoder.zydis, NULL, block_bytes(r->block) + offset,
                                      r->block->size - offset, &info);
    }
    return ZydisMnemonicGetString(info.mnemonic);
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
    r->next_branch = burst->branches;
    r->running = NULL;
    r->op = NULL;
    flags_shorten(m);
    if (registers->cs == USER_CODE_SEGMENT && !(m->flags & TRAP_AND_ALIGNMENT_FLAGS))
        if (setjmp(m->stop) == 0) /* NOLINT(bugprone-*) */
            m->end = interpret(r, burst->capacity);
    if (m->has_vectors)
        m->mxcsr = xstate_get_mxcsr(m);
    _mm_setcsr(our_mxcsr);
    if (r->running)
        m->rip = r->running->address;
    else if (r->op)
        m->rip = r->block->address + block_offsets(r->block)[r->op - r->block->ops];
    if (!r->running)
        flags_widen(m);
    burst->count = (size_t)(r->next_branch - burst->branches);
    burst->budget = m->deadline - MAX(m->timing.retired, m->timing.now);
    burst->end = burst->budget > 0 ? m->end : RUNAHEAD_FULL;
    burst->instruction = mnemonic_of(r, burst);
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
