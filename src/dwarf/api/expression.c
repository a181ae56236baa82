/* SPDX-License-Identifier: MIT
 * The operands of each operation, and the public iterator over an expression (DWARF 5, 2.5). */
#include "dwarf/api/expression.h"

#include "base/error.h"
#include "whet/dwarf/inline/expression.h"

#define OPERANDS(name, opcode, ...) [name] = {__VA_ARGS__},
const uint8_t expression_operand_forms[256][2] = {DWARF_OPERATIONS(OPERANDS)};

bool whet_general_operations_next(struct whet_inline_operations *self,
                                  whet_dwarf_operation *operation)
{
    _Static_assert(sizeof *self <= sizeof(whet_dwarf_operations), "no room");
    struct cursor c = {
        .pos = self->pos, .end = self->end, .swap = order_flip(self->encoding.big_endian)};
    bool found = expression_read(&c, self->encoding, operation);
    self->pos = c.pos;
    self->end = c.end;
    self->failed |= c.failed;
    return found;
}

bool whet_general_operations_check(const struct whet_inline_operations *self, whet_error *err)
{
    return !self->failed ||
           error_set(err, WHET_MALFORMED, "expression+%#zx: an operation is unknown or cut short",
                     (size_t)(self->pos - self->start));
}
