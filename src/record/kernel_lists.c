/* SPDX-License-Identifier: MIT
 * Reads /proc/modules and /proc/kallsyms (proc(5)). */
#include "record/kernel_lists.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/sort.h"
#include "record/kernel_bpf.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/kernel/module.h"

enum {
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

/* kallsyms has no sizes, and the next symbol does not tell: seccomp filters, which it does not
 * list, lie among the BPF programs. */
bool kernel_lists_generated(whet_bytes symbols, struct loaded_code *out, whet_error *err)
{
    AUTO_FREE VEC(struct stream_code) found = {0};
    CLEANUP(loaded_code_free) struct loaded_code exact = {0};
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
         (found.count == 0 || kernel_bpf_list(&exact, err));
    for (size_t i = 0; ok && i < found.count; i++) {
        struct stream_code piece = found.data[i];
        const struct stream_code *known = loaded_code_find(&exact, piece.start);
        piece.end = known && known->start == piece.start ? known->end
                                                         : saturating_add(piece.start, USUAL_SIZE);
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
