/* SPDX-License-Identifier: MIT
 * Outputs, caches and temporary files among other users and other recorders. */
#include "support/support.h"

#define OTHER "65534"
#define AS_OTHER "setpriv --reuid " OTHER " --regid " OTHER " --clear-groups "

/* Runs the rest of the command with `folder` mounted again with more options. */
#define REMOUNTED(folder, options)                                                                 \
    "unshare -m sh -c 'mount --rbind " folder " " folder " && "                                    \
    "mount -o remount,bind," options " " folder " && exec \"$@\"' - "

static const char *const writers[] = {
    "whet convert folded --to folded -o %s",
    "whet flame folded -o %s",
    "whet profdata merge feedback -o %s",
    "whet record -qN -o %s true",
    "whet bench --time 0.01 --stdout %s 'echo overwritten'",
};

static void start(void)
{
    sh("chmod 755 .; rm -rf public; mkdir -m 1777 public; echo 'a;b 1' >folded; "
       "printf 'f:1:1\\n 1: 1\\n' >feedback; echo untouched >precious");
}

static int write_to(const char *prefix, size_t writer, const char *path)
{
    const char *format = writers[writer], *place = strstr(format, "%s");
    return attempt("%s%.*s%s%s", prefix, (int)(place - format), format, path, place + 2).status;
}

/* A recording of a program that spends its time in the kernel. */
static void need_recording(void)
{
    sh("test -e kernel.data || whet record -q -o kernel.data -- "
       "dd if=/dev/zero of=/dev/null bs=1M count=3000 status=none");
}

TEST(a_link_that_the_kernel_refuses_is_not_followed)
{
    const char *const paths[] = {"public/link", "chain", "public/dangling",
                                 "public/folder/precious"};
    start();
    sh("ln -s ../precious public/link; ln -sf public/link chain; ln -s ../made public/dangling; "
       "ln -s .. public/folder");
    for (size_t writer = 0; writer < COUNT_OF(writers); writer++) {
        assert_int_equal(write_to(REMOUNTED("public", "nosymfollow"), writer, "public/plain"), 0);
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            assert_int_equal(write_to(REMOUNTED("public", "nosymfollow"), writer, paths[i]), 1);
        sh("echo untouched | cmp - precious; test ! -e made; test ! -e precious.old");
    }
}

/* fs.protected_regular and fs.protected_fifos hold for the whole machine, so instead of setting
 * them this looks for the flag that they depend on. */
TEST(what_is_there_is_opened_as_a_shell_would)
{
    start();
    for (size_t writer = 0; writer < COUNT_OF(writers); writer++) {
        sh("echo old >public/there");
        write_to("ASAN_OPTIONS=detect_leaks=0 strace -e trace=openat -o calls ", writer,
                 "public/there");
        sh("grep -q '\"public/there\", .*O_CREAT' calls");
    }
}

TEST(a_dangling_link_gets_a_whole_file_or_none)
{
    start();
    sh("ln -s ../second public/first; ln -sf public/end second");
    assert_int_equal(attempt("whet convert missing --to folded -o public/first").status, 1);
    assert_int_equal(attempt("whet record -o public/first ./missing").status, 127);
    assert_string_equal(sh("ls -A public"), "first\n");
    assert_string_equal(sh("whet record -qN -o public/first true; ls -A public; head -c 8 second"),
                        "end\nfirst\nPERFILE2");
}

TEST(a_replaced_file_keeps_its_owner_and_opens_to_no_new_group)
{
    start();
    sh("mkdir -m 777 public/d; cp \"$(command -v whet)\" public/whet; cd public/d; "
       "install -o " OTHER " -g 7 -m 640 /dev/null theirs; install -g 7 -m 662 /dev/null roots; "
       "../whet convert ../../folded --to folded -o theirs; " AS_OTHER
       "../whet convert ../../folded --to folded -o roots");
    assert_string_equal(sh("cd public/d; stat -c '%%u:%%g %%a %%s' theirs roots"),
                        OTHER ":7 640 6\n" OTHER ":" OTHER " 622 6\n");
}

TEST(kernel_addresses_are_as_private_as_their_recording)
{
    need_recording();
    const char *const formats[] = {"perf-script", "pprof", "otlp"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        start();
        const char *convert = text("whet convert --to %s", formats[i]);
        sh("umask 022; cd public; touch replaced; install -o " OTHER " /dev/null theirs; "
           "for f in new replaced theirs; do %s ../kernel.data -o $f; done; "
           "%s ../kernel.data >redirected; cat ../kernel.data | %s - -o piped",
           convert, convert, convert);
        assert_string_equal(sh("stat -c '%%u %%a' public/* | uniq -c | xargs"), "5 0 600\n");
        assert_string_equal(sh("umask 022; install -m 644 kernel.data shared.data; "
                               "%s shared.data -o public/shared; stat -c %%a public/shared",
                               convert),
                            "644\n");
    }
    assert_string_equal(sh("umask 022; chmod 600 folded; whet convert folded --to pprof -o a.pb; "
                           "whet convert kernel.data --to folded -o names; stat -c %%a a.pb names"),
                        "644\n644\n");
}

TEST(other_views_have_no_kernel_addresses)
{
    need_recording();
    sh("whet convert kernel.data --to perf-script >script; grep -q ffffffff script; "
       "for view in report 'report --json' flame 'convert --to folded' 'convert --to speedscope'; "
       "do whet $view kernel.data; done >views");
    CHECK_LACKS(sh("cat views"), "ffffffff");
}

/* The output is made before the input is read, and may be opened by anyone at that time. */
TEST(a_reader_of_the_empty_output_gets_nothing)
{
    need_recording();
    start();
    assert_string_equal(
        sh("umask 022; mkfifo -m 600 public/in; "
           "whet convert public/in --to perf-script -o public/out & "
           "exec 3>public/in 4<public/.whet-$!-0.tmp; cat kernel.data >&3; exec 3>&-; "
           "wait $!; test -s public/out; wc -c <&4"),
        "0\n");
}

/* Root's own home is a folder of the test's. */
TEST(root_keeps_its_binaries_out_of_another_users_home)
{
    start();
    sh("mkdir roots user elsewhere; ln -s ../elsewhere user/.debug; chown -h " OTHER
       " user user/.debug; "
       "install -d -o " OTHER " bare; gcc -O2 -DHOT=first \"$FIXTURES/twin.c\" -o first");
    const char *const homes[] = {"user", "bare", "bare/missing"};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const char *sudo = text("HOME=$PWD/%s unshare -m sh -c 'cp \"$(command -v whet)\" whet && "
                                "mount --bind roots ~root && exec \"$@\"' - ./whet",
                                homes[i]);
        sh("rm -rf roots/.debug; cp first app; %s record -q ./app; rm app", sudo);
        CHECK_CONTAINS(sh("%s convert --to folded", sudo), "main;outer;first");
        assert_string_equal(sh("find user bare elsewhere -mindepth 1"), "user/.debug\n");
    }
}

TEST(root_still_reads_another_users_cache)
{
    sh("mkdir reader; gcc -O2 -DHOT=kept \"$FIXTURES/twin.c\" -o kept; export HOME=$PWD/reader; "
       "whet record -q -o kept.data ./kept; rm kept; chown " OTHER " reader");
    CHECK_CONTAINS(sh("HOME=$PWD/reader whet convert kept.data --to folded"), "main;outer;kept");
}

/* The recorded command is what runs the second recorder, so the two overlap. */
TEST(a_second_recorder_is_refused_both_names)
{
    start();
    sh("mkdir -m 777 public/d; cp \"$(command -v whet)\" public/whet; ln -s d/a.old public/link");
    const char *const seconds[] = {"./whet record -o d/a.old", "./whet record -o link",
                                   "./whet record -o d/a", "./whet record -o d/a.old.old",
                                   AS_OTHER "./whet record -o d/a.old"};
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        struct outcome both = attempt(
            "cd public; rm -f d/*; ./whet record -qN -o d/a.old -- %s touch d/ran", seconds[i]);
        CHECK_CONTAINS(both.err, "another whet record is using it");
        assert_int_equal(both.status, 1);
        assert_string_equal(sh("ls -A public/d"), "a.old\n");
    }
    assert_string_equal(
        sh("cd public/d; whet record -qN -o b -- whet record -qN -o c true; " AS_OTHER
           "../whet record -qN -o b true; ls -A"),
        "a.old\nb\nb.old\nc\n");
}

TEST(a_recording_that_another_program_takes_away_is_reported)
{
    const char *wait = "until test -e taken; do sleep 0.01; done";
    struct outcome lost = attempt("whet record -qN -o taken -- sh -c '%s; rm taken'", wait);
    CHECK_CONTAINS(lost.err, "taken was removed or replaced during the recording");
    assert_int_equal(lost.status, 1);
    struct outcome moved = attempt("whet record -qN -o taken -- sh -c '%s; mv taken moved'", wait);
    CHECK_CONTAINS(moved.err, "taken was renamed during the recording");
    assert_int_equal(moved.status, 0);
}

TEST(a_temporary_copy_goes_to_tmpdir)
{
    need_recording();
    sh("mkdir room; gzip -k kernel.data; whet convert kernel.data --to folded >expected; "
       "TMPDIR=room whet convert kernel.data.gz --to folded | cmp - expected; rmdir room");
    struct outcome outcome = attempt("cat kernel.data | TMPDIR=room whet report -");
    CHECK_CONTAINS(outcome.err, "cannot make a temporary copy in room");
}
