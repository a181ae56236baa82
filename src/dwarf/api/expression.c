/* SPDX-License-Identifier: MIT
 * Iterates and evaluates expressions (DWARF 5, 2.5.1) and location descriptions (2.6.1). */
#include "dwarf/api/expression.h"

#include <math.h>

#include "dwarf/api/handle.h"

enum {
    MAX_STEPS = 10000,
    MAX_DEPTH = 64,
    MAX_CALLS = 8, /* Nested. */
};

#define OPERANDS(name, opcode, ...) [name] = {__VA_ARGS__},
const uint8_t expression_operand_forms[256][2] = {DWARF_OPERATIONS(OPERANDS)};

struct operations {
    struct cursor cursor;
    const uint8_t *start;
    whet_dwarf_encoding encoding;
};

EXPORT_INLINE void whet_dwarf_operations_open(whet_dwarf_operations *it, whet_bytes expression,
                                              whet_dwarf_encoding encoding)
{
    struct cursor c = cursor_open(expression, order_flip(encoding.big_endian));
    *PRIVATE(struct operations, it) =
        (struct operations){.cursor = c, .start = c.pos, .encoding = encoding};
}

EXPORT_INLINE bool whet_dwarf_operations_next(whet_dwarf_operations *it,
                                              whet_dwarf_operation *operation)
{
    struct operations *self = PRIVATE(struct operations, it);
    return expression_read(&self->cursor, self->encoding, operation);
}

EXPORT_INLINE bool whet_dwarf_operations_check(const whet_dwarf_operations *it, whet_error *err)
{
    const struct operations *self = PRIVATE(const struct operations, it);
    return !self->cursor.failed ||
           error_set(err, WHET_MALFORMED, "expression+%#zx: an operation is unknown or cut short",
                     (size_t)(self->cursor.pos - self->start));
}

enum value_kind {
    VALUE_GENERIC, /* As wide as an address, and signed except in DW_OP_mod and conversions. */
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_FLOAT,
};

struct value_type {
    uint8_t kind;
    uint8_t size; /* 1 to 8 bytes; 4 or 8 for a float. */
};

/* An item of an expression's stack. */
struct value {
    uint64_t bits; /* The bits above the type's size are clear. */
    struct value_type type;
};

static inline struct value value_make(uint64_t bits, struct value_type type)
{
    return (struct value){bits & UINT64_MAX >> (64 - 8 * type.size) % 64, type};
}

static int64_t as_signed(struct value value)
{
    unsigned unused_bits = (64 - 8u * value.type.size) % 64;
    return (int64_t)(value.bits << unused_bits) >> unused_bits;
}

union reals {
    uint64_t wide_bits;
    double wide;
    uint32_t narrow_bits;
    float narrow;
};

static double as_real(struct value value)
{
    if (value.type.size == 8)
        return (union reals){.wide_bits = value.bits}.wide;
    return (union reals){.narrow_bits = (uint32_t)value.bits}.narrow;
}

static struct value of_real(long double real, struct value_type type)
{
    if (type.size == 8)
        return (struct value){(union reals){.wide = (double)real}.wide_bits, type};
    return (struct value){(union reals){.narrow = (float)real}.narrow_bits, type};
}

/* value_unary(), value_binary() and value_convert() replace `*a` with the result, and return false
 * if the operation is invalid for these operands. A comparison gives the type `generic`. */
static bool value_unary(uint8_t opcode, struct value *a)
{
    if (a->type.kind == VALUE_FLOAT) {
        *a = of_real(opcode == DW_OP_abs ? fabs(as_real(*a)) : -as_real(*a), a->type);
        return opcode != DW_OP_not;
    }
    if (opcode == DW_OP_not)
        *a = value_make(~a->bits, a->type);
    else if (opcode == DW_OP_neg || (a->type.kind != VALUE_UNSIGNED && as_signed(*a) < 0))
        *a = value_make(-a->bits, a->type);
    return true;
}

static bool compare(uint8_t opcode, struct value a, struct value b)
{
    int order = COMPARE(as_signed(a), as_signed(b));
    if (a.type.kind == VALUE_UNSIGNED) {
        order = COMPARE(a.bits, b.bits);
    } else if (a.type.kind == VALUE_FLOAT) {
        if (isunordered(as_real(a), as_real(b)))
            return opcode == DW_OP_ne;
        order = COMPARE(as_real(a), as_real(b));
    }
    if (order == 0)
        return opcode == DW_OP_eq || opcode == DW_OP_ge || opcode == DW_OP_le;
    if (order < 0)
        return opcode == DW_OP_ne || opcode == DW_OP_lt || opcode == DW_OP_le;
    return opcode == DW_OP_ne || opcode == DW_OP_gt || opcode == DW_OP_ge;
}

static bool real_binary(uint8_t opcode, struct value *a, struct value b)
{
    double x = as_real(*a), y = as_real(b);
    if (opcode == DW_OP_plus || opcode == DW_OP_minus)
        *a = of_real(opcode == DW_OP_plus ? x + y : x - y, a->type);
    else if (opcode == DW_OP_mul || opcode == DW_OP_div)
        *a = of_real(opcode == DW_OP_mul ? x * y : x / y, a->type);
    else
        return false;
    return true;
}

/* `b` is not zero. */
static uint64_t divide(uint8_t opcode, struct value a, struct value b)
{
    bool quotient = opcode == DW_OP_div;
    if (a.type.kind == VALUE_UNSIGNED || (a.type.kind == VALUE_GENERIC && !quotient))
        return quotient ? a.bits / b.bits : a.bits % b.bits;
    int64_t x = as_signed(a), y = as_signed(b);
    if (y == -1) /* INT64_MIN / -1 traps. */
        return quotient ? -a.bits : 0;
    return (uint64_t)(quotient ? x / y : x % y);
}

static uint64_t integer_binary(uint8_t opcode, struct value a, struct value b)
{
    switch (opcode) {
    case DW_OP_and:
        return a.bits & b.bits;
    case DW_OP_or:
        return a.bits | b.bits;
    case DW_OP_xor:
        return a.bits ^ b.bits;
    case DW_OP_plus:
        return a.bits + b.bits;
    case DW_OP_minus:
        return a.bits - b.bits;
    case DW_OP_mul:
        return a.bits * b.bits;
    case DW_OP_shl:
        return b.bits < 64 ? a.bits << b.bits : 0;
    case DW_OP_shr:
        return b.bits < 64 ? a.bits >> b.bits : 0;
    case DW_OP_shra:
        return (uint64_t)(as_signed(a) >> MIN(b.bits, 63));
    default:
        return divide(opcode, a, b);
    }
}

static bool value_binary(uint8_t opcode, struct value *a, struct value b, struct value_type generic)
{
    bool is_shift = opcode >= DW_OP_shl && opcode <= DW_OP_shra && b.type.kind != VALUE_FLOAT;
    if (!is_shift && (a->type.kind != b.type.kind || a->type.size != b.type.size))
        return false;
    if (opcode >= DW_OP_eq && opcode <= DW_OP_ne) {
        *a = (struct value){compare(opcode, *a, b), generic};
        return true;
    }
    if (a->type.kind == VALUE_FLOAT)
        return real_binary(opcode, a, b);
    if (b.bits == 0 && (opcode == DW_OP_div || opcode == DW_OP_mod))
        return false;
    *a = value_make(integer_binary(opcode, *a, b), a->type);
    return true;
}

static bool value_convert(struct value *a, struct value_type to)
{
    bool is_signed = a->type.kind == VALUE_SIGNED;
    if (a->type.kind != VALUE_FLOAT) {
        if (to.kind == VALUE_FLOAT)
            *a = of_real(is_signed ? (long double)as_signed(*a) : (long double)a->bits, to);
        else
            *a = value_make(is_signed ? (uint64_t)as_signed(*a) : a->bits, to);
        return true;
    }
    double real = as_real(*a);
    if (to.kind == VALUE_FLOAT)
        *a = of_real(real, to);
    else if (real >= -0x1p63 && real < 0x1p64)
        *a = value_make(real < 0 ? (uint64_t)(int64_t)real : (uint64_t)real, to);
    else
        return false;
    return true;
}

struct evaluation {
    const whet_dwarf_machine *machine;
    whet_dwarf_encoding encoding;
    struct value_type generic;
    whet_status status;
    unsigned depth, steps, calls;
    bool has_place; /* The current piece has its place, so only its size may follow. */
    bool in_piece;  /* Operations have run since the last piece ended. */
    whet_dwarf_piece *pieces;
    size_t count, capacity;
    struct value stack[MAX_DEPTH];
};

/* Records the first failure. Returns a zero, with which the current operation may finish. */
static ALWAYS_INLINE struct value fail(struct evaluation *e, whet_status status)
{
    if (e->status == WHET_OK)
        e->status = status;
    return (struct value){0, e->generic};
}

static ALWAYS_INLINE void push(struct evaluation *e, struct value value)
{
    if (unlikely(e->depth == MAX_DEPTH))
        fail(e, WHET_OVER_LIMIT);
    else
        e->stack[e->depth++] = value;
}

static ALWAYS_INLINE struct value pop(struct evaluation *e)
{
    if (unlikely(e->depth == 0))
        return fail(e, WHET_MALFORMED);
    return e->stack[--e->depth];
}

static ALWAYS_INLINE uint64_t pop_integer(struct evaluation *e)
{
    struct value value = pop(e);
    if (unlikely(value.type.kind == VALUE_FLOAT))
        return fail(e, WHET_MALFORMED).bits;
    return value.bits;
}

static struct value pick(struct evaluation *e, uint64_t index)
{
    if (index >= e->depth)
        return fail(e, WHET_MALFORMED);
    return e->stack[e->depth - 1 - index];
}

/* Moves the top of the stack beneath the next `count - 1` entries. */
static void rotate(struct evaluation *e, unsigned count)
{
    if (e->depth < count) {
        fail(e, WHET_MALFORMED);
        return;
    }
    struct value *first = e->stack + e->depth - count, top = first[count - 1];
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

/* Asks the caller's `supply` function for a value of `type`, and adds `offset`. */
static ALWAYS_INLINE struct value fetch(struct evaluation *e, whet_dwarf_request request,
                                        struct value_type type, uint64_t offset)
{
    uint64_t bits;
    request.size = request.size ? request.size : type.size;
    if (unlikely(e->status != WHET_OK || !e->machine->supply(e->machine->context, &request, &bits)))
        return fail(e, WHET_NOT_FOUND);
    return value_make(bits + offset, type);
}

static ALWAYS_INLINE struct value fetch_generic(struct evaluation *e, whet_dwarf_need need,
                                                uint64_t number, uint64_t offset)
{
    return fetch(e, (whet_dwarf_request){.need = need, .number = number}, e->generic, offset);
}

static struct value dereference(struct evaluation *e, uint64_t size, struct value_type type,
                                bool has_space)
{
    whet_dwarf_request request = {
        .need = WHET_DWARF_NEED_MEMORY, .size = (unsigned)size, .number = pop_integer(e)};
    if (has_space)
        request.space = pop_integer(e);
    if (size == 0 || size > type.size)
        return fail(e, WHET_MALFORMED);
    return fetch(e, request, type, 0);
}

/* Attribute `name` of the entry at `offset` from the unit's start; DWARF_ABSENT if it has none. */
static struct dwarf_value attribute_at(struct evaluation *e, uint64_t offset, uint32_t name)
{
    struct dwarf_value found = {0};
    if (!e->machine->unit) {
        fail(e, WHET_UNSUPPORTED);
        return found;
    }
    const struct dwarf_unit *unit = &e->machine->unit->unit;
    struct dwarf_entries it = dwarf_entries_open(unit, saturating_add(unit->header.offset, offset));
    struct dwarf_entry entry;
    bool exists = dwarf_entries_next(&it, &entry) && entry.abbrev;
    if (exists)
        found = dwarf_entries_read_one(&it, entry, name);
    if (!exists || it.cursor.failed)
        fail(e, WHET_MALFORMED);
    return found;
}

static struct value_type base_type(struct evaluation *e, uint64_t offset)
{
    if (offset == 0)
        return e->generic;
    uint32_t size = dwarf_small_constant(attribute_at(e, offset, DW_AT_byte_size));
    uint32_t encoding = dwarf_small_constant(attribute_at(e, offset, DW_AT_encoding));
    if (size == 0 || encoding == 0)
        return fail(e, WHET_MALFORMED).type;
    if (encoding == DW_ATE_float && (size == 4 || size == 8))
        return (struct value_type){VALUE_FLOAT, (uint8_t)size};
    if ((encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) && size <= 8)
        return (struct value_type){VALUE_SIGNED, (uint8_t)size};
    bool is_unsigned = encoding == DW_ATE_address || encoding == DW_ATE_boolean ||
                       encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
                       encoding == DW_ATE_UTF;
    if (is_unsigned && size <= 8)
        return (struct value_type){VALUE_UNSIGNED, (uint8_t)size};
    return fail(e, WHET_UNSUPPORTED).type;
}

static struct value typed_constant(struct evaluation *e, uint64_t type_offset, whet_bytes bytes)
{
    struct value_type type = base_type(e, type_offset);
    if (bytes.size != type.size)
        return fail(e, WHET_MALFORMED);
    uint8_t padded[8] = {0};
    memcpy(padded, bytes.data, bytes.size);
    return (struct value){dwarf_load_uint(padded, type.size, order_flip(e->encoding.big_endian)),
                          type};
}

static struct value indexed_address(struct evaluation *e, uint64_t index, uint64_t bias)
{
    uint64_t address;
    if (!e->machine->unit)
        return fail(e, WHET_UNSUPPORTED);
    if (!dwarf_unit_indexed_address(&e->machine->unit->unit, index, &address))
        return fail(e, WHET_MALFORMED);
    return value_make(address + bias, e->generic);
}

/* The result is of the generic type, unless `code` names a typed register. */
static struct value entry_value(struct evaluation *e, whet_bytes code)
{
    struct cursor c = cursor_open(code, order_flip(e->encoding.big_endian));
    whet_dwarf_operation op;
    bool typed = expression_read(&c, e->encoding, &op) && cursor_left(&c) == 0 &&
                 (op.opcode == DW_OP_regval_type || op.opcode == DW_OP_GNU_regval_type);
    return fetch(e, (whet_dwarf_request){.need = WHET_DWARF_NEED_ENTRY_VALUE, .expression = code},
                 typed ? base_type(e, op.operands[1]) : e->generic, 0);
}

static struct value calculate(struct evaluation *e, uint8_t opcode, uint64_t operand)
{
    struct value a = pop(e), b = a;
    bool done;
    if (opcode == DW_OP_abs || opcode == DW_OP_neg || opcode == DW_OP_not) {
        done = value_unary(opcode, &a);
    } else if (opcode == DW_OP_convert || opcode == DW_OP_GNU_convert) {
        done = value_convert(&a, base_type(e, operand));
    } else if (opcode == DW_OP_reinterpret || opcode == DW_OP_GNU_reinterpret) {
        a.type = base_type(e, operand);
        done = a.type.size == b.type.size;
    } else {
        a = pop(e);
        done = value_binary(opcode, &a, b, e->generic);
    }
    if (!done)
        return fail(e, WHET_MALFORMED);
    return a;
}

/* Evaluates an operation that pushes a value, and returns the value. */
static ALWAYS_INLINE struct value compute(struct evaluation *e, const whet_dwarf_operation *op)
{
    uint64_t operand = op->operands[0];
    switch (op->opcode) {
    case DW_OP_lit0:
    case DW_OP_const1u ... DW_OP_consts:
        return value_make(operand, e->generic);
    case DW_OP_addr:
        return value_make(operand + e->machine->load_bias, e->generic);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return indexed_address(e, operand, e->machine->load_bias);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return indexed_address(e, operand, 0);
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        return typed_constant(e, operand, op->block);
    case DW_OP_breg0:
    case DW_OP_bregx:
        return fetch_generic(e, WHET_DWARF_NEED_REGISTER, operand, op->operands[1]);
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        return fetch(e, (whet_dwarf_request){.need = WHET_DWARF_NEED_REGISTER, .number = operand},
                     base_type(e, op->operands[1]), 0);
    case DW_OP_fbreg:
        return fetch_generic(e, WHET_DWARF_NEED_FRAME_BASE, 0, operand);
    case DW_OP_call_frame_cfa:
        return fetch_generic(e, WHET_DWARF_NEED_CFA, 0, 0);
    case DW_OP_push_object_address:
        return fetch_generic(e, WHET_DWARF_NEED_OBJECT_ADDRESS, 0, 0);
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return fetch_generic(e, WHET_DWARF_NEED_TLS_ADDRESS, pop_integer(e), 0);
    case DW_OP_GNU_parameter_ref:
        return fetch_generic(e, WHET_DWARF_NEED_PARAMETER, operand, 0);
    case DW_OP_GNU_variable_value:
        return fetch_generic(e, WHET_DWARF_NEED_VARIABLE, operand, 0);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return entry_value(e, op->block);
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        return pick(e, op->opcode == DW_OP_over ? 1 : operand);
    case DW_OP_deref:
    case DW_OP_xderef:
        return dereference(e, e->generic.size, e->generic, op->opcode == DW_OP_xderef);
    case DW_OP_deref_size:
    case DW_OP_xderef_size:
        return dereference(e, operand, e->generic, op->opcode == DW_OP_xderef_size);
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
    case DW_OP_xderef_type:
        return dereference(e, operand, base_type(e, op->operands[1]),
                           op->opcode == DW_OP_xderef_type);
    case DW_OP_plus_uconst: {
        struct value_type type = pick(e, 0).type;
        return value_make(pop_integer(e) + operand, type);
    }
    default:
        return calculate(e, op->opcode, operand);
    }
}

static ALWAYS_INLINE void set_place(struct evaluation *e, whet_dwarf_piece piece)
{
    if (unlikely(e->count == e->capacity))
        fail(e, WHET_OVER_LIMIT);
    else
        e->pieces[e->count] = piece;
    e->has_place = true;
}

static ALWAYS_INLINE void end_piece(struct evaluation *e, uint64_t bit_size, uint64_t bit_offset)
{
    if (!e->has_place && e->depth)
        set_place(e, (whet_dwarf_piece){.place = WHET_DWARF_IN_MEMORY, .value = pop_integer(e)});
    else if (!e->has_place)
        set_place(e, (whet_dwarf_piece){.place = WHET_DWARF_NOWHERE});
    if (unlikely(e->status != WHET_OK))
        return;
    e->pieces[e->count].bit_size = bit_size;
    e->pieces[e->count++].bit_offset = bit_offset;
    e->has_place = e->in_piece = false;
}

static void run(struct evaluation *e, whet_bytes code);

/* Runs the DW_AT_location of another entry of the unit. An entry without one does nothing. */
static void call(struct evaluation *e, uint8_t opcode, uint64_t offset)
{
    const whet_dwarf_unit *unit = e->machine->unit;
    if (opcode == DW_OP_call_ref && unit) {
        const struct dwarf_unit_header *header = &unit->unit.header;
        if (unit->unit.sections->is_types || offset < header->offset ||
            offset >= header->end_offset)
            fail(e, WHET_UNSUPPORTED);
        offset -= header->offset;
    }
    struct dwarf_value location = attribute_at(e, offset, DW_AT_location);
    if (e->calls++ == MAX_CALLS)
        fail(e, WHET_OVER_LIMIT);
    else if (location.kind == WHET_DWARF_BLOCK)
        run(e, (whet_bytes){location.data, (size_t)location.number});
    else if (location.kind != DWARF_ABSENT)
        fail(e, WHET_UNSUPPORTED);
    e->calls--;
}

/* Executes one operation, and returns the distance to jump; 0 to go straight on. */
static ALWAYS_INLINE uint64_t execute(struct evaluation *e, const whet_dwarf_operation *op)
{
    uint64_t operand = op->operands[0];
    switch (op->opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(e);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(e, op->opcode == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_skip:
        return operand;
    case DW_OP_bra:
        return pop_integer(e) ? operand : 0;
    case DW_OP_call2 ... DW_OP_call_ref:
        call(e, op->opcode, operand);
        break;
    case DW_OP_reg0:
    case DW_OP_regx:
        set_place(e, (whet_dwarf_piece){.place = WHET_DWARF_IN_REGISTER, .value = operand});
        break;
    case DW_OP_stack_value:
        set_place(e, (whet_dwarf_piece){.place = WHET_DWARF_IS_VALUE, .value = pop(e).bits});
        break;
    case DW_OP_implicit_value:
        set_place(e, (whet_dwarf_piece){.place = WHET_DWARF_IS_BYTES, .bytes = op->block});
        break;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        set_place(e, (whet_dwarf_piece){.place = WHET_DWARF_IS_POINTER,
                                        .value = operand,
                                        .offset = (int64_t)op->operands[1]});
        break;
    default:
        push(e, compute(e, op));
    }
    return 0;
}

static void run(struct evaluation *e, whet_bytes code)
{
    struct cursor c = cursor_open(code, order_flip(e->encoding.big_endian));
    for (whet_dwarf_operation op; e->status == WHET_OK && expression_read(&c, e->encoding, &op);) {
        if (unlikely(e->steps++ == MAX_STEPS)) {
            fail(e, WHET_OVER_LIMIT);
        } else if (op.opcode == DW_OP_piece && op.operands[0] <= UINT64_MAX / 8) {
            end_piece(e, 8 * op.operands[0], 0);
        } else if (op.opcode == DW_OP_bit_piece) {
            end_piece(e, op.operands[0], op.operands[1]);
        } else if (op.opcode == DW_OP_GNU_uninit) {
            continue;
        } else if (unlikely(e->has_place || op.opcode == DW_OP_piece)) {
            fail(e, WHET_MALFORMED);
        } else {
            e->in_piece = true;
            uint64_t distance = execute(e, &op);
            if (unlikely(distance))
                c = cursor_open_at(code, code.size - cursor_left(&c) + distance, c.swap);
        }
    }
    if (unlikely(c.failed))
        fail(e, WHET_MALFORMED);
}

static whet_status evaluate(whet_bytes code, whet_dwarf_encoding encoding,
                            const whet_dwarf_machine *machine, const uint64_t *initial,
                            whet_dwarf_piece *pieces, size_t *count)
{
    struct evaluation e; /* Set member by member, to leave the stack uncleared. */
    e.machine = machine;
    e.encoding = encoding;
    e.generic = (struct value_type){VALUE_GENERIC, encoding.address_size};
    e.status = WHET_OK;
    e.depth = e.steps = e.calls = 0;
    e.has_place = e.in_piece = false;
    e.pieces = pieces;
    e.count = 0;
    e.capacity = *count;
    if (initial)
        push(&e, value_make(*initial, e.generic));
    run(&e, code);
    if (e.in_piece && (e.count > 0 || (!e.has_place && e.depth == 0)))
        fail(&e, WHET_MALFORMED);
    else if (e.count == 0)
        end_piece(&e, 0, 0);
    *count = e.count;
    return e.status;
}

/* Has a fast path without a stack for the commonest locations, which are a single operation: a
 * register, or an offset from a register or from the frame base. */
EXPORT_INLINE whet_status whet_dwarf_evaluate(whet_bytes expression, whet_dwarf_encoding encoding,
                                              const whet_dwarf_machine *machine,
                                              const uint64_t *initial, whet_dwarf_piece *pieces,
                                              size_t *count)
{
    if (unlikely(encoding.address_size == 0 || encoding.address_size > 8))
        return WHET_UNSUPPORTED;
    struct cursor c = cursor_open(expression, order_flip(encoding.big_endian));
    whet_dwarf_operation op;
    if (*count == 0 || !expression_read(&c, encoding, &op) || cursor_left(&c))
        return evaluate(expression, encoding, machine, initial, pieces, count);
    if (op.opcode == DW_OP_reg0) {
        *pieces = (whet_dwarf_piece){.place = WHET_DWARF_IN_REGISTER, .value = op.operands[0]};
    } else if (op.opcode == DW_OP_breg0 || op.opcode == DW_OP_fbreg) {
        bool is_frame = op.opcode == DW_OP_fbreg;
        whet_dwarf_request request = {.need = is_frame ? WHET_DWARF_NEED_FRAME_BASE
                                                       : WHET_DWARF_NEED_REGISTER,
                                      .size = encoding.address_size,
                                      .number = is_frame ? 0 : op.operands[0]};
        uint64_t base;
        if (!machine->supply(machine->context, &request, &base))
            return WHET_NOT_FOUND;
        base += is_frame ? op.operands[0] : op.operands[1];
        *pieces = (whet_dwarf_piece){.place = WHET_DWARF_IN_MEMORY,
                                     .value = base & dwarf_largest_address(encoding.address_size)};
    } else {
        return evaluate(expression, encoding, machine, initial, pieces, count);
    }
    *count = 1;
    return WHET_OK;
}
