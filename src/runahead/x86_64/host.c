/* SPDX-License-Identifier: MIT
 * Matches Zydis's instruction sets to CPUID's features. */
#include "runahead/x86_64/decode.h"

#include <cpuid.h>

/* For the features that not every compiler's __builtin_cpu_supports() knows. */
struct leaf {
    unsigned eax, ebx, ecx, edx;
};

static struct leaf read_cpuid(unsigned number, unsigned subleaf)
{
    struct leaf leaf = {0};
    __get_cpuid_count(number, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

#define HAS(feature) (__builtin_cpu_supports(feature) != 0)

void host_find_sets(uint8_t *out)
{
    struct leaf leaf_1 = read_cpuid(1, 0), leaf_7 = read_cpuid(7, 0),
                extended = read_cpuid(0x80000001, 0);
    bool avx = HAS("avx");
    /* The stubs of all AVX-512 instructions move vectors of every width, and 64-bit masks. */
    bool avx512 = HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw");
    const struct {
        const char *name; /* A name that ends in '_' matches every set with that prefix. */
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
        {"MOVBE", leaf_1.ecx & bit_MOVBE},
        {"CMPXCHG16B", leaf_1.ecx & bit_CMPXCHG16B},
        {"ADOX_ADCX", leaf_7.ebx & bit_ADX},
        {"AES", HAS("aes")},
        {"PCLMULQDQ", HAS("pclmul")},
        {"SHA", leaf_7.ebx & bit_SHA},
        {"GFNI", HAS("gfni")},
        {"AVX", avx},
        {"AVX2", HAS("avx2")},
        {"AVX2GATHER", HAS("avx2")},
        {"FMA", HAS("fma")},
        {"F16C", avx && (leaf_1.ecx & bit_F16C)},
        {"AVXAES", avx && HAS("aes")},
        {"AVX_GFNI", avx && HAS("gfni")},
        {"AVX_VNNI", avx && (read_cpuid(7, 1).eax & bit_AVXVNNI)},
        {"VAES", avx && (leaf_7.ecx & bit_VAES)},
        {"VPCLMULQDQ", avx && HAS("vpclmulqdq")},
        {"AVX512F_", avx512},
        {"AVX512BW_", avx512},
        {"AVX512CD_", avx512 && HAS("avx512cd")},
        {"AVX512DQ_", avx512 && HAS("avx512dq")},
        {"AVX512_BF16_", avx512 && HAS("avx512bf16")},
        {"AVX512_BITALG_", avx512 && HAS("avx512bitalg")},
        {"AVX512_GFNI_", avx512 && HAS("gfni")},
        {"AVX512_IFMA_", avx512 && HAS("avx512ifma")},
        {"AVX512_VAES_", avx512 && (leaf_7.ecx & bit_VAES)},
        {"AVX512_VBMI_", avx512 && HAS("avx512vbmi")},
        {"AVX512_VBMI2_", avx512 && HAS("avx512vbmi2")},
        {"AVX512_VNNI_", avx512 && HAS("avx512vnni")},
        {"AVX512_VPCLMULQDQ_", avx512 && HAS("vpclmulqdq")},
        {"AVX512_VPOPCNTDQ_", avx512 && HAS("avx512vpopcntdq")},
    };
    for (ZydisISASet set = 0; set <= ZYDIS_ISA_SET_MAX_VALUE; set++) {
        whet_bytes name = bytes_of(ZydisISASetGetString(set));
        out[set] = HOST_UNKNOWN;
        for (size_t i = 0; i < COUNT_OF(sets); i++)
            if (bytes_ends_with(bytes_of(sets[i].name), "_") ? bytes_starts_with(name, sets[i].name)
                                                             : bytes_is(name, sets[i].name))
                out[set] = sets[i].present ? HOST_COMPUTES : HOST_LACKS;
    }
    if (!(leaf_7.ebx & bit_RTM))
        out[ZYDIS_ISA_SET_RTM] = HOST_LACKS;
}
