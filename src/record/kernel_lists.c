/* SPDX-License-Identifier: MIT
 * Reads /proc/modules and /proc/kallsyms (proc(5)), and asks bpf(2) for the sizes of functions. */
#include "record/kernel_lists.h"

#include <inttypes.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/sort.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/kernel/module.h"

enum {
    MAX_BPF_FUNCTIONS = 256, /* The kernel's limit for one program. */
    USUAL_SIZE = 4 << 10, /* Of code without a known size, unless the next function comes first. */
};

/* _text is among the first of 100,000 symbols, so the reading stops there. */
uint64_t kernel_lists_text_address(void)
{
    FILE *symbols = fopen(KALLSYMS_PATH, "re");
    if (!symbols)
        return 0;
    uint64_t address = 0;
    for (char line[1024]; fgets(line, sizeof line, symbols);) {
        if (bytes_ends_with(bytes_of(line), " _text\n")) {
            address = strtoull(line, NULL, 16);
            break;
        }
    }
    fclose(symbols);
    return address;
}

/* A line is such as "ext4 1122304 1 - Live 0xffffffffc0a00000 (E)". */
bool kernel_lists_modules(struct loaded_code *out, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    bool ok = file_read_if_present("/proc/modules", &text, err);
    for (whet_bytes rest = {.data = text.data, .size = text.count}; ok && rest.size;) {
        whet_bytes line = fields_take_line(&rest), name;
        struct stream_code module = {.kind = STREAM_CODE_MODULE};
        uint64_t size;
        if (!scan_word(&line, &name) || !scan_text(&line, " ") || !scan_decimal(&line, &size) ||
            !scan_past(&line, " 0x") || !scan_hex(&line, &module.start))
            continue;
        char path[128];
        snprintf(path, sizeof path, "[%.*s]", BYTES(name));
        module.name = bytes_of(path);
        module.end = saturating_add(module.start, size);
        ok = loaded_code_add(out, module, err);
    }
    /* A module's size counts data that may be elsewhere, and perf wants no overlaps. */
    for (size_t i = 1; i < out->pieces.count; i++)
        out->pieces.data[i - 1].end = MIN(out->pieces.data[i - 1].end, out->pieces.data[i].start);
    return ok;
}

struct sized {
    uint64_t start;
    uint32_t size;
};

typedef VEC(struct sized) sizes;

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

static bool add_program_sizes(uint32_t id, sizes *out, whet_error *err)
{
    uint64_t starts[MAX_BPF_FUNCTIONS] = {0};
    uint32_t lengths[MAX_BPF_FUNCTIONS] = {0};
    struct bpf_prog_info info = {.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
                                 .jited_ksyms = (uintptr_t)starts,
                                 .nr_jited_func_lens = MAX_BPF_FUNCTIONS,
                                 .jited_func_lens = (uintptr_t)lengths};
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr); /* The kernel refuses stray bytes anywhere in the union. */
    attr.prog_id = id;
    AUTO_CLOSE int fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &attr);
    attr.info.bpf_fd = (uint32_t)fd;
    attr.info.info_len = sizeof info;
    attr.info.info = (uintptr_t)&info;
    if (fd < 0 || call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) != 0)
        return true;
    for (size_t i = 0; i < MAX_BPF_FUNCTIONS && starts[i]; i++)
        if (!vec_push(out, err, (struct sized){.start = starts[i], .size = lengths[i]}))
            return false;
    return true;
}

/* kallsyms has no sizes, and the next symbol does not tell: seccomp filters, which it does not
 * list, lie among the BPF programs. */
static bool list_bpf_sizes(sizes *out, whet_error *err)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    for (; call_bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0; attr.start_id = attr.next_id)
        if (!add_program_sizes(attr.next_id, out, err))
            return false;
    return sort_by_key(out->data, out->count, sizeof *out->data, err);
}

bool kernel_lists_generated(whet_bytes symbols, struct loaded_code *out, whet_error *err)
{
    AUTO_FREE VEC(struct stream_code) found = {0};
    AUTO_FREE sizes exact = {0};
    bool ok = true;
    struct kallsyms_entry entry;
    for (whet_bytes rest = symbols; ok && kallsyms_next(&rest, &entry);) {
        bool is_bpf = bytes_is(entry.module, "bpf");
        if (is_bpf || bytes_starts_with(entry.module, "__builtin__"))
            ok = vec_push(
                &found, err,
                (struct stream_code){.start = entry.address,
                                     .kind = is_bpf ? STREAM_CODE_BPF : STREAM_CODE_TRAMPOLINE,
                                     .name = entry.name});
    }
    ok = ok && sort_by_key(found.data, found.count, sizeof *found.data, err) &&
         (found.count == 0 || list_bpf_sizes(&exact, err));
    for (size_t i = 0; ok && i < found.count; i++) {
        struct stream_code piece = found.data[i];
        size_t place = sort_count_below(exact.data, exact.count, sizeof *exact.data, piece.start);
        bool is_known = place < exact.count && exact.data[place].start == piece.start;
        piece.end = saturating_add(piece.start, is_known ? exact.data[place].size : USUAL_SIZE);
        if (i + 1 < found.count)
            piece.end = MIN(piece.end, found.data[i + 1].start);
        ok = loaded_code_add(out, piece, err);
    }
    return ok;
}

bool kernel_lists_module_symbols(whet_bytes symbols, const struct stream_code *module,
                                 byte_buffer *out, whet_error *err)
{
    whet_bytes name = kernel_module_name(module->name);
    struct kallsyms_entry entry;
    for (whet_bytes rest = symbols; kallsyms_next(&rest, &entry);) {
        if (!bytes_equal(entry.module, name) || entry.address < module->start ||
            entry.address >= module->end)
            continue;
        char line[1024]; /* The kernel's names have at most 512 bytes. */
        snprintf(line, sizeof line, "%016" PRIx64 " %c %.*s\t[%.*s]\n",
                 entry.address - module->start, entry.type, BYTES(entry.name), BYTES(name));
        if (!buffer_append(out, line, strlen(line), err))
            return false;
    }
    return true;
}
