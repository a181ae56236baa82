/* SPDX-License-Identifier: MIT
 * What the files of this folder share. Names in quotes are those of HotSpot's source.
 *
 * The JVM runs on while its code and metadata are read, some tens of milliseconds after a sample.
 * Both outlive the frames that use them by at least a garbage collection, but their memory is used
 * again in the end. So whatever is kept of them is compared with the process from time to time. */
#pragma once

#include "base/cursor.h"
#include "runtimes/runtime.h"

/* The members and sizes that whet needs, of those that the JVM describes. */
enum vm_fact {
    VM_MAJOR_VERSION,
    VM_FLAGS,
    VM_FLAG_COUNT,
    VM_FLAG_NAME,
    VM_FLAG_ADDRESS,
    VM_FLAG_SIZE,
    VM_CALL_STUB_RETURN,
    VM_INTERPRETER_QUEUE,
    VM_QUEUE_BUFFER,
    VM_QUEUE_END,
    VM_CODELET_SIZE,
    VM_CODELET_DESCRIPTION,
    VM_HEAPS,
    VM_ARRAY_LENGTH,
    VM_ARRAY_DATA,
    VM_HEAP_MEMORY,
    VM_HEAP_SEGMENT_MAP,
    VM_HEAP_SEGMENT_BITS,
    VM_SPACE_START,
    VM_SPACE_END,
    VM_BLOCK_IS_USED,
    VM_BLOCK_SIZE,
    VM_BLOB_NAME,
    VM_BLOB_SIZE,
    VM_BLOB_FRAME_WORDS,
    VM_BLOB_FRAME_COMPLETE,
    VM_BLOB_DATA_OFFSET,
    VM_NMETHOD_SIZE,
    VM_NMETHOD_METHOD,
    VM_NMETHOD_COMPILE_ID,
    VM_NMETHOD_ORIGINAL_PC,
    VM_NMETHOD_PCS_OFFSET,
    VM_PC_OFFSET,
    VM_PC_SCOPE,
    VM_PC_SIZE,
    VM_METHOD_CONSTANT,
    VM_CONSTANT_POOL,
    VM_CONSTANT_WORDS,
    VM_CONSTANT_FLAGS,
    VM_CONSTANT_CODE_SIZE,
    VM_CONSTANT_NAME,
    VM_CONSTANT_SIGNATURE,
    VM_CONSTANT_SIZE,
    VM_POOL_HOLDER,
    VM_POOL_SOURCE_FILE,
    VM_POOL_SIZE,
    VM_CLASS_NAME,
    VM_SYMBOL_LENGTH,
    VM_SYMBOL_BODY,
    /* These are addresses in 17 and 21, and offsets in 25. */
    VM_BLOB_CODE,
    VM_NMETHOD_VERIFIED_ENTRY,
    VM_NMETHOD_DEOPTIMIZER,
    VM_NMETHOD_HANDLE_DEOPTIMIZER,
    VM_NMETHOD_SCOPES,
    /* Only in 17 and 21, where an nmethod holds all of its data. */
    VM_NMETHOD_METADATA_OFFSET,
    VM_NMETHOD_PCS_END,
    /* Only in 25. */
    VM_BLOB_MUTABLE_DATA,
    VM_BLOB_MUTABLE_SIZE,
    VM_BLOB_RELOCATION_SIZE,
    VM_NMETHOD_IMMUTABLE_DATA,
    VM_NMETHOD_IMMUTABLE_SIZE,
    VM_FACT_COUNT,
};

/* The variables through which the JVM exports those tables. */
enum vm_export {
    VM_STRUCTS,
    VM_STRUCT_STRIDE,
    VM_STRUCT_TYPE,
    VM_STRUCT_MEMBER,
    VM_STRUCT_IS_STATIC,
    VM_STRUCT_OFFSET,
    VM_STRUCT_ADDRESS,
    VM_TYPES,
    VM_TYPE_STRIDE,
    VM_TYPE_NAME,
    VM_TYPE_SIZE,
    VM_EXPORT_COUNT,
};

enum {
    VM_MOST_HEAPS = 8,
    VM_LARGEST_STRUCT = 512,
};

struct code_heap {
    uint64_t start, end, segment_map;
    unsigned segment_bits;
};

/* A part of the interpreter that begins a method. Its members are offsets in the interpreter. */
struct method_entry {
    uint64_t start, end;
    /* Where it begins the frame, and before that on x86-64, where it pops the return address. On
     * AArch64, where it stores the caller's stack pointer, which ends the frame's making. They are
     * 0 in an entry that makes no frame. */
    uint64_t push, pop, last_store;
};

/* A "PcDesc": the place in the source of the code that ends at an offset. */
struct safepoint {
    uint64_t offset;
    uint32_t scope;
    uint32_t first, count; /* Of its source frames, in its blob's. 0 until they are needed. */
};

/* A "CodeBlob": a compiled method or some stubs. */
struct blob {
    uint64_t address, end;
    uint64_t stamp, checked; /* A hash of what never changes in it, and when that was last read. */
    uint64_t code_start;
    whet_bytes code;
    uint32_t frame_size; /* With the return address, in bytes; 0 if it varies. */
    uint32_t function;   /* Of stubs. */
    bool is_adapter, is_dispatch;

    /* Of a compiled method. */
    uint64_t method;
    uint64_t verified_entry, frame_complete, deoptimizers[2];
    uint32_t original_pc; /* Where in its frame a deoptimized method keeps its return address. */
    struct safepoint *safepoints;
    size_t safepoint_count;
    whet_bytes scopes, metadata;
    VEC(uint64_t) sources;

    struct arena arena;
};

struct java_line {
    uint64_t offset;
    uint32_t line;
};

struct java_method {
    uint64_t address;
    uint64_t class_name; /* The address of that symbol. */
    uint64_t stamp, checked;
    uint64_t bytecode;
    uint32_t bytecode_size;
    uint32_t interpreted, compiled; /* Its two functions. */
    size_t first_line, line_count;
};

/* A frame that a step has left, and what its name cannot be told without. */
struct interpreted_frame {
    uint64_t sp, pc;
    uint64_t source; /* 0 between two methods. */
};

struct hotspot {
    struct runtime runtime;
    uint64_t exports[VM_EXPORT_COUNT]; /* Addresses in the binary. */

    bool has_facts, is_ready;
    uint64_t next_try;
    uint64_t facts[VM_FACT_COUNT]; /* An offset, a size, or a static member's address. */
    unsigned version;
    bool keeps_frame_pointers, describes_all_code; /* Two of its flags. */
    uint64_t call_stub_return;
    struct code_heap heaps[VM_MOST_HEAPS];
    uint64_t interpreter;
    byte_buffer interpreter_code;
    VEC(struct method_entry) entries;

    VEC(struct blob_place) blobs; /* By address. */
    size_t blob_bytes;
    VEC(struct java_method) methods;
    struct table by_address;
    VEC(struct java_line) lines;
    byte_buffer texts[4], name;
    VEC(struct interpreted_frame) interpreted;
    uint64_t interpreted_in; /* The walk that left those, by the runtime's count. */
    whet_error failure;      /* Of a step, which cannot return one. */
};

/* 0 if it cannot be read. `size` is at most 8. */
static inline uint64_t hotspot_read(const struct hotspot *vm, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return runtime_read(&vm->runtime, address, &value, size) ? value : 0;
}

/* A member of a struct of which `copy` has VM_LARGEST_STRUCT bytes. */
static inline uint64_t hotspot_member(const struct hotspot *vm, const uint8_t *copy,
                                      enum vm_fact member, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, copy + vm->facts[member] % (VM_LARGEST_STRUCT - sizeof value), size);
    return value;
}

static inline uint64_t hotspot_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* Takes a number of a "CompressedReadStream". */
uint32_t hotspot_take_number(const struct hotspot *vm, struct cursor *c);

/* The functions below give NULL or false for what the process does not show. If memory runs out,
 * they also set `failure`. */

/* tables.c */
bool hotspot_examine(struct runtime *runtime, struct elf *binary,
                     const struct elf_symbols *exported);
bool hotspot_get_ready(struct hotspot *vm);

/* code.c. A blob lasts until the next call of hotspot_find_blob(). */
const struct code_heap *hotspot_find_heap(const struct hotspot *vm, uint64_t pc);
struct blob *hotspot_find_blob(struct hotspot *vm, uint64_t pc);
/* The first at or after `pc`. */
struct safepoint *blob_next_safepoint(const struct blob *blob, uint64_t pc);
bool hotspot_resolve_safepoint(struct hotspot *vm, struct blob *blob, struct safepoint *at);
void hotspot_forget_blobs(struct hotspot *vm);

/* methods.c. A method lasts until the next call. */
const struct java_method *hotspot_find_method(struct hotspot *vm, uint64_t address);
uint32_t hotspot_line_at(const struct hotspot *vm, const struct java_method *method,
                         uint64_t offset);

/* step.c */
enum step hotspot_step(struct runtime *runtime, const struct unwind_target *target,
                       struct registers *registers);
/* Sets an entry's other members from its bounds. */
void hotspot_study_entry(const struct hotspot *vm, struct method_entry *entry);

static inline bool hotspot_is_in_interpreter(const struct hotspot *vm, uint64_t pc)
{
    return pc - vm->interpreter < vm->interpreter_code.count;
}

/* The return address that a frame had before it was deoptimized, or else `pc`. */
uint64_t hotspot_original_pc(const struct unwind_target *target, const struct blob *blob,
                             uint64_t pc, uint64_t sp);
