/* SPDX-License-Identifier: MIT
 * AArch64 cores and recordings, of programs that run under qemu with signed return addresses. */
#include "support/debugger.h"
#include "support/stacks.h"

#define ROOT "/usr/aarch64-linux-gnu"
#define QEMU "qemu-aarch64 -cpu max,pauth-impdef=on -L " ROOT
#define GCC "aarch64-linux-gnu-gcc"
#define CLANG "clang-22 --target=aarch64-linux-gnu -fuse-ld=lld"
#define FLAGS " -D_GNU_SOURCE -O2 -g -pthread "
#define SIGNED " -mbranch-protection=standard"

static void dump_core(const char *compiler, const char *settings, const char *how)
{
    sh("%s" FLAGS "$FIXTURES/stuck.c -o stuck", compiler);
    attempt("ulimit -c unlimited; %s " QEMU " -s 1M ./stuck %s", settings, how);
    sh("mv qemu_stuck_*.core guest");
}

/* Of the program's own frames, a line for each thread. */
static char *own_frames(void)
{
    return sh("whet stack --json --symfs " ROOT " guest | jq -r '.threads[] | [.complete, "
              "(.frames[] | select(.file // \"\" | endswith(\"stuck.c\")) | .function)] | "
              "join(\" \")' | sed -E 's/( descend){1501} / descend*1501 /' | sort");
}

/* gdb 13 never gets past qemu's trampoline for signals. */
TEST(a_core_is_as_gdb_sees_it)
{
    dump_core(GCC " -static -fomit-frame-pointer", "NO_SIGNAL=1", "abort");
    CHECK_CONTAINS(check_stacks_against_gdb("guest", "stuck guest"), " with_room:");
}

/* qemu's cores lack the note by which gdb would strip signatures. */
TEST(signed_return_addresses_lead_to_the_callers_in_a_core)
{
    const char *const compilers[] = {
        GCC SIGNED " -fomit-frame-pointer",
        GCC " -mbranch-protection=pac-ret+leaf+b-key -static",
        CLANG SIGNED " -fomit-frame-pointer",
    };
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        dump_core(compilers[i], "", i ? "abort" : "null");
        CHECK_CONTAINS(sh("llvm-dwarfdump-22 --eh-frame stuck"), "negate_ra_state");
        assert_string_equal(own_frames(), "true finish main\n"
                                          "true stand inner outer descend*1501 work\n"
                                          "true stand inner outer on_signal work\n"
                                          "true stand inner outer with_room work\n");
    }
}

TEST(a_handled_crash_shows_its_place_and_a_missing_library_cuts_the_stack)
{
    dump_core(GCC SIGNED, "", "'null, handled'");
    CHECK_CONTAINS(own_frames(), "true give_up finish main\n");
    assert_string_equal(
        sh("whet stack --json guest | jq -c '.threads[0] | [.complete, .frames[].module]'"),
        "[false,\"/lib/libc.so.6\"]\n");
}

static char *sampled_stacks(const char *compiler, const char *argument)
{
    sh("%s" FLAGS "$FIXTURES/sample_self.c -o sampler && " QEMU " $PWD/sampler %s >perf.data",
       compiler, argument);
    return folded("--symfs .");
}

TEST(sampled_registers_and_stacks_unwind_whole)
{
    sh("ln -sfn " ROOT "/lib lib && mkdir -p .$PWD && ln -sf $PWD/sampler .$PWD/");
    const char *const compilers[] = {GCC SIGNED " -fomit-frame-pointer", CLANG SIGNED};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        char *stacks = sampled_stacks(compilers[i], "");
        CHECK_SHARE(stacks, "^_start;.*;main(;|$)", 100, 100);
        CHECK(samples_matching(stacks, "leaf") > 0);
        assert_int_equal(
            samples_matching(stacks, ";main;sort;(qsort_r|\\[libc.so.6]);.*compare;leaf"),
            samples_matching(stacks, "leaf"));
    }
}

TEST(signatures_are_stripped_from_chains_of_frame_records)
{
    char *stacks = sampled_stacks(GCC " -mbranch-protection=pac-ret -static", "chain");
    CHECK_LACKS(stacks, "[unknown]");
    CHECK_SHARE(stacks, "^_start;.*;main;sort;qsort_r", 50, 100);
}

TEST(whet_check_reads_the_code)
{
    sh(GCC FLAGS "$FIXTURES/stuck.c -o framed && " GCC FLAGS
                 "-fomit-frame-pointer $FIXTURES/stuck.c -o bare");
    const char *const query = "jq -c '[.machine, .frame_pointers.ok, .cfi.ok]'";
    assert_string_equal(sh("whet check --json framed | %s", query), "[\"aarch64\",true,true]\n");
    assert_string_equal(sh("whet check --json bare | %s", query), "[\"aarch64\",false,true]\n");
}
