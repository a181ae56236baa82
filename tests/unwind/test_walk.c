/* SPDX-License-Identifier: MIT
 * How walks end, what unwind_link_at() says of them, and damaged input. */
#include <stdlib.h>
#include <unistd.h>

#include "support/tracee.h"

enum {
    WHOLE_STACK = 1 << 18,
    DEEP_FRAMES = 105, /* in_depth, 100 of recurse, main, two in libc, and _start. */
};

static struct tracee *stop_in(const char *compiler, const char *function)
{
    char *program = text("./%s", compiler);
    for (char *space = program; (space = strchr(space, ' '));)
        *space = '_';
    if (access(program, F_OK) != 0)
        sh("%s -D_GNU_SOURCE -pthread -o '%s' $FIXTURES/unwind_roots.c", compiler, program);
    struct tracee *t = tracee_start(program, program);
    tracee_run_to(t, function);
    return t;
}

static struct tracee_stack walk(const struct unwind_target *target, struct registers registers,
                                size_t capacity)
{
    struct tracee_stack stack;
    stack.end = unwind_stack(target, &registers, stack.frames, capacity, &stack.count);
    return stack;
}

static struct unwind_target copy_stack(struct tracee *t, size_t size)
{
    return tracee_target(t, tracee_registers(t).value[REGISTER_SP], size);
}

static void check_stack(struct tracee *t, enum unwind_end end, const char *names)
{
    struct tracee_stack stack = tracee_unwind(t);
    assert_string_equal(tracee_names(t, stack.frames, stack.count), names);
    assert_int_equal(stack.end, end);
}

static void check_complete(const char *compiler, const char *function, const char *callers)
{
    struct tracee *t = stop_in(compiler, function);
    check_stack(t, UNWIND_COMPLETE, text("%s %s", function, callers));
    tracee_end(t);
}

TEST(threads_and_contexts_end_at_their_roots)
{
    check_complete("gcc -O2", "in_thread", "thread_main libc.so.6 libc.so.6");
    check_complete("musl-gcc -O2 -static", "in_thread", "thread_main start __clone");
    check_complete("gcc -O2 -static", "in_context", "context_main __start_context");
}

/* glibc has no CFI there, since the parent has a caller and the child has none. */
TEST(just_after_clone_only_the_child_is_at_its_root)
{
    struct tracee *t = stop_in("gcc -O2 -static", "main");
    struct registers registers = tracee_registers(t);
    const struct unwind_target target = copy_stack(t, WHOLE_STACK);
    const size_t depth = walk(&target, registers, TRACEE_MAX_FRAMES).count;
    const unsigned rax = arch_register_index(target.arch, 0);
    char *calls = sh("for f in __clone __clone3; do objdump -d --disassemble=$f gcc_-O2_-static | "
                     "awk '/syscall/ { print $1; exit }' || true; done");
    for (size_t i = 0; i < 2; i++) {
        registers.value[REGISTER_PC] = strtoull(next_line(&calls), NULL, 16) + 2;
        for (uint64_t result = 0; result < 2; result++) {
            registers_set(&registers, rax, result);
            struct tracee_stack stack = walk(&target, registers, TRACEE_MAX_FRAMES);
            assert_int_equal(stack.end, UNWIND_COMPLETE);
            assert_int_equal(stack.count, result ? depth : 1);
        }
    }
    tracee_end(t);
}

TEST(generated_code_is_left_by_its_frame_pointer)
{
    check_complete("gcc -O2", "in_generated",
                   "generated run_generated main libc.so.6 libc.so.6 _start");
}

/* The frame pointer is still outer()'s, and following it would make main() the caller. */
TEST(code_without_cfi_or_a_frame_gets_no_outer_function_s_caller)
{
    write_file("bare.c", bytes_of("void bare(void);\n"
                                  "__asm__(\".text\\n.globl bare\\nbare: jmp bare\");\n"
                                  "void outer(void) { bare(); }\n"
                                  "int main(void) { outer(); }\n"));
    sh("gcc -O0 bare.c -o bare");
    struct tracee *t = tracee_start("./bare", "./bare");
    tracee_run_to(t, "bare");
    check_stack(t, UNWIND_LOST, "bare");
    tracee_end(t);
}

static void check_prefix(const struct tracee_stack *part, const struct tracee_stack *whole)
{
    for (size_t i = 0; i < part->count; i++)
        CHECK(part->frames[i].pc == whole->frames[i].pc &&
              part->frames[i].sp == whole->frames[i].sp &&
              part->frames[i].mark == whole->frames[i].mark);
}

/* A stack that is deeper than its copy must not pass for one with a false root. */
TEST(a_short_copy_is_cut_and_can_be_continued)
{
    struct tracee *t = stop_in("gcc -O2", "in_depth");
    struct registers registers = tracee_registers(t);
    struct unwind_target target = copy_stack(t, WHOLE_STACK);
    struct tracee_stack whole = walk(&target, registers, DEEP_FRAMES);
    CHECK(whole.end == UNWIND_COMPLETE && whole.count == DEEP_FRAMES);
    struct tracee_stack part = walk(&target, registers, DEEP_FRAMES - 1);
    CHECK(part.end == UNWIND_CUT && part.count == DEEP_FRAMES - 1);
    for (size_t i = 1; i < whole.count; i++) {
        target.stack.size = whole.frames[i].sp - target.stack_start - 1;
        part = walk(&target, registers, TRACEE_MAX_FRAMES);
        CHECK(part.end == UNWIND_CUT && part.count == i);
        check_prefix(&part, &whole);
    }
    part = tracee_unwind(t);
    CHECK(part.end == UNWIND_COMPLETE && part.count == whole.count);
    check_prefix(&part, &whole);
    tracee_end(t);
}

TEST(a_walk_crosses_a_hole_unless_it_needs_what_is_there)
{
    struct tracee *t = stop_in("gcc -O2", "in_depth");
    struct registers registers = tracee_registers(t);
    const struct unwind_target all = copy_stack(t, WHOLE_STACK);
    struct tracee_stack whole = walk(&all, registers, TRACEE_MAX_FRAMES);
    for (size_t i = 2; i < 100; i++) {
        /* The hole starts in the locals of frame i - 1, and ends before or after its return slot.
         */
        for (size_t hides_slot = 0; hides_slot < 2; hides_slot++) {
            uint64_t end = whole.frames[i].sp - (hides_slot ? 0 : 64);
            struct stack_piece rest = {end, bytes_from(all.stack, end - all.stack_start)};
            struct unwind_target target = all;
            target.stack.size = whole.frames[i - 1].sp - all.stack_start;
            target.more = &rest;
            target.more_count = 1;
            struct tracee_stack part = walk(&target, registers, TRACEE_MAX_FRAMES);
            assert_int_equal(part.end, hides_slot ? UNWIND_CUT : UNWIND_COMPLETE);
            assert_int_equal(part.count, hides_slot ? i : whole.count);
            check_prefix(&part, &whole);
        }
    }
    tracee_end(t);
}

/* A frame-pointer chain that starts in a frameless leaf skips the leaf's caller. */
TEST(links_tell_where_frame_pointers_can_be_trusted)
{
    struct tracee *t =
        stop_in("gcc -O2 -fno-omit-frame-pointer -momit-leaf-frame-pointer", "in_generated");
    check_stack(t, UNWIND_COMPLETE,
                "in_generated generated run_generated main libc.so.6 libc.so.6 _start");
    struct tracee_stack stack = tracee_unwind(t);
    struct unwind_target target = copy_stack(t, 0);
    const struct unwind_frame *f = stack.frames;
    assert_int_equal(unwind_link_at(&target, f[0].pc, true), UNWIND_LINK_OTHER);
    for (size_t i = 1; i <= 3; i++)
        assert_int_equal(unwind_link_at(&target, f[i].pc, false), UNWIND_LINK_FRAME_POINTER);
    assert_int_equal(unwind_link_at(&target, f[6].pc, false), UNWIND_LINK_OUTERMOST);
    assert_int_equal(unwind_link_at(&target, f[0].sp, false), UNWIND_LINK_NOT_CODE);
    tracee_end(t);

    t = stop_in("gcc -O2", "in_generated");
    uint64_t without_record = tracee_unwind(t).frames[2].pc;
    target = copy_stack(t, 0);
    assert_int_equal(unwind_link_at(&target, without_record, false), UNWIND_LINK_OTHER);
    tracee_end(t);
}

TEST(a_return_address_outside_code_is_no_frame)
{
    struct tracee *t = stop_in("gcc -O2", "in_depth");
    uint64_t slot = tracee_unwind(t).frames[2].sp - 8;
    CHECK(pwrite(t->memory, &slot, sizeof slot, (off_t)slot) == sizeof slot);
    check_stack(t, UNWIND_LOST, "in_depth recurse");
    tracee_end(t);
}

/* Walks with the program's code taken from another image, or from none. */
static struct tracee_stack walk_with_image(struct tracee *t, const struct unwind_target *target,
                                           whet_bytes image)
{
    whet_error err;
    static const struct elf_search search;
    struct unwind_code *code = &t->mappings[0].code, original = *code;
    struct elf *elf = image.size ? elf_open_image("image", image, &err) : NULL;
    CHECK_OK(elf || !image.size);
    code->module = elf ? unwind_module_open(elf, "image", &search, &err) : NULL;
    struct tracee_stack stack = walk(target, tracee_registers(t), TRACEE_MAX_FRAMES);
    unwind_module_close(code->module);
    if (elf)
        elf_close(elf);
    *code = original;
    return stack;
}

static uint8_t *duplicate(whet_bytes bytes)
{
    uint8_t *copy = malloc(bytes.size);
    CHECK(copy != NULL);
    return memcpy(copy, bytes.data, bytes.size);
}

TEST(nothing_is_guessed_in_a_missing_or_foreign_binary)
{
    struct tracee *t =
        stop_in("gcc -O2 -fno-omit-frame-pointer -momit-leaf-frame-pointer", "in_depth");
    struct unwind_target target = copy_stack(t, WHOLE_STACK);
    struct tracee_stack stack = walk_with_image(t, &target, (whet_bytes){0});
    CHECK(stack.end == UNWIND_LOST && stack.count == 1);
    whet_bytes image = t->mappings[0].elf->image;
    uint8_t *foreign = duplicate(image);
    foreign[offsetof(Elf64_Ehdr, e_machine)] = EM_AARCH64;
    stack = walk_with_image(t, &target, (whet_bytes){foreign, image.size});
    free(foreign);
    CHECK(stack.end == UNWIND_LOST && stack.count == 1);
    tracee_end(t);
}

static void check_frames_are_code(const struct unwind_target *target,
                                  const struct tracee_stack *stack)
{
    struct unwind_code code;
    assert_in_range(stack->count, 1, TRACEE_MAX_FRAMES);
    for (const struct unwind_frame *f = stack->frames + 1; f < stack->frames + stack->count; f++)
        CHECK(target->find_code(target->context, f->pc - !f->exact, &code));
}

static void damage_section(const char *compiler, const char *name)
{
    struct tracee *t = stop_in(compiler, "in_generated");
    struct unwind_target target = copy_stack(t, WHOLE_STACK);
    const struct elf *elf = t->mappings[0].elf;
    const struct elf_section *section = elf_find_section(elf, name);
    CHECK(section != NULL);
    uint64_t seed = 1;
    size_t ends[3] = {0};
    for (int round = 0; round < 1000; round++) {
        uint8_t *image = duplicate(elf->image);
        for (uint64_t n = 1 + random_below(&seed, section->size / 8); n > 0; n--)
            image[section->offset + random_below(&seed, section->size)] =
                (uint8_t)random_below(&seed, round % 2 ? 0x20 : 0x100);
        struct tracee_stack stack =
            walk_with_image(t, &target, (whet_bytes){image, elf->image.size});
        free(image);
        check_frames_are_code(&target, &stack);
        ends[stack.end]++;
    }
    CHECK(ends[UNWIND_COMPLETE] > 0);
    tracee_end(t);
}

TEST(damaged_cfi_and_code_are_survived)
{
    const char *no_tables = "gcc -O2 -g -fno-asynchronous-unwind-tables";
    damage_section("gcc -O2", ".eh_frame");
    damage_section("gcc -O2", ".eh_frame_hdr");
    damage_section(no_tables, ".debug_frame");
    damage_section("gcc -O2 -fno-asynchronous-unwind-tables", ".text");
}

/* Mostly addresses of code and of the stack, which get furthest. */
static uint64_t random_word(const struct tracee *t, const struct unwind_target *target,
                            uint64_t *seed)
{
    const struct unwind_code *code = &t->mappings[random_below(seed, t->mapping_count)].code;
    uint64_t kind = random_below(seed, 8);
    if (kind < 5)
        return code->start + random_below(seed, code->end - code->start);
    return kind < 7 ? target->stack_start + 8 * random_below(seed, target->stack.size / 8)
                    : random_next(seed);
}

TEST(random_stacks_are_survived)
{
    const char *compilers[] = {"gcc -O2", "musl-gcc -O2 -static"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        struct tracee *t = stop_in(compilers[i], "in_generated");
        struct unwind_target target = copy_stack(t, 0);
        uint64_t seed = 2, words[256];
        target.stack = (whet_bytes){(const uint8_t *)words, sizeof words};
        size_t deepest = 0;
        for (int round = 0; round < 3000; round++) {
            struct registers registers = {.known = (uint32_t)random_next(&seed) & 0x1ffff,
                                          .exact = round % 2};
            for (size_t k = 0; k < COUNT_OF(words); k++)
                words[k] = random_word(t, &target, &seed);
            memcpy(registers.value, words + 100, sizeof registers.value);
            registers.value[REGISTER_SP] = target.stack_start;
            struct tracee_stack stack = walk(&target, registers, TRACEE_MAX_FRAMES);
            check_frames_are_code(&target, &stack);
            deepest = MAX(deepest, stack.count);
        }
        CHECK(deepest > 2);
        tracee_end(t);
    }
}
