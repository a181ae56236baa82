/* SPDX-License-Identifier: MIT
 * Inline definitions for whet/dwarf/expression.h. Not API: see common.h. */
#ifndef WHET_DWARF_INLINE_EXPRESSION_H
#define WHET_DWARF_INLINE_EXPRESSION_H
#ifndef WHET_EXPORT_INLINE
#pragma GCC system_header
#endif

#include "whet/dwarf/expression.h"
#include "whet/dwarf/inline/common.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WHET_OP_addr = 0x03,
    WHET_OP_deref = 0x06,
    WHET_OP_const1u = 0x08,
    WHET_OP_constu = 0x10,
    WHET_OP_dup = 0x12,
    WHET_OP_pick = 0x15,
    WHET_OP_plus_uconst = 0x23,
    WHET_OP_bra = 0x28,
    WHET_OP_skip = 0x2f,
    WHET_OP_lit0 = 0x30,
    WHET_OP_reg0 = 0x50,
    WHET_OP_breg0 = 0x70,
    WHET_OP_fbreg = 0x91,
    WHET_OP_piece = 0x93,
    WHET_OP_deref_size = 0x94,
    WHET_OP_call_frame_cfa = 0x9c,
    WHET_OP_stack_value = 0x9f,
    WHET_OP_entry_value = 0xa3,
};

struct WHET_STATE whet_inline_operations {
    const uint8_t *pos, *end, *start;
    whet_dwarf_encoding encoding;
    bool failed;
};

/* clang-format off */
#define WHET_OPERATION_MEMBERS(X)                                                                  \
    X(opcode) X(operands[0]) X(operands[1]) X(block.data) X(block.size)
/* clang-format on */

WHET_API bool whet_general_operations_next(struct whet_inline_operations *self,
                                           whet_dwarf_operation *operation);
WHET_API bool whet_general_operations_check(const struct whet_inline_operations *self,
                                            whet_error *err);
WHET_API whet_status whet_general_evaluate(whet_bytes expression, whet_dwarf_encoding encoding,
                                           const whet_dwarf_machine *machine,
                                           const uint64_t *initial, whet_dwarf_piece *pieces,
                                           size_t *count);

WHET_INLINE void whet_dwarf_operations_open(whet_dwarf_operations *it, whet_bytes expression,
                                            whet_dwarf_encoding encoding)
{
    WHET_SELF(struct whet_inline_operations, it);
    self->pos = self->end = self->start = expression.data;
    if (WHET_LIKELY(expression.data))
        self->end += expression.size;
    self->encoding = encoding;
    self->failed = false;
}

/* Reads the operands of any opcode but DW_OP_litN, regN and bregN. */
WHET_HELPER bool whet_inline_operands(const struct whet_inline_operations *self, const uint8_t **at,
                                      whet_dwarf_operation *op)
{
    /* DW_OP_deref, and most of the operations on the stack from DW_OP_dup on. */
    const uint64_t one = 1;
    const uint64_t no_operand = ((one << WHET_OP_skip) - (one << WHET_OP_dup)) ^
                                (one << WHET_OP_pick | one << WHET_OP_plus_uconst |
                                 one << WHET_OP_bra | one << WHET_OP_deref);
    const uint8_t *end = self->end;
    unsigned code = op->opcode;
    if (code == WHET_OP_fbreg)
        return whet_inline_sleb(at, end, &op->operands[0]);
    if (code == WHET_OP_plus_uconst || code == WHET_OP_piece || code == WHET_OP_constu)
        return whet_inline_uleb(at, end, &op->operands[0]);
    if (code == WHET_OP_stack_value || code == WHET_OP_call_frame_cfa ||
        (code < 64 && no_operand >> code & 1))
        return true;
    if (code == WHET_OP_addr && end - *at >= 8 && self->encoding.address_size == 8 &&
        !self->encoding.big_endian) {
        op->operands[0] = whet_inline_load(*at, 8);
        *at += 8;
        return true;
    }
    if ((code == WHET_OP_const1u || code == WHET_OP_deref_size) && *at < end) {
        op->operands[0] = *(*at)++;
        return true;
    }
    if (code != WHET_OP_entry_value || !whet_inline_uleb(at, end, &op->operands[0]) ||
        op->operands[0] > (size_t)(end - *at))
        return false;
    op->block = whet_inline_bytes(*at, (size_t)op->operands[0]);
    *at += op->operands[0];
    return true;
}

WHET_INLINE bool whet_dwarf_operations_next(whet_dwarf_operations *it,
                                            whet_dwarf_operation *operation)
{
    WHET_SELF(struct whet_inline_operations, it);
    const uint8_t *at = self->pos;
    if (at == self->end)
        return false;
    unsigned code = *at++, numbered = code - WHET_OP_lit0;
    whet_dwarf_operation op = {(uint8_t)code, {0, 0}, {NULL, 0}};
    bool is_read = true;
    if (numbered < 2 * 32) {
        op.opcode = (uint8_t)(code - numbered % 32);
        op.operands[0] = numbered % 32;
    } else if (numbered < 3 * 32) {
        op.opcode = WHET_OP_breg0;
        op.operands[0] = code - WHET_OP_breg0;
        is_read = whet_inline_sleb(&at, self->end, &op.operands[1]);
    } else {
        is_read = whet_inline_operands(self, &at, &op);
    }
    if (!WHET_FAST(is_read))
        WHET_RETURN_ITEM(WHET_OPERATION_MEMBERS, operation,
                         whet_general_operations_next(self, item));
    self->pos = at;
    *operation = op;
    return true;
}

WHET_INLINE bool whet_dwarf_operations_check(const whet_dwarf_operations *it, whet_error *err)
{
    WHET_SELF(const struct whet_inline_operations, it);
    return WHET_LIKELY(!self->failed) || whet_general_operations_check(self, err);
}

/* The commonest locations: one operation, which DW_OP_stack_value may follow. */
struct whet_inline_location {
    whet_dwarf_place place;
    uint64_t value;
    bool has_need; /* What `supply` gives for `need` and `number` is to be added to `value`. */
    whet_dwarf_need need;
    uint64_t number;
};

/* False unless `expression`, which is not empty, is such a location. Addresses take 8 bytes. */
WHET_HELPER bool whet_inline_match_location(whet_bytes expression, bool big_endian,
                                            const whet_dwarf_machine *machine,
                                            const uint64_t *initial,
                                            struct whet_inline_location *out)
{
    const uint8_t *at = expression.data, *end = at + expression.size;
    unsigned code = *at++;
    if (code - WHET_OP_reg0 < 32) {
        out->place = WHET_DWARF_IN_REGISTER;
        out->value = code - WHET_OP_reg0;
        return at == end;
    }
    if (code == WHET_OP_fbreg) {
        out->has_need = true;
        out->need = WHET_DWARF_NEED_FRAME_BASE;
        if (!whet_inline_sleb(&at, end, &out->value))
            return false;
    } else if (code - WHET_OP_breg0 < 32) {
        out->has_need = true;
        out->number = code - WHET_OP_breg0;
        if (!whet_inline_sleb(&at, end, &out->value))
            return false;
    } else if (code == WHET_OP_plus_uconst) { /* The offset of a member. */
        if (!initial || !whet_inline_uleb(&at, end, &out->value))
            return false;
        out->value += *initial;
    } else if (code - WHET_OP_lit0 < 32) {
        out->value = code - WHET_OP_lit0;
    } else if (code == WHET_OP_constu) {
        if (!whet_inline_uleb(&at, end, &out->value))
            return false;
    } else if (code == WHET_OP_addr && end - at >= 8 && !big_endian) {
        out->value = whet_inline_load(at, 8) + machine->load_bias;
        at += 8;
    } else if (code == WHET_OP_call_frame_cfa) {
        out->has_need = true;
        out->need = WHET_DWARF_NEED_CFA;
    } else {
        return false;
    }
    if (at == end)
        return true;
    out->place = WHET_DWARF_IS_VALUE;
    return at + 1 == end && *at == WHET_OP_stack_value;
}

WHET_INLINE whet_status whet_dwarf_evaluate(whet_bytes expression, whet_dwarf_encoding encoding,
                                            const whet_dwarf_machine *machine,
                                            const uint64_t *initial, whet_dwarf_piece *pieces,
                                            size_t *count)
{
    struct whet_inline_location found = {WHET_DWARF_IN_MEMORY, 0, false, WHET_DWARF_NEED_REGISTER,
                                         0};
    if (!WHET_FAST(encoding.address_size == 8 && *count && expression.data && expression.size &&
                   whet_inline_match_location(expression, encoding.big_endian, machine, initial,
                                              &found))) {
        size_t copy = *count;
        whet_status status =
            whet_general_evaluate(expression, encoding, machine, initial, pieces, &copy);
        *count = copy;
        return status;
    }
    if (found.has_need) {
        whet_dwarf_request request = {found.need, 8, found.number, 0, {NULL, 0}};
        uint64_t base;
        if (!machine->supply(machine->context, &request, &base)) {
            *count = 0;
            return WHET_NOT_FOUND;
        }
        found.value += base;
    }
    pieces->place = found.place;
    pieces->value = found.value;
    pieces->offset = 0;
    pieces->bytes = whet_inline_bytes(NULL, 0);
    pieces->bit_size = pieces->bit_offset = 0;
    *count = 1;
    return WHET_OK;
}

#ifdef __cplusplus
}
#endif

#endif
