/* SPDX-License-Identifier: MIT
 * The flags that whet pgo builds with and leaves: debug info, other checkouts, and other rustcs. */
#include "support/pgo_project.h"

#define QUICK_PGO HASTY_PGO " --measure true"
#define SAMPLE_PGO QUICK_PGO " --mode sample"

static bool has(const char *dump, const char *file, const char *wanted)
{
    return strstr(sh(IN_PROJECT "llvm-dwarfdump-22 %s %s", dump, file), wanted) != NULL;
}

TEST(c_compilers_keep_their_level_of_debug_info)
{
    static const struct {
        const char *compile, *more, *dump, *wanted;
    } cases[] = {
        {"clang-22 -g", "--bolt", "--debug-info", "(\"noise\")"},
        {"clang-22 -g", "--count lines", "--debug-info", "(\"noise\")"},
        {"gcc -g3", "--count lines", "--debug-macro", "__STDC_VERSION__"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pgo_project_start();
        sh(IN_PROJECT SAMPLE_PGO " --build '%s -O2 app.c -o app' --run ./app %s", cases[i].compile,
           cases[i].more);
        sh(IN_PROJECT "eval \"%s -O2 app.c -o again $(cat whet-pgo/flags)\"", cases[i].compile);
        char *programs = sh(IN_PROJECT "ls again whet-pgo/app.*");
        for (char *program; (program = next_line(&programs));)
            CHECK(has(cases[i].dump, program, cases[i].wanted));
    }
}

TEST(bolts_debug_info_describes_the_code_where_it_now_is)
{
    pgo_project_start();
    sh(IN_PROJECT SAMPLE_PGO " --bolt --build 'clang-22 -g -O2 app.c -o app' --run ./app");
    CHECK_CONTAINS(sh(IN_PROJECT
                      "nm whet-pgo/app.bolt | awk '$3 == \"main\" { print \"0x\" $1 }' | "
                      "llvm-addr2line-22 -e whet-pgo/app.bolt"),
                   "app.c:2");
}

TEST(split_debug_info_belongs_to_the_program_that_stays)
{
    static const char *const verdicts[] = {SLOW_BASELINE, SLOW_FEEDBACK};
    static const char *const compilers[] = {"clang-22", "gcc"};
    for (size_t i = 0; i < 2 * COUNT_OF(compilers); i++) {
        pgo_project_start();
        sh(IN_PROJECT HASTY_PGO " --mode sample --run ./app "
                                "--build 'make CC=%s CFLAGS=\"-O2 -g -gsplit-dwarf\" LDFLAGS=' %s",
           compilers[i / 2], verdicts[i % 2]);
        const char *id = "llvm-dwarfdump-22 %s | grep -o 'DWO_id = 0x[0-9a-f]*'";
        assert_string_equal(sh(IN_PROJECT "%s", text(id, "app")),
                            sh(IN_PROJECT "%s", text(id, "app.dwo")));
        CHECK(has("--debug-info", "app.dwo", "(\"noise\")"));
    }
}

TEST(training_keeps_symbols_however_the_linker_is_told_to_strip)
{
    static const char *const compiles[] = {"clang-22 -Wl,--gc-sections,-s,-O1",
                                           "clang-14 -Wl,-S -Xlinker --strip-all",
                                           "gcc -Wl,--strip-debug,--strip-all"};
    for (size_t i = 0; i < COUNT_OF(compiles); i++) {
        pgo_project_start();
        sh(IN_PROJECT SAMPLE_PGO " --build '%s -O2 app.c -o app' --run ./app", compiles[i]);
        CHECK_LACKS(sh(IN_PROJECT "readelf -S whet-pgo/app.pgo"), ".symtab");
    }
}

static void start_cargo_project(const char *profile)
{
    pgo_project_start();
    sh(IN_PROJECT "mkdir src; cp $FIXTURES/biased.rs src/main.rs; printf '[package]\\n"
                  "name = \"app\"\\nversion = \"0.1.0\"\\n[profile.release]\\n%s\\n' >Cargo.toml",
       profile);
}

TEST(cargo_keeps_full_debug_info)
{
    start_cargo_project("debug = 2");
    sh(IN_PROJECT QUICK_PGO
       " --count lines --build 'cargo build --release --offline' --run target/release/app");
    sh(IN_PROJECT "eval \"RUSTC_BOOTSTRAP=1 rustc -O -g src/main.rs -o again "
                  "$(cat whet-pgo/flags)\"");
    char *programs = sh(IN_PROJECT "ls again whet-pgo/app.*");
    for (char *program; (program = next_line(&programs));)
        CHECK_CONTAINS(sh(IN_PROJECT "llvm-dwarfdump-22 --name x %s | "
                                     "grep -B6 'DW_AT_decl_file.*src/main.rs'",
                          program),
                       "DW_TAG_");
}

/* The mock knows only the given spellings, and passes them on in those of the real rustc. */
static struct outcome run_with_rustc(const char *debug_flag, const char *profile_flag)
{
    start_cargo_project("");
    sh("mkdir -p mock; real=$(command -v rustc); "
       "known=$(for kind in C Z; do RUSTC_BOOTSTRAP=1 rustc -$kind help; done | "
       "  awk '$2 ~ /for-profiling=|sample-use=/ { sub(/=val/, \"\"); print $1 $2 }'); "
       "cat >mock/rustc <<END\n"
       "#!/bin/bash\n"
       "[[ \\$1 != -vV ]] || exec $real -vV\n"
       "if [[ \\$* == -[CZ]\\ help ]]; then\n"
       "    for flag in %s %s \\$1other; do\n"
       "        [[ \\$flag != \\$1* ]] || echo \"    \\$1   \\${flag:2}=val -- it does so\"\n"
       "    done\n"
       "    exit\n"
       "fi\n"
       "for word; do\n"
       "    shift\n"
       "    case \\$word in\n"
       "    %s) word=$(grep for-profiling <<<$known) ;;\n"
       "    %s=*) word=$(grep sample-use <<<$known)=\\${word#*=} ;;\n"
       "    *for-profiling | *sample-use=*) echo \"unknown option \\$word\"; exit 1 ;;\n"
       "    esac\n"
       "    set -- \"\\$@\" \"\\$word\"\n"
       "done\n"
       "RUSTC_BOOTSTRAP=1 exec $real \"\\$@\"\n"
       "END\n"
       "chmod +x mock/rustc",
       debug_flag, profile_flag, debug_flag, profile_flag);
    return attempt(IN_PROJECT "PATH=$HOME/mock:$PATH " QUICK_PGO
                              " --count lines --build 'rustc -O src/main.rs -o app' --run ./app");
}

TEST(rustc_is_asked_for_the_names_of_its_flags)
{
    static const char *const releases[][2] = {
        {"-Zdebug-info-for-profiling", "-Zprofile-sample-use"},
        {"-Zdebuginfo-for-profiling", "-Zprofile-sample-use"},
        {"-Zdebuginfo-for-profiling", "-Cprofile-sample-use"},
    };
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        struct outcome run = run_with_rustc(releases[i][0], releases[i][1]);
        if (run.status != 0)
            FAIL("%s", run.err);
        CHECK_CONTAINS(sh(IN_PROJECT "cat whet-pgo/flags"),
                       text("%s %s=", releases[i][0], releases[i][1]));
    }
    CHECK_CONTAINS(run_with_rustc("-Zone", "-Ztwo").err, "has no flag for sample profiles");
}

/* Two objects have one name, and the one that is not run must not get the other's counts. */
TEST(gccs_instrumented_profile_works_in_a_checkout_at_another_path)
{
    static const char *const compiles[] = {
        "cd lib; gcc -O2 -Werror $MORE -c app.c",
        "cd idle; gcc -O2 -Werror $MORE -c ../lib/app.c -o ../lib/app.o",
        "gcc -O2 -Werror $MORE -c \"$PWD/lib/app.c\" -o \"$PWD/lib/app.o\"",
    };
    for (size_t i = 0; i < COUNT_OF(compiles); i++) {
        pgo_project_start();
        write_file("build.sh", bytes_of(text("set -e; (%s); gcc lib/app.o -o app", compiles[i])));
        sh(IN_PROJECT "mkdir lib idle; mv app.c lib; mv ../build.sh .");
        sh(IN_PROJECT QUICK_PGO " --mode instrument --build 'sh build.sh' --run ./app -o ../out");
        sh("rm -rf moved; mkdir moved; mv \"it's a project\" moved/checkout; cd moved/checkout; "
           "export TMPDIR=$HOME/tmp MORE=$(cat ../../out/flags); sh build.sh; rmdir $TMPDIR; "
           "objcopy -O binary -j .text app again.text; "
           "objcopy -O binary -j .text ../../out/app.pgo pgo.text; cmp again.text pgo.text");
        CHECK_CONTAINS(sh("cd moved/checkout/idle; "
                          "gcc -O2 $(cat ../../../out/flags) -c ../lib/app.c 2>&1"),
                       "profile count data file not found");
    }
}
