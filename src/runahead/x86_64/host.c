/* SPDX-License-Identifier: MIT
 * Matches Zydis's instruction sets to CPUID's features. */
#include "runahead/x86_64/host.h"

#include <cpuid.h>

#include "base/bytes.h"

/* For the features that not every compiler's __builtin_cpu_supports() knows. */
struct leaf {
    unsigned eax, ebx, ecx, edx;
};

static struct leaf ask(unsigned number, unsigned part)
{
    struct leaf leaf = {0};
    __get_cpuid_count(number, part, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

#define HAS(feature) (__builtin_cpu_supports(feature) != 0)

void host_find_sets(host_sets out)
{
    struct leaf first = ask(1, 0), seventh = ask(7, 0), extended = ask(0x80000001, 0);
    bool avx = HAS("avx");
    /* Our code for any of AVX-512 moves registers of all widths, and whole masks. */
    bool avx512 = HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw");
    const struct {
        const char *name; /* With a last '_', it stands for all that start so. */
        bool present;
    } sets[] = {
        {"SSE", true},
        {"SSE2", true},
        {"SSE3", HAS("sse3")},
        {"SSSE3", HAS("ssse3")},
        {"SSE4", HAS("sse4.1")},
        {"SSE42", HAS("sse4.2")},
        {"SSE4A", HAS("sse4a")},
        {"X87", true},
        {"FCMOV", true},
        {"SSE3X87", HAS("sse3")},
        {"POPCNT", HAS("popcnt")},
        {"BMI1", HAS("bmi")},
        {"BMI2", HAS("bmi2")},
        {"LZCNT", extended.ecx & bit_LZCNT},
        {"LAHF", extended.ecx & bit_LAHF_LM},
        {"MOVBE", first.ecx & bit_MOVBE},
        {"CMPXCHG16B", first.ecx & bit_CMPXCHG16B},
        {"ADOX_ADCX", seventh.ebx & bit_ADX},
        {"AES", HAS("aes")},
        {"PCLMULQDQ", HAS("pclmul")},
        {"SHA", seventh.ebx & bit_SHA},
        {"GFNI", HAS("gfni")},
        {"AVX", avx},
        {"AVX2", HAS("avx2")},
        {"AVX2GATHER", HAS("avx2")},
        {"FMA", HAS("fma")},
        {"F16C", avx && (first.ecx & bit_F16C)},
        {"AVXAES", avx && HAS("aes")},
        {"AVX_GFNI", avx && HAS("gfni")},
        {"AVX_VNNI", avx && (ask(7, 1).eax & bit_AVXVNNI)},
        {"VAES", avx && (seventh.ecx & bit_VAES)},
        {"VPCLMULQDQ", avx && HAS("vpclmulqdq")},
        {"AVX512F_", avx512},
        {"AVX512BW_", avx512},
        {"AVX512CD_", avx512 && HAS("avx512cd")},
        {"AVX512DQ_", avx512 && HAS("avx512dq")},
        {"AVX512_BF16_", avx512 && HAS("avx512bf16")},
        {"AVX512_BITALG_", avx512 && HAS("avx512bitalg")},
        {"AVX512_GFNI_", avx512 && HAS("gfni")},
        {"AVX512_IFMA_", avx512 && HAS("avx512ifma")},
        {"AVX512_VAES_", avx512 && (seventh.ecx & bit_VAES)},
        {"AVX512_VBMI_", avx512 && HAS("avx512vbmi")},
        {"AVX512_VBMI2_", avx512 && HAS("avx512vbmi2")},
        {"AVX512_VNNI_", avx512 && HAS("avx512vnni")},
        {"AVX512_VPCLMULQDQ_", avx512 && HAS("vpclmulqdq")},
        {"AVX512_VPOPCNTDQ_", avx512 && HAS("avx512vpopcntdq")},
    };
    for (ZydisISASet set = 0; set <= ZYDIS_ISA_SET_MAX_VALUE; set++) {
        whet_bytes name = bytes_of(ZydisISASetGetString(set));
        out[set] = HOST_BASE;
        for (size_t i = 0; i < COUNT_OF(sets); i++)
            if (bytes_ends_with(bytes_of(sets[i].name), "_") ? bytes_starts_with(name, sets[i].name)
                                                             : bytes_is(name, sets[i].name))
                out[set] = sets[i].present ? HOST_COMPUTES : HOST_LACKS;
    }
    if (!(seventh.ebx & bit_RTM))
        out[ZYDIS_ISA_SET_RTM] = HOST_LACKS;
}
