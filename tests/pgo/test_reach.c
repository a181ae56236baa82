/* SPDX-License-Identifier: MIT
 * Feedback reaches every object of a build that is up to date, whatever makes it and wherever it
 * is, and none keeps whet's flags. */
#include "support/pgo_project.h"

#define INSTRUMENT HASTY_PGO " --mode instrument" NO_GAIN

static void start_project_with_library(const char *makefile)
{
    pgo_project_start();
    write_file("rules", bytes_of(makefile));
    sh("rm -rf lib scratch stage; mkdir lib scratch; "
       "echo 'int part(int x) { return x ? 1 : 7; }' | tee lib/part.c >\"it's a "
       "project/own.c\"; " IN_PROJECT
       "mv ../rules Makefile; ln -s ../scratch obj; mkdir -p deep/er");
}

static void check_nothing_is_flagged(void)
{
    assert_string_equal(sh("grep -rlF .GCC.command.line \"it's a project\" lib scratch "
                           "--exclude-dir whet-pgo || test $? = 1"),
                        "");
}

static void check_both_objects_have_counts(void)
{
    assert_string_equal(sh(IN_PROJECT "find whet-pgo -name '*.gcda' -type f | wc -l"), "2\n");
}

TEST(objects_outside_the_current_folder_or_by_roundabout_names)
{
    static const char *const makefiles[] = {
        "app: app.o ../lib/part.o\n",
        "TOP = ..\napp: app.o $(TOP)/lib/part.o\n",
        "app: app.o obj/own.o\nobj/%.o: %.c\n\t$(CC) -c $< -o $@\n",
        "app: app.o deep/er/../own.o\ndeep/er/../own.o: own.c\n\t$(CC) -c $< -o $@\n",
    };
    for (size_t i = 0; i < COUNT_OF(makefiles); i++) {
        start_project_with_library(makefiles[i]);
        sh(IN_PROJECT "make CC=gcc; " INSTRUMENT " --build 'make CC=gcc' --run ./app");
        check_both_objects_have_counts();
        check_nothing_is_flagged();
    }
}

TEST(a_build_file_may_name_many_files_outside)
{
    start_project_with_library("");
    sh(IN_PROJECT
       "echo unused = ../{1..300}.c >Makefile; echo 'app: app.o ../lib/part.o' >>Makefile; "
       "make CC=gcc; " INSTRUMENT " --build 'make CC=gcc' --run ./app");
    check_both_objects_have_counts();
}

TEST(a_failure_leaves_no_instrumented_file_where_the_build_installs)
{
    start_project_with_library("app: app.o ../lib/part.o\n"
                               "install: app\n\tinstall -D app $(PREFIX)/bin/app\n");
    CHECK_CONTAINS(attempt(IN_PROJECT INSTRUMENT
                           " -b app --run false "
                           "--build \"make -B CC=gcc install PREFIX=$HOME/stage\"")
                       .err,
                   "--run failed");
    check_nothing_is_flagged();
    sh(IN_PROJECT "cmp app ../stage/bin/app");
}

TEST(a_script_that_goes_by_times)
{
    start_project_with_library("");
    write_file("build.sh", bytes_of("for c in app own; do\n"
                                    "  [ deep/$c.o -nt $c.c ] || gcc -O2 -c $c.c -o deep/$c.o\n"
                                    "done\n"
                                    "[ app -nt deep/app.o ] || gcc deep/*.o vendored.o -o app\n"));
    sh(IN_PROJECT "mv ../build.sh .; echo 'int v;' | gcc -xc -c - -o vendored.o; sh build.sh; "
                  "cp deep/own.o deep/er/own.o");
    const char *time = IN_PROJECT "stat -c %y deep/er/own.o";
    char *before = pgo_project_state("vendored.o app.c own.c"), *time_before = sh("%s", time);
    sh(IN_PROJECT INSTRUMENT " --build 'sh build.sh' --run ./app");
    check_both_objects_have_counts();
    check_nothing_is_flagged();
    assert_string_equal(pgo_project_state("vendored.o app.c own.c"), before);
    assert_string_equal(sh("%s", time), time_before);
}

TEST(the_only_program_is_found_though_it_is_up_to_date)
{
    pgo_project_start();
    sh(IN_PROJECT "mv app.c main.c; gcc main.c -o app; touch -d yesterday main.c; " INSTRUMENT
                  " --build '[ app -nt main.c ] || gcc main.c -o app' --run 'PATH=. app'; "
                  "test -s whet-pgo/app.pgo");
    pgo_project_start();
    sh(IN_PROJECT "mkdir src; echo 'fn main() {}' >src/main.rs; "
                  "printf '[package]\\nname = \"app\"\\nversion = \"0.1.0\"\\n' >Cargo.toml; "
                  "cargo build --offline; cargo build --release --offline; " HASTY_PGO
                  " --mode instrument --build 'cargo build --release --offline' "
                  "--run 'PATH=target/release app' --measure true; test -s whet-pgo/app.pgo");
}

TEST(the_program_may_be_named_in_quotes)
{
    static const char *const runs[] = {"\"$(printf %q \"$PWD/app\")\"",
                                       "\"\\\"$PWD/app\\\";true\""};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        pgo_project_start();
        sh(IN_PROJECT HASTY_PGO " --mode instrument --build 'gcc app.c -o app; cp app twin' "
                                "--measure true --run %s; test -s whet-pgo/app.pgo",
           runs[i]);
    }
}
