/* SPDX-License-Identifier: MIT
 * Puts the frames of a capture in place of the calls of the evaluation loop that ran them. It reads
 * nothing but the capture, so every name and line is of the moment of the sample. */
#include "base/cursor.h"
#include "base/escape.h"
#include "base/scan.h"
#include "base/sort.h"
#include "runtimes/python/python.h"

enum {
    /* Past either, all are forgotten, and later captures describe those that are still in use. */
    MOST_CODES = 1 << 18,
    MOST_LINES = 1 << 23,
};

struct python_code {
    uint64_t key;
    uint32_t function; /* 0 if its name could not be read. */
    uint32_t start_line;
    size_t first_line, line_count; /* In `lines`. */
    bool is_shim;                  /* The interpreter's own, which no traceback shows either. */
};

/* One call of the evaluation loop, and its source frames in the output. */
struct python_call {
    uint64_t anchor;
    size_t end;
    bool is_known; /* Every one of its frames is. */
};

static struct python_code *find_code(const struct python *p, uint64_t key)
{
    struct table_probe probe = table_find(&p->by_key, hash_pair(key, 0));
    for (uint32_t id; table_next(&probe, &id);)
        if (p->codes.data[id].key == key)
            return &p->codes.data[id];
    return NULL;
}

static struct python_item take_item(struct cursor *c)
{
    struct python_item item = {0};
    cursor_copy(c, &item, sizeof item);
    return item;
}

static whet_bytes take_bytes(struct cursor *c, uint64_t *width)
{
    struct python_item item = take_item(c);
    if (item.kind != PYTHON_BYTES)
        cursor_fail(c);
    whet_bytes bytes = cursor_take(c, item.value);
    cursor_take(c, -item.value % 8);
    *width = item.key;
    return bytes;
}

static bool take_text(struct cursor *c, byte_buffer *out, whet_error *err)
{
    uint64_t width;
    struct cursor text = cursor_open(take_bytes(c, &width), false);
    out->count = 0;
    while ((width == 1 || width == 2 || width == 4) && cursor_left(&text) >= width) {
        uint8_t room[4];
        whet_bytes encoded = utf8_encode(room, (uint32_t)cursor_uint(&text, (unsigned)width));
        if (!buffer_append(out, encoded.data, encoded.size, err))
            return false;
    }
    return true;
}

static bool take_code(struct python *p, struct cursor *c, struct python_item item, whet_error *err)
{
    uint64_t width;
    if (!take_text(c, &p->name, err) || !take_text(c, &p->file, err))
        return false;
    whet_bytes table = take_bytes(c, &width);
    struct python_code *known = find_code(p, item.key);
    if (c->failed || (known && known->function))
        return true;
    const struct stream_function function = {.language = LANGUAGE_PYTHON,
                                             .name = {p->name.data, p->name.count},
                                             .file = {p->file.data, p->file.count},
                                             .start_line = item.value,
                                             .serial = item.value};
    struct python_code code = {.key = item.key,
                               .start_line = item.value,
                               .first_line = p->lines.count,
                               .is_shim = bytes_is(function.name, "__init__") &&
                                          bytes_is(function.file, "__init__")};
    if (!python_decode_lines(p, table, item.value, err) ||
        !stream_functions_intern(p->runtime.host->functions, function, &code.function, err))
        return false;
    code.line_count = p->lines.count - code.first_line;
    uint32_t id;
    if (known)
        *known = code;
    return known || table_append(&p->by_key, hash_pair(item.key, 0), &p->codes, &id, err, code);
}

/* A frame that has yet to run its first instruction has a negative offset. */
static uint32_t line_at(const struct python *p, const struct python_code *code, uint32_t offset)
{
    const struct python_line *lines = p->lines.data + code->first_line;
    size_t count = sort_count_up_to(lines, code->line_count, sizeof *lines, offset);
    return offset >= UINT32_MAX - 1 ? code->start_line : count ? lines[count - 1].line : 0;
}

/* Appends the source frames without their hosts, and lists the calls. */
static bool read_capture(struct python *p, whet_bytes capture, source_frame_list *out,
                         bool *is_whole, whet_error *err)
{
    bool is_known = true;
    p->calls.count = 0;
    for (struct cursor c = cursor_open(capture, false); cursor_left(&c);) {
        struct python_item item = take_item(&c);
        if (item.kind == PYTHON_CODE && !take_code(p, &c, item, err))
            return false;
        const struct python_code *code = item.kind == PYTHON_FRAME ? find_code(p, item.key) : NULL;
        is_known &= item.kind != PYTHON_FRAME || (code && code->function);
        if (code && !code->is_shim &&
            !vec_push(out, err,
                      (struct source_frame_at){.address = stream_source_address(
                                                   code->function, line_at(p, code, item.value))}))
            return false;
        if (item.kind == PYTHON_ENTRY &&
            !vec_push(
                &p->calls, err,
                (struct python_call){.anchor = item.key, .end = out->count, .is_known = is_known}))
            return false;
        is_known |= item.kind == PYTHON_ENTRY;
        if (item.kind == PYTHON_END && item.key == p->plan.runtime + p->runtime.bias) {
            *is_whole = item.value == 1;
            return true;
        }
    }
    p->calls.count = 0;
    return true;
}

static uint64_t address_of(const struct python *p, const struct unwind_frame *frame)
{
    return frame->pc - !frame->exact - p->runtime.bias;
}

static bool is_in_loop(const struct python *p, const struct unwind_frame *frame)
{
    uint64_t address = address_of(p, frame);
    return address - p->loop[0].start < p->loop[0].size ||
           address - p->loop[1].start < p->loop[1].size;
}

/* The next frame of the loop, or the count of frames. */
static size_t next_in_loop(const struct python *p, const struct walked_stack *stack, size_t from)
{
    while (from < stack->count && !is_in_loop(p, &stack->frames[from]))
        from++;
    return from;
}

/* Before 3.11 nothing but their number ties frames to calls of the loop. The innermost call may
 * have yet to link its frame, or have unlinked it. */
static size_t first_host_by_count(const struct python *p, const struct walked_stack *stack,
                                  bool is_whole)
{
    size_t first = next_in_loop(p, stack, 0), count = 0;
    for (size_t i = first; i < stack->count; i = next_in_loop(p, stack, i + 1))
        count++;
    if (!is_whole || !stack->is_whole || count - p->calls.count > 1)
        return stack->count;
    return first + (count - p->calls.count);
}

/* A binary that BOLT has rewritten has the loop outside its first segment. */
static bool is_in_interpreter(const struct python *p, const struct unwind_frame *frame)
{
    return address_of(p, frame) - p->runtime.code.address < p->runtime.code.memory_size ||
           is_in_loop(p, frame);
}

static size_t host_of_anchor(const struct python *p, const struct walked_stack *stack, size_t from,
                             uint64_t anchor)
{
    for (const struct unwind_frame *f = stack->frames + from; f + 1 < stack->frames + stack->count;
         f++)
        if (f->sp && f->sp <= anchor && anchor < f[1].sp && is_in_interpreter(p, f))
            return (size_t)(f - stack->frames);
    return stack->count;
}

/* Whether a call that has no host is a caller of all that a truncated stack has. */
static bool is_beyond(const struct python *p, const struct walked_stack *stack, uint64_t anchor)
{
    const struct unwind_frame *first = stack->frames, *last = first + stack->count - 1;
    if (stack->is_whole)
        return false;
    return p->plan.layout.minor >= 11 ? last->sp && anchor - first->sp >= last->sp - first->sp
                                      : next_in_loop(p, stack, 0) == stack->count;
}

static bool name_frames(struct runtime *runtime, const struct walked_stack *stack,
                        source_frame_list *out, whet_error *err)
{
    struct python *p = (struct python *)runtime;
    if (stack->innermost && !stack->capture.size && next_in_loop(p, stack, 0) < stack->count)
        runtime->lack =
            runtime->host->captures
                ? "from the first moments of a Python process, and have only native frames"
                : "in Python, but have only native frames; for Python's own, record as "
                  "root or through ptrace";
    if (p->codes.count > MOST_CODES || p->lines.count > MOST_LINES) {
        p->codes.count = p->lines.count = 0;
        table_clear(&p->by_key);
    }
    size_t kept = out->count, start = kept;
    bool is_whole = false, has_anchors = p->plan.layout.minor >= 11;
    if (!read_capture(p, stack->capture, out, &is_whole, err))
        return false;
    if (stack->capture.size && !is_whole && out->count - kept > PYTHON_MAX_FRAMES / 2)
        runtime->lack = "in Python stacks of over 4,096 frames, and lack some or all of those";
    size_t next = has_anchors ? 0 : first_host_by_count(p, stack, is_whole);
    for (size_t i = 0; i < p->calls.count && stack->count; start = p->calls.data[i++].end) {
        const struct python_call *call = &p->calls.data[i];
        struct source_frame_at frame = {.host = has_anchors
                                                    ? host_of_anchor(p, stack, next, call->anchor)
                                                    : next_in_loop(p, stack, next)};
        if (frame.host == stack->count && !is_beyond(p, stack, call->anchor))
            break;
        frame.lost_host = frame.host == stack->count ? p->loop[0].start + runtime->bias : 0;
        for (size_t k = start; call->is_known && k < call->end; k++) {
            frame.address = out->data[k].address;
            out->data[kept++] = frame;
        }
        next = MIN(frame.host + 1, stack->count);
    }
    out->count = kept;
    return true;
}

static void plan(const struct runtime *runtime, struct python_plan *out)
{
    *out = ((const struct python *)runtime)->plan;
    out->runtime += runtime->bias;
    out->code_type += runtime->bias;
}

static bool is_program(whet_bytes name)
{
    return bytes_is(name, "pyenv") ||
           (scan_text(&name, "python") && (!name.size || text_is_digit(name.data[0])));
}

static void close_python(struct runtime *runtime)
{
    struct python *p = (struct python *)runtime;
    vec_free(&p->codes);
    table_free(&p->by_key);
    vec_free(&p->lines);
    vec_free(&p->name);
    vec_free(&p->file);
    vec_free(&p->calls);
}

const struct runtime_type python_runtime = {
    .name = "Python",
    .size = sizeof(struct python),
    .examine = python_examine,
    .is_program = is_program,
    .plan = plan,
    .name_frames = name_frames,
    .close = close_python,
};
