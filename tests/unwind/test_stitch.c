/* SPDX-License-Identifier: MIT
 * Stitching of stacks that are made up, so that each one's callers are known. */
#include "support/support.h"
#include "unwind/stitch.h"

enum {
    CAPACITY = 512,
};

struct stack {
    struct unwind_frame frames[CAPACITY];
    size_t count;
};

/* A frame of 64 bytes for each letter, outermost first. All have the same mark. */
static struct stack *stack_of(const char *letters, uint32_t mark)
{
    struct stack *stack = lasting(1, sizeof *stack);
    stack->count = strlen(letters);
    for (size_t i = 0; i < stack->count; i++)
        stack->frames[stack->count - 1 - i] =
            (struct unwind_frame){(uint8_t)letters[i], 0x100000 - 64 * i, mark, false};
    return stack;
}

static void learn(struct stitcher *stitcher, uint32_t thread, const struct stack *stack)
{
    whet_error err;
    CHECK_OK(stitch_learn(stitcher, thread, stack->frames, stack->count, &err));
}

/* Cuts the stack to its innermost frames, and gives the letters of the result. */
static const char *finish(const struct stitcher *stitcher, uint32_t thread, enum stitch_proof proof,
                          struct stack *stack, size_t kept)
{
    if (!stitch_finish(stitcher, thread, proof, stack->frames, &kept, CAPACITY))
        return "truncated";
    char *letters = lasting(kept + 1, 1);
    for (size_t i = 0; i < kept; i++)
        letters[i] = (char)stack->frames[kept - 1 - i].pc;
    return letters;
}

static uint32_t add_thread(struct stitcher *stitcher)
{
    whet_error err;
    uint32_t thread;
    CHECK_OK(stitch_add_thread(stitcher, &thread, &err));
    return thread;
}

TEST(only_an_overlap_that_agrees_on_the_same_thread_is_joined)
{
    CLEANUP(stitch_free) struct stitcher s = {0};
    uint32_t one = add_thread(&s), two = add_thread(&s);
    learn(&s, one, stack_of("abcde", 1));
    assert_string_equal(finish(&s, one, STITCH_SAME_CALLS, stack_of("??cdxy", 1), 4), "abcdxy");
    assert_string_equal(finish(&s, one, STITCH_SAME_CALLS, stack_of("??cxy", 1), 3), "abcxy");
    assert_string_equal(finish(&s, two, STITCH_SAME_CALLS, stack_of("??cdxy", 1), 4), "truncated");
    /* Other saved registers; other slots; a last frame that differs. */
    assert_string_equal(finish(&s, one, STITCH_SAME_CALLS, stack_of("??cdxy", 2), 4), "truncated");
    assert_string_equal(finish(&s, one, STITCH_SAME_CALLS, stack_of("???cdx", 1), 3), "truncated");
    assert_string_equal(finish(&s, one, STITCH_SAME_CALLS, stack_of("?zcde", 1), 4), "truncated");
}

TEST(a_long_path_will_do_until_it_is_seen_with_other_callers)
{
    CLEANUP(stitch_free) struct stitcher s = {0};
    uint32_t thread = add_thread(&s);
    learn(&s, thread, stack_of("abcdefghij", 1));
    assert_string_equal(finish(&s, thread, STITCH_SAME_PATH, stack_of("??cdefghij", 2), 8),
                        "abcdefghij");
    assert_string_equal(finish(&s, thread, STITCH_SAME_PATH, stack_of("???defghij", 2), 7),
                        "truncated");
    learn(&s, thread, stack_of("azcdefghij", 3));
    assert_string_equal(finish(&s, thread, STITCH_SAME_PATH, stack_of("??cdefghij", 2), 8),
                        "truncated");
    assert_string_equal(finish(&s, thread, STITCH_SAME_CALLS, stack_of("??cdefghij", 1), 8),
                        "abcdefghij");
}

/* The walk is long enough that old stacks must be forgotten many times. */
TEST(a_random_walk_is_always_finished_rightly_in_bounded_memory)
{
    CLEANUP(stitch_free) struct stitcher s = {0};
    uint32_t idle = add_thread(&s), busy = add_thread(&s);
    learn(&s, idle, stack_of("abcde", 1));
    uint64_t seed = 6;
    struct unwind_frame truth[CAPACITY], *top = truth + CAPACITY;
    struct stack cut;
    size_t depth = 0;
    for (uint32_t step = 0; step < 60000; step++) {
        size_t popped = random_below(&seed, depth > 100 ? 15 : 10);
        depth -= MIN(depth, popped);
        for (size_t pushed = 1 + random_below(&seed, 10); pushed > 0; pushed--) {
            depth++;
            *(top - depth) =
                (struct unwind_frame){random_below(&seed, 3), 0x100000 - 64 * depth, step, false};
        }
        cut.count = MIN(depth, 14U);
        memcpy(cut.frames, top - depth, cut.count * sizeof *top);
        CHECK(cut.count == depth ||
              stitch_finish(&s, busy, STITCH_SAME_CALLS, cut.frames, &cut.count, CAPACITY));
        assert_int_equal(cut.count, depth);
        for (size_t i = 0; i < depth; i++)
            CHECK(cut.frames[i].pc == (top - depth)[i].pc);
        learn(&s, busy, &cut);
        CHECK(s.nodes.count < 70000);
    }
    assert_string_equal(finish(&s, idle, STITCH_SAME_CALLS, stack_of("??cdx", 1), 3), "abcdx");
}
