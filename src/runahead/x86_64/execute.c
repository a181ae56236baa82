/* SPDX-License-Identifier: MIT
 * Runs blocks of ops, and times them. All ops are inlined in one function, and each jumps straight
 * to the next. */
#include "runahead/x86_64/interpreter.h"
#include "runahead/x86_64/xstate.h"

enum {
    /* In a `struct short_flags`'s `codes`. */
    CODE_OF = 1,
    CODE_CF = CF << 8,
    CODE_ZF = ZF << 8,
    CODE_SF = SF << 8,

    MULTIPLY_LATENCY = 4 * TIMING_CYCLE,
};

/* What stays in the processor's registers. The times are copies of those in the timing model. */
struct runner {
    struct runahead *r;
    struct machine *m;
    const struct op *op;
    uint32_t now, retired;
};

/* Flags */

/* PF is the parity of the result's low byte, and AF the carry into its bit 4. */
void flags_shorten(struct machine *m)
{
    m->short_flags = (struct short_flags){
        .codes = (uint16_t)((m->flags & (SF | ZF | CF)) << 8 | (m->flags & OF) / OF),
        .result = !(m->flags & PF),
        .operands = (uint8_t)(m->flags & AF)};
}

void flags_widen(struct machine *m)
{
    const struct short_flags *f = &m->short_flags;
    m->flags = (m->flags & ~(uint64_t)STATUS_FLAGS) | (f->codes >> 8 & (SF | ZF | CF)) |
               flag_if(OF, f->codes & CODE_OF) | flag_if(PF, !__builtin_parity(f->result)) |
               ((f->result ^ f->operands) & AF);
}

/* Our processor computes the flags. The operands have been shifted to the top of their words, which
 * gives the same SF, ZF, CF and OF for every size. */
#define CODES_OF(instruction, left, right)                                                         \
    ({                                                                                             \
        uint64_t scratch = (left);                                                                 \
        uint16_t codes_made;                                                                       \
        __asm__(instruction " %2, %1; lahf; seto %%al"                                             \
                : "=a"(codes_made), "+r"(scratch)                                                  \
                : "r"((uint64_t)(right))                                                           \
                : "cc");                                                                           \
        codes_made;                                                                                \
    })

static ALWAYS_INLINE uint16_t codes_of_result(const struct op *op, uint64_t result)
{
    uint16_t codes;
    __asm__("test %1, %1; lahf; seto %%al" : "=a"(codes) : "r"(result << op->shift) : "cc");
    return codes;
}

/* Stops */

static _Noreturn COLD void stop_at(struct runahead *r, const struct op *op, enum runahead_end end)
{
    r->op = op;
    machine_stop(&r->machine, end);
}

static ALWAYS_INLINE bool holds(struct runner *s)
{
    uint32_t condition = (uint32_t)s->op->immediate;
    if (unlikely(s->m->undefined & condition >> 16))
        stop_at(s->r, s->op, RUNAHEAD_UNDEFINED);
    /* The product gathers the four flags in bits 12 to 15. */
    unsigned codes = s->m->short_flags.codes & (CODE_SF | CODE_ZF | CODE_CF | CODE_OF);
    return condition >> (codes * 0x1021 >> 12 & 15) & 1;
}

/* Memory */

static ALWAYS_INLINE struct shortcut *shortcut_of(struct runahead *r, uint64_t address, bool writes)
{
    return &r->shortcuts[writes][address / OVERLAY_PIECE % COUNT_OF(*r->shortcuts)];
}

/* Makes a shortcut. Returns NULL if the bytes lie in two pieces, and ends the burst if `op` may not
 * access the first. */
static __attribute__((noinline)) uint8_t *find_slowly(struct runahead *r, const struct op *op,
                                                      uint64_t address, unsigned last, bool writes)
{
    struct overlay *memory = r->machine.memory;
    const struct overlay_piece *piece = overlay_piece(memory, address);
    unsigned needed = writes ? OVERLAY_READ | OVERLAY_WRITE : OVERLAY_READ;
    r->op = op;
    if (!piece || (piece->access & needed) != needed)
        machine_refuse_memory(&r->machine);
    uint8_t *bytes = memory->bytes[piece->number];
    for (int i = 0; i <= (piece->access & OVERLAY_WRITE ? 1 : 0); i++)
        *shortcut_of(r, address, i) =
            (struct shortcut){.piece = address / OVERLAY_PIECE, .bytes = bytes};
    size_t offset = address % OVERLAY_PIECE;
    return offset + last < OVERLAY_PIECE ? bytes + offset : NULL;
}

void shortcuts_forbid_writes(struct runahead *r, uint64_t address)
{
    shortcut_of(r, address, true)->piece = NO_PIECE;
}

/* The bytes from `address` to `address + last`, as find_slowly() gives them. */
static ALWAYS_INLINE uint8_t *find(struct runner *s, uint64_t address, unsigned last, bool writes)
{
    const struct shortcut *shortcut = shortcut_of(s->r, address, writes);
    if (unlikely(shortcut->piece != (address + last) / OVERLAY_PIECE))
        return find_slowly(s->r, s->op, address, last, writes);
    if (!shortcut->bytes) /* Spares the callers their test. */
        __builtin_unreachable();
    return shortcut->bytes + address % OVERLAY_PIECE;
}

static COLD uint64_t load_across(struct machine *m, uint64_t address, unsigned size,
                                 bool will_write)
{
    uint64_t value = load_slowly(m, address, size);
    if (will_write)
        store_slowly(m, address, size, value);
    return value;
}

/* Gives whatever follows the operand too. */
static ALWAYS_INLINE uint64_t read_word(struct runner *s, uint64_t address, unsigned last,
                                        bool will_write)
{
    const uint8_t *bytes = find(s, address, last, will_write);
    if (unlikely(!bytes))
        return load_across(s->m, address, last + 1, will_write);
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static ALWAYS_INLINE void write_word(struct runner *s, uint64_t address, unsigned last,
                                     uint64_t mask, uint64_t value)
{
    uint8_t *bytes = find(s, address, last, true);
    if (unlikely(!bytes)) {
        store_slowly(s->m, address, last + 1, value);
        return;
    }
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    word ^= (word ^ value) & mask;
    memcpy(bytes, &word, sizeof word);
}

/* Operands, and when they are ready */

static ALWAYS_INLINE uint64_t mask_of(const struct op *op)
{
    return UINT64_MAX >> op->shift;
}

static ALWAYS_INLINE uint64_t left_of(const struct runner *s)
{
    return s->m->registers[s->op->base];
}

static ALWAYS_INLINE uint64_t right_of(const struct runner *s)
{
    return s->m->registers[s->op->source] + (uint64_t)s->op->immediate;
}

static ALWAYS_INLINE uint64_t address_in(const struct runner *s)
{
    return left_of(s) + (s->m->registers[s->op->index] << s->op->scale) +
           (uint64_t)s->op->displacement;
}

static ALWAYS_INLINE uint32_t ready(const struct runner *s, unsigned first, unsigned second)
{
    const uint32_t *times = s->m->timing.ready;
    return timing_later(timing_later(times[first], times[second]), s->now);
}

static ALWAYS_INLINE uint32_t address_ready(const struct runner *s)
{
    return ready(s, s->op->base, s->op->index);
}

static ALWAYS_INLINE uint32_t operands_ready(const struct runner *s)
{
    return ready(s, s->op->base, s->op->source);
}

static ALWAYS_INLINE void finish_at(struct runner *s, uint32_t done)
{
    s->m->timing.ready[s->op->target] = done;
    s->retired = timing_later(s->retired, done);
}

static ALWAYS_INLINE void give(struct runner *s, uint64_t result, uint32_t done)
{
    s->m->registers[s->op->target] = result & mask_of(s->op);
    finish_at(s, done);
}

static ALWAYS_INLINE void give_with_codes(struct runner *s, uint64_t result, unsigned codes,
                                          uint64_t undefined, unsigned latency)
{
    struct machine *m = s->m;
    uint32_t done = operands_ready(s) + latency;
    give(s, result, done);
    m->short_flags.codes = (uint16_t)codes;
    m->undefined = undefined;
    m->timing.ready[TIMED_FLAGS] = done;
}

static ALWAYS_INLINE void give_with_flags(struct runner *s, uint64_t result, unsigned codes,
                                          uint64_t undefined)
{
    give_with_codes(s, result, codes, undefined, TIMING_CYCLE);
    s->m->short_flags.result = (uint8_t)result;
}

static ALWAYS_INLINE void time_store(struct runner *s, uint64_t address, uint32_t start)
{
    struct timing *t = &s->m->timing;
    uint32_t done = timing_later(start, t->ready[s->op->source]);
    s->retired = timing_later(s->retired, done);
    timing_store(t, address, start, done);
}

/* Moves */

static ALWAYS_INLINE void op_address(struct runner *s)
{
    give(s, address_in(s), address_ready(s) + s->op->variant);
}

static ALWAYS_INLINE void op_constant(struct runner *s)
{
    give(s, (uint64_t)s->op->immediate << 32 | (uint32_t)s->op->displacement, s->now);
}

static ALWAYS_INLINE void op_merge(struct runner *s)
{
    uint64_t *target = &s->m->registers[s->op->target];
    *target ^= (*target ^ right_of(s)) & mask_of(s->op);
    finish_at(s, operands_ready(s));
}

static ALWAYS_INLINE void op_extend(struct runner *s)
{
    unsigned shift = s->op->variant;
    give(s, (uint64_t)((int64_t)(left_of(s) << shift) >> shift), operands_ready(s));
}

static ALWAYS_INLINE void op_swap_bytes(struct runner *s)
{
    give(s, __builtin_bswap64(left_of(s) << s->op->shift), operands_ready(s) + TIMING_CYCLE);
}

static ALWAYS_INLINE void load_operand(struct runner *s, bool will_write)
{
    uint64_t address = address_in(s);
    s->m->registers[s->op->target] =
        read_word(s, address, s->op->variant, will_write) & mask_of(s->op);
    finish_at(s, timing_load(&s->m->timing, address, address_ready(s)));
}

static ALWAYS_INLINE void op_load(struct runner *s)
{
    load_operand(s, false);
}

static ALWAYS_INLINE void op_load_to_change(struct runner *s)
{
    load_operand(s, true);
}

static ALWAYS_INLINE void op_store(struct runner *s)
{
    uint64_t address = address_in(s);
    write_word(s, address, s->op->variant, mask_of(s->op), right_of(s));
    time_store(s, address, address_ready(s));
}

/* The top of the stack is taken to be in the cache. */
static ALWAYS_INLINE void push_word(struct runner *s, uint64_t value, uint32_t time)
{
    uint64_t address = s->m->registers[RSP] - 8;
    write_word(s, address, 7, UINT64_MAX, value);
    s->m->registers[RSP] = address;
    *timing_stored(&s->m->timing, address) = time;
}

static ALWAYS_INLINE void op_push(struct runner *s)
{
    push_word(s, right_of(s), s->m->timing.ready[s->op->source]);
}

static ALWAYS_INLINE void op_pop(struct runner *s)
{
    uint64_t address = s->m->registers[RSP], value = read_word(s, address, 7, false);
    s->m->registers[RSP] = address + 8;
    s->m->registers[s->op->target] = value;
    finish_at(s, timing_later(*timing_stored(&s->m->timing, address), s->now) + TIMING_LOAD);
}

/* Arithmetic */

static ALWAYS_INLINE void op_add(struct runner *s)
{
    uint64_t a = left_of(s), b = right_of(s);
    give_with_flags(s, a + b, CODES_OF("add", a << s->op->shift, b << s->op->shift), 0);
    s->m->short_flags.operands = (uint8_t)(a ^ b);
}

static ALWAYS_INLINE void op_subtract(struct runner *s)
{
    uint64_t a = left_of(s), b = right_of(s);
    give_with_flags(s, a - b, CODES_OF("cmp", a << s->op->shift, b << s->op->shift), 0);
    s->m->short_flags.operands = (uint8_t)(a ^ b);
}

static ALWAYS_INLINE void op_step(struct runner *s)
{
    uint64_t a = left_of(s), b = (uint64_t)s->op->immediate;
    unsigned codes = CODES_OF("add", a << s->op->shift, b << s->op->shift);
    give_with_flags(s, a + b, codes ^ ((codes ^ s->m->short_flags.codes) & CODE_CF),
                    s->m->undefined & CF);
    s->m->short_flags.operands = (uint8_t)a;
}

static ALWAYS_INLINE void give_logical(struct runner *s, uint64_t result)
{
    give_with_flags(s, result, codes_of_result(s->op, result), AF);
}

static ALWAYS_INLINE void op_and(struct runner *s)
{
    give_logical(s, left_of(s) & right_of(s));
}

static ALWAYS_INLINE void op_or(struct runner *s)
{
    give_logical(s, left_of(s) | right_of(s));
}

static ALWAYS_INLINE void op_xor(struct runner *s)
{
    give_logical(s, left_of(s) ^ right_of(s));
}

static ALWAYS_INLINE void op_complement(struct runner *s)
{
    give(s, ~left_of(s), operands_ready(s) + TIMING_CYCLE);
}

static ALWAYS_INLINE void op_multiply(struct runner *s)
{
    unsigned shift = s->op->shift;
    int64_t product;
    bool overflows = __builtin_mul_overflow((int64_t)(left_of(s) << shift),
                                            (int64_t)(right_of(s) << shift) >> shift, &product);
    give_with_codes(s, (uint64_t)product >> shift, overflows ? CODE_CF | CODE_OF : 0,
                    STATUS_FLAGS & ~(CF | OF), MULTIPLY_LATENCY);
}

static ALWAYS_INLINE void shift_operand(struct runner *s, enum op_kind kind)
{
    unsigned shift = s->op->shift, count = (unsigned)right_of(s) & s->op->variant;
    uint64_t top = left_of(s) << shift;
    if (unlikely(count == 0)) {
        give(s, left_of(s), operands_ready(s) + TIMING_CYCLE);
        return;
    }
    uint64_t result, carry, overflow = 0;
    if (kind == OP_SHIFT_LEFT) {
        uint64_t nearly = top << (count - 1);
        result = nearly << 1 >> shift;
        carry = nearly >> 63;
        overflow = (nearly ^ nearly << 1) >> 63;
    } else if (kind == OP_SHIFT_RIGHT) {
        uint64_t nearly = top >> shift >> (count - 1);
        result = nearly >> 1;
        carry = nearly & 1;
        overflow = top >> 63;
    } else {
        int64_t nearly = (int64_t)top >> shift >> (count - 1);
        result = (uint64_t)(nearly >> 1);
        carry = nearly & 1;
    }
    give_with_flags(s, result, codes_of_result(s->op, result) | (unsigned)(carry << 8 | overflow),
                    AF | flag_if(OF, count > 1) | flag_if(CF, count + shift >= 64));
}

static ALWAYS_INLINE void op_shift_left(struct runner *s)
{
    shift_operand(s, OP_SHIFT_LEFT);
}

static ALWAYS_INLINE void op_shift_right(struct runner *s)
{
    shift_operand(s, OP_SHIFT_RIGHT);
}

static ALWAYS_INLINE void op_shift_signed(struct runner *s)
{
    shift_operand(s, OP_SHIFT_SIGNED);
}

static ALWAYS_INLINE unsigned codes_with_carry(const struct runner *s, uint64_t low_bit)
{
    return (s->m->short_flags.codes & ~(unsigned)CODE_CF) | (unsigned)(low_bit & 1) << 8;
}

static ALWAYS_INLINE void op_rotate(struct runner *s)
{
    unsigned count = (unsigned)s->op->immediate;
    uint64_t value = left_of(s), result = value << count | value << s->op->shift >> (64 - count);
    give_with_codes(s, result, codes_with_carry(s, result >> s->op->variant),
                    (s->m->undefined & ~(uint64_t)CF) | OF, TIMING_CYCLE);
}

static ALWAYS_INLINE void op_test_bit(struct runner *s)
{
    uint64_t bit = left_of(s) >> (right_of(s) & (63u - s->op->shift));
    give_with_codes(s, 0, codes_with_carry(s, bit),
                    (s->m->undefined & ZF) | (STATUS_FLAGS & ~(CF | ZF)), TIMING_CYCLE);
}

static ALWAYS_INLINE void op_count_zeros(struct runner *s)
{
    uint64_t value = right_of(s) & mask_of(s->op);
    unsigned count = value ? (unsigned)__builtin_ctzll(value) : 64u - s->op->shift;
    give_with_codes(s, count, (value ? 0 : CODE_CF) | (count ? 0 : CODE_ZF),
                    STATUS_FLAGS & ~(CF | ZF), TIMING_CYCLE);
}

/* Processors differ in what they leave in the target if no bit is set, so ours is asked. */
static ALWAYS_INLINE void op_find_top_bit(struct runner *s)
{
    uint64_t value = right_of(s) & mask_of(s->op), result = left_of(s);
    if (s->op->shift) /* NOLINT(bugprone-branch-clone): the sizes differ. */
        __asm__("bsr %k1, %k0" : "+r"(result) : "r"(value) : "cc");
    else
        __asm__("bsr %1, %0" : "+r"(result) : "r"(value) : "cc");
    give_with_codes(s, result, value ? 0 : CODE_ZF, STATUS_FLAGS & ~ZF, TIMING_CYCLE);
    s->m->registers[s->op->target] = result;
}

static ALWAYS_INLINE void op_move_if(struct runner *s)
{
    uint64_t old = left_of(s), all_if_holds = -(uint64_t)holds(s);
    give(s, old ^ ((old ^ s->m->registers[s->op->source]) & all_if_holds),
         timing_later(operands_ready(s), s->m->timing.ready[TIMED_FLAGS]) + TIMING_CYCLE);
}

static ALWAYS_INLINE void op_set_if(struct runner *s)
{
    give(s, holds(s), ready(s, TIMED_FLAGS, TIMED_FLAGS) + TIMING_CYCLE);
}

/* Vectors */

typedef uint64_t vector __attribute__((vector_size(16), aligned(1), may_alias));

static ALWAYS_INLINE void need_vectors(struct runner *s)
{
    if (unlikely(!s->m->has_vectors)) {
        s->r->op = s->op;
        xstate_load(s->m);
    }
}

static ALWAYS_INLINE vector *vector_at(const struct runner *s, unsigned number)
{
    return (vector *)s->m->vectors[number - FIRST_VECTOR];
}

static ALWAYS_INLINE vector vector_mask(const struct op *op)
{
    return (vector){mask_of(op), -(uint64_t)(op->variant >= 8)};
}

static ALWAYS_INLINE uint64_t vector_address(struct runner *s)
{
    need_vectors(s);
    uint64_t address = address_in(s);
    if (unlikely(address & (uint64_t)s->op->immediate))
        stop_at(s->r, s->op, RUNAHEAD_FAULT);
    return address;
}

static ALWAYS_INLINE void op_load_vector(struct runner *s)
{
    uint64_t address = vector_address(s);
    const uint8_t *bytes = find(s, address, s->op->variant, false);
    if (unlikely(!bytes)) {
        machine_read(s->m, address, s->m->native_operand, s->op->variant + 1u);
        bytes = s->m->native_operand;
    }
    *vector_at(s, s->op->target) = *(const vector *)bytes & vector_mask(s->op);
    finish_at(s, timing_load(&s->m->timing, address, address_ready(s)));
}

static ALWAYS_INLINE void op_store_vector(struct runner *s)
{
    uint64_t address = vector_address(s);
    const vector *value = vector_at(s, s->op->source);
    vector *place = (vector *)find(s, address, s->op->variant, true);
    if (likely(place))
        *place ^= (*place ^ *value) & vector_mask(s->op);
    else
        machine_write(s->m, address, value, s->op->variant + 1u);
    time_store(s, address, address_ready(s));
}

static ALWAYS_INLINE void op_xor_vector(struct runner *s)
{
    need_vectors(s);
    vector result = {0};
    if (s->op->source != NO_REGISTER)
        result = *vector_at(s, s->op->source);
    if (s->op->base != NO_REGISTER)
        result ^= *vector_at(s, s->op->base);
    *vector_at(s, s->op->target) = result;
    finish_at(s, operands_ready(s));
}

/* Any other instruction */

static __attribute__((noinline)) void run_general(struct runahead *r, const struct op *op)
{
    struct machine *m = &r->machine;
    const struct instruction *in = &r->cache.items[op->immediate];
    flags_widen(m);
    r->running = in;
    m->rip = in->address + in->length;
    m->jumped = false;
    m->loaded = m->stored = 0;
    in->run(m, in);
    r->running = NULL;
    flags_shorten(m);
    uint32_t done = timing_execute(&m->timing, &in->use, m->loaded, m->stored);
    if (in->flow == FLOW_CONDITIONAL)
        m->timing.now =
            timing_predict_branch(&m->timing, m->timing.now, in->address, m->jumped, done);
}

static ALWAYS_INLINE void op_general(struct runner *s)
{
    struct timing *t = &s->m->timing;
    t->now = s->now;
    t->retired = s->retired;
    run_general(s->r, s->op);
    s->now = t->now;
    s->retired = t->retired;
}

/* The last ops. Each returns whether it branches, and if so sets `*to`. */

static ALWAYS_INLINE uint64_t end_of(const struct block *block)
{
    return block->address + block->size;
}

/* The branch itself faults if its target is not canonical. */
static ALWAYS_INLINE uint64_t canonical(struct runner *s, uint64_t target)
{
    if (unlikely(target >> 47))
        stop_at(s->r, s->op, RUNAHEAD_MEMORY);
    return target;
}

static ALWAYS_INLINE bool op_jump_if(struct runner *s, uint64_t *to)
{
    const struct block *block = s->r->block;
    bool taken = holds(s);
    uint32_t done = ready(s, TIMED_FLAGS, TIMED_FLAGS) + TIMING_CYCLE;
    s->retired = timing_later(s->retired, done);
    /* Each outcome has its own copy of the prediction, which then need not wait for the flags. */
    if (!taken) {
        s->now = timing_predict_branch(&s->m->timing, s->now, end_of(block), false, done);
        return false;
    }
    s->now = timing_predict_branch(&s->m->timing, s->now, end_of(block), true, done);
    *to = block->address + (uint64_t)s->op->displacement;
    return true;
}

static ALWAYS_INLINE bool op_jump(struct runner *s, uint64_t *to)
{
    *to = canonical(s, left_of(s) + (uint64_t)s->op->displacement);
    return true;
}

static ALWAYS_INLINE bool op_call(struct runner *s, uint64_t *to)
{
    op_jump(s, to);
    push_word(s, end_of(s->r->block), 0);
    return true;
}

static ALWAYS_INLINE bool op_return(struct runner *s, uint64_t *to)
{
    *to = canonical(s, read_word(s, s->m->registers[RSP], 7, false));
    s->m->registers[RSP] += 8;
    return true;
}

static ALWAYS_INLINE bool op_follow(struct runner *s, uint64_t *to)
{
    *to = s->m->rip;
    return s->m->jumped;
}

static ALWAYS_INLINE bool op_fall(struct runner *s, uint64_t *to)
{
    *to = end_of(s->r->block);
    return false;
}

/* From block to block */

static ALWAYS_INLINE void enter(struct runner *s, struct block *block)
{
    s->r->block = block;
    s->m->registers[BLOCK_START] = block->address;
    s->op = block->ops;
    s->now = timing_admit(&s->m->timing, s->now, s->retired, block->instruction_count);
    s->retired = timing_later(s->retired, s->now); /* Some ops, such as JUMP, give no result. */
}

/* False if the run is over. `is_direct` says that the block can branch to only one place. */
static ALWAYS_INLINE bool go_on(struct runner *s, bool branches, uint64_t to, bool is_direct)
{
    struct runahead *r = s->r;
    struct block *block = r->block;
    if (branches) {
        *r->next_branch++ =
            (struct runahead_branch){.from = block->address + block->last_offset, .to = to};
        s->now += TIMING_TAKEN_BRANCH;
    } else {
        to = end_of(block);
    }
    s->m->timing.now = s->now;
    s->m->timing.retired = s->retired;
    if (unlikely(s->retired >= s->m->deadline || r->next_branch >= r->last_branch)) {
        s->m->rip = to;
        r->op = NULL;
        return false;
    }
    enter(s,
          block_cache_get(r, to, is_direct ? &block->successors[branches] : block_bucket(r, to)));
    return true;
}

#define LABEL(name, function) [OP_##name] = &&run_##name,

/* The empty statement keeps the compiler from merging the jumps, which are predicted apart. */
#define DISPATCH()                                                                                 \
    __asm__ volatile("" : : "i"(__COUNTER__));                                                     \
    goto *labels[s.op->kind]

#define INNER(name, function)                                                                      \
    run_##name : op_##function(&s);                                                                \
    s.op++;                                                                                        \
    DISPATCH();

#define PAIR_LABEL(first, function, second) LABEL(first##_##second, function)

#define PAIR(first, function, second)                                                              \
    run_##first##_##second : op_##function(&s);                                                    \
    s.op++;                                                                                        \
    goto run_##second;

/* Each outcome has its own jump, so that our predictor learns from the thread's branches. */
#define LAST(name, function)                                                                       \
    run_##name : if (op_##function(&s, &to))                                                       \
    {                                                                                              \
        if (!go_on(&s, true, to, OP_##name == OP_JUMP_IF || s.op->base == BLOCK_START))            \
            return;                                                                                \
        DISPATCH();                                                                                \
    }                                                                                              \
    if (!go_on(&s, false, 0, true))                                                                \
        return;                                                                                    \
    DISPATCH();

/* NOLINTNEXTLINE(readability-function-*) */
void execute_blocks(struct runahead *r, struct block *first)
{
    static const void *const labels[] = {EACH_INNER_OP(LABEL) EACH_LAST_OP(LABEL)
                                             EACH_PAIR(PAIR_LABEL)};
    struct machine *m = &r->machine;
    struct runner s = {.r = r, .m = m, .now = m->timing.now, .retired = m->timing.retired};
    uint64_t to;
    enter(&s, first);
    goto *labels[s.op->kind];
    EACH_INNER_OP(INNER)
    EACH_LAST_OP(LAST)
    EACH_PAIR(PAIR)
}
