/* SPDX-License-Identifier: MIT
 * Running whet on the machine that fixtures/fake_machine.c makes up. */
#pragma once

#include "support/support.h"

/* Starts a command that is to see that machine. */
#define ON_FAKE_MACHINE "LD_PRELOAD=$PWD/fake_machine.so "

/* Forgets the last machine's files. */
static inline void fake_machine_reset(void)
{
    sh("[ -e fake_machine.so ] || "
       "gcc -D_GNU_SOURCE -shared -fPIC $FIXTURES/fake_machine.c -o fake_machine.so; "
       "rm -rf fake opened; mkdir -p fake/sys/bus/event_source/devices");
}

static inline void fake_machine_file(const char *path, const char *line)
{
    sh("install -D /dev/null fake%s; echo '%s' >fake%s", path, line, path);
}
