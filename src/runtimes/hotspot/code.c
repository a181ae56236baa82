/* SPDX-License-Identifier: MIT
 * Finds the blob that holds an address in the code cache, and reads which methods were inlined at
 * each of its safepoints (HotSpot's memory/heap.cpp, code/nmethod.hpp and code/scopeDesc.cpp). */
#include "base/cursor.h"
#include "base/sort.h"
#include "runtimes/hotspot/hotspot.h"

enum {
    TRUSTED_NANOSECONDS = 100000000,
    LARGEST_PART = 32 << 20,
    MOST_KEPT_BYTES = 256 << 20,
    FREE_SEGMENT = 0xff,
    MOST_HOPS = 4096,
    MOST_INLINED = 256,
    LONGEST_NAME = 80,
};

struct blob_place {
    uint64_t address;
    struct blob *blob;
};

const struct code_heap *hotspot_find_heap(const struct hotspot *vm, uint64_t pc)
{
    for (size_t i = 0; i < VM_MOST_HEAPS; i++)
        if (pc >= vm->heaps[i].start && pc < vm->heaps[i].end)
            return &vm->heaps[i];
    return NULL;
}

/* A byte for each segment of a heap tells how far to go back towards the start of its block. */
static uint64_t locate(const struct hotspot *vm, const struct code_heap *heap, uint64_t pc)
{
    uint64_t segment = (pc - heap->start) >> heap->segment_bits;
    uint8_t hop = FREE_SEGMENT;
    for (size_t i = 0; i < MOST_HOPS && hop; i++, segment -= hop)
        if (!runtime_read(&vm->runtime, heap->segment_map + segment, &hop, 1) ||
            hop == FREE_SEGMENT || hop > segment)
            return 0;
    return hop ? 0 : heap->start + (segment << heap->segment_bits) + vm->facts[VM_BLOCK_SIZE];
}

/* `copy` gets the blob's header. False if the process cannot be read. `*stamp` is 0 if the blob has
 * been freed. */
static bool read_header(const struct hotspot *vm, uint64_t address, bool is_method,
                        uint8_t copy[2 * VM_LARGEST_STRUCT], const uint8_t **header,
                        uint64_t *stamp)
{
    uint64_t before = vm->facts[VM_BLOCK_SIZE] % VM_LARGEST_STRUCT;
    *header = copy + before;
    if (!runtime_read_some(&vm->runtime, address - before, copy,
                           before + vm->facts[VM_NMETHOD_SIZE]))
        return false;
    *stamp = hotspot_mix(hotspot_member(vm, *header, VM_BLOB_NAME, 8),
                         hotspot_member(vm, *header, VM_BLOB_SIZE, 4));
    if (is_method)
        *stamp = hotspot_mix(*stamp, hotspot_member(vm, *header, VM_NMETHOD_COMPILE_ID, 4));
    *stamp = hotspot_member(vm, copy, VM_BLOCK_IS_USED, 1) ? *stamp | 1 : 0;
    return true;
}

static bool copy_part(struct hotspot *vm, struct blob *blob, uint64_t start, uint64_t end,
                      whet_bytes *out)
{
    uint8_t *copy = end - start <= LARGEST_PART
                        ? arena_new(&blob->arena, uint8_t, end - start, &vm->failure)
                        : NULL;
    *out = (whet_bytes){copy, end - start};
    vm->blob_bytes += copy ? end - start : 0;
    return copy && (start == end || runtime_read(&vm->runtime, start, copy, end - start));
}

static bool take_safepoints(struct hotspot *vm, struct blob *blob, whet_bytes table)
{
    size_t size = vm->facts[VM_PC_SIZE], count = table.size / size;
    if (!(blob->safepoints = arena_new(&blob->arena, struct safepoint, count, &vm->failure)))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint8_t row[VM_LARGEST_STRUCT];
        memcpy(row, table.data + i * size, size);
        struct safepoint at = {.offset = hotspot_member(vm, row, VM_PC_OFFSET, 4),
                               .scope = (uint32_t)hotspot_member(vm, row, VM_PC_SCOPE, 4)};
        if (at.scope && at.offset <= blob->code.size)
            blob->safepoints[blob->safepoint_count++] = at;
    }
    return sort_by_key(blob->safepoints, blob->safepoint_count, sizeof(struct safepoint),
                       &vm->failure);
}

static uint64_t offset_in(const struct hotspot *vm, const uint8_t *header, enum vm_fact member)
{
    return (uint64_t)(int32_t)hotspot_member(vm, header, member, 4);
}

static bool has_separate_data(const struct hotspot *vm)
{
    return vm->facts[VM_NMETHOD_IMMUTABLE_DATA] != UINT64_MAX;
}

static bool read_inner_data(struct hotspot *vm, struct blob *b, const uint8_t *h, whet_bytes *pcs)
{
    uint64_t scopes = hotspot_member(vm, h, VM_NMETHOD_SCOPES, 8);
    uint64_t table = b->address + offset_in(vm, h, VM_NMETHOD_PCS_OFFSET);
    b->verified_entry = hotspot_member(vm, h, VM_NMETHOD_VERIFIED_ENTRY, 8);
    b->frame_complete = b->code_start + offset_in(vm, h, VM_BLOB_FRAME_COMPLETE);
    b->deoptimizers[0] = hotspot_member(vm, h, VM_NMETHOD_DEOPTIMIZER, 8);
    b->deoptimizers[1] = hotspot_member(vm, h, VM_NMETHOD_HANDLE_DEOPTIMIZER, 8);
    return copy_part(vm, b, b->address + offset_in(vm, h, VM_NMETHOD_METADATA_OFFSET), scopes,
                     &b->metadata) &&
           copy_part(vm, b, scopes, table, &b->scopes) &&
           copy_part(vm, b, table, b->address + offset_in(vm, h, VM_NMETHOD_PCS_END), pcs);
}

static bool read_separate_data(struct hotspot *vm, struct blob *b, const uint8_t *h,
                               whet_bytes *pcs)
{
    uint64_t fixed = hotspot_member(vm, h, VM_NMETHOD_IMMUTABLE_DATA, 8);
    uint64_t changing = hotspot_member(vm, h, VM_BLOB_MUTABLE_DATA, 8);
    uint64_t scopes = fixed + offset_in(vm, h, VM_NMETHOD_SCOPES);
    b->verified_entry = b->code_start + hotspot_member(vm, h, VM_NMETHOD_VERIFIED_ENTRY, 2);
    b->frame_complete =
        b->code_start + (uint64_t)(int16_t)hotspot_member(vm, h, VM_BLOB_FRAME_COMPLETE, 2);
    b->deoptimizers[0] = b->address + offset_in(vm, h, VM_NMETHOD_DEOPTIMIZER);
    b->deoptimizers[1] = b->address + offset_in(vm, h, VM_NMETHOD_HANDLE_DEOPTIMIZER);
    return copy_part(vm, b, changing + offset_in(vm, h, VM_BLOB_RELOCATION_SIZE),
                     changing + offset_in(vm, h, VM_BLOB_MUTABLE_SIZE), &b->metadata) &&
           copy_part(vm, b, scopes, fixed + offset_in(vm, h, VM_NMETHOD_IMMUTABLE_SIZE),
                     &b->scopes) &&
           copy_part(vm, b, fixed + offset_in(vm, h, VM_NMETHOD_PCS_OFFSET), scopes, pcs);
}

static bool read_compiled_method(struct hotspot *vm, struct blob *b, const uint8_t *h)
{
    whet_bytes pcs;
    b->method = hotspot_member(vm, h, VM_NMETHOD_METHOD, 8);
    b->original_pc = (uint32_t)hotspot_member(vm, h, VM_NMETHOD_ORIGINAL_PC, 4);
    return b->method &&
           copy_part(vm, b, b->code_start, b->address + offset_in(vm, h, VM_BLOB_DATA_OFFSET),
                     &b->code) &&
           (has_separate_data(vm) ? read_separate_data : read_inner_data)(vm, b, h, &pcs) &&
           take_safepoints(vm, b, pcs);
}

/* The code of stubs is not copied, since the JVM goes on adding to some of their blobs. */
static bool read_blob(struct hotspot *vm, struct blob *b)
{
    uint8_t copy[2 * VM_LARGEST_STRUCT] = {0};
    const uint8_t *h;
    char name[LONGEST_NAME] = "";
    if (!read_header(vm, b->address, false, copy, &h, &b->stamp) || !b->stamp ||
        !runtime_read_some(&vm->runtime, hotspot_member(vm, h, VM_BLOB_NAME, 8), name,
                           sizeof name - 1))
        return false;
    b->end = b->address + hotspot_member(vm, h, VM_BLOB_SIZE, 4);
    b->code_start = has_separate_data(vm) ? b->address + offset_in(vm, h, VM_BLOB_CODE)
                                          : hotspot_member(vm, h, VM_BLOB_CODE, 8);
    uint64_t words = offset_in(vm, h, VM_BLOB_FRAME_WORDS);
    b->frame_size = words < LARGEST_PART ? 8 * (uint32_t)words : 0;
    if (bytes_ends_with(bytes_of(name), "nmethod"))
        return read_header(vm, b->address, true, copy, &h, &b->stamp) &&
               read_compiled_method(vm, b, h);
    b->is_adapter = bytes_starts_with(bytes_of(name), "I2C/C2I");
    b->is_dispatch = bytes_starts_with(bytes_of(name), "vtable chunks");
    const struct stream_function stubs = {
        .language = LANGUAGE_GENERATED, .is_compiled = true, .name = bytes_of(name)};
    return stream_functions_intern(vm->runtime.host->functions, stubs, &b->function, &vm->failure);
}

static void free_blob(struct blob *blob)
{
    vec_free(&blob->sources);
    arena_free(&blob->arena);
    free(blob);
}

void hotspot_forget_blobs(struct hotspot *vm)
{
    while (vm->blobs.count)
        free_blob(vm->blobs.data[--vm->blobs.count].blob);
    vec_free(&vm->blobs);
    vm->blob_bytes = 0;
}

/* Puts `blob` in place of those that it overlaps. */
static bool keep(struct hotspot *vm, struct blob *blob)
{
    if (!vec_reserve(&vm->blobs, 1, &vm->failure))
        return false;
    struct blob_place *all = vm->blobs.data;
    size_t first = sort_count_up_to(all, vm->blobs.count, sizeof *all, blob->address);
    size_t past = sort_count_below(all, vm->blobs.count, sizeof *all, blob->end);
    first -= first && all[first - 1].blob->end > blob->address;
    for (size_t i = first; i < past; i++)
        free_blob(all[i].blob);
    memmove(all + first + 1, all + past, (vm->blobs.count - past) * sizeof *all);
    all[first] = (struct blob_place){.address = blob->address, .blob = blob};
    vm->blobs.count += first + 1 - past;
    return true;
}

/* Once the process has ended, what was read earlier is the best. */
static bool is_current(const struct hotspot *vm, struct blob *blob)
{
    if (vm->runtime.time < blob->checked + TRUSTED_NANOSECONDS)
        return true;
    uint8_t copy[2 * VM_LARGEST_STRUCT] = {0};
    const uint8_t *header;
    uint64_t stamp;
    if (read_header(vm, blob->address, blob->method, copy, &header, &stamp) && stamp != blob->stamp)
        return false;
    blob->checked = vm->runtime.time;
    return true;
}

struct blob *hotspot_find_blob(struct hotspot *vm, uint64_t pc)
{
    size_t count = sort_count_up_to(vm->blobs.data, vm->blobs.count, sizeof *vm->blobs.data, pc);
    struct blob *blob = count ? vm->blobs.data[count - 1].blob : NULL;
    if (blob && pc < blob->end && is_current(vm, blob))
        return blob;
    if (vm->blob_bytes > MOST_KEPT_BYTES)
        hotspot_forget_blobs(vm);
    const struct code_heap *heap = hotspot_find_heap(vm, pc);
    uint64_t address = heap ? locate(vm, heap, pc) : 0;
    if (!address || !(blob = heap_new(struct blob, 1, &vm->failure)))
        return NULL;
    *blob = (struct blob){.address = address, .checked = vm->runtime.time};
    if (read_blob(vm, blob) && pc >= address && pc < blob->end && keep(vm, blob))
        return blob;
    free_blob(blob);
    return NULL;
}

struct safepoint *blob_next_safepoint(const struct blob *blob, uint64_t pc)
{
    size_t count = sort_count_below(blob->safepoints, blob->safepoint_count,
                                    sizeof *blob->safepoints, pc - blob->code_start);
    return count < blob->safepoint_count ? &blob->safepoints[count] : NULL;
}

uint64_t hotspot_original_pc(const struct unwind_target *target, const struct blob *blob,
                             uint64_t pc, uint64_t sp)
{
    if (blob->method && (pc == blob->deoptimizers[0] || pc == blob->deoptimizers[1]))
        stack_read(target, sp + blob->original_pc, &pc);
    return pc;
}

/* A scope begins with the offset of its caller's, the number of its method among the blob's
 * metadata, and one more than the offset of its bytecode. */
bool hotspot_resolve_safepoint(struct hotspot *vm, struct blob *blob, struct safepoint *at)
{
    if (at->count)
        return true;
    size_t first = blob->sources.count;
    for (uint32_t scope = at->scope; scope;) {
        struct cursor c = cursor_open_at(blob->scopes, scope, false);
        scope = hotspot_take_number(vm, &c);
        struct cursor slot =
            cursor_open_at(blob->metadata, 8 * ((uint64_t)hotspot_take_number(vm, &c) - 1), false);
        uint32_t offset = hotspot_take_number(vm, &c);
        const struct java_method *m = c.failed ? NULL : hotspot_find_method(vm, cursor_u64(&slot));
        if (!m || blob->sources.count - first == MOST_INLINED ||
            !vec_push(&blob->sources, &vm->failure,
                      stream_source_address(m->compiled,
                                            hotspot_line_at(vm, m, offset - (offset > 0))))) {
            blob->sources.count = first;
            return false;
        }
    }
    at->first = (uint32_t)first;
    at->count = (uint32_t)(blob->sources.count - first);
    return true;
}
