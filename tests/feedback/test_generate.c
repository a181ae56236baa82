/* SPDX-License-Identifier: MIT
 * Feedback from every branch of programs whose counts are known, on both architectures. */
#include <stdlib.h>

#include "support/profgen.h"

static const char *const architectures[] = {"x86_64", "aarch64"};

static const struct {
    const char *name, *flags;
} modes[] = {{"lines", BY_LINE}, {"flow", BY_FLOW}, {"probes", BY_PROBE}};

static const char *known(const char *architecture, size_t mode)
{
    const char *name = text("%s.%s", architecture, modes[mode].name);
    trace_known(name, architecture, modes[mode].flags);
    return name;
}

/* The largest count at a line offset in any body of the function; -1 if it has no such line. */
static long count_at(const char *profile, const char *function, const char *offset)
{
    write_file("profile", bytes_of(profile));
    return strtol(sh("awk -v name=%s -v offset=%s 'BEGIN { most = -1 } "
                     "{ depth = match($0, /[^ ]/); split(depth == 1 ? $1 : $2, header, \":\") } "
                     "depth == 1 || $2 ~ /:/ { owner[depth + 1] = header[1]; next } "
                     "owner[depth] == name && int($1) == offset && $2 > most { most = $2 } "
                     "END { print most }' profile",
                     function, offset),
                  NULL, 10);
}

TEST(every_marked_line_has_its_count)
{
    char *marks = sh("awk '/^[A-Z]+ void/ { start = NR; name = $3; sub(/\\(.*/, \"\", name) } "
                     "/RUNS [0-9]/ { print name, NR - start, $(NF - 1) }' "
                     "$FIXTURES/feedback_known.c");
    size_t checked = 0;
    for (size_t i = 0; i < 2 * COUNT_OF(architectures); i++) {
        const char *binary = known(architectures[i / 2], i % 2);
        const char *profile = profgen_text("-b %s %s.txt", binary, binary);
        for (char *rest = text("%s", marks), *line; (line = next_line(&rest)); checked++) {
            const char *function = strsep(&line, " "), *offset = strsep(&line, " ");
            long got = count_at(profile, function, offset);
            if (got != strtol(line, NULL, 10))
                FAIL("%s: %s+%s ran %s times, not %ld:\n%s", binary, function, offset, line, got,
                     profile);
        }
        CHECK_CONTAINS(profile, " 120 deep:80 jumper:40\n");
        CHECK_LACKS(profile, "never");
    }
    assert_int_equal(checked, 4 * 11);
}

/* Each kind of discriminator has values that would also be valid as another kind. */
TEST(each_mode_gives_what_llvm_profgen_gives)
{
    static const char *const flags[] = {
        "--ignore-stack-samples",
        "--ignore-stack-samples --skip-symbolization",
        "--skip-symbolization",
        RAW_CONTEXTS,
        "",
    };
    for (size_t a = 0; a < COUNT_OF(architectures); a++) {
        for (size_t m = 0; m < COUNT_OF(modes); m++) {
            const char *binary = known(architectures[a], m);
            for (size_t i = 0; i < COUNT_OF(flags); i++)
                check_as_llvm_profgen(binary, text("%s.16.txt", binary), flags[i]);
        }
    }
}

TEST(llvm_profgens_other_flags_do_what_they_do_there)
{
    static const char *const flags[] = {
        "--csspgo-preinliner=0",
        "--gen-cs-nested-profile=false",
        "--trim-cold-profile",
        "--trim-cold-profile --ignore-stack-samples",
        "--csspgo-preinliner=0 --csprof-max-cold-context-depth=2 --trim-cold-profile",
        "--use-dwarf-correlation --ignore-stack-samples",
        "--skip-symbolization --use-offset=0",
        "--skip-symbolization --use-first-loadable-segment-as-base",
        RAW_CONTEXTS " --compress-recursion=0",
        RAW_CONTEXTS " --csprof-max-context-depth=1",
        RAW_CONTEXTS " --infer-missing-frames=0",
    };
    for (size_t m = 0; m < COUNT_OF(modes); m += 2) {
        const char *binary = known("x86_64", m);
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            check_as_llvm_profgen(binary, text("%s.16.txt", binary), flags[i]);
    }
}

/* The context's head, with call sites left out of its name. */
static long entries_of(const char *profile, const char *context)
{
    write_file("profile", bytes_of(profile));
    return strtol(sh("sed -E 's/:[0-9.]+ @ / /g' profile | "
                     "awk -F: '$1 == \"[%s]\" { sum += $3 } END { print sum + 0 }'",
                     context),
                  NULL, 10);
}

TEST(contexts_have_their_calls_and_recursion_is_kept_once)
{
    for (size_t a = 0; a < COUNT_OF(architectures); a++) {
        /* clang 22 gives AArch64's calls no probes. */
        for (size_t m = 0; m < COUNT_OF(modes) - a; m++) {
            const char *binary = known(architectures[a], m);
            const char *profile = profgen_text("-c --no-preinline -b %s %s.txt", binary, binary);
            assert_int_equal(entries_of(profile, "_start work once leaf"), 120);
            assert_int_equal(entries_of(profile, "_start work thrice leaf"), 360);
            assert_int_equal(entries_of(profile, "_start work deep recurse"), 80);
            CHECK(entries_of(profile, "_start work deep recurse recurse") >= 80);
            assert_int_equal(entries_of(profile, "_start work jumper landing"), 40);
            CHECK_LACKS(profile, "recurse:4 @ recurse:4 @ recurse:4");
        }
    }
}

TEST(probes_recover_the_frame_of_a_tail_call)
{
    const char *binary = known("x86_64", 2);
    const char *profile = profgen_text("-c --no-preinline -b %s %s.txt", binary, binary);
    assert_int_equal(entries_of(profile, "_start work landing"), 0);
    run_both_profgens(binary, text("%s.txt", binary), RAW_CONTEXTS " --infer-missing-frames=0");
    assert_int_equal(entries_of(sh("cat ours.out"), "_start work landing"), 40);
}

TEST(a_limit_on_depth_keeps_the_innermost_frames)
{
    for (size_t m = 0; m < COUNT_OF(modes); m += 2) {
        const char *binary = known("x86_64", m);
        sh("whet profgen -c -b %s %s.txt --to counts -o deep.counts", binary, binary);
        const char *arguments = text("-c --no-preinline --max-depth 2 -b %s", binary);
        const char *profile = profgen_text("%s %s.txt", arguments, binary);
        assert_int_equal(entries_of(profile, "thrice leaf"), 360);
        sh("! grep '@.*@' profile");
        assert_string_equal(profgen_text("%s deep.counts", arguments), profile);
    }
}

TEST(the_preinliner_nests_hot_calls_and_loses_no_count)
{
    const char *binary = known("x86_64", 2);
    const char *profile = profgen_text("-c -b %s %s.txt", binary, binary);
    CHECK_CONTAINS(profile, ": leaf:");
    CHECK_CONTAINS(profile, "!Attributes: 2");
    write_file("nested", bytes_of(profile));
    char *flat = sh("llvm-profdata-22 merge --sample --text --convert-sample-profile-layout=flat "
                    "nested");
    assert_int_equal(count_at(flat, "leaf", "1"), 480);
}

TEST(a_loop_at_a_functions_start_is_not_a_call)
{
    const char *binary = known("aarch64", 0);
    run_both_profgens(binary, text("%s.txt", binary), "--ignore-stack-samples");
    CHECK_CONTAINS(sh("cat model.out"), "countdown:1080");
    const char *profile = profgen_text("-b %s %s.txt | grep countdown", binary, binary);
    CHECK_CONTAINS(profile, ":120\n");
    CHECK_LACKS(profile, "1080");
}

#define START                                                                                      \
    "void _start(void) { work(); __asm__ volatile(\"xor %edi, %edi; mov $60, %eax; syscall\"); "   \
    "}\n"

TEST(earlier_lines_wrap_and_line_zero_is_left_out)
{
    write_file("lines.c", bytes_of("volatile int sink, n = 9;\n\n\n\n"
                                   "__attribute__((noinline)) void work(void) {\n"
                                   "  for (int i = 0; i < n; i++) {\n"
                                   "    if (i % 3)\n"
                                   "#line 2\n"
                                   "      sink = i;\n"
                                   "#line 9\n"
                                   "    for (int k = 0; k < n; k++)\n"
                                   "      sink = k;\n"
                                   "  }\n"
                                   "}\n" START));
    trace_freestanding("lines", "x86_64", BY_LINE " lines.c");
    run_both_profgens("lines", "lines.txt", "--ignore-stack-samples");
    CHECK(count_at(sh("cat model.out"), "work", "65531") > 0);
    const char *profile = profgen_text("-b lines lines.txt");
    assert_int_equal(count_at(profile, "work", "65533"), 6);
    assert_string_equal(profile, sh("grep -v '^ 65531[.:]' model.out"));
}

TEST(a_vector_loop_counts_each_element)
{
    write_file("vector.c", bytes_of("int numbers[1024]; volatile int sink, n = 1024;\n"
                                    "__attribute__((noinline)) void work(void) {\n"
                                    "  int sum = 0, count = n;\n"
                                    "  for (int i = 0; i < count; i++)\n"
                                    "    sum += numbers[i];\n"
                                    "  sink = sum;\n"
                                    "}\n" START));
    trace_freestanding("vector", "x86_64", BY_LINE " vector.c");
    CHECK(strtol(sh("wc -w <vector.txt"), NULL, 10) < 300);
    assert_int_equal(count_at(profgen_text("-b vector vector.txt"), "work", "3"), 1024);
}

static void write_namesakes(void)
{
    write_file("first.c", bytes_of("extern volatile int sink; void other(void);\n"
                                   "__attribute__((noinline)) static void twin(int i) {\n"
                                   "  if (i % 2) sink = 1;\n"
                                   "}\n"
                                   "__attribute__((noinline)) void work(void) {\n"
                                   "  for (int i = 0; i < 30 + sink * 0; i++) twin(i);\n"
                                   "  other();\n"
                                   "}\n" START));
    write_file("second.c", bytes_of("volatile int sink;\n"
                                    "__attribute__((noinline)) void far(int i) { sink = i; }\n"
                                    "__attribute__((noinline)) static void twin(int i) {\n"
                                    "  sink = i * i; far(i); sink = 2; far(1); sink = 3;\n"
                                    "}\n"
                                    "void other(void) {\n"
                                    "  for (int i = 0; i < 7 + sink * 0; i++) twin(i);\n"
                                    "}\n"));
}

TEST(static_namesakes_each_get_their_own_probes)
{
    write_namesakes();
    trace_freestanding("twins", "x86_64", BY_PROBE " first.c second.c");
    const char *profile = profgen_text("-b twins twins.txt");
    assert_int_equal(count_at(profile, "twin", "1"), 37);
    CHECK_CONTAINS(profile, " far:7\n");
}

TEST(only_suffixes_that_a_rebuild_may_change_are_dropped)
{
    write_namesakes();
    trace_freestanding("unique", "x86_64",
                       BY_LINE " -funique-internal-linkage-names -flto=thin first.c second.c");
    CHECK_CONTAINS(sh("llvm-nm-22 unique"), ".llvm.");
    char *names = profgen_text("-b unique unique.txt | grep '^_ZL4twin' | "
                               "sed -E 's/[0-9]{10,}:[0-9]+/N/' | sort");
    assert_string_equal(names, "_ZL4twini.__uniq.N:30\n_ZL4twini.__uniq.N:7\n");
    char *symbols = sh("whet profgen -b unique unique.txt --symbol-list -o listed && "
                       "llvm-profdata-22 show --sample --show-prof-sym-list listed");
    CHECK_LACKS(symbols, ".llvm.");
}

TEST(probes_are_found_in_functions_that_the_linker_renamed)
{
    write_namesakes();
    trace_freestanding("renamed", "x86_64",
                       "-g -fpseudo-probe-for-profiling -flto=thin first.c second.c");
    CHECK_CONTAINS(sh("llvm-nm-22 renamed"), ".llvm.");
    check_as_llvm_profgen("renamed", "renamed.txt", "--ignore-stack-samples");
    CHECK_CONTAINS(sh("cat ours.out"), " far:7\n");
}

TEST(the_lines_of_a_cold_fragment_count_as_never_run)
{
    trace_known("split", "x86_64", BY_LINE " -fbasic-block-sections=all");
    CHECK_CONTAINS(sh("llvm-nm-22 split"), "leaf.__part.");
    check_as_llvm_profgen("split", "split.txt", "--ignore-stack-samples");
    assert_int_equal(count_at(profgen_text("-b split split.txt"), "leaf", "5"), 0);
}

TEST(callers_without_debug_info_only_shorten_a_context)
{
    write_file("bare.c", bytes_of("void work(void);\n" START));
    sh("clang-22 -O2 -c bare.c && sed 's/^SEPARATE void work/void work/; /^void _start/,$d' "
       "$FIXTURES/feedback_known.c >inner.c");
    trace_freestanding("bare", "x86_64", BY_LINE " bare.o inner.c");
    const char *profile = profgen_text("-c --no-preinline -b bare bare.txt");
    assert_int_equal(entries_of(profile, "work thrice leaf"), 360);
}

TEST(hot_code_that_the_profile_cannot_hold_is_warned_of)
{
    static const char *const cases[][3] = {
        {"", BY_LINE, "which has no debug info"},
        {"-g", BY_PROBE, "which has no pseudo probes"},
        {"-gline-tables-only", BY_LINE, "whose first line is not recorded"},
    };
    write_file("outer.c", bytes_of("void inner(void);\n"
                                   "static void work(void) { inner(); inner(); }\n" START));
    sh("sed 's/^SEPARATE void work/void inner/; /^void _start/,$d' "
       "$FIXTURES/feedback_known.c >inner.c");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sh("rm -f patchy && clang-22 -O2 %s -c inner.c", cases[i][0]);
        trace_freestanding("patchy", "x86_64", text("%s outer.c inner.o", cases[i][1]));
        struct outcome run = attempt("whet profgen -q -b patchy patchy.txt -o out");
        CHECK_CONTAINS(run.err, cases[i][2]);
    }
}

TEST(a_coroutines_pieces_are_called_as_llvm_profgen_has_it)
{
    write_file("resumes.cpp",
               bytes_of("#include <coroutine>\n"
                        "volatile int sink; alignas(16) char frame[256];\n"
                        "struct Task : std::coroutine_handle<> { struct promise_type {\n"
                        "  void *operator new(unsigned long) { return frame; }\n"
                        "  void operator delete(void *) {}\n"
                        "  Task get_return_object() {\n"
                        "    return {std::coroutine_handle<promise_type>::from_promise(*this)}; }\n"
                        "  std::suspend_always initial_suspend() { return {}; }\n"
                        "  std::suspend_always final_suspend() noexcept { return {}; }\n"
                        "  void unhandled_exception() {} }; };\n"
                        "__attribute__((noinline)) Task count() {\n"
                        "  for (;;) { sink = sink + 1; co_await std::suspend_always{}; } }\n"
                        "__attribute__((noinline)) void work() {\n"
                        "  Task task = count(); while (sink < 50) task.resume(); }\n"
                        "extern \"C\" " START));
    for (size_t m = 0; m < COUNT_OF(modes); m += 2) {
        const char *name = text("resumes.%s", modes[m].name);
        trace_freestanding(name, "x86_64",
                           text("%s -std=c++20 -fno-exceptions resumes.cpp", modes[m].flags));
        check_as_llvm_profgen(name, text("%s.txt", name), "--ignore-stack-samples");
    }
    CHECK_CONTAINS(profgen_text("-b resumes.lines resumes.lines.txt"), " _Z5countv.resume:50\n");
}

TEST(probes_need_no_debug_info)
{
    const char *seeing = known("x86_64", 2);
    sh("strip -g %s -o blind && cp %s.txt blind.txt", seeing, seeing);
    assert_string_equal(profgen_text("-b blind blind.txt"),
                        profgen_text("-b %s %s.txt", seeing, seeing));
    CHECK_CONTAINS(profgen_text("-c -b blind blind.txt"), ": leaf:");
}

TEST(probes_name_callees_in_full_with_only_line_tables)
{
    write_file(
        "terse.cpp",
        bytes_of("volatile int sink;\n"
                 "static void store(int n) { sink = n; }\n"
                 "__attribute__((noinline)) void add(int n) { store(sink + n); }\n"
                 "__attribute__((noinline)) void work() { while (sink < 50) add(sink * 0 + 1); }\n"
                 "extern \"C\" " START));
    trace_freestanding("terse", "x86_64",
                       "-gline-tables-only -fpseudo-probe-for-profiling terse.cpp");
    CHECK_CONTAINS(profgen_text("-b terse terse.txt"), " _Z3addi:50\n");
    check_as_llvm_profgen("terse", "terse.txt", "--ignore-stack-samples");
}

TEST(separate_and_split_debug_info_give_the_same)
{
    const char *binary = known("x86_64", 0);
    const char *want = profgen_text("-b %s %s.txt", binary, binary);
    sh("objcopy --only-keep-debug %s apart.debug && strip %s -o stripped", binary, binary);
    assert_string_equal(profgen_text("-b stripped --debug-file apart.debug %s.txt", binary), want);
    sh("objcopy --add-gnu-debuglink=apart.debug stripped linked");
    assert_string_equal(profgen_text("-j 1 -b linked %s.txt", binary), want);
    trace_known("packed", "x86_64", BY_LINE " -gsplit-dwarf");
    sh("llvm-dwp-22 -e packed -o elsewhere.dwp && rm *.dwo");
    assert_string_equal(profgen_text("-b packed --dwp elsewhere.dwp packed.txt"), want);
}

/* The weights of the branch around `sink += 1`, which is taken one time in four. */
static void check_compiler_uses(const char *compiler, const char *flags, const char *profile)
{
    char *weights = sh("%s -O1 %s -fprofile-sample-use=%s -Werror=profile-instr-out-of-date -S "
                       "-emit-llvm -o - $FIXTURES/feedback_known.c | "
                       "sed -nE 's/.*branch_weights\", i32 ([0-9]+), i32 ([0-9]+)\\}/\\1 \\2/p' | "
                       "awk '$1 > 100 && ($1 / $2 - 1 / 3) ^ 2 < 0.0001'",
                       compiler, flags, profile);
    if (!*weights)
        FAIL("%s %s did not weigh the branch 1 to 3 by %s", compiler, flags, profile);
}

TEST(clang_weighs_branches_by_each_kind_of_profile)
{
    static const char *const flags[] = {"", "-c", "--md5 --compress --symbol-list"};
    for (size_t m = 0; m < COUNT_OF(modes); m++) {
        const char *binary = known("x86_64", m);
        for (size_t i = 0; i < COUNT_OF(flags); i++) {
            sh("whet profgen -b %s %s.txt %s -o used.prof", binary, binary, flags[i]);
            check_compiler_uses("clang-22", modes[m].flags, "used.prof");
            if (m == 0)
                check_compiler_uses("clang-14", modes[m].flags, "used.prof");
        }
    }
}

TEST(damaged_probes_give_an_error_or_a_profile)
{
    const char *binary = known("x86_64", 2);
    uint64_t seed = 5;
    size_t refused = 0;
    for (int round = 0; round < 60; round++) {
        const char *section = round % 4 ? ".pseudo_probe" : ".pseudo_probe_desc";
        sh("llvm-objcopy-22 --dump-section %s=section %s damaged", section, binary);
        whet_bytes bytes = read_file("section");
        ((uint8_t *)bytes.data)[random_below(&seed, bytes.size)] = (uint8_t)random_next(&seed);
        bytes.size = round % 3 ? bytes.size : 1 + random_below(&seed, bytes.size);
        write_file("section", bytes);
        sh("llvm-objcopy-22 --update-section %s=section damaged", section);
        struct outcome run = attempt("whet profgen -q -c -b damaged %s.txt -o out", binary);
        CHECK(run.status == 0 || (run.status == 1 && strstr(run.err, "whet: damaged: ")));
        refused += run.status == 1;
    }
    CHECK(refused > 10);
}
