/* SPDX-License-Identifier: MIT
 * Any fields that perf script prints beside the stacks leave the profile that of the recording.
 * WHET_ROUNDS sets how many random choices of fields each recording gets. */
#include <stdlib.h>

#include "support/support.h"

#define CONVERT "whet convert --to folded --no-inline "
#define NAMES "'pool 3' dd cc1 'tmux: server' '#1' '|x' kworker/0:1 'C2 CompilerThre' 'a.out (x)'"
#define EVERYTHING                                                                                 \
    "-k mono -d -W --phys-data --data-page-size --code-page-size --sample-cpu -P "                 \
    "--intr-regs=ax,ip --user-regs=bp,sp,ip "
#define USUAL "comm pid tid time period event dso symoff misc flags ipc insn insnlen "
#define ALL                                                                                        \
    USUAL "cpu tod addr data_src weight ins_lat phys_addr data_page_size code_page_size iregs "    \
          "uregs "

/* perf and whet choose differently among the aliases of libc and the kernel, so this leaves of each
 * stack the program's own functions, and whether it ends in another. */
#define OWN_FRAMES(first)                                                                          \
    "awk '{ weight = $NF; sub(/ [0-9]+$/, \"\"); n = split($0, f, \";\"); s = " first ";"          \
    " for (i = 1; i <= n; i++) if (f[i] ~ /^(main|work|add|touch)$/) s = s \";\" f[i];"            \
    " else if (i == n) s = s \";other\"; sum[s] += weight }"                                       \
    " END { for (s in sum) printf \"%s %.0f\\n\", s, sum[s] }' | sort"

struct recording {
    const char *name, *command, *fields;
};

static bool has(const char *fields, const char *name)
{
    return strstr(text(",%s,", fields), text(",%s,", name)) != NULL;
}

static char *choose(uint64_t *seed, const char *words, const char *between, uint64_t percent)
{
    char *chosen = "", *rest = text("%s", words);
    for (char *word; (word = strsep(&rest, " "));)
        if (*word && random_below(seed, 100) < percent)
            chosen = text("%s%s%s", chosen, between, word);
    return chosen;
}

static void check_fields(const struct recording *r, const char *fields, const char *flags)
{
    sh("DEBUGINFOD_URLS= perf script --no-inline -i %s.data -F %s %s >script.txt 2>said", r->name,
       fields, flags);
    const char *view = text("%s %s", has(fields, "comm") ? "--root thread" : "",
                            has(fields, "period") ? "" : "--samples");
    const char *own = has(fields, "comm") ? OWN_FRAMES("f[1]") : OWN_FRAMES("\"\"");
    char *want = sh("kept='%s %s'; test -e \"$kept\" || " CONVERT "%s %s.data | %s >\"$kept\"; "
                    "cat \"$kept\"",
                    r->name, view, view, r->name, own);
    CHECK(strstr(want, ";add ") || strstr(want, ";touch") || strstr(want, ";other "));
    struct outcome got = attempt(CONVERT "%s script.txt | %s", view, own);
    if (strcmp(got.out, want) != 0 || strstr(got.err, "dropped"))
        FAIL("%s with -F %s %s:\n%s%s\nand not\n%s\nfrom\n%s", r->name, fields, flags, got.err,
             got.out, want, sh("grep -v '^# ' script.txt | sed -n 1,12p"));
    if (has(fields, "event")) {
        const char *event = "jq -j '.events | map(select(.samples > 0).name) | join(\",\")'";
        assert_string_equal(sh("whet report --json script.txt | %s", event),
                            sh("whet report --json %s.data | %s", r->name, event));
    }
}

static void check_recording(struct recording r)
{
    sh("test -e program || gcc -O0 -g -pthread $FIXTURES/oddly_named_threads.c -o program");
    sh("%s -o %s.data -- ./program " NAMES, r.command, r.name);
    const char *asked = getenv("WHET_ROUNDS");
    uint64_t seed = strlen(r.command), rounds = asked ? strtoull(asked, NULL, 10) : 8;
    for (uint64_t round = 0; round < rounds; round++) {
        uint64_t percent = round ? 10 + random_below(&seed, 60) : 100;
        char *fields = text("ip,sym%s", choose(&seed, r.fields, ",", percent));
        /* perf prints nothing between a symbol and named branches, so only a module parts them. */
        if (has(fields, "brstacksym") && !has(fields, "dso"))
            fields = text("%s,dso", fields);
        check_fields(&r, fields,
                     choose(&seed,
                            "--ns --reltime --header --show-task-events --show-mmap-events "
                            "--full-source-path",
                            " ", 20));
    }
}

#define RECORD "perf record -q -N --no-bpf-event "

TEST(a_clock_with_call_chains)
{
    check_recording((struct recording){
        .name = "clock", .command = RECORD EVERYTHING "-g -e cpu-clock -F 997", .fields = ALL});
}

TEST(a_clock_without_call_chains)
{
    check_recording((struct recording){.name = "flat",
                                       .command = RECORD EVERYTHING "-e cpu-clock:u -F 997",
                                       .fields = ALL "srcline srccode"});
}

TEST(page_faults_with_call_chains)
{
    check_recording((struct recording){.name = "faults",
                                       .command = RECORD EVERYTHING "-g -e page-faults:u -c 2",
                                       .fields = ALL "srcline srccode"});
}

TEST(page_faults_without_call_chains)
{
    check_recording((struct recording){
        .name = "flat_faults", .command = RECORD EVERYTHING "-e page-faults -c 1", .fields = ALL});
}

TEST(branches_with_call_chains)
{
    check_recording(
        (struct recording){.name = "branches",
                           .command = "whet record -q --branches -e cpu-clock:u -F 997",
                           .fields = USUAL "brstack brstacksym brstackoff brstackinsn"});
}

/* A tracepoint's text stands where the event would, if that is left out. */
TEST(tracepoints)
{
    const char *record =
        "unshare -m sh -c 'mountpoint -q /sys/kernel/tracing || "
        "mount -t tracefs none /sys/kernel/tracing; exec \"$@\"' - " RECORD "-k mono -d -e";
    const char *fields = USUAL "cpu tod addr trace";
    check_recording((struct recording){.name = "calls",
                                       .command = text("%s syscalls:sys_enter_getpgid -g", record),
                                       .fields = fields});
    check_recording((struct recording){.name = "flat_calls",
                                       .command = text("%s raw_syscalls:sys_enter", record),
                                       .fields = fields});
}

/* Forms that only newer versions of perf print, or only on other hardware. */
TEST(newer_fields_leave_the_stack_alone)
{
    static const char *const samples[] = {
        "app   42 5.000001: 3 cycles:  /user.slice\n\t10 f+0x1 (/m+0x1010)\n\t20 main "
        "(/m+0x20)\n\n",
        "app      42          3  /user.slice\n\t10 f (/m)\n\t20 main (/m)\n\t\tadd %rax, (%rbx)\n",
        "app      42          3 \n\t              10 f (/m)\n\t              20 main (/m)\n 4K "
        "/a.slice\n",
        "app      42          3 \n\t              10 f (/m)\n\t              20 main (/m)\n        "
        "       0\n",
        "VM: 1234 VCPU:001 app   42 5.000001: 3 cycles: \n\t10 f (/m)\n\t20 main (/m)\n\n",
        "     app    42   1     5.000001: 3 cycles: \n\t10 f (/m)\n\t20 main (/m)\n\n",
        "app   42 5.000001: 3 cycles: \n\t10 f (/m)\n\t20 main (/m)\n \t IPC: 1.50 (3/2) \n"
        "app   42 5.000001: \tmetric:    1.50  insn per cycle\n",
        "app   42 5.000001: 3 cycles: \n\t10 f (/m)\n\t20 main (/m)\n"
        " 0x20 (/m+0x20)/0x10 (/m+0x10)/P/-/-/0/CALL/- \n",
        "app   42 5.000001: 3 bpf-output: \n\t10 f (/m)\n\t20 main (/m)\n\n"
        "      BPF output: 0000: 61 62 63 64 65 66 67 68  abcdefgh\n"
        "                  0008: 00                       .\n      BPF string: \"abcdefgh\"\n\n",
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        write_file("in", bytes_of(text("%s%s", samples[i], samples[i])));
        assert_string_equal(sh(CONVERT "--root thread --tid 42 in 2>&1"), "app;main;f 6\n");
        assert_string_equal(sh("whet report --json in | jq -c '[.rows[].module] | unique'"),
                            "[\"/m\"]\n");
    }
    static const char *const later[] = {" N/A 4K /a.slice", "\t\tmovq (%rax), %rbx",
                                        " \t IPC: 1.50 (3/2) ",
                                        "g+0x1 (/m)/f+0x0 (/m)/P/-/-/0/CALL/- "};
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        write_file("in", bytes_of(text("%16s %7d %10d cycles:  /a.slice %16x f (/m+0x10)%s\n",
                                       "app", 42, 3, 16, later[i])));
        assert_string_equal(sh(CONVERT "--root thread --tid 42 in 2>&1"), "app;f 3\n");
    }
}

TEST(a_tracepoints_text_names_no_event)
{
    write_file("in", bytes_of("#1 [001] comm=tmux: server pid=7\n\t10 f (/m)\n\n"
                              "#1 [001] comm=sh pid=8\n\t10 f (/m)\n\n"));
    assert_string_equal(sh(CONVERT "--root thread in 2>&1"), "#1;f 2\n");
}

TEST(events_with_the_same_settings_stay_apart)
{
    write_file("in", bytes_of("app 7 1.000000: 5 cycles/period=5/: \n\t10 f (/m)\n\n"
                              "app 7 2.000000: 5 instructions/period=5/: \n\t10 g (/m)\n\n"));
    assert_string_equal(sh(CONVERT "in"), "f 5\n");
}
