/* SPDX-License-Identifier: MIT
 * Profiles that are cut short, damaged, too deep, or something else. */
#include <stdio.h>

#include "feedback/llvm/file.h"
#include "support/sample_profiles.h"

static const char *const formats[] = {"--binary", "--extbinary", "--use-md5",
                                      "--compress-all-sections"};

/* Loads one function and then everything, and writes what it got. */
static bool use(whet_bytes contents, whet_error *err)
{
    remove("damaged"); /* Overwriting it would wait for the disk. */
    write_file("damaged", contents);
    CLEANUP(feedback_close_scoped) struct feedback_file *file = feedback_open("damaged", err);
    AUTO_FREE feedback_list found = {0};
    if (!file || !feedback_find(file, bytes_of("f0"), true, &found, err) ||
        !feedback_load(file, err) || !feedback_load_symbols(file, err)) {
        CHECK_CONTAINS(err->message, "damaged: ");
        return false;
    }
    struct output out;
    CHECK(output_open(&out, "/dev/null", err));
    CHECK(feedback_write(&file->profile, &(struct feedback_write_options){0}, &out, err));
    return output_finish(&out, err);
}

static whet_bytes make(unsigned kind, const char *format)
{
    write_sample_profile("in.txt", kind, 4, 3);
    sh("printf 'first\\nlast\\n' >symbols;"
       "llvm-profdata-22 merge --sample %s --prof-sym-list=symbols in.txt -o in",
       format);
    return read_file("in");
}

TEST(a_binary_file_cut_anywhere_is_refused)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        whet_error err;
        whet_bytes whole = make(i ? PROFILE_PROBES : PROFILE_PLAIN, formats[i]);
        CHECK_OK(use(whole, &err));
        for (size_t size = 0; size < whole.size; size++)
            if (use((whet_bytes){whole.data, size}, &err))
                FAIL("%s: took %zu of %zu bytes", formats[i], size, whole.size);
    }
}

TEST(changed_bytes_give_a_profile_or_an_error)
{
    uint64_t seed = 1;
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        whet_bytes whole = make(kind, kind == 7 ? "--text" : formats[kind ? 1 + kind % 3 : 0]);
        uint8_t *data = (uint8_t *)whole.data;
        size_t refused = 0;
        for (int round = 0; round < 400; round++) {
            whet_error err;
            size_t place = random_below(&seed, whole.size);
            uint8_t old = data[place];
            data[place] = (uint8_t)random_next(&seed);
            refused += !use(whole, &err);
            data[place] = old;
        }
        CHECK(refused > 0 && refused < 400);
    }
}

/* The entry in the table of sections, which follows 18 bytes of header. */
static uint8_t *entry_of(whet_bytes file, uint64_t type, struct section_header *header)
{
    for (uint8_t *entry = (uint8_t *)file.data + 18;; entry += sizeof *header) {
        memcpy(header, entry, sizeof *header);
        if (header->type == type)
            return entry;
    }
}

TEST(a_symbol_list_that_overruns_its_section_is_an_error)
{
    whet_bytes file = make(PROFILE_PLAIN, "--extbinary");
    struct section_header header;
    uint8_t *entry = entry_of(file, SECTION_SYMBOLS, &header);
    header.size--;
    memcpy(entry, &header, sizeof header);
    write_file("in", file);
    check_profdata_fails("merge in", "in: ProfileSymbolListSection+0x6: the last symbol runs past");
    CHECK_CONTAINS(sh("whet profdata show in --show-prof-sym-list --profile-symbol-list-cutoff=1"),
                   "====\nfirst\n");
}

TEST(unknown_sections_are_skipped)
{
    whet_bytes file = make(PROFILE_PLAIN, "--extbinary");
    struct section_header header;
    *entry_of(file, SECTION_SYMBOLS, &header) = 99;
    write_file("in", file);
    check_like_llvm("show", "in");
    CHECK_CONTAINS(check_like_llvm("show", "in --show-sec-info-only"), "UnknownSection");
}

TEST(one_function_loads_without_the_others)
{
    sh("printf 'large:9:0\\n 1: 9\\nsmall:1:0\\n 1: 1\\n' | whet profdata merge - -o in");
    whet_bytes file = read_file("in");
    struct section_header header;
    entry_of(file, SECTION_BODIES, &header);
    memset((uint8_t *)file.data + header.offset, 0x7f, header.size / 2);
    write_file("in", file);
    CHECK_CONTAINS(sh("whet profdata show in --function=small"),
                   "Function: small: 1, 0, 1 sampled");
    check_profdata_fails("show in --function=large", "leads to another function");
    check_profdata_fails("show in", "in: LBRProfileSection+0x2: an index is beyond");
}

static void write_nested(const char *path, int depth)
{
    FILE *file = fopen(path, "w");
    CHECK(file);
    fputs("f:1:1\n", file);
    for (int i = 1; i <= depth; i++)
        fprintf(file, "%*s1: f:1\n", i, "");
    CHECK(fclose(file) == 0);
}

TEST(nesting_has_a_limit)
{
    write_nested("deep", FEEDBACK_MAX_NESTING);
    sh("whet profdata merge deep | whet profdata merge --text - | cmp - deep;"
       "whet profdata merge deep deep | whet profdata show --json - >/dev/null");
    write_nested("deeper", FEEDBACK_MAX_NESTING + 1);
    check_profdata_fails("show deeper", "line 1002: functions are inlined more than 1000 deep");
    sh("llvm-profdata-22 merge --sample deeper -o deeper.bin");
    check_profdata_fails("show deeper.bin", "inlined more than 1000 deep");
    sh("awk 'BEGIN { for (i = 0; i < 1002; i++) { print \"[\" c \"f]:1:1\"; c = c \"f:1 @ \" } }' "
       ">chain");
    check_profdata_fails("merge chain --convert-sample-profile-layout=nest", "more than 1000 deep");
}

TEST(a_huge_function_in_reverse_order_is_read)
{
    assert_string_equal(
        sh("awk 'BEGIN { for (i = 100000; i; i--) print \"f:1:0\\n 1.\" i \": 1 g\" i \":1\\n 2: "
           "h\" i"
           " \":1\" }' | whet profdata merge - | whet profdata merge --text - | sed -n '1,2p;$p'"),
        "f:100000:0\n 1.1: 1 g1:1\n 2: h99999:1\n");
}

TEST(bad_text_is_refused_with_its_line)
{
    static const char *const cases[][2] = {
        {"", "holds no functions"},
        {"f:1:1\rg:1:1\r", "a bare CR"},
        {"hello\n", "line 1: not a sample profile"},
        {" 1: 5\n", "line 1: not a sample profile"},
        {"f:1:1\ng:1\n", "line 2: expected NAME:TOTAL:HEAD"},
        {"f:1:1\n\t1: 5\n", "line 2: indented with a tab"},
        {"f:1:1\n 65536: 5\n", "above 65535"},
        {"f:1:1\n 1: 18446744073709551616\n", "a count below 2^64"},
        {"f:1:1\n 1: -5\n", "a count below 2^64"},
        {"f:1:1\n 1: 5 g\n", "expected NAME:COUNT"},
        {"f:1:1\n !Colour: 3\n", "expected !CFGChecksum"},
        {"f:1:1\n[g]:1:1\n", "only some functions have a [context]"},
        {"[f @ g]:1:1\n", "expected a context"},
        {"[]:1:1\n", "expected a context"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("bad", bytes_of(cases[i][0]));
        check_profdata_fails("show bad", cases[i][1]);
    }
    sh("echo f:1:1 | iconv -t UTF-16 >bad");
    check_profdata_fails("show bad", "not UTF-8 text");
    sh("echo f:1:1 | gzip | head -c -4 >bad");
    check_profdata_fails("show bad", "the gzip data is cut short");
}

TEST(instrumentation_profiles_are_named_as_such)
{
    sh("echo 'int main(void) { return 0; }' | clang-22 -xc - -fprofile-instr-generate=raw -o "
       "counted;"
       "./counted; llvm-profdata-22 merge raw -o indexed; llvm-profdata-22 merge raw --text -o "
       "text");
    check_profdata_fails("show raw", "raw: is an instrumentation profile");
    check_profdata_fails("merge indexed", "indexed: is an instrumentation profile");
    check_profdata_fails("overlap text text", "text: is an instrumentation profile");
}
