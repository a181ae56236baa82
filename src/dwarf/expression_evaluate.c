/* SPDX-License-Identifier: MIT
 * The stack machine of DWARF 5, 2.5.1, on values of the generic type: integers as wide as an
 * address. */
#include "dwarf/expression.h"

struct evaluation {
    whet_bytes code;
    struct cursor cursor;
    const struct expression_machine *machine;
    enum expression_status status;
    unsigned address_size, depth;
    uint64_t stack[EXPRESSION_MAX_DEPTH];
};

/* The first failure is the one reported. The operation at hand may go on, with zeros. */
static uint64_t fail(struct evaluation *e, enum expression_status status)
{
    if (e->status == EXPRESSION_OK)
        e->status = status;
    return 0;
}

static unsigned spare_bits(const struct evaluation *e)
{
    return (64 - 8 * e->address_size) % 64;
}

static int64_t as_signed(const struct evaluation *e, uint64_t value)
{
    return (int64_t)(value << spare_bits(e)) >> spare_bits(e);
}

static void push(struct evaluation *e, uint64_t value)
{
    if (e->depth == EXPRESSION_MAX_DEPTH)
        fail(e, EXPRESSION_OVER_LIMIT);
    else
        e->stack[e->depth++] = value & (UINT64_MAX >> spare_bits(e));
}

static uint64_t pop(struct evaluation *e)
{
    return e->depth ? e->stack[--e->depth] : fail(e, EXPRESSION_MALFORMED);
}

static uint64_t pick(struct evaluation *e, uint64_t index)
{
    return index < e->depth ? e->stack[e->depth - 1 - index] : fail(e, EXPRESSION_MALFORMED);
}

/* Moves the top entry beneath the `count - 1` that follow it. */
static void rotate(struct evaluation *e, unsigned count)
{
    if (e->depth < count) {
        fail(e, EXPRESSION_MALFORMED);
        return;
    }
    uint64_t *first = e->stack + e->depth - count, top = first[count - 1];
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

static uint64_t read_register(struct evaluation *e, uint64_t number)
{
    uint64_t value;
    bool known = e->machine->read_register(e->machine->context, number, &value);
    return known ? value : fail(e, EXPRESSION_NO_REGISTER);
}

static uint64_t dereference(struct evaluation *e, uint64_t size)
{
    uint64_t address = pop(e), value;
    if (e->status != EXPRESSION_OK || size == 0 || size > e->address_size)
        return fail(e, EXPRESSION_MALFORMED);
    bool known = e->machine->read_memory(e->machine->context, address, (unsigned)size, &value);
    return known ? value : fail(e, EXPRESSION_NO_MEMORY);
}

static void jump(struct evaluation *e, uint64_t distance)
{
    uint64_t target = e->code.size - cursor_left(&e->cursor) + distance;
    e->cursor = cursor_open_at(e->code, target, e->cursor.swap);
}

static uint64_t binary(struct evaluation *e, uint8_t opcode)
{
    uint64_t b = pop(e), a = pop(e);
    int64_t signed_a = as_signed(e, a), signed_b = as_signed(e, b);
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        if (signed_b == 0)
            return fail(e, EXPRESSION_MALFORMED);
        return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b); /* INT64_MIN / -1 traps. */
    case DW_OP_mod:
        return b ? a % b : fail(e, EXPRESSION_MALFORMED);
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_a >> MIN(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    default:
        return signed_a < signed_b;
    }
}

/* The result of an operation that pushes one. */
static uint64_t compute(struct evaluation *e, const struct expression_operation *op)
{
    uint64_t operand = op->operands[0];
    switch (op->opcode) {
    case DW_OP_lit0:
    case DW_OP_const1u ... DW_OP_consts:
        return operand;
    case DW_OP_addr:
        return operand + e->machine->load_bias;
    case DW_OP_breg0:
    case DW_OP_bregx:
        return read_register(e, operand) + op->operands[1];
    case DW_OP_dup:
        return pick(e, 0);
    case DW_OP_over:
        return pick(e, 1);
    case DW_OP_pick:
        return pick(e, operand);
    case DW_OP_deref:
        return dereference(e, e->address_size);
    case DW_OP_deref_size:
        return dereference(e, operand);
    case DW_OP_abs: {
        uint64_t value = pop(e);
        return as_signed(e, value) < 0 ? -value : value;
    }
    case DW_OP_neg:
        return -pop(e);
    case DW_OP_not:
        return ~pop(e);
    case DW_OP_plus_uconst:
        return pop(e) + operand;
    case DW_OP_and ... DW_OP_mul:
    case DW_OP_or:
    case DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
        return binary(e, op->opcode);
    default:
        return fail(e, EXPRESSION_UNSUPPORTED);
    }
}

static void execute(struct evaluation *e, const struct expression_operation *op)
{
    switch (op->opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(e);
        break;
    case DW_OP_swap:
        rotate(e, 2);
        break;
    case DW_OP_rot:
        rotate(e, 3);
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        if (op->opcode == DW_OP_skip || pop(e))
            jump(e, op->operands[0]);
        break;
    default:
        push(e, compute(e, op));
    }
}

enum expression_status expression_evaluate(whet_bytes code, struct expression_format format,
                                           const struct expression_machine *machine,
                                           const uint64_t *initial, uint64_t *result)
{
    if (format.address_size == 0 || format.address_size > 8)
        return EXPRESSION_UNSUPPORTED;
    struct evaluation e; /* Set member by member, to leave the stack uncleared. */
    e.code = code;
    e.cursor = cursor_open(code, format.swap);
    e.machine = machine;
    e.status = EXPRESSION_OK;
    e.address_size = format.address_size;
    e.depth = 0;
    if (initial)
        push(&e, *initial);
    struct expression_operation op;
    for (unsigned steps = 0; !e.status && expression_next(&e.cursor, format, &op); steps++) {
        if (steps == EXPRESSION_MAX_STEPS)
            return EXPRESSION_OVER_LIMIT;
        execute(&e, &op);
    }
    *result = e.cursor.failed ? fail(&e, EXPRESSION_MALFORMED) : pop(&e);
    return e.status;
}
