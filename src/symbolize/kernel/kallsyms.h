/* SPDX-License-Identifier: MIT
 * The lines of kallsyms: an address, nm's type letter, a name and, after a tab, "[MODULE]". */
#pragma once

#include "base/fields.h"

#define KALLSYMS_PATH "/proc/kallsyms"

struct kallsyms_entry {
    uint64_t address;
    uint8_t type;
    whet_bytes name;
    /* Empty for the kernel's image. Generated code has "bpf", or "__builtin__" and more. */
    whet_bytes module;
};

/* Takes the next well-formed line off `*rest`. */
static inline bool kallsyms_next(whet_bytes *rest, struct kallsyms_entry *entry)
{
    while (rest->size) {
        whet_bytes line = fields_take_line(rest);
        if (!fields_take_hex(&line, &entry->address) || line.size < 3)
            continue;
        entry->type = line.data[0];
        entry->name = bytes_from(line, 2);
        entry->module = (whet_bytes){0};
        const uint8_t *last = line.data + line.size - 1;
        const uint8_t *tab = *last == ']' ? memchr(entry->name.data, '\t', entry->name.size) : NULL;
        if (tab && last - tab > 2) {
            entry->name.size = (size_t)(tab - entry->name.data);
            entry->module = (whet_bytes){.data = tab + 2, .size = (size_t)(last - tab - 2)};
        }
        return true;
    }
    return false;
}
