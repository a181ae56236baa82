/* SPDX-License-Identifier: MIT
 * What profgen makes of its inputs: mappings, faulty records, counts files and the wrong binary. */
#include <stdlib.h>

#include "counts/import/load.h"
#include "support/profgen.h"

static const char *flat(const char *inputs)
{
    trace_known("known", "x86_64", BY_LINE);
    return profgen_text("-b known %s", inputs);
}

static void check_refusal(const char *arguments, const char *cause)
{
    flat("known.txt");
    write_file("kept", bytes_of("earlier"));
    struct outcome run = attempt("whet profgen %s -o kept", arguments);
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, cause);
    assert_string_equal(sh("cat kept"), "earlier");
}

/* Prints a script as process `pid` would have given it, with the binary `shift` bytes further up.
 * The mapping starts at a multiple of `page`. */
static char *as_process(const char *binary, const char *script, int pid, uint64_t shift,
                        uint64_t page, const char *identity)
{
    char *segment = sh("readelf -lW %s | awk '/LOAD.*R E/ { print $2, $3 }'", binary);
    uint64_t offset = strtoull(segment, &segment, 16), address = strtoull(segment, NULL, 16);
    return text("{ printf 'PERF_RECORD_MMAP2 %d/%d: [%#" PRIx64 "(0x20000) @ %#" PRIx64
                " %s]: r-xp /gone/%s\\n'; grep '^ 0x' %s | "
                "perl -pe 's/0x(\\w+)/sprintf \"%%#x\", hex($1) + %" PRIu64
                "/ge; s,^,%d/%d                1,'; }",
                pid, pid, address / page * page + shift, offset / page * page, identity, binary,
                script, shift, pid, pid);
}

static char *identity_of(const char *binary)
{
    return sh("readelf -n %s | awk '/Build ID/ { printf \"<%%s>\", $3 }'", binary);
}

TEST(each_process_has_its_own_load_address)
{
    const char *want = flat("known.txt known.txt");
    sh("%s >first; %s >second; for line in 1 2; do sed -sn ${line}p first second; done >both",
       as_process("known", "known.txt", 7, 0x555500002000, 4096, identity_of("known")),
       as_process("known", "known.txt", 8, 0x555500001000, 4096, identity_of("known")));
    assert_string_equal(flat("both"), want);
    assert_string_equal(flat("both --pid 8"), flat("known.txt"));
    check_refusal("-b known both --pid 9", "both: it has no samples of that process");
    check_refusal("-b known known.txt --pid 9", "give perf script -F +pid");
}

TEST(a_mapping_may_start_64_kib_before_its_segment)
{
    write_file("filler.c", bytes_of("const char filler[0x15000] = {1};\n"));
    trace_known("wide", "aarch64", BY_LINE " -Wl,-z,max-page-size=65536 filler.c");
    sh("%s >mapped", as_process("wide", "wide.txt", 7, 0xaaaa00000000, 65536, "08:04 1 1"));
    CHECK_CONTAINS(sh("head -1 mapped"), "@ 0x10000 ");
    assert_string_equal(profgen_text("-b wide mapped"), profgen_text("-b wide wide.txt"));
}

TEST(the_build_id_finds_a_renamed_binary_and_refuses_a_rebuilt_one)
{
    const char *want = flat("known.txt");
    sh("%s >identified && cp known renamed && mkdir -p again",
       as_process("known", "known.txt", 7, 1 << 30, 4096, identity_of("known")));
    assert_string_equal(profgen_text("-b renamed identified"), want);
    trace_known("again/known", "x86_64", BY_LINE " -O0");
    check_refusal("-b again/known identified", "it recorded another build of again/known");
    sh("cp again/known stranger");
    check_refusal("-b stranger identified", "no sampled process had stranger loaded, only known");
}

TEST(without_a_build_id_the_code_shows_that_the_binary_is_wrong)
{
    trace_known("shifted", "x86_64", BY_LINE " -O0");
    flat("known.txt");
    check_refusal("-b shifted known.txt", "it is another build");
    sh("llvm-objdump-22 -d known | awk '/^ +[0-9a-f]+:/ { print \" \" $1 }' | tr -d : >everywhere");
    check_refusal("-b shifted everywhere", "most samples are not at an instruction of shifted");
}

TEST(offsets_are_not_taken_for_addresses)
{
    sh("clang-22 -O2 " BY_LINE " -D_GNU_SOURCE -fuse-ld=lld $FIXTURES/workload.c -o moved && "
       "printf 'moved 7 1.000001: 1 cpu-clock:\\n\\t%%s leaf (/moved)\\n' "
       "$(nm moved | awk '$3 == \"main\" { print $1 }') >chain");
    check_refusal("-b moved chain", "it has no mappings that place its samples");
}

TEST(a_stack_that_has_moved_on_from_its_branches_is_not_used)
{
    flat("known.txt");
    sh("leaf=$(nm known | awk '$3 == \"leaf\" { print $1 }') && "
       "{ printf '\\t%%16x\\n' $((0x$leaf + 11)); cat known.txt; } >skid");
    struct outcome run = attempt("whet profgen -b known skid -c --no-preinline --to llvm-text");
    CHECK_CONTAINS(run.err, "100% of samples have no usable call stack");
    assert_string_equal(run.out, flat("-c --no-preinline known.txt"));
}

TEST(counts_that_cannot_be_used_as_asked_are_named)
{
    flat("known.txt");
    sh("awk '/^\\t/ && !seen++ { print \" \" $1 }' known.txt | "
       "whet profgen -b known - --to counts -o plain.counts && "
       "whet profgen -b known known.txt --to counts -o flat.counts");
    CHECK_CONTAINS(attempt("whet profgen -b known plain.counts flat.counts -o out").err,
                   "left out the counts of 1 plain samples");
    CHECK_CONTAINS(attempt("whet profgen -c -b known flat.counts -o out").err,
                   "made without contexts");
    check_refusal("-b known flat.counts --pid 7", "do not tell processes apart");
    check_refusal("-b known flat.counts --dwp absent.dwp", "No such file");
}

TEST(each_useless_input_names_its_cause)
{
    flat("known.txt");
    sh("strip known -o stripped && strip -g known -o lineless && "
       "objcopy --only-keep-debug known known.debug && : >empty && echo 'a;b 1' >folded && "
       "echo ' 7f0000001000 0x7f0000001000/0x7f0000002000/P/-/-/0' >away && "
       "awk '/^\\t/ && !seen++ { print $1 }' known.txt | sed 's/^/ /' >plain && "
       "clang-22 --target=armv7-linux -fuse-ld=lld -nostdlib -static -xc - -o narrow <<<'void "
       "_start(void) {}'");
    check_refusal("-b stripped known.txt", "stripped: it is stripped");
    check_refusal("-b lineless known.txt", "has no debug info; compile it with -g");
    check_refusal("-b known.debug known.txt", "this is a debug file");
    check_refusal("-b narrow known.txt", "its code is not x86-64");
    check_refusal("-b known empty", "empty: it is empty");
    check_refusal("-b known folded", "folded: this is not perf.data, perf script text or counts");
    check_refusal("-b known known", "but an ELF file");
    check_refusal("-b known away", "give perf script --show-mmap-events");
    check_refusal("-b known away away", "no input shows any code of known running");
    check_refusal("-b known -c plain", "needs branches");
    CHECK_CONTAINS(attempt("whet profgen -b known known.txt -o known").err, "input");
}

TEST(the_summary_accounts_for_every_sample)
{
    flat("known.txt");
    sh("{ grep '^ 0x' known.txt | sed 's/^/ 1/; p'; echo ' 1 0x7000/0x8000/P/-/-/0'; "
       "  awk '/^\\t/ && !seen++ { print \" \" $1 }' known.txt; } >mixed");
    struct outcome run = attempt("whet profgen -b known mixed -o out");
    CHECK_CONTAINS(run.err, "used 2 of 4 samples (50.0%); 25.0% were in other code, 25.0% had no "
                            "branches");
    CHECK_CONTAINS(run.err, "which is enough");
    CHECK_CONTAINS(attempt("sed '/^ 0x/q' known.16.txt | whet profgen -q -b known - -o out").err,
                   "times as many samples");
}

TEST(impossible_ranges_are_dropped_and_counted)
{
    flat("known.txt");
    /* Oldest first, every range runs backwards or across a jump. */
    sh("grep '^ 0x' known.txt | tr ' ' '\\n' | tac | xargs -s 1000000 echo ' 1' >backwards");
    CHECK_CONTAINS(attempt("whet profgen -b known known.txt known.txt backwards -o out").err,
                   "of the ranges between branches, which the code of known does not allow");
    char *ends = sh("llvm-nm-22 known | awk '/ (leaf|once)$/ { printf \"0x%%s \", $1 }'");
    uint64_t low = strtoull(ends, &ends, 16), high = strtoull(ends, NULL, 16);
    write_file("faulty",
               bytes_of(text(" 1 %#" PRIx64 "/0x9000/P/-/-/0 0x9000/%#" PRIx64 "/P/-/-/0\n",
                             MIN(low, high), MAX(low, high))));
    check_refusal("-b known faulty", "1 of the 1 ranges between branches do not fit");
}

TEST(counts_merge_exactly_where_line_profiles_do_not)
{
    static const char *const builds[][2] = {{"known", BY_LINE}, {"probed", BY_PROBE}};
    for (size_t i = 0; i < 2 * COUNT_OF(builds); i++) {
        const char *binary = builds[i / 2][0];
        const char *flags = text("-b %s %s", binary, i % 2 ? "-c" : "");
        trace_known(binary, "x86_64", builds[i / 2][1]);
        sh("awk '{ print > \"part\" n %% 3 } /^ 0x/ { n++ }' %s.16.txt && for n in 0 1 2; do "
           "whet profgen %s part$n --to counts -o counts$n || exit; done && gzip -f counts1",
           binary, flags);
        assert_string_equal(profgen_text("%s counts2 counts1.gz part0", flags),
                            profgen_text("%s %s.16.txt", flags, binary));
        sh("whet profgen %s counts2 counts0 counts1.gz --to counts >merged; "
           "whet profgen %s %s.16.txt --to counts | cmp - merged",
           flags, flags, binary);
        assert_string_equal(profgen_text("-b %s counts0", binary),
                            profgen_text("-b %s part0", binary));
    }
}

TEST(a_line_in_two_places_has_the_larger_joint_count)
{
    flat("known.txt");
    char *code = sh("llvm-objdump-22 -dl --no-show-raw-insn --disassemble-symbols=once known | "
                    "grep -A 2 '^;.*:29$' | tail -n 2");
    uint64_t base = 0x201000, first = strtoull(next_line(&code), NULL, 16) - base;
    uint64_t second = strtoull(next_line(&code), NULL, 16) - base;
    const char *format = "1\n%" PRIx64 "-%" PRIx64 ":100\n1\n0->%" PRIx64 ":1\n";
    write_file("host1", bytes_of(text(format, first, first, first)));
    write_file("host2", bytes_of(text(format, second, second, second)));
    CHECK_CONTAINS(flat("host1 host2"), "\n 4: 100\n");
}

TEST(llvm_profgen_reads_our_counts)
{
    for (int contexts = 0; contexts < 2; contexts++) {
        flat("known.txt");
        sh("whet profgen -b known known.txt --to counts -o ours.counts %s", contexts ? "-c" : "");
        const char *flags = "--binary known --up ours.counts --format text " RAW_CONTEXTS;
        sh("ln -sf \"$(command -v whet)\" llvm-profgen && ./llvm-profgen %s -o ours && "
           "llvm-profgen-22 %s -o theirs && test -s ours && diff <(grep -v Attributes ours) theirs",
           flags, flags);
    }
}

TEST(counts_as_people_save_them_give_the_same)
{
    static const char *const edits[] = {"sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'",
                                        "sed G",          "sed '1i# from host 7'",
                                        "head -c -1",     "gzip"};
    flat("known.txt");
    sh("whet profgen -c -b known known.txt --to counts -o clean");
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        sh("%s <clean >'saved copy'", edits[i]);
        assert_string_equal(flat("-c 'saved copy'"), flat("-c clean"));
    }
}

TEST(damaged_counts_are_refused_with_their_line)
{
    flat("known.txt");
    sh("whet profgen -c -b known known.txt --to counts -o clean && head -n 13 clean >cut && "
       "sed '10s/:/;/' clean >typo && sed '/ @ /s/:/:x/' clean >context");
    check_refusal("-b known cut", "cut:13: it ends before");
    check_refusal("-b known typo", "typo:10: expected");
    check_refusal("-c -b known context", "expected a context such as");
    trace_known("probed", "x86_64", BY_PROBE);
    sh("whet profgen -c -b probed probed.txt --to counts -o addressed");
    check_refusal("-c --no-probes -b probed addressed", "are for a profile with pseudo probes");
    whet_bytes clean = read_file("clean");
    uint64_t seed = 3;
    for (int round = 0; round < 100; round++) {
        uint8_t *copy = memcpy(lasting(clean.size, 1), clean.data, clean.size);
        copy[random_below(&seed, clean.size)] =
            (uint8_t)"0123456789f-:>[]@ \n"[random_below(&seed, 19)];
        write_file("mutant", (whet_bytes){copy, clean.size});
        int status =
            attempt("whet profgen -q %s -b known mutant -o out", round % 2 ? "-c" : "").status;
        CHECK(status == 0 || status == 1);
    }
}

TEST(huge_counts_saturate)
{
    flat("known.txt");
    sh("whet profgen -b known known.txt --to counts | sed -E 's/:.*/:18446744073709551615/' >huge");
    CHECK_CONTAINS(flat("huge huge"), "leaf:18446744073709551615:18446744073709551615\n");
    CHECK_CONTAINS(flat("-c huge huge"), ":18446744073709551615\n");
}

TEST(only_functions_that_were_hit_are_disassembled)
{
    sh("for n in {1..500}; do echo \"int cold$n(int x) { return x * $n; }\"; done >cold.c");
    trace_known("padded", "x86_64", BY_LINE " cold.c");
    whet_error err;
    struct elf_search search = {0};
    CLEANUP(code_close) struct code code = {0};
    CLEANUP(counts_by_event_free) struct counts_by_event counts = {0};
    struct counts_load load = {&code, &search, &test_warnings, .contexts = CONTEXTS_WANTED};
    CHECK_OK(code_open(&code, "padded", NULL, &search, &err));
    CHECK_OK(counts_load(&counts, (char *[]){"padded.txt"}, 1, &load, &err));
    assert_int_equal(code.functions.count, 10);
}
