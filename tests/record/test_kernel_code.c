/* SPDX-License-Identifier: MIT
 * Recording time in BPF programs and kernel modules, which are gone by the time it is read. */
#include "record/kernel_bpf.h"
#include "support/fake_machine.h"
#include "support/stacks.h"

static void build(void)
{
    sh("[ -e bpf_spin ] || gcc -O2 $FIXTURES/bpf_spin.c -o bpf_spin");
}

/* The function and module of the samples outside the kernel's image, without BPF's tags. */
static const char *found_by_whet(void)
{
    return sh("whet report --json | jq -r '.rows[] | select(.self_samples > 0 and "
              "(.module | test(\"^\\\\[(bpf|fake)\"))) | \"\\(.function) \\(.module)\"' | "
              "sed -E 's/bpf_prog_[0-9a-f]{16}_//' | grep -E 'spin|fake' | sort");
}

static const char *found_by_perf(void)
{
    return sh("perf script -G -F ip,sym | sed -nE 's/.*bpf_prog_[0-9a-f]{16}_(spin)/\\1/p' | uniq");
}

TEST(programs_that_come_and_go_keep_their_names)
{
    build();
    sh("whet record -- ./bpf_spin run spin_first spin_second");
    assert_string_equal(found_by_whet(), "spin_first [bpf]\nspin_second [bpf]\n");
    assert_string_equal(found_by_perf(), "spin_first\nspin_second\n");
    CHECK_CONTAINS(sh("perf script -G -F ip,sym"), " bpf_test_run\n");
}

TEST(a_program_from_before_the_recording_has_its_name)
{
    build();
    sh("./bpf_spin load spin_early whet record -- ./bpf_spin run");
    assert_string_equal(found_by_whet(), "spin_early [bpf]\n");
    assert_string_equal(found_by_perf(), "spin_early\n");
}

TEST(perf_s_own_recording_of_programs_is_read)
{
    build();
    sh("perf record --no-bpf-event -e cpu-clock -g -- ./bpf_spin run spin_first spin_second");
    assert_string_equal(found_by_whet(), "spin_first [bpf]\nspin_second [bpf]\n");
}

/* `insmod NAME BYTE` lists the BPF program's code as a module, whose build id has that byte. */
static void prepare_modules(void)
{
    build();
    fake_machine_reset();
    sh("rm -rf .debug; mkdir -p fake/proc; : >fake/proc/modules; "
       "grep -v '\\[' /proc/kallsyms | tee image >fake/proc/kallsyms");
    write_file("insmod",
               bytes_of("set -e; page=$(printf %x $((BPF_ADDRESS & ~4095)))\n"
                        "mkdir -p fake/sys/module/$1/notes\n"
                        "printf '\\4\\0\\0\\0\\10\\0\\0\\0\\3\\0\\0\\0GNU\\0module-'$2 "
                        ">fake/sys/module/$1/notes/.note.gnu.build-id\n"
                        "printf \"$page t spin_$2\\t[$1]\\n\" | cat image - >fake/proc/kallsyms\n"
                        "echo \"$1 16384 0 - Live 0x$page (OE)\" >modules\n"
                        "mv modules fake/proc/modules\n"));
}

TEST(a_module_keeps_its_names_after_it_is_unloaded_or_replaced)
{
    prepare_modules();
    /* Each change waits until the recorder has caught up, and then until it has been noticed. */
    write_file("steps",
               bytes_of("await() { for _ in $(seq 400); do\n"
                        "    n=$(perf script --show-mmap-events -G 2>/dev/null | grep -c $1 || :)\n"
                        "    [ $n -ge $2 ] && return; sleep 0.05; done; false; }\n"
                        "change() { cp /bin/true mark_$2; ./mark_$2; await MMAP.*mark_$2 1\n"
                        "    bash insmod $1 $2; await MMAP.*fake_[ot] $3; }\n"
                        "./bpf_spin run; change fake_one b 2\n"
                        "./bpf_spin run; change fake_two c 3\n"
                        "./bpf_spin run\n"));
    sh("./bpf_spin load hidden bash -ec 'bash insmod fake_one a; " ON_FAKE_MACHINE
       "whet record -- bash -e steps'");
    assert_string_equal(found_by_whet(),
                        "spin_a [fake_one]\nspin_b [fake_one]\nspin_c [fake_two]\n");
    assert_string_equal(sh("perf script -G -F ip,dso | grep -oE 'fake_(one|two)' | uniq"),
                        "fake_one\nfake_two\n");
}

TEST(a_loaded_module_gives_names_by_its_build_id_wherever_it_is_now)
{
    prepare_modules();
    sh("./bpf_spin load hidden bash -ec 'bash insmod fake_one a; " ON_FAKE_MACHINE
       "whet record --no-cache -- ./bpf_spin run'");
    const char *report = ON_FAKE_MACHINE "whet report";
    CHECK_CONTAINS(sh("BPF_ADDRESS=0xffffffffc7000000 bash insmod fake_one a; %s", report),
                   "spin_a");
    CHECK_LACKS(sh("BPF_ADDRESS=0xffffffffc7000000 bash insmod fake_one b; %s", report), "spin_b");
}

/* The recorder's own programs are loaded while it runs, and have BTF. */
TEST(bpf_functions_are_listed_as_kallsyms_has_them)
{
    build();
    sh("./bpf_spin load spin_early whet record -- sh -c 'grep -F [bpf] /proc/kallsyms >symbols; "
       "echo $$ >pid; exec sleep 60' >/dev/null 2>&1 & %s",
       until("test -s pid"));
    whet_error err;
    CLEANUP(loaded_code_free) struct loaded_code listed = {0};
    bool ok = kernel_bpf_list(&listed, &err);
    char *symbols = sh("cat symbols; kill $(cat pid)");
    CHECK_OK(ok);
    size_t matches = 0;
    for (char *line; (line = next_line(&symbols));) {
        const struct stream_code *found = loaded_code_find(&listed, strtoull(line, NULL, 16));
        matches += found && strstr(line, text(" %.*s\t", BYTES(found->name)));
    }
    CHECK(matches >= 2);
}
