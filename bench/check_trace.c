/* SPDX-License-Identifier: MIT
 * Usage: whet-check-trace BRANCHES QEMU PROGRAM ARGUMENT...
 *
 * Holds AArch64's bursts against qemu's log of every instruction, which is far quicker than single
 * steps in an emulated kernel. The program runs under qemu-user, is stopped at random through
 * qemu's server for gdb ("Remote Protocol" in gdb's manual), and must then do what a burst has
 * foretold. Prints the numbers of branches and of wrong bursts. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "elf/elf.h"
#include "runahead/runahead.h"

enum {
    MOST_BRANCHES = 8192,
    MOST_SKIPPED = 100000, /* Instructions between two bursts. */
    FIRST_VECTOR = 34,     /* In gdb's numbering. FPSR and FPCR follow the last. */
};

static struct overlay memory;
static int server, log_file, thread_pointer_number;
static char reply[4 * OVERLAY_PIECE];

static void await_reply(void)
{
    size_t size = 0;
    while (size < 3 || reply[size - 3] != '#') { /* NOLINT(*.ArrayBound): `size` is bounded. */
        ssize_t got = read(server, reply + size, sizeof reply - 1 - size);
        if (got <= 0 || size + (size_t)got >= sizeof reply)
            exit(2);
        size += (size_t)got;
    }
    reply[size - 3] = '\0'; /* NOLINT(*.ArrayBound) */
    const char *start = strchr(reply, '$');
    if (!start || write(server, "+", 1) != 1)
        exit(2);
    memmove(reply, start + 1, strlen(start));
}

static void send_packet(const char *text)
{
    unsigned sum = 0;
    for (const char *c = text; *c; c++)
        sum += (uint8_t)*c;
    dprintf(server, "$%s#%02x", text, sum % 256);
}

/* Asks for `size` bytes, which come as hexadecimal digits. */
static bool ask(const char *packet, void *out, size_t size)
{
    send_packet(packet);
    await_reply();
    if (strlen(reply) < 2 * size)
        return false;
    for (size_t i = 0; i < 2 * size; i++) {
        uint8_t *byte = (uint8_t *)out + i / 2;
        *byte = (uint8_t)((i % 2 ? *byte << 4 : 0) |
                          (reply[i] <= '9' ? reply[i] - '0' : reply[i] - 'a' + 10));
    }
    return true;
}

static bool ask_register(int number, void *out, size_t size)
{
    char packet[16];
    snprintf(packet, sizeof packet, "p%x", number);
    return ask(packet, out, size);
}

static unsigned read_piece(void *context, uint64_t address, uint8_t *out)
{
    (void)context;
    const unsigned part = 2048; /* The most that qemu gives at once. */
    for (unsigned at = 0; at < OVERLAY_PIECE; at += part) {
        char packet[48];
        snprintf(packet, sizeof packet, "m%lx,%x", (unsigned long)(address + at), part);
        if (!ask(packet, out + at, part))
            return 0;
    }
    return OVERLAY_READ | OVERLAY_WRITE | OVERLAY_EXECUTE;
}

static bool read_registers(void *context, int note_type, void *out, size_t size)
{
    (void)context;
    if (note_type != NT_PRFPREG)
        return note_type == NT_ARM_TLS && ask_register(thread_pointer_number, out, size);
    bool ok = true;
    for (size_t i = 0; i < 34; i++)
        ok &= ask_register(FIRST_VECTOR + (int)i, (uint8_t *)out + (i < 32 ? 16 * i : 384 + 4 * i),
                           i < 32 ? 16 : 4);
    return ok;
}

static void find_thread_pointer(void)
{
    for (unsigned at = 0; !thread_pointer_number; at += 1024) {
        char packet[64];
        snprintf(packet, sizeof packet, "qXfer:features:read:system-registers.xml:%x,700", at);
        ask(packet, NULL, 0);
        const char *row = strstr(reply, "\"TPIDR_EL0\""),
                   *number = row ? strstr(row, "regnum=\"") : NULL;
        if (number && strchr(number, '>'))
            thread_pointer_number = (int)strtol(number + strlen("regnum=\""), NULL, 10);
        else if (*reply != 'm')
            exit(2);
    }
}

static char logged[1 << 16];
static size_t log_start, log_end;

/* The address of the next instruction that ran; 0 once the program has stopped or ended. */
static uint64_t next_pc(void)
{
    char *line = logged + log_start, *end;
    while (!(end = memchr(line, '\n', log_end - log_start))) {
        memmove(logged, line, log_end -= log_start);
        line = logged;
        log_start = 0;
        struct pollfd sources[] = {{.fd = log_file, .events = POLLIN},
                                   {.fd = server, .events = POLLIN}};
        ssize_t got = poll(sources, 2, -1) > 0 && sources[0].revents & POLLIN
                          ? read(log_file, logged + log_end, sizeof logged - log_end)
                          : 0;
        if (got <= 0)
            return 0;
        log_end += (size_t)got;
    }
    log_start = (size_t)(end + 1 - logged);
    const char *field = *line == 'T' ? memchr(line, '/', (size_t)(end - line)) : NULL;
    return field ? strtoull(field + 1, NULL, 16) : next_pc();
}

static bool follow(const struct runahead_burst *burst)
{
    uint64_t at = next_pc();
    for (size_t seen = 0; seen < burst->count;) {
        uint64_t from = at;
        at = next_pc();
        if (burst->branches[seen].from == from && burst->branches[seen].to == at)
            seen++;
        else if (at != from + 4)
            return false;
    }
    return true;
}

static pid_t start(char **words, int count)
{
    char *argv[64] = {words[0],      "-cpu", "max,sve=off,pauth-impdef=on",
                      "-singlestep", "-d",   "exec,nochain",
                      "-D",          "log",  "-g",
                      "socket"};
    memcpy(argv + 10, words + 1, (size_t)MIN(count - 1, 50) * sizeof *argv);
    unlink("socket");
    mkfifo("log", 0600);
    pid_t qemu = fork();
    if (qemu == 0) {
        if (freopen("/dev/null", "w", stdout))
            execvp(argv[0], argv);
        _exit(127);
    }
    log_file = open("log", O_RDONLY);
    server = socket(AF_UNIX, SOCK_STREAM, 0);
    const struct sockaddr_un place = {.sun_family = AF_UNIX, .sun_path = "socket"};
    while (server >= 0 && connect(server, (const struct sockaddr *)&place, sizeof place) != 0)
        usleep(10000);
    return qemu;
}

int main(int argc, char **argv)
{
    static struct runahead_branch branches[MOST_BRANCHES];
    whet_error err;
    struct runahead *runahead = runahead_open(NULL, &err);
    if (argc < 4 || !runahead)
        return 2;
    pid_t qemu = start(argv + 2, argc - 2);
    find_thread_pointer();
    size_t total = 0, wrong = 0;
    for (unsigned short seed[3] = {1}; total < strtoul(argv[1], NULL, 10);) {
        struct user_regs_struct registers = {0};
        if (!ask("g", &registers, sizeof registers - 4))
            return 2;
        registers.pstate &= 0xf0000000;
        struct runahead_thread thread = {&registers, &memory, read_registers, NULL};
        struct runahead_burst burst = {
            .budget = INT64_MAX / 4, .branches = branches, .capacity = MOST_BRANCHES};
        overlay_reset(&memory, (struct overlay_source){read_piece, NULL});
        runahead_start(runahead, &thread);
        runahead_run(runahead, &burst);
        send_packet("c");
        if (read(server, reply, 1) != 1) /* The acknowledgement. */
            return 2;
        wrong += !follow(&burst);
        total += burst.count;
        for (long left = nrand48(seed) % MOST_SKIPPED; left > 0 && next_pc(); left--)
            continue;
        kill(qemu, SIGUSR1);
        while (next_pc())
            continue;
        await_reply();
    }
    kill(qemu, SIGKILL);
    waitpid(qemu, NULL, 0);
    printf("%zu %zu\n", total, wrong);
    return 0;
}
