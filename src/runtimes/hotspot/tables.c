/* SPDX-License-Identifier: MIT
 * Reads the tables in which the JVM describes its own structs for debuggers (HotSpot's
 * runtime/vmStructs.hpp), and then what it sets up once as it starts. */
#include <stdio.h>

#include "runtimes/hotspot/hotspot.h"

enum {
    MOST_ROWS = 8192,
    LARGEST_ROW = 64,
    LONGEST_NAME = 48,
    LARGEST_INTERPRETER = 4 << 20,
    RETRY_NANOSECONDS = 10000000,
    VERSION_WITH_SEPARATE_DATA = 25,
};

static const char *const export_names[VM_EXPORT_COUNT] = {
    [VM_STRUCTS] = "gHotSpotVMStructs",
    [VM_STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [VM_STRUCT_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
    [VM_STRUCT_MEMBER] = "gHotSpotVMStructEntryFieldNameOffset",
    [VM_STRUCT_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
    [VM_STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [VM_STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [VM_TYPES] = "gHotSpotVMTypes",
    [VM_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [VM_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [VM_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

/* A row without a member is for the size of the type. A fact may have a row for each version. */
static const struct source {
    enum vm_fact fact;
    const char *type, *member;
} sources[] = {
    {VM_MAJOR_VERSION, "Abstract_VM_Version", "_vm_major_version"},
    {VM_FLAGS, "JVMFlag", "flags"},
    {VM_FLAG_COUNT, "JVMFlag", "numFlags"},
    {VM_FLAG_NAME, "JVMFlag", "_name"},
    {VM_FLAG_ADDRESS, "JVMFlag", "_addr"},
    {VM_FLAG_SIZE, "JVMFlag", ""},
    {VM_CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address"},
    {VM_INTERPRETER_QUEUE, "AbstractInterpreter", "_code"},
    {VM_QUEUE_BUFFER, "StubQueue", "_stub_buffer"},
    {VM_QUEUE_END, "StubQueue", "_queue_end"},
    {VM_CODELET_SIZE, "InterpreterCodelet", "_size"},
    {VM_CODELET_DESCRIPTION, "InterpreterCodelet", "_description"},
    {VM_HEAPS, "CodeCache", "_heaps"},
    {VM_ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {VM_ARRAY_DATA, "GrowableArray<int>", "_data"},
    {VM_HEAP_MEMORY, "CodeHeap", "_memory"},
    {VM_HEAP_SEGMENT_MAP, "CodeHeap", "_segmap"},
    {VM_HEAP_SEGMENT_BITS, "CodeHeap", "_log2_segment_size"},
    {VM_SPACE_START, "VirtualSpace", "_low_boundary"},
    {VM_SPACE_END, "VirtualSpace", "_high_boundary"},
    {VM_BLOCK_IS_USED, "HeapBlock::Header", "_used"},
    {VM_BLOCK_SIZE, "HeapBlock", ""},
    {VM_BLOB_NAME, "CodeBlob", "_name"},
    {VM_BLOB_SIZE, "CodeBlob", "_size"},
    {VM_BLOB_FRAME_WORDS, "CodeBlob", "_frame_size"},
    {VM_BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset"},
    {VM_BLOB_DATA_OFFSET, "CodeBlob", "_data_offset"},
    {VM_NMETHOD_SIZE, "nmethod", ""},
    {VM_NMETHOD_METHOD, "CompiledMethod", "_method"},
    {VM_NMETHOD_METHOD, "nmethod", "_method"},
    {VM_NMETHOD_COMPILE_ID, "nmethod", "_compile_id"},
    {VM_NMETHOD_ORIGINAL_PC, "nmethod", "_orig_pc_offset"},
    {VM_NMETHOD_PCS_OFFSET, "nmethod", "_scopes_pcs_offset"},
    {VM_PC_OFFSET, "PcDesc", "_pc_offset"},
    {VM_PC_SCOPE, "PcDesc", "_scope_decode_offset"},
    {VM_PC_SIZE, "PcDesc", ""},
    {VM_METHOD_CONSTANT, "Method", "_constMethod"},
    {VM_CONSTANT_POOL, "ConstMethod", "_constants"},
    {VM_CONSTANT_WORDS, "ConstMethod", "_constMethod_size"},
    {VM_CONSTANT_FLAGS, "ConstMethod", "_flags"},
    {VM_CONSTANT_FLAGS, "ConstMethod", "_flags._flags"},
    {VM_CONSTANT_CODE_SIZE, "ConstMethod", "_code_size"},
    {VM_CONSTANT_NAME, "ConstMethod", "_name_index"},
    {VM_CONSTANT_SIGNATURE, "ConstMethod", "_signature_index"},
    {VM_CONSTANT_SIZE, "ConstMethod", ""},
    {VM_POOL_HOLDER, "ConstantPool", "_pool_holder"},
    {VM_POOL_SOURCE_FILE, "ConstantPool", "_source_file_name_index"},
    {VM_POOL_SIZE, "ConstantPool", ""},
    {VM_CLASS_NAME, "Klass", "_name"},
    {VM_SYMBOL_LENGTH, "Symbol", "_length"},
    {VM_SYMBOL_BODY, "Symbol", "_body"},
    {VM_BLOB_CODE, "CodeBlob", "_code_begin"},
    {VM_BLOB_CODE, "CodeBlob", "_code_offset"},
    {VM_NMETHOD_VERIFIED_ENTRY, "nmethod", "_verified_entry_point"},
    {VM_NMETHOD_VERIFIED_ENTRY, "nmethod", "_verified_entry_offset"},
    {VM_NMETHOD_DEOPTIMIZER, "CompiledMethod", "_deopt_handler_begin"},
    {VM_NMETHOD_DEOPTIMIZER, "nmethod", "_deopt_handler_offset"},
    {VM_NMETHOD_HANDLE_DEOPTIMIZER, "CompiledMethod", "_deopt_mh_handler_begin"},
    {VM_NMETHOD_HANDLE_DEOPTIMIZER, "nmethod", "_deopt_mh_handler_offset"},
    {VM_NMETHOD_SCOPES, "CompiledMethod", "_scopes_data_begin"},
    {VM_NMETHOD_SCOPES, "nmethod", "_scopes_data_offset"},
    {VM_NMETHOD_METADATA_OFFSET, "nmethod", "_metadata_offset"},
    {VM_NMETHOD_PCS_END, "nmethod", "_dependencies_offset"},
    {VM_BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data"},
    {VM_BLOB_MUTABLE_SIZE, "CodeBlob", "_mutable_data_size"},
    {VM_BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size"},
    {VM_NMETHOD_IMMUTABLE_DATA, "nmethod", "_immutable_data"},
    {VM_NMETHOD_IMMUTABLE_SIZE, "nmethod", "_immutable_data_size"},
};

bool hotspot_examine(struct runtime *runtime, struct elf *binary,
                     const struct elf_symbols *exported)
{
    (void)binary;
    for (size_t i = 0; i < VM_EXPORT_COUNT; i++)
        if (!elf_symbols_find(exported, bytes_of(export_names[i]),
                              &((struct hotspot *)runtime)->exports[i]))
            return false;
    return true;
}

struct name {
    char text[LONGEST_NAME];
};

static struct name read_name(const struct hotspot *vm, uint64_t address)
{
    struct name name = {{0}};
    runtime_read_some(&vm->runtime, address, name.text, sizeof name.text - 1);
    return name;
}

static uint64_t word_in(const uint8_t row[LARGEST_ROW + 8], uint64_t offset)
{
    uint64_t word;
    memcpy(&word, row + offset % LARGEST_ROW, sizeof word);
    return word;
}

static void take_row(struct hotspot *vm, const char *type, uint64_t member, uint64_t value)
{
    struct name name = {{0}};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (strcmp(sources[i].type, type) != 0)
            continue;
        if (member && !*name.text && !*(name = read_name(vm, member)).text)
            return;
        if (strcmp(sources[i].member, name.text) == 0)
            vm->facts[sources[i].fact] = value;
    }
}

static void read_table(struct hotspot *vm, const uint64_t *e, bool of_types)
{
    uint64_t at = e[of_types ? VM_TYPES : VM_STRUCTS], type = 0;
    uint64_t stride = MIN(e[of_types ? VM_TYPE_STRIDE : VM_STRUCT_STRIDE], (uint64_t)LARGEST_ROW);
    uint8_t row[LARGEST_ROW + 8] = {0};
    struct name name = {{0}};
    for (size_t i = 0; i < MOST_ROWS && runtime_read(&vm->runtime, at + i * stride, row, stride);
         i++) {
        uint64_t before = type;
        if (!(type = word_in(row, e[of_types ? VM_TYPE_NAME : VM_STRUCT_TYPE])))
            return;
        if (type != before)
            name = read_name(vm, type);
        bool is_static = (uint32_t)word_in(row, e[VM_STRUCT_IS_STATIC]);
        if (of_types)
            take_row(vm, name.text, 0, word_in(row, e[VM_TYPE_SIZE]));
        else
            take_row(vm, name.text, word_in(row, e[VM_STRUCT_MEMBER]),
                     word_in(row, e[is_static ? VM_STRUCT_ADDRESS : VM_STRUCT_OFFSET]));
    }
}

static bool has_facts(const struct hotspot *vm, enum vm_fact first, enum vm_fact end)
{
    while (first < end && vm->facts[first] != UINT64_MAX)
        first++;
    return first == end;
}

static bool read_facts(struct hotspot *vm)
{
    uint64_t exported[VM_EXPORT_COUNT];
    for (size_t i = 0; i < VM_EXPORT_COUNT; i++)
        exported[i] = hotspot_read(vm, vm->exports[i] + vm->runtime.bias, 8);
    memset(vm->facts, 0xff, sizeof vm->facts);
    read_table(vm, exported, false);
    read_table(vm, exported, true);
    if (!(vm->version = (unsigned)hotspot_read(vm, vm->facts[VM_MAJOR_VERSION], 4)))
        return false;
    bool is_known = vm->version == VERSION_WITH_SEPARATE_DATA
                        ? has_facts(vm, VM_BLOB_MUTABLE_DATA, VM_FACT_COUNT)
                        : (vm->version == 17 || vm->version == 21) &&
                              has_facts(vm, VM_NMETHOD_METADATA_OFFSET, VM_BLOB_MUTABLE_DATA);
    if (is_known && has_facts(vm, 0, VM_NMETHOD_METADATA_OFFSET) &&
        vm->facts[VM_NMETHOD_SIZE] <= VM_LARGEST_STRUCT &&
        vm->facts[VM_CONSTANT_SIZE] <= VM_LARGEST_STRUCT && vm->facts[VM_PC_SIZE] - 8 < 64)
        return true;
    /* The tables of a process that has just ended are cut short. */
    if (hotspot_read(vm, vm->facts[VM_MAJOR_VERSION], 4))
        snprintf(vm->runtime.refusal, sizeof vm->runtime.refusal,
                 "in HotSpot %u, which whet cannot read, so its frames are native; whet reads 17, "
                 "21 and 25",
                 vm->version);
    return false;
}

static void read_flags(struct hotspot *vm)
{
    const uint64_t *f = vm->facts;
    uint64_t flag = hotspot_read(vm, f[VM_FLAGS], 8), count = hotspot_read(vm, f[VM_FLAG_COUNT], 8);
    for (size_t i = 0; i < MIN(count, (uint64_t)MOST_ROWS); i++, flag += f[VM_FLAG_SIZE]) {
        struct name name = read_name(vm, hotspot_read(vm, flag + f[VM_FLAG_NAME], 8));
        bool *value = strcmp(name.text, "PreserveFramePointer") == 0 ? &vm->keeps_frame_pointers
                      : strcmp(name.text, "DebugNonSafepoints") == 0 ? &vm->describes_all_code
                                                                     : NULL;
        if (value)
            *value = hotspot_read(vm, hotspot_read(vm, flag + f[VM_FLAG_ADDRESS], 8), 1) != 0;
    }
}

static bool read_heaps(struct hotspot *vm)
{
    const uint64_t *f = vm->facts;
    uint64_t array = hotspot_read(vm, f[VM_HEAPS], 8);
    uint64_t count = hotspot_read(vm, array + f[VM_ARRAY_LENGTH], 4);
    uint64_t items = hotspot_read(vm, array + f[VM_ARRAY_DATA], 8);
    for (size_t i = 0; i < MIN(count, (uint64_t)VM_MOST_HEAPS); i++) {
        uint64_t heap = hotspot_read(vm, items + 8 * i, 8), memory = heap + f[VM_HEAP_MEMORY];
        vm->heaps[i] = (struct code_heap){
            .start = hotspot_read(vm, memory + f[VM_SPACE_START], 8),
            .end = hotspot_read(vm, memory + f[VM_SPACE_END], 8),
            .segment_map = hotspot_read(vm, heap + f[VM_HEAP_SEGMENT_MAP] + f[VM_SPACE_START], 8),
            .segment_bits = hotspot_read(vm, heap + f[VM_HEAP_SEGMENT_BITS], 4) % 32};
    }
    return count;
}

/* The interpreter is a row of "codelets", each of which begins with its size and description. */
static bool read_interpreter(struct hotspot *vm)
{
    const uint64_t *f = vm->facts;
    uint64_t queue = hotspot_read(vm, f[VM_INTERPRETER_QUEUE], 8);
    size_t size = MIN(hotspot_read(vm, queue + f[VM_QUEUE_END], 4), (uint64_t)LARGEST_INTERPRETER);
    byte_buffer *code = &vm->interpreter_code;
    vm->interpreter = hotspot_read(vm, queue + f[VM_QUEUE_BUFFER], 8);
    code->count = vm->entries.count = 0;
    if (!size || !vec_extend(code, size + VM_LARGEST_STRUCT, &vm->failure) ||
        !runtime_read(&vm->runtime, vm->interpreter, code->data, size))
        return false;
    code->count = size;
    bool has_last = false;
    for (size_t at = 0, length = 1; at < size && length; at += length) {
        length = MIN(hotspot_member(vm, code->data + at, VM_CODELET_SIZE, 4), size - at);
        struct name name =
            read_name(vm, hotspot_member(vm, code->data + at, VM_CODELET_DESCRIPTION, 8));
        struct method_entry entry = {.start = at, .end = at + length};
        has_last |= strcmp(name.text, "deoptimization entry points") == 0;
        if (!bytes_starts_with(bytes_of(name.text), "method entry point"))
            continue;
        hotspot_study_entry(vm, &entry);
        if (!vec_push(&vm->entries, &vm->failure, entry))
            return false;
    }
    return has_last;
}

bool hotspot_get_ready(struct hotspot *vm)
{
    if (vm->is_ready || vm->runtime.time < vm->next_try || *vm->runtime.refusal)
        return vm->is_ready;
    vm->next_try = vm->runtime.time + RETRY_NANOSECONDS;
    if (!vm->has_facts && !(vm->has_facts = read_facts(vm)))
        return false;
    vm->call_stub_return = hotspot_read(vm, vm->facts[VM_CALL_STUB_RETURN], 8);
    vm->is_ready = vm->call_stub_return && read_heaps(vm) && read_interpreter(vm);
    if (vm->is_ready)
        read_flags(vm);
    return vm->is_ready;
}
