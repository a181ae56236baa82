/* SPDX-License-Identifier: MIT
 * The descriptor of HotSpot, and the names of the frames that its steps have passed. */
#include "runtimes/hotspot/hotspot.h"

static bool find_rule(struct runtime *runtime, uint64_t pc, bool exact, struct rule *out)
{
    struct hotspot *vm = (struct hotspot *)runtime;
    if (!hotspot_get_ready(vm) || !hotspot_find_heap(vm, pc))
        return false;
    *out = (struct rule){.kind = RULE_RUNTIME, .exact = exact, .returnable = true};
    bool has_record =
        vm->keeps_frame_pointers || hotspot_is_in_interpreter(vm, pc) || pc == vm->call_stub_return;
    out->slots[REGISTER_FP] = has_record ? 2 : 0;
    return true;
}

static bool add_source(source_frame_list *out, size_t host, uint64_t address, whet_error *err)
{
    return !stream_source_function(address) ||
           vec_push(out, err, (struct source_frame_at){.host = host, .address = address});
}

static bool add_stub(struct hotspot *vm, const char *name, size_t host, source_frame_list *out,
                     whet_error *err)
{
    const struct stream_function stub = {
        .language = LANGUAGE_GENERATED, .is_compiled = true, .name = bytes_of(name)};
    uint32_t number;
    return stream_functions_intern(vm->runtime.host->functions, stub, &number, err) &&
           add_source(out, host, stream_source_address(number, 0), err);
}

/* `*next` is where to look in the frames that the steps have left, which are in the same order. */
static bool name_interpreted(struct hotspot *vm, const struct walked_stack *stack, size_t host,
                             size_t *next, source_frame_list *out, whet_error *err)
{
    const struct unwind_frame *frame = &stack->frames[host];
    for (size_t i = *next; i < vm->interpreted.count; i++) {
        const struct interpreted_frame *left = &vm->interpreted.data[i];
        if (left->sp == frame->sp && left->pc == frame->pc && left->source) {
            *next = i + 1;
            return add_source(out, host, left->source, err);
        }
    }
    return add_stub(vm, "Interpreter", host, out, err);
}

/* Unless the JVM is told otherwise, it describes only its safepoints. Between those, nothing shows
 * which inlined method the code is from. */
static bool name_compiled(struct hotspot *vm, struct blob *blob, const struct walked_stack *stack,
                          size_t host, source_frame_list *out, whet_error *err)
{
    const struct unwind_frame *frame = &stack->frames[host];
    uint64_t pc = frame->exact ? frame->pc + vm->describes_all_code
                               : hotspot_original_pc(stack->target, blob, frame->pc, frame->sp);
    struct safepoint *at = blob_next_safepoint(blob, pc);
    bool is_described =
        at && (vm->describes_all_code || (!frame->exact && blob->code_start + at->offset == pc));
    if (is_described && hotspot_resolve_safepoint(vm, blob, at)) {
        for (size_t i = 0; i < at->count; i++)
            if (!add_source(out, host, blob->sources.data[at->first + i], err))
                return false;
        return true;
    }
    if (frame->exact && !vm->describes_all_code)
        vm->runtime.lack = "in compiled Java methods, at places where the JVM keeps no line or "
                           "inlined method; start java with -XX:+UnlockDiagnosticVMOptions "
                           "-XX:+DebugNonSafepoints for those";
    const struct java_method *method = hotspot_find_method(vm, blob->method);
    return !method || add_source(out, host, stream_source_address(method->compiled, 0), err);
}

static bool name_frame(struct hotspot *vm, const struct walked_stack *stack, size_t host,
                       size_t *next_interpreted, source_frame_list *out, whet_error *err)
{
    uint64_t pc = stack->frames[host].pc;
    if (hotspot_is_in_interpreter(vm, pc))
        return name_interpreted(vm, stack, host, next_interpreted, out, err);
    if (pc == vm->call_stub_return)
        return add_stub(vm, "call_stub", host, out, err);
    struct blob *blob = hotspot_find_blob(vm, pc);
    if (blob && blob->method)
        return name_compiled(vm, blob, stack, host, out, err);
    return !blob || add_source(out, host, stream_source_address(blob->function, 0), err);
}

static bool name_frames(struct runtime *runtime, const struct walked_stack *stack,
                        source_frame_list *out, whet_error *err)
{
    struct hotspot *vm = (struct hotspot *)runtime;
    size_t next_interpreted = 0;
    bool ok = true;
    if (!stack->innermost || vm->interpreted_in != runtime->walks)
        vm->interpreted.count = 0;
    if (vm->next_try && !vm->has_facts && !*runtime->refusal)
        runtime->lack = "in a JVM whose memory whet could not read, so they have no Java frames; "
                        "record as root, and with stitching";
    for (size_t i = 0; ok && vm->is_ready && i < stack->count; i++)
        ok = !hotspot_find_heap(vm, stack->frames[i].pc) ||
             name_frame(vm, stack, i, &next_interpreted, out, err);
    vm->interpreted.count = 0;
    if (ok && vm->failure.status)
        *err = vm->failure;
    return ok && !vm->failure.status;
}

static void close_hotspot(struct runtime *runtime)
{
    struct hotspot *vm = (struct hotspot *)runtime;
    hotspot_forget_blobs(vm);
    vec_free(&vm->interpreter_code);
    vec_free(&vm->entries);
    vec_free(&vm->methods);
    table_free(&vm->by_address);
    vec_free(&vm->lines);
    for (size_t i = 0; i < COUNT_OF(vm->texts); i++)
        vec_free(&vm->texts[i]);
    vec_free(&vm->name);
    vec_free(&vm->interpreted);
}

const struct runtime_type hotspot_runtime = {
    .name = "HotSpot",
    .size = sizeof(struct hotspot),
    .examine = hotspot_examine,
    .find_rule = find_rule,
    .step = hotspot_step,
    .name_frames = name_frames,
    .close = close_hotspot,
};
