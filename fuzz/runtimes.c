/* SPDX-License-Identifier: MIT
 * The readers of what a recorded process controls: its files of names, and its memory. Memory is
 * the input over and over, so that every pointer leads somewhere. */
#include <fcntl.h>

#include "job.h"
#include "runtimes/generated/process.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/python/capture.h"
#include "runtimes/python/python.h"
#include "runtimes/runtimes.h"

enum {
    FRAMES = 64,
    WALKS = 16,
    MOST_READ_BYTES = 4 << 20, /* A real process would have to have that much memory. */
};

struct memory {
    whet_bytes bytes;
    size_t budget;
};

static size_t read_memory(void *context, uint64_t address, void *out, size_t size)
{
    struct memory *m = context;
    if (!m->bytes.size || size > m->budget)
        return 0;
    m->budget -= MIN(m->budget, size + 64);
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = m->bytes.data[(address + i) % m->bytes.size];
    return size;
}

static size_t read_process(void *context, uint32_t pid, uint64_t address, void *out, size_t size)
{
    (void)pid;
    return read_memory(context, address, out, size);
}

static uint64_t word_at(struct memory *m, uint64_t index)
{
    uint64_t word = 0;
    read_memory(m, 8 * index, &word, sizeof word);
    return word;
}

void name_generated_code(whet_bytes bytes)
{
    whet_error err;
    struct jit_process *p = jit_process_open(1, 0, NULL, &err);
    if (!p)
        return;
    struct jit_file *file = bytes_starts_with(bytes, "DTiJ") ? &p->dump : &p->map;
    file->fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    bool ok = jit_file_take(file, (whet_bytes){bytes.data, bytes.size / 2}, 0, 1, &err) &&
              jit_file_take(file, bytes_from(bytes, bytes.size / 2), 1, UINT64_MAX, &err);
    for (size_t i = 0; ok && i < MIN(file->entries.count, (size_t)FRAMES); i++) {
        const struct jit_entry *entry = &file->entries.data[i];
        struct rule rule = {0};
        if (jit_file_find_unwindable(file, entry->start, UINT64_MAX))
            unwind_rule_of_lone_fde(&arch_x86_64, entry->eh_frame, 6, &rule);
        ok = jit_process_note_sample(p, entry->start + 5, i % 2 ? entry->latest : 0, &err);
    }
    struct code_names names = {0};
    if (ok)
        jit_process_name_samples(p, bytes.size % 2 ? &v8_runtime : NULL, &names, &err);
    code_names_free(&names);
    jit_process_close(p);
}

static bool find_code(void *context, uint64_t address, struct unwind_code *out)
{
    (void)context;
    *out = (struct unwind_code){.end = UINT64_MAX, .generated = true};
    return address && address < UINT64_MAX;
}

/* Offsets that are small and distinct stand in for those of any real version. */
static void make_python(struct python *p, struct memory *m, unsigned minor)
{
    uint16_t offsets[sizeof p->plan.layout / 2];
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        offsets[i] = (uint16_t)(i % 12 * 8);
    memcpy(&p->plan.layout, offsets, sizeof offsets);
    p->plan.layout.minor = (uint16_t)minor;
    p->plan.layout.frame_size = p->plan.layout.code_size = p->plan.layout.text_ascii_data = 96;
    p->plan.runtime = 8;
    p->plan.code_type = word_at(m, 2);
    p->loop[0].size = UINT64_MAX;
}

static const struct arch *arch_of(struct memory *m)
{
    return word_at(m, 1) & 2 ? &arch_aarch64 : &arch_x86_64;
}

static void make_hotspot(struct hotspot *vm, struct memory *m, unsigned version)
{
    for (size_t i = 0; i < VM_FACT_COUNT; i++)
        vm->facts[i] = 8 + i % 24 * 8;
    vm->facts[VM_PC_SIZE] = 16;
    vm->facts[VM_NMETHOD_SIZE] = vm->facts[VM_CONSTANT_SIZE] = 208;
    vm->facts[VM_NMETHOD_IMMUTABLE_DATA] = version == 25 ? 16 : UINT64_MAX;
    vm->version = version;
    vm->has_facts = version != 0;
    vm->describes_all_code = word_at(m, 1) & 1;
}

static void walk_all(struct runtime_set *set, struct memory *m, whet_bytes capture)
{
    AUTO_FREE source_frame_list sources = {0};
    for (uint64_t i = 0; i < WALKS; i++) {
        struct unwind_frame frames[FRAMES];
        struct registers innermost = {.known = (1U << REGISTER_COUNT) - 1, .exact = i % 2};
        for (uint64_t k = 0; k < REGISTER_COUNT; k++)
            innermost.value[k] = word_at(m, i + k);
        struct registers registers = innermost;
        const struct unwind_target target = {.find_code = find_code,
                                             .stack = m->bytes,
                                             .arch = arch_of(m),
                                             .runtime = runtime_set_enter(set, i << 28)};
        struct walked_stack stack = {.target = &target,
                                     .frames = frames,
                                     .is_whole = true,
                                     .innermost = &innermost,
                                     .capture = i % 2 ? m->bytes : capture};
        unwind_stack(&target, &registers, frames, FRAMES, &stack.count);
        if (!runtime_set_name_frames(set, &stack, &sources, &(whet_error){0}))
            return;
    }
}

void read_runtimes(whet_bytes bytes)
{
    static const unsigned versions[] = {0, 17, 21, 25};
    struct memory m = {.bytes = bytes, .budget = MOST_READ_BYTES};
    struct stream_functions functions = {0};
    const struct runtime_host host = {.read = read_process, .context = &m, .functions = &functions};
    struct python python = {.runtime.type = &python_runtime};
    struct hotspot vm = {.runtime = {.type = &hotspot_runtime, .arch = arch_of(&m)}};
    make_python(&python, &m, 9 + (unsigned)(word_at(&m, 0) % 6));
    make_hotspot(&vm, &m, versions[word_at(&m, 0) / 8 % COUNT_OF(versions)]);
    struct runtime_set set = {0};
    struct runtime *added;
    whet_error err;
    const struct unwind_code code = {.end = 1};
    struct python_capturer *capturer = python_capturer_open(&err);
    const struct python_subject subject = {
        .plan = &python.plan, .read = read_memory, .context = &m};
    if (capturer && runtime_set_add(&set, &python.runtime, &host, 1, code, &added, &err) &&
        runtime_set_add(&set, &vm.runtime, &host, 1, code, &added, &err)) {
        whet_bytes capture = python_capture(capturer, &subject);
        struct hotspot *used = (struct hotspot *)added;
        m.budget = MOST_READ_BYTES;
        hotspot_get_ready(used);
        used->is_ready = used->has_facts;
        used->heaps[0] = (struct code_heap){.start = 1, .end = UINT64_MAX, .segment_bits = 6};
        m.budget = MOST_READ_BYTES;
        walk_all(&set, &m, capture);
    }
    runtime_set_clear(&set);
    python_capturer_close(capturer);
    stream_functions_free(&functions);
}
