/* SPDX-License-Identifier: MIT
 * The build makes the table's rows from sys/syscall.h. */
#include "os/call_names.h"

#include <stddef.h>
#include <sys/syscall.h>

#include "base/compiler.h"

static const struct {
    long number;
    const char *name;
} calls[] = {
#include "calls.inc"
};

const char *call_name(long number)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].number == number)
            return calls[i].name;
    return NULL;
}
