/* SPDX-License-Identifier: MIT
 * The build makes the tables' rows from the kernel's headers. */
#include "os/call_names.h"

#include <linux/net.h>
#include <sys/syscall.h>

#include "base/scan.h"

struct call {
    long number;
    const char *name;
};

static const struct call calls[] = {
#include "calls.inc"
    {0},
};

static const struct call narrow_calls[] = {
#include "narrow_calls.inc"
    {0},
};

/* What socketcall()'s first argument asks for, of all that can wait. */
static const struct call socket_calls[] = {
    {SYS_CONNECT, "connect"},   {SYS_ACCEPT, "accept"},     {SYS_ACCEPT4, "accept4"},
    {SYS_SEND, "sendto"},       {SYS_SENDTO, "sendto"},     {SYS_RECV, "recvfrom"},
    {SYS_RECVFROM, "recvfrom"}, {SYS_SENDMSG, "sendmsg"},   {SYS_RECVMSG, "recvmsg"},
    {SYS_SENDMMSG, "sendmmsg"}, {SYS_RECVMMSG, "recvmmsg"}, {0},
};

static const char *name_in(const struct call *table, long number)
{
    while (table->name && table->number != number)
        table++;
    return table->name;
}

static long number_of(whet_bytes name)
{
    const struct call *row = calls;
    while (row->name && !bytes_is(name, row->name))
        row++;
    return row->name ? row->number : CALL_UNKNOWN;
}

const char *call_name(long number)
{
    return name_in(calls, number);
}

bool call_is_packed(long narrow_number)
{
    return strcmp(name_in(narrow_calls, narrow_number) ?: "", "socketcall") == 0;
}

long call_of_narrow(long number, uint64_t first_argument)
{
    whet_bytes name = bytes_of((call_is_packed(number) ? name_in(socket_calls, (long)first_argument)
                                                       : name_in(narrow_calls, number))
                                   ?: "");
    long same = number_of(name);
    if (same != CALL_UNKNOWN)
        return same;
    if (bytes_is(name, "waitpid"))
        return SYS_wait4;
    scan_text(&name, "_new");
    if (!text_cut_suffix(&name, "_time64"))
        text_cut_suffix(&name, "64");
    return number_of(name);
}
