/* SPDX-License-Identifier: MIT
 * Sample profiles of LLVM's releases after 22. */
#include "support/sample_profiles.h"

enum {
    VERSION_OFFSET = 9, /* After the magic number. */
    TABLE_OFFSET = VERSION_OFFSET + 1 + 8,
    HEADER_SIZE = 32, /* Of each section: type, flags, offset and size. */
    OWN_FLAGS_OFFSET = 8 + 4,
};

static void patch(const char *from, const char *to, size_t offset, uint8_t byte)
{
    whet_bytes contents = read_file(from);
    CHECK(offset < contents.size);
    ((uint8_t *)contents.data)[offset] = byte;
    write_file(to, contents);
}

static size_t find_header(const char *path, uint8_t type)
{
    whet_bytes contents = read_file(path);
    for (size_t i = 0; i < contents.data[TABLE_OFFSET - 8]; i++)
        if (contents.data[TABLE_OFFSET + i * HEADER_SIZE] == type)
            return TABLE_OFFSET + i * HEADER_SIZE;
    FAIL("%s has no section of type %u", path, type);
}

/* What llvm-profdata 23 writes for version 104 differs in that number alone. */
TEST(version_104_reads_as_103_does_and_others_are_refused)
{
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        write_sample_profile("in.txt", kind, 30, kind);
        sh("llvm-profdata-22 merge --sample in.txt -o 103");
        patch("103", "104", VERSION_OFFSET, 104);
        assert_string_equal(
            sh("whet profdata merge 104 | llvm-profdata-22 merge --sample --text -"),
            sh("llvm-profdata-22 merge --sample --text 103"));
    }
    patch("103", "105", VERSION_OFFSET, 105);
    check_profdata_fails("show 105", "has version 105, and only 103 and 104 are read");
    patch("103", "102", VERSION_OFFSET, 102);
    check_profdata_fails("show 102", "has version 102");
}

TEST(eytzinger_tables_hold_the_same_profile_as_ordinary_ones)
{
    static const size_t sizes[] = {1, 2, 7, 300};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        write_sample_profile("in.txt", PROFILE_PLAIN, sizes[i], 50 + i);
        sh("llvm-profdata-22 merge --sample --text in.txt -o tidy.txt;"
           "llvm-profdata-22 merge --sample --use-md5 tidy.txt -o ordinary;"
           "python3 $FIXTURES/eytzinger_profile.py tidy.txt trees");
        assert_string_equal(
            sh("whet profdata merge trees | llvm-profdata-22 merge --sample --text -"),
            sh("llvm-profdata-22 merge --sample --text ordinary"));
        const char *each =
            "for name in $(grep -oP '^\\S+(?=:\\d+:\\d+$)' tidy.txt | sed -n '1p;$p'); do "
            "whet profdata show --function=$name";
        assert_string_equal(sh("%s trees; done", each), sh("%s ordinary; done", each));
    }
    CHECK_CONTAINS(sh("whet profdata show --show-sec-info-only trees"), "eytzinger");
}

TEST(what_is_laid_out_in_an_unknown_way_is_not_misread)
{
    enum {
        NAMES = 2,
        SYMBOLS = 3,
        OFFSETS = 4,
        BODIES = 32
    };
    write_file("in.txt", bytes_of("f:5:1\n 1: 5\n"));
    sh("echo g >symbols; llvm-profdata-22 merge --sample --prof-sym-list=symbols in.txt -o sound");
    patch("sound", "names", find_header("sound", NAMES) + OWN_FLAGS_OFFSET, 0x40);
    check_profdata_fails("show names", "the table of names has unknown flags");
    patch("sound", "bodies", find_header("sound", BODIES), BODIES + 1);
    check_profdata_fails("merge --text bodies", "its 1 functions are in no known kind of section");
    patch("sound", "offsets", find_header("sound", OFFSETS) + OWN_FLAGS_OFFSET, 0x40);
    assert_string_equal(sh("whet profdata show --function=f offsets"),
                        sh("llvm-profdata-22 show --sample --function=f sound"));
    patch("sound", "hashes", find_header("sound", SYMBOLS) + OWN_FLAGS_OFFSET, 1);
    check_profdata_fails("merge --text hashes", "the symbol list has hashes instead of names");
    assert_string_equal(sh("whet profdata merge --text --drop-profile-symbol-list hashes"),
                        "f:5:1\n 1: 5\n");
}
