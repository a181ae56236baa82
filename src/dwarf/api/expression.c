/* SPDX-License-Identifier: MIT
 * The operands of each operation, and the public iterator over an expression (DWARF 5, 2.5). */
#include "dwarf/api/expression.h"

#include "base/error.h"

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
