/* SPDX-License-Identifier: MIT
 * Random runs of the instructions that become ops, against the general handlers, which
 * test_forms.c holds to the processor. Unlike single instructions, runs have pairs of ops, flags
 * that pass from op to op, and stops in the middle of a block. */
#include "support/support.h"

#ifdef __x86_64__

#include <stdio.h>

#include "runahead/x86_64/interpreter.h"

enum {
    CODE = 0x400000,
    CODE_SIZE = 2 * OVERLAY_PIECE,
    RUNS = 6000,
    MOST_INSTRUCTIONS = 90,
    PARTS = 4,
    ROOM = 2 * MOST_INSTRUCTIONS, /* For the branches of each part. */
    POOL = 4096,
    INT3 = 0xcc,
};

static uint64_t seed = 1;
static uint8_t code[CODE_SIZE], data[OVERLAY_PIECE];

static unsigned below(unsigned bound)
{
    return (unsigned)random_below(&seed, bound);
}

/* Nearly every address holds data. */
static unsigned read_piece(void *context, uint64_t address, uint8_t *out)
{
    (void)context;
    bool is_code = address - CODE < CODE_SIZE;
    memcpy(out, is_code ? code + (address - CODE) : data, OVERLAY_PIECE);
    if (is_code)
        return OVERLAY_READ | OVERLAY_EXECUTE;
    unsigned kind = hash_pair(address, 0) % 64;
    return kind == 0 ? 0 : OVERLAY_READ | (kind == 1 ? 0 : OVERLAY_WRITE);
}

static bool read_registers(void *context, int note_type, void *out, size_t size)
{
    (void)context, (void)note_type;
    memcpy(out, data, size);
    memcpy(out, &(struct user_fpregs_struct){.cwd = 0x37f, .mxcsr = 0x1f80},
           offsetof(struct user_fpregs_struct, st_space));
    return true;
}

/* Instructions, by the kind of their first op. */
static struct sample {
    uint8_t bytes[TRANSLATE_READS], length;
} pool[OP_FALL][POOL];
static unsigned pooled[OP_FALL];

/* Without ops these run on the processor, which cannot lend them its stack pointer. */
static bool has_stub_with_rsp(const struct translation *t)
{
    for (const struct op *op = t->ops; op < t->ops + t->op_count; op++)
        if ((op->kind == OP_SWAP_BYTES || op->kind == OP_COUNT_ZEROS ||
             op->kind == OP_FIND_TOP_BIT) &&
            (op->target == RSP || op->source == RSP))
            return true;
    return false;
}

static void fill_pool(void)
{
    for (unsigned i = 0; i < 1000000; i++) {
        struct sample s;
        for (size_t at = 0; at < sizeof s.bytes; at += sizeof seed)
            memcpy(s.bytes + at, &(uint64_t){random_next(&seed)}, sizeof seed);
        uint8_t *at = s.bytes;
        if (!below(4))
            *at++ = (uint8_t)"\x66\x66\xf2\xf3\x64"[below(5)];
        if (below(2))
            *at++ = (uint8_t)(0x40 | below(16));
        if (!below(3))
            *at = 0x0f;
        struct translation t;
        if (!translate(s.bytes, 0, &t))
            continue;
        s.length = t.length;
        if (has_stub_with_rsp(&t))
            continue;
        unsigned kind = t.op_count ? t.ops[0].kind : OP_GENERAL;
        if (t.flow != FLOW_NEXT && t.op_count == 1 && t.ops[0].base == BLOCK_START) {
            size_t size = s.length >= 5 && s.bytes[s.length - 2] >> 4 != 7 ? 4 : 1;
            memset(s.bytes + s.length - size, 0, size); /* It leads to the next instruction. */
            if (!translate(s.bytes, 0, &t) || t.ops[0].displacement != s.length)
                continue;
        } else if (t.flow != FLOW_NEXT && below(8)) {
            continue;
        }
        if (pooled[kind] < POOL)
            pool[kind][pooled[kind]++] = s;
    }
}

/* Mostly the kinds that come in pairs. */
static size_t write_run(size_t at)
{
    static const uint8_t usual[] = {OP_LOAD, OP_LOAD,    OP_ADDRESS, OP_ADDRESS, OP_SUBTRACT,
                                    OP_AND,  OP_JUMP_IF, OP_STORE,   OP_PUSH,    OP_POP};
    memset(code, INT3, sizeof code);
    for (unsigned left = 1 + below(MOST_INSTRUCTIONS); left > 0; left--) {
        unsigned kind = below(3) ? usual[below(COUNT_OF(usual))] : below(OP_FALL);
        if (!pooled[kind])
            continue;
        const struct sample *s = &pool[kind][below(pooled[kind])];
        memcpy(code + at, s->bytes, s->length);
        at += s->length;
    }
    return at;
}

struct side {
    struct runahead *runahead;
    struct overlay memory;
    struct user_regs_struct registers;
    struct runahead_branch branches[PARTS * ROOM];
    size_t count;
    enum runahead_end end;
};

/* A small budget makes the burst end in mid-block, and go on from there. */
static void run(struct side *side, struct user_regs_struct start, int64_t budget)
{
    side->registers = start;
    side->count = 0;
    struct runahead_thread thread = {&side->registers, &side->memory, read_registers, NULL};
    overlay_reset(&side->memory, (struct overlay_source){read_piece, NULL});
    runahead_start(side->runahead, &thread);
    for (int parts = 0; parts < PARTS; parts++) {
        struct runahead_burst burst = {.budget = parts + 1 < PARTS ? budget : INT64_MAX / 4,
                                       .branches = side->branches + side->count,
                                       .capacity = ROOM};
        runahead_run(side->runahead, &burst);
        side->count += burst.count;
        side->end = burst.end;
    }
}

static void compare(struct side *ops, struct side *general)
{
    const struct machine *a = &ops->runahead->machine, *b = &general->runahead->machine;
    if (a->rip != b->rip) {
        uint32_t word;
        memcpy(&word, code + (MIN(a->rip, b->rip) - CODE) % (CODE_SIZE - 4), sizeof word);
        FAIL("only one side stops at %08x (%d, %d)", __builtin_bswap32(word), ops->end,
             general->end);
    }
    assert_int_equal(ops->end, general->end);
    assert_int_equal(ops->count, general->count);
    assert_memory_equal(ops->branches, general->branches, ops->count * sizeof *ops->branches);
    assert_memory_equal(a->registers, b->registers, BLOCK_START * sizeof *a->registers);
    assert_int_equal(a->undefined, b->undefined);
    assert_int_equal(a->flags & ~a->undefined, b->flags & ~b->undefined);
    if (a->has_vectors && b->has_vectors)
        CHECK(memcmp(a->vectors, b->vectors, sizeof a->vectors) == 0);
    for (size_t i = 0; i < general->memory.count; i++) {
        uint64_t address = general->memory.slots[general->memory.used_slots[i]].address;
        CHECK(memcmp(ops->memory.bytes[overlay_piece(&ops->memory, address)->number],
                     general->memory.bytes[i], OVERLAY_PIECE) == 0);
    }
}

static void note_kinds(struct code_cache *cache, bool *kinds)
{
    for (uint32_t place = sizeof(struct block); place < cache->blocks_used;) {
        struct block *block = block_at(cache, place);
        for (size_t i = 0; i < block->op_count; i++)
            kinds[block->ops[i].kind] = true;
        place = (uint32_t)align_up((uint64_t)(block_bytes(block) + block->size - cache->blocks),
                                   BLOCK_ALIGNMENT);
    }
}

TEST(runs_of_ops_match_the_general_handlers)
{
    static struct side ops, general;
    whet_error err;
    CHECK_OK(ops.runahead = runahead_open(&test_warnings, &err));
    CHECK_OK(general.runahead = runahead_open(&test_warnings, &err));
    general.runahead->cache.decoder.translates = false;
    fill_pool();
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)(below(2) ? below(256) : 0);
    size_t whole = 0;
    for (unsigned i = 0; i < RUNS; i++) {
        struct user_regs_struct start = {.rip = CODE + OVERLAY_PIECE - below(200),
                                         .cs = 0x33,
                                         .eflags = below(1 << 12) & STATUS_FLAGS,
                                         .fs_base = 64 * (uint64_t)below(1000),
                                         .rsp = 0x7000000 - below(64)};
        for (size_t at = 0; at < offsetof(struct user_regs_struct, orig_rax); at += 8)
            memcpy((uint8_t *)&start + at, data + below(sizeof data - 8), 1 + below(8));
        size_t end = write_run(start.rip - CODE);
        run(&ops, start, 1 + below(400));
        run(&general, start, INT64_MAX / 4);
        /* The cache fills up a few times, and a run that loops may end anywhere. */
        if (general.end != RUNAHEAD_LIMIT && general.count <= MOST_INSTRUCTIONS)
            compare(&ops, &general);
        whole += ops.registers.rip == CODE + end;
    }
    printf("%zu of %d runs reached their ends\n", whole, RUNS);
    CHECK(whole > RUNS / 4);
    bool kinds[OP_KIND_COUNT] = {[OP_FOLLOW] = true, [OP_COUNT_ZEROS] = !pooled[OP_COUNT_ZEROS]};
    note_kinds(&ops.runahead->cache, kinds);
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (!kinds[kind])
            FAIL("no block has an op of kind %zu", kind);
    runahead_close(ops.runahead);
    runahead_close(general.runahead);
}

#else

TEST(there_is_no_interpreter_here)
{
    skip();
}

#endif
