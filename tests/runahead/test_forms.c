/* SPDX-License-Identifier: MIT
 * Every form of instruction that the interpreter accepts, against the processor.
 *
 * A traced child shares an arena with us. Its code is all INT3 but for the instruction on trial, so
 * both the child and the burst stop right after that, even if it repeats or branches. The child
 * never runs an instruction that the interpreter refuses. */
#include "support/support.h"

#ifdef __x86_64__

#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runahead/x86_64/interpreter.h"
#include "runahead/x86_64/xstate.h"

enum {
    /* The arena's parts. The page before DATA and the last one cannot be touched. */
    PAGE = 4096,
    DATA = 3 * PAGE,
    CONSTANTS = 5 * PAGE,
    DATA_END = 6 * PAGE,
    ARENA = 7 * PAGE,
    CODE_SIZE = 2 * PAGE,

    POOL = 1 << 18,
    MAX_FORMS = 1 << 16,
    INT3 = 0xcc,
};

enum scheme {
    LEGACY,
    VEX,
    EVEX
};

/* The fields that make a form. Registers, addresses and immediates vary within it. */
struct encoding {
    unsigned scheme, prefixes, map, opcode, wide, length, broadcast, masking, modrm;
};

union xsave {
    struct user_fpregs_struct legacy;
    uint64_t words[2048];
    uint8_t bytes[16384];
};

struct trial {
    uint8_t bytes[32];
    struct decoded decoded;
    struct user_regs_struct registers;
    uint64_t undefined;
    bool is_plain; /* Nothing but a fault of the processor's excuses ending the burst. */
};

static struct {
    uint64_t seed;
    pid_t child;
    uint8_t *arena, pool[POOL];
    ZydisDecoder zydis;
    struct runahead *runahead;
    struct overlay overlay;
    struct user_regs_struct first;
    union xsave before, after;
    size_t xsave_size, forms, accepted, trials, compared, faults, failures;
} rig;

static unsigned below(unsigned bound)
{
    return (unsigned)random_below(&rig.seed, bound);
}

static uint64_t place(uint64_t offset)
{
    return (uintptr_t)rig.arena + offset;
}

static uint64_t random_integer(void)
{
    uint64_t any = random_next(&rig.seed), top = (uint64_t)1 << ((8 << below(4)) - 1);
    switch (below(8)) {
    case 0:
        return (uint64_t)below(3) - 1;
    case 1:
        return top - below(2);
    case 2:
        return below(2) ? -top : (any & -(2 * top)) | (top - below(2));
    case 3:
        return below(70);
    case 4:
        return (uint64_t)((int64_t)any >> below(64));
    default:
        return any;
    }
}

/* Zeros, denormals, infinities and NaNs, and numbers near enough to 1 to round and convert. */
static uint64_t random_float(unsigned exponent_bits, unsigned fraction_bits)
{
    uint64_t highest = (1u << exponent_bits) - 1;
    uint64_t exponent = below(3) ? highest / 2 + below(40) - 6 : below(2) * highest;
    uint64_t fraction = below(4) ? random_next(&rig.seed) >> (64 - fraction_bits) : 0;
    return ((uint64_t)below(2) << exponent_bits | exponent) << fraction_bits | fraction;
}

static void fill_pool(void)
{
    uint64_t word = 0;
    for (unsigned at = 0, kind = 0; at < POOL; at += 8) {
        kind = at % 32 ? kind : below(5);
        if (kind == 0)
            word = random_float(11, 52);
        else if (kind == 1)
            word = random_float(8, 23) << 32 | random_float(8, 23);
        else if (kind == 2) /* Elements that are often equal. */
            word = random_next(&rig.seed) & (below(2) ? 0x0101010101010101 : 0x0100000001);
        else if (below(4))
            word = random_integer();
        memcpy(rig.pool + at, &word, 8);
    }
}

static void fill(void *out, unsigned size)
{
    memcpy(out, rig.pool + 16 * (size_t)below((POOL - size) / 16), size);
}

static unsigned access_at(uint64_t offset)
{
    return offset < CODE_SIZE                    ? OVERLAY_READ | OVERLAY_EXECUTE
           : offset < DATA || offset >= DATA_END ? 0
           : offset < CONSTANTS                  ? OVERLAY_READ | OVERLAY_WRITE
                                                 : OVERLAY_READ;
}

static unsigned read_piece(void *context, uint64_t address, uint8_t *out)
{
    (void)context;
    unsigned access = access_at(address - place(0));
    if (access)
        memcpy(out, rig.arena + (address - place(0)), OVERLAY_PIECE);
    return access;
}

static bool read_registers(void *context, int note_type, void *out, size_t size)
{
    (void)context;
    if (note_type != NT_X86_XSTATE && note_type != NT_PRFPREG)
        return ptrace(PTRACE_GETREGSET, rig.child, (void *)(uintptr_t)note_type,
                      &(struct iovec){out, size}) == 0;
    memcpy(out, &rig.before, size);
    return true;
}

static void transfer_xsave(enum __ptrace_request request, union xsave *area)
{
    struct iovec span = {area, rig.xsave_size};
    uintptr_t note_type = xstate_offset(XSTATE_YMM) ? NT_X86_XSTATE : NT_PRFPREG;
    CHECK(ptrace(request, rig.child, (void *)note_type, &span) == 0);
    rig.xsave_size = span.iov_len;
}

static void start_rig(void)
{
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    rig.arena =
        mmap(NULL, ARENA, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    CHECK(rig.arena != MAP_FAILED);
    rig.child = fork();
    if (rig.child == 0) {
        mprotect(rig.arena, ARENA, PROT_NONE);
        mprotect(rig.arena, CODE_SIZE, PROT_READ | PROT_EXEC);
        mprotect(rig.arena + DATA, CONSTANTS - DATA, PROT_READ | PROT_WRITE);
        mprotect(rig.arena + CONSTANTS, DATA_END - CONSTANTS, PROT_READ);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0)
            raise(SIGSTOP);
        _exit(1);
    }
    int status;
    CHECK(waitpid(rig.child, &status, 0) == rig.child && WIFSTOPPED(status));
    CHECK(ptrace(PTRACE_SETOPTIONS, rig.child, NULL, (void *)PTRACE_O_EXITKILL) == 0);
    CHECK(ptrace(PTRACE_GETREGS, rig.child, NULL, &rig.first) == 0);
    rig.first.orig_rax = UINT64_MAX; /* No system call is to be restarted. */
    rig.xsave_size = sizeof rig.before;
    transfer_xsave(PTRACE_GETREGSET, &rig.before);
    whet_error err;
    CHECK_OK(rig.runahead = runahead_open(&test_warnings, &err));
    ZydisDecoderInit(&rig.zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&rig.zydis, ZYDIS_DECODER_MODE_MPX, false);
    fill_pool();
}

static void end_rig(void)
{
    kill(rig.child, SIGKILL);
    waitpid(rig.child, NULL, 0);
    runahead_close(rig.runahead);
    munmap(rig.arena, ARENA);
}

/* Encodings */

static const char *const legacy_prefixes[] = {"",         "\x66",     "\xf3", "\xf2",
                                              "\x66\xf3", "\x66\xf2", "\xf0", "\x66\xf0"};

/* Random bits in place of `usual`, for some of the fields when `varies`. */
static unsigned field(bool varies, unsigned usual, unsigned bound)
{
    return varies && below(3) ? below(bound) : usual;
}

static void encode(const struct encoding *e, bool varies, uint8_t *out)
{
    static const char *const escapes[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
    uint8_t *at = out;
    if (varies && !below(8))
        *at++ = 0x67;
    if (varies && !below(8))
        *at++ = (uint8_t)"\x64\x65\x2e\x3e"[below(4)];
    unsigned extensions = field(varies, 0, 16), source = field(varies, 0, 32);
    unsigned third = e->wide << 7 | (~source & 15) << 3 | e->prefixes;
    if (e->scheme == LEGACY) {
        at = (uint8_t *)stpcpy((char *)at, legacy_prefixes[e->prefixes]);
        if (e->wide || (varies && below(2)))
            *at++ = (uint8_t)(0x40 | e->wide << 3 | (extensions & 7));
        at = (uint8_t *)stpcpy((char *)at, escapes[e->map]);
    } else if (e->scheme == VEX && varies && e->map == 1 && !e->wide && below(2)) {
        *at++ = 0xc5;
        *at++ = (uint8_t)((~extensions & 1) << 7 | third | e->length << 2);
    } else if (e->scheme == VEX) {
        *at++ = 0xc4;
        *at++ = (uint8_t)(~extensions << 5 | e->map);
        *at++ = (uint8_t)(third | e->length << 2);
    } else {
        *at++ = 0x62;
        *at++ = (uint8_t)(~extensions << 4 | e->map);
        *at++ = (uint8_t)(third | 4);
        *at++ =
            (uint8_t)(e->masking / 2 << 7 | field(varies, e->length, 4) << 5 | e->broadcast << 4 |
                      (source < 16 ? 8 : 0) | (e->masking ? 1 + field(varies, 0, 7) : 0));
    }
    *at++ = (uint8_t)e->opcode;
    *at++ = (uint8_t)(field(varies, e->modrm >> 6, 4) << 6 |
                      field(varies, e->modrm >> 3 & 7, 8) << 3 | field(varies, e->modrm & 7, 8));
    *at++ = (uint8_t)field(varies, 0x13, 256);
    for (; at + 4 <= out + 24; at += 4)
        memcpy(at, &(uint64_t){varies ? random_integer() : 0}, 4);
}

static bool decode(struct trial *t)
{
    ZydisDecoderContext context;
    struct decoded *d = &t->decoded;
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&rig.zydis, &context, t->bytes,
                                                      sizeof t->bytes, &d->info)) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&rig.zydis, &context, &d->info, d->operands,
                                                   d->info.operand_count));
}

static const ZydisInstructionAttributes repeats =
    ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;

/* Never 0. */
static uint64_t form_of(const struct decoded *d)
{
    const ZydisDecodedInstruction *a = &d->info;
    uint64_t parts[10 + ZYDIS_MAX_OPERAND_COUNT] = {a->mnemonic,
                                                    a->encoding,
                                                    a->opcode,
                                                    a->opcode_map,
                                                    a->operand_width,
                                                    a->avx.mask.mode,
                                                    a->avx.broadcast.mode,
                                                    a->avx.rounding.mode || a->avx.has_sae,
                                                    a->avx.vector_length,
                                                    a->attributes &
                                                        (repeats | ZYDIS_ATTRIB_HAS_LOCK)};
    for (size_t i = 0; i < a->operand_count_visible; i++) {
        const ZydisDecodedOperand *o = &d->operands[i];
        parts[10 + i] =
            (uint64_t)o->size << 16 | (uint64_t)o->type << 8 |
            (o->type == ZYDIS_OPERAND_TYPE_REGISTER ? ZydisRegisterGetClass(o->reg.value)
                                                    : ZYDIS_REGCLASS_INVALID);
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = random_next(&(uint64_t){hash ^ parts[i]});
    return hash | 1;
}

/* Operands */

#define AT(name) offsetof(struct user_regs_struct, name)

static unsigned long long *general(struct user_regs_struct *r, size_t number)
{
    static const size_t places[] = {AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp),
                                    AT(rsi), AT(rdi), AT(r8),  AT(r9),  AT(r10), AT(r11),
                                    AT(r12), AT(r13), AT(r14), AT(r15)};
    return (void *)((uint8_t *)r + places[number]);
}

/* NULL unless it is a general register. */
static unsigned long long *named(struct trial *t, ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64
               ? general(&t->registers, (uint8_t)ZydisRegisterGetId(whole))
               : NULL;
}

/* A quarter of a vector register; NULL if this processor has none. */
static uint8_t *quarter(union xsave *area, size_t number, size_t which)
{
    size_t start = xstate_offset(number >= 16 ? XSTATE_UPPER_REGISTERS
                                 : which >= 2 ? XSTATE_ZMM
                                              : XSTATE_YMM);
    if (number < 16 && which == 0)
        return (uint8_t *)&area->legacy.xmm_space[4 * number];
    if (!start)
        return NULL;
    return area->bytes + start +
           (number >= 16 ? 64 * (number - 16) + 16 * which
            : which >= 2 ? 32 * number + 16 * (which - 2)
                         : 16 * number);
}

static void choose_x87(struct trial *t)
{
    struct user_fpregs_struct *f = &rig.before.legacy;
    unsigned unmasked = below(16) ? 0 : below(64), raised = below(2) * below(64);
    f->cwd = (uint16_t)((0x7f & ~unmasked) | (unsigned)"\0\2\3\3"[below(4)] << 8 | below(4) << 10);
    f->swd = (uint16_t)((below(1 << 15) & 0x7f00) | raised | (raised & unmasked ? 0x8080 : 0));
    unsigned next = ((f->swd >> 11) + 7u) % 8; /* Mostly there is room for one more. */
    f->ftw = (uint16_t)(below(4) ? 0xff & ~(1u << next) : below(256));
    for (size_t i = 0; i < 8; i++) {
        uint64_t bits = random_float(11, 52);
        double value;
        memcpy(&value, &bits, 8);
        memcpy(&f->st_space[4 * i], &(long double){value}, 10);
        if (!below(8))
            fill(&f->st_space[4 * i], 10);
    }
    t->is_plain &= !unmasked;
}

static void choose_state(struct trial *t)
{
    struct user_regs_struct *r = &t->registers;
    *r = rig.first;
    for (size_t i = 0; i < 16; i++)
        *general(r, i) = i && !below(8) ? *general(r, below((unsigned)i)) : random_integer();
    r->rip = place(below(8) ? 256 + below(CODE_SIZE - 512) : PAGE - below(8));
    r->eflags = 0x202 | (below(1 << 12) & (STATUS_FLAGS | DF));
    r->fs_base = 64 * (uint64_t)below(1 << 20);
    r->gs_base = 64 * (uint64_t)below(1 << 20);
    t->undefined = below(4) ? 0 : below(1 << 12) & STATUS_FLAGS;
    fill(rig.arena + DATA, DATA_END - DATA);
    fill(rig.before.legacy.xmm_space, 256);
    static const unsigned sizes[] = {[XSTATE_YMM] = 256,
                                     [XSTATE_MASKS] = 64,
                                     [XSTATE_ZMM] = 512,
                                     [XSTATE_UPPER_REGISTERS] = 1024};
    rig.before.words[64] |= 3; /* Which parts are in use. */
    for (unsigned part = 0; part < COUNT_OF(sizes); part++) {
        if (sizes[part] && xstate_offset(part)) {
            fill(rig.before.bytes + xstate_offset(part), sizes[part]);
            rig.before.words[64] |= 1u << part;
        }
    }
    unsigned unmasked = below(16) ? 0 : below(64) << 7;
    rig.before.legacy.mxcsr = (below(1 << 16) & (below(2) ? 0xffc0 : 0xffff)) | MXCSR_MASKS;
    rig.before.legacy.mxcsr &= ~unmasked;
    t->is_plain = !unmasked;
    choose_x87(t);
}

static uint64_t address_in(struct trial *t, const ZydisDecodedOperand *o)
{
    const unsigned long long *base = named(t, o->mem.base), *index = named(t, o->mem.index);
    uint64_t sum = (uint64_t)o->mem.disp.value + (index ? *index * o->mem.scale : 0);
    if (o->mem.base)
        sum += base ? *base : t->registers.rip + t->decoded.info.length;
    if (t->decoded.info.address_width == 32 && o->mem.base != ZYDIS_REGISTER_RSP)
        sum = (uint32_t)sum;
    return sum + (o->mem.segment == ZYDIS_REGISTER_FS   ? t->registers.fs_base
                  : o->mem.segment == ZYDIS_REGISTER_GS ? t->registers.gs_base
                                                        : 0);
}

static void choose_indexes(const struct decoded *d, const ZydisDecodedOperand *o)
{
    size_t size = d->info.opcode & 1 ? 8 : 4;
    for (size_t at = 0; at < 64; at += size) {
        uint8_t *part = quarter(&rig.before, (uint8_t)ZydisRegisterGetId(o->mem.index), at / 16);
        if (part)
            memcpy(part + at % 16, &(int64_t){(int64_t)below(64) - 32}, size);
    }
}

/* Mostly well inside the data, but also across its pages and off its ends. */
static void aim(struct trial *t, ZydisDecodedOperand *o)
{
    uint64_t target = DATA + 1024 + below(CONSTANTS - DATA - 2048);
    if (!below(5))
        target = DATA + PAGE * below(4) + 16 - below(80);
    target = place(below(3) ? target & -(uint64_t)MIN(64, 16 << below(5)) : target);
    unsigned long long *base = named(t, o->mem.base), *index = named(t, o->mem.index);
    const ZydisDecodedInstruction *info = &t->decoded.info;
    if (o->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        choose_indexes(&t->decoded, o);
    if (index && (!base || base == index))
        *index = below(64);
    uint64_t distance = target - address_in(t, o);
    if (base && base != index) {
        *base += distance;
    } else if (info->raw.disp.size >= 32) {
        o->mem.disp.value = (int64_t)((uint64_t)o->mem.disp.value + distance);
        memcpy(t->bytes + info->raw.disp.offset, &o->mem.disp.value, info->raw.disp.size / 8);
    } else if (base) {
        *base += distance / (o->mem.scale + 1u);
    }
}

static bool is_inside(uint64_t address)
{
    return address >= place(DATA + 512) && address < place(CONSTANTS - 512);
}

static bool is_access(const ZydisDecodedOperand *o)
{
    return o->type == ZYDIS_OPERAND_TYPE_MEMORY && o->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

/* A branch goes to an INT3, or faults. `memory` is where an indirect one finds its target. */
static void aim_branch(struct trial *t, uint8_t *memory)
{
    const ZydisDecodedInstruction *info = &t->decoded.info;
    const ZydisDecodedOperand *first = t->decoded.operands;
    uint64_t target = below(8) ? place(below(64)) : (uint64_t)1 << 62;
    if (info->raw.imm[0].is_relative)
        memcpy(t->bytes + info->raw.imm[0].offset,
               &(int64_t){below(2) ? 1 + (int64_t)below(127) : -16 - (int64_t)below(112)},
               info->raw.imm[0].size / 8);
    else if (first->type == ZYDIS_OPERAND_TYPE_REGISTER && named(t, first->reg.value))
        *named(t, first->reg.value) = target;
    else if (memory)
        memcpy(memory, &target, 8);
    else
        t->is_plain = false;
}

static void choose_operands(struct trial *t)
{
    const ZydisDecodedInstruction *info = &t->decoded.info;
    ZydisDecodedOperand *operands = t->decoded.operands;
    for (size_t i = 0; i < info->operand_count_visible; i++) { /* Zydis 4.0 sees a base here. */
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && info->raw.modrm.mod == 0 &&
            operands[i].mem.base == ZYDIS_REGISTER_R13D) {
            operands[i].mem.base = ZYDIS_REGISTER_NONE;
            operands[i].mem.disp.value = info->raw.disp.value;
        }
    }
    /* Under an empty mask, a misaligned address need not fault. */
    t->is_plain &= info->meta.exception_class != ZYDIS_EXCEPTION_CLASS_E1 ||
                   info->avx.mask.mode == ZYDIS_MASK_MODE_DISABLED;
    if (info->attributes & repeats) {
        t->registers.rcx = below(below(4) ? 4u << below(4) : 1500);
        t->is_plain &= t->registers.rcx < 64;
    }
    if (info->meta.category == ZYDIS_CATEGORY_BITBYTE && info->operand_count_visible == 2 &&
        is_access(operands) && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        *named(t, operands[1].reg.value) = (uint64_t)below(4000) - 2000;
        t->is_plain = false; /* The number of the bit may also be part of the address. */
    }
    if ((info->mnemonic == ZYDIS_MNEMONIC_DIV || info->mnemonic == ZYDIS_MNEMONIC_IDIV) && below(2))
        t->registers.rdx = (uint64_t)below(3) - 1;
    for (size_t i = 0; i < info->operand_count; i++)
        if (is_access(&operands[i]))
            aim(t, &operands[i]);
    if (info->meta.category == ZYDIS_CATEGORY_STRINGOP && !below(3)) /* An overlap. */
        t->registers.rsi = t->registers.rdi + below(40) - 20;
    uint8_t *memory = NULL;
    for (size_t i = info->operand_count; i-- > 0;) {
        if (!is_access(&operands[i]))
            continue;
        uint64_t address = address_in(t, &operands[i]);
        memory = is_inside(address) ? rig.arena + (address - place(0)) : NULL;
        t->is_plain &= memory != NULL;
    }
    if (info->meta.branch_type)
        aim_branch(t, memory);
    if (!memory || !below(4))
        return;
    if (info->mnemonic == ZYDIS_MNEMONIC_POPFQ)
        memcpy(memory, &(uint64_t){random_next(&rig.seed) & ~(uint64_t)0x244100}, 8);
    if (info->mnemonic == ZYDIS_MNEMONIC_LDMXCSR || info->mnemonic == ZYDIS_MNEMONIC_VLDMXCSR)
        memcpy(memory, &(uint32_t){below(1 << 16) | 1 << 11}, 4);
    if (info->meta.category == ZYDIS_CATEGORY_SEMAPHORE && below(2)) { /* An equal comparand. */
        memcpy(memory, &t->registers.rax, 8);
        if (info->operand_count_visible == 1)
            memcpy(memory + operands->size / 16, &t->registers.rdx, 8);
    }
}

/* What may be refused */

static bool is_among(const char *name, const char *names)
{
    size_t size = strlen(name);
    for (const char *at = names; (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ' ') && (at[size] == ' ' || !at[size]))
            return true;
    return false;
}

#define HAS(feature) (__builtin_cpu_supports(feature) != 0)

static bool is_in_required_set(const ZydisDecodedInstruction *info)
{
    bool avx512 = HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512cd");
    const struct {
        const char *names;
        bool present;
    } sets[] = {
        {"BASE LONGMODE X87 SSE SSE2", true},
        {"SSE3 SSSE3 SSE4", HAS("sse4.2")},
        {"AVX", HAS("avx")},
        {"AVX2 AVX2GATHER", HAS("avx2")},
        {"FMA", HAS("fma")},
        {"BMI1 BMI2 LZCNT MOVBE", HAS("bmi2")},
    };
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (is_among(ZydisISAExtGetString(info->meta.isa_ext), sets[i].names))
            return sets[i].present;
    whet_bytes set = bytes_of(ZydisISASetGetString(info->meta.isa_set));
    return avx512 && (bytes_starts_with(set, "AVX512F_") || bytes_starts_with(set, "AVX512BW_") ||
                      bytes_starts_with(set, "AVX512DQ_") || bytes_starts_with(set, "AVX512CD_"));
}

static bool has_prefix(const ZydisDecodedInstruction *info, uint8_t value)
{
    for (size_t i = 0; i < info->raw.prefix_count; i++)
        if (info->raw.prefixes[i].value == value)
            return true;
    return false;
}

static bool may_be_refused(struct trial *t)
{
    const ZydisDecodedInstruction *info = &t->decoded.info;
    const char *category = ZydisCategoryGetString(info->meta.category);
    if (!is_in_required_set(info) || (info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
        info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        is_among(category, "SYSTEM SYSCALL SYSRET INTERRUPT IO IOSTRINGOP SEGOP") ||
        is_among(ZydisMnemonicGetString(info->mnemonic),
                 "cpuid cli sti iret iretd iretq ud0 ud1 ud2 enter xlat pushf popf "
                 "maskmovdqu vmaskmovdqu fnstenv fldenv fnsave frstor "
                 "fxsave fxsave64 fxrstor fxrstor64"))
        return true;
    if (info->mnemonic == ZYDIS_MNEMONIC_NOP && info->opcode == 0x0d) /* Only Intel's. */
        return true;
    if (has_prefix(info, 0x66) && !info->raw.rex.W &&
        (info->meta.branch_type || is_among(category, "PUSH POP") ||
         info->mnemonic == ZYDIS_MNEMONIC_LEAVE || info->mnemonic == ZYDIS_MNEMONIC_MOVSXD))
        return true;
    if (info->meta.category == ZYDIS_CATEGORY_STRINGOP)
        return has_prefix(info, 0x67) || has_prefix(info, 0x64) || has_prefix(info, 0x65) ||
               (has_prefix(info, 0xf2) && !info->cpu_flags->modified);
    if (has_prefix(info, 0x67) && info->opcode >= 0xe0 && info->opcode <= 0xe2 &&
        info->meta.branch_type) /* LOOP with ECX. */
        return true;
    const struct form *form = rig.runahead->cache.decoder.forms[info->mnemonic];
    bool has_stub = !form || !form->run || info->meta.isa_ext == ZYDIS_ISA_EXT_SSE2;
    for (size_t i = 0; i < info->operand_count_visible; i++) {
        const ZydisDecodedOperand *o = &t->decoded.operands[i];
        if (o->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        ZydisRegisterClass kind = ZydisRegisterGetClass(o->reg.value);
        if (kind == ZYDIS_REGCLASS_MMX || kind == ZYDIS_REGCLASS_SEGMENT ||
            (has_stub && named(t, o->reg.value) == &t->registers.rsp))
            return true;
    }
    return false;
}

/* Trials */

static void report(const struct trial *t, const char *problem)
{
    static bool reported[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    const struct decoded *d = &t->decoded;
    rig.failures++;
    if (reported[d->info.mnemonic])
        return;
    reported[d->info.mnemonic] = true;
    char line[256];
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterFormatInstruction(&formatter, &d->info, d->operands,
                                    d->info.operand_count_visible, line, sizeof line,
                                    t->registers.rip, NULL);
    for (size_t i = 0; i < d->info.length; i++)
        printf("%02x", t->bytes[i]);
    printf(" %s: %s\n", line, problem);
}

/* Returns the signal that the instruction raised, or 0. */
static int run_on_processor(const struct trial *t, struct user_regs_struct *out)
{
    int status;
    CHECK(ptrace(PTRACE_SETREGS, rig.child, NULL, &t->registers) == 0);
    transfer_xsave(PTRACE_SETREGSET, &rig.before);
    do /* A signal from outside, such as the terminal's, is dropped. */
        CHECK(ptrace(PTRACE_CONT, rig.child, NULL, NULL) == 0 &&
              waitpid(rig.child, &status, 0) == rig.child && WIFSTOPPED(status));
    while (WSTOPSIG(status) == SIGWINCH || WSTOPSIG(status) == SIGCONT);
    CHECK(ptrace(PTRACE_GETREGS, rig.child, NULL, out) == 0);
    transfer_xsave(PTRACE_GETREGSET, &rig.after);
    out->rip -= WSTOPSIG(status) == SIGTRAP;
    return out->rip == t->registers.rip ? WSTOPSIG(status) : 0;
}

static const char *compare_general(struct user_regs_struct *got, struct user_regs_struct *want,
                                   uint64_t undefined)
{
    for (size_t i = 0; i < 16; i++)
        if (*general(got, i) != *general(want, i))
            return text("register %zu is %llx, not %llx", i, *general(got, i), *general(want, i));
    if (got->rip != want->rip)
        return text("RIP is %llx, not %llx", got->rip, want->rip);
    if ((got->eflags ^ want->eflags) & (STATUS_FLAGS | DF) & ~undefined)
        return text("the flags are %llx, not %llx", got->eflags, want->eflags);
    return NULL;
}

static const char *compare_extended(struct machine *m)
{
    /* State that it never read, it claims to be unchanged. */
    const struct user_fpregs_struct *want = &rig.after.legacy, *old = &rig.before.legacy;
    bool has = m->has_vectors;
    for (size_t i = 0; i < (size_t)32 * 4; i++) {
        const uint8_t *part = quarter(&rig.after, i / 4, i % 4);
        if (part &&
            memcmp(part, has ? m->vectors[i / 4] + i % 4 * 16 : quarter(&rig.before, i / 4, i % 4),
                   16) != 0)
            return text("quarter %zu of vector %zu differs", i % 4, i / 4);
    }
    size_t masks = xstate_offset(XSTATE_MASKS);
    if (masks && memcmp(rig.after.bytes + masks,
                        has ? (uint8_t *)m->masks : rig.before.bytes + masks, 64) != 0)
        return "a mask differs";
    if (want->mxcsr != (has ? m->mxcsr : old->mxcsr))
        return text("MXCSR is %x, not %x", has ? m->mxcsr : old->mxcsr, want->mxcsr);
    if (want->cwd != (has ? (uint16_t)m->x87.control : old->cwd) ||
        want->swd != (has ? (uint16_t)m->x87.status : old->swd))
        return text("x87 control and status are not %x and %x", want->cwd, want->swd);
    for (size_t i = 0; i < 8; i++) {
        size_t physical = (i + (want->swd >> 11)) % 8;
        bool is_used = has ? (m->x87.tags >> 2 * physical & 3) != 3 : old->ftw >> physical & 1;
        const void *value = has ? (void *)m->x87.stack[i] : &old->st_space[4 * i];
        if (is_used != (want->ftw >> physical & 1) ||
            (is_used && memcmp(value, (const uint8_t *)&want->st_space[4 * i], 10) != 0))
            return text("ST%zu differs", i);
    }
    return NULL;
}

static const char *compare_effects(const struct trial *t, const struct runahead_burst *burst,
                                   uint64_t next)
{
    bool taken = next != t->registers.rip + t->decoded.info.length;
    if (burst->count != taken ||
        (taken && (burst->branches->from != t->registers.rip || burst->branches->to != next)))
        return "the branch differs";
    for (size_t at = DATA; at < CONSTANTS; at += OVERLAY_PIECE)
        if (memcmp(rig.overlay.bytes[overlay_piece(&rig.overlay, place(at))->number],
                   rig.arena + at, OVERLAY_PIECE) != 0)
            return "memory differs";
    return compare_extended(&rig.runahead->machine);
}

enum verdict {
    REFUSED,
    STOPPED,
    COMPLETED
};

static enum verdict run_trial(struct trial *t)
{
    memset(rig.arena, INT3, CODE_SIZE);
    memcpy(rig.arena + (t->registers.rip - place(0)), t->bytes, t->decoded.info.length);
    overlay_reset(&rig.overlay, (struct overlay_source){read_piece, NULL});
    for (size_t at = DATA; at < CONSTANTS; at += OVERLAY_PIECE)
        overlay_piece(&rig.overlay, place(at));
    /* The interpreter gets the wrong value for each flag that is undefined. */
    struct user_regs_struct got = t->registers, want;
    got.eflags ^= t->undefined;
    struct runahead_thread thread = {&got, &rig.overlay, read_registers, NULL};
    struct runahead_branch branches[64];
    struct runahead_burst burst = {
        .budget = INT64_MAX / 4, .branches = branches, .capacity = COUNT_OF(branches)};
    struct machine *m = &rig.runahead->machine;
    runahead_start(rig.runahead, &thread);
    m->undefined = t->undefined;
    runahead_run(rig.runahead, &burst);
    rig.trials++;

    const char *problem = NULL;
    bool completed = got.rip != t->registers.rip;
    if (completed) {
        int signal = run_on_processor(t, &want);
        problem = signal ? text("the processor raises signal %d", signal)
                         : compare_general(&got, &want, m->undefined);
        problem = problem ? problem : compare_effects(t, &burst, want.rip);
        rig.compared++;
    } else if (rig.runahead->running ? rig.runahead->running->run == x86_run_stop
                                     : !rig.runahead->op) {
        if (!may_be_refused(t))
            report(t, "it is refused");
        return REFUSED;
    } else if (!(t->decoded.info.attributes & repeats) &&
               (problem = compare_general(&got, &t->registers, t->undefined))) {
        problem = text("it ends the burst, yet %s", problem);
    } else if (burst.end == RUNAHEAD_UNDEFINED) {
        problem = t->undefined ? NULL : "no flag is undefined";
    } else if (t->is_plain && burst.end != RUNAHEAD_UNSUPPORTED) {
        /* A misaligned operand of SHA's is a fault on Intel's processors, but not on AMD's. */
        bool must_fault = t->decoded.info.meta.isa_ext != ZYDIS_ISA_EXT_SHA;
        problem = run_on_processor(t, &want) || !must_fault ? NULL : "the processor does not fault";
        rig.faults++;
    }
    if (problem)
        report(t, problem);
    return completed ? COMPLETED : STOPPED;
}

static void try_form(const struct encoding *e, uint64_t form)
{
    struct trial t = {0};
    unsigned wanted = e->scheme == LEGACY ? 60 : e->scheme == VEX ? 16 : 6, counts[3] = {0};
    for (unsigned i = 0; counts[COMPLETED] < wanted && i < 8 * wanted; i++) {
        unsigned attempts = 0;
        do
            encode(e, ++attempts < 200, t.bytes);
        while (!decode(&t) || form_of(&t.decoded) != form);
        choose_state(&t);
        choose_operands(&t);
        counts[run_trial(&t)]++;
        if (counts[REFUSED] == i + 1 && i == 15)
            break;
    }
    rig.forms++;
    rig.accepted += counts[COMPLETED] > 0;
    if (counts[STOPPED] && !counts[COMPLETED])
        report(&t, "no trial of it completes");
}

static bool is_new(uint64_t form)
{
    static uint64_t seen[2 * MAX_FORMS];
    size_t at = (form >> 1) % COUNT_OF(seen);
    while (seen[at] && seen[at] != form)
        at = (at + 1) % COUNT_OF(seen);
    CHECK(rig.forms < MAX_FORMS);
    bool was_seen = seen[at];
    seen[at] = form;
    return !was_seen;
}

/* Each value of ModRM.reg, with memory and with registers. Some legacy opcodes go on in ModRM.rm.
 */
static void try_opcodes(struct encoding e)
{
    struct trial t = {0};
    for (e.opcode = 0; e.opcode < 256; e.opcode++) {
        for (e.modrm = 0; e.modrm < 256; e.modrm++) {
            if (e.modrm < 0xc0 ? (e.modrm & 0xc7) != 4 : e.scheme != LEGACY && (e.modrm & 7))
                continue;
            encode(&e, false, t.bytes);
            /* What was meant for an opcode may have been a prefix or an escape. */
            if (decode(&t) && t.decoded.info.opcode == e.opcode &&
                t.decoded.info.opcode_map == e.map && is_new(form_of(&t.decoded)))
                try_form(&e, form_of(&t.decoded));
        }
    }
}

static unsigned take_digit(unsigned *number, unsigned base)
{
    unsigned digit = *number % base;
    *number /= base;
    return digit;
}

static void try_scheme(enum scheme scheme)
{
    rig.seed = scheme;
    rig.forms = rig.accepted = rig.trials = rig.compared = rig.faults = rig.failures = 0;
    start_rig();
    for (unsigned i = 0;; i++) {
        unsigned rest = i;
        struct encoding e = {.scheme = scheme};
        e.prefixes = take_digit(&rest, scheme == LEGACY ? COUNT_OF(legacy_prefixes) : 4);
        e.map = take_digit(&rest, scheme == EVEX ? 7 : 4);
        e.wide = take_digit(&rest, 2);
        e.length = take_digit(&rest, scheme + 1);
        e.broadcast = take_digit(&rest, scheme == EVEX ? 2 : 1);
        e.masking = take_digit(&rest, scheme == EVEX ? 3 : 1);
        if (rest)
            break;
        if (scheme == LEGACY || (e.map != 0 && e.map != 4))
            try_opcodes(e);
    }
    end_rig();
    printf("%zu forms, %zu accepted; %zu trials, %zu compared and %zu faults confirmed\n",
           rig.forms, rig.accepted, rig.trials, rig.compared, rig.faults);
    assert_int_equal(rig.failures, 0);
    CHECK(rig.forms > 1000);
}

TEST(legacy_forms_match_the_processor)
{
    try_scheme(LEGACY);
}

TEST(vex_forms_match_the_processor)
{
    try_scheme(VEX);
}

TEST(evex_forms_match_the_processor)
{
    try_scheme(EVEX);
}

TEST(results_that_are_not_ours_end_a_burst)
{
    static const char *const instructions[] = {
        "\x0f\x31",         /* RDTSC */
        "\x0f\x01\xf9",     /* RDTSCP */
        "\x0f\xa2",         /* CPUID */
        "\x0f\xc7\xf0",     /* RDRAND */
        "\x0f\xc7\xf8",     /* RDSEED */
        "\xf3\x0f\xc7\xf8", /* RDPID */
        "\xcd\x80",         /* INT */
        "\x0f\x05",         /* SYSCALL */
    };
    start_rig();
    for (size_t i = 0; i < COUNT_OF(instructions); i++) {
        memset(rig.arena, INT3, CODE_SIZE);
        memcpy(rig.arena, instructions[i], strlen(instructions[i]));
        overlay_reset(&rig.overlay, (struct overlay_source){read_piece, NULL});
        struct user_regs_struct registers = rig.first;
        registers.rip = place(0);
        struct runahead_thread thread = {&registers, &rig.overlay, read_registers, NULL};
        struct runahead_branch branches[64];
        struct runahead_burst burst = {
            .budget = INT64_MAX / 4, .branches = branches, .capacity = COUNT_OF(branches)};
        runahead_start(rig.runahead, &thread);
        runahead_run(rig.runahead, &burst);
        assert_int_equal(registers.rip, place(0));
        assert_int_equal(burst.end, i + 1 < COUNT_OF(instructions) ? RUNAHEAD_UNSUPPORTED
                                                                   : RUNAHEAD_SYSTEM_CALL);
    }
    end_rig();
}

#else

TEST(there_is_no_interpreter_here)
{
    skip();
}

#endif
