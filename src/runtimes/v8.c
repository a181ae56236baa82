/* SPDX-License-Identifier: MIT
 * V8, as Node embeds it. Its code keeps frame pointers, and it names that code in a perf map or a
 * jitdump if it is told to (V8's src/logging/log.cc and src/diagnostics/perf-jit.cc). */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "base/scan.h"
#include "runtimes/runtime.h"

enum {
    COLUMN_BITS = 12,
    LINES_SHIFT = 64,            /* V8 counts on an ELF header in front of the code. */
    LARGEST_BARE_LOG = 16 << 10, /* Of a brief process. A log of any use is larger. */
};

static bool examine(struct runtime *runtime, struct elf *binary, const struct elf_symbols *exported)
{
    (void)runtime;
    (void)binary;
    return elf_symbols_find(exported, bytes_of("node_module_register"), &(uint64_t){0});
}

static bool is_program(whet_bytes name)
{
    return bytes_is(name, "node") || bytes_is(name, "nodejs");
}

static bool has_flag(whet_bytes command_line, const char *start)
{
    for (whet_bytes word; command_line.size; command_line = bytes_from(command_line, word.size + 1))
        if (bytes_starts_with(word = bytes_until_nul(command_line), start))
            return true;
    return false;
}

/* The flags also make each isolate open a log, and no flag that Node takes from its environment
 * prevents that. */
static bool tidy(const struct runtime_traces *traces)
{
    whet_bytes words = traces->command_line;
    bool wants_log = has_flag(words, "--prof") || has_flag(words, "--log") ||
                     has_flag(words, "--perf") || has_flag(words, "--ll");
    int fd = wants_log ? -1 : openat(traces->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    char pattern[64];
    snprintf(pattern, sizeof pattern, "isolate-0x*-%u-v8.log", traces->own_pid);
    struct stat status;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (fnmatch(pattern, entry->d_name, 0) == 0 &&
            fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime >= traces->started &&
            (words.size || status.st_size <= LARGEST_BARE_LOG))
            unlinkat(fd, entry->d_name, 0);
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
    return has_flag(words, "--logfile=+") ||
           (!has_flag(words, "--perf-basic") && !has_flag(words, "--perf_basic"));
}

static bool cut_number(whet_bytes *text, uint64_t *value)
{
    const uint8_t *colon = text->size ? memrchr(text->data, ':', text->size) : NULL;
    if (!colon || !text_is_decimal(bytes_from(*text, (size_t)(colon + 1 - text->data)), value))
        return false;
    text->size = (size_t)(colon - text->data);
    return true;
}

/* Both the name and the script may have spaces. */
static size_t find_script(whet_bytes text)
{
    static const char *const starts[] = {" /", " file://", " node:"};
    size_t at = text.size;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        at = MIN(at, text_until(text, starts[i]).size);
    const uint8_t *space = at == text.size && at ? memrchr(text.data, ' ', text.size) : NULL;
    return space ? (size_t)(space - text.data) : at;
}

/* "JS:*name /app.js:12:3", where the mark tells the tier: '~' is the interpreter, '^' the baseline
 * compiler, and '+' and '*' optimize. The first two give lines by the offsets of bytecode. */
static bool read_name(struct stream_function *f, uint64_t *lines_shift)
{
    whet_bytes text = f->name;
    uint64_t line, column;
    if (!(scan_text(&text, "JS:") || scan_text(&text, "LazyCompile:") ||
          scan_text(&text, "Function:") || scan_text(&text, "InterpretedFunction:") ||
          scan_text(&text, "Script:") || scan_text(&text, "Eval:")))
        return false;
    bool is_optimized = scan_text(&text, "*") || scan_text(&text, "+");
    f->is_compiled = is_optimized || scan_text(&text, "^") || !scan_text(&text, "~");
    if (is_optimized)
        scan_text(&text, "'");
    f->language = LANGUAGE_JAVASCRIPT;
    f->name = text;
    if (cut_number(&text, &column)) {
        if (!cut_number(&text, &line)) /* Before Node 20 there is no column. */
            line = column;
        f->name.size = find_script(text);
        f->file = bytes_from(text, f->name.size + 1);
        scan_text(&f->file, "file://");
        f->start_line = (uint32_t)line;
        f->serial = (uint32_t)((line << COLUMN_BITS) + column);
    }
    f->name = text_trim(f->name).size ? text_trim(f->name) : bytes_of("(anonymous)");
    *lines_shift = LINES_SHIFT;
    return is_optimized;
}

/* Every frame that has called another has a frame record. */
static bool find_rule(struct runtime *runtime, uint64_t pc, bool exact, struct rule *out)
{
    (void)runtime;
    (void)pc;
    *out = (struct rule){.kind = RULE_FRAME_POINTER, .returnable = true};
    return !exact;
}

const struct runtime_type v8_runtime = {
    .name = "Node",
    .size = sizeof(struct runtime),
    .examine = examine,
    .is_program = is_program,
    .variable = "NODE_OPTIONS",
    .flags = "--perf-basic-prof --interpreted-frames-native-stack",
    .quiet_flags = "--logfile=+ --no-logfile-per-isolate",
    .tidy = tidy,
    .read_name = read_name,
    .find_rule = find_rule,
};
