/* SPDX-License-Identifier: MIT
 * Capstone's handles are opened for each instruction, since they cost little and hold state. */
#include "arch/spell.h"

#include <capstone/capstone.h>
#include <inttypes.h>
#include <stdio.h>

#include "arch/arch.h"

/* Capstone gives some targets as distances, and some with the mark of an immediate. The last
 * operand of a direct branch becomes a plain address, as on x86. */
static void spell_target(struct spelled *out, const struct classified *in)
{
    char *last = strrchr(out->text, ' ');
    if (last && (in->kind == BRANCH_CALL || branch_is_direct_jump(in->kind)))
        snprintf(last, sizeof out->text - (size_t)(last - out->text), " 0x%" PRIx64,
                 classified_target(in));
}

static bool spell(cs_arch arch, cs_mode mode, whet_bytes code, const struct classified *in,
                  struct spelled *out)
{
    csh handle;
    cs_insn *found;
    if (cs_open(arch, mode, &handle) != CS_ERR_OK)
        return false;
    size_t count = cs_disasm(handle, code.data, in->size, in->address, 1, &found);
    if (count) {
        snprintf(out->text, sizeof out->text, "%.31s%s%.127s", found->mnemonic,
                 *found->op_str ? " " : "", found->op_str);
        spell_target(out, in);
        cs_free(found, count);
    }
    cs_close(&handle);
    return count;
}

static struct spelled as_number(const char *directive, whet_bytes code, size_t size)
{
    struct spelled out;
    struct cursor c = cursor_open(code, order_flip(false));
    snprintf(out.text, sizeof out.text, "%s 0x%0*" PRIx64, directive, 2 * (int)size,
             cursor_uint(&c, (unsigned)size));
    return out;
}

struct spelled aarch64_spell(whet_bytes code, uint64_t address, bool is_intel)
{
    (void)is_intel;
    struct classified in = arch_aarch64.classify(code);
    struct spelled out;
    in.address = address;
    return code.size && spell(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, code, &in, &out)
               ? out
               : as_number(".inst", code, in.size);
}

struct spelled riscv_spell(whet_bytes code, uint64_t address, bool is_intel)
{
    (void)is_intel;
    struct classified in = arch_riscv64.classify(code);
    in.address = address;
#if CS_API_MAJOR >= 5
    struct spelled out;
    if (code.size && spell(CS_ARCH_RISCV, CS_MODE_RISCV64 | CS_MODE_RISCVC, code, &in, &out))
        return out;
#endif
    return as_number(".insn", code, in.size);
}
