/* SPDX-License-Identifier: MIT
 * ptrace gives the standard format, with the initial values in parts that are not in use. */
#include "runahead/x86_64/xstate.h"

#include <cpuid.h>
#include <elf.h>
#include <xmmintrin.h>

enum {
    LEGACY_SIZE = 512,
    LARGEST = 4096,
    UNDERFLOW_MASK = 1 << 11,
};

size_t xstate_offset(enum xstate_part part)
{
    static _Thread_local unsigned offsets[XSTATE_UPPER_REGISTERS + 1];
    static _Thread_local bool known; /* CPUID is slow in a virtual machine. */
    for (unsigned i = XSTATE_YMM, size, ecx, edx; !known && i < COUNT_OF(offsets); i++) {
        bool enabled =
            i == XSTATE_YMM ? __builtin_cpu_supports("avx") : __builtin_cpu_supports("avx512f");
        if (!enabled || !__get_cpuid_count(0xd, i, &size, &offsets[i], &ecx, &edx) ||
            offsets[i] + size > LARGEST)
            offsets[i] = 0;
    }
    known = true;
    return offsets[part];
}

/* FXSAVE has a bit for each register that is in use, and FRSTOR wants 3 for each that is not. */
static void take_x87(struct x87_state *out, const struct user_fpregs_struct *legacy)
{
    *out = (struct x87_state){.control = legacy->cwd, .status = legacy->swd};
    for (size_t i = 0; i < 8; i++) {
        out->tags |= legacy->ftw >> i & 1 ? 0 : 3u << 2 * i;
        memcpy(out->stack[i], &legacy->st_space[4 * i], sizeof out->stack[i]);
    }
}

void xstate_load(struct machine *m)
{
    union {
        struct user_fpregs_struct legacy;
        uint8_t bytes[LARGEST];
    } area;
    size_t ymm = xstate_offset(XSTATE_YMM), zmm = xstate_offset(XSTATE_ZMM);
    size_t upper = xstate_offset(XSTATE_UPPER_REGISTERS);
    size_t size = upper ? upper + 1024 : ymm ? ymm + 256 : LEGACY_SIZE;
    if (!m->thread->read_registers(m->thread->context, ymm ? NT_X86_XSTATE : NT_PRFPREG, &area,
                                   size))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    for (size_t i = 0; i < 16; i++) {
        memcpy(m->vectors[i], &area.legacy.xmm_space[4 * i], 16);
        if (ymm)
            memcpy(m->vectors[i] + 16, area.bytes + ymm + 16 * i, 16);
        if (upper)
            memcpy(m->vectors[i] + 32, area.bytes + zmm + 32 * i, 32);
    }
    if (upper) {
        memcpy(m->vectors + 16, area.bytes + upper, 1024);
        memcpy(m->masks, area.bytes + xstate_offset(XSTATE_MASKS), sizeof m->masks);
    }
    take_x87(&m->x87, &area.legacy);
    xstate_set_mxcsr(m, area.legacy.mxcsr);
    m->has_vectors = true;
}

void xstate_set_mxcsr(struct machine *m, uint32_t mxcsr)
{
    if (mxcsr >> 16)
        machine_stop(m, RUNAHEAD_FAULT);
    /* An exact underflow traps when it is unmasked, but raises no flag while we mask it. */
    if (!(mxcsr & UNDERFLOW_MASK))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    m->mxcsr = mxcsr;
    _mm_setcsr(mxcsr | MXCSR_MASKS);
}

uint32_t xstate_get_mxcsr(const struct machine *m)
{
    return m->mxcsr | (_mm_getcsr() & MXCSR_FLAGS);
}
