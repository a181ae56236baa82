/* SPDX-License-Identifier: MIT
 * RISC-V recordings and cores, of programs that run under qemu. */
#include "support/stacks.h"

#define ROOT "/usr/riscv64-linux-gnu"
#define QEMU "qemu-riscv64 -L " ROOT
#define GCC "riscv64-linux-gnu-gcc -D_GNU_SOURCE -O2 -pthread"
#define CLANG "clang-22 --target=riscv64-linux-gnu -march=rv64gc -fuse-ld=lld -D_GNU_SOURCE -O2"
#define WITHOUT_CFI " -fno-asynchronous-unwind-tables -fno-unwind-tables"

static char *sampled_stacks(const char *compiler, const char *argument)
{
    sh("ln -sfn " ROOT "/lib lib && mkdir -p .$PWD && ln -sf $PWD/sampler .$PWD/");
    sh("%s $FIXTURES/sample_self.c -o sampler && " QEMU " $PWD/sampler %s >perf.data", compiler,
       argument);
    return folded("--symfs . --no-inline");
}

/* gcc's frame record for a function that calls nothing has no return address. */
TEST(sampled_stacks_unwind_by_cfi_by_frame_pointers_and_by_the_code)
{
    const char *const compilers[] = {
        GCC " -g", GCC " -fno-omit-frame-pointer" WITHOUT_CFI, GCC " -static" WITHOUT_CFI,
        CLANG " -fno-omit-frame-pointer" WITHOUT_CFI, CLANG " -mno-relax -g"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        char *stacks = sampled_stacks(compilers[i], "");
        CHECK_SHARE(stacks, "^_start;.*;main(;|$)", 97, 100);
        CHECK(samples_matching(stacks, "leaf") > 0);
        assert_int_equal(
            samples_matching(stacks, ";main;sort;(qsort_r|\\[libc.so.6]).*;compare;leaf"),
            samples_matching(stacks, "leaf"));
        assert_int_equal(samples_matching(stacks, "compare;compare|leaf;|sort;sort;|sort;compare"),
                         0);
    }
}

/* qemu writes no core of this processor, so a script for gdb does. */
TEST(a_core_leads_through_a_signal_and_a_deep_recursion)
{
    sh(GCC " -g -static $FIXTURES/stuck.c -o stuck; " QEMU
           " -s 1M -g $PWD/socket ./stuck abort >/dev/null & %s; "
           "gdb-multiarch -nx -batch -ex 'target remote socket' -ex 'handle SIGUSR1 nostop' -ex "
           "continue "
           "-x $FIXTURES/write_core.py -ex kill stuck; wait || true",
       until("test -S socket"));
    assert_string_equal(
        sh("whet stack --json --binary stuck guest | jq -r '.threads[] | [.complete, "
           "(.frames[] | select(.file // \"\" | endswith(\"stuck.c\")) | .function)] | "
           "join(\" \")' | sed -E 's/( descend){1501} / descend*1501 /' | sort"),
        "true finish main\n"
        "true stand inner outer descend*1501 work\n"
        "true stand inner outer on_signal work\n"
        "true stand inner outer with_room work\n");
}

TEST(names_and_checks_come_from_the_code)
{
    sh(GCC " -g -fno-omit-frame-pointer $FIXTURES/stuck.c -o framed && " GCC
           " -g $FIXTURES/stuck.c -o bare");
    const char *const query = "jq -c '[.machine, .frame_pointers.ok]'";
    assert_string_equal(sh("whet check --json framed | %s", query), "[\"riscv64\",true]\n");
    assert_string_equal(sh("whet check --json bare | %s", query), "[\"riscv64\",false]\n");
    sh("riscv64-linux-gnu-objdump -d -j .text bare | sed -nE 's/^ +([0-9a-f]+):.*/0x\\1/p' "
       ">addresses; "
       "whet symbolize -e bare <addresses >ours; llvm-symbolizer-22 -e bare <addresses | diff - "
       "ours");
}
