/* SPDX-License-Identifier: MIT
 * Exclusive, ordered and atomic accesses. No other thread sees the copy, so each is a plain load or
 * store. The stop has cleared the thread's exclusive monitor, as any exception does. */
#include "runahead/aarch64/machine.h"

enum {
    LOAD_ACQUIRE = 12, /* LDAPR, among the operations on memory. */
    SWAP = 8,
};

static uint64_t address_of(struct machine *m, const struct instruction *in, size_t size)
{
    if (m->x[in->n] % size)
        machine_stop(m, RUNAHEAD_UNSUPPORTED); /* Whether that faults depends on the processor. */
    return m->x[in->n];
}

static size_t size_of(const struct instruction *in)
{
    return (size_t)1 << field(in, 30, 2);
}

/* Of registers. */
static size_t count_of(const struct instruction *in)
{
    return in->value == 2 ? 2 : 1;
}

/* `size` is that of one register of a pair. */
static void read_pair(struct machine *m, uint64_t address, size_t size, size_t count,
                      uint64_t pair[2])
{
    uint8_t bytes[2 * sizeof *pair];
    machine_read(m, address, bytes, size * count);
    for (size_t i = 0; i < count; i++) {
        pair[i] = 0;
        memcpy(&pair[i], bytes + i * size, size);
    }
}

static void write_pair(struct machine *m, uint64_t address, size_t size, size_t count,
                       const uint64_t pair[2])
{
    uint8_t bytes[2 * sizeof *pair];
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * size, &pair[i], size);
    machine_write(m, address, bytes, size * count);
}

static void run_load(struct machine *m, const struct instruction *in)
{
    size_t count = count_of(in);
    uint64_t address = address_of(m, in, size_of(in) * count), pair[2] = {0};
    read_pair(m, address, size_of(in), count, pair);
    m->x[in->d] = pair[0];
    m->x[in->a] = pair[1];
    if (field(in, 23, 7) == 0x10)
        m->exclusive = address;
}

static void run_store_release(struct machine *m, const struct instruction *in)
{
    machine_write(m, address_of(m, in, size_of(in)), &m->x[in->d], size_of(in));
}

static void run_store_exclusive(struct machine *m, const struct instruction *in)
{
    size_t count = count_of(in);
    uint64_t address = address_of(m, in, size_of(in) * count);
    bool succeeds = m->exclusive == address;
    if (succeeds)
        write_pair(m, address, size_of(in), count, (uint64_t[]){m->x[in->d], m->x[in->a]});
    m->exclusive = 0;
    m->x[in->m] = !succeeds;
}

/* CAS and CASP. Memory must be writable even if they differ. */
static void run_compare_and_swap(struct machine *m, const struct instruction *in)
{
    size_t count = count_of(in), size = count == 2 ? (size_t)4 << bit(in, 30) : size_of(in);
    uint64_t address = address_of(m, in, size * count), old[2], new[2];
    read_pair(m, address, size, count, old);
    bool is_equal = true;
    for (unsigned i = 0, expected = field(in, 16, 5), given = field(in, 0, 5); i < count; i++) {
        is_equal &= old[i] ==
                    (m->x[expected + i == 31 ? ZERO : expected + i] & low_bits(8 * (unsigned)size));
        new[i] = m->x[given + i == 31 ? ZERO : given + i];
    }
    write_pair(m, address, size, count, is_equal ? new : old);
    for (unsigned i = 0, expected = field(in, 16, 5); i < count; i++)
        m->x[expected + i == 31 ? DISCARDED : expected + i] = old[i];
}

static uint64_t combined(unsigned operation, uint64_t old, uint64_t operand, unsigned bits)
{
    bool is_less = operation < 6
                       ? (int64_t)sign_extended(old, bits) < (int64_t)sign_extended(operand, bits)
                       : old < (operand & low_bits(bits));
    const uint64_t results[] = {old + operand, old & ~operand, old ^ operand, old | operand};
    if (operation < COUNT_OF(results))
        return results[operation];
    /* The signed maximum and minimum, and then the unsigned ones. */
    return operation == SWAP || is_less == (operation % 2 == 0) ? operand : old;
}

static void run_operation(struct machine *m, const struct instruction *in)
{
    size_t size = size_of(in);
    uint64_t address = address_of(m, in, size), old = 0;
    machine_read(m, address, &old, size);
    uint64_t new = combined(field(in, 12, 4), old, m->x[in->m], 8 * (unsigned)size);
    machine_write(m, address, &new, size);
    m->x[in->d] = old;
}

static void decode_exclusive(struct instruction *in)
{
    bool is_load = bit(in, 22), is_pair = bit(in, 21), is_ordered = bit(in, 23);
    in->value = is_pair && !is_ordered ? 2 : 1;
    if (is_pair && (is_ordered || !bit(in, 31))) {
        in->d = target_at(in, 16);
        if (field(in, 10, 5) == 31 && (is_ordered || !(bit(in, 0) || bit(in, 16))))
            in->run = run_compare_and_swap;
    } else if (is_load) {
        in->a = is_pair ? target_at(in, 10) : DISCARDED;
        if (!is_pair || field(in, 0, 5) != field(in, 10, 5))
            in->run = run_load;
    } else {
        in->d = source_at(in, 0);
        in->a = is_pair ? source_at(in, 10) : ZERO;
        in->m = is_ordered ? DISCARDED : target_at(in, 16);
        in->run = is_ordered ? run_store_release : run_store_exclusive;
    }
}

void decode_atomic(struct instruction *in)
{
    in->d = target_at(in, 0);
    if (!bit(in, 29)) {
        decode_exclusive(in);
    } else if (field(in, 12, 4) <= SWAP) {
        in->m = source_at(in, 16);
        in->run = run_operation;
    } else if (field(in, 12, 4) == LOAD_ACQUIRE && field(in, 16, 8) == 0xbf) {
        in->a = DISCARDED;
        in->value = 1;
        in->run = run_load;
    }
    bool is_store = in->run == run_store_release || in->run == run_store_exclusive;
    in->use.reads[0] = timed_source(is_store ? in->d : in->m);
    in->use.writes[0] = timed_target(is_store ? in->m : in->d);
    if (in->run != run_load && in->run != run_store_release)
        in->use.latency = 15 * TIMING_CYCLE;
}
