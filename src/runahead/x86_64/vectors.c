/* SPDX-License-Identifier: MIT
 * The vector and x87 instructions that touch more than their operands, or many addresses. All
 * others run on our processor: see native.h. */
#include "runahead/x86_64/forms.h"
#include "runahead/x86_64/xstate.h"

/* VZEROUPPER and VZEROALL. The variant is how many low bytes of each register are kept. */
static void run_zero(struct machine *m, const struct instruction *in)
{
    xstate_need(m);
    for (size_t i = 0; i < 16; i++) {
        if (!in->variant)
            memset(m->vectors[i], 0, 16);
        memset(m->vectors[i] + 16, 0, sizeof m->vectors[i] - 16);
    }
}

static void run_store_mxcsr(struct machine *m, const struct instruction *in)
{
    xstate_need(m);
    store(m, address_of(m, in), 4, xstate_get_mxcsr(m));
}

static void run_load_mxcsr(struct machine *m, const struct instruction *in)
{
    xstate_need(m);
    xstate_set_mxcsr(m, (uint32_t)load(m, address_of(m, in), 4));
}

/* For gathers and scatters: the indexes into `operands`, then the bits of `variant`. */
enum {
    DATA,
    MASK,
    COUNT,

    WIDE_INDEXES = 1,
    SCATTERS = 2,
    HAS_MASK_REGISTER = 4,
};

static void run_gather_or_scatter(struct machine *m, const struct instruction *in)
{
    xstate_need(m);
    uint8_t *data = m->vectors[in->operands[DATA]], *mask = m->vectors[in->operands[MASK]];
    unsigned index_size = in->variant & WIDE_INDEXES ? 8 : 4;
    size_t count = in->operands[COUNT];
    for (size_t i = 0; i < count; i++) {
        if (in->variant & HAS_MASK_REGISTER ? !(m->masks[in->operands[MASK]] >> i & 1)
                                            : mask[(i + 1) * in->size - 1] < 0x80)
            continue;
        uint64_t index = 0;
        memcpy(&index, m->vectors[in->index] + i * index_size, index_size);
        uint64_t address = address_with(m, in, (uint64_t)sign_extended(index, index_size));
        if (in->variant & SCATTERS)
            machine_write(m, address, data + i * in->size, in->size);
        else
            machine_read(m, address, data + i * in->size, in->size);
    }
    if (!(in->variant & SCATTERS))
        memset(data + count * in->size, 0, sizeof *m->vectors - count * in->size);
    if (in->variant & HAS_MASK_REGISTER)
        m->masks[in->operands[MASK]] = 0;
    else
        memset(mask, 0, sizeof *m->vectors);
}

/* The operands are data, memory, mask in VEX; data, mask, memory in EVEX; reversed in a scatter. */
static bool compile_gather_or_scatter(struct instruction *in, const struct decoded *decoded)
{
    const ZydisDecodedInstruction *info = &decoded->info;
    bool is_evex = info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    in->size = (is_evex ? info->raw.evex.W : info->raw.vex.W) ? 8 : 4;
    if (in->variant & SCATTERS)
        in->operands[DATA] = in->operands[2];
    if (!is_evex)
        in->operands[MASK] = in->operands[2];
    in->operands[COUNT] =
        (uint8_t)(info->avx.vector_length / 8 / (in->variant & WIDE_INDEXES ? 8 : in->size));
    in->variant |= is_evex ? HAS_MASK_REGISTER : 0;
    in->use.latency = (uint8_t)(2 * TIMING_CYCLE * in->operands[COUNT]);
    return true;
}

#define BY_INDEX(name, variant)                                                                    \
    FORM(name, run_gather_or_scatter, variant, compile_gather_or_scatter, true)

#define ALL_BY_INDEX(verb, variant)                                                                \
    BY_INDEX(VP##verb##DD, variant), BY_INDEX(VP##verb##DQ, variant),                              \
        BY_INDEX(V##verb##DPS, variant), BY_INDEX(V##verb##DPD, variant),                          \
        BY_INDEX(VP##verb##QD, (variant) | WIDE_INDEXES),                                          \
        BY_INDEX(VP##verb##QQ, (variant) | WIDE_INDEXES),                                          \
        BY_INDEX(V##verb##QPS, (variant) | WIDE_INDEXES),                                          \
        BY_INDEX(V##verb##QPD, (variant) | WIDE_INDEXES)

/* A stopped thread is in no transaction, and a burst ends before XBEGIN could start one. */
static void run_test_for_transaction(struct machine *m, const struct instruction *in)
{
    (void)in;
    set_flags(m, STATUS_FLAGS, ZF, 0);
}

const struct form x86_vectors[] = {
    FORM(VZEROUPPER, run_zero, 16),
    FORM(VZEROALL, run_zero, 0),
    FORM(XTEST, run_test_for_transaction), /* glibc uses it to choose between the two above. */
    FORM(STMXCSR, run_store_mxcsr),
    FORM(VSTMXCSR, run_store_mxcsr),
    FORM(LDMXCSR, run_load_mxcsr),
    FORM(VLDMXCSR, run_load_mxcsr),
    ALL_BY_INDEX(GATHER, 0),
    ALL_BY_INDEX(SCATTER, SCATTERS),
    /* The x87 environment holds the address of the last instruction, which would be ours. */
    FORM(FNSTENV, x86_run_stop, RUNAHEAD_UNSUPPORTED),
    FORM(FLDENV, x86_run_stop, RUNAHEAD_UNSUPPORTED),
    {0},
};
