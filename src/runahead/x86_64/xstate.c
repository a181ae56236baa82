/* SPDX-License-Identifier: MIT
 * Parses the XSAVE area. ptrace gives the standard format, with initial values in unused parts. */
#include "runahead/x86_64/xstate.h"

#include <cpuid.h>
#include <elf.h>
#include <xmmintrin.h>

enum {
    LEGACY_SIZE = 512,
    MAX_AREA_SIZE = 4096,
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
            offsets[i] + size > MAX_AREA_SIZE)
            offsets[i] = 0;
    }
    known = true;
    return offsets[part];
}

/* FXSAVE sets a tag bit for each register in use. FRSTOR wants the tag 3 for each empty one. */
static void convert_x87(struct x87_state *out, const struct user_fpregs_struct *legacy)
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
        uint8_t bytes[MAX_AREA_SIZE];
    } area;
    size_t ymm = xstate_offset(XSTATE_YMM), zmm = xstate_offset(XSTATE_ZMM);
    size_t upper = xstate_offset(XSTATE_UPPER_REGISTERS);
    size_t size = ymm ? ymm + 256 : LEGACY_SIZE;
    if (upper)
        size = upper + 1024;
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
    convert_x87(&m->x87, &area.legacy);
    xstate_set_mxcsr(m, area.legacy.mxcsr);
    m->has_vectors = true;
}

void xstate_set_mxcsr(struct machine *m, uint32_t mxcsr)
{
    if (mxcsr >> 16)
        machine_stop(m, RUNAHEAD_FAULT);
    /* An exact underflow traps if unmasked, but raises no flag under our mask: we would miss it. */
    if (!(mxcsr & UNDERFLOW_MASK))
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    m->mxcsr = mxcsr;
    _mm_setcsr(mxcsr | MXCSR_MASKS);
}

uint32_t xstate_get_mxcsr(const struct machine *m)
{
    return m->mxcsr | (_mm_getcsr() & MXCSR_FLAGS);
}
