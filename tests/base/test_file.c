/* SPDX-License-Identifier: MIT
 * Files that the caller can do without. */
#include "base/file.h"
#include "elf/elf.h"
#include "support/support.h"

TEST(an_optional_file_that_cannot_be_read_is_empty)
{
    write_file("there", bytes_of("contents"));
    const char *const unreadable[] = {"missing", "there/below", "."};
    whet_error err;
    byte_buffer read = {0};
    for (size_t i = 0; i < COUNT_OF(unreadable); i++) {
        CHECK_OK(file_read_if_present("there", &read, &err));
        assert_string_equal(read.data, "contents");
        CHECK_OK(file_read_if_present(unreadable[i], &read, &err));
        CHECK(read.count == 0 && read.data[0] == 0);
        whet_bytes mapped = bytes_of("stale");
        CHECK_OK(file_map_if_present(unreadable[i], &mapped, &err));
        assert_int_equal(mapped.size, 0);
    }
    vec_free(&read);
}

TEST(a_missing_elf_file_is_told_from_a_damaged_one)
{
    write_file("damaged", bytes_of(ELFMAG));
    whet_error err;
    struct elf *elf;
    CHECK(elf_open_if_present("missing", &elf, &err) && !elf);
    CHECK(!elf_open_if_present("damaged", &elf, &err));
    struct elf_found found = {0};
    CHECK(elf_open_if_usable("damaged", &found, &err) && !found.elf);
    CHECK_CONTAINS(found.why.message, "damaged: ");
}
