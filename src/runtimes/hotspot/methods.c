/* SPDX-License-Identifier: MIT
 * Reads a Java method's names and lines (HotSpot's oops/constMethod.hpp). */
#include "base/cursor.h"
#include "base/sort.h"
#include "runtimes/hotspot/hotspot.h"
#include "symbolize/names/java.h"

enum {
    TRUSTED_NANOSECONDS = 500000000,
    MOST_METHODS = 1 << 20,
    MOST_LINES = 1 << 24,
    LARGEST_TABLE = 256 << 10,
    USUAL_SYMBOL = 120, /* One read takes this much. */
    HAS_LINES = 1,      /* Among a method's flags. */
    LONG_STEP = 0xff,   /* In a table of lines. */
    FIRST_WITHOUT_ZEROS = 20,
    HIGH_BYTES = 64, /* How many values of a byte say that another follows. */
};

enum text {
    TEXT_CLASS,
    TEXT_METHOD,
    TEXT_SIGNATURE,
    TEXT_FILE,
};

uint32_t hotspot_take_number(const struct hotspot *vm, struct cursor *c)
{
    uint32_t sum = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint32_t byte = cursor_u8(c);
        sum += (byte - (vm->version >= FIRST_WITHOUT_ZEROS)) << shift;
        if (byte < 256 - HIGH_BYTES)
            break;
    }
    return sum;
}

static uint32_t take_signed(const struct hotspot *vm, struct cursor *c)
{
    uint32_t folded = hotspot_take_number(vm, c);
    return folded >> 1 ^ -(folded & 1);
}

static whet_bytes text_of(const struct hotspot *vm, enum text which)
{
    return (whet_bytes){vm->texts[which].data, vm->texts[which].count};
}

static bool read_symbol(struct hotspot *vm, uint64_t address, enum text which)
{
    uint8_t copy[VM_LARGEST_STRUCT] = {0};
    byte_buffer *out = &vm->texts[which];
    size_t got = runtime_read_some(&vm->runtime, address, copy, USUAL_SYMBOL);
    size_t size = hotspot_member(vm, copy, VM_SYMBOL_LENGTH, 2);
    uint64_t body = vm->facts[VM_SYMBOL_BODY] % USUAL_SYMBOL;
    out->count = 0;
    if (body + size <= got)
        return size && buffer_append(out, copy + body, size, &vm->failure);
    return size && vec_extend(out, size, &vm->failure) &&
           runtime_read(&vm->runtime, address + body, out->data, size);
}

static bool read_pooled(struct hotspot *vm, uint64_t pool, uint64_t index, enum text which)
{
    vm->texts[which].count = 0;
    return index &&
           read_symbol(vm, hotspot_read(vm, pool + vm->facts[VM_POOL_SIZE] + 8 * index, 8), which);
}

/* A byte holds a short step of the offset and of the line. */
static bool read_lines(struct hotspot *vm, struct java_method *m, uint64_t end)
{
    byte_buffer *table = &vm->name;
    uint64_t start = m->bytecode + m->bytecode_size;
    table->count = 0;
    if (!vec_extend(table, MIN(end - MIN(end, start), (uint64_t)LARGEST_TABLE), &vm->failure) ||
        !runtime_read(&vm->runtime, start, table->data, table->count))
        return false;
    struct cursor c = cursor_open((whet_bytes){table->data, table->count}, false);
    uint32_t offset = 0, line = 0;
    for (unsigned step; (step = cursor_u8(&c)); m->line_count++) {
        offset += step == LONG_STEP ? take_signed(vm, &c) : step >> 3;
        line += step == LONG_STEP ? take_signed(vm, &c) : step & 7;
        if (!vec_push(&vm->lines, &vm->failure, (struct java_line){.offset = offset, .line = line}))
            return false;
    }
    return !m->line_count || sort_by_key(vm->lines.data + m->first_line, m->line_count,
                                         sizeof *vm->lines.data, &vm->failure);
}

uint32_t hotspot_line_at(const struct hotspot *vm, const struct java_method *m, uint64_t offset)
{
    const struct java_line *lines = m->line_count ? vm->lines.data + m->first_line : NULL;
    size_t count = sort_count_up_to(lines, m->line_count, sizeof *lines, offset);
    return lines && count ? lines[count - 1].line : 0;
}

/* The file is given as a path from the root of the packages, such as "java/util/HashMap.java". */
static bool intern_functions(struct hotspot *vm, struct java_method *m)
{
    whet_error *err = &vm->failure;
    byte_buffer *all = &vm->name;
    whet_bytes class = text_of(vm, TEXT_CLASS), file = text_of(vm, TEXT_FILE);
    struct stream_function f = {.language = LANGUAGE_JAVA, .start_line = hotspot_line_at(vm, m, 0)};
    all->count = 0;
    if (!java_append_method(all, class, text_of(vm, TEXT_METHOD), err))
        return false;
    size_t name_end = all->count;
    if (!java_append_parameters(all, text_of(vm, TEXT_SIGNATURE), &f.serial, err))
        return false;
    size_t arguments_end = all->count;
    if (file.size &&
        (!buffer_append(all, class.data, class.size - bytes_basename(class).size, err) ||
         !buffer_append(all, file.data, file.size, err)))
        return false;
    f.name = (whet_bytes){all->data, name_end};
    f.arguments = (whet_bytes){all->data + name_end, arguments_end - name_end};
    f.file = (whet_bytes){all->data + arguments_end, all->count - arguments_end};
    struct stream_functions *functions = vm->runtime.host->functions;
    if (!stream_functions_intern(functions, f, &m->interpreted, err))
        return false;
    f.is_compiled = true;
    return stream_functions_intern(functions, f, &m->compiled, err) && m->compiled;
}

/* `copy` gets the "ConstMethod". A symbol begins with a random number of 16 bits and then its count
 * of references. 0 if the process cannot be read. */
static uint64_t read_stamp(const struct hotspot *vm, const struct java_method *m,
                           uint8_t copy[VM_LARGEST_STRUCT])
{
    uint64_t constant = hotspot_read(vm, m->address + vm->facts[VM_METHOD_CONSTANT], 8);
    if (!constant || !runtime_read(&vm->runtime, constant, copy, vm->facts[VM_CONSTANT_SIZE]))
        return 0;
    uint64_t stamp = hotspot_mix(constant, hotspot_member(vm, copy, VM_CONSTANT_POOL, 8));
    stamp = hotspot_mix(stamp, hotspot_member(vm, copy, VM_CONSTANT_CODE_SIZE, 6));
    return hotspot_mix(stamp, hotspot_read(vm, m->class_name, 8) >> 16) | 1;
}

static bool read_method(struct hotspot *vm, struct java_method *m)
{
    const uint64_t *f = vm->facts;
    uint8_t copy[VM_LARGEST_STRUCT] = {0};
    uint64_t constant = hotspot_read(vm, m->address + f[VM_METHOD_CONSTANT], 8);
    uint64_t pool = constant ? hotspot_read(vm, constant + f[VM_CONSTANT_POOL], 8) : 0;
    uint64_t class = pool ? hotspot_read(vm, pool + f[VM_POOL_HOLDER], 8) : 0;
    if (!class ||
        !read_symbol(vm, m->class_name = hotspot_read(vm, class + f[VM_CLASS_NAME], 8),
                     TEXT_CLASS) ||
        !(m->stamp = read_stamp(vm, m, copy)) ||
        !read_pooled(vm, pool, hotspot_member(vm, copy, VM_CONSTANT_NAME, 2), TEXT_METHOD) ||
        !read_pooled(vm, pool, hotspot_member(vm, copy, VM_CONSTANT_SIGNATURE, 2),
                     TEXT_SIGNATURE) ||
        !bytes_starts_with(text_of(vm, TEXT_SIGNATURE), "("))
        return false;
    if (!read_pooled(vm, pool, hotspot_read(vm, pool + f[VM_POOL_SOURCE_FILE], 2), TEXT_FILE))
        vm->texts[TEXT_FILE].count = 0;
    m->bytecode = constant + f[VM_CONSTANT_SIZE];
    m->bytecode_size = (uint32_t)hotspot_member(vm, copy, VM_CONSTANT_CODE_SIZE, 2);
    m->first_line = vm->lines.count;
    return (!(hotspot_member(vm, copy, VM_CONSTANT_FLAGS, 1) & HAS_LINES) ||
            read_lines(vm, m, constant + 8 * hotspot_member(vm, copy, VM_CONSTANT_WORDS, 4))) &&
           intern_functions(vm, m);
}

/* Once the process has ended, what was read earlier is the best. */
static bool is_current(const struct hotspot *vm, struct java_method *m)
{
    uint8_t copy[VM_LARGEST_STRUCT] = {0};
    if (vm->runtime.time < m->checked + TRUSTED_NANOSECONDS)
        return true;
    uint64_t stamp = read_stamp(vm, m, copy);
    if (stamp != m->stamp && (stamp || hotspot_read(vm, vm->facts[VM_HEAPS], 8)))
        return false;
    m->checked = vm->runtime.time;
    return true;
}

const struct java_method *hotspot_find_method(struct hotspot *vm, uint64_t address)
{
    if (vm->methods.count >= MOST_METHODS || vm->lines.count >= MOST_LINES) {
        vm->methods.count = vm->lines.count = 0;
        table_clear(&vm->by_address);
    }
    uint32_t id = 0, hash = hash_pair(address, 0);
    struct java_method *known = NULL, fresh = {.address = address, .checked = vm->runtime.time};
    for (struct table_probe p = table_find(&vm->by_address, hash); !known && table_next(&p, &id);)
        known = vm->methods.data[id].address == address ? &vm->methods.data[id] : NULL;
    if (known && is_current(vm, known))
        return known;
    if (!address || address % 8 || !read_method(vm, &fresh))
        return NULL;
    if (known)
        *known = fresh;
    return known || table_append(&vm->by_address, hash, &vm->methods, &id, &vm->failure, fresh)
               ? &vm->methods.data[id]
               : NULL;
}
