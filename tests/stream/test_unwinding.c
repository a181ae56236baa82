/* SPDX-License-Identifier: MIT
 * The unwinding filter on made-up samples of a crafted program.
 *
 * A stack is spelled outermost first, with a letter for each frame. Every such frame has 32 bytes,
 * and the first is called from `root`. */
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "stream/unwinding.h"
#include "support/streams.h"

#define SECOND UINT64_C(1000000000)
#define KERNEL_IP UINT64_C(0xffffffff81000000)

enum {
    BASE = 0x400000,
    ROOT = 0x401008,
    LETTERS = 0x401100,
    STACK_TOP = 0x7000000,
    FRAME_WORDS = 4,
    MOST_FRAMES = 1000,
    WHOLE = MOST_FRAMES,
};

struct rig {
    struct stream_header header;
    struct stream_tasks tasks;
    struct elf_search search;
    struct unwinding *filter;
    uint64_t time;
    size_t passed;           /* Records that have left the filter. */
    bool is_quiet;           /* Only count them. */
    const char *lines;       /* A line for each. */
    VEC(const char *) texts; /* With `wants_texts`, the record_text() of each. */
    bool wants_texts;
    bool wants_only_deep;
};

static const char *stack_text(const struct stream_sample *sample)
{
    char *letters = lasting(sample->depth + 2, 1), *next = letters;
    if (sample->is_truncated)
        *next++ = '?';
    for (size_t i = sample->depth; i-- > 0;) {
        struct stream_frame frame = sample->frames[i];
        if (frame.kind != STREAM_FRAME_NATIVE)
            *next++ = frame.kind == STREAM_FRAME_KERNEL ? 'K' : 'G';
        else
            *next++ = (char)(frame.address == ROOT ? 'R' : 'a' + (frame.address - LETTERS) / 8);
    }
    return letters;
}

static bool take(void *context, struct stream_record *record, whet_error *err)
{
    static const char *const kinds[] = {"",       "map",    "name", "fork",     "exit",    "load",
                                        "unload", "switch", "lost", "throttle", "function"};
    struct rig *rig = context;
    rig->passed++;
    if (rig->is_quiet)
        return true;
    const char *line = kinds[record->kind];
    if (record->kind == STREAM_SAMPLE) {
        const struct stream_map *map = stream_space_find(record->scene.process, LETTERS);
        line = text("%s(%.*s%s)", stack_text(&record->sample), BYTES(record->scene.thread_name),
                    !map                                   ? " unmapped"
                    : strcmp(map->binary->path, "program") ? " replaced"
                                                           : "");
    }
    rig->lines = text("%s%s%s", rig->lines, *rig->lines ? " " : "", line);
    return !rig->wants_texts || vec_push(&rig->texts, err, record_text(record));
}

static bool wants_sample(void *context, size_t depth)
{
    return !((struct rig *)context)->wants_only_deep || depth > (size_t)3 * FRAME_WORDS * 8;
}

static void send(struct rig *rig, struct stream_record record)
{
    whet_error err;
    record.time = ++rig->time;
    CHECK_OK(unwinding_take(rig->filter, &record, &err));
}

/* What has left the filter since the last call. */
static const char *output(struct rig *rig)
{
    const char *lines = rig->lines;
    rig->lines = "";
    rig->passed = 0;
    return lines;
}

static const char *output_at(struct rig *rig, uint64_t time)
{
    whet_error err;
    CHECK_OK(unwinding_advance(rig->filter, time, &err));
    return output(rig);
}

/* Process 1 is called "one", and has the program mapped. */
static struct rig *open_rig(bool stitch)
{
    if (access("program", F_OK) != 0) {
        write_file("program.s", bytes_of(".globl _start\n_start: .cfi_startproc\n"
                                         ".cfi_undefined rip\n.skip 0x80, 0x90\n.cfi_endproc\n"
                                         ".cfi_startproc\n.cfi_def_cfa_offset 32\n"
                                         ".skip 0x200, 0x90\n.cfi_endproc\n"));
        sh("gcc -nostdlib -static -Wl,-Ttext=0x401000,--build-id=none program.s -o program");
    }
    whet_error err;
    struct rig *rig = lasting(1, sizeof *rig);
    *rig = (struct rig){.header.arch = &arch_x86_64, .lines = ""};
    CHECK_OK(vec_push(&rig->header.events, &err, (struct stream_event){.copies_stacks = true}));
    CHECK_OK(vec_push(&rig->header.events, &err, (struct stream_event){0}));
    const struct unwinding_options options = {.header = &rig->header,
                                              .tasks = &rig->tasks,
                                              .search = &rig->search,
                                              .stitch = stitch,
                                              .sink = {.take = take, .context = rig},
                                              .wants_sample = wants_sample,
                                              .context = rig};
    CHECK_OK(rig->filter = unwinding_open(&options, &err));
    send(rig, name_record(1, 1, "one", true));
    send(rig, mapping_record(1, BASE, 0x2000, "program"));
    assert_string_equal(output(rig), "name map");
    return rig;
}

static void close_rig(struct rig *rig)
{
    unwinding_close(rig->filter);
    stream_tasks_free(&rig->tasks);
    CHECK(LIST_EMPTY(&rig->tasks.spaces.all));
    vec_free(&rig->header.events);
    vec_free(&rig->texts);
}

static uint64_t address_of(char letter)
{
    return LETTERS + 8 * (uint64_t)(letter - 'a');
}

/* A sample whose copy reaches `callers` return addresses. It lasts until the next one is made. */
static struct stream_record sample_of(uint32_t pid, uint32_t tid, const char *stack, size_t callers)
{
    static uint64_t memory[MOST_FRAMES * FRAME_WORDS], registers[3];
    size_t depth = strlen(stack);
    for (size_t i = 0; i < depth; i++)
        memory[i * FRAME_WORDS + 3] = i + 1 < depth ? address_of(stack[depth - 2 - i]) : ROOT;
    registers[1] = STACK_TOP - depth * FRAME_WORDS * 8;
    registers[2] = address_of(stack[depth - 1]);
    const uint64_t bp_sp_ip = 0x1c0;
    return (struct stream_record){
        .kind = STREAM_SAMPLE,
        .mode = STREAM_MODE_USER,
        .pid = pid,
        .tid = tid,
        .sample = {.ip = registers[2],
                   .registers = {8, bp_sp_ip, {(uint8_t *)registers, sizeof registers}},
                   .stack_copy = {(uint8_t *)memory, MIN(depth, callers) * FRAME_WORDS * 8}}};
}

static void sample(struct rig *rig, const char *stack, size_t callers)
{
    send(rig, sample_of(1, 1, stack, callers));
}

static struct stream_record in_kernel(struct stream_record record)
{
    static struct stream_frame chain[3];
    chain[0] = (struct stream_frame){KERNEL_IP, STREAM_FRAME_KERNEL, true};
    chain[1] = (struct stream_frame){KERNEL_IP + 8, STREAM_FRAME_KERNEL, false};
    chain[2] = (struct stream_frame){record.sample.ip, STREAM_FRAME_NATIVE, true};
    record.mode = STREAM_MODE_KERNEL;
    record.sample.ip = KERNEL_IP;
    record.sample.frames = chain;
    record.sample.depth = COUNT_OF(chain);
    return record;
}

TEST(a_stack_is_whole_only_if_its_copy_reaches_the_root)
{
    struct rig *rig = open_rig(false);
    sample(rig, "abcd", WHOLE);
    sample(rig, "abcd", 2);
    sample(rig, "abcd", 0);
    send(rig, in_kernel(sample_of(1, 1, "ab", WHOLE)));
    assert_string_equal(output(rig), "Rabcd(one) ?bcd(one) ?d(one) RabKK(one)");
    assert_int_equal(unwinding_stitched(rig->filter), 0);
    close_rig(rig);
}

TEST(a_cut_stack_is_finished_from_an_earlier_one_of_its_thread)
{
    struct rig *rig = open_rig(true);
    send(rig, task_record(STREAM_FORK, 1, 2));
    sample(rig, "abcd", WHOLE);
    sample(rig, "abcef", 2);
    assert_string_equal(output_at(rig, UINT64_MAX), "fork Rabcd(one) Rabcef(one)");
    send(rig, sample_of(1, 2, "abcef", 2));
    assert_string_equal(output_at(rig, UINT64_MAX), "?cef(one)");
    assert_int_equal(unwinding_stitched(rig->filter), 1);
    close_rig(rig);
}

TEST(a_later_stack_finishes_earlier_ones_and_all_keep_their_order)
{
    struct rig *rig = open_rig(true);
    sample(rig, "abcdefg", 2);
    send(rig, task_record(STREAM_FORK, 2, 2));
    send(rig, sample_of(2, 2, "xy", WHOLE));
    sample(rig, "abcdeh", 3);
    send(rig, (struct stream_record){.kind = STREAM_SWITCH, .pid = 1, .tid = 1});
    sample(rig, "abci", WHOLE);
    assert_string_equal(output(rig), "");
    assert_string_equal(output_at(rig, UINT64_MAX),
                        "Rabcdefg(one) fork Rxy(one) Rabcdeh(one) switch Rabci(one)");
    assert_int_equal(unwinding_stitched(rig->filter), 2);
    close_rig(rig);
}

TEST(a_second_caller_puts_earlier_samples_in_doubt_too)
{
    struct rig *rig = open_rig(true);
    sample(rig, "abcde", WHOLE);
    sample(rig, "abcde", 1);
    sample(rig, "axcde", WHOLE);
    assert_string_equal(output_at(rig, UINT64_MAX), "Rabcde(one) ?cde(one) Raxcde(one)");
    close_rig(rig);
}

TEST(a_held_sample_keeps_the_name_and_the_mappings_of_its_time)
{
    struct rig *rig = open_rig(true);
    sample(rig, "abc", 1);
    send(rig, name_record(1, 1, "two", false));
    send(rig, mapping_record(1, BASE, 0x2000, "other"));
    sample(rig, "abc", 1);
    send(rig, name_record(1, 1, "three", true));
    sample(rig, "abc", 1);
    assert_string_equal(output_at(rig, UINT64_MAX),
                        "?bc(one) name map ?c(two replaced) name ?c(three unmapped)");
    close_rig(rig);
}

TEST(every_kind_of_record_passes_the_filter_as_it_was)
{
    for (int is_held = 0; is_held < 2; is_held++) {
        whet_error err;
        struct rig *rig = open_rig(true);
        struct assortment source;
        const char *wanted[COUNT_OF(source.records)] = {0};
        assortment_fill(&source);
        size_t count = source.count;
        rig->wants_texts = true;
        sample(rig, "abc", is_held ? 1 : WHOLE);
        for (size_t i = 0; i < count; i++) {
            CHECK_OK(unwinding_take(rig->filter, &source.records[i], &err));
            assortment_fill(&source);
            wanted[i] = strchr(record_text(&source.records[i]), ':');
        }
        assert_int_equal(rig->passed, is_held ? 0 : 1 + count);
        memset(&source, 0xee, sizeof source);
        output_at(rig, UINT64_MAX);
        assert_int_equal(rig->texts.count, 1 + count);
        for (size_t i = 0; i < count; i++)
            assert_string_equal(strchr(rig->texts.data[1 + i], ':'), wanted[i]);
        close_rig(rig);
    }
}

TEST(an_unwound_sample_loses_only_its_registers_and_its_copy)
{
    struct rig *rig = open_rig(true);
    struct stream_record record = sample_of(1, 1, "abc", 1);
    uint8_t raw[] = {1, 2, 3};
    record.sample.data_address = 11;
    record.sample.weight = 12;
    record.sample.raw = (whet_bytes){raw, sizeof raw};
    rig->wants_texts = true;
    send(rig, record);
    memset(raw, 0, sizeof raw);
    output_at(rig, UINT64_MAX);
    CHECK_CONTAINS(rig->texts.data[0], "data 11 weight 12 raw [010203] registers 8 0 [] copy []");
    close_rig(rig);
}

TEST(a_cut_stack_waits_for_one_second)
{
    struct rig *rig = open_rig(true);
    sample(rig, "abc", 1);
    assert_string_equal(output_at(rig, rig->time + SECOND - 1), "");
    assert_string_equal(output_at(rig, rig->time + SECOND), "?bc(one)");
    sample(rig, "abc", 1);
    rig->time += SECOND;
    send(rig, task_record(STREAM_FORK, 2, 2));
    assert_string_equal(output(rig), "?bc(one) fork");
    close_rig(rig);
}

TEST(a_cut_stack_does_not_wait_for_a_thread_that_has_ended)
{
    struct rig *rig = open_rig(true);
    sample(rig, "abc", 1);
    send(rig, task_record(STREAM_EXIT, 1, 1));
    sample(rig, "abc", 1);
    assert_string_equal(output(rig), "?bc(one) exit ?bc(one)");
    close_rig(rig);
}

TEST(a_cut_stack_waits_only_while_the_backlog_is_small)
{
    struct rig *rig = open_rig(true);
    rig->is_quiet = true;
    size_t sent = 0;
    for (sample(rig, "abc", 1); rig->passed == 0 && sent < 100000; sent++)
        send(rig, (struct stream_record){.kind = STREAM_LOST});
    CHECK(sent == 8192 && rig->passed == 1 + sent);

    /* Switches have a limit of their own, and do not end the wait by their time. */
    output(rig);
    sample(rig, "abc", 1);
    rig->time += 2 * SECOND;
    for (sent = 0; rig->passed == 0 && sent < 100000; sent++)
        send(rig, (struct stream_record){.kind = STREAM_SWITCH});
    assert_int_equal(sent, (1 << 16) + 1);

    char deep[MOST_FRAMES] = {0};
    memset(deep, 'd', sizeof deep - 1);
    output(rig);
    for (sample(rig, "abc", 1), sent = 0; rig->passed == 0 && sent < 100000; sent++)
        send(rig, sample_of(1, 2, deep, WHOLE));
    assert_int_equal(sent, (1 << 18) / MOST_FRAMES + 1);

    /* Each mapping that follows a held sample costs a copy of the address space. */
    for (uint64_t i = 0; i < 1022; i++)
        send(rig, mapping_record(1, (1 + i) << 32, 0x1000, "library"));
    output(rig);
    for (sample(rig, "abc", 1), sent = 0; rig->passed == 0 && sent < 100000; sent++) {
        send(rig, mapping_record(1, 0x1000, 0x1000, "library"));
        send(rig, sample_of(1, 2, "a", WHOLE));
    }
    assert_int_equal(sent, (1 << 19) / 1024 + 1);
    close_rig(rig);
}

TEST(nothing_is_stitched_across_an_exec_or_an_exit)
{
    struct rig *rig = open_rig(true);
    send(rig, task_record(STREAM_FORK, 2, 2));
    send(rig, sample_of(2, 2, "abcd", WHOLE));
    send(rig, name_record(2, 2, "two", true));
    send(rig, mapping_record(2, BASE, 0x2000, "program"));
    send(rig, sample_of(2, 2, "abcd", 2));
    send(rig, task_record(STREAM_EXIT, 2, 2));
    send(rig, task_record(STREAM_FORK, 2, 2));
    send(rig, sample_of(2, 2, "abcd", WHOLE));
    assert_string_equal(output_at(rig, UINT64_MAX),
                        "fork Rabcd(one) name map ?bcd(two) exit fork Rabcd(one)");
    close_rig(rig);
}

TEST(during_an_exec_the_old_programs_registers_give_no_frames)
{
    struct rig *rig = open_rig(true);
    send(rig, name_record(1, 1, "two", true));
    send(rig, in_kernel(sample_of(1, 1, "ab", WHOLE)));
    send(rig, mapping_record(1, BASE, 0x2000, "program"));
    send(rig, in_kernel(sample_of(1, 1, "ab", WHOLE)));
    assert_string_equal(output(rig), "name KK(two unmapped) map RabKK(two)");
    close_rig(rig);
}

TEST(a_sample_during_an_exec_is_offered_as_a_shallow_one)
{
    struct rig *rig = open_rig(true);
    rig->wants_only_deep = true;
    sample(rig, "ab", WHOLE);
    sample(rig, "abcd", WHOLE);
    send(rig, name_record(1, 1, "two", true));
    send(rig, in_kernel(sample_of(1, 1, "abcd", WHOLE)));
    assert_string_equal(output(rig), "Rabcd(one) name");
    close_rig(rig);
}

static void come_and_go(struct rig *rig, uint32_t pid)
{
    char name[32];
    snprintf(name, sizeof name, "/bin/%u", pid);
    send(rig, task_record(STREAM_FORK, pid, pid));
    send(rig, task_record(STREAM_FORK, pid, pid + 1));
    send(rig, sample_of(pid, pid + 1, "ab", WHOLE));
    send(rig, name_record(pid, pid, name, true)); /* The second thread has called exec. */
    send(rig, mapping_record(pid, BASE, 0x2000, "program"));
    send(rig, mapping_record(pid, 0x1000, 0x1000, name));
    send(rig, sample_of(pid, pid, "abc", pid % 16 ? WHOLE : 1));
    send(rig, task_record(STREAM_EXIT, pid, pid));
    send(rig, name_record(pid, pid, name, false)); /* As /proc names a zombie. */
    send(rig, sample_of(pid, pid, "ab", WHOLE));
    send(rig, sample_of(pid, STREAM_NOBODY, "ab", WHOLE));
}

static size_t memory_in_use(struct rig *rig)
{
    output_at(rig, UINT64_MAX);
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(memory_stays_flat_while_100000_processes_come_and_go)
{
    struct rig *rig = open_rig(true);
    rig->tasks.memory = STREAM_FORGETS_TASKS_AND_BINARIES;
    rig->is_quiet = true;
    size_t early = 0;
    for (uint32_t i = 1; i <= 100000; i++) {
        come_and_go(rig, 2 * i);
        CHECK(rig->tasks.list.count < 2000 && rig->tasks.binaries.list.count < 2000);
        if (i == 25000)
            early = memory_in_use(rig);
    }
    CHECK(memory_in_use(rig) <= early + (512 << 10)); /* That is 7 bytes for each process. */
    rig->is_quiet = false;
    send(rig, sample_of(199900, 199900, "ab", WHOLE));
    send(rig, sample_of(2, 2, "ab", WHOLE));
    sample(rig, "ab", WHOLE);
    assert_string_equal(output(rig), "Rab(/bin/199900) ?b( unmapped) Rab(one)");
    close_rig(rig);
}
