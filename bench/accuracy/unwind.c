/* SPDX-License-Identifier: MIT
 * The half of the oracle that unwinds what probe.c saved, with elfutils' libdw.
 * Usage: unwind MAPS STOPS. Each line of output is a stop:
 *
 *     THREAD RESUMED STOPPED SPIN_START SPIN_END WEIGHT sure|unsure ADDRESS...
 *
 * Addresses are in hexadecimal, innermost first. A return address has 1 subtracted. */
#include "probe.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_FRAMES = 16384,
    LARGEST_STACK = 64 << 20
};

static Dwfl *dwfl;
static struct stop stop;
static uint64_t chain[LONGEST_CHAIN];
static uint8_t stack[LARGEST_STACK];
static uint64_t frames[MOST_FRAMES];
static size_t frame_count;

static pid_t next_thread(Dwfl *unused, void *argument, void **thread)
{
    (void)unused, (void)argument;
    if (*thread)
        return 0;
    *thread = &stop;
    return 1;
}

static bool read_word(Dwfl *unused, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
    (void)unused, (void)argument;
    uint64_t offset = address - (stop.registers[DWARF_SP] - RED_ZONE);
    if (offset >= stop.stack_size || stop.stack_size - offset < sizeof *word)
        return false;
    memcpy(word, stack + offset, sizeof *word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument)
{
    (void)argument;
    return dwfl_thread_state_registers(thread, 0, DWARF_REGISTERS, stop.registers);
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc;
    (void)found;
    return -1;
}

/* Every process has the same vDSO. */
static int own_vdso(size_t size)
{
    int fd = memfd_create("vdso", 0);
    if (fd < 0 || write(fd, (void *)getauxval(AT_SYSINFO_EHDR), size) < 0)
        err(1, "vdso");
    return fd;
}

/* Makes libdw read .eh_frame itself, by marking the search table as absent in its private copy of
 * the file. In LLVM's libraries, that table leads to empty entries that hide real ones. */
static void hide_search_table(Dwfl_Module *module)
{
    GElf_Addr bias;
    Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
    GElf_Phdr header;
    for (int i = 0; elf && gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_GNU_EH_FRAME)
            ((uint8_t *)elf_rawfile(elf, NULL))[header.p_offset + 2] = DW_EH_PE_omit;
}

static void load_binaries(const char *maps_path)
{
    static const Dwfl_Callbacks files = {.find_debuginfo = no_debug_file};
    static const Dwfl_Thread_Callbacks threads = {
        .next_thread = next_thread,
        .memory_read = read_word,
        .set_initial_registers = set_registers,
    };
    FILE *maps = fopen(maps_path, "r");
    if (!maps)
        err(1, "%s", maps_path);
    dwfl = dwfl_begin(&files);
    for (char line[4200]; fgets(line, sizeof line, maps);) {
        *strchrnul(line, '\n') = 0;
        char *rest, *path = strchr(line, '/');
        uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (strstr(line, "[vdso]"))
            dwfl_report_elf(dwfl, "vdso", "vdso", own_vdso(end - start), start, false);
        else if (path && !strncmp(rest + strlen(" r--"), "p 00000000 ", strlen("p 00000000 ")))
            hide_search_table(dwfl_report_elf(dwfl, path, path, -1, start, false));
    }
    fclose(maps);
    if (dwfl_report_end(dwfl, NULL, NULL) || !dwfl_attach_state(dwfl, NULL, 1, &threads, NULL))
        errx(1, "%s: %s", maps_path, dwfl_errmsg(-1));
}

/* The caller frees the result, which is NULL if no CFI covers the address. */
static Dwarf_Frame *rules_at(uint64_t address, Dwarf_CFI *(*table)(Dwfl_Module *, Dwarf_Addr *))
{
    Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
    Dwarf_Addr bias = 0;
    Dwarf_CFI *cfi = module ? table(module, &bias) : NULL;
    Dwarf_Frame *rules;
    return cfi && !dwarf_cfi_addrframe(cfi, address - bias, &rules) ? rules : NULL;
}

/* Stops where there is no CFI, since libdw would go on by guessing. */
static int take_frame(Dwfl_Frame *frame, void *argument)
{
    bool *at_root = argument, is_exact;
    Dwarf_Addr pc;
    if (frame_count == MOST_FRAMES || !dwfl_frame_pc(frame, &pc, &is_exact))
        return DWARF_CB_ABORT;
    frames[frame_count++] = pc - !is_exact;
    Dwarf_Frame *rules = rules_at(pc - !is_exact, dwfl_module_eh_cfi);
    if (!rules)
        return DWARF_CB_ABORT;
    Dwarf_Op space[3], *operations;
    size_t count;
    /* This is how libdw says that the return address is undefined. */
    *at_root = !dwarf_frame_register(rules, DWARF_PC, space, &operations, &count) && !count &&
               operations == space;
    free(rules);
    return *at_root ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool unwind_by_cfi(void)
{
    bool at_root = false;
    dwfl_getthread_frames(dwfl, 1, take_frame, &at_root);
    return at_root;
}

/* The chain skips the innermost function's caller unless that function has set up its frame.
 * Go's .debug_frame says whether it has. */
static bool unwind_by_chain(void)
{
    frames[frame_count++] = stop.registers[DWARF_PC];
    Dwarf_Frame *rules = rules_at(frames[0], dwfl_module_dwarf_cfi);
    Dwarf_Op *cfa;
    size_t count;
    bool sure = rules && !dwarf_frame_cfa(rules, &cfa, &count) && count == 1 &&
                cfa->atom == DW_OP_bregx && cfa->number == DWARF_SP;
    if (sure) {
        uint64_t slot = stop.registers[DWARF_SP] + cfa->number2 - 8, caller = 0;
        if (stop.registers[DWARF_BP] != slot - 8 && (sure = read_word(NULL, slot, &caller, NULL)))
            frames[frame_count++] = caller - 1;
    }
    free(rules);
    for (size_t i = 0; i < stop.chain_length; i++)
        frames[frame_count++] = chain[i] - 1;
    return sure;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: unwind MAPS STOPS");
    load_binaries(argv[1]);
    FILE *stops = fopen(argv[2], "rb");
    if (!stops)
        err(1, "%s", argv[2]);
    /* A process that exits may cut off another thread's last stop. */
    while (fread(&stop, sizeof stop, 1, stops) == 1) {
        if (stop.chain_length > LONGEST_CHAIN || stop.stack_size > LARGEST_STACK)
            errx(1, "%s is damaged", argv[2]);
        if (fread(chain, sizeof *chain, stop.chain_length, stops) != stop.chain_length ||
            fread(stack, 1, stop.stack_size, stops) != stop.stack_size)
            break;
        frame_count = 0;
        bool sure = stop.weight && (stop.chain_length ? unwind_by_chain() : unwind_by_cfi());
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s",
               stop.thread, stop.resumed, stop.stopped, stop.spin_start, stop.spin_end, stop.weight,
               sure ? "sure" : "unsure");
        for (size_t i = 0; i < frame_count; i++)
            printf(" %" PRIx64, frames[i]);
        putchar('\n');
    }
    fclose(stops);
    return 0;
}
