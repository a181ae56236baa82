/* SPDX-License-Identifier: MIT
 * Loads and stores of one register or of a pair. The register is `d`, its partner `a`, the base
 * `n`, and the offset `m` or `value`. A store has its sources in `d` and `a` too. */
#include "runahead/aarch64/machine.h"

enum {
    VECTOR_SIZE = 16,
};

/* Sizes are constant here, so that each copy becomes one instruction. */
static uint64_t read_number(struct machine *m, uint64_t address, unsigned scale)
{
    uint64_t value = 0;
    if (scale == 3)
        machine_read(m, address, &value, 8);
    else if (scale == 2)
        machine_read(m, address, &value, 4);
    else if (scale == 1)
        machine_read(m, address, &value, 2);
    else
        machine_read(m, address, &value, 1);
    return value;
}

static void write_number(struct machine *m, uint64_t address, uint64_t value, unsigned scale)
{
    if (scale == 3)
        machine_write(m, address, &value, 8);
    else if (scale == 2)
        machine_write(m, address, &value, 4);
    else if (scale == 1)
        machine_write(m, address, &value, 2);
    else
        machine_write(m, address, &value, 1);
}

static void put_vector(struct machine *m, unsigned number, const uint8_t *bytes, size_t size)
{
    uint8_t *vector = machine_write_vector(m, number);
    memset(vector, 0, VECTOR_SIZE);
    memcpy(vector, bytes, size);
}

/* The logarithm of the size of one register's access. */
static unsigned scale_of(const struct instruction *in)
{
    return bit(in, 26) && bit(in, 23) ? 4 : field(in, 30, 2);
}

static ALWAYS_INLINE void transfer(struct machine *m, const struct instruction *in,
                                   uint64_t address)
{
    unsigned scale = scale_of(in), operation = field(in, 22, 2);
    if (bit(in, 26)) {
        uint8_t bytes[VECTOR_SIZE];
        machine_need_vectors(m);
        if (bit(in, 22)) {
            machine_read(m, address, bytes, (size_t)1 << scale);
            put_vector(m, in->d, bytes, (size_t)1 << scale);
        } else {
            machine_write(m, address, &m->vectors.vregs[in->d], (size_t)1 << scale);
        }
    } else if (operation == 0) {
        write_number(m, address, m->x[in->d], scale);
    } else {
        uint64_t value = read_number(m, address, scale);
        value = operation == 1 ? value : sign_extended(value, 8U << scale);
        m->x[in->d] = operation == 3 ? (uint32_t)value : value;
    }
}

static void run_at_offset(struct machine *m, const struct instruction *in)
{
    transfer(m, in, m->x[in->n] + in->value);
}

/* LDAPUR and STLUR. Whether a misaligned one faults depends on the processor. */
static void run_ordered(struct machine *m, const struct instruction *in)
{
    if ((m->x[in->n] + in->value) % (1U << scale_of(in)))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    run_at_offset(m, in);
}

static void run_moving_base(struct machine *m, const struct instruction *in)
{
    uint64_t base = m->x[in->n];
    transfer(m, in, bit(in, 11) ? base + in->value : base);
    m->x[in->n] = base + in->value;
}

static void run_at_index(struct machine *m, const struct instruction *in)
{
    transfer(m, in, m->x[in->n] + (extended(m->x[in->m], field(in, 13, 3)) << in->value));
}

static void run_literal(struct machine *m, const struct instruction *in)
{
    unsigned kind = field(in, 30, 2);
    if (bit(in, 26)) {
        uint8_t bytes[VECTOR_SIZE];
        machine_need_vectors(m);
        machine_read(m, m->pc + in->value, bytes, (size_t)4 << kind);
        put_vector(m, in->d, bytes, (size_t)4 << kind);
    } else {
        uint64_t value = read_number(m, m->pc + in->value, kind == 1 ? 3 : 2);
        m->x[in->d] = kind == 2 ? sign_extended(value, 32) : value;
    }
}

static void transfer_vectors(struct machine *m, const struct instruction *in, uint64_t address)
{
    uint8_t bytes[2 * VECTOR_SIZE];
    size_t size = (size_t)4 << field(in, 30, 2);
    machine_need_vectors(m);
    if (bit(in, 22)) {
        machine_read(m, address, bytes, 2 * size);
        put_vector(m, in->d, bytes, size);
        put_vector(m, in->a, bytes + size, size);
    } else {
        memcpy(bytes, &m->vectors.vregs[in->d], size);
        memcpy(bytes + size, &m->vectors.vregs[in->a], size);
        machine_write(m, address, bytes, 2 * size);
    }
}

static void transfer_numbers(struct machine *m, const struct instruction *in, uint64_t address)
{
    uint64_t pair[2] = {m->x[in->d], m->x[in->a]};
    if (!bit(in, 22) && bit(in, 31)) {
        machine_write(m, address, pair, sizeof pair);
    } else if (!bit(in, 22)) {
        write_number(m, address, (uint32_t)pair[0] | pair[1] << 32, 3);
    } else if (bit(in, 31)) {
        machine_read(m, address, pair, sizeof pair);
        m->x[in->d] = pair[0];
        m->x[in->a] = pair[1];
    } else {
        uint64_t both = read_number(m, address, 3);
        m->x[in->d] = extended(both, bit(in, 30) ? 6 : 2);
        m->x[in->a] = extended(both >> 32, bit(in, 30) ? 6 : 2);
    }
}

static void run_pair(struct machine *m, const struct instruction *in)
{
    unsigned indexing = field(in, 23, 2);
    uint64_t base = m->x[in->n], address = indexing == 1 ? base : base + in->value;
    if (bit(in, 26))
        transfer_vectors(m, in, address);
    else
        transfer_numbers(m, in, address);
    if (indexing % 2)
        m->x[in->n] = base + in->value;
}

static uint8_t data_register(const struct instruction *in, unsigned low_bit, bool is_load)
{
    return bit(in, 26) ? base_at(in, low_bit)
           : is_load   ? target_at(in, low_bit)
                       : source_at(in, low_bit);
}

static void note_data(struct instruction *in, size_t place, uint8_t number, bool is_load)
{
    if (is_load)
        in->use.writes[place] = bit(in, 26) ? timed_vector(number) : timed_target(number);
    else
        in->use.reads[place] = bit(in, 26) ? timed_vector(number) : timed_source(number);
}

/* The architecture leaves it open what such an instruction does. */
static bool moves_its_own_data(const struct instruction *in)
{
    return !bit(in, 26) && (in->d == in->n || in->a == in->n);
}

static void decode_pair(struct instruction *in)
{
    unsigned kind = field(in, 30, 2), indexing = field(in, 23, 2);
    bool is_load = bit(in, 22);
    in->d = data_register(in, 0, is_load);
    in->a = data_register(in, 10, is_load);
    in->value =
        (uint64_t)aarch64_signed_field(in->word, 15, 7) * (4U << (bit(in, 26) ? kind : kind / 2));
    note_data(in, 0, in->d, is_load);
    note_data(in, 1, in->a, is_load);
    if (kind != 3 && (bit(in, 26) || kind != 1 || (is_load && indexing)) &&
        !(is_load && in->d == in->a) && !(indexing % 2 && moves_its_own_data(in)))
        in->run = run_pair;
}

static instruction_runner *decode_addressing(struct instruction *in)
{
    unsigned mode = field(in, 10, 2);
    if (bit(in, 24) && bit(in, 29)) {
        in->value = (uint64_t)field(in, 10, 12) << scale_of(in);
        return run_at_offset;
    }
    if (bit(in, 21)) {
        in->m = source_at(in, 16);
        in->value = bit(in, 12) ? scale_of(in) : 0;
        in->use.address[1] = timed_source(in->m);
        return mode == 2 && bit(in, 14) ? run_at_index : run_stop;
    }
    in->value = (uint64_t)aarch64_signed_field(in->word, 12, 9);
    if (!bit(in, 29))
        return run_ordered;
    if (mode % 2)
        return moves_its_own_data(in) ? run_stop : run_moving_base;
    return mode == 2 && bit(in, 26) ? run_stop : run_at_offset;
}

static void decode_single(struct instruction *in)
{
    unsigned size = field(in, 30, 2), operation = field(in, 22, 2);
    bool is_load = bit(in, 26) ? bit(in, 22) : operation != 0;
    in->d = data_register(in, 0, is_load);
    note_data(in, 0, in->d, is_load);
    instruction_runner *run = decode_addressing(in);
    bool is_prefetch = !bit(in, 26) && size == 3 && operation == 2;
    bool is_unprivileged = !bit(in, 24) && !bit(in, 21) && field(in, 10, 2) == 2;
    if (is_prefetch && !is_unprivileged && (run == run_at_offset || run == run_at_index))
        in->run = run_nothing;
    else if (bit(in, 26) ? operation < 2 || size == 0 : size + operation < 5)
        in->run = run;
}

/* A moved base is taken to be ready at once, as the sum needs no memory. */
void decode_access(struct instruction *in)
{
    uint32_t word = in->word;
    in->n = base_at(in, 5);
    in->use.address[0] = in->n;
    in->use.latency = 0;
    if ((word & 0xbe000000) == 0x0c000000) {
        decode_structures(in);
    } else if ((word & 0x3f000000) == 0x08000000 || (word & 0x3f200c00) == 0x38200000) {
        decode_atomic(in);
    } else if ((word & 0x3b000000) == 0x18000000) {
        in->d = data_register(in, 0, true);
        in->value = (uint64_t)aarch64_signed_field(word, 5, 19) * 4;
        in->use.address[0] = TIMING_NOTHING_READ;
        note_data(in, 0, in->d, true);
        in->run = field(in, 30, 2) != 3 ? run_literal : bit(in, 26) ? run_stop : run_nothing;
    } else if ((word & 0x3a000000) == 0x28000000) {
        decode_pair(in);
    } else if ((word & 0x3a000000) == 0x38000000 || (word & 0x3f200c00) == 0x19000000) {
        decode_single(in); /* The second group is LDAPUR and STLUR. */
    }
}
