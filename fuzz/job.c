/* SPDX-License-Identifier: MIT
 * job.h */
#include "job.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/commands.h"
#include "elf/elf.h"

enum {
    MAX_WORDS = 64,
    INPUT_FD = 200,
};

#define INPUT_PATH "/dev/fd/200"

static whet_error err;

static void require(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", err.message);
        abort();
    }
}

static bool read_part(const char *folder, const char *name, byte_buffer *out)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return file_read(path, out, &err);
}

void job_open(struct job *job, const char *folder)
{
    setting_install(all_settings);
    AUTO_CLOSE int input = memfd_create("input", 0);
    *job = (struct job){.input = dup2(input, INPUT_FD)};
    if (read_part(folder, "section", &job->text)) {
        require(read_part(folder, "binary", &job->binary));
        struct elf *elf =
            elf_open_image(folder, (whet_bytes){job->binary.data, job->binary.count}, &err);
        require(elf);
        const struct elf_section *section = elf_find_section(elf, (char *)job->text.data);
        job->header = ((Elf64_Ehdr *)job->binary.data)->e_shoff +
                      sizeof(Elf64_Shdr) * (size_t)(section - elf->sections);
        elf_close(elf);
    }
    require(read_part(folder, "commands", &job->text));
    for (char *rest = (char *)job->text.data; rest && *rest && job->count < JOB_MAX_COMMANDS;)
        job->commands[job->count++] = strsep(&rest, "\n");
}

void job_close(struct job *job)
{
    vec_free(&job->text);
    vec_free(&job->binary);
    file_close(&job->input);
}

/* A section goes to the file's end, where a read past it shows, unless it is found by address. */
void job_set_input(const struct job *job, whet_bytes bytes)
{
    require(ftruncate(job->input, 0) == 0);
    uint64_t offset = 0;
    if (job->header) {
        Elf64_Shdr header;
        memcpy(&header, job->binary.data + job->header, sizeof header);
        bool stays = header.sh_flags & SHF_ALLOC;
        header.sh_size = bytes.size = stays ? MIN(bytes.size, header.sh_size) : bytes.size;
        header.sh_offset = offset = stays ? header.sh_offset : job->binary.count;
        require(file_write_at(job->input, "input",
                              (whet_bytes){job->binary.data, job->binary.count}, 0, &err) &&
                file_write_at(job->input, "input", (whet_bytes){(uint8_t *)&header, sizeof header},
                              job->header, &err));
    }
    require(file_write_at(job->input, "input", bytes, offset, &err));
}

static int call_directly(void (*part)(whet_bytes))
{
    whet_bytes bytes;
    require(file_map(INPUT_PATH, &bytes, &err));
    part(bytes);
    file_unmap(bytes);
    return 0;
}

int job_run(const struct job *job, size_t command, const char *output)
{
    if (strcmp(job->commands[command], "deflate") == 0)
        return call_directly(compare_with_zlib);
    if (strcmp(job->commands[command], "expression") == 0)
        return call_directly(evaluate_expression);
    if (strcmp(job->commands[command], "interpreter") == 0)
        return call_directly(interpret_code);
    if (strcmp(job->commands[command], "llvm-graphs") == 0)
        return call_directly(fit_llvm_graphs);
    if (strcmp(job->commands[command], "gcc-graphs") == 0)
        return call_directly(fit_gcc_graphs);
    if (strcmp(job->commands[command], "jit-names") == 0)
        return call_directly(name_generated_code);
    if (strcmp(job->commands[command], "runtimes") == 0)
        return call_directly(read_runtimes);
    char line[1024], words[MAX_WORDS][128], *argv[MAX_WORDS + 1] = {0}, *rest = line;
    snprintf(line, sizeof line, "%s", job->commands[command]);
    int argc = 0;
    for (char *word; argc < MAX_WORDS && (word = strsep(&rest, " ")); argc++) {
        const char *input = strstr(word, "INPUT");
        snprintf(argv[argc] = words[argc], sizeof *words, "%.*s" INPUT_PATH,
                 input ? (int)(input - word) : 0, word);
        if (!input)
            snprintf(words[argc], sizeof *words, "%s", strcmp(word, "OUTPUT") == 0 ? output : word);
    }
    return command_run(commands_find(words[0]), argc, argv);
}
