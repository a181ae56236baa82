/* SPDX-License-Identifier: MIT
 * Binaries that share a build id are not taken for each other. Each twin spends its time in a
 * function of its own name, and another's symbols would show that as `idle`, as the other's name,
 * or not under main. */
#include <unistd.h>

#include "base/clock.h"
#include "record/binaries.h"
#include "support/stacks.h"
#include "support/support.h"

#define FIXED_ID "0x0123456789abcdef0123456789abcdef01234567"
#define BUILD "gcc -O2 -g -fno-toplevel-reorder -Wl,--build-id=" FIXED_ID " \"$FIXTURES/twin.c\" "
#define AS_OTHER "setpriv --reuid 65534 --regid 65534 --clear-groups "
#define PERF_RECORD "perf record -q -e cpu-clock:u --call-graph dwarf,2048 "

/* `swapped` has the layout of `first`; `renamed` has its code too. */
static const char *const twins[] = {"first", "swapped", "moved", "renamed"};

/* Leaves an empty cache, and the twins in `built`. */
static void start(void)
{
    sh("rm -rf .debug app* *.data; test ! -d built || exit 0; mkdir built; " BUILD
       "-DHOT=first -o built/first; " BUILD "-DHOT=swapped -DSWAP -o built/swapped; " BUILD
       "-DHOT=moved -DPAD=9000 -o built/moved; " BUILD "-DHOT=renamed -o built/renamed");
}

static void install(const char *twin)
{
    sh("cp built/%s app.new; mv app.new app", twin);
}

static char *stacks_of(const char *arguments)
{
    return sh("whet convert --to folded %s", arguments);
}

static void check_names(const char *stacks, const char *only)
{
    CHECK_LACKS(stacks, "idle");
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        if (only && strcmp(twins[i], only) == 0)
            CHECK_CONTAINS(stacks, text("main;outer;%s", only));
        else
            CHECK_LACKS(stacks, text(";%s", twins[i]));
}

static void check_unnamed(const char *arguments, const char *cause)
{
    struct outcome outcome = attempt("whet convert --to folded %s", arguments);
    assert_int_equal(outcome.status, 0);
    check_names(outcome.out, NULL);
    CHECK_CONTAINS(outcome.out, "[app");
    CHECK_CONTAINS(outcome.err, cause);
}

static void check_refused(const char *profgen_arguments, const char *cause)
{
    struct outcome outcome = attempt("whet profgen --to llvm-text %s", profgen_arguments);
    CHECK_CONTAINS(outcome.err, cause);
    assert_int_equal(outcome.status, 1);
}

TEST(successive_recordings_keep_their_own_and_merge)
{
    const char *const ways[] = {"", "--ptrace"};
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        start();
        for (size_t i = 0; i < COUNT_OF(twins); i++)
            sh("cp built/%s app; whet record -q %s -o %s.data ./app", twins[i], ways[way],
               twins[i]);
        char *merged = stacks_of("*.data"),
             *exported = stacks_of("<(whet convert *.data --to pprof)");
        assert_string_equal(merged, exported);
        for (size_t i = 0; i < COUNT_OF(twins); i++) {
            check_names(stacks_of(text("%s.data", twins[i])), twins[i]);
            CHECK_CONTAINS(merged, text("main;outer;%s", twins[i]));
        }
        CHECK_LACKS(merged, "idle");
    }
}

TEST(one_recording_holds_a_path_that_is_replaced)
{
    start();
    /* Each waits until it has been saved, however far the recorder lags. */
    write_file("each",
               bytes_of(text("for twin in built/*; do rm -f app; cp $twin app; ./app; "
                             "n=$((n + 1)); %s; done",
                             until("test $(ls .debug/.build-id/01/*/elf-* | wc -l) = $n"))));
    sh("whet record -q -- bash each");
    char *stacks = stacks_of("");
    CHECK_LACKS(stacks, "idle");
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        CHECK_CONTAINS(stacks, text(";outer;%s", twins[i])); /* bash has a main() too. */
    char *feedback = sh("whet profgen -b built/swapped perf.data --to llvm-text");
    CHECK_CONTAINS(feedback, "swapped:");
    CHECK_LACKS(feedback, "idle:");
}

TEST(one_process_holds_two_libraries)
{
    start();
    write_file("both.c", bytes_of("int a(void), b(void); int main(void) { return a() + b(); }"));
    sh(BUILD "-shared -fPIC -DENTRY=a -DHOT=first -o liba.so; " BUILD
             "-shared -fPIC -DENTRY=b -DHOT=moved -DPAD=100 -o libb.so; "
             "gcc both.c ./liba.so ./libb.so -o both; whet record -q ./both; rm lib?.so");
    char *stacks = stacks_of("");
    CHECK_CONTAINS(stacks, "main;a;outer;first");
    CHECK_CONTAINS(stacks, "main;b;outer;moved");
}

TEST(an_attached_process_is_known_after_its_file_is_replaced)
{
    start();
    sh(BUILD "-DHOT=first -DTENTHS=600 -o app; ./app >/dev/null 2>&1 & trap \"kill $!\" EXIT; %s; "
             "cp built/swapped app.new; mv app.new app; whet record -q -p $! --duration 0.3; "
             "whet stack -p $! >stack",
       until("grep -q libc /proc/$!/maps && test /proc/$!/exe -ef app"));
    check_names(stacks_of(""), "first");
    CHECK_CONTAINS(sh("cat stack"), " outer");
}

/* An ordinary user cannot open a library through the process that has it. */
TEST(a_replaced_library_that_cannot_be_had_gives_no_names)
{
    write_file("loads.c", bytes_of("int run(void); int main(void) { return run(); }"));
    sh("chmod 755 .; mkdir -m 777 user; cd user; cp \"$(command -v whet)\" .; " BUILD
       "-shared -fPIC -DENTRY=run -DTENTHS=600 -DHOT=first -o app; " BUILD
       "-shared -fPIC -DENTRY=run -DTENTHS=600 -DHOT=swapped -DSWAP -o next; gcc ../loads.c ./app "
       "-o loads; " AS_OTHER
       "./loads >/dev/null 2>&1 & trap \"kill $!\" EXIT; %s; mv next app; " AS_OTHER
       "./whet record -qN -p $! --duration 0.3",
       until("grep -q 'r-xp.*/app' /proc/$!/maps"));
    check_unnamed("user/perf.data", "rebuilt or replaced");
}

TEST(patchelf_and_bolt_make_twins)
{
    start();
    sh("gcc -O2 -no-pie -DHOT=first -Wl,--emit-relocs,--build-id=" FIXED_ID "89abcdef "
       "\"$FIXTURES/twin.c\" -o original; printf 'main\\nidle/1\\nfirst/1\\n' >order; "
       "patchelf --set-rpath $(printf '/lib%%d:' {1..999}) --output patched original; "
       "llvm-bolt-22 original -o bolted --lite=0 --reorder-functions=user --function-order=order; "
       "for f in patched original bolted; do cp $f app; whet record -q -o $f.data ./app; done");
    const char *const names[] = {"patched", "original", "bolted"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check_names(stacks_of(text("%s.data", names[i])), "first");
    check_refused("-b original bolted.data", "with the same id but other code");
}

TEST(without_a_copy_a_twin_gives_no_names)
{
    start();
    install("first");
    sh("whet record -qN ./app");
    install("first");
    check_names(stacks_of(""), "first");
    const char *const others[] = {"swapped", "moved"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        install(others[i]);
        sh("mkdir -p store/.build-id/01; id=" FIXED_ID "; "
           "objcopy --only-keep-debug app store/.build-id/01/${id:4}.debug");
        check_unnamed("--debug-dir store", "it has the recorded build id, but is not the binary");
    }
    sh("rm app; objcopy --only-keep-debug built/swapped store/.build-id/01/*");
    check_unnamed("--debug-dir store", "No such file");
    sh("objcopy --only-keep-debug built/first store/.build-id/01/*");
    check_names(stacks_of("--debug-dir store"), "first");
}

TEST(a_cut_recording_keeps_its_fingerprints)
{
    start();
    install("first");
    sh("whet record -qN ./app; head -c $(od -An -tu8 -j40 -N16 perf.data | awk '{print $1 + $2 - "
       "1}') "
       "perf.data >cut.data");
    install("swapped");
    check_unnamed("cut.data", "is not the binary that ran");
}

TEST(a_stripped_copy_is_the_same_binary)
{
    const char *const linkers[] = {"", "-fuse-ld=gold", "-B/usr/lib/llvm-22/bin -fuse-ld=lld"};
    const char *const strippers[] = {"strip", "llvm-strip-22", "llvm-strip-22 --strip-sections"};
    for (size_t i = 0; i < COUNT_OF(linkers) * COUNT_OF(strippers); i++) {
        sh(BUILD "-DHOT=first %s -o whole; %s whole -o app; whet record -qN ./app; cp whole app",
           linkers[i / COUNT_OF(strippers)], strippers[i % COUNT_OF(strippers)]);
        CHECK_CONTAINS(sh("whet profgen -b whole perf.data --to llvm-text"), "first:");
        check_names(stacks_of(""), "first");
    }
}

TEST(each_stripped_twin_keeps_its_debug_file)
{
    start();
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        sh("objcopy --only-keep-debug built/%s app.debug; rm -f app; "
           "objcopy -S --add-gnu-debuglink=app.debug built/%s app; whet record -q -o %s.data ./app",
           twins[i], twins[i], twins[i]);
    sh("rm app app.debug");
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        check_names(stacks_of(text("%s.data", twins[i])), twins[i]);
}

TEST(feedback_refuses_a_twins_samples_text_and_counts)
{
    start();
    sh("whet record -qN --branches=run-ahead --overhead 20 built/first; "
       "whet convert --to perf-script -o script; cp built/swapped first; "
       "whet profgen -b built/first perf.data --to counts -o counts");
    const char *const inputs[] = {"perf.data", "script", "counts"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        CHECK_CONTAINS(sh("whet profgen -b built/first %s --to llvm-text", inputs[i]), "first:");
        check_refused(text("-b first %s", inputs[i]), "another build");
    }
}

TEST(perf_reads_the_recording_and_the_cache)
{
    start();
    install("first");
    sh("whet record -q ./app; whet record -q -o other.data built/moved; rm app");
    CHECK_CONTAINS(sh("perf report --stdio"), "[.] first");
    CHECK_CONTAINS(sh("perf script --show-mmap-events"), "/app\n");
}

/* quipper, the reader in create_gcov and perf_to_profile, refuses any other size. The kernel's is
 * 72 bytes, the padded path, and here 24 for thread, time and processor. */
TEST(mapping_records_have_the_kernels_layout)
{
    start();
    sh("whet record -q built/first; perf report -D | grep -a 'PERF_RECORD_MMAP2' >mappings");
    CHECK_CONTAINS(sh("cat mappings"), "/built/first\n");
    assert_string_equal(sh("awk '$4 != sprintf(\"[%%#x]:\", 96 + 8 * int(length($NF) / 8 + 1))' "
                           "mappings"),
                        "");
}

TEST(perfs_recordings_go_by_mappings_and_inodes)
{
    start();
    install("first");
    sh(PERF_RECORD "./app; " PERF_RECORD "-N -o bare.data built/first");
    for (size_t i = 1; i < 3; i++) {
        install(twins[i]);
        check_names(stacks_of(""), "first");
        check_refused("-b app perf.data", "another build");
    }
    install("swapped");
    sh(PERF_RECORD "-o second.data ./app; " PERF_RECORD "--buildid-mmap -o no-inode.data ./app");
    check_names(stacks_of("second.data"), "swapped");
    check_unnamed("no-inode.data", "the recording does not tell which ran");
    install("moved");
    sh("rm -r .debug; " PERF_RECORD "-N ./app");
    install("first");
    check_unnamed("", "is not the binary that ran");
}

TEST(perfs_recording_of_a_replaced_path_names_only_the_last)
{
    start();
    sh(PERF_RECORD "sh -c 'for t in first swapped; do cp built/$t new; mv new app; ./app; done'");
    struct outcome outcome = attempt("whet convert --to folded");
    check_names(outcome.out, "swapped");
    CHECK_CONTAINS(outcome.out, "[app]");
    CHECK_CONTAINS(outcome.err, "several files had this path during the recording");
    check_refused("-b app perf.data", "was replaced during the recording");
}

TEST(a_debug_file_at_the_binarys_path_under_symfs_gives_names_unless_it_is_a_twins)
{
    const char *const caching[] = {"", "--no-cache"};
    for (size_t i = 0; i < COUNT_OF(caching); i++) {
        start();
        sh("strip built/first -o app; whet record -q %s ./app; mkdir -p tree$PWD;"
           "objcopy --only-keep-debug built/first tree$PWD/app",
           caching[i]);
        check_names(stacks_of("--symfs tree"), "first");
        sh("objcopy --only-keep-debug built/moved tree$PWD/app");
        check_unnamed("--symfs tree", "app");
    }
}

/* The archive has what whet wrote before it had fingerprints: a recording of /opt/app, that
 * binary's cache entry, its counts, and the results that whet then gave. */
TEST(files_without_fingerprints_open_whole)
{
    sh("mkdir old; cd old; tar xf \"$FIXTURES/recording-without-fingerprints.tar.gz\"; "
       "export HOME=$PWD; whet convert --to folded | cmp - expected.folded; "
       "for input in perf.data app.counts; do "
       "whet profgen -b .debug/.build-id/*/*/elf $input --to llvm-text | cmp - expected.prof; "
       "done");
}

/* A mapping of ./app by a process that has gone, as the recorder completes it. */
static struct stream_record identified(struct record_binaries *binaries, uint64_t time)
{
    struct stream_record record = {.kind = STREAM_MAPPING,
                                   .mode = STREAM_MODE_USER,
                                   .pid = INT32_MAX,
                                   .tid = INT32_MAX,
                                   .time = time,
                                   .mapping = {.start = 4096,
                                               .size = 4096,
                                               .path = bytes_of(sh("printf %%s \"$PWD/app\"")),
                                               .executable = true}};
    int fd = record_binaries_identify(binaries, &record);
    if (fd >= 0)
        close(fd);
    return record;
}

TEST(replacing_perfs_hard_link_is_no_change_to_the_binary)
{
    sh("gcc -O2 -Wl,--build-id -x c - -o app <<<'int main(void) { return 0; }'; "
       "perf --buildid-dir \"$PWD/linked\" buildid-cache -a app; [ $(stat -c %%h app) = 2 ]; sleep "
       "0.05");
    uint64_t time = clock_now();
    struct record_binaries binaries = {.cache_dir = sh("printf %%s \"$PWD/linked\"")};
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    struct stream_record first = identified(&binaries, time);
    uint64_t code = first.mapping.fingerprint.code;
    whet_error err;
    CHECK_OK(stream_tasks_apply(&tasks, &first, &err));
    sh("sleep 0.05");
    elf_close(
        record_binaries_open(&binaries, first.pid, stream_space_find(tasks.current->space, 4096)));
    sh("[ $(stat -c %%h app) = 1 ]");
    CHECK(code && identified(&binaries, time).mapping.fingerprint.code == code);
    sh("sleep 0.05; touch app");
    CHECK(identified(&binaries, time).mapping.fingerprint.code != code);
    record_binaries_free(&binaries);
}

TEST(a_large_binary_is_hashed_again_only_when_it_changes)
{
    start();
    for (size_t i = 0; i < 2; i++) {
        sh("cat built/%s >app; chmod +x app; truncate -s 5M app", twins[i]);
        for (int run = 0; run < 2; run++)
            sh("whet record -q -o %s-%d.data ./app", twins[i], run);
    }
    assert_string_equal(sh("ls .debug/.build-id/01/*/ | grep -c ^fp1-"), "2\n");
    sh("rm app");
    for (size_t i = 0; i < 2; i++)
        check_names(stacks_of(text("%s-1.data", twins[i])), twins[i]);
}
