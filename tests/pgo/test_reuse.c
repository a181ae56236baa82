/* SPDX-License-Identifier: MIT
 * Building from saved feedback, with whet and without, in a checkout at another path. */
#include "support/pgo_project.h"

#define IN_CHECKOUT "cd 'other checkout'; "
#define CMAKE_PROJECT                                                                              \
    "printf 'cmake_minimum_required(VERSION 3.20)\\nproject(p C)\\nadd_executable(app app.c)\\n' " \
    ">CMakeLists.txt"
#define CARGO_PROJECT                                                                              \
    "mkdir src; cp $FIXTURES/biased.rs src/main.rs; "                                              \
    "printf '[package]\\nname = \"app\"\\nversion = \"0.1.0\"\\n' >Cargo.toml"
#define GO_PROJECT "rm app.c; cp $FIXTURES/hot_call.go .; printf 'module app\\ngo 1.21\\n' >go.mod"

/* Only the sources and the feedback go along. */
static void move_to_another_checkout(void)
{
    sh("rm -rf 'other checkout' trained; mv \"it's a project\" trained; mkdir 'other checkout'; "
       "cd trained; cp -r $(ls | grep -Evx 'app|app.o|out|target') '../other checkout'; "
       "rm '../other checkout'/whet-pgo/app.*");
}

static void check_same_code(const char *binary, const char *saved)
{
    sh(IN_CHECKOUT "objcopy -O binary -j .text %s ../ours.text; "
                   "objcopy -O binary -j .text ../trained/whet-pgo/%s ../saved.text; "
                   "cmp ../ours.text ../saved.text",
       binary, saved);
}

static const struct project {
    const char *setup, *build, *binary, *how;
    const char *without_whet;
} projects[] = {
    {":", "make CC=clang-22", "app", "--mode instrument",
     "make CC=clang-22 CFLAGS=\"-O2 $flags\" LDFLAGS=\"$flags\""},
    {":", "make CC=\"gcc -g\"", "app", "--mode instrument", NULL},
    {":", "make CC=\"gcc -g\" LDFLAGS=", "app", "--count lines", NULL},
    {CMAKE_PROJECT,
     "CC=clang-22 cmake -GNinja -B out -DCMAKE_BUILD_TYPE=Release; cmake --build out", "out/app",
     "--mode instrument",
     "CC=clang-22 cmake -B out -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS=\"$flags\"; cmake "
     "--build out"},
    {CARGO_PROJECT, "cargo build --release --offline", "target/release/app", "--mode instrument",
     "RUSTFLAGS=$flags cargo build --release --offline"},
    {GO_PROJECT, "go build -trimpath", "app", "", "go build -trimpath $flags"},
};

TEST(saved_feedback_gives_the_measured_code_and_the_same_bytes_twice)
{
    for (const struct project *p = projects; p < projects + COUNT_OF(projects); p++) {
        pgo_project_start();
        sh(IN_PROJECT "%s; " HASTY_PGO " %s --build '%s' --run ./%s --measure true", p->setup,
           p->how, p->build, p->binary);
        move_to_another_checkout();
        const char *use = text(IN_CHECKOUT PGO " --use whet-pgo --build '%s'", p->build);
        CHECK_CONTAINS(sh("%s", use), "100.0% of the profile still matches");
        check_same_code(p->binary, "app.pgo");
        sh(IN_CHECKOUT "cp %s ../first; cd ..; (%s); cmp first 'other checkout/%s'", p->binary, use,
           p->binary);
        sh(IN_CHECKOUT "%s; ! cmp -s %s ../first", p->build, p->binary);
        if (!p->without_whet)
            continue;
        sh(IN_CHECKOUT "rm -rf app app.o out target ../saved; cp -r whet-pgo ../saved; "
                       "flags=$(sed -E \"s|='?/[^=]*/whet-pgo/([a-z.]*)'?|=$HOME/saved/\\1|\" "
                       "whet-pgo/flags); %s",
           p->without_whet);
        check_same_code(p->binary, "app.pgo");
    }
}

TEST(the_whole_recipe_is_followed)
{
    static const struct project recipes[] = {
        {":", "make CC=gcc", "app", NULL, NULL},
        {CARGO_PROJECT, "cargo build --release --offline", "target/release/app", NULL, NULL},
    };
    for (const struct project *p = recipes; p < recipes + COUNT_OF(recipes); p++) {
        pgo_project_start();
        /* Smaller code wins, as by LTO, and then BOLT's. */
        sh(IN_PROJECT "%s; " HASTY_PGO
                      " --build '%s' --run ./%s --ignore-output --metric 'lower:[0-9]+' "
                      "--measure 'grep -q bolt_info %s && echo 1 || size %s | tail -n 1'",
           p->setup, p->build, p->binary, p->binary, p->binary);
        if (p->binary[0] == 't')
            CHECK_CONTAINS(sh(IN_PROJECT "cat whet-pgo/whet-recipe"),
                           "link-whole-crates\nbolt target");
        move_to_another_checkout();
        sh(IN_CHECKOUT "sed -i 's/.*/ & \\r\\n/' whet-pgo/{flags,whet-recipe}");
        const char *use = text(IN_CHECKOUT PGO " --use whet-pgo --build '%s'", p->build);
        sh("%s; cp %s ../first", use, p->binary);
        check_same_code(p->binary, "app.bolt");
        sh("%s; cmp %s ../first; cmp <(./%s) <(../trained/whet-pgo/app.baseline)", use, p->binary,
           p->binary);
        sh("%s --no-bolt; ! grep -q bolt_info %s", use, p->binary);
    }
}

TEST(a_changed_or_removed_function_is_named_with_its_share)
{
    static const char *const trainings[] = {"clang-22' --mode instrument", "gcc' --mode instrument",
                                            "clang-22' --count probes"};
    for (size_t i = 0; i < COUNT_OF(trainings); i++) {
        pgo_project_start();
        sh(IN_PROJECT HASTY_PGO " --build 'make LDFLAGS= CC=%s --run ./app --measure true",
           trainings[i]);
        sh(IN_PROJECT
           "sed -i 's/if (noise == 3)/while (noise == 9)\\n        puts(\"\");\\n&/' app.c");
        const char *use = text(IN_PROJECT PGO " --use whet-pgo --build 'make LDFLAGS= CC=%s'",
                               i == 1 ? "gcc" : "clang-22");
        assert_string_equal(
            sh("%s --json | jq -c '[.test, .matching > 0.1, .matching < 0.6, [.stale[].name]]'",
               use),
            "[\"branches\",true,true,[\"step\"]]\n");
        sh(IN_PROJECT "cp $FIXTURES/biased.c app.c; sed -i s/step/stride/ app.c");
        CHECK_CONTAINS(sh("%s", use), "%  step\n");
    }
    pgo_project_start();
    sh(IN_PROJECT GO_PROJECT
       "; " HASTY_PGO " --build 'go build' --run ./app --measure true; sed -i s/stir/shake/ *.go");
    CHECK_CONTAINS(sh(IN_PROJECT PGO " --use whet-pgo --build 'go build'"),
                   "%  main.(*mixer).stir\n");
}

TEST(a_folder_of_the_first_release_is_used)
{
    static const char *const compilers[] = {"clang-22", "gcc"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        pgo_project_start();
        sh(IN_PROJECT
           "tar -xzf $FIXTURES/pgo-without-recipes.tar.gz; make CC=%s; cp app ../plain; " PGO
           " --use %s --build 'make CC=%s'; ! cmp -s app ../plain",
           compilers[i], compilers[i], compilers[i]);
    }
}

TEST(a_folder_or_build_that_will_not_do_is_explained)
{
    static const struct {
        const char *damage, *build, *cause;
    } cases[] = {
        {"rm out/flags", "make", "out/flags"},
        {"echo -O2 >out/flags", "make", "no flag names a profile"},
        {"echo '$(touch x)' >>out/flags", "make", "unusual characters"},
        {"printf 'name x\\r\\n\\rBolt app' >out/whet-recipe", "make",
         "whet-recipe:3: 'Bolt app' is not understood"},
        {"iconv -t utf16 whet-pgo/flags >out/flags", "make", "save it as UTF-8"},
        {"rm out/*.profdata", "make", "profile.profdata: No such file"},
        {"truncate -s 100 out/*.profdata", "make", "profile.profdata"},
        {":", "make CC=gcc", "the profile is for clang, which the build did not run"},
    };
    pgo_project_start();
    sh(IN_PROJECT HASTY_PGO
       " --mode instrument --build 'make CC=clang-22' --run ./app --measure true");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome run =
            attempt(IN_PROJECT "rm -rf out; cp -r whet-pgo out; %s; " PGO " --use out --build '%s'",
                    cases[i].damage, cases[i].build);
        assert_int_equal(run.status, 1);
        CHECK_CONTAINS(run.err, cases[i].cause);
    }
}

TEST(static_namesakes_are_judged_apart)
{
    static const char *const compilers[] = {"clang-22", "gcc"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        const char *build = text("--build 'for c in app other sub/app; do %s -O2 -c $c.c -o $c.o; "
                                 "done; %s app.o other.o sub/app.o -o app'",
                                 compilers[i], compilers[i]);
        pgo_project_start();
        sh(IN_PROJECT
           "sed 's/int main/__attribute__((constructor)) int other/; s/5000000/50/' app.c "
           ">other.c; mkdir sub; sed 's/int other/int third/; /noise == 3/d' other.c "
           ">sub/app.c; " HASTY_PGO " --mode instrument %s --run ./app --measure true",
           build);
        CHECK_CONTAINS(sh(IN_PROJECT PGO " --use whet-pgo %s", build), "100.0%");
        sh(IN_PROJECT
           "sed -i 's/if (noise == 3)/while (noise == 9)\\n        puts(\"\");\\n&/' app.c");
        CHECK_CONTAINS(sh(IN_PROJECT PGO " --use whet-pgo %s", build), "%  step\n");
    }
}

TEST(gccs_counts_are_found_from_another_build_folder_and_a_checkout_within)
{
    const char *build =
        "--build 'CC=gcc cmake -GNinja -DCMAKE_BUILD_TYPE=Release -B $OUT; ninja -C $OUT'";
    pgo_project_start();
    sh(IN_PROJECT "%s; OUT=first " HASTY_PGO
                  " --mode instrument %s --run first/app --measure true; "
                  "mkdir within; cp app.c CMakeLists.txt within",
       CMAKE_PROJECT, build);
    CHECK_CONTAINS(sh(IN_PROJECT "OUT=second " PGO " --use whet-pgo %s", build), "100.0%");
    CHECK_CONTAINS(sh(IN_PROJECT "cd within; OUT=first " PGO " --use ../whet-pgo %s", build),
                   "100.0%");
}

TEST(a_longer_name_is_not_taken_for_its_end)
{
    const char *build = "--build 'clang-22 -O2 -g app.c -o app'";
    pgo_project_start();
    sh(IN_PROJECT HASTY_PGO " --count lines %s --run ./app --measure true", build);
    CHECK_CONTAINS(sh(IN_PROJECT PGO " --use whet-pgo %s", build), "100.0%");
    CHECK_CONTAINS(
        sh(IN_PROJECT "sed -i s/step/fast_step/ app.c; " PGO " --use whet-pgo %s", build),
        "%  step\n");
}

TEST(bolt_follows_the_binary_to_another_build_folder)
{
    const char *build = "--build 'mkdir -p $OUT; gcc -O2 app.c -o $OUT/app'";
    pgo_project_start();
    sh(IN_PROJECT "OUT=first " HASTY_PGO " --mode instrument --bolt %s --run first/app --measure "
                  "'grep -q bolt_info first/app || sleep 0.1'; cp first/app ../before",
       build);
    CHECK_CONTAINS(attempt(IN_PROJECT "OUT=second " PGO " --use whet-pgo %s", build).err,
                   "the recipe lays out first/app, which the build did not make");
    sh(IN_PROJECT "OUT=second " PGO " --use whet-pgo %s --binary second/app; "
                  "grep -q bolt_info second/app; cmp first/app ../before",
       build);
}

/* The build looks for a constant's bytes in an object, as configure scripts do. */
TEST(objects_for_lto_serve_probes_and_other_compilers)
{
    static const char *const compilers[] = {"gcc", "clang-22"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        const char *build = text("--build '%s -O2 -c app.c probe.c; grep -q whetstone probe.o && "
                                 "%s app.o -o app'",
                                 compilers[i], compilers[i]);
        pgo_project_start();
        sh(IN_PROJECT "echo 'short s[] = {0x6877, 0x7465, 0x7473, 0x6e6f, 0x65};' >probe.c; " //
           HASTY_PGO " %s --no-bolt --run ./app --ignore-output --metric 'lower:[0-9]+' --measure "
                      "'grep -q -e -fltrans -e -flto= app && echo 1 || echo 9'",
           build);
        CHECK_CONTAINS(sh(IN_PROJECT "cat whet-pgo/whet-recipe"), " + LTO");
        const char *use = text(IN_PROJECT PGO " --use whet-pgo %s", build);
        sh("%s; cp app.o ../first.o; %s app.o -o other", use, compilers[!i]);
        sh("%s; cmp app.o ../first.o", use);
    }
}
