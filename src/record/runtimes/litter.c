/* SPDX-License-Identifier: MIT
 * The files go early, so that the program hardly sees them, and a killed recorder leaves none. */
#include "record/runtimes/litter.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"

bool litter_expect(struct litter *litter, const struct runtime_type *type, uint32_t pid,
                   const char *folder, whet_error *err)
{
    char path[64];
    if (litter->type)
        return true;
    litter->type = type;
    snprintf(path, sizeof path, "/proc/%u/cwd", pid);
    if ((litter->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        litter->folder = open(folder ?: ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    snprintf(path, sizeof path, "/proc/%u/cmdline", pid);
    return file_read_if_present(path, &litter->command_line, err);
}

void litter_remove(struct litter *litter, const struct jit_process *process, bool is_last)
{
    const struct runtime_traces traces = {
        .own_pid = process->own_pid,
        .folder = litter->folder,
        .started = process->started.tv_sec,
        .command_line = {litter->command_line.data, litter->command_line.count}};
    if (litter->type && process->map.fd >= 0 && (is_last || !litter->was_removed)) {
        litter->was_removed = true;
        if (litter->type->tidy(&traces))
            jit_process_delete_map(process);
    }
    if (!is_last)
        return;
    file_close(&litter->folder);
    vec_free(&litter->command_line);
    *litter = LITTER_NONE;
}
