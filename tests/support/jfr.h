/* SPDX-License-Identifier: MIT
 * The JDK whose commands are in $WHET_JDK_25, as the oracle for Flight Recorder files. */
#pragma once

#include "support/support.h"

char *jdk_command(const char *name);

/* Writes chunk0.jfr and so on, and returns their number. The file may be gzipped. */
size_t split_chunks(const char *path);

/* `whet jfr ARGUMENTS` and the JDK's tool must print the same, after a line of shell filters it. */
void check_as_jdk(const char *arguments, const char *filter);

/* Events that end at one time come out of the JDK's heap in no set order. */
#define EVENTS_SORTED "awk -v RS='}\\n\\n' '{ gsub(/\\n/, \"|\"); print }' | sort"
