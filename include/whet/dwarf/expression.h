/* SPDX-License-Identifier: MIT
 * Expressions and location descriptions (DWARF 5, 2.5 and 2.6). Part of whet/dwarf.h. */
#ifndef WHET_DWARF_EXPRESSION_H
#define WHET_DWARF_EXPRESSION_H

#include "whet/dwarf/entries.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    /* All of DW_OP_litN, regN and bregN come as DW_OP_lit0, reg0 and breg0, with N as the first
     * operand. */
    uint8_t opcode;
    uint64_t operands[2]; /* In two's complement if signed; 0 if absent; for a block, its size. */
    whet_bytes block;
} whet_dwarf_operation;

typedef struct {
    WHET_PRIVATE(8);
} whet_dwarf_operations;

WHET_API void whet_dwarf_operations_open(whet_dwarf_operations *it, whet_bytes expression,
                                         whet_dwarf_encoding encoding);
WHET_API bool whet_dwarf_operations_next(whet_dwarf_operations *it,
                                         whet_dwarf_operation *operation);
WHET_API bool whet_dwarf_operations_check(const whet_dwarf_operations *it, whet_error *err);

/* What an evaluation needs from the caller. More may be added, so `supply` must refuse unknown
 * ones. */
typedef enum {
    WHET_DWARF_NEED_REGISTER, /* The low `size` bytes of register `number`. */
    WHET_DWARF_NEED_MEMORY,   /* The integer of `size` bytes at address `number`, in `space`. */
    WHET_DWARF_NEED_FRAME_BASE,
    WHET_DWARF_NEED_CFA,
    WHET_DWARF_NEED_OBJECT_ADDRESS,
    WHET_DWARF_NEED_TLS_ADDRESS, /* Of offset `number` in the module's thread-local storage. */
    WHET_DWARF_NEED_ENTRY_VALUE, /* What `expression` gave on entry to the function. */
    WHET_DWARF_NEED_PARAMETER,   /* The value of the parameter at offset `number` in the unit. */
    WHET_DWARF_NEED_VARIABLE,    /* The value of the variable at `number` in .debug_info. */
} whet_dwarf_need;

typedef struct {
    whet_dwarf_need need;
    unsigned size; /* At most 8. */
    uint64_t number, space;
    whet_bytes expression;
} whet_dwarf_request;

/* Gives an evaluation access to the state of the program. */
typedef struct {
    /* Sets `*value`, or returns false if the value is unknown. The callback may evaluate other
     * expressions. `request` is valid only during the call. */
    bool (*supply)(void *context, const whet_dwarf_request *request, uint64_t *value);
    void *context;
    uint64_t load_bias; /* Added to the addresses that DW_OP_addr and DW_OP_addrx give. */
    /* For base types, indexed addresses and calls. If it is NULL, those are WHET_UNSUPPORTED. */
    const whet_dwarf_unit *unit;
} whet_dwarf_machine;

typedef enum {
    WHET_DWARF_NOWHERE,     /* Optimized out. */
    WHET_DWARF_IN_MEMORY,   /* At address `value`. Also the result of a plain expression. */
    WHET_DWARF_IN_REGISTER, /* In register number `value`. */
    WHET_DWARF_IS_VALUE,    /* Not stored anywhere; `value` is the object's value. */
    WHET_DWARF_IS_BYTES,    /* Not stored anywhere; `bytes` is the object's value. */
    WHET_DWARF_IS_POINTER,  /* To `offset` bytes into the object at `value` in .debug_info. */
} whet_dwarf_place;

typedef struct {
    whet_dwarf_place place;
    uint64_t value;
    int64_t offset;
    whet_bytes bytes;
    uint64_t bit_size, bit_offset; /* Both are 0 if the object is not in pieces. */
} whet_dwarf_piece;

/* Finds the pieces of an object; most objects have one. `*count` is the capacity of `pieces` on
 * entry, and the number of pieces on return. The stack starts with `*initial`, unless `initial` is
 * NULL. No state is kept, so threads may share a machine whose `supply` is thread-safe.
 *
 * Unknown values are routine, so failure costs only a status, with no message: WHET_NOT_FOUND if
 * `supply` refused, WHET_OVER_LIMIT for too many pieces, steps or stack entries, WHET_UNSUPPORTED
 * for a type of over 8 bytes, and otherwise WHET_MALFORMED, as for a division by zero. */
WHET_API whet_status whet_dwarf_evaluate(whet_bytes expression, whet_dwarf_encoding encoding,
                                         const whet_dwarf_machine *machine, const uint64_t *initial,
                                         whet_dwarf_piece *pieces, size_t *count);

#ifdef __cplusplus
}
#endif

#ifdef WHET_USES_INLINE
#include "whet/dwarf/inline/expression.h"
#endif

#endif
