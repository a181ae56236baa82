/* SPDX-License-Identifier: MIT
 * The whole loop on small projects, with each compiler and build system. No test judges a time. */
#include <sched.h>
#include <stdio.h>

#include "support/pgo_project.h"

/* The program that the verdict names must be in the tree. Each must print the same, and feedback
 * must have changed the code. */
static char *check_loop(const char *name, const char *binary, const char *arguments)
{
    char *verdict = sh(IN_PROJECT PGO " %s 2>&1 | tee /dev/stderr | tail -n 1", arguments);
    char best[64];
    if (sscanf(verdict, "Gain: %63s", best) != 1) {
        CHECK(bytes_starts_with(bytes_of(verdict), "No gain: "));
        snprintf(best, sizeof best, "%s.baseline", name);
    }
    sh(IN_PROJECT "cmp whet-pgo/%s %s; rmdir ../tmp; mkdir ../tmp", best, binary);
    sh(IN_PROJECT "whet-pgo/%s.baseline >../expected; test -s ../expected; "
                  "for program in whet-pgo/%s.*; do $program | cmp - ../expected; done",
       name, name);
    sh(IN_PROJECT "for kind in baseline pgo; do "
                  "objcopy -O binary -j .text whet-pgo/%s.$kind ../$kind.text; done; "
                  "! cmp -s ../baseline.text ../pgo.text",
       name);
    return sh(IN_PROJECT "cat whet-pgo/flags");
}

static void check_flags_reproduce(const char *compile)
{
    sh(IN_PROJECT "eval \"%s $(cat whet-pgo/flags)\"; "
                  "objcopy -O binary -j .text app ../again.text; cmp ../again.text ../pgo.text",
       compile);
}

TEST(a_compiler_line_in_each_mode)
{
    static const struct {
        const char *compiler, *flags, *result;
    } cases[] = {
        {"clang-22", "--mode sample", "-fprofile-use="},
        {"clang-22", "--count probes", "-fpseudo-probe-for-profiling"},
        {"clang-22", "--count lines", "-fdebug-info-for-profiling"},
        {"clang-22", "--count contexts", "-fpseudo-probe-for-profiling"},
        {"clang-22", "--mode instrument", "-fprofile-use="},
        {"clang-14", "--mode sample", "-fdebug-info-for-profiling"},
        {"gcc", "--mode sample", "-fprofile-use="},
        {"gcc", "--count lines", "-fauto-profile="},
        {"gcc", "--mode instrument", "-fprofile-use="},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pgo_project_start();
        const char *compile = text("%s -O2 -Werror app.c -o app", cases[i].compiler);
        CHECK_CONTAINS(
            check_loop("app", "app", text("--build '%s' --run ./app %s", compile, cases[i].flags)),
            cases[i].result);
        check_flags_reproduce(compile);
    }
}

TEST(make_that_sets_its_own_flags_and_is_up_to_date)
{
    pgo_project_start();
    sh(IN_PROJECT "make CC=clang-22; cp app ../plain");
    check_loop("app", "app",
               "--build 'make CC=clang-22' --run 'true; ./app >/dev/null' --count probes");
    /* The optimized objects that it left must not become the next baseline. */
    check_loop("app", "app", "--build 'make CC=clang-22' --run ./app --mode instrument");
    sh(IN_PROJECT "cmp ../plain whet-pgo/app.baseline; ! test -e whet-pgo/profile.prof");
    check_loop("app", "app", "--build 'make CC=gcc' --run ./app --mode sample");
}

TEST(cmake_with_ninja_and_then_bolt)
{
    pgo_project_start();
    sh(IN_PROJECT "printf 'cmake_minimum_required(VERSION 3.20)\\nproject(p C)\\n"
                  "add_executable(app app.c)\\n' >CMakeLists.txt; echo 'exec out/app' >go.sh");
    CHECK_CONTAINS(
        check_loop(
            "app", "out/app",
            "--mode sample --bolt --run 'sh go.sh' --build 'CC=clang-22 cmake -GNinja -B out "
            "-DCMAKE_BUILD_TYPE=Release && cmake --build out'"),
        "--emit-relocs");
    CHECK_CONTAINS(sh(IN_PROJECT "readelf -S whet-pgo/app.bolt"), ".note.bolt_info");
    CHECK_LACKS(sh(IN_PROJECT "cat out/CMakeCache.txt"), "whet-pgo");
}

TEST(bolt_after_gccs_instrumentation)
{
    pgo_project_start();
    check_loop("app", "app", "--bolt --mode instrument --build 'make CC=gcc' --run ./app");
    CHECK_CONTAINS(sh(IN_PROJECT "readelf -S whet-pgo/app.bolt"), ".note.bolt_info");
}

TEST(cargo_and_rustc)
{
    pgo_project_start();
    sh(IN_PROJECT "mkdir src; cp $FIXTURES/biased.rs src/main.rs; "
                  "printf '[package]\\nname = \"app\"\\nversion = \"0.1.0\"\\n' >Cargo.toml");
    const char *cargo = "--build 'cargo build --release --offline' --run target/release/app";
    CHECK_CONTAINS(check_loop("app", "target/release/app", text("%s --count lines", cargo)),
                   "profile-sample-use=");
    CHECK_CONTAINS(check_loop("app", "target/release/app", text("%s --mode instrument", cargo)),
                   "-Cprofile-use=");
    sh(IN_PROJECT "cargo build --release --offline; cmp target/release/app whet-pgo/app.baseline");
    check_loop("app", "app", "--build 'rustc -O src/main.rs -o app' --run ./app --count contexts");
    /* The runtime calls main through a pointer, so only a calling context nests it there. */
    sh(IN_PROJECT "whet profdata show whet-pgo/profile.prof | grep 'inlined callee: .*4main4main'");
}

TEST(go_inlines_a_hot_call_by_default_pgo)
{
    pgo_project_start();
    sh(IN_PROJECT "rm app.c; cp $FIXTURES/hot_call.go .; printf 'module app\\ngo 1.21\\n' >go.mod");
    /* As if the kernel had lowered its limit to under the rate that Go is sampled at. */
    const char *limit = "/proc/sys/kernel/perf_event_max_sample_rate";
    CHECK(unshare(CLONE_NEWNS) == 0);
    sh("mount --make-rprivate /; echo 4999 >limit; mount --bind limit %s", limit);
    check_loop("app", "app", "--build 'go build' --run ./app");
    sh("umount %s", limit);
    CHECK_CONTAINS(sh(IN_PROJECT "nm whet-pgo/app.baseline"), "main.(*mixer).stir");
    CHECK_LACKS(sh(IN_PROJECT "nm whet-pgo/app.pgo"), "main.(*mixer).stir");
    CHECK_CONTAINS(sh(IN_PROJECT "go version -m whet-pgo/app.pgo"), "default.pgo");
    sh(IN_PROJECT "test -s whet-pgo/default.pgo; go build; cmp app whet-pgo/app.baseline");
}

TEST(recordings_from_production_take_the_place_of_a_run)
{
    pgo_project_start();
    sh(IN_PROJECT "clang-22 -O2 -g -fpseudo-probe-for-profiling app.c -o ../deployed; "
                  "for n in 1 2; do whet record -b -F 2000 -o ../$n.data -- ../deployed; done");
    const char *arguments =
        "--mode sample --build 'make CC=clang-22' --profile ../1.data ../2.data";
    CHECK_CONTAINS(attempt(IN_PROJECT PGO " %s", arguments).err, "--recorded-binary");
    sh("rm -r tmp/*");
    CHECK_CONTAINS(check_loop("app", "app",
                              text("%s --recorded-binary ../deployed --measure ./app", arguments)),
                   "-fpseudo-probe-for-profiling");
    struct outcome run = attempt(IN_PROJECT PGO " %s --recorded-binary ../deployed", arguments);
    assert_int_equal(run.status, 0);
    CHECK_CONTAINS(run.out, "No gain: none was shown, since nothing was measured");
    sh(IN_PROJECT "cmp app whet-pgo/app.baseline");
}

TEST(the_logs_say_what_was_recorded_and_used)
{
    pgo_project_start();
    struct outcome run = attempt(IN_PROJECT PGO " --count lines --build 'make CC=gcc' --run ./app "
                                                "--measure '! grep -qF .GCC.command.line app'");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(sh("cat tmp/*/run.log"), "-run1.data (");
    char *log = sh("cat tmp/*/profile.log");
    CHECK_CONTAINS(log, "whet: used ");
    CHECK_CONTAINS(log, "whet: the profile is for GCC ");
}

TEST(the_user_gets_profgens_warnings_or_its_failure)
{
    pgo_project_start();
    sh(IN_PROJECT "clang-22 -O2 -g app.c -o app; whet record -F 500 -o ../few.data -- ./app; "
                  "whet record -o ../other.data -- true");
    const char *recordings = "../few.data ../other.data";
    char *warnings = sh(IN_PROJECT "whet profgen -q -b ./app -o ../profile %s 2>&1", recordings);
    CHECK_CONTAINS(warnings, "other.data: ");
    CHECK_CONTAINS(warnings, "times as many samples");
    const char *pgo =
        IN_PROJECT PGO " -q -b ./app --count lines --build 'make CC=clang-22 LDFLAGS=' --profile";
    CHECK_CONTAINS(attempt("%s %s", pgo, recordings).err, warnings);
    sh(IN_PROJECT "cmp ../profile whet-pgo/profile.prof");
    CHECK_CONTAINS(attempt("%s app.c", pgo).err,
                   "whet: | whet: app.c: this is not perf.data, perf script text or counts\n"
                   "whet: making the profile failed with status 1\n");
}

TEST(a_recorded_command_inherits_none_of_our_descriptors_or_signal_settings)
{
    pgo_project_start();
    write_file("probe", bytes_of("ls /proc/self/fd; env --list-signal-handling true; ulimit -n; "
                                 "readlink /proc/self/fd/0"));
    sh(IN_PROJECT HASTY_PGO " --mode sample --build 'make CC=gcc' --measure true "
                            "--run './app; sh ../probe >../seen 2>&1' <app.c");
    assert_string_equal(sh("cat seen"), sh("sh probe 2>&1 </dev/null"));
}

TEST(a_recording_that_is_left_names_the_command_that_repeats_it)
{
    pgo_project_start();
    attempt(IN_PROJECT PGO
            " --mode sample --build 'make CC=gcc' --run './app; exit 3' --measure true");
    CHECK_CONTAINS(sh("perf report --header-only -i tmp/*/*-run1.data"),
                   "whet record --no-cache --branches --overhead 50 --call-graph none -o ");
}

TEST(a_profile_past_the_file_size_limit_is_a_failed_write)
{
    pgo_project_start();
    sh(IN_PROJECT "clang-22 -O2 -g app.c -o app; whet record -q -N -b -o ../a.data -- ./app; mv "
                  "app ../deployed");
    /* The limit spares a pipe, but stops the step's log too. */
    struct outcome run =
        attempt(IN_PROJECT "(ulimit -f 0; " PGO " --build true --recorded-binary ../deployed "
                           "--profile ../a.data 2>&1) | cat");
    CHECK_CONTAINS(run.out, "whet: making the profile failed with status 1\n");
}

TEST(a_shell_that_cannot_start_is_told_from_a_command_that_fails)
{
    pgo_project_start();
    /* whet's own lines take this build over the kernel's limit for one argument. */
    CHECK_CONTAINS(attempt(IN_PROJECT PGO " --build \"$(printf %%131070s :)\" --run true").err,
                   "whet: cannot start the baseline build: Argument list too long");
    sh(IN_PROJECT "clang-22 -O2 app.c -o app");
    CHECK_CONTAINS(attempt(IN_PROJECT "whet=$(command -v whet) path=$PATH; PATH=/missing $whet pgo "
                                      "--build \"PATH='$path' clang-22 -O2 app.c -o app\" "
                                      "--run ./app")
                       .err,
                   "recording --run failed with status 127");
}

static void check_failure(const char *arguments, const char *cause)
{
    char *before = pgo_project_state("app.c Makefile whet-pgo");
    struct outcome run = attempt(IN_PROJECT PGO " %s", arguments);
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, cause);
    assert_string_equal(pgo_project_state("app.c Makefile whet-pgo"), before);
    sh(IN_PROJECT "cmp app whet-pgo/app.baseline; make CC=gcc; cmp app whet-pgo/app.baseline");
}

TEST(a_failed_step_says_why_and_leaves_the_baseline_and_the_last_results)
{
    pgo_project_start();
    sh(IN_PROJECT PGO " --build 'make CC=gcc' --run ./app --mode instrument");
    sh(IN_PROJECT "make CC=gcc");
    check_failure("--build 'echo broken >&2; rm app; false' --run ./app",
                  "| broken\nwhet: the baseline build failed with status 1");
    assert_string_equal(sh("cat tmp/*/baseline.log"), "broken\n");
    check_failure("--build 'env -i PATH=/usr/bin make CC=gcc' --run ./app",
                  "the flags of the training build did not reach GCC");
    check_failure("--build true --run ./app", "did not reach GCC");
    check_failure("--build 'make CC=gcc' --run './app; exit 3' --measure true --mode sample",
                  "recording --run failed with status 3");
    check_failure("--build 'make CC=gcc' --run './app; exit 3'", "a run with app.baseline failed");
    check_failure("--build 'touch app.c' --run 'if ./app'", "the syntax of --run");
    check_failure("--build 'make CC=gcc' --run true --binary app --mode sample",
                  "--run gave no samples of app");
    check_failure("--build 'make CC=gcc' --run true --binary app --mode instrument",
                  "--run left no counts");
    check_failure("--build 'make CC=gcc' --run 'make -B CC=gcc && ./app' --measure true",
                  "replaced ./app");
    check_failure("--build 'make CC=gcc; ! grep -q fprofile-use app || { rm app app.o; false; }' "
                  "--run ./app --mode instrument",
                  "the optimized build failed");
    check_failure("--build 'make CC=gcc' --run ./app --mode instrument --measure false",
                  "a run with app.baseline");
    check_failure("--build 'make CC=gcc' --run ./app --count probes", "only clang");
    check_failure("--build 'make CC=gcc && cp app twin' --run true",
                  "the build made ./app, ./twin");
    check_failure("--build 'make CC=gcc' --run ./app -o missing/results", "cannot write results");
}
