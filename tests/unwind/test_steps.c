/* SPDX-License-Identifier: MIT
 * The unwinder at every instruction of a C program, however it was built. Each test passes through
 * prologues and epilogues, functions with several exits, alloca, a realigned stack, vfork (whose
 * return address is in a register), and nested signal handlers, one on another stack. */
#include "support/tracee.h"

static const char *build(const char *compiler)
{
    sh("%s -D_GNU_SOURCE -o shapes $FIXTURES/unwind_shapes.c", compiler);
    return "./shapes";
}

static void check_shapes(const char *program, const char *named, bool check_marks)
{
    struct tracee *t = tracee_start(program, named);
    t->check_marks = check_marks;
    tracee_run_to(t, "shapes");
    struct tracee_stack stack = tracee_unwind(t);
    char *names = tracee_names(t, stack.frames, stack.count);
    CHECK_CONTAINS(names, "shapes main ");
    CHECK_CONTAINS(names, " _start");
    assert_in_range(tracee_check_steps(t, 30000), 500, 29999);
    assert_int_equal(t->signals, 3);
    tracee_run_to(t, "read_clock");
    assert_in_range(tracee_check_steps(t, 1500), 30, 1500);
    tracee_end(t);
}

static void check_build(const char *compiler, bool check_marks)
{
    check_shapes(build(compiler), "shapes", check_marks);
}

/* GNU ld describes its PLT with an expression, and the lazy resolver keeps its CFA in RBX. */
TEST(gcc_pie_with_lazy_binding)
{
    check_build("gcc -O2 -pie -fPIE -fuse-ld=bfd -Wl,-z,lazy", true);
}

/* lld gives its PLT no CFI, and a stub has no frame pointer to follow. */
TEST(clang_with_lld_and_lazy_binding)
{
    check_build("clang-22 -O2 -no-pie -fuse-ld=lld-22 -Wl,-z,lazy", true);
}

TEST(static_without_a_search_table)
{
    check_build("gcc -O2 -static -Wl,--no-eh-frame-hdr", true);
}

TEST(unoptimized_with_branch_protection)
{
    check_build("gcc -O0 -fcf-protection -Wl,-z,now,-z,ibtplt", true);
}

TEST(without_section_headers)
{
    sh("llvm-objcopy-22 --strip-sections %s bare", build("gcc -O2 -Wl,-z,now"));
    check_shapes("./bare", "shapes", true);
}

TEST(compressed_debug_frame_in_a_debug_file)
{
    build("gcc -O2 -g -fno-asynchronous-unwind-tables -Wl,-z,now");
    sh("objcopy --only-keep-debug --compress-debug-sections shapes split.debug &&"
       "objcopy --strip-all --add-gnu-debuglink=split.debug shapes split");
    check_shapes("./split", "shapes", true);
}

/* The FDE of a discarded function must not be taken for that of code which has none. */
TEST(debug_frame_with_a_discarded_function)
{
    check_build("gcc -O2 -g -fno-asynchronous-unwind-tables -ffunction-sections "
                "-B$(dirname $(realpath $(command -v ld.lld-22))) -fuse-ld=lld "
                "-Wl,--gc-sections,-z,now -pie -fPIE",
                true);
    struct tracee *t = tracee_start("./shapes", "shapes");
    tracee_run_to(t, "frame_dummy");
    assert_in_range(tracee_check_steps(t, 100), 5, 99);
    tracee_end(t);
}

/* Following RBP alone drops the caller of a frameless leaf, a prologue or an epilogue. */
TEST(frame_pointers_without_cfi)
{
    const char *flags = "-O2 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer "
                        "-momit-leaf-frame-pointer -Wl,-z,now";
    check_build(text("clang-22 %s", flags), false);
}

/* musl has neither CFI nor frame pointers, and its signal trampoline is known only by its bytes. */
TEST(musl)
{
    check_build("musl-gcc -O2 -static", false);
    check_build("musl-gcc -O2", false);
}

/* The loader's entry code has no CFI, and is the root until the program starts. */
TEST(dynamic_loader)
{
    struct tracee *t = tracee_start(build("gcc -O2"), "shapes");
    t->check_marks = true;
    assert_int_equal(tracee_unwind(t).count, 1);
    assert_int_equal(tracee_check_steps(t, 2000), 2000);
    tracee_end(t);
}

/* _init and the helpers in crtbegin.o have no CFI. */
TEST(from_the_entry_point_to_main)
{
    struct tracee *t = tracee_start(build("gcc -O2 -Wl,-z,now"), "shapes");
    t->check_marks = true;
    tracee_run_to(t, "_start");
    assert_int_equal(tracee_unwind(t).count, 1);
    assert_int_equal(tracee_check_steps(t, 800), 800);
    tracee_end(t);
}
