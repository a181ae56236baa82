/* SPDX-License-Identifier: MIT
 * Advanced SIMD's loads and stores of structures: LD1 to LD4, LD1R to LD4R, and ST1 to ST4. */
#include "runahead/aarch64/machine.h"

enum {
    VECTOR_SIZE = 16,
    MOST_REGISTERS = 4,
};

/* The members of a structure go to successive registers, and successive structures to lanes. */
struct shape {
    unsigned registers, members;
    unsigned element_size, first_lane, lanes;
    bool replicates; /* One structure fills all lanes. */
};

static struct shape shape_of_many(const struct instruction *in)
{
    static const uint8_t registers[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    unsigned operation = field(in, 12, 4), size = 1U << field(in, 10, 2);
    struct shape shape = {.registers = registers[operation],
                          .members = operation % 4 ? 1 : registers[operation],
                          .element_size = size,
                          .lanes = (bit(in, 30) ? 16 : 8) / size};
    return bit(in, 21) || (shape.lanes == 1 && shape.members > 1) ? (struct shape){0} : shape;
}

static struct shape shape_of_one(const struct instruction *in)
{
    unsigned count = (field(in, 13, 1) << 1 | field(in, 21, 1)) + 1, scale = field(in, 14, 2);
    unsigned place = field(in, 30, 1) << 3 | field(in, 10, 3); /* Of the lane, in bytes. */
    struct shape shape = {.registers = count, .members = count, .lanes = 1};
    if (scale == 3) {
        shape.element_size = 1U << field(in, 10, 2);
        shape.replicates = true;
        return bit(in, 22) && !bit(in, 12) ? shape : (struct shape){0};
    }
    bool is_doubleword = scale == 2 && place % 8 == 1;
    shape.element_size = is_doubleword ? 8 : 1U << scale;
    shape.first_lane = place / shape.element_size;
    return is_doubleword || place % shape.element_size == 0 ? shape : (struct shape){0};
}

static struct shape shape_of(const struct instruction *in)
{
    return bit(in, 24) ? shape_of_one(in) : shape_of_many(in);
}

/* Where in memory a lane of one of the registers is. */
static size_t offset_of(const struct shape *shape, unsigned number, unsigned lane)
{
    size_t element =
        shape->members > 1 ? lane * shape->members + number : number * shape->lanes + lane;
    return element * shape->element_size;
}

static void unpack(struct machine *m, const struct instruction *in, const struct shape *shape,
                   const uint8_t *bytes)
{
    size_t size = shape->element_size, filled = bit(in, 30) ? VECTOR_SIZE : VECTOR_SIZE / 2;
    for (unsigned i = 0; i < shape->registers; i++) {
        uint8_t *vector = machine_write_vector(m, in->d + i);
        if (!bit(in, 24) || shape->replicates)
            memset(vector, 0, VECTOR_SIZE);
        for (unsigned lane = 0; lane < (shape->replicates ? filled / size : shape->lanes); lane++)
            memcpy(vector + (shape->first_lane + lane) * size,
                   bytes + offset_of(shape, i, shape->replicates ? 0 : lane), size);
    }
}

static void run_structures(struct machine *m, const struct instruction *in)
{
    const struct shape shape = shape_of(in);
    uint8_t bytes[MOST_REGISTERS * VECTOR_SIZE];
    size_t size = shape.element_size, total = size * shape.registers * shape.lanes;
    machine_need_vectors(m);
    if (bit(in, 22)) {
        machine_read(m, m->x[in->n], bytes, total);
        unpack(m, in, &shape, bytes);
    } else {
        for (unsigned i = 0; i < shape.registers; i++)
            for (unsigned lane = 0; lane < shape.lanes; lane++)
                memcpy(bytes + offset_of(&shape, i, lane),
                       (const uint8_t *)&m->vectors.vregs[(in->d + i) % 32] +
                           (shape.first_lane + lane) * size,
                       size);
        machine_write(m, m->x[in->n], bytes, total);
    }
    if (bit(in, 23))
        m->x[in->n] += in->m == ZERO ? total : m->x[in->m];
}

void decode_structures(struct instruction *in)
{
    in->d = base_at(in, 0);
    in->m = source_at(in, 16);
    if (bit(in, 22))
        in->use.writes[0] = timed_vector(in->d);
    else
        in->use.reads[0] = timed_vector(in->d);
    if (shape_of(in).registers && (bit(in, 23) || field(in, 16, 5) == 0))
        in->run = run_structures;
}
