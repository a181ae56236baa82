/* SPDX-License-Identifier: MIT
 * Evaluates expressions (DWARF 5, 2.5.1) and location descriptions (2.6.1). */
#include "dwarf/api/expression.h"
#include "dwarf/api/expression_value.h"
#include "dwarf/api/handle.h"
#include "whet/dwarf/inline/expression.h"

enum {
    MAX_STEPS = 10000,
    MAX_DEPTH = 64,
    MAX_CALLS = 8, /* Nested. */
};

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
    if (bytes.data)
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

whet_status whet_general_evaluate(whet_bytes expression, whet_dwarf_encoding encoding,
                                  const whet_dwarf_machine *machine, const uint64_t *initial,
                                  whet_dwarf_piece *pieces, size_t *count)
{
    if (unlikely(encoding.address_size == 0 || encoding.address_size > 8))
        return WHET_UNSUPPORTED;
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
    run(&e, expression);
    if (e.in_piece && (e.count > 0 || (!e.has_place && e.depth == 0)))
        fail(&e, WHET_MALFORMED);
    else if (e.count == 0)
        end_piece(&e, 0, 0);
    *count = e.count;
    return e.status;
}
