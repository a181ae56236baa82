/* SPDX-License-Identifier: MIT
 * The former interface of the unwinder, until its callers have been converted. */
#include "unwind/unwind.h"

void unwind_set_aarch64_register(struct unwind_registers *registers, unsigned number,
                                 uint64_t value)
{
    unsigned index = arch_register_index(&arch_aarch64, number);
    if (index < REGISTER_COUNT) {
        registers->value[arch_x86_64.registers[index].dwarf] = value;
        registers->known |= 1U << arch_x86_64.registers[index].dwarf;
    }
}

enum unwind_end unwind_former(const struct unwind_target *target, struct unwind_registers *old,
                              struct unwind_frame *frames, size_t capacity, size_t *count)
{
    struct unwind_target with_arch = *target;
    with_arch.arch = target->is_aarch64 ? &arch_aarch64 : &arch_x86_64;
    struct registers r = {.exact = old->exact, .sp_is_low = old->sp_is_low};
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        r.value[i] = old->value[arch_x86_64.registers[i].dwarf];
        r.known |= (old->known >> arch_x86_64.registers[i].dwarf & 1) << i;
    }
    enum unwind_end end = (unwind_stack)(&with_arch, &r, frames, capacity, count);
    *old = (struct unwind_registers){.exact = r.exact, .sp_is_low = r.sp_is_low};
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        old->value[arch_x86_64.registers[i].dwarf] = r.value[i];
        old->known |= (r.known >> i & 1) << arch_x86_64.registers[i].dwarf;
    }
    return end;
}
