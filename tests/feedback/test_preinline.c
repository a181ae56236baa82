/* SPDX-License-Identifier: MIT
 * The pre-inliner decides as llvm-profgen's does, on every branch of seeded random programs. */
#include "support/profgen.h"

enum {
    FUNCTIONS = 10,
};

/* Functions differ in size, so that budgets run out, and call each other at random, in cycles. */
static char *random_function(unsigned number, uint64_t *seed)
{
    char *body = "";
    for (uint64_t lines = 1 + random_below(seed, UINT64_C(2) << random_below(seed, 6)); lines--;)
        body = text("%s    sink = sink * 3 + %u;\n", body, (unsigned)random_below(seed, 1000));
    for (uint64_t calls = 1 + random_below(seed, 3); calls--;)
        body = text("%s    if (depth && sink++ %% %u == 0)\n        f%u(depth - 1);\n", body,
                    1 + (unsigned)random_below(seed, 3), (unsigned)random_below(seed, FUNCTIONS));
    return text("%s void f%u(unsigned depth)\n{\n%s    sink++;\n}\n",
                random_below(seed, 3) ? "__attribute__((noinline))" : "", number, body);
}

static char *random_program(uint64_t seed)
{
    char *source = "static volatile unsigned sink;\n";
    for (unsigned i = 0; i < FUNCTIONS; i++)
        source = text("%svoid f%u(unsigned);\n", source, i);
    for (unsigned i = 0; i < FUNCTIONS; i++)
        source = text("%s%s", source, random_function(i, &seed));
    return text("%svoid _start(void)\n{\n"
                "    for (unsigned i = 0; i < 60; i++) {\n"
                "        f0(6);\n        f1(i %% 5);\n    }\n"
                "    __asm__ volatile(\"xor %%edi, %%edi; mov $60, %%eax; syscall\");\n}\n",
                source);
}

TEST(random_call_graphs_are_inlined_as_by_llvm_profgen)
{
    static const char *const modes[] = {BY_LINE, BY_FLOW, BY_PROBE};
    for (uint64_t seed = 0; seed < 9; seed++) {
        const char *name = text("random%" PRIu64, seed);
        write_file("random.c", bytes_of(random_program(seed)));
        trace_freestanding(name, "x86_64", text("%s random.c", modes[seed % COUNT_OF(modes)]));
        run_both_profgens(name, text("%s.16.txt", name), "");
        /* In a recursion, llvm-profgen leaves some calls out of the head count. */
        sh("sed -Ei '/^[^ ]/s/:[0-9]+$//' ours.out model.out; grep -q Attributes ours.out; "
           "diff ours.out model.out >&2");
    }
}
