/* SPDX-License-Identifier: MIT
 * What real projects have: several binaries, stripping, precompiled headers, and flags of Cargo's.
 */
#include "support/pgo_project.h"

/* The script runs two programs. One has a library and loads a plugin. A third is never run. */
static void start_project_of_many(void)
{
    pgo_project_start();
    write_file(
        "app.c",
        bytes_of("#include <dlfcn.h>\n#include <stddef.h>\nint in_library(void);\n"
                 "int main(void) {\n"
                 "    void *plugin = dlopen(\"./plugin.so\", RTLD_NOW);\n"
                 "    return in_library() + ((int (*)(void))dlsym(plugin, \"in_plugin\"))();\n"
                 "}\n"));
    write_file("Makefile", bytes_of("CFLAGS = -O2\nall: app helper idle plugin.so\n"
                                    "app: app.c libpart.so\n\t$(CC) -O2 app.c -o $@ ./libpart.so\n"
                                    "%.so: %.c\n\t$(CC) -O2 -shared -fPIC $< -o $@\n"));
    sh(IN_PROJECT
       "sed -i s/5000000/20000000/ app.c; cp app.c idle.c; "
       "sed 's/step/helper_step/' app.c >helper.c; "
       "sed 's/main/in_library/; s/step/library_step/' app.c >libpart.c; "
       "sed 's/main/in_plugin/; s/step/plugin_step/' app.c >plugin.c; mv ../app.c ../Makefile .");
}

TEST(each_program_library_and_plugin_that_runs_gets_feedback)
{
    static const struct {
        const char *compiler, *how;
    } cases[] = {{"clang-22", "--mode instrument"},
                 {"clang-22", "--mode sample --bolt"},
                 {"clang-22", "--count probes"},
                 {"gcc", "--mode sample"},
                 {"gcc", "--count lines"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_project_of_many();
        sh(IN_PROJECT "make CC=%s; " HASTY_PGO
                      " %s --build 'make CC=%s' --run './app; ./helper' --measure '"
                      "grep -lF .GCC.command.line app helper idle *.so | xargs >>../sides; "
                      "grep -qF .GCC.command.line app || sleep 0.05'",
           cases[i].compiler, cases[i].how, cases[i].compiler);
        assert_string_equal(sh("sort -u sides; rm sides"), "\napp helper libpart.so plugin.so\n");
        char *profile = sh(IN_PROJECT "whet profdata show $(ls -d whet-pgo/profile.* | grep -v "
                                      "fdata$ || ls whet-pgo/*.profdata)");
        CHECK_CONTAINS(profile, "helper_step");
        CHECK_CONTAINS(profile, "library_step");
        CHECK_CONTAINS(profile, "plugin_step");
        sh(IN_PROJECT
           "./app; ./helper; cd whet-pgo/app.others; ls helper.pgo libpart.so.pgo plugin.so.pgo");
        if (strstr(cases[i].how, "bolt"))
            sh(IN_PROJECT "cd whet-pgo/app.others; for name in helper libpart.so plugin.so; do "
                          "grep -q bolt_info $name.bolt; done");
    }
}

TEST(recordings_give_feedback_to_the_libraries_that_they_show)
{
    start_project_of_many();
    sh(IN_PROJECT
       "make CC='clang-22 -g'; whet record -q -N -b --overhead 50 -o ../a.data -- ./app; " PGO
       " --build 'make CC=clang-22' -b app --profile ../a.data");
    char *profile =
        sh(IN_PROJECT "llvm-profdata-22 show --all-functions whet-pgo/profile.profdata");
    CHECK_CONTAINS(profile, "library_step");
    CHECK_CONTAINS(profile, "plugin_step");
}

TEST(a_step_of_the_build_may_strip)
{
    static const char *const builds[] = {
        "gcc -O2 app.c -o app; /usr/bin/strip app",
        "clang-22 -O2 app.c -o app; llvm-strip-22 app",
        "clang-22 -O2 -fuse-ld=lld app.c -o linked; install -s linked app; rm linked",
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        pgo_project_start();
        sh(IN_PROJECT HASTY_PGO " --mode sample --bolt --build '%s' --run ./app --measure true",
           builds[i]);
        CHECK_LACKS(sh(IN_PROJECT "readelf -S app whet-pgo/app.*"), ".symtab");
        CHECK_CONTAINS(
            sh(IN_PROJECT
               "whet profdata show whet-pgo/profile.[gp][cr]*; cat whet-pgo/profile.fdata"),
            "step");
        sh(IN_PROJECT "cmp <(whet-pgo/app.bolt) <(whet-pgo/app.baseline)");
    }
}

TEST(a_header_may_be_precompiled)
{
    static const char *const builds[] = {
        "clang-22 -O2 -x c-header all.h -o all.pch && clang-22 -O2 -include-pch all.pch app.c -o "
        "app",
        "gcc -O2 all.h && gcc -O2 -include all.h -Werror=invalid-pch app.c -o app",
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        pgo_project_start();
        CHECK_LACKS(sh(IN_PROJECT "echo '#include <stdio.h>' >all.h; " HASTY_PGO
                                  " --bolt --build '%s' --run ./app --measure true",
                       builds[i]),
                    "failed");
    }
}

TEST(cargos_own_flags_stay_wherever_they_are_set)
{
    static const struct {
        const char *configuration, *command;
    } cases[] = {
        {"[build]\\nrustflags = [\"--cfg=own\"]", ""},
        {"[target.\"cfg(unix)\"]\\nrustflags = [\"--cfg=own\"]", ""},
        {"", "RUSTFLAGS=--cfg=own"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pgo_project_start();
        sh(IN_PROJECT
           "mkdir src .cargo; printf '%s\\n' >.cargo/config.toml; "
           "cat $FIXTURES/biased.rs - >src/main.rs <<<'#[cfg(not(own))] compile_error!{\"no\"}'; "
           "printf '[package]\\nname = \"app\"\\nversion = \"0.1.0\"\\n' >Cargo.toml",
           cases[i].configuration);
        const char *build = text("--build '%s cargo build --release --offline'", cases[i].command);
        sh(IN_PROJECT HASTY_PGO " --mode instrument %s --run target/release/app --measure true",
           build);
        CHECK_CONTAINS(sh(IN_PROJECT PGO " --use whet-pgo %s", build),
                       "100.0% of the profile still matches.");
    }
}

TEST(a_program_that_is_installed_and_stripped_keeps_its_installed_runpath)
{
    const char *build = "--build 'CC=clang-22 cmake -GNinja -B out -DCMAKE_BUILD_TYPE=Release "
                        "-DCMAKE_INSTALL_PREFIX=\"$PWD/installed\"; ninja -C out install/strip'";
    pgo_project_start();
    write_file("CMakeLists.txt", bytes_of("cmake_minimum_required(VERSION 3.20)\nproject(p C)\n"
                                          "set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)\n"
                                          "add_library(part SHARED part.c)\n"
                                          "add_executable(app app.c)\n"
                                          "target_link_libraries(app part)\n"
                                          "install(TARGETS app part)\n"));
    sh(IN_PROJECT "rm Makefile; mv ../CMakeLists.txt .; echo 'int part;' >part.c");
    sh(IN_PROJECT HASTY_PGO " --mode sample --bolt %s --run installed/bin/app --measure '%s'",
       build, "grep -q bolt_info installed/bin/app || sleep 0.05");
    sh(IN_PROJECT PGO " --use whet-pgo %s", build);
    assert_string_equal(sh(IN_PROJECT "readelf -d whet-pgo/app.{baseline,pgo,bolt} "
                                      "installed/bin/app | grep -o 'runpath.*' | uniq -c | xargs"),
                        "4 runpath: [$ORIGIN/../lib]\n");
}

TEST(objects_that_are_made_only_once_are_named)
{
    pgo_project_start();
    write_file("rules", bytes_of("app: app.o stamp\n\t$(CC) app.o part.o -o $@\nstamp:\n\t$(CC) -c "
                                 "part.c\n\ttouch $@\n"));
    CHECK_CONTAINS(attempt(IN_PROJECT
                           "mv ../rules Makefile; echo 'int part;' >part.c; " HASTY_PGO
                           " --mode instrument --build 'make CC=gcc' --run ./app --measure true")
                       .err,
                   "only once, so they get no feedback: part.o.");
}

TEST(libtools_script_leads_to_its_program_and_its_linker_is_the_real_one)
{
    pgo_project_start();
    sh(IN_PROJECT
       "mkdir .libs; printf '#!/bin/sh\\nexec .libs/app\\n' >app; chmod +x app; " HASTY_PGO
       " --mode sample --run ./app --measure true --build 'clang-22 -O2 app.c -o .libs/app; "
       "cp .libs/app twin; clang-22 -print-prog-name=ld >>../linkers'; test -s whet-pgo/app.pgo");
    assert_string_equal(sh("xargs realpath -e <linkers | uniq"), sh("realpath /usr/bin/ld"));
}

TEST(objects_may_be_joined_before_the_link)
{
    pgo_project_start();
    CHECK_CONTAINS(sh(IN_PROJECT HASTY_PGO
                      " --mode instrument --run ./app --build 'gcc -O2 -c app.c; "
                      "gcc -r -nostdlib app.o -o all.o; gcc all.o -o app'" SLOW_BASELINE),
                   "\nGain: ");
}

TEST(clang_still_refuses_a_flag_that_the_build_probes_for)
{
    pgo_project_start();
    sh(IN_PROJECT HASTY_PGO
       " --mode instrument --run ./app --measure true --build 'clang-22 -Werror -O2 -c app.c && "
       "! clang-22 -Werror --param=x=1 -c app.c -o /dev/null && clang-22 -Werror app.o -o app'");
}

TEST(gcc_counts_in_a_folder_whose_path_is_longer_than_a_name)
{
    const char *deep = "deep=$(printf %0100d/ 1 2 3); mkdir -p $deep; cp app.c Makefile $deep; "
                       "cd $deep; ";
    pgo_project_start();
    sh(IN_PROJECT "%s" HASTY_PGO " --mode instrument --build make --run ./app --measure true",
       deep);
    CHECK_CONTAINS(sh(IN_PROJECT "%s mkdir other; cp app.c Makefile other; cd other; " PGO
                                 " --use ../whet-pgo --build make",
                      deep),
                   "100.0%");
}

TEST(recordings_without_samples_are_not_each_reported)
{
    pgo_project_start();
    struct outcome run =
        attempt(IN_PROJECT PGO " --count lines --build make --binary app --measure true "
                               "--run 'test -e ran || { touch ran; exit; }; ./app'");
    assert_int_equal(run.status, 0);
    CHECK_LACKS(run.err, ".data: ");
}
