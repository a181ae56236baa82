/* SPDX-License-Identifier: MIT
 * DWARF that compilers seldom write, assembled from text so that the answers are known. */
#include "support/source_frames.h"

/* Assembles a program with 64 bytes of code at the label `code`. `abbrevs` and `info` may use the
 * macros of dwarf_by_hand.s, and `line` is the opcodes of its one line program. */
static char **describe_assembly(const char *abbrevs, const char *info, const char *line)
{
    write_file("abbrevs.s", bytes_of(abbrevs));
    write_file("info.s", bytes_of(info));
    write_file("line.s", bytes_of(line));
    sh("as $FIXTURES/dwarf_by_hand.s -o program.o && ld -e code program.o -o program");
    return describe_addresses("program", function_addresses("program", "code"), 2, NULL);
}

/* Each form, with a value. Bytes of 0x63 are no abbreviation's code, so a wrong size shows. */
static const char *const forms[][2] = {
    {"0x01", ".fill 8,1,0x63"},
    {"0x03", ".short 2; .fill 2,1,0x63"},
    {"0x04", ".long 3; .fill 3,1,0x63"},
    {"0x05", ".fill 2,1,0x63"},
    {"0x06", ".fill 4,1,0x63"},
    {"0x07", ".fill 8,1,0x63"},
    {"0x08", ".asciz \"cc\""},
    {"0x09", ".uleb128 200; .fill 200,1,0x63"},
    {"0x0a", ".byte 200; .fill 200,1,0x63"},
    {"0x0b", ".byte 0x63"},
    {"0x0c", ".byte 0x63"},
    {"0x0d", ".sleb128 -0x7fffffffffffffff"},
    {"0x0e", ".fill 4,1,0x63"},
    {"0x0f", ".uleb128 0xffffffffffffffff"},
    {"0x10", ".fill 4,1,0x63"},
    {"0x11", ".byte 0x63"},
    {"0x12", ".fill 2,1,0x63"},
    {"0x13", ".fill 4,1,0x63"},
    {"0x14", ".fill 8,1,0x63"},
    {"0x15", ".byte 0xe3, 0x63"},
    {"0x16", ".byte 0x16, 0x05, 0x63, 0x63"},
    {"0x17", ".fill 4,1,0x63"},
    {"0x18", ".byte 1, 0x63"},
    {"0x19", ""},
    {"0x1a", ".byte 0xe3, 0x63"},
    {"0x1b", ".byte 0xe3, 0x63"},
    {"0x1c", ".fill 4,1,0x63"},
    {"0x1d", ".fill 4,1,0x63"},
    {"0x1e", ".fill 16,1,0x63"},
    {"0x1f", ".fill 4,1,0x63"},
    {"0x20", ".fill 8,1,0x63"},
    {"0x21, 0x6363", ""},
    {"0x22", ".byte 0xe3, 0x63"},
    {"0x23", ".byte 0xe3, 0x63"},
    {"0x24", ".fill 8,1,0x63"},
    {"0x25", ".byte 0x63"},
    {"0x26", ".fill 2,1,0x63"},
    {"0x27", ".fill 3,1,0x63"},
    {"0x28", ".fill 4,1,0x63"},
    {"0x29", ".byte 0x63"},
    {"0x2a", ".fill 2,1,0x63"},
    {"0x2b", ".fill 3,1,0x63"},
    {"0x2c", ".fill 4,1,0x63"},
    {"0x1f01", ".byte 0xe3, 0x63"},
    {"0x1f02", ".byte 0xe3, 0x63"},
    {"0x1f20", ".fill 4,1,0x63"},
    {"0x1f21", ".fill 4,1,0x63"},
};

/* Each form stands before a function's name, which is read, and in a variable, which is skipped.
 * The codes fall and have gaps. */
TEST(every_form_is_read_and_skipped_at_its_size)
{
    const char *abbrevs = "", *info = "unit 0, 64\n";
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        size_t code = 9000 - 7 * i;
        abbrevs = text("%s.uleb128 %zu, 0x34, 0, 0x3000, %s, 0, 0\n"
                       ".uleb128 %zu, 0x2e, 0, 0x3000, %s, 3, 8, 0x11, 1, 0x12, 0x0b, 0, 0\n",
                       abbrevs, code, forms[i][0], code + 1, forms[i][0]);
        info = text("%s.uleb128 %zu; %s\n.uleb128 %zu; %s; .asciz \"f%zu\"; extent %zu, 1\n", info,
                    code, forms[i][1], code + 1, forms[i][1], i, i);
    }
    char **frames = describe_assembly(abbrevs, text("%send_unit\n", info), "");
    assert_string_equal(take_warnings(), "");
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_string_equal(frames[i], text("f%zu|f%zu||0|0|0|0;", i, i));
}

TEST(a_unit_that_encloses_others_hides_none_of_them)
{
    char **frames = describe_assembly("",
                                      "unit 0, 64; function outer, 0, 8; .byte 0\n"
                                      "function late, 24, 8; .byte 0; end_unit\n"
                                      "unit 16, 16; function inner, 16, 8; .byte 0; end_unit\n",
                                      "");
    assert_string_equal(take_warnings(), "");
    CHECK_CONTAINS(frames[0], "outer|");
    CHECK_CONTAINS(frames[16], "inner|");
    CHECK_CONTAINS(frames[24], "late|"); /* The narrower unit claims it, but has nothing there. */
    assert_string_equal(frames[40], "");
}

TEST(a_sibling_that_comes_first_is_followed)
{
    char **frames = describe_assembly(".uleb128 9, 0x13, 1, 1, 0x15, 3, 8, 0, 0\n",
                                      "start: unit 0, 64; .byte 9; .uleb128 after - start\n"
                                      ".asciz \"type\"; .byte 0x63, 0\n"
                                      "after: function f, 0, 64; .byte 0; end_unit\n",
                                      "");
    assert_string_equal(take_warnings(), "");
    CHECK_CONTAINS(frames[0], "f|f|");
}

TEST(a_sibling_that_points_back_is_refused)
{
    describe_assembly(".uleb128 9, 0x13, 1, 1, 0x13, 0, 0\n",
                      "start: unit 0, 64; self: .byte 9; .long self - start; .byte 0; end_unit\n",
                      "");
    CHECK_CONTAINS(take_warnings(), "sibling does not follow it");
}

TEST(a_sequence_that_goes_backwards_is_lost_alone)
{
    char **frames = describe_assembly("", "unit 0, 64; function f, 0, 64; .byte 0; end_unit\n",
                                      "row 0, 9; end_sequence 8\n"
                                      "row 16, 19; row 24, 1; row 20, 1; end_sequence 32\n"
                                      "row 40, 29; end_sequence 48\n");
    CHECK_CONTAINS(take_warnings(), "addresses go backwards; skipped its lines\n");
    assert_string_equal(frames[7], "f|f|/dir/file.c|10|0|0|0;");
    assert_string_equal(frames[8], "f|f||0|0|0|0;");
    assert_string_equal(frames[16], "f|f||0|0|0|0;");
    assert_string_equal(frames[40], "f|f|/dir/file.c|30|0|0|0;");
}

TEST(unknown_line_opcodes_are_passed_over)
{
    char **frames = describe_assembly("", "unit 0, 64; end_unit\n",
                                      ".byte 13, 0x81, 1, 1\n .byte 0, 3, 0x80, 1, 1\n"
                                      "row 0, 4; .byte 9; .short 6; .byte 3, 2, 1\n"
                                      "end_sequence 8\n");
    assert_string_equal(take_warnings(), "");
    assert_string_equal(frames[5], "||/dir/file.c|5|0|0|0;");
    assert_string_equal(frames[6], "||/dir/file.c|7|0|0|0;");
}

TEST(references_that_loop_lose_only_the_name)
{
    char **frames = describe_assembly("",
                                      "start: unit 0, 64; function f, 0, 64\n"
                                      "self: inlined self-start, 0, 8; .byte 0, 0; end_unit\n",
                                      "");
    CHECK_CONTAINS(take_warnings(), "references loop");
    assert_string_equal(frames[0], "|||0|0|0|0;f|f||0|0|0|0;");
}

TEST(a_name_in_a_missing_supplementary_file_is_no_damage)
{
    char **frames = describe_assembly(
        ".uleb128 9, 0x2e, 0, 3, 0x1f21, 0x31, 0x1f20, 0x11, 1, 0x12, 0x0b, 0, 0\n",
        "unit 0, 64; .byte 9; .long 5, 5; extent 0, 8; end_unit\n", "row 0, 1; end_sequence 8\n");
    assert_string_equal(take_warnings(), "");
    assert_string_equal(frames[0], "||/dir/file.c|2|0|0|0;");
}

static char *describe_nested_calls(int depth)
{
    return describe_assembly("",
                             text("start: unit 0, 64; f: function f, 0, 1\n"
                                  ".rept %d; inlined f-start, 0, 1; .endr\n"
                                  ".fill %d; end_unit\n",
                                  depth - 1, depth),
                             "")[0];
}

TEST(inlining_is_followed_up_to_its_limit)
{
    assert_int_equal(strlen(describe_nested_calls(1024)), 1024 * strlen("f|f||0|0|0|0;"));
    assert_string_equal(take_warnings(), "");
    assert_string_equal(describe_nested_calls(1025), "");
    CHECK_CONTAINS(take_warnings(), "inlined more than 1024 deep");
}

TEST(blocks_nest_to_any_depth)
{
    char **frames = describe_assembly(".uleb128 9, 0x0b, 1, 0, 0\n",
                                      "unit 0, 64; .fill 1000000, 1, 9; function f, 0, 8\n"
                                      ".fill 1000001; end_unit\n",
                                      "");
    assert_string_equal(take_warnings(), "");
    CHECK_CONTAINS(frames[0], "f|f|");
}

/* Reading a long list again for each of many entries would take quadratic time. */
TEST(endless_reuse_of_a_range_list_is_refused)
{
    describe_assembly(".uleb128 9, 0x2e, 0, 0x55, 0x17, 0, 0\n",
                      ".pushsection .debug_rnglists; .rept 10000; .byte 4, 1, 1; .endr; .byte 0\n"
                      ".popsection; unit 0, 64; .rept 10000; .byte 9; .long 0; .endr; end_unit\n",
                      "");
    CHECK_CONTAINS(take_warnings(), "range lists are reused more than 64 times over");
}
