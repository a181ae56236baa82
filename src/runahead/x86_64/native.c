/* SPDX-License-Identifier: MIT
 * Plans, encodes and calls the stubs of native.h (Intel SDM volume 2, chapter 2). */
#include "runahead/x86_64/native.h"

#include <sys/mman.h>
#include <xmmintrin.h>

#include "runahead/x86_64/xstate.h"

enum {
    STUBS_SIZE = 8 << 20,
    LARGEST_STUB = 512,
    CALLEE_SAVED = 1 << RBX | 1 << RBP | 0xf000,
    NO_VECTOR = 0xff,
};

/* The header of a stub: what run_native() must do before and after calling it. */
struct native {
    uint16_t tested, defined, undefined; /* The flags that it reads, sets and leaves undefined. */
    uint8_t memory_size, alignment_mask;
    bool writes_memory, has_flags, has_vectors, has_x87;
    uint8_t cleared_vector, kept_bytes; /* VEX and EVEX clear the rest of the vector they write. */
} __attribute__((aligned(16)));         /* The stub's code follows. */

/* The registers that a stub moves from and to the machine, and where its code is being written. */
struct plan {
    struct native native;
    uint16_t loaded, stored;        /* A bit for each general register. */
    uint8_t masks;                  /* A bit for each mask register that is loaded and stored. */
    uint8_t widths[32];             /* The bytes to load of each vector register. */
    uint8_t written, written_width; /* The vector that is stored. */
    bool is_legacy;
    uint8_t base; /* The register that points at the machine. */
    uint8_t *out;
};

static ALWAYS_INLINE void call_stub(struct machine *m, const struct native *native)
{
    ((void (*)(struct machine *))(uintptr_t)(native + 1))(m);
}

/* For a thread that has unmasked a floating-point exception. The flags are cleared first, because a
 * flag that was raised earlier does not trap. */
static __attribute__((noinline)) void call_stub_that_may_trap(struct machine *m,
                                                              const struct native *native)
{
    uint64_t before[COUNT_OF(m->registers)];
    memcpy(before, m->registers, sizeof before);
    m->mxcsr = xstate_get_mxcsr(m);
    _mm_setcsr((m->mxcsr | MXCSR_MASKS) & ~(uint32_t)MXCSR_FLAGS);
    call_stub(m, native);
    if (_mm_getcsr() & (~m->mxcsr & MXCSR_MASKS) >> 7) {
        memcpy(m->registers, before, sizeof before);
        machine_stop(m, RUNAHEAD_FAULT);
    }
}

static void run_native(struct machine *m, const struct instruction *in)
{
    const struct native *native = in->native;
    uint64_t address = address_of(m, in);
    get_flags(m, native->tested);
    if (native->has_vectors)
        xstate_need(m);
    if (native->has_x87 && (~m->x87.control & MXCSR_FLAGS)) /* An exception is unmasked. */
        machine_stop(m, RUNAHEAD_UNSUPPORTED);
    if (native->memory_size) {
        if (address & native->alignment_mask)
            machine_stop(m, RUNAHEAD_FAULT);
        /* A store may be masked, so its operand is read too. Writing it back unchanged then tests
         * for write access, before any register changes. */
        machine_read(m, address, m->native_operand, native->memory_size);
        if (native->writes_memory &&
            !overlay_find_fast(m->memory, address, native->memory_size, OVERLAY_WRITE))
            machine_write(m, address, m->native_operand, native->memory_size);
    }
    if (native->writes_memory)
        m->loaded = 0;
    m->native_flags = m->flags & STATUS_FLAGS;
    if (native->has_vectors && unlikely(~m->mxcsr & MXCSR_MASKS))
        call_stub_that_may_trap(m, native);
    else
        call_stub(m, native);
    if (native->has_flags) {
        m->flags ^= (m->flags ^ m->native_flags) & STATUS_FLAGS;
        m->undefined = (m->undefined & ~(uint64_t)native->defined) | native->undefined;
    }
    if (native->cleared_vector != NO_VECTOR)
        for (unsigned at = native->kept_bytes; at < sizeof *m->vectors; at += 16)
            memset(m->vectors[native->cleared_vector] + at, 0, 16);
    if (native->writes_memory)
        machine_write(m, address, m->native_operand, native->memory_size);
}

static bool needs_alignment(const ZydisDecodedInstruction *info, unsigned size)
{
    switch (info->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_AVX1:
    case ZYDIS_EXCEPTION_CLASS_E1:
    case ZYDIS_EXCEPTION_CLASS_E1NF:
        return true;
    default:
        return info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && size == 16 &&
               info->mnemonic != ZYDIS_MNEMONIC_MOVUPS && info->mnemonic != ZYDIS_MNEMONIC_MOVUPD &&
               info->mnemonic != ZYDIS_MNEMONIC_MOVDQU && info->mnemonic != ZYDIS_MNEMONIC_LDDQU &&
               info->mnemonic != ZYDIS_MNEMONIC_PCMPESTRI &&
               info->mnemonic != ZYDIS_MNEMONIC_PCMPESTRM &&
               info->mnemonic != ZYDIS_MNEMONIC_PCMPISTRI &&
               info->mnemonic != ZYDIS_MNEMONIC_PCMPISTRM;
    }
}

static bool plan_memory(struct plan *plan, const ZydisDecodedInstruction *info,
                        const ZydisDecodedOperand *operand)
{
    unsigned size = operand->size / 8;
    plan->native.memory_size = (uint8_t)size;
    plan->native.alignment_mask = (uint8_t)(needs_alignment(info, size) ? size - 1 : 0);
    plan->native.writes_memory = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    return operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
           operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && size > 0 && size <= 64;
}

/* Even a register that is only written is loaded, since part of it may stay. */
static bool plan_register(struct plan *plan, const ZydisDecodedOperand *operand)
{
    ZydisRegister name = operand->reg.value;
    bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    uint8_t number = (uint8_t)ZydisRegisterGetId(name);
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        number = (uint8_t)ZydisRegisterGetId(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name));
        plan->loaded |= (uint16_t)(1 << number);
        plan->stored |= (uint16_t)(is_written << number);
        return number != RSP;
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM: {
        uint8_t width = (uint8_t)(ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8);
        plan->widths[number] = MAX(plan->widths[number], width);
        plan->native.has_vectors = true;
        if (!is_written)
            return true;
        bool is_first = plan->written == NO_VECTOR;
        plan->written = number;
        plan->written_width = width;
        return is_first;
    }
    case ZYDIS_REGCLASS_MASK:
        plan->masks |= (uint8_t)(1 << number);
        return plan->native.has_vectors = true;
    case ZYDIS_REGCLASS_FLAGS:
        return plan->native.has_flags = true;
    case ZYDIS_REGCLASS_X87:
        return plan->native.has_x87;
    default:
        return name == ZYDIS_REGISTER_X87STATUS || name == ZYDIS_REGISTER_X87CONTROL ||
               name == ZYDIS_REGISTER_X87TAG || name == ZYDIS_REGISTER_MXCSR;
    }
}

static void plan_flags(struct native *native, const ZydisDecodedInstruction *info)
{
    const ZydisAccessedFlags *flags = info->cpu_flags;
    native->tested = (uint16_t)(flags->tested & STATUS_FLAGS);
    native->undefined = (uint16_t)(flags->undefined & STATUS_FLAGS);
    /* A count of 0 leaves each flag as it was, which may be undefined. */
    if (info->meta.category != ZYDIS_CATEGORY_SHIFT && info->meta.category != ZYDIS_CATEGORY_ROTATE)
        native->defined =
            (uint16_t)((flags->modified | flags->set_0 | flags->set_1) & STATUS_FLAGS);
}

static bool make_plan(struct plan *plan, const struct decoded *decoded)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    struct native *native = &plan->native;
    plan->written = NO_VECTOR;
    plan->is_legacy = info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    native->has_vectors = native->has_x87 = decoded_is_x87(decoded);
    for (const ZydisDecodedOperand *operand = decoded->operands;
         operand < decoded->operands + info->operand_count; operand++) {
        bool fits = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            fits = plan_memory(plan, info, operand);
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            fits = plan_register(plan, operand);
        if (!fits)
            return false;
    }
    native->has_vectors |= info->meta.category == ZYDIS_CATEGORY_CONVERT; /* They use MXCSR. */
    if (native->has_flags)
        plan_flags(native, info);
    native->cleared_vector = plan->is_legacy ? NO_VECTOR : plan->written;
    native->kept_bytes = plan->written_width;
    /* None of these registers needs a REX prefix, which an operand such as AH rules out. */
    static const uint8_t bases[] = {RDI, RSI, RDX, RCX, RAX};
    for (size_t i = 0; i < COUNT_OF(bases); i++)
        if (!(plan->loaded >> (plan->base = bases[i]) & 1))
            return true;
    return false;
}

#define EMIT(plan, ...)                                                                            \
    ((plan)->out =                                                                                 \
         mempcpy((plan)->out, (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})))

/* The ModRM byte and displacement of a field of the machine. */
static void emit_field(struct plan *plan, unsigned reg, size_t offset)
{
    EMIT(plan, (uint8_t)(0x80 | (reg & 7) << 3 | plan->base), (uint8_t)offset,
         (uint8_t)(offset >> 8), 0, 0);
}

#define FIELD(name) offsetof(struct machine, name)

/* MOVUPS, in an encoding that suits the instruction and the register. */
static void emit_vector_move(struct plan *plan, unsigned number, unsigned width, bool stores)
{
    unsigned low_half = !(number & 8);
    if (number >= 16 || width == 64)
        EMIT(plan, 0x62, (uint8_t)(low_half << 7 | (number < 16 ? 0x71 : 0x61)), 0x7c,
             (uint8_t)(width / 32 << 5 | 8));
    else if (!plan->is_legacy)
        EMIT(plan, 0xc5, (uint8_t)(low_half << 7 | 0x78 | width / 32 << 2));
    else
        EMIT(plan, low_half ? 0x40 : 0x44, 0x0f);
    EMIT(plan, stores ? 0x11 : 0x10);
    emit_field(plan, number, FIELD(vectors) + 64 * (size_t)number);
}

/* POPF is slow. */
static bool needs_old_flags(const struct native *native)
{
    return native->tested || (native->defined | native->undefined) != STATUS_FLAGS;
}

static void emit_moves(struct plan *plan, bool stores)
{
    for (unsigned i = 0; i < 32; i++) {
        if (stores ? i == plan->written : plan->widths[i])
            emit_vector_move(plan, i, stores ? plan->written_width : plan->widths[i], stores);
        if (i < 16 && ((stores ? plan->stored : plan->loaded) >> i & 1)) {
            EMIT(plan, i < 8 ? 0x48 : 0x4c, stores ? 0x89 : 0x8b); /* MOV */
            emit_field(plan, i, FIELD(registers) + 8 * (size_t)i);
        }
        if (i < 8 && (plan->masks >> i & 1)) {
            EMIT(plan, 0xc4, 0xe1, 0xf8, stores ? 0x91 : 0x90); /* KMOVQ */
            emit_field(plan, i, FIELD(masks) + 8 * (size_t)i);
        }
    }
    if (plan->native.has_x87) {
        EMIT(plan, 0xdd); /* FNSAVE, which also resets our own x87 unit, or FRSTOR */
        emit_field(plan, stores ? 6 : 4, FIELD(x87));
    }
    if (plan->native.has_flags && stores) {
        EMIT(plan, 0x9c, 0x8f); /* PUSHF, POP */
        emit_field(plan, 0, FIELD(native_flags));
    } else if (plan->native.has_flags && needs_old_flags(&plan->native)) {
        EMIT(plan, 0xff); /* PUSH, POPF */
        emit_field(plan, 6, FIELD(native_flags));
        EMIT(plan, 0x9d);
    }
}

static bool emit_instruction(struct plan *plan, const struct decoded *decoded)
{
    ZydisEncoderRequest request;
    if (!ZYAN_SUCCESS(ZydisEncoderDecodedInstructionToEncoderRequest(
            &decoded->info, decoded->operands, decoded->info.operand_count_visible, &request)))
        return false;
    request.prefixes = 0;
    request.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_NONE;
    for (ZydisEncoderOperand *operand = request.operands;
         operand < request.operands + request.operand_count; operand++) {
        operand->mem.base = ZydisRegisterEncode(ZYDIS_REGCLASS_GPR64, plan->base);
        operand->mem.index = ZYDIS_REGISTER_NONE;
        operand->mem.scale = 0;
        operand->mem.displacement = FIELD(native_operand);
    }
    ZyanUSize size = ZYDIS_MAX_INSTRUCTION_LENGTH;
    if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, plan->out, &size)))
        return false;
    plan->out += size;
    return true;
}

static bool emit_stub(struct plan *plan, const struct decoded *decoded)
{
    for (unsigned i = 0; i < 16; i++)
        if (plan->loaded & CALLEE_SAVED & 1 << i)
            EMIT(plan, i < 8 ? 0x40 : 0x41, (uint8_t)(0x50 | (i & 7))); /* PUSH */
    if (plan->base != RDI)
        EMIT(plan, 0x48, 0x89, (uint8_t)(0xf8 | plan->base)); /* MOV from RDI */
    emit_moves(plan, false);
    if (!emit_instruction(plan, decoded))
        return false;
    emit_moves(plan, true);
    if (!plan->is_legacy && plan->native.has_vectors)
        EMIT(plan, 0xc5, 0xf8, 0x77); /* VZEROUPPER */
    for (unsigned i = 16; i-- > 0;)
        if (plan->loaded & CALLEE_SAVED & 1 << i)
            EMIT(plan, i < 8 ? 0x40 : 0x41, (uint8_t)(0x58 | (i & 7))); /* POP */
    EMIT(plan, 0xc3);
    return true;
}

bool native_compile(struct native_stubs *stubs, struct instruction *in,
                    const struct decoded *decoded)
{
    /* Built on the stack, then copied: each store near code that has run flushes the pipeline. */
    uint8_t code[LARGEST_STUB - sizeof(struct native)];
    struct plan plan = {.out = code};
    if (!stubs->memory || !make_plan(&plan, decoded) || !emit_stub(&plan, decoded))
        return false;
    size_t size = (size_t)(plan.out - code);
    uint8_t *at = stubs->memory + stubs->used;
    memcpy(mempcpy(at, &plan.native, sizeof plan.native), code, size);
    stubs->used += align_up(sizeof plan.native + size, _Alignof(struct native));
    in->native = (const void *)at;
    in->run = run_native;
    return true;
}

bool native_open(struct native_stubs *stubs)
{
    /* Stubs are written in the middle of a burst, where mprotect() would lengthen the pause.
     * NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec) */
    void *memory = mmap(NULL, STUBS_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *stubs = (struct native_stubs){.memory = memory == MAP_FAILED ? NULL : memory};
    return stubs->memory;
}

bool native_is_full(const struct native_stubs *stubs)
{
    return stubs->used > STUBS_SIZE - LARGEST_STUB;
}

void native_close(struct native_stubs *stubs)
{
    if (stubs->memory)
        munmap(stubs->memory, STUBS_SIZE);
}
