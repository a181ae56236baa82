/* SPDX-License-Identifier: MIT
 * The few forms of SVE with which glibc copies and fills short stretches of memory: CNTB, WHILELO,
 * DUP, LD1B and ST1B, all on bytes. Reading a thread's SVE registers would cost more than a burst,
 * so one that the burst has not itself written ends it. */
#include "runahead/aarch64/machine.h"

#define NOTE_SCALABLE 0x405 /* NT_ARM_SVE */

static size_t vector_size(struct machine *m)
{
    struct {
        uint32_t size, largest_size;
        uint16_t vector_size, unused[3];
    } header;
    const struct runahead_thread *thread = m->thread;
    if (!m->scalable_size &&
        thread->read_registers(thread->context, NOTE_SCALABLE, &header, sizeof header))
        m->scalable_size = header.vector_size;
    if (m->scalable_size - 1 >= LONGEST_SCALABLE)
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    return m->scalable_size;
}

static void run_count_bytes(struct machine *m, const struct instruction *in)
{
    m->x[in->d] = vector_size(m) * (field(in, 16, 4) + 1);
}

static void run_while_lower(struct machine *m, const struct instruction *in)
{
    uint64_t first = m->x[in->n], limit = m->x[in->m], size = vector_size(m);
    uint64_t count = first < limit ? MIN(limit - first, size) : 0;
    m->active_bytes[field(in, 0, 4)] = (uint16_t)count;
    m->known_predicates |= (uint16_t)(1U << field(in, 0, 4));
    m->flags = (count ? FLAG_N : FLAG_Z) | (count < size ? FLAG_C : 0U);
}

static void put_scalable(struct machine *m, unsigned number, const uint8_t *bytes)
{
    memcpy(machine_write_vector(m, number), bytes, sizeof *m->vectors.vregs);
    memcpy(m->scalables[number], bytes, m->scalable_size);
    m->known_scalables |= 1U << number;
}

static void run_fill(struct machine *m, const struct instruction *in)
{
    uint8_t bytes[LONGEST_SCALABLE];
    memset(bytes, (uint8_t)m->x[in->n], vector_size(m));
    machine_need_vectors(m);
    put_scalable(m, field(in, 0, 5), bytes);
}

static void run_transfer(struct machine *m, const struct instruction *in)
{
    unsigned predicate = field(in, 10, 3), number = field(in, 0, 5);
    bool is_store = bit(in, 30);
    size_t count = m->active_bytes[predicate];
    if (!(m->known_predicates >> predicate & 1) ||
        (is_store && count > sizeof *m->vectors.vregs && !(m->known_scalables >> number & 1)))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    uint64_t address =
        m->x[in->n] + (uint64_t)aarch64_signed_field(in->word, 16, 4) * vector_size(m);
    uint8_t bytes[LONGEST_SCALABLE] = {0};
    machine_need_vectors(m);
    if (count && is_store)
        machine_write(m, address,
                      m->known_scalables >> number & 1 ? (const void *)m->scalables[number]
                                                       : &m->vectors.vregs[number],
                      count);
    else if (count)
        machine_read(m, address, bytes, count);
    if (!is_store)
        put_scalable(m, number, bytes);
}

void decode_scalable(struct instruction *in)
{
    uint32_t word = in->word;
    if ((word & 0xfff0ffe0) == 0x0420e3e0) {
        in->d = target_at(in, 0);
        in->run = run_count_bytes;
    } else if ((word & 0xffe0fc10) == 0x25201c00) {
        in->n = source_at(in, 5);
        in->m = source_at(in, 16);
        in->run = run_while_lower;
    } else if ((word & 0xfffffc00) == 0x05203800) {
        in->n = base_at(in, 5);
        in->run = run_fill;
    } else if ((word & 0xfff0e000) == 0xa400a000 || (word & 0xfff0e000) == 0xe400e000) {
        in->n = base_at(in, 5);
        in->run = run_transfer;
    }
    in->use.address[0] = timed_source(in->n);
    in->use.writes[0] = timed_target(in->d);
}
