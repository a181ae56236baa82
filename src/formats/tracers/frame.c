/* SPDX-License-Identifier: MIT
 * Parses a tracer's frame by cutting off the parts around the name, from the outside in:
 *
 *     parse+36@/src/a.c:12           bpftrace, perhaps after "[inlined] "
 *     55d0c8e01284 parse+36 (/app)   bpftrace's mode "perf", and the verbose forms of bcc's tools
 *     parse+0x24 [app]               bcc
 *     app`parse+0x24                 DTrace
 *
 * All but the name may be missing, and the name may be an address. */
#include "formats/tracers/entries.h"

enum {
    SHORTEST_ADDRESS = 6,
};

/* Cuts "+36" or "+0x24" off the end. */
static bool cut_offset(whet_bytes *text)
{
    const uint8_t *plus = text->size ? memrchr(text->data, '+', text->size) : NULL;
    if (!plus || plus == text->data)
        return false;
    whet_bytes digits = bytes_from(*text, (size_t)(plus - text->data) + 1);
    uint64_t offset;
    bool found =
        scan_text(&digits, "0x") ? text_is_hex(digits, &offset) : text_is_decimal(digits, &offset);
    text->size = found ? (size_t)(plus - text->data) : text->size;
    return found;
}

/* Ends `*text` before its last `opening`, and sets `*tail` to what followed the opening. */
static bool cut_from_last(whet_bytes *text, const char *opening, whet_bytes *tail)
{
    size_t size = strlen(opening);
    for (size_t at = text->size; at >= size; at--) {
        if (memcmp(text->data + at - size, opening, size) == 0) {
            *tail = bytes_from(*text, at);
            text->size = at - size;
            return true;
        }
    }
    return false;
}

static bool is_address(whet_bytes word, uint64_t *address)
{
    bool has_digit = scan_text(&word, "0x");
    for (size_t i = 0; word.size >= SHORTEST_ADDRESS && i < word.size; i++)
        has_digit |= text_is_digit(word.data[i]);
    return has_digit && text_is_hex(word, address);
}

/* Takes "#3 " and an address off the front, unless the address is all there is. */
static bool scan_address(whet_bytes *text, uint64_t *address)
{
    whet_bytes rest = *text, word;
    uint64_t index;
    if (scan_text(&rest, "#") && scan_decimal(&rest, &index))
        *text = text_trim_start(rest);
    rest = *text;
    if (!scan_word(&rest, &word) || !is_address(word, address))
        return false;
    if (rest.size)
        *text = text_trim_start(rest);
    return true;
}

static void cut_module(whet_bytes *text, bool has_address, struct script_frame *frame)
{
    whet_bytes name = *text, module;
    bool is_bracketed = text_cut_suffix(&name, "]") && cut_from_last(&name, " [", &module);
    if (!is_bracketed) {
        name = *text;
        if (!has_address || !text_cut_suffix(&name, ")") ||
            !(cut_from_last(&name, " (/", &module) || cut_from_last(&name, " (", &module)))
            return;
        module = (whet_bytes){name.data + name.size + 2, text->size - name.size - strlen(" ()")};
    }
    /* A C++ name may end in brackets too, but has no offset before them. */
    whet_bytes bare = name;
    uint64_t address;
    if (!cut_offset(&bare) && !bytes_is(name, PROFILE_UNKNOWN) && !is_address(name, &address))
        return;
    cut_offset(&module);
    *text = name;
    frame->inlined |= bytes_is(module, "inlined");
    if (!frame->inlined && !bytes_is(module, PROFILE_UNKNOWN))
        frame->module = bytes_is(module, "kernel") ? bytes_of(STREAM_KERNEL_PATH) : module;
}

static void cut_source(whet_bytes *text, struct script_frame *frame)
{
    whet_bytes name = *text, file, digits;
    uint64_t line;
    if (!cut_from_last(&name, ":", &digits) || !text_is_decimal(digits, &line) || line > UINT32_MAX)
        return;
    for (whet_bytes head = name; cut_from_last(&head, "@", &file);) {
        whet_bytes bare = head;
        if (cut_offset(&bare)) {
            frame->file = bytes_from(name, head.size + 1);
            frame->line = (uint32_t)line;
            *text = head;
            return;
        }
    }
}

struct script_frame stack_frame_parse(whet_bytes text)
{
    struct script_frame frame = {.inlined = scan_text(&text, "[inlined] ")};
    bool has_address = scan_address(&text, &frame.address);
    cut_module(&text, has_address, &frame);
    cut_source(&text, &frame);
    cut_offset(&text);
    whet_bytes name = text;
    if (!frame.module.size && scan_past(&name, "`") && name.size) {
        frame.module = (whet_bytes){text.data, text.size - name.size - 1};
        text = name;
    }
    if (bytes_is(text, "<unwind failure>"))
        text = bytes_of(PROFILE_TRUNCATED);
    frame.symbol = bytes_is(text, PROFILE_UNKNOWN) ? (whet_bytes){0} : text;
    return frame;
}

static bool starts_with_any(whet_bytes text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (bytes_starts_with(text, *prefixes))
            return true;
    return false;
}

static bool is_any(whet_bytes text, const char *const *words)
{
    for (; *words; words++)
        if (bytes_is(text, *words))
            return true;
    return false;
}

int stack_frame_side(const struct script_frame *frame)
{
    /* Where Linux is entered, on x86-64 and AArch64. */
    static const char *const entries[] = {"entry_SYSCALL_",
                                          "entry_SYSENTER_",
                                          "do_syscall_64",
                                          "asm_sysvec_",
                                          "asm_exc_",
                                          "asm_common_interrupt",
                                          "ret_from_fork",
                                          "secondary_startup_64",
                                          "common_startup_64",
                                          "el0t_64_",
                                          "el0_sync",
                                          "el1h_64_",
                                          "__secondary_switched",
                                          NULL};
    static const char *const kernels[] = {"unix",        "genunix", "kernel", "kernel.development",
                                          "mach_kernel", "vmlinux", NULL};
    static const char *const starts[] = {
        "main",           "_start", "start_thread", "__libc_start_main", "__libc_start_call_main",
        "runtime.goexit", NULL};
    if (script_frame_is_kernel(frame) || is_any(frame->module, kernels) ||
        starts_with_any(frame->symbol, entries))
        return 1;
    return frame->address || is_any(frame->symbol, starts) ? -1 : 0;
}
