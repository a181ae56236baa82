/* SPDX-License-Identifier: MIT
 * Text in blocks of lines: from a mapped file, a small one and gzip, with lines of any length. */
#include "base/lines.h"
#include "support/support.h"

struct copy {
    byte_buffer text;
    uint64_t lines;
};

static bool keep_block(const void *context, whet_bytes block, void *scanned, whet_error *err)
{
    (void)context;
    (void)err;
    *(whet_bytes *)scanned = block;
    return true;
}

static bool copy_lines(void *context, void *scanned, whet_error *err)
{
    struct copy *copy = context;
    for (whet_bytes rest = *(whet_bytes *)scanned; rest.size; copy->lines++) {
        whet_bytes line = lines_next(&rest);
        if (!buffer_append(&copy->text, line.data, line.size, err) ||
            !vec_push(&copy->text, err, '\n'))
            return false;
    }
    return true;
}

static void free_nothing(void *scanned)
{
    (void)scanned;
}

static bool copy_file(const char *path, unsigned workers, struct copy *copy, whet_error *err)
{
    CLEANUP(input_close_scoped) struct input *in = input_open(path, err);
    whet_bytes start;
    struct line_reader reader = {.scan = keep_block,
                                 .take = copy_lines,
                                 .free_scanned = free_nothing,
                                 .scanned_size = sizeof(whet_bytes),
                                 .context = copy,
                                 .lines_taken = &copy->lines};
    return in && input_peek(in, 1000, &start, err) && lines_read(in, &reader, workers, err);
}

static void check_copy(const char *path, whet_bytes want)
{
    for (unsigned workers = 1; workers <= 3; workers += 2) {
        whet_error err;
        struct copy copy = {0};
        CHECK_OK(copy_file(path, workers, &copy, &err));
        CHECK(bytes_equal((whet_bytes){copy.text.data, copy.text.count}, want));
        vec_free(&copy.text);
    }
}

/* Some lines are longer than a piece, and some end at or next to a multiple of 512 KiB. */
static whet_bytes random_text(uint64_t *seed, size_t size)
{
    const size_t piece = 1 << 18;
    uint8_t *bytes = lasting(size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)('a' + i % 23);
    for (size_t at = 0; at < size;
         at += random_below(seed, random_below(seed, 500) ? 200 : 3 * piece))
        bytes[at] = '\n';
    for (size_t at = piece; at + 1 < size; at += 3 * piece)
        bytes[at - 2 + random_below(seed, 3)] = '\n';
    bytes[size - 2] = 'z';
    bytes[size - 1] = '\n';
    return (whet_bytes){bytes, size};
}

TEST(every_line_comes_once_and_in_order)
{
    uint64_t seed = 1;
    static const size_t sizes[] = {2, 1 << 18, 3000000, 9 << 20};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        whet_bytes want = random_text(&seed, sizes[i]);
        write_file("plain", want);
        sh("gzip -1 <plain >packed; head -c -1 plain >unended; "
           "{ printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' plain; } >windows");
        check_copy("plain", want);
        check_copy("packed", want);
        check_copy("unended", want);
        check_copy("windows", want);
    }
}

TEST(a_line_past_the_limit_is_named)
{
    whet_error err;
    struct copy copy = {0};
    sh("seq 300000 >long; truncate -s +%d long", INPUT_MAX_LINE + 1);
    CHECK(!copy_file("long", 2, &copy, &err));
    assert_string_equal(err.message, "long: line 300001: longer than 64 MiB");
    vec_free(&copy.text);
}

TEST(inflating_at_once_gives_what_streaming_gives)
{
    sh("seq 50000 | gzip >one; cat one one >two; head -c -9 one >cut; { cat one; echo x; } >tail");
    static const char *const paths[] = {"one", "two", "cut", "tail"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        whet_error err;
        CLEANUP(input_close_scoped) struct input *in = input_open(paths[i], &err);
        AUTO_FREE byte_buffer all = {0};
        CHECK_OK(in && input_read_all(in, 1 << 20, &all, &err));
        CHECK(bytes_is((whet_bytes){all.data, all.count}, attempt("gzip -dc <%s", paths[i]).out));
        assert_int_equal(input_was_cut(in), strcmp(paths[i], "cut") == 0);
    }
}

TEST(a_large_file_on_standard_input_is_consumed)
{
    assert_string_equal(sh("seq 1000000 | sed 's/.*/main;work 1/' >large; "
                           "{ whet convert --to folded -; wc -c; } <large"),
                        "main;work 1000000\n0\n");
}
