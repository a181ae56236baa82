/* SPDX-License-Identifier: MIT
 * Changes and restores signal dispositions (sigaction(2)) and RLIMIT_NOFILE. */
#include "os/resilience.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static struct sigaction earlier_on_pipe, earlier_on_file_size, earlier_on_child,
    earlier_on_bus_error;
static struct rlimit earlier_descriptors;

/* Any other bus error is left to the earlier handler. A fault recurs by itself on return. */
static void replace_lost_page(int number, siginfo_t *info, void *context)
{
    (void)context;
    size_t size = (size_t)getpagesize();
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % size;
    if (info->si_code == BUS_ADRERR &&
        mmap(page, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    sigaction(number, &earlier_on_bus_error, NULL);
    if (info->si_code != BUS_ADRERR)
        raise(number);
}

void resilience_begin(void)
{
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &earlier_on_pipe);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &earlier_on_file_size);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &earlier_on_child);
    struct sigaction replace = {.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &replace, &earlier_on_bus_error);
    getrlimit(RLIMIT_NOFILE, &earlier_descriptors);
    rlim_t most = earlier_descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){.rlim_cur = most, .rlim_max = most});
}

void resilience_end(void)
{
    sigaction(SIGPIPE, &earlier_on_pipe, NULL);
    sigaction(SIGXFSZ, &earlier_on_file_size, NULL);
    sigaction(SIGCHLD, &earlier_on_child, NULL);
    sigaction(SIGBUS, &earlier_on_bus_error, NULL);
    setrlimit(RLIMIT_NOFILE, &earlier_descriptors);
}
