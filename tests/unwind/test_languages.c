/* SPDX-License-Identifier: MIT
 * The unwinder at every instruction of C++, Rust and Go, and at the roots of Go's stacks. */
#include <unistd.h>

#include "support/tracee.h"

static char *complete_names(struct tracee *t)
{
    struct tracee_stack stack = tracee_unwind(t);
    char *names = tracee_names(t, stack.frames, stack.count);
    if (stack.end != UNWIND_COMPLETE)
        FAIL("end %d after %s", stack.end, names);
    return names;
}

static void check_work(const char *outermost)
{
    struct tracee *t = tracee_start("./program", "program");
    t->check_marks = true;
    tracee_run_to(t, "work");
    CHECK(bytes_ends_with(bytes_of(complete_names(t)), outermost));
    assert_in_range(tracee_check_steps(t, 20000), 1000, 19999);
    tracee_end(t);
}

TEST(cxx)
{
    sh("g++ -O2 -Wl,-z,now -o program $FIXTURES/unwind_containers.cpp");
    check_work("work main libc.so.6 libc.so.6 _start");
}

TEST(rust_in_a_thread)
{
    sh("rustc -O -o program $FIXTURES/unwind_collections.rs");
    check_work(" libc.so.6 libc.so.6");
}

/* With .debug_frame, which is compressed, and with only frame pointers. */
static const char *const go_programs[] = {"./gopher", "./stripped"};

static struct tracee *start_go(size_t index, const char *function)
{
    if (access("stripped", F_OK) != 0)
        sh("CGO_ENABLED=0 go build -o gopher $FIXTURES/unwind_goroutines.go &&"
           "llvm-strip-22 -o stripped gopher");
    struct tracee *t = tracee_start(go_programs[index], "gopher");
    tracee_run_to(t, function);
    return t;
}

/* A stepped goroutine runs for so long that the runtime would take it off its thread. The request
 * comes from another thread, as a change to the stack limit: the third word of the g in R14. */
static void prevent_preemption(struct tracee *t)
{
    tracee_freeze_other_threads(t);
    off_t g = (off_t)tracee_registers(t).value[arch_register_index(&arch_x86_64, 14)];
    uint64_t stack_bottom;
    CHECK(pread(t->memory, &stack_bottom, 8, g) == 8 &&
          pwrite(t->memory, &stack_bottom, 8, g + 16) == 8);
}

/* Go's CFI is wrong while a function runs on another stack, as it does to call the vDSO. */
TEST(go_at_every_instruction)
{
    for (size_t i = 0; i < COUNT_OF(go_programs); i++) {
        struct tracee *t = start_go(i, "main.work");
        prevent_preemption(t);
        assert_string_equal(complete_names(t), "main.work main.main runtime.main runtime.goexit");
        assert_in_range(tracee_check_steps(t, 2000), 200, 2000);
        tracee_end(t);
    }
}

/* Nothing in Go's CFI marks a root, so a walk could run on into stale frames. */
TEST(go_roots)
{
    static const char *const cases[][2] = {
        {"runtime.schedinit", "runtime.schedinit runtime.rt0_go"},
        {"runtime.sysmon", "runtime.mstart0 runtime.mstart"},
        {"runtime.park_m", "runtime.park_m runtime.mcall"},
        {"runtime.newstack", "runtime.newstack runtime.morestack"},
        {"runtime.main.func1", "runtime.systemstack runtime.main runtime.goexit"},
    };
    for (size_t i = 0; i < COUNT_OF(go_programs) * COUNT_OF(cases); i++) {
        struct tracee *t = start_go(i % 2, cases[i / 2][0]);
        char *names = complete_names(t);
        if (!bytes_ends_with(bytes_of(names), cases[i / 2][1]))
            FAIL("%s: %s", go_programs[i % 2], names);
        struct tracee_stack stack = tracee_unwind(t);
        struct unwind_target target = tracee_target(t, 0, 0);
        if (!strstr(names, "rt0_go")) /* Only its RBP of 0 tells that one. */
            assert_int_equal(unwind_link_at(&target, stack.frames[stack.count - 1].pc, false),
                             UNWIND_LINK_OUTERMOST);
        tracee_end(t);
    }
}
