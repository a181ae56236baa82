/* SPDX-License-Identifier: MIT
 * Java's frames, with Debian's JDK 17. test_versions.c has the others. */
#include "support/runtimes.h"

#define JAVA "/usr/lib/jvm/java-17-openjdk-amd64/bin/java"
#define WITH_KNOWN JAVA " Known 60000 & trap 'kill $!' EXIT; sleep 1; "

static void build(void)
{
    build_known();
    sh("test -e Known.class || javac --release 17 Known.java");
}

TEST(interpreted_compiled_and_native_frames_make_one_stack)
{
    build();
    const char *stacks = check_known("whet record -q -- " JAVA " Known");
    CHECK_SHARE(stacks,
                "JavaMain;.*Known.inward;Known.callBack;Java_Known_callBack;native_call_back;.*;"
                "call_stub;Known.called_back;Known.spin",
                1, 40);
    CHECK(samples_matching(stacks, "CompileBroker::compiler_thread_loop"));
    CHECK(samples_matching(sh("whet convert --to folded --annotate"), "Known.middle_\\[i\\];"));
    CHECK_CONTAINS(sh("whet report --by line --callers native_spin --language java,native"),
                   "Known");
    CHECK_CONTAINS(sh("whet report --by line --limit 0 | grep Known.plain"),
                   text("Known.java:%d ", line_of("Known.java", "void plain()")));
    CHECK_CONTAINS(attempt("whet report").err, "-XX:+DebugNonSafepoints");
}

TEST(each_way_of_running_has_them)
{
    build();
    static const char *const flags[] = {"-Xint",
                                        "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        check_known(text("whet record -q -- " JAVA " %s Known", flags[i]));
        struct outcome report = attempt("whet report --by line --focus 'Known.plain$' --limit 2");
        CHECK_CONTAINS(report.out, text("Known.java:%d ", line_of("Known.java", "The hot line")));
        CHECK_LACKS(report.err, "are in compiled Java methods");
    }
    check_known(AS_NOBODY "./whet record -q -N -- " JAVA " Known");
    check_known("whet record -q --ptrace -F 999 -- unshare --pid --mount --mount-proc --fork " JAVA
                " Known");
}

TEST(stitching_gives_no_frame_the_method_of_another_moment)
{
    build();
    sh("whet record -q -F 4000 --stack-size 384 -- " JAVA " Known 2500");
    const char *stacks = folded("");
    CHECK_SHARE(stacks, "Known.plain;Known.spin", 2, 40);
    assert_int_equal(
        samples_matching(stacks,
                         "first.*made_b|second.*made_a|(plain|deep|inlined|outward).*repeat|"
                         "(first|second);Known.spin|(plain|first|second);Known.descend"),
        0);
}

TEST(a_running_jvm_has_them_in_waits_and_in_whet_stack)
{
    build();
    sh(WITH_KNOWN "whet record -q --wall -p $! --duration 0.5; whet stack -p $! >stacks");
    CHECK(samples_matching(
        sh("whet convert --to folded --idle"),
        "java.lang.ref.ReferenceQueue.remove.*;java.lang.Object.wait;.*\\[blocked\\]"));
    CHECK_CONTAINS(sh("cat stacks"),
                   text("Known.main at Known.java:%d\n", line_of("Known.java", "drive(Long")));
    CHECK_CONTAINS(sh("cat stacks"),
                   "java.lang.ref.Finalizer$FinalizerThread.run at java/lang/ref/Finalizer.java:");
}
