/* SPDX-License-Identifier: MIT
 * PTRACE_PEEKDATA and PTRACE_POKEDATA of ptrace(2). */
#include "record/sources/trace/cpu.h"

#include <errno.h>

bool cpu_peek(pid_t tid, uint64_t address, void *out, size_t size)
{
    errno = 0;
    for (size_t done = 0; done < size && errno == 0; done += sizeof(long)) {
        long word = ptrace(PTRACE_PEEKDATA, tid, (void *)(uintptr_t)(address + done), NULL);
        memcpy((uint8_t *)out + done, &word, MIN(sizeof word, size - done));
    }
    return errno == 0;
}

bool cpu_poke(pid_t tid, uint64_t address, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(long)) {
        uintptr_t word = 0;
        memcpy(&word, (const uint8_t *)data + done, MIN(sizeof word, size - done));
        if (ptrace(PTRACE_POKEDATA, tid, (void *)(uintptr_t)(address + done), (void *)word) != 0)
            return false;
    }
    return true;
}
