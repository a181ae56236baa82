/* SPDX-License-Identifier: MIT
 * whet archive: what is read from an archive, in a root that has none of the originals, equals what
 * was read from the recording while they were there. tar and perf judge the archive's layout. */
#include "support/pgo_project.h"

#define BUILD "-O1 -g -static-pie -nostdlib -Wl,--build-id,-e,start $FIXTURES/archived.c"
#define RECORD "whet record -q -e cpu-clock:u -F 2000"
#define PERF_RECORD "perf record -q -e cpu-clock:u --no-bpf-event -F 2000"
#define DESCRIBE "python3 $FIXTURES/write_perf_data.py"
#define ELSEWHERE "$FIXTURES/in_empty_root.sh"

/* Runs `command` here on NAME.data, and in the empty root on its archive. */
static void check_elsewhere(const char *command, const char *name, const char *known)
{
    char *here = sh("whet %s %s.data", command, name);
    CHECK_CONTAINS(here, known);
    sh("mkdir -p root; [[ -e root/%1$s.data ]] || whet archive %1$s.data -o root/%1$s.data", name);
    assert_string_equal(sh(ELSEWHERE " %s %s.data", command, name), here);
}

TEST(every_command_reads_an_archive_without_the_originals)
{
    /* Pauses for branches come at random, so a short run may have none. */
    sh("gcc " BUILD " -o app; for try in {1..20}; do whet record -q --branches --overhead 50 -o "
       "app.data -- ./app; "
       "if whet profgen -q -b app --to llvm-text app.data | grep inlined_spin; then break; fi; "
       "done");
    check_elsewhere("report --lines", "app", "archived.c:");
    check_elsewhere("flame", "app", "inlined_spin");
    check_elsewhere("convert --to folded", "app", "outer;inlined_spin");
    check_elsewhere("convert --to perf-script", "app", "/app");
    check_elsewhere("diff --json app.data", "app", "inlined_spin");
    check_elsewhere("profgen -q -b app --to llvm-text", "app", "inlined_spin");
    sh("install -D $FIXTURES/archived.c root/$FIXTURES/archived.c");
    check_elsewhere("annotate --asm outer", "app", "cmp");
    assert_string_equal(sh("cd root; ls -A | grep -vx \"$(cut -d / -f 2 <<<$FIXTURES)\""),
                        "app.data\nlib64\nown\nproc\n");
    CHECK_LACKS(sh("cp app.data root/plain.data; " ELSEWHERE " report plain.data"), "inlined_spin");
    /* As with rotated files, one archive names the samples of other recordings too. */
    assert_string_equal(sh(ELSEWHERE " convert --to folded plain.data app.data"),
                        sh("whet convert --to folded app.data app.data"));
}

TEST(each_compression_is_what_its_ending_says_and_leaves_no_file_behind)
{
    sh("gcc " BUILD " -o app; " RECORD " -N -- ./app; whet convert --to folded >expected; umask 0; "
       "whet archive; for e in '' .zst .xz .bz2; do whet archive -o perf.data.tar$e; done; "
       "rm -rf app .debug; mkdir room; for tool in gz:gzip zst:zstd xz:xz bz2:bzip2; do "
       "${tool#*:} -dc perf.data.tar.${tool%%:*} | cmp - perf.data.tar; done; "
       "tar xOf perf.data.tar perf.data | cmp - perf.data; export TMPDIR=$PWD/room; "
       "for f in perf.data.tar*; do cat $f | whet convert --to folded - | cmp - expected; done; "
       "{ head -c 1000 perf.data.tar | bzip2; tail -c +1001 perf.data.tar | bzip2; } | "
       "whet convert --to folded - | cmp - expected; "
       "whet archive - <perf.data.tar.xz | zcat | cmp - perf.data.tar; rmdir room");
    CHECK_CONTAINS(sh("cat expected"), "inlined_spin");
    CHECK_LACKS(sh("whet convert --to folded"), "inlined_spin");
    assert_string_equal(sh("stat -c %%a perf.data.tar.gz"), "600\n");
}

TEST(perf_finds_the_binaries_once_tar_has_unpacked_them)
{
    const char *folder = text("%0120d", 7); /* Too long for the fields of a tar header. */
    sh("mkdir %1$s; gcc " BUILD " -o %1$s/app; objcopy --only-keep-debug %1$s/app app.debug; "
       "strip %1$s/app; mv app.debug %1$s; objcopy --add-gnu-debuglink=%1$s/app.debug "
       "%1$s/app; " RECORD " -N -o w.data -- %1$s/app; " PERF_RECORD " -N -o p.data %1$s/app; "
       "whet archive w.data; whet archive p.data; rm -r %1$s",
       folder);
    for (const char *name = "wp"; *name; name++) {
        sh("rm -rf .debug; mkdir .debug");
        CHECK_LACKS(sh("perf report --stdio -i %c.data", *name), "outer");
        sh("tar xf %c.data.tar.gz -C ~/.debug", *name);
        CHECK_CONTAINS(sh("perf report --stdio -i .debug/perf.data"), "outer");
        CHECK_CONTAINS(sh("whet report %c.data", *name), "inlined_spin");
    }
}

TEST(debug_files_of_every_kind_go_along)
{
    sh("mkdir kinds; cd kinds; gcc " BUILD " -o linked; "
       "gcc -DOUTER=shared " BUILD " -o dwz; cp dwz other; dwz -m common.debug dwz other; "
       "gcc -DOUTER=standard " BUILD " -o sup; cp sup other; dwz -5 -m common.sup sup other; "
       "gcc -gsplit-dwarf " BUILD " -o dwo; "
       "clang-22 -gsplit-dwarf " BUILD " -o dwp; llvm-dwp-22 -e dwp -o dwp.dwp; rm dwp-*.dwo; "
       "gcc -DOUTER=nameless " BUILD " -Wl,--build-id=none -o no_id; "
       "objcopy --only-keep-debug linked linked.debug; "
       "objcopy --strip-all --add-gnu-debuglink=linked.debug linked");
    const char *kinds[] = {"linked", "dwz", "sup", "dwo", "dwp", "no_id"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        sh(RECORD " -N -o %1$s.data -- kinds/%1$s", kinds[i]);
        check_elsewhere("convert --to folded", kinds[i], ";inlined_spin");
    }
    /* The binary is here but stripped, and its debug file is only in the archive. */
    CHECK_CONTAINS(sh("cp kinds/linked root/stripped; " ELSEWHERE
                      " profgen -b stripped --to llvm-text linked.data"),
                   "inlined_spin");
    CHECK_LACKS(sh("whet archive --no-debug-files linked.data -o - | tar tz"), "debug");
    CHECK_CONTAINS(sh("rm kinds/*.dwo; whet archive dwo.data 2>&1"), ".dwo: is missing");
    CHECK_CONTAINS(sh("rm kinds/dwz; whet archive dwz.data 2>&1"), "the archive lacks a binary: ");
}

TEST(stack_copies_are_unwound_and_twins_stay_apart)
{
    for (int i = 1; i <= 2; i++)
        sh("rm -f app; gcc -DOUTER=twin%1$d " BUILD
           " -Wl,--build-id=0x1122334455667788 -o app; " PERF_RECORD
           " -N --call-graph dwarf,512 -o %1$d.data ./app; "
           "mkdir -p root; whet archive %1$d.data -o root/%1$d.tar",
           i);
    char *stacks = sh(ELSEWHERE " convert --to folded 1.tar 2.tar");
    CHECK_CONTAINS(stacks, "start;twin1;inlined_spin");
    CHECK_CONTAINS(stacks, "start;twin2;inlined_spin");
    /* The second twin is at the recorded path, and fits the first recording as well. */
    CHECK_LACKS(sh("whet convert --to folded root/1.tar"), "twin2");
}

TEST(the_symbols_of_another_kernel_and_its_modules_go_along)
{
    sh("mkdir -p .debug/.build-id/{aa/bbccdd,dd/eeff00}; "
       "printf 'ffffffff81000000 T _text\\nffffffff81000100 T in_kernel\\n' "
       ">.debug/.build-id/aa/bbccdd/kallsyms; "
       "printf '0 t first\\t[m]\\n100 t in_module\\t[m]\\n' "
       ">.debug/.build-id/dd/eeff00/kallsyms; " DESCRIBE " k.data <<END\n"
       "event cpu-clock 1 0\n"
       "kernel 0xffffffff85000000 0x1000000 aabbccdd\n"
       "module /lib/modules/m.ko 0xffffffffc0000000 0x4000 ddeeff00\n"
       "sample 0 0 1 0xffffffffc0000110 0xffffffff85000110\n"
       "END");
    check_elsewhere("convert --to folded", "k", "in_kernel;in_module");
    CHECK_CONTAINS(sh("rm -r .debug; whet archive k.data 2>&1"), "lacks the kernel's symbols: ");
}

TEST(the_running_kernel_and_its_vdso_go_along)
{
    sh("echo '#include <time.h>\nint main(void) { struct timespec t; while (clock() < 100000) "
       "for (int i = 0; i < 20; i++) clock_gettime(CLOCK_MONOTONIC, &t); }' | "
       "gcc -x c -static - -o clocks; whet record -q -N -e cpu-clock -F 2000 -o c.data -- "
       "./clocks");
    check_elsewhere("convert --to folded", "c", "do_syscall_64");
    CHECK_CONTAINS(sh("tar tf root/c.data"), "/vdso\n");
}

/* Two containers often have the same process ids. */
TEST(each_archive_has_its_own_perf_map_and_no_other_text)
{
    sh(DESCRIBE
       " j.data <<END\n"
       "event cpu-clock 1 0\n"
       "program //anon 0x1000 0x1000\n"
       "sample 0 0 1 0x1010\n"
       "END\n"
       "mkdir -p root there/tmp; whet archive --symfs there j.data -o root/none.tar; "
       "for name in first second; do printf '1000 20 %%s\\nsecret\\n' $name >there/tmp/perf-7.map; "
       "whet archive --symfs there j.data -o root/$name.tar; done");
    assert_string_equal(sh("tar xOf root/first.tar tmp/perf-7.map"), "1000 20 first\n");
    sh("mkdir root/tmp; echo '1000 20 stranger' >root/tmp/perf-7.map");
    char *stacks = sh(ELSEWHERE " convert --to folded first.tar second.tar none.tar");
    CHECK_CONTAINS(stacks, "first 1\n");
    CHECK_CONTAINS(stacks, "second 1\n");
    CHECK_LACKS(stacks, "stranger");
}

TEST(a_recording_cannot_put_other_files_or_names_in_its_archive)
{
    sh("mkdir in; gcc " BUILD " -o app; echo secret >text; " DESCRIBE " r.data <<END\n"
       "event cpu-clock 1 0\n"
       "program $PWD/text 0x1000 0x1000\n"
       "program $PWD/in/../app 0x400000 0x2000\n"
       "sample 0 0 1 0x1010 0x401010\n"
       "END");
    check_elsewhere("convert --to folded", "r", "outer");
    char *names = sh("tar tf root/r.data");
    CHECK_LACKS(names, "..");
    CHECK_LACKS(names, "text");
}

TEST(pgo_takes_the_recorded_binary_from_the_archive)
{
    pgo_project_start();
    sh(IN_PROJECT "clang-22 -O2 -g -static app.c -o app; "
                  "whet record -q -N -e cpu-clock:u -o ../a.data -- ./app; "
                  "whet profgen -q -b app ../a.data -o ../expected; "
                  "whet archive ../a.data; clang-22 -O1 -g app.c -o app; " PGO
                  " -q -b app --count lines --build 'make CC=clang-22' --profile ../a.data.tar.gz; "
                  "cmp ../expected whet-pgo/profile.prof");
}
