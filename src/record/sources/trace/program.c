/* SPDX-License-Identifier: MIT
 * Checks a process's executable and environment for what tracing would break. */
#include <limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/scan.h"
#include "elf/elf.h"
#include "record/sources/trace/stops.h"

static bool contains(whet_bytes text, const char *part)
{
    return scan_past(&text, part);
}

/* LeakSanitizer traces its own process at exit, and fails the program if it cannot. */
static bool checks_for_leaks(pid_t pid, struct elf *elf)
{
    whet_error ignored;
    whet_bytes names;
    if (!elf_section_data(elf, elf_find_section(elf, ".dynstr"), &names, &ignored) ||
        !(contains(names, "__asan_init") || contains(names, "__lsan_")))
        return false;
    AUTO_FREE byte_buffer environment = {0};
    return !system_thread_file(pid, pid, "environ", &environment, &ignored) ||
           !contains((whet_bytes){environment.data, environment.count}, "detect_leaks=0");
}

static bool grants_privilege(const char *path)
{
    struct stat file;
    return geteuid() != 0 && stat(path, &file) == 0 &&
           (((file.st_mode & S_ISUID) && file.st_uid != geteuid()) ||
            ((file.st_mode & S_ISGID) && file.st_gid != getegid()) ||
            getxattr(path, "security.capability", NULL, 0) > 0);
}

bool program_suits_tracing(pid_t pid, bool has_just_started, const whet_warnings *warnings)
{
    struct thread_path link = system_thread_path(pid, pid, "exe");
    char name[PATH_MAX] = "";
    if (readlink(link.text, name, sizeof name - 1) < 0) {
        if (has_just_started)
            warning(warnings, "a program that this user may not read is not recorded; if it is "
                              "setuid, it ran without its privilege, since it was traced");
        return !has_just_started;
    }
    if (has_just_started && grants_privilege(link.text))
        warning(warnings, "%s ran without its privilege, since it was traced; record as root",
                name);
    whet_error ignored;
    struct elf *elf = elf_open(link.text, &ignored);
    bool is_32_bit = elf && !elf->is_64, has_leak_check = elf && checks_for_leaks(pid, elf);
    elf_close(elf);
    if (is_32_bit)
        warning(warnings, "%s is a 32-bit program, so it and what it starts are not recorded",
                name);
    else if (has_leak_check)
        warning(warnings,
                "%s has LeakSanitizer, which fails when traced, so it and what it starts are not "
                "recorded; set ASAN_OPTIONS=detect_leaks=0",
                name);
    return !is_32_bit && !has_leak_check;
}
