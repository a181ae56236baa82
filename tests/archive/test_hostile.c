/* SPDX-License-Identifier: MIT
 * Archives that are made to do harm, or are damaged, get an error and change nothing. */
#include "support/support.h"

#define TAR "python3 $FIXTURES/write_tar.py bad 0,perf.data,perf.data"

static void start(void)
{
    sh("mkdir -p room; printf 'event cpu-clock 1 0\\nsample 0 0 1 0x1000\\n' | "
       "python3 $FIXTURES/write_perf_data.py perf.data");
}

/* `commands` make the file "bad". */
static void check_refused(const char *commands, const char *message)
{
    sh("rm -f bad; %s", commands);
    char *before = sh("find . | sort");
    struct outcome outcome = attempt("TMPDIR=$PWD/room whet report bad");
    CHECK_CONTAINS(outcome.err, "whet: bad: ");
    CHECK_CONTAINS(outcome.err, message);
    assert_int_equal(outcome.status, 1);
    assert_string_equal(sh("find . | sort"), before);
}

TEST(members_that_would_be_dangerous_to_unpack_are_refused)
{
    start();
    sh(TAR " 2,.build-id/aa/bb,../../a/aabb 0,a,perf.data 1,b,a; whet report bad");
    check_refused(TAR " 0,a/../../x,perf.data", "member 2, a/../../x: its name leads out");
    check_refused(TAR " 0,$PWD/x,perf.data", "its name leads out");
    check_refused(TAR " 2,a,$PWD 0,a/x,perf.data", "member 2, a: it is a link that leads out");
    check_refused(TAR " 2,a/b,../..", "a link that leads out");
    check_refused(TAR " 2,a/./b,../../x", "a link that leads out");
    check_refused(TAR " 1,a,$PWD/perf.data", "a hard link to no earlier file");
    check_refused(TAR " 3,a", "not a file, a folder or a link");
    check_refused(TAR " 6,$'\\e[2J'", "\\x1b[2J: it is not a file");
    check_refused(TAR " 0,$(printf %05000d 0),perf.data", "too long for a path");
}

TEST(an_archive_has_exactly_one_recording)
{
    start();
    check_refused(TAR " 0,./perf.data,perf.data", "a second recording");
    check_refused("cp perf.data other; tar cjf bad other", "if perf archive made it");
    check_refused("mkdir in; gzip <perf.data >in/perf.data; tar cf bad -C in perf.data",
                  "it is not a recording");
    check_refused("zstd -q perf.data -o bad", "does not start as a tar archive");
    check_refused("tar c perf.data | xz | zstd >bad", "does not start as a tar archive");
}

TEST(long_names_are_read_in_each_variant_of_tar)
{
    start();
    const char *folder = text("é%090d/%090d", 1, 2);
    const char *variants[] = {"gnu", "ustar", "pax"};
    sh("mkdir -p %1$s; mkfifo %1$s/fifo", folder);
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        sh("tar cf good --format=%s ./perf.data room; whet report good", variants[i]);
        check_refused(text("tar cf bad --format=%s %s/fifo", variants[i], folder),
                      text("member 1, %s/fifo: ", folder));
    }
}

TEST(an_archive_that_is_cut_or_damaged_is_refused)
{
    start();
    sh("seq 20000 >filler; tar cf whole perf.data filler");
    const char *tools[] = {"gzip", "bzip2", "xz", "zstd"};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        check_refused(text("%s <whole >bad; truncate -s -2 bad", tools[i]),
                      text("the %s data is cut short", tools[i]));
        check_refused(text("%s <whole >bad; printf XXXX | dd of=bad bs=1 conv=notrunc status=none "
                           "seek=$(($(stat -c %%s bad) - 6))",
                           tools[i]),
                      "damaged");
    }
    check_refused("head -c 20000 whole >bad",
                  "byte 20000 of the tar data: the archive is cut short");
    check_refused("head -c $((($(stat -c %s perf.data) + 1023) / 512 * 512)) whole >bad",
                  "the archive is cut short");
    check_refused("sed s/filler/killer/ whole >bad", "the header before this is damaged");
}

TEST(bombs_meet_their_limits)
{
    start();
    /* Nothing is written of what follows the archive's end, so this needs no room. */
    check_refused("{ tar c perf.data; head -c 260M /dev/zero; } | zstd -1 >bad",
                  "over 256 MiB and over 200 times its size");
    check_refused("truncate -s 1T holes; tar cSf bad perf.data holes; rm holes", "a sparse file");
    check_refused("truncate -s 1T holes; tar cSf bad --format=pax holes; rm holes",
                  "a sparse file");
    check_refused("tar c perf.data | zstd --long=30 >bad", "a window of over 128 MiB");
    check_refused("tar c room >folder; python3 -c 'import sys; "
                  "sys.stdout.buffer.write(open(\"folder\", \"rb\").read(512) * 200001)' | "
                  "zstd -1 >bad",
                  "over 200000 members");
}
