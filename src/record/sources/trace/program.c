/* SPDX-License-Identifier: MIT
 * Checks a process's executable and environment, and repeats an exec that tracing has spoilt. */
#include "record/sources/trace/program.h"

#include <limits.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/table.h"
#include "elf/elf.h"
#include "os/system.h"

static bool contains(whet_bytes text, const char *part)
{
    return scan_past(&text, part);
}

static const struct judged_file *judge_file(struct program_judge *judge, const char *path,
                                            const struct stat *about)
{
    struct judged_file *file =
        &judge->files[hash_pair(about->st_dev, about->st_ino) % COUNT_OF(judge->files)];
    if (file->device == about->st_dev && file->inode == about->st_ino &&
        file->changed.tv_sec == about->st_ctim.tv_sec &&
        file->changed.tv_nsec == about->st_ctim.tv_nsec)
        return file;
    *file = (struct judged_file){0};
    whet_error ignored;
    whet_bytes names;
    struct elf *elf = elf_open(path, &ignored);
    if (elf)
        *file = (struct judged_file){
            .device = about->st_dev,
            .inode = about->st_ino,
            .changed = about->st_ctim,
            .is_foreign = !arch_can_unwind(arch_of_elf(elf)),
            .has_leak_sanitizer =
                elf_section_data(elf, elf_find_section(elf, ".dynstr"), &names, &ignored) &&
                (contains(names, "__asan_init") || contains(names, "__lsan_"))};
    elf_close(elf);
    return file;
}

/* LeakSanitizer traces its own process at exit, and fails the program if it cannot. */
static bool checks_for_leaks(pid_t tid)
{
    whet_error ignored;
    AUTO_FREE byte_buffer environment = {0};
    return !system_thread_file(tid, tid, "environ", &environment, &ignored) ||
           !contains((whet_bytes){environment.data, environment.count}, "detect_leaks=0");
}

static bool read_link(const char *link, char name[PATH_MAX])
{
    ssize_t size = readlink(link, name, PATH_MAX - 1);
    name[MAX(size, 0)] = '\0';
    return size > 0;
}

bool program_suits_tracing(struct program_judge *judge, pid_t tid)
{
    struct thread_path link = system_thread_path(tid, tid, "exe");
    struct stat about;
    if (stat(link.text, &about) != 0)
        return true;
    const struct judged_file *file = judge_file(judge, link.text, &about);
    if (!file->is_foreign && !(file->has_leak_sanitizer && checks_for_leaks(tid)))
        return true;
    char name[PATH_MAX];
    if (!read_link(link.text, name))
        return false;
    if (file->is_foreign)
        warning(judge->warnings, "%s is not recorded, since its code is " ARCH_NONE_OF_OURS, name);
    else
        warning(judge->warnings,
                "%s has LeakSanitizer, which fails when traced, so it is not recorded; set "
                "ASAN_OPTIONS=detect_leaks=0",
                name);
    return false;
}

static bool grants_privilege(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && (((file.st_mode & S_ISUID) && file.st_uid != geteuid()) ||
                                      ((file.st_mode & S_ISGID) && file.st_gid != getegid()) ||
                                      getxattr(path, "security.capability", NULL, 0) > 0);
}

/* The program has not run an instruction, so its stack still begins with argc, argv and envp. Its
 * first instruction becomes a system call, in a private copy of the page. */
static bool repeat_exec(pid_t tid, struct cpu_registers registers, const char *path)
{
    const struct arch_system_call *how = registers.arch->system_call;
    unsigned word = registers.arch->word_size;
    uint64_t sp = cpu_register(&registers, REGISTER_SP);
    uint64_t count, path_address = (sp - PATH_MAX) & ~(uint64_t)7;
    if (!cpu_peek_words(tid, word, sp, &count, 1) ||
        !cpu_poke(tid, path_address, path, strlen(path) + 1) ||
        !cpu_poke(tid, cpu_register(&registers, REGISTER_PC), how->code, sizeof how->code))
        return false;
    cpu_set_word(&registers, how->entry_number, how->exec_number);
    cpu_set_word(&registers, how->arguments[0], path_address);
    cpu_set_word(&registers, how->arguments[1], sp + word);
    cpu_set_word(&registers, how->arguments[2], sp + word * (count + 2));
    cpu_write(tid, &registers);
    return true;
}

bool program_has_just_begun(const struct cpu_registers *registers)
{
    return (registers->call == SYS_execve || registers->call == SYS_execveat) &&
           cpu_get_call(registers).result == 0;
}

bool program_regain_privilege(pid_t tid, const struct cpu_registers *registers,
                              const whet_warnings *warnings)
{
    if (!program_has_just_begun(registers) || geteuid() == 0)
        return false;
    struct thread_path link = system_thread_path(tid, tid, "exe");
    char path[PATH_MAX];
    if (!read_link(link.text, path)) {
        warning(warnings, "a sample met the start of a program that this user may not read; if "
                          "that program is setuid, it ran without its privilege");
        return false;
    }
    if (!grants_privilege(link.text))
        return false;
    if (access(path, X_OK) == 0 && repeat_exec(tid, *registers, path))
        return true;
    warning(warnings, "%s ran without its privilege, since a sample met its start", path);
    return false;
}
