/* SPDX-License-Identifier: MIT
 * Fingerprints, and debug files and stacks of binaries that share a build id. */
#include <stdlib.h>

#include "elf/fingerprint.h"
#include "elf/search/debug_fit.h"
#include "elf/search/locate.h"
#include "support/stacks.h"
#include "support/support.h"

#define BUILD "gcc -O2 -g -fno-toplevel-reorder -Wl,--build-id=0xaabbccdd "
#define STORED "store/.build-id/aa/bbccdd.debug"

static struct elf_fingerprint fingerprint_of(whet_bytes image)
{
    whet_error err;
    struct elf *elf = elf_open_image("image", image, &err);
    CHECK_OK(elf);
    struct elf_fingerprint fingerprint = elf_fingerprint_of(elf);
    elf_close(elf);
    return fingerprint;
}

/* Recordings hold these hashes, so no release may compute others. */
TEST(a_fingerprint_never_changes)
{
    sh("tar xf \"$FIXTURES/recording-without-fingerprints.tar.gz\"; cp .debug/opt/app/*/elf app");
    struct elf_fingerprint f = fingerprint_of(read_file("app"));
    assert_string_equal(text("%" PRIx64 " %" PRIx64 " %" PRIx64, f.layout, f.code, f.variant),
                        "b7897857b24b09ae 4bf28f4d80a04ae3 bd41fa039f5483ac");
}

TEST(any_bit_of_the_code_changes_a_fingerprint)
{
    sh(BUILD "-DPAD=9000000 \"$FIXTURES/twin.c\" -o large");
    char *end;
    uint64_t size =
        strtoull(sh("objdump -h large | awk '$2 == \".text\" { print $3, $6 }'"), &end, 16);
    uint64_t offset = strtoull(end, NULL, 16), seed = 5;
    whet_bytes image = read_file("large");
    struct elf_fingerprint original = fingerprint_of(image);
    for (int round = 0; round < 20; round++) {
        uint8_t *byte =
            (uint8_t *)image.data + offset + (round ? random_below(&seed, size) : size - 1);
        uint8_t bit = (uint8_t)(1 << random_below(&seed, 8));
        *byte ^= bit;
        struct elf_fingerprint changed = fingerprint_of(image);
        *byte ^= bit;
        CHECK(changed.code != original.code && changed.layout == original.layout);
    }
}

static const char *debug_file_of(const char *path)
{
    whet_error err;
    struct elf *binary = elf_open(path, &err);
    CHECK_OK(binary);
    struct elf_found found = {0};
    CHECK_OK(elf_find_debug_file(&(struct elf_search){.debug_dir = "store"}, binary, path, &found,
                                 &err));
    const char *result = text("%s", found.elf ? found.elf->path : "none");
    elf_close(found.elf);
    elf_close(binary);
    return result;
}

TEST(a_debug_file_must_fit_the_code)
{
    write_file("two.c", bytes_of("#define A int a(int n) { return n + 1; }\n"
                                 "#define B int b(volatile int n) { return n * n * n / (n + 7); }\n"
                                 "ORDER int main(void) { return 0; }\n"));
    sh("mkdir -p store/.build-id/aa; " BUILD "-Os -no-pie -DORDER='A B' two.c -o ours; " BUILD
       "-Os -no-pie -DORDER='B A' two.c -o reordered; " BUILD
       "-O0 -no-pie -DORDER='A B' two.c -o larger; "
       "strip ours -o stripped; cmp <(readelf -l ours) <(readelf -l reordered); "
       "patchelf --set-rpath $(printf '/lib%%d:' {1..999}) --output patched stripped");
    const char *const makers[] = {"objcopy --only-keep-debug", "cp"};
    for (size_t i = 0; i < COUNT_OF(makers); i++) {
        sh("%s ours " STORED, makers[i]);
        assert_string_equal(debug_file_of("stripped"), STORED);
        assert_string_equal(debug_file_of("patched"), STORED);
        sh("%s reordered " STORED, makers[i]);
        assert_string_equal(debug_file_of("stripped"), "none");
        sh("%s larger " STORED, makers[i]);
        assert_string_equal(debug_file_of("stripped"), "none");
    }
}

TEST(a_debug_file_must_agree_with_the_binarys_own_symbols)
{
    sh("mkdir -p store/.build-id/aa; " BUILD "\"$FIXTURES/twin.c\" -o ours; " BUILD
       "-DSWAP \"$FIXTURES/twin.c\" -o swapped; strip -g ours -o named; "
       "objcopy --only-keep-debug ours " STORED);
    assert_string_equal(debug_file_of("named"), STORED);
    sh("objcopy --only-keep-debug swapped " STORED);
    assert_string_equal(debug_file_of("named"), "none");
}

TEST(the_checksum_chooses_between_debug_files_that_fit)
{
    sh("mkdir -p store/.build-id/aa; " BUILD "\"$FIXTURES/twin.c\" -o ours; " BUILD
       "-DSWAP \"$FIXTURES/twin.c\" -o swapped; objcopy --only-keep-debug swapped " STORED "; "
       "objcopy --only-keep-debug ours ours.debug; objcopy -S --add-gnu-debuglink=ours.debug ours");
    assert_string_equal(debug_file_of("ours"), "ours.debug");
}

/* The copies are of the exact size, so that the sanitizer sees any read past them. */
TEST(damaged_twins_are_compared_within_their_bounds)
{
    sh(BUILD "-g0 -Wl,-z,noseparate-code \"$FIXTURES/twin.c\" -o sound; "
             "objcopy --only-keep-debug sound sound.debug");
    const whet_bytes sound[] = {read_file("sound"), read_file("sound.debug")};
    const struct elf_evidence mapped = {.size = 4096, .end = 4096};
    struct elf_fingerprint fingerprint = fingerprint_of(sound[0]);
    uint64_t seed = 11, fitting = 0, others = 0;
    for (int round = 0; round < 20000; round++) {
        uint8_t *copies[2];
        struct elf *files[2];
        whet_error err;
        for (size_t i = 0; i < 2; i++) {
            CHECK((copies[i] = malloc(sound[i].size)) != NULL);
            memcpy(copies[i], sound[i].data, sound[i].size);
            for (uint64_t left = random_below(&seed, 40); left; left--)
                copies[i][random_below(&seed, sound[i].size)] = (uint8_t)random_next(&seed);
            files[i] = elf_open_image("damaged", (whet_bytes){copies[i], sound[i].size}, &err);
        }
        if (files[0] && files[1]) {
            int passed = elf_debug_file_fits(files[1], files[0]);
            for (size_t i = 0; i < 2; i++)
                passed += elf_fits_evidence(files[i], &mapped) +
                          elf_matches_fingerprint(files[i], &fingerprint);
            fitting += passed == 5;
            others += passed < 5;
        }
        for (size_t i = 0; i < 2; i++) {
            elf_close(files[i]);
            free(copies[i]);
        }
    }
    CHECK(fitting > 0 && others > 0);
}

/* `waits` blocks, and the twin has another function of the same size in its place. */
static void build_waiting_twins(void)
{
    write_file("waits.c", bytes_of("#include <signal.h>\n"
                                   "#define F(name, n) __attribute__((noinline)) int name(void) "
                                   "{ return raise(SIGNAL) + n; }\n"
                                   "ORDER int main(void) { return waits(); }\n"));
    sh("for s in STOP ABRT; do " BUILD
       "-DSIGNAL=SIG$s -DORDER='F(waits, 1) F(wrong, 2)' waits.c -o $s; done; " BUILD
       "-DSIGNAL=SIGSTOP -DORDER='F(wrong, 2) F(waits, 1)' waits.c -o swapped; " BUILD
       "-DSIGNAL=SIGSTOP -DORDER='F(wrong, 2) F(more, 3) F(waits, 1)' waits.c -o longer");
}

TEST(a_live_stack_is_named_from_the_code_that_runs)
{
    build_waiting_twins();
    char *stack = sh("cp STOP live; ./live >/dev/null 2>&1 & trap \"kill -9 $!\" EXIT; %s; "
                     "mv swapped live; whet stack -p $!",
                     until("grep -q stopped /proc/$!/status"));
    CHECK_CONTAINS(stack, " waits");
    CHECK_LACKS(stack, " wrong");
}

TEST(a_core_refuses_a_twin_of_another_layout)
{
    build_waiting_twins();
    attempt("ulimit -c unlimited; ./ABRT");
    CHECK_CONTAINS(sh("whet stack core*"), " waits");
    struct outcome outcome = attempt("mv longer ABRT; whet stack core*");
    CHECK_LACKS(outcome.out, " wrong");
    CHECK_CONTAINS(outcome.err, "is not the binary that ran");
}

/* A profile with one sample at `offset` in ./app, whose mapping starts at that offset's page. */
static void write_unnamed_pprof(uint64_t offset)
{
    const uint64_t start = 0x70000, fields[] = {start, start + 4096, offset & ~UINT64_C(4095),
                                                start + offset % 4096};
    char *v[COUNT_OF(fields)]; /* Each as a varint of three bytes. */
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        v[i] = text("\\x%02x\\x%02x\\x%02x", (unsigned)(fields[i] & 127) | 128,
                    (unsigned)(fields[i] >> 7 & 127) | 128, (unsigned)(fields[i] >> 14));
    sh("printf '\\x0a\\x04\\x08\\x01\\x10\\x01\\x12\\x04\\x08\\x01\\x10\\x01"
       "\\x1a\\x12\\x08\\x01\\x10%s\\x18%s\\x20%s\\x28\\x02\\x30\\x03"
       "\\x22\\x08\\x08\\x01\\x10\\x01\\x18%s"
       "\\x32\\x00\\x32\\x05count\\x32\\x03app\\x32\\x08aabbccdd' >bare.pb",
       v[0], v[1], v[2], v[3]);
}

TEST(a_pprof_mapping_must_fit_the_binary)
{
    sh(BUILD "-no-pie \"$FIXTURES/twin.c\" -o app");
    write_unnamed_pprof(strtoull(sh("nm app | awk '/ hot$/ { print $1 }'"), NULL, 16) - 0x400000);
    assert_string_equal(sh("whet convert --to folded bare.pb"), "hot 1\n");
    struct outcome outcome = attempt("patchelf --set-rpath $(printf '/lib%%d:' {1..999}) app; "
                                     "whet convert --to folded bare.pb");
    CHECK_CONTAINS(outcome.err, "is not the binary that ran");
}
