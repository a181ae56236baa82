/* SPDX-License-Identifier: MIT
 * Tells CPython's version and layout from its binary. The offsets up to 3.12 are those of CPython's
 * headers on 64-bit Linux. From 3.13 on, _PyRuntime begins with a table of them, _Py_DebugOffsets.
 */
#include <stdio.h>

#include "dwarf/cfi/fde_index.h"
#include "runtimes/python/python.h"

#define BEFORE_3_13                                                                                \
    .thread_next = 8, .object_type = 8, .object_size = 16, .bytes_data = 32, .text_state = 32,     \
    .text_kind_shift = 2
#define BEFORE_3_11                                                                                \
    BEFORE_3_13, .interpreters = 32, .threads = 8, .thread_id = 176, .thread_frame = 24,           \
        .frame_previous = 24, .frame_code = 32, .code_name = 112, .code_qualified_name = 112,      \
        .code_file = 104, .code_lines = 120, .code_first_line = 40, .text_ascii_data = 48,         \
        .text_other_data = 72
#define FROM_3_11                                                                                  \
    BEFORE_3_13, .interpreters = 40, .thread_frame = 56, .frame_instruction = 56,                  \
        .code_name = 120, .code_qualified_name = 128, .code_file = 112, .code_lines = 136

static const struct python_layout fixed_layouts[] = {
    {.minor = 9, BEFORE_3_11, .frame_instruction = 104},
    {.minor = 10, BEFORE_3_11, .frame_instruction = 96},
    {.minor = 11,
     FROM_3_11,
     .threads = 16,
     .thread_id = 152,
     .cframe_frame = 8,
     .cframe_previous = 16,
     .frame_previous = 48,
     .frame_code = 32,
     .frame_entry = 68,
     .code_first_line = 72,
     .code_instructions = 184,
     .text_ascii_data = 48,
     .text_other_data = 72},
    {.minor = 12,
     FROM_3_11,
     .threads = 72,
     .thread_id = 136,
     .cframe_previous = 8,
     .frame_previous = 8,
     .frame_entry = 70,
     .code_first_line = 68,
     .code_instructions = 192,
     .text_ascii_data = 40,
     .text_other_data = 56},
};

/* Where each struct's group of words begins in _Py_DebugOffsets. Its first word is the size. */
static const struct table_groups {
    uint16_t minor, interpreter, thread, frame, code, object, bytes, text;
} table_groups[] = {
    {.minor = 13,
     .interpreter = 6,
     .thread = 19,
     .frame = 28,
     .code = 34,
     .object = 44,
     .bytes = 64,
     .text = 67},
    {.minor = 14,
     .interpreter = 6,
     .thread = 22,
     .frame = 31,
     .code = 39,
     .object = 50,
     .bytes = 74,
     .text = 77},
};

enum {
    TABLE_WORDS = 81,
    TABLE_IS_FREE_THREADED = 2,
    TABLE_INTERPRETERS = 5,
    FINAL_RELEASE = 0xc, /* Layouts are settled from the first release candidate on. */
    LARGEST_PART = 248,  /* Of a struct, that a capture loads at once. */
    JUMP_SIZE = 6,
};

static bool read_table(whet_bytes bytes, const struct table_groups *g, struct python_layout *out)
{
    uint64_t wide[TABLE_WORDS];
    uint16_t w[TABLE_WORDS];
    if (bytes.size < sizeof wide || !bytes_starts_with(bytes, "xdebugpy"))
        return false;
    memcpy(wide, bytes.data, sizeof wide);
    for (size_t i = 0; i < TABLE_WORDS; i++)
        w[i] = (uint16_t)wide[i];
    *out = (struct python_layout){.minor = g->minor,
                                  .interpreters = w[TABLE_INTERPRETERS],
                                  .interpreter_next = w[g->interpreter + 2],
                                  .threads = w[g->interpreter + 3],
                                  .thread_next = w[g->thread + 2],
                                  .thread_frame = w[g->thread + 4],
                                  .thread_id = w[g->thread + 5],
                                  .frame_previous = w[g->frame + 1],
                                  .frame_code = w[g->frame + 2],
                                  .frame_instruction = w[g->frame + 3],
                                  .frame_entry = w[g->frame + 5],
                                  .code_file = w[g->code + 1],
                                  .code_name = w[g->code + 2],
                                  .code_qualified_name = w[g->code + 3],
                                  .code_lines = w[g->code + 4],
                                  .code_first_line = w[g->code + 5],
                                  .code_instructions = w[g->code + 9],
                                  .object_type = w[g->object + 1],
                                  .object_size = w[g->bytes + 1],
                                  .bytes_data = w[g->bytes + 2],
                                  .text_state = w[g->text + 1],
                                  .text_kind_shift =
                                      g->minor >= 14 && w[TABLE_IS_FREE_THREADED] ? 8 : 2,
                                  .text_ascii_data = w[g->text + 3],
                                  .text_other_data = (uint16_t)(w[g->text + 3] + 16)};
    if (g->minor >= 14) {
        out->frame_copy = w[g->frame + 7];
        out->code_copies = w[g->code + 10];
    }
    /* These would not hold if the table had other groups. */
    return out->object_size == out->object_type + 8 && out->object_size == w[g->text + 2] &&
           out->bytes_data == out->object_size + 16;
}

static bool find_layout(const struct python *p, const struct elf *binary, unsigned minor,
                        struct python_layout *l)
{
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(fixed_layouts); i++) {
        if (fixed_layouts[i].minor == minor) {
            *l = fixed_layouts[i];
            is_known = true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(table_groups); i++)
        if (table_groups[i].minor == minor)
            is_known = read_table(elf_bytes_at(binary, p->plan.runtime), &table_groups[i], l);
    unsigned frame = MAX(MAX(MAX(l->frame_previous, l->frame_code), l->frame_copy),
                         MAX(l->frame_instruction, l->frame_entry));
    unsigned code = MAX(MAX(MAX(l->code_name, l->code_qualified_name), l->code_first_line),
                        MAX(l->code_file, l->code_lines));
    l->frame_size = (uint16_t)(frame / 8 * 8 + 8);
    l->code_size = (uint16_t)(code / 8 * 8 + 8);
    return is_known && MAX(MAX(frame, code), (unsigned)l->text_ascii_data) < LARGEST_PART;
}

/* The cold part has no exported symbol, but it is the function that the loop's conditional jumps
 * lead to, which only x86 lets reach that far. A majority vote passes over the bytes that only look
 * like such jumps. */
static struct python_range find_cold_part(struct elf *binary, struct python_range loop)
{
    struct fde_index fdes = {0};
    struct python_range leader = {0};
    size_t lead = 0;
    whet_bytes code = elf_bytes_at(binary, loop.start);
    fde_index_open_eh_frame(&fdes, binary);
    for (size_t i = 0; i + JUMP_SIZE <= MIN(code.size, loop.size); i++) {
        int32_t distance;
        whet_cfi_cie cie;
        whet_cfi_fde fde;
        memcpy(&distance, code.data + i + 2, sizeof distance);
        uint64_t target = i + JUMP_SIZE + (uint64_t)(int64_t)distance;
        if (code.data[i] != 0x0f || code.data[i + 1] >> 4 != 8 || target < loop.size ||
            !fde_index_find(&fdes, loop.start + target, &cie, &fde))
            continue;
        if (lead == 0)
            leader = (struct python_range){.start = fde.start, .size = fde.size};
        lead = leader.start == fde.start ? lead + 1 : lead - 1;
    }
    fde_index_close(&fdes);
    return lead > 8 ? leader : (struct python_range){0};
}

static bool exports(const struct elf_symbols *exported, const char *name, struct python_range *out)
{
    struct elf_symbol symbol = {0};
    bool is_found = elf_symbols_find_symbol(exported, bytes_of(name), &symbol);
    *out = (struct python_range){.start = symbol.value, .size = symbol.size};
    return is_found;
}

/* As PY_VERSION_HEX. Before 3.11, each version is known by a function that it added. */
static uint32_t find_version(const struct elf *binary, const struct elf_symbols *exported)
{
    struct python_range symbol;
    if (exports(exported, "Py_Version", &symbol)) {
        struct cursor c = cursor_open(elf_bytes_at(binary, symbol.start), false);
        return cursor_u32(&c);
    }
    return exports(exported, "Py_NewRef", &symbol)         ? 0x030a00f0
           : exports(exported, "PyFrame_GetCode", &symbol) ? 0x030900f0
                                                           : 0;
}

bool python_examine(struct runtime *runtime, struct elf *binary, const struct elf_symbols *exported)
{
    struct python *p = (struct python *)runtime;
    struct python_range state, code_type, unused;
    if (!exports(exported, "PyEval_EvalFrameEx", &unused))
        return false;
    uint32_t version = find_version(binary, exported);
    unsigned minor = version >> 16 & 0xff;
    bool has_symbols = exports(exported, "_PyRuntime", &state) &&
                       exports(exported, "PyCode_Type", &code_type) &&
                       exports(exported, "_PyEval_EvalFrameDefault", &p->loop[0]);
    if (has_symbols)
        p->plan = (struct python_plan){
            .runtime = state.start, .runtime_size = state.size, .code_type = code_type.start};
    char named[32] = "a Python before 3.9";
    if (version)
        snprintf(named, sizeof named, "a build of Python %u.%u", version >> 24, minor);
    if (!has_symbols || version >> 24 != 3 || (version >> 4 & 0xf) < FINAL_RELEASE ||
        !find_layout(p, binary, minor, &p->plan.layout))
        snprintf(runtime->refusal, sizeof runtime->refusal,
                 "in %s, which whet cannot read, so its frames are native; whet reads 3.9 to 3.14",
                 named);
    else if (minor < 11 && runtime->arch == &arch_x86_64)
        p->loop[1] = find_cold_part(binary, p->loop[0]);
    return true;
}
