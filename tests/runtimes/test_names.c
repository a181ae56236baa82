/* SPDX-License-Identifier: MIT
 * Which name generated code has when, and how V8's names come apart. */
#include <fcntl.h>

#include "runtimes/generated/process.h"
#include "support/support.h"

enum {
    ADDRESSES = 16,
    TIMES = 40,
};

static struct jit_process *open_process(uint32_t pid, uint64_t start, struct jit_process *parent)
{
    whet_error err;
    struct jit_process *process = jit_process_open(pid, start, parent, &err);
    CHECK_OK(process);
    process->map.fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return process;
}

/* Byte by byte, as a file that is read while it is written. */
static void append(struct jit_process *process, const char *lines, uint64_t earliest,
                   uint64_t latest)
{
    whet_error err;
    for (; *lines; lines++)
        CHECK_OK(jit_file_take(&process->map, (whet_bytes){(const uint8_t *)lines, 1}, earliest,
                               latest, &err));
}

static const char *name_at(const struct code_names *names, uint32_t pid, uint64_t address,
                           uint64_t time)
{
    const struct code_name *name =
        code_names_find(code_names_of_process(names, pid), address, time);
    return name && name->function
               ? (const char *)names->functions.list.data[name->function - 1].name.data
               : "";
}

static void name_all(struct jit_process *process, struct code_names *names)
{
    whet_error err;
    for (uint64_t i = 0; i < (uint64_t)ADDRESSES * TIMES; i++)
        CHECK_OK(jit_process_note_sample(process, i / TIMES, MAX(i % TIMES, process->start), &err));
    CHECK_OK(jit_process_name_samples(process, NULL, names, &err));
    code_names_sort(names);
}

/* The file is read every fourth tick. A name may be missing only between the reads around a change.
 */
TEST(a_sample_gets_the_name_of_its_time_or_none)
{
    for (uint64_t seed = 1; seed < 200; seed++) {
        struct jit_process *process = open_process(7, 0, NULL);
        const char *truth[TIMES][ADDRESSES] = {0};
        uint64_t state = seed;
        for (uint64_t time = 0; time < TIMES; time++) {
            uint64_t start = random_below(&state, ADDRESSES),
                     size = random_below(&state, 3) ? 0 : 3;
            const char *name = text("f%" PRIu64, time);
            append(process, text("%" PRIx64 " %" PRIx64 " %s\r\n", start, size, name), time / 4 * 4,
                   time / 4 * 4 + 4);
            for (uint64_t at = 0; at < ADDRESSES; at++)
                truth[time][at] = at - start < size ? name : time ? truth[time - 1][at] : NULL;
        }
        CLEANUP(code_names_free) struct code_names names = {0};
        name_all(process, &names);
        for (uint64_t i = 0; i < (uint64_t)ADDRESSES * TIMES; i++) {
            uint64_t at = i / TIMES, time = i % TIMES, first = time / 4 * 4;
            const char *wanted = truth[time][at], *found = name_at(&names, 7, at, time);
            bool is_steady = first && truth[first - 1][at] == truth[first + 3][at];
            if (wanted && (*found || is_steady))
                assert_string_equal(found, wanted);
        }
        jit_process_close(process);
    }
}

TEST(a_child_has_the_names_from_before_its_fork)
{
    struct jit_process *parent = open_process(1, 0, NULL), *child = open_process(2, 20, parent);
    append(parent,
           "\xef\xbb\xbf"
           "1 4 inherited\n\nno entry\n",
           0, 10);
    append(parent, "2 1 doubtful\n", 15, 25);
    append(parent, "1 1 parent's\n8 1 parent's\n", 25, 30);
    append(child, "3 1 own\n", 28, 30);
    assert_int_equal(parent->map.fault_offset, 18);
    jit_process_close(parent);
    CLEANUP(code_names_free) struct code_names names = {0};
    name_all(child, &names);
    assert_string_equal(text("%s|%s|%s|%s|%s", name_at(&names, 2, 1, 35), name_at(&names, 2, 2, 35),
                             name_at(&names, 2, 3, 22), name_at(&names, 2, 3, 35),
                             name_at(&names, 2, 8, 35)),
                        "inherited||inherited|own|");
    assert_string_equal(name_at(&names, 1, 1, 35), "");
    jit_process_close(child);
}

TEST(a_name_of_v8_has_its_script_line_and_tier)
{
    static const char *const cases[][2] = {
        {"JS:*hash /srv/my app/a.js:12:3", "hash|/srv/my app/a.js|12|1"},
        {"JS:~get size file:///a.mjs:1:80", "get size|/a.mjs|1|0"},
        {"JS:^ node:internal/timers:5:6", "(anonymous)|node:internal/timers|5|1"},
        {"JS:*'f [eval]:1:1", "f|[eval]|1|1"},
        {"JS:wasm-function[3]-3-turbofan", "wasm-function[3]-3-turbofan||0|1"},
        {"RegExp:a+ b:1:2", "RegExp:a+ b:1:2||0|1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stream_function f = {.name = bytes_of(cases[i][0]), .is_compiled = true};
        v8_runtime.read_name(&f, &(uint64_t){0});
        assert_string_equal(
            text("%.*s|%.*s|%u|%d", BYTES(f.name), BYTES(f.file), f.start_line, f.is_compiled),
            cases[i][1]);
    }
}
